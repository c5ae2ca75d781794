//! The schedds that a pool's collector knows.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::{Tools, succeed};
use crate::htcondor::Address;
use crate::htcondor::release::Release;
use crate::os::clock::WallTime;
use crate::os::text;

const TIMEOUT: Duration = Duration::from_secs(10);
const ATTRIBUTES: &str = "Name,MyAddress,CondorVersion,RecentDaemonCoreDutyCycle,TotalJobAds,TotalRunningJobs,JobsSubmitted,JobsExited,LastHeardFrom";

/// What a schedd last told the collector. Anyone who may advertise wrote it.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub name: String,
    pub address: Option<Address>,
    pub release: Option<Release>,
    pub duty_cycle: Option<f64>,
    pub queued: Option<f64>,
    pub running: Option<f64>,
    /// Since it started, as they stood when it counted `queued`.
    pub submitted: Option<f64>,
    pub jobs_exited: Option<f64>,
    pub heard: Option<WallTime>,
}

impl Tools {
    /// Of `pool`, or else of the config's own collector.
    pub fn schedds(&self, pool: Option<&str>) -> Result<Vec<Listing>> {
        let mut command = self.command("condor_status");
        command
            .args(["-schedd", "-json", "-attributes", ATTRIBUTES])
            .args(pool.into_iter().flat_map(|pool| ["-pool", pool]));
        let output = succeed(&mut command, "", TIMEOUT).context(
            "the collector does not answer. See that it runs, or name another with --pool HOST",
        )?;
        // With no ads it prints nothing, not an empty list.
        let ads = Vec::<Value>::deserialize(&mut serde_json::Deserializer::from_str(
            Some(output.stdout.trim())
                .filter(|json| !json.is_empty())
                .unwrap_or("[]"),
        ));
        Ok(ads
            .context("condor_status printed something else than a list of ads")?
            .iter()
            .filter_map(listing)
            .collect())
    }

    /// `name` can leave out the domain, or the host after an `@`, if only one schedd fits.
    pub fn find_schedd(&self, name: &str, pool: Option<&str>) -> Result<Address> {
        let (all, wanted) = (self.schedds(pool)?, name.to_lowercase());
        let rest = |listing: &Listing| {
            listing
                .name
                .to_lowercase()
                .strip_prefix(&wanted)
                .map(|rest| rest.chars().next())
        };
        let exact = all.iter().find(|listing| rest(listing) == Some(None));
        let short: Vec<&Listing> = all
            .iter()
            .filter(|listing| matches!(rest(listing), Some(Some('.' | '@'))))
            .collect();
        match exact.or(short.first().copied().filter(|_| short.len() == 1)) {
            Some(found) => found
                .address
                .clone()
                .with_context(|| format!("the ad of {name} has no address")),
            None => {
                let hint = text::suggestion(name, all.iter().map(|listing| listing.name.as_str()));
                bail!(
                    "the collector knows no one schedd named {name}.{hint} `condor-tune fleet` \
                     lists them"
                )
            }
        }
    }
}

fn listing(ad: &Value) -> Option<Listing> {
    let release = ad["CondorVersion"].as_str().and_then(Release::from_banner);
    Some(Listing {
        name: ad["Name"].as_str()?.to_owned(),
        address: ad["MyAddress"]
            .as_str()
            .and_then(|sinful| Address::parse(sinful, release)),
        duty_cycle: ad["RecentDaemonCoreDutyCycle"]
            .as_f64()
            .filter(|duty| (0.0..=1.0).contains(duty)),
        queued: ad["TotalJobAds"].as_f64(),
        running: ad["TotalRunningJobs"].as_f64(),
        submitted: ad["JobsSubmitted"].as_f64(),
        jobs_exited: ad["JobsExited"].as_f64(),
        heard: ad["LastHeardFrom"].as_f64().map(WallTime::from_seconds),
        release,
    })
}
