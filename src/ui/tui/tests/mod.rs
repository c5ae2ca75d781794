//! Tests of the dashboard, and the helpers that drive it with keys and recorded samples.

mod consent;
mod drawing;
mod input;
mod lists;
mod overview;
mod staging;
mod time;

use crossterm::event::{KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::layout::{Position, Size};

use super::app::App;
use super::event::{ArchiveRequest, Event, SideEffect, Task, TaskOutcome};
use super::model::{Mode, Model};
use super::view;
use crate::htcondor::config::KnobValues;
use crate::htcondor::{AdvertisedSchedd, Counters};
use crate::measure::fleet::{ContactState, FleetSchedd};
use crate::measure::replay::Replay;
use crate::measure::sample::recording::{RecordedSample, Recording};
use crate::os::clock::TimeRange;
use crate::tune::change::Intent;
use crate::tune::profile::Profile;
use crate::ui::report::{Page, Theme};
use crate::ui::settings::Settings;

const NARROW: Size = Size::new(80, 24);
const MEDIUM: Size = Size::new(120, 36);
const LARGE: Size = Size::new(200, 55);
const LEFT_CLICK: MouseEventKind = MouseEventKind::Down(MouseButton::Left);

/// Opens a recording of a real schedd whose spool is on a slow disk.
fn slow_spool() -> Recording {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/slow-spool.jsonl"
    );
    Recording::open(file.as_ref()).unwrap()
}

/// Makes a dashboard that has received the first samples of [`slow_spool`].
fn app_with_samples(mode: Mode, sample_count: usize) -> App {
    let mut app = new_app(mode);
    let mut recording = slow_spool();
    app.update(Event::RecordedConfig(recording.knob_values(0).unwrap()));
    for index in 0..sample_count {
        app.update(sample_event(&mut recording, index));
    }
    app
}

fn new_app(mode: Mode) -> App {
    let mut app = App::new(Model::new(mode, Settings::default(), Theme::default()));
    app.size = NARROW.into();
    app
}

/// Makes a dashboard that has watched the demo's schedd for this many seconds, as if it were live.
fn app_on_the_demo(seconds: f64) -> App {
    let mut app = new_app(Mode::Live);
    let mut demo = Replay::demo().unwrap();
    let start = demo.span().start;
    let feed = |recorded: RecordedSample| {
        app.update(Event::RecordedConfig(KnobValues::clone(
            &recorded.knob_values,
        )));
        app.update(Event::Sample(Box::new(recorded.sample)));
        Ok(())
    };
    demo.read(TimeRange::new(start, start + seconds), feed)
        .unwrap();
    app
}

fn sample_event(recording: &mut Recording, index: usize) -> Event {
    Event::Sample(Box::new(recording.sample(index).unwrap()))
}

/// Adds a pool of four schedds. The answers of two were recorded from real ones.
fn with_fleet(mut app: App) -> App {
    let ad = |text| Counters::from_ad(text, 0.0).unwrap();
    let new_ad = ad(include_str!("../../../../tests/fixtures/ad-25.14.txt"));
    let old_ad = ad(include_str!("../../../../tests/fixtures/ad-23.9.txt"));
    let listing = |name: &str, duty_cycle| AdvertisedSchedd {
        name: name.into(),
        duty_cycle: Some(duty_cycle),
        queued: Some(41_000.0),
        ..AdvertisedSchedd::default()
    };

    app.update(Event::Fleet(Ok(vec![
        FleetSchedd::from_collector(
            &listing("ap3.example.org", 0.99),
            ContactState::Unresponsive,
            Some("no answer in 1.5 s".into()),
        ),
        FleetSchedd::from_answers(&listing("ap1.example.org", 0.5), new_ad, None),
        FleetSchedd::from_answers(&listing("ap2.example.org", 0.5), old_ad, None),
        FleetSchedd::from_collector(
            &listing("ap4.example.org", 0.02),
            ContactState::NotAsked,
            None,
        ),
    ])));
    app.model.fleet.asked_at = app.model.metrics().map_or(0.0, |metrics| metrics.time);
    app
}

fn render(app: &mut App, size: Size) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(size.width, size.height)).unwrap();
    app.size = size.into();
    terminal.draw(|frame| view::draw(frame, app)).unwrap();
    terminal.backend().clone()
}

/// Returns the text of the screen at 80x24.
fn draw(app: &mut App) -> String {
    render(app, NARROW).to_string()
}

/// Presses a key for each character, and returns the last side effect that any of them had.
fn press(app: &mut App, keys: &str) -> Option<SideEffect> {
    let mut last_effect = None;
    for character in keys.chars() {
        let key = match character {
            '\n' => KeyCode::Enter,
            '\x1b' => KeyCode::Esc,
            '\x7f' => KeyCode::Backspace,
            '\t' => KeyCode::Tab,
            other => KeyCode::Char(other),
        };
        last_effect = send(app, Event::Key(key.into())).or(last_effect);
    }
    last_effect
}

/// Applies an event, and returns its side effect. Requests for the points of the charts do not count.
fn send(app: &mut App, event: Event) -> Option<SideEffect> {
    let is_for_the_charts =
        |effect: &SideEffect| matches!(effect, SideEffect::AskArchive(ArchiveRequest::Points(_)));
    app.update(event)
        .into_iter()
        .find(|effect| !is_for_the_charts(effect))
}

#[track_caller]
fn assert_shows(app: &mut App, text: &str) {
    let drawn = draw(app);
    assert!(drawn.contains(text), "no {text:?} in\n{drawn}");
}

fn mouse_event(kind: MouseEventKind, position: Position) -> Event {
    Event::Mouse(MouseEvent {
        kind,
        column: position.x,
        row: position.y,
        modifiers: KeyModifiers::NONE,
    })
}

fn finish_task(app: &mut App, outcome: TaskOutcome) {
    app.update(Event::TaskFinished(outcome, Page::default()));
}

/// Returns what the side effect asks to be planned.
fn planned(effect: Option<SideEffect>) -> Intent {
    let Some(SideEffect::StartTask(Task::Plan(intent))) = effect else {
        panic!("nothing is planned");
    };
    intent
}

/// Returns the profile that the side effect asks to be applied.
fn planned_profile(effect: Option<SideEffect>) -> Profile {
    let Intent::Apply { profile, .. } = planned(effect) else {
        panic!("the plan applies no profile");
    };
    profile
}
