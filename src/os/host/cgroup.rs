//! What a process's cgroup does to it, in either version of the hierarchy. `membership` is
//! `/proc/PID/cgroup`.

use std::fs;
use std::path::{Path, PathBuf};

pub const ROOT: &str = "/sys/fs/cgroup";

fn groups(root: &Path, membership: &str, controller: &str) -> impl Iterator<Item = PathBuf> {
    membership.lines().filter_map(move |line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let has_it =
            controllers.is_empty() || controllers.split(',').any(|listed| listed == controller);
        has_it.then(|| root.join(controllers).join(path.trim_start_matches('/')))
    })
}

/// As by `systemctl freeze` or `docker pause`. The process then looks as if it were only asleep.
pub fn is_frozen(root: &Path, membership: &str) -> bool {
    groups(root, membership, "freezer").any(|group| {
        let says =
            |file, line| fs::read_to_string(group.join(file)).is_ok_and(|text| text.contains(line));
        says("cgroup.events", "frozen 1") || says("freezer.state", "FROZEN")
    })
}

/// In cores: the tightest quota on the cgroup and those above it.
pub fn cpu_quota(root: &Path, membership: &str) -> Option<f64> {
    let quotas = groups(root, membership, "cpu").filter_map(|group| {
        group
            .ancestors()
            .take_while(|folder| folder.starts_with(root))
            .filter_map(quota_of)
            .reduce(f64::min)
    });
    quotas.reduce(f64::min)
}

fn quota_of(group: &Path) -> Option<f64> {
    let read = |name| fs::read_to_string(group.join(name)).ok();
    let both = read("cpu.max")
        .or_else(|| Some(read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?))?;
    let mut numbers = both
        .split_whitespace()
        .map(|number| number.parse::<f64>().ok().filter(|number| *number > 0.0));
    Some(numbers.next()?? / numbers.next()??)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_quota_counts_and_none_is_not_zero() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/cpu.max", "50000 100000\n"),
            ("a/b/cpu.max", "max 100000\n"),
            ("cpu,cpuacct/c/cpu.cfs_quota_us", "25000\n"),
            ("cpu,cpuacct/c/cpu.cfs_period_us", "100000\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "-1\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), text).unwrap();
        }
        let quotas = [
            "0::/a/b",
            "4:memory:/a\n3:cpu,cpuacct:/c",
            "3:cpu,cpuacct:/\n0::/",
        ]
        .map(|membership| cpu_quota(root.path(), membership));
        assert_eq!(quotas, [Some(0.5), Some(0.25), None]);
    }
}
