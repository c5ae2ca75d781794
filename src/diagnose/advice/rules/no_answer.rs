//! The `no-answer` rule: the schedd is down or does not answer, or one of its mounts is hung.

use super::stuck_daemon;
use crate::diagnose::advice::attribution::{Attribution, HUNG_AFTER_SECONDS, action_for_mount};
use crate::diagnose::advice::verdict::Slowdown;
use crate::diagnose::advice::{Diagnosis, Evidence, exits};
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::measure::metrics::Storage;
use crate::measure::sample::{Cause, Class, ScheddState};
use crate::os::units;

pub const ABOUT: About = About {
    name: "no-answer",
    detects: "The schedd does not answer or is not running, or a filesystem that it uses has not \
              answered for 3 s. For a schedd that does not answer, the finding gives what /proc \
              still shows. For a schedd that is down, it gives how the schedd exited, its fatal \
              error or last log line, and whether it keeps crashing.",
    why: "Nobody can submit or query, and no new job starts. A hung filesystem blocks even an \
          idle schedd as soon as the schedd touches it.",
    example: "The NFS server nfs1 goes down while the schedd closes /home/ada/run.log, and every \
              `condor_q` times out.",
    fix: "Fix what the finding names: the server or disk, the process that holds a lock, the \
          signal that stopped the schedd, or the reason for its exit. Restarting a blocked schedd \
          does not help, because the new one waits for the same thing. Never delete the queue \
          log, because it holds every job.",
};

/// The number of crashes in a row from which the schedd is said to keep crashing.
const MIN_CRASH_LOOP: usize = 2;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let metrics = evidence.metrics;
    let mut diagnoses = Vec::new();
    if metrics.schedd.state != ScheddState::Ok {
        let silence = if metrics.is_remote {
            unreachable_remote(evidence)
        } else if metrics.schedd.state == ScheddState::Down {
            down(evidence)
        } else if metrics.schedd.is_stopped() {
            stopped(evidence)
        } else {
            unresponsive(evidence)
        };
        diagnoses.push(silence);
    }

    // An idle schedd still answers, because it has not touched the hung mount yet.
    if let Some(storage) = metrics.storage.iter().find(|storage| is_hung(storage)) {
        diagnoses.push(hung_mount(storage));
    }
    diagnoses
}

/// Makes a critical finding that says what became of the last query.
fn unanswered(evidence: &Evidence, summary: impl Into<String>) -> Finding {
    let finding = Finding::new(&ABOUT, Severity::Critical, summary);
    match &evidence.metrics.schedd.trouble {
        Some(trouble) => finding.with_evidence(format!("Result of the last query: {trouble}.")),
        None => finding,
    }
}

fn unreachable_remote(evidence: &Evidence) -> Diagnosis {
    let finding = unanswered(
        evidence,
        "The schedd does not answer queries from this host",
    );
    let action = "Run condor-tune on the schedd's host, and check that you have READ permission";
    Diagnosis::manual(finding, action)
}

/// Reports a schedd that has no process, with the reason for its exit.
fn down(evidence: &Evidence) -> Diagnosis {
    let history = evidence.metrics.schedd.exits.clone().unwrap_or_default();
    let now = evidence.metrics.time;
    let crashes = exits::crashes_in_a_row(&history);
    let is_master_down = history.master_is_running == Some(false);

    let summary = if crashes >= MIN_CRASH_LOOP && !is_master_down {
        format!("The schedd is not running, and keeps crashing: {crashes} times in a row")
    } else {
        "The schedd is not running".to_owned()
    };
    let mut finding =
        Finding::new(&ABOUT, Severity::Critical, summary).with_figure("crashes", crashes as f64);
    finding = exits::add_reason(finding, &history, now);

    let mut action = exits::action(&history);
    if is_master_down {
        let sentence = "condor_master is not running either, so nothing will start the schedd.";
        finding = finding.with_evidence(sentence);
        action = if crashes == 0 {
            "Start HTCondor with `systemctl start condor`".to_owned()
        } else {
            format!("{action}. Then start HTCondor with `systemctl start condor`")
        };
    } else if let Some(restart_at) = history.restart_at
        && restart_at >= now
    {
        let delay = units::age(restart_at - now);
        finding = finding.with_evidence(format!("The master will restart the schedd in {delay}."));
    }
    Diagnosis::manual(finding, action)
}

/// Reports a schedd that a signal, a debugger or the cgroup freezer has stopped.
fn stopped(evidence: &Evidence) -> Diagnosis {
    let schedd = &evidence.metrics.schedd;
    let action: &str = if schedd.is_frozen {
        "The schedd's cgroup is frozen. Run `systemctl thaw condor`, or unpause the container"
    } else {
        let pid = schedd.pid.unwrap_or_default();
        &format!("Detach the debugger, or run `kill -CONT {pid}`")
    };
    let finding = unanswered(evidence, "The schedd's process is stopped");
    Diagnosis::manual(finding, action).explaining(Cause::Stopped)
}

/// Reports a schedd that runs but does not answer.
fn unresponsive(evidence: &Evidence) -> Diagnosis {
    if let Some(largest) = evidence.verdict.slowdowns.first()
        && largest.cause != Cause::Unexplained
    {
        return blocked(evidence, *largest);
    }

    let action: &str = if let Some(daemon) = evidence.metrics.stuck_daemons.first() {
        &stuck_daemon::action(daemon)
    } else if evidence.metrics.waits.is_ok() {
        "The schedd is not busy, so condor-tune's query may not reach it. Try `condor_q -totals`, \
         and read the end of SchedLog and SharedPortLog"
    } else {
        "Run condor-tune as root, to see what the schedd waits for. Restarting the schedd would \
         not remove that cause"
    };
    Diagnosis::manual(unanswered(evidence, "The schedd does not answer"), action)
}

/// Reports a schedd that does not answer because of a known slowdown.
fn blocked(evidence: &Evidence, slowdown: Slowdown) -> Diagnosis {
    let attribution = Attribution::of(slowdown, evidence.metrics);
    let summary = format!(
        "The schedd does not answer: it is {}",
        attribution.activity()
    );
    let mut finding = unanswered(evidence, summary)
        .with_subject(attribution.subject())
        .with_figure("stall", slowdown.stall);
    if let Some(file) = attribution.file()
        && let Some(mount) = attribution.mount()
    {
        let mount = mount.label();
        let sentence = format!("The schedd is blocked on {file}, on the mount {mount}.");
        finding.evidence.push(sentence);
    }

    let first_step = match attribution.action_to_unblock() {
        Some(action) => action,
        None => "Follow the advice for that cause in the other findings".to_owned(),
    };
    let action = format!("{first_step}. Restarting the schedd will not help");
    Diagnosis::manual(finding, action)
}

/// Whether the schedd uses this path, and its filesystem has stopped answering.
fn is_hung(storage: &Storage) -> bool {
    let is_in_use = storage.class != Class::Other;
    is_in_use
        && storage
            .hung_for
            .is_some_and(|seconds| seconds >= HUNG_AFTER_SECONDS)
}

fn hung_mount(storage: &Storage) -> Diagnosis {
    let path = storage.path.display();
    let mut subject = Subject {
        file: Some(path.to_string()),
        ..Subject::default()
    };
    let mut filesystem = "filesystem".to_owned();
    let mut action = "Check the mount and its server".to_owned();
    if let Some(mount) = &storage.hung_mount {
        subject.mount = Some(mount.point.display().to_string());
        subject.server = mount.nfs_server().map(str::to_owned);
        filesystem = format!("mount {}", mount.label());
        action = action_for_mount(mount);
    }

    let summary = format!(
        "The {filesystem} of the {} does not answer",
        storage.class.label()
    );
    let finding = Finding::new(&ABOUT, Severity::Critical, summary)
        .with_evidence(format!("The schedd blocks as soon as it touches {path}."))
        .with_subject(subject)
        .with_figure("hung_for", storage.hung_for);
    Diagnosis::manual(finding, action)
}
