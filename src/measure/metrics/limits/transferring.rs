//! The limits on transferring the jobs' files.

use super::{LimitInputs, LimitUse};
use crate::htcondor::limit::Limit;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::htcondor::statistic::Statistic;
use crate::htcondor::{Counters, hold_reason, knob, limit};
use crate::measure::metrics::counter_span::CounterOf;
use crate::os::units;

const SOURCE: &str = "the transfer queue";
/// A queue is backed up once a transfer has waited this long, or as many wait as may run.
const LONG_WAIT_SECONDS: f64 = 10.0;

/// One of the transfer queue's limits, and its figures in the schedd's ad.
struct QueueLimit {
    limit: &'static Limit,
    active: CounterOf,
    waiting: CounterOf,
    longest_wait: CounterOf,
}

const UPLOADS: QueueLimit = QueueLimit {
    limit: &limit::UPLOADS,
    active: |ad| ad.get(Statistic::TransferQueueNumUploading),
    waiting: |ad| ad.get(Statistic::TransferQueueNumWaitingToUpload),
    longest_wait: |ad| ad.get(Statistic::TransferQueueUploadWaitTime),
};

const DOWNLOADS: QueueLimit = QueueLimit {
    limit: &limit::DOWNLOADS,
    active: |ad| ad.get(Statistic::TransferQueueNumDownloading),
    waiting: |ad| ad.get(Statistic::TransferQueueNumWaitingToDownload),
    longest_wait: |ad| ad.get(Statistic::TransferQueueDownloadWaitTime),
};

const BOTH_WAYS: QueueLimit = QueueLimit {
    limit: &limit::DISK_THROTTLE,
    active: |ad| Some((UPLOADS.active)(ad)? + (DOWNLOADS.active)(ad)?),
    waiting: Counters::transfers_waiting,
    longest_wait: |ad| Some((UPLOADS.longest_wait)(ad)?.max((DOWNLOADS.longest_wait)(ad)?)),
};

pub fn uses(inputs: &LimitInputs) -> Vec<LimitUse> {
    let mut uses = Vec::new();
    for queue in [UPLOADS, DOWNLOADS] {
        if let Some(allowed) = inputs.setting(queue.limit)
            && allowed > 0.0
        {
            uses.push(queue_use(inputs, &queue, allowed));
        }
    }

    // The throttle allows only as many as have run so far, so it is full whenever another limit is.
    if !uses.iter().any(LimitUse::is_reached) {
        uses.extend(disk_throttle(inputs));
    }
    uses.extend(size(
        inputs,
        &limit::INPUT_SIZE,
        hold_reason::INPUT_TOO_LARGE,
    ));
    uses.extend(size(
        inputs,
        &limit::OUTPUT_SIZE,
        hold_reason::OUTPUT_TOO_LARGE,
    ));
    uses
}

fn queue_use(inputs: &LimitInputs, queue: &QueueLimit, allowed: f64) -> LimitUse {
    let statistics = inputs.jobs.statistics;
    let used = statistics.now(SOURCE, queue.active);
    let mut limit_use = LimitUse::counted(queue.limit, used, allowed);

    let waiting = statistics.latest(queue.waiting).unwrap_or(0.0);
    let seconds = statistics.latest(queue.longest_wait).unwrap_or(0.0);
    let is_backed_up = waiting >= allowed || seconds >= LONG_WAIT_SECONDS;
    if !limit_use.is_full() || !is_backed_up {
        return limit_use;
    }

    limit_use.holds_back(waiting);
    let wait = units::age(seconds);
    limit_use
        .evidence
        .push(format!("The longest has waited {wait}."));
    if let Ok(load) = statistics.latest(disk_load) {
        limit_use.evidence.push(format!(
            "Over the last minute, the transfers had a disk load of {}.",
            units::number(load)
        ));
    }
    // The queue log does not tell a transfer that waits from one that runs.
    if let Ok(breakdown) = inputs.jobs.breakdown()
        && let Some((user, jobs)) = breakdown.users_in(JobGroup::Transferring).first()
    {
        limit_use.evidence.push(format!(
            "{user} has the most transfers that run or wait: {jobs}."
        ));
    }
    limit_use
}

/// Returns the mean number of transfers that wait for a disk.
fn disk_load(ad: &Counters) -> Option<f64> {
    let reading = ad.get(Statistic::FileTransferFileReadLoad)?;
    Some(reading + ad.get(Statistic::FileTransferFileWriteLoad)?)
}

fn disk_throttle(inputs: &LimitInputs) -> Option<LimitUse> {
    inputs
        .knob_values
        .text(knob::FILE_TRANSFER_DISK_LOAD_THROTTLE)?;
    let allowed = inputs
        .jobs
        .statistics
        .latest(|ad| ad.get(Statistic::FileTransferDiskThrottleLimit));
    // It is 0 until the first transfer.
    let allowed = allowed.ok().filter(|allowed| *allowed > 0.0)?;
    Some(queue_use(inputs, &BOTH_WAYS, allowed))
}

/// Describes a limit on the size of a job's files, if the site sets one.
fn size(inputs: &LimitInputs, limit: &'static Limit, hold_code: u8) -> Option<LimitUse> {
    let setting = inputs.knob_values.text(limit.knob?)?;
    if setting.starts_with('-') {
        return None;
    }
    let held = inputs.jobs.breakdown().ok()?.held_by_code.get(&hold_code);
    let mut limit_use = LimitUse::condition(limit);
    limit_use.holds_back(held.map_or(0.0, |jobs| *jobs as f64));
    Some(limit_use)
}
