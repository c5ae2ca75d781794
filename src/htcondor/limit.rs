//! Every limit that a schedd enforces on jobs. `measure::metrics::limits` works out their use.

use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;

/// The part of a job's way through the schedd that a limit acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Stage {
    Submitting,
    Matching,
    Starting,
    Transferring,
}

/// One limit, with the text that findings and the manual show for it.
#[derive(Debug, PartialEq)]
pub struct Limit {
    /// The name in JSON and in Prometheus. It must never change.
    pub name: &'static str,
    /// The knob that sets the limit. A few limits are set with `condor_qusers` instead.
    pub knob: Option<KnobName>,
    pub stage: Stage,
    /// What is limited, in a few words.
    pub label: &'static str,
    /// How condor-tune measures the use.
    pub measure: &'static str,
    /// What the schedd does at the limit.
    pub effect: &'static str,
    /// What the limit is for. It completes "The limit protects ...".
    pub protects: &'static str,
}

impl Limit {
    /// Returns the name by which an admin knows the limit.
    pub fn setting(&self) -> &'static str {
        self.knob.map_or("MaxJobsRunning", KnobName::as_str)
    }
}

const SCHEDD_MEMORY: &str = "the schedd's memory, and the time of each pass over the queue";
const HOST_MEMORY: &str = "this host's memory, processes and network ports";
const DISKS_AND_NETWORK: &str = "this host's disks and network";
const SITE_POLICY: &str = "a policy of this site";
const NOT_MEASURED: &str = "Not measured.";

pub const QUEUED: Limit = Limit {
    name: "queued",
    knob: Some(knob::MAX_JOBS_SUBMITTED),
    stage: Stage::Submitting,
    label: "jobs in the queue",
    measure: "`jobs_queued`, and refusals in SchedLog.",
    effect: "The schedd refuses every user's submits.",
    protects: SCHEDD_MEMORY,
};

pub const QUEUED_PER_USER: Limit = Limit {
    name: "queued-per-user",
    knob: Some(knob::MAX_JOBS_PER_OWNER),
    stage: Stage::Submitting,
    label: "one user's jobs",
    measure: "The user with the most jobs in the queue log, and refusals in SchedLog.",
    effect: "The schedd refuses that user's submits, and that user's factories pause.",
    protects: "the other users from one user who fills the queue",
};

pub const PER_SUBMIT: Limit = Limit {
    name: "per-submit",
    knob: Some(knob::MAX_JOBS_PER_SUBMISSION),
    stage: Stage::Submitting,
    label: "jobs in one submit",
    measure: "Refusals in SchedLog.",
    effect: "The schedd refuses the whole submit.",
    protects: "the other clients, who wait while the schedd takes in a large submit",
};

pub const PER_FACTORY: Limit = Limit {
    name: "per-factory",
    knob: Some(knob::MAX_MATERIALIZED_JOBS_PER_CLUSTER),
    stage: Stage::Submitting,
    label: "one factory's jobs",
    measure: "The largest factory in the queue log. It holds jobs back only if none of its \
              user's jobs is idle.",
    effect: "The factory adds a job only when another has left the queue.",
    protects: SCHEDD_MEMORY,
};

pub const SUBMIT_REQUIREMENTS: Limit = Limit {
    name: "submit-requirements",
    knob: Some(knob::SUBMIT_REQUIREMENT_NAMES),
    stage: Stage::Submitting,
    label: "conditions on new jobs",
    measure: "The schedd logs no refusal. The rule `refused-submits` sees repeated ones.",
    effect: "The schedd refuses the submit.",
    protects: SITE_POLICY,
};

pub const CURB: Limit = Limit {
    name: "curb",
    knob: Some(knob::CURB_MATCHMAKING),
    stage: Stage::Matching,
    label: "the curb on matchmaking",
    measure: "The expression, evaluated against the schedd's ad.",
    effect: "The schedd asks for no new slots.",
    protects: "a schedd that is too busy, or whose transfer queue is long, from more work",
};

pub const PENDING_CLAIMS: Limit = Limit {
    name: "pending-claims",
    knob: Some(knob::MAX_PENDING_STARTD_CONTACTS),
    stage: Stage::Matching,
    label: "slots being claimed",
    measure: "NumPendingClaims, as of the schedd's last count.",
    effect: "Matched slots wait for their turn to be claimed.",
    protects: "the schedd's file descriptors after a large round of matches",
};

pub const UPLOADS_PER_USER: Limit = Limit {
    name: "uploads-per-user",
    knob: Some(knob::MAX_CONCURRENT_UPLOADS_PER_USER),
    stage: Stage::Matching,
    label: "one user's input transfers",
    measure: "Lines in SchedLog.",
    effect: "The schedd asks for no new slots for that user.",
    protects: "the other users from one user who fills the transfer queue",
};

pub const VANILLA: Limit = Limit {
    name: "vanilla-universe",
    knob: Some(knob::START_VANILLA_UNIVERSE),
    stage: Stage::Matching,
    label: "the condition on matches",
    measure: "Seen only if the expression is false for every job. Otherwise the rule `idle-jobs` \
              mentions it.",
    effect: "The schedd turns down the matched slot.",
    protects: SITE_POLICY,
};

pub const SWAP: Limit = Limit {
    name: "swap",
    knob: Some(knob::RESERVED_SWAP),
    stage: Stage::Matching,
    label: "the reserve of swap",
    measure: "Lines in SchedLog.",
    effect: "The schedd starts no more shadows.",
    protects: "little on Linux, where the schedd counts all RAM as free",
};

pub const RUNNING: Limit = Limit {
    name: "running",
    knob: Some(knob::MAX_JOBS_RUNNING),
    stage: Stage::Starting,
    label: "running jobs",
    measure: "ShadowsRunning, and the jobs that wait for their shadow.",
    effect: "Further jobs stay idle, even if slots are free.",
    protects: HOST_MEMORY,
};

pub const RUNNING_PER_USER: Limit = Limit {
    name: "running-per-user",
    knob: None,
    stage: Stage::Starting,
    label: "one user's running jobs",
    measure: "The user's record and jobs in the queue log, from 25.4.0. The same limit on a \
              project is not measured.",
    effect: "That user's further jobs stay idle.",
    protects: "the other users' share of this access point",
};

pub const START_RATE: Limit = Limit {
    name: "start-rate",
    knob: Some(knob::JOB_START_DELAY),
    stage: Stage::Starting,
    label: "starts per second",
    measure: "`start_rate` against JOB_START_COUNT for each delay, and the jobs that have a slot \
              but no shadow.",
    effect: "Jobs wait for their turn while their slots are claimed and idle.",
    protects: "this host and its file servers from a burst of starting jobs",
};

pub const NEXT_START_DELAY: Limit = Limit {
    name: "next-start-delay",
    knob: Some(knob::MAX_NEXT_JOB_START_DELAY),
    stage: Stage::Starting,
    label: "a job's own pause",
    measure: NOT_MEASURED,
    effect: "The schedd shortens the pause that a job asks for after its start.",
    protects: "the other users, whose jobs wait during that pause too",
};

pub const SCHEDULER: Limit = Limit {
    name: "scheduler-universe",
    knob: Some(knob::START_SCHEDULER_UNIVERSE),
    stage: Stage::Starting,
    label: "running DAGs",
    measure: "The running scheduler-universe jobs, against the number at which the expression \
              becomes false.",
    effect: "Further DAGs stay idle, and so submit none of their jobs.",
    protects: "this host's memory, and the schedd from the submits of too many DAGs",
};

pub const SCHEDULER_PER_USER: Limit = Limit {
    name: "scheduler-per-user",
    knob: Some(knob::MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER),
    stage: Stage::Starting,
    label: "one user's running DAGs",
    measure: "Each user's scheduler-universe jobs in the queue log.",
    effect: "That user's further DAGs stay idle.",
    protects: "the other users' share of the running DAGs",
};

pub const LOCAL: Limit = Limit {
    name: "local-universe",
    knob: Some(knob::START_LOCAL_UNIVERSE),
    stage: Stage::Starting,
    label: "running local jobs",
    measure: "The running local-universe jobs, against the number at which the expression becomes \
              false.",
    effect: "Further local-universe jobs stay idle.",
    protects: "the schedd, which shares this host's CPU and memory with those jobs",
};

pub const RELEASES: Limit = Limit {
    name: "releases",
    knob: Some(knob::SYSTEM_MAX_RELEASES),
    stage: Stage::Starting,
    label: "releases of one job",
    measure: NOT_MEASURED,
    effect: "The job stays held.",
    protects: "the pool from jobs that fail again and again",
};

pub const UPLOADS: Limit = Limit {
    name: "uploads",
    knob: Some(knob::MAX_CONCURRENT_UPLOADS),
    stage: Stage::Transferring,
    label: "input transfers",
    measure: "The transfer queue's figures in the schedd's ad.",
    effect: "Jobs wait for their input, and keep their slots idle meanwhile.",
    protects: DISKS_AND_NETWORK,
};

pub const DOWNLOADS: Limit = Limit {
    name: "downloads",
    knob: Some(knob::MAX_CONCURRENT_DOWNLOADS),
    stage: Stage::Transferring,
    label: "output transfers",
    measure: "The transfer queue's figures in the schedd's ad.",
    effect: "Finished jobs wait to send their output, and keep their slots idle meanwhile.",
    protects: DISKS_AND_NETWORK,
};

pub const DISK_THROTTLE: Limit = Limit {
    name: "disk-throttle",
    knob: Some(knob::FILE_TRANSFER_DISK_LOAD_THROTTLE),
    stage: Stage::Transferring,
    label: "transfers by disk load",
    measure: "All transfers, against FileTransferDiskThrottleLimit.",
    effect: "Transfers wait. While the disk load is low, the schedd allows one more each minute.",
    protects: "the disks that hold the jobs' files from more transfers than they can serve",
};

pub const TRANSFER_AGE: Limit = Limit {
    name: "transfer-age",
    knob: Some(knob::MAX_TRANSFER_QUEUE_AGE),
    stage: Stage::Transferring,
    label: "the time of one transfer",
    measure: NOT_MEASURED,
    effect: "The schedd cancels the transfer, if others wait.",
    protects: "the transfer queue from transfers that hang",
};

pub const INPUT_SIZE: Limit = Limit {
    name: "input-size",
    knob: Some(knob::MAX_TRANSFER_INPUT_MB),
    stage: Stage::Transferring,
    label: "a job's input",
    measure: "The held jobs with that reason in the queue log.",
    effect: "The job is held.",
    protects: DISKS_AND_NETWORK,
};

pub const OUTPUT_SIZE: Limit = Limit {
    name: "output-size",
    knob: Some(knob::MAX_TRANSFER_OUTPUT_MB),
    stage: Stage::Transferring,
    label: "a job's output",
    measure: "The held jobs with that reason in the queue log.",
    effect: "The job is held, and the rest of its output is lost.",
    protects: DISKS_AND_NETWORK,
};

/// Every limit, in the order in which a job meets them.
pub const ALL: &[&Limit] = &[
    &QUEUED,
    &QUEUED_PER_USER,
    &PER_SUBMIT,
    &PER_FACTORY,
    &SUBMIT_REQUIREMENTS,
    &CURB,
    &PENDING_CLAIMS,
    &UPLOADS_PER_USER,
    &VANILLA,
    &SWAP,
    &RUNNING,
    &RUNNING_PER_USER,
    &START_RATE,
    &NEXT_START_DELAY,
    &SCHEDULER,
    &SCHEDULER_PER_USER,
    &LOCAL,
    &RELEASES,
    &UPLOADS,
    &DOWNLOADS,
    &DISK_THROTTLE,
    &TRANSFER_AGE,
    &INPUT_SIZE,
    &OUTPUT_SIZE,
];

/// Finds the limit that a knob sets.
pub fn set_by(knob_name: &str) -> Option<&'static Limit> {
    let mut limits = ALL.iter().copied();
    limits.find(|limit| limit.knob.is_some_and(|knob| knob == knob_name))
}
