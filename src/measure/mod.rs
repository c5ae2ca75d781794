//! Measuring a schedd: sources fill a sample, and pure functions turn samples into figures.

pub mod fleet;
pub mod metrics;
pub mod probe;
pub mod replay;
pub mod sample;
pub mod store;
pub mod watch;
