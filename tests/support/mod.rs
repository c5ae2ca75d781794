//! What the integration tests and the benchmarks share.
#![allow(dead_code, reason = "each test binary and benchmark uses only a part")]

pub mod background;
mod command;
pub mod costs;
mod json;
pub mod pool;
pub mod random;
pub mod scenario;
pub mod screen;
pub mod site;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

pub use command::{CommandOutput, Run};
#[allow(unused_imports, reason = "each binary uses only a part")]
pub use json::{
    assert_mentions, assert_metric_is, assert_no_finding, assert_only_notes, entry_with, finding,
    has_finding, list, metric, number, share, warnings,
};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

/// The condor-tune binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_condor-tune");

const WAIT_TIMEOUT: Duration = Duration::from_mins(1);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Every entry of a directory, hidden ones too, with its bytes if it is a readable file.
pub type DirContents = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// Polls until `attempt` succeeds, and returns its value. Panics with the last error after a
/// minute.
#[track_caller]
pub fn wait_for<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) if Instant::now() > deadline => panic!("timed out: {error}"),
            Err(_) => sleep(POLL_INTERVAL),
        }
    }
}

/// Polls until `condition` is true. `what` names the awaited event in the message of a timeout.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(|| {
        if condition() {
            Ok(())
        } else {
            Err(what.to_owned())
        }
    });
}

/// Calls `fetch` until it gives a document that `is_wanted` accepts, and returns that document.
#[track_caller]
pub fn wait_for_json(
    mut fetch: impl FnMut() -> Value,
    is_wanted: impl Fn(&Value) -> bool,
) -> Value {
    wait_for(|| {
        let document = fetch();
        if is_wanted(&document) {
            Ok(document)
        } else {
            Err(format!("{document:#}"))
        }
    })
}

/// Returns the advice of a window whose bottleneck is `expected`. The host's noise can spoil one
/// window, but then the next two must both be right.
#[track_caller]
pub fn advice_with_bottleneck(expected: &str, mut watch: impl FnMut() -> Value) -> Value {
    let mut advice = watch();
    if advice["bottleneck"] != expected {
        for _ in 0..2 {
            advice = watch();
            assert_eq!(advice["bottleneck"], expected, "{advice:#}");
        }
    }
    advice
}

/// Returns the absolute path of a file in this repository.
pub fn repository_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// Reads a directory, without descending into its subdirectories.
pub fn dir_contents(dir: &Path) -> DirContents {
    let mut contents = DirContents::new();
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).ok();
        contents.insert(path, bytes);
    }
    contents
}

#[track_caller]
pub fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Returns how many bytes a user other than root can still write to the filesystem of `path`.
pub fn available_bytes(path: &Path) -> u64 {
    let space = nix::sys::statvfs::statvfs(path).unwrap();
    space.blocks_available() * space.fragment_size()
}

#[track_caller]
pub fn send_signal(pid: i32, signal: Signal) {
    kill(Pid::from_raw(pid), signal).unwrap();
}

/// Says whether a tracer, such as strace, is attached to the process.
pub fn is_traced(pid: &str) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    !status.contains("TracerPid:\t0")
}

#[track_caller]
pub fn assert_contains(text: &str, fragment: &str) {
    assert!(text.contains(fragment), "no {fragment:?} in: {text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, fragment: &str) {
    assert!(!text.contains(fragment), "{fragment:?} is in: {text}");
}

/// Asserts that condor-tune's figure, `ours`, differs from an independent measurement, `theirs`, by
/// no more than the fraction `tolerance`.
#[track_caller]
pub fn assert_within(tolerance: f64, ours: f64, theirs: f64, what: &str) {
    println!("{what}: ours {ours:.4}, theirs {theirs:.4}");
    assert!(
        (ours / theirs - 1.0).abs() <= tolerance,
        "{what}: ours {ours}, theirs {theirs}"
    );
}

/// Returns the middle value, or the higher of the two middle values.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs `work`, and returns how many seconds it took.
pub fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// Returns the seconds since 1970.
pub fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}
