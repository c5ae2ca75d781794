use crate::support::{BINARY, pool::Pool, screen::Screen, wait_until};

on_both_releases!(a_preset_is_applied_and_rolled_back_by_keys, an_edit_of_any_config_file_shows);

fn a_preset_is_applied_and_rolled_back_by_keys(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_QUERY_WORKERS = 4");
    let before = pool.config_folder();
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.5"]));
    pool.under_submits("queue", || screen.shows(r"[1-9][\d.]*/s +[\d.]+ ms each").pid());
    screen.press("p").shows(r"ms +probed");
    wait_until("the probe's jobs to go", || pool.jobs(&["CondorTuneProbe"]).iter().all(|marker| marker == "undefined"));

    screen.press("6jja").shows("Plan: apply high-throughput").shows("SCHEDD_QUERY_WORKERS: 4 -> 16");
    assert_eq!(pool.config_folder(), before);
    screen.press("y").shows("confirmed by the running schedd");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "16");

    // A `y` does not accept a risk.
    screen.press("\rGa").shows("type recent-jobs").press("y\r").shows("y_");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "true");
    screen.press("\x7frecent-jobs\r").shows("This is change 2");
    assert_eq!(pool.running_value("CONDOR_FSYNC"), "false");

    screen.press("\ru").shows("roll back to before 2").press("y").shows("This is change 3");
    screen.press("\ru").shows("roll back to before 1").press("y").shows("This is change 4");
    assert_eq!(pool.running_value("SCHEDD_QUERY_WORKERS"), "4");
    assert_eq!(pool.config_folder(), before);
    assert_eq!(screen.press("\rq").ends(), 0);
}

fn an_edit_of_any_config_file_shows(release: &'static str) {
    let pool = Pool::running(release, "include ifexist : $(LOCAL_DIR)/work/included\nMAX_HISTORY_ROTATIONS = 3");
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.5"]));
    screen.press("4").shows(r"MAX_HISTORY_ROTATIONS +3 ");
    pool.write("work/included", "JOB_START_COUNT = 7\n");
    screen.shows(r"JOB_START_COUNT +7 +running: 1");
    pool.condor("condor_reconfig", &["-schedd"]).exits(0);
    screen.shows(r"JOB_START_COUNT +7 +\S*included:1");
    pool.write("config.d/50-new.conf", "MAX_HISTORY_ROTATIONS = 0\n");
    screen.shows(r"MAX_HISTORY_ROTATIONS +0 ").press("5").shows("below the minimum of 1");
}
