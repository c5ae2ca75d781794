//! Compares what `optimize` and `trial` foretell with real schedds. `scripts/bench optimize` runs it.
//!
//! `ONLY=NAMES` runs only those parts, and `RELEASE=23.9` only that release. `RUNS=N` says
//! how often the searches and trials that should find nothing are repeated.

#[path = "../tests/support/mod.rs"]
mod support;

use serde_json::Value;
use support::costs::run_selected;
use support::pool::{MANY_SLOTS, NEW, OLD, Pool, SLOW_DISK, SLOW_HOME, real_speedup, trial_result};
use support::{advice_with_bottleneck, list, median, number, seconds};

const OPTIMIZE: &str = "optimize --json --fast-dir ../fast --log-dir ../home";

fn runs() -> usize {
    std::env::var("RUNS").map_or(10, |runs| runs.parse().unwrap())
}

fn releases() -> Vec<&'static str> {
    let only = std::env::var("RELEASE").ok();
    let mut releases = vec![OLD, NEW];
    releases.retain(|release| only.as_deref().is_none_or(|only| only == *release));
    releases
}

/// Runs condor-tune with `arguments`, which are split at spaces.
fn tune(pool: &Pool, arguments: &str) -> Value {
    let arguments: Vec<&str> = arguments.split(' ').collect();
    pool.tune(&arguments).exits(0).json()
}

fn apply(pool: &Pool, profile: &str) {
    let consent = ["--yes", "--restart", "--replace", "--accept", "queue"];
    pool.tune(&[&["apply", profile], &consent[..]].concat())
        .exits(0);
}

fn rounds_for(workload: &str) -> usize {
    if workload == "serial" { 15 } else { 5 }
}

/// Writes the changes of a rung as the lines of a profile.
fn knob_lines(rung: &Value) -> String {
    let line = |change: &Value| format!("{} = {}", change["knob"].as_str().unwrap(), change["to"]);
    let lines: Vec<String> = list(&rung["changes"]).iter().map(line).collect();
    lines.join("\n")
}

/// Returns the lines of the best profile that we can make by hand within a level of risk.
fn by_hand(pool: &Pool, risk: &str) -> String {
    let mut lines = format!(
        "JOB_QUEUE_LOG = '{}/job_queue.log'\nSCHEDD_DEBUG = 'D_PID'\nUSERLOG_FILE_CACHE_MAX = 200\n",
        pool.path_string("fast")
    );
    if risk != "none" {
        lines.push_str("ENABLE_USERLOG_FSYNC = false\n");
    }
    if risk == "recent-jobs" {
        lines.push_str("CONDOR_FSYNC = false\n");
    }
    lines
}

/// Searches on a schedd with three troubles. Each rung is then applied, and timed against an
/// untouched schedd and against one that was tuned by hand. With the last rung applied, further
/// searches should find nothing.
fn ladder() {
    println!("| Release | Risk | Knobs | Work | Foretold | Real | Time against ours by hand |");
    println!("|---|---|---|---|---|---|---|");
    for release in releases() {
        let [pool, untouched, hand_tuned] = [(); 3].map(|()| Pool::with_three_troubles(release));
        let mut result = Value::Null;
        let took = seconds(|| result = tune(&pool, OPTIMIZE));

        for risk in ["none", "events", "recent-jobs"] {
            let rung = list(&result["ladder"])
                .iter()
                .find(|rung| rung["risk"] == risk);
            if let Some(rung) = rung {
                let lines = knob_lines(rung);
                apply(&pool, &pool.write_profile("rung", &lines));
            }
            let lines = by_hand(&hand_tuned, risk);
            apply(&hand_tuned, &hand_tuned.write_profile("hand", &lines));

            for workload in ["serial", "cluster"] {
                let rounds = rounds_for(workload);
                let behind = real_speedup(&pool, &hand_tuned, workload, rounds);
                let cells = match rung {
                    Some(rung) => {
                        let real = real_speedup(&untouched, &pool, workload, rounds);
                        format!(
                            "{} | {workload} | {} | {real:.2}",
                            knobs(rung),
                            foretold(rung, workload)
                        )
                    }
                    None => format!("no rung | {workload} | | "),
                };
                println!("| {release} | {risk} | {cells} | {behind:.2} |");
            }
        }
        println!(
            "The search on {release} took {took:.0} s; stopped: {}",
            result["stopped"]
        );
        count_empty_ladders("with the winner applied", &pool, OPTIMIZE);
    }
}

fn knobs(rung: &Value) -> String {
    let changes = list(&rung["changes"]).iter();
    let knobs: Vec<&str> = changes
        .map(|change| change["knob"].as_str().unwrap())
        .collect();
    knobs.join(", ")
}

fn foretold(rung: &Value, workload: &str) -> String {
    let mut results = list(&rung["results"]).iter();
    match results.find(|result| result["workload"] == workload) {
        Some(result) => format!("{:.2}", number(&result["speedup"])),
        None => "not timed".to_owned(),
    }
}

fn count_empty_ladders(what: &str, pool: &Pool, arguments: &str) {
    let runs = runs();
    let mut empty = 0;
    let took = seconds(|| {
        for _ in 0..runs {
            let result = tune(pool, arguments);
            match list(&result["ladder"]).first() {
                None => empty += 1,
                Some(lowest) => println!("  a rung: {} {}", knobs(lowest), lowest["speedup"]),
            }
        }
    });
    let release = pool.release;
    let each = took / runs as f64;
    println!("{release}, {what}: {empty} of {runs} ladders are empty, after {each:.0} s each");
}

fn healthy() {
    for release in releases() {
        let pool = Pool::running(release, "");
        count_empty_ladders("a healthy default pool", &pool, "optimize --json");
    }
}

/// Compares the gain in finished jobs per second that `trial` foretells with that of a real pool.
fn jobs() {
    println!("| Release | Trouble | Foretold | Real |");
    println!("|---|---|---|---|");
    for release in releases() {
        let slow_spool = [(); 2].map(|()| {
            Pool::prepare(release)
                .with_slow_mount("spool", SLOW_DISK)
                .start(MANY_SLOTS)
        });
        let moved = format!("JOB_QUEUE_LOG = '{}/log'", slow_spool[1].daemon_dir("fast"));
        compare_jobs("slow spool", slow_spool, &moved);

        let throttle = format!("{MANY_SLOTS}\nJOB_START_COUNT = 1\nJOB_START_DELAY = 2");
        let throttled = [(); 2].map(|()| Pool::running(release, &throttle));
        compare_jobs("a start every 2 s", throttled, "JOB_START_DELAY = 0");
    }
}

fn compare_jobs(trouble: &str, [untouched, pool]: [Pool; 2], knobs: &str) {
    let profile = pool.write_profile("cure", knobs);
    let trial = tune(
        &pool,
        &format!("trial {profile} --json --workload jobs --duration 1"),
    );
    let result = trial_result(&trial, "cure", "jobs");
    let foretold = number(&result["speedup"]);

    apply(&pool, &profile);
    let real = real_speedup(&untouched, &pool, "jobs", 7);
    let release = pool.release;
    println!("| {release} | {trouble} | {foretold:.2} | {real:.2} |");
}

/// Times a submit of 200 jobs whose log the transform moves, against one that logs to a local disk.
fn transform() {
    let local = Pool::running(NEW, "");
    let pool = Pool::prepare(NEW)
        .with_slow_mount("home", SLOW_HOME)
        .start("");
    let before = real_speedup(&pool, &local, "cluster", 3);

    let load = format!("log = {}/job.log\nqueue 50", pool.path_string("home"));
    let advise = "advise --json --window 2 --local-logs ../joblogs --save advice.toml";
    pool.under_submits(&load, || {
        advice_with_bottleneck("user-log", || {
            pool.tune(&advise.split(' ').collect::<Vec<_>>()).json()
        })
    });
    apply(&pool, "advice.toml");
    let after = real_speedup(&pool, &local, "cluster", 15);
    println!(
        "200 jobs from a slow home, against a local disk: {before:.1}, and {after:.2} with the transform"
    );
}

/// Tries profiles that change nothing that matters, and counts the results that say otherwise.
fn noise() {
    let pool = Pool::running(NEW, "");
    let harmless = pool.write_profile("harmless", "MAX_HISTORY_ROTATIONS = 3");
    let arguments = "--json --workload serial --workload cluster --duration 12";
    let runs = runs();
    let mut measurable = 0;
    let mut scatter = Vec::new();
    for _ in 0..runs {
        let trial = tune(&pool, &format!("trial {harmless} {arguments}"));
        if trial["ranking"][0]["measurable"] == true {
            measurable += 1;
        }
        scatter.extend(
            list(&trial["results"])
                .iter()
                .map(|result| number(&result["noise"])),
        );
    }
    let scatter = 100.0 * median(scatter);
    println!(
        "{measurable} of {runs} trials of a harmless profile found a difference; rounds scatter by {scatter:.1}%"
    );
}

fn main() {
    run_selected(&[
        ("ladder", ladder),
        ("healthy", healthy),
        ("jobs", jobs),
        ("transform", transform),
        ("noise", noise),
    ]);
}
