//! What /proc says about a process, such as the schedd.

mod search;
mod usage;

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use procfs::process::{Io, Process, Schedstat, Stat};
use procfs::{Current, FromRead, Uptime};
pub use search::{all_pids, daemons, find_schedd, named};
use serde::{Deserialize, Serialize};
pub use usage::ResourceUsage;

use super::cgroup::Cgroups;
use super::{Fact, missing_privilege_reason};
use crate::os::clock::WallTime;

/// One process, told apart from any that later gets its PID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub pid: i32,
    /// Clock ticks from boot to the start of the process.
    #[serde(rename = "born")]
    pub start_ticks: u64,
}

/// The file descriptors that a process has open.
#[derive(Clone, Default)]
pub struct Descriptors {
    pub count: usize,
    /// The descriptors that have a path, other than /dev/null.
    pub files: Vec<OpenFile>,
}

/// A file that a process has open.
#[derive(Clone)]
pub struct OpenFile {
    pub path: PathBuf,
    /// The file was opened with `O_APPEND`, as every log is.
    pub appends: bool,
    pub descriptor: i32,
    /// The descriptor's entry in /proc, which opens the file even after a rename.
    pub link: PathBuf,
}

impl Identity {
    /// Identifies the process that has this PID now. A zombie does not count.
    pub fn of(pid: i32) -> Option<Self> {
        let stat = stat_of(pid)?;
        let has_exited = matches!(stat.state, 'Z' | 'X');
        if has_exited {
            return None;
        }
        Some(Self {
            pid,
            start_ticks: stat.starttime,
        })
    }

    pub fn is_alive(self) -> bool {
        Self::of(self.pid) == Some(self)
    }

    /// Returns the state of the process, as the letter that `ps` shows.
    pub fn state(self) -> Option<char> {
        Some(stat_of(self.pid)?.state)
    }

    /// Tells whether a signal or a debugger has stopped the process, or its cgroup is frozen.
    pub fn is_stopped(self) -> bool {
        matches!(self.state(), Some('T' | 't')) || Cgroups::of_process(self.pid).is_frozen()
    }

    pub fn parent(self) -> Option<Self> {
        Self::of(parent_of(self.pid)?)
    }

    /// Lists the PIDs of the children of the main thread.
    pub fn children(self) -> Vec<i32> {
        let listed = fs::read_to_string(self.main_thread_file("children")).unwrap_or_default();
        listed
            .split_whitespace()
            .filter_map(|pid| pid.parse().ok())
            .collect()
    }

    /// Returns the seconds since the process started.
    pub fn age(self) -> Option<f64> {
        let uptime = Uptime::current().ok()?.uptime;
        Some(uptime - self.seconds_from_boot_to_start())
    }

    /// Returns when the process started. That can be up to a second early.
    pub fn started(self) -> Option<WallTime> {
        let boot = procfs::boot_time_secs().ok()? as f64;
        Some(WallTime::from_seconds(
            boot + self.seconds_from_boot_to_start(),
        ))
    }

    fn seconds_from_boot_to_start(self) -> f64 {
        self.start_ticks as f64 / procfs::ticks_per_second() as f64
    }

    pub fn name(self) -> Option<String> {
        name_of(self.pid)
    }

    /// Reads a variable of the environment that the process was started with, ignoring the case of
    /// `name`. For another user's process this needs root.
    pub fn environment_variable(self, name: &str) -> io::Result<Option<String>> {
        let environment = fs::read(self.proc_file("environ"))?;
        for entry in String::from_utf8_lossy(&environment).split('\0') {
            if let Some((key, value)) = entry.split_once('=')
                && key.eq_ignore_ascii_case(name)
            {
                return Ok(Some(value.to_owned()));
            }
        }
        Ok(None)
    }

    /// Returns the command line, or nothing if it cannot be read.
    pub fn arguments(self) -> Vec<String> {
        Process::new(self.pid)
            .and_then(|process| process.cmdline())
            .unwrap_or_default()
    }

    /// Returns the word that follows `option` on the command line.
    pub fn argument_after(self, option: &str) -> Option<String> {
        self.arguments()
            .into_iter()
            .skip_while(|argument| argument != option)
            .nth(1)
    }

    /// Tells whether the process has the same root directory as condor-tune. One in a container has
    /// not.
    pub fn shares_our_root(self) -> bool {
        device_and_inode(&self.proc_file("root")) == device_and_inode(Path::new("/"))
    }

    /// Returns the real user id of the process.
    pub fn owner(self) -> Option<u32> {
        let status = Process::new(self.pid).ok()?.status().ok()?;
        Some(status.ruid)
    }

    /// Returns the scheduler's counters for the process, which not every kernel keeps.
    pub fn scheduling(self) -> Option<Schedstat> {
        let stat = Schedstat::from_file(self.proc_file("schedstat")).ok()?;
        (stat.sum_exec_runtime > 0).then_some(stat)
    }

    /// Returns the CPU time used so far. It is finer than the clock ticks of
    /// [`ResourceUsage::cpu_seconds`], but not every kernel counts it.
    pub fn cpu_nanoseconds(self) -> Option<u64> {
        Some(self.scheduling()?.sum_exec_runtime)
    }

    /// Returns how often the main thread has called `read`.
    pub fn read_calls(self) -> Option<u64> {
        Some(self.main_thread_io()?.syscr)
    }

    /// Returns how often the main thread has called `write`.
    pub fn write_calls(self) -> Option<u64> {
        Some(self.main_thread_io()?.syscw)
    }

    /// Reads the main thread's I/O counters. Those of the whole process would include its dead
    /// children.
    fn main_thread_io(self) -> Option<Io> {
        Io::from_file(self.main_thread_file("io")).ok()
    }

    /// Lists the open file descriptors. This touches no filesystem but /proc, so a dead mount
    /// cannot hang it.
    pub fn descriptors(self) -> Fact<Descriptors> {
        let Ok(entries) = fs::read_dir(self.proc_file("fd")) else {
            return Err(missing_privilege_reason("CAP_SYS_PTRACE"));
        };

        let mut descriptors = Descriptors::default();
        for entry in entries.flatten() {
            descriptors.count += 1;

            let link = entry.path();
            let path = match fs::read_link(&link) {
                Ok(path) => path,
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(missing_privilege_reason("CAP_SYS_PTRACE"));
                }
                Err(_) => continue,
            };
            if !path.is_absolute() || path == Path::new("/dev/null") {
                continue;
            }
            let Ok(descriptor) = entry.file_name().to_string_lossy().parse() else {
                continue;
            };

            descriptors.files.push(OpenFile {
                path,
                appends: self.appends_to(descriptor),
                descriptor,
                link,
            });
        }
        Ok(descriptors)
    }

    /// Tells whether a descriptor was opened with `O_APPEND`.
    pub fn appends_to(self, descriptor: i32) -> bool {
        let Some(octal_flags) = self.fdinfo_field(descriptor, "flags:") else {
            return false;
        };
        i32::from_str_radix(&octal_flags, 8).is_ok_and(|flags| flags & nix::libc::O_APPEND != 0)
    }

    /// Returns the offset at which the process will next read or write a descriptor.
    pub fn file_offset(self, descriptor: i32) -> Option<u64> {
        self.fdinfo_field(descriptor, "pos:")?.parse().ok()
    }

    fn fdinfo_field(self, descriptor: i32, label: &str) -> Option<String> {
        self.proc_field(&format!("fdinfo/{descriptor}"), label)
    }

    /// Reads the value after `label` in one of the process's files in /proc.
    pub fn proc_field(self, file: &str, label: &str) -> Option<String> {
        let text = fs::read_to_string(self.proc_file(file)).ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix(label))?;
        Some(value.trim().to_owned())
    }

    /// Returns the path `/proc/PID/name`.
    pub fn proc_file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    fn main_thread_file(self, name: &str) -> PathBuf {
        self.proc_file(&format!("task/{}/{name}", self.pid))
    }
}

fn device_and_inode(path: &Path) -> Option<(u64, u64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// Returns the name of a process, of which the kernel keeps only the start.
pub fn name_of(pid: i32) -> Option<String> {
    let line = fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
    Some(line.trim_end().to_owned())
}

pub fn stat_of(pid: i32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

pub fn parent_of(pid: i32) -> Option<i32> {
    Some(stat_of(pid)?.ppid)
}

/// Returns the effective user id of a process. This costs only one `stat` call.
pub fn user_of(pid: i32) -> Option<u32> {
    let metadata = fs::metadata(format!("/proc/{pid}")).ok()?;
    Some(metadata.uid())
}
