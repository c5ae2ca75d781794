//! Samples of a running schedd.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    change::{Changer, History, Mode},
    condor::Values,
    sample::{Collector, Pace},
    site::{Landmarks, Site},
    tui::{
        Live,
        event::{Event, Steer},
        worker,
    },
    watch::{self, ANSWER_PATIENCE},
};

/// Rates need two samples, so the second comes early.
const FIRST_INTERVAL: Duration = Duration::from_secs(1);

pub fn run(live: Live, events: &Sender<Event>, commands: &Receiver<Steer>) -> Result<()> {
    let Live { options, state_dir, interval, probe_every, offered_folders } = live;
    let send = |event| drop(events.send(event));
    let (site, config) = Site::open(&options)?;
    let collector =
        (!options.offline).then(|| Collector::new(&site, &config, Pace::Lasting, offered_folders)).transpose()?;
    let changer = Changer { site: site.clone(), state_dir, mode: Mode::Live };
    let (is_remote, (config_changed, new_configs)) = (options.name.is_some(), mpsc::channel());
    if !is_remote {
        super::config::follow(site, config, events.clone(), move |config, settings| {
            let _ = config_changed.send((settings.clone(), Landmarks::of(config)));
        });
    }
    send(Event::Ready(Box::new(changer.clone()), None));
    // Commands can make changes while we are open.
    let mut history_stamp = None;
    let mut follow_the_history = || {
        let stamp = History::stamp(&changer.state_dir).filter(|_| !is_remote);
        if std::mem::replace(&mut history_stamp, stamp) != stamp {
            worker::send_history(&changer, events);
        }
    };
    follow_the_history();
    let Some(mut collector) = collector else {
        send(Event::Offline);
        return Ok(());
    };
    collector.probe_every(probe_every);

    let (mut running, mut is_first) = (Values::new(), true);
    loop {
        let started = Instant::now();
        new_configs.try_iter().for_each(|(settings, landmarks)| collector.config_changed(settings, landmarks));
        let sample = collector.collect(Some(started + ANSWER_PATIENCE));
        if is_remote && (is_first || *collector.running_values() != running) {
            send(Event::Config(collector.settings().clone(), Vec::new()));
        }
        if *collector.running_values() != running {
            running = collector.running_values().clone();
            send(Event::Running(running.clone()));
        }
        send(Event::Sample(Box::new(sample)));
        follow_the_history();
        let pause = if std::mem::take(&mut is_first) {
            send(Event::Earlier(watch::earlier(collector.settings())));
            interval.min(FIRST_INTERVAL)
        } else {
            interval
        };
        match commands.recv_timeout(pause.saturating_sub(started.elapsed())) {
            Ok(Steer::Probe) => collector.probe_once(),
            Err(RecvTimeoutError::Disconnected) => break,
            _ => {}
        }
    }
    collector.finish();
    Ok(())
}
