//! The other processes that use the disks, cores or memory that the schedd waits for.
//!
//! A scan of all the host's processes is expensive. So there is one only while the schedd waits,
//! and the longer a scan takes, the longer is the pause before the next.

mod scan;

use std::time::{Duration, Instant};

use scan::{ProcessScan, ScanResult};
use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::Placeholders;
use crate::measure::sample::source::{FILE_TIMEOUT, Source};
use crate::measure::sample::{Cause, Pace, Sample, Waits};
use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::host::Fact;

/// A wait of this share of the time since the previous sample starts a scan. It is a little below
/// the share that makes a finding.
const MIN_WAIT_SHARE: f64 = 0.12;
/// A wait of this length for a disk or for memory starts a scan, whatever its share is.
const LONG_WAIT_SECONDS: f64 = 1.0;
/// With this much I/O pressure on the host, any wait for a disk or for memory starts a scan.
const HIGH_IO_PRESSURE: f64 = 0.25;

// The pause after a scan is the scan's work time multiplied by the factor, and at least the
// minimum.
const BRIEF_PAUSE_FACTOR: u32 = 10;
const MIN_BRIEF_PAUSE: Duration = Duration::from_secs(3);
const CONTINUOUS_PAUSE_FACTOR: u32 = 300;
const MIN_CONTINUOUS_PAUSE: Duration = Duration::from_secs(15);

/// A group of processes with the same user and name, and the resources that they use together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Neighbour {
    pub name: String,
    pub user: String,
    /// The number of processes in the group.
    pub processes: usize,
    /// The PID of the busiest process.
    pub pid: i32,
    /// The job or DAG that the busiest process belongs to.
    pub job: Option<String>,
    /// The CPU seconds used per second.
    pub cores: f64,
    /// Whether the scan tried to read I/O. It does so only while the schedd waits for a disk or for
    /// memory, and other users' I/O needs root.
    pub has_io: bool,
    /// The bytes read from and written to storage.
    pub bytes_per_second: f64,
    pub resident_bytes: u64,
    /// The physical disks on which the processes with much I/O have files open.
    pub drives: Vec<String>,
}

/// Scans the host's processes in the background while the schedd waits for a shared resource.
#[derive(Default)]
pub struct NeighbourSource {
    scan: BackgroundTask<ScanResult>,
    /// The earliest time for the next scan. `None` until the first scan has finished.
    paused_until: Option<Instant>,
}

impl Source for NeighbourSource {
    /// `None` if no scan has finished since the previous sample.
    type Part = Option<Vec<Neighbour>>;

    fn read(&mut self, context: &Context) -> Fact<Option<Vec<Neighbour>>> {
        let schedd = context.schedd.clone()?;

        let is_paused = self
            .paused_until
            .is_some_and(|until| Instant::now() < until);
        let waits_for_io = waits_for_disk_or_memory(&context.previous, &context.sample);
        let is_waiting = waits_for_io || waits_for_core(&context.previous, &context.sample);
        if is_waiting && !is_paused {
            let scan = ProcessScan {
                schedd,
                reads_io: waits_for_io,
                mounts: context.mounts.clone(),
                user_names: context.user_names.clone(),
            };
            self.scan.start(move || scan.run());
        }

        let Some(result) = self.scan.collect(self.scan_deadline(context)) else {
            return Ok(None);
        };
        let pause = match context.pace {
            Pace::Brief => MIN_BRIEF_PAUSE.max(BRIEF_PAUSE_FACTOR * result.work_time),
            Pace::Continuous | Pace::Sparse => {
                MIN_CONTINUOUS_PAUSE.max(CONTINUOUS_PAUSE_FACTOR * result.work_time)
            }
        };
        self.paused_until = Some(Instant::now() + pause);
        Ok(Some(result.neighbours))
    }

    fn store(neighbours: Fact<Option<Vec<Neighbour>>>, sample: &mut Sample) {
        sample.neighbours = neighbours.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        let Some(neighbours) = &mut sample.neighbours else {
            return;
        };
        for neighbour in neighbours {
            neighbour.name = placeholders.program(&neighbour.name);
            neighbour.user = placeholders.user(&neighbour.user);
        }
    }

    /// A read may wait for a scan until the deadline for the schedd's answer.
    fn deadline(context: &Context) -> Instant {
        let now = Instant::now();
        context.answer_deadline.unwrap_or(now).max(now) + FILE_TIMEOUT
    }
}

impl NeighbourSource {
    /// Says until when to wait for a running scan.
    ///
    /// Usually there is no wait, and the result goes into a later sample. A brief run that has no
    /// result yet waits for it at its end.
    fn scan_deadline(&self, context: &Context) -> Instant {
        let has_result = self.paused_until.is_some();
        if context.pace == Pace::Brief
            && !has_result
            && let Some(deadline) = context.answer_deadline
        {
            return deadline;
        }
        Instant::now()
    }
}

/// Tells whether the schedd has waited enough for local disks or for memory to justify a scan.
fn waits_for_disk_or_memory(previous: &Sample, sample: &Sample) -> bool {
    let Ok(waits) = &sample.waits else {
        return false;
    };
    let waited = seconds_on_disk_or_memory(waits);
    let observed = waits.seconds();

    let host_waited = match (&previous.pressure, &sample.pressure) {
        (Ok(before), Ok(now)) => now.io - before.io,
        _ => 0.0,
    };
    let is_host_waiting = host_waited >= HIGH_IO_PRESSURE * observed;
    let is_long_wait = waited >= LONG_WAIT_SECONDS.min(MIN_WAIT_SHARE * observed);
    waited > 0.0 && (is_host_waiting || is_long_wait)
}

/// Adds up the waits for memory, and for files on mounts without a server.
fn seconds_on_disk_or_memory(waits: &Waits) -> f64 {
    let mut total = 0.0;
    for (wait, seconds) in &waits.spent {
        let is_local = waits
            .mount_of(wait)
            .is_some_and(|mount| !mount.has_a_server());
        let is_for_local_file = wait.cause().is_file() && is_local;
        if is_for_local_file || wait.cause() == Cause::WaitingForMemory {
            total += seconds;
        }
    }
    total
}

/// Tells whether the schedd has waited enough for a CPU core to justify a scan.
fn waits_for_core(previous: &Sample, sample: &Sample) -> bool {
    let total_wait = |sample: &Sample| sample.process.as_ref().ok()?.core_wait_seconds;
    let Some(before) = total_wait(previous) else {
        return false;
    };
    let Some(now) = total_wait(sample) else {
        return false;
    };

    let elapsed = os::now() - previous.time;
    now - before >= MIN_WAIT_SHARE * elapsed
}
