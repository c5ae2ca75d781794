//! The sources that a sample is read from. [`Source`](super::source::Source) explains how to add
//! one.

pub mod autoclusters;
pub mod capacity;
pub mod daemon_logs;
pub mod dags;
pub mod exits;
pub mod halted_daemons;
mod last_count;
pub mod neighbours;
pub mod nfs;
pub mod pressure;
mod process;
mod query;
pub mod queue;
pub mod storage;
pub mod tool_runs;
pub mod waits;

use super::source::{AnySource, boxed};

/// Makes all sources, in the order in which they are read.
///
/// A source can use what the sources before it have found. The comments say which ones do.
pub fn all() -> Vec<Box<dyn AnySource>> {
    vec![
        // This is first, so that the others use the knob values that the schedd reports.
        boxed::<query::QuerySource>(),
        boxed::<process::ProcessSource>(),
        boxed::<halted_daemons::HaltedDaemonSource>(),
        boxed::<pressure::PressureSource>(),
        boxed::<capacity::CapacitySource>(),
        boxed::<last_count::LastCountSource>(),
        boxed::<tool_runs::ToolRunSource>(),
        boxed::<storage::StorageSource>(),
        // This uses the counters and the storage.
        boxed::<queue::QueueLogSource>(),
        // This uses the known queue.
        boxed::<waits::WaitSource>(),
        // This uses the storage and the waits.
        boxed::<nfs::NfsSource>(),
        // This uses the known queue.
        boxed::<daemon_logs::DaemonLogSource>(),
        // This uses the schedd's state.
        boxed::<exits::ExitSource>(),
        // This uses the queue's activity and the known queue.
        boxed::<dags::DagSource>(),
        // This uses the counters, the queue's activity and the known queue.
        boxed::<autoclusters::AutoclusterSource>(),
        // This uses the process, the pressure and the waits.
        boxed::<neighbours::NeighbourSource>(),
    ]
}
