//! Made-up samples for unit tests.

use super::*;
use crate::htcondor::Timed;
use crate::os::host::call::Call;
use crate::os::host::mounts::{Mount, Volume};
use crate::os::host::process::Identity;
use crate::os::units::GIB;

/// A steady load, in amounts per second.
#[derive(Clone, Default)]
pub struct Load {
    pub syncs: f64,
    pub sync_latency: f64,
    pub jobs: f64,
    pub duty: f64,
    pub cpu: f64,
    /// Class, call and share. `None` is a user other than root.
    pub waits: Option<Vec<(Class, Call, f64)>>,
    pub queue: QueueActivity,
    pub daemon_log: LogActivity,
    pub dags: Vec<Dag>,
    pub running: f64,
    pub queued: f64,
    pub dns: f64,
    pub places: Vec<Place>,
    pub stall: Stall,
    /// Name, calls and share.
    pub handlers: Vec<(&'static str, f64, f64)>,
}

pub fn place(class: Class, path: &str, fs_type: &str) -> Place {
    let point = format!("/{}", path.split('/').nth(1).unwrap());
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
    Place {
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
    /// The sample at `time`, if they are taken a second apart.
    pub fn at(&self, time: f64) -> Sample {
        let timed = |count: f64, share: f64| Timed {
            count: count * time,
            seconds: share * time,
        };
        let counters = Counters {
            time,
            fsync: Some(timed(self.syncs, self.syncs * self.sync_latency)),
            running: Some(self.running),
            queued: Some(self.queued),
            name_lookups: Some(timed(1.0, self.dns)),
            busy: Some(self.duty * time),
            submitted: Some(self.jobs * time),
            handlers: self
                .handlers
                .iter()
                .map(|(name, calls, share)| ((*name).to_owned(), timed(*calls, *share)))
                .collect(),
            ..Counters::default()
        };
        let waits = self.waits.as_ref().map(|waits| {
            let mut spent: Vec<(Wait, f64)> = waits
                .iter()
                .map(|(class, call, share)| (Wait::new(*class, *call), *share))
                .collect();
            let busy: f64 = spent.iter().map(|(_, share)| share).sum();
            // The rest of the duty cycle is work.
            let work = (self.duty - busy - self.dns).max(0.0);
            spent.push((Wait::new(Class::Cpu, Call::Cpu), work));
            spent.push((Wait::new(Class::Idle, Call::Idle), 1.0 - busy - work));
            Waits {
                looks: 100,
                spent,
                stall: Some(self.stall.clone()),
                ..Waits::default()
            }
        });
        let sampled_cpu = waits
            .iter()
            .flat_map(|waits| &waits.spent)
            .filter(|(wait, _)| wait.class == Class::Cpu);
        let cpu = self.cpu.max(sampled_cpu.map(|(_, share)| share).sum());
        let usage = Usage {
            identity: Identity { pid: 1, born: 1 },
            state: 'S',
            is_frozen: false,
            wakeups: None,
            cpu_seconds: cpu * time,
            core_wait_seconds: None,
            resident_bytes: GIB,
            memory_limit: 64 * GIB,
            cpu_quota: None,
            descriptor_limit: Some(4096),
            descriptors: Ok(20),
            io: Ok((0, 0)),
        };
        Sample {
            time,
            counters: Some(counters),
            process: Ok(usage),
            waits: waits.ok_or_else(|| "needs root".to_owned()),
            queue: Ok(QueueActivity {
                seconds: 1.0,
                ..self.queue.clone()
            }),
            places: [
                place(Class::QueueLog, "/srv/spool/job_queue.log", "xfs"),
                place(Class::Spool, "/srv/spool", "xfs"),
            ]
            .into_iter()
            .filter(|usual| self.places.iter().all(|given| given.class != usual.class))
            .chain(self.places.clone())
            .map(|place| Place { time, ..place })
            .collect(),
            daemon_log: Ok(LogActivity {
                seconds: 1.0,
                ..self.daemon_log.clone()
            }),
            dags: self.dags.clone(),
            writeback_delay: Some(35.0),
            ..Sample::default()
        }
    }
}
