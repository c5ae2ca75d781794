//! Profiles, trials and searches on throwaway schedds, and changes to the real one that can be undone.

pub mod change;
pub mod effect;
pub mod optimize;
pub mod profile;
pub mod sandbox;
pub mod trial;
