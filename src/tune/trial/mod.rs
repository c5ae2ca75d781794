//! Trials, which time the current config against profiles. Each config runs on throwaway schedds,
//! on the filesystems that it would really use.
//!
//! A [`Testbed`] runs one round of a [`Workload`], and [`Rounds`] turns the times of several into a
//! speed-up. `optimize` is built from the same parts.

mod candidate;
mod interval;
mod job_log_dir;
mod mix;
mod results;
mod supervisor;
mod testbed;
mod turn;
mod workload;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
pub use candidate::{Candidate, CandidateMaker};
pub use interval::Rounds;
pub use job_log_dir::JobLogDir;
pub use mix::Mix;
pub use results::{ProfileResult, TrialResults, WorkloadGain};
pub use supervisor::{Stopped, Supervisor};
pub use testbed::{MAX_BYTES_PER_SCHEDD, Testbed};
pub use workload::{End, Workload};

use crate::htcondor::Tools;
use crate::htcondor::config::Config;
use crate::measure::sample::{Pace, Sampler};
use crate::measure::watch::Observation;
use crate::os::progress::Progress;
use crate::os::units;
use crate::os::units::MIB;
use crate::tune::change::Changer;
use crate::tune::profile::Profile;

/// How long a trial takes unless the user says otherwise.
pub const DEFAULT_DURATION: Duration = Duration::from_mins(1);
const MAX_PROFILES: usize = 8;
/// How much a trial may write to each filesystem, for each config.
const MAX_WRITTEN_BYTES_PER_CONFIG: u64 = 128 * MIB;
/// How long the real schedd is watched for its mix of work.
const MIX_WINDOW: Duration = Duration::from_secs(2);
/// This many rounds of a workload run even if its time is up.
const MIN_ROUNDS: usize = 4;
/// More rounds than this narrow an interval too little to be worth their load.
const MAX_ROUNDS: usize = 20;

/// Which profiles to time against the current config, and how.
#[derive(Clone)]
pub struct Trial {
    pub profiles: Vec<Profile>,
    /// A directory on the filesystem that the jobs should log to.
    pub job_log_dir: Option<PathBuf>,
    /// The workloads that were asked for. Without any, all are timed but DAGs.
    pub workloads: Vec<&'static Workload>,
    /// Whether DAGs are timed even if no profile changes a knob of DAGMan.
    pub with_dags: bool,
    /// The mix of work from a recording. Without one, the real schedd is watched for it.
    pub mix: Option<Mix>,
    /// About how long the trial takes, if that is enough for the fewest rounds.
    pub duration: Duration,
}

/// A trial whose configs have been worked out. Nothing has been started or written yet.
pub struct PreparedTrial<'a> {
    trial: &'a Trial,
    changer: &'a Changer,
    tools: &'a Tools,
    config: Config,
    current: Candidate,
    /// The candidates that differ from the current config, with the positions of their profiles.
    others: Vec<(usize, Candidate)>,
    skipped: Vec<String>,
    notes: BTreeSet<String>,
}

/// Words the warning to show before throwaway schedds start. At most `configs` run at a time.
pub fn load_warning(how_long: &str, configs: usize) -> String {
    format!(
        "This adds load to this host and the schedd's disks for {how_long}, and takes up to {} on \
         each. It does not touch the real queue.",
        units::bytes(MAX_BYTES_PER_SCHEDD * configs as u64)
    )
}

impl Trial {
    /// Returns the warning to show before the trial starts.
    pub fn warning(&self) -> String {
        let duration = units::age(self.duration.as_secs_f64());
        let how_long = format!("about {duration}, or longer if the work is slow");
        load_warning(&how_long, self.profiles.len() + 1)
    }

    /// Works out the config that each profile gives.
    pub fn prepare<'a>(&'a self, changer: &'a Changer) -> Result<PreparedTrial<'a>> {
        ensure!(
            self.profiles.len() <= MAX_PROFILES,
            "a trial takes at most {MAX_PROFILES} profiles. Name fewer profiles."
        );
        let tools = changer.site.tools()?;
        let config = changer.site.read()?;
        let extra_names = self.profiles.iter().flat_map(|one| one.extra.keys());
        let maker = CandidateMaker {
            changer,
            current: &config,
            extra_names: extra_names.map(String::as_str).collect(),
        };

        let mut notes = BTreeSet::new();
        let current = maker.current(&mut notes)?;
        let mut others = Vec::new();
        let mut skipped = Vec::new();
        for (position, profile) in self.profiles.iter().enumerate() {
            let candidate = maker.with(profile, &mut notes)?;
            if candidate.changes.is_empty() {
                skipped.push(candidate.name);
            } else {
                others.push((position, candidate));
            }
        }
        Ok(PreparedTrial {
            trial: self,
            changer,
            tools,
            config,
            current,
            others,
            skipped,
            notes,
        })
    }
}

impl PreparedTrial<'_> {
    /// Whether any profile differs from the current config.
    pub fn has_work(&self) -> bool {
        !self.others.is_empty()
    }

    /// Runs the trial. Its schedds and their files are gone when this returns.
    pub fn run(&self, progress: &Progress) -> Result<TrialResults> {
        let mut results = TrialResults {
            profiles: Vec::new(),
            skipped: self.skipped.clone(),
            mix: Mix::default(),
            notes: self.notes.iter().cloned().collect(),
        };
        if !self.has_work() {
            return Ok(results);
        }

        let started = Instant::now();
        let mix = self.mix()?;
        let job_log_dir = self.job_log_dir(&mix);
        let mut testbed = Testbed {
            tools: self.tools,
            config: &self.config,
            mix: &mix,
            job_log_dir: &job_log_dir,
            supervisor: progress,
            bytes_left: MAX_WRITTEN_BYTES_PER_CONFIG * self.candidates().len() as u64,
            rounds_done: 0,
        };
        let timed = self.time_workloads(&mut testbed, started, progress, &mut results.notes)?;

        results.profiles = self.compare(&timed);
        results.notes.extend(self.queue_notes());
        results.notes.push(job_log_dir.describe());
        results.notes.push(mix.describe());
        results.mix = mix;
        Ok(results)
    }

    /// Lists the configs to time. The current one comes first.
    fn candidates(&self) -> Vec<&Candidate> {
        let mut candidates = vec![&self.current];
        candidates.extend(self.others.iter().map(|(_, candidate)| candidate));
        candidates
    }

    fn mix(&self) -> Result<Mix> {
        if let Some(mix) = &self.trial.mix {
            return Ok(mix.clone());
        }
        let sampler = Sampler::new(&self.changer.site, &self.config, Pace::Brief, Vec::new())?;
        Ok(Mix::of(&Observation::live(sampler, MIX_WINDOW)?.metrics))
    }

    fn job_log_dir(&self, mix: &Mix) -> JobLogDir {
        // A profile for a slow mount has an effect only on logs that are there.
        let candidates = self.candidates();
        let mut tunings = candidates.iter().map(|candidate| &candidate.tuning);
        let slow_dir = tunings.find_map(|tuning| tuning.slow_log_dir.as_deref());
        JobLogDir::choose(
            self.trial.job_log_dir.as_deref(),
            slow_dir.or(mix.log_mount.as_deref()),
            &self.config,
        )
    }

    fn workloads(&self) -> Vec<&'static Workload> {
        let asked = &self.trial.workloads;
        let mut changes = self.others.iter().flat_map(|(_, other)| &other.changes);
        let changes_dagman = changes.any(|change| change.knob.starts_with("DAGMAN_"));
        let is_wanted = |workload: &&Workload| match workload.ends {
            _ if asked.contains(workload) => true,
            End::DagExit => self.trial.with_dags || (asked.is_empty() && changes_dagman),
            End::Accepted | End::JobsExit => asked.is_empty(),
        };
        Workload::all().iter().filter(is_wanted).collect()
    }

    /// Gives each workload an equal part of the time that is left. If the first one fails, so does
    /// the trial. A later one that fails is left out, with a note.
    fn time_workloads(
        &self,
        testbed: &mut Testbed,
        started: Instant,
        progress: &Progress,
        notes: &mut Vec<String>,
    ) -> Result<Vec<(&'static Workload, Rounds)>> {
        let workloads = self.workloads();
        let mut timed = Vec::new();
        for (index, workload) in workloads.iter().enumerate() {
            let time_left = self.trial.duration.saturating_sub(started.elapsed());
            let deadline = Instant::now() + time_left / (workloads.len() - index) as u32;
            let what = workload.describe(testbed.mix);
            let announce = |round: usize| {
                let rounds_done = (round - 1).min(MIN_ROUNDS) as f64 / MIN_ROUNDS as f64;
                let fraction_done = (index as f64 + rounds_done) / workloads.len() as f64;
                progress.say_with_fraction(&format!("Round {round} of {what}"), fraction_done);
            };
            match self.time_rounds(testbed, workload, deadline, announce) {
                Ok(rounds) => timed.push((*workload, rounds)),
                Err(error) if timed.is_empty() || progress.is_cancelled() => return Err(error),
                Err(error) => notes.push(not_timed_note(workload, &error)),
            }
        }
        Ok(timed)
    }

    fn time_rounds(
        &self,
        testbed: &mut Testbed,
        workload: &Workload,
        deadline: Instant,
        announce: impl Fn(usize),
    ) -> Result<Rounds> {
        let mut rounds = Rounds::default();
        while rounds.count() < MAX_ROUNDS {
            announce(rounds.count() + 1);
            let round_started = Instant::now();
            rounds.push(testbed.round(&self.candidates(), workload)?);

            let has_time = Instant::now() + round_started.elapsed() <= deadline;
            if !has_time && rounds.count() >= MIN_ROUNDS {
                break;
            }
        }
        Ok(rounds)
    }

    fn compare(&self, timed: &[(&'static Workload, Rounds)]) -> Vec<ProfileResult> {
        let comparisons = self.others.len() * timed.len();
        let mut results = Vec::new();
        for (index, (position, candidate)) in (1..).zip(&self.others) {
            let mut gains = Vec::new();
            for (workload, rounds) in timed {
                gains.extend(WorkloadGain::of(workload, rounds, index, comparisons));
            }
            results.push(ProfileResult {
                name: candidate.name.clone(),
                position: *position,
                risk: candidate.risk,
                gains,
            });
        }
        results
    }

    fn queue_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for candidate in self.candidates() {
            if let Some(volume) = candidate.queue_volume() {
                let mount = volume.mount.label();
                let name = &candidate.name;
                notes.push(format!("With {name}, the queue log was on {mount}."));
            }
        }
        notes
    }
}

/// Says in a sentence why a workload has no result.
pub fn not_timed_note(workload: &Workload, error: &anyhow::Error) -> String {
    let reason = format!("{error:#}");
    format!(
        "The workload `{}` could not be timed: {}.",
        workload.name,
        reason.trim_end_matches('.')
    )
}
