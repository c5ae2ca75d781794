use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::release::Release;

pub const ABOUT: About = About {
    name: "release-fault",
    detects: "A slowness that belongs to the release, and that no knob cures safely: job logs \
              synced by condor_submit itself before 7.6.0, the daemon log reopened for every line \
              before 7.7.0, quadratic syncs in the dedicated scheduler before 7.7.2, and DAGMan's \
              sleep at start-up before 8.9.4.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let release = subject.knob_values.release;
    let sleep = release.dagman_sleep();
    let dagman_sleeps = subject.knob_values.flag(knob::DAGMAN_ABORT_DUPLICATES) != Some(false);
    let faults = [
        (
            Release::LINEAR_PARALLEL_SYNCS,
            "the dedicated scheduler's fsyncs grow with the square of a parallel job's size"
                .to_owned(),
            "A public report counted 26,458 syncs for 25 procs. A vendor's build may carry the \
             fix.",
        ),
        (
            Release(7, 7, 0),
            "the schedd reopens its log for every line".to_owned(),
            "SCHEDD_LOG_KEEP_OPEN does not exist yet.",
        ),
        (
            Release(7, 6, 0),
            "condor_submit writes and syncs the job log itself".to_owned(),
            "Each submit waits for the log's disk, in the tool.",
        ),
        (
            Release::SLEEPLESS_DAGMAN,
            format!("DAGMan sleeps {sleep} s at start-up"),
            "DAGMAN_ABORT_DUPLICATES = false skips the sleep, and gives up the guard against two \
             DAGMans on one DAG.",
        ),
    ];
    let present = faults.into_iter().filter(|(fixed, ..)| {
        release < *fixed && (*fixed != Release::SLEEPLESS_DAGMAN || dagman_sleeps)
    });
    let findings = present.map(|(fixed, fault, detail)| {
        Finding::new(
            &ABOUT,
            Severity::Warning,
            format!("In HTCondor {release}, {fault}"),
        )
        .because(detail)
        .so(format!("Upgrade to {fixed} or later."))
    });
    findings.collect()
}
