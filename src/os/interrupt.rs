//! Ctrl-C and its kin, for work that must tidy up before it ends.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

pub const ENDING_SIGNALS: [i32; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// Set by a signal, until it is counted.
static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// From now on an ending signal only makes [`requested`] true.
pub fn defer() -> std::io::Result<()> {
    ENDING_SIGNALS
        .into_iter()
        .try_for_each(|signal| signal_hook::flag::register(signal, REQUESTED.clone()).map(drop))
}

pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub fn requested() -> bool {
    count() > 0
}

/// How often an end was asked for.
pub fn count() -> usize {
    let is_new = REQUESTED.swap(false, Ordering::Relaxed);
    COUNT.fetch_add(usize::from(is_new), Ordering::Relaxed) + usize::from(is_new)
}

/// Sleeps until `deadline` or an interruption.
pub fn sleep_until(deadline: Instant) {
    while let Some(left) = deadline
        .checked_duration_since(Instant::now())
        .filter(|_| !requested())
    {
        thread::sleep(left.min(Duration::from_millis(200)));
    }
}
