//! Findings in the forms that GitHub and GitLab show beside the lines of a change.

use std::path::Path;

use serde_json::{Value, json};

use crate::diagnose::finding::{Finding, Severity};
use crate::os::text;

/// Makes one of GitHub's workflow commands for each finding. File names are given from `work_dir`
/// on, which CI sets to the top of the repository.
pub fn github(findings: &[Finding], work_dir: &Path) -> String {
    let mut commands = String::new();
    for finding in findings {
        let mut properties = vec![format!("title=condor-tune {}", finding.rule)];
        if let Some(location) = &finding.location {
            let file = relative_name(&location.file, work_dir);
            properties.push(format!("file={}", escape_property(&file)));
            if location.line > 0 {
                properties.push(format!("line={}", location.line));
            }
        }
        let level = match finding.severity {
            Severity::Info => "notice",
            Severity::Warning => "warning",
            Severity::Critical => "error",
        };
        commands.push_str(&command(level, &properties.join(","), &sentences(finding)));
    }
    commands
}

/// Makes a workflow command that shows `lines` in the summary of a run.
pub fn github_notice(lines: &[String]) -> String {
    command("notice", "title=condor-tune", lines)
}

/// Makes a Code Quality report of GitLab. That needs a file for each finding, so one without a line
/// of its own is put on `root_file`.
pub fn gitlab(findings: &[Finding], work_dir: &Path, root_file: &Path) -> Value {
    let mut issues = Vec::new();
    for finding in findings {
        let location = finding.location.as_ref();
        let path = relative_name(location.map_or(root_file, |at| &at.file), work_dir);
        let line = location.map_or(1, |at| at.line.max(1));
        let severity = match finding.severity {
            Severity::Info => "info",
            Severity::Warning => "major",
            Severity::Critical => "critical",
        };
        issues.push(json!({
            "check_name": finding.rule,
            "description": sentences(finding).join(" "),
            "fingerprint": format!("{path}:{line}:{}", finding.summary),
            "severity": severity,
            "location": { "path": path, "lines": { "begin": line } },
        }));
    }
    Value::Array(issues)
}

/// Lists what a finding says: its summary, its evidence and what to do.
fn sentences(finding: &Finding) -> Vec<String> {
    let mut sentences = vec![if finding.summary.ends_with('?') {
        finding.summary.clone()
    } else {
        text::sentence(&finding.summary)
    }];
    sentences.extend_from_slice(&finding.evidence);
    if !finding.remedy.action.is_empty() {
        sentences.push(finding.remedy.action.clone());
    }
    sentences
}

fn relative_name(file: &Path, work_dir: &Path) -> String {
    let relative = file.strip_prefix(work_dir).unwrap_or(file);
    relative.to_string_lossy().into_owned()
}

fn command(level: &str, properties: &str, lines: &[String]) -> String {
    let lines: Vec<String> = lines.iter().map(|line| escape(line)).collect();
    format!("::{level} {properties}::{}\n", lines.join("%0A"))
}

/// Keeps a text on the line of its command, so that it cannot start another.
fn escape(text: &str) -> String {
    text::printable(text).replace('%', "%25")
}

fn escape_property(text: &str) -> String {
    escape(text).replace(':', "%3A").replace(',', "%2C")
}
