//! The filesystems and disks under the schedd's files, and under directories that the queue could
//! move to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::layout::FileLayout;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::{FILE_TIMEOUT, Source};
use crate::measure::sample::{Class, Pace, Sample};
use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::files::directory_of;
use crate::os::host::Fact;
use crate::os::host::disks::{Disk, Disks};
use crate::os::host::mounts::{Mount, Mounts, Volume};
use crate::os::units;

/// The most local disks that are considered for the queue, besides the directories that the admin
/// named.
const MAX_CANDIDATE_DISKS: usize = 6;
const MAX_JOB_LOG_DIRS: usize = 6;
/// With this many threads hanging on dead mounts, no new directory of job logs is read.
const MAX_HUNG_READS: usize = 32;
/// How long continuous sampling reuses a filesystem's free space before it reads it again.
const MAX_VOLUME_AGE_SECONDS: f64 = 10.0;
/// The timeout for the whole source. It is longer than [`FILE_TIMEOUT`], which each path gets, so
/// that one dead mount does not hide the others.
const STORAGE_TIMEOUT: Duration = FILE_TIMEOUT.saturating_mul(3);

/// A file or directory, with the filesystem and the disk that it is on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoragePlace {
    /// What the schedd keeps here. `Other` is a directory that the queue could move to.
    pub class: Class,
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    /// The mount and its free space, or why the place cannot be read or used.
    pub volume: Fact<Volume>,
    /// When `volume` was read.
    pub time: f64,
    pub disk: Option<Disk>,
    /// The seconds for which the filesystem has not answered, if it hangs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hung_for: Option<f64>,
    /// The mount that does not answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hung_mount: Option<Mount>,
    /// Whether the admin named this directory as a place for the queue.
    #[serde(default)]
    pub offered: bool,
}

/// Reads the filesystem of each path of interest, on a separate thread for each.
#[derive(Default)]
pub struct StorageSource {
    readers: HashMap<PathBuf, VolumeReader>,
    /// The directories of job logs, the most recently used first.
    job_log_dirs: Vec<PathBuf>,
}

/// Reads the filesystem of one path in the background, and keeps the last result.
#[derive(Default)]
struct VolumeReader {
    task: BackgroundTask<Fact<Volume>>,
    latest: Option<VolumeReading>,
}

/// The result of reading a filesystem, with the time of the read.
#[derive(Clone)]
struct VolumeReading {
    time: f64,
    volume: Fact<Volume>,
}

impl Source for StorageSource {
    type Part = Vec<StoragePlace>;

    fn read(&mut self, context: &Context) -> Fact<Vec<StoragePlace>> {
        self.update_job_log_dirs(&context.previous);
        let paths = self.paths_to_read(context);

        self.drop_unused_readers(&paths);
        let max_age = match context.pace {
            Pace::Brief => 0.0,
            Pace::Continuous | Pace::Sparse => MAX_VOLUME_AGE_SECONDS,
        };
        for (_, path) in &paths {
            let reader = self.readers.entry(path.clone()).or_default();
            reader.start_if_older_than(max_age, path);
        }

        let mut places = self.collect(paths, context);
        reject_places_in_execute(&mut places, &context.execute_dirs);
        Ok(places)
    }

    fn store(places: Fact<Vec<StoragePlace>>, sample: &mut Sample) {
        sample.places = places.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        for place in &mut sample.places {
            place.path = placeholders.path(&place.path);
            redact_reason(&mut place.volume);
            if let Ok(volume) = &mut place.volume {
                volume.path = placeholders.path(&volume.path);
                placeholders.redact_mount(&mut volume.mount);
            }
            if let Some(mount) = &mut place.hung_mount {
                placeholders.redact_mount(mount);
            }
        }
    }

    fn deadline(_: &Context) -> Instant {
        Instant::now() + STORAGE_TIMEOUT
    }
}

impl StorageSource {
    /// Moves the directories of the job logs in the previous sample to the front of the list.
    fn update_job_log_dirs(&mut self, previous: &Sample) {
        let hung_reads = self.readers.values().filter(|reader| reader.is_running());
        if hung_reads.count() >= MAX_HUNG_READS {
            return;
        }

        let mut candidates: Vec<PathBuf> = job_logs_in(previous)
            .into_iter()
            .map(|log| directory_of(Path::new(log)).to_owned())
            .collect();
        candidates.extend(std::mem::take(&mut self.job_log_dirs));

        for dir in candidates {
            if self.job_log_dirs.len() < MAX_JOB_LOG_DIRS && !self.job_log_dirs.contains(&dir) {
                self.job_log_dirs.push(dir);
            }
        }
    }

    /// Lists the schedd's own paths, then the directories of job logs, and then the directories
    /// that the queue could move to.
    fn paths_to_read(&self, context: &Context) -> Vec<(Class, PathBuf)> {
        let mut paths = FileLayout::of(&context.knob_values).main_paths();
        for dir in &self.job_log_dirs {
            paths.push((Class::JobLog, dir.clone()));
        }
        for dir in &context.offered_dirs {
            paths.push((Class::Other, dir.clone()));
        }
        for dir in candidate_queue_dirs(&context.mounts) {
            paths.push((Class::Other, dir));
        }
        paths
    }

    /// Drops the readers of paths that are no longer wanted. One that hangs is kept, because
    /// otherwise its path could get a second thread.
    fn drop_unused_readers(&mut self, wanted: &[(Class, PathBuf)]) {
        self.readers.retain(|path, reader| {
            if wanted.iter().any(|(_, wanted_path)| wanted_path == path) {
                return true;
            }
            reader.task.collect(Instant::now());
            reader.is_running()
        });
    }

    /// Waits for the reads and describes each path.
    ///
    /// Of several paths with the same class and filesystem only the first is kept. A directory that
    /// the admin named is always kept.
    fn collect(&mut self, paths: Vec<(Class, PathBuf)>, context: &Context) -> Vec<StoragePlace> {
        let disks = Disks::read();
        let mut places: Vec<StoragePlace> = Vec::new();
        for (class, path) in paths {
            let reader = self.readers.entry(path.clone()).or_default();
            let VolumeReading { time, volume } = reader.collect();

            let offered = class == Class::Other && context.offered_dirs.contains(&path);
            let is_duplicate = places
                .iter()
                .any(|place| place.class == class && is_same_filesystem(&place.volume, &volume));
            if is_duplicate && !offered {
                continue;
            }

            // Most places share a filesystem, and finding its drives takes many looks at /sys.
            let neighbour = places
                .iter()
                .find(|place| is_same_filesystem(&place.volume, &volume));
            let disk = match (neighbour, &volume) {
                (Some(neighbour), _) => neighbour.disk.clone(),
                (None, Ok(volume)) => disks.disk_of(&volume.mount),
                (None, Err(_)) => None,
            };
            let hung_for = reader.task.pending_for().map(|waited| waited.as_secs_f64());
            let mut hung_mount = None;
            if hung_for.is_some() {
                let real_path = context.mounts.resolve_locally(&path);
                hung_mount = context.mounts.mount_of(&real_path).cloned();
            }

            places.push(StoragePlace {
                class,
                path,
                volume,
                time,
                disk,
                hung_for,
                hung_mount,
                offered,
            });
        }
        places
    }
}

impl VolumeReader {
    fn is_running(&self) -> bool {
        self.task.pending_for().is_some()
    }

    /// Starts a read, unless one is running or the last result is at most `max_age` seconds old.
    fn start_if_older_than(&mut self, max_age: f64, path: &Path) {
        let latest = self.latest.as_ref();
        let is_stale = latest.is_none_or(|latest| os::now() - latest.time > max_age);
        if is_stale {
            let path = path.to_owned();
            self.task
                .start(move || Volume::of(&path).map_err(|error| error.to_string()));
        }
    }

    /// Returns the latest result. A running read gets [`FILE_TIMEOUT`] from its start, and after
    /// that the result says that the filesystem hangs.
    fn collect(&mut self) -> VolumeReading {
        let time_left = FILE_TIMEOUT.saturating_sub(self.task.pending_for().unwrap_or_default());
        if let Some(volume) = self.task.collect(Instant::now() + time_left) {
            self.latest = Some(VolumeReading {
                time: os::now(),
                volume,
            });
        }

        if !self.is_running()
            && let Some(latest) = &self.latest
        {
            return latest.clone();
        }
        let waited = units::seconds(self.task.pending_for().unwrap_or_default().as_secs_f64());
        VolumeReading {
            time: os::now(),
            volume: Err(format!("its filesystem has not answered for {waited}")),
        }
    }
}

/// Lists the job logs that the schedd waited for in a sample, and then the busiest ones.
fn job_logs_in(sample: &Sample) -> Vec<&str> {
    let mut logs = Vec::new();
    if let Ok(waits) = &sample.waits {
        for (wait, _) in &waits.spent {
            if wait.class == Class::JobLog
                && let Some(path) = &wait.path
            {
                logs.push(path.as_str());
            }
        }
    }
    if let Ok(queue) = &sample.queue {
        logs.extend(queue.logs.iter().map(|log| &*log.path));
    }
    logs
}

fn is_same_filesystem(one: &Fact<Volume>, other: &Fact<Volume>) -> bool {
    match (one, other) {
        (Ok(one), Ok(other)) => one.mount.device == other.mount.device,
        _ => false,
    }
}

/// Marks the candidates for the queue that are inside `EXECUTE` as unusable, so that no advice puts
/// the queue where a startd would delete it.
fn reject_places_in_execute(places: &mut [StoragePlace], execute_dirs: &[PathBuf]) {
    let is_in_execute = |path: &Path| execute_dirs.iter().any(|dir| path.starts_with(dir));
    for place in places {
        if place.class != Class::Other {
            continue;
        }
        let real_path = match &place.volume {
            Ok(volume) => &volume.path,
            Err(_) => &place.path,
        };
        if is_in_execute(&place.path) || is_in_execute(real_path) {
            place.volume = Err("it is inside EXECUTE, which the startd empties".to_owned());
        }
    }
}

/// Proposes a directory for the queue log on each of the host's local disks.
fn candidate_queue_dirs(mounts: &Mounts) -> impl Iterator<Item = PathBuf> {
    mounts
        .local_disks()
        .take(MAX_CANDIDATE_DISKS)
        .map(queue_dir_on)
}

fn queue_dir_on(mount: &Mount) -> PathBuf {
    match mount.point.to_str() {
        Some("/" | "/var" | "/var/lib") => "/var/lib/condor-queue".into(),
        _ => mount.point.join("condor-queue"),
    }
}
