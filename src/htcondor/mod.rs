//! HTCondor: its releases, knobs, config language, tools and files.

mod address;
pub mod classad;
pub mod config;
mod counters;
pub mod daemon_history;
pub mod daemon_log;
pub mod debug_flags;
pub mod durability;
pub mod handler;
pub mod hold_reason;
pub mod knob;
pub mod known_faults;
pub mod limit;
pub mod placement;
pub mod queue_log;
pub mod release;
pub mod site;
pub mod slow_logs;
pub mod start_condition;
pub mod statistic;
mod tools;
pub mod usage;

pub use address::Address;
pub use counters::{Counters, TimedCount};
pub use tools::{
    AdvertisedSchedd, ConfigSummary, DumpEntry, ExpandedValues, Tools, is_refused, is_timeout,
    run_checked,
};
