//! A schedd that is down behind the shared port, where connecting to its address still works.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::pool::Pool;
use crate::support::screen::Screen;
use crate::support::{BINARY, assert_mentions, finding, send_signal, wait_for_json, wait_until};

on_both_releases!(
    a_killed_schedd_is_down_and_can_be_configured,
    a_crash_loop_is_named_with_its_cause,
    jobs_at_risk_go_by_the_schedds_own_value
);

fn kill_the_schedd(pool: &Pool) {
    send_signal(pool.schedd_pid().unwrap(), Signal::SIGKILL);
}

/// Runs `advise` until one of its findings has `words`.
fn wait_for_advice_with(pool: &Pool, words: &str) -> Value {
    wait_for_json(
        || pool.advise("0.5"),
        |advice| advice["findings"].to_string().contains(words),
    )
}

/// The master waits ten minutes before it starts the schedd again.
fn a_killed_schedd_is_down_and_can_be_configured(release: &'static str) {
    let pool = Pool::running(release, "MASTER_BACKOFF_CONSTANT = 600");
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
    kill_the_schedd(&pool);
    wait_until("the master to notice", || {
        pool.read("log/MasterLog").contains("restarting")
    });

    let status = pool.tune(&["status", "--json"]).exits(1).json();
    assert_eq!(status["schedd"]["state"], "down");
    let advice = pool.advise("1");
    let down = finding(&advice, "no-answer");
    assert_eq!(down["summary"], "The schedd is not running");
    assert_mentions(down, "signal 9");
    assert_mentions(down, "last line in SchedLog");
    assert_mentions(down, "will restart the schedd");
    assert_mentions(down, "out-of-memory");

    pool.tune(&["verify"]).assert_stderr_lacks("cannot ask");
    pool.tune(&["rollback", "--yes", "--while-stopped"])
        .exits(3);
    pool.tune(&["apply", "durable", "--yes", "--while-stopped"])
        .exits(3);
}

/// A fatal value kills each new schedd as it starts, until the file is removed.
fn a_crash_loop_is_named_with_its_cause(release: &'static str) {
    let pool = Pool::running(
        release,
        "MASTER_BACKOFF_CONSTANT = 2\nMASTER_BACKOFF_FACTOR = 1.5",
    );
    let fatal = pool.write("config.d/50-fatal.conf", "MAX_HISTORY_ROTATIONS = 0\n");
    kill_the_schedd(&pool);
    let advice = wait_for_advice_with(&pool, "keeps crashing");
    let down = finding(&advice, "no-answer");
    assert_eq!(down["subject"]["knob"], "MAX_HISTORY_ROTATIONS", "{down:#}");
    assert_mentions(&down["action"], "Correct MAX_HISTORY_ROTATIONS");

    fs::remove_file(fatal).unwrap();
    pool.wait_for_schedd();
    let advice = wait_for_advice_with(&pool, "crashed");
    assert_eq!(finding(&advice, "crashes")["severity"], "warning");
}

/// The schedd runs without fsync, while a file that it has not read yet turns fsync on.
fn jobs_at_risk_go_by_the_schedds_own_value(release: &'static str) {
    let pool = Pool::running(release, "CONDOR_FSYNC = false");
    pool.submit("queue 7");
    pool.write(
        "config.d/50-unread.conf",
        "CONDOR_FSYNC = true\nSCHEDD_QUERY_WORKERS = 2\nSUBMIT_SKIP_FILECHECKS = false\n",
    );
    // The advice goes by the running value of every knob too.
    let advice = pool.under_submits("queue", || pool.advise("1"));
    assert!(
        !advice.to_string().contains("SUBMIT_SKIP_FILECHECKS"),
        "{advice:#}"
    );

    // An open dashboard remembers the running value when the schedd stops answering.
    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.2"]));
    screen.shows(r"would lose: ~[1-9]");
    let _frozen = pool.freeze_schedd();
    screen.shows("STUCK").shows(r"would lose: ~[1-9]");

    // A new command cannot learn the running value, and does not guess it.
    let status = pool
        .tune(&["status", "--json", "--window", "0.2"])
        .exits(1)
        .json();
    assert_eq!(status["metrics"]["jobs_at_risk"]["quality"], "unavailable");
    pool.tune(&["status", "--prometheus", "--window", "0.2"])
        .assert_stdout_lacks("jobs_at_risk");
}
