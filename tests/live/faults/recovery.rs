//! Recovery from a move of the queue log that was stopped at its commit point.

use std::{fs, thread};

use super::repeated_change::{CommitCalls, RepeatedChange};
use crate::support::pool::{MANAGED_FILE, Pool};
use crate::support::{BINARY, Run, list, wait_until};

/// Kills change 4, a move, just after its commit point. Also returns the path of the original queue
/// log, which is not retired yet.
fn killed_after_the_commit(release: &'static str) -> (RepeatedChange, String) {
    let mut change = RepeatedChange::of_the_queue_log(release);
    let calls = change.trace_commit();
    let original = change.pool.open_queue_log();
    change.kill_at(&calls.after_commit);
    (change, original)
}

/// Adds a job to the original queue log, as if a schedd had read the config just before the switch,
/// taken a job, and been stopped.
fn add_a_job_to_the_original(pool: &Pool, original: &str) {
    let old_config = pool.write(
        "config.d/zzz.conf",
        &format!("JOB_QUEUE_LOG = {original}\n"),
    );
    pool.restart();
    pool.submit("queue");
    pool.turn_the_schedd_off();
    fs::remove_file(old_config).unwrap();
}

/// The master survives the kill here, and keeps the schedd stopped until it is told otherwise.
pub fn recovery_starts_the_schedd_and_rollback_goes_no_further(release: &'static str) {
    let mut change = RepeatedChange::of_the_queue_log(release);
    let CommitCalls {
        commit,
        after_commit,
    } = change.trace_commit();
    let pool = &change.pool;
    let jobs = pool.job_ids();
    let original = pool.open_queue_log();

    for (call, command) in [
        (&commit, "recover"),
        (&commit, "rollback"),
        (&after_commit, "rollback"),
    ] {
        change.kill_at(call);
        assert_eq!(pool.schedd_pid(), None);
        pool.tune(&["verify"])
            .exits(1)
            .assert_stdout_has("condor-tune recover");
        pool.tune(&[command]).refuses(&["--yes"]);

        let mut arguments = vec![command, "--yes"];
        if command == "rollback" {
            arguments.push("--restart");
        }
        pool.tune(&arguments).exits(0);
        assert_eq!(pool.job_ids(), jobs);
        assert_eq!(pool.open_queue_log(), original);
    }

    // The first three changes only set the test up.
    let history = pool.tune(&["history", "--json"]).json();
    let statuses: Vec<_> = list(&history["changes"])
        .iter()
        .skip(3)
        .map(|entry| &entry["status"])
        .collect();
    assert_eq!(
        statuses,
        ["abandoned", "abandoned", "confirmed", "confirmed"]
    );
}

/// Stops `apply` between its last check and its commit point, while a schedd starts and takes a
/// job.
pub fn a_schedd_that_starts_in_the_middle_keeps_its_jobs(release: &'static str) {
    let mut change = RepeatedChange::of_the_queue_log(release);
    let commit = change.trace_commit().commit;
    // The signal comes once a call has returned, so it goes on the fsync of the draft.
    let fsyncs_before_commit = change
        .trace()
        .lines()
        .take_while(|line| !line.contains(MANAGED_FILE))
        .filter(|line| line.starts_with("fsync"))
        .count();
    let hold = format!("inject=fsync:signal=STOP:when={fsyncs_before_commit}");

    let pool = &change.pool;
    thread::scope(|scope| {
        let applying = scope.spawn(|| change.apply(&["-e", "trace=fsync", "-e", &hold]));
        wait_until(&format!("the hold before {commit:?}"), || {
            applying.is_finished() || change.trace().contains("stopped by SIGSTOP")
        });
        assert!(
            !applying.is_finished(),
            "it was not held: {:?}",
            applying.join()
        );

        pool.restart();
        pool.submit("queue");
        resume_apply(pool);
        applying
            .join()
            .unwrap()
            .refuses(&["started with the old config", "as they were"]);
    });
    assert_eq!(pool.job_count(), 21);
    change.complete();
}

/// Sends SIGCONT to the `apply` that is working on this pool.
fn resume_apply(pool: &Pool) {
    let command_line = format!("^{BINARY} apply .*{}", pool.path_string(""));
    let found = pool
        .command("pgrep")
        .args(["-f", &command_line])
        .run()
        .exits(0);
    pool.command("kill")
        .args(["-CONT", found.stdout.trim()])
        .run()
        .exits(0);
}

/// The original gets one more job, and the copy gets two.
pub fn two_queues_that_diverged_raise_an_alarm(release: &'static str) {
    let (RepeatedChange { pool, .. }, original) = killed_after_the_commit(release);
    add_a_job_to_the_original(&pool, &original);
    pool.restart();
    pool.submit("queue 2");

    let recovered = pool.tune(&["recover", "--yes", "--json"]).exits(3).json();
    let alarm = recovered["alarms"][0].as_str().unwrap();
    let retired = format!("{original}.retired-4");
    assert!(alarm.contains("MAY HOLD JOBS"), "{recovered:#}");
    assert!(alarm.contains(&retired), "{recovered:#}");
    assert!(fs::exists(retired).unwrap());
    assert_eq!(pool.job_count(), 22);
}

pub fn an_old_log_that_is_gone_does_not_keep_the_schedd_down(release: &'static str) {
    let (RepeatedChange { pool, .. }, original) = killed_after_the_commit(release);
    fs::remove_file(original).unwrap();
    pool.tune(&["recover", "--yes"]).exits(0);
    assert_eq!(pool.job_count(), 20);
}

/// Each command only gets as far as undoing the killed move. An `apply` must then be run again, but
/// a second `rollback` would undo one change too many.
pub fn a_rollback_that_only_recovers_is_not_to_be_repeated(release: &'static str) {
    for (command, is_to_be_repeated) in [(&["rollback"][..], false), (&["apply", "dagman"], true)] {
        let mut change = RepeatedChange::of_the_queue_log(release);
        let calls = change.trace_commit();
        change.kill_at(&calls.commit);
        change.pool.stop();

        let arguments = [command, &["--yes", "--restart"]].concat();
        let output = change.pool.tune(&arguments).exits(3);
        output.assert_stdout_has("so is its master");
        assert_eq!(
            output.stderr.contains("again"),
            is_to_be_repeated,
            "{output:?}"
        );
    }
}

/// Only the original has the newest job, so `recover` must go back to it, and finds the disk full.
pub fn a_way_back_that_fails_starts_no_schedd_on_the_stale_copy(release: &'static str) {
    let (RepeatedChange { pool, .. }, original) = killed_after_the_commit(release);
    add_a_job_to_the_original(&pool, &original);
    // The first rename is the journal's, and the second the managed file's.
    for first_to_fail in [1, 2] {
        let full = format!("inject=?rename,?renameat,renameat2:error=ENOSPC:when={first_to_fail}+");
        pool.command("strace")
            .args(["-o", "/dev/null", "-e", &full])
            .args([BINARY, "recover", "--yes"])
            .run()
            .exits(3)
            .assert_stdout_has("DO NOT START");
        assert_eq!(pool.schedd_pid(), None);
    }

    pool.tune(&["recover", "--yes"]).exits(0);
    assert_eq!(pool.job_count(), 21);
    assert_eq!(pool.open_queue_log(), original);
}

/// The copy is renamed away, as if its disk had not been mounted after a reboot.
pub fn a_disk_that_does_not_come_back_retires_nothing(release: &'static str) {
    let (change, original) = killed_after_the_commit(release);
    let pool = &change.pool;
    pool.stop();
    let copy = change.next_value();
    let away = pool.path("unmounted");

    fs::rename(&copy, &away).unwrap();
    pool.tune(&["recover", "--yes"])
        .exits(3)
        .assert_stdout_has("mount the disk");
    assert!(fs::exists(&original).unwrap());
    fs::rename(&away, &copy).unwrap();
    pool.tune(&["recover", "--yes"]).exits(3);

    fs::rename(&copy, &away).unwrap();
    pool.tune(&["rollback", "--yes"])
        .refuses(&["no queue log at", "Mount its disk"]);
    fs::rename(&away, &copy).unwrap();
    pool.restart();
    assert_eq!(pool.job_count(), 20);
}

/// The schedd takes a job on the copy, and then an admin puts the old managed file back.
pub fn a_switch_that_was_taken_back_by_hand_keeps_the_jobs_since(release: &'static str) {
    let mut change = RepeatedChange::of_the_queue_log(release);
    let calls = change.trace_commit();
    let managed_file = change.pool.path(MANAGED_FILE);
    let before = fs::read(&managed_file).unwrap();
    change.kill_at(&calls.after_commit);
    change.pool.restart();
    change.pool.submit("queue");

    fs::write(&managed_file, before).unwrap();
    change.complete();
    change.pool.restart();
    assert_eq!(change.pool.job_count(), 21);
}
