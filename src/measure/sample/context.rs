//! What the sources are told while a sample is taken.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Sample;
use super::known_queue::KnownQueue;
use super::user_names::UserNames;
use crate::htcondor::config::KnobValues;
use crate::htcondor::site::ScheddLocator;
use crate::htcondor::{ExpandedValues, Tools};
use crate::os::host::Fact;
use crate::os::host::mounts::Mounts;
use crate::os::host::process::{Descriptors, Identity};

/// How long sampling will go on, which decides how much it may cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// Sampling takes a few seconds and is as detailed as possible, as for `status` and `advise`.
    Brief,
    /// Sampling may run for days and must cost little, as for the dashboard and `record`.
    Continuous,
    /// Sampling runs all the time and only has to notice trouble, as for a store.
    Sparse,
}

/// Everything that a source may use for its read.
///
/// A source that is overdue keeps an old copy, but what is behind a mutex is shared by all copies.
#[derive(Clone)]
pub struct Context {
    // These change seldom or never.
    pub tools: Tools,
    pub locator: ScheddLocator,
    /// The schedd's entry in `DAEMON_LIST`.
    pub daemon_name: String,
    pub pace: Pace,
    /// The time between two samples.
    pub interval: Duration,
    /// The knobs' values in the config files, together with those of the running schedd.
    pub knob_values: Arc<KnobValues>,
    /// The directories that the admin named as places for the queue.
    pub offered_dirs: Vec<PathBuf>,
    /// The directories that a startd on this host empties.
    pub execute_dirs: Vec<PathBuf>,
    /// Gets a sample with nothing but the schedd's first answer, as soon as that has come.
    pub on_first_answer: Option<Arc<dyn Fn(Sample) + Send + Sync>>,

    // The sources update these.
    /// The knobs' values as the running schedd last reported them.
    pub running_values: Arc<Mutex<ExpandedValues>>,
    /// What is known from the queue log. The queue log's source holds the lock while it reads,
    /// which can be for ever, so other sources must use `try_lock`.
    pub known_queue: Arc<Mutex<KnownQueue>>,
    pub user_names: Arc<UserNames>,

    // The sampler sets these for each sample.
    /// The schedd's process.
    pub schedd: Fact<Identity>,
    /// The files that the schedd has open.
    pub descriptors: Fact<Descriptors>,
    pub mounts: Arc<Mounts>,
    /// Until when this sample waits for the schedd to answer a query. `None` if it does not wait.
    pub answer_deadline: Option<Instant>,
    /// Whether something has changed, so that the schedd should be queried even if no query is due.
    pub force_query: bool,
    pub previous: Arc<Sample>,
    /// The sample that is being taken, as far as the earlier sources have filled it.
    pub sample: Sample,
}
