//! The work that each throwaway schedd is timed on.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::os::progress::Progress;
use crate::tune::sandbox::Sandbox;

const SERIAL_SUBMITS: usize = 6;
const CLUSTER_JOBS: usize = 200;
const DAG_TIMEOUT: Duration = Duration::from_secs(180);
pub const DAG_ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    Serial,
    Cluster,
    Dag,
}

impl Workload {
    pub fn describe(self) -> String {
        match self {
            Self::Serial => "one job".to_owned(),
            Self::Cluster => format!("{CLUSTER_JOBS} jobs"),
            Self::Dag => "a DAG of 2".to_owned(),
        }
    }

    /// Seconds for one submit, or for one DAG from its submit to its end.
    pub fn time(self, sandbox: &Sandbox, round: usize, progress: &Progress) -> Result<f64> {
        ensure!(!progress.is_cancelled(), "interrupted");
        let started = Instant::now();
        match self {
            Self::Serial => (0..SERIAL_SUBMITS).try_for_each(|_| sandbox.submit(1))?,
            Self::Cluster => sandbox.submit(CLUSTER_JOBS)?,
            Self::Dag => run_dag(sandbox, round, progress)?,
        }
        Ok(started.elapsed().as_secs_f64()
            / if self == Self::Serial {
                SERIAL_SUBMITS as f64
            } else {
                1.0
            })
    }
}

/// Chains of two nodes that take no time and need no execute host.
pub fn write_dags(work: &Path) -> io::Result<()> {
    fs::write(
        work.join("node.sub"),
        "universe = scheduler\nexecutable = /bin/true\nnotification = never\nqueue\n",
    )?;
    let chain = "JOB a node.sub\nJOB b node.sub\nPARENT a CHILD b\n";
    (0..DAG_ROUNDS).try_for_each(|round| fs::write(work.join(format!("{round}.dag")), chain))
}

fn run_dag(sandbox: &Sandbox, round: usize, progress: &Progress) -> Result<()> {
    sandbox.run("condor_submit_dag", &[&format!("{round}.dag")], "")?;
    let log = format!("{round}.dag.dagman.out");
    let deadline = Instant::now() + DAG_TIMEOUT;
    while Instant::now() < deadline {
        ensure!(!progress.is_cancelled(), "interrupted");
        if let Some((_, status)) = sandbox
            .read_work_file(&log)
            .split_once("EXITING WITH STATUS ")
        {
            ensure!(
                status.starts_with('0'),
                "DAGMan ended with status {}",
                status.trim()
            );
            return Ok(());
        }
        thread::sleep(Duration::from_millis(50));
    }
    bail!(
        "the DAG did not end in {} s. Leave out --dag",
        DAG_TIMEOUT.as_secs()
    )
}
