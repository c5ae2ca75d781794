//! The CPU, memory, descriptors and I/O that a process uses, and its limits on them.

use procfs::process::{LimitValue, Process};
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Identity;
use crate::os::host::cgroup::Cgroups;
use crate::os::host::{Fact, missing_privilege_reason};

const MILLISECONDS_PER_SECOND: f64 = 1e3;
const NANOSECONDS_PER_SECOND: f64 = 1e9;

/// The resources of a process at one moment. Times and I/O are totals since its start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceUsage {
    pub identity: Identity,
    /// The letter that `ps` shows: `D` is waiting on a device, and `T` is stopped.
    pub state: char,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_frozen: bool,
    /// How often the process has been given a core. Not every kernel counts this.
    #[serde(default)]
    pub wakeups: Option<u64>,
    pub cpu_seconds: f64,
    /// The time spent ready to run, but without a core. Not every kernel counts this.
    #[serde(default)]
    pub core_wait_seconds: Option<f64>,
    pub resident_bytes: u64,
    /// The limit of its cgroup if that has one, and else the host's memory.
    pub memory_limit: u64,
    /// The quota of its cgroup, in cores.
    #[serde(default)]
    pub cpu_quota: Option<f64>,
    pub descriptor_limit: Option<u64>,
    pub descriptors: Fact<usize>,
    /// The bytes read from storage, and the bytes written to it.
    pub io: Fact<(u64, u64)>,
}

impl Identity {
    /// Measures the process's resources. `descriptors` is how many it has open, which the caller
    /// has usually just listed.
    pub fn usage(self, descriptors: Fact<usize>) -> Option<ResourceUsage> {
        let pid = Pid::from_u32(self.pid.cast_unsigned());
        let system = read_cpu_and_memory(pid)?;
        let from_sysinfo = system.process(pid)?;
        let from_procfs = Process::new(self.pid).ok()?;

        let descriptor_limit = descriptor_limit(&from_procfs);
        let scheduling = self.scheduling();
        let state = from_procfs.stat().ok()?.state;
        let cgroups = Cgroups::of_process(self.pid);
        let memory_limit = match from_sysinfo.cgroup_limits() {
            Some(cgroup) => cgroup.total_memory.min(system.total_memory()),
            None => system.total_memory(),
        };

        Some(ResourceUsage {
            identity: self,
            state,
            is_frozen: cgroups.is_frozen(),
            wakeups: scheduling.as_ref().map(|stat| stat.pcount),
            cpu_seconds: from_sysinfo.accumulated_cpu_time() as f64 / MILLISECONDS_PER_SECOND,
            core_wait_seconds: scheduling
                .map(|stat| stat.run_delay as f64 / NANOSECONDS_PER_SECOND),
            resident_bytes: from_sysinfo.memory(),
            memory_limit,
            cpu_quota: cgroups.cpu_quota(),
            descriptor_limit,
            descriptors,
            io: bytes_read_and_written(&from_procfs),
        })
    }
}

/// Has sysinfo read the CPU time and memory of one process, and the memory of the host.
fn read_cpu_and_memory(pid: Pid) -> Option<System> {
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cpu()
        .with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.refresh_memory();
    Some(system)
}

fn descriptor_limit(process: &Process) -> Option<u64> {
    match process.limits().ok()?.max_open_files.soft_limit {
        LimitValue::Value(limit) => Some(limit),
        LimitValue::Unlimited => None,
    }
}

/// Reads the I/O totals through procfs, because sysinfo gives zero where it has no permission.
fn bytes_read_and_written(process: &Process) -> Fact<(u64, u64)> {
    match process.io() {
        Ok(io) => Ok((io.read_bytes, io.write_bytes)),
        Err(_) => Err(missing_privilege_reason("CAP_SYS_PTRACE")),
    }
}
