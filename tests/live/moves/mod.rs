//! Moves of the queue log and of SPOOL.

mod failed_starts;
mod refusals;
mod successes;

use failed_starts::*;
use refusals::*;
use successes::*;

use crate::support::CommandOutput;
use crate::support::pool::Pool;

on_both_releases!(
    the_log_moves_and_comes_back_under_running_jobs,
    the_spool_moves_unless_jobs_hold_its_path,
    a_stopped_pool_can_be_moved,
    the_spool_moves_while_only_the_negotiator_runs,
    a_restart_needs_room_to_compact_the_log,
    unsafe_targets_are_refused,
    a_schedd_that_dies_or_opens_another_log_is_taken_back,
    a_way_back_that_fails_says_that_the_schedd_is_down,
    a_disk_that_drops_out_is_left_for_the_original,
    no_queue_goes_where_the_startd_would_delete_it,
    a_slow_start_is_left_alone,
    a_slow_stop_shows_progress,
    a_missing_directory_is_made_and_attributes_are_kept,
    one_of_two_schedds_moves_alone,
);

/// Moves the queue log to `fast/log` in the pool's directory.
fn move_the_log(pool: &Pool) -> CommandOutput {
    let log = pool.daemon_dir("fast") + "/log";
    pool.move_to("JOB_QUEUE_LOG", &log)
}
