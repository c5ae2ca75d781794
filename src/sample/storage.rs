//! The file systems under the schedd's files.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::Instant,
};

use super::{Class, Place};
use crate::{
    host::{
        Fact,
        disks::Disks,
        mounts::{Mounts, Volume},
    },
    sys::{self, errand::Errand},
    units,
};

const MOST_SPARE_DISKS: usize = 6;

#[derive(Default)]
pub struct Watcher {
    paths: HashMap<PathBuf, Watched>,
}

#[derive(Default)]
struct Watched {
    errand: Errand<Fact<Volume>>,
    latest: Option<(f64, Fact<Volume>)>,
}

impl Watcher {
    /// Reads again what is more than `fresh_for` seconds old.
    pub fn start(&mut self, places: &[(Class, PathBuf)], fresh_for: f64) {
        // A stuck errand is kept, or the same path could get a second thread.
        self.paths
            .retain(|path, watched| places.iter().any(|(_, place)| place == path) || watched.errand.waited().is_some());
        for (_, path) in places {
            let watched = self.paths.entry(path.clone()).or_default();
            if watched.latest.as_ref().is_none_or(|(time, _)| sys::now() - time > fresh_for) {
                let path = path.clone();
                watched.errand.start(move || Volume::of(&path).map_err(|error| error.to_string()));
            }
        }
    }

    pub fn collect(&mut self, places: Vec<(Class, PathBuf)>, offered: &[PathBuf], deadline: Instant) -> Vec<Place> {
        let disks = Disks::read();
        let mut collected: Vec<Place> = Vec::new();
        for (class, path) in places {
            let (time, volume) = self.volume(&path, deadline);
            let device = |volume: &Fact<Volume>| volume.as_ref().ok().map(|volume| volume.mount.device.clone());
            let repeats = |earlier: &Place| {
                earlier.class == class && volume.is_ok() && device(&earlier.volume) == device(&volume)
            };
            let offered = class == Class::Other && offered.contains(&path);
            if offered || !collected.iter().any(repeats) {
                let disk = volume.as_ref().ok().and_then(|volume| disks.behind(&volume.mount));
                let hung_for = self
                    .paths
                    .get(&path)
                    .and_then(|watched| watched.errand.waited())
                    .map(|waited| waited.as_secs_f64());
                collected.push(Place { hung_for, class, path, volume, time, disk, offered });
            }
        }
        collected
    }

    fn volume(&mut self, path: &Path, deadline: Instant) -> (f64, Fact<Volume>) {
        let watched = self.paths.entry(path.to_owned()).or_default();
        if let Some(volume) = watched.errand.collect(deadline) {
            watched.latest = Some((sys::now(), volume));
        }
        match (watched.errand.waited(), &watched.latest) {
            (None, Some(latest)) => latest.clone(),
            (waited, _) => (sys::now(), Err(not_answering(waited.unwrap_or_default().as_secs_f64()))),
        }
    }
}

/// No advice may put the queue where a startd would delete it.
pub fn rule_out(places: &mut [Place], execute_folders: &[PathBuf]) {
    for place in places.iter_mut().filter(|place| place.class == Class::Other) {
        let real = place.volume.as_ref().map_or(&place.path, |volume| &volume.path);
        if execute_folders.iter().any(|folder| place.path.starts_with(folder) || real.starts_with(folder)) {
            place.volume = Err("it is inside EXECUTE, which the startd empties".to_owned());
        }
    }
}

pub fn not_answering(seconds: f64) -> String {
    format!("its file system has not answered for {}", units::age(seconds))
}

/// A folder for the queue log on each of the host's local disks.
pub fn spare_folders() -> Vec<PathBuf> {
    let mounts = Mounts::read().unwrap_or_default();
    let folders = mounts.local_disks().map(|mount| match mount.point.to_str() {
        Some("/" | "/var" | "/var/lib") => "/var/lib/condor-queue".into(),
        _ => mount.point.join("condor-queue"),
    });
    folders.take(MOST_SPARE_DISKS).collect()
}
