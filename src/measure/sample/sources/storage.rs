//! The file systems under the schedd's files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::layout::Layout;
use crate::measure::sample::redact::blank_reason;
use crate::measure::sample::source::{FILE_TIMEOUT, Source};
use crate::measure::sample::{Class, Pace, Redactor, Sample};
use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::files::folder_of;
use crate::os::host::Fact;
use crate::os::host::disks::{Disk, Disks};
use crate::os::host::mounts::{Mount, Mounts, Volume};
use crate::os::units;

const MAX_SPARE_DISKS: usize = 6;
const MAX_JOB_LOG_FOLDERS: usize = 6;
/// Threads that hang on dead mounts. Past this no new folder of job logs is looked at.
const MAX_STUCK: usize = 32;
/// Seconds for which a lasting watch takes free space not to have changed.
const FRESH_FOR: f64 = 10.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub class: Class,
    #[serde(serialize_with = "crate::os::text::lossy_path")]
    pub path: PathBuf,
    pub volume: Fact<Volume>,
    /// When `volume` was read.
    pub time: f64,
    pub disk: Option<Disk>,
    /// Seconds for which its file system has not answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hung_for: Option<f64>,
    /// The mount that does not answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hung_mount: Option<Mount>,
    /// The admin named it as a place for the queue.
    #[serde(default)]
    pub offered: bool,
}

#[derive(Default)]
pub struct Storage {
    paths: HashMap<PathBuf, Watched>,
    /// The most recently used first.
    job_log_folders: Vec<PathBuf>,
}

#[derive(Default)]
struct Watched {
    task: BackgroundTask<Fact<Volume>>,
    latest: Option<(f64, Fact<Volume>)>,
}

impl Source for Storage {
    type Part = Vec<Place>;

    fn read(&mut self, context: &Context) -> Fact<Vec<Place>> {
        self.note_job_logs(&context.previous);
        let mut wanted = Layout::of(&context.knob_values).places();
        wanted.extend(
            self.job_log_folders
                .iter()
                .map(|folder| (Class::JobLog, folder.clone())),
        );
        let spare = spare_folders(&context.mounts);
        wanted.extend(
            context
                .offered_folders
                .iter()
                .chain(&spare)
                .map(|folder| (Class::Other, folder.clone())),
        );
        self.start(
            &wanted,
            if context.pace == Pace::Brief {
                0.0
            } else {
                FRESH_FOR
            },
        );
        let mut places = self.collect(wanted, context);
        rule_out(&mut places, &context.execute_folders);
        Ok(places)
    }

    fn store(places: Fact<Vec<Place>>, sample: &mut Sample) {
        sample.places = places.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        for place in &mut sample.places {
            place.path = redactor.path(&place.path);
            if let Some(volume) = blank_reason(&mut place.volume) {
                volume.path = redactor.path(&volume.path);
                redactor.mount(&mut volume.mount);
            }
            if let Some(mount) = &mut place.hung_mount {
                redactor.mount(mount);
            }
        }
    }

    /// Each path has a thread and a timeout of its own, so that one dead mount does not hide the
    /// others.
    fn deadline(_: &Context) -> Instant {
        Instant::now() + 3 * FILE_TIMEOUT
    }
}

impl Storage {
    fn note_job_logs(&mut self, sample: &Sample) {
        if self
            .paths
            .values()
            .filter(|watched| watched.task.waited().is_some())
            .count()
            >= MAX_STUCK
        {
            return;
        }
        let waits = sample
            .waits
            .iter()
            .flat_map(|waits| &waits.spent)
            .map(|(wait, _)| wait);
        let waited_on = waits
            .filter(|wait| wait.class == Class::JobLog)
            .filter_map(|wait| wait.path.as_deref());
        let busiest = sample
            .queue
            .iter()
            .flat_map(|queue| &queue.logs)
            .map(|log| &*log.path);
        let newest = waited_on
            .chain(busiest)
            .map(|log| folder_of(Path::new(log)).to_owned());
        let mut folders = Vec::new();
        for folder in newest.chain(std::mem::take(&mut self.job_log_folders)) {
            if folders.len() < MAX_JOB_LOG_FOLDERS && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        self.job_log_folders = folders;
    }

    /// Reads again what is more than `fresh_for` seconds old.
    fn start(&mut self, places: &[(Class, PathBuf)], fresh_for: f64) {
        // A stuck errand is kept, or the same path could get a second thread.
        self.paths.retain(|path, watched| {
            if places.iter().any(|(_, place)| place == path) {
                return true;
            }
            watched.task.collect(Instant::now());
            watched.task.waited().is_some()
        });
        for (_, path) in places {
            let watched = self.paths.entry(path.clone()).or_default();
            if watched
                .latest
                .as_ref()
                .is_none_or(|(time, _)| os::now() - time > fresh_for)
            {
                let path = path.clone();
                watched
                    .task
                    .start(move || Volume::of(&path).map_err(|error| error.to_string()));
            }
        }
    }

    fn collect(&mut self, places: Vec<(Class, PathBuf)>, context: &Context) -> Vec<Place> {
        let disks = Disks::read();
        let mut collected: Vec<Place> = Vec::new();
        for (class, path) in places {
            let watched = self.paths.entry(path.clone()).or_default();
            let (time, volume) = watched.volume();
            let device = |volume: &Fact<Volume>| {
                volume
                    .as_ref()
                    .ok()
                    .map(|volume| volume.mount.device.clone())
            };
            let repeats = |earlier: &Place| {
                earlier.class == class
                    && volume.is_ok()
                    && device(&earlier.volume) == device(&volume)
            };
            let offered = class == Class::Other && context.offered_folders.contains(&path);
            if offered || !collected.iter().any(repeats) {
                let disk = volume
                    .as_ref()
                    .ok()
                    .and_then(|volume| disks.behind(&volume.mount));
                let hung_for = watched.task.waited().map(|waited| waited.as_secs_f64());
                let hung_mount = hung_for.and_then(|_| {
                    context
                        .mounts
                        .holding(&context.mounts.resolve_locally(&path))
                        .cloned()
                });
                collected.push(Place {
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
        }
        collected
    }
}

impl Watched {
    /// With the time at which it was read.
    fn volume(&mut self) -> (f64, Fact<Volume>) {
        let left = FILE_TIMEOUT.saturating_sub(self.task.waited().unwrap_or_default());
        if let Some(volume) = self.task.collect(Instant::now() + left) {
            self.latest = Some((os::now(), volume));
        }
        match (self.task.waited(), &self.latest) {
            (None, Some(latest)) => latest.clone(),
            (waited, _) => {
                let waited = units::seconds(waited.unwrap_or_default().as_secs_f64());
                (
                    os::now(),
                    Err(format!("its file system has not answered for {waited}")),
                )
            }
        }
    }
}

/// No advice may put the queue where a startd would delete it.
fn rule_out(places: &mut [Place], execute_folders: &[PathBuf]) {
    for place in places
        .iter_mut()
        .filter(|place| place.class == Class::Other)
    {
        let real = place
            .volume
            .as_ref()
            .map_or(&place.path, |volume| &volume.path);
        if execute_folders
            .iter()
            .any(|folder| place.path.starts_with(folder) || real.starts_with(folder))
        {
            place.volume = Err("it is inside EXECUTE, which the startd empties".to_owned());
        }
    }
}

/// A folder for the queue log on each of the host's local disks.
fn spare_folders(mounts: &Mounts) -> Vec<PathBuf> {
    let folders = mounts
        .local_disks()
        .map(|mount| match mount.point.to_str() {
            Some("/" | "/var" | "/var/lib") => "/var/lib/condor-queue".into(),
            _ => mount.point.join("condor-queue"),
        });
    folders.take(MAX_SPARE_DISKS).collect()
}
