//! The config lines that keep throwaway daemons away from real files, hosts and users.

/// The slots of a throwaway pool.
pub const SLOTS: usize = 8;

/// These lines come after the site's values, so that none of those overrides them. Only the
/// schedd's own account can reach `FS_LOCAL_DIR`, so no other account can authenticate.
pub const LINES: &str = "\
LOCAL_CONFIG_DIR =
LOCAL_CONFIG_FILE =
USER_CONFIG_FILE =
LOG = $(LOCAL_DIR)
LOCK = $(LOCAL_DIR)
RUN = $(LOCAL_DIR)
EXECUTE = $(LOCAL_DIR)/execute
TMP_DIR = $(LOCAL_DIR)
LOCAL_DISK_LOCK_DIR = $(LOCAL_DIR)/locks
SCHEDD_ADDRESS_FILE = $(LOCAL_DIR)/address
CONDOR_HOST =
COLLECTOR_HOST =
NETWORK_INTERFACE = 127.0.0.1
NETWORK_HOSTNAME = localhost
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
USE_SHARED_PORT = false
USE_PROCD = false
USE_PROCESS_GROUPS = false
CREATE_CORE_FILES = false
MAIL = /bin/true
SENDMAIL = /bin/true
FS_LOCAL_DIR = $(LOCAL_DIR)
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
SEC_CLIENT_AUTHENTICATION_METHODS = FS
SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/none
SEC_TOKEN_SYSTEM_DIRECTORY = $(LOCAL_DIR)/none
SEC_TOKEN_DIRECTORY = $(LOCAL_DIR)/none
DAGMAN_USE_STRICT = 0
";

/// Returns the lines that follow [`LINES`] in a pool that runs jobs.
///
/// The other daemons stand for other hosts. So the site's logging and its SPOOL do not apply to
/// them, and the startd looks for no container runtime, GPU or cgroup on this host. It needs its
/// procd, or else 25.x waits seconds for each job's processes to be gone.
///
/// The shadows yield the cores to them, so that a starter has mostly exited before its shadow brings
/// the next job.
pub fn pool_lines() -> String {
    format!(
        "\
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:0
COLLECTOR_ADDRESS_FILE = $(LOCAL_DIR)/collector_address
TRUST_DOMAIN_CAFILE = $(LOCAL_DIR)/ca.pem
TRUST_DOMAIN_CAKEY = $(LOCAL_DIR)/ca.key
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
SEC_USE_FAMILY_SESSION = false
ALLOW_DAEMON = $(ALLOW_WRITE)
ALLOW_NEGOTIATOR = $(ALLOW_WRITE)
PER_JOB_HISTORY_DIR = $(LOCAL_DIR)/exits
NEGOTIATOR.SPOOL = $(LOCAL_DIR)
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_MIN_INTERVAL = 0
NEGOTIATOR_CYCLE_DELAY = 1
COLLECTOR.ALL_DEBUG =
NEGOTIATOR.ALL_DEBUG =
STARTD.ALL_DEBUG =
STARTER.ALL_DEBUG =
STARTD.USE_PROCD = true
STARTER.USE_PROCD = true
STARTD.SPOOL = $(LOCAL_DIR)
STARTD.RESERVED_DISK = 0
NUM_CPUS = {SLOTS}
SLOT_TYPE_1 = cpus=1
SLOT_TYPE_1_PARTITIONABLE = false
NUM_SLOTS_TYPE_1 = {SLOTS}
SHADOW_RENICE_INCREMENT = 19
RUNBENCHMARKS = false
STARTD_DETECT_GPUS = false
BASE_CGROUP =
DOCKER =
SINGULARITY = /bin/false
JAVA =
ENABLE_URL_TRANSFERS = false
HIBERNATION_PLUGIN = /bin/false
"
    )
}

/// Says whether one of [`LINES`] sets the knob `name`, which is given in upper case.
pub fn sets(name: &str) -> bool {
    LINES
        .lines()
        .any(|line| line.split(' ').next() == Some(name))
}
