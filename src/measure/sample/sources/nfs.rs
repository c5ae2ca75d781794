//! The kernel's own timing of the calls to NFS servers. Reading it sends nothing to a server.

use std::collections::{BTreeMap, HashMap};

use procfs::process::{MountNFSStatistics, Process};
use serde::{Deserialize, Serialize};

use crate::htcondor::TimedCount;
use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::Placeholders;
use crate::measure::sample::source::Source;
use crate::os::host::mounts::Mount;
use crate::os::host::{Fact, mounts};

/// The NFS calls that are needed to write a log.
const CALLS: [&str; 7] = [
    "OPEN", "WRITE", "COMMIT", "CLOSE", "LOOKUP", "GETATTR", "ACCESS",
];

/// The number and time of each of [`CALLS`] since the filesystem was mounted, in that order.
type CallTotals = [TimedCount; CALLS.len()];

/// The calls that all of the host's processes made to one NFS mount since the previous sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NfsActivity {
    /// The mount point.
    pub mount: String,
    /// The number and time of each kind of call that was made.
    pub calls: BTreeMap<String, TimedCount>,
}

/// Reads /proc/self/mountstats for the NFS mounts that the schedd uses. A host can have hundreds of
/// others.
#[derive(Default)]
pub struct NfsSource {
    /// The totals at the previous read, by mount point.
    totals: HashMap<String, CallTotals>,
}

impl Source for NfsSource {
    type Part = Vec<NfsActivity>;

    fn read(&mut self, context: &Context) -> Fact<Vec<NfsActivity>> {
        let previous_totals = std::mem::take(&mut self.totals);
        let points_in_use = nfs_mount_points(&context.sample);
        if points_in_use.is_empty() {
            return Ok(Vec::new());
        }

        let all_mounts = Process::myself()
            .and_then(|process| process.mountstats())
            .map_err(|error| error.to_string())?;

        let mut activity = Vec::new();
        for mount in all_mounts {
            let point = mounts::unescape(&mount.mount_point.to_string_lossy());
            if !points_in_use.contains(&point) {
                continue;
            }
            let Some(statistics) = mount.statistics else {
                continue;
            };

            let totals = CALLS.map(|call| total_of(call, &statistics));
            if let Some(previous) = previous_totals.get(&point) {
                activity.push(NfsActivity {
                    mount: point.clone(),
                    calls: calls_between(previous, &totals),
                });
            }
            self.totals.insert(point, totals);
        }
        Ok(activity)
    }

    fn store(activity: Fact<Vec<NfsActivity>>, sample: &mut Sample) {
        sample.nfs = activity.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        for activity in &mut sample.nfs {
            activity.mount = placeholders.path_text(&activity.mount);
        }
    }
}

/// Lists the NFS mounts that the schedd has waited for, or that its files are on.
fn nfs_mount_points(sample: &Sample) -> Vec<String> {
    let mut in_use: Vec<&Mount> = Vec::new();
    if let Ok(waits) = &sample.waits {
        in_use.extend(&waits.mounts);
    }
    for place in &sample.places {
        if let Ok(volume) = &place.volume {
            in_use.push(&volume.mount);
        }
    }

    in_use
        .into_iter()
        .filter(|mount| mount.nfs_server().is_some())
        .map(|mount| mount.point.to_string_lossy().into_owned())
        .collect()
}

/// Adds up one kind of call. The kernel counts the reopening of a file separately, as
/// `OPEN_NOATTR`, and that is added to `OPEN`.
fn total_of(call: &str, statistics: &MountNFSStatistics) -> TimedCount {
    let mut total = TimedCount::default();
    for (name, operation) in &statistics.per_op_stats {
        if name.trim_end_matches("_NOATTR") == call {
            total.count += operation.operations as f64;
            total.seconds += operation.cum_total_req_time.as_secs_f64();
        }
    }
    total
}

/// Subtracts two totals, and leaves out the kinds of call that were not made in between.
fn calls_between(before: &CallTotals, after: &CallTotals) -> BTreeMap<String, TimedCount> {
    let mut calls = BTreeMap::new();
    for (index, call) in CALLS.into_iter().enumerate() {
        let count = after[index].count - before[index].count;
        let seconds = after[index].seconds - before[index].seconds;
        if count > 0.0 {
            calls.insert(call.to_owned(), TimedCount { count, seconds });
        }
    }
    calls
}
