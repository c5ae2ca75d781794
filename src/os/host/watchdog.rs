//! Noticing that one of condor-tune's own threads is stuck in a call on a dead mount, and on which
//! file.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use nix::libc::{STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO};

use super::process::Identity;
use super::syscall::{Activity, Observer};
use crate::os::host::call::Call;
use crate::os::interrupt;

const CHECK_INTERVAL: Duration = Duration::from_millis(500);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(8);
/// An fsync also waits for all that others have written to the disk, so its timeout is this many
/// times as long.
const FSYNC_TIMEOUT_FACTOR: u32 = 4;
/// No shorter wait counts as a hang. After Ctrl-C, any longer one does.
const MIN_HANG: Duration = Duration::from_secs(2);

/// A call on a filesystem that has not returned in time.
pub struct Hang {
    /// The file, which the kernel does not tell for every call.
    path: Option<String>,
    seconds: u64,
}

impl fmt::Display for Hang {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.seconds;
        match &self.path {
            Some(path) => write!(
                out,
                "the filesystem of {path} has not answered for {seconds} s. Check its mount"
            ),
            None => write!(
                out,
                "a filesystem has not answered for {seconds} s. Check this host's mounts"
            ),
        }
    }
}

/// Watches one thread for a [`Hang`], until it is dropped.
pub struct Watchdog {
    new_timeouts: Sender<Duration>,
}

impl Watchdog {
    /// Starts to watch the calling thread. `on_hang` runs on another thread, since nothing can wake
    /// the stuck one.
    pub fn over_this_thread(on_hang: impl FnOnce(Hang) + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        let thread_id = nix::unistd::gettid().as_raw();
        let _ = thread::Builder::new().spawn(move || {
            if let Some(hang) = wait_for_a_hang(thread_id, &receiver) {
                on_hang(hang);
            }
        });
        Self {
            new_timeouts: sender,
        }
    }

    /// Sets how long a call may block, for work that should outlast a slow filesystem.
    pub fn set_timeout(&self, timeout: Duration) {
        let _ = self.new_timeouts.send(timeout);
    }
}

/// Watches a thread until it hangs. It returns `None` once the [`Watchdog`] is dropped, or the
/// thread cannot be observed.
fn wait_for_a_hang(thread_id: i32, new_timeouts: &Receiver<Duration>) -> Option<Hang> {
    let mut timeout = DEFAULT_TIMEOUT;
    let mut last_switches = None;
    let mut last_progress = Instant::now();
    loop {
        match new_timeouts.recv_timeout(CHECK_INTERVAL) {
            Ok(new_timeout) => timeout = new_timeout,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return None,
        }

        // While this count stands still, the thread has not begun a new wait.
        let thread = Identity::of(thread_id)?;
        let switches = thread.proc_field("status", "voluntary_ctxt_switches:");
        if switches != last_switches {
            last_switches = switches;
            last_progress = Instant::now();
        }
        let waited = last_progress.elapsed();
        if waited < MIN_HANG {
            continue;
        }

        let activity = Observer::new(thread).ok()?.current_activity().ok()?;
        let Some(wait) = FilesystemWait::of(thread, activity) else {
            continue;
        };
        if waited >= timeout * wait.timeout_factor || interrupt::requested() {
            return Some(Hang {
                path: wait.path.map(with_real_dir_name),
                seconds: waited.as_secs(),
            });
        }
    }
}

/// A thread's wait for a filesystem.
struct FilesystemWait {
    path: Option<String>,
    /// How many times the usual timeout this wait may last.
    timeout_factor: u32,
}

impl FilesystemWait {
    /// Interprets what a thread is doing. It returns `None` if the thread does not wait for a
    /// filesystem.
    fn of(thread: Identity, activity: Activity) -> Option<Self> {
        if let Activity::File(file_call) = activity {
            if is_a_stream(&file_call.path) {
                return None;
            }
            let is_fsync = file_call.call == Call::Fsync;
            return Some(Self {
                path: Some(file_call.path),
                timeout_factor: if is_fsync { FSYNC_TIMEOUT_FACTOR } else { 1 },
            });
        }

        let waits_for_unknown_file = activity == Activity::Closing || thread.state() == Some('D');
        waits_for_unknown_file.then_some(Self {
            path: None,
            timeout_factor: FSYNC_TIMEOUT_FACTOR,
        })
    }
}

/// Tells whether `path` is a device or a standard stream. A terminal or a named pipe may block for
/// as long as it likes.
fn is_a_stream(path: &str) -> bool {
    let is_open_as = |descriptor| {
        fs::read_link(format!("/proc/self/fd/{descriptor}")).is_ok_and(|own| own == Path::new(path))
    };
    let standard_streams = [STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO];
    path.starts_with("/dev/") || standard_streams.into_iter().any(is_open_as)
}

/// Turns `/proc/self/fd/N/NAME`, by which the entries of an open directory are reached, into a path
/// that an admin knows.
fn with_real_dir_name(path: String) -> String {
    let Some(rest) = path.strip_prefix("/proc/self/fd/") else {
        return path;
    };
    let (descriptor, name) = rest.split_once('/').unwrap_or((rest, ""));
    match fs::read_link(format!("/proc/self/fd/{descriptor}")) {
        Ok(dir) => dir.join(name).display().to_string(),
        Err(_) => path,
    }
}
