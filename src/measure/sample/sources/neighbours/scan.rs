//! One scan of the host's processes, which finds the largest users of CPU, I/O and memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use procfs::FromRead;
use procfs::process::Io;

use super::Neighbour;
use crate::measure::sample::user_names::UserNames;
use crate::os;
use crate::os::host::disks::Disks;
use crate::os::host::mounts::{Mount, Mounts};
use crate::os::host::process::Identity;
use crate::os::host::{job_of_process, process};
use crate::os::units::MIB;

/// The time between the two passes from which rates are calculated.
const TIME_BETWEEN_PASSES: Duration = Duration::from_millis(400);
/// A writer that works in bursts, or in short-lived processes, can slip through one look.
const MAX_LOOKS_FOR_HEAVY_IO: u32 = 3;
const MAX_GROUPS_PER_RESOURCE: usize = 4;
/// From this rate of I/O on, the disks of a process's open files are looked up.
const HEAVY_IO_BYTES_PER_SECOND: f64 = MIB as f64;
/// The flag in /proc/PID/stat that marks a kernel thread, `PF_KTHREAD`.
const KERNEL_THREAD_FLAG: u32 = 0x0020_0000;

/// A scan of all processes except the schedd, condor-tune itself and the kernel's threads.
pub struct ProcessScan {
    pub schedd: Identity,
    /// Whether to read each process's I/O too.
    pub reads_io: bool,
    pub mounts: Arc<Mounts>,
    pub user_names: Arc<UserNames>,
}

/// What a scan has found, and what it has cost.
pub struct ScanResult {
    pub neighbours: Vec<Neighbour>,
    /// How long the scan took, without the sleep between its passes.
    pub work_time: Duration,
}

/// What a process has used from its start until `time`.
struct ProcessTotals {
    process: Identity,
    name: String,
    time: f64,
    cpu_seconds: f64,
    io_bytes: f64,
    resident_bytes: u64,
    waits_for_device: bool,
}

/// What one process uses at present.
struct ProcessRates {
    pid: i32,
    cores: f64,
    bytes_per_second: f64,
    resident_bytes: u64,
    drives: Vec<String>,
}

/// How busy a process is. The fields are compared in this order.
#[derive(PartialEq, PartialOrd)]
struct BusyRank {
    has_heavy_io: bool,
    cores: f64,
    resident_bytes: u64,
}

/// The processes of one user and name, before the user's name is looked up.
struct ProcessGroup {
    uid: u32,
    usage: Neighbour,
}

impl ProcessScan {
    /// Returns the groups of processes that use most of each resource.
    pub fn run(&self) -> ScanResult {
        let started = Instant::now();
        let mut groups = self.look();
        let mut looks = 1;
        while self.reads_io && !has_heavy_io(&groups) && looks < MAX_LOOKS_FOR_HEAVY_IO {
            groups = self.look();
            looks += 1;
        }

        let mut neighbours = Vec::new();
        for ProcessGroup { uid, usage } in largest_groups(groups) {
            neighbours.push(Neighbour {
                user: self.user_names.name_of(uid),
                has_io: self.reads_io,
                job: Identity::of(usage.pid).and_then(job_of_process::job_of),
                ..usage
            });
        }
        ScanResult {
            neighbours,
            work_time: started
                .elapsed()
                .saturating_sub(looks * TIME_BETWEEN_PASSES),
        }
    }

    /// Reads every process twice, and returns what each group used in between.
    fn look(&self) -> Vec<ProcessGroup> {
        let first_pass = self.first_pass();
        thread::sleep(TIME_BETWEEN_PASSES);
        self.second_pass(&first_pass)
    }

    fn first_pass(&self) -> HashMap<Identity, ProcessTotals> {
        process::all_pids()
            .into_iter()
            .filter_map(|pid| self.read_totals(pid))
            .map(|totals| (totals.process, totals))
            .collect()
    }

    /// Calculates each process's rates since the first pass, and adds them up by user and name.
    fn second_pass(&self, first_pass: &HashMap<Identity, ProcessTotals>) -> Vec<ProcessGroup> {
        let disks = Disks::read();
        let mut by_user_and_name: BTreeMap<(u32, String), Vec<ProcessRates>> = BTreeMap::new();
        for pid in process::all_pids() {
            let Some(totals) = self.read_totals(pid) else {
                continue;
            };
            let mut rates = ProcessRates::between(first_pass.get(&totals.process), &totals);
            if rates.has_heavy_io() {
                rates.drives = self.drives_of(totals.process, &disks);
            }
            if let Some(uid) = process::user_of(pid) {
                by_user_and_name
                    .entry((uid, totals.name))
                    .or_default()
                    .push(rates);
            }
        }

        let mut groups = Vec::new();
        for ((uid, name), members) in by_user_and_name {
            let usage = add_up(name, members);
            groups.push(ProcessGroup { uid, usage });
        }
        groups
    }

    /// Reads a process's totals, unless it has ended or is left out of the scan.
    fn read_totals(&self, pid: i32) -> Option<ProcessTotals> {
        let stat = process::stat_of(pid)?;
        let is_kernel_thread = stat.flags & KERNEL_THREAD_FLAG != 0;
        if is_kernel_thread || pid == self.schedd.pid || pid.cast_unsigned() == std::process::id() {
            return None;
        }

        let mut io_bytes = 0.0;
        if self.reads_io
            && let Ok(io) = Io::from_file(format!("/proc/{pid}/io"))
        {
            io_bytes = io.read_bytes as f64 + io.write_bytes as f64;
        }

        Some(ProcessTotals {
            process: Identity {
                pid,
                start_ticks: stat.starttime,
            },
            time: os::now(),
            cpu_seconds: (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64,
            io_bytes,
            resident_bytes: stat.rss * procfs::page_size(),
            waits_for_device: stat.state == 'D',
            name: stat.comm,
        })
    }

    /// Lists the physical disks on which a process has files open.
    fn drives_of(&self, process: Identity, disks: &Disks) -> Vec<String> {
        let files = process.descriptors().unwrap_or_default().files;
        let mut mounts: Vec<&Mount> = files
            .iter()
            .filter_map(|file| self.mounts.mount_of(&file.path))
            .collect();
        mounts.sort_by_key(|mount| &mount.device);
        mounts.dedup();

        mounts
            .into_iter()
            .filter_map(|mount| disks.disk_of(mount))
            .flat_map(|disk| disk.drives)
            .collect()
    }
}

impl ProcessTotals {
    /// Returns the seconds since the process started, but at least the time between two passes.
    fn lifetime(&self) -> f64 {
        let age = self.process.age().unwrap_or(f64::INFINITY);
        age.max(TIME_BETWEEN_PASSES.as_secs_f64())
    }
}

impl ProcessRates {
    /// Calculates the rates between two passes. A process that the first pass did not see gets its
    /// mean rates since its start.
    fn between(before: Option<&ProcessTotals>, now: &ProcessTotals) -> Self {
        let mut cpu_seconds = now.cpu_seconds;
        let mut io_bytes = now.io_bytes;
        let seconds = if let Some(before) = before {
            cpu_seconds -= before.cpu_seconds;
            io_bytes -= before.io_bytes;
            now.time - before.time
        } else {
            now.lifetime()
        };

        let mut bytes_per_second = io_bytes / seconds;
        // A writer adds nothing to its total while it waits for its own fsync.
        if now.waits_for_device {
            bytes_per_second = bytes_per_second.max(now.io_bytes / now.lifetime());
        }

        Self {
            pid: now.process.pid,
            cores: cpu_seconds / seconds,
            bytes_per_second,
            resident_bytes: now.resident_bytes,
            drives: Vec::new(),
        }
    }

    fn has_heavy_io(&self) -> bool {
        self.bytes_per_second >= HEAVY_IO_BYTES_PER_SECOND
    }

    fn rank(&self) -> BusyRank {
        BusyRank {
            has_heavy_io: self.has_heavy_io(),
            cores: self.cores,
            resident_bytes: self.resident_bytes,
        }
    }
}

fn has_heavy_io(groups: &[ProcessGroup]) -> bool {
    groups.iter().any(|group| !group.usage.drives.is_empty())
}

/// Adds up the processes of one group.
fn add_up(name: String, members: Vec<ProcessRates>) -> Neighbour {
    let mut total = Neighbour {
        name,
        pid: busiest(&members).map_or(0, |member| member.pid),
        processes: members.len(),
        ..Neighbour::default()
    };
    for member in members {
        total.cores += member.cores;
        total.bytes_per_second += member.bytes_per_second;
        total.resident_bytes += member.resident_bytes;
        total.drives.extend(member.drives);
    }

    total.drives.sort();
    total.drives.dedup();
    total
}

/// Finds the busiest process. Of several that are equally busy, it returns the first.
fn busiest(members: &[ProcessRates]) -> Option<&ProcessRates> {
    let (mut busiest, others) = members.split_first()?;
    for member in others {
        if member.rank() > busiest.rank() {
            busiest = member;
        }
    }
    Some(busiest)
}

/// Picks the groups that use most CPU, then of the rest those with most I/O, and then those with
/// most memory.
fn largest_groups(mut groups: Vec<ProcessGroup>) -> Vec<ProcessGroup> {
    let mut largest = remove_largest(&mut groups, |usage| usage.cores);
    largest.extend(remove_largest(&mut groups, |usage| usage.bytes_per_second));
    largest.extend(remove_largest(&mut groups, |usage| {
        usage.resident_bytes as f64
    }));
    largest
}

/// Removes and returns the few groups with the largest `amount`, as far as that is above zero.
fn remove_largest(
    groups: &mut Vec<ProcessGroup>,
    amount: fn(&Neighbour) -> f64,
) -> Vec<ProcessGroup> {
    groups.sort_by(|one, other| amount(&other.usage).total_cmp(&amount(&one.usage)));
    let count = groups
        .iter()
        .take(MAX_GROUPS_PER_RESOURCE)
        .filter(|group| amount(&group.usage) > 0.0)
        .count();
    groups.drain(..count).collect()
}
