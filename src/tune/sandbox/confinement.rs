//! The config lines that keep a throwaway schedd away from real files, hosts and users.

/// These lines come last in a throwaway schedd's config, so that nothing overrides them. Only the
/// schedd's own account can reach `FS_LOCAL_DIR`, so no other account can authenticate.
pub const LINES: &str = "\
LOCAL_CONFIG_DIR =
LOCAL_CONFIG_FILE =
USER_CONFIG_FILE =
LOG = $(LOCAL_DIR)
LOCK = $(LOCAL_DIR)
RUN = $(LOCAL_DIR)
EXECUTE = $(LOCAL_DIR)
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

/// Says whether one of these lines sets the knob `name`, which is given in upper case.
pub fn sets(name: &str) -> bool {
    LINES
        .lines()
        .any(|line| line.split(' ').next() == Some(name))
}
