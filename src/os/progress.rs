//! How a long task reports its progress, and learns that it was cancelled.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::interrupt;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

/// Receives the text of each step, and the fraction of the task that is done if that is known.
type OnStep = dyn Fn(&str, Option<f64>) + Send + Sync;

/// The link between a long task and whoever watches it. The task reports its steps, and the watcher
/// can cancel it. Clones report to the same watcher and are cancelled together.
#[derive(Clone)]
pub struct Progress {
    on_step: Arc<OnStep>,
    cancels: Arc<AtomicUsize>,
    /// How many cancels and interrupts were meant for earlier work.
    ignored_requests: usize,
}

impl Progress {
    /// Creates a link that calls `on_step` with the text of each step, and with the fraction of the
    /// task that is done if that is known.
    pub fn new(on_step: impl Fn(&str, Option<f64>) + Send + Sync + 'static) -> Self {
        Self {
            on_step: Arc::new(on_step),
            cancels: Arc::default(),
            ignored_requests: 0,
        }
    }

    /// Reports a step.
    pub fn say(&self, step: &str) {
        (self.on_step)(step, None);
    }

    /// Reports a step, and the fraction of the task that is `done`, from 0 to 1.
    pub fn say_with_fraction(&self, step: &str, done: f64) {
        (self.on_step)(step, Some(done.clamp(0.0, 1.0)));
    }

    /// Starts to time a long step, which can then report every few seconds.
    pub fn heartbeat(&self) -> Heartbeat<'_> {
        Heartbeat {
            progress: self,
            started: Instant::now(),
            intervals_reported: 0,
        }
    }

    pub fn cancel(&self) {
        self.cancels.fetch_add(1, Ordering::Relaxed);
    }

    /// Tells whether the task should stop, because of a cancel or a signal such as Ctrl-C.
    pub fn is_cancelled(&self) -> bool {
        self.stop_requests() > self.ignored_requests
    }

    /// Returns a clone that only a further cancel or signal stops. It is for the cleanup after a
    /// cancel.
    pub fn ignoring_earlier_cancels(&self) -> Self {
        Self {
            ignored_requests: self.stop_requests(),
            ..self.clone()
        }
    }

    fn stop_requests(&self) -> usize {
        self.cancels.load(Ordering::Relaxed) + interrupt::count()
    }
}

/// Reports every few seconds that a long step is still running.
pub struct Heartbeat<'a> {
    progress: &'a Progress,
    started: Instant,
    intervals_reported: u32,
}

impl Heartbeat<'_> {
    /// Reports a sentence if one is due. `sentence` is given the seconds that the step has taken.
    pub fn say(&mut self, sentence: impl FnOnce(u64) -> String) {
        let elapsed = self.started.elapsed();
        let next_due = HEARTBEAT_INTERVAL * (self.intervals_reported + 1);
        if elapsed < next_due {
            return;
        }

        self.intervals_reported = (elapsed.as_secs() / HEARTBEAT_INTERVAL.as_secs()) as u32;
        self.progress.say(&sentence(elapsed.as_secs()));
    }
}
