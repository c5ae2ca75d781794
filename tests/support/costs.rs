//! What the benchmarks share.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use procfs::process::Process;
use serde_json::Value;

use super::pool::{Pool, lab};
use super::screen::Screen;

/// The time of the first sample of [`write_long_recording`]: 2027-01-01 00:00 UTC.
pub const LONG_RECORDING_START: usize = 1_798_761_600;

/// Returns the CPU time of a process, with that of its children that have ended.
pub fn cpu_seconds(pid: i32) -> f64 {
    let stat = Process::new(pid).unwrap().stat().unwrap();
    let ticks = stat.utime as f64 + stat.stime as f64 + stat.cutime as f64 + stat.cstime as f64;
    ticks / procfs::ticks_per_second() as f64
}

pub fn resident_mib(pid: i32) -> f64 {
    let status = Process::new(pid).unwrap().status().unwrap();
    status.vmrss.unwrap() as f64 / 1024.0
}

/// A program that has started and shows figures.
pub struct Opened {
    pub screen: Screen,
    pub startup_seconds: f64,
}

/// Starts a program, and waits until its screen matches `pattern`.
pub fn open(command: &Command, pattern: &str) -> Opened {
    let started = Instant::now();
    let mut screen = Screen::open(command);
    screen.shows(pattern);
    Opened {
        screen,
        startup_seconds: started.elapsed().as_secs_f64(),
    }
}

pub fn open_condor_top(pool: &Pool) -> Opened {
    let path = format!("{}:/usr/bin:/bin", lab().join("conda/bin").display());
    let mut top = pool.command(lab().join("conda/bin/condor_top"));
    top.env("PATH", path)
        .env("TERM", "xterm")
        .args(["-schedd", "-l", "-d", "2"]);
    open(&top, "InstRt")
}

/// Writes a recording that repeats the demo's samples for `seconds`, one every `interval` seconds.
pub fn write_long_recording(path: &Path, seconds: usize, interval: usize) {
    let mut out = BufWriter::new(File::create(path).unwrap());
    let mut samples = Vec::new();
    for line in include_str!("../../assets/demo.jsonl").lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        if record.get("sample").is_some() {
            samples.push(record);
        } else {
            writeln!(out, "{record}").unwrap();
        }
    }

    let times = (LONG_RECORDING_START..=LONG_RECORDING_START + seconds).step_by(interval);
    for (time, mut record) in times.zip(samples.into_iter().cycle()) {
        record["sample"]["time"] = time.into();
        record["sample"]["since_previous"] = interval.into();
        record["sample"]["counters"]["time"] = time.into();
        writeln!(out, "{record}").unwrap();
    }
}

/// Runs the parts that the variable `ONLY` names, or else all.
pub fn run_selected(parts: &[(&str, fn())]) {
    let only = std::env::var("ONLY").ok();
    for (name, part) in parts {
        if only.as_ref().is_none_or(|only| only.contains(name)) {
            part();
            println!();
        }
    }
}
