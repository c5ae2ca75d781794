//! The advice when the schedd is blocked by another process, by storage that has stopped, or by its
//! own policy.

use std::process::{Command, Stdio};
use std::thread;

use crate::support::pool::{NEW, OLD, Pool, freeze, under_load};
use crate::support::scenario::recommended;
use crate::support::{
    Run, assert_mentions, assert_no_finding, finding, set_mode, wait_for_json, wait_until,
};

/// A Perl program that locks the file that it is given, until its input ends.
const HOLD_A_LOCK: &str = concat!(
    r#"use Fcntl; open F, ">>", shift; my $lock = pack "s x30", F_WRLCK; "#,
    "fcntl F, F_SETLKW, $lock; <STDIN>"
);

/// The user `man` locks a job log that the schedd must write for another user's submit.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn the_holder_of_a_lock_is_named() {
    let pool = Pool::running(
        NEW,
        "ENABLE_USERLOG_LOCKING = true\nCREATE_LOCKS_ON_LOCAL_DISK = false",
    );
    let log = pool.write("work/job.log", "");
    set_mode(&log, 0o666);
    let mut holder = pool
        .as_account("man", "perl")
        .args(["-e", HOLD_A_LOCK, &log])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let pid = holder.id().cast_signed();
    wait_until("the lock", || {
        let locks = procfs::locks().unwrap();
        locks.iter().any(|lock| lock.pid == Some(pid))
    });

    let advice = thread::scope(|scope| {
        // Dropping the input releases the lock, so that the submit can end.
        let _input = holder.stdin.take();
        scope.spawn(|| pool.try_submit("log = job.log\nqueue"));
        pool.advise("3")
    });
    holder.wait().unwrap();

    assert_mentions(
        &finding(&advice, "job-logs")["action"],
        &format!("Ask man why their perl (PID {pid}) holds a lock on {log}"),
    );
    assert_eq!(recommended(&advice), []);
}

/// The config includes a script that is slow only when the schedd runs it, at each reconfig.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_program_that_the_schedd_waits_for_is_named() {
    let pool = Pool::prepare(OLD);
    let script = pool.write(
        "site-knobs",
        "#!/bin/sh\n! grep -q schedd /proc/$PPID/comm || sleep 2\n",
    );
    set_mode(&script, 0o755);
    let pool = pool.start(&format!("include command : {script}"));

    let reconfig = || pool.condor("condor_reconfig", &["-schedd"]).succeeded();
    let found = under_load(1, reconfig, || pool.wait_for_finding("slow-helpers"));
    assert_eq!(found["subject"]["process"], "site-knobs", "{found:#}");
}

/// Unfreezes the filesystem of a pool's spool when it is dropped.
struct UnfreezeSpool<'a>(&'a Pool);

impl Drop for UnfreezeSpool<'_> {
    fn drop(&mut self) {
        Command::new("fsfreeze")
            .arg("--unfreeze")
            .arg(self.0.path("spool"))
            .run();
    }
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_frozen_disk_gets_no_advice_to_move() {
    let pool = Pool::prepare(NEW)
        .with_disk_image("spool", "ext4", "rw")
        .start("");
    let fast = pool.daemon_dir("fast");
    let advice = thread::scope(|scope| {
        let _unfreeze = UnfreezeSpool(&pool);
        Command::new("fsfreeze")
            .arg("--freeze")
            .arg(pool.path("spool"))
            .run()
            .exits(0);
        scope.spawn(|| pool.try_submit("queue"));
        pool.tune(&["advise", "--json", "--window", "3", "--fast-dir", &fast])
            .json()
    });
    assert_mentions(
        &advice["findings"][0]["action"],
        "left the filesystem frozen",
    );
    assert_eq!(recommended(&advice), []);
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_stopped_daemon_is_named() {
    let pool = Pool::running(NEW, "");
    for program in ["condor_collector", "condor_shared_port"] {
        let pid = pool.daemon_pid(program).unwrap();
        let _frozen = freeze(pid);
        let advice = pool.advise("3");
        assert_eq!(
            finding(&advice, "stuck-daemon")["subject"]["process"],
            program
        );
        assert_mentions(
            &finding(&advice, "stuck-daemon")["action"],
            &format!("kill -CONT {pid}"),
        );
        assert_no_finding(&advice, "submit-tool");
    }
}

/// The requirement is a regular expression that backtracks for a long time on every submit.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_costly_submit_requirement_is_not_taken_for_large_submits() {
    let backtracks = format!(r#"!regexp("^(a+)+b", "{}cb")"#, "a".repeat(21));
    let pool = Pool::running(
        NEW,
        &format!("SUBMIT_REQUIREMENT_NAMES = R\nSUBMIT_REQUIREMENT_R = {backtracks}"),
    );
    let wait_for_the_verdict =
        || wait_for_json(|| pool.advise("4"), |advice| advice["bottleneck"] == "cpu");
    let advice = under_load(2, || pool.try_submit("queue 5"), wait_for_the_verdict);
    assert_mentions(
        &finding(&advice, "overload")["action"],
        "SUBMIT_REQUIREMENT",
    );
}
