//! Drawing. It reads the state and changes none of it.

mod chart;
mod dialog;
mod frame;
mod help;
mod overview;
mod screens;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::style::Modifier;
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph};
use screens::Content;

use super::app::App;
use super::dialog::Dialog;
use super::keymap::Action;
use crate::ui::report::{Page, Tone};

/// What is under the mouse.
#[derive(Clone, Copy)]
pub enum Target {
    Action(Action),
    Row(usize),
    /// A chart, by its row on the Metrics screen.
    Metric(usize),
}

pub fn draw(frame: &mut Frame, app: &App) {
    let [header, tabs, body, footer] = regions(frame.area());
    frame::header(frame, app, header);
    frame::tabs(frame, app, tabs);
    match screens::content(app) {
        None => overview::draw(frame, app, body),
        Some(content) => {
            let (list_area, text_area) = split(&content, body);
            draw_list(frame, app, &content, list_area);
            let rule = Block::new()
                .borders(Borders::TOP)
                .border_style(Tone::Faint.style());
            draw_text(
                frame,
                &content.text,
                if app.dialog.is_some() { 0 } else { app.scroll },
                rule,
                text_area,
            );
        }
    }
    dialog::draw(frame, app, body);
    frame::footer(frame, app, footer);
    for cell in &mut frame.buffer_mut().content {
        cell.fg = app.theme.colour(cell.fg);
        if let Some(first) = cell.symbol().chars().next().filter(|_| app.theme.ascii) {
            cell.set_char(app.theme.character(first));
        }
    }
}

pub fn target(app: &App, at: Position) -> Option<Target> {
    let [_, tabs, body, footer] = regions(app.size);
    if footer.contains(at) {
        return frame::key_at(app, footer, at.x).map(Target::Action);
    }
    if app
        .dialog
        .as_ref()
        .is_some_and(|dialog| !matches!(dialog, Dialog::Search))
    {
        return None;
    }
    if tabs.contains(at) {
        return frame::tab_at(app, tabs, at.x)
            .filter(|_| app.dialog.is_none())
            .map(|screen| Target::Action(Action::Show(screen)));
    }
    let Some(content) = screens::content(app) else {
        return overview::target(body, at);
    };
    let (rows, first) = list_window(app, &content, split(&content, body).0);
    rows.contains(at)
        .then(|| Target::Row(first + usize::from(at.y - rows.y)))
}

/// How far the dialog, or else the screen's text, can be scrolled.
pub fn furthest_scroll(app: &App) -> usize {
    let [_, _, body, _] = regions(app.size);
    let scrolled = dialog::layout(app, body)
        .map(|(page, block, area)| (page, block.inner(area)))
        .or_else(|| {
            let content = screens::content(app)?;
            let area = Block::new()
                .borders(Borders::TOP)
                .inner(split(&content, body).1);
            Some((content.text, area))
        });
    scrolled.map_or(0, |(page, area)| {
        lines_in(&page, area)
            .len()
            .saturating_sub(area.height.into())
    })
}

fn regions(area: Rect) -> [Rect; 4] {
    Layout::vertical([
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(area)
}

/// A list takes the upper part, but no more than it needs.
fn split(content: &Content, body: Rect) -> (Rect, Rect) {
    let rows = content
        .list
        .as_ref()
        .map_or(0, |list| lines_in(list, body).len() + 1);
    let height = rows.min(usize::from(body.height) * content.list_share / 100) as u16;
    let [list, text] =
        Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(body);
    (list, text)
}

fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

fn lines_in(page: &Page, area: Rect) -> Vec<Line<'static>> {
    page.lines(Some(padded(area).width.into()))
}

/// Where the rows go, below the rule and any titles, and the first row that is shown.
fn list_window(app: &App, content: &Content, area: Rect) -> (Rect, usize) {
    let above = Constraint::Length(1 + u16::from(content.has_titles));
    let [_, rows] = Layout::vertical([above, Constraint::Fill(1)]).areas(area);
    let height = usize::from(rows.height);
    (
        rows,
        app.row()
            .saturating_sub(height / 2)
            .min(app.rows().unwrap_or(0).saturating_sub(height)),
    )
}

fn draw_list(frame: &mut Frame, app: &App, content: &Content, area: Rect) {
    let Some(list) = &content.list else { return };
    let (mut lines, selected, (rows, first)) = (
        lines_in(list, area),
        app.row(),
        list_window(app, content, area),
    );
    let titles: Vec<Line> = lines
        .drain(..usize::from(content.has_titles).min(lines.len()))
        .collect();
    let search = if app.search.is_empty() {
        String::new()
    } else {
        format!(" with \"{}\"", app.search)
    };
    let position = Tone::Faint.span(format!(
        " {} of {}{search} ",
        (selected + 1).min(lines.len()),
        lines.len()
    ));
    let block = Block::new()
        .borders(Borders::TOP)
        .border_style(Tone::Faint.style())
        .title(Line::from(position).right_aligned());
    frame.render_widget(Paragraph::new(titles), padded(block.inner(area)));
    frame.render_widget(block, area);
    for (row, line) in lines.iter_mut().enumerate() {
        line.spans
            .insert(0, if row == selected { ">" } else { " " }.into());
        if row == selected {
            line.style = line.style.add_modifier(Modifier::REVERSED);
        }
    }
    frame.render_widget(
        Paragraph::new(lines.split_off(first.min(lines.len()))),
        rows,
    );
}

fn draw_text(frame: &mut Frame, page: &Page, scroll: usize, block: Block, area: Rect) {
    let inside = block.inner(area);
    let mut lines = lines_in(page, inside);
    let furthest = lines.len().saturating_sub(inside.height.into());
    let more = if scroll < furthest {
        " more below: pgdn "
    } else {
        ""
    };
    frame.render_widget(
        block.title(Line::from(Tone::Strong.span(more)).right_aligned()),
        area,
    );
    frame.render_widget(
        Paragraph::new(lines.split_off(scroll.min(furthest))),
        padded(inside),
    );
}
