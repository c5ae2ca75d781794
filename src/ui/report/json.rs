//! The JSON documents. Scripts rely on their fields, so fields are added but never changed.

use std::fmt::Write;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::jobs;
use crate::htcondor::config::{KnobValue, Origin};
use crate::htcondor::hold_reason;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::measure::metrics::{LimitUse, Metrics, Share, Storage, WaitShare};
use crate::measure::probe::submit::SubmitProbe;
use crate::os::text;

/// The number in every document's `format` field.
const FORMAT: u32 = 1;

/// A command's fields, after the number of the format.
#[derive(Serialize)]
struct Document<T> {
    format: u32,
    #[serde(flatten)]
    fields: T,
}

/// Writes `fields` as a whole document. Any character that a terminal would act on is escaped.
pub fn document(fields: impl Serialize) -> serde_json::Result<String> {
    let unescaped = serde_json::to_string_pretty(&Document {
        format: FORMAT,
        fields,
    })?;

    let mut escaped = String::new();
    for character in unescaped.chars() {
        if character != '\n' && text::is_unprintable(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.push('\n');
    Ok(escaped)
}

/// Gives the fields of `status --json`.
pub fn status(metrics: &Metrics, is_recording: bool) -> Value {
    let waits = WaitLists::of(metrics);
    let storage: Vec<Value> = metrics.storage.iter().map(storage).collect();
    json!({
        "source": if is_recording { "recording" } else { "live" },
        "time": metrics.time,
        "window": metrics.window_seconds,
        "schedd": metrics.schedd,
        "metrics": metrics.readings,
        "waits": waits.each,
        "budget": metrics.budget.parts(),
        "budget_basis": metrics.budget.basis,
        "waits_by_user": waits.by_user,
        "waits_by_mount": waits.by_mount,
        "submits": metrics.submit_runs.as_deref().unwrap_or_default(),
        "queries": metrics.query_runs.as_deref().unwrap_or_default(),
        "nfs": metrics.nfs,
        "neighbours": metrics.neighbours,
        "errors": metrics.errors,
        "wait_classes": waits.by_class,
        "handlers": metrics.handlers.as_deref().unwrap_or_default(),
        "users": metrics.users.as_deref().unwrap_or_default(),
        "unavailable": unavailable_lists(metrics),
        "storage": storage,
        "job_logs": metrics.job_logs,
        "daemon_log_kept_open": metrics.daemon_log_kept_open,
        "notices": metrics.notices,
        "dags": metrics.dags,
        "jobs_by_user": jobs_by_user(metrics),
        "held_by_reason": held_by_reason(metrics),
        "failed_runs": failed_runs(metrics),
        "limits": metrics.limits.iter().map(limit_use).collect::<Vec<_>>(),
        "probe": metrics.probe.as_ref().map(submit_probe),
    })
}

/// The schedd's waits, in the four ways that they are listed. All are empty if none could be seen.
#[derive(Default)]
struct WaitLists {
    each: Vec<Value>,
    by_user: Vec<Value>,
    by_mount: Vec<Value>,
    by_class: Vec<Value>,
}

impl WaitLists {
    fn of(metrics: &Metrics) -> Self {
        let Ok(waits) = &metrics.waits else {
            return Self::default();
        };

        let user = |user: Share| json!({ "user": user.name, "share": user.share });
        let mount = |mount: Share| json!({ "mount": mount.name, "share": mount.share });
        let class = |(class, share)| json!({ "class": class, "share": share });
        Self {
            each: waits.busy().map(wait).collect(),
            by_user: waits.by_user().into_iter().map(user).collect(),
            by_mount: waits.by_mount().into_iter().map(mount).collect(),
            by_class: waits.by_class().into_iter().map(class).collect(),
        }
    }
}

/// Gives the reason for each list that is empty because it could not be measured.
fn unavailable_lists(metrics: &Metrics) -> Map<String, Value> {
    let reasons = [
        ("waits", metrics.waits.as_ref().err()),
        ("handlers", metrics.handlers.as_ref().err()),
        ("users", metrics.users.as_ref().err()),
        ("waits_by_user", metrics.waits.as_ref().err()),
        ("waits_by_mount", metrics.waits.as_ref().err()),
        ("submits", metrics.submit_runs.as_ref().err()),
        ("queries", metrics.query_runs.as_ref().err()),
        ("jobs_by_user", metrics.jobs.breakdown.as_ref().err()),
        ("held_by_reason", metrics.jobs.breakdown.as_ref().err()),
        ("failed_runs", metrics.jobs.recent_runs.as_ref().err()),
    ];

    let mut unavailable = Map::new();
    for (list, reason) in reasons {
        if let Some(reason) = reason {
            unavailable.insert(list.to_owned(), json!(reason));
        }
    }
    unavailable
}

fn jobs_by_user(metrics: &Metrics) -> Vec<Value> {
    let Ok(breakdown) = &metrics.jobs.breakdown else {
        return Vec::new();
    };
    let mut users = Vec::new();
    for (user, queued) in breakdown.users_in(JobGroup::Queued) {
        let mut entry = json!({ "user": user, "queued": queued });
        for (name, group) in jobs::STATES {
            entry[name] = breakdown.jobs_of(user, group).into();
        }
        users.push(entry);
    }
    users
}

fn held_by_reason(metrics: &Metrics) -> Vec<Value> {
    let Ok(breakdown) = &metrics.jobs.breakdown else {
        return Vec::new();
    };
    let mut holds = Vec::new();
    for (code, jobs) in breakdown.holds() {
        let reason = hold_reason::describe(code);
        holds.push(json!({ "code": code, "reason": reason, "jobs": jobs }));
    }
    holds
}

fn failed_runs(metrics: &Metrics) -> Vec<Value> {
    let failures = metrics
        .jobs
        .recent_runs
        .iter()
        .flat_map(|runs| &runs.failures);
    failures
        .map(|(reason, runs)| json!({ "reason": reason, "runs": runs }))
        .collect()
}

fn limit_use(limit_use: &LimitUse) -> Value {
    json!({
        "name": limit_use.limit.name,
        "knob": limit_use.limit.knob.map(String::from),
        "user": limit_use.user,
        "state": limit_use.state,
        "used": limit_use.used,
        "allowed": limit_use.allowed,
        "waiting": limit_use.waiting,
        "refused": limit_use.refused,
    })
}

fn wait(entry: &WaitShare) -> Value {
    let wait = &entry.wait;
    json!({
        "class": wait.class,
        "cause": wait.cause(),
        "call": wait.call,
        "path": wait.path,
        "owner": wait.owner,
        "mount": wait.mount,
        "peer": wait.peer,
        "pid": wait.pid,
        "share": entry.share,
    })
}

fn storage(storage: &Storage) -> Value {
    let volume = storage.volume.as_ref().ok();
    json!({
        "class": storage.class,
        "path": storage.path.to_string_lossy(),
        "mount": volume.map(|volume| volume.mount.point.to_string_lossy()),
        "fs_type": volume.map(|volume| &volume.mount.fs_type),
        "device": storage.disk.as_ref().map(|disk| &disk.name),
        "free_bytes": volume.map(|volume| volume.free_bytes),
        "total_bytes": volume.map(|volume| volume.total_bytes),
        "free_inodes": volume.and_then(|volume| volume.free_inodes),
        "reason": storage.volume.as_ref().err(),
        "utilisation": storage.utilisation,
        "latency": storage.latency,
        "until_full": storage.until_full,
        "shares_with": storage.shares_with,
    })
}

/// Gives the fields of `probe submit --json`.
pub fn submit_probe(probe: &SubmitProbe) -> Value {
    json!({
        "time": probe.time,
        "p50": probe.percentile(0.5),
        "p99": probe.percentile(0.99),
        "count": probe.latencies.len(),
        "tool_startup": probe.tool_startup,
        "fsync": probe.fsync,
        "rest": probe.rest(),
    })
}

/// Gives one knob of `config --json`: its value, where that is set, and what it overrides.
pub fn knob_value(knob: &KnobValue) -> Value {
    let mut overridden = Vec::new();
    // The last assignment is the one in effect.
    for assignment in knob.assignments.iter().rev().skip(1) {
        let (file, line) = file_and_line(&assignment.origin).unzip();
        overridden.push(json!({
            "name": assignment.name,
            "text": assignment.text,
            "file": file,
            "line": line,
        }));
    }

    let running = if knob.running.is_some() {
        json!({ "value": knob.in_effect(), "differs": knob.is_pending() })
    } else {
        Value::Null
    };
    let source = match knob.origin() {
        Origin::File { .. } => "file",
        Origin::Environment => "environment",
        Origin::Detected => "detected",
        Origin::Remote => "remote",
        Origin::Default => "default",
    };
    let (file, line) = file_and_line(knob.origin()).unzip();
    json!({
        "name": knob.name,
        "value": knob.value,
        "file": file,
        "line": line,
        "source": source,
        "resolved": knob.unresolved.is_none(),
        "reason": knob.unresolved,
        "default": knob.default,
        "overrode": overridden,
        "running": running,
    })
}

fn file_and_line(origin: &Origin) -> Option<(String, usize)> {
    match origin {
        Origin::File { file, line, .. } => Some((file.to_string_lossy().into_owned(), *line)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_still_read_back() {
        let text = document(json!({ "path": "a\u{9b}2J\x1b\x7f" })).unwrap();
        assert!(text.is_ascii());
        assert!(!text.contains(['\x1b', '\x7f']));
        assert_eq!(
            serde_json::from_str::<Value>(&text).unwrap(),
            json!({ "format": 1, "path": "a\u{9b}2J\x1b\x7f" })
        );
    }
}
