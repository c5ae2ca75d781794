//! The filesystems under the schedd's files.

use super::{Cell, ONLY_ON_THE_SCHEDDS_HOST, Page, Tone};
use crate::measure::metrics::{Metrics, Storage};
use crate::measure::sample::Class;
use crate::os::host::mounts::Volume;
use crate::os::units;
use crate::os::units::Unit;

/// Shows each filesystem once, with the schedd's files that are on it.
pub fn page(metrics: &Metrics) -> Page {
    let mut page = Page::default();
    if metrics.is_remote {
        page.text(Tone::Faint.cell(ONLY_ON_THE_SCHEDDS_HOST));
    }
    for files in group_by_filesystem(&metrics.storage) {
        page.gap().append(detail(&files));
    }
    page
}

/// Shows one of the groups of [`group_by_filesystem`].
pub fn detail(files: &[&Storage]) -> Page {
    let mut page = filesystem(files[0]);
    page.table(&[], files.iter().copied().map(file_row));
    page
}

/// Groups the files, in the order in which their filesystems first come. No group is empty.
pub fn group_by_filesystem(files: &[Storage]) -> Vec<Vec<&Storage>> {
    let mut groups: Vec<Vec<&Storage>> = Vec::new();
    for file in files {
        let known = groups
            .iter_mut()
            .find(|group| is_same_filesystem(group[0], file));
        match known {
            Some(group) => group.push(file),
            None => groups.push(vec![file]),
        }
    }
    groups
}

/// Compares the devices, or the paths where neither filesystem could be read.
fn is_same_filesystem(one: &Storage, other: &Storage) -> bool {
    match (&one.volume, &other.volume) {
        (Ok(one), Ok(other)) => one.mount.device == other.mount.device,
        (Err(_), Err(_)) => one.path == other.path,
        _ => false,
    }
}

/// Shows the mount, device and free space under a file, or why they are not known.
fn filesystem(file: &Storage) -> Page {
    let mut page = Page::default();
    match &file.volume {
        Ok(volume) => {
            let mount = Tone::Strong.cell(format!("{}  ", volume.mount.label()));
            page.item(mount, describe_device(file, volume));
            page.item("  ", describe_free_space(file, volume));
        }
        Err(reason) => {
            let name = match &file.hung_mount {
                Some(mount) => mount.label(),
                None => "Unavailable".to_owned(),
            };
            page.item(Tone::Bad.cell(format!("{name}: ")), reason);
        }
    }
    page
}

fn describe_device(file: &Storage, volume: &Volume) -> String {
    let Some(disk) = &file.disk else {
        if volume.mount.nfs_server().is_some() {
            return volume.mount.source.clone();
        }
        return "no block device".to_owned();
    };

    let busy = file.utilisation.figure(Unit::Ratio);
    let mut parts = vec![format!("{}, {busy} busy", disk.name)];
    if let Some(latency) = file.latency.value {
        parts.push(format!("{} per request", units::seconds(latency)));
    }
    parts.join(", ")
}

fn describe_free_space(file: &Storage, volume: &Volume) -> String {
    let free = units::bytes(volume.free_bytes);
    let total = units::bytes(volume.total_bytes);
    let mut parts = vec![format!("{free} of {total} free")];
    if let Some(inodes) = volume.free_inodes {
        parts.push(format!("{inodes} inodes"));
    }
    if let Some(seconds) = file.until_full.value {
        parts.push(format!(
            "full in about {} at this rate",
            units::age(seconds)
        ));
    }
    parts.join(", ")
}

fn file_row(file: &Storage) -> Vec<Cell> {
    // A path that the schedd does not use is listed because the queue could move there.
    let role = if file.class == Class::Other {
        "spare"
    } else {
        file.class.label()
    };
    vec![
        format!("  {role:<10}").into(),
        file.path.to_string_lossy().into(),
    ]
}
