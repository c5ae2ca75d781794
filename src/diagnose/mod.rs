//! Findings about a schedd, made from its figures and its config.

pub mod advice;
pub mod check;
pub mod finding;
