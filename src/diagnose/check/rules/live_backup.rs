//! The `live-backup` rule: HTCondor reads a backup of a config file.

use std::path::Path;

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{Assignment, Origin};
use crate::htcondor::placement;
use crate::htcondor::placement::Edit;

pub const ABOUT: About = About {
    name: "live-backup",
    detects: "A file in LOCAL_CONFIG_DIR has the name of a backup or a draft, and HTCondor reads \
              it.",
    why: "`x.conf.bak` is read after `x.conf`, so the old values override the new ones.",
    example: "An admin copies 10-schedd.conf to 10-schedd.conf.bak, and then edits the original. \
              The edit has no effect.",
    fix: "Move the file out of the directory, or into a subdirectory. The values that it overrode \
          then take effect at the next reconfig. If the file decides where the queue is, the \
          finding says to leave it.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    let config = checker.config;
    let last_assignments = config.last_assignments();

    let mut findings = Vec::new();
    for file in &config.files {
        let is_in_a_config_dir = config
            .local_dirs
            .iter()
            .any(|dir| file.parent() == Some(dir));
        if is_in_a_config_dir && placement::looks_like_a_backup(file) {
            findings.push(report(file, &last_assignments));
        }
    }
    findings
}

fn report(file: &Path, last_assignments: &[&Assignment]) -> Finding {
    let summary = format!("HTCondor reads {} as live config", file.display());
    let finding = Finding::new(&ABOUT, Severity::Warning, summary).with_edit(
        Edit::RemoveFile(file.to_owned()),
        "Move the file out of the directory, or into a subdirectory.",
    );

    let in_this_file = last_assignments
        .iter()
        .find(|assignment| assignment.origin.file() == Some(file));
    match in_this_file {
        Some(assignment) => finding
            .with_evidence(format!(
                "This file decides the value of {}.",
                assignment.name
            ))
            .at_assignment(*assignment),
        None => finding.at_statement(&Origin::at(&file.into(), 0), ""),
    }
}
