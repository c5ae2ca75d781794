//! What people and scripts see: the commands, the dashboard, reports and exports.

pub mod cli;
mod document;
pub mod report;
pub mod settings;
mod times;
pub mod tui;
