//! Runs a command to its end, and checks what it printed.

use std::process::{Command, Stdio};

use serde_json::Value;

/// How far the shares of a time budget may be from adding up to 1.
const BUDGET_TOLERANCE: f64 = 0.02;

/// Adds `run` to [`Command`].
pub trait Run {
    /// Runs the command with no input, and waits for it to end.
    fn run(&mut self) -> CommandOutput;
}

impl Run for Command {
    fn run(&mut self) -> CommandOutput {
        let output = self.stdin(Stdio::null()).output().unwrap();
        CommandOutput {
            code: output.status.code().unwrap_or(CommandOutput::KILLED),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// The exit status and the output of a finished command.
#[derive(Debug)]
pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    /// The `code` of a command that a signal ended.
    pub const KILLED: i32 = -1;

    pub fn succeeded(&self) -> bool {
        self.code == 0
    }

    /// Returns stdout followed by stderr.
    pub fn both_streams(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts exit status 2, with an error message that has each of `fragments`.
    #[track_caller]
    pub fn refuses(self, fragments: &[&str]) {
        let output = self.exits(2);
        for fragment in fragments {
            output.assert_stderr_has(fragment);
        }
    }

    #[track_caller]
    pub fn assert_stdout_has(&self, fragment: &str) {
        assert!(
            self.stdout.contains(fragment),
            "no {fragment:?} in stdout: {self:?}"
        );
    }

    #[track_caller]
    pub fn assert_stdout_lacks(&self, fragment: &str) {
        assert!(
            !self.stdout.contains(fragment),
            "{fragment:?} is in stdout: {self:?}"
        );
    }

    #[track_caller]
    pub fn assert_stderr_has(&self, fragment: &str) {
        assert!(
            self.stderr.contains(fragment),
            "no {fragment:?} in stderr: {self:?}"
        );
    }

    #[track_caller]
    pub fn assert_stderr_lacks(&self, fragment: &str) {
        assert!(
            !self.stderr.contains(fragment),
            "{fragment:?} is in stderr: {self:?}"
        );
    }

    /// Parses stdout as one of condor-tune's JSON documents.
    ///
    /// This also checks the format number, and that a time budget adds up to 1, so that every test
    /// checks both.
    #[track_caller]
    pub fn json(&self) -> Value {
        let document: Value =
            serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"));
        assert_eq!(document["format"], 1);
        if let Some(budget) = document["budget"].as_array() {
            let sum: f64 = budget
                .iter()
                .map(|part| part["share"].as_f64().unwrap())
                .sum();
            assert!(
                (sum - 1.0).abs() <= BUDGET_TOLERANCE,
                "the budget adds up to {sum}: {budget:#?}"
            );
        }
        document
    }
}
