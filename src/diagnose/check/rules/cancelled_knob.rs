use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::htcondor::placement::Edit;

pub const ABOUT: About = About {
    name: "cancelled-knob",
    detects: "A knob that was set, but that another makes pointless, as CONDOR_FSYNC = false does \
              to ENABLE_USERLOG_FSYNC = true.",
    why: "",
    example: "",
    fix: "",
};

/// The knob, when its value is in vain, why, and how much that matters.
type Case = (
    KnobName,
    fn(&KnobValues, KnobName) -> bool,
    &'static str,
    Severity,
);

fn is_on(knob_values: &KnobValues, name: KnobName) -> bool {
    knob_values.flag(name) == Some(true)
}

fn is_off(knob_values: &KnobValues, name: KnobName) -> bool {
    knob_values.flag(name) == Some(false)
}

fn is_unset(knob_values: &KnobValues, name: KnobName) -> bool {
    knob_values
        .get(&name)
        .is_some_and(|setting| setting.value.is_none() && setting.unresolved.is_none())
}

const CASES: [Case; 12] = [
    (
        knob::ENABLE_USERLOG_FSYNC,
        |s, it| is_on(s, it) && is_off(s, knob::CONDOR_FSYNC),
        "CONDOR_FSYNC = false turns off every sync",
        Severity::Warning,
    ),
    (
        knob::EVENT_LOG_FSYNC,
        |s, it| is_on(s, it) && is_off(s, knob::CONDOR_FSYNC),
        "CONDOR_FSYNC = false turns off every sync",
        Severity::Warning,
    ),
    (
        knob::EVENT_LOG_FSYNC,
        |s, it| is_on(s, it) && is_unset(s, knob::EVENT_LOG),
        "EVENT_LOG is not set",
        Severity::Info,
    ),
    (
        knob::SCHEDD_LOG_KEEP_OPEN,
        |s, it| is_on(s, it) && s.text(knob::SCHEDD_LOCK).is_some(),
        "a log with a SCHEDD_LOCK is reopened for every line",
        Severity::Warning,
    ),
    (
        knob::SHADOW_LOG_KEEP_OPEN,
        |s, it| is_on(s, it) && s.text(knob::SHADOW_LOCK).is_some(),
        "a log with a SHADOW_LOCK is reopened for every line",
        Severity::Warning,
    ),
    (
        knob::USERLOG_FILE_CACHE_MAX,
        |s, it| s.number(it) == Some(1.0),
        "a cache of 1 is full, and so emptied, before every lookup",
        Severity::Warning,
    ),
    (
        knob::USERLOG_FILE_CACHE_CLEAR_INTERVAL,
        |s, _| s.number(knob::USERLOG_FILE_CACHE_MAX) == Some(0.0),
        "USERLOG_FILE_CACHE_MAX = 0 turns the cache off",
        Severity::Warning,
    ),
    (
        knob::MAX_EVENT_LOG,
        |s, _| {
            s.number(knob::EVENT_LOG_MAX_SIZE)
                .is_some_and(|size| size >= 0.0)
        },
        "it counts only while EVENT_LOG_MAX_SIZE is negative",
        Severity::Warning,
    ),
    (
        knob::MAX_HISTORY_LOG,
        |s, _| is_off(s, knob::ENABLE_HISTORY_ROTATION),
        "ENABLE_HISTORY_ROTATION is false",
        Severity::Warning,
    ),
    (
        knob::MAX_HISTORY_ROTATIONS,
        |s, _| is_off(s, knob::ENABLE_HISTORY_ROTATION),
        "ENABLE_HISTORY_ROTATION is false",
        Severity::Warning,
    ),
    (
        knob::JOB_START_COUNT,
        |s, it| s.number(it) > Some(1.0) && s.number(knob::JOB_START_DELAY) == Some(0.0),
        "with JOB_START_DELAY = 0 starts are not throttled",
        Severity::Info,
    ),
    (
        knob::DAGMAN_LOG_ON_NFS_IS_ERROR,
        |s, it| {
            is_on(s, it)
                && (is_off(s, knob::ENABLE_USERLOG_LOCKING)
                    || is_on(s, knob::CREATE_LOCKS_ON_LOCAL_DISK))
        },
        "it counts only where job logs themselves are locked",
        Severity::Info,
    ),
];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let findings = CASES
        .iter()
        .filter(|(name, in_vain, ..)| in_vain(subject.knob_values, *name))
        .filter_map(|(name, _, why, severity)| {
            let line = subject.written(name)?;
            let finding =
                Finding::new(&ABOUT, *severity, format!("{name} has no effect: {why}")).on(line);
            Some(finding.edit(
                Edit::RemoveLine(line.clone()),
                "Remove it, or change what cancels it.",
            ))
        });
    findings.collect()
}
