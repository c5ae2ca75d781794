use crate::support::pool::{Pool, SLOW_DISK};
use crate::support::screen::Screen;
use crate::support::{BINARY, metric, wait_until};

on_both_releases!(
    a_preset_is_applied_and_rolled_back_by_keys,
    an_edit_of_any_config_file_shows,
    keys_alone_lead_from_a_slow_spool_to_a_faster_schedd,
    edits_are_staged_saved_and_exported
);

fn a_preset_is_applied_and_rolled_back_by_keys(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_QUERY_WORKERS = 4");
    let before = pool.config_folder();
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.5"]));
    pool.under_submits("queue", || {
        screen.shows(r"[1-9][\d.]*/s +[\d.]+ ms each").pid()
    });
    screen.press("p").shows(r"ms +probe");
    wait_until("the probe's jobs to go", || {
        pool.jobs(&["CondorTuneProbe"])
            .iter()
            .all(|marker| marker == "undefined")
    });

    screen
        .press("6jja")
        .shows("Plan: apply high-throughput")
        .shows("SCHEDD_QUERY_WORKERS: 4 -> 16");
    assert_eq!(pool.config_folder(), before);
    screen.press("y").shows("confirmed by the running schedd");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "16");

    // A `y` does not accept a risk.
    screen
        .press("\rGa")
        .shows("type recent-jobs")
        .press("y\r")
        .shows("y_");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "true");
    screen.press("\x7frecent-jobs\r").shows("This is change 2");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "false");

    screen
        .press("\ru")
        .shows("roll back to before 2")
        .press("y")
        .shows("This is change 3");
    screen
        .press("\ru")
        .shows("roll back to before 1")
        .press("y")
        .shows("This is change 4");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "4");
    assert_eq!(pool.config_folder(), before);
    assert_eq!(screen.press("\rq").ends(), 0);
}

fn an_edit_of_any_config_file_shows(release: &'static str) {
    let pool = Pool::running(
        release,
        "include ifexist : $(LOCAL_DIR)/work/included\nMAX_HISTORY_ROTATIONS = 3",
    );
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.5"]));
    screen.press("4").shows(r"MAX_HISTORY_ROTATIONS +3 ");
    pool.write("work/included", "JOB_START_COUNT = 7\n");
    screen.shows(r"JOB_START_COUNT +7 +running: 1");
    pool.condor("condor_reconfig", &["-schedd"]).exits(0);
    screen.shows(r"JOB_START_COUNT +7 +\S*included:1");
    pool.write("config.d/50-new.conf", "MAX_HISTORY_ROTATIONS = 0\n");
    screen
        .shows(r"MAX_HISTORY_ROTATIONS +0 ")
        .press("5")
        .shows("below the minimum of 1");
}

fn keys_alone_lead_from_a_slow_spool_to_a_faster_schedd(release: &'static str) {
    let pool = Pool::prepare(release).slow("spool", SLOW_DISK).start("");
    let measure = || pool.under_submits("queue", || pool.status("2"));
    let (before, fast) = (measure(), pool.daemons_folder("fast"));
    let mut screen =
        Screen::open(
            pool.command(BINARY)
                .args(["--interval", "0.5", "--fast-dir", &fast]),
        );
    pool.under_submits("queue", || {
        screen
            .shows("SLOW: waiting on the queue disk")
            .press("\r")
            .shows("Option 1 of 2: Move")
            .press("t")
            .shows("adds load")
            .pid()
    });
    let jobs = pool.job_ids();
    screen
        .press("y")
        .shows(r"Round \d")
        .shows(r"one job .* times as fast");
    screen
        .press("a")
        .shows("Copy the queue log")
        .shows("type restart")
        .press("restart\r")
        .shows("confirmed by the running schedd");
    assert_eq!(
        (pool.job_ids(), pool.open_queue_log()),
        (jobs, fast + "/job_queue.log")
    );

    pool.under_submits("queue", || {
        screen.press("\r1").shows("^ OK").shows("▲").pid()
    });
    let after = measure();
    assert!(metric(&after, "fsync_latency") < metric(&before, "fsync_latency") / 3.0);
    assert!(metric(&after, "fsync_busy") < metric(&before, "fsync_busy") / 2.0);
}

fn edits_are_staged_saved_and_exported(release: &'static str) {
    let pool = Pool::running(release, "");
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.5"]));
    screen
        .press("4")
        .shows("default")
        .press("/job_start_count\r\r0")
        .shows("Not valid.*minimum of 1")
        .press("\x7f4\r")
        .shows("staged: 4");
    screen
        .press("vwours\r")
        .shows("know it as ours")
        .press("\ref")
        .shows("htcondor::custom_knobs")
        .press("w")
        .shows(r"staged\.yaml");
    assert!(
        pool.tune(&["export", "ours"])
            .exits(0)
            .stdout
            .contains("JOB_START_COUNT = 4")
    );
    screen
        .press("\rt")
        .shows("Run a trial")
        .press("y")
        .shows("Round 1")
        .press("\x1b")
        .shows("Interrupted");
    screen
        .press("\ra")
        .shows("JOB_START_COUNT: 1 -> 4")
        .press("y")
        .shows("This is change 1");
    screen
        .press("\r")
        .shows(r"JOB_START_COUNT +4 +\S*tune.conf")
        .press("xa")
        .shows("JOB_START_COUNT: 4 -> 1")
        .press("y")
        .shows("This is change 2");
    assert_eq!(pool.running_value("JOB_START_COUNT"), "1");
}
