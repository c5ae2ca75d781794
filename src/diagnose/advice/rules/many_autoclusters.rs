//! The `many-autoclusters` rule: the jobs differ so much that matchmaking must treat them one by
//! one.

use crate::diagnose::advice::{Diagnosis, Evidence, waiting_jobs};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::htcondor::queue_log::variety::VariedAttribute;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::Cause;

pub const ABOUT: About = About {
    name: "many-autoclusters",
    detects: "There are 1,000 autoclusters or more, and one for every four idle jobs, or there are \
              10,000. For root, the finding names the attribute with the most values among the \
              idle jobs in the queue log, and its user.",
    why: "The schedd groups jobs that look the same to matchmaking, and the negotiator considers \
          each group by itself. With a group for each job, a cycle takes long, and every user's \
          jobs start later.",
    example: "The slots' START reads the attribute InputSize, and each of ada's 12,000 jobs has \
              another value.",
    fix: "Ask the user to round the attribute to a few values, or change the policy that reads \
          it. REMOVE_SIGNIFICANT_ATTRIBUTES is offered only as an alternative, because jobs can \
          then be matched by another job's value.",
};

/// An attribute is a suspect if it has at least this many values for each autocluster.
const MIN_SHARE_OF_AUTOCLUSTERS: f64 = 0.1;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(autoclusters) = waiting_jobs::too_many_autoclusters(evidence.metrics) else {
        return Vec::new();
    };
    let idle = evidence.formatted(&metric::JOBS_IDLE);
    let summary = format!("{idle} idle jobs are split into {autoclusters} autoclusters");
    let mut finding =
        Finding::new(&ABOUT, Severity::Warning, summary).with_figure("autoclusters", autoclusters);

    let varied = evidence.metrics.jobs.varied_attributes.iter();
    let suspects: Vec<&VariedAttribute> = varied
        .filter(|varied| varied.values as f64 >= MIN_SHARE_OF_AUTOCLUSTERS * autoclusters)
        .collect();
    for suspect in &suspects {
        finding.evidence.push(format!(
            "{}'s jobs have {} different values of {}.",
            suspect.user, suspect.values, suspect.attribute
        ));
    }

    let remedy = if let [suspect] = suspects.as_slice() {
        finding
            .alternatives
            .push(ignore(&suspect.attribute, evidence));
        round(suspect)
    } else {
        Remedy::manual(
            "Run `condor_q -allusers -autocluster -long -limit 3` to see which attribute differs \
             between autoclusters. Ask its user to round it to a few values",
        )
    };
    finding.subject.user = suspects.first().map(|suspect| suspect.user.clone());
    vec![Diagnosis::new(finding, vec![remedy]).explaining(Cause::CpuMatchmaking)]
}

fn round(suspect: &VariedAttribute) -> Remedy {
    let VariedAttribute {
        user, attribute, ..
    } = suspect;
    Remedy::manual(format!(
        "Ask {user} to round {attribute} to a few values, also in the queued jobs with \
         `condor_qedit`. Or change the policy that reads it"
    ))
    .with_caveat(format!(
        "To be sure that matchmaking reads {attribute}, look for it in `condor_q JOB -af \
         AutoClusterAttrs`."
    ))
}

fn ignore(attribute: &str, evidence: &Evidence) -> Remedy {
    let list = match evidence
        .knob_values
        .text(knob::REMOVE_SIGNIFICANT_ATTRIBUTES)
    {
        Some(listed) => format!("{listed},{attribute}"),
        None => attribute.to_owned(),
    };
    let changes = vec![evidence.change(knob::REMOVE_SIGNIFICANT_ATTRIBUTES, list)];
    Remedy::change(
        format!("Group jobs without regard to {attribute}"),
        changes,
        Risk::None,
    )
}
