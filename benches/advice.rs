//! Follows the advice in each scenario, and measures again. `scripts/bench advice` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use support::pool::{NEW, OLD, Pool};
use support::scenario::{SCENARIOS, SLOW_HOMES, Scenario, recommended};
use support::{finding, median, metric, seconds};

const ROUNDS: usize = 7;

/// The log cache has the largest gains, and so the least sure predictions.
const OTHER_HOMES: [Scenario; 3] = [
    Scenario {
        name: "one log, 3 ms opens",
        prepare: |pool| pool.slow_opens("home", 3).start(""),
        ..SLOW_HOMES
    },
    Scenario {
        name: "one log, 25 ms opens",
        prepare: |pool| pool.slow_opens("home", 25).start(""),
        ..SLOW_HOMES
    },
    Scenario {
        name: "one log, 20 jobs a submit",
        step: |pool| pool.try_submit("log = ../home/job.log\nqueue 20"),
        ..SLOW_HOMES
    },
];

/// The median time of one step, over about a second of them.
fn step_time(scenario: &Scenario, pool: &Pool) -> f64 {
    let mut times = Vec::new();
    while times.iter().sum::<f64>() < 0.8 {
        times.push(seconds(|| assert!((scenario.step)(pool))));
    }
    median(times)
}

/// The two pools take turns, so that the machine's drift falls on both.
fn speedup(scenario: &Scenario, untouched: &Pool, changed: &Pool) -> f64 {
    let rounds = if scenario.rule == "slow-dags" {
        1
    } else {
        ROUNDS
    };
    median(
        (0..rounds)
            .map(|_| step_time(scenario, untouched) / step_time(scenario, changed))
            .collect(),
    )
}

fn fsync_seconds_per_job(scenario: &Scenario, pool: &Pool) -> f64 {
    let status = scenario.under_load(pool, || pool.status("2"));
    metric(&status, "fsync_busy") / metric(&status, "submit_rate")
}

/// Clock ticks that the host gave to other machines while this one wanted them, and those that this
/// one used.
fn ticks() -> [f64; 2] {
    let stat = std::fs::read_to_string("/proc/stat").unwrap();
    let fields: Vec<f64> = stat
        .split_whitespace()
        .skip(1)
        .take(8)
        .map(|field| field.parse().unwrap())
        .collect();
    [fields[7], fields[0] + fields[1] + fields[2]]
}

fn follow(scenario: &Scenario, release: &'static str) {
    let at_first = ticks();
    let (untouched, pool) = (scenario.start(release), scenario.start(release));
    let advice = scenario.advise(
        &pool,
        if scenario.rule == "slow-dags" {
            "3"
        } else {
            "20"
        },
    );
    let changes: Vec<&str> = recommended(&advice)
        .into_iter()
        .map(|(knob, _)| knob)
        .collect();
    let remedy = finding(&advice, scenario.rule);
    let mut beside = String::new();
    if scenario.rule == "queue-syncs" {
        pool.tune(&["apply", "ephemeral", "--yes", "--accept", "recent-jobs"])
            .exits(0);
        beside = format!(
            "CONDOR_FSYNC = false gives {:.2}",
            speedup(scenario, &untouched, &pool)
        );
        pool.tune(&["rollback", "--yes"]).exits(0);
    }
    scenario.follow(&pool);
    let measured = speedup(scenario, &untouched, &pool);
    if scenario.rule == "queue-syncs" {
        let left =
            fsync_seconds_per_job(scenario, &pool) / fsync_seconds_per_job(scenario, &untouched);
        beside += &format!("; {:.1}% of the fsync time goes", 100.0 * (1.0 - left));
    }
    let predicted = remedy["gain"]["speedup"].as_f64();
    let prediction = predicted.map_or("none | ".to_owned(), |speedup| {
        format!("{speedup:.2} | {:+.0}%", 100.0 * (speedup / measured - 1.0))
    });
    let [stolen, used] = [0, 1].map(|kind| ticks()[kind] - at_first[kind]);
    let risk = remedy["risk"].as_str().unwrap();
    println!(
        "| {} | {release} | {} | {risk} | {measured:.2} | {prediction} | {:.0}% | {beside} |",
        scenario.name,
        changes.join(", "),
        100.0 * stolen / (stolen + used)
    );
}

fn schedd_cpu_for(pool: &Pool, description: &str) -> f64 {
    let at_first = pool.schedd_cpu_seconds();
    pool.submit(description);
    pool.schedd_cpu_seconds() - at_first
}

/// The part of a log's cost in CPU time that the cache removes, which the prediction takes as
/// known.
fn cpu_saved_by_cache(open: u32) -> f64 {
    let [plain, caching] = ["", "USERLOG_FILE_CACHE_MAX = 100"]
        .map(|config| Pool::prepare(OLD).slow_opens("home", open).start(config));
    let logged = "log = ../home/job.log\nqueue 200";
    let round = |_| {
        let (uncached, cached) = (
            schedd_cpu_for(&plain, logged),
            schedd_cpu_for(&caching, logged),
        );
        (uncached - cached) / (uncached - schedd_cpu_for(&plain, "queue 200"))
    };
    median((0..ROUNDS).map(round).collect())
}

fn main() {
    println!(
        "| Scenario | Release | Change | Risk | Speed-up | Predicted | Off by | CPU stolen | \
         Beside it |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let only = std::env::var("ONLY").unwrap_or_default();
    for scenario in SCENARIOS
        .iter()
        .chain(&OTHER_HOMES)
        .filter(|scenario| scenario.name.contains(&only))
    {
        for (release, _) in [OLD, NEW]
            .into_iter()
            .zip(scenario.knobs)
            .filter(|(_, knobs)| !knobs.is_empty())
        {
            follow(scenario, release);
        }
    }
    if only.is_empty() {
        for open in [1, 5, 20] {
            println!(
                "With {open} ms opens, the cache removes {:.2} of a log's CPU time",
                cpu_saved_by_cache(open)
            );
        }
    }
}
