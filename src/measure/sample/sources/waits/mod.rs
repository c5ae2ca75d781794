//! Where the schedd's time goes, by looking at it often from the outside.

mod blockers;
mod clients;
mod files;
mod profiler;

use std::collections::{BTreeMap, HashMap};

use files::FileClassifier;
use profiler::{Profiler, Seen};
use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::layout::Paths;
use crate::measure::sample::redact::blank_reason;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Cause, Class, Redactor, Sample};
use crate::os::host::Fact;
use crate::os::host::call::Call;
use crate::os::host::mounts::Mount;
use crate::os::host::peers::Peer;

/// The rest of a sample's waits keep their cause, call, owner and mount, but not their path or
/// process.
const DETAILED_WAITS: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Waits {
    /// How many times we looked.
    pub looks: u64,
    pub spent: Vec<(Wait, f64)>,
    /// The part of the CPU time that fell between two calls on users' files.
    pub cpu_amid_job_logs: f64,
    /// Those that the waits name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<Mount>,
    /// The longest that ended since the sample before, or still lasts. `None` only in old
    /// recordings.
    pub stall: Option<Stall>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    pub class: Class,
    pub call: Call,
    /// For a client, the file that the client itself waits for.
    pub path: Option<String>,
    pub owner: Option<String>,
    /// Where it is not the one that goes with the class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mount: Option<String>,
    /// The program that it waits for, or the address of a peer on another host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<i32>,
}

/// A time in which the main loop did not turn, so that nobody else was served.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    pub seconds: f64,
    /// The largest parts of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spent: Vec<(Wait, f64)>,
}

impl Wait {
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

    pub fn caused_by(cause: Cause, class: Class, call: Call) -> Self {
        Self {
            cause: (cause != class.cause()).then_some(cause),
            ..Self::new(class, call)
        }
    }

    pub fn cause(&self) -> Cause {
        match (self.cause, self.class) {
            (Some(cause), _) => cause,
            (None, Class::Other) if self.path.is_some() => Cause::OtherFiles,
            (None, class) => class.cause(),
        }
    }
}

impl Waits {
    pub fn seconds(&self) -> f64 {
        self.spent.iter().map(|(_, seconds)| seconds).sum()
    }

    pub fn mount_of(&self, wait: &Wait) -> Option<&Mount> {
        self.mounts
            .iter()
            .find(|mount| mount.point.to_str() == wait.mount.as_deref())
    }
}

#[derive(Default)]
pub struct WaitSource {
    profiler: Option<Profiler>,
    paths: Paths,
}

impl Source for WaitSource {
    type Part = Waits;

    fn read(&mut self, context: &Context) -> Fact<Waits> {
        let schedd = context.schedd.clone()?;
        let profiler = match self.profiler.take() {
            Some(profiler) if profiler.process() == schedd => profiler,
            _ => Profiler::start(schedd, context.pace)?,
        };
        self.paths.refresh(context);
        let mut open_files = context.descriptors.iter().flat_map(|open| &open.files);
        let queue_log = open_files.find(|file| {
            self.paths.layout.file_class(&file.path.to_string_lossy()) == Some(Class::QueueLog)
        });
        let tally = profiler.take(queue_log.map(|file| file.descriptor));
        self.profiler = Some(profiler);

        let queue = context.queue.try_lock().ok();
        let name_of = |uid| context.user_names.of(uid);
        let mut files = FileClassifier::new(&mut self.paths, queue.as_deref(), &name_of);
        let spent = classify(&tally.seconds, &mut files, &name_of);
        let mut stall = Stall {
            seconds: tally.longest_stall.seconds,
            spent: Vec::new(),
        };
        if stall.seconds >= profiler::NOTABLE_STALL {
            stall.spent = classify(&tally.longest_stall.spent, &mut files, &name_of);
            stall.spent.truncate(DETAILED_WAITS);
        }
        let points: Vec<&str> = spent
            .iter()
            .chain(&stall.spent)
            .filter_map(|(wait, _)| wait.mount.as_deref())
            .collect();
        let mut mounts: Vec<Mount> = Vec::new();
        for mount in points.iter().filter_map(|point| self.paths.mount_of(point)) {
            if !mounts.contains(mount) {
                mounts.push(mount.clone());
            }
        }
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

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        let Some(waits) = blank_reason(&mut sample.waits) else {
            return;
        };
        let in_the_stall = waits.stall.iter_mut().flat_map(|stall| &mut stall.spent);
        for (wait, _) in waits.spent.iter_mut().chain(in_the_stall) {
            redactor.optional_path(&mut wait.path);
            redactor.optional_path(&mut wait.mount);
            redactor.optional_user(&mut wait.owner);
            wait.peer = wait.peer.as_deref().map(|peer| redactor.program(peer));
        }
        for mount in &mut waits.mounts {
            redactor.mount(mount);
        }
    }
}

/// The largest first.
fn classify(
    seconds: &HashMap<Seen, f64>,
    files: &mut FileClassifier,
    name_of: &dyn Fn(u32) -> String,
) -> Vec<(Wait, f64)> {
    let mut all: BTreeMap<Wait, f64> = BTreeMap::new();
    let mut closes = Vec::new();
    for (seen, seconds) in seconds {
        let (seen, blocker) = match seen {
            Seen::Behind(seen, blocker) => (&**seen, Some(blocker)),
            seen => (seen, None),
        };
        let mut wait = match seen {
            Seen::Behind(..) => Wait::new(Class::Other, Call::Other),
            Seen::Plain(cause, call) => Wait::caused_by(*cause, class_of(*cause), *call),
            Seen::File(call) => files.classify(call, *seconds),
            Seen::SlowPeer(call, client) => describe_client(*call, client, files, name_of),
            Seen::Close(close) => {
                closes.push((close, seconds));
                continue;
            }
        };
        if let Some(blocker) = blocker {
            wait.peer = Some(blocker.program.clone());
            wait.pid = Some(blocker.process.pid);
            wait.owner = Some(name_of(blocker.uid));
        }
        *all.entry(wait).or_default() += seconds;
    }
    // These come last, since the other calls tell which mounts are slow.
    for (close, seconds) in closes {
        for (wait, part) in files.classify_close(close) {
            *all.entry(wait).or_default() += seconds * part;
        }
    }
    let mut brief: BTreeMap<Wait, f64> = BTreeMap::new();
    for (rank, (wait, seconds)) in largest_first(all).into_iter().enumerate() {
        let cause = Some(wait.cause()).filter(|cause| *cause != wait.class.cause());
        let wait = if rank < DETAILED_WAITS {
            wait
        } else {
            Wait {
                path: None,
                pid: None,
                cause,
                ..wait
            }
        };
        *brief.entry(wait).or_default() += seconds;
    }
    largest_first(brief)
}

fn largest_first(seconds: BTreeMap<Wait, f64>) -> Vec<(Wait, f64)> {
    let mut waits: Vec<(Wait, f64)> = seconds.into_iter().collect();
    waits.sort_by(|one, other| other.1.total_cmp(&one.1));
    waits
}

fn class_of(cause: Cause) -> Class {
    match cause {
        Cause::Idle => Class::Idle,
        Cause::CpuOther => Class::Cpu,
        Cause::Clients | Cause::RoundTrips | Cause::NameLookups => Class::Network,
        _ => Class::Other,
    }
}

fn describe_client(
    call: Call,
    client: &clients::Client,
    files: &mut FileClassifier,
    name_of: &dyn Fn(u32) -> String,
) -> Wait {
    let mut wait = Wait::caused_by(Cause::Clients, Class::Network, call);
    match &client.peer {
        Peer::NameService(server) => {
            wait.cause = Some(Cause::NameLookups);
            wait.peer = Some(server.clone());
        }
        Peer::Remote(address) => wait.peer = Some(address.ip().to_string()),
        Peer::Local { uid, process } => {
            wait.owner = Some(name_of(*uid));
            wait.peer = client.program.clone();
            wait.pid = process.map(|process| process.pid);
        }
    }
    if let Some(path) = &client.waits_for {
        (wait.path, wait.mount) = files.locate(path);
    }
    wait
}
