//! What people and scripts see: the commands, the dashboard, reports and exports.

pub mod cli;
pub mod preferences;
pub mod report;
pub mod tui;
