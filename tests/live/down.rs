//! A schedd that is down behind the shared port, where connecting to its address still works.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::pool::Pool;
use crate::support::screen::Screen;
use crate::support::{BINARY, assert_mentions, finding, wait_for, wait_until};

on_both_releases!(
    a_killed_schedd_is_down_and_can_be_configured,
    a_crash_loop_is_named_with_its_cause,
    jobs_at_risk_go_by_the_schedds_own_value
);

fn kill_the_schedd(pool: &Pool) {
    kill(Pid::from_raw(pool.schedd_pid().unwrap()), Signal::SIGKILL).unwrap();
}

fn a_killed_schedd_is_down_and_can_be_configured(release: &'static str) {
    let pool = Pool::running(release, "MASTER_BACKOFF_CONSTANT = 600");
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
    kill_the_schedd(&pool);
    wait_until("the master to notice", || {
        fs::read_to_string(pool.path("log/MasterLog"))
            .unwrap()
            .contains("restarting")
    });

    assert_eq!(
        pool.tune(&["status", "--json"]).exits(1).json()["schedd"]["state"],
        "down"
    );
    let advice = pool.advise("1");
    let down = finding(&advice, "no-answer");
    assert_eq!(down["summary"], "The schedd is not running");
    for words in [
        "signal 9",
        "last line in SchedLog",
        "will start it again",
        "out-of-memory",
    ] {
        assert_mentions(down, words);
    }
    assert!(!pool.tune(&["verify"]).stderr.contains("cannot ask"));
    pool.tune(&["rollback", "--yes", "--while-stopped"])
        .exits(3);
    pool.tune(&["apply", "durable", "--yes", "--while-stopped"])
        .exits(3);
}

fn a_crash_loop_is_named_with_its_cause(release: &'static str) {
    let pool = Pool::running(
        release,
        "MASTER_BACKOFF_CONSTANT = 2\nMASTER_BACKOFF_FACTOR = 1.5",
    );
    let fatal = pool.write("config.d/50-fatal.conf", "MAX_HISTORY_ROTATIONS = 0\n");
    kill_the_schedd(&pool);
    let finding_with = |words: &str| -> Value {
        wait_for(|| {
            let advice = pool.advise("0.5");
            if advice["findings"].to_string().contains(words) {
                Ok(advice)
            } else {
                Err(format!("{advice:#}"))
            }
        })
    };
    let advice = finding_with("keeps crashing");
    let down = finding(&advice, "no-answer");
    assert_eq!(down["subject"]["knob"], "MAX_HISTORY_ROTATIONS", "{down:#}");
    assert_mentions(&down["action"], "Correct MAX_HISTORY_ROTATIONS");

    fs::remove_file(fatal).unwrap();
    pool.wait_for_schedd();
    assert_eq!(
        finding(&finding_with("crashed"), "crashes")["severity"],
        "warning"
    );
}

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

    let mut screen = Screen::open(pool.command(BINARY).args(["--interval", "0.2"]));
    screen.shows(r"would lose: ~[1-9]");
    let _frozen = pool.freeze_schedd();
    screen.shows("STUCK").shows(r"would lose: ~[1-9]");
    let status = pool
        .tune(&["status", "--json", "--window", "0.2"])
        .exits(1)
        .json();
    assert_eq!(status["metrics"]["jobs_at_risk"]["quality"], "unavailable");
    let exported = pool
        .tune(&["status", "--prometheus", "--window", "0.2"])
        .stdout;
    assert!(!exported.contains("jobs_at_risk"), "{exported}");
}
