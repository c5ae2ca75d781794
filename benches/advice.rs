//! Follows the advice in each scenario, and measures again. `scripts/bench advice` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use support::{
    finding, median, metric,
    pool::{NEW, OLD, Pool},
    scenario::{SCENARIOS, Scenario, recommended},
    seconds,
};

/// The median time of one step, over about 4 s of them.
fn step_time(scenario: &Scenario, pool: &Pool) -> f64 {
    let mut times = Vec::new();
    while times.iter().sum::<f64>() < 4.0 {
        times.push(seconds(|| assert!((scenario.step)(pool))));
    }
    median(times)
}

fn fsync_seconds_per_job(scenario: &Scenario, pool: &Pool) -> f64 {
    let status = scenario.under_load(pool, || pool.status("2"));
    metric(&status, "fsync_busy") / metric(&status, "submit_rate")
}

fn follow(scenario: &Scenario, release: &'static str) {
    let pool = scenario.start(release);
    let advice = scenario.advise(&pool, if scenario.rule == "slow-dags" { "3" } else { "10" });
    let changes: Vec<&str> = recommended(&advice).into_iter().map(|(knob, _)| knob).collect();
    let remedy = finding(&advice, scenario.rule);
    let before = step_time(scenario, &pool);
    let mut beside = String::new();
    let syncing = (scenario.rule == "queue-syncs").then(|| {
        pool.tune(&["apply", "ephemeral", "--yes", "--accept", "recent-jobs"]).exits(0);
        beside = format!("CONDOR_FSYNC = false gives {:.2}", before / step_time(scenario, &pool));
        pool.tune(&["rollback", "--yes"]).exits(0);
        fsync_seconds_per_job(scenario, &pool)
    });
    scenario.follow(&pool, &advice);
    let measured = before / step_time(scenario, &pool);
    if let Some(syncing) = syncing {
        beside += &format!(
            "; {:.1}% of the fsync time goes",
            100.0 * (1.0 - fsync_seconds_per_job(scenario, &pool) / syncing)
        );
    }
    let predicted = remedy["gain"]["speedup"].as_f64();
    let prediction = predicted
        .map_or("none | ".to_owned(), |speedup| format!("{speedup:.2} | {:+.0}%", 100.0 * (speedup / measured - 1.0)));
    let risk = remedy["risk"].as_str().unwrap();
    println!(
        "| {} | {release} | {} | {risk} | {measured:.2} | {prediction} | {beside} |",
        scenario.name,
        changes.join(", ")
    );
}

fn main() {
    println!(
        "| Scenario | Release | Change | Risk | Measured | Predicted | Off by | Beside it \
         |\n|---|---|---|---|---|---|---|---|"
    );
    let only = std::env::var("ONLY").unwrap_or_default();
    for scenario in SCENARIOS.iter().filter(|scenario| scenario.name.contains(&only)) {
        for (release, _) in [OLD, NEW].into_iter().zip(scenario.knobs).filter(|(_, knobs)| !knobs.is_empty()) {
            follow(scenario, release);
        }
    }
}
