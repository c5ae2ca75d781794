//! The `cancelled-knob` rule: one knob makes another's value pointless.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::htcondor::placement::Edit;

pub const ABOUT: About = About {
    name: "cancelled-knob",
    detects: "The config sets a knob, but another value makes that knob pointless.",
    why: "The config promises a behaviour that the schedd does not have. That can be durability, \
          or speed.",
    example: "`ENABLE_USERLOG_FSYNC = true` is set, but `CONDOR_FSYNC = false` turns off every \
              fsync, so a power cut can lose job log events.",
    fix: "Remove the line. That does not change the schedd's behaviour. If you want the line to \
          take effect, change the other knob that the finding names.",
};

/// One way in which a knob has no effect.
struct Case {
    knob: KnobName,
    applies: fn(&KnobValues) -> bool,
    reason: &'static str,
    severity: Severity,
}

const CASES: &[Case] = &[
    Case {
        knob: knob::ENABLE_USERLOG_FSYNC,
        applies: |values| {
            is_on(values, knob::ENABLE_USERLOG_FSYNC) && is_off(values, knob::CONDOR_FSYNC)
        },
        reason: "CONDOR_FSYNC = false turns off every fsync",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::EVENT_LOG_FSYNC,
        applies: |values| {
            is_on(values, knob::EVENT_LOG_FSYNC) && is_off(values, knob::CONDOR_FSYNC)
        },
        reason: "CONDOR_FSYNC = false turns off every fsync",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::EVENT_LOG_FSYNC,
        applies: |values| is_on(values, knob::EVENT_LOG_FSYNC) && is_unset(values, knob::EVENT_LOG),
        reason: "EVENT_LOG is not set",
        severity: Severity::Info,
    },
    Case {
        knob: knob::SCHEDD_LOG_KEEP_OPEN,
        applies: |values| {
            is_on(values, knob::SCHEDD_LOG_KEEP_OPEN) && values.text(knob::SCHEDD_LOCK).is_some()
        },
        reason: "a log with a SCHEDD_LOCK is reopened for every line",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::SHADOW_LOG_KEEP_OPEN,
        applies: |values| {
            is_on(values, knob::SHADOW_LOG_KEEP_OPEN) && values.text(knob::SHADOW_LOCK).is_some()
        },
        reason: "a log with a SHADOW_LOCK is reopened for every line",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::USERLOG_FILE_CACHE_MAX,
        applies: |values| values.number(knob::USERLOG_FILE_CACHE_MAX) == Some(1.0),
        reason: "a cache of 1 is always full, so the schedd empties it before every lookup",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::USERLOG_FILE_CACHE_CLEAR_INTERVAL,
        applies: |values| values.number(knob::USERLOG_FILE_CACHE_MAX) == Some(0.0),
        reason: "USERLOG_FILE_CACHE_MAX = 0 turns the cache off",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::MAX_EVENT_LOG,
        applies: |values| {
            values
                .number(knob::EVENT_LOG_MAX_SIZE)
                .is_some_and(|size| size >= 0.0)
        },
        reason: "HTCondor reads it only if EVENT_LOG_MAX_SIZE is negative",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::MAX_HISTORY_LOG,
        applies: |values| is_off(values, knob::ENABLE_HISTORY_ROTATION),
        reason: "ENABLE_HISTORY_ROTATION is false",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::MAX_HISTORY_ROTATIONS,
        applies: |values| is_off(values, knob::ENABLE_HISTORY_ROTATION),
        reason: "ENABLE_HISTORY_ROTATION is false",
        severity: Severity::Warning,
    },
    Case {
        knob: knob::JOB_START_COUNT,
        applies: |values| {
            let starts_in_batches = values.number(knob::JOB_START_COUNT) > Some(1.0);
            starts_in_batches && values.number(knob::JOB_START_DELAY) == Some(0.0)
        },
        reason: "with JOB_START_DELAY = 0, job starts are not throttled",
        severity: Severity::Info,
    },
    Case {
        knob: knob::DAGMAN_LOG_ON_NFS_IS_ERROR,
        applies: |values| {
            let leaves_logs_unlocked = is_off(values, knob::ENABLE_USERLOG_LOCKING)
                || is_on(values, knob::CREATE_LOCKS_ON_LOCAL_DISK);
            is_on(values, knob::DAGMAN_LOG_ON_NFS_IS_ERROR) && leaves_logs_unlocked
        },
        reason: "DAGMan reads it only if the job logs themselves are locked",
        severity: Severity::Info,
    },
];

pub fn check(checker: &Checker) -> Vec<Finding> {
    let mut findings = Vec::new();
    for case in CASES {
        if (case.applies)(checker.knob_values)
            && let Some(assignment) = checker.written_assignment(&case.knob)
        {
            let summary = format!("{} has no effect: {}", case.knob, case.reason);
            let finding = Finding::new(&ABOUT, case.severity, summary)
                .at_assignment(assignment)
                .with_edit(
                    Edit::RemoveLine(assignment.clone()),
                    "Remove this line, or change the value that cancels it.",
                );
            findings.push(finding);
        }
    }
    findings
}

fn is_on(values: &KnobValues, name: KnobName) -> bool {
    values.flag(name) == Some(true)
}

fn is_off(values: &KnobValues, name: KnobName) -> bool {
    values.flag(name) == Some(false)
}

fn is_unset(values: &KnobValues, name: KnobName) -> bool {
    values
        .get(&name)
        .is_some_and(|knob| knob.value.is_none() && knob.unresolved.is_none())
}
