//! Edits, advice and profiles are staged into one change.

use super::{app_with_samples, draw, finish_task, planned_profile, press};
use crate::tune::profile::Profile;
use crate::ui::tui::app::AppMode;
use crate::ui::tui::event::TaskOutcome;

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
