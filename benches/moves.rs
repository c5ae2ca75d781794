//! Measures how long a move keeps the schedd down, beside a plain restart. `scripts/bench moves`
//! runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::thread;
use std::time::Instant;

use support::pool::{NEW, OLD, Pool, WITH_SLOTS};
use support::{median, seconds, wait_until};

const ROUNDS: usize = 3;

/// The schedd's downtimes in one round, in seconds.
struct Round {
    restart: f64,
    move_there: f64,
    move_back: f64,
}

impl Round {
    /// Returns how much longer the slower move took than the plain restart.
    fn extra(&self) -> f64 {
        self.move_there.max(self.move_back) - self.restart
    }
}

/// Keeps asking the schedd while `work` runs, and returns the longest gap between two answers, in
/// seconds.
fn downtime(pool: &Pool, work: impl FnOnce() + Send) -> f64 {
    thread::scope(|scope| {
        let worker = scope.spawn(work);
        let mut last_answer = Instant::now();
        let mut longest_gap = 0.0_f64;
        loop {
            let is_last = worker.is_finished();
            wait_until("an answer", || {
                pool.condor("condor_config_val", &["-schedd", "SPOOL"])
                    .succeeded()
            });
            longest_gap = longest_gap.max(last_answer.elapsed().as_secs_f64());
            last_answer = Instant::now();
            if is_last {
                return longest_gap;
            }
        }
    })
}

/// Moves the queue log of a pool with 10,000 held jobs and 3 running ones, and prints a row of the
/// table.
fn measure_moves(release: &'static str) {
    let pool = Pool::running(release, WITH_SLOTS);
    let running = pool.start_jobs(3);
    pool.submit("queue 10000");
    let jobs = pool.job_ids();
    let setting = format!("JOB_QUEUE_LOG={}/job_queue.log", pool.daemon_dir("fast"));

    let restart = || {
        pool.turn_the_schedd_off();
        pool.condor("condor_on", &["-daemon", "schedd"]).exits(0);
    };
    let tune = |arguments: &[&str]| {
        pool.tune(&[arguments, &["--yes", "--restart"]].concat())
            .exits(0);
    };
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(Round {
            restart: downtime(&pool, restart),
            move_there: downtime(&pool, || {
                tune(&["apply", "fast-queue-disk", "--set", &setting]);
            }),
            move_back: downtime(&pool, || tune(&["rollback"])),
        });
    }
    assert_eq!(pool.job_ids(), jobs);

    let plain = median(rounds.iter().map(|round| round.restart).collect());
    let there = median(rounds.iter().map(|round| round.move_there).collect());
    let back = median(rounds.iter().map(|round| round.move_back).collect());
    let extra = rounds.iter().map(Round::extra).fold(f64::MIN, f64::max);
    println!(
        "| {release} | {plain:.2} s | {there:.2} s | {back:.2} s | {extra:.2} s | {} of 3 |",
        running.finish()
    );
}

/// Prints how the time for a plan grows with the number of knobs from outside the catalogue.
fn measure_large_plans() {
    let pool = Pool::running(OLD, "");
    let time_plan = |knobs| {
        let profile = pool.profile_with_extras(knobs);
        seconds(|| pool.tune(&["apply", &profile, "--dry-run"]).exits(0))
    };
    let few = time_plan(1000);
    let many = time_plan(10_000);
    println!(
        "\nA plan for ten times as many extra knobs takes {:.1} times as long ({many:.2} s).",
        many / few
    );
}

fn main() {
    println!(
        "| Release | Plain restart | Move | Move back | Longest extra | Running jobs that \
         finished in one start |"
    );
    println!("|---|---|---|---|---|---|");
    for release in [OLD, NEW] {
        measure_moves(release);
    }
    measure_large_plans();
}
