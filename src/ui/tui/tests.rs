//! Drives the dashboard's state with keys, clicks and the demo's samples, and checks what it draws.

use crossterm::event::{KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::layout::{Position, Size};
use ratatui::style::Color;
use strum::VariantArray;

use super::app::{App, AppMode};
use super::dialog::Dialog;
use super::event::{Event, ReplayPosition, SideEffect, Task, TaskOutcome};
use super::keymap::{IN_DIALOGS, ON_SCREENS};
use super::screen::Screen;
use super::view;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob::Risk;
use crate::htcondor::{AdvertisedSchedd, Counters};
use crate::measure::fleet::{ContactState, FleetSchedd};
use crate::measure::metrics::{Reading, catalogue};
use crate::measure::sample::recording::Recording;
use crate::tune::change::{Intent, Plan, ScratchSite, UnreadEdit};
use crate::tune::profile::Profile;
use crate::ui::report::export::Format;
use crate::ui::report::{Page, Theme};
use crate::ui::settings::Settings;

const NARROW: Size = Size::new(80, 24);
const WIDE: Size = Size::new(160, 48);
const LEFT_CLICK: MouseEventKind = MouseEventKind::Down(MouseButton::Left);

/// The name of each dialog's snapshot, and the keys that open the dialog.
const DIALOGS: [(&str, &str); 8] = [
    ("Help", "?"),
    ("Search", "4/fsync"),
    ("Edit", "4/history_rotations\n\n0"),
    ("Staged", "5os6sv"),
    ("Compared", "6jcjcj"),
    ("Export", "6jef"),
    ("Name", "6wa b"),
    ("Trial", "t"),
];

/// Makes a dashboard that has received the first samples of the demo.
fn app_with_samples(mode: AppMode, sample_count: usize) -> App {
    let mut app = App::new(mode, Settings::default(), Theme::default());
    let mut recording = Recording::demo().unwrap();
    app.update(Event::RecordedConfig(recording.knob_values(0).unwrap()));
    for index in 0..sample_count {
        app.update(sample_event(&mut recording, index));
    }
    app.update(Event::ReplayPosition(ReplayPosition {
        elapsed_seconds: sample_count as f64,
        total_seconds: 100.0,
        is_paused: false,
    }));
    app
}

fn sample_event(recording: &mut Recording, index: usize) -> Event {
    Event::Sample(Box::new(recording.sample(index).unwrap()))
}

/// Adds a pool of four schedds. The answers of two were recorded from real ones.
fn with_fleet(mut app: App) -> App {
    let ad = |text| Counters::from_ad(text, 0.0).unwrap();
    let new_ad = ad(include_str!("../../../tests/fixtures/ad-25.14.txt"));
    let old_ad = ad(include_str!("../../../tests/fixtures/ad-23.9.txt"));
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
    app.screens.fleet.asked_at = app.metrics().map_or(0.0, |metrics| metrics.time);
    app
}

fn render(app: &mut App, size: Size) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(size.width, size.height)).unwrap();
    app.size = terminal.draw(|frame| view::draw(frame, app)).unwrap().area;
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
            other => KeyCode::Char(other),
        };
        if let Some(effect) = app.update(Event::Key(key.into())) {
            last_effect = Some(effect);
        }
    }
    last_effect
}

fn mouse_event(kind: MouseEventKind, position: Position) -> Event {
    Event::Mouse(MouseEvent {
        kind,
        column: position.x,
        row: position.y,
        modifiers: KeyModifiers::NONE,
    })
}

/// Clicks where `text` is first drawn.
fn click(app: &mut App, text: &str) -> Option<SideEffect> {
    let drawn = draw(app);
    for (row, line) in (0..).zip(drawn.lines()) {
        if let Some((before, _)) = line.split_once(text) {
            let column = before.chars().count() as u16;
            return app.update(mouse_event(LEFT_CLICK, Position::new(column, row)));
        }
    }
    panic!("{text} is not in\n{drawn}");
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

fn plan_named(action: &str) -> Plan {
    let mut plan = Plan::default();
    plan.action = action.to_owned();
    plan
}

fn plan_with_unchecked_edit() -> Plan {
    let mut plan = plan_named("sets off an edit");
    plan.unread_edits.push(UnreadEdit {
        unchecked: Some("it names a host".to_owned()),
        ..UnreadEdit::default()
    });
    plan
}

/// Returns a harmless plan, and one for each reason to ask for a typed word.
fn plans_of_every_kind() -> [Plan; 4] {
    let mut risky = plan_named("risky");
    risky.risk = Risk::Events;
    let mut restarts = plan_named("restarts");
    restarts.needs_restart = true;
    [
        plan_named("harmless"),
        risky,
        restarts,
        plan_with_unchecked_edit(),
    ]
}

#[test]
fn every_screen_narrow_and_wide() {
    let mut app = with_fleet(app_with_samples(AppMode::Demo, 60));
    for (number, screen) in (1..).zip(Screen::VARIANTS) {
        press(&mut app, &number.to_string());
        for size in [NARROW, WIDE] {
            let drawn = render(&mut app, size).to_string();
            assert!(drawn.contains("DEMO RECORDING"));
            assert_eq!(drawn.contains("9History"), size == NARROW);
            assert!(drawn.contains("q quit"));
            insta::assert_snapshot!(format!("{screen}-{}", size.width), drawn);
        }
    }
}

#[test]
fn every_dialog() {
    for (name, keys) in DIALOGS {
        let mut app = app_with_samples(AppMode::Live, 30);
        press(&mut app, keys);
        let drawn = draw(&mut app);
        // The header has the time, in this machine's zone.
        let (_header, below_header) = drawn.split_once('\n').unwrap();
        insta::assert_snapshot!(name, below_header);
    }
}

#[test]
fn no_size_is_too_small() {
    let screens = ["1", "2", "3", "4G", "5", "6", "7G", "8", "9"];
    for keys in screens.into_iter().chain(DIALOGS.map(|(_, keys)| keys)) {
        let mut app = with_fleet(app_with_samples(AppMode::Live, 3));
        app.measurements.charts.mark_config_change();
        app.update(sample_event(&mut Recording::demo().unwrap(), 3));
        press(&mut app, keys);

        for width in [1, 2, 7, 30, 37, 79, 300] {
            for height in [0, 1, 4, 7, 9, 23] {
                let drawn = render(&mut app, Size::new(width, height)).to_string();
                assert_eq!(drawn.lines().count(), usize::from(height));
            }
        }
    }
}

#[test]
fn every_line_of_the_help_fits_80_columns() {
    for binding in ON_SCREENS {
        assert!((1..=60).contains(&binding.help.len()), "{}", binding.label);
    }
}

#[test]
fn a_risk_is_accepted_only_by_typing_its_name() {
    let mut app = app_with_samples(AppMode::Demo, 2);
    let scratch = ScratchSite::of(app.config.recorded.as_ref().unwrap(), None).unwrap();
    let intent = planned(press(&mut app, "6Ga"));
    let plan = scratch.changer.plan(&intent, false).unwrap();
    app.update(Event::Planned(Box::new(plan)));
    assert!(draw(&mut app).contains("A power cut can lose acknowledged submits"));

    assert!(press(&mut app, "\ny\n").is_none());

    let effect = press(&mut app, "\x7frecent-jobs\n");
    let Some(SideEffect::StartTask(Task::Commit(plan))) = effect else {
        panic!("nothing is committed");
    };
    assert_eq!(plan.risk, Risk::RecentJobs);
}

#[test]
fn the_prompt_for_an_unchecked_edit_does_not_speak_of_stopping_the_schedd() {
    let mut app = app_with_samples(AppMode::Live, 2);
    app.update(Event::Planned(Box::new(plan_with_unchecked_edit())));
    assert!(draw(&mut app).contains("To accept these edits, type unchecked"));
}

#[test]
fn a_prompt_that_also_accepts_unchecked_edits_says_so() {
    let mut plan = plan_with_unchecked_edit();
    plan.needs_restart = true;
    let mut app = app_with_samples(AppMode::Live, 2);
    app.update(Event::Planned(Box::new(plan)));
    assert!(draw(&mut app).contains("To restart with these edits, type restart"));
}

#[test]
fn a_history_that_cannot_be_read_is_not_shown_as_empty() {
    let mut app = app_with_samples(AppMode::Live, 2);
    app.update(Event::HistoryUnreadable("It is damaged".to_owned()));
    press(&mut app, "9");
    let screen = draw(&mut app);
    assert!(screen.contains("It is damaged"), "{screen}");
    assert!(!screen.contains("No changes"), "{screen}");
}

#[test]
fn a_schedd_without_a_duty_cycle_is_not_called_ok() {
    let bare_ad = Counters::from_ad("DaemonStartTime = 5\n", 0.0).unwrap();
    let member = FleetSchedd::from_answers(&AdvertisedSchedd::default(), bare_ad, None);
    let cell = crate::ui::report::fleet::state(&member, &Settings::default().thresholds);
    assert_eq!(Page::from_text(cell).plain(80).trim(), "unknown");
}

#[test]
fn edits_and_advice_are_staged_into_one_change() {
    let mut app = app_with_samples(AppMode::Live, 30);
    // The 0 is below the minimum, so enter does nothing until it is corrected.
    press(&mut app, "4/max_history_rotations\n\n0\n\x7f7\n");
    // The advice's second option.
    press(&mut app, "5os");
    // A preset that asks for a path, which is then unstaged on the Config screen.
    press(&mut app, "6jjjjs/x/log\n");
    press(&mut app, "4/job_queue_log\nx");

    let toml = planned_profile(press(&mut app, "a")).to_toml();
    let (_, knobs) = toml.split_once("[knobs]\n").unwrap();
    assert_eq!(knobs, "CONDOR_FSYNC = true\nMAX_HISTORY_ROTATIONS = 7\n");

    finish_task(&mut app, TaskOutcome::Failed);
    assert_eq!(app.staged.len(), 2);
    finish_task(&mut app, TaskOutcome::Changed);
    assert_eq!(app.staged.len(), 0);
}

#[test]
fn another_hosts_schedd_cannot_be_changed() {
    let mut app = app_with_samples(AppMode::Remote, 30);
    assert!(press(&mut app, "atp5at6satvatuR").is_none());
}

#[test]
fn the_mouse_picks_screens_rows_charts_and_keys() {
    let mut app = app_with_samples(AppMode::Demo, 30);
    click(&mut app, "duty cycle");
    assert_eq!(app.screen, Screen::Metrics);
    assert_eq!(app.selected_row(), 3);

    click(&mut app, "Profiles");
    click(&mut app, "shared-fs");
    app.update(mouse_event(MouseEventKind::ScrollUp, Position::new(5, 5)));
    assert_eq!(
        planned_profile(click(&mut app, "apply")).name,
        "high-throughput"
    );
}

#[test]
fn a_pause_holds_the_figures_and_a_change_is_marked() {
    let mut app = app_with_samples(AppMode::Live, 20);
    let mut recording = Recording::demo().unwrap();
    press(&mut app, " ");
    let paused = draw(&mut app);

    for index in 20..25 {
        app.update(sample_event(&mut recording, index));
        let fsync = if index > 21 { "true" } else { "false" };
        let values = [("CONDOR_FSYNC".to_owned(), Some(fsync.to_owned()))];
        app.update(Event::RunningValues(values.into()));
    }
    assert_eq!(draw(&mut app), paused);
    assert!(!paused.contains('▲'));

    press(&mut app, " ");
    assert!(draw(&mut app).contains('▲'));
}

#[test]
fn plain_and_light_terminals_get_only_what_they_can_show() {
    let colours = |drawn: &TestBackend| -> Vec<Color> {
        drawn.buffer().content.iter().map(|cell| cell.fg).collect()
    };

    let mut app = with_fleet(app_with_samples(AppMode::Demo, 30));
    for keys in ["1", "2", "3", "4", "5", "6", "7", "8", "9", "1?"] {
        press(&mut app, keys);

        app.theme = Theme {
            ascii: true,
            colourless: true,
            light: false,
        };
        let plain = render(&mut app, NARROW);
        assert!(plain.to_string().is_ascii());
        assert!(colours(&plain).iter().all(|colour| *colour == Color::Reset));
        // A character that the theme has no replacement for is drawn as a question mark.
        assert!(!plain.to_string().replace("? help", "").contains("??"));

        app.theme = Theme {
            light: true,
            ..Theme::default()
        };
        let light = colours(&render(&mut app, NARROW));
        assert!(!light.contains(&Color::Yellow));
        assert!(!light.contains(&Color::Cyan));
    }
}

/// A key, or a click in its place.
#[derive(Clone, Copy, Debug)]
enum RandomInput {
    Key(KeyCode),
    Click(Position),
}

/// Picks any bound key, a digit or an unbound letter, and escape more often than the others.
fn any_key() -> impl Strategy<Value = KeyCode> {
    let mut keys: Vec<KeyCode> = ON_SCREENS
        .iter()
        .chain(IN_DIALOGS)
        .flat_map(|binding| binding.keys)
        .map(|(key, _)| *key)
        .collect();
    keys.extend("0123456789é".chars().map(KeyCode::Char));
    keys.extend([KeyCode::Esc; 6]);
    select(keys)
}

fn any_input() -> impl Strategy<Value = RandomInput> {
    let position = (0..130_u16, 0..50_u16).prop_map(Position::from);
    prop_oneof![
        9 => any_key().prop_map(RandomInput::Key),
        1 => position.prop_map(RandomInput::Click),
    ]
}

/// Checks that the inputs commit no plan but the harmless one, and that only while it is shown.
fn check_what_is_committed(inputs: &[RandomInput], mode: AppMode, size: Size) {
    let mut app = with_fleet(app_with_samples(mode, 3));
    let mut plans = plans_of_every_kind().into_iter().cycle();
    let mut inputs_on_a_plan = 0;

    for (step, &input) in inputs.iter().enumerate() {
        // Left to chance, hardly any run would get as far as a plan.
        if step % 8 == 0 {
            app.update(Event::Planned(Box::new(plans.next().unwrap())));
        }
        let mut shown_plan = None;
        if let Some(Dialog::ConfirmPlan { plan, .. }) = &app.dialog {
            shown_plan = Some(plan.action.clone());
            inputs_on_a_plan += 1;
        }

        let effect = app.update(match input {
            RandomInput::Key(key) => Event::Key(key.into()),
            RandomInput::Click(position) => mouse_event(LEFT_CLICK, position),
        });
        if let Some(SideEffect::StartTask(Task::Commit(plan))) = &effect {
            assert_eq!(shown_plan.as_deref(), Some("harmless"));
            assert_eq!(plan.action, "harmless");
            let says_yes = matches!(input, RandomInput::Key(KeyCode::Enter | KeyCode::Char('y')));
            assert!(says_yes, "{input:?} commits");
        }
        if let Some(SideEffect::StartTask(_)) = effect {
            finish_task(&mut app, TaskOutcome::Failed);
        }
        render(&mut app, size);
    }
    assert!(inputs_on_a_plan >= 10);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_keys_and_clicks_commit_only_a_plan_that_is_shown_and_accepted(
        inputs in prop::collection::vec(any_input(), 80),
        mode in select(vec![AppMode::Live, AppMode::Demo]),
        width in 20..130_u16,
        height in 5..50_u16,
    ) {
        check_what_is_committed(&inputs, mode, Size::new(width, height));
    }
}

#[test]
fn the_selection_follows_its_finding_when_a_more_severe_one_comes() {
    let mut app = app_with_samples(AppMode::Live, 30);
    press(&mut app, "5o");

    let rule = About {
        name: "x",
        detects: "",
        why: "",
        example: "",
        fix: "",
    };
    let more_severe = Finding::new(&rule, Severity::Critical, "more severe");
    let knob_values = app.config.recorded.clone().unwrap();
    app.update(Event::Config(knob_values, vec![more_severe]));

    assert_eq!(app.selected_row(), 1);
    let knobs: Vec<String> = app.selected_profile().unwrap().knobs.into_keys().collect();
    assert_eq!(knobs, ["CONDOR_FSYNC"]);
}

#[test]
fn unstaging_a_profile_leaves_the_others_whole() {
    let staged_by = |keys| {
        let mut app = app_with_samples(AppMode::Live, 2);
        press(&mut app, keys);
        app.staged.merged().profile.knobs
    };

    let shared_fs = staged_by("6jjjs");
    assert!(shared_fs.contains_key("CONDOR_FSYNC"));
    assert_eq!(staged_by("6jjsjsks"), shared_fs);
    // The preset below shared-fs asks for a path.
    assert!(staged_by("6jjjsjs/x/log\n").contains_key("JOB_QUEUE_LOG"));
    assert_eq!(staged_by("6jjjsjs/x/log\ns"), shared_fs);
}

#[test]
fn an_edit_overrides_a_staged_name_with_a_prefix() {
    let mut app = app_with_samples(AppMode::Live, 2);
    let profile = Profile::load("balanced", &["SCHEDD.CONDOR_FSYNC=false".to_owned()]).unwrap();
    app.screens.profiles.list = vec![profile];
    press(&mut app, "6s4/condor_fsync\n");
    assert!(draw(&mut app).contains("staged: false"));

    press(&mut app, "\ntrue\n");
    assert!(draw(&mut app).contains("staged: true"));
    let staged = app.staged.merged().profile;
    assert!(!staged.knobs.contains_key("SCHEDD.CONDOR_FSYNC"));
}

#[test]
fn a_paste_is_text_and_never_keys() {
    let mut app = app_with_samples(AppMode::Live, 30);
    assert!(app.update(Event::Paste("priority 6s".into())).is_none());
    assert!(app.dialog.is_none());
    assert_eq!(app.screen, Screen::Overview);

    press(&mut app, "4/");
    app.update(Event::Paste("spool\n".into()));
    assert!(app.dialog.is_some());
    assert_eq!(app.search, "spool");
}

#[test]
fn what_is_not_known_does_not_pass_for_fine() {
    let mut app = app_with_samples(AppMode::Live, 0);
    let profile = Profile::load("shared-fs", &["SPOOL=/dev/shm/spool".to_owned()]).unwrap();
    app.screens.profiles.list = vec![profile.clone()];

    press(&mut app, "5");
    assert!(draw(&mut app).contains("Measuring..."));

    press(&mut app, "6");
    assert!(draw(&mut app).contains(", if on a disk"));

    app.config.is_release_assumed = true;
    assert!(
        app.export_text(&profile, Format::Condor)
            .contains("if version")
    );
}

#[test]
fn a_chart_tells_unknown_from_zero_and_labels_large_rates() {
    let mut app = app_with_samples(AppMode::Live, 10);
    let mut metrics = app.metrics().unwrap().clone();
    let unknown = Err(String::new());
    for rate in [Ok(15_000.0), Ok(0.0), unknown, Ok(0.0), Ok(15_000.0)] {
        let reading = Reading::measured(rate, "");
        metrics.readings.set(&catalogue::FSYNC_RATE, reading);
        app.measurements.charts.push(&metrics);
    }

    let drawn = draw(&mut app);
    assert!(drawn.contains("20k/s┤"), "{drawn}");
    assert!(drawn.contains("█ × █"), "{drawn}");
}
