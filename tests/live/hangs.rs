//! No command waits for ever on a mount that hangs, and none leaves the schedd down for it.

use std::fs::{self, File};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::pool::{Delays, LONE_SCHEDD, Pool};
use crate::support::{BINARY, Ran, contents, wait_for, wait_until};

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

/// A command that has not ended yet. It writes to files, since one that is stuck would hold a pipe
/// open.
struct Started {
    child: Child,
    outputs: [std::path::PathBuf; 2],
}

impl Started {
    fn new(pool: &Pool, number: usize, arguments: &str) -> Self {
        let outputs = ["out", "err"].map(|stream| pool.path(&format!("{stream}.{number}")));
        let [stdout, stderr] = outputs.each_ref().map(|path| File::create(path).unwrap());
        let mut command = pool.command(BINARY);
        command
            .args(arguments.split(' '))
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(stderr);
        Self {
            child: command.spawn().unwrap(),
            outputs,
        }
    }

    fn wait_to_say(&self, words: &str) {
        wait_for(|| {
            let said = fs::read_to_string(&self.outputs[1]).unwrap();
            if said.contains(words) {
                Ok(())
            } else {
                Err(said)
            }
        });
    }

    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    fn ends(mut self, what: &str) -> Ran {
        let status = wait_for(|| {
            self.child
                .try_wait()
                .unwrap()
                .ok_or(format!("`{what}` to end"))
        });
        let [stdout, stderr] = self.outputs.map(|path| fs::read_to_string(path).unwrap());
        Ran {
            code: status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }
}

/// The copy's first sync takes so long that the test gets its turn before the copy can end.
fn moving_to_a_slow_disk(release: &'static str) -> (Pool, Started) {
    let pool = Pool::prepare(release)
        .slow(
            "new",
            Delays {
                fsync: 10_000,
                ..Delays::default()
            },
        )
        .start(LONE_SCHEDD);
    pool.submit("queue 10");
    let arguments = format!(
        "apply balanced --yes --restart --set JOB_QUEUE_LOG={}/log",
        pool.daemons_folder("new")
    );
    let moving = Started::new(&pool, 0, &arguments);
    (pool, moving)
}

#[track_caller]
fn assert_is_on_the_original(pool: &Pool) {
    assert_eq!(pool.job_ids().len(), 10);
    assert!(
        pool.open_queue_log().ends_with("spool/job_queue.log")
            && !pool.path("config.d/zz-condor-tune.conf").exists()
    );
    assert!(
        contents(&pool.path("state/history"))
            .keys()
            .all(|path| path.extension().unwrap() != "journal")
    );
}

fn a_destination_that_hangs_brings_the_schedd_back_on_the_original(release: &'static str) {
    let (pool, moving) = moving_to_a_slow_disk(release);
    moving.wait_to_say("Stopping SCHEDD");
    let _hung = pool.hang("new");
    moving
        .ends("the move")
        .refuses(&["Copied 0 B of", "no progress", "as they were"]);
    assert_is_on_the_original(&pool);
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
}

fn ctrl_c_ends_a_copy_that_hangs(release: &'static str) {
    let (pool, moving) = moving_to_a_slow_disk(release);
    moving.wait_to_say("Copying");
    let _hung = pool.hang("new");
    moving.signal(Signal::SIGINT);
    moving
        .ends("the move")
        .refuses(&["interrupted", "as they were"]);
    assert_is_on_the_original(&pool);
}

fn a_kill_in_the_middle_of_the_copy_is_recovered(release: &'static str) {
    let (pool, moving) = moving_to_a_slow_disk(release);
    wait_until("the draft", || {
        pool.path("new.backing/job_queue.log.draft-1/job_queue.log")
            .exists()
    });
    moving.signal(Signal::SIGKILL);
    moving.ends("the move").exits(-1);
    // The disk is lost for good, and the schedd must come back all the same.
    let _hung = pool.hang("new");
    let recovered = Started::new(&pool, 1, "recover --yes")
        .ends("recover")
        .exits(3);
    assert!(format!("{recovered:?}").contains("answer"), "{recovered:?}");
    pool.wait_for_schedd();
    assert_eq!(pool.job_ids().len(), 10);
}

const COMMANDS: [&str; 21] = [
    "status --window 1",
    "config",
    "check",
    "advise --window 1 --probe --fast-dir ../fast",
    "explain SPOOL",
    "profile list",
    "profile show balanced",
    "profile validate balanced",
    "export balanced",
    "apply durable --dry-run",
    "apply durable --yes",
    "apply balanced --yes --restart --set JOB_QUEUE_LOG=$(LOCAL_DIR)/fast/job_queue.log",
    "verify",
    "history",
    "rollback --yes",
    "recover --yes",
    "trial balanced --duration 0.1",
    "probe submit --count 1",
    "probe spool",
    "record recording --duration 1",
    "fleet",
];

fn every_command_ends(release: &'static str, mount: &str) {
    let pool = Pool::prepare(release).slow(mount, Delays::default());
    pool.daemons_folder("queue");
    pool.daemons_folder("fast");
    let pool = pool.start("JOB_QUEUE_LOG = $(LOCAL_DIR)/queue/job_queue.log");
    pool.submit("queue 3");
    pool.tune(&["apply", "dagman", "--yes"]).exits(0);
    let hung = pool.hang(mount);
    let probe = format!("probe disk ../{mount}");
    let commands: Vec<&str> = COMMANDS.into_iter().chain([probe.as_str()]).collect();
    let started: Vec<Started> = (0..)
        .zip(&commands)
        .map(|(number, line)| Started::new(&pool, number, line))
        .collect();
    for (command, started) in commands.into_iter().zip(started) {
        let ran = started.ends(command);
        let said = format!("{}{}", ran.stdout, ran.stderr);
        println!(
            "{command}: {}, {}",
            ran.code,
            ran.stderr.lines().last().unwrap_or("")
        );
        // Three of them change the config at the same time, and only one gets the lock.
        let is_clear = ["answer", "another run", "changed while"]
            .iter()
            .any(|words| said.contains(words));
        assert!(
            ran.code == 0 && !said.is_empty() || (1..=3).contains(&ran.code) && is_clear,
            "{command}: {ran:?}"
        );
    }
    drop(hung);
    pool.restart();
    // The probe's submit may have got through at last.
    assert_eq!(
        pool.jobs(&["CondorTuneProbe"])
            .iter()
            .filter(|marker| *marker == "undefined")
            .count(),
        3
    );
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
