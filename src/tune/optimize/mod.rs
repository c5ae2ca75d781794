//! The search for the best settings on this host, at each level of risk.
//!
//! An `idea` is one change worth trying. The `search` asks the `referee` which of them gain, and
//! that has the `timer` run the rounds, under the eye of the `lookout`. The result is a [`Ladder`].

mod idea;
mod ladder;
mod lookout;
mod referee;
mod search;
#[cfg(test)]
mod tests;
mod timer;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use idea::{Idea, Selection};
pub use ladder::{Ladder, PolicyLimit, Rung};
use lookout::{Lookout, Strain};
use referee::{Referee, Timer};
pub use search::MIN_GAIN_OF_A_RUNG;
use search::Search;
use timer::RealTimer;

use crate::diagnose::advice::{Advice, Evidence, Thresholds};
use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::sample::{Pace, Sampler};
use crate::measure::watch::Observation;
use crate::os::progress::Progress;
use crate::os::units;
use crate::os::units::GIB;
use crate::tune::change::Changer;
use crate::tune::profile::Profile;
use crate::tune::trial;
use crate::tune::trial::{CandidateMaker, End, JobLogDir, Mix, Stopped, Testbed, Workload};

pub const DEFAULT_DURATION: Duration = Duration::from_mins(5);
/// How long the real schedd is watched first, for the advice and for how it usually does.
const FIRST_WINDOW: Duration = Duration::from_secs(5);
/// How much a search may write to each filesystem.
const MAX_WRITTEN_BYTES: u64 = GIB;
/// The current config, and one for each level of risk.
const MAX_CONFIGS_AT_A_TIME: usize = 5;

/// What to search with, and for how long.
pub struct Optimizer {
    /// The directories that the admin offers for the queue log.
    pub fast_dirs: Vec<PathBuf>,
    pub job_log_dir: Option<PathBuf>,
    /// A recorded window that gives the advice and the mix of work, in place of the live schedd.
    pub recorded: Option<Observation>,
    pub thresholds: Thresholds,
    pub duration: Duration,
}

impl Optimizer {
    /// Returns the warning to show before the search starts.
    pub fn warning(&self) -> String {
        let duration = units::age(self.duration.as_secs_f64());
        trial::load_warning(&format!("up to {duration}"), MAX_CONFIGS_AT_A_TIME)
    }

    /// Runs the search. If it is cancelled, the ladder is the best so far. Its schedds and their
    /// files are gone when this returns.
    pub fn run(&self, changer: &Changer, progress: &Progress) -> Result<Ladder> {
        let started = Instant::now();
        let site = &changer.site;
        let config = site.read()?;
        let maker = CandidateMaker {
            changer,
            current: &config,
            extra_names: BTreeSet::new(),
        };

        progress.say("Watching the real schedd");
        let sampler = Sampler::new(site, &config, Pace::Brief, self.fast_dirs.clone())?;
        let live = Observation::live(sampler, FIRST_WINDOW)?;
        let observed = self.recorded.as_ref().unwrap_or(&live);
        let advice = self.evidence(observed).advise();
        let mix = Mix::of(&observed.metrics);
        let log_mount = mix.log_mount.as_deref();
        let job_log_dir = JobLogDir::choose(self.job_log_dir.as_deref(), log_mount, &config);

        let mut notes = BTreeSet::new();
        let to_try = self.changes_to_try(&live, &advice, &KnobValues::of(&config)?, &mut notes);
        let workloads = workloads_for(&mix);
        let mut ideas = ideas_from(to_try, &workloads, &maker, &mut notes)?;

        let sampler = Sampler::new(site, &config, Pace::Continuous, Vec::new())?;
        let usual = Strain::of(&live.metrics);
        let lookout = Lookout::start(sampler, usual, started + self.duration, progress);
        let mut timer = RealTimer {
            maker: &maker,
            testbed: Testbed {
                tools: site.tools()?,
                config: &config,
                mix: &mix,
                job_log_dir: &job_log_dir,
                supervisor: &lookout,
                bytes_left: MAX_WRITTEN_BYTES,
                rounds_done: 0,
            },
            progress,
            started,
            duration: self.duration,
            last_step: String::new(),
        };
        drop_what_does_not_work(&mut ideas, &mut timer, &mut notes)?;

        let mut search = Search::new(&ideas, Referee::new(timer, self.duration));
        let mut winners = search.run(&workloads);
        // The ladder is complete even if there is no time for all of its figures.
        let stopped = search.referee.stopped;
        search.fill_in_gains(&mut winners, &workloads);

        notes.append(&mut search.referee.notes);
        Ok(Ladder {
            rungs: Rung::all_of(&winners),
            limits: PolicyLimit::list(&observed.knob_values, &observed.metrics, &advice),
            candidates: ideas.iter().map(|idea| idea.change.clone()).collect(),
            stopped,
            paused: lookout.paused_for().as_secs_f64(),
            notes: notes
                .into_iter()
                .chain([job_log_dir.describe(), mix.describe()])
                .collect(),
            mix: mix.clone(),
        })
    }

    fn evidence<'a>(&self, observation: &'a Observation) -> Evidence<'a> {
        let Observation {
            knob_values,
            metrics,
        } = observation;
        Evidence::new(knob_values, metrics, self.thresholds, Risk::Queue)
    }

    /// Lists the changes from the advice, the places for the queue and the catalogue, in that order.
    fn changes_to_try(
        &self,
        live: &Observation,
        advice: &Advice,
        knob_values: &KnobValues,
        notes: &mut BTreeSet<String>,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        for finding in &advice.findings {
            let remedies = std::iter::once(&finding.remedy).chain(&finding.alternatives);
            changes.extend(remedies.flat_map(|remedy| remedy.changes.clone()));
        }
        if self.recorded.is_some() {
            // A recording's paths may be another host's.
            changes.retain(|change| !is_a_path(change));
        }

        let evidence = self.evidence(live);
        changes.extend(evidence.places_for_the_queue(notes));
        changes.extend(evidence.quieter_logs());
        changes.extend(idea::from_the_catalogue(knob_values));
        changes
    }
}

/// Lists the workloads that matter at this site. DAGs do only if some are running.
fn workloads_for(mix: &Mix) -> Vec<&'static Workload> {
    let all = Workload::all().iter();
    all.filter(|workload| workload.ends != End::DagExit || mix.has_dags)
        .collect()
}

fn is_a_path(change: &Change) -> bool {
    knob::find(&change.knob).is_some_and(|knob| knob.kind.is_path())
}

/// Makes an idea of each change that one of `workloads` could judge, and that would take effect.
fn ideas_from(
    changes: Vec<Change>,
    workloads: &[&'static Workload],
    maker: &CandidateMaker,
    notes: &mut BTreeSet<String>,
) -> Result<Vec<Idea>> {
    let mut ideas = Vec::new();
    for change in changes {
        let mut own_workloads = idea::workloads_for(&change.knob);
        own_workloads.retain(|workload| workloads.contains(workload));
        if own_workloads.is_empty() {
            continue;
        }

        let candidate = maker.with(&Profile::from_changes("idea", [&change]), notes)?;
        let mut effects = candidate.changes.into_iter();
        let Some(effect) = effects.find(|effect| effect.knob == change.knob) else {
            continue;
        };
        let idea = Idea {
            change: Change {
                from: effect.from,
                ..change
            },
            risk: candidate.risk,
            workloads: own_workloads,
        };
        if !ideas.contains(&idea) {
            ideas.push(idea);
        }
    }
    Ok(ideas)
}

/// Drops each new path that a throwaway schedd cannot use, so that it spoils no round of the
/// others. Fails if the current config does not work either.
fn drop_what_does_not_work(
    ideas: &mut Vec<Idea>,
    timer: &mut impl Timer,
    notes: &mut BTreeSet<String>,
) -> Result<()> {
    let mut check = |selection: &Selection| {
        let step = "Checking the throwaway schedds";
        match timer.round(&[selection], Workload::simplest(), step) {
            Err(error) if !error.is::<Stopped>() => Err(error),
            // The search finds out for itself that it was stopped.
            _ => Ok(()),
        }
    };
    check(&Selection::default())?;

    ideas.retain(|idea| {
        if !is_a_path(&idea.change) {
            return true;
        }
        let Err(error) = check(&Selection(vec![idea])) else {
            return true;
        };
        let path = idea.change.to.as_deref().unwrap_or("");
        notes.insert(format!("{path} was not tried: {error:#}."));
        false
    });
    Ok(())
}
