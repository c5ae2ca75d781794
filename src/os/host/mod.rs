//! What the kernel knows, which stays readable while the schedd is stuck.

pub mod accounts;
pub mod boot_mounts;
pub mod call;
pub mod capacity;
mod cgroup;
pub mod disks;
pub mod job_of_process;
pub mod mounts;
pub mod path_aliases;
pub mod peers;
pub mod process;
mod supply;
pub mod syscall;
pub mod trust;
pub mod watchdog;

pub use supply::Supply;

/// A measured value, or a short phrase that says why it is not available.
pub type Fact<T> = Result<T, String>;

/// Words the reason for a [`Fact`] that the kernel refused, because reading it takes `capability`.
pub fn missing_privilege_reason(capability: &str) -> String {
    if crate::os::is_root() {
        format!("root lacks {capability} here, as it often does in a container")
    } else {
        "needs root".to_owned()
    }
}

/// Returns the seconds for which the kernel may keep a write in memory only. That is unknown if
/// periodic writeback is off.
pub fn writeback_delay_seconds() -> Option<f64> {
    let expiry = vm_setting_in_seconds("dirty_expire_centisecs")?;
    let period = vm_setting_in_seconds("dirty_writeback_centisecs")?;
    (period > 0.0).then_some(expiry + period)
}

fn vm_setting_in_seconds(name: &str) -> Option<f64> {
    let text = std::fs::read_to_string(format!("/proc/sys/vm/{name}")).ok()?;
    let centiseconds: f64 = text.trim().parse().ok()?;
    Some(centiseconds / 100.0)
}
