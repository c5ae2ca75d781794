//! The `unusable-path` rule: the daemons cannot write where a knob tells them to.

use crate::diagnose::check::Checker;
use crate::diagnose::check::host_facts::PathFault;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;

pub const ABOUT: About = About {
    name: "unusable-path",
    detects: "A path knob names a directory that is missing, that is on a filesystem that does \
              not answer, or that the daemons' account cannot write to. Only the owner and the \
              mode are examined, not ACLs.",
    why: "The schedd exits if it cannot write its queue log, its daemon log or its lock file. The \
          master creates a missing SPOOL, so after a failed mount the schedd starts with an empty \
          queue.",
    example: "JOB_QUEUE_LOG is on /nvme, and /nvme was not mounted after a reboot.",
    fix: "Mount the filesystem, or create the directory and give it to the daemons' account. Do \
          not create a missing SPOOL or queue log directory for a schedd that has had jobs, \
          because the schedd starts a new queue there.",
};

/// The schedd cannot run without these paths.
const ESSENTIAL: [KnobName; 5] = [
    knob::SPOOL,
    knob::JOB_QUEUE_LOG,
    knob::LOG,
    knob::SCHEDD_LOG,
    knob::SCHEDD_LOCK,
];

pub fn check(checker: &Checker) -> Vec<Finding> {
    if checker.host.lacks_account {
        let summary = "Paths were not checked, because this host has no account for the daemons";
        let finding = Finding::new(&ABOUT, Severity::Info, summary)
            .with_evidence("There is no `condor` user, and CONDOR_IDS is not set.");
        return vec![finding];
    }

    // Knobs that share a directory share its fault, which is reported once, for an essential knob
    // if there is one.
    let mut faults: Vec<_> = checker.host.path_faults.iter().collect();
    faults.sort_by_key(|(name, _)| !knob::is_one_of(name, &ESSENTIAL));

    let mut reported = Vec::new();
    let mut findings = Vec::new();
    findings.extend(queue_log_without_a_name(checker));
    for (name, fault) in faults {
        if !reported.contains(&fault) {
            reported.push(fault);
            findings.push(report(checker, name, fault));
        }
    }
    findings
}

/// Reports a `JOB_QUEUE_LOG` whose text alone shows it to be a directory, unless the host has.
fn queue_log_without_a_name(checker: &Checker) -> Option<Finding> {
    let values = checker.knob_values;
    let path = values.path(knob::JOB_QUEUE_LOG)?;
    let is_a_directory = path.to_string_lossy().ends_with('/')
        || values
            .path(knob::SPOOL)
            .is_some_and(|spool| spool.starts_with(&path));
    let mut faults = checker.host.path_faults.iter();
    if !is_a_directory || faults.any(|(name, _)| *name == knob::JOB_QUEUE_LOG) {
        return None;
    }
    Some(report(
        checker,
        &knob::JOB_QUEUE_LOG,
        &PathFault::NoFileName(path),
    ))
}

fn report(checker: &Checker, name: &str, fault: &PathFault) -> Finding {
    let severity = if knob::is_one_of(name, &ESSENTIAL) {
        Severity::Critical
    } else {
        Severity::Warning
    };
    Finding::new(&ABOUT, severity, format!("{name}: {}", describe(fault)))
        .at_assignment(checker.written_assignment(name))
        .with_action(action(name, fault))
}

fn describe(fault: &PathFault) -> String {
    match fault {
        PathFault::Missing(path) => format!("{} does not exist", path.display()),
        PathFault::NotADirectory(path) => {
            format!("{} is a file where a directory belongs", path.display())
        }
        PathFault::NoFileName(path) => {
            format!(
                "{} is a directory, and a file name is missing",
                path.display()
            )
        }
        PathFault::Unwritable(path) => format!(
            "{} cannot be written by the daemons' account",
            path.display()
        ),
        PathFault::Hung(path) => {
            format!("{} is on a filesystem that does not answer", path.display())
        }
    }
}

fn action(name: &str, fault: &PathFault) -> &'static str {
    match fault {
        PathFault::Missing(_) if knob::sets_queue_location(name) => {
            "Mount the directory's disk. Create the directory only if this schedd has never had \
             jobs, because the schedd starts a new queue there."
        }
        PathFault::Missing(_) => {
            "Create the directory for the daemons' account, or mount its disk."
        }
        PathFault::NotADirectory(_) => "Correct the path.",
        PathFault::NoFileName(_) => "Add the name of a file in that directory to the path.",
        PathFault::Unwritable(_) => {
            "Give the path to that account with `chown`, and let the account enter the directories \
             above it."
        }
        PathFault::Hung(_) => {
            "Check the filesystem's disk or server, and run `condor-tune check` again when it \
             answers."
        }
    }
}
