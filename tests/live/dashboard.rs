//! The dashboard on a real schedd, worked by its keys.

use crate::support::pool::{MANY_SLOTS, Pool, SLEEPER, SLOW_DISK};
use crate::support::screen::Screen;
use crate::support::{BINARY, metric, wait_until};

on_both_releases!(
    a_preset_is_applied_and_rolled_back_by_keys,
    an_edit_of_any_config_file_shows,
    keys_alone_lead_from_a_slow_spool_to_a_faster_schedd,
    keys_alone_lead_to_a_directory_for_the_queue_and_its_gain,
    keys_lead_from_idle_jobs_to_the_limit_and_its_fix,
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
        .press("6\tjja")
        .shows("Plan: apply high-throughput")
        .shows("SCHEDD_QUERY_WORKERS: 4 -> 16");
    assert_eq!(pool.config_files(), before);
    screen.press("y\r").shows("confirmed by the running schedd");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "16");

    // A `y` does not accept a risk.
    screen.press("\rGa").shows("type recent-jobs");
    screen.press("y\r").shows("y_");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "true");
    screen
        .press("\x7frecent-jobs\r\r")
        .shows("This is change 2");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "false");

    screen.press("\ru").shows("roll back to before 2");
    screen.press("y\r").shows("This is change 3");
    screen.press("\ru").shows("roll back to before 1");
    screen.press("y\r").shows("This is change 4");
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
    screen.press("5").shows(r"MAX_HISTORY_ROTATIONS +3 ");

    pool.write("work/included", "JOB_START_COUNT = 7\n");
    screen.shows(r"JOB_START_COUNT +7 +running: 1");
    pool.reconfig();
    screen.shows(r"JOB_START_COUNT +7 +\S*included:1");

    pool.write("config.d/50-new.conf", "MAX_HISTORY_ROTATIONS = 0\n");
    screen.shows(r"MAX_HISTORY_ROTATIONS +0 ");
    screen.press("6").shows("below the minimum of 1");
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
        screen.shows("SLOW +waiting on the queue disk");
        screen.press("\r").shows("Selected: Move");
        screen.press("t").shows("adds load");
    });

    let jobs = pool.job_ids();
    screen
        .press("y")
        .shows(r"Round \d+ of a submit of one job")
        .shows(r"Round \d+ of running")
        .shows("Round 2 of running")
        .shows("Round 3 of running")
        .shows("Round 4 of running|one job .* times as fast")
        .shows(r"one job .* times as fast");
    screen
        .press("a")
        .shows("Copy the queue log")
        .shows("type restart");
    screen
        .press("restart\r\r")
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

/// No directory is offered. A disk that is found would be this host's, so a path in the pool is typed.
fn keys_alone_lead_to_a_directory_for_the_queue_and_its_gain(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", SLOW_DISK)
        .start("");
    let new_log = pool.daemon_dir("fast") + "/job_queue.log";
    let options = ["--interval", "0.5", "--baseline", "3"];
    let mut screen = Screen::open(pool.command(BINARY).args(options));

    pool.under_submits("queue", || {
        screen.shows("SLOW +waiting on the queue disk");
        screen.press("f").shows("another directory");
        screen.press(&format!("G\r{new_log}\r")).shows("1 staged");
        screen.press("a").shows("type restart");
        screen.press("restart\r").shows("Why");
        screen
            .press("a slow spool\r")
            .shows("confirmed by the running schedd");
        screen
            .press("m")
            .shows(r"Real submits are (1\.[2-9]|[2-9]\.\d) times as fast");
    });
    assert_eq!(pool.open_queue_log(), new_log);

    screen.press("\r7\t").shows("Why: a slow spool");
    screen.press("r").shows("change-1.html");
    assert!(
        pool.read("state/reports/change-1.html")
            .contains("a slow spool")
    );
}

fn keys_lead_from_idle_jobs_to_the_limit_and_its_fix(release: &'static str) {
    let pool = Pool::running(release, &format!("{MANY_SLOTS}\nMAX_JOBS_RUNNING = 2"));
    pool.submit(&format!("{SLEEPER}\nqueue 6"));
    let mut screen = open_dashboard(&pool);
    screen.shows("JOBS WAIT").shows("idle +[34]");

    screen
        .press("3")
        .shows(r"›MAX_JOBS_RUNNING +[23] of 2 .*reached");
    screen.press("a").shows("MAX_JOBS_RUNNING: 2 -> ");
    screen.press("y\r").shows("confirmed by the running schedd");
    screen.press("\r1").shows("running +6");
}

fn edits_are_staged_saved_and_exported(release: &'static str) {
    let pool = Pool::running(release, "");
    let mut screen = open_dashboard(&pool);

    // Find a knob, type a value that is not valid, and correct it.
    screen.press("5").shows("default");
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
    screen.press("y\r").shows("This is change 1");
    screen
        .press("\r")
        .shows(r"JOB_START_COUNT +4 +\S*tune.conf");
    screen.press("xa").shows("JOB_START_COUNT: 4 -> 1");
    screen.press("y\r").shows("This is change 2");
    assert_eq!(pool.running_value("JOB_START_COUNT"), "1");

    // Rename the saved profile, and start a search for the best settings.
    screen.press("\r6\tGN2\r").shows("ours2.toml");
    pool.tune(&["export", "ours2"]).exits(0);
    screen.press("\rF").shows("Search for the best settings");
    screen.press("y").shows("esc stop");
    screen.press("\x1b").shows("[Ii]nterrupted");
}
