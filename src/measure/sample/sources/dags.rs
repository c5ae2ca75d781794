//! The DAGMans that run as children of the schedd, and how fast they submit.
//!
//! Their submits are taken from the queue log, because their own logs can be on any user's mount
//! and in any format.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::known_queue::KnownQueue;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::Source;
use crate::os;
use crate::os::host::process::Identity;
use crate::os::host::{Fact, process};

const MAX_DAGS: usize = 200;
/// The queue log has whole seconds, so a submit can seem up to this much earlier than it was.
const SUBMIT_TIME_PRECISION_SECONDS: f64 = 1.0;

/// A running DAGMan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dag {
    pub pid: i32,
    /// The DAGMan's own job id, such as `12.0`.
    pub job: Option<String>,
    pub owner: Option<String>,
    pub progress: Fact<DagProgress>,
    /// How many PRE, POST and HOLD scripts the DAGMan runs.
    #[serde(default)]
    pub scripts: Option<usize>,
}

/// How quickly a DAGMan submits its nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DagProgress {
    /// The seconds from the DAGMan's start to its first submit, if that was seen.
    pub startup_delay: Option<f64>,
    /// The time that `submits` covers.
    pub seconds: f64,
    pub submits: u64,
}

/// Finds the DAGMans among the schedd's children.
#[derive(Default)]
pub struct DagSource {
    /// The children by PID, so that each is identified only once.
    children: HashMap<i32, ScheddChild>,
}

/// What a child process of the schedd has turned out to be.
enum ScheddChild {
    Dagman(Dagman),
    /// Any other program, such as a shadow.
    Other,
}

/// What is remembered of a DAGMan between samples.
struct Dagman {
    job: Option<String>,
    owner: Option<String>,
    started: f64,
    startup_delay: Option<f64>,
    /// Whether its progress has never been read.
    is_new: bool,
}

impl Source for DagSource {
    type Part = Vec<Dag>;

    fn read(&mut self, context: &Context) -> Fact<Vec<Dag>> {
        self.update_children(context)?;

        let queue = context.known_queue.try_lock().ok();
        let mut dags = Vec::new();
        for (pid, child) in &mut self.children {
            let ScheddChild::Dagman(dagman) = child else {
                continue;
            };
            let progress = match (&context.sample.queue, &queue) {
                (Ok(activity), Some(queue)) => dagman.progress(queue, activity.seconds),
                (Ok(_), None) => Err("the queue log is still being read".to_owned()),
                (Err(reason), _) => Err(reason.clone()),
            };
            dags.push(Dag {
                pid: *pid,
                job: dagman.job.clone(),
                owner: dagman.owner.clone(),
                progress,
                scripts: count_scripts(*pid),
            });
        }

        dags.sort_by_key(|dag| dag.pid);
        dags.truncate(MAX_DAGS);
        Ok(dags)
    }

    fn store(dags: Fact<Vec<Dag>>, sample: &mut Sample) {
        sample.dags = dags.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        for dag in &mut sample.dags {
            placeholders.redact_optional_user(&mut dag.owner);
            redact_reason(&mut dag.progress);
        }
    }
}

impl DagSource {
    /// Identifies the schedd's new children, and forgets those that have ended.
    fn update_children(&mut self, context: &Context) -> Fact<()> {
        let mut previous = std::mem::take(&mut self.children);
        let schedd = context.schedd.clone()?;
        for pid in schedd.children() {
            if let Some(child) = previous.remove(&pid).or_else(|| identify(pid, context)) {
                self.children.insert(pid, child);
            }
        }
        Ok(())
    }
}

/// Counts the children of a DAGMan, other than HTCondor's own tools.
fn count_scripts(dagman: i32) -> Option<usize> {
    let children = Identity::of(dagman)?.children().into_iter();
    let names = children.filter_map(process::name_of);
    Some(names.filter(|name| !name.starts_with("condor_")).count())
}

/// Finds out what a child of the schedd is. It returns `None` if that cannot be told yet.
fn identify(pid: i32, context: &Context) -> Option<ScheddChild> {
    let process = Identity::of(pid)?;
    match process.name()?.as_str() {
        // The child was forked, and may still execute another program.
        "condor_schedd" => None,
        "condor_dagman" => Some(ScheddChild::Dagman(Dagman {
            job: process.environment_variable("CONDOR_ID").ok().flatten(),
            owner: process.owner().map(|uid| context.user_names.name_of(uid)),
            started: os::now() - process.age()?,
            startup_delay: None,
            is_new: true,
        })),
        _ => Some(ScheddChild::Other),
    }
}

impl Dagman {
    /// Reads the DAGMan's submits of the last `seconds` from what is known of the queue.
    fn progress(&mut self, queue: &KnownQueue, seconds: f64) -> Fact<DagProgress> {
        let cluster = self
            .cluster()
            .ok_or("the DAGMan's job id is not in its environment")?;
        let submits = queue.dag_submits.get(&cluster).copied().unwrap_or(0);

        // The search goes through all clusters, so it is made only when it may find something new.
        let may_have_first_submit = self.is_new || submits > 0;
        let are_all_submits_known = self.started >= queue.knows_submits_since;
        if self.startup_delay.is_none() && may_have_first_submit && are_all_submits_known {
            self.startup_delay = self.find_startup_delay(cluster, queue);
        }
        self.is_new = false;

        Ok(DagProgress {
            startup_delay: self.startup_delay,
            seconds,
            submits,
        })
    }

    fn cluster(&self) -> Option<u32> {
        let job = self.job.as_ref()?;
        job.split('.').next()?.parse().ok()
    }

    fn find_startup_delay(&self, cluster: u32, queue: &KnownQueue) -> Option<f64> {
        let delay = queue.jobs.first_node_of(cluster)? - self.started;
        // A submit from before the start belongs to an earlier run of the same DAG.
        let is_of_this_run = delay > -SUBMIT_TIME_PRECISION_SECONDS;
        is_of_this_run.then_some(delay.max(0.0).round())
    }
}
