//! Finds out why an HTCondor schedd is slow, and tunes it without losing jobs.
//!
//! The stable interface is the `condor-tune` command. The library offers only [`run`].

mod advice;
mod change;
mod check;
mod classad;
mod cli;
mod condor;
mod config;
mod durability;
mod finding;
mod fleet;
mod host;
mod knob;
mod metrics;
mod placement;
mod preferences;
mod probe;
mod profile;
mod release;
mod report;
mod sample;
mod sandbox;
mod site;
mod sys;
mod text;
mod trial;
mod tui;
mod units;
mod watch;

pub use cli::run;
