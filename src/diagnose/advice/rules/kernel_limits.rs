//! The `kernel-limits` rule: a setting of the kernel or of systemd allows fewer jobs than the
//! schedd would run.

use crate::diagnose::advice::headroom::{Headroom, JobKind, Resource};
use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::limit;
use crate::measure::metrics::{NEAR_SHARE, catalogue as metric};

pub const ABOUT: About = About {
    name: "kernel-limits",
    detects: "Process ids, threads, the unit's tasks, ports or open files would run out before the \
              idle jobs have started and before MAX_JOBS_RUNNING is reached. That is a note. It is \
              a warning once 80% of one of them is in use.",
    why: "The schedd does not check these. When one runs out, shadows fail to start or to \
          connect, and so can every other program on the host.",
    example: "A drop-in sets `TasksMax=4096` for condor.service, and MAX_JOBS_RUNNING is 10,000.",
    fix: "Raise the setting that the finding names. With ENABLE_KERNEL_TUNING, HTCondor's master \
          raises most kernel settings when it starts. condor-tune changes none of them.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Ok(headroom) = Headroom::of(JobKind::Running, evidence) else {
        return Vec::new();
    };
    let more_jobs = jobs_that_may_start(evidence).unwrap_or(0.0);
    let resources = headroom.resources.iter();
    resources
        .filter_map(|resource| diagnose_one(resource, more_jobs))
        .collect()
}

fn jobs_that_may_start(evidence: &Evidence) -> Option<f64> {
    let mut limits = evidence.metrics.limits.iter();
    let running = limits.find(|limit_use| *limit_use.limit == limit::RUNNING)?;
    let free_places = running.allowed? - running.current_use()?;
    Some(free_places.min(evidence.current(&metric::JOBS_IDLE)?))
}

fn diagnose_one(resource: &Resource, more_jobs: f64) -> Option<Diagnosis> {
    let setting = resource.setting?;
    let used = resource.supply.used as f64;
    let total = resource.supply.total as f64;
    let room = resource.jobs_until_empty();
    let severity = if used >= NEAR_SHARE * total {
        Severity::Warning
    } else if room < more_jobs {
        Severity::Info
    } else {
        return None;
    };

    let summary = format!("{setting} leaves room for only about {room} more running jobs");
    let finding = Finding::new(&ABOUT, severity, summary)
        .with_evidence(format!(
            "Of {}, {used} of {total} are in use, and a running job takes about {}.",
            resource.name, resource.per_job
        ))
        .with_figure("used", used)
        .with_figure("limit", total);
    let action = if setting == "TasksMax" {
        "Raise TasksMax with `systemctl edit condor`, or the container's limit on processes"
            .to_owned()
    } else {
        format!("Raise {setting} in a file in /etc/sysctl.d, and run `sysctl --system`")
    };
    Some(Diagnosis::manual(finding, action))
}
