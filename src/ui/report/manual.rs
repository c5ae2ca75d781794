//! Keeps the manual's reference tables equal to what `explain` says. `UPDATE_DOCS=1 cargo test`
//! rewrites them.

use std::fs;
use std::path::Path;

use super::explain;
use crate::htcondor::knob;
use crate::htcondor::knob::Group;
use crate::measure::metrics::catalogue;

const START: &str = "<!-- Generated from the source by `UPDATE_DOCS=1 cargo test`. -->\n";
const END: &str = "<!-- End of the generated part. -->\n";

fn assert_current(page: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page);
    let text = fs::read_to_string(&path).unwrap();
    let (before, after) = (
        text.split_once(START).unwrap().0,
        text.split_once(END).unwrap().1,
    );
    let wanted = format!("{before}{START}\n{generated}\n{END}{after}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &wanted).unwrap();
    } else {
        assert!(
            text == wanted,
            "docs/{page} is out of date; run UPDATE_DOCS=1 cargo test"
        );
    }
}

#[test]
fn the_knob_reference_is_current() {
    let groups = [
        (Group::Sync, "Syncing and job logs"),
        (Group::Queue, "Queue, spool and history"),
        (Group::Logging, "Daemon logs"),
        (Group::Submit, "Submit and caches"),
        (Group::Load, "Schedd and shadow load"),
        (Group::Dagman, "DAGMan"),
    ];
    let mut lines = Vec::new();
    for (group, title) in groups {
        lines.push(format!("## {title}\n"));
        for knob in knob::all().iter().filter(|knob| knob.group == group) {
            let facts: String = explain::knob_facts(knob)
                .into_iter()
                .map(|(label, fact)| format!("- {label}: {fact}\n"))
                .collect();
            lines.push(format!("### {}\n\n{}\n\n{facts}", knob.name, knob.about));
        }
    }
    assert_current("knobs.md", &lines.join("\n"));
}

#[test]
fn the_rule_reference_is_current() {
    let rows: String = explain::rules()
        .map(|(about, command)| format!("| `{}` | `{command}` | {} |\n", about.name, about.detects))
        .collect();
    assert_current(
        "rules.md",
        &format!("| Rule | Command | Reports |\n|---|---|---|\n{rows}"),
    );
}

#[test]
fn the_metric_reference_is_current() {
    let rows = catalogue::ALL
        .map(|metric| {
            format!(
                "| `{}` | {} | {} |\n",
                metric.name, metric.needs, metric.about
            )
        })
        .concat();
    assert_current(
        "metrics.md",
        &format!("| Metric | Needs | Source and limits |\n|---|---|---|\n{rows}"),
    );
}
