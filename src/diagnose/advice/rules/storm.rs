use crate::diagnose::advice::verdict::Verdict;
use crate::diagnose::advice::{Diagnosis, Evidence, HOLDS_BACK};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Cause;
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "storm",
    detects: "Queries, or edits of jobs, make up two thirds of the schedd's commands and take 15% \
              or more of its time, apart from any waiting on disks. As root the finding names who \
              runs `condor_q`, and from 24.3.0 on the schedd's busiest users. More query workers \
              are recommended only if there are fewer than 8.",
    why: "",
    example: "",
    fix: "",
};

const WORKERS: KnobName = knob::SCHEDD_QUERY_WORKERS;
const USUAL_WORKERS: f64 = 8.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let storms = evidence
        .verdict
        .holds
        .iter()
        .filter(|hold| Verdict::is_storm(hold.cause, evidence.metrics));
    storms
        .map(|hold| describe(evidence, hold.cause, hold.share))
        .collect()
}

fn describe(evidence: &Evidence, cause: Cause, share: f64) -> Diagnosis {
    let work = &evidence.metrics.work;
    let (what, rate) = match cause {
        Cause::CpuQueries => ("queries", work.queries),
        _ if work.edits_are_certain => ("edits", work.edits),
        _ => ("edits or refused submits", work.edits),
    };
    let summary = format!(
        "{} {what} a second take about {} of the schedd's time",
        units::number(rate),
        percent(share)
    );
    let mut finding = Finding::new(&ABOUT, Severity::Warning, summary)
        .figure("share", share)
        .figure("rate", rate);
    if let Some(syncs) = evidence
        .current(&metric::FSYNC_BUSY)
        .filter(|syncs| *syncs < HOLDS_BACK)
    {
        finding = finding.because(format!(
            "Syncs take {}, so fsync is not the problem.",
            percent(syncs)
        ));
    }
    let mut remedies = vec![Remedy::advice(
        "Ask those users to edit many jobs with one constraint, and less often",
    )];
    if cause == Cause::CpuQueries {
        if let Some(runs) = evidence
            .metrics
            .query_runs
            .iter()
            .flatten()
            .max_by_key(|runs| runs.count)
        {
            let sentence = format!(
                "{} ran condor_q {} times, for {} each.",
                runs.user,
                runs.count,
                units::seconds(runs.p50)
            );
            finding = finding.because(sentence).about(Subject {
                user: Some(runs.user.clone()),
                ..Subject::default()
            });
        }
        let poll_less = Remedy::advice(
            "Ask those users to poll less often, or to follow job logs with condor_watch_q",
        );
        remedies = more_workers(evidence)
            .into_iter()
            .chain([poll_less])
            .collect();
    }
    Diagnosis::of(cause, finding)
        .because(evidence.busiest_users())
        .remedies(remedies)
}

fn more_workers(evidence: &Evidence) -> Option<Remedy> {
    evidence
        .knob_values
        .number(WORKERS)
        .filter(|workers| *workers < USUAL_WORKERS)?;
    let change = evidence.set(WORKERS, USUAL_WORKERS);
    let mut remedy = Remedy::change("Let more workers answer queries", vec![change], Risk::None);
    remedy.caveats.push(
        "Each worker is a fork of the schedd, and can come to need as much memory.".to_owned(),
    );
    Some(remedy)
}
