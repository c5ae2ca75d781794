//! Moves after which the schedd does not start as it should.

use super::move_the_log;
use crate::support::pool::{MANAGED_FILE, Pool, programs};
use crate::support::set_mode;

/// Starts a pool with three jobs. Whenever the managed file exists, the shell commands in `fault`
/// run just before the schedd starts.
fn pool_with_fault(release: &'static str, fault: &str) -> Pool {
    let pool = Pool::prepare(release);
    let dir = pool.path_string("");
    let schedd = programs(release).join("../sbin/condor_schedd");
    let script = format!(
        "#!/bin/sh\n\
         cd {dir}\n\
         if [ -e {MANAGED_FILE} ]; then {fault}; fi\n\
         exec {} \"$@\"\n",
        schedd.display()
    );
    let wrapper = pool.write("schedd", &script);
    set_mode(&wrapper, 0o755);

    let pool = pool.start(&format!("SCHEDD = {wrapper}"));
    pool.submit("queue 3");
    pool
}

pub fn a_schedd_that_dies_or_opens_another_log_is_taken_back(release: &'static str) {
    let takes_a_job_and_dies =
        r"printf '105 \n101 09.-1 Job Machine\n106 \n' >> fast/log; touch fast/log; exit 4";
    for (fault, message) in [
        ("exit 4", "the schedd exited"),
        (takes_a_job_and_dies, "the schedd exited"),
        ("truncate -s 100 fast/log; exit 4", "the original is used"),
        (
            "export _CONDOR_JOB_QUEUE_LOG=$PWD/spool/job_queue.log",
            "instead",
        ),
    ] {
        let pool = pool_with_fault(release, fault);
        let config_before = pool.config_files();
        let jobs = pool.job_ids();

        let moved = move_the_log(&pool);
        let was_copied_back =
            moved.stderr.contains("Copying") && moved.stderr.contains("fast/log to");
        assert_eq!(was_copied_back, fault == takes_a_job_and_dies);
        moved.refuses(&[message, "as they were"]);

        assert_eq!(pool.config_files(), config_before, "{fault}");
        assert_eq!(pool.job_ids(), jobs, "{fault}");
        assert!(!pool.path("fast/log").exists());
        let history = pool.tune(&["history", "--json"]).json();
        assert_eq!(history["changes"][0]["status"], "abandoned");
        pool.tune(&["verify"]).exits(0);
    }
}

pub fn a_way_back_that_fails_says_that_the_schedd_is_down(release: &'static str) {
    // The new file stands where the copy back would put its draft.
    let fault = "echo '106 ' >> fast/log; touch spool/job_queue.log.draft-1; exit 4";
    let pool = pool_with_fault(release, fault);
    let moved = move_the_log(&pool).exits(3);
    moved.assert_stdout_has("THE SCHEDD IS NOT BACK");
    moved.assert_stdout_lacks("Written, but");
    assert!(pool.path("fast/log").exists());
    assert!(pool.path("spool/job_queue.log").exists());
}

pub fn a_disk_that_drops_out_is_left_for_the_original(release: &'static str) {
    let pool = pool_with_fault(release, "rm -r fast; exit 4");
    let moved = move_the_log(&pool).exits(3);
    moved.assert_stdout_has("is undone");
    moved.assert_stdout_has("MAY BE MISSING");
    assert_eq!(pool.job_count(), 3);
}

pub fn a_slow_start_is_left_alone(release: &'static str) {
    // With this knob, the schedd waits for credentials before it opens the queue.
    let fault = "export _CONDOR_SEC_CREDENTIAL_DIRECTORY_KRB=$PWD/work";
    let pool = pool_with_fault(release, fault);
    let jobs = pool.job_ids();
    move_the_log(&pool).exits(3);
    pool.tune(&["history"])
        .assert_stderr_has("condor-tune recover");

    pool.write("work/CREDMON_COMPLETE", "");
    pool.wait_for_schedd();
    pool.tune(&["recover", "--yes"]).exits(0);
    assert_eq!(pool.job_ids(), jobs);
    assert_eq!(pool.open_queue_log(), pool.path_string("fast/log"));
    assert!(!pool.path("spool/job_queue.log").exists());
}
