//! The JSON documents. Scripts rely on their fields, so those are only ever added to.

use serde::Serialize;
use serde_json::{Value, json};

use crate::htcondor::config::{KnobValue, Origin};
use crate::measure::metrics::{Metrics, Storage, WaitShare};
use crate::measure::probe::submit::SubmitProbe;
use crate::os::text;

const FORMAT: u32 = 1;

/// `fields` with the format's number, and with no character that a terminal would act on.
pub fn document(fields: impl Serialize) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Document<T> {
        format: u32,
        #[serde(flatten)]
        fields: T,
    }
    let mut safe = String::new();
    for character in serde_json::to_string_pretty(&Document {
        format: FORMAT,
        fields,
    })?
    .chars()
    {
        match character {
            _ if character != '\n' && text::is_unprintable(character) => {
                safe.push_str(&format!("\\u{:04x}", u32::from(character)))
            }
            _ => safe.push(character),
        }
    }
    Ok(safe + "\n")
}

pub fn status(metrics: &Metrics, is_recording: bool) -> Value {
    let waits = metrics.waits.as_ref();
    let missing = [
        ("waits", waits.err()),
        ("handlers", metrics.handlers.as_ref().err()),
        ("users", metrics.users.as_ref().err()),
        ("waits_by_user", waits.err()),
        ("waits_by_mount", waits.err()),
        ("submits", metrics.submit_runs.as_ref().err()),
        ("queries", metrics.query_runs.as_ref().err()),
    ];
    let unavailable: serde_json::Map<_, _> = missing
        .into_iter()
        .filter_map(|(list, reason)| Some((list.to_owned(), json!(reason?))))
        .collect();
    let classes = waits
        .iter()
        .flat_map(|waits| waits.by_class())
        .map(|(class, share)| json!({ "class": class, "share": share }));
    let by_user = waits.iter().flat_map(|waits| waits.by_user());
    let by_mount = waits.iter().flat_map(|waits| waits.by_mount());
    json!({
        "source": if is_recording { "recording" } else { "live" },
        "time": metrics.time,
        "window": metrics.window,
        "schedd": metrics.schedd,
        "metrics": metrics.readings,
        "waits": Vec::from_iter(waits.iter().flat_map(|waits| waits.busy()).map(wait)),
        "budget": metrics.budget.parts(),
        "budget_basis": metrics.budget.basis,
        "waits_by_user": Vec::from_iter(by_user.map(|user| json!({ "user": user.name, "share": user.share }))),
        "waits_by_mount": Vec::from_iter(by_mount.map(|mount| json!({ "mount": mount.name, "share": mount.share }))),
        "submits": metrics.submit_runs.as_deref().unwrap_or_default(),
        "queries": metrics.query_runs.as_deref().unwrap_or_default(),
        "nfs": metrics.nfs,
        "neighbours": metrics.survey,
        "errors": metrics.errors,
        "wait_classes": Vec::from_iter(classes),
        "handlers": metrics.handlers.as_deref().unwrap_or_default(),
        "users": metrics.users.as_deref().unwrap_or_default(),
        "unavailable": unavailable,
        "storage": Vec::from_iter(metrics.storage.iter().map(storage)),
        "job_logs": metrics.job_logs,
        "daemon_log_kept_open": metrics.daemon_log_kept_open,
        "notices": metrics.notices,
        "dags": metrics.dags,
        "probe": metrics.probe.as_ref().map(submit_probe),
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

pub fn setting(setting: &KnobValue) -> Value {
    let place = |origin: &Origin| match origin {
        Origin::File { file, line, .. } => (Some(file.to_string_lossy().into_owned()), Some(*line)),
        _ => (None, None),
    };
    let (file, line) = place(setting.origin());
    let overridden = setting.assignments.iter().rev().skip(1).map(|loser| {
        let (file, line) = place(&loser.origin);
        json!({ "name": loser.name, "text": loser.text, "file": file, "line": line })
    });
    let source = match setting.origin() {
        Origin::File { .. } => "file",
        Origin::Environment => "environment",
        Origin::Detected => "detected",
        Origin::Remote => "remote",
        Origin::Default => "default",
    };
    json!({
        "name": setting.name,
        "value": setting.value,
        "file": file,
        "line": line,
        "source": source,
        "resolved": setting.unresolved.is_none(),
        "reason": setting.unresolved,
        "default": setting.default,
        "overrode": Vec::from_iter(overridden),
        "running": setting.running.as_ref().map(|_| json!({ "value": setting.in_effect(), "differs": setting.is_pending() })),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_still_read_back() {
        let text = document(json!({ "path": "a\u{9b}2J\x1b\x7f" })).unwrap();
        assert!(text.is_ascii() && !text.contains(['\x1b', '\x7f']));
        assert_eq!(
            serde_json::from_str::<Value>(&text).unwrap(),
            json!({ "format": 1, "path": "a\u{9b}2J\x1b\x7f" })
        );
    }
}
