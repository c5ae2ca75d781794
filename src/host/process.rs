//! The schedd as a process.

use std::{
    fs,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use procfs::process::{LimitValue, Process};
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::{Fact, cgroup};
use crate::{sys, units::KIB};

/// One process, told apart from any that later gets its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub cpu_seconds: f64,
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
    link: PathBuf,
}

impl Identity {
    pub fn of(pid: i32) -> Option<Self> {
        let stat = Process::new(pid).ok()?.stat().ok().filter(|stat| !matches!(stat.state, 'Z' | 'X'))?;
        Some(Self { pid, born: stat.starttime })
    }

    pub fn is_alive(self) -> bool {
        Self::of(self.pid) == Some(self)
    }

    /// Waiting in a way that a signal would end: neither running, nor stopped, nor stuck on a device.
    pub fn is_asleep(self) -> bool {
        Process::new(self.pid).and_then(|process| process.stat()).is_ok_and(|stat| stat.state == 'S')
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
        let mut pairs = variables.split('\0').filter_map(|variable| variable.split_once('='));
        Ok(pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned()))
    }

    pub fn argument_after(self, option: &str) -> Option<String> {
        Process::new(self.pid).ok()?.cmdline().ok()?.into_iter().skip_while(|argument| argument != option).nth(1)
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
    pub fn started(self) -> Option<f64> {
        Some(procfs::boot_time_secs().ok()? as f64 + self.born as f64 / procfs::ticks_per_second() as f64)
    }

    /// Finer than the clock ticks of [`Usage::cpu_seconds`], but not on every kernel.
    pub fn cpu_nanoseconds(self) -> Option<u64> {
        Some(Process::new(self.pid).ok()?.schedstat().ok()?.sum_exec_runtime).filter(|time| *time > 0)
    }

    /// Reading about descriptors touches no file system but /proc.
    pub fn descriptors(self) -> Fact<Descriptors> {
        let listing = fs::read_dir(self.proc_file("fd")).map_err(|_| "needs root".to_owned())?;
        let mut descriptors = Descriptors::default();
        for entry in listing.flatten() {
            descriptors.count += 1;
            let Some(path) = fs::read_link(entry.path()).ok().filter(|path| path.is_absolute() && path != "/dev/null")
            else {
                continue;
            };
            let about = fs::read_to_string(self.proc_file("fdinfo").join(entry.file_name())).unwrap_or_default();
            let flags = about.lines().find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
            let appends = flags.is_some_and(|flags| flags & nix::libc::O_APPEND != 0);
            descriptors.files.push(OpenFile { path, appends, link: entry.path() });
        }
        Ok(descriptors)
    }

    /// The queue log that it has open, known by its first record. This hangs on a dead mount.
    pub fn open_queue_log(self) -> Option<PathBuf> {
        let mut files = self.descriptors().ok()?.files;
        files.sort_by_key(|file| !file.path.to_string_lossy().contains("job_queue"));
        let is_queue_log = |link: &Path| {
            let mut start = [0; 4];
            link.is_file()
                && sys::files::open_plain(link).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == *b"107 "
        };
        files.into_iter().find(|file| is_queue_log(&file.link)).map(|file| file.path)
    }

    pub fn children(self) -> Vec<i32> {
        let listed = fs::read_to_string(self.proc_file(&format!("task/{}/children", self.pid))).unwrap_or_default();
        listed.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
    }

    /// `descriptors` is how many it has open, which the caller has usually just listed.
    pub fn usage(self, descriptors: Fact<usize>) -> Option<Usage> {
        let mut system = System::new().ok()?;
        let pid = Pid::from_u32(self.pid.cast_unsigned());
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        system.refresh_memory();
        let (overview, details) = (system.process(pid)?, Process::new(self.pid).ok()?);
        let descriptor_limit = details.limits().ok().and_then(|limits| match limits.max_open_files.soft_limit {
            LimitValue::Value(limit) => Some(limit),
            LimitValue::Unlimited => None,
        });
        Some(Usage {
            identity: self,
            state: details.stat().ok()?.state,
            cpu_seconds: overview.accumulated_cpu_time() as f64 / 1000.0,
            resident_bytes: overview.memory(),
            memory_limit: overview
                .cgroup_limits()
                .map_or(u64::MAX, |limits| limits.total_memory)
                .min(system.total_memory()),
            cpu_quota: cgroup::cpu_quota(
                Path::new("/sys/fs/cgroup"),
                &fs::read_to_string(self.proc_file("cgroup")).unwrap_or_default(),
            ),
            descriptor_limit,
            descriptors,
            // sysinfo gives zero for I/O that it may not read.
            io: details.io().map(|io| (io.read_bytes, io.write_bytes)).map_err(|_| "needs root".to_owned()),
        })
    }
}

fn name_of(pid: i32) -> Option<String> {
    Some(fs::read_to_string(format!("/proc/{pid}/comm")).ok()?.trim_end().to_owned())
}

pub fn named(matches: impl Fn(&str) -> bool) -> Vec<Identity> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| name_of(*pid).is_some_and(|name| matches(&name))).filter_map(Identity::of).collect()
}

/// Without the workers that they fork.
pub fn daemons(program: &str) -> Vec<Identity> {
    // The kernel keeps 15 bytes of a name.
    let is_program = |name: &str| name == program.get(..15).unwrap_or(program);
    let parent_name = |daemon: &Identity| name_of(Process::new(daemon.pid).ok()?.stat().ok()?.ppid);
    named(is_program).into_iter().filter(|daemon| !parent_name(daemon).is_some_and(|name| is_program(&name))).collect()
}

/// The schedd that holds one of `its_files` open or, failing that, last signed `its_log`.
pub fn find_schedd(its_files: &[PathBuf], its_log: Option<&Path>) -> Option<Identity> {
    let schedds = daemons("condor_schedd");
    let holds_a_file = |schedd: &Identity| {
        schedd.descriptors().is_ok_and(|open| open.files.iter().any(|file| its_files.contains(&file.path)))
    };
    schedds.iter().copied().find(holds_a_file).or_else(|| {
        let log = sys::files::read_tail(its_log.filter(|_| !schedds.is_empty())?, 256 * KIB).ok()?;
        let signed = |line: &str| {
            let rest = line.split_once("(pid:").or_else(|| line.split_once("** PID = "))?.1;
            let pid: i32 = rest.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()?;
            schedds.iter().copied().find(|schedd| schedd.pid == pid)
        };
        // The pids of its earlier lives may be other schedds' by now.
        log[log.rfind("** PID = ").unwrap_or(0)..].lines().rev().find_map(signed)
    })
}
