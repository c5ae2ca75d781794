use std::fmt;

use serde::{Deserialize, Serialize};

/// What a change newly puts at stake, in rising order.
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
)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    /// Nothing that was safe before
    #[default]
    None,
    /// The last job-log events, on power loss
    Events,
    /// Acknowledged submits and removals, on power loss
    RecentJobs,
    /// The whole queue, on any reboot
    Queue,
}

impl Risk {
    pub fn loss(self) -> &'static str {
        match self {
            Self::None => "Nothing that was safe before can be lost.",
            Self::Events => {
                "A power loss can drop the last events of job logs. The jobs themselves are kept."
            }
            Self::RecentJobs => {
                "A power loss can drop acknowledged submits and removals, and their cluster ids \
                 are then used again. On some file systems, such as XFS, one just after a \
                 compaction takes the whole queue."
            }
            Self::Queue => "Any reboot loses the whole queue.",
        }
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::None => "none",
            Self::Events => "events",
            Self::RecentJobs => "recent-jobs",
            Self::Queue => "queue",
        })
    }
}
