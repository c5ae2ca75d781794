//! Tests of the binary on a machine without HTCondor.

#[path = "../support/mod.rs"]
mod support;

mod config;
mod dashboard;
mod incidents;
mod profiles;
mod recordings;
mod settings;
