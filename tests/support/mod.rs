//! What the integration tests and the benchmarks share. Each of them uses only a part.
#![allow(dead_code)]

pub mod pool;
pub mod scenario;
pub mod screen;
pub mod site;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_condor-tune");

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Exit status 2, with a message that has each of `words`.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) {
        let ran = self.exits(2);
        for word in words {
            assert!(ran.stderr.contains(word), "no {word:?} in: {}", ran.stderr);
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let document: Value =
            serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"));
        assert_eq!(document["format"], 1);
        // Held here, so that it is held in every scenario.
        if let Some(budget) = document["budget"].as_array() {
            let sum: f64 = budget
                .iter()
                .map(|part| part["share"].as_f64().unwrap())
                .sum();
            assert!(
                (sum - 1.0).abs() <= 0.02,
                "the budget adds up to {sum}: {budget:#?}"
            );
        }
        document
    }
}

/// Polls until `found` gives something, and panics with its last complaint after a minute.
#[track_caller]
pub fn wait_for<T>(mut found: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        match found() {
            Ok(value) => return value,
            Err(complaint) if Instant::now() > deadline => panic!("timed out: {complaint}"),
            Err(_) => sleep(Duration::from_millis(20)),
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(|| holds().then_some(()).ok_or_else(|| what.to_owned()));
}

/// Every entry of a folder, hidden ones too, with its bytes.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .map(|path| (path.clone(), fs::read(path).ok()))
        .collect()
}

#[track_caller]
pub fn metric(status: &Value, name: &str) -> f64 {
    status["metrics"][name]["value"]
        .as_f64()
        .unwrap_or_else(|| panic!("{name} is {}", status["metrics"][name]))
}

pub fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

#[track_caller]
pub fn finding<'a>(report: &'a Value, rule: &str) -> &'a Value {
    list(&report["findings"])
        .iter()
        .find(|finding| finding["rule"] == rule)
        .unwrap_or_else(|| panic!("no {rule} in {report:#}"))
}

/// The share of the budget's entry for `cause`.
pub fn share(report: &Value, cause: &str) -> f64 {
    let part = list(&report["budget"])
        .iter()
        .find(|part| part["cause"] == cause);
    part.map_or(0.0, |part| part["share"].as_f64().unwrap())
}

/// The rules of the findings that are more than notes. The state of this machine's own disk is no
/// test's doing.
pub fn warnings(advice: &Value) -> Vec<&str> {
    let grave = list(&advice["findings"])
        .iter()
        .filter(|finding| finding["severity"] != "info");
    let on_a_test_mount = |finding: &&Value| {
        finding["rule"] != "disk-space"
            || finding["evidence"][0].as_str().unwrap().contains("/pool.")
    };
    grave
        .filter(on_a_test_mount)
        .map(|finding| finding["rule"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn assert_mentions(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value:#}");
}

#[track_caller]
pub fn assert_within(share: f64, ours: f64, theirs: f64, what: &str) {
    println!("{what}: ours {ours:.4}, theirs {theirs:.4}");
    assert!(
        (ours / theirs - 1.0).abs() <= share,
        "{what}: ours {ours}, theirs {theirs}"
    );
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}
