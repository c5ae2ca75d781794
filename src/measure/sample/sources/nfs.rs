//! The kernel's own timing of the calls to NFS servers. Reading it makes no call.

use std::collections::{BTreeMap, HashMap};

use procfs::process::{MountNFSStatistics, Process};
use serde::{Deserialize, Serialize};

use crate::htcondor::Timed;
use crate::measure::sample::context::Context;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Redactor, Sample};
use crate::os::host::{Fact, mounts};

/// The calls that writing a log takes. The kernel counts a reopening apart, as OPEN_NOATTR.
const CALLS: [&str; 7] = [
    "OPEN", "WRITE", "COMMIT", "CLOSE", "LOOKUP", "GETATTR", "ACCESS",
];

/// One mount's calls since the sample before, by all of the host's processes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NfsActivity {
    pub mount: String,
    pub calls: BTreeMap<String, Timed>,
}

#[derive(Default)]
pub struct NfsStatistics {
    /// By mount point, in the order of [`CALLS`].
    totals: HashMap<String, [Timed; CALLS.len()]>,
}

impl Source for NfsStatistics {
    type Part = Vec<NfsActivity>;

    /// Only while the schedd uses a mount, since a host can have hundreds.
    fn read(&mut self, context: &Context) -> Fact<Vec<NfsActivity>> {
        let waited_on = context.sample.waits.iter().flat_map(|waits| &waits.mounts);
        let under_its_files = context
            .sample
            .places
            .iter()
            .flat_map(|place| &place.volume)
            .map(|volume| &volume.mount);
        let in_use: Vec<String> = waited_on
            .chain(under_its_files)
            .filter(|mount| mount.nfs_server().is_some())
            .map(|mount| mount.point.to_string_lossy().into_owned())
            .collect();
        let earlier = std::mem::take(&mut self.totals);
        if in_use.is_empty() {
            return Ok(Vec::new());
        }
        let mut activity = Vec::new();
        for stat in Process::myself()
            .and_then(|us| us.mountstats())
            .map_err(|error| error.to_string())?
        {
            let mount = mounts::unescape(&stat.mount_point.to_string_lossy());
            let Some(statistics) = stat.statistics.filter(|_| in_use.contains(&mount)) else {
                continue;
            };
            let totals = CALLS.map(|call| total(&statistics, call));
            if let Some(earlier) = earlier.get(&mount) {
                activity.push(NfsActivity {
                    mount: mount.clone(),
                    calls: rise(earlier, &totals),
                });
            }
            self.totals.insert(mount, totals);
        }
        Ok(activity)
    }

    fn store(activity: Fact<Vec<NfsActivity>>, sample: &mut Sample) {
        sample.nfs = activity.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        for activity in &mut sample.nfs {
            activity.mount = redactor.path_text(&activity.mount);
        }
    }
}

fn total(statistics: &MountNFSStatistics, call: &str) -> Timed {
    let mut total = Timed::default();
    for (name, stat) in &statistics.per_op_stats {
        if name.trim_end_matches("_NOATTR") == call {
            total.count += stat.operations as f64;
            total.seconds += stat.cum_total_req_time.as_secs_f64();
        }
    }
    total
}

fn rise(before: &[Timed], after: &[Timed]) -> BTreeMap<String, Timed> {
    let mut calls = BTreeMap::new();
    for (call, (before, after)) in CALLS.iter().zip(before.iter().zip(after)) {
        if after.count > before.count {
            let timed = Timed {
                count: after.count - before.count,
                seconds: after.seconds - before.seconds,
            };
            calls.insert((*call).to_owned(), timed);
        }
    }
    calls
}
