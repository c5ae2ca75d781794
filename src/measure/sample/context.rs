//! What the sources know while a sample is taken.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Sample;
use super::known_queue::KnownQueue;
use super::user_names::UserNames;
use crate::htcondor::config::KnobValues;
use crate::htcondor::site::ScheddLocator;
use crate::htcondor::{Tools, Values};
use crate::os::host::Fact;
use crate::os::host::mounts::Mounts;
use crate::os::host::process::{Descriptors, Identity};

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// For a few seconds, looking hard.
    Brief,
    /// For days, costing little.
    Lasting,
}

#[derive(Clone)]
pub struct Context {
    pub tools: Tools,
    pub locator: ScheddLocator,
    /// The schedd's entry in DAEMON_LIST.
    pub daemon_name: String,
    pub pace: Pace,
    /// The time between two samples.
    pub interval: Duration,
    /// The files' values, with the running schedd's beside them.
    pub knob_values: Arc<KnobValues>,
    /// Places for the queue that the admin named.
    pub offered_folders: Vec<PathBuf>,
    pub execute_folders: Vec<PathBuf>,

    /// What the schedd last said of its knobs.
    pub running: Arc<Mutex<Values>>,
    /// The queue source holds this lock while it reads, which can be for ever. Others must only try
    /// it.
    pub queue: Arc<Mutex<KnownQueue>>,
    pub user_names: Arc<UserNames>,

    pub schedd: Fact<Identity>,
    pub descriptors: Fact<Descriptors>,
    pub mounts: Arc<Mounts>,
    /// If set, the schedd may be asked, and gets until then to answer.
    pub answer_by: Option<Instant>,
    /// Something has changed, so the schedd should be asked even if that is not due.
    pub wants_answer: bool,
    pub previous: Arc<Sample>,
    /// As far as the sources earlier in the list have filled it.
    pub sample: Sample,
}
