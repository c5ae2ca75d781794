//! Draws a list, with its cursor.

use ratatui::Frame;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use super::bar::{self, BarItem};
use super::{border, text};
use crate::ui::report::{Theme, Tone};
use crate::ui::tui::action::Action;
use crate::ui::tui::panel::ListPanel;

/// The top border, and the line of titles.
const LINES_ABOVE_THE_ROWS: u16 = 2;

pub fn draw(frame: &mut Frame, list: &ListPanel, theme: Theme, area: Rect) {
    let mut block = border::plain().title(bar::line(names(list)));
    if list.cursor.is_some() {
        block = border::focused(block);
    }
    let block = block.title_bottom(border::note(
        counter(list, area)
            .map(|text| Tone::Faint.cell(text))
            .as_ref(),
    ));
    if list.row_count == 0 {
        return text::draw(frame, &list.page, None, block, area);
    }
    frame.render_widget(block, area);

    let mut lines = text::lines_in(&list.page, area);
    let first = first_visible_row(list, area);
    lines.drain(1..=first);
    for (line_number, (line, line_area)) in lines
        .into_iter()
        .zip(border::inside(area).rows())
        .enumerate()
    {
        if line_number > 0 && list.cursor == Some(first + line_number - 1) {
            let whole_line = line_area.outer(Margin::new(1, 0)).intersection(area);
            frame
                .buffer_mut()
                .set_style(whole_line, cursor_style(theme));
            frame.render_widget(Span::raw("›"), whole_line);
        }
        frame.render_widget(line, line_area);
    }
}

/// Has both colours, so that the row can be read also if the theme is the wrong one.
fn cursor_style(theme: Theme) -> Style {
    if theme.colourless {
        Style::new().reversed()
    } else if theme.light {
        Style::new().fg(Color::Indexed(16)).bg(Color::Indexed(253))
    } else {
        Style::new().fg(Color::White).bg(Color::Indexed(238))
    }
}

fn names(list: &ListPanel) -> Vec<BarItem> {
    let item = |&(index, name): &(usize, &str)| {
        let tone = if index == list.index {
            Tone::Strong
        } else {
            Tone::Faint
        };
        BarItem {
            spans: vec![tone.span(format!(" {name} "))],
            on_click: Some(Action::Select {
                list: index,
                row: None,
            }),
        }
    };
    list.names.iter().map(item).collect()
}

pub fn action_at(list: &ListPanel, area: Rect, position: Position) -> Action {
    let in_the_list = |row| Action::Select {
        list: list.index,
        row,
    };
    if position.y == area.y {
        let column = position.x.saturating_sub(area.x + 1);
        return bar::action_at(names(list), column).unwrap_or(in_the_list(None));
    }
    let line = position.y.checked_sub(area.y + LINES_ABOVE_THE_ROWS);
    in_the_list(line.map(|line| first_visible_row(list, area) + usize::from(line)))
}

fn visible_rows(area: Rect) -> usize {
    area.height.saturating_sub(LINES_ABOVE_THE_ROWS + 1).into()
}

/// Scrolls the list so that the cursor is in the middle, where the list is long enough.
fn first_visible_row(list: &ListPanel, area: Rect) -> usize {
    let centred = list
        .cursor
        .unwrap_or(0)
        .saturating_sub(visible_rows(area) / 2);
    centred.min(list.row_count.saturating_sub(visible_rows(area)))
}

/// Says where the cursor is, as in `2 of 5 with "fsync"`, unless the whole list is in sight.
fn counter(list: &ListPanel, area: Rect) -> Option<String> {
    let count = list.row_count;
    let place = match list.cursor {
        Some(row) => format!("{} of {count}", count.min(row + 1)),
        None => format!("{count} rows"),
    };
    if !list.filter.is_empty() {
        return Some(format!("{place} with \"{}\"", list.filter));
    }
    (count > visible_rows(area)).then_some(place)
}
