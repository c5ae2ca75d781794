//! Draws the dashboard, and tells what is under the mouse. It reads the state and changes none of
//! it.

mod bar;
mod chart;
mod dialog;
mod footer;
mod header;
mod help;
mod list;
mod overview;
mod screens;
mod tabs;
mod text;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};

use super::app::App;
use super::dialog::Dialog;
use super::keymap::Action;
use crate::ui::report::Theme;

/// What is under the mouse.
#[derive(Clone, Copy)]
pub enum ClickTarget {
    /// A tab, a panel of the Overview, or a key in the footer.
    Action(Action),
    /// A row of the screen's list.
    Row(usize),
    /// A chart, with the row of its metric on the Metrics screen.
    Chart { metric_row: usize },
}

/// The parts of the terminal, from the top to the bottom.
struct Regions {
    header: Rect,
    tabs: Rect,
    body: Rect,
    footer: Rect,
}

impl Regions {
    fn of(terminal: Rect) -> Self {
        let line = Constraint::Length(1);
        let [header, tabs, body, footer] =
            Layout::vertical([line, line, Constraint::Fill(1), line]).areas(terminal);
        Self {
            header,
            tabs,
            body,
            footer,
        }
    }
}

/// Draws the whole dashboard.
pub fn draw(frame: &mut Frame, app: &App) {
    let regions = Regions::of(frame.area());
    header::draw(frame, app, regions.header);
    tabs::draw(frame, app, regions.tabs);
    draw_screen(frame, app, regions.body);
    dialog::draw(frame, app, regions.body);
    footer::draw(frame, app, regions.footer);
    apply_theme(frame, app.theme);
}

fn draw_screen(frame: &mut Frame, app: &App, body: Rect) {
    let Some(content) = screens::content(app) else {
        overview::draw(frame, app, body);
        return;
    };

    let (list_area, text_area) = content.split(body);
    if let Some(list) = &content.list {
        list.draw(frame, app, list_area);
    }
    // While a dialog is open, `app.scroll` is the dialog's.
    let scroll = if app.dialog.is_some() { 0 } else { app.scroll };
    text::draw(frame, &content.text, scroll, text::top_border(), text_area);
}

/// Replaces the colours and characters that the terminal cannot show.
fn apply_theme(frame: &mut Frame, theme: Theme) {
    for cell in &mut frame.buffer_mut().content {
        cell.fg = theme.colour(cell.fg);
        if theme.ascii
            && let Some(character) = cell.symbol().chars().next()
        {
            cell.set_char(theme.character(character));
        }
    }
}

/// Tells what a click at `position` would hit. Under a dialog's box nothing but the footer can be
/// clicked.
pub fn click_target(app: &App, position: Position) -> Option<ClickTarget> {
    let regions = Regions::of(app.size);
    if regions.footer.contains(position) {
        return footer::action_at(app, regions.footer, position.x).map(ClickTarget::Action);
    }

    if regions.tabs.contains(position) {
        if app.dialog.is_some() {
            return None;
        }
        return tabs::action_at(app, regions.tabs, position.x).map(ClickTarget::Action);
    }

    // A search has no box, so its list can be clicked.
    if !matches!(app.dialog, None | Some(Dialog::Search)) {
        return None;
    }
    let Some(content) = screens::content(app) else {
        return overview::click_target(regions.body, position);
    };
    let (list_area, _) = content.split(regions.body);
    let row = content.list?.row_at(app, list_area, position)?;
    Some(ClickTarget::Row(row))
}

/// Returns how many lines the dialog's box can be scrolled, or else the screen's text.
pub fn max_scroll(app: &App) -> usize {
    let body = Regions::of(app.size).body;
    if let Some(dialog) = dialog::layout(app, body) {
        return text::max_scroll(&dialog.page, &dialog.border, dialog.area);
    }

    let Some(content) = screens::content(app) else {
        return 0;
    };
    let (_, text_area) = content.split(body);
    text::max_scroll(&content.text, &text::top_border(), text_area)
}
