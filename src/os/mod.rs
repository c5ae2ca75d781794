//! The operating system, with a limit on every wait and every size.

pub mod background;
pub mod clock;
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
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use clock::now;

/// Returns the directory that the XDG variable `name` names, or else `default` below the home
/// directory.
pub fn xdg_dir(name: &str, default: &str) -> Option<PathBuf> {
    if let Some(dir) = absolute_path_in_variable(name) {
        return Some(dir);
    }
    let home = absolute_path_in_variable("HOME")?;
    Some(home.join(default))
}

fn absolute_path_in_variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os(name)?);
    path.is_absolute().then_some(path)
}

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

/// Locks a mutex, even a poisoned one. The mutexes of this crate guard plain data, which stays
/// usable after another thread's panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
