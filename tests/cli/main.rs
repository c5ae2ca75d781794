//! Tests of the binary on a machine without HTCondor.

#[path = "../support/mod.rs"]
mod support;

mod checkouts;
mod config;
mod dashboard;
mod incidents;
mod mistakes;
mod profiles;
mod recordings;
mod settings;
