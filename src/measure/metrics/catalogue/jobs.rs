//! The metrics about the flow of jobs.

use super::{Metric, READ_ACCESS, ROOT};
use crate::os::units::Unit;

pub const JOBS_QUEUED: Metric = Metric {
    name: "jobs_queued",
    label: "jobs queued",
    unit: Unit::Count,
    needs: READ_ACCESS,
    about: "The number of jobs in the queue. Root counts them in the queue log, which the schedd \
            flushes within 5 s. Without root, or with too large a log, this is the schedd's last \
            count, corrected by the jobs that were seen to come and go. That count can be minutes \
            old, and on the schedd's host its age is shown.",
};

pub const JOBS_IDLE: Metric = Metric {
    name: "jobs_idle",
    label: "jobs idle",
    unit: Unit::Count,
    needs: READ_ACCESS,
    about: "The number of idle jobs, from the same sources as `jobs_queued`. Jobs that a factory \
            has yet to add are not included.",
};

pub const JOBS_RUNNING: Metric = Metric {
    name: "jobs_running",
    label: "jobs running",
    unit: Unit::Count,
    needs: READ_ACCESS,
    about: "The number of running jobs in all universes, from the same sources as `jobs_queued`. \
            It includes jobs that are suspended or transfer files.",
};

pub const JOBS_HELD: Metric = Metric {
    name: "jobs_held",
    label: "jobs held",
    unit: Unit::Count,
    needs: READ_ACCESS,
    about: "The number of held jobs, from the same sources as `jobs_queued`.",
};

pub const JOBS_TRANSFERRING: Metric = Metric {
    name: "jobs_transferring",
    label: "jobs transferring",
    unit: Unit::Count,
    needs: ROOT,
    about: "The running jobs that transfer files or wait for their turn to, from the queue log. \
            Shadows do not report a short transfer.",
};

pub const TRANSFERS_WAITING: Metric = Metric {
    name: "transfers_waiting",
    label: "transfers waiting",
    unit: Unit::Count,
    needs: READ_ACCESS,
    about: "The input and output transfers that wait in the transfer queue. The schedd brings \
            this figure up to date every 10 s.",
};

pub const START_RATE: Metric = Metric {
    name: "start_rate",
    label: "jobs started",
    unit: Unit::PerSecond,
    needs: READ_ACCESS,
    about: "Jobs that start for the first time, per second, from the increase of JobsStarted.",
};

pub const EXIT_RATE: Metric = Metric {
    name: "exit_rate",
    label: "runs ended",
    unit: Unit::PerSecond,
    needs: READ_ACCESS,
    about: "Runs of jobs that end, per second, from the increase of JobsExited. A run that fails \
            or is evicted counts too.",
};

pub const TIME_TO_START: Metric = Metric {
    name: "time_to_start",
    label: "submit to start",
    unit: Unit::Seconds,
    needs: READ_ACCESS,
    about: "The mean time from submit to first start, of the jobs that started in the window. It \
            is from JobsAccumTimeToStart, and includes any time on hold.",
};

pub const AUTOCLUSTERS: Metric = Metric {
    name: "autoclusters",
    label: "autoclusters",
    unit: Unit::Count,
    needs: READ_ACCESS,
    about: "The number of groups of jobs that matchmaking must treat one by one. The schedd \
            forgets a group some time after its last job has gone.",
};

pub const QUEUE_WALK_BUSY: Metric = Metric {
    name: "queue_walk_busy",
    label: "time in queue walks",
    unit: Unit::Ratio,
    needs: READ_ACCESS,
    about: "The share of the window in which the schedd went through the whole queue, to count \
            its jobs or to sort them by priority.",
};
