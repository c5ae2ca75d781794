//! Random sequences of what admins do, against a real schedd.
//!
//! `check` with no critical finding is the tool's word that a restart is safe. That word must be
//! true, and nothing that the tool does or advises may lead from a safe state to an unsafe one.
//! MODEL_SEEDS=FIRST..END plays others.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::pool::{LONE_SCHEDD, Pool};
use crate::support::{BINARY, Ran, contents, list};

on_both_releases!(no_sequence_of_steps_loses_a_job);

const STEPS: usize = 25;
const MANAGED: &str = "config.d/zz-condor-tune.conf";
/// It sorts after every other file here.
const RESCUE: &str = "config.d/zzzz-rescue.conf";
const COPIES: [&str; 4] = [
    "zz-condor-tune.conf.bak",
    "zz-condor-tune.conf.old",
    "50-copy.conf",
    "zz-condor-tune.conf~",
];

fn no_sequence_of_steps_loses_a_job(release: &'static str) {
    let seeds = std::env::var("MODEL_SEEDS").unwrap_or("0..2".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut tally = BTreeMap::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut admin = Admin::new(release, seed);
        for number in 0..STEPS {
            let what = admin.step();
            println!("seed {seed}, step {number}: {what}");
            *tally.entry(what).or_insert(0) += 1;
        }
        admin.restart();
    }
    println!("{tally:#?}");
    assert!(
        tally.contains_key("move: 0"),
        "no move was made: {tally:#?}"
    );
}

struct Admin {
    pool: Pool,
    random: u64,
    acknowledged: usize,
    /// Of the `check` after the last step.
    findings: Vec<Value>,
}

impl Admin {
    fn new(release: &'static str, seed: u64) -> Self {
        let pool = Pool::running(release, LONE_SCHEDD);
        pool.submit("queue");
        Self {
            pool,
            random: seed,
            acknowledged: 1,
            findings: Vec::new(),
        }
    }

    /// SplitMix64.
    fn below(&mut self, limit: usize) -> usize {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn step(&mut self) -> String {
        let was_safe = self.config_leads_to_every_job();
        let (what, is_the_tools_doing) = match self.below(20) {
            0..=1 => (self.submit(), true),
            2 => (self.apply(), true),
            3..=6 => (self.move_the_queue(), true),
            7..=8 => (
                format!("rollback: {}", self.tune(&["rollback", "--restart"]).code),
                true,
            ),
            9 => (format!("recover: {}", self.recover()), true),
            10 => (self.kill_a_move(), true),
            11..=12 => (self.copy_our_file(), false),
            13..=14 => (self.edit_a_file(), false),
            15 => (self.delete_a_file(), false),
            16..=17 => (self.follow_the_advice(), true),
            _ => (self.restart(), true),
        };
        let is_safe = self.config_leads_to_every_job();
        assert!(
            is_safe || !was_safe || !is_the_tools_doing,
            "{what} made it unsafe: {}",
            self.describe()
        );
        self.check();
        assert!(
            is_safe || !self.is_called_safe(),
            "after {what} it is called safe: {}",
            self.describe()
        );
        what
    }

    /// By HTCondor's own reading of the config.
    fn config_leads_to_every_job(&self) -> bool {
        let log = self
            .pool
            .condor(
                "condor_config_val",
                &["-subsystem", "SCHEDD", "JOB_QUEUE_LOG"],
            )
            .exits(0)
            .stdout;
        jobs_in(log.trim()) == self.acknowledged
    }

    fn check(&mut self) {
        self.findings = list(&self.pool.tune(&["check", "--json"]).json()["findings"]).to_vec();
    }

    /// While a change is unfinished, every command says to run `recover`.
    fn is_called_safe(&self) -> bool {
        self.journal().is_none()
            && self
                .findings
                .iter()
                .all(|finding| finding["severity"] != "critical")
    }

    fn journal(&self) -> Option<PathBuf> {
        let entries = fs::read_dir(self.pool.path("state/history"))
            .ok()?
            .map(|entry| entry.unwrap().path());
        entries
            .into_iter()
            .find(|path| path.extension().is_some_and(|ending| ending == "journal"))
    }

    fn describe(&self) -> String {
        let files = self.pool.config_folder().into_iter().map(|(path, bytes)| {
            format!(
                "\n{}:\n{}",
                path.display(),
                String::from_utf8_lossy(&bytes.unwrap_or_default())
            )
        });
        format!(
            "{} jobs, {}\n{:#?}",
            self.acknowledged,
            files.collect::<String>(),
            self.findings
        )
    }

    #[track_caller]
    fn tune(&self, arguments: &[&str]) -> Ran {
        let ran = self.pool.tune(&[arguments, &["--yes"]].concat());
        assert!([0, 2, 3].contains(&ran.code), "{ran:?}");
        println!("    {}", ran.stderr.lines().last().unwrap_or(""));
        ran
    }

    fn submit(&mut self) -> String {
        let is_acknowledged = self.pool.try_submit("queue");
        self.acknowledged += usize::from(is_acknowledged);
        format!("submit: {is_acknowledged}")
    }

    fn apply(&mut self) -> String {
        let options = self.pick(&[
            &[][..],
            &["--replace"],
            &["--unset", "JOB_QUEUE_LOG"],
            &["--unset", "SPOOL"],
        ]);
        format!(
            "apply: {}",
            self.tune(&[&["apply", "dagman", "--restart", "--accept-edits"], options].concat())
                .code
        )
    }

    /// As `KNOB=PATH`.
    fn new_place(&mut self) -> String {
        let name = self.pick(&["a", "b", "c", "d"]);
        let folder = self.pool.daemons_folder(name);
        if self.below(3) == 0 {
            format!("SPOOL={folder}")
        } else {
            format!("JOB_QUEUE_LOG={folder}/job_queue.log")
        }
    }

    fn move_the_queue(&mut self) -> String {
        let place = self.new_place();
        format!(
            "move: {}",
            self.tune(&[
                "apply",
                "balanced",
                "--restart",
                "--accept-edits",
                "--set",
                &place
            ])
            .code
        )
    }

    fn kill_a_move(&mut self) -> String {
        let (place, sync) = (self.new_place(), 1 + self.below(16));
        let mut command = self.pool.command("strace");
        command.args([
            "-o",
            "/dev/null",
            "-e",
            "trace=fsync",
            "-e",
            &format!("inject=fsync:signal=KILL:when={sync}"),
        ]);
        command.args([
            BINARY,
            "apply",
            "balanced",
            "--yes",
            "--restart",
            "--accept-edits",
            "--set",
            &place,
        ]);
        format!("kill: {}", Ran::of(&mut command).code)
    }

    /// The journal is closed afterwards, by `recover` or by the way out that it prints.
    fn recover(&mut self) -> i32 {
        let ran = self.tune(&["recover"]);
        if let Some(journal) = self.journal() {
            let said = format!("{}{}", ran.stdout, ran.stderr);
            assert!(
                said.contains(&format!("and remove {}", journal.display())),
                "{ran:?}"
            );
            let logs = ["spool", "a", "b", "c", "d"]
                .map(|name| self.pool.path(name).join("job_queue.log"));
            let whole = logs
                .iter()
                .filter(|log| jobs_in(log.to_str().unwrap()) == self.acknowledged);
            let used_last = whole
                .max_by_key(|log| log.metadata().unwrap().modified().unwrap())
                .unwrap();
            assert!(said.contains(used_last.to_str().unwrap()), "{ran:?}");
            self.write_last(&format!("JOB_QUEUE_LOG = {}", used_last.display()));
            fs::remove_file(journal).unwrap();
            self.pool.restart();
        }
        ran.code
    }

    fn write_last(&self, line: &str) {
        let before = fs::read_to_string(self.pool.path(RESCUE)).unwrap_or_default();
        self.pool.write(RESCUE, &format!("{before}{line}\n"));
    }

    fn copy_our_file(&mut self) -> String {
        let name = self.pick(&COPIES);
        format!(
            "copy: {}",
            fs::copy(
                self.pool.path(MANAGED),
                self.pool.path("config.d").join(name)
            )
            .is_ok()
        )
    }

    /// Any but the one that keeps the pool small.
    fn some_file(&mut self) -> Option<PathBuf> {
        let mut files: Vec<PathBuf> = contents(&self.pool.path("config.d")).into_keys().collect();
        files.retain(|file| file.is_file() && !file.ends_with("10-site.conf"));
        (!files.is_empty()).then(|| self.pick(&files))
    }

    fn edit_a_file(&mut self) -> String {
        let file = self
            .some_file()
            .filter(|_| self.below(2) == 0)
            .unwrap_or(self.pool.path("config.d/60-local.conf"));
        let text = fs::read_to_string(&file).unwrap_or_default();
        let place = self.new_place();
        let (what, edited) = match self.below(4) {
            0 => ("place", format!("{text}{place}\n")),
            1 => (
                "misspell",
                format!(
                    "{text}{}\n",
                    place.replace("_LOG=", "_LGO=").replace("SPOOL=", "SPOL=")
                ),
            ),
            2 => (
                "comment out",
                text.replace("\nJOB_QUEUE_LOG", "\n#JOB_QUEUE_LOG")
                    .replace("\nSPOOL", "\n#SPOOL"),
            ),
            _ => (
                "tune",
                format!("{text}JOB_START_COUNT = {}\n", 1 + self.below(9)),
            ),
        };
        fs::write(file, edited).unwrap();
        format!("edit: {what}")
    }

    fn delete_a_file(&mut self) -> String {
        format!(
            "delete: {}",
            self.some_file()
                .is_some_and(|file| fs::remove_file(file).is_ok())
        )
    }

    /// Does all that the sentences of one report ask for, as someone would who trusts them.
    fn follow_the_advice(&mut self) -> String {
        let mut followed = 0;
        for finding in self.findings.clone() {
            let (action, at) = (finding["action"].as_str().unwrap(), &finding["location"]);
            let Some((file, line)) = at["file"].as_str().zip(at["line"].as_u64()) else {
                continue;
            };
            let Ok(text) = fs::read_to_string(file) else {
                continue;
            };
            let rewrite = |change: &dyn Fn(&str) -> String| {
                let lines = (1..).zip(text.lines()).map(|(number, old)| {
                    if number == line {
                        change(old)
                    } else {
                        old.into()
                    }
                });
                fs::write(file, lines.map(|line| line + "\n").collect::<String>()).unwrap();
            };
            if action.contains("Move it out") {
                fs::remove_file(file).unwrap();
            } else if let Some((_, rest)) = action.split_once("Rename it to ") {
                rewrite(&|old| {
                    format!(
                        "{} ={}",
                        rest.split('.').next().unwrap(),
                        old.split_once('=').unwrap().1
                    )
                });
            } else if ["Remove this line", "remove it", "Remove it"]
                .iter()
                .any(|words| action.contains(words))
            {
                rewrite(&|_| String::new());
            } else {
                continue;
            }
            followed += 1;
        }
        format!("advice: {}", followed > 0)
    }

    /// Even against a warning. The tool must then say how to get the jobs back.
    fn restart(&mut self) -> String {
        if self.journal().is_some() {
            self.recover();
            self.check();
        }
        let was_called_safe = self.is_called_safe();
        self.pool.restart();
        if self.pool.job_ids().len() == self.acknowledged {
            return format!("restart: all jobs, called safe: {was_called_safe}");
        }
        assert!(!was_called_safe, "a restart lost jobs: {}", self.describe());
        self.check();
        let is_left = |finding: &&Value| {
            finding["rule"] == "queue-left-behind" && finding["severity"] == "critical"
        };
        let left = self
            .findings
            .iter()
            .filter(is_left)
            .max_by_key(|finding| finding["figures"]["jobs"].as_f64().unwrap() as usize);
        let action = left.unwrap_or_else(|| panic!("no way back: {}", self.describe()))["action"]
            .as_str()
            .unwrap();
        for line in action.split('`').filter(|quoted| quoted.contains(" = ")) {
            self.write_last(line);
        }
        self.pool.restart();
        assert_eq!(
            self.pool.job_ids().len(),
            self.acknowledged,
            "{}",
            self.describe()
        );
        "restart: against a warning, and the jobs were got back".to_owned()
    }
}

/// Every cluster here has one job, and none is removed.
fn jobs_in(log: &str) -> usize {
    let text = fs::read_to_string(log).unwrap_or_default();
    let keys = text
        .lines()
        .filter_map(|line| line.strip_prefix("101 ")?.split(' ').next());
    keys.filter(|key| key.ends_with(".0") && !key.starts_with('0'))
        .count()
}
