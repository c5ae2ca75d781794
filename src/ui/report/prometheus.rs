//! The metrics in Prometheus's text format. A figure that is stale or unavailable has no line.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::Serialize;

use crate::measure::metrics::{Basis, Metric, Metrics, catalogue};
use crate::measure::sample::State;
use crate::os::text;
use crate::os::units::Unit;

const MAX_USERS: usize = 10;

type Labels = Vec<(&'static str, String)>;

pub fn name_of(metric: &Metric) -> String {
    let (stem, unit) = match metric.unit {
        Unit::Seconds => (metric.name, "_seconds"),
        Unit::Ratio => (metric.name.trim_end_matches("_ratio"), "_ratio"),
        Unit::Count => (metric.name, ""),
        Unit::Bytes => (metric.name, "_bytes"),
        Unit::PerSecond => (metric.name.trim_end_matches("_rate"), "_per_second"),
        Unit::BytesPerSecond => (metric.name.trim_end_matches("_rate"), "_bytes_per_second"),
    };
    format!("condor_tune_{stem}{unit}")
}

/// `common` tells this schedd from the host's others.
pub fn render(metrics: &Metrics, common: &Labels) -> String {
    let mut out = String::new();
    let mut gauge = |name: &str, help: &str, series: Vec<(Labels, f64)>| {
        let mut seen = BTreeSet::new();
        for (own, value) in series.into_iter().filter(|(_, value)| value.is_finite()) {
            if seen.is_empty() {
                let _ = writeln!(
                    out,
                    "# HELP {name} {}\n# TYPE {name} gauge",
                    help.replace('\\', r"\\")
                );
            }
            let escaped = |value: &str| {
                text::printable(value)
                    .replace('\\', r"\\")
                    .replace('"', "\\\"")
            };
            let labels: Vec<String> = common
                .iter()
                .chain(&own)
                .map(|(key, value)| format!("{key}=\"{}\"", escaped(value)))
                .collect();
            if seen.insert(labels.clone()) {
                let _ = writeln!(out, "{name}{{{}}} {value}", labels.join(","));
            }
        }
    };
    let schedd = &metrics.schedd;
    let states = [State::Ok, State::Unresponsive, State::Down].map(|state| {
        (
            vec![("state", word(state))],
            f64::from(state == schedd.state),
        )
    });
    gauge(
        "condor_tune_schedd_state",
        "1 for the state that the schedd is in.",
        states.into(),
    );
    let about = schedd
        .name
        .clone()
        .zip(schedd.version)
        .map(|(name, version)| (vec![("name", name), ("version", version.to_string())], 1.0));
    gauge(
        "condor_tune_schedd_info",
        "The schedd's name and release.",
        Vec::from_iter(about),
    );
    gauge(
        "condor_tune_sample_timestamp_seconds",
        "When the window ended.",
        vec![(Vec::new(), metrics.time)],
    );
    gauge(
        "condor_tune_window_seconds",
        "How long the schedd was watched.",
        vec![(Vec::new(), metrics.window)],
    );
    for metric in catalogue::ALL {
        let reading = metrics.readings.get(metric);
        let series = reading
            .current()
            .map(|value| (vec![("quality", word(reading.quality))], value));
        gauge(
            &name_of(metric),
            &format!(
                "{}. See `condor-tune explain {}`.",
                metric.label, metric.name
            ),
            Vec::from_iter(series),
        );
    }
    let waits = metrics
        .waits
        .iter()
        .flat_map(|waits| waits.by_class())
        .map(|(class, share)| (vec![("class", word(class))], share));
    gauge(
        "condor_tune_wait_ratio",
        "The sampled share of the schedd's time, by what it waits for.",
        waits.collect(),
    );
    let has_budget = metrics.budget.basis != Basis::Nothing;
    let parts = metrics.budget.parts().into_iter().filter(|_| has_budget);
    let parts = parts.map(|part| (vec![("cause", word(part.cause))], part.share));
    gauge(
        "condor_tune_budget_ratio",
        "All of the schedd's time by cause, adding up to 1.",
        parts.collect(),
    );
    let mounts = metrics
        .waits
        .iter()
        .flat_map(|waits| waits.by_mount())
        .take(MAX_USERS);
    let mounts = mounts.map(|mount| (vec![("mount", mount.name)], mount.share));
    gauge(
        "condor_tune_mount_wait_ratio",
        "The share of the schedd's time on the costliest mounts.",
        mounts.collect(),
    );
    let users = metrics
        .users
        .iter()
        .flatten()
        .take(MAX_USERS)
        .map(|user| (vec![("user", user.name.clone())], user.share));
    gauge(
        "condor_tune_user_ratio",
        "The share of the schedd's time that the busiest users' commands take.",
        users.collect(),
    );
    let volumes = metrics
        .storage
        .iter()
        .filter(|storage| storage.hung_for.is_none())
        .filter_map(|storage| {
            let volume = storage.volume.as_ref().ok()?;
            Some((
                vec![
                    ("class", word(storage.class)),
                    ("mount", volume.mount.point.display().to_string()),
                ],
                volume,
            ))
        });
    let free = volumes
        .clone()
        .map(|(labels, volume)| (labels, volume.free_bytes as f64));
    gauge(
        "condor_tune_storage_free_bytes",
        "Free space under the schedd's files.",
        free.collect(),
    );
    let size = volumes.map(|(labels, volume)| (labels, volume.total_bytes as f64));
    gauge(
        "condor_tune_storage_size_bytes",
        "The size of the file systems under the schedd's files.",
        size.collect(),
    );
    out
}

/// As JSON spells it.
fn word(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(str::to_owned))
        .unwrap_or_default()
}
