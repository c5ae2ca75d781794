//! The `refused-submits` rule: submits keep failing, often in a script that retries.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::htcondor::knob::KnobName;
use crate::htcondor::{daemon_log, knob};
use crate::measure::metrics::Metrics;
use crate::measure::sample::{Notice, NoticeKind};
use crate::os::units;

pub const ABOUT: About = About {
    name: "refused-submits",
    detects: "One user ran `condor_submit` 5 times or more in the window without adding a job, or \
              SchedLog shows 5 or more recent refusals. The finding gives the reason from \
              SchedLog, but the schedd logs none for a failed submit requirement or a faulty \
              submit file. It is only info if those runs may have been dry runs, or submits to \
              another schedd.",
    why: "A refused submit costs the schedd time and adds no job. A script that retries at once \
          can keep the schedd busy, and its user may not notice.",
    example: "ada's submit exceeds MAX_JOBS_PER_SUBMISSION, and her script retries it in a loop.",
    fix: "Ask the user for the error that `condor_submit` prints, and to stop retrying until it \
          is fixed. If SchedLog names a limit, you can raise that limit instead. condor-tune \
          changes no knob here.",
};

const MIN_REFUSALS: u64 = 5;
const REQUIREMENTS: KnobName = knob::SUBMIT_REQUIREMENT_NAMES;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let notices = evidence.metrics.recent_notices(NoticeKind::SubmitRefused);
    let refusals: Vec<&Notice> = notices.collect();
    let Some(mut finding) = find_refusals(evidence.metrics, &refusals) else {
        return Vec::new();
    };

    let user = finding.subject.user.as_deref().unwrap_or("the submitter");
    let action = if let Some(newest) = refusals.first() {
        let message = daemon_log::message(&newest.line);
        finding.evidence.push(format!("SchedLog says: {message}"));
        format!("Ask {user} to wait before trying again, or lift the limit that SchedLog names")
    } else {
        finding.evidence.push(describe_possible_reasons(evidence));
        format!(
            "Ask {user} for the error that condor_submit prints, and to stop retrying until that \
             error is fixed"
        )
    };
    vec![Diagnosis::manual(finding, action)]
}

/// Makes the finding for the user with the most failed submits, or else for many refusals in
/// SchedLog.
fn find_refusals(metrics: &Metrics, refusals: &[&Notice]) -> Option<Finding> {
    if let Some((user, runs)) = metrics.work.submits_without_jobs.first()
        && *runs >= MIN_REFUSALS
    {
        // A dry run, or a submit to another schedd, leaves no trace in this schedd.
        let reached_the_schedd = metrics.work.empty_sessions >= *runs as f64 / 2.0;
        let (severity, outcome) = if !refusals.is_empty() || reached_the_schedd {
            (Severity::Warning, "were refused")
        } else {
            (Severity::Info, "added no job")
        };

        let window = units::age(metrics.window_seconds);
        // Of many runs, not all are seen.
        let summary = format!("At least {runs} of {user}'s submits {outcome} in {window}");
        let finding = Finding::new(&ABOUT, severity, summary)
            .with_subject(Subject {
                user: Some(user.clone()),
                ..Subject::default()
            })
            .with_figure("count", *runs as f64);
        return Some(finding);
    }

    if refusals.len() as u64 >= MIN_REFUSALS {
        let summary = "The schedd keeps refusing submits";
        return Some(Finding::new(&ABOUT, Severity::Warning, summary));
    }
    None
}

/// Lists the reasons for a refusal that the schedd does not log.
fn describe_possible_reasons(evidence: &Evidence) -> String {
    match evidence.knob_values.text(REQUIREMENTS) {
        Some(names) => format!(
            "SchedLog gives no reason. That points to a submit requirement ({REQUIREMENTS} = \
             {names}), or to an error in the submit file."
        ),
        None => "SchedLog gives no reason. That points to an error in the submit file.".to_owned(),
    }
}
