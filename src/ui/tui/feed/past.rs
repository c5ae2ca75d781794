//! Gives the live dashboard what the store has recorded of the time before it opened.

use std::sync::mpsc::Sender;
use std::thread;

use anyhow::Result;

use crate::diagnose::advice::Thresholds;
use crate::diagnose::incident::past;
use crate::measure::metrics::Timeline;
use crate::measure::replay::Replay;
use crate::measure::store::StorePlaces;
use crate::os;
use crate::os::clock::TimeRange;
use crate::ui::tui::charts::{Charts, MAX_SAMPLES};
use crate::ui::tui::event::Event;
use crate::ui::tui::measurements::INCIDENT_SECONDS;

/// The charts have a column for each sample, so they cannot show a longer gap than this.
const MAX_GAP_SECONDS: f64 = 65.0;

/// Reads the store on a thread of its own, since its disk may hang. Without a store, or after an
/// error, the charts start empty.
pub fn send_in_background(store: StorePlaces, thresholds: Thresholds, events: Sender<Event>) {
    thread::spawn(move || {
        if let Some(dir) = store.existing()
            && let Ok(past) = Replay::open(dir).and_then(|replay| read(replay, thresholds))
        {
            let _ = events.send(past);
        }
    });
}

fn read(mut replay: Replay, thresholds: Thresholds) -> Result<Event> {
    let now = os::now();
    let mut charts = Charts::default();
    let mut timeline = Timeline::recent();
    let mut last_time = f64::NEG_INFINITY;
    for recorded in replay.last_until(now, MAX_SAMPLES)? {
        if recorded.sample.time - last_time > MAX_GAP_SECONDS {
            charts = Charts::default();
            timeline = Timeline::recent();
        }
        last_time = recorded.sample.time;
        timeline.push(recorded.sample);
        if let Some(metrics) = timeline.metrics(&recorded.knob_values, 0.0) {
            charts.push(&metrics);
        }
    }
    if now - last_time > MAX_GAP_SECONDS {
        charts = Charts::default();
    }

    let remembered = TimeRange::new(now - INCIDENT_SECONDS, now);
    let summaries = past::summaries(&mut replay, remembered, thresholds)?;
    Ok(Event::Past(Box::new(charts), summaries))
}
