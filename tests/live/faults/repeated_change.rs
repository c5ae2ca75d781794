//! A change that can be made again and again under strace, each time with another fault.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::pool::{LONE_SCHEDD, MANAGED_FILE, Pool};
use crate::support::{BINARY, CommandOutput, Run, assert_contains, dir_contents};

/// The system calls that make a step of a change durable, in strace's syntax.
pub const STEP_CALLS: &str = "fsync,?rename,?renameat,renameat2,?unlink,unlinkat";

/// The system calls that can find the disk full, in strace's syntax.
pub const WRITE_CALLS: &str = "write,fsync,?rename,?renameat,renameat2,?mkdir,mkdirat";

/// The directories that get a disk image each for a power cut, with their filesystem types.
pub const DISKS: [(&str, &str); 4] = [
    ("config.d", "ext4"),
    ("state", "ext4"),
    ("a", "xfs"),
    ("b", "ext4"),
];

/// What goes wrong at a system call.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// condor-tune is killed.
    Kill,
    /// condor-tune is killed, and then the disks lose all that they have not written.
    PowerCut,
    /// The call fails with ENOSPC, and so does every later call of that name.
    FullDisk,
}

/// One system call in a run of `apply`.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    /// Its number among the calls of that name, counted from 1, as strace's `when=` takes it.
    pub number: usize,
}

/// The two calls around the commit point of a change.
pub struct CommitCalls {
    /// This call renames the managed file into place.
    pub commit: Call,
    pub after_commit: Call,
}

/// A pool with 20 jobs, in which one knob is changed back and forth between two values. A queue
/// moves between the directories `a` and `b`.
pub struct RepeatedChange {
    pub pool: Pool,
    knob: &'static str,
    /// How many changes have gone through, which decides the next value.
    completed: usize,
}

impl RepeatedChange {
    /// Starts a pool that is fit for `fault`, and makes changes 1 and 2. Every later change makes
    /// the same system calls.
    pub fn new(release: &'static str, knob: &'static str, fault: Fault) -> Self {
        let mut pool = Pool::prepare(release);
        if fault == Fault::PowerCut {
            for (name, fs_type) in DISKS {
                pool = pool.with_disk_image(name, fs_type, "rw");
            }
        }
        let pool = pool.start(LONE_SCHEDD);
        pool.submit("queue 20");
        pool.daemon_dir("a");
        pool.daemon_dir("b");

        let mut change = Self {
            pool,
            knob,
            completed: 0,
        };
        change.complete();
        change.complete();
        change
    }

    /// Starts a pool whose queue log is moved, with no disk images.
    pub fn of_the_queue_log(release: &'static str) -> Self {
        Self::new(release, "JOB_QUEUE_LOG", Fault::Kill)
    }

    /// Returns the value that the next change gives the knob.
    pub fn next_value(&self) -> String {
        let side = self.completed % 2;
        let dir = self.pool.path_string(["a", "b"][side]);
        match self.knob {
            "JOB_QUEUE_LOG" => dir + "/job_queue.log",
            "SPOOL" => dir,
            _ => (2 + side).to_string(),
        }
    }

    /// Notes that a change has gone through, so that the next one takes the other value.
    pub fn count_as_completed(&mut self) {
        self.completed += 1;
    }

    /// Runs `apply` for the next change under strace, which writes [`RepeatedChange::trace`].
    pub fn apply(&self, strace_options: &[&str]) -> CommandOutput {
        // Removing what a killed run left in a shared directory would shift the numbers of the
        // calls.
        let temporary = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o755))
            .tempdir()
            .unwrap();
        let setting = format!("{}={}", self.knob, self.next_value());
        self.pool
            .command("strace")
            .env("TMPDIR", temporary.path())
            .args(["-y", "-o"])
            .arg(self.pool.path("trace"))
            .args(strace_options)
            .arg(BINARY)
            .args(["apply", "balanced", "--yes", "--restart", "--set", &setting])
            .run()
    }

    /// Returns strace's output for the last run of `apply`.
    pub fn trace(&self) -> String {
        self.pool.read("trace")
    }

    /// Makes the next change with no fault, and returns its calls on the pool's files. `names`
    /// lists the calls to trace.
    pub fn trace_calls(&mut self, names: &str) -> Vec<Call> {
        let output = self.apply(&["-e", &format!("trace={names}")]);
        // Without a schedd, nothing confirms the change.
        let is_confirmed = self.pool.schedd_pid().is_some();
        output.exits(if is_confirmed { 0 } else { 3 });
        self.count_as_completed();
        calls_on_pool_files(&self.trace())
    }

    /// Makes the next change with no fault, and finds its commit point.
    pub fn trace_commit(&mut self) -> CommitCalls {
        let calls = self.trace_calls(STEP_CALLS);
        let position = self
            .trace()
            .lines()
            .filter(|line| names_a_pool_file(line))
            .position(|line| line.contains("zz-condor-tune.conf"))
            .unwrap();
        CommitCalls {
            commit: calls[position].clone(),
            after_commit: calls[position + 1].clone(),
        }
    }

    /// Makes the next change without strace, and asserts that it keeps the jobs and leaves nothing
    /// behind, whatever happened before.
    pub fn complete(&mut self) {
        let pool = &self.pool;
        let jobs = pool.job_ids();
        pool.move_to(self.knob, &self.next_value()).exits(0);
        assert_eq!(pool.job_ids(), jobs);
        assert_eq!(pool.running_value(self.knob), self.next_value());
        pool.tune(&["verify"]).exits(0);
        assert_nothing_is_left_behind(pool);
        self.count_as_completed();
    }

    /// Starts the next change, and kills it at `call`.
    pub fn kill_at(&self, call: &Call) {
        // No earlier fault may have cost the managed file.
        assert!(self.pool.path(MANAGED_FILE).is_file());
        let injection = format!("inject={}:signal=KILL:when={}", call.name, call.number);
        self.apply_with_injection(call, &injection)
            .exits(CommandOutput::KILLED);
    }

    /// Starts the next change, with the disk full from `call` on. Asserts that a refused change
    /// leaves the config as it was, and that the schedd is running afterwards.
    pub fn fill_the_disk_at(&self, call: &Call) {
        let injection = format!("inject={}:error=ENOSPC:when={}+", call.name, call.number);
        let managed_file = || fs::read(self.pool.path(MANAGED_FILE)).unwrap();
        let before = managed_file();
        let output = self.apply_with_injection(call, &injection);

        assert_contains(&self.trace(), "INJECTED");
        assert!([0, 2, 3].contains(&output.code), "{output:?}");
        if output.code == 2 {
            assert_eq!(managed_file(), before, "{output:?}");
        }
        let query = self.pool.condor("condor_q", &["-totals"]);
        assert_eq!(
            query.code, 0,
            "it ended before the schedd was back: {output:?}"
        );
    }

    fn apply_with_injection(&self, call: &Call, injection: &str) -> CommandOutput {
        self.apply(&["-e", &format!("trace={}", call.name), "-e", injection])
    }
}

/// Says whether this text from strace names a file in a pool's directory.
fn names_a_pool_file(text: &str) -> bool {
    text.contains("/pool.") || text.contains("/proc/self/fd/")
}

/// Picks the calls on the pool's files out of strace's output.
fn calls_on_pool_files(trace: &str) -> Vec<Call> {
    let mut counts = HashMap::new();
    let mut calls = Vec::new();
    for line in trace.lines() {
        let Some((name, arguments)) = line.split_once('(') else {
            continue;
        };
        let count = counts.entry(name).or_insert(0);
        *count += 1;

        // The second argument of a write is its data, which can mention any path.
        let file_arguments = if name == "write" { 1 } else { 2 };
        let files: String = arguments.split(", ").take(file_arguments).collect();
        if names_a_pool_file(&files) {
            calls.push(Call {
                name: name.to_owned(),
                number: *count,
            });
        }
    }
    calls
}

/// Asserts that there is no draft, no journal, and no queue log but the one in use.
fn assert_nothing_is_left_behind(pool: &Pool) {
    let mut paths = Vec::new();
    for dir in ["config.d", "state/history", "spool", "a", "b"] {
        for path in dir_contents(&pool.path(dir)).keys() {
            paths.push(path.display().to_string());
        }
    }
    for path in &paths {
        assert!(!path.contains("draft"), "{paths:#?}");
        assert!(!path.ends_with(".journal"), "{paths:#?}");
    }
    let logs: Vec<&String> = paths
        .iter()
        .filter(|path| path.ends_with("/job_queue.log"))
        .collect();
    assert_eq!(logs, [&pool.open_queue_log()]);
}
