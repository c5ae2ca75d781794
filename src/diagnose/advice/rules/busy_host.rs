use crate::diagnose::advice::attribution::Blame;
use crate::diagnose::advice::verdict::Hold;
use crate::diagnose::advice::{Diagnosis, Evidence, other_processes};
use crate::diagnose::finding::{About, Finding, Remedy, Severity, Subject};
use crate::measure::metrics::{Metric, catalogue as metric};
use crate::measure::sample::{Cause, Neighbour};
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "busy-host",
    detects: "The schedd waits for a disk, a core or memory that something else on the host is \
              using. The finding names that process, its user and its job or DAG, with the host's \
              pressure. Dealing with it comes before any move of the queue. Waiting for a core \
              counts from 15% of the schedd's time if another program or a CPU quota explains it, \
              and otherwise from 50%.",
    why: "",
    example: "",
    fix: "",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for hold in &evidence.verdict.holds {
        diagnoses.extend(match hold.cause {
            Cause::WaitingForCore => Some(cores(evidence, *hold)),
            Cause::WaitingForMemory => Some(memory(evidence, *hold)),
            cause => disk(evidence, cause, Severity::Warning),
        });
    }
    let has_slow_syncs =
        evidence.current(&metric::FSYNC_LATENCY) >= Some(evidence.thresholds.slow_sync);
    if has_slow_syncs && evidence.verdict.hold(Cause::QueueLog).is_none() {
        diagnoses.extend(disk(evidence, Cause::QueueLog, Severity::Info));
    }
    diagnoses
}

/// As in "ben's dd (pid 4711, job 12.0)".
fn name(neighbour: &Neighbour) -> String {
    let more = if neighbour.processes > 1 {
        format!(" and {} more", neighbour.processes - 1)
    } else {
        String::new()
    };
    let job = neighbour
        .job
        .as_ref()
        .map(|job| format!(", {job}"))
        .unwrap_or_default();
    format!(
        "{}'s {} (pid {}{more}{job})",
        neighbour.user, neighbour.name, neighbour.pid
    )
}

fn subject(neighbour: &Neighbour) -> Subject {
    Subject {
        user: Some(neighbour.user.clone()),
        process: Some(neighbour.name.clone()),
        pid: Some(neighbour.pid),
        job: neighbour.job.clone(),
        ..Subject::default()
    }
}

/// Adds the host's pressure, and says so if the processes were surveyed before the window.
fn with_pressure(
    mut finding: Finding,
    evidence: &Evidence,
    pressure: &Metric,
    resource: &str,
) -> Finding {
    if let Some(share) = evidence.current(pressure) {
        let sentence = format!(
            "Some process of the host waited for {resource} {} of the time.",
            percent(share)
        );
        finding = finding.because(sentence).figure("pressure", share);
    }
    match &evidence.metrics.survey {
        None => finding.because(
            "The host's processes have not been surveyed yet. Watch for a few seconds longer.",
        ),
        Some(survey) if survey.age > evidence.metrics.window => finding.because(format!(
            "The host's processes were last surveyed {} ago.",
            units::age(survey.age)
        )),
        Some(_) => finding,
    }
}

fn disk(evidence: &Evidence, cause: Cause, severity: Severity) -> Option<Diagnosis> {
    let (neighbour, storage) = other_processes::on_the_disk_of(cause, evidence.metrics)?;
    let mount = storage
        .volume
        .as_ref()
        .ok()?
        .mount
        .point
        .display()
        .to_string();
    let share = evidence.metrics.budget.share(cause);
    let summary = format!(
        "{}'s {} keeps the disk under {mount} busy",
        neighbour.user, neighbour.name
    );
    let rate = units::bytes(neighbour.bytes_per_second as u64);
    let mut finding = Finding::new(&ABOUT, severity, summary)
        .about(Subject {
            mount: Some(mount),
            ..subject(neighbour)
        })
        .because(format!(
            "{} reads and writes {rate} a second, and has files open on that disk.",
            name(neighbour)
        ))
        .because(format!(
            "The schedd spends {} of its time {} there.",
            percent(share),
            cause.activity()
        ))
        .figure("share", share)
        .figure("bytes_per_second", neighbour.bytes_per_second);
    if let Some(busy) = storage.utilisation.current() {
        finding = finding
            .because(format!("The disk is busy {} of the time.", percent(busy)))
            .figure("disk_busy", busy);
    }
    let action = format!(
        "Ask {} to stop {}, or to use another disk",
        neighbour.user, neighbour.name
    );
    let finding = with_pressure(finding, evidence, &metric::IO_PRESSURE, "I/O");
    // HTCondor's own I/O is mostly file transfers, which will go on.
    let comes_first = other_processes::is_foreign(neighbour);
    let action = if comes_first {
        action
    } else {
        "Lower MAX_CONCURRENT_UPLOADS and _DOWNLOADS".to_owned()
    };
    Some(
        Diagnosis {
            comes_first,
            ..Diagnosis::of(cause, finding)
        }
        .remedies([Remedy::advice(action)]),
    )
}

fn cores(evidence: &Evidence, hold: Hold) -> Diagnosis {
    let mut finding = Blame::of(hold, evidence.metrics).finding(&ABOUT);
    let busy = other_processes::on_the_cores(evidence.metrics);
    for neighbour in busy.iter().take(3) {
        finding = finding.because(format!(
            "{} uses {:.1} cores.",
            name(neighbour),
            neighbour.cores
        ));
    }
    let action = if other_processes::has_quota(evidence.metrics) {
        let limit = evidence.current(&metric::CPU_LIMIT).unwrap_or(1.0);
        let sentence = format!("Its cgroup may use only {} of a core.", percent(limit));
        finding = finding.because(sentence).figure("cpu_limit", limit);
        "Raise the CPU quota of HTCondor's cgroup, which is CPUQuota= in a systemd unit".to_owned()
    } else if let Some(first) = busy
        .first()
        .filter(|first| other_processes::is_foreign(first))
    {
        finding = finding.about(subject(first)).figure("cores", first.cores);
        format!(
            "Ask {} to run {} on another host, or run `renice 19 {}`",
            first.user, first.name, first.pid
        )
    } else {
        "Give this host more cores, and look in `top` for short-lived processes and for stolen \
         time"
            .to_owned()
    };
    let finding = with_pressure(finding, evidence, &metric::CPU_PRESSURE, "a core");
    Diagnosis::of(hold.cause, finding).remedies([Remedy::advice(action)])
}

fn memory(evidence: &Evidence, hold: Hold) -> Diagnosis {
    let readings = &evidence.metrics.readings;
    let own = format!(
        "The schedd has {} of {}.",
        readings.figure(&metric::MEMORY),
        readings.figure(&metric::MEMORY_LIMIT)
    );
    let mut finding = Blame::of(hold, evidence.metrics)
        .finding(&ABOUT)
        .because(own);
    let is_larger =
        |other: &&Neighbour| Some(other.resident_bytes as f64) > evidence.current(&metric::MEMORY);
    if let Some(largest) = other_processes::largest_in_memory(evidence.metrics).filter(is_larger) {
        let sentence = format!(
            "The largest other user is {}, with {}.",
            name(largest),
            units::bytes(largest.resident_bytes)
        );
        finding = finding
            .because(sentence)
            .about(subject(largest))
            .figure("bytes", largest.resident_bytes as f64);
    }
    let finding = with_pressure(finding, evidence, &metric::MEMORY_PRESSURE, "memory");
    let action = "Free memory on this host, or raise the memory limit of HTCondor's cgroup";
    Diagnosis::of(hold.cause, finding).remedies([Remedy::advice(action)])
}
