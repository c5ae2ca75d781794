//! The processes that use the disks, cores or memory that the schedd waits for. Walking through all
//! of the host's processes is dear, so it happens only during such a wait, and the more seldom the
//! longer it takes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use procfs::FromRead;
use procfs::process::Io;
use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::source::{FILE_TIMEOUT, Source};
use crate::measure::sample::user_names::UserNames;
use crate::measure::sample::{Cause, Pace, Redactor, Sample};
use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::host::disks::Disks;
use crate::os::host::mounts::Mounts;
use crate::os::host::process::Identity;
use crate::os::host::{Fact, job_of_process, process};
use crate::os::units::MIB;

/// Of the schedd's time since the last sample. It is a little below what makes a finding.
const WORTH_A_SURVEY: f64 = 0.12;
const HIGH_IO_PRESSURE: f64 = 0.25;
/// Seconds, however long ago the last sample was.
const LONG_WAIT: f64 = 1.0;
const BETWEEN_PASSES: Duration = Duration::from_millis(400);
/// A lasting watch rests this many times as long as a survey's work took, and at least
/// [`MIN_REST`].
const REST_FACTOR: u32 = 300;
const MIN_REST: Duration = Duration::from_secs(15);
const BRIEF_REST: Duration = Duration::from_secs(3);
const KEPT_FOR_EACH_RESOURCE: usize = 4;
/// Bytes a second, from which on a process's open files are looked at.
const NOTABLE_IO: f64 = MIB as f64;
const KERNEL_THREAD: u32 = 0x0020_0000;

/// One user's processes of one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Neighbour {
    pub name: String,
    pub user: String,
    pub processes: usize,
    /// The busiest of them, with the job or DAG that it belongs to.
    pub pid: i32,
    pub job: Option<String>,
    pub cores: f64,
    /// I/O is read only while the schedd waits for a disk, and only as root.
    pub has_io: bool,
    /// Read from and written to storage.
    pub bytes_per_second: f64,
    pub resident_bytes: u64,
    /// The physical disks on which those that read or write much have files open.
    pub drives: Vec<String>,
}

#[derive(Default)]
pub struct Neighbours {
    survey: BackgroundTask<(Vec<Neighbour>, Duration)>,
    resting_until: Option<Instant>,
}

impl Source for Neighbours {
    type Part = Option<Vec<Neighbour>>;

    fn read(&mut self, context: &Context) -> Fact<Option<Vec<Neighbour>>> {
        let schedd = context.schedd.clone()?;
        let is_rested = self
            .resting_until
            .is_none_or(|until| Instant::now() >= until);
        let waits_for_disk = waits_for_disk_or_memory(&context.previous, &context.sample);
        if is_rested && (waits_for_disk || waits_for_a_core(&context.previous, &context.sample)) {
            let survey = Survey {
                schedd,
                with_io: waits_for_disk,
                mounts: context.mounts.clone(),
                names: context.user_names.clone(),
            };
            self.survey.start(move || survey.run());
        }
        let Some((neighbours, work)) = self.survey.collect(self.wait_until(context)) else {
            return Ok(None);
        };
        let rest = if context.pace == Pace::Brief {
            BRIEF_REST.max(10 * work)
        } else {
            MIN_REST.max(REST_FACTOR * work)
        };
        self.resting_until = Some(Instant::now() + rest);
        Ok(Some(neighbours))
    }

    fn store(neighbours: Fact<Option<Vec<Neighbour>>>, sample: &mut Sample) {
        sample.neighbours = neighbours.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        for neighbour in sample.neighbours.iter_mut().flatten() {
            neighbour.name = redactor.program(&neighbour.name);
            neighbour.user = redactor.user(&neighbour.user);
        }
    }

    fn deadline(context: &Context) -> Instant {
        context
            .answer_by
            .unwrap_or_else(Instant::now)
            .max(Instant::now())
            + FILE_TIMEOUT
    }
}

impl Neighbours {
    /// A survey usually goes into a later sample. A brief watch that has none yet waits for it at
    /// its end.
    fn wait_until(&self, context: &Context) -> Instant {
        match context.answer_by {
            Some(deadline) if context.pace == Pace::Brief && self.resting_until.is_none() => {
                deadline
            }
            _ => Instant::now(),
        }
    }
}

fn waits_for_disk_or_memory(previous: &Sample, sample: &Sample) -> bool {
    let Ok(waits) = &sample.waits else {
        return false;
    };
    let mut waited = 0.0;
    for (wait, seconds) in &waits.spent {
        let is_local = waits
            .mount_of(wait)
            .is_some_and(|mount| !mount.has_a_server());
        if wait.cause() == Cause::WaitingForMemory || wait.cause().is_file() && is_local {
            waited += seconds;
        }
    }
    let io_pressure = |sample: &Sample| sample.pressure.as_ref().ok().map(|pressure| pressure.io);
    let host_waited = io_pressure(sample)
        .zip(io_pressure(previous))
        .map_or(0.0, |(now, then)| now - then);
    let is_host_waiting = host_waited >= HIGH_IO_PRESSURE * waits.seconds();
    waited > 0.0 && (is_host_waiting || waited >= LONG_WAIT.min(WORTH_A_SURVEY * waits.seconds()))
}

fn waits_for_a_core(previous: &Sample, sample: &Sample) -> bool {
    let waited = |sample: &Sample| sample.process.as_ref().ok()?.core_wait_seconds;
    let rise = waited(sample)
        .zip(waited(previous))
        .map(|(now, then)| now - then);
    rise.is_some_and(|rise| rise >= WORTH_A_SURVEY * (os::now() - previous.time))
}

struct Survey {
    schedd: Identity,
    with_io: bool,
    mounts: Arc<Mounts>,
    names: Arc<UserNames>,
}

/// A process's totals at one moment.
struct Totals {
    name: String,
    time: f64,
    cpu_seconds: f64,
    io_bytes: f64,
    resident_bytes: u64,
    waits_for_a_device: bool,
}

impl Survey {
    /// With the time that the work took.
    fn run(&self) -> (Vec<Neighbour>, Duration) {
        let started = Instant::now();
        let first: HashMap<Identity, Totals> = process::all_pids()
            .into_iter()
            .filter_map(|pid| self.totals(pid))
            .collect();
        thread::sleep(BETWEEN_PASSES);
        let disks = Disks::read();
        let mut groups: BTreeMap<(u32, String), Vec<Neighbour>> = BTreeMap::new();
        for (process, totals) in process::all_pids()
            .into_iter()
            .filter_map(|pid| self.totals(pid))
        {
            let mut neighbour = usage(process, &totals, first.get(&process));
            if neighbour.bytes_per_second >= NOTABLE_IO {
                neighbour.drives = self.drives_of(process, &disks);
            }
            if let Some(user) = process::user_of(process.pid) {
                groups
                    .entry((user, totals.name))
                    .or_default()
                    .push(neighbour);
            }
        }
        let all = groups.into_iter().map(|((user, name), members)| {
            (
                user,
                Neighbour {
                    name,
                    ..sum(members)
                },
            )
        });
        let described = largest(all.collect())
            .into_iter()
            .map(|(user, neighbour)| Neighbour {
                user: self.names.of(user),
                has_io: self.with_io,
                job: Identity::of(neighbour.pid).and_then(job_of_process::job_of),
                ..neighbour
            });
        (
            described.collect(),
            started.elapsed().saturating_sub(BETWEEN_PASSES),
        )
    }

    fn totals(&self, pid: i32) -> Option<(Identity, Totals)> {
        let stat = process::stat_of(pid)?;
        if stat.flags & KERNEL_THREAD != 0
            || pid == self.schedd.pid
            || pid.cast_unsigned() == std::process::id()
        {
            return None;
        }
        let io = if self.with_io {
            Io::from_file(format!("/proc/{pid}/io")).ok()
        } else {
            None
        };
        let totals = Totals {
            time: os::now(),
            cpu_seconds: (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64,
            io_bytes: io.map_or(0.0, |io| io.read_bytes as f64 + io.write_bytes as f64),
            resident_bytes: stat.rss * procfs::page_size(),
            waits_for_a_device: stat.state == 'D',
            name: stat.comm,
        };
        Some((
            Identity {
                pid,
                born: stat.starttime,
            },
            totals,
        ))
    }

    fn drives_of(&self, process: Identity, disks: &Disks) -> Vec<String> {
        let files = process.descriptors().unwrap_or_default().files;
        let mut mounts: Vec<_> = files
            .iter()
            .filter_map(|file| self.mounts.holding(&file.path))
            .collect();
        mounts.sort_by_key(|mount| &mount.device);
        mounts.dedup();
        mounts
            .into_iter()
            .filter_map(|mount| disks.behind(mount))
            .flat_map(|disk| disk.drives)
            .collect()
    }
}

fn usage(process: Identity, now: &Totals, before: Option<&Totals>) -> Neighbour {
    let age = || {
        process
            .age()
            .unwrap_or(f64::INFINITY)
            .max(BETWEEN_PASSES.as_secs_f64())
    };
    let (cores, mut bytes_per_second) = match before {
        Some(before) => {
            let seconds = now.time - before.time;
            (
                (now.cpu_seconds - before.cpu_seconds) / seconds,
                (now.io_bytes - before.io_bytes) / seconds,
            )
        }
        None => (now.cpu_seconds / age(), now.io_bytes / age()),
    };
    // A writer adds nothing to its total while it waits for its own sync.
    if now.waits_for_a_device {
        bytes_per_second = bytes_per_second.max(now.io_bytes / age());
    }
    let resident_bytes = now.resident_bytes;
    Neighbour {
        pid: process.pid,
        processes: 1,
        cores,
        bytes_per_second,
        resident_bytes,
        ..Neighbour::default()
    }
}

fn sum(members: Vec<Neighbour>) -> Neighbour {
    let load = |member: &Neighbour| {
        (
            member.bytes_per_second >= NOTABLE_IO,
            member.cores,
            member.resident_bytes,
        )
    };
    let busiest = members
        .iter()
        .reduce(|one, other| if load(other) > load(one) { other } else { one });
    let mut total = Neighbour {
        pid: busiest.map_or(0, |member| member.pid),
        ..Neighbour::default()
    };
    for member in members {
        total.processes += 1;
        total.cores += member.cores;
        total.bytes_per_second += member.bytes_per_second;
        total.resident_bytes += member.resident_bytes;
        total.drives.extend(member.drives);
    }
    total.drives.sort();
    total.drives.dedup();
    total
}

/// The largest users of each resource, with their user ids.
fn largest(mut all: Vec<(u32, Neighbour)>) -> Vec<(u32, Neighbour)> {
    let resources: [fn(&Neighbour) -> f64; 3] = [
        |used| used.cores,
        |used| used.bytes_per_second,
        |used| used.resident_bytes as f64,
    ];
    let mut kept = Vec::new();
    for amount in resources {
        all.sort_by(|(_, one), (_, other)| amount(other).total_cmp(&amount(one)));
        let count = all
            .iter()
            .take(KEPT_FOR_EACH_RESOURCE)
            .filter(|(_, used)| amount(used) > 0.0)
            .count();
        kept.extend(all.drain(..count));
    }
    kept
}
