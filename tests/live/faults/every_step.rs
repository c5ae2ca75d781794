//! A fault at each step of a change, one after another.

use std::fs;

use super::repeated_change::{DISKS, Fault, RepeatedChange, STEP_CALLS, WRITE_CALLS};
use crate::support::dir_contents;
use crate::support::pool::Pool;

/// Changes `knob` once for each step, with `fault` at that step. After each fault the pool
/// restarts, and must have all its jobs, take a new one, and complete the change.
fn assert_survives_at_every_step(release: &'static str, knob: &'static str, fault: Fault) {
    let mut change = RepeatedChange::new(release, knob, fault);
    let traced = match fault {
        Fault::Kill | Fault::PowerCut => STEP_CALLS,
        Fault::FullDisk => WRITE_CALLS,
    };
    let calls = change.trace_calls(traced);
    assert!(calls.len() >= 8, "{calls:?}");
    println!("{} steps", calls.len());

    for call in &calls {
        println!("{call:?}");
        let jobs = change.pool.job_ids();
        match fault {
            Fault::Kill => {
                change.kill_at(call);
                change.pool.restart();
            }
            Fault::PowerCut => {
                change.kill_at(call);
                change.pool.cut_the_power(&DISKS.map(|(name, _)| name));
            }
            Fault::FullDisk => {
                change.fill_the_disk_at(call);
                change.pool.restart();
            }
        }
        assert_eq!(change.pool.job_ids(), jobs);

        change.pool.submit("queue");
        change.complete();
        assert_eq!(change.pool.job_count(), jobs.len() + 1);
    }
}

pub fn a_move_of_the_log_survives_a_kill_at_every_step(release: &'static str) {
    assert_survives_at_every_step(release, "JOB_QUEUE_LOG", Fault::Kill);
}

pub fn a_move_of_the_log_survives_a_power_cut_at_every_step(release: &'static str) {
    assert_survives_at_every_step(release, "JOB_QUEUE_LOG", Fault::PowerCut);
}

pub fn a_move_of_the_log_survives_a_full_disk_at_every_write(release: &'static str) {
    assert_survives_at_every_step(release, "JOB_QUEUE_LOG", Fault::FullDisk);
}

pub fn a_move_of_the_spool_survives_a_power_cut_at_every_step(release: &'static str) {
    assert_survives_at_every_step(release, "SPOOL", Fault::PowerCut);
}

pub fn a_plain_change_survives_a_kill_at_every_step(release: &'static str) {
    assert_survives_at_every_step(release, "JOB_START_COUNT", Fault::Kill);
}

/// Injects faults into the process that copies the queue log, which the faults at every step do not
/// reach.
pub fn a_copy_that_fails_or_is_killed_leaves_the_schedd_on_the_original(release: &'static str) {
    let mut change = RepeatedChange::of_the_queue_log(release);
    let jobs = change.pool.job_ids();
    let original = change.pool.open_queue_log();
    let faults = [
        ("copy_file_range,write:error=ENOSPC", "No space left"),
        ("fsync,fdatasync:error=EIO", "Input/output error"),
        ("fsync,fdatasync:signal=KILL", "was killed"),
    ];
    for (change_id, (fault, words)) in (3..).zip(faults) {
        let draft = format!("{}.draft-{change_id}/job_queue.log", change.next_value());
        change
            .apply(&["-f", "-P", &draft, "-e", &format!("inject={fault}")])
            .refuses(&[words, "as they were"]);
        assert_eq!(change.pool.job_ids(), jobs);
        assert_eq!(change.pool.open_queue_log(), original);
    }
    change.complete();
}

/// Sends Ctrl-C as the change takes its lock, which is before it stops the schedd, and then as it
/// puts the copy in place.
pub fn an_interruption_leaves_the_schedd_running(release: &'static str) {
    let mut change = RepeatedChange::of_the_queue_log(release);
    change.trace_calls("flock,fsync");
    let trace = change.trace();
    let lock = first_call_on(&trace, "flock", &["config.d"]);
    let copy_in_place = first_call_on(&trace, "fsync", &["/a>", "/b>"]);

    let restarts_at_the_lock = interrupt_at(&change, "flock", lock);
    assert!(!restarts_at_the_lock);
    let restarts_at_the_copy = interrupt_at(&change, "fsync", copy_in_place);
    assert!(restarts_at_the_copy);
    change.complete();
}

/// Sends Ctrl-C to the next change at one call, and asserts that the jobs are kept. Says whether
/// the schedd was restarted.
fn interrupt_at(change: &RepeatedChange, call: &str, number: usize) -> bool {
    let pid = change.pool.schedd_pid();
    let jobs = change.pool.job_ids();
    let interrupt = format!("inject={call}:signal=INT:when={number}");
    change
        .apply(&["-e", &format!("trace={call}"), "-e", &interrupt])
        .refuses(&["interrupted"]);
    let has_restarted = change.pool.schedd_pid() != pid;
    assert_eq!(change.pool.job_ids(), jobs);
    has_restarted
}

/// Returns the number, counted from 1, of the first call named `call` that mentions one of `paths`.
fn first_call_on(trace: &str, call: &str, paths: &[&str]) -> usize {
    let index = trace
        .lines()
        .filter(|line| line.starts_with(call))
        .position(|line| paths.iter().any(|path| line.contains(path)))
        .unwrap();
    index + 1
}

/// Kills a move at every step while no schedd runs. Nothing writes to the copy before the recovery,
/// so only the journal says how far the move got.
pub fn with_the_daemons_stopped_every_step_can_be_recovered(release: &'static str) {
    let mut change = RepeatedChange::of_the_queue_log(release);
    let jobs = change.pool.job_ids();
    change.pool.stop();
    let queue = fs::read(configured_queue_log(&change.pool)).unwrap();

    for call in change.trace_calls(STEP_CALLS) {
        change.kill_at(&call);
        let recovered = change.pool.tune(&["recover", "--yes", "--json"]);
        let report = recovered.json();
        let outcome = report["outcome"].as_str().unwrap();
        // With the daemons stopped, a change that stands cannot be confirmed.
        let endings = [(0, "unchanged"), (0, "undone"), (3, "unconfirmed")];
        assert!(
            endings.contains(&(recovered.code, outcome)),
            "{call:?}: {recovered:?}"
        );
        for path in dir_contents(&change.pool.path("state/history")).keys() {
            assert_ne!(path.extension(), Some("journal".as_ref()));
        }

        let log = configured_queue_log(&change.pool);
        assert_eq!(fs::read(&log).unwrap(), queue, "{call:?}");
        if log == change.next_value() {
            change.count_as_completed();
        }
    }
    change.pool.restart();
    assert_eq!(change.pool.job_ids(), jobs);
}

/// Returns the path of the queue log, by HTCondor's own reading of the config files.
fn configured_queue_log(pool: &Pool) -> String {
    let output = pool.condor("condor_config_val", &["JOB_QUEUE_LOG"]);
    output.stdout.trim().to_owned()
}
