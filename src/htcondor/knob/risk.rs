//! How much a change to the config can cause to be lost.

use serde::{Deserialize, Serialize};

/// What can be lost after a change that was safe before it, from the least to the most.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Risk {
    /// Nothing that was safe before
    #[default]
    None,
    /// The last events in job logs, in a power cut
    Events,
    /// Acknowledged submits and removals, in a power cut
    RecentJobs,
    /// The whole queue, on any reboot
    Queue,
}

impl Risk {
    /// Says what can be lost, in whole sentences.
    pub fn loss(self) -> &'static str {
        match self {
            Self::None => "Nothing that was safe before can be lost.",
            Self::Events => {
                "A power cut can lose the last events of job logs. The jobs themselves are kept."
            }
            Self::RecentJobs => {
                "A power cut can lose acknowledged submits and removals, and their cluster ids are \
                 then used again. On some filesystems, such as XFS, a power cut just after a \
                 compaction loses the whole queue."
            }
            Self::Queue => "Any reboot loses the whole queue.",
        }
    }
}
