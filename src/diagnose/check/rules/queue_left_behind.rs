use crate::diagnose::check::Subject;
use crate::diagnose::finding;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::placement::{Kinship, LeftBehind};
use crate::os::files::folder_of;
use crate::os::units::count;

pub const ABOUT: About = About {
    name: "queue-left-behind",
    detects: "A queue log with jobs in it that no schedd uses, since a move or an edit pointed \
              the config elsewhere. It is looked for in the places of the change history, of \
              HTCondor's defaults, and of lines that are overridden, commented out or in a \
              backup. It is critical if it holds jobs that the schedd lacks, and a note if it is \
              an older copy of the schedd's queue.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    subject
        .survey
        .left_behind
        .iter()
        .map(|queue| judge(subject, queue))
        .collect()
}

fn judge(subject: &Subject, queue: &LeftBehind) -> Finding {
    let log = queue.log.display();
    let jobs = queue
        .jobs
        .map_or("jobs".to_owned(), |jobs| count(jobs, "job"));
    let retire = format!("rename it to {log}.retired, so that no schedd can start from it");
    let finding = match queue.kinship {
        Kinship::HasOtherJobs => Finding::new(
            &ABOUT,
            Severity::Critical,
            format!("A queue with {jobs} was left behind in {log}"),
        )
        .so(format!(
            "{} If you do not want these jobs, {retire}.",
            revert(subject, queue)
        )),
        Kinship::OlderCopy => Finding::new(
            &ABOUT,
            Severity::Info,
            format!("{log} is an older copy of the queue"),
        )
        .so(format!(
            "A schedd would run its finished jobs again. If you miss no job, {retire}."
        )),
        Kinship::Copy => Finding::new(
            &ABOUT,
            Severity::Warning,
            format!("{log} is another copy of the queue"),
        )
        .because("The two are too long to compare here.")
        .so(format!(
            "If you miss no job, {retire}. Otherwise: {}",
            revert(subject, queue)
        )),
    };
    let configured = subject.knob_values.queue_log().unwrap_or_default();
    finding
        .because(format!(
            "The config says that the queue log is {}.",
            configured.display()
        ))
        .about(finding::Subject {
            file: Some(log.to_string()),
            ..finding::Subject::default()
        })
        .figure("jobs", queue.jobs.map(|jobs| jobs as f64))
}

fn revert(subject: &Subject, queue: &LeftBehind) -> String {
    // Only a line with the same prefix beats the one that wins now.
    let prefix = subject
        .config
        .scope
        .local_name
        .as_ref()
        .map(|name| format!("{name}."))
        .unwrap_or_default();
    let name = |knob: &str| {
        let prefixed = subject
            .config
            .winner(knob)
            .map(|line| line.name.clone())
            .filter(|name| name.contains('.'));
        prefixed
            .filter(|_| prefix.is_empty())
            .unwrap_or(format!("{prefix}{knob}"))
    };
    let mut lines = format!("`{} = {}`", name(&knob::JOB_QUEUE_LOG), queue.log.display());
    let folder = folder_of(&queue.log);
    if queue.is_in_a_spool && subject.knob_values.path(knob::SPOOL).as_deref() != Some(folder) {
        lines += &format!(" and `{} = {}`", name(&knob::SPOOL), folder.display());
    }
    let schedd = subject.config.schedd_name();
    format!(
        "To get the jobs back, run `condor_off -fast -daemon {schedd}`, write {lines} in the \
         config file that is read last, and run `condor_on -daemon {schedd}`. Two queues cannot \
         be merged, so first let any jobs of the present one finish, or have them submitted again."
    )
}
