//! The use of a resource that can run out.

use serde::{Deserialize, Serialize};

/// How much of a resource is in use, and how much there is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Supply {
    pub used: u64,
    pub total: u64,
}

impl Supply {
    pub fn free(self) -> u64 {
        self.total.saturating_sub(self.used)
    }
}
