//! Samples of a running schedd.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Instant, SystemTime};

use anyhow::Result;

use crate::htcondor::Values;
use crate::htcondor::config::KnobValues;
use crate::htcondor::site::{ScheddLocator, Site};
use crate::measure::sample::{Listener, Pace, Sample, Sampler};
use crate::measure::watch;
use crate::tune::change::{Changer, History, Mode};
use crate::ui::tui::event::{Event, Steer};
use crate::ui::tui::{Live, worker};

struct Feeder<'a> {
    events: &'a Sender<Event>,
    commands: &'a Receiver<Steer>,
    new_configs: Receiver<(KnobValues, ScheddLocator)>,
    changer: Changer,
    is_remote: bool,
    is_first: bool,
    /// As the dashboard has them.
    running: Values,
    history_stamp: Option<SystemTime>,
}

pub fn run(live: Live, events: &Sender<Event>, commands: &Receiver<Steer>) -> Result<()> {
    let Live {
        options,
        state_dir,
        interval,
        probe_every,
        offered_folders,
    } = live;
    let (site, config) = Site::open(&options)?;
    let sampler = (!options.offline)
        .then(|| Sampler::new(&site, &config, Pace::Lasting, offered_folders))
        .transpose()?;
    let (config_changed, new_configs) = mpsc::channel();
    let mut feeder = Feeder {
        events,
        commands,
        new_configs,
        changer: Changer {
            site: site.clone(),
            state_dir,
            mode: Mode::Live,
        },
        is_remote: options.name.is_some(),
        is_first: true,
        running: Values::new(),
        history_stamp: None,
    };
    if !feeder.is_remote {
        super::config::follow(
            feeder.changer.clone(),
            config,
            events.clone(),
            move |config, knob_values| {
                let _ = config_changed.send((knob_values.clone(), ScheddLocator::of(config)));
            },
        );
    }
    feeder.send(Event::Ready(Box::new(feeder.changer.clone()), None));
    feeder.follow_the_history();
    let Some(mut sampler) = sampler else {
        feeder.send(Event::Offline);
        return Ok(());
    };
    sampler.probe_every(probe_every);
    sampler.run(interval, None, &mut feeder)
}

impl Feeder<'_> {
    fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }

    /// Commands can make changes while we are open.
    fn follow_the_history(&mut self) {
        if self.is_remote {
            return;
        }
        let stamp = History::stamp(&self.changer.state_dir);
        if stamp != self.history_stamp {
            self.history_stamp = stamp;
            worker::send_history(&self.changer, self.events);
        }
    }
}

impl Listener for Feeder<'_> {
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()> {
        let has_new_values = *sampler.running_values() != self.running;
        if self.is_remote && (self.is_first || has_new_values) {
            self.send(Event::Config(sampler.knob_values().clone(), Vec::new()));
        }
        if has_new_values {
            self.running = sampler.running_values().clone();
            self.send(Event::Running(self.running.clone()));
        }
        self.send(Event::Sample(Box::new(sample)));
        self.follow_the_history();
        if self.is_first {
            self.is_first = false;
            self.send(Event::Earlier(watch::earlier(sampler.knob_values())));
        }
        Ok(())
    }

    fn wait_until(&mut self, due: Instant, sampler: &mut Sampler) -> ControlFlow<()> {
        match self
            .commands
            .recv_timeout(due.saturating_duration_since(Instant::now()))
        {
            Ok(Steer::Probe) => sampler.probe_once(),
            Ok(Steer::Refresh) => sampler.ask_again(),
            Err(RecvTimeoutError::Disconnected) => return ControlFlow::Break(()),
            _ => {}
        }
        for (knob_values, locator) in self.new_configs.try_iter() {
            sampler.config_changed(knob_values, locator);
        }
        ControlFlow::Continue(())
    }
}
