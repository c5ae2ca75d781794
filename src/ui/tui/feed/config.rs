//! Reading the config again whenever one of its files changes.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use notify::{EventKindMask, RecommendedWatcher, Watcher};

use crate::diagnose::check::{Subject, Survey};
use crate::htcondor::config::{Config, KnobValues};
use crate::measure::watch::Fingerprint;
use crate::os::files::folder_of;
use crate::tune::change;
use crate::tune::change::{Changer, History};
use crate::ui::tui::event::Event;
use crate::ui::tui::worker::sentence;

/// Writes from another NFS client raise no event here, so the files are also compared this often.
const COMPARE_EVERY: Duration = Duration::from_millis(1500);
/// Editors save in several steps.
const SETTLE: Duration = Duration::from_millis(50);

/// Sends the config now and after every change, and also hands it to `on_change`.
pub fn follow(
    changer: Changer,
    config: Config,
    events: Sender<Event>,
    on_change: impl Fn(&Config, &KnobValues) + Send + 'static,
) {
    thread::spawn(move || {
        let site = &changer.site;
        let mut latest = Ok(config);
        let mut fingerprint = Fingerprint::default();
        loop {
            let newer = latest.as_ref().ok().map(Fingerprint::of);
            // A write that came during the read is in the new fingerprint, but may not be in the
            // config.
            if newer.is_some() && fingerprint.has_changed() {
                latest = site.read();
                continue;
            }
            fingerprint = newer.unwrap_or(fingerprint);
            let (wake, woken) = mpsc::channel();
            let _watcher = watch(&fingerprint, wake.clone());
            if let Err(error) =
                latest.and_then(|config| announce(&changer, &config, &events, &on_change))
            {
                let _ = events.send(Event::ConfigUnreadable(sentence(&error)));
            }
            while !fingerprint.has_changed() {
                if woken.recv_timeout(COMPARE_EVERY).is_ok() {
                    thread::sleep(SETTLE);
                    woken.try_iter().for_each(drop);
                }
            }
            latest = site.read();
        }
    });
}

fn announce(
    changer: &Changer,
    config: &Config,
    events: &Sender<Event>,
    on_change: impl Fn(&Config, &KnobValues),
) -> Result<()> {
    let knob_values = KnobValues::of(config)?;
    on_change(config, &knob_values);
    let send = |survey: &Survey| {
        Subject::new(config, &knob_values, survey).map(|subject| {
            drop(events.send(Event::Config(knob_values.clone(), subject.findings())))
        })
    };
    // The host can be slow to survey, and the new values should not wait for that.
    send(&Survey::default())?;
    if changer.site.options.offline {
        return Ok(());
    }
    send(&change::survey(
        config,
        &knob_values,
        History::load_quickly(&changer.state_dir).as_ref(),
    ))
}

/// Folders rather than files, since editors replace a file when they save it.
fn watch(fingerprint: &Fingerprint, wake: Sender<()>) -> Option<RecommendedWatcher> {
    // Without this mask our own reads would wake us.
    let changes_only = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher =
        RecommendedWatcher::new(move |_| wake.send(()).unwrap_or(()), changes_only).ok()?;
    let folders: BTreeSet<&Path> = fingerprint
        .paths()
        .map(|path| if path.is_dir() { path } else { folder_of(path) })
        .collect();
    for folder in folders {
        let _ = watcher.watch(folder, notify::RecursiveMode::NonRecursive);
    }
    Some(watcher)
}
