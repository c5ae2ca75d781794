//! What a throwaway schedd takes from a site's config. Nothing in it can lead to a real file or
//! host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::spec;
use crate::htcondor::config::{Config, Expander, KnobValues};
use crate::htcondor::knob;
use crate::htcondor::knob::{Kind, KnobName};
use crate::tune::profile::check_value;

/// In the catalogue as text, though they give paths.
const PATHS_AS_TEXT: [KnobName; 2] = [knob::ALTERNATE_JOB_SPOOL, knob::DAGMAN_DEFAULT_NODE_LOG];
/// A knob with one of these words in its name is about hosts, programs, files or who may do what.
const OUTWARD_WORDS: &str = "ADDR ADDRESS ADMIN ALLOW ARGS AUTH AUTO BIN BIND CCB CGROUP \
                             COLLECTOR CONFIG CREDD CREDMON CRON DENY DIR DIRECTORY DNS DOMAIN \
                             EMAIL ENV ENVIRONMENT EXECUTABLE EXECUTE FILE FILES FLOCK FORWARDING \
                             GAHP HIGHPORT HOOK HOST HOSTNAME HOSTS IDS INTERFACE IPV4 IPV6 LIB \
                             LIBEXEC LIBS LOCK LOG LOWPORT MAIL MAPFILE MODULES NAME NETWORK PATH \
                             PLUGIN PLUGINS POOL PORT PROCD PROCESS PROXY RUN SBIN SEC SENDMAIL \
                             SERVER SHUTDOWN SOCKET SPOOL STARTER TOKEN URL USERID";

#[derive(Clone, Default)]
pub struct Tuning {
    pub values: BTreeMap<String, String>,
    /// Where the site keeps each file or folder. The throwaway schedd gets one of its own instead.
    pub paths: BTreeMap<String, (Kind, PathBuf)>,
}

impl Tuning {
    /// The catalogue's knobs that the site sets, and where its queue and logs are.
    pub fn of(config: &Config) -> Result<Self> {
        let (knob_values, mut tuning) = (KnobValues::of(config)?, Self::default());
        for setting in knob_values
            .knobs
            .iter()
            .filter(|setting| !setting.assignments.is_empty())
        {
            let Some(knob) =
                knob::find(&setting.name).filter(|knob| !PATHS_AS_TEXT.contains(&knob.id()))
            else {
                continue;
            };
            let value = setting.value.as_deref().unwrap_or("");
            if knob.kind.is_path() && !["", "/dev/null"].contains(&value) {
                tuning
                    .paths
                    .insert(knob.name.clone(), (knob.kind, value.into()));
            } else if setting.unresolved.is_none() && check_value(value).is_ok() {
                tuning.values.insert(knob.name.clone(), value.to_owned());
            }
        }
        let essential = [
            (knob::SPOOL, Kind::Folder, knob_values.path(knob::SPOOL)),
            (knob::JOB_QUEUE_LOG, Kind::File, knob_values.queue_log()),
            (
                knob::SCHEDD_LOG,
                Kind::File,
                knob_values
                    .path(knob::SCHEDD_LOG)
                    .filter(|path| path.is_absolute() && !path.starts_with("/dev")),
            ),
        ];
        for (name, kind, path) in essential {
            tuning
                .paths
                .extend(path.map(|path| (name.into(), (kind, path))));
        }
        Ok(tuning)
    }

    /// Adds a knob from outside the catalogue, or says why it must be withheld.
    pub fn admit(&mut self, config: &Config, name: &str) -> Result<(), &'static str> {
        let base = knob::base_name(name).to_ascii_uppercase();
        if !config.scope.heeds(name) {
            return Err("it is for another program than the schedd");
        }
        let value = Expander::hopeful(config)
            .value(&base)
            .map_err(|_| "its value cannot be worked out")?;
        let value = value.unwrap_or_default();
        if spec::is_confined(&base) {
            return Err("a throwaway schedd must have a value of its own for it");
        }
        // A switch takes no host or file, whatever its name is. A word that it cannot read is
        // fatal.
        let is_a_switch = config.default_of(&base).is_some_and(knob::is_truth);
        let is_a_wrong_word =
            value.bytes().all(|byte| byte.is_ascii_alphabetic()) && !knob::is_truth(&value);
        if !(is_inert(&base, &value) || is_a_switch && is_a_wrong_word) {
            return Err("it could name a real file, host or program");
        }
        self.values.insert(base, value);
        Ok(())
    }
}

fn is_inert(name: &str, value: &str) -> bool {
    let words: Vec<&str> = name.split('_').collect();
    // As in MAX_SCHEDD_AUDIT_LOG or COLLECTOR_UPDATE_INTERVAL.
    let is_amount = words
        .iter()
        .any(|word| ["MAX", "MIN", "INTERVAL", "TIMEOUT", "SIZE", "DELAY"].contains(word));
    let is_outward = words.len() == 1
        || words
            .iter()
            .any(|word| OUTWARD_WORDS.split(' ').any(|outward| outward == *word));
    let plain = value
        .replace(" / ", " ")
        .replace(" : ", " ")
        .replace("||", " ");
    let is_address = |word: &str| word.split('.').filter(|part| !part.is_empty()).count() > 2;
    let looks_outward = plain.contains(['/', ':', '@', '|', '$', '~', '\\'])
        || plain.contains("..")
        || plain.split(' ').any(is_address);
    (is_amount || !is_outward) && !looks_outward && check_value(value).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_lead_outside_is_passed_on() {
        for (name, value) in [
            ("MAX_SHADOW_EXCEPTIONS", "several"),
            ("MAX_SCHEDD_AUDIT_LOG", "10 Mb"),
            (
                "START_LOCAL_UNIVERSE",
                "TotalLocalJobsRunning < 4096 / 2 || x ? 1 : 0",
            ),
        ] {
            assert!(is_inert(name, value), "{name}");
        }
        for (name, value) in [
            ("COLLECTOR_HOST", "cm"),
            ("FLOCK_TO", "cm"),
            ("SCHEDD", "sh"),
            ("SCHEDD_CRON_JOBLIST", "a"),
            ("USE_SHARED_PORT", "true"),
            ("MY_THING", "/var/lib/condor"),
            ("MY_THING", "cm.example.org"),
            ("MY_THING", "cm:9618"),
            ("MAX_THING", ".."),
        ] {
            assert!(!is_inert(name, value), "{name} = {value}");
        }
    }
}
