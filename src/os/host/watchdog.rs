//! Noticing that one of our own threads is stuck in a call on a dead mount, and on which file.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use super::process::Identity;
use super::syscall::{Activity, Observer};
use crate::os::host::call::Call;
use crate::os::interrupt;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(8);
/// A sync waits for all that others have written to the disk, so it gets this many times as long.
const FOR_SYNCS: u32 = 4;
const TIMEOUT_AFTER_CTRL_C: Duration = Duration::from_secs(2);

pub struct Hang {
    /// The kernel does not tell it for every call.
    path: Option<String>,
    seconds: u64,
}

impl fmt::Display for Hang {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(out, "the file system of {path}")?,
            None => write!(out, "a file system")?,
        }
        write!(
            out,
            " has not answered for {} s. See to its mount",
            self.seconds
        )
    }
}

/// Watches until it is dropped.
pub struct Watchdog {
    timeout: Sender<Duration>,
}

impl Watchdog {
    /// `on_hang` runs on another thread, since nothing can wake this one.
    pub fn over_this_thread(on_hang: impl FnOnce(Hang) + Send + 'static) -> Self {
        let (timeout, changes) = mpsc::channel();
        let id = nix::unistd::gettid().as_raw();
        let _ = thread::Builder::new().spawn(move || wait_for_a_hang(id, &changes).map(on_hang));
        Self { timeout }
    }

    /// For work that should outlast a stall.
    pub fn allow(&self, timeout: Duration) {
        let _ = self.timeout.send(timeout);
    }
}

fn wait_for_a_hang(id: i32, changes: &Receiver<Duration>) -> Option<Hang> {
    let mut timeout = TIMEOUT;
    let mut last_switches = None;
    let mut last_moved = Instant::now();
    loop {
        match changes.recv_timeout(LOOK_EVERY) {
            Ok(longer) => timeout = longer,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return None,
        }
        let thread = Identity::of(id)?;
        let switches = thread.proc_field("status", "voluntary_ctxt_switches:");
        if switches != last_switches {
            last_switches = switches;
            last_moved = Instant::now();
        }
        let waited = last_moved.elapsed();
        if waited < TIMEOUT_AFTER_CTRL_C {
            continue;
        }
        let (path, limit) = match Observer::new(thread).ok()?.look().ok()? {
            Activity::File(call) if is_a_stream(&call.path) => continue,
            Activity::File(call) if call.call == Call::Fsync => {
                (Some(call.path), timeout * FOR_SYNCS)
            }
            Activity::File(call) => (Some(call.path), timeout),
            Activity::Closing => (None, timeout * FOR_SYNCS),
            _ if thread.state() == Some('D') => (None, timeout * FOR_SYNCS),
            _ => continue,
        };
        if waited >= limit || interrupt::requested() {
            return Some(Hang {
                path: path.map(by_its_name),
                seconds: waited.as_secs(),
            });
        }
    }
}

/// A terminal or a named pipe may keep us waiting for as long as it likes.
fn is_a_stream(path: &str) -> bool {
    let is_standard = |number| {
        fs::read_link(format!("/proc/self/fd/{number}")).is_ok_and(|own| own == Path::new(path))
    };
    path.starts_with("/dev/") || (0..=2).any(is_standard)
}

/// We reach the entries of an open folder as `/proc/self/fd/N/NAME`.
fn by_its_name(path: String) -> String {
    let Some(rest) = path.strip_prefix("/proc/self/fd/") else {
        return path;
    };
    let (descriptor, name) = rest.split_once('/').unwrap_or((rest, ""));
    match fs::read_link(format!("/proc/self/fd/{descriptor}")) {
        Ok(folder) => folder.join(name).display().to_string(),
        Err(_) => path,
    }
}
