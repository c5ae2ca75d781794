use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Change, Finding, Remedy, Severity};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::release::Release;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Class;
use crate::os::units;

pub const ABOUT: About = About {
    name: "slow-dags",
    detects: "DAGs are running, and wait on DAGMan's own settings while the schedd has time to \
              spare: the scan interval, the submit delay and limit, condor_submit started for \
              each node, or the sleep at start-up before 8.9.4. Node logs on a network file \
              system are reported too. Changes reach only DAGs that start afterwards.",
    why: "",
    example: "",
    fix: "",
};

const SCAN: KnobName = knob::DAGMAN_USER_LOG_SCAN_INTERVAL;
const PER_SCAN: KnobName = knob::DAGMAN_MAX_SUBMITS_PER_INTERVAL;
const USUAL_PER_SCAN: f64 = 100.0;
const USUAL_IDLE: f64 = 1000.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    if evidence.metrics.dags.is_empty() {
        return Vec::new();
    }
    [
        pace(evidence),
        startup_sleep(evidence),
        shared_logs(evidence),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn note(summary: impl Into<String>) -> Diagnosis {
    Diagnosis::new(Finding::new(&ABOUT, Severity::Info, summary))
}

/// The limit in effect, and the one to recommend. DAGMan takes exactly 100 for unset, and cuts that
/// to a tenth of DAGMAN_MAX_JOBS_IDLE but at least 1, even where that is 0 for no limit.
fn submits_per_scan(knob_values: &KnobValues) -> (f64, f64) {
    let set = knob_values.number(PER_SCAN).unwrap_or(USUAL_PER_SCAN);
    let idle = knob_values
        .number(knob::DAGMAN_MAX_JOBS_IDLE)
        .unwrap_or(USUAL_IDLE);
    let in_effect = if set == USUAL_PER_SCAN {
        (idle / 10.0).floor().clamp(1.0, set)
    } else {
        set
    };
    let better = match idle {
        0.0 => 2.0 * USUAL_PER_SCAN,
        // More would overshoot the limit that the site chose.
        ..USUAL_IDLE => in_effect,
        _ => USUAL_PER_SCAN,
    };
    (in_effect, better)
}

fn pace(evidence: &Evidence) -> Option<Diagnosis> {
    // Faster DAGs would only add to the load of a schedd that is busy already.
    evidence
        .current(&metric::DUTY_CYCLE)
        .filter(|duty| *duty < 0.5)?;
    let (knob_values, dags) = (evidence.knob_values, &evidence.metrics.dags);
    let fastest = dags
        .iter()
        .filter_map(|dag| dag.submit_rate.current())
        .fold(0.0, f64::max);
    let (scan, (per_scan, better)) = (
        knob_values.number(SCAN).unwrap_or(1.0),
        submits_per_scan(knob_values),
    );
    let delay = knob_values.number(knob::DAGMAN_SUBMIT_DELAY).unwrap_or(0.0);
    let is_held_back = per_scan < better.min(USUAL_PER_SCAN) && fastest >= 0.5 * per_scan / scan;
    let cases = [
        (
            scan > 1.0,
            evidence.set(SCAN, 1),
            format!(
                "It looks for finished nodes every {scan} s. Looking every second saves up to \
                 {scan} - 1 = {} s at each level of a DAG.",
                scan - 1.0
            ),
        ),
        (
            delay > 0.0,
            evidence.set(knob::DAGMAN_SUBMIT_DELAY, 0),
            format!("It sleeps {delay} s before each submit, which 0 saves for each node."),
        ),
        (
            is_held_back,
            evidence.set(PER_SCAN, better),
            format!(
                "It may submit {per_scan} / {scan} s = {} nodes a second, and the fastest DAG \
                 does {}.",
                units::number(per_scan / scan),
                units::number(fastest)
            ),
        ),
        (
            knob_values.flag(knob::DAGMAN_USE_DIRECT_SUBMIT) == Some(false),
            evidence.set(knob::DAGMAN_USE_DIRECT_SUBMIT, true),
            "It starts condor_submit for each node.".to_owned(),
        ),
    ];
    let (changes, reasons): (Vec<Change>, Vec<String>) = cases
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, change, reason)| (change, reason))
        .unzip();
    let running = format!(
        "The schedd runs {}, and has time to spare.",
        units::count(dags.len(), "DAG")
    );
    let diagnosis = note("DAGs wait on DAGMan's own pace")
        .because([running])
        .because(reasons);
    (!changes.is_empty()).then(|| {
        diagnosis.remedies([Remedy::change(
            "Let DAGMan work faster",
            changes,
            Risk::None,
        )])
    })
}

fn startup_sleep(evidence: &Evidence) -> Option<Diagnosis> {
    let release = evidence.knob_values.release;
    if release >= Release::SLEEPLESS_DAGMAN
        || evidence.knob_values.flag(knob::DAGMAN_ABORT_DUPLICATES) == Some(false)
    {
        return None;
    }
    let sleep = release.dagman_sleep();
    let mut skip = Remedy::change(
        format!("Skip the sleep, and save {sleep} s for each DAG"),
        vec![evidence.set(knob::DAGMAN_ABORT_DUPLICATES, false)],
        Risk::None,
    );
    skip.caveats = vec!["This gives up the guard against two DAGMans running one DAG.".to_owned()];
    let mut diagnosis = note(format!(
        "In HTCondor {release}, DAGMan sleeps {sleep} s at start-up"
    ))
    .remedies([Remedy::advice(
        "Upgrade to 8.9.4 or later, which does not sleep",
    )]);
    diagnosis.finding.alternatives.push(skip);
    Some(diagnosis)
}

fn shared_logs(evidence: &Evidence) -> Option<Diagnosis> {
    let mut volumes = evidence
        .metrics
        .storage
        .iter()
        .filter(|storage| storage.class == Class::JobLog)
        .filter_map(|storage| storage.volume.as_ref().ok());
    let shared = volumes.find(|volume| volume.mount.is_on_the_network())?;
    let node_log = evidence.metrics.job_logs.iter().find(|log| {
        log.path.ends_with(".nodes.log")
            && std::path::Path::new(&*log.path).starts_with(&shared.mount.point)
    })?;
    let seen = format!(
        "{} is on {}, and the schedd syncs most node logs.",
        node_log.path,
        shared.mount.label()
    );
    Some(
        note("DAG node logs are on a network file system")
            .because([seen])
            .remedies([local_node_logs()]),
    )
}

/// @(DAG_DIR) is mostly `.`, so outside the DAG's own folder only the cluster id keeps two DAGs
/// apart.
pub fn local_node_logs() -> Remedy {
    let mut remedy = Remedy::advice(
        "Keep the node logs of DAGs on a local disk: run `install -d -m 1777 \
         /var/lib/condor-dags`, and set `DAGMAN_DEFAULT_NODE_LOG = \
         /var/lib/condor-dags/@(OWNER).@(CLUSTER).nodes.log`",
    );
    remedy.caveats = vec![
        "A DAG recovers from this file, and finished nodes run again if it is lost. So change the \
         knob only while no DAG runs, and remove a file only after its DAG has ended."
            .to_owned(),
        "`condor_submit_dag -DoRecovery` gets a new cluster id, and will not find the old log. \
         Rescue DAGs still work."
            .to_owned(),
    ];
    remedy
}
