//! Keeps a schedd busy while a test measures it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::Pool;
use crate::support::wait_until;

impl Pool {
    /// Runs `work` while the jobs of `description` are submitted over and over.
    pub fn under_submits<T>(&self, description: &str, work: impl FnOnce() -> T) -> T {
        under_load(1, || self.try_submit(description), work)
    }
}

/// Runs `work` while each of `threads` threads repeats `step`. The work starts once a step has
/// returned true, which stands for success.
pub fn under_load<T>(
    threads: usize,
    step: impl Fn() -> bool + Sync,
    work: impl FnOnce() -> T,
) -> T {
    let should_stop = AtomicBool::new(false);
    let has_succeeded = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = SetOnDrop(&should_stop);
        for _ in 0..threads {
            scope.spawn(|| {
                while !should_stop.load(Ordering::Relaxed) {
                    if step() {
                        has_succeeded.store(true, Ordering::Relaxed);
                    }
                }
            });
        }
        wait_until("the load to start", || {
            has_succeeded.load(Ordering::Relaxed)
        });
        work()
    })
}

/// Sets a flag when it is dropped, so that the load also stops when the work panics.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
