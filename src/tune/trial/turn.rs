//! One schedd's turn at a workload, and the files that it needs.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Mix;
use super::supervisor::Supervisor;
use super::workload::{End, Workload};
use crate::tune::sandbox::{SLOTS, Sandbox, SandboxFiles, ScratchDirs};

const SUBMIT_FILE: &str = "work.sub";
const DAG_FILE: &str = "work.dag";
const DAG_CHILDREN: usize = 30;
const TESTS_IN_A_QUERY: usize = 200;
const DAGMAN_LOG: &str = "work.dag.dagman.out";
/// What DAGMan writes to its log before its exit status.
const DAGMAN_EXIT_MARKER: &str = "EXITING WITH STATUS ";
/// The size of the file that each running job reads, and sends back.
const INPUT_BYTES: usize = 4096;
/// The cluster of the first submit after the one that warms the schedd up.
const FIRST_TIMED_CLUSTER: usize = 2;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const DAG_TIMEOUT: Duration = Duration::from_mins(3);
/// The jobs count as stuck if none has started or ended for this long.
const JOB_TIMEOUT: Duration = Duration::from_secs(45);
/// Slow jobs are timed only for this long, once enough of them have ended to give a rate.
const MAX_BURST_TIME: Duration = Duration::from_secs(20);
const MIN_JOBS_FOR_A_RATE: usize = 4;

/// One workload on one running schedd.
pub struct Turn<'a> {
    pub workload: &'a Workload,
    pub mix: &'a Mix,
    pub sandbox: &'a Sandbox<'a>,
    pub supervisor: &'a dyn Supervisor,
}

/// Writes the files of a workload. The submit file is in the schedd's own directory, so that only
/// the jobs' files are on the users' storage.
pub fn write_files(
    workload: &Workload,
    mix: &Mix,
    files: &SandboxFiles,
    scratch_dirs: &ScratchDirs,
) -> io::Result<()> {
    let write = |dir: &Path, name: &str, content: String| {
        scratch_dirs.with_safe_path(&dir.join(name), |path| fs::write(path, content))
    };
    match workload.ends {
        End::Accepted => {}
        End::JobsExit => write(&files.work_dir, "input", "x".repeat(INPUT_BYTES))?,
        End::DagExit => {
            write(&files.work_dir, DAG_FILE, dag())?;
            write(&files.work_dir, SUBMIT_FILE, workload.submit_file(mix))?;
        }
    }
    write(&files.home, SUBMIT_FILE, workload.submit_file(mix))
}

/// Writes a DAG of two levels. It shows both DAGMan's pauses and the cost of its submits.
fn dag() -> String {
    let mut lines = vec![format!("JOB first {SUBMIT_FILE}")];
    for child in 0..DAG_CHILDREN {
        lines.push(format!("JOB child{child} {SUBMIT_FILE}"));
        lines.push(format!("PARENT first CHILD child{child}"));
    }
    lines.join("\n") + "\n"
}

/// Makes a constraint that costs the schedd as much for each job as a plain query does for about 15.
/// So a short queue can stand for a long one.
fn costly_constraint() -> String {
    let tests = (0..TESTS_IN_A_QUERY).map(|number| format!("regexp(\"^none-{number}\", Cmd)"));
    tests.collect::<Vec<_>>().join(" || ")
}

impl Turn<'_> {
    /// Makes the schedd's first submit, which is slower than the others. That also fills the queue
    /// if there will be queries.
    pub fn warm_up(&self) -> Result<()> {
        if self.workload.queriers > 0 {
            self.sandbox.submit_held_jobs(self.mix.queued_jobs)
        } else {
            self.sandbox.submit_held_jobs(1)
        }
    }

    /// Does the work, and returns the seconds for one submit, one job or one DAG.
    pub fn time(&self) -> Result<f64> {
        match self.workload.ends {
            End::Accepted => self.while_others_query(|| self.time_submits()),
            End::JobsExit => self.time_jobs(),
            End::DagExit => self.time_dag(),
        }
    }

    fn submit(&self) -> Result<()> {
        self.supervisor.check()?;
        let file = self.sandbox.files.home.join(SUBMIT_FILE);
        self.sandbox
            .run("condor_submit", &["-terse", &file.to_string_lossy()], "")?;
        Ok(())
    }

    fn time_submits(&self) -> Result<f64> {
        let started = Instant::now();
        for _ in 0..self.workload.submits {
            self.submit()?;
        }
        Ok(started.elapsed().as_secs_f64() / self.workload.submits as f64)
    }

    /// Runs `work` while the workload's queriers, if it has any, search the queue over and over.
    fn while_others_query(&self, work: impl FnOnce() -> Result<f64>) -> Result<f64> {
        let is_done = AtomicBool::new(false);
        let constraint = costly_constraint();
        let query = ["-allusers", "-totals", "-constraint", &constraint];
        let query_until_done = || {
            while !is_done.load(Ordering::Relaxed) {
                self.sandbox.run("condor_q", &query, "")?;
            }
            anyhow::Ok(())
        };

        thread::scope(|scope| {
            let queriers: Vec<_> = (0..self.workload.queriers)
                .map(|_| scope.spawn(query_until_done))
                .collect();
            let seconds = work();
            is_done.store(true, Ordering::Relaxed);

            for querier in queriers {
                querier.join().map_err(|_| anyhow!("a query failed"))??;
            }
            seconds
        })
    }

    /// Times a burst of jobs from the arrival of the first on its slot. The wait until then is paid
    /// once, so it is no part of a rate. Nor is the wait for the last jobs, if it is only for the
    /// throwaway startd.
    fn time_jobs(&self) -> Result<f64> {
        self.submit()?;
        self.wait_for_jobs(|| self.sandbox.has_started_a_job())?;
        let started = Instant::now();

        let mut exited = 0;
        while self.is_schedd_still_needed(exited) {
            self.wait_for_jobs(|| self.sandbox.count_exits(FIRST_TIMED_CLUSTER) > exited)?;
            exited = self.sandbox.count_exits(FIRST_TIMED_CLUSTER);
            if started.elapsed() > MAX_BURST_TIME && exited >= MIN_JOBS_FOR_A_RATE {
                break;
            }
        }
        Ok(started.elapsed().as_secs_f64() / exited as f64)
    }

    /// Whether the burst has a job left whose shadow is not asleep.
    fn is_schedd_still_needed(&self, exited: usize) -> bool {
        let jobs_left = self.workload.jobs(self.mix).saturating_sub(exited);
        jobs_left > SLOTS || jobs_left > self.sandbox.count_sleeping_shadows()
    }

    /// Waits until `has_happened`. If that takes too long, the error says what the jobs do.
    fn wait_for_jobs(&self, has_happened: impl Fn() -> bool) -> Result<()> {
        let deadline = Instant::now() + JOB_TIMEOUT;
        while !has_happened() {
            self.supervisor.check()?;
            if Instant::now() >= deadline {
                bail!(
                    "no job started or ended for {} s, and {}",
                    JOB_TIMEOUT.as_secs(),
                    self.state_of_the_jobs()?
                );
            }
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    fn state_of_the_jobs(&self) -> Result<String> {
        let held = format!("ClusterId == {FIRST_TIMED_CLUSTER} && JobStatus == 5");
        let query = ["-constraint", &held, "-limit", "1", "-af", "HoldReason"];
        let reason = self.sandbox.run("condor_q", &query, "")?;
        if reason.trim().is_empty() {
            let causes = "A limit of this config may keep them idle, or a disk is too slow";
            return Ok(format!("none is held. {causes}"));
        }
        Ok(format!("one is held: {}", reason.trim()))
    }

    fn time_dag(&self) -> Result<f64> {
        let started = Instant::now();
        self.sandbox
            .run("condor_submit_dag", &[DAG_FILE], "")
            .context("cannot submit the DAG")?;

        while started.elapsed() < DAG_TIMEOUT {
            self.supervisor.check()?;
            let log = self.sandbox.read_work_file(DAGMAN_LOG);
            if let Some((_, status)) = log.split_once(DAGMAN_EXIT_MARKER) {
                ensure!(
                    status.starts_with('0'),
                    "DAGMan ended with status {}",
                    status.trim()
                );
                return Ok(started.elapsed().as_secs_f64());
            }
            thread::sleep(POLL_INTERVAL);
        }
        bail!("the DAG did not end within {} s", DAG_TIMEOUT.as_secs())
    }
}
