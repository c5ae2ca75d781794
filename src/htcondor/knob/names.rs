//! The names of the knobs that the code refers to, so that a misspelt name does not compile.

use std::fmt;
use std::ops::Deref;

/// The name of a knob that every snapshot of the config holds, and that rules can therefore read.
///
/// It dereferences to `str`, so `&knob::SPOOL` works wherever a name is taken as `&str`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KnobName(pub(super) &'static str);

impl KnobName {
    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

impl Deref for KnobName {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl fmt::Display for KnobName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.0)
    }
}

impl From<KnobName> for String {
    fn from(name: KnobName) -> Self {
        name.0.to_owned()
    }
}

impl PartialEq<KnobName> for &str {
    fn eq(&self, name: &KnobName) -> bool {
        *self == name.0
    }
}

impl PartialEq<&str> for KnobName {
    fn eq(&self, name: &&str) -> bool {
        self.0 == *name
    }
}

impl PartialEq<KnobName> for String {
    fn eq(&self, name: &KnobName) -> bool {
        self == name.0
    }
}

/// Says whether `name`, which may come from a user, is one of these knobs.
pub fn is_one_of(name: &str, knobs: &[KnobName]) -> bool {
    knobs.iter().any(|knob| name == *knob)
}

/// Makes a [`KnobName`] constant of each name, and a list of them all.
macro_rules! knob_names {
    ($(#[$about:meta])* $list:ident: $($name:ident,)+) => {
        $(pub const $name: KnobName = KnobName(stringify!($name));)+

        $(#[$about])*
        pub const $list: &[KnobName] = &[$($name),+];
    };
}

/// Makes a `&str` constant of each name. A snapshot does not hold these knobs, so they can be read
/// only from the whole config.
macro_rules! other_names {
    ($($name:ident,)+) => {
        $(pub const $name: &str = stringify!($name);)+

        #[cfg(test)]
        const OTHER_NAMES: &[&str] = &[$($name),+];
    };
}

knob_names! {
    /// The knobs of `assets/knobs.toml` that the code names. Add one here to use it in a rule.
    #[cfg(test)]
    FROM_THE_CATALOGUE:
    ALL_DEBUG,
    ALTERNATE_JOB_SPOOL,
    CONDOR_FSYNC,
    CREATE_LOCKS_ON_LOCAL_DISK,
    CURB_MATCHMAKING,
    DAGMAN_ABORT_DUPLICATES,
    DAGMAN_DEFAULT_NODE_LOG,
    DAGMAN_LOG_ON_NFS_IS_ERROR,
    DAGMAN_MAX_JOBS_IDLE,
    DAGMAN_MAX_POST_SCRIPTS,
    DAGMAN_MAX_PRE_SCRIPTS,
    DAGMAN_MAX_SUBMITS_PER_INTERVAL,
    DAGMAN_SUBMIT_DELAY,
    DAGMAN_USER_LOG_SCAN_INTERVAL,
    DAGMAN_USE_DIRECT_SUBMIT,
    ENABLE_CLASSAD_CACHING,
    ENABLE_HISTORY_ROTATION,
    ENABLE_USERLOG_FSYNC,
    ENABLE_USERLOG_LOCKING,
    EVENT_LOG,
    EVENT_LOG_FSYNC,
    EVENT_LOG_LOCKING,
    EVENT_LOG_MAX_SIZE,
    FILE_TRANSFER_DISK_LOAD_THROTTLE,
    HISTORY,
    HISTORY_HELPER_MAX_HISTORY,
    JOB_QUEUE_LOG,
    JOB_START_COUNT,
    JOB_START_DELAY,
    JOB_TRANSFORM_NAMES,
    LOCAL_DISK_LOCK_DIR,
    MAX_CONCURRENT_DOWNLOADS,
    MAX_CONCURRENT_UPLOADS,
    MAX_CONCURRENT_UPLOADS_PER_USER,
    MAX_DEFAULT_LOG,
    MAX_EVENT_LOG,
    MAX_HISTORY_LOG,
    MAX_HISTORY_ROTATIONS,
    MAX_JOBS_PER_OWNER,
    MAX_JOBS_PER_SUBMISSION,
    MAX_JOBS_RUNNING,
    MAX_JOBS_SUBMITTED,
    MAX_MATERIALIZED_JOBS_PER_CLUSTER,
    MAX_NEXT_JOB_START_DELAY,
    MAX_PENDING_STARTD_CONTACTS,
    MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER,
    MAX_SCHEDD_LOG,
    MAX_TRANSFER_INPUT_MB,
    MAX_TRANSFER_OUTPUT_MB,
    MAX_TRANSFER_QUEUE_AGE,
    PASSWD_CACHE_REFRESH,
    PERIODIC_EXPR_TIMESLICE,
    PER_JOB_HISTORY_DIR,
    QUEUE_CLEAN_INTERVAL,
    REMOVE_SIGNIFICANT_ATTRIBUTES,
    RESERVED_SWAP,
    SCHEDD_ALLOW_LATE_MATERIALIZE,
    SCHEDD_DAEMON_HISTORY,
    SCHEDD_DEBUG,
    SCHEDD_LOCK,
    SCHEDD_LOG_KEEP_OPEN,
    SCHEDD_MAX_FILE_DESCRIPTORS,
    SCHEDD_MIN_INTERVAL,
    SCHEDD_QUERY_WORKERS,
    SHADOW_DEBUG,
    SHADOW_LAZY_QUEUE_UPDATE,
    SHADOW_LOCK,
    SHADOW_LOG_KEEP_OPEN,
    SHADOW_WORKLIFE,
    SPOOL,
    START_LOCAL_UNIVERSE,
    START_SCHEDULER_UNIVERSE,
    START_VANILLA_UNIVERSE,
    SUBMIT_REQUIREMENT_NAMES,
    SUBMIT_SEND_RESCHEDULE,
    SUBMIT_SKIP_FILECHECKS,
    SYSTEM_MAX_RELEASES,
    USERLOG_FILE_CACHE_CLEAR_INTERVAL,
    USERLOG_FILE_CACHE_MAX,
}

knob_names! {
    /// Knobs that are not for tuning, but that every snapshot holds. They say where the daemons'
    /// files are.
    ALSO_IN_SNAPSHOTS:
    LOG,
    SCHEDD_LOG,
    SHADOW_LOG,
    MASTER_LOG,
    SCHEDD_ADDRESS_FILE,
    SCHEDD_DAEMON_AD_FILE,
}

other_names! {
    ALLOW_READ,
    ALLOW_WRITE,
    BIN,
    CONDOR_IDS,
    DAEMON_LIST,
    ENABLE_PERSISTENT_CONFIG,
    EXECUTE,
    LIB,
    LIBEXEC,
    LOCAL_CONFIG_DIR,
    LOCAL_CONFIG_DIR_EXCLUDE_REGEXP,
    LOCAL_CONFIG_FILE,
    LOCAL_DIR,
    MASTER_ADDRESS_FILE,
    MASTER_HA_LIST,
    PERSISTENT_CONFIG_DIR,
    RELEASE_DIR,
    REQUIRE_LOCAL_CONFIG_FILE,
    RUNTIME_CONFIG_ADMIN,
    SBIN,
    SYSTEM_VALID_SPOOL_FILES,
    USER_CONFIG_FILE,
    VALID_SPOOL_FILES,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::htcondor::knob::find;

    #[test]
    fn the_catalogue_has_each_knob_that_is_said_to_be_in_it() {
        for name in FROM_THE_CATALOGUE {
            assert!(find(name).is_some(), "{name} is not in assets/knobs.toml");
        }
    }

    #[test]
    fn the_other_names_are_known_to_htcondor() {
        // HTCondor's table of knobs leaves this one out.
        let not_in_table = [CONDOR_IDS];
        let known = concat!(
            include_str!("../../../assets/builtin-names.txt"),
            include_str!("../../../assets/templates.txt")
        );
        let in_snapshots = ALSO_IN_SNAPSHOTS.iter().map(|name| name.as_str());
        for name in in_snapshots.chain(OTHER_NAMES.iter().copied()) {
            if not_in_table.contains(&name) {
                continue;
            }
            let is_known = known.split_whitespace().any(|word| word == name);
            assert!(is_known, "{name}");
        }
    }
}
