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
