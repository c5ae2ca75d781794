//! Finds out why an HTCondor schedd is slow, and tunes it without losing jobs.
//!
//! The stable interface is the `condor-tune` command. The library offers only [`run`].

mod diagnose;
mod htcondor;
mod measure;
mod os;
mod tune;
mod ui;

pub use ui::cli::run;
