use crate::diagnose::advice::{Bottleneck, Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::os::units;
use crate::os::units::{percent, seconds};

pub const ABOUT: About = About {
    name: "submit-tool",
    detects: "The schedd is idle half of the time, so what submitters wait for is mostly \
              condor_submit itself: a submit takes over 0.2 s, or the tool checks every file, or \
              jobs come one to a submit or many thousands to a submit. Knobs are offered only \
              where their value is not right already.",
    why: "",
    example: "",
    fix: "",
};

const SLOW_SUBMIT: f64 = 0.2;
const MANY_SUBMITS: f64 = 5.0;
const HUGE_CLUSTER: f64 = 5000.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    // Where something holds the schedd back, or it does not answer, that is what submitters wait
    // for.
    let has_time = |duty: &f64| *duty < 0.5 && evidence.verdict.bottleneck == Bottleneck::None;
    let Some(duty) = evidence.current(&metric::DUTY_CYCLE).filter(has_time) else {
        return Vec::new();
    };
    let (jobs, submits) = (
        evidence.current(&metric::SUBMIT_RATE).unwrap_or(0.0),
        evidence.metrics.submits.unwrap_or(0.0),
    );
    let latency = evidence.current(&metric::SUBMIT_LATENCY);
    let is_slow = latency > Some(SLOW_SUBMIT)
        && !evidence
            .metrics
            .longest_stall
            .as_ref()
            .is_some_and(|stall| Some(2.0 * stall.seconds) > latency);
    let mut remedies = Vec::new();
    if (is_slow || jobs > 0.0)
        && evidence.knob_values.flag(knob::SUBMIT_SKIP_FILECHECKS) == Some(false)
    {
        let mut remedy = Remedy::change(
            "Stop condor_submit from opening each job's files",
            vec![evidence.set(knob::SUBMIT_SKIP_FILECHECKS, true)],
            Risk::None,
        );
        remedy
            .caveats
            .push("A wrong path then shows only when the job runs.".to_owned());
        remedies.push(remedy);
    }
    if submits > 0.0 && jobs / submits >= HUGE_CLUSTER {
        let allow = (evidence
            .knob_values
            .flag(knob::SCHEDD_ALLOW_LATE_MATERIALIZE)
            == Some(false))
        .then(|| evidence.set(knob::SCHEDD_ALLOW_LATE_MATERIALIZE, true));
        let action = "Have users set `max_idle` or `max_materialize`, so that the schedd makes \
                      jobs as it needs them";
        remedies.push(allow.map_or_else(
            || Remedy::advice(action),
            |allow| Remedy::change(action, vec![allow], Risk::None),
        ));
    } else if is_slow
        || submits >= MANY_SUBMITS && jobs / submits < 1.5 && evidence.metrics.dags.is_empty()
    {
        remedies.push(Remedy::advice(
            "Have users queue many jobs in one submit: the tool's start-up is paid once for each",
        ));
    }
    if remedies.is_empty() {
        return Vec::new();
    }
    let mut finding = Finding::new(
        &ABOUT,
        Severity::Info,
        "Submitters wait for condor_submit more than for the schedd",
    )
    .because(format!(
        "The schedd is busy {} of the time, and takes {} jobs a second.",
        percent(duty),
        units::number(jobs)
    ));
    finding.evidence.extend(latency.map(|_| {
        format!(
            "A submit takes {}.",
            evidence.metrics.readings.figure(&metric::SUBMIT_LATENCY)
        )
    }));
    finding.evidence.extend(
        evidence
            .metrics
            .probe
            .as_ref()
            .and_then(|probe| probe.tool_startup)
            .map(|startup| format!("{} of that is the tool's start-up.", seconds(startup))),
    );
    finding = finding
        .figure("duty_cycle", duty)
        .figure("submit_rate", jobs)
        .figure("submit_latency", latency);
    // It can leave jobs waiting for minutes, so it is never the first choice.
    if is_slow && evidence.knob_values.flag(knob::SUBMIT_SEND_RESCHEDULE) == Some(true) {
        finding.alternatives.push(Remedy::change(
            "Save a second connection after each submit",
            vec![evidence.set(knob::SUBMIT_SEND_RESCHEDULE, false)],
            Risk::None,
        ));
    }
    vec![Diagnosis::new(finding).remedies(remedies)]
}
