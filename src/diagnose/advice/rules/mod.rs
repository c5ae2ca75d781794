//! The rules of `advise`. Each file is named after the id of its rule.
//!
//! A main rule has an `ABOUT` and a `diagnose` function, and is listed in [`RULES`]. A fallback
//! rule has an `ABOUT` and an `explain` function, and is listed in `advice::fallback`.

mod busy_host;
mod caches;
mod crashes;
mod daemon_log;
mod dag_scripts;
mod disk_space;
mod event_log;
mod history_queries;
mod idle_jobs;
mod job_churn;
mod job_logs;
mod kernel_limits;
mod large_job_ads;
mod limit_reached;
mod little_load;
pub mod long_stall;
mod many_autoclusters;
mod near_a_limit;
mod needless_risk;
mod no_answer;
mod other_host;
mod overload;
mod periodic_expressions;
mod queue_syncs;
mod queue_walks;
mod recurring_errors;
mod refused_submits;
mod short_jobs;
pub mod slow_client;
mod slow_dags;
pub mod slow_dns;
pub mod slow_files;
pub mod slow_helpers;
mod spool_in_memory;
mod storm;
mod stuck_daemon;
mod submit_tool;
mod syncs_per_job;
pub mod unseen_waits;

pub use daemon_log::remove_verbose_flags;

use super::{Diagnosis, Evidence};
use crate::diagnose::finding::About;

/// A rule's description, and the function that applies the rule.
type Rule = (&'static About, fn(&Evidence) -> Vec<Diagnosis>);

/// The main rules. Findings of equal severity and share are reported in this order.
pub const RULES: &[Rule] = &[
    (&busy_host::ABOUT, busy_host::diagnose),
    (&queue_syncs::ABOUT, queue_syncs::diagnose),
    (&job_logs::ABOUT, job_logs::diagnose),
    (&event_log::ABOUT, event_log::diagnose),
    (&daemon_log::ABOUT, daemon_log::diagnose),
    (&syncs_per_job::ABOUT, syncs_per_job::diagnose),
    (&storm::ABOUT, storm::diagnose),
    (&periodic_expressions::ABOUT, periodic_expressions::diagnose),
    (&overload::ABOUT, overload::diagnose),
    (&limit_reached::ABOUT, limit_reached::diagnose),
    (&many_autoclusters::ABOUT, many_autoclusters::diagnose),
    (&job_churn::ABOUT, job_churn::diagnose),
    (&short_jobs::ABOUT, short_jobs::diagnose),
    (&large_job_ads::ABOUT, large_job_ads::diagnose),
    (&queue_walks::ABOUT, queue_walks::diagnose),
    (&history_queries::ABOUT, history_queries::diagnose),
    (&dag_scripts::ABOUT, dag_scripts::diagnose),
    (&needless_risk::ABOUT, needless_risk::diagnose),
    (&spool_in_memory::ABOUT, spool_in_memory::diagnose),
    (&disk_space::ABOUT, disk_space::diagnose),
    (&near_a_limit::ABOUT, near_a_limit::diagnose),
    (&kernel_limits::ABOUT, kernel_limits::diagnose),
    (&refused_submits::ABOUT, refused_submits::diagnose),
    (&recurring_errors::ABOUT, recurring_errors::diagnose),
    (&submit_tool::ABOUT, submit_tool::diagnose),
    (&slow_dags::ABOUT, slow_dags::diagnose),
    (&caches::ABOUT, caches::diagnose),
    (&no_answer::ABOUT, no_answer::diagnose),
    (&stuck_daemon::ABOUT, stuck_daemon::diagnose),
    (&crashes::ABOUT, crashes::diagnose),
    (&other_host::ABOUT, other_host::diagnose),
    (&idle_jobs::ABOUT, idle_jobs::diagnose),
    (&little_load::ABOUT, little_load::diagnose),
];
