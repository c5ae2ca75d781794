//! Work that may never return, such as any call on a dead mount.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// Runs one piece of work at a time on a thread that can be abandoned.
pub struct Errand<T> {
    running: Option<(Instant, Receiver<T>)>,
}

impl<T> Default for Errand<T> {
    fn default() -> Self {
        Self { running: None }
    }
}

impl<T: Send + 'static> Errand<T> {
    /// Starts `work`, unless earlier work has not been collected yet.
    pub fn start(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        if self.running.is_none() {
            let (sender, receiver) = mpsc::sync_channel(1);
            if thread::Builder::new()
                .spawn(move || drop(sender.send(work())))
                .is_ok()
            {
                self.running = Some((Instant::now(), receiver));
            }
        }
    }

    /// The result, if it is there by `deadline`. Otherwise the work goes on.
    pub fn collect(&mut self, deadline: Instant) -> Option<T> {
        let (_, receiver) = self.running.as_ref()?;
        let result = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        if !matches!(result, Err(RecvTimeoutError::Timeout)) {
            self.running = None;
        }
        result.ok()
    }

    /// How long the uncollected work has been going.
    pub fn waited(&self) -> Option<Duration> {
        self.running.as_ref().map(|(started, _)| started.elapsed())
    }
}

/// An errand whose work keeps some state from one run to the next.
pub struct Rounds<S, T> {
    state: Option<S>,
    errand: Errand<(S, T)>,
}

impl<S: Default, T> Default for Rounds<S, T> {
    fn default() -> Self {
        Self {
            state: Some(S::default()),
            errand: Errand::default(),
        }
    }
}

impl<S: Default + Send + 'static, T: Send + 'static> Rounds<S, T> {
    pub fn start(&mut self, work: impl FnOnce(&mut S) -> T + Send + 'static) {
        if self.errand.waited().is_none() {
            let mut state = self.state.take().unwrap_or_default();
            self.errand.start(move || {
                let result = work(&mut state);
                (state, result)
            });
        }
    }

    pub fn collect(&mut self, deadline: Instant) -> Option<T> {
        let (state, result) = self.errand.collect(deadline)?;
        self.state = Some(state);
        Some(result)
    }

    pub fn waited(&self) -> Option<Duration> {
        self.errand.waited()
    }
}

/// The result of `work`, unless it takes longer than `patience`.
pub fn within<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let mut errand = Errand::default();
    errand.start(work);
    errand.collect(Instant::now() + patience)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stuck_work_is_not_started_twice_and_can_be_collected_later() {
        let (release, gate) = mpsc::channel::<()>();
        let mut errand = Errand::default();
        errand.start(move || gate.recv().map_or("abandoned", |()| "first"));
        assert_eq!(errand.collect(Instant::now()), None);
        errand.start(|| "second");
        release.send(()).unwrap();
        assert_eq!(
            errand.collect(Instant::now() + Duration::from_secs(60)),
            Some("first")
        );
        assert_eq!(errand.waited(), None);
    }
}
