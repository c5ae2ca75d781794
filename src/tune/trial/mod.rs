//! The current config against profiles, each on a throwaway schedd on the file systems that it
//! would use.

mod interval;
mod workload;

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use interval::Speedup;
use serde::Serialize;
use workload::{DAG_ROUNDS, Workload};

use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::durability::{Doubt, Durability};
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{knob, site};
use crate::os;
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::progress::Progress;
use crate::os::units::MIB;
use crate::os::{background, units};
use crate::tune::change::Changer;
use crate::tune::profile::Profile;
use crate::tune::sandbox::{Blueprint, Sandbox, ScratchDirs, Tuning, UsersFolder};

pub const DEFAULT_LENGTH: Duration = Duration::from_secs(28);
const MAX_PROFILES: usize = 8;
const MIN_ROUNDS: usize = 3;
/// For each schedd, on each file system.
const BUDGET: u64 = 16 * MIB;
/// The files that a submit waits for. Any others stay in the temporary folder.
const TIMED_PATHS: [KnobName; 5] = [
    knob::SPOOL,
    knob::JOB_QUEUE_LOG,
    knob::SCHEDD_LOG,
    knob::SCHEDD_LOCK,
    knob::EVENT_LOG,
];

#[derive(Clone)]
pub struct Trial {
    pub profiles: Vec<Profile>,
    pub job_logs: Option<PathBuf>,
    pub dag: bool,
    pub length: Duration,
}

#[derive(Serialize)]
pub struct Verdict {
    pub profile: String,
    pub workload: Workload,
    #[serde(flatten)]
    pub speedup: Speedup,
    pub measurable: bool,
    pub risk: Risk,
    pub rounds: usize,
    /// The median times, with the current config and with the profile.
    pub before: Option<f64>,
    pub after: Option<f64>,
}

#[derive(Serialize)]
pub struct Findings {
    pub results: Vec<Verdict>,
    pub notes: Vec<String>,
}

struct Contestant {
    name: String,
    tuning: Tuning,
    risk: Risk,
}

/// By contestant, then by round.
type Times = Vec<Vec<f64>>;

impl Trial {
    /// To be shown before it starts.
    pub fn warning(&self) -> String {
        format!(
            "This adds load to the schedd's disks for about {}{}, and writes up to {} to each. It \
             does not touch the real queue.",
            units::age(self.length.as_secs_f64()),
            if self.dag {
                " and the time of three DAGs"
            } else {
                ""
            },
            units::bytes(self.budget())
        )
    }

    fn budget(&self) -> u64 {
        BUDGET * (self.profiles.len() as u64 + 1)
    }

    pub fn run(&self, changer: &Changer, progress: &Progress) -> Result<Findings> {
        ensure!(
            self.profiles.len() <= MAX_PROFILES,
            "a trial takes at most {MAX_PROFILES} profiles. Name fewer."
        );
        let (started, tools, config) =
            (Instant::now(), changer.site.tools()?, changer.site.read()?);
        let mut notes = Vec::new();
        let contestants = self.contestants(changer, &config, &mut notes)?;
        let paths_of = |names: &[KnobName]| -> Vec<PathBuf> {
            let all = contestants
                .iter()
                .flat_map(|contestant| &contestant.tuning.paths);
            all.filter(|(name, _)| knob::is_one_of(name, names))
                .map(|(_, (_, path))| path.clone())
                .collect()
        };
        let users_folder = self.users_folder(&config);
        let mut near = paths_of(&TIMED_PATHS);
        if users_folder.is_none() {
            near.extend(self.job_logs.clone());
        }
        let scratch_dirs = ScratchDirs::open(
            &near,
            users_folder.as_ref(),
            &paths_of(&[knob::SPOOL]),
            self.budget(),
        )?;
        let mut layouts = Vec::new();
        for (number, Contestant { name, tuning, .. }) in contestants.iter().enumerate() {
            let job_logs = self.job_logs.as_deref();
            let layout = Blueprint {
                name: &number.to_string(),
                site: &config,
                tuning,
                job_logs,
            }
            .build(&scratch_dirs)?;
            scratch_dirs.write(&layout.work, workload::write_dags)?;
            let queue = tuning
                .paths
                .get(knob::JOB_QUEUE_LOG.as_str())
                .and_then(|(_, log)| Volume::of(log).ok());
            notes.extend(queue.map(|queue| {
                format!("With {name}, the queue log was on {}.", queue.mount.label())
            }));
            layouts.push(layout);
        }
        scratch_dirs
            .hand_over()
            .context("cannot give the scratch folders to an unprivileged account")?;
        progress.reach("Starting throwaway schedds", 0.0);
        let start = |(layout, contestant): (_, &Contestant)| {
            let sandbox = Sandbox::start(&scratch_dirs, tools, layout).and_then(|sandbox| {
                // The first submits are slower, and are not counted.
                Workload::Serial
                    .time(&sandbox, 0, progress)
                    .map(|_| sandbox)
            });
            sandbox.with_context(|| {
                format!("a throwaway schedd does not work with {}", contestant.name)
            })
        };
        let sandboxes: Vec<Sandbox> = layouts
            .into_iter()
            .zip(&contestants)
            .map(start)
            .collect::<Result<_>>()?;

        let mut timed =
            Vec::from(self.time_submits(&sandboxes, &scratch_dirs, started, progress)?);
        if self.dag {
            timed.push((Workload::Dag, time_dags(&sandboxes, progress)?));
        }
        if self.job_logs.is_none() {
            let remedy =
                "Name your users' storage with --log-dir, or with log_dir in the settings.";
            notes.push(format!("Job logs were in the temporary folder. {remedy}"));
        }
        let verdicts = |(number, contestant): (usize, &Contestant)| -> Vec<Verdict> {
            timed
                .iter()
                .filter_map(|(workload, times)| {
                    contestant.verdict(*workload, &times[0], &times[number])
                })
                .collect()
        };
        Ok(Findings {
            results: contestants
                .iter()
                .enumerate()
                .skip(1)
                .flat_map(verdicts)
                .collect(),
            notes,
        })
    }

    /// The folder for job logs, if it is a user's. The daemons' account would let a throwaway
    /// schedd into the real SPOOL.
    fn users_folder(&self, config: &Config) -> Option<UsersFolder> {
        let path = self.job_logs.clone().filter(|_| os::is_root())?;
        let folder = path.clone();
        let owner = background::with_timeout(DISK_TIMEOUT, move || Account::owner_of(&folder))??;
        let is_the_daemons =
            site::daemon_account(config).is_some_and(|daemons| daemons.uid == owner.uid);
        (!is_the_daemons).then_some(UsersFolder { path, owner })
    }

    /// The current config comes first.
    fn contestants(
        &self,
        changer: &Changer,
        config: &Config,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Contestant>> {
        let now = Durability::of(&KnobValues::of(config)?, Doubt::TakeForSynced);
        let tuning_of = |config: &Config, notes: &mut Vec<String>| -> Result<Tuning> {
            let mut tuning = Tuning::of(config)?;
            // Each needs its own value of every extra knob, or the default would stand in for it.
            for name in self
                .profiles
                .iter()
                .flat_map(|profile| profile.extra.keys())
            {
                let withheld = tuning
                    .admit(config, name)
                    .err()
                    .map(|why| format!("{name} was not tried: {why}."));
                notes.extend(withheld.filter(|note| !notes.contains(note)));
            }
            tuning
                .values
                .retain(|name, _| !name.starts_with("MAX_JOBS_PER_"));
            // Otherwise the schedd's pause before it starts a job would hide DAGMan's own.
            tuning
                .values
                .insert(knob::SCHEDD_MIN_INTERVAL.to_owned(), "0".to_owned());
            Ok(tuning)
        };
        let tuning = tuning_of(config, notes)?;
        let mut contestants = vec![Contestant {
            name: "the current config".to_owned(),
            tuning,
            risk: Risk::None,
        }];
        for profile in &self.profiles {
            let after = changer.config_with(profile, notes)?;
            let risk = now.risk_of(Durability::of(
                &KnobValues::of(&after)?,
                Doubt::TakeForUnsynced,
            ));
            contestants.push(Contestant {
                name: profile.name.clone(),
                tuning: tuning_of(&after, notes)?,
                risk,
            });
        }
        Ok(contestants)
    }

    /// In turns, and in a new order each round, so that drift falls on all alike.
    fn time_submits(
        &self,
        sandboxes: &[Sandbox],
        scratch_dirs: &ScratchDirs,
        started: Instant,
        progress: &Progress,
    ) -> Result<[(Workload, Times); 2]> {
        let mut timed = [Workload::Serial, Workload::Cluster]
            .map(|workload| (workload, vec![Vec::new(); sandboxes.len()]));
        let (mut round_took, mut used, mut round_wrote) = (Duration::ZERO, 0, 0);
        for round in 0.. {
            let has_room = used + 2 * round_wrote < self.budget();
            if !has_room || round >= MIN_ROUNDS && started.elapsed() + round_took > self.length {
                ensure!(
                    round >= 2,
                    "one round writes too much of the {} allowed. Log less.",
                    units::bytes(self.budget())
                );
                break;
            }
            progress.reach(
                &format!("Round {}", round + 1),
                started.elapsed().div_duration_f64(self.length),
            );
            let round_started = Instant::now();
            for (workload, times) in &mut timed {
                for number in (0..sandboxes.len()).map(|turn| (turn + round) % sandboxes.len()) {
                    times[number].push(workload.time(&sandboxes[number], round, progress)?);
                }
            }
            let now_used = scratch_dirs.used()?;
            (round_took, round_wrote, used) = (
                round_started.elapsed(),
                now_used.saturating_sub(used),
                now_used,
            );
        }
        Ok(timed)
    }
}

/// All at once, since DAGMan mostly sleeps.
fn time_dags(sandboxes: &[Sandbox], progress: &Progress) -> Result<Times> {
    progress.say("Running DAGs");
    let rounds = |sandbox| {
        (0..DAG_ROUNDS)
            .map(|round| Workload::Dag.time(sandbox, round, progress))
            .collect()
    };
    thread::scope(|scope| {
        let runs: Vec<_> = sandboxes
            .iter()
            .map(|sandbox| scope.spawn(move || rounds(sandbox)))
            .collect();
        runs.into_iter()
            .map(|run| {
                run.join()
                    .map_err(|_| anyhow!("a DAG could not be timed"))?
            })
            .collect()
    })
}

impl Contestant {
    fn verdict(&self, workload: Workload, current: &[f64], own: &[f64]) -> Option<Verdict> {
        let speedup = Speedup::of(current, own)?;
        let [before, after] = [current, own].map(|times| units::percentile(times, 0.5));
        let (profile, measurable) = (self.name.clone(), speedup.is_measurable());
        Some(Verdict {
            profile,
            workload,
            speedup,
            measurable,
            risk: self.risk,
            rounds: own.len(),
            before,
            after,
        })
    }
}
