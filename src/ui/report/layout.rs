//! Fits paragraphs and tables into a given number of terminal columns.

use std::mem;

use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::cell::Cell;
use crate::os::text;

/// No paragraph and no column of a table is squeezed below this width.
pub const MIN_WIDTH: usize = 10;
/// Below this width, a long lead gets a line of its own.
const NARROW: usize = 50;
const MAX_INDENT_WHEN_NARROW: usize = 12;
const COLUMN_GAP: usize = 2;

/// Wraps `body` at spaces. The first line starts with `lead`, and the others are indented as far.
pub fn paragraph(lead: &Cell, body: &Cell, width: usize) -> Vec<Line<'static>> {
    let indent = lead.text.width();
    if indent > MAX_INDENT_WHEN_NARROW && indent + body.text.width() > width && width < NARROW {
        let mut lines = verbatim(lead, width);
        lines.extend(paragraph(&"  ".into(), body, width));
        return lines;
    }
    let body_width = width.saturating_sub(indent).max(MIN_WIDTH);

    let mut lines = Vec::new();
    for wrapped in text::wrap(&body.text, body_width) {
        for piece in break_anywhere(&wrapped, body_width) {
            let start = if lines.is_empty() {
                lead.tone.span(&lead.text)
            } else {
                Span::raw(" ".repeat(indent))
            };
            lines.push(Line::from(vec![start, body.tone.span(piece)]));
        }
    }
    lines
}

/// Lays out a line with all of its spaces. What does not fit goes on the next line.
pub fn verbatim(line: &Cell, width: usize) -> Vec<Line<'static>> {
    break_anywhere(&line.text, width)
        .into_iter()
        .map(|piece| Line::from(line.tone.span(piece)))
        .collect()
}

/// Lays out one line for each row. If the table is too wide, its cells first switch to their
/// shorter wordings, and then the widest columns are cut. A row of one cell has the whole width.
pub fn table(titles: &[Cell], rows: &[Vec<Cell>], width: usize) -> Vec<Line<'static>> {
    let mut rows = rows.to_vec();
    if !titles.is_empty() {
        rows.insert(0, titles.to_vec());
    }
    while rows.iter().flatten().any(Cell::has_shorter_text)
        && total_width(&widest_cells(&rows)) > width
    {
        for cell in rows.iter_mut().flatten() {
            cell.use_shorter_text();
        }
    }

    let column_widths = fit_columns(widest_cells(&rows), width);
    rows.iter()
        .map(|row| match row.len() {
            1 => table_line(row, &[width]),
            _ => table_line(row, &column_widths),
        })
        .collect()
}

/// Returns the width of the widest cell of each column.
fn widest_cells(rows: &[Vec<Cell>]) -> Vec<usize> {
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for row in rows.iter().filter(|row| row.len() > 1) {
        for (column, cell) in row.iter().enumerate() {
            widths[column] = widths[column].max(cell.text.width());
        }
    }
    widths
}

fn total_width(column_widths: &[usize]) -> usize {
    let gaps = column_widths.len().saturating_sub(1);
    column_widths.iter().sum::<usize>() + gaps * COLUMN_GAP
}

/// Narrows the widest column again and again, until the table fits or no column can be narrower.
fn fit_columns(mut column_widths: Vec<usize>, width: usize) -> Vec<usize> {
    for column_width in &mut column_widths {
        *column_width = width.min(*column_width);
    }
    while total_width(&column_widths) > width {
        match column_widths.iter_mut().max() {
            Some(widest) if *widest > MIN_WIDTH => *widest -= 1,
            _ => break,
        }
    }
    column_widths
}

/// Lays out one row, with no spaces after its last text.
fn table_line(row: &[Cell], column_widths: &[usize]) -> Line<'static> {
    let Some(last_column) = row.iter().rposition(|cell| !cell.text.is_empty()) else {
        return Line::default();
    };

    let mut spans = Vec::new();
    for (column, cell) in row[..=last_column].iter().enumerate() {
        let column_width = column_widths[column];
        let mut text = truncate(&cell.text, column_width);
        if column < last_column {
            let padding = (column_width + COLUMN_GAP).saturating_sub(text.width());
            text.push_str(&" ".repeat(padding));
        }
        spans.push(cell.tone.span(text));
    }
    Line::from(spans)
}

/// Cuts `text` to `width`, and marks the cut. A path keeps its end, and anything else its start.
fn truncate(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }

    let start_of = |text: &str| break_anywhere(text, width.saturating_sub(1)).swap_remove(0);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    if text.starts_with('/') {
        let end = reversed(&start_of(&reversed(text)));
        format!("…{end}")
    } else {
        format!("{}…", start_of(text))
    }
}

/// Breaks `text` into pieces of at most `width`, also inside words. There is at least one piece.
fn break_anywhere(text: &str, width: usize) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    let mut piece_width = 0;
    for character in text.chars() {
        let character_width = character.width().unwrap_or(0);
        if piece_width + character_width > width {
            pieces.push(mem::take(&mut piece));
            piece_width = 0;
        }
        piece.push(character);
        piece_width += character_width;
    }
    pieces.push(piece);
    pieces
}
