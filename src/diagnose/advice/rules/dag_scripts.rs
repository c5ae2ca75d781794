//! The `dag-scripts` rule: DAGs run many scripts on the schedd's host.

use crate::diagnose::advice::{Bottleneck, Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::os::units;

pub const ABOUT: About = About {
    name: "dag-scripts",
    detects: "The DAGs together run 20 scripts or more at once. It is a note, unless they run 100 \
              or the host is too busy for the schedd.",
    why: "PRE and POST scripts run on the schedd's host, where they compete with it. The limits \
          on scripts apply to each DAG by itself, so many DAGs get past them.",
    example: "Thirty DAGs each unpack results in twenty POST scripts.",
    fix: "Ask the user to move heavy scripts into nodes, which run in the pool. Lower values of \
          DAGMAN_MAX_PRE_SCRIPTS and DAGMAN_MAX_POST_SCRIPTS apply to DAGs that start afterwards.",
};

const MIN_SCRIPTS: usize = 20;
const MIN_SCRIPTS_TO_WARN: usize = 100;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let dags = &evidence.metrics.dags;
    let scripts: usize = dags.iter().filter_map(|dag| dag.scripts).sum();
    if scripts < MIN_SCRIPTS {
        return Vec::new();
    }

    let is_host_busy = evidence.verdict.bottleneck == Bottleneck::Host;
    let severity = if is_host_busy || scripts >= MIN_SCRIPTS_TO_WARN {
        Severity::Warning
    } else {
        Severity::Info
    };
    let summary = format!("DAGs run {scripts} scripts on the schedd's host");
    let mut finding =
        Finding::new(&ABOUT, severity, summary).with_figure("scripts", scripts as f64);

    if let Some(dag) = dags.iter().max_by_key(|dag| dag.scripts)
        && let Some(owner) = &dag.owner
    {
        let of_this_dag = units::count(dag.scripts.unwrap_or(0), "script");
        finding
            .evidence
            .push(format!("A DAG of {owner} runs the most: {of_this_dag}."));
        finding.subject.user = Some(owner.clone());
        finding.subject.job = dag.job.clone();
    }
    let action = format!(
        "Ask for heavy scripts to be moved into nodes, or lower {} and {} for later DAGs",
        knob::DAGMAN_MAX_PRE_SCRIPTS,
        knob::DAGMAN_MAX_POST_SCRIPTS
    );
    vec![Diagnosis::manual(finding, action)]
}
