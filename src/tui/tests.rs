use crossterm::event::KeyCode;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use ratatui::{Terminal, backend::TestBackend};

use super::{
    app::{App, Mode, Screen},
    event::{Effect, Event, Playhead, Task},
    keymap::BINDINGS,
    view,
};
use crate::{
    change::{Intent, Scratch},
    knob::Risk,
    profile::Profile,
    sample::recording::Recording,
};

fn demo(samples: usize) -> App {
    let (mut app, mut recording) = (App::new(Mode::Demo), Recording::demo().unwrap());
    app.update(Event::Recorded(recording.settings(0).unwrap()));
    for index in 0..samples {
        app.update(Event::Sample(Box::new(recording.sample(index).unwrap())));
    }
    app.update(Event::Playhead(Playhead { elapsed: samples as f64, length: 100.0, paused: false }));
    app
}

fn draw(app: &mut App, columns: u16, rows: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
    app.size = terminal.draw(|frame| view::draw(frame, app)).unwrap().area;
    terminal.backend().to_string()
}

fn press(app: &mut App, keys: &str) -> Option<Effect> {
    let key = |key| if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
    keys.chars().fold(None, |effect, next| app.update(Event::Key(key(next).into())).or(effect))
}

#[test]
fn every_screen_narrow_and_wide() {
    let mut app = demo(60);
    for (number, screen) in (1..).zip(Screen::ALL) {
        press(&mut app, &number.to_string());
        for (columns, rows) in [(80, 24), (160, 48)] {
            let drawn = draw(&mut app, columns, rows);
            assert!(drawn.contains("DEMO RECORDING"));
            insta::assert_snapshot!(format!("{screen:?}-{columns}"), drawn);
        }
    }
}

#[test]
fn no_size_is_too_small() {
    let mut app = demo(5);
    for keys in ["1", "2", "3", "4G", "5", "7", "8", "6e", "\n?"] {
        press(&mut app, keys);
        for (columns, rows) in [1, 2, 7, 30].into_iter().flat_map(|columns| [0, 1, 4, 9].map(|rows| (columns, rows))) {
            assert_eq!(draw(&mut app, columns, rows).lines().count(), usize::from(rows));
        }
    }
}

#[test]
fn a_risk_is_accepted_only_by_typing_its_name() {
    let mut app = demo(2);
    let scratch = Scratch::of(app.recorded.as_ref().unwrap(), None).unwrap();
    let intent = Intent::Apply { profile: Profile::load("ephemeral", &[]).unwrap(), unset: Vec::new(), replace: false };
    app.update(Event::Planned(Box::new(scratch.changer.plan(&intent, false).unwrap())));
    assert!(draw(&mut app, 80, 24).contains("A power loss can drop acknowledged submits"));
    assert!(press(&mut app, "\ny\n").is_none());
    app.update(Event::Key(KeyCode::Backspace.into()));
    assert!(matches!(press(&mut app, "recent-jobs\n"), Some(Effect::Work(Task::Commit(_, Risk::RecentJobs)))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_keys_commit_anything_without_a_plan(keys in prop::collection::vec(any_key(), 60), columns in 20..130_u16, rows in 5..50_u16) {
        let mut app = demo(3);
        for key in keys {
            match app.update(Event::Key(key.into())) {
                Some(Effect::Work(Task::Commit(..))) => prop_assert!(false, "{key} commits"),
                Some(Effect::Work(_)) => drop(app.update(Event::Finished("Done", Default::default()))),
                _ => {}
            }
            draw(&mut app, columns, rows);
        }
    }
}

fn any_key() -> impl Strategy<Value = KeyCode> {
    let bound = BINDINGS.iter().flat_map(|binding| binding.keys).map(|(key, _)| *key);
    select(bound.chain("0123456789yw".chars().map(KeyCode::Char)).chain([KeyCode::Esc; 6]).collect::<Vec<_>>())
}
