//! Results as people and programs read them. The commands and the dashboard show the same pages.

pub mod annotations;
mod cell;
pub mod changes;
pub mod check;
pub mod effect;
pub mod explain;
pub mod export;
pub mod findings;
pub mod fleet;
mod glossary;
pub mod incidents;
pub mod jobs;
pub mod json;
pub mod knob_values;
pub mod ladder;
mod layout;
#[cfg(test)]
mod manual;
mod page;
pub mod probes;
pub mod profiles;
pub mod prometheus;
pub mod readings;
pub mod risk;
pub mod status;
pub mod storage;
mod theme;
pub mod time;
pub mod trial;

pub use cell::{Cell, Tone};
pub use page::{Page, PageElement};
pub use theme::{Characters, Theme};

/// Stands for the value of a knob that has none.
pub const UNSET: &str = "(unset)";
/// Stands for a figure that is not available.
pub const NOT_AVAILABLE: &str = "n/a";
/// Stands for what cannot be seen of a schedd on another host.
pub const ONLY_ON_THE_SCHEDDS_HOST: &str = "This can be seen only on the schedd's host.";
