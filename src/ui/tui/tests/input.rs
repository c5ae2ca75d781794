//! What the mouse and pasted text do, and where the selection goes.

use crossterm::event::MouseEventKind;
use ratatui::layout::Position;

use super::{LEFT_CLICK, app_with_samples, draw, mouse_event, planned_profile, press, send};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::ui::tui::action::Tab;
use crate::ui::tui::app::App;
use crate::ui::tui::event::{Event, SideEffect};
use crate::ui::tui::model::Mode;

/// Clicks where `text` is first drawn.
fn click(app: &mut App, text: &str) -> Option<SideEffect> {
    let drawn = draw(app);
    for (row, line) in (0..).zip(drawn.lines()) {
        if let Some((before, _)) = line.split_once(text) {
            let column = before.chars().count() as u16;
            return send(app, mouse_event(LEFT_CLICK, Position::new(column, row)));
        }
    }
    panic!("{text} is not in\n{drawn}");
}

#[test]
fn the_mouse_picks_screens_rows_charts_and_keys() {
    let mut app = app_with_samples(Mode::Demo, 30);
    click(&mut app, "submit latency");
    assert_eq!(app.navigation.path(), ["submit latency"]);

    click(&mut app, "Overview");
    click(&mut app, "Tune");
    click(&mut app, "Profiles");
    click(&mut app, "shared-fs");
    app.update(mouse_event(MouseEventKind::ScrollUp, Position::new(5, 7)));
    assert_eq!(
        planned_profile(click(&mut app, "apply")).name,
        "high-throughput"
    );
}

#[test]
fn the_selection_follows_its_finding_when_a_more_severe_one_comes() {
    let mut app = app_with_samples(Mode::Live, 30);
    press(&mut app, "6jj");

    let rule = About {
        name: "x",
        detects: "",
        why: "",
        example: "",
        fix: "",
    };
    let more_severe = Finding::new(&rule, Severity::Critical, "more severe");
    let knob_values = app.model.config.recorded.clone().unwrap();
    app.update(Event::Config(knob_values, vec![more_severe]));

    let knobs: Vec<String> = app.scene().profile.unwrap().knobs.into_keys().collect();
    assert_eq!(knobs, ["CONDOR_FSYNC"]);
}

#[test]
fn a_paste_is_text_and_never_keys() {
    let mut app = app_with_samples(Mode::Live, 30);
    assert!(app.update(Event::Paste("priority 6s".into())).is_empty());
    assert!(app.dialog.is_none());
    assert_eq!(app.navigation.tab, Tab::Overview);

    press(&mut app, "5/");
    app.update(Event::Paste("spool\n".into()));
    assert!(app.dialog.is_some());
    assert_eq!(app.navigation.top().filter(), "spool");
}
