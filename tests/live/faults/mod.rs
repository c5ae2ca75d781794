//! Kills `apply` at every step, or fills the disk at every write, and checks that no job is lost.
//! strace injects the faults from outside.

mod every_step;
mod recovery;
mod repeated_change;

use every_step::*;
use recovery::*;

on_both_releases!(
    a_move_of_the_log_survives_a_kill_at_every_step,
    a_move_of_the_log_survives_a_power_cut_at_every_step,
    a_move_of_the_log_survives_a_full_disk_at_every_write,
    a_move_of_the_spool_survives_a_power_cut_at_every_step,
    a_copy_that_fails_or_is_killed_leaves_the_schedd_on_the_original,
    a_plain_change_survives_a_kill_at_every_step,
    recovery_starts_the_schedd_and_rollback_goes_no_further,
    a_schedd_that_starts_in_the_middle_keeps_its_jobs,
    a_way_back_that_fails_starts_no_schedd_on_the_stale_copy,
    two_queues_that_diverged_raise_an_alarm,
    an_old_log_that_is_gone_does_not_keep_the_schedd_down,
    a_rollback_that_only_recovers_is_not_to_be_repeated,
    an_interruption_leaves_the_schedd_running,
    with_the_daemons_stopped_every_step_can_be_recovered,
    a_disk_that_does_not_come_back_retires_nothing,
    a_switch_that_was_taken_back_by_hand_keeps_the_jobs_since,
);
