//! What the kernel knows, which stays readable while the schedd is stuck.

pub mod accounts;
pub mod boot_mounts;
pub mod call;
mod cgroup;
pub mod disks;
pub mod job_of_process;
pub mod mounts;
pub mod path_aliases;
pub mod peers;
pub mod process;
pub mod syscall;
pub mod trust;
pub mod watchdog;

/// A figure, or what it would take to get it.
pub type Fact<T> = Result<T, String>;

/// Why the kernel refused us something that takes `capability`.
pub fn refusal(capability: &str) -> String {
    if crate::os::is_root() {
        format!("root lacks {capability} here, as it often does in a container")
    } else {
        "needs root".to_owned()
    }
}

/// Seconds for which the kernel may keep a write in memory only. Unknown if periodic write-back is
/// off.
pub fn writeback_delay() -> Option<f64> {
    let seconds = |name: &str| {
        let text = std::fs::read_to_string(format!("/proc/sys/vm/{name}_centisecs")).ok()?;
        Some(text.trim().parse::<f64>().ok()? / 100.0)
    };
    Some(seconds("dirty_expire")? + seconds("dirty_writeback").filter(|period| *period > 0.0)?)
}
