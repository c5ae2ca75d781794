//! The rules of `check`. Each file is named after the id of its rule.
//!
//! A rule has an `ABOUT` and a `check` function, and is listed in [`RULES`].

mod bad_value;
mod cancelled_knob;
mod changed_default;
pub mod fatal_value;
mod ignored_knob;
mod live_backup;
mod local_job_logs;
mod misspelt_knob;
mod overridden;
pub mod preen_deletes_queue;
mod queue_left_behind;
mod queue_log_mismatch;
mod queue_storage;
mod release_fault;
mod startd_deletes_queue;
mod syntax;
pub mod unrendered_template;
mod unresolved;
pub mod unusable_path;
mod upgrade_trap;

use super::{Checker, gaps};
use crate::diagnose::finding::{About, Finding};

/// A rule's description, and the function that applies the rule.
type Rule = (&'static About, fn(&Checker) -> Vec<Finding>);

/// Findings of equal severity are reported in this order.
pub const RULES: &[Rule] = &[
    (&unrendered_template::ABOUT, unrendered_template::check),
    (&gaps::ABOUT, |checker| gaps::find(checker.config)),
    (&syntax::ABOUT, syntax::check),
    (&queue_log_mismatch::ABOUT, queue_log_mismatch::check),
    (&queue_left_behind::ABOUT, queue_left_behind::check),
    (&fatal_value::ABOUT, fatal_value::check),
    (&preen_deletes_queue::ABOUT, preen_deletes_queue::check),
    (&startd_deletes_queue::ABOUT, startd_deletes_queue::check),
    (&unusable_path::ABOUT, unusable_path::check),
    (&local_job_logs::ABOUT, local_job_logs::check),
    (&queue_storage::ABOUT, queue_storage::check),
    (&live_backup::ABOUT, live_backup::check),
    (&bad_value::ABOUT, bad_value::check),
    (&upgrade_trap::ABOUT, upgrade_trap::check),
    (&misspelt_knob::ABOUT, misspelt_knob::check),
    (&ignored_knob::ABOUT, ignored_knob::check),
    (&overridden::ABOUT, overridden::check),
    (&cancelled_knob::ABOUT, cancelled_knob::check),
    (&release_fault::ABOUT, release_fault::check),
    (&changed_default::ABOUT, changed_default::check),
    (&unresolved::ABOUT, unresolved::check),
];
