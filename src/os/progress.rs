//! How long work says where it is, and learns that it is no longer wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::interrupt;

const HEARTBEAT: Duration = Duration::from_secs(5);

type Listener = dyn Fn(&str, Option<f64>) + Send + Sync;

#[derive(Clone)]
pub struct Progress {
    listener: Arc<Listener>,
    cancels: Arc<AtomicUsize>,
    /// Cancels and interruptions that were meant for earlier work.
    already_heeded: usize,
}

impl Progress {
    /// The listener gets each step, with the part of the work that is done where that is known.
    pub fn new(listener: impl Fn(&str, Option<f64>) + Send + Sync + 'static) -> Self {
        Self {
            listener: Arc::new(listener),
            cancels: Arc::default(),
            already_heeded: 0,
        }
    }

    pub fn say(&self, step: &str) {
        (self.listener)(step, None);
    }

    pub fn reach(&self, step: &str, done: f64) {
        (self.listener)(step, Some(done.clamp(0.0, 1.0)));
    }

    pub fn heartbeat(&self) -> Heartbeat<'_> {
        Heartbeat {
            progress: self,
            started: Instant::now(),
            beats: 0,
        }
    }

    pub fn cancel(&self) {
        self.cancels.fetch_add(1, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.requests_to_end() > self.already_heeded
    }

    /// For the tidying up after a cancel, which only a further one ends.
    pub fn anew(&self) -> Self {
        Self {
            already_heeded: self.requests_to_end(),
            ..self.clone()
        }
    }

    fn requests_to_end(&self) -> usize {
        self.cancels.load(Ordering::Relaxed) + interrupt::count()
    }
}

/// A sign of life during a long step.
pub struct Heartbeat<'a> {
    progress: &'a Progress,
    started: Instant,
    beats: u32,
}

impl Heartbeat<'_> {
    /// Says the sentence only every few seconds. It is given the seconds that the step has taken.
    pub fn say(&mut self, sentence: impl FnOnce(u64) -> String) {
        let elapsed = self.started.elapsed();
        if elapsed >= HEARTBEAT * (self.beats + 1) {
            self.beats = (elapsed.as_secs() / HEARTBEAT.as_secs()) as u32;
            self.progress.say(&sentence(elapsed.as_secs()));
        }
    }
}
