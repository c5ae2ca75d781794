//! Catching Ctrl-C and similar signals, for work that must clean up before it exits.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// The signals that ask a program to exit.
pub const TERMINATION_SIGNALS: [i32; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// How often a sleep checks for an interrupt.
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// A signal handler can only set this flag. [`count`] clears it and adds it to [`COUNT`].
static HAS_UNCOUNTED_REQUEST: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// Installs signal handlers, so that from now on a termination signal only makes [`requested`]
/// true.
pub fn defer() -> std::io::Result<()> {
    for signal in TERMINATION_SIGNALS {
        signal_hook::flag::register(signal, HAS_UNCOUNTED_REQUEST.clone())?;
    }
    Ok(())
}

/// Asks all work to stop, as a signal would.
pub fn request() {
    HAS_UNCOUNTED_REQUEST.store(true, Ordering::Relaxed);
}

/// Tells whether an interrupt was ever requested.
pub fn requested() -> bool {
    count() > 0
}

/// Returns how many interrupts were requested. Several between two calls count as one.
pub fn count() -> usize {
    if HAS_UNCOUNTED_REQUEST.swap(false, Ordering::Relaxed) {
        COUNT.fetch_add(1, Ordering::Relaxed);
    }
    COUNT.load(Ordering::Relaxed)
}

/// Sleeps until `deadline` or an interrupt.
pub fn sleep_until(deadline: Instant) {
    while let Some(time_left) = deadline.checked_duration_since(Instant::now()) {
        if requested() {
            return;
        }
        thread::sleep(time_left.min(CHECK_INTERVAL));
    }
}
