//! The `storm` rule: queries, or edits of jobs, take much of the schedd's time.

use crate::diagnose::advice::thresholds::MIN_SLOWDOWN_SHARE;
use crate::diagnose::advice::{Diagnosis, Evidence, verdict};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Cause;
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "storm",
    detects: "Queries, or edits of jobs, make up two thirds of the schedd's commands and take 15% \
              or more of its time, not counting waits for disks. As root, the finding names who \
              runs `condor_q`. From HTCondor 24.3.0 on, it also names the schedd's busiest users.",
    why: "Every query and edit takes time on the schedd's only thread, so one script in a tight \
          loop delays everybody's submits and job starts.",
    example: "A workflow script runs `condor_q` 40 times per second to see whether its jobs have \
              finished.",
    fix: "Ask the users to poll less often or to use `condor_watch_q`, and to edit many jobs with \
          one constraint. `SCHEDD_QUERY_WORKERS = 8` is recommended only if there are fewer \
          workers now. It takes effect at reconfig and has the risk level `none`, but each worker \
          can grow to use as much memory as the schedd.",
};

const WORKERS: KnobName = knob::SCHEDD_QUERY_WORKERS;
const RECOMMENDED_WORKERS: f64 = 8.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for slowdown in &evidence.verdict.slowdowns {
        if !verdict::is_storm(slowdown.cause, evidence.metrics) {
            continue;
        }
        let mut storm = if slowdown.cause == Cause::CpuQueries {
            query_storm(evidence, slowdown.share)
        } else {
            edit_storm(evidence, slowdown.share)
        };
        storm.finding.evidence.extend(evidence.busiest_users());
        diagnoses.push(storm.explaining(slowdown.cause));
    }
    diagnoses
}

fn query_storm(evidence: &Evidence, share: f64) -> Diagnosis {
    let mut finding = describe(evidence, "queries", evidence.metrics.work.queries, share);
    let runs_by_user = evidence.metrics.query_runs.iter().flatten();
    if let Some(runs) = runs_by_user.max_by_key(|runs| runs.count) {
        finding.subject.user = Some(runs.user.clone());
        finding.evidence.push(format!(
            "{} ran condor_q {} times, and a typical run took {}.",
            runs.user,
            runs.count,
            units::seconds(runs.p50)
        ));
    }

    let mut remedies = Vec::new();
    remedies.extend(add_workers(evidence));
    remedies.push(Remedy::manual(
        "Ask the users who run the queries to poll less often, or to use `condor_watch_q`, which \
         reads job logs instead",
    ));
    Diagnosis::new(finding, remedies)
}

fn edit_storm(evidence: &Evidence, share: f64) -> Diagnosis {
    let work = &evidence.metrics.work;
    let commands = if work.edits_are_certain {
        "edits"
    } else {
        "edits or refused submits"
    };
    let action = "Ask the users who edit jobs to do so less often, and to change many jobs at \
                  once with one constraint";
    Diagnosis::manual(describe(evidence, commands, work.edits, share), action)
}

/// Makes the finding for `rate` commands per second that take `share` of the schedd's time.
fn describe(evidence: &Evidence, commands: &str, rate: f64, share: f64) -> Finding {
    let summary = format!(
        "{} {commands} per second take about {} of the schedd's time",
        units::number(rate),
        percent(share)
    );
    let mut finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .with_figure("share", share)
        .with_figure("rate", rate);

    if let Some(fsync_share) = evidence.current(&metric::FSYNC_BUSY)
        && fsync_share < MIN_SLOWDOWN_SHARE
    {
        finding.evidence.push(format!(
            "The schedd spends only {} of its time in fsync, so fsync is not the problem.",
            percent(fsync_share)
        ));
    }
    finding
}

fn add_workers(evidence: &Evidence) -> Option<Remedy> {
    if evidence.knob_values.number(WORKERS)? >= RECOMMENDED_WORKERS {
        return None;
    }
    let changes = vec![evidence.change(WORKERS, RECOMMENDED_WORKERS)];
    let remedy = Remedy::change("Let more workers answer queries", changes, Risk::None)
        .with_caveat(
            "Each worker is a fork of the schedd, and can grow to use as much memory as the \
             schedd.",
        );
    Some(remedy)
}
