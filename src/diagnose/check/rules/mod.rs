//! The rules of `check`. Each file is named after the id of its rule.

pub mod cancelled_knob;
pub mod changed_default;
pub mod fatal_value;
pub mod ignored_knob;
pub mod live_backup;
pub mod misspelt_knob;
pub mod overridden;
pub mod preen_deletes_queue;
pub mod queue_left_behind;
pub mod queue_log_mismatch;
pub mod queue_storage;
pub mod release_fault;
pub mod startd_deletes_queue;
pub mod syntax;
pub mod unresolved;
pub mod unusable_path;
