//! The `busy-host` rule: other work on the host takes the disk, cores or memory that the schedd
//! needs.

use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::advice::verdict::Slowdown;
use crate::diagnose::advice::{Diagnosis, Evidence, other_processes};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::measure::metrics::{Metric, catalogue as metric};
use crate::measure::sample::{Cause, Neighbour};
use crate::os::units;
use crate::os::units::percent;

pub const ABOUT: About = About {
    name: "busy-host",
    detects: "The schedd waits for a disk, a core or memory that something else on the host is \
              using. Waiting for a core counts from 15% of the schedd's time if another program \
              or a CPU quota explains it, and otherwise from 50%. A process counts as keeping a \
              disk busy from 2 MiB per second, unless the disk is busy less than 30% of the time. \
              The finding names that process, its user and its job or DAG, and gives the host's \
              pressure figures.",
    why: "The schedd is slow although its own config and storage may be fine. Moving the queue \
          would cost a restart and leave the cause in place.",
    example: "ben runs `dd` on the disk that holds SPOOL, and each fsync of the queue log waits \
              behind those writes.",
    fix: "Ask the user to stop the process or to run it elsewhere, or raise the CPU quota or \
          memory limit of HTCondor's cgroup. If HTCondor's own file transfers keep the disk busy, \
          lower MAX_CONCURRENT_UPLOADS and MAX_CONCURRENT_DOWNLOADS. None of that risks a job or \
          restarts the schedd. While another program keeps the disk busy, a move of the queue is \
          offered only as an alternative.",
};

const MAX_LISTED_PROCESSES: usize = 3;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for slowdown in &evidence.verdict.slowdowns {
        match slowdown.cause {
            Cause::WaitingForCore => diagnoses.push(busy_cores(evidence, *slowdown)),
            Cause::WaitingForMemory => diagnoses.push(low_memory(evidence, *slowdown)),
            cause => diagnoses.extend(busy_disk(evidence, cause, Severity::Warning)),
        }
    }

    // Slow fsyncs are worth explaining even while they take little of the schedd's time.
    let latency = evidence.current(&metric::FSYNC_LATENCY);
    let has_slow_fsyncs = latency.is_some_and(|latency| latency >= evidence.thresholds.slow_sync);
    if has_slow_fsyncs && evidence.verdict.slowdown(Cause::QueueLog).is_none() {
        diagnoses.extend(busy_disk(evidence, Cause::QueueLog, Severity::Info));
    }
    diagnoses
}

/// Reports the process that keeps the disk of a cause's files busy, if there is one.
fn busy_disk(evidence: &Evidence, cause: Cause, severity: Severity) -> Option<Diagnosis> {
    // A busy disk does not explain a wait for a lock.
    if evidence
        .attribution(cause)
        .is_some_and(|attribution| attribution.is_mostly_locks())
    {
        return None;
    }
    let (process, storage) = other_processes::heaviest_on_the_disk(cause, evidence.metrics)?;
    let Neighbour { user, name, .. } = process;
    let mount = storage.volume.as_ref().ok()?.mount.point.display();
    let share = evidence.metrics.budget.share(cause);

    let summary = format!("{user}'s {name} keeps the disk under {mount} busy");
    let mut finding = Finding::new(&ABOUT, severity, summary)
        .with_subject(Subject {
            mount: Some(mount.to_string()),
            ..subject(process)
        })
        .with_evidence(format!(
            "{} reads and writes {} per second, and has files open on that disk.",
            describe(process),
            units::bytes(process.bytes_per_second as u64)
        ))
        .with_evidence(format!(
            "The schedd spends {} of its time {} on that disk.",
            percent(share),
            cause.activity()
        ))
        .with_figure("share", share)
        .with_figure("bytes_per_second", process.bytes_per_second);
    if let Some(busy) = storage.utilisation.current() {
        finding = finding
            .with_evidence(format!("The disk is busy {} of the time.", percent(busy)))
            .with_figure("disk_busy", busy);
    }
    finding = add_host_evidence(finding, evidence, &metric::IO_PRESSURE, "I/O");

    // HTCondor's own I/O is mostly file transfers. Those will go on, so other remedies need not
    // wait.
    let is_foreign = other_processes::is_foreign(process);
    let action: &str = if is_foreign {
        &format!("Ask {user} to stop {name}, or to use another disk")
    } else {
        "Lower MAX_CONCURRENT_UPLOADS and MAX_CONCURRENT_DOWNLOADS, so that fewer file transfers \
         run at once"
    };
    let mut diagnosis = Diagnosis::manual(finding, action).explaining(cause);
    diagnosis.comes_first = is_foreign;
    Some(diagnosis)
}

/// Reports the CPU quota or the processes that keep the schedd waiting for a core.
fn busy_cores(evidence: &Evidence, slowdown: Slowdown) -> Diagnosis {
    let mut finding = Attribution::of(slowdown, evidence.metrics).finding(&ABOUT);
    let heavy = other_processes::heavy_on_the_cores(evidence.metrics);
    for process in heavy.iter().take(MAX_LISTED_PROCESSES) {
        let sentence = format!("{} uses {:.1} cores.", describe(process), process.cores);
        finding.evidence.push(sentence);
    }

    let action: &str = if let Some(quota) = other_processes::tight_cpu_quota(evidence.metrics) {
        let sentence = format!(
            "The schedd's cgroup may use only {} of a core.",
            percent(quota)
        );
        finding = finding
            .with_evidence(sentence)
            .with_figure("cpu_limit", quota);
        "Raise the CPU quota of HTCondor's cgroup. In a systemd unit, that is `CPUQuota=`"
    } else if let Some(process) = heavy.first()
        && other_processes::is_foreign(process)
    {
        let Neighbour {
            user, name, pid, ..
        } = process;
        finding = finding
            .with_subject(subject(process))
            .with_figure("cores", process.cores);
        &format!("Ask {user} to run {name} on another host, or run `renice 19 {pid}`")
    } else {
        "Give this host more cores. Also look in `top` for short-lived processes and for steal time"
    };

    finding = add_host_evidence(finding, evidence, &metric::CPU_PRESSURE, "a core");
    Diagnosis::manual(finding, action).explaining(slowdown.cause)
}

/// Reports the schedd's memory, and any other process that uses more.
fn low_memory(evidence: &Evidence, slowdown: Slowdown) -> Diagnosis {
    let mut finding = Attribution::of(slowdown, evidence.metrics).finding(&ABOUT);
    finding.evidence.push(format!(
        "The schedd uses {} of memory, and the limit is {}.",
        evidence.formatted(&metric::MEMORY),
        evidence.formatted(&metric::MEMORY_LIMIT)
    ));

    let schedd_bytes = evidence.current(&metric::MEMORY);
    if let Some(largest) = other_processes::largest_in_memory(evidence.metrics)
        && schedd_bytes.is_none_or(|bytes| largest.resident_bytes as f64 > bytes)
    {
        finding = finding
            .with_evidence(format!(
                "The largest other process is {}, with {}.",
                describe(largest),
                units::bytes(largest.resident_bytes)
            ))
            .with_subject(subject(largest))
            .with_figure("bytes", largest.resident_bytes as f64);
    }

    finding = add_host_evidence(finding, evidence, &metric::MEMORY_PRESSURE, "memory");
    let action = "Free some memory on this host, or raise the memory limit of HTCondor's cgroup";
    Diagnosis::manual(finding, action).explaining(slowdown.cause)
}

/// Adds the host's pressure on a resource, and a remark if the list of processes is missing or old.
fn add_host_evidence(
    mut finding: Finding,
    evidence: &Evidence,
    pressure: &Metric,
    resource: &str,
) -> Finding {
    if let Some(share) = evidence.current(pressure) {
        let sentence = format!(
            "At least one process on the host waited for {resource} {} of the time.",
            percent(share)
        );
        finding = finding
            .with_evidence(sentence)
            .with_figure("pressure", share);
    }

    match &evidence.metrics.neighbours {
        None => finding.with_evidence(
            "The host's processes have not been scanned yet. Watch for a few seconds longer.",
        ),
        Some(scan) if scan.age > evidence.metrics.window_seconds => {
            let age = units::age(scan.age);
            finding.with_evidence(format!("The host's processes were last scanned {age} ago."))
        }
        Some(_) => finding,
    }
}

/// Names a process, as in "ben's dd (PID 4711 and 2 more, job 12.0)".
fn describe(process: &Neighbour) -> String {
    let Neighbour {
        user, name, pid, ..
    } = process;
    let pids = if process.processes > 1 {
        format!("PID {pid} and {} more", process.processes - 1)
    } else {
        format!("PID {pid}")
    };
    match &process.job {
        Some(job) => format!("{user}'s {name} ({pids}, {job})"),
        None => format!("{user}'s {name} ({pids})"),
    }
}

fn subject(process: &Neighbour) -> Subject {
    Subject {
        user: Some(process.user.clone()),
        process: Some(process.name.clone()),
        pid: Some(process.pid),
        job: process.job.clone(),
        ..Subject::default()
    }
}
