//! One round: a new throwaway schedd for each config, the same work for all, and then clean-up.

use std::thread;

use anyhow::{Context, Result, anyhow, ensure};

use super::Mix;
use super::candidate::Candidate;
use super::job_log_dir::JobLogDir;
use super::supervisor::{Stopped, Supervisor};
use super::turn::{self, Turn};
use super::workload::{End, Workload};
use crate::htcondor::config::Config;
use crate::htcondor::{Tools, knob, slow_logs};
use crate::os::units;
use crate::os::units::MIB;
use crate::tune::sandbox::{Daemons, Sandbox, SandboxFiles, SandboxSpec, ScratchDirs};

/// How much space each throwaway schedd may take on each filesystem.
pub const MAX_BYTES_PER_SCHEDD: u64 = 16 * MIB;
/// A schedd gets no further turn in a round once its turns have taken this many seconds.
const ENOUGH_SECONDS: f64 = 1.0;
/// The knobs for the files that a submit waits for. Only their filesystems get a scratch directory.
const PATHS_OF_SUBMITS: [&str; 6] = [
    knob::SPOOL.as_str(),
    knob::JOB_QUEUE_LOG.as_str(),
    knob::SCHEDD_LOG.as_str(),
    knob::SCHEDD_LOCK.as_str(),
    knob::EVENT_LOG.as_str(),
    slow_logs::LOCAL_DIR,
];
/// The knobs for the files that running jobs wait for too.
const PATHS_OF_JOBS: [&str; 2] = [knob::SHADOW_LOG.as_str(), knob::HISTORY.as_str()];

/// What all rounds of a trial or a search have in common.
pub struct Testbed<'a> {
    pub tools: &'a Tools,
    /// The real config, which says where HTCondor is installed.
    pub config: &'a Config,
    pub mix: &'a Mix,
    pub job_log_dir: &'a JobLogDir,
    pub supervisor: &'a dyn Supervisor,
    /// How much the remaining rounds may write to each filesystem.
    pub bytes_left: u64,
    pub rounds_done: usize,
}

impl Testbed<'_> {
    /// Times `workload` with each of the `candidates`, and returns their seconds. The schedds and
    /// their files are gone when this returns.
    pub fn round(&mut self, candidates: &[&Candidate], workload: &Workload) -> Result<Vec<f64>> {
        let max_bytes = MAX_BYTES_PER_SCHEDD * candidates.len() as u64;
        if self.bytes_left < max_bytes {
            return Err(Stopped::WriteLimit.into());
        }
        self.supervisor.wait_for_turn()?;

        let scratch_dirs = self.open_scratch_dirs(candidates, workload, max_bytes)?;
        let mut all_files = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            all_files.push(self.create_files(index, candidate, workload, &scratch_dirs)?);
        }
        scratch_dirs
            .give_to_account()
            .context("cannot give the scratch directories to an unprivileged account")?;

        let mut sandboxes = Vec::new();
        for files in all_files {
            sandboxes.push(Sandbox::spawn(&scratch_dirs, self.tools, files)?);
        }
        for (sandbox, candidate) in sandboxes.iter_mut().zip(candidates) {
            if let Err(error) = self.warm_up(workload, sandbox) {
                self.supervisor.check()?;
                let name = &candidate.name;
                return Err(error.context(format!("a throwaway schedd does not work with {name}")));
            }
        }

        let seconds = match workload.ends {
            End::Accepted | End::JobsExit => self.time_in_turns(workload, &mut sandboxes)?,
            End::DagExit => self.time_side_by_side(workload, &sandboxes)?,
        };
        drop(sandboxes);
        self.count_writes(&scratch_dirs, max_bytes)?;
        self.rounds_done += 1;
        Ok(seconds)
    }

    fn warm_up(&self, workload: &Workload, sandbox: &mut Sandbox) -> Result<()> {
        sandbox.wait_until_ready(|| self.supervisor.check())?;
        self.turn(workload, sandbox).warm_up()
    }

    fn turn<'a>(&'a self, workload: &'a Workload, sandbox: &'a Sandbox<'a>) -> Turn<'a> {
        Turn {
            workload,
            mix: self.mix,
            sandbox,
            supervisor: self.supervisor,
        }
    }

    /// Lets one schedd work at a time. Another goes first each time, so that a drift in the host's
    /// speed affects all of them alike.
    fn time_in_turns(&self, workload: &Workload, sandboxes: &mut [Sandbox]) -> Result<Vec<f64>> {
        let mut totals = vec![0.0; sandboxes.len()];
        let mut turns = 0;
        while turns < workload.turns && totals.iter().all(|total| *total < ENOUGH_SECONDS) {
            for position in 0..sandboxes.len() {
                let index = (self.rounds_done + turns + position) % sandboxes.len();
                self.supervisor.wait_for_turn()?;
                totals[index] += self.turn(workload, &sandboxes[index]).time()?;

                // Jobs that are left over would slow the next schedd down.
                if workload.ends == End::JobsExit {
                    sandboxes[index].stop();
                }
            }
            turns += 1;
        }
        Ok(totals.iter().map(|total| total / turns as f64).collect())
    }

    /// Lets all schedds work at once. DAGs hardly slow each other down, since DAGMan mostly sleeps.
    fn time_side_by_side(&self, workload: &Workload, sandboxes: &[Sandbox]) -> Result<Vec<f64>> {
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for sandbox in sandboxes {
                let turn = self.turn(workload, sandbox);
                threads.push(scope.spawn(move || turn.time()));
            }
            threads
                .into_iter()
                .map(|thread| thread.join().map_err(|_| anyhow!("a DAG failed"))?)
                .collect()
        })
    }

    /// Creates a scratch directory on each filesystem that the workload waits for.
    fn open_scratch_dirs(
        &self,
        candidates: &[&Candidate],
        workload: &Workload,
        max_bytes: u64,
    ) -> Result<ScratchDirs> {
        let mut near = Vec::new();
        let mut spools = Vec::new();
        for candidate in candidates {
            near.extend(candidate.site_paths(&PATHS_OF_SUBMITS));
            if workload.ends == End::JobsExit {
                near.extend(candidate.site_paths(&PATHS_OF_JOBS));
            }
            spools.extend(candidate.site_paths(&[knob::SPOOL.as_str()]));
        }

        let mut user_dir = None;
        match self.job_log_dir {
            JobLogDir::Temporary | JobLogDir::TemporaryInPlaceOf(_) => {}
            JobLogDir::Shared(dir) => near.push(dir.clone()),
            JobLogDir::OfUser(dir) => user_dir = Some(dir),
        }
        ScratchDirs::open(&near, user_dir, &spools, max_bytes)
    }

    /// Creates the config, the directories and the submit file of the candidate number `index`.
    fn create_files(
        &self,
        index: usize,
        candidate: &Candidate,
        workload: &Workload,
        scratch_dirs: &ScratchDirs,
    ) -> Result<SandboxFiles> {
        let mut tuning = candidate.tuning.clone();
        if self.mix.has_long_jobs {
            // The workload's short jobs would otherwise share their shadows.
            tuning
                .values
                .insert(knob::SHADOW_WORKLIFE.into(), "0".to_owned());
        }
        let daemons = match workload.ends {
            End::Accepted | End::DagExit => Daemons::ScheddAlone,
            End::JobsExit => Daemons::WholePool,
        };
        let spec = SandboxSpec {
            name: &index.to_string(),
            site_config: self.config,
            tuning: &tuning,
            job_log_dir: self.job_log_dir.path(),
            daemons,
        };
        let files = spec.build(scratch_dirs)?;
        turn::write_files(workload, self.mix, &files, scratch_dirs)?;
        Ok(files)
    }

    fn count_writes(&mut self, scratch_dirs: &ScratchDirs, max_bytes: u64) -> Result<()> {
        let bytes = scratch_dirs.most_bytes_used()?;
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        ensure!(
            bytes <= max_bytes,
            "one round wrote more than its limit of {}. Log less, for example with fewer flags in \
             SCHEDD_DEBUG",
            units::bytes(max_bytes)
        );
        Ok(())
    }
}
