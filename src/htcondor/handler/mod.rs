//! The names under which a schedd reports the time that it spent in each of its handlers.

mod plain_names;

pub use plain_names::plain_name;
use strum::VariantArray;

/// What makes a handler run. A handler's name starts with this, as in `Timer_CleanJobQueue`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub enum HandlerKind {
    Command,
    Timer,
    Socket,
    Signal,
    Pipe,
}

impl HandlerKind {
    /// Reads the kind from a handler's name. It returns `None` if `name` is not the name of a
    /// handler.
    pub fn of(name: &str) -> Option<Self> {
        let (kind, _) = name.split_once('_')?;
        kind.parse().ok()
    }
}

/// The handlers that the code asks about. A schedd has many more, and they differ by release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, VariantArray)]
pub enum Handler {
    /// `condor_q`, without authentication.
    #[strum(serialize = "Command_QUERY_JOB_ADS")]
    QueryJobs,
    #[strum(serialize = "Command_QUERY_JOB_ADS_WITH_AUTH")]
    QueryJobsWithAuth,
    #[strum(serialize = "Command_QUERY_SCHEDD_HISTORY")]
    QueryHistory,
    #[strum(serialize = "Command_QMGMT_READ_CMD")]
    ReadQueue,
    /// A session that may change the queue: a submit, an edit, or a shadow's update.
    #[strum(serialize = "Command_QMGMT_WRITE_CMD")]
    WriteQueue,
    /// `condor_rm`, `condor_hold` and similar commands.
    #[strum(serialize = "Command_ACT_ON_JOBS")]
    ActOnJobs,
    #[strum(serialize = "Command_NEGOTIATE")]
    Negotiate,
    #[strum(serialize = "Command_RESCHEDULE")]
    Reschedule,
    #[strum(serialize = "Command_DC_RECONFIG_FULL")]
    Reconfig,
    /// A reconfig by signal, which is how the master passes one on.
    #[strum(serialize = "Signal_handle_dc_sighup")]
    Sighup,
    #[strum(serialize = "Timer_CleanJobQueue")]
    CompactQueueLog,
}

impl Handler {
    /// Returns the handler's name in the schedd's ad, without the `DC` in front.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_of_a_name_tells_the_kind() {
        assert_eq!(HandlerKind::of("Timer_timeout"), Some(HandlerKind::Timer));
        assert_eq!(HandlerKind::of("PipeRuntime"), None);
        for handler in Handler::VARIANTS {
            assert!(HandlerKind::of(handler.name()).is_some(), "{handler:?}");
        }
    }
}
