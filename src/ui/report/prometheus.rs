//! The metrics in Prometheus's text format. A figure that is stale or unavailable has no line.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

use super::jobs::STATES;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::measure::metrics::{BudgetBasis, LimitState, Metric, Metrics, catalogue};
use crate::measure::sample::ScheddState;
use crate::os::text;
use crate::os::units::Unit;

/// How many users, and how many mounts, get a series of their own.
const MAX_LABEL_VALUES: usize = 10;

/// The names and values of a series' labels.
type Labels = Vec<(&'static str, String)>;

/// Gives a metric's name in Prometheus, which ends with its unit.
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

/// Writes every gauge. Each series gets the `common_labels`, which tell this schedd from the host's
/// others.
pub fn render(metrics: &Metrics, common_labels: &Labels) -> String {
    let mut gauges = vec![schedd_state(metrics), schedd_info(metrics)];
    gauges.extend(window(metrics));
    gauges.extend(catalogue::ALL.iter().map(|metric| reading(metrics, metric)));
    gauges.push(waits_by_class(metrics));
    gauges.push(budget(metrics));
    gauges.push(waits_by_mount(metrics));
    gauges.push(time_by_user(metrics));
    gauges.extend(storage(metrics));
    gauges.extend(jobs(metrics));
    gauges.extend(limits(metrics));

    gauges
        .iter()
        .map(|gauge| gauge.render(common_labels))
        .collect()
}

/// One of Prometheus's metrics, with a value for each set of labels.
struct Gauge {
    name: String,
    help: String,
    series: Vec<(Labels, f64)>,
}

impl Gauge {
    fn new(name: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            help: help.into(),
            series: Vec::new(),
        }
    }

    /// Adds a series, unless its value is infinite or not a number.
    fn add(&mut self, labels: impl Into<Labels>, value: f64) {
        if value.is_finite() {
            self.series.push((labels.into(), value));
        }
    }

    /// Writes the gauge, or nothing if it has no series. Of series with the same labels, only the
    /// first is written.
    fn render(&self, common_labels: &Labels) -> String {
        if self.series.is_empty() {
            return String::new();
        }

        let name = &self.name;
        let help = self.help.replace('\\', r"\\");
        let mut output = format!("# HELP {name} {help}\n# TYPE {name} gauge\n");
        let mut written = BTreeSet::new();
        for (own_labels, value) in &self.series {
            let labels: Vec<String> = common_labels
                .iter()
                .chain(own_labels)
                .map(|(key, value)| format!("{key}=\"{}\"", escape_label_value(value)))
                .collect();
            if written.insert(labels.clone()) {
                let _ = writeln!(output, "{name}{{{}}} {value}", labels.join(","));
            }
        }
        output
    }
}

fn escape_label_value(value: &str) -> String {
    text::printable(value)
        .replace('\\', r"\\")
        .replace('"', "\\\"")
}

/// Spells a variant of an enum as the JSON documents do.
fn json_name(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(Value::String(name)) => name,
        _ => String::new(),
    }
}

fn schedd_state(metrics: &Metrics) -> Gauge {
    let mut gauge = Gauge::new(
        "condor_tune_schedd_state",
        "1 for the state that the schedd is in.",
    );
    for state in [
        ScheddState::Ok,
        ScheddState::Unresponsive,
        ScheddState::Down,
    ] {
        let value = if state == metrics.schedd.state {
            1.0
        } else {
            0.0
        };
        gauge.add([("state", json_name(state))], value);
    }
    gauge
}

fn schedd_info(metrics: &Metrics) -> Gauge {
    let mut gauge = Gauge::new("condor_tune_schedd_info", "The schedd's name and release.");
    if let Some(name) = &metrics.schedd.name
        && let Some(version) = metrics.schedd.version
    {
        gauge.add(
            [("name", name.clone()), ("version", version.to_string())],
            1.0,
        );
    }
    gauge
}

fn window(metrics: &Metrics) -> [Gauge; 2] {
    let mut end = Gauge::new(
        "condor_tune_sample_timestamp_seconds",
        "When the window ended.",
    );
    end.add(Labels::new(), metrics.time);

    let mut length = Gauge::new(
        "condor_tune_window_seconds",
        "How long the schedd was watched.",
    );
    length.add(Labels::new(), metrics.window_seconds);
    [end, length]
}

fn reading(metrics: &Metrics, metric: &Metric) -> Gauge {
    let help = format!(
        "{}. See `condor-tune explain {}`.",
        metric.label, metric.name
    );
    let mut gauge = Gauge::new(name_of(metric), help);
    let reading = metrics.readings.get(metric);
    if let Some(value) = reading.current() {
        gauge.add([("quality", json_name(reading.quality))], value);
    }
    gauge
}

fn waits_by_class(metrics: &Metrics) -> Gauge {
    let mut gauge = Gauge::new(
        "condor_tune_wait_ratio",
        "The sampled share of the schedd's time, by what it waits for.",
    );
    if let Ok(waits) = &metrics.waits {
        for (class, share) in waits.by_class() {
            gauge.add([("class", json_name(class))], share);
        }
    }
    gauge
}

fn budget(metrics: &Metrics) -> Gauge {
    let mut gauge = Gauge::new(
        "condor_tune_budget_ratio",
        "All of the schedd's time by cause, adding up to 1.",
    );
    if metrics.budget.basis != BudgetBasis::Nothing {
        for part in metrics.budget.parts() {
            gauge.add([("cause", json_name(part.cause))], part.share);
        }
    }
    gauge
}

fn waits_by_mount(metrics: &Metrics) -> Gauge {
    let mut gauge = Gauge::new(
        "condor_tune_mount_wait_ratio",
        "The share of the schedd's time on the mounts that it waits for most.",
    );
    if let Ok(waits) = &metrics.waits {
        for mount in waits.by_mount().into_iter().take(MAX_LABEL_VALUES) {
            gauge.add([("mount", mount.name)], mount.share);
        }
    }
    gauge
}

fn time_by_user(metrics: &Metrics) -> Gauge {
    let mut gauge = Gauge::new(
        "condor_tune_user_ratio",
        "The share of the schedd's time that the busiest users' commands take.",
    );
    if let Ok(users) = &metrics.users {
        for user in users.iter().take(MAX_LABEL_VALUES) {
            gauge.add([("user", user.name.clone())], user.share);
        }
    }
    gauge
}

/// Gives the free space and the size of each filesystem that answers.
fn storage(metrics: &Metrics) -> [Gauge; 2] {
    let mut free = Gauge::new(
        "condor_tune_storage_free_bytes",
        "Free space under the schedd's files.",
    );
    let mut size = Gauge::new(
        "condor_tune_storage_size_bytes",
        "The size of the filesystems that hold the schedd's files.",
    );
    for storage in &metrics.storage {
        if storage.hung_for.is_none()
            && let Ok(volume) = &storage.volume
        {
            let labels = [
                ("class", json_name(storage.class)),
                ("mount", volume.mount.point.display().to_string()),
            ];
            free.add(labels.clone(), volume.free_bytes as f64);
            size.add(labels, volume.total_bytes as f64);
        }
    }
    [free, size]
}

/// Gives the jobs of the largest users, and the held jobs by reason.
fn jobs(metrics: &Metrics) -> [Gauge; 2] {
    let mut by_user = Gauge::new(
        "condor_tune_user_jobs",
        "The jobs of the users who have the most, by state.",
    );
    let mut held = Gauge::new("condor_tune_held_jobs", "The held jobs, by HoldReasonCode.");
    if let Ok(breakdown) = &metrics.jobs.breakdown {
        let users = breakdown.users_in(JobGroup::Queued);
        for (user, _) in users.into_iter().take(MAX_LABEL_VALUES) {
            for (state, group) in STATES {
                let labels = [("user", user.to_owned()), ("state", state.to_owned())];
                by_user.add(labels, breakdown.jobs_of(user, group) as f64);
            }
        }
        for (code, jobs) in breakdown.holds() {
            held.add([("code", code.to_string())], jobs as f64);
        }
    }
    [by_user, held]
}

/// Gives the use of each limit. Of a limit that each user has, it gives the worst case.
fn limits(metrics: &Metrics) -> [Gauge; 4] {
    let mut used = Gauge::new("condor_tune_limit_used", "How much of a limit is in use.");
    let mut allowed = Gauge::new("condor_tune_limit_allowed", "How much a limit allows.");
    let mut reached = Gauge::new(
        "condor_tune_limit_reached",
        "1 while a limit holds jobs back or refuses submits.",
    );
    let mut waiting = Gauge::new(
        "condor_tune_limit_waiting_jobs",
        "The jobs that wait because of a limit.",
    );

    let mut written = BTreeSet::new();
    for limit_use in super::jobs::worst_first(metrics) {
        if !written.insert(limit_use.limit.name) {
            continue;
        }
        let labels = [
            ("limit", limit_use.limit.name.to_owned()),
            ("knob", limit_use.limit.setting().to_owned()),
        ];
        let is_known = limit_use.state != LimitState::Unknown;
        for (gauge, value) in [
            (&mut used, limit_use.current_use()),
            (&mut allowed, limit_use.allowed),
            (
                &mut reached,
                is_known.then(|| limit_use.is_reached().into()),
            ),
            (&mut waiting, limit_use.waiting),
        ] {
            if let Some(value) = value {
                gauge.add(labels.clone(), value);
            }
        }
    }
    [used, allowed, reached, waiting]
}
