//! How long work says where it is, and learns that it is no longer wanted.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::interrupt;

type Listener = dyn Fn(&str, Option<f64>) + Send + Sync;

#[derive(Clone)]
pub struct Progress {
    listener: Arc<Listener>,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// The listener gets each step, with the part of the work that is done where that is known.
    pub fn new(listener: impl Fn(&str, Option<f64>) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), cancelled: Arc::default() }
    }

    pub fn say(&self, step: &str) {
        (self.listener)(step, None);
    }

    pub fn reach(&self, step: &str, done: f64) {
        (self.listener)(step, Some(done.clamp(0.0, 1.0)));
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed) || interrupt::requested()
    }
}
