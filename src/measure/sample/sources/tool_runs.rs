//! Timing every run of `condor_submit` and `condor_q` on this host.
//!
//! fanotify reports when a program's file is executed, and when it is closed again. It reports both
//! after the fact, so no user ever waits for condor-tune.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use nix::errno::Errno;
use nix::fcntl::AT_FDCWD;
use nix::sys::fanotify::{EventFFlags, Fanotify, FanotifyEvent, InitFlags, MarkFlags, MaskFlags};
use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::Source;
use crate::measure::sample::{Pace, Sample};
use crate::os;
use crate::os::host;
use crate::os::host::process::Identity;
use crate::os::host::{Fact, process};

/// The most durations that a sample stores for one user and tool. Of more, an even selection is
/// stored.
const MAX_DURATIONS: usize = 200;
/// Timing a run costs about 0.2 ms of CPU. So a watch without an end times only this many between
/// two samples.
const MAX_TIMED_RUNS: usize = 16;
/// The most finished runs that are kept between two samples, in case the samples stop.
const MAX_FINISHED_RUNS: usize = 100_000;
/// Durations are rounded to a tenth of a millisecond, which keeps recordings small.
const DURATION_STEPS_PER_SECOND: f64 = 1e4;
/// A run whose process is gone is remembered up to this age, because the event of its end may still
/// be on its way.
const MAX_EXITED_RUN_AGE_SECONDS: f64 = 60.0;

/// One of HTCondor's tools whose runs are timed.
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

    /// Returns how many runs are timed between two samples, if that is limited.
    fn allowance(self, pace: Pace) -> Option<usize> {
        match (pace, self) {
            // Only these runs tell who is behind a storm of queries. The queue log counts submits.
            (Pace::Brief, _) | (Pace::Continuous, Self::Query) => None,
            (Pace::Sparse, _) | (Pace::Continuous, Self::Submit) => Some(MAX_TIMED_RUNS),
        }
    }
}

/// One user's runs of one tool since the previous sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolRuns {
    pub tool: Tool,
    pub user: String,
    /// The number of timed runs that finished. Only a brief watch times every run.
    pub count: usize,
    /// The durations of those runs, or of an even selection, from the shortest to the longest.
    pub seconds: Vec<f64>,
    /// The age in seconds of the oldest run that has not finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub still_running: Option<f64>,
}

/// Times the runs of the tools with fanotify.
#[derive(Default)]
pub struct ToolRunSource {
    /// A timer for each tool. It is empty until all timers could be started.
    timers: Vec<ToolTimer>,
}

/// Times the runs of one tool, with a thread that reads fanotify's events.
struct ToolTimer {
    tool: Tool,
    fanotify: Arc<Fanotify>,
    runs: Arc<Mutex<TrackedRuns>>,
}

/// The runs that a timer's thread has seen.
#[derive(Default)]
struct TrackedRuns {
    /// The runs that have not finished, by PID.
    started: HashMap<i32, StartedRun>,
    /// The runs that have finished since the previous sample.
    finished: Vec<FinishedRun>,
    /// How many more runs may be timed until the next sample, if that is limited.
    allowance: Option<usize>,
}

/// A run of which only the start was seen so far.
struct StartedRun {
    uid: u32,
    time: f64,
}

/// A run of which both the start and the end were seen.
struct FinishedRun {
    uid: u32,
    seconds: f64,
}

/// One user's runs, while they are collected for a sample.
#[derive(Default)]
struct RunsOfUser {
    durations: Vec<f64>,
    oldest_unfinished_age: Option<f64>,
}

impl Source for ToolRunSource {
    type Part = Vec<ToolRuns>;

    fn read(&mut self, context: &Context) -> Fact<Vec<ToolRuns>> {
        let path_of = |tool: Tool| context.tools.program(tool.program());
        if self.timers.is_empty() {
            self.timers = vec![
                ToolTimer::start(Tool::Submit, &path_of(Tool::Submit))?,
                ToolTimer::start(Tool::Query, &path_of(Tool::Query))?,
            ];
            self.add_runs_in_progress();
        }

        let mut all_runs = Vec::new();
        for timer in &self.timers {
            all_runs.extend(timer.take_runs(context));
            os::lock(&timer.runs).allowance = timer.tool.allowance(context.pace);
            // The mark is renewed each time. An upgrade replaces the program's file, and the thread
            // removes the mark when its allowance is used up.
            mark(&timer.fanotify, &path_of(timer.tool))?;
        }
        Ok(all_runs)
    }

    fn store(runs: Fact<Vec<ToolRuns>>, sample: &mut Sample) {
        sample.tool_runs = runs;
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        redact_reason(&mut sample.tool_runs);
        if let Ok(all_runs) = &mut sample.tool_runs {
            for runs in all_runs {
                runs.user = placeholders.user(&runs.user);
            }
        }
    }
}

impl ToolRunSource {
    /// Adds the runs that started before the timers did. Without them, a short window would miss
    /// exactly the slowest runs.
    fn add_runs_in_progress(&self) {
        for run in process::named(|name| self.timer_for(name).is_some()) {
            if let Some(name) = run.name()
                && let Some(timer) = self.timer_for(&name)
                && let Some(uid) = user_of_real_run(run.pid)
                && let Some(age) = run.age()
            {
                let mut runs = os::lock(&timer.runs);
                let time = os::now() - age;
                runs.started
                    .entry(run.pid)
                    .or_insert(StartedRun { uid, time });
            }
        }
    }

    fn timer_for(&self, program: &str) -> Option<&ToolTimer> {
        self.timers
            .iter()
            .find(|timer| timer.tool.program() == program)
    }
}

impl ToolTimer {
    /// Starts to time the runs of the file `program`.
    fn start(tool: Tool, program: &Path) -> Fact<Self> {
        let fanotify = Arc::new(init_fanotify()?);
        if is_script(program) {
            return Err(format!(
                "{} on PATH is a script. Put HTCondor's own programs first on PATH",
                tool.program()
            ));
        }
        mark(&fanotify, program)?;

        let runs = Arc::default();
        let thread_fanotify = fanotify.clone();
        let thread_runs = Arc::downgrade(&runs);
        thread::Builder::new()
            .spawn(move || read_events(&thread_fanotify, &thread_runs))
            .map_err(|error| error.to_string())?;
        Ok(Self {
            tool,
            fanotify,
            runs,
        })
    }

    /// Returns each user's runs since the last call.
    fn take_runs(&self, context: &Context) -> Vec<ToolRuns> {
        let mut by_uid: BTreeMap<u32, RunsOfUser> = BTreeMap::new();

        let finished = std::mem::take(&mut os::lock(&self.runs).finished);
        for run in finished {
            let steps = (run.seconds * DURATION_STEPS_PER_SECOND).round();
            let runs = by_uid.entry(run.uid).or_default();
            runs.durations.push(steps / DURATION_STEPS_PER_SECOND);
        }
        os::lock(&self.runs).check_unfinished(&mut by_uid);

        let mut all_runs = Vec::new();
        for (uid, runs) in by_uid {
            all_runs.push(ToolRuns {
                tool: self.tool,
                user: context.user_names.name_of(uid),
                count: runs.durations.len(),
                seconds: select_evenly(runs.durations),
                still_running: runs.oldest_unfinished_age,
            });
        }
        all_runs
    }
}

impl TrackedRuns {
    /// Takes in one event from fanotify. An event can report both a start and an end.
    fn add_event(&mut self, event: &FanotifyEvent, now: f64) {
        let pid = event.pid();
        if event.mask().contains(MaskFlags::FAN_OPEN_EXEC) {
            if self.allowance != Some(0)
                && let Some(uid) = user_of_real_run(pid)
            {
                self.started.insert(pid, StartedRun { uid, time: now });
                self.allowance = self.allowance.map(|runs| runs - 1);
            } else {
                self.started.remove(&pid);
            }
        }

        if event.mask().contains(MaskFlags::FAN_CLOSE_NOWRITE)
            && let Some(run) = self.started.remove(&pid)
        {
            // If the start and the end were read together, the time between them is unknown.
            let is_duration_known = run.time < now;
            if is_duration_known && self.finished.len() < MAX_FINISHED_RUNS {
                self.finished.push(FinishedRun {
                    uid: run.uid,
                    seconds: now - run.time,
                });
            }
        }
    }

    /// Notes the age of each user's oldest unfinished run, and forgets old runs whose process is
    /// gone.
    fn check_unfinished(&mut self, by_uid: &mut BTreeMap<u32, RunsOfUser>) {
        self.started.retain(|pid, run| {
            let age = os::now() - run.time;
            let is_running = Identity::of(*pid).is_some();
            if is_running {
                let oldest = &mut by_uid.entry(run.uid).or_default().oldest_unfinished_age;
                *oldest = Some(oldest.unwrap_or(0.0).max(age));
            }
            is_running || age < MAX_EXITED_RUN_AGE_SECONDS
        });
    }
}

/// Sorts durations from the shortest to the longest, and keeps at most [`MAX_DURATIONS`] evenly
/// spaced ones. The longest is always kept.
fn select_evenly(mut durations: Vec<f64>) -> Vec<f64> {
    let step = durations.len().div_ceil(MAX_DURATIONS).max(1);
    durations.sort_by(|one, other| other.total_cmp(one));
    durations.into_iter().step_by(step).rev().collect()
}

fn init_fanotify() -> Fact<Fanotify> {
    let file_flags = EventFFlags::O_RDONLY | EventFFlags::O_CLOEXEC;
    match Fanotify::init(InitFlags::FAN_CLOEXEC, file_flags) {
        Ok(fanotify) => Ok(fanotify),
        Err(Errno::EPERM) => Err(host::missing_privilege_reason("CAP_SYS_ADMIN")),
        Err(error) => Err(format!("fanotify is not available on this host ({error})")),
    }
}

/// Asks fanotify to report each execution and each close of `program`.
fn mark(fanotify: &Fanotify, program: &Path) -> Fact<()> {
    let events = MaskFlags::FAN_OPEN_EXEC | MaskFlags::FAN_CLOSE_NOWRITE;
    let marked = fanotify.mark(MarkFlags::FAN_MARK_ADD, events, AT_FDCWD, Some(program));
    marked.map_err(|error| {
        format!(
            "fanotify cannot watch HTCondor's tools here ({error}). It needs Linux 5.0 or later"
        )
    })
}

/// Tells whether a program starts with `#!`. A script's file is not open for just as long as the
/// script runs, so it cannot be timed.
fn is_script(program: &Path) -> bool {
    let Ok(mut file) = os::files::open_regular(program) else {
        return false;
    };
    let mut start = [0; 2];
    file.read_exact(&mut start).is_ok() && start == *b"#!"
}

/// Returns the user of a run, unless the run is part of condor-tune's own probes and trials.
fn user_of_real_run(pid: i32) -> Option<u32> {
    let parent = process::parent_of(pid)?;
    let is_from_this_process = parent.cast_unsigned() == std::process::id();
    if is_from_this_process || process::name_of(parent)? == "condor-tune" {
        return None;
    }
    process::user_of(pid)
}

/// Passes fanotify's events to `runs`. It returns at the first event after the timer was dropped.
fn read_events(fanotify: &Fanotify, runs: &Weak<Mutex<TrackedRuns>>) {
    loop {
        let events = match fanotify.read_events() {
            Ok(events) => events,
            Err(Errno::EINTR) => continue,
            Err(_) => return,
        };
        let now = os::now();

        let Some(runs) = runs.upgrade() else {
            return;
        };
        let mut runs = os::lock(&runs);
        for event in events {
            runs.add_event(&event, now);
        }
        if runs.allowance == Some(0) && runs.started.is_empty() {
            // If this fails, the events only keep coming.
            let _ = fanotify.mark(
                MarkFlags::FAN_MARK_FLUSH,
                MaskFlags::empty(),
                AT_FDCWD,
                None::<&Path>,
            );
        }
    }
}
