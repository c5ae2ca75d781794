//! Every metric, with the text that `explain` and the manual show for it.

mod jobs;

pub use jobs::*;

use crate::os::units::Unit;

/// The definition of a metric. Its value in one window is a [`Reading`](super::Reading).
#[derive(Debug, PartialEq)]
pub struct Metric {
    /// The name in JSON, in Prometheus series and for `explain`. Scripts rely on it.
    pub name: &'static str,
    /// A short name for tables and charts.
    pub label: &'static str,
    pub unit: Unit,
    /// The permission that condor-tune needs to measure the metric.
    pub needs: &'static str,
    /// What the metric is, where it comes from, and what its limits are.
    pub about: &'static str,
}

const READ_ACCESS: &str = "READ access to the schedd";
const SCHEDD_LOG_ACCESS: &str = "read access to SchedLog";
const ROOT: &str = "root";
const NO_PRIVILEGE: &str = "nothing";

pub const FSYNC_RATE: Metric = Metric {
    name: "fsync_rate",
    label: "fsync rate",
    unit: Unit::PerSecond,
    needs: READ_ACCESS,
    about: "How often the schedd calls fsync: the increase of DCfsync between two direct queries. \
            It covers the queue log, job logs and the event log together, but not shadows. It is \
            0 when CONDOR_FSYNC is false. Releases before 8.3.2 lack it.",
};

pub const FSYNC_LATENCY: Metric = Metric {
    name: "fsync_latency",
    label: "fsync latency",
    unit: Unit::Seconds,
    needs: READ_ACCESS,
    about: "The mean time of one fsync in the window: the increase of DCfsyncRuntime divided by \
            the increase of DCfsync. A mean hides the slowest calls. For percentiles, run \
            `condor-tune probe disk DIR`.",
};

pub const FSYNC_BUSY: Metric = Metric {
    name: "fsync_busy",
    label: "time in fsync",
    unit: Unit::Ratio,
    needs: READ_ACCESS,
    about: "The share of the window that the schedd spent in fsync, from the increase of \
            DCfsyncRuntime. The schedd does nothing else during an fsync.",
};

pub const DUTY_CYCLE: Metric = Metric {
    name: "duty_cycle",
    label: "duty cycle",
    unit: Unit::Ratio,
    needs: READ_ACCESS,
    about: "The share of the window in which the schedd was busy and not waiting for work, from \
            DCPumpCycleSum and DCSelectWaittime. Waiting for a disk or a slow client counts as \
            busy. Above 95% the schedd is overloaded. While the schedd does not answer, root gets \
            an estimate from the time budget.",
};

pub const SUBMIT_RATE: Metric = Metric {
    name: "submit_rate",
    label: "jobs submitted",
    unit: Unit::PerSecond,
    needs: READ_ACCESS,
    about: "Jobs submitted per second, from the increase of JobsSubmitted. It counts jobs and not \
            commands, so one `queue 200` adds 200.",
};

pub const SUBMIT_LATENCY: Metric = Metric {
    name: "submit_latency",
    label: "submit latency",
    unit: Unit::Seconds,
    needs: READ_ACCESS,
    about: "How long `condor_submit` takes from start to exit: the median of the real runs that \
            ended in the window. Seeing them needs root. They include this host's submits to any \
            schedd, but not the Python bindings, DAGMan's direct submits or other hosts. If no \
            run ended, this is the median of the last probe. Without root it is an estimate: the \
            time of condor-tune's own query, plus one fsync.",
};

pub const QUERY_LATENCY: Metric = Metric {
    name: "query_latency",
    label: "condor_q latency",
    unit: Unit::Seconds,
    needs: ROOT,
    about: "How long `condor_q` takes from start to exit: the median of the real runs that ended \
            in the window. They include this host's queries of any schedd, but not the Python \
            bindings or other hosts. A run that is piped into a pager lasts as long as the user \
            keeps reading.",
};

pub const LONGEST_STALL: Metric = Metric {
    name: "longest_stall",
    label: "longest stall",
    unit: Unit::Seconds,
    needs: ROOT,
    about: "The longest time for which the schedd stayed in one task and served no other client. \
            A stall that has not ended counts with its length so far. The real stall can be \
            longer, because the sampling cannot tell a file read from the end of a task. The mean \
            time of the schedd's slowest handler is shown instead if it is longer, or if \
            condor-tune does not run as root.",
};

pub const JOBS_AT_RISK: Metric = Metric {
    name: "jobs_at_risk",
    label: "jobs at risk",
    unit: Unit::Count,
    needs: NO_PRIVILEGE,
    about: "How many acknowledged jobs a power cut would lose now, by the value of CONDOR_FSYNC \
            that the schedd last reported. With fsync on and the queue on a disk, it is 0. On \
            tmpfs it is the whole queue. With fsync off, it is the jobs submitted within the \
            kernel's write-back delay, counted in the queue log; without root, the jobs of the \
            last 20 minutes are an upper bound. With fsync off, the whole queue is also at risk \
            for that delay after a compaction, except on ext4 with its default options.",
};

pub const LOG_CACHE_HIT_RATIO: Metric = Metric {
    name: "log_cache_hit_ratio",
    label: "log cache hits",
    unit: Unit::Ratio,
    needs: ROOT,
    about: "The share of the schedd's writes to job logs that found the file already open. \
            condor-tune reads submits, holds, releases and removals from the queue log, and \
            replays them through a model of the cache, which it corrects from the schedd's open \
            files. It needs no access to the job logs, so this works on any mount. Without root, \
            the figure comes from SchedLog at D_FULLDEBUG. HTCondor removed the cache after \
            25.5.1.",
};

pub const LOG_CACHE_HELD: Metric = Metric {
    name: "log_cache_held",
    label: "job logs held open",
    unit: Unit::Count,
    needs: ROOT,
    about: "How many job logs the schedd has open. It counts the files that the schedd has open \
            for appending, except for the schedd's own files.",
};

pub const LOG_CACHE_LIMIT: Metric = Metric {
    name: "log_cache_limit",
    label: "log cache limit",
    unit: Unit::Count,
    needs: NO_PRIVILEGE,
    about: "How many job logs the schedd may keep open: its value of USERLOG_FILE_CACHE_MAX. 0 \
            turns the cache off.",
};

pub const JOB_LOGS_IN_USE: Metric = Metric {
    name: "job_logs_in_use",
    label: "job logs in use",
    unit: Unit::Count,
    needs: ROOT,
    about: "How many different job logs had an event in the last 5 minutes, from the queue log. \
            If there are more than 20,000, or only the end of a large queue log was read, the \
            count is reported as cut short.",
};

pub const JOB_LOG_EVENT_RATE: Metric = Metric {
    name: "job_log_event_rate",
    label: "job-log events",
    unit: Unit::PerSecond,
    needs: ROOT,
    about: "How often the schedd writes to a job log, from the queue log, as for \
            `log_cache_hit_ratio`. Writes by shadows are not included.",
};

pub const JOB_LOG_OPEN_RATE: Metric = Metric {
    name: "job_log_open_rate",
    label: "job-log opens",
    unit: Unit::PerSecond,
    needs: ROOT,
    about: "How often the schedd opens a job log, from the queue log and a model of the cache, as \
            for `log_cache_hit_ratio`.",
};

pub const JOB_LOG_OPEN_LATENCY: Metric = Metric {
    name: "job_log_open_latency",
    label: "job-log open latency",
    unit: Unit::Seconds,
    needs: ROOT,
    about: "The mean time that the schedd takes to open a job log: the sampled time in those \
            opens, divided by their number.",
};

pub const JOB_LOG_BUSY: Metric = Metric {
    name: "job_log_busy",
    label: "time on job logs",
    unit: Unit::Ratio,
    needs: ROOT,
    about: "The share of the window that the schedd spent in system calls on job logs, sampled \
            from /proc/PID/syscall. Work that never blocks counts as CPU time instead.",
};

pub const AUTOCLUSTER_HIT_RATIO: Metric = Metric {
    name: "autocluster_hit_ratio",
    label: "autocluster hits",
    unit: Unit::Ratio,
    needs: READ_ACCESS,
    about: "The share of autocluster lookups that were hits: the increase of SCGetAutoCluster_hit \
            divided by the increase of SCGetAutoCluster. This cache is for matchmaking, not for \
            job logs.",
};

pub const SYNCS_PER_JOB: Metric = Metric {
    name: "syncs_per_job",
    label: "fsyncs per job",
    unit: Unit::Count,
    needs: READ_ACCESS,
    about: "The fsyncs in the window, divided by the number of jobs that were submitted, that \
            started or that exited, whichever is largest. A submit takes 1 fsync, and a vanilla \
            job takes about 6 from submit to exit.",
};

pub const DAEMON_LOG_LINE_RATE: Metric = Metric {
    name: "daemon_log_line_rate",
    label: "SchedLog lines",
    unit: Unit::PerSecond,
    needs: SCHEDD_LOG_ACCESS,
    about: "Lines appended to SchedLog per second. An interval in which the log was rotated is \
            left out.",
};

pub const DAEMON_LOG_GROWTH: Metric = Metric {
    name: "daemon_log_growth",
    label: "SchedLog growth",
    unit: Unit::BytesPerSecond,
    needs: SCHEDD_LOG_ACCESS,
    about: "Bytes appended to SchedLog per second. An interval in which the log was rotated is \
            left out.",
};

pub const DNS_BUSY: Metric = Metric {
    name: "dns_busy",
    label: "time in DNS",
    unit: Unit::Ratio,
    needs: READ_ACCESS,
    about: "The share of the window that the schedd spent looking up host names, from the \
            increase of DCNameResolveRuntime.",
};

pub const QUEUE_LOG_GROWTH: Metric = Metric {
    name: "queue_log_growth",
    label: "queue log growth",
    unit: Unit::BytesPerSecond,
    needs: ROOT,
    about: "Bytes appended to the queue log per second. An interval in which the log was \
            compacted is left out.",
};

pub const COMPACTION_STALL: Metric = Metric {
    name: "compaction_stall",
    label: "compaction stall",
    unit: Unit::Seconds,
    needs: READ_ACCESS,
    about: "The mean time of a compaction of the queue log since the schedd started, from \
            DCTimer_CleanJobQueue. The schedd serves no client during a compaction.",
};

pub const CPU: Metric = Metric {
    name: "cpu",
    label: "CPU",
    unit: Unit::Ratio,
    needs: NO_PRIVILEGE,
    about: "The schedd's own CPU time as a share of one core, from /proc. Shadows and query \
            workers are not included.",
};

pub const CPU_LIMIT: Metric = Metric {
    name: "cpu_limit",
    label: "CPU limit",
    unit: Unit::Ratio,
    needs: NO_PRIVILEGE,
    about: "The most CPU time that the schedd can use. That is one core, since the schedd has one \
            thread, or the quota of its cgroup if that is less. The schedd's child processes \
            share that quota.",
};

pub const CORE_WAIT: Metric = Metric {
    name: "core_wait",
    label: "waiting for a core",
    unit: Unit::Ratio,
    needs: NO_PRIVILEGE,
    about: "The share of the window in which the schedd was ready to run but had no CPU core, \
            from /proc/PID/schedstat.",
};

pub const MEMORY: Metric = Metric {
    name: "memory",
    label: "memory",
    unit: Unit::Bytes,
    needs: NO_PRIVILEGE,
    about: "The schedd's resident memory, from /proc.",
};

pub const MEMORY_LIMIT: Metric = Metric {
    name: "memory_limit",
    label: "memory limit",
    unit: Unit::Bytes,
    needs: NO_PRIVILEGE,
    about: "The memory limit of the schedd's cgroup. If the cgroup has no limit, this is the \
            host's memory.",
};

pub const DESCRIPTORS: Metric = Metric {
    name: "descriptors",
    label: "descriptors",
    unit: Unit::Count,
    needs: ROOT,
    about: "How many file descriptors the schedd has open, from /proc/PID/fd.",
};

pub const DESCRIPTOR_LIMIT: Metric = Metric {
    name: "descriptor_limit",
    label: "descriptor limit",
    unit: Unit::Count,
    needs: NO_PRIVILEGE,
    about: "How many file descriptors the schedd may have open: its soft limit, from \
            /proc/PID/limits.",
};

pub const IO_READ_RATE: Metric = Metric {
    name: "io_read_rate",
    label: "disk reads",
    unit: Unit::BytesPerSecond,
    needs: ROOT,
    about: "Bytes per second that the schedd reads from storage, from /proc/PID/io. The kernel \
            adds the total of a child process when the child exits, and leaves out some network \
            and FUSE filesystems.",
};

pub const IO_WRITE_RATE: Metric = Metric {
    name: "io_write_rate",
    label: "disk writes",
    unit: Unit::BytesPerSecond,
    needs: ROOT,
    about: "Bytes per second that the schedd writes to storage, in whole pages, from \
            /proc/PID/io. It has the same limits as `io_read_rate`.",
};

pub const CPU_PRESSURE: Metric = Metric {
    name: "cpu_pressure",
    label: "host CPU pressure",
    unit: Unit::Ratio,
    needs: NO_PRIVILEGE,
    about: "The share of the window in which some process on the host waited for a CPU core, from \
            /proc/pressure. Enterprise Linux has /proc/pressure only with psi=1 on the kernel's \
            command line.",
};

pub const IO_PRESSURE: Metric = Metric {
    name: "io_pressure",
    label: "host I/O pressure",
    unit: Unit::Ratio,
    needs: NO_PRIVILEGE,
    about: "The share of the window in which some process on the host waited for I/O. It has the \
            same source and limits as `cpu_pressure`.",
};

pub const MEMORY_PRESSURE: Metric = Metric {
    name: "memory_pressure",
    label: "host memory pressure",
    unit: Unit::Ratio,
    needs: NO_PRIVILEGE,
    about: "The share of the window in which some process on the host waited for memory. It has \
            the same source and limits as `cpu_pressure`.",
};

/// Every metric, in the order in which reports list them.
pub const ALL: &[&Metric] = &[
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
    &JOBS_IDLE,
    &JOBS_RUNNING,
    &JOBS_HELD,
    &JOBS_TRANSFERRING,
    &TRANSFERS_WAITING,
    &START_RATE,
    &EXIT_RATE,
    &TIME_TO_START,
    &AUTOCLUSTERS,
    &QUEUE_WALK_BUSY,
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
