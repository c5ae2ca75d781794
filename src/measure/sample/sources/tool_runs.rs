//! Timing every run of `condor_submit` and `condor_q` on this host.
//!
//! fanotify reports after the fact that a program's file was executed, and later closed, so no user
//! waits for us.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use nix::errno::Errno;
use nix::fcntl::AT_FDCWD;
use nix::sys::fanotify::{EventFFlags, Fanotify, InitFlags, MarkFlags, MaskFlags};
use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::redact::blank_reason;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Redactor, Sample};
use crate::os;
use crate::os::host;
use crate::os::host::process::Identity;
use crate::os::host::{Fact, process};

/// For one user and one sample. More runs are thinned out evenly.
const MAX_TIMES: usize = 200;
/// Between two samples, should those stop coming.
const MAX_RUNS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    Submit,
    Query,
}

impl Tool {
    pub fn program(self) -> &'static str {
        match self {
            Self::Submit => "condor_submit",
            Self::Query => "condor_q",
        }
    }
}

/// One user's runs of one tool since the sample before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolRuns {
    pub tool: Tool,
    pub user: String,
    /// Of those that ended.
    pub count: usize,
    /// From the shortest to the longest.
    pub seconds: Vec<f64>,
    /// The age of the oldest that has not ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub still_running: Option<f64>,
}

#[derive(Default)]
pub struct ToolTimer {
    watches: Vec<Watch>,
}

struct Watch {
    tool: Tool,
    group: Arc<Fanotify>,
    runs: Arc<Mutex<Runs>>,
}

#[derive(Default)]
struct Runs {
    /// By process id: the user id and the start.
    started: HashMap<i32, (u32, f64)>,
    /// The user id and the seconds taken.
    ended: Vec<(u32, f64)>,
}

impl Source for ToolTimer {
    type Part = Vec<ToolRuns>;

    fn read(&mut self, context: &Context) -> Fact<Vec<ToolRuns>> {
        if self.watches.is_empty() {
            let start = |tool: Tool| Watch::start(tool, &context.tools.program(tool.program()));
            self.watches = vec![start(Tool::Submit)?, start(Tool::Query)?];
            self.note_earlier_starts();
        }
        let mut all = Vec::new();
        for watch in &self.watches {
            // An upgrade replaces the program's file.
            mark(&watch.group, &context.tools.program(watch.tool.program()))?;
            all.extend(watch.take(context));
        }
        Ok(all)
    }

    fn store(runs: Fact<Vec<ToolRuns>>, sample: &mut Sample) {
        sample.tool_runs = runs;
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        for runs in blank_reason(&mut sample.tool_runs).into_iter().flatten() {
            runs.user = redactor.user(&runs.user);
        }
    }
}

impl ToolTimer {
    /// Without these, a short window would miss just the slowest runs.
    fn note_earlier_starts(&self) {
        for run in process::named(|name| {
            self.watches
                .iter()
                .any(|watch| watch.tool.program() == name)
        }) {
            let watch = self
                .watches
                .iter()
                .find(|watch| run.name().as_deref() == Some(watch.tool.program()));
            if let (Some(watch), Some(user), Some(age)) = (watch, real_user(run.pid), run.age()) {
                os::lock(&watch.runs)
                    .started
                    .entry(run.pid)
                    .or_insert((user, os::now() - age));
            }
        }
    }
}

impl Watch {
    fn start(tool: Tool, program: &Path) -> Fact<Self> {
        let group = Fanotify::init(
            InitFlags::FAN_CLOEXEC,
            EventFFlags::O_RDONLY | EventFFlags::O_CLOEXEC,
        );
        let group = Arc::new(group.map_err(|error| match error {
            Errno::EPERM => host::refusal("CAP_SYS_ADMIN"),
            other => format!("this kernel gives no fanotify ({other})"),
        })?);
        let mut magic = [0; 2];
        let _ = os::files::open_plain(program).and_then(|mut file| file.read_exact(&mut magic));
        if magic == *b"#!" {
            return Err(format!(
                "{} on PATH is a script. Put HTCondor's own programs first",
                tool.program()
            ));
        }
        mark(&group, program)?;
        let runs = Arc::default();
        let reader = group.clone();
        let shared = Arc::downgrade(&runs);
        thread::Builder::new()
            .spawn(move || listen(&reader, &shared))
            .map_err(|error| error.to_string())?;
        Ok(Self { tool, group, runs })
    }

    fn take(&self, context: &Context) -> Vec<ToolRuns> {
        let mut by_user: BTreeMap<u32, (Vec<f64>, Option<f64>)> = BTreeMap::new();
        let ended = std::mem::take(&mut os::lock(&self.runs).ended);
        for (user, seconds) in ended {
            by_user
                .entry(user)
                .or_default()
                .0
                .push((seconds * 1e4).round() / 1e4);
        }
        os::lock(&self.runs).started.retain(|pid, (user, started)| {
            let age = os::now() - *started;
            let is_running = Identity::of(*pid).is_some();
            if is_running {
                let oldest = &mut by_user.entry(*user).or_default().1;
                *oldest = Some(oldest.unwrap_or(0.0).max(age));
            }
            // The end of one that has only just exited may still be on its way.
            is_running || age < 60.0
        });
        let described = by_user
            .into_iter()
            .map(|(user, (mut seconds, still_running))| {
                let count = seconds.len();
                seconds.sort_by(|one, other| other.total_cmp(one));
                let seconds = seconds
                    .into_iter()
                    .step_by(count.div_ceil(MAX_TIMES).max(1))
                    .rev()
                    .collect();
                ToolRuns {
                    tool: self.tool,
                    user: context.user_names.of(user),
                    count,
                    seconds,
                    still_running,
                }
            });
        described.collect()
    }
}

fn mark(group: &Fanotify, program: &Path) -> Fact<()> {
    let events = MaskFlags::FAN_OPEN_EXEC | MaskFlags::FAN_CLOSE_NOWRITE;
    group
        .mark(MarkFlags::FAN_MARK_ADD, events, AT_FDCWD, Some(program))
        .map_err(|error| {
            format!("fanotify cannot watch HTCondor's tools here ({error}). It needs Linux 5.0")
        })
}

/// The user of a run, unless it is one of condor-tune's own probes and trials.
fn real_user(pid: i32) -> Option<u32> {
    let parent = process::parent_of(pid)?;
    let is_ours =
        parent.cast_unsigned() == std::process::id() || process::name_of(parent)? == "condor-tune";
    if is_ours { None } else { process::user_of(pid) }
}

/// Ends at the first event after the watch was dropped.
fn listen(group: &Fanotify, runs: &Weak<Mutex<Runs>>) -> Option<()> {
    loop {
        let events = match group.read_events() {
            Err(Errno::EINTR) => continue,
            events => events.ok()?,
        };
        let now = os::now();
        let runs = runs.upgrade()?;
        let mut runs = os::lock(&runs);
        for event in events {
            if event.mask().contains(MaskFlags::FAN_OPEN_EXEC) {
                match real_user(event.pid()) {
                    Some(user) => runs.started.insert(event.pid(), (user, now)),
                    None => runs.started.remove(&event.pid()),
                };
            }
            // One that started and ended while we were not running has no time that we could tell.
            if event.mask().contains(MaskFlags::FAN_CLOSE_NOWRITE)
                && let Some((user, started)) = runs.started.remove(&event.pid())
                && started < now
                && runs.ended.len() < MAX_RUNS
            {
                runs.ended.push((user, now - started));
            }
        }
    }
}
