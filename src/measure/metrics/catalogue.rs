//! Every metric, with the text that `explain` and the manual show.

use crate::os::units::Unit;
use crate::os::units::Unit::{Bytes, BytesPerSecond, Count, PerSecond, Ratio, Seconds};

#[derive(Debug, PartialEq)]
pub struct Metric {
    pub name: &'static str,
    pub label: &'static str,
    pub unit: Unit,
    pub needs: &'static str,
    /// Its source and its limits.
    pub about: &'static str,
}

const READ: &str = "READ access to the schedd";
const ROOT: &str = "root";
const ANYONE: &str = "nothing";

const fn metric(
    name: &'static str,
    label: &'static str,
    unit: Unit,
    needs: &'static str,
    about: &'static str,
) -> Metric {
    Metric {
        name,
        label,
        unit,
        needs,
        about,
    }
}

pub const FSYNC_RATE: Metric = metric(
    "fsync_rate",
    "fsync rate",
    PerSecond,
    READ,
    "The rise of DCfsync between two direct queries. It covers the queue log, job logs and the \
     event log together, but not shadows, and stands still when CONDOR_FSYNC is false. Releases \
     before 8.3.2 lack it.",
);
pub const FSYNC_LATENCY: Metric = metric(
    "fsync_latency",
    "fsync latency",
    Seconds,
    READ,
    "The mean over the window: the rise of DCfsyncRuntime over that of DCfsync. A mean hides the \
     slowest syncs; `probe disk` gives percentiles.",
);
pub const FSYNC_BUSY: Metric = metric(
    "fsync_busy",
    "time in fsync",
    Ratio,
    READ,
    "The rise of DCfsyncRuntime over the window's length. The schedd does nothing else during a \
     sync.",
);
pub const DUTY_CYCLE: Metric = metric(
    "duty_cycle",
    "duty cycle",
    Ratio,
    READ,
    "The share of the window outside the main loop's wait, from DCPumpCycleSum and \
     DCSelectWaittime. Waiting for a disk or a slow client counts as busy. Above 0.95 the schedd \
     is overloaded. While the schedd does not answer, root gets an estimate from the time budget.",
);
pub const SUBMIT_RATE: Metric = metric(
    "submit_rate",
    "jobs submitted",
    PerSecond,
    READ,
    "The rise of JobsSubmitted. It counts jobs, so one `queue 200` adds 200.",
);
pub const SUBMIT_LATENCY: Metric = metric(
    "submit_latency",
    "submit latency",
    Seconds,
    READ,
    "The median time of the real runs of `condor_submit` that ended in the window, from start to \
     exit. That takes root, and covers this host's runs for any schedd. It misses the Python \
     bindings, DAGMan's direct submits and other hosts. With no such run it is the last probe's \
     median. Without root it is an estimate: the time of our own query, plus one sync.",
);
pub const QUERY_LATENCY: Metric = metric(
    "query_latency",
    "condor_q latency",
    Seconds,
    ROOT,
    "The median time of the real runs of `condor_q` that ended in the window, with the same \
     limits as submits. A run that feeds a pager lasts as long as its reader takes.",
);
pub const LONGEST_STALL: Metric = metric(
    "longest_stall",
    "longest stall",
    Seconds,
    ROOT,
    "The longest time in which the schedd's main loop did not turn, so that it served nobody \
     else. One that still lasts counts with its length so far. It is a lower bound, since work \
     that reads files looks like turns of the loop. Where the mean time of one of the schedd's \
     handlers is longer, and without root, it is that mean.",
);
pub const LOG_CACHE_HIT_RATIO: Metric = metric(
    "log_cache_hit_ratio",
    "log cache hits",
    Ratio,
    ROOT,
    "The share of the schedd's job-log writes that needed no open. Submits, holds, releases and \
     removals are read from the queue log, and replayed through a model of the cache that the \
     schedd's open files keep in step. That needs no access to the logs, so it works on any \
     mount. Without root it comes from SchedLog at D_FULLDEBUG. The cache was removed after \
     25.5.1.",
);
pub const JOBS_AT_RISK: Metric = metric(
    "jobs_at_risk",
    "jobs at risk",
    Count,
    ANYONE,
    "Acknowledged jobs that a power cut would lose now, by what the schedd last said of \
     CONDOR_FSYNC. It is 0 with a synced queue on a disk, and the whole queue on tmpfs. With \
     CONDOR_FSYNC false it is the jobs submitted within the kernel's write-back delay, counted in \
     the queue log, and for that long after a compaction the whole queue, except on ext4 with its \
     default options; without root, those of the last 20 minutes, as an upper bound.",
);
pub const LOG_CACHE_HELD: Metric = metric(
    "log_cache_held",
    "job logs held open",
    Count,
    ROOT,
    "Files that the schedd has open for appending, other than its own.",
);
pub const LOG_CACHE_LIMIT: Metric = metric(
    "log_cache_limit",
    "log cache limit",
    Count,
    ANYONE,
    "USERLOG_FILE_CACHE_MAX as the schedd has it. 0 is off.",
);
pub const JOB_LOGS_IN_USE: Metric = metric(
    "job_logs_in_use",
    "job logs in use",
    Count,
    ROOT,
    "Distinct logs that had an event in the last 5 minutes, from the queue log. Past 20,000, or \
     where only the end of a large queue log was read, it says that it was cut short.",
);
pub const JOB_LOG_EVENT_RATE: Metric = metric(
    "job_log_event_rate",
    "job-log events",
    PerSecond,
    ROOT,
    "Writes to job logs by the schedd, from the same sources as the hit ratio. What shadows write \
     is not included.",
);
pub const JOB_LOG_OPEN_RATE: Metric = metric(
    "job_log_open_rate",
    "job-log opens",
    PerSecond,
    ROOT,
    "Opens of job logs by the schedd, from the same sources as the hit ratio.",
);
pub const JOB_LOG_OPEN_LATENCY: Metric = metric(
    "job_log_open_latency",
    "job-log open latency",
    Seconds,
    ROOT,
    "The sampled time in opens of job logs, over their number.",
);
pub const JOB_LOG_BUSY: Metric = metric(
    "job_log_busy",
    "time on job logs",
    Ratio,
    ROOT,
    "The sampled share of time in any call on a job log. Work that never blocks counts as CPU.",
);
pub const AUTOCLUSTER_HIT_RATIO: Metric = metric(
    "autocluster_hit_ratio",
    "autocluster hits",
    Ratio,
    READ,
    "The rise of SCGetAutoCluster_hit over that of SCGetAutoCluster. It is about matchmaking, not \
     logs.",
);
pub const SYNCS_PER_JOB: Metric = metric(
    "syncs_per_job",
    "syncs per job",
    Count,
    READ,
    "Syncs over the largest of the jobs submitted, started and exited in the window. A submit \
     takes 1, and a vanilla job about 6 from submit to exit.",
);
pub const DAEMON_LOG_LINE_RATE: Metric = metric(
    "daemon_log_line_rate",
    "SchedLog lines",
    PerSecond,
    "read access to SchedLog",
    "Lines appended to SchedLog. The time across a rotation is left out.",
);
pub const DAEMON_LOG_GROWTH: Metric = metric(
    "daemon_log_growth",
    "SchedLog growth",
    BytesPerSecond,
    "read access to SchedLog",
    "Bytes appended to SchedLog. The time across a rotation is left out.",
);
pub const DNS_BUSY: Metric = metric(
    "dns_busy",
    "time in DNS",
    Ratio,
    READ,
    "The rise of DCNameResolveRuntime over the window's length.",
);
pub const QUEUE_LOG_GROWTH: Metric = metric(
    "queue_log_growth",
    "queue log growth",
    BytesPerSecond,
    ROOT,
    "Bytes appended to the queue log. The time across a compaction is left out.",
);
pub const COMPACTION_STALL: Metric = metric(
    "compaction_stall",
    "compaction stall",
    Seconds,
    READ,
    "The mean time of DCTimer_CleanJobQueue since the schedd started. It serves nobody meanwhile.",
);
pub const JOBS_QUEUED: Metric = metric(
    "jobs_queued",
    "jobs queued",
    Count,
    READ,
    "TotalJobAds. The schedd recounts only now and then, so it can be minutes behind.",
);
pub const JOBS_RUNNING: Metric = metric(
    "jobs_running",
    "jobs running",
    Count,
    READ,
    "The larger of ShadowsRunning and TotalRunningJobs, which can be minutes behind.",
);
pub const CPU: Metric = metric(
    "cpu",
    "CPU",
    Ratio,
    ANYONE,
    "The schedd's own CPU time as a share of one core, from /proc. Shadows and query workers are \
     not included.",
);
pub const CORE_WAIT: Metric = metric(
    "core_wait",
    "waiting for a core",
    Ratio,
    ANYONE,
    "The share of the window in which the schedd was ready to run and had no core, from \
     /proc/PID/schedstat.",
);
pub const CPU_PRESSURE: Metric = metric(
    "cpu_pressure",
    "host CPU pressure",
    Ratio,
    ANYONE,
    "The share of the window in which some process of the host waited for a core, from \
     /proc/pressure. Enterprise Linux has that only with psi=1 on the kernel's command line.",
);
pub const IO_PRESSURE: Metric = metric(
    "io_pressure",
    "host I/O pressure",
    Ratio,
    ANYONE,
    "As `cpu_pressure`, for processes that waited for I/O.",
);
pub const MEMORY_PRESSURE: Metric = metric(
    "memory_pressure",
    "host memory pressure",
    Ratio,
    ANYONE,
    "As `cpu_pressure`, for processes that waited for memory.",
);
pub const CPU_LIMIT: Metric = metric(
    "cpu_limit",
    "CPU limit",
    Ratio,
    ANYONE,
    "One core, since the schedd has one thread, or its cgroup's quota where that is less. Its \
     children share that quota.",
);
pub const MEMORY: Metric = metric(
    "memory",
    "memory",
    Bytes,
    ANYONE,
    "The schedd's resident memory, from /proc.",
);
pub const MEMORY_LIMIT: Metric = metric(
    "memory_limit",
    "memory limit",
    Bytes,
    ANYONE,
    "The limit of the schedd's cgroup where it has one, and otherwise the host's memory.",
);
pub const DESCRIPTORS: Metric = metric(
    "descriptors",
    "descriptors",
    Count,
    ROOT,
    "The entries of /proc/PID/fd.",
);
pub const DESCRIPTOR_LIMIT: Metric = metric(
    "descriptor_limit",
    "descriptor limit",
    Count,
    ANYONE,
    "The schedd's soft limit, from /proc/PID/limits.",
);
pub const IO_READ_RATE: Metric = metric(
    "io_read_rate",
    "disk reads",
    BytesPerSecond,
    ROOT,
    "From /proc/PID/io. The kernel adds a child's total when it exits, and leaves out some \
     network and FUSE file systems.",
);
pub const IO_WRITE_RATE: Metric = metric(
    "io_write_rate",
    "disk writes",
    BytesPerSecond,
    ROOT,
    "From /proc/PID/io, in whole pages, with the same limits as reads.",
);

pub const ALL: [&Metric; 38] = [
    &FSYNC_RATE,
    &FSYNC_LATENCY,
    &FSYNC_BUSY,
    &DUTY_CYCLE,
    &SUBMIT_RATE,
    &SUBMIT_LATENCY,
    &QUERY_LATENCY,
    &LONGEST_STALL,
    &JOBS_AT_RISK,
    &LOG_CACHE_HIT_RATIO,
    &LOG_CACHE_HELD,
    &LOG_CACHE_LIMIT,
    &JOB_LOGS_IN_USE,
    &JOB_LOG_EVENT_RATE,
    &JOB_LOG_OPEN_RATE,
    &JOB_LOG_OPEN_LATENCY,
    &JOB_LOG_BUSY,
    &AUTOCLUSTER_HIT_RATIO,
    &SYNCS_PER_JOB,
    &DAEMON_LOG_LINE_RATE,
    &DAEMON_LOG_GROWTH,
    &DNS_BUSY,
    &QUEUE_LOG_GROWTH,
    &COMPACTION_STALL,
    &JOBS_QUEUED,
    &JOBS_RUNNING,
    &CPU,
    &CPU_LIMIT,
    &CORE_WAIT,
    &MEMORY,
    &MEMORY_LIMIT,
    &DESCRIPTORS,
    &DESCRIPTOR_LIMIT,
    &IO_READ_RATE,
    &IO_WRITE_RATE,
    &CPU_PRESSURE,
    &IO_PRESSURE,
    &MEMORY_PRESSURE,
];
