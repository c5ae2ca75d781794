use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::measure::metrics::catalogue as metric;
use crate::os::units;

pub const ABOUT: About = About {
    name: "little-load",
    detects: "Fewer than 3 syncs and 3 submits happened in the window, and the schedd was idle \
              nine tenths of it. That shows no trouble, but also proves nothing about its disks.",
    why: "",
    example: "",
    fix: "",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let window = evidence.metrics.window;
    let are_few = |metric| {
        evidence
            .current(metric)
            .is_some_and(|rate| rate * window < 3.0)
    };
    if !(are_few(&metric::FSYNC_RATE)
        && are_few(&metric::SUBMIT_RATE)
        && evidence.current(&metric::DUTY_CYCLE) < Some(0.1)
        && evidence.verdict.holds.is_empty())
    {
        return Vec::new();
    }
    let finding = Finding::new(
        &ABOUT,
        Severity::Info,
        "There was too little load to judge the disks by",
    )
    .because(format!(
        "The schedd did next to nothing in {}.",
        units::age(window)
    ));
    let action = "Watch while it is busy, or measure now with `condor-tune probe submit` and \
                  `condor-tune probe disk DIR`";
    vec![Diagnosis::new(finding).remedies([Remedy::advice(action)])]
}
