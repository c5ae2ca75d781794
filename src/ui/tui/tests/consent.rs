//! A plan is committed only when it is shown and the admin accepts it.

use crossterm::event::KeyCode;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ratatui::layout::{Position, Size};

use super::{
    LEFT_CLICK, app_with_samples, draw, finish_task, mouse_event, planned, press, render, send,
    with_fleet,
};
use crate::htcondor::knob::Risk;
use crate::tune::change::{Plan, ScratchSite, UnreadEdit};
use crate::ui::tui::dialog::Dialog;
use crate::ui::tui::event::{Event, SideEffect, Task, TaskOutcome};
use crate::ui::tui::model::Mode;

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
fn a_risk_is_accepted_only_by_typing_its_name() {
    let mut app = app_with_samples(Mode::Demo, 2);
    let scratch = ScratchSite::of(app.model.config.recorded.as_ref().unwrap(), None).unwrap();
    let intent = planned(press(&mut app, "6\tGa"));
    let plan = scratch.changer.plan(&intent, false).unwrap();
    app.update(Event::Planned(Box::new(plan)));
    assert!(draw(&mut app).contains("A power cut can lose acknowledged submits"));

    assert!(press(&mut app, "\ny\n").is_none());

    assert!(press(&mut app, "\x7frecent-jobs\n").is_none());
    let effect = press(&mut app, "a test pool\n");
    let Some(SideEffect::StartTask(Task::Commit(plan, reason))) = effect else {
        panic!("nothing is committed");
    };
    assert_eq!(plan.risk, Risk::RecentJobs);
    assert_eq!(reason.as_deref(), Some("a test pool"));
}

#[test]
fn the_prompt_for_an_unchecked_edit_does_not_speak_of_stopping_the_schedd() {
    let mut app = app_with_samples(Mode::Live, 2);
    app.update(Event::Planned(Box::new(plan_with_unchecked_edit())));
    assert!(draw(&mut app).contains("To accept these edits, type unchecked"));
}

#[test]
fn a_prompt_that_also_accepts_unchecked_edits_says_so() {
    let mut plan = plan_with_unchecked_edit();
    plan.needs_restart = true;
    let mut app = app_with_samples(Mode::Live, 2);
    app.update(Event::Planned(Box::new(plan)));
    assert!(draw(&mut app).contains("To restart with these edits, type restart"));
}

#[test]
fn another_hosts_schedd_cannot_be_changed() {
    let mut app = app_with_samples(Mode::Remote, 30);
    assert!(press(&mut app, "atp6atF\tsatvatuR").is_none());
}

/// A key, or a click in its place.
#[derive(Clone, Copy, Debug)]
enum RandomInput {
    Key(KeyCode),
    Click(Position),
}

/// Picks any key, and those that lead on or back more often than the others.
fn any_key() -> impl Strategy<Value = KeyCode> {
    let mut keys: Vec<KeyCode> = (' '..='~').chain(['é']).map(KeyCode::Char).collect();
    keys.extend([
        KeyCode::Left,
        KeyCode::Right,
        KeyCode::Up,
        KeyCode::End,
        KeyCode::PageDown,
        KeyCode::BackTab,
    ]);
    for _ in 0..3 {
        keys.extend("12345678yjz".chars().map(KeyCode::Char));
        keys.extend([KeyCode::Esc, KeyCode::Enter, KeyCode::Tab].repeat(4));
    }
    select(keys)
}

fn any_input() -> impl Strategy<Value = RandomInput> {
    let position = (0..130_u16, 0..50_u16).prop_map(Position::from);
    prop_oneof![
        9 => any_key().prop_map(RandomInput::Key),
        1 => position.prop_map(RandomInput::Click),
    ]
}

/// Checks that the inputs commit no plan but the harmless one, and that only after a yes to it.
fn check_what_is_committed(inputs: &[RandomInput], mode: Mode, size: Size) {
    let mut app = with_fleet(app_with_samples(mode, 3));
    let mut plans = plans_of_every_kind().into_iter().cycle();
    let mut inputs_on_a_plan = 0;
    let mut has_said_yes = false;

    for (step, &input) in inputs.iter().enumerate() {
        // Left to chance, hardly any run would get as far as a plan.
        if step % 20 == 0 {
            app.update(Event::Planned(Box::new(plans.next().unwrap())));
            has_said_yes = false;
        }
        if let Some(Dialog::ConfirmPlan { .. }) = &app.dialog {
            inputs_on_a_plan += 1;
            has_said_yes = matches!(input, RandomInput::Key(KeyCode::Char('y')));
        }

        let event = match input {
            RandomInput::Key(key) => Event::Key(key.into()),
            RandomInput::Click(position) => mouse_event(LEFT_CLICK, position),
        };
        let effect = send(&mut app, event);
        if let Some(SideEffect::StartTask(Task::Commit(plan, _))) = &effect {
            assert_eq!(plan.action, "harmless");
            assert!(has_said_yes);
            assert!(
                matches!(input, RandomInput::Key(KeyCode::Enter)),
                "{input:?} commits"
            );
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
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_keys_and_clicks_commit_only_a_plan_that_is_shown_and_accepted(
        inputs in prop::collection::vec(any_input(), 200),
        mode in select(vec![Mode::Live, Mode::Demo]),
        width in 20..210_u16,
        height in 5..60_u16,
    ) {
        check_what_is_committed(&inputs, mode, Size::new(width, height));
    }
}
