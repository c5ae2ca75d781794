//! The mounts that this host makes when it boots, by /etc/fstab and by systemd's enabled mount
//! units.

use std::fs;
use std::path::{Path, PathBuf};

use super::mounts::unescape;

/// `etc` is the folder /etc.
pub fn points(etc: &Path) -> Vec<PathBuf> {
    let fstab =
        String::from_utf8_lossy(&fs::read(etc.join("fstab")).unwrap_or_default()).into_owned();
    let mut points: Vec<PathBuf> = fstab.lines().filter_map(point_in_fstab).collect();
    for wanted in entries(&etc.join("systemd/system"))
        .filter(|folder| has_ending(folder, ["wants", "requires"]))
    {
        let units = entries(&wanted).filter(|unit| has_ending(unit, ["mount", "automount"]));
        points.extend(units.filter_map(|unit| point_in_unit(&fs::read_to_string(unit).ok()?)));
    }
    points
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn has_ending(path: &Path, endings: [&str; 2]) -> bool {
    path.extension()
        .is_some_and(|ending| endings.iter().any(|wanted| ending == *wanted))
}

fn point_in_fstab(line: &str) -> Option<PathBuf> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let has_option = |wanted| {
        fields
            .get(3)
            .is_some_and(|options| options.split(',').any(|option| option == wanted))
    };
    if fields.first()?.starts_with('#')
        || has_option("noauto") && !has_option("x-systemd.automount")
    {
        return None;
    }
    Some(unescape(fields.get(1)?).into())
}

fn point_in_unit(unit: &str) -> Option<PathBuf> {
    let knob_values = unit.lines().filter_map(|line| line.split_once('='));
    knob_values
        .filter(|(key, _)| key.trim() == "Where")
        .map(|(_, point)| point.trim().into())
        .next_back()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_really_mounted_at_boot_counts() {
        let etc = tempfile::tempdir().unwrap();
        let fstab = "#/dev/nvme0n1 /nvme xfs\n  # /dev/a /old xfs\n\
                     /dev/b /by\\040hand xfs noauto\n\
                     /dev/c /my\\040data/ xfs\n";
        fs::write(etc.path().join("fstab"), fstab).unwrap();
        let units = etc.path().join("systemd/system");
        fs::create_dir_all(units.join("local-fs.target.wants")).unwrap();
        fs::write(units.join("disabled.mount"), "[Mount]\nWhere=/disabled\n").unwrap();
        fs::write(
            units.join("fast.mount"),
            "[Mount]\nWhat=/dev/d\nWhere = /fast\n",
        )
        .unwrap();
        std::os::unix::fs::symlink(
            "../fast.mount",
            units.join("local-fs.target.wants/fast.mount"),
        )
        .unwrap();
        assert_eq!(
            points(etc.path()),
            [Path::new("/my data"), Path::new("/fast")]
        );
    }
}
