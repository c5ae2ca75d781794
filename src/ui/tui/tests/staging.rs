//! Edits, advice and profiles are staged into one change.

use super::{app_with_samples, assert_shows, draw, finish_task, planned_profile, press};
use crate::os::clock::WallTime;
use crate::tune::change::HistoryEntry;
use crate::tune::profile::{Profile, ProfileEdit};
use crate::ui::tui::event::{Event, SideEffect, Task, TaskOutcome};
use crate::ui::tui::model::Mode;

#[test]
fn edits_and_advice_are_staged_into_one_change() {
    let mut app = app_with_samples(Mode::Live, 30);
    // The 0 is below the minimum, so enter does nothing until it is corrected.
    press(&mut app, "5/max_history_rotations\n\n0\n\x7f7\n");
    // The advice's second option.
    press(&mut app, "6jjs");
    // A preset that asks for a path, which is then unstaged on the Config screen.
    press(&mut app, "6\tjjjjs/x/log\n");
    press(&mut app, "5/job_queue_log\nx");

    let toml = planned_profile(press(&mut app, "a")).to_toml();
    let (_, knobs) = toml.split_once("[knobs]\n").unwrap();
    assert_eq!(knobs, "CONDOR_FSYNC = true\nMAX_HISTORY_ROTATIONS = 7\n");

    finish_task(&mut app, TaskOutcome::Failed);
    assert_eq!(app.model.staged.len(), 2);
    finish_task(&mut app, TaskOutcome::Changed(Some(1)));
    assert_eq!(app.model.staged.len(), 0);
}

#[test]
fn unstaging_a_profile_leaves_the_others_whole() {
    let staged_by = |keys| {
        let mut app = app_with_samples(Mode::Live, 2);
        press(&mut app, keys);
        app.model.staged.merged().profile.knobs
    };

    let shared_fs = staged_by("6\tjjjs");
    assert!(shared_fs.contains_key("CONDOR_FSYNC"));
    assert_eq!(staged_by("6\tjjsjsks"), shared_fs);
    // The preset below shared-fs asks for a path.
    assert!(staged_by("6\tjjjsjs/x/log\n").contains_key("JOB_QUEUE_LOG"));
    assert_eq!(staged_by("6\tjjjsjs/x/log\ns"), shared_fs);
}

#[test]
fn an_edit_overrides_a_staged_name_with_a_prefix() {
    let mut app = app_with_samples(Mode::Live, 2);
    let profile = Profile::load("balanced", &["SCHEDD.CONDOR_FSYNC=false".to_owned()]).unwrap();
    app.model.options.profiles = vec![profile];
    press(&mut app, "6\ts5/condor_fsync\n");
    assert!(draw(&mut app).contains("staged: false"));

    press(&mut app, "\ntrue\n");
    assert!(draw(&mut app).contains("staged: true"));
    let staged = app.model.staged.merged().profile;
    assert!(!staged.knobs.contains_key("SCHEDD.CONDOR_FSYNC"));
}

#[test]
fn quitting_asks_first_only_while_something_is_staged() {
    let mut app = app_with_samples(Mode::Live, 30);
    assert!(matches!(press(&mut app, "q"), Some(SideEffect::Quit)));
    assert!(press(&mut app, "sq").is_none());
    assert_shows(&mut app, "you lose 1 staged change");
    assert!(press(&mut app, "q").is_none());
    assert!(matches!(press(&mut app, "qy"), Some(SideEffect::Quit)));
}

#[test]
fn a_disk_that_was_found_can_be_chosen_for_the_queue() {
    let mut app = app_with_samples(Mode::Live, 30);
    let profile = planned_profile(press(&mut app, "fa"));
    assert!(profile.knobs["JOB_QUEUE_LOG"].ends_with("/job_queue.log"));

    finish_task(&mut app, TaskOutcome::Failed);
    let profile = planned_profile(press(&mut app, "\nG\n/other/log\na"));
    assert_eq!(profile.knobs["JOB_QUEUE_LOG"], "/other/log");
}

#[test]
fn only_the_sites_own_profiles_can_be_changed() {
    let edit_by = |keys: &str| {
        let mut app = app_with_samples(Mode::Live, 2);
        let mut profiles = Profile::presets();
        profiles.push(Profile {
            name: "ours".to_owned(),
            knobs: [("JOB_START_COUNT".to_owned(), "2".to_owned())].into(),
            ..Profile::default()
        });
        app.update(Event::Profiles(profiles, Vec::new()));
        match press(&mut app, keys) {
            Some(SideEffect::StartTask(Task::EditProfile(name, edit))) if name == "ours" => {
                Some(edit)
            }
            _ => None,
        }
    };
    let set = |knob: &str, value: &str| {
        Some(ProfileEdit::Set(
            [(knob.to_owned(), value.to_owned())].into(),
        ))
    };

    assert_eq!(
        edit_by("6\tGdfast\n"),
        Some(ProfileEdit::Describe("fast".to_owned()))
    );
    assert_eq!(
        edit_by("6\tGN2\n"),
        Some(ProfileEdit::Rename("ours2".to_owned()))
    );
    assert_eq!(edit_by("6\tGDy"), Some(ProfileEdit::Delete));
    assert_eq!(edit_by("6\tG\n\n5\n"), set("JOB_START_COUNT", "25"));
    assert_eq!(
        edit_by("5/job_start_delay\n\n3\n6\tG\nAy"),
        set("JOB_START_DELAY", "3")
    );
    assert_eq!(
        edit_by("6\tG\nxy"),
        Some(ProfileEdit::Remove("JOB_START_COUNT".to_owned()))
    );
    assert_eq!(edit_by("6\tGDn"), None);
    assert_eq!(edit_by("6\tDy"), None);
}

#[test]
fn advice_on_a_value_that_was_just_replaced_is_withdrawn() {
    let mut app = app_with_samples(Mode::Live, 60);
    assert_shows(&mut app, "Move the queue log");

    let change = include_str!("../../../../assets/demo-change.json");
    let mut entry: HistoryEntry = serde_json::from_str(change).unwrap();
    entry.time = WallTime::from_seconds(app.model.time().unwrap());
    entry.changes = app.model.findings()[0].remedy.changes.clone();
    app.update(Event::History(vec![entry]));
    assert!(!draw(&mut app).contains("Move the queue log"));
}
