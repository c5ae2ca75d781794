//! What the host has left for more jobs, and what a running job takes of its memory.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::Source;
use crate::os::host::Fact;
use crate::os::host::capacity::Capacity;
use crate::os::host::process::Identity;
use crate::os::units::KIB;

/// The figures change slowly, so they are read only this often.
const READ_INTERVAL: Duration = Duration::from_secs(15);
/// The shadows are looked for among this many of the schedd's newest children.
const MAX_CHILDREN: usize = 10;

/// The host's resources, and the size of a shadow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostCapacity {
    pub supplies: Capacity,
    /// The mean private memory of some shadows, if any run.
    pub shadow_bytes: Option<u64>,
}

/// Reads the host's capacity from /proc and from the schedd's cgroups.
#[derive(Default)]
pub struct CapacitySource {
    last_read: Option<(Instant, HostCapacity)>,
}

impl Source for CapacitySource {
    type Part = HostCapacity;

    fn read(&mut self, context: &Context) -> Fact<HostCapacity> {
        let schedd = context.schedd.clone()?;
        if let Some((time, capacity)) = &self.last_read
            && time.elapsed() < READ_INTERVAL
        {
            return Ok(capacity.clone());
        }

        let capacity = HostCapacity {
            supplies: Capacity::for_children_of(schedd.pid),
            shadow_bytes: mean_shadow_bytes(schedd),
        };
        self.last_read = Some((Instant::now(), capacity.clone()));
        Ok(capacity)
    }

    fn store(capacity: Fact<HostCapacity>, sample: &mut Sample) {
        sample.capacity = capacity;
    }

    fn redact(sample: &mut Sample, _: &mut Placeholders) {
        redact_reason(&mut sample.capacity);
    }
}

fn mean_shadow_bytes(schedd: Identity) -> Option<u64> {
    let newest = schedd.children().into_iter().rev().take(MAX_CHILDREN);
    let sizes: Vec<u64> = newest.filter_map(shadow_bytes).collect();
    sizes.iter().sum::<u64>().checked_div(sizes.len() as u64)
}

/// Returns the memory that a process shares with no other, if it is a shadow.
fn shadow_bytes(pid: i32) -> Option<u64> {
    let process = Identity::of(pid)?;
    if process.name()? != "condor_shadow" {
        return None;
    }
    let size = process.proc_field("status", "RssAnon:")?;
    let kib: u64 = size.strip_suffix(" kB")?.parse().ok()?;
    Some(kib * KIB)
}
