//! Follows the advice in each scenario, and measures again. `scripts/bench advice` runs it.
//!
//! `ONLY=TEXT` runs only the scenarios whose names contain that text.

#[path = "../tests/support/mod.rs"]
mod support;

use support::pool::{NEW, OLD, Pool};
use support::scenario::{SCENARIOS, SLOW_HOMES, Scenario, WARNING_AT_SUBMIT, recommended_knobs};
use support::{finding, median, metric, seconds};

const ROUNDS: usize = 7;

/// A round repeats the step until it has spent this long.
const MIN_ROUND_SECONDS: f64 = 0.8;

/// More scenarios for the log cache, which has the largest gains, and so the least sure
/// predictions.
const OTHER_HOMES: [Scenario; 3] = [
    Scenario {
        name: "one log, 3 ms opens",
        prepare: |pool| pool.with_slow_opens("home", 3).start(""),
        ..SLOW_HOMES
    },
    Scenario {
        name: "one log, 25 ms opens",
        prepare: |pool| pool.with_slow_opens("home", 25).start(""),
        ..SLOW_HOMES
    },
    Scenario {
        name: "one log, 20 jobs a submit",
        step: |pool| pool.try_submit("log = ../home/job.log\nqueue 20"),
        ..SLOW_HOMES
    },
];

/// Returns the median time of one step of the load, over one round.
fn step_seconds(scenario: &Scenario, pool: &Pool) -> f64 {
    let mut times = Vec::new();
    while times.iter().sum::<f64>() < MIN_ROUND_SECONDS {
        times.push(seconds(|| assert!((scenario.step)(pool))));
    }
    median(times)
}

/// Measures how many times as fast a step is on the changed pool. The two pools take turns, so that
/// the machine's drift falls on both.
fn speedup(scenario: &Scenario, untouched: &Pool, changed: &Pool) -> f64 {
    let rounds = if scenario.runs_a_dag() { 1 } else { ROUNDS };
    let ratios =
        (0..rounds).map(|_| step_seconds(scenario, untouched) / step_seconds(scenario, changed));
    median(ratios.collect())
}

fn fsync_seconds_per_job(scenario: &Scenario, pool: &Pool) -> f64 {
    let status = scenario.under_load(pool, || pool.status("2"));
    metric(&status, "fsync_busy") / metric(&status, "submit_rate")
}

/// This machine's CPU time since it booted, in clock ticks.
struct CpuTicks {
    /// The host gave these to other virtual machines while this one wanted them.
    stolen: f64,
    used: f64,
}

impl CpuTicks {
    fn now() -> Self {
        let stat = std::fs::read_to_string("/proc/stat").unwrap();
        let fields: Vec<f64> = stat
            .split_whitespace()
            .skip(1)
            .take(8)
            .map(|field| field.parse().unwrap())
            .collect();
        let [user, nice, system, _idle, _iowait, _irq, _softirq, stolen] = fields[..] else {
            panic!("too few fields in /proc/stat: {stat}")
        };
        Self {
            stolen,
            used: user + nice + system,
        }
    }

    /// Returns the share of the wanted CPU time that was stolen since `earlier`.
    fn stolen_share_since(&self, earlier: &Self) -> f64 {
        let stolen = self.stolen - earlier.stolen;
        let used = self.used - earlier.used;
        stolen / (stolen + used)
    }
}

/// Applies the advice to one of two equal pools, and prints a row of the table.
fn measure_advice(scenario: &Scenario, release: &'static str) {
    let ticks_at_start = CpuTicks::now();
    let untouched = scenario.start(release);
    let pool = scenario.start(release);
    let window = if scenario.runs_a_dag() { "3" } else { "20" };
    let advice = scenario.advise(&pool, window);
    let remedy = finding(&advice, scenario.rule.unwrap());

    // A move of the queue log is compared with turning fsync off.
    let has_a_slow_queue_disk = scenario.rule == Some("queue-syncs");
    let mut remarks = Vec::new();
    if has_a_slow_queue_disk {
        pool.tune(&["apply", "ephemeral", "--yes", "--accept", "recent-jobs"])
            .exits(0);
        let without_fsync = speedup(scenario, &untouched, &pool);
        remarks.push(format!("CONDOR_FSYNC = false gives {without_fsync:.2}"));
        pool.tune(&["rollback", "--yes"]).exits(0);
    }

    Scenario::apply_advice(&pool);
    let measured = speedup(scenario, &untouched, &pool);
    if has_a_slow_queue_disk {
        let left =
            fsync_seconds_per_job(scenario, &pool) / fsync_seconds_per_job(scenario, &untouched);
        remarks.push(format!(
            "{:.1}% of the fsync time goes",
            100.0 * (1.0 - left)
        ));
    }

    let prediction_cells = match remedy["gain"]["speedup"].as_f64() {
        Some(predicted) => format!(
            "{predicted:.2} | {:+.0}%",
            100.0 * (predicted / measured - 1.0)
        ),
        None => "none | ".to_owned(),
    };
    let stolen_share = CpuTicks::now().stolen_share_since(&ticks_at_start);
    let risk = remedy["risk"].as_str().unwrap();
    println!(
        "| {} | {release} | {} | {risk} | {measured:.2} | {prediction_cells} | {:.0}% | {} |",
        scenario.name,
        recommended_knobs(&advice).join(", "),
        100.0 * stolen_share,
        remarks.join("; ")
    );
}

/// Returns the CPU seconds that the schedd spends on one submit.
fn schedd_cpu_for(pool: &Pool, description: &str) -> f64 {
    let before = pool.schedd_cpu_seconds();
    pool.submit(description);
    pool.schedd_cpu_seconds() - before
}

/// Measures the part of a job log's CPU time that the cache removes. The prediction takes this part
/// as known.
fn cpu_saved_by_cache(open_milliseconds: u32) -> f64 {
    let start = |config| {
        Pool::prepare(OLD)
            .with_slow_opens("home", open_milliseconds)
            .start(config)
    };
    let [plain, caching] = ["", "USERLOG_FILE_CACHE_MAX = 100"].map(start);

    let logged = "log = ../home/job.log\nqueue 200";
    let mut savings = Vec::new();
    for _ in 0..ROUNDS {
        let uncached = schedd_cpu_for(&plain, logged);
        let cached = schedd_cpu_for(&caching, logged);
        let without_a_log = schedd_cpu_for(&plain, "queue 200");
        savings.push((uncached - cached) / (uncached - without_a_log));
    }
    median(savings)
}

fn main() {
    println!(
        "| Scenario | Release | Change | Risk | Speed-up | Predicted | Off by | CPU stolen | \
         Beside it |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let only = std::env::var("ONLY").unwrap_or_default();
    for scenario in SCENARIOS.iter().chain(&OTHER_HOMES) {
        if !scenario.name.contains(&only) {
            continue;
        }
        for release in [OLD, NEW] {
            // A warning at submit gains nothing by itself.
            let knobs = scenario.knobs.on(release);
            if !knobs.is_empty() && knobs != WARNING_AT_SUBMIT {
                measure_advice(scenario, release);
            }
        }
    }

    if only.is_empty() {
        for open in [1, 5, 20] {
            let saved = cpu_saved_by_cache(open);
            println!("With {open} ms opens, the cache removes {saved:.2} of a log's CPU time");
        }
    }
}
