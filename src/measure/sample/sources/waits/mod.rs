//! Where the schedd's time goes, found by looking at its current system call many times a second.
//!
//! The `profiler` thread makes each look, with the help of `clients` and `blockers`. It describes
//! the look with the types in `observed`, and adds it to a `tally`. Once per sample, `classify` and
//! `files` turn that tally into [`Wait`]s. The slower work, such as resolving paths and user names,
//! is left to that last step.

mod blockers;
mod classify;
mod clients;
mod files;
mod observed;
mod profiler;
mod tally;

use classify::{MAX_DETAILED_WAITS, classify};
use files::FileClassifier;
use profiler::Profiler;
use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::path_resolver::PathResolver;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::Source;
use crate::measure::sample::{Cause, Class, Sample};
use crate::os::host::Fact;
use crate::os::host::call::Call;
use crate::os::host::mounts::Mount;

/// Of a stall that is shorter than this, only the length is stored.
const MIN_DETAILED_STALL_SECONDS: f64 = 0.5;

/// What the schedd spent its time on since the previous sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Waits {
    /// How many times the profiler looked at the schedd.
    pub looks: u64,
    /// Each kind of wait with its seconds, the longest first. CPU time and idle time are included.
    pub spent: Vec<(Wait, f64)>,
    /// The seconds of CPU time that fell between two calls on users' files.
    pub cpu_amid_job_logs: f64,
    /// The mounts that the waits name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<Mount>,
    /// The longest stall that ended since the previous sample, or still lasts. It is `None` only in
    /// old recordings.
    pub stall: Option<SampledStall>,
}

/// One thing that the schedd was seen to wait for or to do, such as an fsync of the queue log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    pub class: Class,
    pub call: Call,
    /// The real path of the file. In a wait for a client, it is the file that the client itself
    /// waits for.
    pub path: Option<String>,
    /// The user to whom the file, the client or the blocking process belongs.
    pub owner: Option<String>,
    /// The cause, if it is not the usual one for the class. [`Wait::cause`] gives it in all cases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The mount point of the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mount: Option<String>,
    /// The program that the schedd waits for, or the address of a peer on another host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// The PID of that program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<i32>,
}

/// A time in which the schedd did not return to its main loop, so that it served nobody else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SampledStall {
    pub seconds: f64,
    /// The longest waits within the stall, with their seconds. It is empty for a short stall.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spent: Vec<(Wait, f64)>,
}

impl Wait {
    /// Makes a wait of which only the class and the call are known.
    pub fn new(class: Class, call: Call) -> Self {
        Self {
            class,
            call,
            path: None,
            owner: None,
            cause: None,
            mount: None,
            peer: None,
            pid: None,
        }
    }

    /// Makes a wait whose cause may differ from the usual one for its class.
    pub fn caused_by(cause: Cause, class: Class, call: Call) -> Self {
        let mut wait = Self::new(class, call);
        wait.set_cause(cause);
        wait
    }

    /// Returns the part of the time budget that the wait belongs to.
    pub fn cause(&self) -> Cause {
        if let Some(cause) = self.cause {
            return cause;
        }
        if self.class == Class::Other && self.path.is_some() {
            return Cause::OtherFiles;
        }
        self.class.cause()
    }

    /// Sets the cause. The usual one for the class is not stored.
    fn set_cause(&mut self, cause: Cause) {
        let is_usual = cause == self.class.cause();
        self.cause = if is_usual { None } else { Some(cause) };
    }

    /// Removes the path and the PID, so that similar waits become equal. The cause stays the same.
    fn remove_details(&mut self) {
        self.set_cause(self.cause());
        self.path = None;
        self.pid = None;
    }

    fn redact(&mut self, placeholders: &mut Placeholders) {
        placeholders.redact_optional_path(&mut self.path);
        placeholders.redact_optional_path(&mut self.mount);
        placeholders.redact_optional_user(&mut self.owner);
        if let Some(peer) = &mut self.peer {
            *peer = placeholders.program(peer);
        }
    }
}

impl Waits {
    /// Returns the total time for which the schedd was observed.
    pub fn seconds(&self) -> f64 {
        self.spent.iter().map(|(_, seconds)| seconds).sum()
    }

    /// Finds the mount that one of the waits names.
    pub fn mount_of(&self, wait: &Wait) -> Option<&Mount> {
        let point = wait.mount.as_deref();
        self.mounts
            .iter()
            .find(|mount| mount.point.to_str() == point)
    }
}

/// Keeps a profiler running for the schedd's current process, and classifies what it has seen.
#[derive(Default)]
pub struct WaitSource {
    profiler: Option<Profiler>,
    resolver: PathResolver,
}

impl Source for WaitSource {
    type Part = Waits;

    fn read(&mut self, context: &Context) -> Fact<Waits> {
        let schedd = context.schedd.clone()?;
        // A schedd that has restarted gets a new profiler.
        let profiler = match self.profiler.take() {
            Some(profiler) if profiler.process() == schedd => profiler,
            _ => Profiler::start(schedd, context.pace)?,
        };
        self.resolver
            .refresh(&context.knob_values, &context.mounts, &context.previous);
        let tally = profiler.take_tally(context.pace, self.queue_log_descriptor(context));
        self.profiler = Some(profiler);

        let queue = context.known_queue.try_lock().ok();
        let user_name = |uid| context.user_names.name_of(uid);
        let mut files = FileClassifier::new(&mut self.resolver, queue.as_deref(), &user_name);
        let spent = classify(&tally.spent, &mut files, &user_name);

        let mut stall = SampledStall {
            seconds: tally.longest_stall.seconds,
            spent: Vec::new(),
        };
        if stall.seconds >= MIN_DETAILED_STALL_SECONDS {
            stall.spent = classify(&tally.longest_stall.spent, &mut files, &user_name);
            stall.spent.truncate(MAX_DETAILED_WAITS);
        }

        let mounts = self.mounts_of(spent.iter().chain(&stall.spent));
        Ok(Waits {
            looks: tally.looks,
            spent,
            cpu_amid_job_logs: tally.cpu_amid_job_logs,
            mounts,
            stall: Some(stall),
        })
    }

    fn store(waits: Fact<Waits>, sample: &mut Sample) {
        sample.waits = waits;
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        redact_reason(&mut sample.waits);
        let Ok(waits) = &mut sample.waits else {
            return;
        };

        for (wait, _) in &mut waits.spent {
            wait.redact(placeholders);
        }
        if let Some(stall) = &mut waits.stall {
            for (wait, _) in &mut stall.spent {
                wait.redact(placeholders);
            }
        }
        for mount in &mut waits.mounts {
            placeholders.redact_mount(mount);
        }
    }
}

impl WaitSource {
    /// Finds the descriptor through which the schedd writes its queue log.
    fn queue_log_descriptor(&self, context: &Context) -> Option<i32> {
        for file in &context.descriptors.as_ref().ok()?.files {
            let class = self
                .resolver
                .layout
                .file_class(&file.path.to_string_lossy());
            if class == Some(Class::QueueLog) {
                return Some(file.descriptor);
            }
        }
        None
    }

    /// Lists the mounts that the waits name, each of them once.
    fn mounts_of<'a>(&self, spent: impl Iterator<Item = &'a (Wait, f64)>) -> Vec<Mount> {
        let mut mounts = Vec::new();
        for (wait, _) in spent {
            if let Some(point) = &wait.mount
                && let Some(mount) = self.resolver.mount_of(point)
                && !mounts.contains(mount)
            {
                mounts.push(mount.clone());
            }
        }
        mounts
    }
}
