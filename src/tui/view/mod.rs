//! Drawing. It reads the state and changes none of it.

mod dialog;
mod frame;
mod overview;
mod screens;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::Modifier,
    text::Line,
    widgets::{Block, Borders, Paragraph},
};
use screens::Content;

use super::app::App;
use crate::report::{Page, Tone};

pub fn draw(frame: &mut Frame, app: &App) {
    let [header, tabs, body, footer] = regions(frame.area());
    frame::header(frame, app, header);
    frame::tabs(frame, app, tabs);
    match screens::content(app) {
        None => overview::draw(frame, app, body),
        Some(content) => {
            let (list_area, text_area) = split(&content, body);
            content.list.iter().for_each(|list| draw_list(frame, list, app.row(), list_area));
            let rule = Block::new().borders(Borders::TOP).border_style(Tone::Faint.style());
            draw_text(frame, &content.text, if app.dialog.is_some() { 0 } else { app.scroll }, rule, text_area);
        }
    }
    dialog::draw(frame, app, body);
    frame::footer(frame, app, footer);
}

/// How far the dialog, or else the screen's text, can be scrolled.
pub fn furthest_scroll(app: &App) -> usize {
    let [_, _, body, _] = regions(app.size);
    let scrolled = dialog::layout(app, body).map(|(page, block, area)| (page, block.inner(area))).or_else(|| {
        let content = screens::content(app)?;
        let area = Block::new().borders(Borders::TOP).inner(split(&content, body).1);
        Some((content.text, area))
    });
    scrolled.map_or(0, |(page, area)| lines_in(&page, area).len().saturating_sub(area.height.into()))
}

fn regions(area: Rect) -> [Rect; 4] {
    Layout::vertical([Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
        .areas(area)
}

/// A list takes the upper part, but no more than it needs.
fn split(content: &Content, body: Rect) -> (Rect, Rect) {
    let rows = content.list.as_ref().map_or(0, |list| lines_in(list, body).len() + 1);
    let height = rows.min(usize::from(body.height) * 3 / 5) as u16;
    let [list, text] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(body);
    (list, text)
}

fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

fn lines_in(page: &Page, area: Rect) -> Vec<Line<'static>> {
    page.lines(Some(padded(area).width.into()))
}

fn draw_list(frame: &mut Frame, list: &Page, selected: usize, area: Rect) {
    let mut lines = lines_in(list, area);
    let position = Tone::Faint.span(format!(" {} of {} ", (selected + 1).min(lines.len()), lines.len()));
    let block = Block::new()
        .borders(Borders::TOP)
        .border_style(Tone::Faint.style())
        .title(Line::from(position).right_aligned());
    let inside = block.inner(area);
    let height = usize::from(inside.height);
    let first = selected.saturating_sub(height / 2).min(lines.len().saturating_sub(height));
    for (row, line) in lines.iter_mut().enumerate() {
        line.spans.insert(0, if row == selected { ">" } else { " " }.into());
        if row == selected {
            line.style = line.style.add_modifier(Modifier::REVERSED);
        }
    }
    frame.render_widget(block, area);
    frame.render_widget(Paragraph::new(lines.split_off(first)), inside);
}

fn draw_text(frame: &mut Frame, page: &Page, scroll: usize, block: Block, area: Rect) {
    let inside = block.inner(area);
    let mut lines = lines_in(page, inside);
    let furthest = lines.len().saturating_sub(inside.height.into());
    let more = if scroll < furthest { " more below: pgdn " } else { "" };
    frame.render_widget(block.title(Line::from(Tone::Strong.span(more)).right_aligned()), area);
    frame.render_widget(Paragraph::new(lines.split_off(scroll.min(furthest))), padded(inside));
}
