//! Runs `condor-tune record` beside a test, and reads its samples.

use std::fs;

use serde_json::Value;

use super::Pool;
use crate::support::screen::Screen;
use crate::support::{BINARY, wait_until};

/// The recorder's file, relative to the pool's directory.
const RECORDING: &str = "work/recording";

/// A running `condor-tune record`.
pub struct Recorder<'a> {
    pool: &'a Pool,
    screen: Screen,
}

impl Pool {
    /// Starts a new recording, with a sample every `interval` seconds.
    pub fn start_recorder(&self, interval: &str) -> Recorder<'_> {
        let file = self.path_string(RECORDING);
        let _ = fs::remove_file(&file);
        let screen =
            Screen::open(
                self.command(BINARY)
                    .args(["record", &file, "--interval", interval]),
            );
        Recorder { pool: self, screen }
    }

    /// Starts recording to the store in the pool's directory `name`.
    pub fn start_store_recorder(&self, name: &str, options: &[&str]) -> Screen {
        let store = self.path_string(name);
        Screen::open(
            self.command(BINARY)
                .args(["record", "--store", &store])
                .args(options),
        )
    }

    /// Returns the complete samples in a recording, which need not exist yet.
    pub fn samples_in(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        text.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .map(|mut record| record["sample"].take())
            .filter(Value::is_object)
            .collect()
    }
}

impl Recorder<'_> {
    /// Returns all that has been recorded so far.
    pub fn text(&self) -> String {
        fs::read_to_string(self.pool.path(RECORDING)).unwrap_or_default()
    }

    pub fn samples(&self) -> Vec<Value> {
        self.pool.samples_in(RECORDING)
    }

    #[track_caller]
    pub fn wait_for_more_samples(&self, count: usize) {
        let recorded = || self.text().matches("{\"sample\":").count();
        let wanted = recorded() + count;
        wait_until("more samples", || recorded() >= wanted);
    }

    /// Presses Ctrl-C, asserts that the recorder exits with 0, and returns the recording's path.
    #[track_caller]
    pub fn stop(mut self) -> String {
        assert_eq!(self.screen.press("\x03").ends(), 0);
        self.pool.path_string(RECORDING)
    }
}
