//! The mounts that this host makes when it boots, by /etc/fstab and by systemd's enabled mount
//! units.

use std::fs;
use std::path::{Path, PathBuf};

use super::mounts::unescape;
use crate::os::files;

/// Lists the mount points that are mounted at boot. `etc` is the directory /etc, except in tests.
pub fn points(etc: &Path) -> Vec<PathBuf> {
    let fstab = fs::read(etc.join("fstab")).unwrap_or_default();
    let mut points: Vec<PathBuf> = String::from_utf8_lossy(&fstab)
        .lines()
        .filter_map(point_in_fstab)
        .collect();

    for unit in enabled_mount_units(etc) {
        if let Ok(text) = fs::read_to_string(unit)
            && let Some(point) = point_in_unit(&text)
        {
            points.push(point);
        }
    }
    points
}

/// Lists the files of the mount units that another unit wants or requires.
fn enabled_mount_units(etc: &Path) -> impl Iterator<Item = PathBuf> {
    files::paths_in(&etc.join("systemd/system"))
        .filter(|dir| has_extension(dir, "wants") || has_extension(dir, "requires"))
        .flat_map(|dir| files::paths_in(&dir))
        .filter(|unit| has_extension(unit, "mount") || has_extension(unit, "automount"))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension == wanted)
}

/// Returns the mount point in a line of fstab, unless the line is a comment or is mounted only by
/// hand.
fn point_in_fstab(line: &str) -> Option<PathBuf> {
    let mut fields = line.split_whitespace();
    let source = fields.next()?;
    let point = fields.next()?;
    let _fs_type = fields.next();
    let options = fields.next().unwrap_or_default();

    let has_option = |wanted| options.split(',').any(|option| option == wanted);
    let is_comment = source.starts_with('#');
    let is_mounted_by_hand = has_option("noauto") && !has_option("x-systemd.automount");
    if is_comment || is_mounted_by_hand {
        return None;
    }
    Some(unescape(point).into())
}

/// Returns the mount point in the text of a unit. The last `Where=` line counts.
fn point_in_unit(unit: &str) -> Option<PathBuf> {
    let mut settings = unit.lines().filter_map(|line| line.split_once('='));
    let (_, point) = settings.rfind(|(key, _)| key.trim() == "Where")?;
    Some(point.trim().into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_what_is_really_mounted_at_boot_counts() {
        let etc = tempfile::tempdir().unwrap();
        let fstab = "#/dev/nvme0n1 /nvme xfs\n  # /dev/a /old xfs\n\
                     /dev/b /by\\040hand xfs noauto\n\
                     /dev/c /my\\040data/ xfs\n";
        fs::write(etc.path().join("fstab"), fstab).unwrap();

        let units = etc.path().join("systemd/system");
        let enabled_units = units.join("local-fs.target.wants");
        fs::create_dir_all(&enabled_units).unwrap();
        fs::write(units.join("disabled.mount"), "[Mount]\nWhere=/disabled\n").unwrap();
        let fast_unit = "[Mount]\nWhat=/dev/d\nWhere = /fast\n";
        fs::write(units.join("fast.mount"), fast_unit).unwrap();
        symlink("../fast.mount", enabled_units.join("fast.mount")).unwrap();

        let expected = [Path::new("/my data"), Path::new("/fast")];
        assert_eq!(points(etc.path()), expected);
    }
}
