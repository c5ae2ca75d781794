//! The schedd as a process.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use procfs::process::{LimitValue, Process, Schedstat, Stat};
use procfs::{Current, FromRead, Uptime};
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::{Fact, cgroup, refusal};
use crate::os;
use crate::os::clock::WallTime;
use crate::os::units::KIB;

/// One process, told apart from any that later gets its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub pid: i32,
    /// Clock ticks from boot to its start.
    pub born: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub identity: Identity,
    /// As `ps` shows it: `D` is waiting on a device, and `T` is stopped.
    pub state: char,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_frozen: bool,
    /// How often it has been given a core. Not every kernel counts this.
    #[serde(default)]
    pub wakeups: Option<u64>,
    pub cpu_seconds: f64,
    /// Ready to run, but without a core. Not every kernel counts this.
    #[serde(default)]
    pub core_wait_seconds: Option<f64>,
    pub resident_bytes: u64,
    /// Of its cgroup where that has a limit, else of the host.
    pub memory_limit: u64,
    /// In cores, where its cgroup has one.
    #[serde(default)]
    pub cpu_quota: Option<f64>,
    pub descriptor_limit: Option<u64>,
    pub descriptors: Fact<usize>,
    /// Bytes read from and written to storage.
    pub io: Fact<(u64, u64)>,
}

#[derive(Clone, Default)]
pub struct Descriptors {
    pub count: usize,
    /// Those that have a path.
    pub files: Vec<OpenFile>,
}

#[derive(Clone)]
pub struct OpenFile {
    pub path: PathBuf,
    /// As every log is opened.
    pub appends: bool,
    pub descriptor: i32,
    /// Its entry in /proc, which opens the file even after a rename.
    pub link: PathBuf,
}

impl Identity {
    pub fn of(pid: i32) -> Option<Self> {
        let stat = stat_of(pid).filter(|stat| !matches!(stat.state, 'Z' | 'X'))?;
        Some(Self {
            pid,
            born: stat.starttime,
        })
    }

    pub fn is_alive(self) -> bool {
        Self::of(self.pid) == Some(self)
    }

    /// As `ps` shows it.
    pub fn state(self) -> Option<char> {
        Some(stat_of(self.pid)?.state)
    }

    /// By a signal, a debugger or its cgroup.
    pub fn is_stopped(self) -> bool {
        matches!(self.state(), Some('T' | 't')) || self.is_frozen()
    }

    fn is_frozen(self) -> bool {
        cgroup::is_frozen(Path::new(cgroup::ROOT), &self.cgroups())
    }

    fn cgroups(self) -> String {
        fs::read_to_string(self.proc_file("cgroup")).unwrap_or_default()
    }

    pub fn parent(self) -> Option<Self> {
        Self::of(parent_of(self.pid)?)
    }

    /// Seconds since it started.
    pub fn age(self) -> Option<f64> {
        Some(Uptime::current().ok()?.uptime - self.born as f64 / procfs::ticks_per_second() as f64)
    }

    pub fn proc_file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    pub fn name(self) -> Option<String> {
        name_of(self.pid)
    }

    /// From the environment that it was started with. Another account's can be read only by root.
    pub fn variable(self, name: &str) -> std::io::Result<Option<String>> {
        let variables = fs::read(self.proc_file("environ"))?;
        let variables = String::from_utf8_lossy(&variables);
        let mut pairs = variables
            .split('\0')
            .filter_map(|variable| variable.split_once('='));
        Ok(pairs
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.to_owned()))
    }

    pub fn arguments(self) -> Vec<String> {
        Process::new(self.pid)
            .and_then(|process| process.cmdline())
            .unwrap_or_default()
    }

    pub fn argument_after(self, option: &str) -> Option<String> {
        self.arguments()
            .into_iter()
            .skip_while(|argument| argument != option)
            .nth(1)
    }

    pub fn shares_our_root(self) -> bool {
        let inode = |root: &Path| root.metadata().ok().map(|about| (about.dev(), about.ino()));
        inode(&self.proc_file("root")) == inode(Path::new("/"))
    }

    /// Its real user id.
    pub fn owner(self) -> Option<u32> {
        Some(Process::new(self.pid).ok()?.status().ok()?.ruid)
    }

    /// In seconds since 1970, and up to one early.
    pub fn started(self) -> Option<WallTime> {
        let boot = procfs::boot_time_secs().ok()? as f64;
        let since_boot = self.born as f64 / procfs::ticks_per_second() as f64;
        Some(WallTime::from_seconds(boot + since_boot))
    }

    /// Finer than the clock ticks of [`Usage::cpu_seconds`], but not on every kernel.
    pub fn cpu_nanoseconds(self) -> Option<u64> {
        Some(self.scheduling()?.sum_exec_runtime)
    }

    /// Reading about descriptors touches no file system but /proc.
    pub fn descriptors(self) -> Fact<Descriptors> {
        let listing = fs::read_dir(self.proc_file("fd")).map_err(|_| refusal("CAP_SYS_PTRACE"))?;
        let mut descriptors = Descriptors::default();
        for entry in listing.flatten() {
            descriptors.count += 1;
            let path = match fs::read_link(entry.path()) {
                Ok(path) if path.is_absolute() && path != Path::new("/dev/null") => path,
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(refusal("CAP_SYS_PTRACE"));
                }
                _ => continue,
            };
            let Ok(descriptor) = entry.file_name().to_string_lossy().parse() else {
                continue;
            };
            let appends = self.appends_to(descriptor);
            descriptors.files.push(OpenFile {
                path,
                appends,
                descriptor,
                link: entry.path(),
            });
        }
        Ok(descriptors)
    }

    /// The value after `name` in one of its /proc files.
    pub fn proc_field(self, file: &str, name: &str) -> Option<String> {
        let text = fs::read_to_string(self.proc_file(file)).ok()?;
        Some(
            text.lines()
                .find_map(|line| line.strip_prefix(name))?
                .trim()
                .to_owned(),
        )
    }

    pub fn appends_to(self, descriptor: i32) -> bool {
        let flags = self.proc_field(&format!("fdinfo/{descriptor}"), "flags:");
        let flags = flags.and_then(|octal| i32::from_str_radix(&octal, 8).ok());
        flags.is_some_and(|flags| flags & nix::libc::O_APPEND != 0)
    }

    pub fn file_offset(self, descriptor: i32) -> Option<u64> {
        self.proc_field(&format!("fdinfo/{descriptor}"), "pos:")?
            .parse()
            .ok()
    }

    /// How often its main thread has called `read`. The process's own total would include its dead
    /// children.
    pub fn read_calls(self) -> Option<u64> {
        self.proc_field(&format!("task/{}/io", self.pid), "syscr:")?
            .parse()
            .ok()
    }

    pub fn write_calls(self) -> Option<u64> {
        self.proc_field(&format!("task/{}/io", self.pid), "syscw:")?
            .parse()
            .ok()
    }

    pub fn scheduling(self) -> Option<Schedstat> {
        Schedstat::from_file(self.proc_file("schedstat"))
            .ok()
            .filter(|stat| stat.sum_exec_runtime > 0)
    }

    pub fn children(self) -> Vec<i32> {
        let listed = fs::read_to_string(self.proc_file(&format!("task/{}/children", self.pid)))
            .unwrap_or_default();
        listed
            .split_whitespace()
            .filter_map(|pid| pid.parse().ok())
            .collect()
    }

    /// `descriptors` is how many it has open, which the caller has usually just listed.
    pub fn usage(self, descriptors: Fact<usize>) -> Option<Usage> {
        let mut system = System::new().ok()?;
        let pid = Pid::from_u32(self.pid.cast_unsigned());
        let wanted = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cpu()
            .with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        system.refresh_memory();
        let (overview, details) = (system.process(pid)?, Process::new(self.pid).ok()?);
        let descriptor_limit =
            details
                .limits()
                .ok()
                .and_then(|limits| match limits.max_open_files.soft_limit {
                    LimitValue::Value(limit) => Some(limit),
                    LimitValue::Unlimited => None,
                });
        let scheduling = self.scheduling();
        Some(Usage {
            identity: self,
            state: details.stat().ok()?.state,
            is_frozen: self.is_frozen(),
            wakeups: scheduling.as_ref().map(|stat| stat.pcount),
            cpu_seconds: overview.accumulated_cpu_time() as f64 / 1000.0,
            core_wait_seconds: scheduling.map(|stat| stat.run_delay as f64 / 1e9),
            resident_bytes: overview.memory(),
            memory_limit: overview
                .cgroup_limits()
                .map_or(u64::MAX, |limits| limits.total_memory)
                .min(system.total_memory()),
            cpu_quota: cgroup::cpu_quota(Path::new(cgroup::ROOT), &self.cgroups()),
            descriptor_limit,
            descriptors,
            // sysinfo gives zero for I/O that it may not read.
            io: details
                .io()
                .map(|io| (io.read_bytes, io.write_bytes))
                .map_err(|_| refusal("CAP_SYS_PTRACE")),
        })
    }
}

pub fn name_of(pid: i32) -> Option<String> {
    Some(
        fs::read_to_string(format!("/proc/{pid}/comm"))
            .ok()?
            .trim_end()
            .to_owned(),
    )
}

/// Of every process, the oldest first until the ids wrap around.
pub fn all_pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

pub fn stat_of(pid: i32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

pub fn parent_of(pid: i32) -> Option<i32> {
    Some(stat_of(pid)?.ppid)
}

/// The effective user id, for the price of one `stat`.
pub fn user_of(pid: i32) -> Option<u32> {
    Some(fs::metadata(format!("/proc/{pid}")).ok()?.uid())
}

pub fn named(matches: impl Fn(&str) -> bool) -> Vec<Identity> {
    let pids = all_pids().into_iter();
    pids.filter(|pid| name_of(*pid).is_some_and(|name| matches(&name)))
        .filter_map(Identity::of)
        .collect()
}

/// Without the workers that they fork.
pub fn daemons(program: &str) -> Vec<Identity> {
    // The kernel keeps 15 bytes of a name.
    let is_program = |name: &str| name == program.get(..15).unwrap_or(program);
    let parent_name = |daemon: &Identity| name_of(parent_of(daemon.pid)?);
    named(is_program)
        .into_iter()
        .filter(|daemon| !parent_name(daemon).is_some_and(|name| is_program(&name)))
        .collect()
}

/// The schedd that holds one of `its_files` open or, failing that, last signed `its_log`.
pub fn find_schedd(its_files: &[PathBuf], its_log: Option<&Path>) -> Option<Identity> {
    let schedds = daemons("condor_schedd");
    let holds_a_file = |schedd: &Identity| {
        schedd
            .descriptors()
            .is_ok_and(|open| open.files.iter().any(|file| its_files.contains(&file.path)))
    };
    schedds.iter().copied().find(holds_a_file).or_else(|| {
        let log = os::files::read_tail(its_log.filter(|_| !schedds.is_empty())?, 256 * KIB).ok()?;
        let signed = |line: &str| {
            let rest = line
                .split_once("(pid:")
                .or_else(|| line.split_once("** PID = "))?
                .1;
            let pid: i32 = rest
                .split(|next: char| !next.is_ascii_digit())
                .next()?
                .parse()
                .ok()?;
            schedds.iter().copied().find(|schedd| schedd.pid == pid)
        };
        // The pids of its earlier lives may be other schedds' by now.
        log[log.rfind("** PID = ").unwrap_or(0)..]
            .lines()
            .rev()
            .find_map(signed)
    })
}
