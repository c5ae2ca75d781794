//! The sampling loop, which serves the commands, the dashboard and the recorder alike.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::context::Context;
use super::probes::Prober;
use super::source::{AnySource, FILE_TIMEOUT};
use super::{Pace, Sample, ScheddState, sources};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::{ScheddLocator, Site};
use crate::htcondor::{ExpandedValues, knob, site};
use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::host::mounts::Mounts;
use crate::os::host::process::Identity;
use crate::os::interrupt;

/// How long a sample waits for the schedd to answer a query.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(1600);
/// How long the last sample of a brief run waits, since no later sample can take a late answer.
const LAST_ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest time between the first two samples. Rates need two, so the second comes early.
const MAX_FIRST_INTERVAL: Duration = Duration::from_secs(1);

const NO_PROCESS: &str = "the schedd's process was not found";
const NOT_ON_THIS_HOST: &str = "it can be seen only on the schedd's host";

/// The receiver of the samples, such as a timeline, the dashboard or a recording.
pub trait SampleListener {
    /// Receives a new sample. An error ends the sampling.
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()>;

    /// Waits until the next sample is due, and says whether to take that sample or to stop.
    fn wait_until(&mut self, due: Instant, _sampler: &mut Sampler) -> ControlFlow<()> {
        interrupt::sleep_until(due);
        if interrupt::requested() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

/// Takes samples of one schedd, by running every source for each sample.
pub struct Sampler {
    context: Arc<Context>,
    sources: Vec<Box<dyn AnySource>>,
    /// The search for the schedd's process. It reads files, so it can hang.
    process_search: BackgroundTask<Option<Identity>>,
    /// The running schedd's values, as far as they are merged into the context's knob values.
    running_values: ExpandedValues,
    prober: Prober,
    /// A shorter time between samples, which is used while it is set.
    finer_interval: Option<Duration>,
    /// When the last sample was complete.
    previous_time: Option<f64>,
}

impl Sampler {
    /// Prepares to sample the site's schedd.
    ///
    /// `offered_dirs` are directories that the queue could move to. Their storage is sampled too.
    pub fn new(
        site: &Site,
        config: &Config,
        pace: Pace,
        offered_dirs: Vec<PathBuf>,
    ) -> Result<Self> {
        let locator = site.locator(config);
        let knob_values = if locator.is_remote() {
            KnobValues::remote(config.release(), knob::names(), &ExpandedValues::new())
        } else {
            KnobValues::of(config)?
        };
        let daemon_name = site.options.local_name.as_deref().unwrap_or("SCHEDD");

        let context = Context {
            tools: site.tools()?.clone(),
            locator,
            daemon_name: daemon_name.to_ascii_uppercase(),
            pace,
            interval: MAX_FIRST_INTERVAL,
            knob_values: Arc::new(knob_values),
            offered_dirs,
            execute_dirs: site::execute_dirs(config),
            on_first_answer: None,
            running_values: Arc::default(),
            known_queue: Arc::default(),
            user_names: Arc::default(),
            schedd: Err(NO_PROCESS.to_owned()),
            descriptors: Err(NO_PROCESS.to_owned()),
            mounts: Arc::default(),
            answer_deadline: None,
            force_query: false,
            previous: Arc::default(),
            sample: Sample::default(),
        };
        Ok(Self {
            context: Arc::new(context),
            sources: sources::all(),
            process_search: BackgroundTask::default(),
            running_values: ExpandedValues::new(),
            prober: Prober::default(),
            finer_interval: None,
            previous_time: None,
        })
    }

    /// Returns the knobs' values in the config files, together with those of the running schedd.
    pub fn knob_values(&self) -> &Arc<KnobValues> {
        &self.context.knob_values
    }

    /// Returns the knobs' values that the running schedd has reported so far.
    pub fn running_values(&self) -> &ExpandedValues {
        &self.running_values
    }

    /// Passes the schedd's first answer to `show` at once. The first whole sample comes later,
    /// since it waits for the value of each knob.
    pub fn on_first_answer(&mut self, show: impl Fn(Sample) + Send + Sync + 'static) {
        Arc::make_mut(&mut self.context).on_first_answer = Some(Arc::new(show));
    }

    /// Turns regular submit probes on, or off with `None`.
    pub fn probe_every(&mut self, period: Option<Duration>) {
        self.prober.interval = period;
    }

    /// Takes samples at least this often, or at the usual interval again with `None`. A schedd that
    /// looks healthy is not queried more often for it.
    pub fn sample_finely(&mut self, interval: Option<Duration>) {
        self.finer_interval = interval;
    }

    /// Switches between the two paces that can go on without an end.
    pub fn set_pace(&mut self, pace: Pace) {
        Arc::make_mut(&mut self.context).pace = pace;
    }

    /// Makes the next sample start a submit probe.
    pub fn probe_once(&mut self) {
        self.prober.is_requested = true;
    }

    /// Makes the next sample query the schedd, even if no query is due.
    pub fn force_query(&mut self) {
        Arc::make_mut(&mut self.context).force_query = true;
    }

    /// Switches to a config that was read again. It is ignored for a remote schedd, which does not
    /// use this host's config.
    pub fn config_changed(&mut self, mut knob_values: KnobValues, locator: ScheddLocator) {
        if self.context.locator.is_remote() {
            return;
        }

        knob_values.set_running_values(&self.running_values);
        let context = Arc::make_mut(&mut self.context);
        context.knob_values = Arc::new(knob_values);
        context.locator = locator;
        context.force_query = true;
    }

    /// Takes a sample now and after each `interval`, until the listener stops it or `length` has
    /// passed since the first sample.
    ///
    /// A brief run queries the schedd only at its start and its end, and ends at once if the schedd
    /// is down.
    pub fn run(
        &mut self,
        interval: Duration,
        length: Option<Duration>,
        listener: &mut impl SampleListener,
    ) -> Result<()> {
        Arc::make_mut(&mut self.context).interval = interval;
        let result = self.sampling_loop(interval, length, listener);
        self.prober.finish();
        result
    }

    fn sampling_loop(
        &mut self,
        interval: Duration,
        length: Option<Duration>,
        listener: &mut impl SampleListener,
    ) -> Result<()> {
        let pace = self.context.pace;
        let mut due = Instant::now() + interval.min(MAX_FIRST_INTERVAL);

        let first = self.take_sample(Some(Instant::now() + ANSWER_TIMEOUT));
        let is_down = first.state == ScheddState::Down;
        listener.take(first, self)?;
        if pace == Pace::Brief && is_down {
            return Ok(());
        }

        let end = length.map(|length| Instant::now() + length);
        let mut pause = interval;
        loop {
            // A last interval that would be short is added to the one before it.
            let mut is_last = false;
            if let Some(end) = end
                && due + pause / 2 >= end
            {
                due = end;
                is_last = true;
            }
            if listener.wait_until(due, self).is_break() {
                return Ok(());
            }

            let started = Instant::now();
            let answer_deadline = match pace {
                Pace::Continuous | Pace::Sparse => Some(started + ANSWER_TIMEOUT),
                Pace::Brief if is_last => Some(started + LAST_ANSWER_TIMEOUT),
                Pace::Brief => None,
            };
            let sample = self.take_sample(answer_deadline);
            listener.take(sample, self)?;

            if is_last {
                return Ok(());
            }
            pause = interval.min(self.finer_interval.unwrap_or(interval));
            due = started + pause;
        }
    }

    /// Runs every source once, and returns the sample that they have filled.
    fn take_sample(&mut self, answer_deadline: Option<Instant>) -> Sample {
        self.prepare_context(answer_deadline);
        for index in 0..self.sources.len() {
            self.sources[index].fill(&mut self.context);
            self.merge_running_values();
        }

        let context = Arc::make_mut(&mut self.context);
        context.force_query = false;
        let mut sample = std::mem::take(&mut context.sample);
        sample.time = os::now();
        let previous_time = self.previous_time.replace(sample.time);
        sample.since_previous = Some(previous_time.map_or(0.0, |time| sample.time - time));
        context.previous = Arc::new(sample.clone());

        // A probe would be more work for a schedd that is already in trouble.
        if sample.state == ScheddState::Ok {
            self.prober.collect_into(&mut sample);
            self.prober.start_if_due(&context.tools, &context.locator);
        }
        sample
    }

    /// Reads what several sources need: the schedd's process, its open files, and the mounts.
    fn prepare_context(&mut self, answer_deadline: Option<Instant>) {
        let context = Arc::make_mut(&mut self.context);
        context.answer_deadline = answer_deadline;
        if context.locator.is_remote() {
            context.sample = Sample {
                is_remote: true,
                ..Sample::unavailable(NOT_ON_THIS_HOST)
            };
            return;
        }

        let is_alive = context
            .schedd
            .as_ref()
            .is_ok_and(|schedd| schedd.is_alive());
        if !is_alive {
            let locator = context.locator.clone();
            self.process_search.start(move || locator.process());
            let found = self.process_search.collect(Instant::now() + FILE_TIMEOUT);
            context.schedd = found.flatten().ok_or_else(|| NO_PROCESS.to_owned());
            context.force_query = true;
        }

        context.descriptors = context.schedd.clone().and_then(Identity::descriptors);
        context.mounts = Arc::new(Mounts::read().unwrap_or_default());
    }

    /// Merges the values that the schedd has newly reported into the context's knob values, so that
    /// the next source already uses them.
    fn merge_running_values(&mut self) {
        {
            let reported = os::lock(&self.context.running_values);
            if *reported == self.running_values {
                return;
            }
            self.running_values = reported.clone();
        }

        let context = Arc::make_mut(&mut self.context);
        let knob_values = Arc::make_mut(&mut context.knob_values);
        if context.locator.is_remote() {
            *knob_values =
                KnobValues::remote(knob_values.release, knob::names(), &self.running_values);
        }
        knob_values.set_running_values(&self.running_values);
    }
}
