//! Running work that may never return, such as any call on a dead mount.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::lock;

/// A thread that does the work that is sent to it. It ends when this is dropped.
type WorkThread = Sender<Box<dyn FnOnce() + Send>>;

/// The thread whose work was collected last. Starting a thread costs more than most reads of /proc,
/// so this one gets the next work.
static SPARE_THREAD: Mutex<Option<WorkThread>> = Mutex::new(None);

/// Runs one piece of work at a time on a thread that can be abandoned.
pub struct BackgroundTask<T> {
    pending: Option<PendingWork<T>>,
}

/// Work that was started, and whose result has not been collected.
struct PendingWork<T> {
    started: Instant,
    result: Receiver<T>,
    thread: WorkThread,
}

impl<T> Default for BackgroundTask<T> {
    fn default() -> Self {
        Self { pending: None }
    }
}

impl<T: Send + 'static> BackgroundTask<T> {
    /// Starts `work`, unless earlier work has not been collected yet.
    pub fn start(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        if self.pending.is_some() {
            return;
        }

        let spare_thread = lock(&SPARE_THREAD).take();
        let Some(thread) = spare_thread.or_else(start_thread) else {
            return;
        };
        let (sender, result) = mpsc::sync_channel(1);
        let _ = thread.send(Box::new(move || {
            // Nobody receives the result of abandoned work.
            let _ = sender.send(work());
        }));
        self.pending = Some(PendingWork {
            started: Instant::now(),
            result,
            thread,
        });
    }

    /// Waits for the result until `deadline`. If it is not there by then, the work goes on and can
    /// be collected later.
    pub fn collect(&mut self, deadline: Instant) -> Option<T> {
        let pending = self.pending.take()?;
        let timeout = deadline.saturating_duration_since(Instant::now());
        let received = pending.result.recv_timeout(timeout);
        match received {
            Ok(_) => *lock(&SPARE_THREAD) = Some(pending.thread),
            Err(RecvTimeoutError::Timeout) => self.pending = Some(pending),
            // The work has panicked, and its thread is gone.
            Err(RecvTimeoutError::Disconnected) => {}
        }
        received.ok()
    }

    /// Returns how long ago the uncollected work was started, or `None` if there is none.
    pub fn pending_for(&self) -> Option<Duration> {
        Some(self.pending.as_ref()?.started.elapsed())
    }
}

fn start_thread() -> Option<WorkThread> {
    let (thread, queue): (WorkThread, _) = mpsc::channel();
    let do_all_work = move || {
        for work in queue {
            work();
        }
    };
    thread::Builder::new().spawn(do_all_work).ok()?;
    Some(thread)
}

/// A [`BackgroundTask`] whose work keeps some state from one run to the next.
pub struct StatefulTask<S, T> {
    /// `None` while the work has it.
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
    /// Starts `work` on the state, unless earlier work has not been collected yet. After a panic in
    /// the work, the state starts again from its default.
    pub fn start(&mut self, work: impl FnOnce(&mut S) -> T + Send + 'static) {
        if self.task.pending_for().is_some() {
            return;
        }

        let mut state = self.state.take().unwrap_or_default();
        self.task.start(move || {
            let result = work(&mut state);
            (state, result)
        });
    }

    /// Waits for the result until `deadline`, as [`BackgroundTask::collect`] does.
    pub fn collect(&mut self, deadline: Instant) -> Option<T> {
        let (state, result) = self.task.collect(deadline)?;
        self.state = Some(state);
        Some(result)
    }

    /// Returns how long ago the uncollected work was started, or `None` if there is none.
    pub fn pending_for(&self) -> Option<Duration> {
        self.task.pending_for()
    }
}

/// Runs `work` on another thread and returns its result. After `timeout` it returns `None`, and
/// leaves the thread running.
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
        let deadline = Instant::now() + Duration::from_mins(1);
        assert_eq!(task.collect(deadline), Some("first"));
        assert_eq!(task.pending_for(), None);
    }

    #[test]
    fn work_that_hangs_or_panics_does_not_hold_up_other_work() {
        let long = Duration::from_mins(1);
        let (_release, gate) = mpsc::channel::<()>();

        assert_eq!(with_timeout(long, || 1), Some(1));
        assert_eq!(with_timeout(Duration::ZERO, move || gate.recv()), None);
        assert_eq!(with_timeout(long, || 2), Some(2));
        assert_eq!(with_timeout(long, || panic!("on purpose")), None::<()>);
        assert_eq!(with_timeout(long, || 3), Some(3));
    }
}
