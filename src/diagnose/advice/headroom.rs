//! How many more jobs this host can bear, resource by resource.

use super::Evidence;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Class;
use crate::os::host::{Fact, Supply};
use crate::os::units::{KIB, MIB, Unit};

/// Advice leaves the rest of what is free to bursts and to other work.
const USABLE_SHARE: f64 = 0.5;
/// The memory that a shadow is taken to need at least. A new one is smaller than it will become.
pub const MIN_SHADOW_BYTES: u64 = MIB;
/// A schedd's memory is put down to its jobs only from this many on.
const MIN_JOBS_TO_MEASURE: f64 = 10_000.0;

/// A kind of job that a higher limit would allow more of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobKind {
    Queued,
    /// A job with a slot and a shadow.
    Running,
    Dag,
    Local,
    /// A transfer or a claim of a job that is counted already.
    Connection,
}

/// What one job takes of each resource. These are generous round figures, and not measurements.
#[derive(Default)]
struct Cost {
    memory_bytes: u64,
    processes: u64,
    ports: u64,
    open_files: u64,
    schedd_descriptors: u64,
    spool_bytes: u64,
}

impl Cost {
    fn of(kind: JobKind) -> Self {
        let one_process = Self {
            memory_bytes: MIN_SHADOW_BYTES,
            processes: 1,
            ports: 3,
            open_files: 10,
            schedd_descriptors: 1,
            spool_bytes: 20 * KIB,
        };
        match kind {
            JobKind::Queued => Self {
                memory_bytes: 10 * KIB,
                spool_bytes: 10 * KIB,
                ..Self::default()
            },
            JobKind::Running => one_process,
            JobKind::Dag => Self {
                memory_bytes: 20 * MIB,
                ..one_process
            },
            JobKind::Local => Self {
                memory_bytes: 100 * MIB,
                processes: 2,
                ..one_process
            },
            JobKind::Connection => Self {
                ports: 2,
                open_files: 3,
                schedd_descriptors: 1,
                ..Self::default()
            },
        }
    }
}

/// One resource, and how far it reaches.
pub struct Resource {
    pub name: &'static str,
    /// The setting of the kernel or of systemd that decides how much there is, if one does.
    pub setting: Option<&'static str>,
    pub supply: Supply,
    pub per_job: u64,
    unit: Unit,
}

impl Resource {
    /// Counts the further jobs that would use the resource up.
    pub fn jobs_until_empty(&self) -> f64 {
        (self.supply.free() / self.per_job) as f64
    }

    fn jobs_to_allow(&self) -> f64 {
        (self.jobs_until_empty() * USABLE_SHARE).floor()
    }

    fn describe(&self) -> String {
        format!(
            "{} by {} ({} free, {} each)",
            self.jobs_to_allow(),
            self.name,
            self.unit.show(self.supply.free() as f64),
            self.unit.show(self.per_job as f64)
        )
    }
}

/// The resources that one kind of job takes.
pub struct Headroom {
    /// The scarcest comes first. There is at least one.
    pub resources: Vec<Resource>,
}

impl Headroom {
    pub fn of(kind: JobKind, evidence: &Evidence) -> Fact<Self> {
        let supplies = &evidence.metrics.capacity.as_ref()?.supplies;
        let mut cost = Cost::of(kind);
        cost.memory_bytes = cost
            .memory_bytes
            .max(measured_bytes(kind, evidence).unwrap_or(0));

        let mut resources = Vec::new();
        let mut add = |name, setting, supply: Option<Supply>, per_job, unit| {
            if let Some(supply) = supply
                && per_job > 0
            {
                resources.push(Resource {
                    name,
                    setting,
                    supply,
                    per_job,
                    unit,
                });
            }
        };
        add(
            "memory",
            None,
            supplies.memory,
            cost.memory_bytes,
            Unit::Bytes,
        );
        add(
            "disk space in SPOOL",
            None,
            spool_space(evidence),
            cost.spool_bytes,
            Unit::Bytes,
        );
        add(
            "the schedd's descriptors",
            None,
            descriptors(evidence),
            cost.schedd_descriptors,
            Unit::Count,
        );
        for (name, setting, supply, per_job) in [
            (
                "process ids",
                "kernel.pid_max",
                supplies.process_ids,
                cost.processes,
            ),
            (
                "threads",
                "kernel.threads-max",
                supplies.threads,
                cost.processes,
            ),
            (
                "the unit's tasks",
                "TasksMax",
                supplies.tasks,
                cost.processes,
            ),
            (
                "ports",
                "net.ipv4.ip_local_port_range",
                supplies.ports,
                cost.ports,
            ),
            (
                "open files",
                "fs.file-max",
                supplies.open_files,
                cost.open_files,
            ),
        ] {
            add(name, Some(setting), supply, per_job, Unit::Count);
        }

        if resources.is_empty() {
            return Err("none of the host's resources can be read".to_owned());
        }
        resources.sort_by(|one, other| one.jobs_until_empty().total_cmp(&other.jobs_until_empty()));
        Ok(Self { resources })
    }

    /// Counts the further jobs that advice may allow.
    pub fn jobs(&self) -> f64 {
        self.scarcest().jobs_to_allow()
    }

    pub fn scarcest(&self) -> &Resource {
        &self.resources[0]
    }

    /// Shows the sum, as a sentence. Resources that reach far beyond the others are only named.
    pub fn describe(&self) -> String {
        const PLENTY_OF_JOBS: f64 = 1e6;

        let enough = PLENTY_OF_JOBS.max(self.jobs());
        let mut parts = Vec::new();
        for resource in &self.resources {
            if resource.jobs_to_allow() <= enough {
                parts.push(resource.describe());
            } else {
                parts.push(format!("over a million by {}", resource.name));
            }
        }
        format!(
            "With half of what is free, this host can bear about {} more: {}.",
            self.jobs(),
            parts.join(", ")
        )
    }
}

/// Returns the memory that one job takes on this host, where that can be measured.
fn measured_bytes(kind: JobKind, evidence: &Evidence) -> Option<u64> {
    match kind {
        JobKind::Running => evidence.metrics.capacity.as_ref().ok()?.shadow_bytes,
        JobKind::Queued => {
            let jobs = evidence.current(&metric::JOBS_QUEUED)?;
            let bytes = evidence.current(&metric::MEMORY)?;
            (jobs >= MIN_JOBS_TO_MEASURE).then(|| (bytes / jobs) as u64)
        }
        JobKind::Dag | JobKind::Local | JobKind::Connection => None,
    }
}

fn spool_space(evidence: &Evidence) -> Option<Supply> {
    let volume = evidence
        .storage_of(Class::Spool)
        .next()?
        .volume
        .as_ref()
        .ok()?;
    Some(Supply {
        used: volume.total_bytes.saturating_sub(volume.free_bytes),
        total: volume.total_bytes,
    })
}

/// Returns the schedd's descriptors. Only root sees how many are open, which is seldom many.
fn descriptors(evidence: &Evidence) -> Option<Supply> {
    Some(Supply {
        used: evidence.current(&metric::DESCRIPTORS).unwrap_or(0.0) as u64,
        total: evidence.current(&metric::DESCRIPTOR_LIMIT)? as u64,
    })
}
