//! Tests against real HTCondor daemons. `scripts/test-live` runs them.

#[path = "../support/mod.rs"]
mod support;

/// Makes two tests, `NAME::on_23_9` and `NAME::on_25_14`, out of each function that takes the
/// release as its argument.
macro_rules! on_both_releases {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use crate::support::pool::{NEW, OLD};

            #[test]
            #[ignore = "needs HTCondor: run scripts/test-live"]
            fn on_23_9() {
                super::$name(OLD);
            }

            #[test]
            #[ignore = "needs HTCondor: run scripts/test-live"]
            fn on_25_14() {
                super::$name(NEW);
            }
        }
    )+};
}

mod advice;
mod apply;
mod blocked;
mod catalogue;
mod check;
mod consumers;
mod dashboard;
mod down;
mod edits;
mod faults;
mod fleet;
mod guards;
mod hangs;
mod host;
mod job_counts;
mod limits;
mod local_logs;
mod messages;
mod mistyped;
mod model;
mod moves;
mod optimize;
mod placement;
mod power_cut;
mod probes;
mod reader;
mod recordings;
mod scenarios;
mod status;
mod store;
mod trial;
mod trouble;
mod verdicts;
mod verify;
mod waste;
