//! Schedds with known problems, for the tests and the benchmark of the advice.

use std::path::PathBuf;
use std::{fs, thread};

use serde_json::Value;

use super::pool::{NEW, Pool, SLOW_DISK, SLOW_HOME, under_load};
use super::{Run, available_bytes, finding, list, repository_path, wait_until, warnings};

/// A pool with one problem, the load that shows the problem, and the advice that is right for it.
pub struct Scenario {
    pub name: &'static str,
    /// Mounts what the pool needs, and starts it.
    pub prepare: fn(Pool) -> Pool,
    /// Does one unit of the load, and says whether that succeeded.
    pub step: fn(&Pool) -> bool,
    /// How many threads repeat `step`.
    pub threads: usize,
    /// Options for `advise`. The word `fast` stands for a directory on the local disk.
    pub options: &'static [&'static str],
    pub bottleneck: &'static str,
    /// The rule that must have a finding, or `None` if there must be no warning.
    pub rule: Option<&'static str>,
    pub knobs: ExpectedKnobs,
}

/// The knobs that the advice must change on each release.
pub struct ExpectedKnobs {
    old: &'static [&'static str],
    new: &'static [&'static str],
}

impl ExpectedKnobs {
    const fn on_both(knobs: &'static [&'static str]) -> Self {
        Self {
            old: knobs,
            new: knobs,
        }
    }

    pub fn on(&self, release: &str) -> &'static [&'static str] {
        if release == NEW { self.new } else { self.old }
    }
}

const HEALTHY: Scenario = Scenario {
    name: "healthy and busy",
    prepare: |pool| pool.start(""),
    step: |pool| pool.try_submit("log = job.log\nqueue 5"),
    threads: 1,
    options: &["--accept", "queue"],
    bottleneck: "none",
    rule: None,
    knobs: ExpectedKnobs::on_both(&[]),
};

/// The lines that the advice sets for slow job logs where there is no cache.
pub const WARNING_AT_SUBMIT: [&str; 5] = [
    "CONDOR_TUNE_SLOW_LOG_DIR",
    "SUBMIT_REQUIREMENT_NAMES",
    "SUBMIT_REQUIREMENT_CONDOR_TUNE_SLOW_LOG_IS_WARNING",
    "SUBMIT_REQUIREMENT_CONDOR_TUNE_SLOW_LOG_REASON",
    "SUBMIT_REQUIREMENT_CONDOR_TUNE_SLOW_LOG",
];

pub const SLOW_HOMES: Scenario = Scenario {
    name: "slow home, one log",
    prepare: |pool| pool.with_slow_mount("home", SLOW_HOME).start(""),
    step: |pool| pool.try_submit("log = ../home/job.log\nqueue 200"),
    bottleneck: "user-log",
    rule: Some("job-logs"),
    knobs: ExpectedKnobs {
        old: &["USERLOG_FILE_CACHE_MAX"],
        new: &WARNING_AT_SUBMIT,
    },
    ..HEALTHY
};

pub const SCENARIOS: [Scenario; 12] = [
    HEALTHY,
    Scenario {
        name: "slow spool",
        prepare: |pool| pool.with_slow_mount("spool", SLOW_DISK).start(""),
        step: submit_one_job,
        options: &["--fast-dir", "fast", "--probe"],
        bottleneck: "queue-log",
        rule: Some("queue-syncs"),
        knobs: ExpectedKnobs::on_both(&["JOB_QUEUE_LOG"]),
        ..HEALTHY
    },
    SLOW_HOMES,
    Scenario {
        name: "slow home, 20 logs",
        prepare: |pool| {
            pool.with_slow_mount("home", SLOW_HOME)
                .start("USERLOG_FILE_CACHE_MAX = 5")
        },
        step: |pool| pool.try_submit("n = $(Process) % 20\nlog = ../home/$INT(n).log\nqueue 100"),
        ..SLOW_HOMES
    },
    Scenario {
        name: "synced job logs",
        prepare: |pool| {
            pool.with_slow_mount("home", SLOW_DISK)
                .start("ENABLE_USERLOG_FSYNC = true")
        },
        step: |pool| pool.try_submit("log = ../home/job.log\nqueue"),
        options: &["--accept", "events"],
        knobs: ExpectedKnobs::on_both(&["ENABLE_USERLOG_FSYNC"]),
        ..SLOW_HOMES
    },
    Scenario {
        name: "synced event log",
        prepare: |pool| {
            pool.with_slow_mount("events", SLOW_DISK)
                .start("EVENT_LOG = $(LOCAL_DIR)/events/log\nEVENT_LOG_FSYNC = true")
        },
        step: submit_one_job,
        options: &["--accept", "events"],
        bottleneck: "event-log",
        rule: Some("event-log"),
        knobs: ExpectedKnobs::on_both(&["EVENT_LOG_FSYNC"]),
        ..HEALTHY
    },
    Scenario {
        name: "verbose, reopened daemon log",
        prepare: |pool| {
            let config = "SCHEDD_LOG = $(LOCAL_DIR)/logs/SchedLog\n\
                          SCHEDD_DEBUG = D_PID D_FULLDEBUG\n\
                          SCHEDD_LOG_KEEP_OPEN = false";
            pool.with_slow_opens("logs", 3).start(config)
        },
        step: submit_one_job,
        bottleneck: "daemon-log",
        rule: Some("daemon-log"),
        knobs: ExpectedKnobs::on_both(&["SCHEDD_DEBUG", "SCHEDD_LOG_KEEP_OPEN"]),
        ..HEALTHY
    },
    Scenario {
        name: "query storm",
        prepare: |pool| start_with_jobs(pool, "queue 5000"),
        step: query_every_job,
        threads: 3,
        bottleneck: "queries",
        rule: Some("storm"),
        ..HEALTHY
    },
    Scenario {
        name: "edit storm",
        prepare: |pool| start_with_jobs(pool, "queue 1000"),
        step: edit_every_job,
        threads: 2,
        bottleneck: "queries",
        rule: Some("storm"),
        ..HEALTHY
    },
    Scenario {
        name: "tmpfs spool",
        prepare: |pool| pool.with_tmpfs("spool", "2g").start(""),
        step: submit_one_job,
        options: &["--fast-dir", "fast", "--probe"],
        rule: Some("needless-risk"),
        knobs: ExpectedKnobs::on_both(&["JOB_QUEUE_LOG"]),
        ..HEALTHY
    },
    Scenario {
        name: "nearly full spool",
        prepare: start_with_a_nearly_full_spool,
        step: submit_one_job,
        rule: Some("disk-space"),
        ..HEALTHY
    },
    Scenario {
        name: "slow DAG",
        // Otherwise the schedd's own pause before it starts a local job would hide DAGMan's.
        prepare: |pool| pool.start("SCHEDD_MIN_INTERVAL = 0"),
        step: run_a_dag,
        rule: Some("slow-dags"),
        knobs: ExpectedKnobs::on_both(&["DAGMAN_USER_LOG_SCAN_INTERVAL"]),
        ..HEALTHY
    },
];

fn start_with_jobs(pool: Pool, description: &str) -> Pool {
    let pool = pool.start("");
    pool.submit(description);
    pool
}

fn start_with_a_nearly_full_spool(pool: Pool) -> Pool {
    const BYTES_LEFT: u64 = 12 << 20;

    let pool = pool.with_disk_image("spool", "ext4", "rw").start("");
    let filler_bytes = available_bytes(&pool.path("spool")) - BYTES_LEFT;
    pool.command("fallocate")
        .args(["-l", &filler_bytes.to_string(), "../spool/filler"])
        .run()
        .exits(0);
    pool
}

fn submit_one_job(pool: &Pool) -> bool {
    pool.try_submit("queue")
}

fn query_every_job(pool: &Pool) -> bool {
    pool.as_user("condor_q")
        .args(["-constraint", "regexp(\"x\", Cmd)", "-af", "ProcId"])
        .run()
        .succeeded()
}

fn edit_every_job(pool: &Pool) -> bool {
    pool.as_user("condor_qedit")
        .args(["-constraint", "true", "Note", "1"])
        .run()
        .succeeded()
}

/// Runs a chain of two nodes that take no time, and waits for it to end.
fn run_a_dag(pool: &Pool) -> bool {
    pool.write(
        "work/node.sub",
        "universe = local\nexecutable = /bin/true\nqueue\n",
    );
    pool.write(
        "work/chain.dag",
        "JOB a node.sub\nJOB b node.sub\nPARENT a CHILD b\n",
    );
    pool.as_user("condor_submit_dag")
        .args(["-force", "chain.dag"])
        .run()
        .exits(0);
    wait_until("the DAG to end", || {
        fs::read_to_string(pool.path("work/chain.dag.dagman.log"))
            .is_ok_and(|log| log.contains("Job terminated"))
    });
    true
}

/// Returns each knob that the advice would change, with its new value.
pub fn recommended(advice: &Value) -> Vec<(&str, &str)> {
    let mut changes = Vec::new();
    for finding in list(&advice["findings"]) {
        for change in list(&finding["changes"]) {
            let knob = change["knob"].as_str().unwrap();
            let value = change["to"].as_str().unwrap();
            changes.push((knob, value));
        }
    }
    changes
}

/// Returns the names of the knobs that the advice would change.
pub fn recommended_knobs(advice: &Value) -> Vec<&str> {
    recommended(advice)
        .into_iter()
        .map(|(knob, _)| knob)
        .collect()
}

impl Scenario {
    pub fn start(&self, release: &'static str) -> Pool {
        (self.prepare)(Pool::prepare(release))
    }

    /// Says whether a step of the load is a whole DAG, which takes many seconds.
    pub fn runs_a_dag(&self) -> bool {
        self.rule == Some("slow-dags")
    }

    /// Runs `work` while the pool is under this scenario's load.
    pub fn under_load<T>(&self, pool: &Pool, work: impl FnOnce() -> T) -> T {
        if !self.runs_a_dag() {
            return under_load(self.threads, || (self.step)(pool), work);
        }
        // A DAG's one step lasts longer than the work, so the work cannot wait for its end.
        thread::scope(|scope| {
            scope.spawn(|| (self.step)(pool));
            let schedd = pool.schedd_pid().unwrap().to_string();
            wait_until("DAGMan to start", || {
                pool.command("pgrep")
                    .args(["-P", &schedd, "condor_dagman"])
                    .run()
                    .succeeded()
            });
            work()
        })
    }

    /// Runs `advise` under load for `window` seconds, and saves the advice for
    /// [`Scenario::apply_advice`].
    pub fn advise(&self, pool: &Pool, window: &str) -> Value {
        let fast = pool.daemon_dir("fast");
        let mut arguments = vec![
            "advise",
            "--json",
            "--save",
            "advice.toml",
            "--window",
            window,
        ];
        for &option in self.options {
            arguments.push(if option == "fast" { &fast } else { option });
        }
        self.under_load(pool, || pool.tune(&arguments).json())
    }

    /// Applies the advice that [`Scenario::advise`] saved.
    pub fn apply_advice(pool: &Pool) {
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

    /// Asserts that the advice has this scenario's bottleneck, knobs and rule.
    #[track_caller]
    pub fn assert_is_diagnosed(&self, advice: &Value, release: &str) {
        let name = self.name;
        assert_eq!(advice["bottleneck"], self.bottleneck, "{name}: {advice:#}");
        assert_eq!(
            recommended_knobs(advice),
            self.knobs.on(release),
            "{name}: {advice:#}"
        );
        if let Some(rule) = self.rule {
            finding(advice, rule);
        } else {
            assert!(warnings(advice).is_empty(), "{advice:#}");
        }
    }

    /// Returns the path of this scenario's recording among the fixtures.
    pub fn recording(&self, release: &str) -> PathBuf {
        let stem = self.name.replace(',', "").replace(' ', "-").to_lowercase();
        repository_path(&format!("tests/fixtures/scenarios/{stem}-{release}.jsonl"))
    }

    /// Records the pool under load, and replaces [`Scenario::recording`] with the result.
    pub fn record(&self, pool: &Pool) {
        let fast = pool.daemon_dir("fast");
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

        let recorded = fs::read(pool.path("work/new")).unwrap();
        fs::write(self.recording(pool.release), recorded).unwrap();
    }
}
