//! Takes the samples of a live schedd for `record`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::config_watch::ConfigWatch;
use super::log::StateLog;
use crate::htcondor::Counters;
use crate::htcondor::site::Site;
use crate::measure::sample::recording::RecordedSample;
use crate::measure::sample::{Pace, Sample, SampleListener, Sampler};
use crate::measure::watch::{self, ConfigFingerprint};
use crate::os::{clock, interrupt};
use crate::ui::cli::global_options::GlobalOptions;

/// A smaller difference between the wall clock and ours is not worth a break in the samples.
const MIN_CLOCK_STEP_SECONDS: f64 = 2.0;

/// Where the samples go.
pub trait Destination {
    /// Takes a sample. It may tell the sampler how closely to watch from now on.
    fn take(&mut self, recorded: RecordedSample, sampler: &mut Sampler) -> Result<()>;

    /// Whether the run must end when the wall clock steps, so that a new run can follow it.
    fn follows_the_clock(&self) -> bool;
}

/// A schedd that is ready to be sampled.
pub struct LiveSchedd {
    sampler: Sampler,
    config_watch: ConfigWatch,
    /// Whether samples are taken without a pause.
    pub is_unpaced: bool,
}

/// How a run of the sampler went.
pub struct Run {
    pub sample_count: usize,
    /// The seconds by which the wall clock stepped, if that ended the run.
    pub clock_step: Option<f64>,
}

impl LiveSchedd {
    pub fn open(global: &GlobalOptions) -> Result<Self> {
        let (site, config) = Site::open(&global.site_options())?;
        let mut sampler = Sampler::new(&site, &config, Pace::Continuous, global.fast_dirs()?)?;
        sampler.probe_every(global.probe_every);
        Ok(Self {
            sampler,
            config_watch: ConfigWatch::new(site, ConfigFingerprint::of(&config)),
            is_unpaced: false,
        })
    }

    pub fn queue_log(&self) -> Option<PathBuf> {
        self.sampler.knob_values().queue_log()
    }

    pub fn earlier_counters(&self) -> Vec<Counters> {
        watch::read_daemon_history(self.sampler.knob_values())
    }

    /// Takes samples until `length` has passed, a signal arrives or the destination fails.
    pub fn record(
        mut self,
        interval: Duration,
        length: Option<Duration>,
        destination: &mut dyn Destination,
    ) -> Result<Run> {
        let mut listener = Listener {
            destination,
            config_watch: self.config_watch,
            is_unpaced: self.is_unpaced,
            state_log: StateLog::default(),
            run: Run {
                sample_count: 0,
                clock_step: None,
            },
        };
        self.sampler.run(interval, length, &mut listener)?;
        Ok(listener.run)
    }
}

struct Listener<'a> {
    destination: &'a mut dyn Destination,
    config_watch: ConfigWatch,
    is_unpaced: bool,
    state_log: StateLog,
    run: Run,
}

impl SampleListener for Listener<'_> {
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()> {
        self.state_log.log_if_changed(&sample);
        let knob_values = sampler.knob_values().clone();
        self.destination.take(
            RecordedSample {
                sample,
                knob_values,
            },
            sampler,
        )?;
        if self.is_unpaced {
            sampler.sample_finely(Some(Duration::ZERO));
        }
        self.run.sample_count += 1;

        if let Some(changed) = self.config_watch.poll() {
            sampler.config_changed(changed.knob_values, changed.locator);
        }
        Ok(())
    }

    fn wait_until(&mut self, due: Instant, _: &mut Sampler) -> ControlFlow<()> {
        interrupt::sleep_until(due);
        if interrupt::requested() {
            return ControlFlow::Break(());
        }

        let step = clock::step();
        if step.abs() >= MIN_CLOCK_STEP_SECONDS && self.destination.follows_the_clock() {
            self.run.clock_step = Some(step);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}
