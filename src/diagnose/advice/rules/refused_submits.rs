use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::htcondor::knob::KnobName;
use crate::htcondor::{daemon_log, knob};
use crate::measure::sample::{Notice, NoticeKind};
use crate::os::units;

pub const ABOUT: About = About {
    name: "refused-submits",
    detects: "One user ran `condor_submit` 5 times or more in the window without adding a job, or \
              SchedLog tells of 5 refusals. The finding gives the reason from SchedLog. The \
              schedd logs none for a submit requirement or a faulty submit file. It is only a \
              note if those runs may have been dry runs, or for another schedd.",
    why: "",
    example: "",
    fix: "",
};

const MIN_REFUSED: u64 = 5;
const REQUIREMENTS: KnobName = knob::SUBMIT_REQUIREMENT_NAMES;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let metrics = evidence.metrics;
    let lines: Vec<&Notice> = metrics.recent_notices(NoticeKind::SubmitRefused).collect();
    let window = units::age(metrics.window);
    let mut finding = match metrics
        .work
        .fruitless_submits
        .first()
        .filter(|(_, runs)| *runs >= MIN_REFUSED)
    {
        Some((user, runs)) => {
            let was_refused_here =
                !lines.is_empty() || metrics.work.empty_sessions >= *runs as f64 / 2.0;
            let (severity, outcome) = if was_refused_here {
                (Severity::Warning, "were refused")
            } else {
                (Severity::Info, "added no job")
            };
            Finding::new(
                &ABOUT,
                severity,
                format!("{runs} of {user}'s submits {outcome} in {window}"),
            )
            .about(Subject {
                user: Some(user.clone()),
                ..Subject::default()
            })
            .figure("count", *runs as f64)
        }
        None if lines.len() as u64 >= MIN_REFUSED => Finding::new(
            &ABOUT,
            Severity::Warning,
            "The schedd keeps refusing submits",
        ),
        None => return Vec::new(),
    };
    let who = finding
        .subject
        .user
        .clone()
        .unwrap_or_else(|| "the submitter".to_owned());
    let action = match (lines.first(), evidence.knob_values.text(REQUIREMENTS)) {
        (Some(notice), _) => {
            finding = finding.because(format!(
                "SchedLog says: {}",
                daemon_log::message(&notice.line)
            ));
            format!("Ask {who} to wait before trying again, or lift what SchedLog names")
        }
        (None, requirements) => {
            let own = requirements
                .map(|names| format!("a submit requirement ({REQUIREMENTS} = {names}), or "));
            let suspects = format!("{}an error in the submit file", own.unwrap_or_default());
            finding = finding.because(format!(
                "SchedLog gives no reason, which leaves {suspects}."
            ));
            format!(
                "Ask {who} for the error that condor_submit prints, and to stop retrying until it \
                 is corrected"
            )
        }
    };
    vec![Diagnosis::new(finding).remedies([Remedy::advice(action)])]
}
