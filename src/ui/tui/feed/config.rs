//! Reads the config again whenever one of its files changes.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::diagnose::check::{Checker, HostFacts};
use crate::htcondor::config::{Config, KnobValues};
use crate::measure::watch::ConfigFingerprint;
use crate::os::files::directory_of;
use crate::tune::change;
use crate::tune::change::{Changer, History};
use crate::ui::tui::event::Event;
use crate::ui::tui::worker::error_sentence;

/// Writes from another NFS client raise no inotify event here, so the files are also polled.
const POLL_INTERVAL: Duration = Duration::from_millis(1500);
/// The wait after an inotify event, since editors save a file in several steps.
const SETTLE_TIME: Duration = Duration::from_millis(50);

/// Starts a thread that sends the config now and after every change, and also hands it to
/// `on_change`.
pub fn follow(
    changer: Changer,
    config: Config,
    events: Sender<Event>,
    on_change: impl Fn(&Config, &KnobValues) + Send + 'static,
) {
    let follower = ConfigFollower {
        changer,
        events,
        on_change,
    };
    thread::spawn(move || follower.run(config));
}

/// The state of the thread that follows the config.
struct ConfigFollower<F> {
    changer: Changer,
    events: Sender<Event>,
    on_change: F,
}

impl<F: Fn(&Config, &KnobValues)> ConfigFollower<F> {
    fn run(&self, first: Config) {
        let mut latest = Ok(first);
        // While the config cannot be read, the files of the last good one are watched.
        let mut fingerprint = ConfigFingerprint::default();
        loop {
            if let Ok(config) = &latest {
                let new_fingerprint = ConfigFingerprint::of(config);
                // A write during the read is in the new fingerprint, but may not be in the config.
                if fingerprint.has_changed() {
                    latest = self.changer.site.read();
                    continue;
                }
                fingerprint = new_fingerprint;
            }

            // `wake` is kept here, so that the channel stays open if no watcher can be made.
            let (wake, woken) = mpsc::channel();
            let _watcher = watch(&fingerprint, wake.clone());
            if let Err(error) = latest.and_then(|config| self.announce(&config)) {
                let _ = self
                    .events
                    .send(Event::ConfigUnreadable(error_sentence(&error)));
            }

            wait_for_change(&mut fingerprint, &woken);
            latest = self.changer.site.read();
        }
    }

    /// Sends the config twice: at once, and again with the findings that need a look at the host,
    /// which can be slow.
    fn announce(&self, config: &Config) -> Result<()> {
        let knob_values = KnobValues::of(config)?;
        (self.on_change)(config, &knob_values);
        self.send_checked(config, &knob_values, &HostFacts::default())?;
        if self.changer.site.options.offline {
            return Ok(());
        }

        let history = History::load_with_timeout(&self.changer.state_dir);
        let host = change::host_facts(config, &knob_values, history.as_ref());
        self.send_checked(config, &knob_values, &host)
    }

    /// Sends the knobs, with what `check` finds in the config.
    fn send_checked(
        &self,
        config: &Config,
        knob_values: &KnobValues,
        host: &HostFacts,
    ) -> Result<()> {
        let findings = Checker::new(config, knob_values, host)?.findings();
        let _ = self
            .events
            .send(Event::Config(knob_values.clone(), findings));
        Ok(())
    }
}

fn wait_for_change(fingerprint: &mut ConfigFingerprint, woken: &Receiver<()>) {
    while !fingerprint.has_changed() {
        if woken.recv_timeout(POLL_INTERVAL).is_ok() {
            thread::sleep(SETTLE_TIME);
            // The other events of the same save need no look of their own.
            while woken.try_recv().is_ok() {}
        }
    }
}

/// Sends to `wake` when something changes beside a config file. It watches directories, since
/// editors replace a file when they save it.
fn watch(fingerprint: &ConfigFingerprint, wake: Sender<()>) -> Option<RecommendedWatcher> {
    // Without this mask, reading the config would itself raise events.
    let changes_only = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let on_event = move |_| {
        let _ = wake.send(());
    };
    let mut watcher = RecommendedWatcher::new(on_event, changes_only).ok()?;

    let directories: BTreeSet<&Path> = fingerprint
        .paths()
        .map(|path| {
            if path.is_dir() {
                path
            } else {
                directory_of(path)
            }
        })
        .collect();
    for directory in directories {
        let _ = watcher.watch(directory, RecursiveMode::NonRecursive);
    }
    Some(watcher)
}
