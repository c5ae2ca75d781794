//! The DAGMans that run as children of the schedd. Their submits are taken from the queue log,
//! since their own logs can be on any user's mount, in any format.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::known_queue::KnownQueue;
use crate::measure::sample::redact::blank_reason;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Redactor, Sample};
use crate::os;
use crate::os::host::Fact;
use crate::os::host::process::Identity;

const MAX_DAGS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dag {
    pub pid: i32,
    pub job: Option<String>,
    pub owner: Option<String>,
    pub progress: Fact<DagProgress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DagProgress {
    /// From its start to its first submit.
    pub startup_delay: Option<f64>,
    pub seconds: f64,
    pub submits: u64,
}

#[derive(Default)]
pub struct Dags {
    /// `None` for a child that is something else, such as a shadow.
    children: HashMap<i32, Option<Dagman>>,
}

struct Dagman {
    job: Option<String>,
    owner: Option<String>,
    started: f64,
    startup_delay: Option<f64>,
    is_new: bool,
}

impl Source for Dags {
    type Part = Vec<Dag>;

    fn read(&mut self, context: &Context) -> Fact<Vec<Dag>> {
        let mut known = std::mem::take(&mut self.children);
        for pid in context.schedd.clone()?.children() {
            if let Some(child) = known.remove(&pid).or_else(|| identify(pid, context)) {
                self.children.insert(pid, child);
            }
        }
        let queue = context
            .queue
            .try_lock()
            .map_err(|_| "the queue log is still being read".to_owned());
        let mut dags = Vec::new();
        for (pid, dagman) in &mut self.children {
            let Some(dagman) = dagman else { continue };
            let progress = match (&context.sample.queue, &queue) {
                (Ok(activity), Ok(queue)) => dagman.progress(queue, activity.seconds),
                (Err(reason), _) | (_, Err(reason)) => Err(reason.clone()),
            };
            dags.push(Dag {
                pid: *pid,
                job: dagman.job.clone(),
                owner: dagman.owner.clone(),
                progress,
            });
        }
        dags.sort_by_key(|dag| dag.pid);
        dags.truncate(MAX_DAGS);
        Ok(dags)
    }

    fn store(dags: Fact<Vec<Dag>>, sample: &mut Sample) {
        sample.dags = dags.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        for dag in &mut sample.dags {
            redactor.optional_user(&mut dag.owner);
            blank_reason(&mut dag.progress);
        }
    }
}

/// `None` for a child that has been forked, and is not yet what it will be.
fn identify(pid: i32, context: &Context) -> Option<Option<Dagman>> {
    let process = Identity::of(pid)?;
    match process.name()?.as_str() {
        "condor_schedd" => None,
        "condor_dagman" => Some(Some(Dagman {
            job: process.variable("CONDOR_ID").ok().flatten(),
            owner: process.owner().map(|uid| context.user_names.of(uid)),
            started: os::now() - process.age()?,
            startup_delay: None,
            is_new: true,
        })),
        _ => Some(None),
    }
}

impl Dagman {
    fn progress(&mut self, queue: &KnownQueue, seconds: f64) -> Fact<DagProgress> {
        let cluster = self
            .job
            .as_ref()
            .and_then(|job| job.split('.').next()?.parse().ok());
        let cluster: u32 = cluster.ok_or("its job id is not in its environment")?;
        let submits = queue.dag_submits.get(&cluster).copied().unwrap_or(0);
        let is_worth_a_search = std::mem::take(&mut self.is_new) || submits > 0;
        if self.startup_delay.is_none()
            && is_worth_a_search
            && self.started >= queue.knows_submits_since
        {
            // Submits of an earlier run of this DAG do not count. The log has whole seconds.
            let delay = queue
                .jobs
                .first_node_of(cluster)
                .map(|first| first - self.started);
            self.startup_delay = delay
                .filter(|delay| *delay > -1.0)
                .map(|delay| delay.max(0.0).round());
        }
        Ok(DagProgress {
            startup_delay: self.startup_delay,
            seconds,
            submits,
        })
    }
}
