//! Random sequences of what admins do, against a real schedd.
//!
//! When `check` has no critical finding, condor-tune says that a restart is safe. That must be
//! true, and nothing that the tool does or advises may lead from a safe state to an unsafe one. Set
//! `MODEL_SEEDS=FIRST..END` to play other sequences.

mod steps;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::random::Random;
use serde_json::Value;

use crate::support::list;
use crate::support::pool::{LONE_SCHEDD, Pool};

on_both_releases!(no_sequence_of_steps_loses_a_job);

const STEPS_PER_SEED: usize = 25;

fn no_sequence_of_steps_loses_a_job(release: &'static str) {
    let seeds = std::env::var("MODEL_SEEDS").unwrap_or("0..2".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();

    let mut tally = BTreeMap::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut admin = Admin::new(release, seed);
        for number in 0..STEPS_PER_SEED {
            let outcome = admin.take_a_step();
            println!("seed {seed}, step {number}: {outcome}");
            *tally.entry(outcome).or_insert(0) += 1;
        }
        admin.restart();
    }
    println!("{tally:#?}");
    assert!(
        tally.contains_key("move: 0"),
        "no move was made: {tally:#?}"
    );
}

/// A simulated admin, who knows how many jobs the schedd should have.
struct Admin {
    pool: Pool,
    random: Random,
    /// How many submits the schedd has accepted. Each adds one job.
    acknowledged: usize,
    /// What `check` found after the last step.
    findings: Vec<Value>,
}

impl Admin {
    fn new(release: &'static str, seed: u64) -> Self {
        let pool = Pool::running(release, LONE_SCHEDD);
        pool.submit("queue");
        Self {
            pool,
            random: Random::new(seed),
            acknowledged: 1,
            findings: Vec::new(),
        }
    }

    /// Takes a random step, asserts both invariants, and returns the step's name with its outcome.
    fn take_a_step(&mut self) -> String {
        let was_safe = self.config_leads_to_every_job();
        let choice = self.random.below(20);
        let outcome = match choice {
            0..=1 => self.submit(),
            2 => self.apply(),
            3..=6 => self.move_the_queue(),
            7..=8 => self.roll_back(),
            9 => self.recover(),
            10 => self.kill_a_move(),
            11..=12 => self.copy_the_managed_file(),
            13..=14 => self.edit_a_file(),
            15 => self.delete_a_file(),
            16..=17 => self.follow_the_advice(),
            _ => self.restart(),
        };
        let was_done_by_hand = (11..=15).contains(&choice);

        let is_safe = self.config_leads_to_every_job();
        if was_safe && !was_done_by_hand {
            assert!(is_safe, "{outcome} made it unsafe: {}", self.describe());
        }
        self.check();
        if self.is_called_safe() {
            assert!(
                is_safe,
                "after {outcome} it is called safe: {}",
                self.describe()
            );
        }
        outcome
    }

    /// Asks HTCondor itself which queue log the config names, and counts the jobs in it.
    fn config_leads_to_every_job(&self) -> bool {
        let arguments = ["-subsystem", "SCHEDD", "JOB_QUEUE_LOG"];
        let output = self.pool.condor("condor_config_val", &arguments).exits(0);
        self.has_every_job(Path::new(output.stdout.trim()))
    }

    fn has_every_job(&self, queue_log: &Path) -> bool {
        jobs_in(queue_log) == self.acknowledged
    }

    fn check(&mut self) {
        let report = self.pool.tune(&["check", "--json"]).json();
        self.findings = list(&report["findings"]).to_vec();
    }

    /// While a change is unfinished, every command says to run `recover`, so nothing is called
    /// safe.
    fn is_called_safe(&self) -> bool {
        let has_critical_finding = self
            .findings
            .iter()
            .any(|finding| finding["severity"] == "critical");
        self.journal().is_none() && !has_critical_finding
    }

    /// Returns the journal of an unfinished change.
    fn journal(&self) -> Option<PathBuf> {
        fs::read_dir(self.pool.path("state/history"))
            .ok()?
            .map(|entry| entry.unwrap().path())
            .find(|path| {
                path.extension()
                    .is_some_and(|extension| extension == "journal")
            })
    }

    /// Describes the state for the message of a failed assertion.
    fn describe(&self) -> String {
        let mut text = format!("{} jobs\n", self.acknowledged);
        for (path, bytes) in self.pool.config_files() {
            let bytes = bytes.unwrap_or_default();
            writeln!(
                text,
                "{}:\n{}",
                path.display(),
                String::from_utf8_lossy(&bytes)
            )
            .unwrap();
        }
        format!("{text}{:#?}", self.findings)
    }
}

/// Counts the jobs that a queue log creates. Every cluster here has one job, and none is removed.
fn jobs_in(queue_log: &Path) -> usize {
    let text = fs::read_to_string(queue_log).unwrap_or_default();
    text.lines()
        .filter_map(|line| line.strip_prefix("101 ")?.split(' ').next())
        .filter(|key| key.ends_with(".0") && !key.starts_with('0'))
        .count()
}
