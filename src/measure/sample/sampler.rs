//! The sampling loop, which serves the commands, the dashboard and the recorder alike.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::context::Context;
use super::probes::Prober;
use super::source::{AnySource, FILE_TIMEOUT};
use super::{Pace, Sample, State, sources};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::{ScheddLocator, Site};
use crate::htcondor::{Values, knob, site};
use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::host::mounts::Mounts;
use crate::os::host::process::Identity;
use crate::os::interrupt;

/// How long a sample waits for the schedd before it goes out without an answer.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(1600);
/// The same for the last sample of a brief watch, which has no later one to take a late answer.
const LAST_ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// Rates need two samples, so the second comes early.
const FIRST_INTERVAL: Duration = Duration::from_secs(1);
const NO_PROCESS: &str = "the schedd's process was not found";

/// Whoever the samples are taken for.
pub trait Listener {
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()>;

    /// Waits for the next sample to be due, and says whether to take it.
    fn wait_until(&mut self, due: Instant, _sampler: &mut Sampler) -> ControlFlow<()> {
        interrupt::sleep_until(due);
        if interrupt::requested() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

pub struct Sampler {
    context: Arc<Context>,
    sources: Vec<Box<dyn AnySource>>,
    search: BackgroundTask<Option<Identity>>,
    /// Those that the settings hold.
    running: Values,
    prober: Prober,
}

impl Sampler {
    /// `offered_folders` are places for the queue, whose storage is looked at too.
    pub fn new(
        site: &Site,
        config: &Config,
        pace: Pace,
        offered_folders: Vec<PathBuf>,
    ) -> Result<Self> {
        let locator = site.locator(config);
        let knob_values = if locator.is_remote() {
            KnobValues::remote(config.release(), knob::names(), &Values::new())
        } else {
            KnobValues::of(config)?
        };
        let context = Context {
            tools: site.tools()?.clone(),
            locator,
            daemon_name: site
                .options
                .local_name
                .as_deref()
                .unwrap_or("SCHEDD")
                .to_ascii_uppercase(),
            pace,
            interval: FIRST_INTERVAL,
            knob_values: Arc::new(knob_values),
            offered_folders,
            execute_folders: site::execute_folders(config),
            running: Arc::default(),
            queue: Arc::default(),
            user_names: Arc::default(),
            schedd: Err(NO_PROCESS.to_owned()),
            descriptors: Err(NO_PROCESS.to_owned()),
            mounts: Arc::default(),
            answer_by: None,
            wants_answer: false,
            previous: Arc::default(),
            sample: Sample::default(),
        };
        Ok(Self {
            context: Arc::new(context),
            sources: sources::all(),
            search: BackgroundTask::default(),
            running: Values::new(),
            prober: Prober::default(),
        })
    }

    /// The files' values, with the running schedd's beside them.
    pub fn knob_values(&self) -> &KnobValues {
        &self.context.knob_values
    }

    pub fn running_values(&self) -> &Values {
        &self.running
    }

    pub fn probe_every(&mut self, period: Option<Duration>) {
        self.prober.every = period;
    }

    /// Makes the next sample start a probe.
    pub fn probe_once(&mut self) {
        self.prober.requested = true;
    }

    /// Makes the next sample ask the schedd.
    pub fn ask_again(&mut self) {
        Arc::make_mut(&mut self.context).wants_answer = true;
    }

    pub fn config_changed(&mut self, mut knob_values: KnobValues, locator: ScheddLocator) {
        if !self.context.locator.is_remote() {
            knob_values.note_running(&self.running);
            let context = Arc::make_mut(&mut self.context);
            context.knob_values = Arc::new(knob_values);
            context.locator = locator;
            context.wants_answer = true;
        }
    }

    /// Takes a sample now and after each `interval`, until the listener has had enough or `length`
    /// has passed since the first. A brief watch asks the schedd only at its start and its end, and
    /// ends at once if the schedd is down.
    pub fn run(
        &mut self,
        interval: Duration,
        length: Option<Duration>,
        listener: &mut impl Listener,
    ) -> Result<()> {
        Arc::make_mut(&mut self.context).interval = interval;
        let outcome = self.repeat(interval, length, listener);
        self.prober.finish();
        outcome
    }

    fn repeat(
        &mut self,
        interval: Duration,
        length: Option<Duration>,
        listener: &mut impl Listener,
    ) -> Result<()> {
        let is_brief = self.context.pace == Pace::Brief;
        let mut due = Instant::now() + interval.min(FIRST_INTERVAL);
        let first = self.take(Some(Instant::now() + ANSWER_TIMEOUT));
        let is_down = first.state == State::Down;
        listener.take(first, self)?;
        if is_brief && is_down {
            return Ok(());
        }
        let end = length.map(|length| Instant::now() + length);
        loop {
            // A last interval that would be short is added to the one before.
            let last = end.filter(|end| due + interval / 2 >= *end);
            if listener.wait_until(last.unwrap_or(due), self).is_break() {
                return Ok(());
            }
            let started = Instant::now();
            let answer_by = match (self.context.pace, last) {
                (Pace::Lasting, _) => Some(started + ANSWER_TIMEOUT),
                (Pace::Brief, Some(_)) => Some(started + LAST_ANSWER_TIMEOUT),
                (Pace::Brief, None) => None,
            };
            let sample = self.take(answer_by);
            listener.take(sample, self)?;
            if last.is_some() {
                return Ok(());
            }
            due = started + interval;
        }
    }

    fn take(&mut self, answer_by: Option<Instant>) -> Sample {
        self.prepare(answer_by);
        for index in 0..self.sources.len() {
            self.sources[index].fill(&mut self.context);
            self.adopt_running_values();
        }
        let context = Arc::make_mut(&mut self.context);
        context.wants_answer = false;
        let mut sample = std::mem::take(&mut context.sample);
        sample.time = os::now();
        context.previous = Arc::new(sample.clone());
        // A schedd that is in trouble gets no more work from us.
        if sample.state == State::Ok {
            self.prober
                .tend(&context.tools, &context.locator, &mut sample);
        }
        sample
    }

    fn prepare(&mut self, answer_by: Option<Instant>) {
        let context = Arc::make_mut(&mut self.context);
        context.answer_by = answer_by;
        if context.locator.is_remote() {
            context.sample = Sample {
                is_remote: true,
                ..Sample::without("it can be seen only on the schedd's host")
            };
            return;
        }
        if !context
            .schedd
            .as_ref()
            .is_ok_and(|schedd| schedd.is_alive())
        {
            let locator = context.locator.clone();
            self.search.start(move || locator.process());
            let found = self.search.collect(Instant::now() + FILE_TIMEOUT).flatten();
            context.schedd = found.ok_or_else(|| NO_PROCESS.to_owned());
            context.wants_answer = true;
        }
        context.descriptors = context.schedd.clone().and_then(Identity::descriptors);
        context.mounts = Arc::new(Mounts::read().unwrap_or_default());
    }

    fn adopt_running_values(&mut self) {
        let heard = os::lock(&self.context.running);
        if *heard == self.running {
            return;
        }
        self.running = heard.clone();
        drop(heard);
        let context = Arc::make_mut(&mut self.context);
        let knob_values = Arc::make_mut(&mut context.knob_values);
        if context.locator.is_remote() {
            *knob_values = KnobValues::remote(knob_values.release, knob::names(), &self.running);
        }
        knob_values.note_running(&self.running);
    }
}
