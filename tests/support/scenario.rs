//! Schedds with known troubles, for the tests and the benchmark of the advice.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::pool::{NEW, Pool, SLOW_DISK, SLOW_HOME, under_load};
use super::{Ran, finding, list, wait_until, warnings};

pub struct Scenario {
    pub name: &'static str,
    pub prepare: fn(Pool) -> Pool,
    /// One unit of the load. False if it failed.
    pub step: fn(&Pool) -> bool,
    pub threads: usize,
    /// With `fast` standing for a folder on the local disk.
    pub options: &'static [&'static str],
    pub bottleneck: &'static str,
    /// Empty if there should be no warning and no change.
    pub rule: &'static str,
    /// The knobs recommended on 23.9 and on 25.14.
    pub knobs: [&'static [&'static str]; 2],
}

const HEALTHY: Scenario = Scenario {
    name: "healthy and busy",
    prepare: |pool| pool.start(""),
    step: |pool| pool.try_submit("log = job.log\nqueue 5"),
    threads: 1,
    options: &["--accept", "queue"],
    bottleneck: "none",
    rule: "",
    knobs: [&[], &[]],
};

const SERIAL: fn(&Pool) -> bool = |pool| pool.try_submit("queue");

pub const SLOW_HOMES: Scenario = Scenario {
    name: "slow home, one log",
    prepare: |pool| pool.slow("home", SLOW_HOME).start(""),
    step: |pool| pool.try_submit("log = ../home/job.log\nqueue 200"),
    bottleneck: "user-log",
    rule: "job-logs",
    knobs: [&["USERLOG_FILE_CACHE_MAX"], &[]],
    ..HEALTHY
};

pub const SCENARIOS: [Scenario; 12] = [
    HEALTHY,
    Scenario {
        name: "slow spool",
        prepare: |pool| pool.slow("spool", SLOW_DISK).start(""),
        step: SERIAL,
        options: &["--fast-dir", "fast", "--probe"],
        bottleneck: "queue-log",
        rule: "queue-syncs",
        knobs: [&["JOB_QUEUE_LOG"]; 2],
        ..HEALTHY
    },
    SLOW_HOMES,
    Scenario {
        name: "slow home, 20 logs",
        prepare: |pool| {
            pool.slow("home", SLOW_HOME)
                .start("USERLOG_FILE_CACHE_MAX = 5")
        },
        step: |pool| pool.try_submit("n = $(Process) % 20\nlog = ../home/$INT(n).log\nqueue 100"),
        ..SLOW_HOMES
    },
    Scenario {
        name: "synced job logs",
        prepare: |pool| {
            pool.slow("home", SLOW_DISK)
                .start("ENABLE_USERLOG_FSYNC = true")
        },
        step: |pool| pool.try_submit("log = ../home/job.log\nqueue"),
        options: &["--accept", "events"],
        knobs: [&["ENABLE_USERLOG_FSYNC"]; 2],
        ..SLOW_HOMES
    },
    Scenario {
        name: "synced event log",
        prepare: |pool| {
            pool.slow("events", SLOW_DISK)
                .start("EVENT_LOG = $(LOCAL_DIR)/events/log\nEVENT_LOG_FSYNC = true")
        },
        step: SERIAL,
        options: &["--accept", "events"],
        bottleneck: "event-log",
        rule: "event-log",
        knobs: [&["EVENT_LOG_FSYNC"]; 2],
        ..HEALTHY
    },
    Scenario {
        name: "verbose, reopened daemon log",
        prepare: |pool| {
            let config = "SCHEDD_LOG = $(LOCAL_DIR)/logs/SchedLog\n\
                          SCHEDD_DEBUG = D_PID D_FULLDEBUG\n\
                          SCHEDD_LOG_KEEP_OPEN = false";
            pool.slow_opens("logs", 3).start(config)
        },
        step: SERIAL,
        bottleneck: "daemon-log",
        rule: "daemon-log",
        knobs: [&["SCHEDD_DEBUG", "SCHEDD_LOG_KEEP_OPEN"]; 2],
        ..HEALTHY
    },
    Scenario {
        name: "query storm",
        prepare: |pool| {
            let pool = pool.start("");
            pool.submit("queue 5000");
            pool
        },
        step: |pool| {
            Ran::of(pool.as_user("condor_q").args([
                "-constraint",
                "regexp(\"x\", Cmd)",
                "-af",
                "ProcId",
            ]))
            .code
                == 0
        },
        threads: 3,
        bottleneck: "queries",
        rule: "storm",
        ..HEALTHY
    },
    Scenario {
        name: "edit storm",
        prepare: |pool| {
            let pool = pool.start("");
            pool.submit("queue 1000");
            pool
        },
        step: |pool| {
            Ran::of(
                pool.as_user("condor_qedit")
                    .args(["-constraint", "true", "Note", "1"]),
            )
            .code
                == 0
        },
        threads: 2,
        bottleneck: "queries",
        rule: "storm",
        ..HEALTHY
    },
    Scenario {
        name: "tmpfs spool",
        prepare: |pool| pool.in_memory("spool", "2g").start(""),
        step: SERIAL,
        options: &["--fast-dir", "fast", "--probe"],
        rule: "needless-risk",
        knobs: [&["JOB_QUEUE_LOG"]; 2],
        ..HEALTHY
    },
    Scenario {
        name: "nearly full spool",
        prepare: |pool| {
            let pool = pool.on_disk("spool", "ext4", "rw").start("");
            let free = nix::sys::statvfs::statvfs(&pool.path("spool"))
                .map(|space| space.blocks_available() * space.fragment_size());
            Ran::of(pool.command("fallocate").args([
                "-l",
                &(free.unwrap() - (12 << 20)).to_string(),
                "../spool/filler",
            ]))
            .exits(0);
            pool
        },
        step: SERIAL,
        rule: "disk-space",
        ..HEALTHY
    },
    Scenario {
        name: "slow DAG",
        // Otherwise the schedd's own pause before it starts a local job would hide DAGMan's.
        prepare: |pool| pool.start("SCHEDD_MIN_INTERVAL = 0"),
        step: run_a_dag,
        rule: "slow-dags",
        knobs: [&["DAGMAN_USER_LOG_SCAN_INTERVAL"]; 2],
        ..HEALTHY
    },
];

/// A chain of two nodes that take no time.
fn run_a_dag(pool: &Pool) -> bool {
    pool.write(
        "work/node.sub",
        "universe = local\nexecutable = /bin/true\nqueue\n",
    );
    pool.write(
        "work/chain.dag",
        "JOB a node.sub\nJOB b node.sub\nPARENT a CHILD b\n",
    );
    Ran::of(
        pool.as_user("condor_submit_dag")
            .args(["-force", "chain.dag"]),
    )
    .exits(0);
    wait_until("the DAG to end", || {
        fs::read_to_string(pool.path("work/chain.dag.dagman.log"))
            .is_ok_and(|log| log.contains("Job terminated"))
    });
    true
}

pub fn recommended(advice: &Value) -> Vec<(&str, &str)> {
    let changes = list(&advice["findings"])
        .iter()
        .flat_map(|finding| list(&finding["changes"]));
    changes
        .map(|change| {
            (
                change["knob"].as_str().unwrap(),
                change["to"].as_str().unwrap(),
            )
        })
        .collect()
}

impl Scenario {
    pub fn start(&self, release: &'static str) -> Pool {
        (self.prepare)(Pool::prepare(release))
    }

    pub fn under_load<T>(&self, pool: &Pool, work: impl FnOnce() -> T) -> T {
        // A DAG's one step lasts longer than the work, so it cannot be waited for.
        if self.rule == "slow-dags" {
            return std::thread::scope(|scope| {
                scope.spawn(|| (self.step)(pool));
                let schedd = pool.schedd_pid().unwrap().to_string();
                wait_until("DAGMan to start", || {
                    Ran::of(pool.command("pgrep").args(["-P", &schedd, "condor_dagman"])).code == 0
                });
                work()
            });
        }
        under_load(self.threads, || (self.step)(pool), work)
    }

    /// Also saves the advice for [`Scenario::follow`].
    pub fn advise(&self, pool: &Pool, window: &str) -> Value {
        let fast = pool.daemons_folder("fast");
        let options = self
            .options
            .iter()
            .map(|option| if *option == "fast" { &fast } else { *option });
        let arguments: Vec<&str> = [
            "advise",
            "--json",
            "--save",
            "advice.toml",
            "--window",
            window,
        ]
        .into_iter()
        .chain(options)
        .collect();
        self.under_load(pool, || pool.tune(&arguments).json())
    }

    #[track_caller]
    pub fn assert_is_diagnosed(&self, advice: &Value, release: &str) {
        let knobs: Vec<&str> = recommended(advice)
            .into_iter()
            .map(|(knob, _)| knob)
            .collect();
        let expected = (self.bottleneck, self.knobs[usize::from(release == NEW)]);
        assert_eq!(
            (advice["bottleneck"].as_str().unwrap(), &knobs[..]),
            expected,
            "{}: {advice:#}",
            self.name
        );
        if self.rule.is_empty() {
            assert!(warnings(advice).is_empty(), "{advice:#}");
        } else {
            finding(advice, self.rule);
        }
    }

    pub fn recording(&self, release: &str) -> PathBuf {
        let stem = self.name.replace(',', "").replace(' ', "-").to_lowercase();
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("tests/fixtures/scenarios/{stem}-{release}.jsonl"))
    }

    /// Replaces [`Scenario::recording`].
    pub fn record(&self, pool: &Pool) {
        let fast = pool.daemons_folder("fast");
        let mut arguments = vec![
            "record",
            "new",
            "--redact",
            "--interval",
            "1.5",
            "--duration",
            "3",
        ];
        if self.options.contains(&"--fast-dir") {
            arguments.extend(["--fast-dir", &fast]);
        }
        self.under_load(pool, || pool.tune(&arguments).exits(0));
        fs::write(
            self.recording(pool.release),
            fs::read(pool.path("work/new")).unwrap(),
        )
        .unwrap();
    }

    pub fn follow(&self, pool: &Pool) {
        pool.tune(&[
            "apply",
            "advice.toml",
            "--yes",
            "--accept",
            "events",
            "--restart",
        ])
        .exits(0);
    }
}
