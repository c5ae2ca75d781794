//! The `local-job-logs` rule: the directories of the transform for job logs are not as it needs.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::slow_logs::{LOCAL_DIR, LocalLogs};

pub const ABOUT: About = About {
    name: "local-job-logs",
    detects: "The config has condor-tune's transform that puts job logs on a local disk, and a \
              listed user's directory is missing or is open to other users.",
    why: "A job whose log cannot be written is put on hold. In a directory that is open to others, \
          they can read or forge the log.",
    example: "An export with the transform was installed through Puppet, and nobody created the \
              directories.",
    fix: "Give each listed user a directory with mode 700, inside one that only root can change. \
          `condor-tune apply` creates them itself.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let Some(local_logs) = LocalLogs::of(checker.config) else {
        return Vec::new();
    };
    let finding = match &checker.host.missing_log_dirs {
        None => return Vec::new(),
        Some(Ok(missing)) => {
            let Some(first) = missing.first() else {
                return Vec::new();
            };
            let summary = format!(
                "{} does not exist, so jobs will be held",
                first.path.display()
            );
            Finding::new(&ABOUT, Severity::Warning, summary)
                .with_action(format!("Run: {}", local_logs.commands()))
        }
        Some(Err(problem)) => {
            let summary = "The directories for local job logs cannot be used as they are";
            Finding::new(&ABOUT, Severity::Warning, summary).with_action(problem)
        }
    };
    vec![finding.at_assignment(checker.config.winning_assignment(LOCAL_DIR))]
}
