//! Times a real pool on the same work that `trial` and `optimize` give to throwaway ones.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Pool, SLOW_DISK, SLOW_HOME};
use crate::support::{list, median, now, seconds, wait_until};

/// The jobs of a burst, as in `assets/workloads.toml`.
const BURST_JOBS: usize = 40;
const JOB_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Returns a trial's result for one profile and one workload.
#[track_caller]
pub fn trial_result<'a>(trial: &'a Value, profile: &str, workload: &str) -> &'a Value {
    list(&trial["results"])
        .iter()
        .find(|result| result["profile"] == profile && result["workload"] == workload)
        .unwrap_or_else(|| panic!("no result for {profile} on {workload}: {trial:#}"))
}

/// Measures how many times as fast `changed` is as `untouched`. The two take turns, so that the
/// machine's drift falls on both.
pub fn real_speedup(untouched: &Pool, changed: &Pool, workload: &str, rounds: usize) -> f64 {
    // A log that the schedd has cached keeps the settings with which it was opened.
    let log_name = format!("job-{}.log", now());
    let time = |pool: &Pool| pool.time(workload, &log_name);
    let ratios = (0..rounds).map(|_| time(untouched) / time(changed));
    median(ratios.collect())
}

impl Pool {
    /// Starts a pool with a slow spool, synced job logs in the slow mount `home`, and a verbose
    /// log. Its directory `fast` is on the local disk.
    pub fn with_three_troubles(release: &'static str) -> Self {
        let pool = Self::prepare(release)
            .with_slow_mount("spool", SLOW_DISK)
            .with_slow_mount("home", SLOW_HOME)
            .start("ENABLE_USERLOG_FSYNC = true\nSCHEDD_DEBUG = D_PID D_FULLDEBUG");
        pool.daemon_dir("fast");
        pool
    }

    /// Writes a profile with these lines under `[knobs]`, and returns its path.
    pub fn write_profile(&self, name: &str, knobs: &str) -> String {
        let content = format!("format = 1\nname = '{name}'\n[knobs]\n{knobs}\n");
        self.write(&format!("{name}.toml"), &content)
    }

    /// Returns the seconds for one submit or one job of a workload. Logs go to `home` if the pool
    /// has that.
    fn time(&self, workload: &str, log_name: &str) -> f64 {
        let dir = if self.path("home").exists() {
            "home"
        } else {
            "work"
        };
        let log = format!("log = {}/{log_name}", self.path_string(dir));
        match workload {
            "serial" => seconds(|| self.submit_repeatedly(6, &format!("{log}\nqueue"))) / 6.0,
            "cluster" => seconds(|| self.submit(&format!("{log}\nqueue 200"))),
            "jobs" => self.time_a_burst(),
            other => panic!("the workload {other} cannot be timed on a real pool"),
        }
    }

    /// Runs a burst of short jobs, and returns the seconds for each, from the first start on.
    pub fn time_a_burst(&self) -> f64 {
        wait_until("all slots to be free", || {
            let states = self.condor("condor_status", &["-af", "State"]).stdout;
            !states.is_empty() && !states.contains("Claimed")
        });
        let log = self.path("work/burst.log");
        let _ = fs::remove_file(&log);
        self.write("work/input", &"x".repeat(4096));
        self.submit(&format!(
            "executable = /bin/cat\ntransfer_executable = false\nhold = false\ninput = input\n\
             output = out.$(Process)\nshould_transfer_files = yes\nrequest_memory = 16\n\
             transfer_output_files = \"\"\nrequest_disk = 1024\nlog = burst.log\nqueue {BURST_JOBS}"
        ));

        let wait_for_events = |event: &str, count: usize| {
            wait_until(event, || {
                let deadline = Instant::now() + Duration::from_secs(5);
                while Instant::now() < deadline {
                    let events = fs::read_to_string(&log).unwrap_or_default();
                    if events.matches(event).count() >= count {
                        return true;
                    }
                    sleep(JOB_POLL_INTERVAL);
                }
                false
            });
        };
        wait_for_events("Started transferring input", 1);
        seconds(|| wait_for_events("Job terminated.", BURST_JOBS)) / BURST_JOBS as f64
    }

    /// Lists the names of the running processes whose config is below the directory `name`. With
    /// `TMPDIR` there, those are the throwaway daemons and their tools.
    pub fn processes_configured_in(&self, name: &str) -> Vec<String> {
        let dir = self.path(name);
        let mut names = Vec::new();
        for process in procfs::process::all_processes().unwrap().flatten() {
            let variables = process.environ().unwrap_or_default();
            let config = variables.get(std::ffi::OsStr::new("CONDOR_CONFIG"));
            if config.is_some_and(|config| std::path::Path::new(config).starts_with(&dir))
                && let Ok(stat) = process.stat()
            {
                names.push(stat.comm);
            }
        }
        names
    }
}
