//! Timing the workloads on the throwaway schedds, round after round.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::workload::{DAG_ROUNDS, Workload};
use crate::os::progress::Progress;
use crate::os::units;
use crate::tune::sandbox::{Sandbox, ScratchDirs};

/// This many rounds run even if the time is up, provided that there is room for them.
const MIN_ROUNDS: usize = 3;
/// With fewer rounds than this there is no interval, so the trial fails.
const MIN_ROUNDS_FOR_A_RESULT: usize = 2;
/// Another round starts only if there is room for this many times what the last one wrote.
const SPACE_MARGIN: u64 = 2;

/// The times of one workload.
pub struct WorkloadTimes {
    pub workload: Workload,
    /// For each schedd, the seconds that each round took.
    pub by_schedd: Vec<Vec<f64>>,
}

/// What decides how many rounds of submits are run.
pub struct RoundLimits {
    /// When the trial started, which was before its schedds did.
    pub started: Instant,
    pub duration: Duration,
    /// How much may be written to each filesystem.
    pub max_bytes: u64,
}

/// Times single submits and large submits on each schedd, until the time or the space is used up.
pub fn time_submits(
    sandboxes: &[Sandbox],
    scratch_dirs: &ScratchDirs,
    limits: &RoundLimits,
    progress: &Progress,
) -> Result<Vec<WorkloadTimes>> {
    let mut all_times = Vec::new();
    for workload in [Workload::Serial, Workload::Cluster] {
        all_times.push(WorkloadTimes {
            workload,
            by_schedd: vec![Vec::new(); sandboxes.len()],
        });
    }

    let mut bytes_used = 0;
    let mut last_round_bytes = 0;
    let mut last_round_time = Duration::ZERO;
    for round in 0.. {
        let has_room = bytes_used + SPACE_MARGIN * last_round_bytes < limits.max_bytes;
        if !has_room {
            ensure!(
                round >= MIN_ROUNDS_FOR_A_RESULT,
                "the trial would write more than its limit of {} before it has enough rounds for \
                 a result. Log less, for example with fewer flags in SCHEDD_DEBUG.",
                units::bytes(limits.max_bytes)
            );
            break;
        }
        let has_time = limits.started.elapsed() + last_round_time <= limits.duration;
        if !has_time && round >= MIN_ROUNDS {
            break;
        }

        let fraction_done = limits.started.elapsed().div_duration_f64(limits.duration);
        progress.say_with_fraction(&format!("Round {}", round + 1), fraction_done);
        let round_started = Instant::now();
        for times in &mut all_times {
            time_one_round(times, sandboxes, round, progress)?;
        }

        let bytes_before = bytes_used;
        bytes_used = scratch_dirs.most_bytes_used()?;
        last_round_bytes = bytes_used.saturating_sub(bytes_before);
        last_round_time = round_started.elapsed();
    }
    Ok(all_times)
}

/// Runs a workload on each schedd in turn. Each round starts with another schedd, so that a drift
/// in the host's speed affects all of them alike.
fn time_one_round(
    times: &mut WorkloadTimes,
    sandboxes: &[Sandbox],
    round: usize,
    progress: &Progress,
) -> Result<()> {
    for turn in 0..sandboxes.len() {
        let index = (round + turn) % sandboxes.len();
        let seconds = times.workload.time(&sandboxes[index], round, progress)?;
        times.by_schedd[index].push(seconds);
    }
    Ok(())
}

/// Times DAGs on all the schedds at once. They hardly slow each other down, since DAGMan mostly
/// sleeps.
pub fn time_dags(sandboxes: &[Sandbox], progress: &Progress) -> Result<WorkloadTimes> {
    progress.say("Running DAGs");
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for sandbox in sandboxes {
            threads.push(scope.spawn(move || time_dag_rounds(sandbox, progress)));
        }

        let mut by_schedd = Vec::new();
        for thread in threads {
            let Ok(seconds) = thread.join() else {
                bail!("a DAG could not be timed");
            };
            by_schedd.push(seconds?);
        }
        Ok(WorkloadTimes {
            workload: Workload::Dag,
            by_schedd,
        })
    })
}

/// Runs the DAGs on one schedd, one after another, and returns the seconds that each took.
fn time_dag_rounds(sandbox: &Sandbox, progress: &Progress) -> Result<Vec<f64>> {
    (0..DAG_ROUNDS)
        .map(|round| Workload::Dag.time(sandbox, round, progress))
        .collect()
}
