//! Who decides whether the timing goes on.

use std::fmt;

use anyhow::Result;

use crate::os::progress::Progress;

/// Is asked throughout a round whether it may go on.
pub trait Supervisor: Sync {
    /// Fails with [`Stopped`] if the round must end now. It must be quick.
    fn check(&self) -> Result<()>;

    /// Does the same before a piece of work begins, and may first wait for a better moment.
    fn wait_for_turn(&self) -> Result<()> {
        self.check()
    }
}

/// The error with which all timing ends early. Any other error concerns one workload or one config.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stopped {
    Interrupted,
    OutOfTime,
    WriteLimit,
}

impl fmt::Display for Stopped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Interrupted => "interrupted",
            Self::OutOfTime => "the time is up",
            Self::WriteLimit => "the limit on writes is reached",
        })
    }
}

impl std::error::Error for Stopped {}

impl Supervisor for Progress {
    fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Stopped::Interrupted.into());
        }
        Ok(())
    }
}
