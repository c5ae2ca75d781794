//! Whether the jobs that ran before a restart have found their schedd again.

use std::{
    fmt, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::{
    site::{Landmarks, Site},
    sys::progress::Progress,
    units::count,
};

/// A schedd starts its shadows a few at a time, so with many jobs some are still waiting by then.
const WATCH_FOR: Duration = Duration::from_secs(20);
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Reconnects {
    Counted { reconnected: usize, failed: usize, waiting: usize },
    Unknown { reason: String },
}

impl Reconnects {
    pub fn watch(site: &Site, progress: &Progress) -> Self {
        progress.say("Waiting for the running jobs to reconnect");
        let started = Instant::now();
        let mut heartbeat = progress.heartbeat();
        loop {
            let seen = Self::ask(site).unwrap_or_else(|error| Self::Unknown { reason: format!("{error:#}") });
            let Self::Counted { waiting: waiting @ 1.., .. } = seen else { return seen };
            if started.elapsed() > WATCH_FOR || progress.is_cancelled() {
                return seen;
            }
            heartbeat.say(|_| format!("{} yet to reconnect", count(waiting, "job")));
            thread::sleep(Duration::from_secs(1));
        }
    }

    fn ask(site: &Site) -> Result<Self> {
        let (address, _) = Landmarks::of(&site.read()?).schedd()?;
        let ad = site.tools()?.schedd_ad(&address, PATIENCE)?;
        Self::from_ad(&ad).context("this release does not count them")
    }

    fn from_ad(ad: &str) -> Option<Self> {
        let number = |name: &str| -> Option<usize> {
            let start = format!("JobsRestartReconnects{name} = ");
            ad.lines().find_map(|line| line.strip_prefix(&start))?.parse().ok()
        };
        Some(Self::Counted {
            reconnected: number("Succeeded")?,
            failed: number("Failed")? + number("LeaseExpired")? + number("Interrupted")?,
            waiting: number("Attempting")?,
        })
    }
}

impl fmt::Display for Reconnects {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (reconnected, failed, waiting) = match self {
            Self::Unknown { reason } => {
                return write!(out, "It is not known whether the running jobs reconnected: {reason}.");
            }
            Self::Counted { reconnected, failed, waiting } => (*reconnected, *failed, *waiting),
        };
        write!(out, "{reconnected} of {} reconnected.", count(reconnected + failed + waiting, "running job"))?;
        if failed > 0 {
            write!(out, " {failed} did not, and will start over; ShadowLog says why.")?;
        }
        if waiting > 0 {
            write!(out, " The schedd is still trying to reach {waiting}; `condor_q -run` shows how that goes on.")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fate_is_told() {
        let fates = [("Succeeded", 5), ("Failed", 1), ("LeaseExpired", 2), ("Interrupted", 0), ("Attempting", 4)];
        let ad: String = fates.map(|(fate, jobs)| format!("JobsRestartReconnects{fate} = {jobs}\n")).concat();
        let told = Reconnects::from_ad(&ad).unwrap().to_string();
        assert!(told.starts_with("5 of 12 running jobs reconnected. 3 did not") && told.contains("reach 4"), "{told}");
        assert_eq!(Reconnects::from_ad("Name = \"old\""), None);
    }
}
