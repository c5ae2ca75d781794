//! The operating system, with a limit on every wait and every size.

pub mod background;
pub mod files;
pub mod host;
pub mod interrupt;
pub mod program;
pub mod progress;
pub mod tail;
pub mod temporary;
pub mod text;
pub mod tree;
pub mod units;

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

/// Seconds since 1970, from a clock that is never set back while we run.
pub fn now() -> f64 {
    static START: LazyLock<(f64, Instant)> = LazyLock::new(|| {
        let wall = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        (wall.as_secs_f64(), Instant::now())
    });
    START.0 + START.1.elapsed().as_secs_f64()
}

/// A time that someone else took from the wall clock, as [`now`] would have given it. The two
/// differ once the wall clock has been stepped. A time in the future counts as now.
pub fn from_wall_clock(time: f64) -> f64 {
    let wall = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64();
    now() - (wall - time).max(0.0)
}

pub fn system_time(seconds: f64) -> SystemTime {
    UNIX_EPOCH + std::time::Duration::try_from_secs_f64(seconds.min(1e12)).unwrap_or_default()
}

/// The folder that an XDG variable names, or else its default below the home folder.
pub fn xdg_folder(name: &str, default: &str) -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    variable(name).or_else(|| Some(variable("HOME")?.join(default)))
}

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

/// Our mutexes guard plain data, which stays usable after another thread's panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
