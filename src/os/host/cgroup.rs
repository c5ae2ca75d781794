//! What a process's cgroups do to it, in either version of the hierarchy.

use std::fs;
use std::path::{Path, PathBuf};

use procfs::{FromRead, ProcessCGroup, ProcessCGroups};

use super::supply::Supply;

const CGROUP_ROOT: &str = "/sys/fs/cgroup";

/// The cgroups that one process is in.
pub struct Cgroups {
    /// Where the hierarchies are mounted.
    root: PathBuf,
    memberships: Vec<ProcessCGroup>,
}

impl Cgroups {
    /// Reads the cgroups of a process. There are none if /proc does not list them.
    pub fn of_process(pid: i32) -> Self {
        let listed = ProcessCGroups::from_file(format!("/proc/{pid}/cgroup"));
        Self {
            root: CGROUP_ROOT.into(),
            memberships: listed.map(|listed| listed.0).unwrap_or_default(),
        }
    }

    /// Tells whether the process is frozen, as by `systemctl freeze` or `docker pause`. Its state
    /// in /proc then says only that it sleeps.
    pub fn is_frozen(&self) -> bool {
        self.dirs_for("freezer").any(|dir| is_frozen_cgroup(&dir))
    }

    /// Returns the tightest CPU quota, in cores, on the process's cgroups and those above them.
    pub fn cpu_quota(&self) -> Option<f64> {
        let dirs = self.dirs_and_parents("cpu");
        dirs.iter()
            .filter_map(|dir| quota_in_cores(dir))
            .reduce(f64::min)
    }

    /// Returns the memory of the cgroup that has the least free, if any has a limit. The page cache
    /// counts as free.
    pub fn memory(&self) -> Option<Supply> {
        self.scarcest("memory", |dir| {
            let total = number(dir, "memory.max").or(number(dir, "memory.limit_in_bytes"))?;
            let statistics = read(dir, "memory.stat")?;
            let used = statistics.lines().find_map(|line| {
                line.strip_prefix("anon ")
                    .or(line.strip_prefix("total_rss "))
            });
            let used = used?.parse().ok()?;
            Some(Supply { used, total })
        })
    }

    /// Returns the tasks of the cgroup that has the fewest free, if any has a limit.
    pub fn tasks(&self) -> Option<Supply> {
        self.scarcest("pids", |dir| {
            Some(Supply {
                used: number(dir, "pids.current")?,
                total: number(dir, "pids.max")?,
            })
        })
    }

    fn scarcest(&self, controller: &str, supply_of: fn(&Path) -> Option<Supply>) -> Option<Supply> {
        let dirs = self.dirs_and_parents(controller);
        dirs.iter()
            .filter_map(|dir| supply_of(dir))
            .min_by_key(|supply| supply.free())
    }

    /// Lists the cgroups whose limits apply to the process: its own, and those above them.
    fn dirs_and_parents(&self, controller: &str) -> Vec<PathBuf> {
        let mut dirs = Vec::new();
        for dir in self.dirs_for(controller) {
            let in_hierarchy = dir
                .ancestors()
                .take_while(|dir| dir.starts_with(&self.root));
            dirs.extend(in_hierarchy.map(Path::to_owned));
        }
        dirs
    }

    /// Lists the directories of the cgroups in which `controller` may act on the process.
    fn dirs_for(&self, controller: &str) -> impl Iterator<Item = PathBuf> {
        self.memberships
            .iter()
            .filter(move |cgroup| may_have_controller(cgroup, controller))
            .map(|cgroup| self.dir_of(cgroup))
    }

    fn dir_of(&self, cgroup: &ProcessCGroup) -> PathBuf {
        let hierarchy = self.root.join(cgroup.controllers.join(","));
        hierarchy.join(cgroup.pathname.trim_start_matches('/'))
    }
}

fn may_have_controller(cgroup: &ProcessCGroup, controller: &str) -> bool {
    let is_version_2 = cgroup.controllers.is_empty();
    is_version_2 || cgroup.controllers.iter().any(|listed| listed == controller)
}

fn is_frozen_cgroup(dir: &Path) -> bool {
    let file_says = |name, state| read(dir, name).is_some_and(|text| text.contains(state));
    file_says("cgroup.events", "frozen 1") || file_says("freezer.state", "FROZEN")
}

/// Reads the CPU quota of one cgroup. Version 2 has the quota and its period in one file, and
/// version 1 has a file for each.
fn quota_in_cores(dir: &Path) -> Option<f64> {
    let text = match read(dir, "cpu.max") {
        Some(text) => text,
        None => read(dir, "cpu.cfs_quota_us")? + &read(dir, "cpu.cfs_period_us")?,
    };

    // Without a quota the first word is `max` or `-1`.
    let mut words = text.split_whitespace();
    let quota = parse_positive(words.next()?)?;
    let period = parse_positive(words.next()?)?;
    Some(quota / period)
}

fn parse_positive(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number| *number > 0.0)
}

fn number(dir: &Path, name: &str) -> Option<u64> {
    read(dir, name)?.trim().parse().ok()
}

fn read(dir: &Path, name: &str) -> Option<String> {
    fs::read_to_string(dir.join(name)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cgroups(root: &Path, listing: &str) -> Cgroups {
        Cgroups {
            root: root.to_owned(),
            memberships: ProcessCGroups::from_read(listing.as_bytes()).unwrap().0,
        }
    }

    #[test]
    fn the_tightest_limit_counts_and_none_is_not_zero() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/cpu.max", "50000 100000\n"),
            ("a/pids.max", "100\n"),
            ("a/pids.current", "90\n"),
            ("a/b/pids.max", "50\n"),
            ("a/b/pids.current", "5\n"),
            ("a/b/memory.max", "max\n"),
            ("a/b/memory.stat", "anon 5\n"),
            ("a/b/cpu.max", "max 100000\n"),
            ("cpu,cpuacct/c/cpu.cfs_quota_us", "25000\n"),
            ("cpu,cpuacct/c/cpu.cfs_period_us", "100000\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "-1\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }

        let quota = |listing| cgroups(root.path(), listing).cpu_quota();
        assert_eq!(quota("0::/a/b"), Some(0.5));
        assert_eq!(quota("4:memory:/a\n3:cpu,cpuacct:/c"), Some(0.25));
        assert_eq!(quota("3:cpu,cpuacct:/\n0::/"), None);

        let nested = cgroups(root.path(), "0::/a/b");
        assert_eq!(nested.tasks().map(Supply::free), Some(10));
        assert_eq!(nested.memory(), None);
    }
}
