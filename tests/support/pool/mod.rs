//! A real HTCondor pool on loopback. `scripts/test-live` fetches the builds that it runs.

mod jobs;
mod load;
mod mounts;
mod recorder;
mod work;

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use load::under_load;
use mounts::Mount;
#[allow(unused_imports, reason = "each binary uses only a part")]
pub use mounts::{Delays, SLOW_CLOSES, SLOW_DISK, SLOW_HOME};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User};
use serde_json::Value;
use tempfile::TempDir;
#[allow(unused_imports, reason = "each binary uses only a part")]
pub use work::{real_speedup, trial_result};

use super::{
    BINARY, CommandOutput, DirContents, Run, dir_contents, finding, has_finding, repository_path,
    send_signal, set_mode, wait_for_json, wait_until,
};

/// The older HTCondor release under test. It has the job log cache.
pub const OLD: &str = "23.9";
/// The newer HTCondor release under test. It has no job log cache.
pub const NEW: &str = "25.14";

/// The config of a pool that can run jobs.
pub const WITH_SLOTS: &str = "DAEMON_LIST = MASTER COLLECTOR SCHEDD NEGOTIATOR STARTD\n\
                              NUM_CPUS = 4\n\
                              NEGOTIATOR_INTERVAL = 2\n\
                              NEGOTIATOR_CYCLE_DELAY = 1";

/// The config of a pool with more slots, whose jobs start soon after their submit.
pub const MANY_SLOTS: &str = "DAEMON_LIST = MASTER COLLECTOR SCHEDD NEGOTIATOR STARTD\n\
                              NUM_CPUS = 8\n\
                              NEGOTIATOR_INTERVAL = 2\n\
                              NEGOTIATOR_CYCLE_DELAY = 1\n\
                              NEGOTIATOR_MIN_INTERVAL = 1\n\
                              SCHEDD_MIN_INTERVAL = 1";

/// The lines of a submit file for a small job that runs for longer than any test.
pub const SLEEPER: &str = "executable = /bin/sleep\n\
                           arguments = 900\n\
                           transfer_executable = false\n\
                           hold = false\n\
                           request_memory = 16\n\
                           request_disk = 4096";

/// The config of a pool with no collector, whose master restarts sooner.
pub const LONE_SCHEDD: &str = "DAEMON_LIST = MASTER SCHEDD\nCOLLECTOR_HOST =";

/// The config file that condor-tune writes, relative to the pool's directory.
pub const MANAGED_FILE: &str = "config.d/zz-condor-tune.conf";

/// The account that stands for an ordinary user.
const DEFAULT_USER: &str = "games";

/// The kernel keeps this many bytes of a process's name.
const MAX_PROCESS_NAME_BYTES: usize = 15;

/// Returns the directory that holds the HTCondor builds and the pools.
pub fn lab() -> PathBuf {
    std::env::var_os("CONDOR_TUNE_LAB")
        .expect("this needs HTCondor; run it through scripts/test-live or scripts/bench")
        .into()
}

/// Returns the directory of a release's command-line tools.
pub fn programs(release: &str) -> PathBuf {
    lab().join(release).join("usr/bin")
}

/// A pool in a temporary directory. Dropping it stops the daemons and removes the mounts.
///
/// Every method that takes the `name` of a file or a directory takes it relative to the pool's
/// directory.
pub struct Pool {
    pub release: &'static str,
    dir: TempDir,
    /// The lines that each start writes to `config.d/10-site.conf`.
    config: String,
    mounts: Vec<Mount>,
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.stop();
        for mount in &mut self.mounts {
            mount.unmount();
        }
    }
}

/// A process that was stopped with SIGSTOP. Dropping this resumes it, even when a test fails.
pub struct Frozen(Pid);

impl Drop for Frozen {
    fn drop(&mut self) {
        let _ = kill(self.0, Signal::SIGCONT);
    }
}

pub fn freeze(pid: i32) -> Frozen {
    send_signal(pid, Signal::SIGSTOP);
    Frozen(Pid::from_raw(pid))
}

/// Starting and stopping.
impl Pool {
    /// Makes the pool's empty directory, so that things can be mounted in it before `start`.
    pub fn prepare(release: &'static str) -> Self {
        let dir = tempfile::Builder::new()
            .prefix("pool.")
            .tempdir_in(lab())
            .unwrap();
        set_mode(dir.path(), 0o755);
        Self {
            release,
            dir,
            config: String::new(),
            mounts: Vec::new(),
        }
    }

    /// Starts a pool on the local disk, with these lines of config.
    pub fn running(release: &'static str, config: &str) -> Self {
        Self::prepare(release).start(config)
    }

    /// Starts a pool that has a schedd with the local name `second` beside the usual one.
    pub fn with_a_second_schedd(release: &'static str) -> Self {
        let pool = Self::prepare(release);
        let spool = pool.daemon_dir("spool2");
        let pool = pool.start(&format!(
            "SECOND = $(SCHEDD)\n\
             SECOND_ARGS = -local-name second\n\
             SECOND.SCHEDD_NAME = second\n\
             SECOND.SPOOL = {spool}\n\
             SECOND.SCHEDD_ADDRESS_FILE = $(SECOND.SPOOL)/.schedd_address\n\
             SECOND.SCHEDD_LOG = $(LOG)/SecondLog\n\
             DAEMON_LIST = $(DAEMON_LIST) SECOND\n\
             DC_DAEMON_LIST = + SECOND"
        ));
        wait_until("the second schedd", || {
            pool.tune(&["--local-name", "second", "status", "--window", "0.1"])
                .succeeded()
        });
        pool
    }

    /// Starts the access points ap0 to ap2. The first also runs the collector for all three.
    pub fn fleet(release: &'static str) -> [Self; 3] {
        let first = Self::running(release, "SCHEDD_NAME = ap0@test");
        let joining = format!(
            "DAEMON_LIST = MASTER SCHEDD\nSEC_USE_FAMILY_SESSION = false\nCOLLECTOR_HOST = {}",
            first.collector()
        );
        let [second, third] = [1, 2].map(|number| {
            Self::running(
                release,
                &format!("{joining}\nSCHEDD_NAME = ap{number}@test"),
            )
        });
        wait_until("three ads", || {
            let names = first.condor("condor_status", &["-schedd", "-af", "Name"]);
            names.stdout.lines().count() == 3
        });
        [first, second, third]
    }

    /// Gives the daemons' account the name `condor`, as on a packaged install. Only the daemons see
    /// that name.
    pub fn with_an_account_named_condor(self) -> Self {
        let daemon = User::from_name("daemon").unwrap().unwrap();
        let accounts = fs::read_to_string("/etc/passwd").unwrap();
        self.write(
            "passwd",
            &format!(
                "condor:x:{}:{}::/nonexistent:/bin/false\n{accounts}",
                daemon.uid, daemon.gid
            ),
        );
        self
    }

    /// Starts the daemons with these lines of config.
    pub fn start(mut self, config: &str) -> Self {
        self.config = config.to_owned();
        self.restart();
        self
    }

    /// Stops all daemons, the master too, and starts them again.
    pub fn restart(&self) {
        self.stop();
        self.pool_script()
            .arg("start")
            .arg(lab().join(self.release))
            .arg(self.dir.path())
            .arg(&self.config)
            .run()
            .exits(0);
    }

    /// Stops all daemons, if any are running.
    pub fn stop(&self) {
        self.pool_script().arg("stop").arg(self.dir.path()).run();
    }

    /// Returns a command for `scripts/pool`. If the pool has its own `passwd`, the script runs in a
    /// mount namespace where that file is `/etc/passwd`.
    fn pool_script(&self) -> Command {
        let script = repository_path("scripts/pool");
        if !self.path("passwd").exists() {
            return Command::new(script);
        }
        let mut command = Command::new("unshare");
        command
            .args([
                "--mount",
                "sh",
                "-c",
                r#"mount --bind "$0" /etc/passwd && exec "$@""#,
            ])
            .arg(self.path("passwd"))
            .arg(script);
        command
    }

    /// Stops the schedd, and leaves the master running.
    pub fn turn_the_schedd_off(&self) {
        self.condor("condor_off", &["-fast", "-daemon", "schedd"])
            .exits(0);
        wait_until("the schedd to exit", || self.schedd_pid().is_none());
    }

    /// Tells the schedd to read its config again. It does not wait until the schedd has done so.
    #[track_caller]
    pub fn reconfig(&self) {
        self.condor("condor_reconfig", &["-schedd"]).exits(0);
    }

    pub fn freeze_schedd(&self) -> Frozen {
        freeze(self.schedd_pid().unwrap())
    }

    pub fn wait_for_schedd(&self) {
        wait_until("the schedd to answer", || {
            self.condor("condor_q", &["-totals"]).succeeded()
        });
    }
}

/// Files and directories.
impl Pool {
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn path_string(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    /// Makes a directory that anyone can write to, and returns its path.
    pub fn public_dir(&self, name: &str) -> String {
        fs::create_dir_all(self.path(name)).unwrap();
        set_mode(self.path(name), 0o1777);
        self.path_string(name)
    }

    /// Makes a directory that only the daemons' account can write to, and returns its path.
    pub fn daemon_dir(&self, name: &str) -> String {
        Command::new("install")
            .args(["-d", "-o", "daemon", "-g", "daemon", "-m", "755"])
            .arg(self.path(name))
            .run()
            .exits(0);
        self.path_string(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a file, and returns its path.
    pub fn write(&self, name: &str, content: &str) -> String {
        fs::write(self.path(name), content).unwrap();
        self.path_string(name)
    }

    /// Writes a profile that sets `count` knobs from outside the catalogue, and returns its path.
    pub fn profile_with_extras(&self, count: usize) -> String {
        let mut profile = "format = 1\nname = 'extras'\n[extra]\n".to_owned();
        for number in 0..count {
            writeln!(profile, "SITE_MACRO_{number} = '1'").unwrap();
        }
        self.write("extras.toml", &profile)
    }

    /// Reads all of `config.d`, to compare it before and after a command.
    pub fn config_files(&self) -> DirContents {
        dir_contents(&self.path("config.d"))
    }
}

/// Running commands.
impl Pool {
    /// Returns a command that sees only this pool, and runs as root in the directory `work`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = format!(
            "{0}:{0}/../sbin:/usr/bin:/bin",
            programs(self.release).display()
        );
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", path)
            .env("CONDOR_CONFIG", self.path("condor_config"))
            .env("CONDOR_TUNE_STATE_DIR", self.path("state"))
            // Only the tests of a change's gain wait for the schedd to be measured.
            .env("CONDOR_TUNE_BASELINE", "0")
            .current_dir(self.path("work"));
        command
    }

    /// Returns a [`Pool::command`] that runs as the ordinary user `games`.
    pub fn as_user(&self, program: impl AsRef<OsStr>) -> Command {
        self.as_account(DEFAULT_USER, program)
    }

    pub fn as_account(&self, account: &str, program: impl AsRef<OsStr>) -> Command {
        let user = User::from_name(account).unwrap().unwrap();
        let mut command = self.command(program);
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        command
    }

    /// Runs one of HTCondor's tools as root.
    pub fn condor(&self, program: &str, arguments: &[&str]) -> CommandOutput {
        self.command(program).args(arguments).run()
    }

    /// Runs condor-tune as root.
    pub fn tune(&self, arguments: &[&str]) -> CommandOutput {
        self.command(BINARY).args(arguments).run()
    }

    /// Runs condor-tune as an ordinary user, from a copy in the pool's directory that the user can
    /// reach.
    pub fn tune_as_user(&self, arguments: &[&str]) -> CommandOutput {
        let copy = self.path("condor-tune");
        if !copy.exists() {
            Command::new("cp").arg(BINARY).arg(&copy).run().exits(0);
        }
        self.as_user(copy)
            .env("CONDOR_TUNE_STATE_DIR", self.path("work/state"))
            .args(arguments)
            .run()
    }

    /// Gives `knob` a new value with `apply`, which moves the queue if it must.
    pub fn move_to(&self, knob: &str, path: &str) -> CommandOutput {
        let setting = format!("{knob}={path}");
        self.tune(&["apply", "balanced", "--set", &setting, "--yes", "--restart"])
    }

    /// Runs `status` for `window` seconds, and asserts that it exits with 0.
    pub fn status(&self, window: &str) -> Value {
        self.tune(&["status", "--json", "--window", window])
            .exits(0)
            .json()
    }

    /// Runs `advise` for `window` seconds. Its exit status is not checked, since that says only
    /// whether there are warnings.
    pub fn advise(&self, window: &str) -> Value {
        self.tune(&["advise", "--json", "--window", window]).json()
    }

    /// Runs `advise` until it has a finding of `rule`, and returns that finding.
    #[track_caller]
    pub fn wait_for_finding(&self, rule: &str) -> Value {
        let advice = wait_for_json(|| self.advise("2"), |advice| has_finding(advice, rule));
        finding(&advice, rule).clone()
    }
}

/// Looking at the daemons without condor-tune.
impl Pool {
    /// Returns the collector's address as HOST:PORT.
    pub fn collector(&self) -> String {
        let address = self.read("log/.collector_address");
        address[1..].split(['?', '>']).next().unwrap().to_owned()
    }

    pub fn schedd_pid(&self) -> Option<i32> {
        self.daemon_pid("condor_schedd")
    }

    /// Returns the PID of the master's oldest child that runs `program`.
    pub fn daemon_pid(&self, program: &str) -> Option<i32> {
        let name = program.get(..MAX_PROCESS_NAME_BYTES).unwrap_or(program);
        let master = fs::read_to_string(self.path("run/master.pid")).ok()?;
        let found = Command::new("pgrep")
            .args(["-P", master.trim(), "-x", name, "--oldest"])
            .run();
        found.stdout.lines().next()?.parse().ok()
    }

    pub fn schedd_cpu_seconds(&self) -> f64 {
        let schedd = procfs::process::Process::new(self.schedd_pid().unwrap()).unwrap();
        let nanoseconds = schedd.schedstat().unwrap().sum_exec_runtime;
        nanoseconds as f64 / 1e9
    }

    /// Asks the running schedd for its value of `knob`.
    pub fn running_value(&self, knob: &str) -> String {
        let output = self.condor("condor_config_val", &["-schedd", knob]);
        output.stdout.trim().to_owned()
    }

    /// Returns the path of the queue log that the schedd has open.
    pub fn open_queue_log(&self) -> String {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.schedd_pid().unwrap())).unwrap();
        let log = descriptors
            .flatten()
            .filter_map(|descriptor| fs::read_link(descriptor.path()).ok())
            .find(|path| is_queue_log(path))
            .unwrap();
        log.display().to_string()
    }

    /// Asks the schedd for its ad, with all statistics.
    pub fn ad(&self) -> Value {
        let address_file = self.read("spool/.schedd_address");
        let address = address_file.lines().next().unwrap();
        let output = self
            .condor(
                "condor_status",
                &[
                    "-schedd",
                    "-direct",
                    address,
                    "-statistics",
                    "ALL:2",
                    "-json",
                ],
            )
            .exits(0);
        let mut ads: Value = serde_json::from_str(&output.stdout).unwrap();
        ads[0].take()
    }
}

/// Says whether the file starts as a queue log does, with a record of type 107.
fn is_queue_log(path: &Path) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| bytes.starts_with(b"107 "))
}
