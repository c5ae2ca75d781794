//! The `submit-tool` rule: submitters wait for `condor_submit` itself, and not for the schedd.

use crate::diagnose::advice::{Bottleneck, Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::os::units;
use crate::os::units::{percent, seconds};

pub const ABOUT: About = About {
    name: "submit-tool",
    detects: "The schedd is idle more than half of the time and nothing slows it down, but \
              submitting could be faster. A submit takes more than 0.2 s, or `condor_submit` \
              checks the files of every job. Or 5 or more submits per second bring about one job \
              each while no DAG runs, or submits bring 5,000 or more jobs each.",
    why: "Submitters then wait mostly for `condor_submit` itself, so tuning the schedd would gain \
          little.",
    example: "A shell loop runs `condor_submit` 1,000 times with one job each, and the tool \
              starts and connects 1,000 times.",
    fix: "Ask users to queue many jobs in one submit, and to set `max_idle` or `max_materialize` \
          for very large submits. `SUBMIT_SKIP_FILECHECKS = true` has the risk level `none` and \
          applies from the next submit, but a wrong path then shows only when the job runs. \
          `SUBMIT_SEND_RESCHEDULE = false` is only an alternative, because it can leave new jobs \
          waiting for minutes. A knob is offered only if its value is not already right.",
};

/// From this duty cycle, submitters may well be waiting for the schedd.
const MAX_DUTY_CYCLE: f64 = 0.5;
const SLOW_SUBMIT_SECONDS: f64 = 0.2;
/// The submits per second from which it matters that each has few jobs.
const MIN_HIGH_SUBMIT_RATE: f64 = 5.0;
/// Below this mean number of jobs per submit, most submits have one job.
const MAX_JOBS_PER_TINY_SUBMIT: f64 = 1.5;
const MIN_JOBS_PER_HUGE_SUBMIT: f64 = 5000.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(duty_cycle) = evidence.current(&metric::DUTY_CYCLE) else {
        return Vec::new();
    };
    // If the schedd is busy, slow or does not answer, submitters wait for the schedd.
    if duty_cycle >= MAX_DUTY_CYCLE || evidence.verdict.bottleneck != Bottleneck::None {
        return Vec::new();
    }

    let job_rate = evidence.current(&metric::SUBMIT_RATE).unwrap_or(0.0);
    let remedies = remedies(evidence, job_rate);
    if remedies.is_empty() {
        return Vec::new();
    }

    let mut finding = describe(evidence, duty_cycle, job_rate);
    // This change can leave jobs waiting for minutes, so it is never the recommended one.
    if is_tool_slow(evidence) && evidence.is_on(knob::SUBMIT_SEND_RESCHEDULE) {
        let action = "Stop condor_submit from sending a reschedule command after each submit";
        let changes = vec![evidence.change(knob::SUBMIT_SEND_RESCHEDULE, false)];
        finding
            .alternatives
            .push(Remedy::change(action, changes, Risk::None));
    }
    vec![Diagnosis::new(finding, remedies)]
}

/// Whether a submit is slow, and no stall of the schedd explains that.
fn is_tool_slow(evidence: &Evidence) -> bool {
    let Some(latency) = evidence.current(&metric::SUBMIT_LATENCY) else {
        return false;
    };
    // Real submits are timed host-wide, so with no new job here they were for another schedd.
    let has_new_jobs = evidence.current(&metric::SUBMIT_RATE) > Some(0.0);
    if !has_new_jobs && evidence.metrics.probe.is_none() {
        return false;
    }
    let stall = evidence.metrics.longest_stall.as_ref();
    let is_mostly_a_stall = stall.is_some_and(|stall| stall.seconds > latency / 2.0);
    latency > SLOW_SUBMIT_SECONDS && !is_mostly_a_stall
}

fn remedies(evidence: &Evidence, job_rate: f64) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    let is_slow = is_tool_slow(evidence);

    let is_in_use = is_slow || job_rate > 0.0;
    if is_in_use && evidence.is_off(knob::SUBMIT_SKIP_FILECHECKS) {
        remedies.push(skip_file_checks(evidence));
    }

    let submit_rate = evidence.metrics.submit_command_rate.unwrap_or(0.0);
    let jobs_per_submit = job_rate / submit_rate;
    let are_huge = submit_rate > 0.0 && jobs_per_submit >= MIN_JOBS_PER_HUGE_SUBMIT;
    let are_many_and_tiny =
        submit_rate >= MIN_HIGH_SUBMIT_RATE && jobs_per_submit < MAX_JOBS_PER_TINY_SUBMIT;
    // DAGMan submits its nodes one at a time, which users cannot change.
    let could_be_batched = are_many_and_tiny && evidence.metrics.dags.is_empty();
    if are_huge {
        remedies.push(materialize_late(evidence));
    } else if is_slow || could_be_batched {
        remedies.push(Remedy::manual(
            "Ask users to queue many jobs in one submit, because each run of condor_submit has a \
             start-up cost",
        ));
    }
    remedies
}

fn skip_file_checks(evidence: &Evidence) -> Remedy {
    let action = "Stop condor_submit from opening each job's files";
    let changes = vec![evidence.change(knob::SUBMIT_SKIP_FILECHECKS, true)];
    Remedy::change(action, changes, Risk::None)
        .with_caveat("A wrong path then shows only when the job runs.")
}

fn materialize_late(evidence: &Evidence) -> Remedy {
    let action = "Ask users to set `max_idle` or `max_materialize`, so that the schedd creates \
                  jobs as it needs them";
    if evidence.is_off(knob::SCHEDD_ALLOW_LATE_MATERIALIZE) {
        let changes = vec![evidence.change(knob::SCHEDD_ALLOW_LATE_MATERIALIZE, true)];
        Remedy::change(action, changes, Risk::None)
    } else {
        Remedy::manual(action)
    }
}

fn describe(evidence: &Evidence, duty_cycle: f64, job_rate: f64) -> Finding {
    let summary = "Submitters wait for condor_submit more than for the schedd";
    let mut finding = Finding::new(&ABOUT, Severity::Info, summary)
        .with_evidence(format!(
            "The schedd is busy {} of the time, and receives {} jobs per second.",
            percent(duty_cycle),
            units::number(job_rate)
        ))
        .with_figure("duty_cycle", duty_cycle)
        .with_figure("submit_rate", job_rate);

    if let Some(latency) = evidence.current(&metric::SUBMIT_LATENCY) {
        let sentence = format!(
            "A submit takes {}.",
            evidence.formatted(&metric::SUBMIT_LATENCY)
        );
        finding = finding
            .with_evidence(sentence)
            .with_figure("submit_latency", latency);
    }
    if let Some(probe) = &evidence.metrics.probe
        && let Some(startup) = probe.tool_startup
    {
        let sentence = format!(
            "The start-up of condor_submit alone takes {}.",
            seconds(startup)
        );
        finding.evidence.push(sentence);
    }
    finding
}
