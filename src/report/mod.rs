//! Results as people and programs read them. The commands and the dashboard show the same pages.

pub mod changes;
pub mod explain;
pub mod export;
pub mod findings;
pub mod fleet;
pub mod json;
mod look;
#[cfg(test)]
mod manual;
mod page;
pub mod probes;
pub mod profiles;
pub mod prometheus;
pub mod settings;
pub mod status;
pub mod time;
pub mod trial;

pub use look::Look;
pub use page::{Cell, Page, Tone};
