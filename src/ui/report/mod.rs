//! Results as people and programs read them. The commands and the dashboard show the same pages.

pub mod changes;
pub mod explain;
pub mod export;
pub mod findings;
pub mod fleet;
pub mod json;
pub mod knob_values;
#[cfg(test)]
mod manual;
mod page;
pub mod probes;
pub mod profiles;
pub mod prometheus;
pub mod status;
mod theme;
pub mod time;
pub mod trial;

pub use page::{Cell, Page, Tone};
pub use theme::Theme;
