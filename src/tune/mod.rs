//! Profiles, trials on a throwaway schedd, and changes to the real one that can be undone.

pub mod change;
pub mod effect;
pub mod profile;
pub mod sandbox;
pub mod trial;
