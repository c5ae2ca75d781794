//! The remedies for job logs on a slow mount, where the schedd has no cache of open logs.

use std::collections::BTreeSet;
use std::path::Path;

use super::attribution::Attribution;
use super::{Evidence, gain};
use crate::diagnose::finding::{Change, Remedy};
use crate::htcondor::knob::{Risk, TakesEffect};
use crate::htcondor::slow_logs;
use crate::htcondor::slow_logs::{Line, LocalLogs};
use crate::measure::sample::Class;

/// Makes the remedy that moves the logs, if the admin has asked for it with `--local-logs`.
pub fn move_logs(evidence: &Evidence, attribution: &Attribution) -> Option<Remedy> {
    let mount_point = &attribution.mount()?.point;
    let requested = evidence.local_logs?;

    let mut users: BTreeSet<&str> = requested.users.iter().map(String::as_str).collect();
    users.extend(users_with_logs_on(mount_point, evidence));
    users.retain(|user| slow_logs::is_plain_user_name(user));
    let local_logs = LocalLogs {
        dir: requested.dir.clone(),
        users: users.into_iter().map(str::to_owned).collect(),
    };
    if local_logs.users.is_empty() {
        return None;
    }

    let action = format!(
        "Put the job logs of {} in {}, and warn the other users",
        local_logs.users.join(", "),
        local_logs.dir.display()
    );
    let mut remedy = remedy_with(action, local_logs.lines(mount_point)?, evidence);
    remedy.caveats = slow_logs::TRANSFORM_CAVEATS.map(str::to_owned).to_vec();
    if !attribution.slowdown.is_only_a_stall() {
        let saved_share = attribution.slowdown.share;
        remedy.gain = Some(gain::estimate(
            saved_share,
            "With no DAG nodes among the jobs, this",
        ));
    }
    Some(remedy)
}

/// Adds the warning at submit to the remedy `ask`, in which the admin asks the users to log
/// elsewhere. Returns `None` if the schedd has the warning already.
pub fn warn_too(ask: &Remedy, evidence: &Evidence, attribution: &Attribution) -> Option<Remedy> {
    if slow_logs::has_the_warning(evidence.knob_values) {
        return None;
    }
    let mount_point = &attribution.mount()?.point;
    let action = format!(
        "{}. Have condor_submit warn of any log on {}",
        ask.action,
        mount_point.display()
    );
    let mut remedy = remedy_with(action, slow_logs::warning(mount_point)?, evidence);
    remedy.caveats = ask.caveats.clone();
    Some(remedy.with_caveat("No job is changed or refused, so this helps only once users act."))
}

/// Says how to ask for the logs to be moved, unless the admin has.
pub fn offer_to_move_logs(evidence: &Evidence, attribution: &Attribution) -> Option<Remedy> {
    slow_logs::as_literal(&attribution.mount()?.point)?;
    if evidence.local_logs.is_some() {
        return None;
    }
    Some(Remedy::manual(
        "Have the schedd put these logs on a local disk, so that they are no longer where the \
         submit files say. Name a directory for them with `condor-tune advise --local-logs DIR`",
    ))
}

/// Lists the owners of the logs that the schedd waited for on a mount, or that are in use there.
fn users_with_logs_on<'a>(mount_point: &Path, evidence: &'a Evidence) -> Vec<&'a str> {
    let mut users = Vec::new();
    if let Ok(waits) = &evidence.metrics.waits {
        for wait in waits.busy().map(|busy| &busy.wait) {
            let is_on_the_mount = wait.mount.as_deref().map(Path::new) == Some(mount_point);
            if wait.class == Class::JobLog && is_on_the_mount {
                users.extend(wait.owner.as_deref());
            }
        }
    }
    for log in &evidence.metrics.job_logs {
        if Path::new(&*log.path).starts_with(mount_point) {
            users.extend(log.owner.as_deref());
        }
    }
    users
}

/// Makes a remedy of config lines. They add to the site's lists of rules, so the catalogue's
/// warnings about replacing those do not apply.
fn remedy_with(action: String, lines: Vec<Line>, evidence: &Evidence) -> Remedy {
    let mut changes = Vec::new();
    for (knob, value) in lines {
        let current = evidence.knob_values.get(&knob);
        changes.push(Change {
            from: current.and_then(|value| value.in_effect().map(str::to_owned)),
            to: Some(value),
            knob,
        });
    }
    Remedy {
        caveats: Vec::new(),
        takes_effect: Some(TakesEffect::Reconfig),
        ..Remedy::change(action, changes, Risk::None)
    }
}
