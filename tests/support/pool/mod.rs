//! A real pool on loopback. `scripts/test-live` fetches the builds that it runs.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User};
use serde_json::Value;
use tempfile::TempDir;

use super::{BINARY, Ran, contents, wait_for, wait_until};

pub const OLD: &str = "23.9";
pub const NEW: &str = "25.14";
pub const WITH_SLOTS: &str = "DAEMON_LIST = MASTER COLLECTOR SCHEDD NEGOTIATOR STARTD\n\
                              NUM_CPUS = 4\n\
                              NEGOTIATOR_INTERVAL = 2\n\
                              NEGOTIATOR_CYCLE_DELAY = 1";

/// Without a collector the master restarts sooner.
pub const LONE_SCHEDD: &str = "DAEMON_LIST = MASTER SCHEDD\nCOLLECTOR_HOST =";

pub fn lab() -> PathBuf {
    std::env::var_os("CONDOR_TUNE_LAB")
        .expect("this needs HTCondor; run it through scripts/test-live or scripts/bench")
        .into()
}

pub fn programs(release: &str) -> PathBuf {
    lab().join(release).join("usr/bin")
}

/// Milliseconds that a slow mount adds to each call.
#[derive(Clone, Copy, Default)]
pub struct Delays {
    pub fsync: u32,
    pub open: u32,
    pub write: u32,
    pub close: u32,
}

pub const SLOW_DISK: Delays = Delays {
    fsync: 25,
    open: 0,
    write: 0,
    close: 0,
};
pub const SLOW_HOME: Delays = Delays {
    fsync: 25,
    open: 10,
    write: 0,
    close: 0,
};
/// As on real NFS, where a job-log event waits in close, and an open can be served from the
/// client's cache.
pub const SLOW_CLOSES: Delays = Delays {
    fsync: 0,
    open: 0,
    write: 0,
    close: 18,
};

pub struct Pool {
    pub release: &'static str,
    dir: TempDir,
    config: String,
    /// With the process that serves it, if any.
    mounts: Vec<(PathBuf, Option<Child>)>,
}

/// Resumes a stopped process, even when a test fails.
pub struct Frozen(Pid);

impl Drop for Frozen {
    fn drop(&mut self) {
        let _ = kill(self.0, Signal::SIGCONT);
    }
}

pub fn freeze(pid: i32) -> Frozen {
    kill(Pid::from_raw(pid), Signal::SIGSTOP).unwrap();
    Frozen(Pid::from_raw(pid))
}

impl Pool {
    /// An empty folder, to mount things in before starting.
    pub fn prepare(release: &'static str) -> Self {
        let dir = tempfile::Builder::new()
            .prefix("pool.")
            .tempdir_in(lab())
            .unwrap();
        fs::set_permissions(dir.path(), fs::Permissions::from_mode(0o755)).unwrap();
        Self {
            release,
            dir,
            config: String::new(),
            mounts: Vec::new(),
        }
    }

    pub fn running(release: &'static str, config: &str) -> Self {
        Self::prepare(release).start(config)
    }

    /// With `SECOND` beside the usual one.
    pub fn with_a_second_schedd(release: &'static str) -> Self {
        let pool = Self::prepare(release);
        let spool = pool.daemons_folder("spool2");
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
                .code
                == 0
        });
        pool
    }

    /// Access points ap0 to ap2, with the collector beside the first.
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
            first
                .condor("condor_status", &["-schedd", "-af", "Name"])
                .stdout
                .lines()
                .count()
                == 3
        });
        [first, second, third]
    }

    /// As HOST:PORT.
    pub fn collector(&self) -> String {
        let address = fs::read_to_string(self.path("log/.collector_address")).unwrap();
        address[1..].split(['?', '>']).next().unwrap().to_owned()
    }

    pub fn start(mut self, config: &str) -> Self {
        self.config = config.to_owned();
        self.restart();
        self
    }

    /// The master too.
    pub fn restart(&self) {
        self.stop();
        Ran::of(
            self.script()
                .arg("start")
                .arg(lab().join(self.release))
                .arg(self.dir.path())
                .arg(&self.config),
        )
        .exits(0);
    }

    /// As on a packaged install. Only the daemons see that name.
    pub fn with_an_account_named_condor(self) -> Self {
        let (daemon, accounts) = (
            User::from_name("daemon").unwrap().unwrap(),
            fs::read_to_string("/etc/passwd").unwrap(),
        );
        self.write(
            "passwd",
            &format!(
                "condor:x:{}:{}::/nonexistent:/bin/false\n{accounts}",
                daemon.uid, daemon.gid
            ),
        );
        self
    }

    fn script(&self) -> Command {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/pool");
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

    pub fn stop(&self) {
        Ran::of(self.script().arg("stop").arg(self.dir.path()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A folder that anyone can write to.
    pub fn folder(&self, name: &str) -> String {
        fs::create_dir_all(self.path(name)).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o1777)).unwrap();
        self.path(name).display().to_string()
    }

    pub fn daemons_folder(&self, name: &str) -> String {
        Ran::of(
            Command::new("install")
                .args(["-d", "-o", "daemon", "-g", "daemon", "-m", "755"])
                .arg(self.path(name)),
        )
        .exits(0);
        self.path(name).display().to_string()
    }

    pub fn write(&self, name: &str, content: &str) -> String {
        fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    pub fn profile_with_extras(&self, knobs: usize) -> String {
        let lines: String = (0..knobs)
            .map(|number| format!("SITE_MACRO_{number} = '1'\n"))
            .collect();
        self.write(
            "extras.toml",
            &format!("format = 1\nname = 'extras'\n[extra]\n{lines}"),
        )
    }

    pub fn slow(mut self, name: &str, delays: Delays) -> Self {
        let (backing, point) = (self.folder(&format!("{name}.backing")), self.folder(name));
        let mut server = Command::new(Path::new(BINARY).with_file_name("examples/slowfs"));
        server.args([&backing, &point]).args(
            [delays.fsync, delays.open, delays.write, delays.close].map(|delay| delay.to_string()),
        );
        self.mounts
            .push((point.clone().into(), Some(server.spawn().unwrap())));
        wait_until("the mount", || {
            fs::read_to_string("/proc/self/mounts")
                .unwrap()
                .contains(&format!(" {point} "))
        });
        self
    }

    pub fn slow_opens(self, name: &str, milliseconds: u32) -> Self {
        self.slow(
            name,
            Delays {
                open: milliseconds,
                ..Delays::default()
            },
        )
    }

    pub fn in_memory(mut self, name: &str, size: &str) -> Self {
        Ran::of(Command::new("mount").args([
            "-t",
            "tmpfs",
            "-o",
            &format!("size={size}"),
            "tmpfs",
            &self.folder(name),
        ]))
        .exits(0);
        self.mounts.push((self.path(name), None));
        self
    }

    /// A real file system in an image. `options` are for mounting it.
    pub fn on_disk(mut self, name: &str, fs_type: &str, options: &str) -> Self {
        let image = self.path(&format!("{name}.image"));
        fs::File::create(&image)
            .unwrap()
            .set_len(320 << 20)
            .unwrap();
        Ran::of(
            Command::new(format!("mkfs.{fs_type}"))
                .arg("-q")
                .arg(&image),
        )
        .exits(0);
        self.folder(name);
        self.mount_image(name, options);
        self.mounts.push((self.folder(name).into(), None));
        self
    }

    fn mount_image(&self, name: &str, options: &str) {
        let (image, options) = (
            self.path(&format!("{name}.image")),
            format!("loop,{options}"),
        );
        Ran::of(
            Command::new("mount")
                .args(["-o", &options])
                .arg(image)
                .arg(self.path(name)),
        )
        .exits(0);
    }

    /// Drops all that these images have not written, and starts the pool again.
    pub fn cut_the_power(&self, names: &[&str]) {
        for name in names {
            // On any other folder this would shut down the host's own file system.
            assert!(
                self.path(&format!("{name}.image")).exists()
                    && self
                        .mounts
                        .iter()
                        .any(|(point, _)| *point == self.path(name))
            );
            let source = Ran::of(
                Command::new("findmnt")
                    .args(["-no", "SOURCE", "--mountpoint"])
                    .arg(self.path(name)),
            );
            assert!(source.exits(0).stdout.starts_with("/dev/loop"));
            Ran::of(
                Command::new("xfs_io")
                    .args(["-x", "-c", "shutdown"])
                    .arg(self.path(name)),
            )
            .exits(0);
        }
        self.stop();
        for name in names {
            wait_until("the disk to be free", || {
                Ran::of(Command::new("umount").arg(self.path(name))).code == 0
            });
            // Another test's mount namespace may still hold it, and a new mount would then share
            // the dead one.
            let mut users = Command::new("losetup");
            users
                .arg("--associated")
                .arg(self.path(&format!("{name}.image")));
            wait_until("the loop device to be free", || {
                Ran::of(&mut users).stdout.is_empty()
            });
            self.mount_image(name, "rw");
        }
        self.restart();
    }

    /// Makes every call on a slow mount hang.
    pub fn hang(&self, name: &str) -> Frozen {
        let (_, server) = self
            .mounts
            .iter()
            .find(|(point, _)| *point == self.path(name))
            .unwrap();
        freeze(server.as_ref().unwrap().id() as i32)
    }

    /// The master lives on.
    pub fn turn_the_schedd_off(&self) {
        self.condor("condor_off", &["-fast", "-daemon", "schedd"])
            .exits(0);
        wait_until("the schedd to exit", || self.schedd_pid().is_none());
    }

    pub fn freeze_schedd(&self) -> Frozen {
        freeze(self.schedd_pid().unwrap())
    }

    pub fn schedd_pid(&self) -> Option<i32> {
        self.daemon_pid("condor_schedd")
    }

    pub fn daemon_pid(&self, program: &str) -> Option<i32> {
        // The kernel keeps 15 bytes of a name.
        let name = program.get(..15).unwrap_or(program);
        let master = fs::read_to_string(self.path("run/master.pid")).ok()?;
        Ran::of(Command::new("pgrep").args(["-P", master.trim(), "-x", name, "--oldest"]))
            .stdout
            .lines()
            .next()?
            .parse()
            .ok()
    }

    pub fn schedd_cpu_seconds(&self) -> f64 {
        let schedd = procfs::process::Process::new(self.schedd_pid().unwrap()).unwrap();
        schedd.schedstat().unwrap().sum_exec_runtime as f64 / 1e9
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!(
            "{0}:{0}/../sbin:/usr/bin:/bin",
            programs(self.release).display()
        );
        command
            .env_clear()
            .env("PATH", path)
            .env("CONDOR_CONFIG", self.path("condor_config"));
        command
            .env("CONDOR_TUNE_STATE_DIR", self.path("state"))
            .current_dir(self.path("work"));
        command
    }

    pub fn as_user(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        self.as_account("games", program)
    }

    pub fn as_account(&self, name: &str, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let user = User::from_name(name).unwrap().unwrap();
        let mut command = self.command(program);
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        command
    }

    pub fn tune(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(BINARY).args(arguments))
    }

    /// Gives `knob` a new value with `apply`, which moves the queue if it must.
    pub fn move_to(&self, knob: &str, path: &str) -> Ran {
        self.tune(&[
            "apply",
            "balanced",
            "--set",
            &format!("{knob}={path}"),
            "--yes",
            "--restart",
        ])
    }

    pub fn tune_as_user(&self, arguments: &[&str]) -> Ran {
        let copy = self.path("condor-tune");
        if !copy.exists() {
            Ran::of(Command::new("cp").arg(BINARY).arg(&copy)).exits(0);
        }
        Ran::of(
            self.as_user(copy)
                .env("CONDOR_TUNE_STATE_DIR", self.path("work/state"))
                .args(arguments),
        )
    }

    pub fn status(&self, window: &str) -> Value {
        self.tune(&["status", "--json", "--window", window])
            .exits(0)
            .json()
    }

    /// Its exit status says only whether there are warnings.
    pub fn advise(&self, window: &str) -> Value {
        self.tune(&["advise", "--json", "--window", window]).json()
    }

    pub fn condor(&self, program: &str, arguments: &[&str]) -> Ran {
        Ran::of(self.command(program).args(arguments))
    }

    pub fn running_value(&self, knob: &str) -> String {
        self.condor("condor_config_val", &["-schedd", knob])
            .stdout
            .trim()
            .to_owned()
    }

    pub fn wait_for_schedd(&self) {
        wait_until("the schedd to answer", || {
            self.condor("condor_q", &["-totals"]).code == 0
        });
    }

    /// One line for each job.
    pub fn jobs(&self, attributes: &[&str]) -> Vec<String> {
        self.condor("condor_q", &[&["-allusers", "-af"], attributes].concat())
            .exits(0)
            .stdout
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn job_ids(&self) -> Vec<String> {
        let mut ids = self.jobs(&["ClusterId", "ProcId", "QDate"]);
        ids.sort();
        ids
    }

    pub fn open_queue_log(&self) -> String {
        let links = fs::read_dir(format!("/proc/{}/fd", self.schedd_pid().unwrap()))
            .unwrap()
            .flatten();
        let mut files = links
            .filter_map(|link| fs::read_link(link.path()).ok())
            .filter(|path| path.is_file());
        files
            .find(|path| fs::read(path).is_ok_and(|bytes| bytes.starts_with(b"107 ")))
            .unwrap()
            .display()
            .to_string()
    }

    /// Returns once they run. Its result lets them finish, and counts how often any was started.
    /// Call it before filling the queue: just after a large submit, 25.14 can leave new jobs
    /// unmatched.
    pub fn start_jobs(&self, jobs: usize) -> impl FnOnce() -> usize {
        let (starts, release) = (self.path("work/starts"), self.path("work/release"));
        let script = format!(
            "echo >> {}\nwhile [ ! -e {} ]; do sleep 0.2; done\n",
            starts.display(),
            release.display()
        );
        fs::write(&starts, "").unwrap();
        fs::set_permissions(&starts, fs::Permissions::from_mode(0o666)).unwrap();
        let description = format!(
            "executable = /bin/sh\n\
             arguments = {}\n\
             log = running.log\n\
             request_memory = 16\n\
             request_disk = 4096\n\
             queue {jobs}\n",
            self.write("work/wait.sh", &script)
        );
        Ran::of(
            self.as_user("condor_submit")
                .arg(self.write("work/running", &description)),
        )
        .exits(0);
        let (log, started) = (self.path("work/running.log"), move || {
            fs::read(&starts).unwrap().len()
        });
        wait_until("the jobs to run", || started() == jobs);
        move || {
            fs::write(release, "").unwrap();
            wait_until("the jobs to finish", || {
                fs::read_to_string(&log)
                    .unwrap()
                    .matches("(return value 0)")
                    .count()
                    == jobs
            });
            started()
        }
    }

    /// The schedd's ad, asked for without condor-tune.
    pub fn ad(&self) -> Value {
        let address = fs::read_to_string(self.path("spool/.schedd_address")).unwrap();
        let ran = self.condor(
            "condor_status",
            &[
                "-schedd",
                "-direct",
                address.lines().next().unwrap(),
                "-statistics",
                "ALL:2",
                "-json",
            ],
        );
        serde_json::from_str::<Value>(&ran.exits(0).stdout).unwrap()[0].take()
    }

    pub fn config_folder(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        contents(&self.path("config.d"))
    }

    /// Held jobs. `description` ends with its `queue` line.
    pub fn try_submit(&self, description: &str) -> bool {
        self.try_submit_as("games", description)
    }

    pub fn try_submit_as(&self, account: &str, description: &str) -> bool {
        let mut submit = self.as_account(account, "condor_submit");
        submit
            .args(["-terse", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut child = submit.spawn().unwrap();
        writeln!(
            child.stdin.take().unwrap(),
            "executable = /bin/true\nhold = true\n{description}"
        )
        .unwrap();
        let output = child.wait_with_output().unwrap();
        // So it is shown only if the test fails.
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    }

    pub fn submit(&self, description: &str) {
        assert!(self.try_submit(description), "cannot submit {description}");
    }

    /// Runs `work` while jobs are submitted one after another.
    pub fn under_submits<T>(&self, description: &str, work: impl FnOnce() -> T) -> T {
        under_load(1, || self.try_submit(description), work)
    }
}

/// Runs `work` once `step`, repeated on each of `threads`, has succeeded.
pub fn under_load<T>(
    threads: usize,
    step: impl Fn() -> bool + Sync,
    work: impl FnOnce() -> T,
) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let (stopped, done) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        let _stop = Stop(&stopped);
        for _ in 0..threads {
            scope.spawn(|| {
                while !stopped.load(Ordering::Relaxed) {
                    done.fetch_add(usize::from(step()), Ordering::Relaxed);
                }
            });
        }
        wait_for(|| {
            (done.load(Ordering::Relaxed) > 0)
                .then_some(())
                .ok_or_else(|| "the load to start".to_owned())
        });
        work()
    })
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.stop();
        for (point, server) in &mut self.mounts {
            let _ = Command::new("umount").arg("--lazy").arg(point).status();
            if let Some(server) = server {
                let _ = server.kill();
                let _ = server.wait();
            }
        }
    }
}
