//! The `release-fault` rule: an old release of HTCondor is slow in a way that a later one is not.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::release::Release;

pub const ABOUT: About = About {
    name: "release-fault",
    detects: "The release of HTCondor has a known slowness. Before 7.6.0, condor_submit calls \
              fsync on the job log itself. Before 7.7.0, the schedd reopens its daemon log for \
              every line. Before 7.7.2, the dedicated scheduler's fsyncs grow with the square of \
              a job's size. Before 8.9.4, DAGMan sleeps at start-up.",
    why: "No knob cures these safely, so tuning does not help.",
    example: "On 8.8.17, every sub-DAG of a nested workflow sleeps before it submits its first \
              job.",
    fix: "Upgrade HTCondor to the release that the finding names, or to a later one. `condor-tune \
          check --condor-version VERSION` shows what the upgrade changes in your config.",
};

/// A slowness that every release before `fixed_in` has.
struct Fault {
    fixed_in: Release,
    description: String,
    detail: &'static str,
}

pub fn check(checker: &Checker) -> Vec<Finding> {
    let release = checker.knob_values.release;
    let mut findings = Vec::new();
    for fault in known_faults(checker) {
        if release < fault.fixed_in {
            let summary = format!("In HTCondor {release}, {}", fault.description);
            let finding = Finding::new(&ABOUT, Severity::Warning, summary)
                .with_evidence(fault.detail)
                .with_action(format!("Upgrade to {} or later.", fault.fixed_in));
            findings.push(finding);
        }
    }
    findings
}

fn known_faults(checker: &Checker) -> Vec<Fault> {
    let mut faults = vec![
        Fault {
            fixed_in: Release::LINEAR_PARALLEL_SYNCS,
            description: "the dedicated scheduler's fsyncs grow with the square of a parallel \
                          job's size"
                .to_owned(),
            detail: "A public report counted 26,458 fsyncs for 25 procs. A vendor's build may \
                     include the fix.",
        },
        Fault {
            fixed_in: Release(7, 7, 0),
            description: "the schedd reopens its log for every line".to_owned(),
            detail: "SCHEDD_LOG_KEEP_OPEN does not exist in this release.",
        },
        Fault {
            fixed_in: Release(7, 6, 0),
            description: "condor_submit writes the job log itself, and calls fsync on it"
                .to_owned(),
            detail: "Each condor_submit waits for the job log's disk.",
        },
    ];

    let knob_values = checker.knob_values;
    if knob_values.flag(knob::DAGMAN_ABORT_DUPLICATES) != Some(false) {
        faults.push(Fault {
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
