//! Querying the schedd for its counters and its knobs' values, which also shows whether it answers.
//!
//! A query starts one of HTCondor's tools, so not every sample makes one.

mod runner;

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use runner::{MAX_COUNTERS_TIME, PendingRequest, QueryEvent, QueryRunner};

use crate::htcondor::Counters;
use crate::htcondor::site::ScheddNotRunning;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::Placeholders;
use crate::measure::sample::source::{FILE_TIMEOUT, Source};
use crate::measure::sample::{Pace, Sample, ScheddState};
use crate::os::host::{Fact, syscall};
use crate::os::units;
use crate::{htcondor, os};

/// While /proc shows that the schedd is fine, there is one query for this many samples.
const SAMPLES_PER_QUERY: u32 = 4;
/// With a long interval between samples, a query is due after this time instead.
const MAX_QUERY_INTERVAL: Duration = Duration::from_secs(12);
const MAX_SPARSE_QUERY_INTERVAL: Duration = Duration::from_secs(15);
/// The first queries are made without a pause, because rates need two sets of counters.
const IMMEDIATE_QUERIES: usize = 2;
/// After a stall of this length the schedd is queried at once, to see whether it still answers.
const LONG_STALL_SECONDS: f64 = 1.0;
/// Stalls of these lengths show a main loop that turns, but slowly. A query needs several turns.
const SLOW_TURN_SECONDS: Range<f64> = 0.2..4.0;
/// How long a schedd with such turns has for its answer.
const MAX_SLOW_ANSWER_TIME: Duration = Duration::from_secs(10);

/// How long the last counters may be reused while the schedd is idle.
const MAX_CARRY_SECONDS: f64 = 45.0;
/// The CPU time below which a schedd counts as idle. Its timers use less than this, and serving any
/// client uses more.
const MAX_IDLE_CPU_NANOSECONDS: u64 = 1_000_000;
/// The schedd's CPU time must be read this soon after an answer. A later reading could hide work
/// that was done in between.
const MAX_CPU_READ_DELAY_SECONDS: f64 = 0.2;

/// The time that a read gets beyond the deadline for the answer, for a host that is slow to run its
/// thread.
const DEADLINE_MARGIN: Duration = FILE_TIMEOUT.saturating_mul(4);

/// What the queries contribute to one sample.
pub struct QueryResult {
    state: ScheddState,
    trouble: Option<String>,
    counters: Option<Counters>,
}

/// Decides when to query the schedd, and judges its state by the answers. At most one query runs at
/// a time.
#[derive(Default)]
pub struct QuerySource {
    running_query: Option<RunningQuery>,
    /// The query's thread has the real runner while it works, and this is then an empty one.
    runner: QueryRunner,
    queries_started: usize,
    /// When a query was last started, or was replaced by reusing the last counters.
    last_queried: Option<Instant>,
    state: ScheddState,
    /// Why the state is not `Ok`.
    trouble: Option<String>,
    last_answer: Option<LastAnswer>,
}

/// A query whose thread has not finished.
struct RunningQuery {
    events: Receiver<QueryEvent>,
    request: PendingRequest,
}

/// The counters that the schedd sent last.
struct LastAnswer {
    counters: Counters,
    /// The schedd's CPU time at that moment, if it could be read in time.
    cpu_nanoseconds: Option<u64>,
}

impl Source for QuerySource {
    type Part = QueryResult;
    const LOCAL_ONLY: bool = false;

    fn read(&mut self, context: &Context) -> Fact<QueryResult> {
        // An answer may have arrived since the previous sample.
        let mut counters = self.receive(context, Instant::now());

        if self.should_query(context) {
            self.last_queried = Some(Instant::now());
            match self.carried_counters(context) {
                Some(carried) => counters = Some(carried),
                None => self.start_query(context),
            }
        }

        if let Some(deadline) = context.answer_deadline
            && let Some(newer) = self.receive(context, deadline)
        {
            counters = Some(newer);
        }
        self.note_if_overdue(context);

        Ok(QueryResult {
            state: self.state,
            trouble: self.trouble.clone(),
            counters,
        })
    }

    fn store(result: Fact<QueryResult>, sample: &mut Sample) {
        match result {
            Ok(result) => {
                sample.state = result.state;
                sample.trouble = result.trouble;
                sample.counters = result.counters;
            }
            Err(reason) => {
                sample.state = ScheddState::Unresponsive;
                sample.trouble = Some(reason);
                sample.counters = None;
            }
        }
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        if let Some(trouble) = &mut sample.trouble {
            *trouble = "the schedd gave no answer".to_owned();
        }
        if let Some(counters) = &mut sample.counters {
            placeholders.redact_counters(counters);
        }
    }

    fn deadline(context: &Context) -> Instant {
        context.answer_deadline.unwrap_or_else(Instant::now) + DEADLINE_MARGIN
    }
}

impl QuerySource {
    fn should_query(&self, context: &Context) -> bool {
        if self.running_query.is_some() {
            return false;
        }
        if self.runner.has_pending_knobs() {
            return true;
        }
        context.answer_deadline.is_some() && self.is_due(context)
    }

    fn is_due(&self, context: &Context) -> bool {
        if !looks_healthy(context) || self.needs_real_answer(context) {
            return true;
        }
        if self.queries_started < IMMEDIATE_QUERIES {
            return true;
        }

        let max_period = if context.pace == Pace::Sparse {
            MAX_SPARSE_QUERY_INTERVAL
        } else {
            MAX_QUERY_INTERVAL
        };
        // Samples are never exactly on time, so half an interval early is close enough.
        let period = (SAMPLES_PER_QUERY * context.interval)
            .min(max_period)
            .saturating_sub(context.interval / 2);
        self.last_queried
            .is_none_or(|last| last.elapsed() >= period)
    }

    /// Tells whether the schedd must be queried, whatever /proc shows.
    fn needs_real_answer(&self, context: &Context) -> bool {
        context.force_query || context.pace == Pace::Brief || self.state != ScheddState::Ok
    }

    /// Returns the last counters with the present time, if a query would bring nothing new.
    ///
    /// That is so for a schedd that waits for work and has used almost no CPU since it answered.
    fn carried_counters(&self, context: &Context) -> Option<Counters> {
        if self.needs_real_answer(context) || self.runner.has_pending_knobs() {
            return None;
        }
        let schedd = *context.schedd.as_ref().ok()?;
        let last = self.last_answer.as_ref()?;

        let cpu_used = schedd
            .cpu_nanoseconds()?
            .checked_sub(last.cpu_nanoseconds?)?;
        let has_stayed_idle = cpu_used < MAX_IDLE_CPU_NANOSECONDS && syscall::is_idle(schedd);
        let is_recent = os::now() - last.counters.time < MAX_CARRY_SECONDS;
        if !has_stayed_idle || !is_recent {
            return None;
        }

        Some(Counters {
            time: os::now(),
            carried: true,
            ..last.counters.clone()
        })
    }

    /// Starts a query on a new thread.
    fn start_query(&mut self, context: &Context) {
        let (sender, events) = mpsc::channel();
        let mut runner = std::mem::take(&mut self.runner);
        let tools = context.tools.clone();
        let locator = context.locator.clone();
        let knob_values = context.knob_values.clone();

        let spawned = thread::Builder::new().spawn(move || {
            let knobs = knob_values.knobs.iter();
            let knob_names: Vec<&str> = knobs.map(|knob| knob.name.as_str()).collect();
            let result = runner.run(&tools, &locator, &knob_names, &sender);
            let _ = sender.send(QueryEvent::Finished(Box::new(runner), result));
        });
        match spawned {
            Ok(_) => {
                let request = PendingRequest::sent_now(MAX_COUNTERS_TIME);
                self.running_query = Some(RunningQuery { events, request });
            }
            Err(error) => self.note_failure(&error.into(), context),
        }
        self.queries_started += 1;
    }

    /// Handles the running query's events until it ends or `deadline` passes, and returns the
    /// newest counters among them.
    fn receive(&mut self, context: &Context, deadline: Instant) -> Option<Counters> {
        let mut newest = None;
        while let Some(query) = &mut self.running_query {
            let timeout = deadline.saturating_duration_since(Instant::now());
            match query.events.recv_timeout(timeout) {
                Ok(QueryEvent::Requested(request)) => query.request = request,
                Ok(QueryEvent::Counters(counters)) => {
                    self.note_answer(&counters, context);
                    newest = Some(*counters);
                }
                Ok(QueryEvent::Values(values)) => os::lock(&context.running_values).extend(values),
                Ok(QueryEvent::Finished(runner, result)) => {
                    self.runner = *runner;
                    self.running_query = None;
                    if let Err(error) = result {
                        self.note_failure(&error, context);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => self.running_query = None,
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        newest
    }

    fn note_answer(&mut self, counters: &Counters, context: &Context) {
        if self.last_answer.is_none()
            && let Some(show) = &context.on_first_answer
        {
            show(Sample::of_counters(counters.clone()));
        }

        let mut cpu_nanoseconds = None;
        if os::now() - counters.time < MAX_CPU_READ_DELAY_SECONDS
            && let Ok(schedd) = &context.schedd
        {
            cpu_nanoseconds = schedd.cpu_nanoseconds();
        }

        self.last_answer = Some(LastAnswer {
            counters: counters.clone(),
            cpu_nanoseconds,
        });
        self.state = ScheddState::Ok;
        self.trouble = None;
    }

    /// Marks the schedd as unresponsive if a request is overdue, or if a request is open and the
    /// schedd has never answered.
    fn note_if_overdue(&mut self, context: &Context) {
        let Some(query) = &self.running_query else {
            return;
        };
        let mut allowed = query.request.allowed;
        // A brief run has no later sample to take the answer.
        if context.pace != Pace::Brief && is_slow_but_moving(&context.previous) {
            allowed = allowed.max(MAX_SLOW_ANSWER_TIME);
        }

        let waited = query.request.sent.elapsed();
        if waited >= allowed || self.last_answer.is_none() {
            let waited = units::age(waited.as_secs_f64());
            self.state = ScheddState::Unresponsive;
            self.trouble = Some(format!("the schedd has not answered for {waited}"));
        }
    }

    /// Decides from a query's error whether the schedd is down or only unresponsive.
    fn note_failure(&mut self, error: &anyhow::Error, context: &Context) {
        let has_process = context
            .schedd
            .as_ref()
            .is_ok_and(|schedd| schedd.is_alive());
        let has_no_address = error.is::<ScheddNotRunning>();
        let is_unreachable = has_no_address || htcondor::is_refused(error);
        let is_down = is_unreachable && !has_process;

        let trouble = if is_down && context.locator.is_remote() {
            "nothing answers at the schedd's address: it is stopped or unreachable".to_owned()
        } else if is_down && !has_no_address {
            "the schedd is not running: nothing answers at its address".to_owned()
        } else if has_process && has_no_address {
            "the schedd is starting or stopping, and has no address".to_owned()
        } else {
            format!("{error:#}")
        };

        self.state = if is_down {
            ScheddState::Down
        } else {
            ScheddState::Unresponsive
        };
        self.trouble = Some(trouble);
    }
}

/// Tells whether /proc shows a schedd that is not stopped and has had no long stall.
///
/// The answer is no if the waits are unavailable, as they are without root.
fn looks_healthy(context: &Context) -> bool {
    let Ok(schedd) = &context.schedd else {
        return false;
    };
    let Ok(waits) = &context.previous.waits else {
        return false;
    };

    let stall = waits.stall.as_ref();
    let has_no_long_stall = stall.is_none_or(|stall| stall.seconds < LONG_STALL_SECONDS);
    !schedd.is_stopped() && has_no_long_stall
}

/// Tells whether the schedd still served its clients in `sample`, though each had to wait.
fn is_slow_but_moving(sample: &Sample) -> bool {
    let Ok(waits) = &sample.waits else {
        return false;
    };
    let stall = waits.stall.as_ref();
    stall.is_some_and(|stall| SLOW_TURN_SECONDS.contains(&stall.seconds))
}
