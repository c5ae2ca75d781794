//! How much is left of the host's resources that every running job takes some of.

use std::fs;

use procfs::{Current, LoadAverage, Meminfo};
use serde::{Deserialize, Serialize};

use super::cgroup::Cgroups;
use super::supply::Supply;

/// The host's resources. `None` is one that cannot be read, or that has no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capacity {
    /// In bytes. It is the memory of the daemon's cgroup, if that has less free than the host.
    pub memory: Option<Supply>,
    /// Against `kernel.pid_max`.
    pub process_ids: Option<Supply>,
    /// Against `kernel.threads-max`.
    pub threads: Option<Supply>,
    /// Against the limit of the daemon's cgroup, which systemd calls `TasksMax`.
    pub tasks: Option<Supply>,
    /// Against `net.ipv4.ip_local_port_range`. Every open TCP socket counts as one port.
    pub ports: Option<Supply>,
    /// Against `fs.file-max`.
    pub open_files: Option<Supply>,
}

impl Capacity {
    /// Reads the resources that the children of the process `pid` can use.
    pub fn for_children_of(pid: i32) -> Self {
        let cgroups = Cgroups::of_process(pid);
        let memories = [host_memory(), cgroups.memory()];
        Self {
            memory: memories
                .into_iter()
                .flatten()
                .min_by_key(|memory| memory.free()),
            process_ids: threads_against("kernel/pid_max"),
            threads: threads_against("kernel/threads-max"),
            tasks: cgroups.tasks(),
            ports: ports(),
            open_files: open_files(),
        }
    }
}

fn host_memory() -> Option<Supply> {
    let memory = Meminfo::current().ok()?;
    Some(Supply {
        used: memory.mem_total.saturating_sub(memory.mem_available?),
        total: memory.mem_total,
    })
}

fn threads_against(setting: &str) -> Option<Supply> {
    Some(Supply {
        used: LoadAverage::current().ok()?.max.into(),
        total: *kernel_setting(setting)?.first()?,
    })
}

fn ports() -> Option<Supply> {
    let [lowest, highest] = kernel_setting("net/ipv4/ip_local_port_range")?[..] else {
        return None;
    };
    // The line looks like `TCP: inuse 5 orphan 0 tw 2 alloc 7 mem 1`.
    let statistics = fs::read_to_string("/proc/net/sockstat").ok()?;
    let tcp = statistics.lines().find(|line| line.starts_with("TCP:"))?;
    let [_, _, _, allocated, ..] = numbers_in(tcp)[..] else {
        return None;
    };
    Some(Supply {
        used: allocated,
        total: (highest + 1).saturating_sub(lowest),
    })
}

fn open_files() -> Option<Supply> {
    let [used, _, total] = kernel_setting("fs/file-nr")?[..] else {
        return None;
    };
    Some(Supply { used, total })
}

fn kernel_setting(path: &str) -> Option<Vec<u64>> {
    let text = fs::read_to_string(format!("/proc/sys/{path}")).ok()?;
    Some(numbers_in(&text))
}

fn numbers_in(text: &str) -> Vec<u64> {
    let words = text.split_whitespace();
    words.filter_map(|word| word.parse().ok()).collect()
}
