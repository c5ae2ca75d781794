//! The `release-fault` rule: a release of HTCondor is slow, or leaks, in a way that a later one
//! does not.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::release::Release;
use crate::htcondor::{knob, known_faults};

pub const ABOUT: About = About {
    name: "release-fault",
    detects: "The release of HTCondor lacks the fix for a known fault. From 9.0.0 on, one note \
              lists the faults that can make an access point slow, or leak its memory or file \
              descriptors. Each needs particular circumstances, which the note gives, and which \
              condor-tune does not look for. A fault whose first release is unknown is listed from \
              9.0.0 on. Older releases get a warning for each of the following faults. Before \
              7.6.0, condor_submit calls fsync on the job log itself. Before 7.7.0, the schedd \
              reopens its daemon log for every line. Before 7.7.2, the dedicated scheduler's \
              fsyncs grow with the square of a job's size. Before 8.9.4, DAGMan sleeps at \
              start-up.",
    why: "These faults are in HTCondor's code, so tuning seldom helps.",
    example: "On 24.0.8, a schedd that uses late materialization leaks memory. On 8.8.17, every \
              sub-DAG of a nested workflow sleeps before it submits its first job.",
    fix: "If a fault applies to your site, upgrade HTCondor to the release that the finding names. \
          A higher number is not always enough: 24.1.1 lacks fixes that 24.0.9 has. `condor-tune \
          check --condor-version VERSION` shows the faults of that release, and what the upgrade \
          changes in your config.",
};

/// A slowness that every release before `fixed_in` has. All were fixed before 9.0.
struct OldFault {
    fixed_in: Release,
    description: String,
    detail: &'static str,
}

pub fn check(checker: &Checker) -> Vec<Finding> {
    let release = checker.knob_values.release;
    let mut findings = Vec::new();
    for fault in old_faults(checker) {
        if release < fault.fixed_in {
            let summary = format!("In HTCondor {release}, {}", fault.description);
            let finding = Finding::new(&ABOUT, Severity::Warning, summary)
                .with_evidence(fault.detail)
                .with_action(format!("Upgrade to {} or later.", fault.fixed_in));
            findings.push(finding);
        }
    }
    findings.extend(note_on_known_faults(release));
    findings
}

/// Lists the faults of a release since 9.0. This is only a note, because most sites never meet the
/// circumstances that they need.
fn note_on_known_faults(release: Release) -> Option<Finding> {
    let faults = known_faults::of(release);
    let fix_for_all = known_faults::lowest_fix_for_all(&faults, release)?;

    // Where a fault began is often unknown, so the summary says only that the fix is missing.
    let (missing, action) = if faults.len() == 1 {
        (
            "the fix for 1 known fault".to_owned(),
            format!("If this fault applies to your site, upgrade to {fix_for_all}."),
        )
    } else {
        (
            format!("the fixes for {} known faults", faults.len()),
            format!(
                "If one of these faults applies to your site, upgrade to the release that fixes \
                 it. The lowest release that fixes all of them is {fix_for_all}."
            ),
        )
    };

    let summary = format!("HTCondor {release} lacks {missing} that can hurt an access point");
    let mut finding = Finding::new(&ABOUT, Severity::Info, summary).with_action(action);
    for fault in faults {
        let fix = fault.nearest_fix(release)?;
        finding = finding.with_evidence(format!(
            "HTCONDOR-{} (fixed in {fix}): {} {}",
            fault.ticket, fault.effect, fault.when
        ));
    }
    Some(finding)
}

fn old_faults(checker: &Checker) -> Vec<OldFault> {
    let mut faults = vec![
        OldFault {
            fixed_in: Release::LINEAR_PARALLEL_SYNCS,
            description: "the dedicated scheduler's fsyncs grow with the square of a parallel \
                          job's size"
                .to_owned(),
            detail: "A public report counted 26,458 fsyncs for 25 procs. A vendor's build may \
                     include the fix.",
        },
        OldFault {
            fixed_in: Release(7, 7, 0),
            description: "the schedd reopens its log for every line".to_owned(),
            detail: "SCHEDD_LOG_KEEP_OPEN does not exist in this release.",
        },
        OldFault {
            fixed_in: Release(7, 6, 0),
            description: "condor_submit writes the job log itself, and calls fsync on it"
                .to_owned(),
            detail: "Each condor_submit waits for the job log's disk.",
        },
    ];

    let knob_values = checker.knob_values;
    if knob_values.flag(knob::DAGMAN_ABORT_DUPLICATES) != Some(false) {
        faults.push(OldFault {
            fixed_in: Release::SLEEPLESS_DAGMAN,
            description: format!(
                "DAGMan sleeps {} s at start-up",
                knob_values.release.dagman_sleep()
            ),
            detail: "DAGMAN_ABORT_DUPLICATES = false skips the sleep, but then two DAGMans can \
                     run one DAG at the same time.",
        });
    }
    faults
}
