//! Work that may never return, such as any call on a dead mount.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// Runs one piece of work at a time on a thread that can be abandoned.
pub struct BackgroundTask<T> {
    running: Option<(Instant, Receiver<T>)>,
}

impl<T> Default for BackgroundTask<T> {
    fn default() -> Self {
        Self { running: None }
    }
}

impl<T: Send + 'static> BackgroundTask<T> {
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
pub struct StatefulTask<S, T> {
    state: Option<S>,
    task: BackgroundTask<(S, T)>,
}

impl<S: Default, T> Default for StatefulTask<S, T> {
    fn default() -> Self {
        Self {
            state: Some(S::default()),
            task: BackgroundTask::default(),
        }
    }
}

impl<S: Default + Send + 'static, T: Send + 'static> StatefulTask<S, T> {
    pub fn start(&mut self, work: impl FnOnce(&mut S) -> T + Send + 'static) {
        if self.task.waited().is_none() {
            let mut state = self.state.take().unwrap_or_default();
            self.task.start(move || {
                let result = work(&mut state);
                (state, result)
            });
        }
    }

    pub fn collect(&mut self, deadline: Instant) -> Option<T> {
        let (state, result) = self.task.collect(deadline)?;
        self.state = Some(state);
        Some(result)
    }

    pub fn waited(&self) -> Option<Duration> {
        self.task.waited()
    }
}

/// The result of `work`, unless it takes longer than `timeout`.
pub fn with_timeout<T: Send + 'static>(
    timeout: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let mut task = BackgroundTask::default();
    task.start(work);
    task.collect(Instant::now() + timeout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stuck_work_is_not_started_twice_and_can_be_collected_later() {
        let (release, gate) = mpsc::channel::<()>();
        let mut task = BackgroundTask::default();
        task.start(move || gate.recv().map_or("abandoned", |()| "first"));
        assert_eq!(task.collect(Instant::now()), None);
        task.start(|| "second");
        release.send(()).unwrap();
        assert_eq!(
            task.collect(Instant::now() + Duration::from_secs(60)),
            Some("first")
        );
        assert_eq!(task.waited(), None);
    }
}
