//! When the schedd is held up by another process, by storage that has stopped, or by its own
//! policy.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::{fs, thread};

use crate::support::pool::{NEW, OLD, Pool, freeze, under_load};
use crate::support::scenario::recommended;
use crate::support::{Ran, assert_mentions, finding, list, wait_for, wait_until};

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn the_holder_of_a_lock_is_named() {
    let pool = Pool::running(
        NEW,
        "ENABLE_USERLOG_LOCKING = true\nCREATE_LOCKS_ON_LOCAL_DISK = false",
    );
    let log = pool.write("work/job.log", "");
    fs::set_permissions(&log, fs::Permissions::from_mode(0o666)).unwrap();
    // It holds the lock until its input ends.
    let script = r#"use Fcntl; open F, ">>", shift; my $lock = pack "s x30", F_WRLCK; fcntl F, F_SETLKW, $lock; <STDIN>"#;
    let mut holder = pool
        .as_account("man", "perl")
        .args(["-e", script, &log])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the lock", || {
        procfs::locks()
            .unwrap()
            .iter()
            .any(|lock| lock.pid == Some(holder.id() as i32))
    });
    let advice = thread::scope(|scope| {
        let _input = holder.stdin.take();
        scope.spawn(|| pool.try_submit("log = job.log\nqueue"));
        pool.advise("3")
    });
    holder.wait().unwrap();
    let found = finding(&advice, "job-logs");
    assert_mentions(
        &found["action"],
        &format!(
            "Ask man why their perl (pid {}) holds a lock on {log}",
            holder.id()
        ),
    );
    assert_eq!(recommended(&advice), []);
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_program_that_the_schedd_waits_for_is_named() {
    let pool = Pool::prepare(OLD);
    let script = pool.write(
        "site-knobs",
        "#!/bin/sh\n! grep -q schedd /proc/$PPID/comm || sleep 2\n",
    );
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let pool = pool.start(&format!("include command : {script}"));
    let advice = under_load(
        1,
        || pool.condor("condor_reconfig", &["-schedd"]).code == 0,
        || pool.advise("4"),
    );
    assert_eq!(
        finding(&advice, "slow-helpers")["subject"]["process"],
        "site-knobs",
        "{advice:#}"
    );
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_frozen_disk_gets_no_advice_to_move() {
    struct Thaw<'a>(&'a Pool);
    impl Drop for Thaw<'_> {
        fn drop(&mut self) {
            Ran::of(
                Command::new("fsfreeze")
                    .arg("--unfreeze")
                    .arg(self.0.path("spool")),
            );
        }
    }
    let pool = Pool::prepare(NEW).on_disk("spool", "ext4", "rw").start("");
    let fast = pool.daemons_folder("fast");
    let advice = thread::scope(|scope| {
        let _thaw = Thaw(&pool);
        Ran::of(
            Command::new("fsfreeze")
                .arg("--freeze")
                .arg(pool.path("spool")),
        )
        .exits(0);
        scope.spawn(|| pool.try_submit("queue"));
        pool.tune(&["advise", "--json", "--window", "3", "--fast-dir", &fast])
            .json()
    });
    assert_mentions(&advice["findings"][0]["action"], "left it frozen");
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
            &advice["findings"][0]["action"],
            &format!("kill -CONT {pid}"),
        );
        assert!(
            list(&advice["findings"])
                .iter()
                .all(|finding| finding["rule"] != "submit-tool")
        );
    }
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn a_costly_submit_requirement_is_not_taken_for_large_submits() {
    let backtracks = format!(r#"!regexp("^(a+)+b", "{}cb")"#, "a".repeat(21));
    let pool = Pool::running(
        NEW,
        &format!("SUBMIT_REQUIREMENT_NAMES = R\nSUBMIT_REQUIREMENT_R = {backtracks}"),
    );
    let advise = || {
        let advice = pool.advise("4");
        if advice["bottleneck"] == "cpu" {
            Ok(advice)
        } else {
            Err(format!("{advice:#}"))
        }
    };
    let advice = under_load(2, || pool.try_submit("queue 5"), || wait_for(advise));
    assert_mentions(
        &finding(&advice, "overload")["action"],
        "SUBMIT_REQUIREMENT",
    );
}
