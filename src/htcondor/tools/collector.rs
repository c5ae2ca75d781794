//! The schedds that a pool's collector knows.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::{Tools, run_checked};
use crate::htcondor::Address;
use crate::htcondor::release::Release;
use crate::os::clock::WallTime;
use crate::os::text;

const COLLECTOR_TIMEOUT: Duration = Duration::from_secs(10);
const ATTRIBUTES: [&str; 13] = [
    "Name",
    "MyAddress",
    "CondorVersion",
    "RecentDaemonCoreDutyCycle",
    "TotalJobAds",
    "TotalRunningJobs",
    "TotalIdleJobs",
    "TotalHeldJobs",
    "ShadowsRunning",
    "MaxJobsRunning",
    "JobsSubmitted",
    "JobsExited",
    "LastHeardFrom",
];

/// What a schedd last told the collector. It is not to be trusted, since anyone who may advertise
/// could have written it.
#[derive(Clone, Debug, Default)]
pub struct AdvertisedSchedd {
    pub name: String,
    pub address: Option<Address>,
    pub release: Option<Release>,
    pub duty_cycle: Option<f64>,
    pub queued: Option<f64>,
    pub running: Option<f64>,
    pub idle: Option<f64>,
    pub held: Option<f64>,
    pub shadows: Option<f64>,
    pub max_running: Option<f64>,
    /// Jobs submitted since the schedd started, as of when it counted `queued`.
    pub submitted: Option<f64>,
    /// Jobs that have exited in the same time.
    pub jobs_exited: Option<f64>,
    /// When the collector received the ad.
    pub last_heard: Option<WallTime>,
}

impl AdvertisedSchedd {
    /// Reads an ad that `condor_status` printed as JSON. One without a name is left out.
    fn from_ad(ad: &Value) -> Option<Self> {
        let name = ad["Name"].as_str()?;
        let release = ad["CondorVersion"].as_str().and_then(Release::from_banner);
        let sinful = ad["MyAddress"].as_str();
        let duty_cycle = ad["RecentDaemonCoreDutyCycle"].as_f64();
        Some(Self {
            name: name.to_owned(),
            address: sinful.and_then(|sinful| Address::parse(sinful, release)),
            release,
            duty_cycle: duty_cycle.filter(|fraction| (0.0..=1.0).contains(fraction)),
            queued: ad["TotalJobAds"].as_f64(),
            running: ad["TotalRunningJobs"].as_f64(),
            idle: ad["TotalIdleJobs"].as_f64(),
            held: ad["TotalHeldJobs"].as_f64(),
            shadows: ad["ShadowsRunning"].as_f64(),
            max_running: ad["MaxJobsRunning"].as_f64(),
            submitted: ad["JobsSubmitted"].as_f64(),
            jobs_exited: ad["JobsExited"].as_f64(),
            last_heard: ad["LastHeardFrom"].as_f64().map(WallTime::from_seconds),
        })
    }
}

impl Tools {
    /// Lists the schedds that the collector `pool` knows, or else the config's own collector.
    pub fn schedds(&self, pool: Option<&str>) -> Result<Vec<AdvertisedSchedd>> {
        let mut command = self.command("condor_status");
        command.args(["-schedd", "-json", "-attributes", &ATTRIBUTES.join(",")]);
        if let Some(pool) = pool {
            command.args(["-pool", pool]);
        }
        let output = run_checked(&mut command, "", COLLECTOR_TIMEOUT).context(
            "the collector does not answer (check that it runs, or name another with --pool HOST)",
        )?;

        // With no ads the tool prints nothing, and not an empty list.
        let json = output.stdout.trim();
        if json.is_empty() {
            return Ok(Vec::new());
        }
        // Unlike `serde_json::from_str`, this ignores whatever follows the list.
        let ads = Vec::<Value>::deserialize(&mut serde_json::Deserializer::from_str(json))
            .context("the output of condor_status is not a list of ads")?;
        Ok(ads.iter().filter_map(AdvertisedSchedd::from_ad).collect())
    }

    /// Asks the collector for the address of a schedd. `name` can leave out the domain, or the host
    /// after an `@`, if only one schedd fits.
    pub fn find_schedd(&self, name: &str, pool: Option<&str>) -> Result<Address> {
        let schedds = self.schedds(pool)?;
        let Some(schedd) = find_by_name(&schedds, name) else {
            let hint = text::suggestion(name, schedds.iter().map(|schedd| schedd.name.as_str()));
            bail!(
                "the collector knows no schedd named {name}, or more than one.{hint} Run \
                 `condor-tune fleet` to list the schedds"
            );
        };
        let address = schedd.address.clone();
        address.with_context(|| format!("the ad of {name} has no address"))
    }
}

/// Finds the schedd with exactly this name, or else the only one that the name is short for. Case
/// is ignored.
fn find_by_name<'a>(schedds: &'a [AdvertisedSchedd], name: &str) -> Option<&'a AdvertisedSchedd> {
    let wanted = name.to_lowercase();
    let mut partial_matches = Vec::new();
    for schedd in schedds {
        let full_name = schedd.name.to_lowercase();
        let Some(rest) = full_name.strip_prefix(&wanted) else {
            continue;
        };
        if rest.is_empty() {
            return Some(schedd);
        }
        if rest.starts_with(['.', '@']) {
            partial_matches.push(schedd);
        }
    }

    match partial_matches[..] {
        [only] => Some(only),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_counts_only_if_one_schedd_fits() {
        let schedds = ["ap1.a.org", "ap1.b.org", "ap2@host", "ap3.a.org", "ap3"].map(|name| {
            AdvertisedSchedd {
                name: name.to_owned(),
                ..AdvertisedSchedd::default()
            }
        });
        let find = |name| find_by_name(&schedds, name).map(|schedd| schedd.name.as_str());

        assert_eq!(find("AP2"), Some("ap2@host"));
        assert_eq!(find("ap3"), Some("ap3"));
        assert_eq!(find("ap1"), None);
        assert_eq!(find("ap2@h"), None);
    }
}
