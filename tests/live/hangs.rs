//! No command waits for ever on a mount that hangs, and none leaves the schedd down because of one.

use nix::sys::signal::Signal;

use crate::support::background::BackgroundRun;
use crate::support::pool::{Delays, LONE_SCHEDD, MANAGED_FILE, Pool};
use crate::support::{CommandOutput, assert_contains, dir_contents, wait_until};

on_both_releases!(
    a_destination_that_hangs_brings_the_schedd_back_on_the_original,
    ctrl_c_ends_a_copy_that_hangs,
    a_kill_in_the_middle_of_the_copy_is_recovered,
    every_command_ends_with_the_config_hung,
    every_command_ends_with_the_spool_hung,
    every_command_ends_with_the_queue_log_hung,
    every_command_ends_with_the_daemon_logs_hung,
    every_command_ends_with_the_history_hung,
);

/// Starts to move a queue log with ten jobs to the mount `new`. An fsync takes so long there that
/// the test can act before the copy ends.
fn start_a_move_to_a_slow_disk(release: &'static str) -> (Pool, BackgroundRun) {
    let delays = Delays {
        fsync: 10_000,
        ..Delays::default()
    };
    let pool = Pool::prepare(release)
        .with_slow_mount("new", delays)
        .start(LONE_SCHEDD);
    pool.submit("queue 10");
    let arguments = format!(
        "apply balanced --yes --restart --set JOB_QUEUE_LOG={}/log",
        pool.daemon_dir("new")
    );
    let moving = BackgroundRun::start(&pool, 0, &arguments);
    (pool, moving)
}

/// Asserts that the schedd has its jobs on the original queue log, and that the move is closed.
#[track_caller]
fn assert_is_on_the_original(pool: &Pool) {
    assert_eq!(pool.job_count(), 10);
    assert!(pool.open_queue_log().ends_with("spool/job_queue.log"));
    assert!(!pool.path(MANAGED_FILE).exists());
    for path in dir_contents(&pool.path("state/history")).keys() {
        assert_ne!(path.extension().unwrap(), "journal");
    }
}

fn a_destination_that_hangs_brings_the_schedd_back_on_the_original(release: &'static str) {
    let (pool, moving) = start_a_move_to_a_slow_disk(release);
    moving.wait_for_stderr("Stopping SCHEDD");
    let _hung = pool.hang("new");
    moving
        .ends("the move")
        .refuses(&["Copied 0 B of", "no progress", "as they were"]);
    assert_is_on_the_original(&pool);
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
}

fn ctrl_c_ends_a_copy_that_hangs(release: &'static str) {
    let (pool, moving) = start_a_move_to_a_slow_disk(release);
    moving.wait_for_stderr("Copying");
    let _hung = pool.hang("new");
    moving.signal(Signal::SIGINT);
    moving
        .ends("the move")
        .refuses(&["interrupted", "as they were"]);
    assert_is_on_the_original(&pool);
}

fn a_kill_in_the_middle_of_the_copy_is_recovered(release: &'static str) {
    let (pool, moving) = start_a_move_to_a_slow_disk(release);
    let draft = pool.path("new.backing/job_queue.log.draft-1/job_queue.log");
    wait_until("the draft", || draft.exists());
    moving.signal(Signal::SIGKILL);
    moving.ends("the move").exits(CommandOutput::KILLED);

    // The disk is lost for good, and the schedd must come back all the same.
    let _hung = pool.hang("new");
    let recovered = BackgroundRun::start(&pool, 1, "recover --yes")
        .ends("recover")
        .exits(3);
    assert_contains(&format!("{recovered:?}"), "answer");
    pool.wait_for_schedd();
    assert_eq!(pool.job_count(), 10);
}

const COMMANDS: [&str; 26] = [
    "status --window 1",
    "config",
    "check",
    "advise --window 1 --probe --fast-dir ../fast",
    "explain SPOOL",
    "profile list",
    "profile show balanced",
    "profile validate balanced",
    "profile diff balanced durable",
    "export balanced",
    "apply durable --dry-run",
    "apply durable --yes --baseline 1",
    "apply balanced --yes --restart --set JOB_QUEUE_LOG=$(LOCAL_DIR)/fast/job_queue.log",
    "verify",
    "history",
    "rollback --yes",
    "recover --yes",
    "trial ephemeral --workload serial --duration 0.1",
    "optimize --duration 8",
    "probe submit --count 1",
    "probe spool",
    "record recording --duration 1",
    "record --store --duration 1",
    "incidents --replay ../state/past",
    "report --change 1 --baseline 1",
    "fleet",
];

/// Hangs the directory `mount`, starts all commands at once, and asserts that each ends with a
/// clear message, and that no job is lost.
fn every_command_ends(release: &'static str, mount: &str) {
    let pool = Pool::prepare(release).with_slow_mount(mount, Delays::default());
    pool.daemon_dir("queue");
    pool.daemon_dir("fast");
    let pool = pool.start("JOB_QUEUE_LOG = $(LOCAL_DIR)/queue/job_queue.log");
    pool.submit("queue 3");
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
    pool.tune(&[
        "--demo",
        "record",
        "--store",
        "../state/past",
        "--duration",
        "20",
    ])
    .exits(0);

    let hung = pool.hang(mount);
    let probe = format!("probe disk ../{mount}");
    let mut runs = Vec::new();
    for (number, command) in COMMANDS.into_iter().chain([probe.as_str()]).enumerate() {
        runs.push((command, BackgroundRun::start(&pool, number, command)));
    }
    for (command, run) in runs {
        assert_ended_clearly(command, &run.ends(command));
    }

    drop(hung);
    pool.restart();
    // The probe's submit may have got through at last, so its job is not counted.
    let markers = pool.jobs(&["CondorTuneProbe"]);
    let ordinary_jobs = markers.iter().filter(|marker| *marker == "undefined");
    assert_eq!(ordinary_jobs.count(), 3);
}

/// Asserts that a command either gave its result, or failed and said why.
fn assert_ended_clearly(command: &str, output: &CommandOutput) {
    let last_line = output.stderr.lines().last().unwrap_or("");
    println!("{command}: {}, {last_line}", output.code);

    let printed = output.both_streams();
    if output.succeeded() {
        assert!(!printed.is_empty(), "{command}: {output:?}");
        return;
    }
    // On a busy host `advise` has findings, and then exits with 1.
    if output.code == 1 && output.stdout.contains("Looked at:") {
        return;
    }
    assert!((1..=3).contains(&output.code), "{command}: {output:?}");
    // Three of the commands change the config at the same time, and only one gets the lock.
    let reasons = ["answer", "another run", "changed while"];
    let gives_a_reason = reasons.iter().any(|words| printed.contains(words));
    assert!(gives_a_reason, "{command}: {output:?}");
}

fn every_command_ends_with_the_config_hung(release: &'static str) {
    every_command_ends(release, "config.d");
}

fn every_command_ends_with_the_spool_hung(release: &'static str) {
    every_command_ends(release, "spool");
}

fn every_command_ends_with_the_queue_log_hung(release: &'static str) {
    every_command_ends(release, "queue");
}

fn every_command_ends_with_the_daemon_logs_hung(release: &'static str) {
    every_command_ends(release, "log");
}

fn every_command_ends_with_the_history_hung(release: &'static str) {
    every_command_ends(release, "state");
}
