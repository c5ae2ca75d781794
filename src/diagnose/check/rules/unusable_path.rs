use crate::diagnose::check::Subject;
use crate::diagnose::check::host_facts::PathFault;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;

pub const ABOUT: About = About {
    name: "unusable-path",
    detects: "A folder that is missing, or that the daemons' account cannot write to by its mode \
              (access lists are not consulted). The schedd exits if that is where its queue log, \
              its own log or its lock belongs. The master creates a missing SPOOL, which can hide \
              a mount that failed.",
    why: "",
    example: "",
    fix: "",
};

const ESSENTIAL: [KnobName; 5] = [
    knob::SPOOL,
    knob::JOB_QUEUE_LOG,
    knob::LOG,
    knob::SCHEDD_LOG,
    knob::SCHEDD_LOCK,
];

pub fn check(subject: &Subject) -> Vec<Finding> {
    if subject.survey.lacks_account {
        let finding = Finding::new(
            &ABOUT,
            Severity::Info,
            "Paths were not checked: this host has no account for the daemons",
        );
        return vec![finding.because("There is no `condor` user, and CONDOR_IDS is not set.")];
    }
    // Knobs that share a folder share its fault, and the one that matters most speaks for them.
    let mut faults: Vec<_> = subject.survey.path_faults.iter().collect();
    faults.sort_by_key(|(name, _)| !knob::is_one_of(name, &ESSENTIAL));
    let firsts = faults.iter().enumerate().filter(|(position, (_, fault))| {
        faults[..*position]
            .iter()
            .all(|(_, earlier)| earlier != fault)
    });
    let findings = firsts.map(|(_, (name, fault))| {
        let (path, problem, action) = match fault {
            PathFault::Missing(path) if knob::places_the_queue(name) => (
                path,
                "does not exist",
                "Mount its disk. Create it only if this schedd has never had jobs, since it \
                 starts a new queue there.",
            ),
            PathFault::Missing(path) => (
                path,
                "does not exist",
                "Create it for the daemons' account, or mount it.",
            ),
            PathFault::WrongKind(path) => (
                path,
                "is a file where a folder belongs, or the reverse",
                "Correct the path.",
            ),
            PathFault::Unwritable(path) => (
                path,
                "cannot be written by the daemons' account",
                "Give it to that account, and let it enter the folders above.",
            ),
            PathFault::Hung(path) => (
                path,
                "is on a file system that does not answer",
                "See to the mount.",
            ),
        };
        let severity = if knob::is_one_of(name, &ESSENTIAL) {
            Severity::Critical
        } else {
            Severity::Warning
        };
        Finding::new(
            &ABOUT,
            severity,
            format!("{name}: {} {problem}", path.display()),
        )
        .on(subject.written(name))
        .so(action)
    });
    findings.collect()
}
