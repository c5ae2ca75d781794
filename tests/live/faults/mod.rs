//! `apply` is killed at every step, or finds the disk full at every write. strace does both, from
//! outside.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::pool::{LONE_SCHEDD, Pool};
use crate::support::{BINARY, Ran, contents, list, wait_until};

on_both_releases!(
    a_move_of_the_log_survives_a_kill_at_every_step,
    a_move_of_the_log_survives_a_power_cut_at_every_step,
    a_move_of_the_log_survives_a_full_disk_at_every_write,
    a_move_of_the_spool_survives_a_power_cut_at_every_step,
    a_copy_that_fails_or_is_killed_leaves_the_schedd_on_the_original,
    a_plain_change_survives_a_kill_at_every_step,
    recovery_starts_the_schedd_and_rollback_goes_no_further,
    a_schedd_that_starts_in_the_middle_keeps_its_jobs,
    a_way_back_that_fails_starts_no_schedd_on_the_stale_copy,
    two_queues_that_diverged_raise_an_alarm,
    an_old_log_that_is_gone_does_not_keep_the_schedd_down,
    a_rollback_that_only_recovers_is_not_to_be_repeated,
    an_interruption_leaves_the_schedd_running,
    with_the_daemons_stopped_every_step_can_be_recovered,
    a_disk_that_does_not_come_back_retires_nothing,
    a_switch_that_was_taken_back_by_hand_keeps_the_jobs_since,
);

const STEPS: &str = "fsync,?rename,?renameat,renameat2,?unlink,unlinkat";
const WRITES: &str = "write,fsync,?rename,?renameat,renameat2,?mkdir,mkdirat";
const DISKS: [(&str, &str); 4] = [
    ("config.d", "ext4"),
    ("state", "ext4"),
    ("a", "xfs"),
    ("b", "ext4"),
];

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Kill,
    PowerCut,
    FullDisk,
}

/// Changes one knob back and forth between two values.
struct Shuttle {
    pool: Pool,
    knob: &'static str,
    trips: usize,
}

impl Shuttle {
    fn new(release: &'static str, knob: &'static str, fault: Fault) -> Self {
        let mut pool = Pool::prepare(release);
        for (name, fs_type) in DISKS.into_iter().filter(|_| fault == Fault::PowerCut) {
            pool = pool.on_disk(name, fs_type, "rw");
        }
        let mut shuttle = Self {
            pool: pool.start(LONE_SCHEDD),
            knob,
            trips: 0,
        };
        shuttle.pool.submit("queue 20");
        shuttle.pool.daemons_folder("a");
        shuttle.pool.daemons_folder("b");
        // After two trips each further one makes the same calls.
        (0..2).for_each(|_| shuttle.finish_trip());
        shuttle
    }

    fn value(&self) -> String {
        let folder = self
            .pool
            .path(["a", "b"][self.trips % 2])
            .display()
            .to_string();
        match self.knob {
            "JOB_QUEUE_LOG" => folder + "/job_queue.log",
            "SPOOL" => folder,
            _ => (2 + self.trips % 2).to_string(),
        }
    }

    fn apply(&self, strace: &[&str]) -> Ran {
        // Removing what a killed run left in a shared folder would shift the numbers of the calls.
        let temporary = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o755))
            .tempdir()
            .unwrap();
        let mut command = self.pool.command("strace");
        command.env("TMPDIR", temporary.path());
        command
            .args(["-y", "-o"])
            .arg(self.pool.path("trace"))
            .args(strace)
            .arg(BINARY);
        Ran::of(command.args([
            "apply",
            "balanced",
            "--yes",
            "--restart",
            "--set",
            &format!("{}={}", self.knob, self.value()),
        ]))
    }

    /// Each call on the pool's files, as its name and its number among the calls of that name.
    fn calls(&mut self, kinds: &str) -> Vec<(String, usize)> {
        self.apply(&["-e", &format!("trace={kinds}")])
            .exits(if self.pool.schedd_pid().is_some() {
                0
            } else {
                3
            });
        self.trips += 1;
        let (trace, mut seen) = (
            fs::read_to_string(self.pool.path("trace")).unwrap(),
            HashMap::new(),
        );
        let numbered = trace.lines().filter_map(|line| {
            let (name, arguments) = line.split_once('(')?;
            let number = *seen
                .entry(name)
                .and_modify(|number| *number += 1)
                .or_insert(1);
            let subject = arguments
                .split(", ")
                .take(if name == "write" { 1 } else { 2 })
                .collect::<String>();
            (subject.contains("/pool.") || subject.contains("/proc/self/fd/"))
                .then(|| (name.to_owned(), number))
        });
        numbered.collect()
    }

    /// One more run must end in a clean state.
    fn finish_trip(&mut self) {
        let (pool, jobs) = (&self.pool, self.pool.job_ids());
        pool.move_to(self.knob, &self.value()).exits(0);
        assert_eq!(
            (pool.job_ids(), pool.running_value(self.knob)),
            (jobs, self.value())
        );
        pool.tune(&["verify"]).exits(0);
        let entries = ["config.d", "state/history", "spool", "a", "b"]
            .map(|name| contents(&pool.path(name)).into_keys());
        let names: Vec<String> = entries
            .into_iter()
            .flatten()
            .map(|path| path.display().to_string())
            .collect();
        assert!(
            !names
                .iter()
                .any(|name| name.contains("draft") || name.ends_with(".journal")),
            "{names:#?}"
        );
        let logs: Vec<&String> = names
            .iter()
            .filter(|name| name.ends_with("/job_queue.log"))
            .collect();
        assert_eq!(logs, [&pool.open_queue_log()]);
        self.trips += 1;
    }

    fn suffer(&self, fault: Fault, (call, number): &(String, usize)) {
        let injection = match fault {
            Fault::FullDisk => format!("inject={call}:error=ENOSPC:when={number}+"),
            Fault::Kill | Fault::PowerCut => format!("inject={call}:signal=KILL:when={number}"),
        };
        let managed = || fs::read(self.pool.path("config.d/zz-condor-tune.conf")).unwrap();
        let (before, ran) = (
            managed(),
            self.apply(&["-e", &format!("trace={call}"), "-e", &injection]),
        );
        if fault == Fault::FullDisk {
            assert!(
                fs::read_to_string(self.pool.path("trace"))
                    .unwrap()
                    .contains("INJECTED")
            );
            assert!(
                [0, 3].contains(&ran.code) || ran.code == 2 && managed() == before,
                "{ran:?}"
            );
            assert_eq!(
                self.pool.condor("condor_q", &["-totals"]).code,
                0,
                "it ended before the schedd was back: {ran:?}"
            );
        } else {
            ran.exits(-1);
        }
    }
}

fn at_every_step(release: &'static str, knob: &'static str, fault: Fault) {
    let mut shuttle = Shuttle::new(release, knob, fault);
    let calls = shuttle.calls(if fault == Fault::FullDisk {
        WRITES
    } else {
        STEPS
    });
    assert!(calls.len() >= 8, "{calls:?}");
    println!("{} steps", calls.len());
    for call in &calls {
        println!("{call:?}");
        let jobs = shuttle.pool.job_ids();
        shuttle.suffer(fault, call);
        match fault {
            Fault::PowerCut => shuttle.pool.cut_the_power(&DISKS.map(|(name, _)| name)),
            _ => shuttle.pool.restart(),
        }
        assert_eq!(shuttle.pool.job_ids(), jobs);
        shuttle.pool.submit("queue");
        shuttle.finish_trip();
        assert_eq!(shuttle.pool.job_ids().len(), jobs.len() + 1);
    }
}

fn a_move_of_the_log_survives_a_kill_at_every_step(release: &'static str) {
    at_every_step(release, "JOB_QUEUE_LOG", Fault::Kill);
}

fn a_move_of_the_log_survives_a_power_cut_at_every_step(release: &'static str) {
    at_every_step(release, "JOB_QUEUE_LOG", Fault::PowerCut);
}

fn a_move_of_the_log_survives_a_full_disk_at_every_write(release: &'static str) {
    at_every_step(release, "JOB_QUEUE_LOG", Fault::FullDisk);
}

fn a_move_of_the_spool_survives_a_power_cut_at_every_step(release: &'static str) {
    at_every_step(release, "SPOOL", Fault::PowerCut);
}

/// The copy has a process of its own, which the faults at every step do not reach.
fn a_copy_that_fails_or_is_killed_leaves_the_schedd_on_the_original(release: &'static str) {
    let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
    let (jobs, original) = (shuttle.pool.job_ids(), shuttle.pool.open_queue_log());
    let faults = [
        ("copy_file_range,write:error=ENOSPC", "No space left"),
        ("fsync,fdatasync:error=EIO", "Input/output error"),
        ("fsync,fdatasync:signal=KILL", "was killed"),
    ];
    for (id, (fault, words)) in (3..).zip(faults) {
        let draft = format!("{}.draft-{id}/job_queue.log", shuttle.value());
        shuttle
            .apply(&["-f", "-P", &draft, "-e", &format!("inject={fault}")])
            .refuses(&[words, "as they were"]);
        assert_eq!(
            (&shuttle.pool.job_ids(), &shuttle.pool.open_queue_log()),
            (&jobs, &original)
        );
    }
    shuttle.finish_trip();
}

fn a_plain_change_survives_a_kill_at_every_step(release: &'static str) {
    at_every_step(release, "JOB_START_COUNT", Fault::Kill);
}

/// The call that renames the managed file into place, and the first after it.
fn around_the_commit(shuttle: &mut Shuttle) -> [(String, usize); 2] {
    let calls = shuttle.calls(STEPS);
    let trace = fs::read_to_string(shuttle.pool.path("trace")).unwrap();
    let mut ours = trace
        .lines()
        .filter(|line| line.contains("/pool.") || line.contains("/proc/self/fd/"));
    let commit = ours
        .position(|line| line.contains("zz-condor-tune.conf"))
        .unwrap();
    [calls[commit].clone(), calls[commit + 1].clone()]
}

/// The master lives on here, and keeps the schedd stopped until it is told otherwise.
fn recovery_starts_the_schedd_and_rollback_goes_no_further(release: &'static str) {
    let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
    let [commit, after] = around_the_commit(&mut shuttle);
    let (pool, jobs) = (&shuttle.pool, shuttle.pool.job_ids());
    let home = pool.open_queue_log();
    for (call, command) in [
        (&commit, "recover"),
        (&commit, "rollback"),
        (&after, "rollback"),
    ] {
        shuttle.suffer(Fault::Kill, call);
        assert_eq!(pool.schedd_pid(), None);
        assert!(
            pool.tune(&["verify"])
                .exits(1)
                .stdout
                .contains("condor-tune recover")
        );
        pool.tune(&[command]).refuses(&["--yes"]);
        pool.tune(
            &[
                &[command, "--yes"][..],
                if command == "rollback" {
                    &["--restart"]
                } else {
                    &[]
                },
            ]
            .concat(),
        )
        .exits(0);
        assert_eq!(
            (pool.job_ids(), pool.open_queue_log()),
            (jobs.clone(), home.clone())
        );
    }
    let history = pool.tune(&["history", "--json"]).json();
    let statuses: Vec<_> = list(&history["changes"])
        .iter()
        .skip(3)
        .map(|entry| &entry["status"])
        .collect();
    assert_eq!(
        statuses,
        ["abandoned", "abandoned", "confirmed", "confirmed"]
    );
}

/// `apply` is held just before its commit point, past its last look, while a schedd starts and
/// takes a job.
fn a_schedd_that_starts_in_the_middle_keeps_its_jobs(release: &'static str) {
    let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
    let [(call, number), _] = around_the_commit(&mut shuttle);
    let pool = &shuttle.pool;
    std::thread::scope(|scope| {
        // The signal comes once the call has returned, so it goes on the sync of the draft.
        let syncs = fs::read_to_string(pool.path("trace")).unwrap();
        let before_commit = syncs
            .lines()
            .take_while(|line| !line.contains("config.d/zz-condor-tune.conf"));
        let hold = format!(
            "inject=fsync:signal=STOP:when={}",
            before_commit
                .filter(|line| line.starts_with("fsync"))
                .count()
        );
        let shuttle = &shuttle;
        let applying = scope.spawn(move || shuttle.apply(&["-e", "trace=fsync", "-e", &hold]));
        wait_until(&format!("the hold before {call} {number}"), || {
            applying.is_finished()
                || fs::read_to_string(pool.path("trace"))
                    .unwrap()
                    .contains("stopped by SIGSTOP")
        });
        if applying.is_finished() {
            panic!("it was not held: {:?}", applying.join());
        }
        pool.restart();
        pool.submit("queue");
        let holder = Ran::of(pool.command("pgrep").args([
            "-f",
            &format!("^{BINARY} apply .*{}", pool.path("").display()),
        ]));
        Ran::of(
            pool.command("kill")
                .args(["-CONT", holder.exits(0).stdout.trim()]),
        )
        .exits(0);
        applying
            .join()
            .unwrap()
            .refuses(&["started with the old config", "as they were"]);
    });
    assert_eq!(pool.job_ids().len(), 21);
    shuttle.finish_trip();
}

/// Gives the path of the original, which is not retired yet.
fn killed_after_the_commit(release: &'static str) -> (Shuttle, String) {
    let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
    let [_, after] = around_the_commit(&mut shuttle);
    let original = shuttle.pool.open_queue_log();
    shuttle.suffer(Fault::Kill, &after);
    (shuttle, original)
}

/// As if a schedd had read the config just before the switch, taken a job, and been stopped.
fn slip_in(pool: &Pool, original: &str) {
    let old_config = pool.write(
        "config.d/zzz.conf",
        &format!("JOB_QUEUE_LOG = {original}\n"),
    );
    pool.restart();
    pool.submit("queue");
    pool.turn_the_schedd_off();
    fs::remove_file(old_config).unwrap();
}

fn two_queues_that_diverged_raise_an_alarm(release: &'static str) {
    let (Shuttle { pool, .. }, original) = killed_after_the_commit(release);
    slip_in(&pool, &original);
    pool.restart();
    pool.submit("queue 2");
    let recovered = pool.tune(&["recover", "--yes", "--json"]).exits(3).json();
    let alarm = recovered["alarms"][0].as_str().unwrap();
    assert!(
        alarm.contains("MAY HOLD JOBS") && alarm.contains(&format!("{original}.retired-4")),
        "{recovered:#}"
    );
    assert!(fs::exists(original + ".retired-4").unwrap() && pool.job_ids().len() == 22);
}

fn an_old_log_that_is_gone_does_not_keep_the_schedd_down(release: &'static str) {
    let (Shuttle { pool, .. }, original) = killed_after_the_commit(release);
    fs::remove_file(original).unwrap();
    pool.tune(&["recover", "--yes"]).exits(0);
    assert_eq!(pool.job_ids().len(), 20);
}

fn a_rollback_that_only_recovers_is_not_to_be_repeated(release: &'static str) {
    for (command, is_to_be_repeated) in [(&["rollback"][..], false), (&["apply", "dagman"], true)] {
        let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
        let [commit, _] = around_the_commit(&mut shuttle);
        shuttle.suffer(Fault::Kill, &commit);
        shuttle.pool.stop();
        let ran = shuttle
            .pool
            .tune(&[command, &["--yes", "--restart"]].concat())
            .exits(3);
        assert!(
            ran.stdout.contains("so is its master")
                && ran.stderr.contains("again") == is_to_be_repeated,
            "{ran:?}"
        );
    }
}

/// Ctrl-C comes as the change takes its lock, which is before the stop, and then as it puts the
/// copy in place.
fn an_interruption_leaves_the_schedd_running(release: &'static str) {
    let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
    shuttle.calls("flock,fsync");
    let trace = fs::read_to_string(shuttle.pool.path("trace")).unwrap();
    let first = |call: &str, endings: &[&str]| {
        let mut calls = trace.lines().filter(|line| line.starts_with(call));
        1 + calls
            .position(|line| endings.iter().any(|ending| line.contains(ending)))
            .unwrap()
    };
    let moments = [
        ("flock", first("flock", &["config.d"]), false),
        ("fsync", first("fsync", &["/a>", "/b>"]), true),
    ];
    for (call, number, is_stopped) in moments {
        let (pid, jobs) = (shuttle.pool.schedd_pid(), shuttle.pool.job_ids());
        let interrupt = format!("inject={call}:signal=INT:when={number}");
        shuttle
            .apply(&["-e", &format!("trace={call}"), "-e", &interrupt])
            .refuses(&["interrupted"]);
        assert_eq!(
            (shuttle.pool.schedd_pid() != pid, shuttle.pool.job_ids()),
            (is_stopped, jobs)
        );
    }
    shuttle.finish_trip();
}

fn a_way_back_that_fails_starts_no_schedd_on_the_stale_copy(release: &'static str) {
    let (Shuttle { pool, .. }, original) = killed_after_the_commit(release);
    slip_in(&pool, &original);
    // The first rename is the journal's, and the second the managed file's.
    for first_to_fail in [1, 2] {
        let full = format!("inject=?rename,?renameat,renameat2:error=ENOSPC:when={first_to_fail}+");
        let ran = Ran::of(pool.command("strace").args([
            "-o",
            "/dev/null",
            "-e",
            &full,
            BINARY,
            "recover",
            "--yes",
        ]));
        assert!(ran.exits(3).stdout.contains("DO NOT START") && pool.schedd_pid().is_none());
    }
    pool.tune(&["recover", "--yes"]).exits(0);
    assert_eq!(
        (pool.job_ids().len(), pool.open_queue_log()),
        (21, original)
    );
}

/// No schedd writes to the copy before the recovery here, so nothing but the journal says how far
/// the move got.
fn with_the_daemons_stopped_every_step_can_be_recovered(release: &'static str) {
    let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
    let jobs = shuttle.pool.job_ids();
    shuttle.pool.stop();
    let in_use = |pool: &Pool| {
        fs::read(
            pool.condor("condor_config_val", &["JOB_QUEUE_LOG"])
                .stdout
                .trim(),
        )
        .unwrap()
    };
    let queue = in_use(&shuttle.pool);
    for call in shuttle.calls(STEPS) {
        shuttle.suffer(Fault::Kill, &call);
        // With the daemons stopped, a change that stands cannot be confirmed.
        let recovered = shuttle.pool.tune(&["recover", "--yes", "--json"]);
        let outcome = recovered.json()["outcome"].as_str().unwrap().to_owned();
        let endings = [(0, "unchanged"), (0, "undone"), (3, "unconfirmed")];
        assert!(
            endings.contains(&(recovered.code, &outcome)),
            "{call:?}: {recovered:?}"
        );
        assert!(
            !contents(&shuttle.pool.path("state/history"))
                .keys()
                .any(|path| path.extension() == Some("journal".as_ref()))
        );
        assert_eq!(in_use(&shuttle.pool), queue, "{call:?}");
        let is_there = |shuttle: &Shuttle| {
            shuttle
                .pool
                .condor("condor_config_val", &["JOB_QUEUE_LOG"])
                .stdout
                .trim()
                == shuttle.value()
        };
        shuttle.trips += usize::from(is_there(&shuttle));
    }
    shuttle.pool.restart();
    assert_eq!(shuttle.pool.job_ids(), jobs);
}

fn a_disk_that_does_not_come_back_retires_nothing(release: &'static str) {
    let (shuttle, original) = killed_after_the_commit(release);
    let pool = &shuttle.pool;
    pool.stop();
    let (copy, away) = (shuttle.value(), pool.path("unmounted"));
    fs::rename(&copy, &away).unwrap();
    assert!(
        pool.tune(&["recover", "--yes"])
            .exits(3)
            .stdout
            .contains("mount the disk")
    );
    assert!(fs::exists(&original).unwrap());
    fs::rename(&away, &copy).unwrap();
    pool.tune(&["recover", "--yes"]).exits(3);

    fs::rename(&copy, &away).unwrap();
    pool.tune(&["rollback", "--yes"])
        .refuses(&["no queue log at", "Mount its disk"]);
    fs::rename(&away, &copy).unwrap();
    pool.restart();
    assert_eq!(pool.job_ids().len(), 20);
}

fn a_switch_that_was_taken_back_by_hand_keeps_the_jobs_since(release: &'static str) {
    let mut shuttle = Shuttle::new(release, "JOB_QUEUE_LOG", Fault::Kill);
    let [_, after] = around_the_commit(&mut shuttle);
    let managed = shuttle.pool.path("config.d/zz-condor-tune.conf");
    let before = fs::read(&managed).unwrap();
    shuttle.suffer(Fault::Kill, &after);
    shuttle.pool.restart();
    shuttle.pool.submit("queue");
    fs::write(&managed, before).unwrap();
    shuttle.finish_trip();
    shuttle.pool.restart();
    assert_eq!(shuttle.pool.job_ids().len(), 21);
}
