//! The rules of `advise`. Each file is named after the id of its rule.

pub mod busy_host;
pub mod caches;
pub mod crashes;
pub mod daemon_log;
pub mod disk_space;
pub mod event_log;
pub mod job_logs;
pub mod little_load;
pub mod near_a_limit;
pub mod needless_risk;
pub mod no_answer;
pub mod other_host;
pub mod overload;
pub mod periodic_expressions;
pub mod queue_syncs;
pub mod recurring_errors;
pub mod refused_submits;
pub mod slow_dags;
pub mod spool_in_memory;
pub mod storm;
pub mod stuck_daemon;
pub mod submit_tool;
pub mod syncs_per_job;
