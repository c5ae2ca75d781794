//! Times `condor_submit` with held jobs, since no statistic of the schedd says how long a user
//! waits for a submit.

use std::f64::consts::FRAC_1_SQRT_2;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{Address, TimedCount, Tools};
use crate::os::host::accounts::Account;
use crate::os::units::MIB;
use crate::os::{background, files, interrupt, text, units};
use crate::{htcondor, os};

/// The job attribute that marks the jobs of one probe. They are removed by its value alone.
const MARKER_ATTRIBUTE: &str = "CondorTuneProbe";
/// A probe job removes itself after this time, in case condor-tune was killed.
const JOB_LIFETIME_SECONDS: u32 = 300;
/// The limit for each run of an HTCondor tool.
const TOOL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long to wait for the schedd to write the removals to the job log.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(30);
const REMOVAL_POLL_INTERVAL: Duration = Duration::from_millis(100);
const DRY_RUNS: usize = 3;
/// The limit for all appended lines together, since the submit file goes through a pipe.
const MAX_APPENDED_BYTES: usize = 3000;

/// The result of a submit probe. All durations are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SubmitProbe {
    /// When the probe ended, in seconds since 1970.
    pub time: f64,
    /// How long each submit took.
    pub latencies: Vec<f64>,
    /// The median time of a dry run, which is the same command without the schedd.
    pub tool_startup: Option<f64>,
    /// The mean time of the schedd's fsyncs during the probe. A submit waits for one fsync.
    pub fsync: Option<f64>,
}

impl SubmitProbe {
    /// Returns a percentile of the latencies, with `rank` from 0 to 1.
    pub fn percentile(&self, rank: f64) -> Option<f64> {
        units::percentile(&self.latencies, rank)
    }

    /// Returns what is left of the median after the tool's start-up and the fsync. That is
    /// authentication, the schedd's work, and waiting behind other clients.
    pub fn rest(&self) -> Option<f64> {
        let median = self.percentile(0.5)?;
        Some((median - self.tool_startup? - self.fsync?).max(0.0))
    }
}

/// What a submit probe is to do.
#[derive(Clone, Default)]
pub struct SubmitProbePlan {
    /// How many jobs to submit, one at a time.
    pub count: usize,
    /// The time over which the submits are spread. A quick burst could fit between two stalls of
    /// the schedd, and miss both.
    pub spread_over: Duration,
    /// The account that root submits as.
    pub account: Option<Account>,
    /// The directory for the job log. Without it the jobs have no log.
    pub log_dir: Option<PathBuf>,
    /// More lines for the submit file. They must have passed [`check_appended`].
    pub appended: Vec<String>,
}

/// Checks that each line given with `--append` is one plain assignment, so that it can neither
/// queue jobs nor swallow the lines after it.
pub fn check_appended(lines: &[String]) -> Result<()> {
    for line in lines {
        ensure!(
            is_plain_assignment(line),
            "--append {}: that is not one line of the form `name = value`. Give each line an \
             --append of its own.",
            text::excerpt(line)
        );
    }

    let bytes: usize = lines.iter().map(String::len).sum();
    ensure!(
        bytes <= MAX_APPENDED_BYTES,
        "the --append lines may have at most {MAX_APPENDED_BYTES} bytes in all. Give fewer or \
         shorter lines."
    );
    Ok(())
}

fn is_plain_assignment(line: &str) -> bool {
    let Some((name, _)) = line.split_once('=') else {
        return false;
    };
    let name_is_one_word = name.split_whitespace().count() == 1;
    let is_printable = !line.contains(text::is_unprintable);
    let continues_on_next_line = line.trim_end().ends_with('\\') || line.contains("@=");
    name_is_one_word && is_printable && !continues_on_next_line
}

impl SubmitProbePlan {
    /// Submits the jobs one by one and times them. The jobs are removed even after a failure or an
    /// interruption.
    pub fn run(&self, tools: &Tools, address: &Address) -> Result<SubmitProbe> {
        let marker = format!("{}-{:.6}", std::process::id(), os::now());
        let log_name = format!("condor-tune-probe-{marker}.log");
        let job_log = self.log_dir.as_ref().map(|dir| dir.join(log_name));
        let mut submitter = Submitter {
            tools,
            address,
            submit_file: self.submit_file(&marker, job_log.as_deref()),
            account: self.account.clone().or_else(default_account),
            may_fall_back_to_root: self.account.is_none(),
        };

        let fsyncs_before = tools
            .counters(address, TOOL_TIMEOUT)
            .context(
                "nothing was submitted, because the schedd does not answer (run `condor-tune \
                 advise` to see why)",
            )?
            .fsync;
        let dry_runs = submitter.time_dry_runs();

        // From here on there may be jobs in the queue, so no error returns before their removal.
        let latencies = self.time_submits(&mut submitter);
        let fsyncs_after = match latencies {
            Ok(_) => fsync_totals(tools, address),
            Err(_) => None,
        };
        let removal = remove_jobs(tools, address, &marker);
        if let Some(job_log) = job_log {
            remove_job_log(job_log, submitter.account);
        }

        if interrupt::requested() {
            removal?;
            bail!("interrupted. The probe's jobs are removed.");
        }
        let latencies = latencies?;
        removal?;

        Ok(SubmitProbe {
            time: os::now(),
            latencies,
            tool_startup: units::percentile(&dry_runs, 0.5),
            fsync: mean_fsync_seconds(fsyncs_before, fsyncs_after),
        })
    }

    /// Writes the submit file for a held job that can never match, and that removes itself in the
    /// end. The safeguards come after the appended lines, so that they override them.
    fn submit_file(&self, marker: &str, job_log: Option<&Path>) -> String {
        let mut lines = vec![
            "executable = /bin/true".to_owned(),
            "transfer_executable = false".to_owned(),
        ];
        lines.extend_from_slice(&self.appended);
        if let Some(job_log) = job_log {
            lines.push(format!("log = {}", job_log.display()));
        }
        lines.extend([
            "hold = true".to_owned(),
            "requirements = false".to_owned(),
            "notification = never".to_owned(),
            "batch_name = condor-tune-probe".to_owned(),
            format!("periodic_remove = time() - QDate > {JOB_LIFETIME_SECONDS}"),
            format!("+{MARKER_ATTRIBUTE} = \"{marker}\""),
            "queue".to_owned(),
        ]);
        lines.join("\n") + "\n"
    }

    /// Submits each job at its time, and returns the seconds that each submit took. It stops at the
    /// first failure, or at an interruption.
    fn time_submits(&self, submitter: &mut Submitter) -> Result<Vec<f64>> {
        let started = Instant::now();
        let mut latencies = Vec::new();
        for index in 0..self.count {
            interrupt::sleep_until(started + self.start_offset(index));
            if interrupt::requested() {
                break;
            }
            latencies.push(submitter.time(SubmitMode::Real)?);
        }
        Ok(latencies)
    }

    /// Returns how long after the first submit the one with this index starts. The steps are
    /// uneven, so that the probe does not fall into step with a regular load.
    fn start_offset(&self, index: usize) -> Duration {
        let jitter = (index as f64 * FRAC_1_SQRT_2) % 1.0;
        let fraction = (index as f64 + jitter) / self.count as f64;
        self.spread_over.mul_f64(fraction)
    }
}

/// Chooses the account to submit as when none was named. Root needs another one, because the schedd
/// maps root to `condor` and lets that account own no jobs.
fn default_account() -> Option<Account> {
    if os::is_root() {
        Account::sudo_user_or_unprivileged()
    } else {
        None
    }
}

/// Whether `condor_submit` sends the job to the schedd.
#[derive(Clone, Copy, PartialEq)]
enum SubmitMode {
    DryRun,
    Real,
}

/// Runs `condor_submit` with the probe's submit file.
struct Submitter<'a> {
    tools: &'a Tools,
    address: &'a Address,
    submit_file: String,
    /// The account to submit as. `None` is the account that condor-tune runs as.
    account: Option<Account>,
    /// Whether to give up `account` if a submit fails. An account that was asked for is never given
    /// up.
    may_fall_back_to_root: bool,
}

impl Submitter<'_> {
    /// Times a few dry runs, and stops at the first that fails.
    fn time_dry_runs(&mut self) -> Vec<f64> {
        (0..DRY_RUNS)
            .map_while(|_| self.time(SubmitMode::DryRun).ok())
            .collect()
    }

    /// Runs `condor_submit`, and returns the seconds that it took.
    fn time(&mut self, mode: SubmitMode) -> Result<f64> {
        let is_dry_run = mode == SubmitMode::DryRun;
        let account = self.account.as_ref();

        let before = os::now();
        let result = self.tools.submit(
            self.address,
            &self.submit_file,
            is_dry_run,
            account,
            TOOL_TIMEOUT,
        );
        let Err(error) = result else {
            return Ok(os::now() - before);
        };

        if htcondor::is_timeout(&error) {
            bail!(
                "the schedd does not answer a submit: {error}. Run `condor-tune advise` to see \
                 why."
            );
        }
        if self.may_fall_back_to_root && self.account.is_some() {
            self.account = None;
            return self.time(mode);
        }
        Err(error)
    }
}

/// Asks the schedd for the number and the total time of its fsyncs.
fn fsync_totals(tools: &Tools, address: &Address) -> Option<TimedCount> {
    tools.counters(address, TOOL_TIMEOUT).ok()?.fsync
}

/// Returns the mean time of the fsyncs between two totals. It is 0 if there were none.
fn mean_fsync_seconds(before: Option<TimedCount>, after: Option<TimedCount>) -> Option<f64> {
    let before = before?;
    let after = after?;
    Some((after.seconds - before.seconds) / (after.count - before.count).max(1.0))
}

/// Removes the jobs that carry `marker`.
fn remove_jobs(tools: &Tools, address: &Address, marker: &str) -> Result<()> {
    let constraint = format!("{MARKER_ATTRIBUTE} =?= \"{marker}\"");
    tools
        .remove(address, &constraint, TOOL_TIMEOUT)
        .with_context(|| {
            format!(
                "probe jobs may be left in the queue. They remove themselves after \
                 {JOB_LIFETIME_SECONDS} s. To remove them now, run `condor_rm -constraint \
                 '{constraint}'`"
            )
        })
}

/// Deletes the probe's job log, with the permissions of the account that owns it. This returns even
/// if the filesystem hangs.
fn remove_job_log(job_log: PathBuf, account: Option<Account>) {
    let remove = move || {
        // The schedd would create the file again for a removal that it has not logged yet.
        let deadline = Instant::now() + REMOVAL_TIMEOUT;
        while has_unlogged_removals(&job_log) && Instant::now() < deadline {
            thread::sleep(REMOVAL_POLL_INTERVAL);
        }
        let _ = fs::remove_file(&job_log);
    };
    background::with_timeout(REMOVAL_TIMEOUT + DISK_TIMEOUT, move || match account {
        Some(account) => account.with_its_permissions(remove),
        None => remove(),
    });
}

/// Whether the job log shows more submits than removals. It is false if the log cannot be read.
fn has_unlogged_removals(job_log: &Path) -> bool {
    let Ok(events) = files::read_tail(job_log, MIB) else {
        return false;
    };
    let submits = events.matches("Job submitted").count();
    let removals = events.matches("Job was aborted").count();
    removals < submits
}
