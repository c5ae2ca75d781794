//! Takes samples of a running schedd.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Instant, SystemTime};

use anyhow::Result;

use super::config;
use crate::htcondor::ExpandedValues;
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::{ScheddLocator, Site};
use crate::measure::sample::{Pace, Sample, SampleListener, Sampler};
use crate::measure::watch;
use crate::tune::change::{ChangeMode, Changer, History};
use crate::ui::tui::event::{Event, FeedCommand};
use crate::ui::tui::{LiveOptions, worker};

/// Samples the schedd until the command channel closes. With `--offline` it only starts following
/// the config.
pub fn run(
    live: LiveOptions,
    events: &Sender<Event>,
    commands: &Receiver<FeedCommand>,
) -> Result<()> {
    let (site, config) = Site::open(&live.options)?;
    let sampler = if live.options.offline {
        None
    } else {
        Some(Sampler::new(
            &site,
            &config,
            Pace::Continuous,
            live.offered_dirs,
        )?)
    };

    let changer = Changer {
        site,
        state_dir: live.state_dir,
        mode: ChangeMode::Live,
    };
    let is_remote = live.options.name.is_some();
    let (config_sender, new_configs) = mpsc::channel();
    if !is_remote {
        let on_change = move |config: &Config, knob_values: &KnobValues| {
            let _ = config_sender.send((knob_values.clone(), ScheddLocator::of(config)));
        };
        config::follow(changer.clone(), config, events.clone(), on_change);
    }

    let mut feed = LiveFeed {
        events,
        commands,
        new_configs,
        changer,
        is_remote,
        is_first_sample: true,
        sent_running_values: ExpandedValues::new(),
        history_stamp: None,
    };
    feed.send(Event::Ready(Box::new(feed.changer.clone()), None));
    feed.send_history_if_changed();

    let Some(mut sampler) = sampler else {
        feed.send(Event::Offline);
        return Ok(());
    };
    let dashboard = events.clone();
    sampler.on_first_answer(move |sample| {
        let _ = dashboard.send(Event::FirstAnswer(Box::new(sample)));
    });
    sampler.probe_every(live.probe_every);
    sampler.run(live.interval, None, &mut feed)
}

/// Passes samples from the sampler to the dashboard, and commands and new configs the other way.
struct LiveFeed<'a> {
    events: &'a Sender<Event>,
    commands: &'a Receiver<FeedCommand>,
    new_configs: Receiver<(KnobValues, ScheddLocator)>,
    changer: Changer,
    is_remote: bool,
    is_first_sample: bool,
    sent_running_values: ExpandedValues,
    /// When the history that was last sent had been changed.
    history_stamp: Option<SystemTime>,
}

impl LiveFeed<'_> {
    fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }

    /// Keeps the dashboard's history current, since commands can make changes while it is open.
    fn send_history_if_changed(&mut self) {
        if self.is_remote {
            return;
        }
        let stamp = History::last_modified(&self.changer.state_dir);
        if stamp != self.history_stamp {
            self.history_stamp = stamp;
            worker::send_history(&self.changer, self.events);
        }
    }
}

impl SampleListener for LiveFeed<'_> {
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()> {
        let has_new_values = *sampler.running_values() != self.sent_running_values;
        // The files of another host cannot be read, so its config is what the schedd reports.
        if self.is_remote && (self.is_first_sample || has_new_values) {
            self.send(Event::Config(
                KnobValues::clone(sampler.knob_values()),
                Vec::new(),
            ));
        }
        if has_new_values {
            self.sent_running_values = sampler.running_values().clone();
            self.send(Event::RunningValues(self.sent_running_values.clone()));
        }

        self.send(Event::Sample(Box::new(sample)));
        self.send_history_if_changed();
        if self.is_first_sample {
            self.is_first_sample = false;
            self.send(Event::EarlierCounters(watch::read_daemon_history(
                sampler.knob_values(),
            )));
        }
        Ok(())
    }

    fn wait_until(&mut self, due: Instant, sampler: &mut Sampler) -> ControlFlow<()> {
        let time_left = due.saturating_duration_since(Instant::now());
        match self.commands.recv_timeout(time_left) {
            Ok(FeedCommand::Probe) => sampler.probe_once(),
            Ok(FeedCommand::Refresh) => sampler.force_query(),
            Ok(FeedCommand::TogglePause | FeedCommand::Seek(_) | FeedCommand::GoTo(_))
            | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return ControlFlow::Break(()),
        }

        for (knob_values, locator) in self.new_configs.try_iter() {
            sampler.config_changed(knob_values, locator);
        }
        ControlFlow::Continue(())
    }
}
