//! The `queue-left-behind` rule: a queue log with jobs lies where no schedd looks.

use crate::diagnose::check::Checker;
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::htcondor::config::Config;
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;
use crate::htcondor::placement::{LeftBehindQueue, QueueRelation};
use crate::os::files::directory_of;
use crate::os::units;

pub const ABOUT: About = About {
    name: "queue-left-behind",
    detects: "A queue log holds jobs, and no schedd uses it. The rule searches the paths in the \
              change history, HTCondor's default paths, and the paths in lines that are \
              overridden, commented out or in a backup. The finding is critical if the schedd \
              lacks some of those jobs, and info if the log is an older copy of the schedd's \
              queue.",
    why: "After a move or an edit that points the config elsewhere, the schedd starts without its \
          jobs and reports no error. The jobs stay in the old file until somebody deletes it.",
    example: "The line that set JOB_QUEUE_LOG was deleted, and the schedd was restarted. \
              `condor_q` now shows no jobs.",
    fix: "Stop the schedd, point the config at the old queue log with the lines that the finding \
          gives, and start the schedd. Two queues cannot be merged, so jobs that were submitted \
          in between must finish first, or be submitted again. If you do not want the old jobs, \
          rename the file.",
};

pub fn check(checker: &Checker) -> Vec<Finding> {
    checker
        .host
        .left_behind
        .iter()
        .map(|queue| report(checker, queue))
        .collect()
}

fn report(checker: &Checker, queue: &LeftBehindQueue) -> Finding {
    let log = queue.log.display();
    let restore = how_to_restore(checker, queue);
    let retire = format!("rename the file to {log}.retired, so that no schedd can start from it");

    let finding = match queue.relation {
        QueueRelation::HasOtherJobs => {
            let jobs = match queue.jobs {
                Some(count) => units::count(count, "job"),
                None => "jobs".to_owned(),
            };
            let summary = format!("A queue with {jobs} was left behind in {log}");
            Finding::new(&ABOUT, Severity::Critical, summary).with_action(format!(
                "{restore} If you do not want these jobs, {retire}."
            ))
        }
        QueueRelation::OlderCopy => {
            let summary = format!("{log} is an older copy of the queue");
            Finding::new(&ABOUT, Severity::Info, summary).with_action(format!(
                "A schedd that started from this copy would run finished jobs again. If no job is \
                 missing, {retire}."
            ))
        }
        QueueRelation::Copy => {
            let summary = format!("{log} is another copy of the queue");
            Finding::new(&ABOUT, Severity::Warning, summary)
                .with_evidence("The two queue logs are too long to compare.")
                .with_action(format!("If no job is missing, {retire}. {restore}"))
        }
    };

    let configured = checker.knob_values.queue_log().unwrap_or_default();
    finding
        .with_evidence(format!(
            "The config says that the queue log is {}.",
            configured.display()
        ))
        .with_subject(Subject {
            file: Some(log.to_string()),
            ..Subject::default()
        })
        .with_figure("jobs", queue.jobs.map(|jobs| jobs as f64))
}

/// Says how to make the schedd start from `queue` again.
fn how_to_restore(checker: &Checker, queue: &LeftBehindQueue) -> String {
    let config = checker.config;
    let log_knob = name_that_overrides(config, knob::JOB_QUEUE_LOG);
    let mut lines = vec![format!("`{log_knob} = {}`", queue.log.display())];

    let dir = directory_of(&queue.log);
    let spool = checker.knob_values.path(knob::SPOOL);
    if queue.is_in_a_spool && spool.as_deref() != Some(dir) {
        let spool_knob = name_that_overrides(config, knob::SPOOL);
        lines.push(format!("`{spool_knob} = {}`", dir.display()));
    }

    let lines = lines.join(" and ");
    let schedd = config.schedd_name();
    format!(
        "To get the jobs back, run `condor_off -fast -daemon {schedd}`, write {lines} in the \
         config file that is read last, and run `condor_on -daemon {schedd}`. Two queues cannot \
         be merged, so first let the jobs in the current queue finish, or have them submitted \
         again."
    )
}

/// Returns the knob's name with the prefix that a new line needs to override the current one.
fn name_that_overrides(config: &Config, knob: KnobName) -> String {
    if let Some(local_name) = &config.scope.local_name {
        return format!("{local_name}.{knob}");
    }
    match config.winning_assignment(&knob) {
        Some(current) if current.name.contains('.') => current.name.clone(),
        _ => knob.to_string(),
    }
}
