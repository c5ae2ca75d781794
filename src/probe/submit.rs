//! The time that a user waits for `condor_submit`, which no statistic of the schedd gives.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{
    condor::{self, Address, Tools},
    host::accounts::Account,
    sys::{self, interrupt},
    units,
};

const MARKER: &str = "CondorTuneProbe";
const EXPIRES_AFTER_SECONDS: u32 = 300;
const PATIENCE: Duration = Duration::from_secs(30);
const DRY_RUNS: usize = 3;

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

/// A held job that can never match, and that removes itself if we do not.
fn description(marker: &str) -> String {
    format!(
        "executable = /bin/true\ntransfer_executable = false\nhold = true\nrequirements = false\nnotification = never\n\
         batch_name = condor-tune-probe\nperiodic_remove = time() - QDate > {EXPIRES_AFTER_SECONDS}\n\
         +{MARKER} = \"{marker}\"\nqueue\n"
    )
}

/// Submits `count` jobs one by one, and removes them even after a failure or an interruption.
pub fn run(tools: &Tools, address: &Address, count: usize) -> Result<SubmitProbe> {
    let marker = format!("{}-{:.6}", std::process::id(), sys::now());
    let job = description(&marker);
    // A schedd takes root for `condor`, and lets that account own no jobs.
    let mut stand_in = sys::is_root().then(Account::behind_root).flatten();
    let mut timed = |dry| loop {
        let before = sys::now();
        match tools.submit(address, &job, dry, stand_in.as_ref(), PATIENCE) {
            Err(error) if stand_in.is_some() && !condor::is_timeout(&error) => stand_in = None,
            submitted => return submitted.map(|()| sys::now() - before),
        }
    };
    let before =
        tools.counters(address, PATIENCE).context("the schedd does not answer, so nothing was submitted")?.fsync;
    let dry_runs: Vec<f64> = (0..DRY_RUNS).map_while(|_| timed(true).ok()).collect();
    let latencies: Result<Vec<f64>> =
        (0..count).take_while(|_| !interrupt::requested()).map(|_| timed(false)).collect();
    let after = latencies.as_ref().ok().and_then(|_| tools.counters(address, PATIENCE).ok()?.fsync);

    let constraint = format!("{MARKER} =?= \"{marker}\"");
    let removed = tools.remove(address, &constraint, PATIENCE).with_context(|| {
        format!(
            "probe jobs may be left. They expire in {EXPIRES_AFTER_SECONDS} s, or run: condor_rm -constraint \
             '{constraint}'"
        )
    });
    if interrupt::requested() {
        removed?;
        bail!("interrupted. The probe's jobs are removed.");
    }
    let latencies = latencies?;
    removed?;
    let fsync = before
        .zip(after)
        .map(|(before, after)| (after.seconds - before.seconds) / (after.count - before.count).max(1.0));
    Ok(SubmitProbe { time: sys::now(), latencies, tool_startup: units::percentile(&dry_runs, 0.5), fsync })
}
