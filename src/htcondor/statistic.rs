//! The figures about jobs in a schedd's ad.

use strum::{IntoStaticStr, VariantArray};

/// One numeric attribute of the schedd's ad. A variant has the attribute's own name.
///
/// A name that starts with `Recent` covers about the last 20 minutes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
pub enum Statistic {
    // These are as old as the schedd's last count of its jobs.
    TotalIdleJobs,
    TotalHeldJobs,
    TotalSchedulerJobsIdle,
    TotalSchedulerJobsRunning,
    TotalLocalJobsIdle,
    TotalLocalJobsRunning,
    JobsUnmaterialized,
    NumJobStartsDelayed,
    NumPendingClaims,

    // These are up to TRANSFER_IO_REPORT_INTERVAL old, which is 10 s by default.
    TransferQueueNumUploading,
    TransferQueueNumDownloading,
    TransferQueueNumWaitingToUpload,
    TransferQueueNumWaitingToDownload,
    TransferQueueUploadWaitTime,
    TransferQueueDownloadWaitTime,
    FileTransferDiskThrottleLimit,
    #[strum(serialize = "FileTransferFileReadLoad_1m")]
    FileTransferFileReadLoad,
    #[strum(serialize = "FileTransferFileWriteLoad_1m")]
    FileTransferFileWriteLoad,

    // These are current.
    ShadowsRunning,
    MaxJobsRunning,
    Autoclusters,
    JobsAccumTimeToStart,
    RecentJobsExited,
    RecentJobsCompleted,
    RecentJobsAccumRunningTime,
    RecentJobsShouldRequeue,
    RecentJobsExitException,
    RecentJobsNotStarted,
    RecentJobsExecFailed,
    RecentJobsShouldHold,
    RecentShadowsRecycled,
    #[strum(serialize = "SCWalkJobQ_count_a_jobRuntime")]
    JobCountSeconds,
    #[strum(serialize = "SCBuildPrioRecRuntime")]
    PrioritySortSeconds,
}

impl Statistic {
    /// Returns the name of the attribute.
    pub fn attribute(self) -> &'static str {
        self.into()
    }
}
