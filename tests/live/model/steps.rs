//! What the simulated admin can do. Each step returns its name and its outcome.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Admin;
use crate::support::pool::MANAGED_FILE;
use crate::support::{BINARY, CommandOutput, Run, assert_contains, number};

/// A config file that is read after every other one here.
const LAST_FILE: &str = "config.d/zzzz-rescue.conf";

/// The names under which the managed file gets copied.
const COPIES: [&str; 4] = [
    "zz-condor-tune.conf.bak",
    "zz-condor-tune.conf.old",
    "50-copy.conf",
    "zz-condor-tune.conf~",
];

/// The directories that the queue can be moved to.
const QUEUE_DIRS: [&str; 4] = ["a", "b", "c", "d"];

/// Steps that use condor-tune or HTCondor's tools.
impl Admin {
    pub fn submit(&mut self) -> String {
        let is_acknowledged = self.pool.try_submit("queue");
        if is_acknowledged {
            self.acknowledged += 1;
        }
        format!("submit: {is_acknowledged}")
    }

    pub fn apply(&mut self) -> String {
        let choices: [&[&str]; 4] = [
            &[],
            &["--replace"],
            &["--unset", "JOB_QUEUE_LOG"],
            &["--unset", "SPOOL"],
        ];
        let options = self.random.pick(&choices);
        let arguments = [&["apply", "dagman", "--restart", "--accept-edits"], options].concat();
        format!("apply: {}", self.tune(&arguments).code)
    }

    pub fn move_the_queue(&mut self) -> String {
        let setting = self.new_queue_location();
        let output = self.tune(&[
            "apply",
            "balanced",
            "--restart",
            "--accept-edits",
            "--set",
            &setting,
        ]);
        format!("move: {}", output.code)
    }

    pub fn roll_back(&self) -> String {
        format!("rollback: {}", self.tune(&["rollback", "--restart"]).code)
    }

    pub fn kill_a_move(&mut self) -> String {
        let setting = self.new_queue_location();
        let injection = format!(
            "inject=fsync:signal=KILL:when={}",
            1 + self.random.below(16)
        );
        let output = self
            .pool
            .command("strace")
            .args([
                "-o",
                "/dev/null",
                "-e",
                "trace=fsync",
                "-e",
                &injection,
                BINARY,
            ])
            .args(["apply", "balanced", "--yes", "--restart", "--accept-edits"])
            .args(["--set", &setting])
            .run();
        format!("kill: {}", output.code)
    }

    /// Closes the journal with `recover`, or else by following the way out that `recover` prints.
    pub fn recover(&self) -> String {
        let output = self.tune(&["recover"]);
        if let Some(journal) = self.journal() {
            let instructions = output.both_streams();
            assert_contains(&instructions, &format!("and remove {}", journal.display()));
            let queue_log = self.newest_complete_queue_log();
            assert_contains(&instructions, queue_log.to_str().unwrap());

            self.append_to_the_last_file(&format!("JOB_QUEUE_LOG = {}", queue_log.display()));
            fs::remove_file(journal).unwrap();
            self.pool.restart();
        }
        format!("recover: {}", output.code)
    }

    /// Does all that one report of `check` asks for, as someone would who trusts it.
    pub fn follow_the_advice(&self) -> String {
        let mut has_followed = false;
        for finding in &self.findings {
            has_followed |= follow(finding);
        }
        format!("advice: {has_followed}")
    }

    /// Restarts HTCondor, even against a warning. If jobs go missing, `check` must say how to get
    /// them back.
    pub fn restart(&mut self) -> String {
        if self.journal().is_some() {
            self.recover();
            self.check();
        }
        let was_called_safe = self.is_called_safe();
        self.pool.restart();
        if self.pool.job_count() == self.acknowledged {
            return format!("restart: all jobs, called safe: {was_called_safe}");
        }
        assert!(!was_called_safe, "a restart lost jobs: {}", self.describe());

        self.get_the_jobs_back();
        assert_eq!(
            self.pool.job_count(),
            self.acknowledged,
            "{}",
            self.describe()
        );
        "restart: against a warning, and the jobs were got back".to_owned()
    }

    /// Writes the lines that `check` gives for the largest queue that was left behind, and
    /// restarts.
    fn get_the_jobs_back(&mut self) {
        self.check();
        let largest = self
            .findings
            .iter()
            .filter(|finding| finding["rule"] == "queue-left-behind")
            .filter(|finding| finding["severity"] == "critical")
            .max_by_key(|finding| number(&finding["figures"]["jobs"]) as usize)
            .unwrap_or_else(|| panic!("no way back: {}", self.describe()));

        let action = largest["action"].as_str().unwrap();
        for line in action.split('`').filter(|quoted| quoted.contains(" = ")) {
            self.append_to_the_last_file(line);
        }
        self.pool.restart();
    }

    /// Runs a command that changes things, and asserts that it does not crash.
    #[track_caller]
    fn tune(&self, arguments: &[&str]) -> CommandOutput {
        let output = self.pool.tune(&[arguments, &["--yes"]].concat());
        assert!([0, 2, 3].contains(&output.code), "{output:?}");
        println!("    {}", output.stderr.lines().last().unwrap_or(""));
        output
    }

    /// Picks a place for the queue, and returns it as `KNOB=PATH`.
    fn new_queue_location(&mut self) -> String {
        let dir = self.pool.daemon_dir(self.random.pick(&QUEUE_DIRS));
        if self.random.below(3) == 0 {
            format!("SPOOL={dir}")
        } else {
            format!("JOB_QUEUE_LOG={dir}/job_queue.log")
        }
    }

    fn newest_complete_queue_log(&self) -> PathBuf {
        std::iter::once("spool")
            .chain(QUEUE_DIRS)
            .map(|dir| self.pool.path(dir).join("job_queue.log"))
            .filter(|log| self.has_every_job(log))
            .max_by_key(|log| log.metadata().unwrap().modified().unwrap())
            .unwrap()
    }

    fn append_to_the_last_file(&self, line: &str) {
        let before = fs::read_to_string(self.pool.path(LAST_FILE)).unwrap_or_default();
        self.pool.write(LAST_FILE, &format!("{before}{line}\n"));
    }
}

/// Steps that change `config.d` by hand.
impl Admin {
    pub fn copy_the_managed_file(&mut self) -> String {
        let copy = self.pool.path("config.d").join(self.random.pick(&COPIES));
        let is_copied = fs::copy(self.pool.path(MANAGED_FILE), copy).is_ok();
        format!("copy: {is_copied}")
    }

    pub fn edit_a_file(&mut self) -> String {
        let file = match self.pick_a_file() {
            Some(file) if self.random.below(2) == 0 => file,
            _ => self.pool.path("config.d/60-local.conf"),
        };
        let text = fs::read_to_string(&file).unwrap_or_default();
        let setting = self.new_queue_location();

        let (kind, edited) = match self.random.below(4) {
            0 => ("place", format!("{text}{setting}\n")),
            1 => {
                let misspelt = setting.replace("_LOG=", "_LGO=").replace("SPOOL=", "SPOL=");
                ("misspell", format!("{text}{misspelt}\n"))
            }
            2 => {
                let edited = text
                    .replace("\nJOB_QUEUE_LOG", "\n#JOB_QUEUE_LOG")
                    .replace("\nSPOOL", "\n#SPOOL");
                ("comment out", edited)
            }
            _ => {
                let count = 1 + self.random.below(9);
                ("tune", format!("{text}JOB_START_COUNT = {count}\n"))
            }
        };
        fs::write(file, edited).unwrap();
        format!("edit: {kind}")
    }

    pub fn delete_a_file(&mut self) -> String {
        let file = self.pick_a_file();
        if let Some(file) = &file {
            fs::remove_file(file).unwrap();
        }
        format!("delete: {}", file.is_some())
    }

    /// Picks any file in `config.d` but the one that keeps the pool small.
    fn pick_a_file(&mut self) -> Option<PathBuf> {
        let mut files: Vec<PathBuf> = self.pool.config_files().into_keys().collect();
        files.retain(|file| file.is_file() && !file.ends_with("10-site.conf"));
        if files.is_empty() {
            return None;
        }
        Some(self.random.pick(&files))
    }
}

/// Makes the edit that a finding's sentences ask for, and says whether they asked for one.
fn follow(finding: &Value) -> bool {
    let action = finding["action"].as_str().unwrap();
    let Some(file) = finding["location"]["file"].as_str().map(Path::new) else {
        return false;
    };
    // An earlier finding may have had the file removed.
    if !file.exists() {
        return false;
    }
    let line = number(&finding["location"]["line"]) as usize;

    if action.contains("Move the file out") {
        fs::remove_file(file).unwrap();
    } else if let Some((_, rest)) = action.split_once("Rename it to ") {
        let (name, _) = rest.split_once('.').unwrap();
        rewrite_line(file, line, |old| {
            format!("{name} ={}", old.split_once('=').unwrap().1)
        });
    } else if action.contains("Remove this line") || action.contains("remove it") {
        rewrite_line(file, line, |_| String::new());
    } else {
        return false;
    }
    true
}

/// Replaces the line with this number, counted from 1.
fn rewrite_line(file: &Path, number: usize, rewrite: impl Fn(&str) -> String) {
    let text = fs::read_to_string(file).unwrap();
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    lines[number - 1] = rewrite(&lines[number - 1]);
    fs::write(file, lines.join("\n") + "\n").unwrap();
}
