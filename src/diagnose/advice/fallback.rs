//! The finding for a hold that no rule has explained. The match is exhaustive, so no cause can go
//! unreported.

use std::path::Path;

use super::attribution::Blame;
use super::rules::overload;
use super::verdict::Hold;
use super::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::measure::metrics::{Basis, Storage};
use crate::measure::sample::{Cause, NoticeKind};
use crate::os::host::call::Call;

pub const RULES: [&About; 6] = [
    &SLOW_FILES,
    &SLOW_CLIENT,
    &SLOW_DNS,
    &SLOW_HELPERS,
    &LONG_STALL,
    &UNSEEN_WAITS,
];

const SLOW_FILES: About = About {
    name: "slow-files",
    detects: "History files, files in SPOOL, users' files such as proxies, or any other files \
              take 15% or more of the schedd's time, or 1 s in one stall. The finding names the \
              file, its mount and its owner.",
    why: "",
    example: "",
    fix: "",
};
const SLOW_CLIENT: About = About {
    name: "slow-client",
    detects: "The schedd serves one client at a time, and waits 15% or more of its time, or 1 s \
              in one stall, for clients that are slow to send or to read. The quick round trips \
              of an ordinary exchange do not count. The finding names the program, its user and \
              the file that the client is blocked on, or a remote address.",
    why: "",
    example: "",
    fix: "",
};
const SLOW_DNS: About = About {
    name: "slow-dns",
    detects: "Lookups of host names and accounts, which block the schedd as a sync does, take 15% \
              or more of its time, or 1 s in one stall. No knob cures that; a cache on the host \
              does.",
    why: "",
    example: "",
    fix: "",
};
const SLOW_HELPERS: About = About {
    name: "slow-helpers",
    detects: "The schedd waits for the procd, or for children that it forks, for 25% or more of \
              its time, or 1 s in one stall. Each shadow and each local job costs one such wait. \
              A program that it waits long for is named.",
    why: "",
    example: "",
    fix: "",
};
const LONG_STALL: About = About {
    name: "long-stall",
    detects: "One piece of work kept the schedd from serving anybody else for 5 s or more, or its \
              process was stopped.",
    why: "",
    example: "",
    fix: "",
};
const UNSEEN_WAITS: About = About {
    name: "unseen-waits",
    detects: "A part of the schedd's busy time has no known cause, so the verdict is `unknown`. \
              Without root that is all but CPU time, syncs and name lookups: it is a note from \
              15%, and a warning from 40% if it is also two thirds of the busy time. As root it \
              is a warning from 25%.",
    why: "",
    example: "",
    fix: "",
};

/// Without samples, a healthy schedd's round trips are unexplained as well.
const MUCH_UNSEEN: f64 = 0.4;

pub fn diagnose(evidence: &Evidence, hold: Hold) -> Diagnosis {
    let blame = Blame::of(hold, evidence.metrics);
    let (rule, action) = match hold.cause {
        Cause::History => (
            &SLOW_FILES,
            move_or_check(&blame, history_knob(evidence, &blame)),
        ),
        Cause::Spool => (&SLOW_FILES, move_or_check(&blame, &knob::SPOOL)),
        Cause::EventLog => (&SLOW_FILES, move_or_check(&blame, &knob::EVENT_LOG)),
        Cause::DaemonLog => (&SLOW_FILES, move_or_check(&blame, &knob::LOG)),
        Cause::QueueLog | Cause::JobLogs | Cause::OtherFiles => {
            (&SLOW_FILES, blame.check_the_mount())
        }
        Cause::UserFiles => (
            &SLOW_FILES,
            format!(
                "{}, or ask its owner to keep that file on a local disk",
                blame.check_the_mount()
            ),
        ),
        Cause::Clients | Cause::RoundTrips => (&SLOW_CLIENT, speed_up_the_client(&blame)),
        Cause::NameLookups => return name_lookups(evidence, &blame),
        Cause::ProcdAndForks if blame.share_in(|call| call == Call::Procd) >= hold.share / 2.0 => {
            let action = "Check that condor_procd runs and is not swamped. It reads every process \
                          of the host when a job starts, so run fewer local-universe jobs here";
            (&SLOW_HELPERS, action.to_owned())
        }
        Cause::ProcdAndForks => (&SLOW_HELPERS, speed_up_the_child(&blame)),
        Cause::Stopped => (
            &LONG_STALL,
            "Find what stops the schedd, such as a debugger or `kill -STOP`".to_owned(),
        ),
        Cause::CpuSubmits => (&LONG_STALL, overload::cheapen_submits(evidence)),
        Cause::CpuCompaction => (
            &LONG_STALL,
            "Raise QUEUE_CLEAN_INTERVAL, or keep fewer jobs queued".to_owned(),
        ),
        Cause::CpuEdits
        | Cause::CpuQueries
        | Cause::CpuMatchmaking
        | Cause::CpuRunningJobs
        | Cause::CpuPeriodicExpressions
        | Cause::CpuOther
        | Cause::WaitingForCore
        | Cause::WaitingForMemory => {
            let action = "Run `condor-tune status` to see the busiest handlers and users, and \
                          slow down what drives them";
            (&LONG_STALL, action.to_owned())
        }
        Cause::Idle | Cause::Unexplained => return unseen(evidence, &blame),
    };
    Diagnosis::of(hold.cause, blame.finding(rule)).remedies([Remedy::advice(action)])
}

fn move_or_check(blame: &Blame, knob: &str) -> String {
    let how = if crate::htcondor::knob::places_the_queue(knob) {
        format!(
            " with `condor-tune apply balanced --set {knob}=DIR --restart`. Changing the knob \
             alone empties the queue"
        )
    } else {
        String::new()
    };
    if blame.mount().is_some_and(|mount| !mount.has_a_server()) {
        return format!(
            "{}, or put {knob} on a faster local disk{how}",
            blame.check_the_mount()
        );
    }
    format!("Put {knob} on a local disk{how}")
}

fn history_knob(evidence: &Evidence, blame: &Blame) -> &'static str {
    let folder = evidence.knob_values.path(knob::PER_JOB_HISTORY_DIR);
    let Some(file) = blame.file().map(Path::new) else {
        return &knob::HISTORY;
    };
    let is_in = |folder: &Path| file.starts_with(folder);
    let is_there = |storage: &Storage| {
        Some(&storage.path) == folder.as_ref()
            && storage
                .volume
                .as_ref()
                .is_ok_and(|volume| is_in(&volume.path))
    };
    let is_per_job =
        folder.as_deref().is_some_and(is_in) || evidence.metrics.storage.iter().any(is_there);
    if is_per_job {
        &knob::PER_JOB_HISTORY_DIR
    } else {
        &knob::HISTORY
    }
}

fn speed_up_the_client(blame: &Blame) -> String {
    let subject = blame.subject();
    match (subject.user, subject.mount, subject.process) {
        (Some(user), Some(mount), _) => {
            format!(
                "Ask {user} to keep the files that a submit reads on faster storage than {mount}"
            )
        }
        (Some(user), None, program) => {
            let program = program.unwrap_or_else(|| "client".to_owned());
            let pid = subject
                .pid
                .map(|pid| format!(" (pid {pid})"))
                .unwrap_or_default();
            format!(
                "Ask {user} why their {program}{pid} pauses in the middle of a request, or end it"
            )
        }
        (None, _, Some(address)) => format!("Check the host {address}, and the network to it"),
        (None, _, None) => {
            "Watch for longer, so that the client can be caught and named".to_owned()
        }
    }
}

fn speed_up_the_child(blame: &Blame) -> String {
    // A child that has yet to start its program still has the schedd's name.
    match blame
        .subject()
        .process
        .filter(|program| program != "condor_schedd")
    {
        Some(program) => format!(
            "Make {program} end sooner, or take it out of the config: the schedd waits for it"
        ),
        None => {
            "Check the storage of HTCondor's programs and of local jobs' executables and folders, \
             which a child reads before the schedd goes on"
                .to_owned()
        }
    }
}

fn name_lookups(evidence: &Evidence, blame: &Blame) -> Diagnosis {
    let line = evidence
        .metrics
        .recent_notices(NoticeKind::SlowDns)
        .next()
        .map(|notice| notice.line.clone());
    let action = "Check that the first name server and the directory server answer, and run a \
                  cache for them on this host";
    let remedy = Remedy {
        gain: gain(blame.hold.share, "A cache"),
        ..Remedy::advice(action)
    };
    Diagnosis::of(Cause::NameLookups, blame.finding(&SLOW_DNS))
        .because(line)
        .remedies([remedy])
}

fn unseen(evidence: &Evidence, blame: &Blame) -> Diagnosis {
    let Hold { share, stall, .. } = blame.hold;
    let metrics = evidence.metrics;
    let finding = blame.finding(&UNSEEN_WAITS);
    if metrics.budget.basis == Basis::Sampled {
        let pid = metrics.schedd.pid.unwrap_or_default();
        let action =
            format!("Run `cat /proc/{pid}/stack` a few times, to see where in the kernel it waits");
        return Diagnosis::of(Cause::Unexplained, finding).remedies([Remedy::advice(action)]);
    }
    let is_much = share >= MUCH_UNSEEN && share >= metrics.budget.busy() * 2.0 / 3.0;
    let is_grave = is_much && !metrics.is_remote
        || stall.is_some()
        || metrics.budget.busy() > evidence.thresholds.duty_warning;
    let finding = Finding {
        severity: if is_grave {
            Severity::Warning
        } else {
            Severity::Info
        },
        ..finding
    };
    let action = match &metrics.waits {
        _ if metrics.is_remote => {
            "Run condor-tune as root on the schedd's host, to see what it waits for".to_owned()
        }
        Err(reason) if reason.contains("needs root") => {
            "Run as root, to see what it waits for".to_owned()
        }
        Err(reason) => format!("Make its waits visible: {reason}"),
        Ok(_) => "Watch for longer".to_owned(),
    };
    Diagnosis::of(Cause::Unexplained, finding).remedies([Remedy::advice(action)])
}
