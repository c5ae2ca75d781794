//! Draws the dashboard, and tells what is under the mouse. It reads the state and changes none of
//! it.

mod axes;
mod bar;
mod bars;
mod border;
mod budget;
mod chart;
mod dialog;
mod footer;
mod header;
mod help;
mod list;
mod preview;
mod strip;
mod tabs;
mod text;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::action::{Action, Place};
use super::app::{App, Regions};
use super::dialog::Dialog;
use super::model::series::Series;
use super::navigation::Scene;
use super::panel::Panel;
use crate::ui::report::Theme;

/// Draws the whole dashboard.
pub fn draw(frame: &mut Frame, app: &App) {
    let regions = Regions::of(frame.area());
    let scene = app.scene();
    header::draw(frame, app, regions.header);
    tabs::draw(frame, app, regions.tabs);
    strip::draw(frame, &app.model, regions.strip);
    for (area, panel) in &scene.panels {
        draw_panel(frame, app, panel, *area);
    }
    dialog::draw(frame, app, &scene);
    footer::draw(frame, app, &scene, regions.footer);
    apply_theme(frame, app.model.theme);
}

fn draw_panel(frame: &mut Frame, app: &App, panel: &Panel, area: Rect) {
    match panel {
        Panel::Chart(Series::Budget) => budget::draw(frame, &app.model, area),
        Panel::Chart(series) => chart::draw(frame, &app.model, series, area),
        Panel::Bars(title, bars) => bars::draw(frame, title, bars, area),
        Panel::List(list) => list::draw(frame, list, app.model.theme, area),
        Panel::Text(panel) => {
            let block = border::titled_with_note(&panel.title, panel.note.as_ref(), area.width);
            // While a dialog is open, `app.scroll` is the dialog's.
            let scroll = if app.dialog.is_some() { 0 } else { app.scroll };
            text::draw(
                frame,
                &panel.page,
                panel.scrolls.then_some(scroll),
                block,
                area,
            );
        }
    }
}

/// Replaces the colours and characters that the terminal cannot show.
fn apply_theme(frame: &mut Frame, theme: Theme) {
    for cell in &mut frame.buffer_mut().content {
        cell.fg = theme.colour(cell.fg);
        cell.bg = theme.colour(cell.bg);
        if let Some(character) = cell.symbol().chars().next()
            && theme.character(character) != character
        {
            cell.set_char(theme.character(character));
        }
    }
}

/// Tells what a click at `position` does. Under a dialog's box nothing but the footer can be
/// clicked.
pub fn action_at(app: &App, position: Position) -> Option<Action> {
    let regions = Regions::of(app.size);
    let scene = app.scene();
    if regions.footer.contains(position) {
        return footer::action_at(app, &scene, regions.footer, position.x);
    }
    match app.dialog {
        None if regions.tabs.contains(position) => tabs::action_at(app, position.x),
        None if regions.strip.contains(position) => {
            strip::action_at(&app.model, regions.strip, position.x)
        }
        None => action_in(&scene, position),
        // A filter has no box, so its list can be clicked.
        Some(Dialog::Filter) => {
            action_in(&scene, position).filter(|action| matches!(action, Action::Select { .. }))
        }
        Some(_) => None,
    }
}

fn action_in(scene: &Scene, position: Position) -> Option<Action> {
    let (area, panel) = scene
        .panels
        .iter()
        .find(|(area, _)| area.contains(position))?;
    match panel {
        Panel::Chart(series) => Some(Action::Open(Place::Chart(series.clone()))),
        Panel::Bars(..) => None,
        Panel::Text(text) => text.on_click.clone(),
        Panel::List(list) => Some(list::action_at(list, *area, position)),
    }
}

/// Returns how many lines the dialog's box can be scrolled, or else the screen's text.
pub fn max_scroll(app: &App) -> usize {
    let scene = app.scene();
    if let Some(dialog) = dialog::layout(app, &scene) {
        return text::max_scroll(&dialog.page, dialog.area);
    }
    let scrolled = scene.panels.iter().find_map(|(area, panel)| match panel {
        Panel::Text(text) if text.scrolls => Some(text::max_scroll(&text.page, *area)),
        _ => None,
    });
    scrolled.unwrap_or(0)
}
