use crossterm::event::{KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::style::Color;

use super::app::{App, Mode, Screen};
use super::dialog::Dialog;
use super::event::{Effect, Ending, Event, Playhead, Task};
use super::keymap::{IN_DIALOGS, ON_SCREENS};
use super::view;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob::Risk;
use crate::htcondor::{Counters, Listing};
use crate::measure::fleet::{Contact, Member};
use crate::measure::metrics::{Reading, catalogue};
use crate::measure::sample::recording::Recording;
use crate::tune::change::{Intent, Plan, Scratch, UnreadEdit};
use crate::tune::profile::Profile;
use crate::ui::report::Theme;
use crate::ui::report::export::Format;

const SIZES: [(u16, u16); 2] = [(80, 24), (160, 48)];

/// Each dialog, by the keys that open it.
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

fn showing(mode: Mode, samples: usize) -> App {
    let (mut app, mut recording) = (
        App::new(mode, Default::default(), Theme::default()),
        Recording::demo().unwrap(),
    );
    app.update(Event::Recorded(recording.knob_values(0).unwrap()));
    for index in 0..samples {
        app.update(Event::Sample(Box::new(recording.sample(index).unwrap())));
    }
    app.update(Event::Playhead(Playhead {
        elapsed: samples as f64,
        length: 100.0,
        paused: false,
    }));
    app
}

/// Schedds whose ads and answers were recorded from real ones.
fn with_a_fleet(mut app: App) -> App {
    let ad = |text| Counters::from_ad(text, 0.0).unwrap();
    let listing = |name: &str, duty| Listing {
        name: name.into(),
        duty_cycle: Some(duty),
        queued: Some(41_000.0),
        ..Listing::default()
    };
    app.update(Event::Fleet(Ok(vec![
        Member::listed(
            &listing("ap3.example.org", 0.99),
            Contact::Unresponsive,
            Some("no answer in 1.5 s".into()),
        ),
        Member::answered(
            &listing("ap1.example.org", 0.5),
            ad(include_str!("../../../tests/fixtures/ad-25.14.txt")),
            None,
        ),
        Member::answered(
            &listing("ap2.example.org", 0.5),
            ad(include_str!("../../../tests/fixtures/ad-23.9.txt")),
            None,
        ),
        Member::listed(&listing("ap4.example.org", 0.02), Contact::NotAsked, None),
    ])));
    app.fleet.asked = app.metrics.as_ref().map_or(0.0, |metrics| metrics.time);
    app
}

fn render(app: &mut App, (columns, rows): (u16, u16)) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
    app.size = terminal.draw(|frame| view::draw(frame, app)).unwrap().area;
    terminal.backend().clone()
}

fn draw(app: &mut App) -> String {
    render(app, SIZES[0]).to_string()
}

fn press(app: &mut App, keys: &str) -> Option<Effect> {
    let key = |key| match key {
        '\n' => KeyCode::Enter,
        '\x1b' => KeyCode::Esc,
        '\x7f' => KeyCode::Backspace,
        key => KeyCode::Char(key),
    };
    keys.chars().fold(None, |effect, next| {
        app.update(Event::Key(key(next).into())).or(effect)
    })
}

fn point(kind: MouseEventKind, column: u16, row: u16) -> Event {
    Event::Mouse(MouseEvent {
        kind,
        column,
        row,
        modifiers: KeyModifiers::NONE,
    })
}

fn click(app: &mut App, text: &str) -> Option<Effect> {
    let drawn = draw(app);
    let (row, before) = (0..)
        .zip(drawn.lines())
        .find_map(|(row, line)| Some((row, line.split_once(text)?.0)))
        .unwrap();
    app.update(point(
        MouseEventKind::Down(MouseButton::Left),
        before.chars().count() as u16,
        row,
    ))
}

fn intent(effect: Option<Effect>) -> Intent {
    let Some(Effect::Work(Task::Plan(intent))) = effect else {
        panic!("nothing is planned")
    };
    intent
}

#[test]
fn every_screen_narrow_and_wide() {
    let mut app = with_a_fleet(showing(Mode::Demo, 60));
    for (number, screen) in (1..).zip(Screen::ALL) {
        press(&mut app, &number.to_string());
        for size in SIZES {
            let drawn = render(&mut app, size).to_string();
            assert!(
                drawn.contains("DEMO RECORDING")
                    && drawn.contains("9History") != (size.0 > 80)
                    && drawn.contains("q quit")
            );
            insta::assert_snapshot!(format!("{screen:?}-{}", size.0), drawn);
        }
    }
}

#[test]
fn every_dialog() {
    for (name, keys) in DIALOGS {
        let mut app = showing(Mode::Live, 30);
        press(&mut app, keys);
        // The header has the time, in this machine's zone.
        insta::assert_snapshot!(name, draw(&mut app).split_once('\n').unwrap().1);
    }
}

#[test]
fn no_size_is_too_small() {
    let screens = ["1", "2", "3", "4G", "5", "6", "7G", "8", "9"];
    for keys in screens.into_iter().chain(DIALOGS.map(|(_, keys)| keys)) {
        let mut app = with_a_fleet(showing(Mode::Live, 3));
        app.charts.mark();
        app.update(Event::Sample(Box::new(
            Recording::demo().unwrap().sample(3).unwrap(),
        )));
        press(&mut app, keys);
        for size in [1, 2, 7, 30, 37, 79, 300]
            .into_iter()
            .flat_map(|columns| [0, 1, 4, 7, 9, 23].map(|rows| (columns, rows)))
        {
            assert_eq!(
                render(&mut app, size).to_string().lines().count(),
                usize::from(size.1)
            );
        }
    }
}

#[test]
fn a_risk_is_accepted_only_by_typing_its_name() {
    let mut app = showing(Mode::Demo, 2);
    let scratch = Scratch::of(app.recorded.as_ref().unwrap(), None).unwrap();
    let plan = scratch
        .changer
        .plan(&intent(press(&mut app, "6Ga")), false)
        .unwrap();
    app.update(Event::Planned(Box::new(plan)));
    assert!(draw(&mut app).contains("A power loss can drop acknowledged submits"));
    assert!(press(&mut app, "\ny\n").is_none());
    let accepted = press(&mut app, "\x7frecent-jobs\n");
    assert!(
        matches!(accepted, Some(Effect::Work(Task::Commit(plan))) if plan.risk == Risk::RecentJobs)
    );
}

#[test]
fn edits_and_advice_are_staged_into_one_change() {
    let mut app = showing(Mode::Live, 30);
    // The 0 is below the minimum, so enter does nothing until it is corrected.
    press(
        &mut app,
        "4/max_history_rotations\n\n0\n\x7f7\n5os6jjjjs/x/log\n",
    );
    press(&mut app, "4/job_queue_log\nx");
    let Intent::Apply { profile, .. } = intent(press(&mut app, "a")) else {
        panic!()
    };
    assert_eq!(
        profile.to_toml().split_once("[knobs]\n").unwrap().1,
        "CONDOR_FSYNC = true\nMAX_HISTORY_ROTATIONS = 7\n"
    );
    app.update(Event::Finished(Ending::Failed, Default::default()));
    assert_eq!(app.staged.size(), 2);
    app.update(Event::Finished(Ending::Changed, Default::default()));
    assert_eq!(app.staged.size(), 0);
}

#[test]
fn another_hosts_schedd_cannot_be_changed() {
    let mut app = showing(Mode::Remote, 30);
    assert!(press(&mut app, "atp5at6satvatuR").is_none());
}

#[test]
fn the_mouse_picks_screens_rows_charts_and_keys() {
    let mut app = showing(Mode::Demo, 30);
    click(&mut app, "duty cycle");
    assert_eq!((app.screen, app.row()), (Screen::Metrics, 3));
    click(&mut app, "Profiles");
    click(&mut app, "shared-fs");
    app.update(point(MouseEventKind::ScrollUp, 5, 5));
    assert!(
        matches!(intent(click(&mut app, "apply")), Intent::Apply { profile, .. } if profile.name == "high-throughput")
    );
}

#[test]
fn a_pause_holds_the_figures_and_a_change_is_marked() {
    let (mut app, mut recording) = (showing(Mode::Live, 20), Recording::demo().unwrap());
    press(&mut app, " ");
    let paused = draw(&mut app);
    for index in 20..25 {
        app.update(Event::Sample(Box::new(recording.sample(index).unwrap())));
        app.update(Event::Running(
            [("CONDOR_FSYNC".to_owned(), Some((index > 21).to_string()))].into(),
        ));
    }
    assert_eq!(draw(&mut app), paused);
    press(&mut app, " ");
    assert!(!paused.contains('▲') && draw(&mut app).contains('▲'));
}

#[test]
fn plain_and_light_terminals_get_only_what_they_can_show() {
    let uses = |buffer: &Buffer, colour: fn(Color) -> bool| {
        buffer.content.iter().any(|cell| colour(cell.fg))
    };
    let mut app = with_a_fleet(showing(Mode::Demo, 30));
    for keys in ["1", "2", "3", "4", "5", "6", "7", "8", "9", "1?"] {
        press(&mut app, keys);
        app.theme = Theme {
            ascii: true,
            colourless: true,
            light: false,
        };
        let plain = render(&mut app, SIZES[0]);
        assert!(
            plain.to_string().is_ascii() && !uses(plain.buffer(), |colour| colour != Color::Reset)
        );
        assert!(!plain.to_string().replace("? help", "").contains("??"));
        app.theme = Theme {
            light: true,
            ..Theme::default()
        };
        assert!(!uses(
            render(&mut app, SIZES[0]).buffer(),
            |colour| matches!(colour, Color::Yellow | Color::Cyan)
        ));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_keys_and_clicks_commit_only_a_plan_that_is_shown_and_accepted(
        steps in prop::collection::vec((any_key(), prop::option::weighted(0.1, (0..130_u16, 0..50_u16))), 80),
        mode in select(vec![Mode::Live, Mode::Demo]),
        size in (20..130_u16, 5..50_u16),
    ) {
        let mut app = with_a_fleet(showing(mode, 3));
        let mut plans = plans_of_every_kind().into_iter().cycle();
        let mut keys_on_a_plan = 0;
        for (step, (key, at)) in steps.into_iter().enumerate() {
            // Left to chance, hardly any run would get as far as a plan.
            if step % 8 == 0 {
                app.update(Event::Planned(Box::new(plans.next().unwrap())));
            }
            let shown = if let Some(Dialog::Confirm(plan, _)) = &app.dialog { Some(plan.action.clone()) } else { None };
            keys_on_a_plan += usize::from(shown.is_some());
            let event = at.map_or(Event::Key(key.into()), |(column, row)| point(MouseEventKind::Down(MouseButton::Left), column, row));
            let effect = app.update(event);
            if let Some(Effect::Work(Task::Commit(plan))) = &effect {
                prop_assert_eq!((shown.as_deref(), plan.action.as_str()), (Some("harmless"), "harmless"));
                prop_assert!(at.is_some() || [KeyCode::Enter, KeyCode::Char('y')].contains(&key), "{key} commits");
            }
            if let Some(Effect::Work(_)) = effect {
                app.update(Event::Finished(Ending::Failed, Default::default()));
            }
            render(&mut app, size);
        }
        prop_assert!(keys_on_a_plan >= 10);
    }
}

/// All but the first need a word that is typed out.
fn plans_of_every_kind() -> [Plan; 4] {
    let mut plans = ["harmless", "risky", "restarts", "sets off an edit"].map(|action| {
        let mut plan = Plan::default();
        plan.action = action.to_owned();
        plan
    });
    plans[1].risk = Risk::Events;
    plans[2].needs_restart = true;
    plans[3].unread_edits.push(UnreadEdit {
        unchecked: Some("it names a host".to_owned()),
        ..UnreadEdit::default()
    });
    plans
}

fn any_key() -> impl Strategy<Value = KeyCode> {
    let bound = ON_SCREENS
        .iter()
        .chain(&IN_DIALOGS)
        .flat_map(|binding| binding.keys)
        .map(|(key, _)| *key);
    select(
        bound
            .chain("0123456789é".chars().map(KeyCode::Char))
            .chain([KeyCode::Esc; 6])
            .collect::<Vec<_>>(),
    )
}

#[test]
fn the_choice_follows_its_finding_when_a_graver_one_comes() {
    let mut app = showing(Mode::Live, 30);
    press(&mut app, "5o");
    let graver = Finding::new(
        &About {
            name: "x",
            detects: "",
            why: "",
            example: "",
            fix: "",
        },
        Severity::Critical,
        "graver",
    );
    app.update(Event::Config(app.recorded.clone().unwrap(), vec![graver]));
    assert_eq!(
        (app.row(), app.chosen().unwrap().knobs.into_keys().collect()),
        (1, vec!["CONDOR_FSYNC".to_owned()])
    );
}

#[test]
fn taking_a_profile_off_leaves_the_others_whole() {
    let staged_by = |keys| {
        let mut app = showing(Mode::Live, 2);
        press(&mut app, keys);
        app.staged.merged().profile.knobs
    };
    let shared_fs = staged_by("6jjjs");
    assert!(shared_fs.contains_key("CONDOR_FSYNC"));
    assert_eq!(staged_by("6jjsjsks"), shared_fs);
    // The preset below it asks for a path.
    assert!(staged_by("6jjjsjs/x/log\n").contains_key("JOB_QUEUE_LOG"));
    assert_eq!(staged_by("6jjjsjs/x/log\ns"), shared_fs);
}

#[test]
fn an_edit_beats_a_staged_name_with_a_prefix() {
    let mut app = showing(Mode::Live, 2);
    app.profiles =
        vec![Profile::load("balanced", &["SCHEDD.CONDOR_FSYNC=false".to_owned()]).unwrap()];
    press(&mut app, "6s4/condor_fsync\n");
    assert!(draw(&mut app).contains("staged: false"));
    press(&mut app, "\ntrue\n");
    assert!(draw(&mut app).contains("staged: true"));
    assert!(
        !app.staged
            .merged()
            .profile
            .knobs
            .contains_key("SCHEDD.CONDOR_FSYNC")
    );
}

#[test]
fn a_paste_is_text_and_never_keys() {
    let mut app = showing(Mode::Live, 30);
    assert!(app.update(Event::Paste("priority 6s".into())).is_none());
    assert!(app.dialog.is_none() && app.screen == Screen::Overview);
    press(&mut app, "4/");
    app.update(Event::Paste("spool\n".into()));
    assert!(app.dialog.is_some() && app.search == "spool");
}

#[test]
fn what_is_not_known_does_not_pass_for_fine() {
    let mut app = showing(Mode::Live, 0);
    app.profiles = vec![Profile::load("shared-fs", &["SPOOL=/dev/shm/spool".to_owned()]).unwrap()];
    press(&mut app, "5");
    assert!(draw(&mut app).contains("Measuring..."));
    press(&mut app, "6");
    assert!(draw(&mut app).contains(", if on a disk"));
    app.is_release_assumed = true;
    assert!(
        app.exported(&app.profiles[0], Format::Condor)
            .contains("if version")
    );
}

#[test]
fn a_chart_tells_unknown_from_zero_and_labels_large_rates() {
    let mut app = showing(Mode::Live, 10);
    let mut metrics = app.metrics.clone().unwrap();
    for rate in [
        Ok(15_000.0),
        Ok(0.0),
        Err(String::new()),
        Ok(0.0),
        Ok(15_000.0),
    ] {
        metrics
            .readings
            .set(&catalogue::FSYNC_RATE, Reading::measured(rate, ""));
        app.charts.push(&metrics);
    }
    let drawn = draw(&mut app);
    assert!(
        drawn.contains("20k/s┤") && drawn.contains("█ × █"),
        "{drawn}"
    );
}
