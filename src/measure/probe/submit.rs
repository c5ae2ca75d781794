//! The time that a user waits for `condor_submit`, which no statistic of the schedd gives.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{Address, Tools};
use crate::os::host::accounts::Account;
use crate::os::units::MIB;
use crate::os::{background, files, interrupt, text, units};
use crate::{htcondor, os};

const MARKER: &str = "CondorTuneProbe";
const EXPIRES_AFTER_SECONDS: u32 = 300;
const TIMEOUT: Duration = Duration::from_secs(30);
const DRY_RUNS: usize = 3;
/// Of a submit file, which goes through a pipe.
const MAX_APPENDED_BYTES: usize = 3000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SubmitProbe {
    pub time: f64,
    pub latencies: Vec<f64>,
    /// The median of the same command run without the schedd.
    pub tool_startup: Option<f64>,
    /// The schedd's mean sync meanwhile. A submit waits for one.
    pub fsync: Option<f64>,
}

impl SubmitProbe {
    pub fn percentile(&self, rank: f64) -> Option<f64> {
        units::percentile(&self.latencies, rank)
    }

    /// What is left of the median: authentication, the schedd's work, and waiting behind others.
    pub fn rest(&self) -> Option<f64> {
        Some((self.percentile(0.5)? - self.tool_startup? - self.fsync?).max(0.0))
    }
}

#[derive(Clone, Default)]
pub struct Plan {
    pub count: usize,
    /// A burst would fit between two stalls, and miss them both.
    pub spread_over: Duration,
    /// Whom root submits as.
    pub account: Option<Account>,
    /// The jobs have a log only if this is given.
    pub log_folder: Option<PathBuf>,
    /// More lines of the submit file.
    pub appended: Vec<String>,
}

pub fn check_appended(lines: &[String]) -> Result<()> {
    for line in lines {
        let is_assignment = line
            .split_once('=')
            .is_some_and(|(name, _)| name.split_whitespace().count() == 1);
        let is_one_line = !line.contains(text::is_unprintable) && !line.trim_end().ends_with('\\');
        ensure!(
            is_assignment && is_one_line && !line.contains("@="),
            "--append {}: that is not one line of the form `name = value`. Give each line an \
             --append of its own.",
            text::excerpt(line)
        );
    }
    let bytes: usize = lines.iter().map(String::len).sum();
    ensure!(
        bytes <= MAX_APPENDED_BYTES,
        "--append takes {MAX_APPENDED_BYTES} bytes in all. Give fewer lines."
    );
    Ok(())
}

impl Plan {
    /// A held job that can never match, and that removes itself if we do not. Our lines come last,
    /// so they win.
    fn description(&self, marker: &str, log: Option<&Path>) -> String {
        let appended: String = self
            .appended
            .iter()
            .map(|line| format!("{line}\n"))
            .collect();
        let log = log
            .map(|log| format!("log = {}\n", log.display()))
            .unwrap_or_default();
        format!(
            "executable = /bin/true\n\
             transfer_executable = false\n\
             {appended}{log}hold = true\n\
             requirements = false\n\
             notification = never\n\
             batch_name = condor-tune-probe\n\
             periodic_remove = time() - QDate > {EXPIRES_AFTER_SECONDS}\n\
             +{MARKER} = \"{marker}\"\n\
             queue\n"
        )
    }

    /// The `number`th submit starts this long after the first. Uneven steps keep it out of step
    /// with a regular load.
    fn offset(&self, number: usize) -> Duration {
        let jitter = (number as f64 * std::f64::consts::FRAC_1_SQRT_2) % 1.0;
        self.spread_over
            .mul_f64((number as f64 + jitter) / self.count as f64)
    }

    /// Submits the jobs one by one, and removes them even after a failure or an interruption.
    pub fn run(&self, tools: &Tools, address: &Address) -> Result<SubmitProbe> {
        let marker = format!("{}-{:.6}", std::process::id(), os::now());
        let log = self
            .log_folder
            .as_ref()
            .map(|folder| folder.join(format!("condor-tune-probe-{marker}.log")));
        let job = self.description(&marker, log.as_deref());
        // A schedd takes root for `condor`, and lets that account own no jobs.
        let mut account = self
            .account
            .clone()
            .or_else(|| os::is_root().then(Account::behind_root).flatten());
        let mut timed = |dry| loop {
            let before = os::now();
            match tools.submit(address, &job, dry, account.as_ref(), TIMEOUT) {
                Err(error) if htcondor::is_timeout(&error) => {
                    return Err(anyhow::anyhow!(
                        "the schedd does not answer a submit: {error}. Run `condor-tune advise`."
                    ));
                }
                Err(_) if self.account.is_none() && account.is_some() => account = None,
                submitted => return submitted.map(|()| os::now() - before),
            }
        };
        let before = tools
            .counters(address, TIMEOUT)
            .context("the schedd does not answer, so nothing was submitted")?
            .fsync;
        let dry_runs: Vec<f64> = (0..DRY_RUNS).map_while(|_| timed(true).ok()).collect();
        let started = Instant::now();
        let turns = (0..self.count)
            .inspect(|number| interrupt::sleep_until(started + self.offset(*number)));
        let latencies: Result<Vec<f64>> = turns
            .take_while(|_| !interrupt::requested())
            .map(|_| timed(false))
            .collect();
        let after = latencies
            .as_ref()
            .ok()
            .and_then(|_| tools.counters(address, TIMEOUT).ok()?.fsync);

        let constraint = format!("{MARKER} =?= \"{marker}\"");
        let removed = tools
            .remove(address, &constraint, TIMEOUT)
            .with_context(|| {
                format!(
                    "probe jobs may be left. They expire in {EXPIRES_AFTER_SECONDS} s, or run: \
                     condor_rm -constraint '{constraint}'"
                )
            });
        if let Some(log) = log {
            remove_log(log, account);
        }
        if interrupt::requested() {
            removed?;
            bail!("interrupted. The probe's jobs are removed.");
        }
        let latencies = latencies?;
        removed?;
        let fsync = before.zip(after).map(|(before, after)| {
            (after.seconds - before.seconds) / (after.count - before.count).max(1.0)
        });
        Ok(SubmitProbe {
            time: os::now(),
            latencies,
            tool_startup: units::percentile(&dry_runs, 0.5),
            fsync,
        })
    }
}

/// Waits for the schedd to log each removal, since that would make the file again.
fn remove_log(log: PathBuf, account: Option<Account>) {
    let remove = move || {
        let deadline = Instant::now() + TIMEOUT;
        while let Ok(events) = files::read_tail(&log, MIB)
            && events.matches("Job was aborted").count() < events.matches("Job submitted").count()
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(100));
        }
        let _ = fs::remove_file(&log);
    };
    background::with_timeout(TIMEOUT + DISK_TIMEOUT, move || match account {
        Some(account) => account.with_its_permissions(remove),
        None => remove(),
    });
}
