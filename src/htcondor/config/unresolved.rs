//! The error for a config value that cannot be worked out.

use std::fmt;

/// Why a config value cannot be worked out.
#[derive(Clone, Debug, PartialEq)]
pub struct Unresolved {
    pub cause: UnresolvedCause,
    /// The explanation for the user. It starts in lower case, to follow a colon.
    pub reason: String,
}

/// What an unresolved value means for HTCondor itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnresolvedCause {
    /// HTCondor has a value, but condor-tune cannot tell which.
    Unknown,
    /// A daemon that reads the value exits.
    Invalid,
    /// The macros form a cycle or grow without limit, which would hang a daemon.
    Runaway,
}

impl Unresolved {
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self {
            cause: UnresolvedCause::Unknown,
            reason: reason.into(),
        }
    }

    pub fn invalid(reason: impl Into<String>) -> Self {
        Self {
            cause: UnresolvedCause::Invalid,
            reason: reason.into(),
        }
    }
}

impl fmt::Display for Unresolved {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.reason)
    }
}

impl std::error::Error for Unresolved {}
