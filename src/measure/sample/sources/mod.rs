//! Everything that a sample is read from.

pub mod daemon_logs;
pub mod dags;
pub mod exits;
pub mod halted_daemons;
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

/// In the order in which they are read. Each can use what those before it have found.
pub fn all() -> Vec<Box<dyn AnySource>> {
    vec![
        boxed::<query::Query>(),
        boxed::<process::ProcessUsage>(),
        boxed::<halted_daemons::HaltedDaemons>(),
        boxed::<pressure::HostPressure>(),
        boxed::<tool_runs::ToolTimer>(),
        boxed::<storage::Storage>(),
        boxed::<queue::QueueLog>(),
        boxed::<waits::WaitSource>(),
        boxed::<nfs::NfsStatistics>(),
        boxed::<daemon_logs::DaemonLogs>(),
        boxed::<exits::MasterLog>(),
        boxed::<dags::Dags>(),
        boxed::<neighbours::Neighbours>(),
    ]
}
