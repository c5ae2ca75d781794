//! The work that each throwaway schedd is timed on.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::os::progress::Progress;
use crate::tune::sandbox::Sandbox;

/// How many times each schedd runs a DAG.
pub const DAG_ROUNDS: usize = 3;
/// How many submits of one job are timed together in a round.
const SERIAL_SUBMITS: usize = 6;
/// How many jobs the one submit of a cluster has.
const CLUSTER_JOBS: usize = 200;
const DAG_TIMEOUT: Duration = Duration::from_mins(3);
const DAG_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The submit file of a node that takes no time, and needs no execute host.
const NODE_SUBMIT_FILE: &str = "\
universe = scheduler
executable = /bin/true
notification = never
queue
";
/// A chain of two nodes.
const DAG_FILE: &str = "\
JOB a node.sub
JOB b node.sub
PARENT a CHILD b
";
/// What DAGMan writes to its log before its exit status.
const DAGMAN_EXIT_MARKER: &str = "EXITING WITH STATUS ";

/// A kind of work to time. A profile's results are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// Submits of one job each, one after another.
    Serial,
    /// One submit of many jobs.
    Cluster,
    /// A small DAG, from its submit to its end.
    Dag,
}

impl Workload {
    /// Returns a phrase that completes "a submit of ...".
    pub fn describe(self) -> String {
        match self {
            Self::Serial => "one job".to_owned(),
            Self::Cluster => format!("{CLUSTER_JOBS} jobs"),
            Self::Dag => "a 2-node DAG".to_owned(),
        }
    }

    /// Runs the workload once, and returns the seconds that one submit or one DAG took.
    pub fn time(self, sandbox: &Sandbox, round: usize, progress: &Progress) -> Result<f64> {
        check_not_cancelled(progress)?;
        let repeats = if self == Self::Serial {
            SERIAL_SUBMITS
        } else {
            1
        };

        let started = Instant::now();
        for _ in 0..repeats {
            match self {
                Self::Serial => sandbox.submit(1)?,
                Self::Cluster => sandbox.submit(CLUSTER_JOBS)?,
                Self::Dag => run_dag(sandbox, round, progress)?,
            }
        }
        Ok(started.elapsed().as_secs_f64() / repeats as f64)
    }
}

/// Writes a DAG for each round to `work_dir`, and the submit file of their nodes.
pub fn write_dags(work_dir: &Path) -> io::Result<()> {
    fs::write(work_dir.join("node.sub"), NODE_SUBMIT_FILE)?;
    for round in 0..DAG_ROUNDS {
        fs::write(work_dir.join(dag_name(round)), DAG_FILE)?;
    }
    Ok(())
}

fn dag_name(round: usize) -> String {
    format!("{round}.dag")
}

/// Submits the DAG of `round`, and waits until DAGMan has ended.
fn run_dag(sandbox: &Sandbox, round: usize, progress: &Progress) -> Result<()> {
    let dag = dag_name(round);
    sandbox.run("condor_submit_dag", &[&dag], "")?;

    let log_name = format!("{dag}.dagman.out");
    let deadline = Instant::now() + DAG_TIMEOUT;
    while Instant::now() < deadline {
        check_not_cancelled(progress)?;
        let log = sandbox.read_work_file(&log_name);
        if let Some((_, status)) = log.split_once(DAGMAN_EXIT_MARKER) {
            ensure!(
                status.starts_with('0'),
                "DAGMan ended with status {}",
                status.trim()
            );
            return Ok(());
        }
        thread::sleep(DAG_POLL_INTERVAL);
    }
    bail!(
        "the DAG did not end within {} s. Run the trial without --dag",
        DAG_TIMEOUT.as_secs()
    )
}

fn check_not_cancelled(progress: &Progress) -> Result<()> {
    ensure!(!progress.is_cancelled(), "interrupted");
    Ok(())
}
