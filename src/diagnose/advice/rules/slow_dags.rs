//! The `slow-dags` rule: DAGs are slowed down by DAGMan's own settings, and not by the schedd.

use std::path::Path;

use crate::diagnose::advice::{Diagnosis, Evidence, waiting_jobs};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::release::Release;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Class;
use crate::os::units;

pub const ABOUT: About = About {
    name: "slow-dags",
    detects: "DAGs are running, the schedd is idle more than half of the time, no limit holds \
              jobs back, and DAGMan's own \
              settings slow the DAGs down. Those are a scan interval above 1 s, a submit delay, a \
              low submit limit, or starting `condor_submit` for each node. While DAGs run, the \
              rule also reports DAGMan's sleep at start-up before 8.9.4, and node logs on a \
              network filesystem.",
    why: "DAGMan's pauses add up at every node or level of a DAG, however fast the schedd is. The \
          schedd waits for an fsync of most node logs, so a node log on the network slows the \
          schedd down too.",
    example: "With `DAGMAN_USER_LOG_SCAN_INTERVAL = 5`, a chain of 100 short nodes spends up to \
              500 s waiting for DAGMan to notice that a node has finished.",
    fix: "Set the DAGMan knobs that the finding lists. They have the risk level `none` and need \
          no restart, but apply only to DAGs that start afterwards. To avoid DAGMan's sleep at \
          start-up, upgrade to 8.9.4 or later. Point DAGMAN_DEFAULT_NODE_LOG at a local disk only \
          while no DAG runs, because a DAG recovers from that log.",
};

const SCAN_INTERVAL: KnobName = knob::DAGMAN_USER_LOG_SCAN_INTERVAL;
const SUBMITS_PER_SCAN: KnobName = knob::DAGMAN_MAX_SUBMITS_PER_INTERVAL;

const RECOMMENDED_SCAN_SECONDS: f64 = 1.0;
const DEFAULT_SUBMITS_PER_SCAN: f64 = 100.0;
const DEFAULT_MAX_IDLE_JOBS: f64 = 1000.0;
/// From this duty cycle, faster DAGs would only add to the load of a busy schedd.
const MAX_DUTY_CYCLE: f64 = 0.5;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    if !evidence.metrics.dags.is_empty() {
        diagnoses.extend(slow_settings(evidence));
        diagnoses.extend(startup_sleep(evidence));
        diagnoses.extend(node_logs_on_the_network(evidence));
    }
    diagnoses
}

/// The number of nodes that DAGMan may submit in one scan interval.
struct SubmitLimit {
    in_effect: f64,
    recommended: f64,
}

impl SubmitLimit {
    fn of(knob_values: &KnobValues) -> Self {
        let configured = knob_values
            .number(SUBMITS_PER_SCAN)
            .unwrap_or(DEFAULT_SUBMITS_PER_SCAN);
        let max_idle = knob_values
            .number(knob::DAGMAN_MAX_JOBS_IDLE)
            .unwrap_or(DEFAULT_MAX_IDLE_JOBS);

        // DAGMan treats exactly 100 as unset. It then uses a tenth of DAGMAN_MAX_JOBS_IDLE but at
        // least 1, even where that knob is 0 for no limit.
        let in_effect = if configured == DEFAULT_SUBMITS_PER_SCAN {
            (max_idle / 10.0).floor().clamp(1.0, configured)
        } else {
            configured
        };

        let recommended = if max_idle == 0.0 {
            // DAGMan would cut the default to 1.
            2.0 * DEFAULT_SUBMITS_PER_SCAN
        } else if max_idle < DEFAULT_MAX_IDLE_JOBS {
            // A higher limit would overshoot the number of idle jobs that the site chose.
            in_effect
        } else {
            DEFAULT_SUBMITS_PER_SCAN
        };
        Self {
            in_effect,
            recommended,
        }
    }

    fn is_too_low(&self) -> bool {
        self.in_effect < self.recommended.min(DEFAULT_SUBMITS_PER_SCAN)
    }
}

/// Reports the knobs that make DAGMan pause, if the schedd could take more load.
fn slow_settings(evidence: &Evidence) -> Option<Diagnosis> {
    if evidence.current(&metric::DUTY_CYCLE)? >= MAX_DUTY_CYCLE {
        return None;
    }
    // Faster DAGs would only add to the jobs that wait.
    if waiting_jobs::bottleneck(evidence.metrics).is_some() {
        return None;
    }
    let knob_values = evidence.knob_values;
    let dags = &evidence.metrics.dags;
    let mut changes = Vec::new();
    let mut reasons = Vec::new();

    let scan_seconds = knob_values
        .number(SCAN_INTERVAL)
        .unwrap_or(RECOMMENDED_SCAN_SECONDS);
    if scan_seconds > RECOMMENDED_SCAN_SECONDS {
        changes.push(evidence.change(SCAN_INTERVAL, RECOMMENDED_SCAN_SECONDS));
        reasons.push(format!(
            "DAGMan looks for finished nodes every {scan_seconds} s. Looking every second saves \
             up to {} s at each level of a DAG.",
            scan_seconds - RECOMMENDED_SCAN_SECONDS
        ));
    }

    let delay_seconds = knob_values.number(knob::DAGMAN_SUBMIT_DELAY).unwrap_or(0.0);
    if delay_seconds > 0.0 {
        changes.push(evidence.change(knob::DAGMAN_SUBMIT_DELAY, 0));
        reasons.push(format!(
            "DAGMan sleeps {delay_seconds} s before it submits each node."
        ));
    }

    let limit = SubmitLimit::of(knob_values);
    let max_rate = limit.in_effect / scan_seconds;
    let submit_rates = dags.iter().filter_map(|dag| dag.submit_rate.current());
    let fastest_rate = submit_rates.fold(0.0, f64::max);
    let is_near_the_limit = fastest_rate >= max_rate / 2.0;
    if limit.is_too_low() && is_near_the_limit {
        changes.push(evidence.change(SUBMITS_PER_SCAN, limit.recommended));
        reasons.push(format!(
            "DAGMan's limit of {} submits every {scan_seconds} s allows {} nodes per second. The \
             fastest DAG submits {} per second.",
            limit.in_effect,
            units::number(max_rate),
            units::number(fastest_rate)
        ));
    }

    if evidence.is_off(knob::DAGMAN_USE_DIRECT_SUBMIT) {
        changes.push(evidence.change(knob::DAGMAN_USE_DIRECT_SUBMIT, true));
        reasons.push("DAGMan starts condor_submit for each node.".to_owned());
    }

    if changes.is_empty() {
        return None;
    }
    let running = units::count(dags.len(), "DAG");
    let summary = "DAGMan's own settings slow DAGs down";
    let mut finding = Finding::new(&ABOUT, Severity::Info, summary).with_evidence(format!(
        "The schedd runs {running}, and is idle most of the time."
    ));
    finding.evidence.extend(reasons);
    let remedy = Remedy::change("Let DAGMan work faster", changes, Risk::None);
    Some(Diagnosis::new(finding, vec![remedy]))
}

/// Reports the sleep of old DAGMan releases at start-up.
fn startup_sleep(evidence: &Evidence) -> Option<Diagnosis> {
    let release = evidence.knob_values.release;
    if release >= Release::SLEEPLESS_DAGMAN || evidence.is_off(knob::DAGMAN_ABORT_DUPLICATES) {
        return None;
    }

    let seconds = release.dagman_sleep();
    let summary = format!("In HTCondor {release}, DAGMan sleeps {seconds} s at start-up");
    let mut finding = Finding::new(&ABOUT, Severity::Info, summary);

    // Skipping the sleep gives up a guard, so it is only an alternative.
    let action = format!("Skip the sleep, and save {seconds} s for each DAG");
    let changes = vec![evidence.change(knob::DAGMAN_ABORT_DUPLICATES, false)];
    let skip_the_sleep = Remedy::change(action, changes, Risk::None)
        .with_caveat("This turns off the guard against two DAGMan processes running the same DAG.");
    finding.alternatives.push(skip_the_sleep);

    let upgrade = "Upgrade to HTCondor 8.9.4 or later, where DAGMan does not sleep";
    Some(Diagnosis::manual(finding, upgrade))
}

/// Reports a node log on the first network mount that holds job logs.
fn node_logs_on_the_network(evidence: &Evidence) -> Option<Diagnosis> {
    let volume = evidence
        .storage_of(Class::JobLog)
        .filter_map(|storage| storage.volume.as_ref().ok())
        .find(|volume| volume.mount.is_on_the_network())?;

    let job_logs = evidence.metrics.job_logs.iter();
    let node_log = job_logs
        .map(|log| &*log.path)
        .filter(|path| path.ends_with(".nodes.log"))
        .find(|path| Path::new(path).starts_with(&volume.mount.point))?;

    let summary = "DAG node logs are on a network filesystem";
    let finding = Finding::new(&ABOUT, Severity::Info, summary).with_evidence(format!(
        "{node_log} is on {}, and the schedd waits for an fsync of most node logs.",
        volume.mount.label()
    ));
    Some(Diagnosis::new(finding, vec![keep_node_logs_local()]))
}

/// Makes the remedy that moves node logs to a local disk.
///
/// The file name has the cluster id in it, because nothing else keeps two DAGs apart outside their
/// own directories: `@(DAG_DIR)` is usually `.`.
pub fn keep_node_logs_local() -> Remedy {
    let action = "Keep the node logs of DAGs on a local disk: run `install -d -m 1777 \
                  /var/lib/condor-dags`, and set `DAGMAN_DEFAULT_NODE_LOG = \
                  /var/lib/condor-dags/@(OWNER).@(CLUSTER).nodes.log`";
    Remedy::manual(action)
        .with_caveat(
            "A DAG recovers from its node log, and finished nodes run again if that log is lost. \
             So change the knob only while no DAG runs, and remove a node log only after its DAG \
             has ended.",
        )
        .with_caveat(
            "`condor_submit_dag -DoRecovery` gets a new cluster id, and will not find the old \
             node log. Rescue DAGs still work.",
        )
}
