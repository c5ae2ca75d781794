//! Made-up samples for unit tests.

use super::{
    Class, Dag, LogActivity, QueueActivity, Sample, SampledStall, StoragePlace, Wait, Waits,
};
use crate::htcondor::{Counters, TimedCount};
use crate::os::host::call::Call;
use crate::os::host::mounts::{Mount, Volume};
use crate::os::host::process::{Identity, ResourceUsage};
use crate::os::units::GIB;

/// A steady load on a schedd, from which samples are made. Amounts are per second.
#[derive(Clone, Default)]
pub struct Load {
    /// The fsyncs per second.
    pub syncs: f64,
    /// The seconds that one fsync takes.
    pub sync_latency: f64,
    /// The jobs submitted per second.
    pub jobs: f64,
    /// The share of the time in which the schedd is busy.
    pub duty: f64,
    /// The share of the time on CPU. It is raised to what the waits show, if that is more.
    pub cpu: f64,
    /// The class, the call and the share of the time of each wait. With `None` the waits are
    /// unavailable, as for a user other than root.
    pub waits: Option<Vec<(Class, Call, f64)>>,
    pub queue: QueueActivity,
    pub daemon_log: LogActivity,
    pub dags: Vec<Dag>,
    /// The number of running jobs.
    pub running: f64,
    /// The number of jobs in the queue.
    pub queued: f64,
    /// The share of the time in name lookups.
    pub dns: f64,
    /// The storage. The queue log and the spool are on XFS under /srv, unless they are given here.
    pub places: Vec<StoragePlace>,
    pub stall: SampledStall,
    /// The name, the calls per second and the share of the time of each handler.
    pub handlers: Vec<(&'static str, f64, f64)>,
}

/// Makes the storage for `path`: a half-full filesystem that is mounted at the path's first
/// component.
pub fn place(class: Class, path: &str, fs_type: &str) -> StoragePlace {
    let first_component = path.split('/').nth(1).unwrap();
    let point = format!("/{first_component}");
    let mount = Mount {
        device: point.clone(),
        point: point.into(),
        fs_type: fs_type.to_owned(),
        ..Mount::default()
    };
    let volume = Volume {
        path: path.into(),
        mount,
        free_bytes: 50 * GIB,
        total_bytes: 100 * GIB,
        free_inodes: None,
    };
    StoragePlace {
        class,
        path: path.into(),
        volume: Ok(volume),
        time: 0.0,
        disk: None,
        hung_for: None,
        hung_mount: None,
        offered: class == Class::Other,
    }
}

impl Load {
    /// Makes the sample at `time`, supposing that samples are taken a second apart.
    pub fn at(&self, time: f64) -> Sample {
        let waits = self.sampled_waits();
        let sampled_cpu = waits.as_ref().map_or(0.0, cpu_share);
        let cpu_seconds = self.cpu.max(sampled_cpu) * time;

        Sample {
            time,
            counters: Some(self.counters_at(time)),
            process: Ok(usage(cpu_seconds)),
            waits: waits.ok_or_else(|| "needs root".to_owned()),
            queue: Ok(QueueActivity {
                seconds: 1.0,
                ..self.queue.clone()
            }),
            places: self.places_at(time),
            daemon_log: Ok(LogActivity {
                seconds: 1.0,
                ..self.daemon_log.clone()
            }),
            dags: self.dags.clone(),
            writeback_delay: Some(35.0),
            ..Sample::default()
        }
    }

    fn counters_at(&self, time: f64) -> Counters {
        let total = |calls: f64, share: f64| TimedCount {
            count: calls * time,
            seconds: share * time,
        };
        let handlers = self
            .handlers
            .iter()
            .map(|&(name, calls, share)| (name.to_owned(), total(calls, share)));

        Counters {
            time,
            fsync: Some(total(self.syncs, self.syncs * self.sync_latency)),
            running: Some(self.running),
            queued: Some(self.queued),
            name_lookups: Some(total(1.0, self.dns)),
            busy: Some(self.duty * time),
            submitted: Some(self.jobs * time),
            handlers: handlers.collect(),
            ..Counters::default()
        }
    }

    /// Makes one second of waits. The rest of the duty cycle is CPU time, and what remains is idle.
    fn sampled_waits(&self) -> Option<Waits> {
        let mut spent = Vec::new();
        for &(class, call, share) in self.waits.as_ref()? {
            spent.push((Wait::new(class, call), share));
        }

        let waiting: f64 = spent.iter().map(|(_, share)| share).sum();
        let working = (self.duty - waiting - self.dns).max(0.0);
        spent.push((Wait::new(Class::Cpu, Call::Cpu), working));
        spent.push((Wait::new(Class::Idle, Call::Idle), 1.0 - waiting - working));

        Some(Waits {
            looks: 100,
            spent,
            stall: Some(self.stall.clone()),
            ..Waits::default()
        })
    }

    fn places_at(&self, time: f64) -> Vec<StoragePlace> {
        let mut places = vec![
            place(Class::QueueLog, "/srv/spool/job_queue.log", "xfs"),
            place(Class::Spool, "/srv/spool", "xfs"),
        ];
        places.retain(|default| self.places.iter().all(|given| given.class != default.class));
        places.extend(self.places.iter().cloned());

        for place in &mut places {
            place.time = time;
        }
        places
    }
}

fn cpu_share(waits: &Waits) -> f64 {
    let on_cpu = waits
        .spent
        .iter()
        .filter(|(wait, _)| wait.class == Class::Cpu);
    on_cpu.map(|(_, share)| share).sum()
}

/// Makes the usage of a process that is far from all its limits.
fn usage(cpu_seconds: f64) -> ResourceUsage {
    ResourceUsage {
        identity: Identity {
            pid: 1,
            start_ticks: 1,
        },
        state: 'S',
        is_frozen: false,
        wakeups: None,
        cpu_seconds,
        core_wait_seconds: None,
        resident_bytes: GIB,
        memory_limit: 64 * GIB,
        cpu_quota: None,
        descriptor_limit: Some(4096),
        descriptors: Ok(20),
        io: Ok((0, 0)),
    }
}
