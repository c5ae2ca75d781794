//! Trials, which time the current config against profiles. Each config runs on a throwaway schedd,
//! on the filesystems that it would really use.

mod candidate;
mod interval;
mod timing;
mod workload;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use candidate::Candidate;
use interval::SpeedupEstimate;
use serde::Serialize;
use timing::{RoundLimits, WorkloadTimes};
use workload::Workload;

use crate::htcondor::config::Config;
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{Tools, knob, site};
use crate::os;
use crate::os::host::accounts::Account;
use crate::os::progress::Progress;
use crate::os::units::MIB;
use crate::os::{background, units};
use crate::tune::change::Changer;
use crate::tune::profile::Profile;
use crate::tune::sandbox::{Sandbox, SandboxFiles, SandboxSpec, ScratchDirs, UserDir};

/// How long a trial takes unless the user says otherwise.
pub const DEFAULT_DURATION: Duration = Duration::from_secs(28);
const MAX_PROFILES: usize = 8;
/// How much each throwaway schedd may write to each filesystem.
const MAX_BYTES_PER_SCHEDD: u64 = 16 * MIB;
/// The knobs for the files that a submit waits for. Only their filesystems get a scratch directory.
const TIMED_PATHS: [KnobName; 5] = [
    knob::SPOOL,
    knob::JOB_QUEUE_LOG,
    knob::SCHEDD_LOG,
    knob::SCHEDD_LOCK,
    knob::EVENT_LOG,
];

/// Which profiles to time against the current config, and how.
#[derive(Clone)]
pub struct Trial {
    pub profiles: Vec<Profile>,
    /// A directory on the filesystem that the jobs should log to. Without one, they log to the
    /// temporary directory.
    pub job_log_dir: Option<PathBuf>,
    /// Whether DAGs are timed too.
    pub with_dags: bool,
    /// About how long the trial takes, not counting the DAGs.
    pub duration: Duration,
}

/// How one profile did on one workload, compared with the current config.
#[derive(Serialize)]
pub struct WorkloadResult {
    pub profile: String,
    pub workload: Workload,
    #[serde(flatten)]
    pub speedup: SpeedupEstimate,
    /// Whether the difference is larger than the noise.
    pub measurable: bool,
    pub risk: Risk,
    pub rounds: usize,
    /// The median time with the current config, in seconds.
    pub before: Option<f64>,
    /// The median time with the profile, in seconds.
    pub after: Option<f64>,
}

/// Everything that a trial found.
#[derive(Serialize)]
pub struct TrialResults {
    /// The results by profile, and within a profile by workload.
    pub results: Vec<WorkloadResult>,
    /// Sentences about where the files were, and about what was not tried.
    pub notes: Vec<String>,
}

impl TrialResults {
    /// Splits the results by profile. Two profiles can have one name, so the next begins where the
    /// workloads start over.
    pub fn by_profile(&self) -> impl Iterator<Item = &[WorkloadResult]> {
        self.results
            .chunk_by(|one, next| (one.workload as u8) < (next.workload as u8))
    }
}

impl Trial {
    /// Returns the warning to show before the trial starts.
    pub fn warning(&self) -> String {
        let duration = units::age(self.duration.as_secs_f64());
        let dags = if self.with_dags {
            " plus the time of three DAGs"
        } else {
            ""
        };
        let bytes = units::bytes(self.max_bytes());
        format!(
            "This adds load to the schedd's disks for about {duration}{dags}, and writes up to \
             {bytes} to each. It does not touch the real queue."
        )
    }

    /// Runs the trial. Its schedds and their files are gone when this returns.
    pub fn run(&self, changer: &Changer, progress: &Progress) -> Result<TrialResults> {
        ensure!(
            self.profiles.len() <= MAX_PROFILES,
            "a trial takes at most {MAX_PROFILES} profiles. Name fewer profiles."
        );
        let limits = RoundLimits {
            started: Instant::now(),
            duration: self.duration,
            max_bytes: self.max_bytes(),
        };
        let tools = changer.site.tools()?;
        let config = changer.site.read()?;
        let mut notes = Vec::new();
        let candidates = candidate::prepare_all(changer, &config, &self.profiles, &mut notes)?;

        let scratch_dirs = self.open_scratch_dirs(&config, &candidates)?;
        let mut all_files = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            all_files.push(self.create_files(index, candidate, &config, &scratch_dirs)?);
            if let Some(volume) = candidate.queue_volume() {
                let mount = volume.mount.label();
                notes.push(format!(
                    "With {}, the queue log was on {mount}.",
                    candidate.name
                ));
            }
        }
        scratch_dirs
            .give_to_account()
            .context("cannot give the scratch directories to an unprivileged account")?;

        progress.say_with_fraction("Starting throwaway schedds", 0.0);
        let mut sandboxes = Vec::new();
        for (candidate, files) in candidates.iter().zip(all_files) {
            let sandbox =
                start_and_warm_up(&scratch_dirs, tools, files, progress).with_context(|| {
                    format!("a throwaway schedd does not work with {}", candidate.name)
                })?;
            sandboxes.push(sandbox);
        }

        let mut all_times = timing::time_submits(&sandboxes, &scratch_dirs, &limits, progress)?;
        if self.with_dags {
            all_times.push(timing::time_dags(&sandboxes, progress)?);
        }

        if self.job_log_dir.is_none() {
            let note = "Job logs were in the temporary directory. Name your users' storage with \
                        --log-dir, or with log_dir in the settings.";
            notes.push(note.to_owned());
        }
        Ok(TrialResults {
            results: compare(&candidates, &all_times),
            notes,
        })
    }

    /// Returns how much the trial may write to each filesystem.
    fn max_bytes(&self) -> u64 {
        // The current config has a schedd too.
        let schedds = self.profiles.len() as u64 + 1;
        MAX_BYTES_PER_SCHEDD * schedds
    }

    /// Creates a scratch directory on each filesystem that a submit to one of the candidates waits
    /// for.
    fn open_scratch_dirs(&self, config: &Config, candidates: &[Candidate]) -> Result<ScratchDirs> {
        let user_dir = self.user_dir(config);
        let mut near = candidate::site_paths(candidates, &TIMED_PATHS);
        if let Some(dir) = &self.job_log_dir
            && user_dir.is_none()
        {
            near.push(dir.clone());
        }
        let spools = candidate::site_paths(candidates, &[knob::SPOOL]);
        ScratchDirs::open(&near, user_dir.as_ref(), &spools, self.max_bytes())
    }

    /// Returns the directory for job logs with its owner, if the throwaway schedds are to run as
    /// that owner. Only root can run them as another user.
    fn user_dir(&self, config: &Config) -> Option<UserDir> {
        let path = self.job_log_dir.clone()?;
        if !os::is_root() {
            return None;
        }
        let dir = path.clone();
        let owner = background::with_timeout(DISK_TIMEOUT, move || Account::owner_of(&dir))??;

        // The daemons' account would let a throwaway schedd into the real SPOOL.
        if site::daemon_account(config).is_some_and(|daemons| daemons.uid == owner.uid) {
            return None;
        }
        Some(UserDir { path, owner })
    }

    /// Creates the config, the directories and the DAGs of the candidate number `index`.
    fn create_files(
        &self,
        index: usize,
        candidate: &Candidate,
        config: &Config,
        scratch_dirs: &ScratchDirs,
    ) -> Result<SandboxFiles> {
        let spec = SandboxSpec {
            name: &index.to_string(),
            site_config: config,
            tuning: &candidate.tuning,
            job_log_dir: self.job_log_dir.as_deref(),
        };
        let files = spec.build(scratch_dirs)?;
        scratch_dirs.with_safe_path(&files.work_dir, workload::write_dags)?;
        Ok(files)
    }
}

/// Starts a throwaway schedd, and makes its first submits. Those are slower, and are not counted.
fn start_and_warm_up<'a>(
    scratch_dirs: &'a ScratchDirs,
    tools: &'a Tools,
    files: SandboxFiles,
    progress: &Progress,
) -> Result<Sandbox<'a>> {
    let sandbox = Sandbox::start(scratch_dirs, tools, files)?;
    Workload::Serial.time(&sandbox, 0, progress)?;
    Ok(sandbox)
}

/// Compares each profile's times with those of the first candidate, which is the current config.
fn compare(candidates: &[Candidate], all_times: &[WorkloadTimes]) -> Vec<WorkloadResult> {
    let median = |seconds: &[f64]| units::percentile(seconds, 0.5);
    let mut results = Vec::new();
    for (index, candidate) in candidates.iter().enumerate().skip(1) {
        for times in all_times {
            let current = &times.by_schedd[0];
            let with_profile = &times.by_schedd[index];
            let Some(speedup) = SpeedupEstimate::from_times(current, with_profile) else {
                continue;
            };
            results.push(WorkloadResult {
                profile: candidate.name.clone(),
                workload: times.workload,
                speedup,
                measurable: speedup.is_measurable(),
                risk: candidate.risk,
                rounds: with_profile.len(),
                before: median(current),
                after: median(with_profile),
            });
        }
    }
    results
}
