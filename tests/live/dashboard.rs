//! The dashboard on a real schedd, worked by its keys.

use crate::support::pool::{Pool, SLOW_DISK};
use crate::support::screen::Screen;
use crate::support::{BINARY, metric, wait_until};

on_both_releases!(
    a_preset_is_applied_and_rolled_back_by_keys,
    an_edit_of_any_config_file_shows,
    keys_alone_lead_from_a_slow_spool_to_a_faster_schedd,
    edits_are_staged_saved_and_exported
);

fn open_dashboard(pool: &Pool) -> Screen {
    Screen::open(pool.command(BINARY).args(["--interval", "0.5"]))
}

fn a_preset_is_applied_and_rolled_back_by_keys(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_QUERY_WORKERS = 4");
    let before = pool.config_files();
    let mut screen = open_dashboard(&pool);
    pool.under_submits("queue", || {
        screen.shows(r"[1-9][\d.]*/s +[\d.]+ ms each");
    });
    screen.press("p").shows(r"ms +probe");
    wait_until("the probe's jobs to go", || {
        let markers = pool.jobs(&["CondorTuneProbe"]);
        markers.iter().all(|marker| marker == "undefined")
    });

    screen
        .press("6jja")
        .shows("Plan: apply high-throughput")
        .shows("SCHEDD_QUERY_WORKERS: 4 -> 16");
    assert_eq!(pool.config_files(), before);
    screen.press("y").shows("confirmed by the running schedd");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "16");

    // A `y` does not accept a risk.
    screen.press("\rGa").shows("type recent-jobs");
    screen.press("y\r").shows("y_");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "true");
    screen.press("\x7frecent-jobs\r").shows("This is change 2");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "false");

    screen.press("\ru").shows("roll back to before 2");
    screen.press("y").shows("This is change 3");
    screen.press("\ru").shows("roll back to before 1");
    screen.press("y").shows("This is change 4");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "4");
    assert_eq!(pool.config_files(), before);
    assert_eq!(screen.press("\rq").ends(), 0);
}

/// Files appear while the dashboard is open: one that the config includes, and one in `config.d`.
fn an_edit_of_any_config_file_shows(release: &'static str) {
    let pool = Pool::running(
        release,
        "include ifexist : $(LOCAL_DIR)/work/included\nMAX_HISTORY_ROTATIONS = 3",
    );
    let mut screen = open_dashboard(&pool);
    screen.press("4").shows(r"MAX_HISTORY_ROTATIONS +3 ");

    pool.write("work/included", "JOB_START_COUNT = 7\n");
    screen.shows(r"JOB_START_COUNT +7 +running: 1");
    pool.reconfig();
    screen.shows(r"JOB_START_COUNT +7 +\S*included:1");

    pool.write("config.d/50-new.conf", "MAX_HISTORY_ROTATIONS = 0\n");
    screen.shows(r"MAX_HISTORY_ROTATIONS +0 ");
    screen.press("5").shows("below the minimum of 1");
}

/// Opens the finding, runs a trial of its fix, applies the fix, and measures the gain.
fn keys_alone_lead_from_a_slow_spool_to_a_faster_schedd(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", SLOW_DISK)
        .start("");
    let measure = || pool.under_submits("queue", || pool.status("2"));
    let before = measure();
    let fast = pool.daemon_dir("fast");
    let options = ["--interval", "0.5", "--fast-dir", &fast];
    let mut screen = Screen::open(pool.command(BINARY).args(options));
    pool.under_submits("queue", || {
        screen.shows("SLOW: waiting on the queue disk");
        screen.press("\r").shows("Option 1 of 2: Move");
        screen.press("t").shows("adds load");
    });

    let jobs = pool.job_ids();
    screen
        .press("y")
        .shows(r"Round \d+ of a submit of one job")
        .shows(r"Round \d+ of running")
        .shows("Round 3 of running")
        .shows(r"one job .* times as fast");
    screen
        .press("a")
        .shows("Copy the queue log")
        .shows("type restart");
    screen
        .press("restart\r")
        .shows("confirmed by the running schedd");
    assert_eq!(pool.job_ids(), jobs);
    assert_eq!(pool.open_queue_log(), fast + "/job_queue.log");

    pool.under_submits("queue", || {
        screen.press("\r1").shows("^ OK").shows("▲");
    });
    let after = measure();
    assert!(metric(&after, "fsync_latency") < metric(&before, "fsync_latency") / 3.0);
    assert!(metric(&after, "fsync_busy") < metric(&before, "fsync_busy") / 2.0);
}

fn edits_are_staged_saved_and_exported(release: &'static str) {
    let pool = Pool::running(release, "");
    let mut screen = open_dashboard(&pool);

    // Find a knob, type a value that is not valid, and correct it.
    screen.press("4").shows("default");
    screen
        .press("/job_start_count\r\r0")
        .shows("Not valid.*minimum of 1");
    screen.press("\x7f4\r").shows("staged: 4");

    // Save the edit as a profile, and export it for Puppet.
    screen.press("vwours\r").shows("under the name ours");
    screen.press("\ref").shows("htcondor::custom_knobs");
    screen.press("w").shows(r"staged\.yaml");
    pool.tune(&["export", "ours"])
        .exits(0)
        .assert_stdout_has("JOB_START_COUNT = 4");

    // Start a trial, and interrupt it.
    screen.press("\rt").shows("Run a trial");
    screen.press("y").shows("Round 1");
    screen.press("\x1b").shows("Interrupted");

    // Apply the edit, and then unset the knob again.
    screen.press("\ra").shows("JOB_START_COUNT: 1 -> 4");
    screen.press("y").shows("This is change 1");
    screen
        .press("\r")
        .shows(r"JOB_START_COUNT +4 +\S*tune.conf");
    screen.press("xa").shows("JOB_START_COUNT: 4 -> 1");
    screen.press("y").shows("This is change 2");
    assert_eq!(pool.running_value("JOB_START_COUNT"), "1");
}
