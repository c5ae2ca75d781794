use crate::diagnose::advice::{Diagnosis, Evidence, HOLDS_BACK, gain};
use crate::diagnose::finding::{About, Change, Finding, Remedy, Severity};
use crate::htcondor::handler::{Handler, HandlerKind};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::units;
use crate::os::units::MIB;

pub const ABOUT: About = About {
    name: "daemon-log",
    detects: "SchedLog costs the schedd 15% or more of its time, or gets over 100 lines a second \
              while it is verbose, or reopened or locked for every line. It is also reported if \
              it rotates more often than every 10 minutes, which loses the lines that a fault is \
              traced by.",
    why: "",
    example: "",
    fix: "",
};

const MANY_LINES: f64 = 100.0;
const SHORTEST_ROTATION: f64 = 600.0;
const DEFAULT_LOG: f64 = 10.0 * MIB as f64;
const LARGEST_LOG: f64 = 1000.0 * MIB as f64;
/// D_FULLDEBUG writes about 8 lines for a submit, where the default level writes 1 at most.
const VERBOSE_PART: f64 = 7.0 / 8.0;
/// The last of a submit's 8 lines comes after the answer.
const BEFORE_THE_ANSWER: f64 = 7.0 / 8.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    cost(evidence)
        .or_else(|| rotation(evidence))
        .into_iter()
        .collect()
}

fn cost(evidence: &Evidence) -> Option<Diagnosis> {
    let share = evidence
        .wait_share(|wait| wait.class == Class::DaemonLog)
        .unwrap_or(0.0);
    let writing = evidence
        .wait_share(|wait| wait.class == Class::DaemonLog && wait.call == Call::Write)
        .unwrap_or(0.0);
    let lines = evidence.current(&metric::DAEMON_LOG_LINE_RATE);
    let (quieter, kept_open) = (quieter(evidence), kept_open(evidence));
    let blame = evidence.blame(Cause::DaemonLog);
    if blame.is_none() && (lines < Some(MANY_LINES) || quieter.is_empty() && kept_open.is_empty()) {
        return None;
    }
    let left = if kept_open.is_empty() { share } else { writing }
        * if quieter.is_empty() {
            1.0
        } else {
            1.0 - VERBOSE_PART
        };
    let beside_the_queue = evidence.metrics.storage.iter().any(|storage| {
        storage.class == Class::DaemonLog && storage.shares_with.contains(&Class::QueueLog)
    });
    let facts = [
        lines.map(|lines| format!("It gets {} lines a second.", units::number(lines))),
        quieter.first().map(|change| {
            format!(
                "It is verbose: {} is {}.",
                change.knob,
                change.from.as_deref().unwrap_or("")
            )
        }),
        (!kept_open.is_empty()).then(|| "It is reopened for every line.".to_owned()),
        beside_the_queue.then(|| {
            "It shares that file system with the queue log, whose syncs can wait behind it."
                .to_owned()
        }),
    ];
    let action = match (quieter.is_empty(), kept_open.is_empty()) {
        (true, true) => "Put LOG on a local disk",
        (true, false) => "Keep the log open",
        (false, true) => "Log less",
        (false, false) => "Log less, and keep the log open",
    };
    let changes = [quieter, kept_open].concat();
    let remedy = match changes.is_empty() {
        true => Remedy::advice(action),
        false => Remedy {
            gain: gain(
                (share - left) * part_that_clients_wait_for(evidence),
                "In what clients wait for, this",
            )
            .filter(|_| share >= HOLDS_BACK),
            ..Remedy::change(action, changes, Risk::None)
        },
    };
    let finding = match blame {
        Some(blame) => blame.finding(&ABOUT),
        None => Finding::new(
            &ABOUT,
            Severity::Info,
            "The schedd's own log costs more than it need",
        )
        .figure("share", share),
    };
    let diagnosis = Diagnosis::of(Cause::DaemonLog, finding.figure("lines", lines));
    Some(
        diagnosis
            .because(facts.into_iter().flatten())
            .remedies([remedy]),
    )
}

/// It also logs in timers and after a submit is answered, while the next tool is still starting.
fn part_that_clients_wait_for(evidence: &Evidence) -> f64 {
    let unwaited = evidence.handler_share(|name| {
        HandlerKind::of(name) == Some(HandlerKind::Timer) || name == Handler::Reschedule.name()
    });
    let duty = evidence
        .current(&metric::DUTY_CYCLE)
        .filter(|duty| *duty > unwaited);
    duty.map_or(1.0, |duty| 1.0 - unwaited / duty) * BEFORE_THE_ANSWER
}

/// The lists of debug flags, without their verbose ones.
fn quieter(evidence: &Evidence) -> Vec<Change> {
    let is_verbose = |flag: &&str| {
        let flag = flag.to_ascii_uppercase();
        let (category, level) = flag.split_once(':').unwrap_or((&flag, "1"));
        level != "0"
            && (level == "2"
                || [
                    "D_FULLDEBUG",
                    "D_ALL",
                    "D_ANY",
                    "D_NETWORK",
                    "D_SECURITY",
                    "D_COMMAND",
                    "D_DAEMONCORE",
                    "D_PRIV",
                ]
                .contains(&category))
    };
    let changes = [knob::SCHEDD_DEBUG, knob::ALL_DEBUG]
        .into_iter()
        .filter_map(|name| {
            let flags = evidence
                .knob_values
                .text(name)?
                .split([' ', '\t', ',', '|'])
                .filter(|flag| !flag.is_empty());
            let (verbose, kept): (Vec<&str>, Vec<&str>) = flags.partition(is_verbose);
            let kept = if kept.is_empty() && name == knob::SCHEDD_DEBUG {
                "D_PID".to_owned()
            } else {
                kept.join(" ")
            };
            (!verbose.is_empty()).then(|| evidence.set(name, kept))
        });
    changes.collect()
}

fn kept_open(evidence: &Evidence) -> Vec<Change> {
    let keep_open = (evidence.knob_values.flag(knob::SCHEDD_LOG_KEEP_OPEN) == Some(false))
        .then(|| evidence.set(knob::SCHEDD_LOG_KEEP_OPEN, true));
    let no_lock = evidence
        .knob_values
        .text(knob::SCHEDD_LOCK)
        .map(|_| evidence.set(knob::SCHEDD_LOCK, ""));
    keep_open.into_iter().chain(no_lock).collect()
}

fn rotation(evidence: &Evidence) -> Option<Diagnosis> {
    let limit = knob::log_size(evidence.knob_values.text(knob::MAX_SCHEDD_LOG)?)
        .filter(|limit| (1.0..LARGEST_LOG).contains(limit))?;
    let growth = evidence.current(&metric::DAEMON_LOG_GROWTH)?;
    let period = Some(limit / growth).filter(|period| *period < SHORTEST_ROTATION)?;
    let megabytes = ((growth * 3600.0).min(LARGEST_LOG) / MIB as f64).ceil();
    let finding = Finding::new(
        &ABOUT,
        Severity::Info,
        format!("At this rate SchedLog rotates every {}", units::age(period)),
    )
    .because(format!(
        "It grows by {} a second, up to {}.",
        units::bytes(growth as u64),
        units::bytes(limit as u64)
    ))
    .figure("period", period)
    .figure("growth", growth);
    let remedy = Remedy::change(
        "Keep about an hour of it",
        vec![evidence.set(knob::MAX_SCHEDD_LOG, format!("{megabytes} Mb"))],
        Risk::None,
    );
    // A burst of submits fills even the default size, which is no reason to change it.
    Some(match limit < DEFAULT_LOG {
        true => Diagnosis::new(finding).remedies([remedy]),
        false => Diagnosis::new(Finding {
            alternatives: vec![remedy],
            ..finding.so("Nothing, if this is only a burst")
        }),
    })
}
