//! The values that a throwaway schedd takes from a site's config. None of them can lead it to a
//! real file, host or program.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::confinement;
use crate::htcondor::config::{Config, Expander, KnobValue, KnobValues};
use crate::htcondor::knob::{KnobName, ValueKind};
use crate::htcondor::{knob, slow_logs};
use crate::tune::profile::check_value;

/// The knobs that give paths although the catalogue has them as text. They are not passed on.
const PATHS_AS_TEXT: [KnobName; 2] = [knob::ALTERNATE_JOB_SPOOL, knob::DAGMAN_DEFAULT_NODE_LOG];
/// A knob with one of these words in its name is about hosts, programs, files or who may do what.
const EXTERNAL_WORDS: &str = "ADDR ADDRESS ADMIN ALLOW ARGS AUTH AUTO BIN BIND CCB CGROUP \
                              COLLECTOR CONFIG CREDD CREDMON CRON DENY DIR DIRECTORY DNS DOMAIN \
                              EMAIL ENV ENVIRONMENT EXECUTABLE EXECUTE FILE FILES FLOCK \
                              FORWARDING GAHP HIGHPORT HOOK HOST HOSTNAME HOSTS IDS INTERFACE \
                              IPV4 IPV6 LIB LIBEXEC LIBS LOCK LOG LOWPORT MAIL MAPFILE MODULES \
                              NAME NETWORK PATH PLUGIN PLUGINS POOL PORT PROCD PROCESS PROXY RUN \
                              SBIN SEC SENDMAIL SERVER SHUTDOWN SOCKET SPOOL STARTER TOKEN URL \
                              USERID";
/// A knob with one of these words in its name is an amount, whatever its other words are.
/// `MAX_SCHEDD_AUDIT_LOG` and `COLLECTOR_UPDATE_INTERVAL` are examples.
const AMOUNT_WORDS: [&str; 6] = ["MAX", "MIN", "INTERVAL", "TIMEOUT", "SIZE", "DELAY"];

/// The part of a site's config that a throwaway schedd is given.
#[derive(Clone, Default)]
pub struct Tuning {
    /// The values that are passed on as they are, by knob name.
    pub values: BTreeMap<String, String>,
    /// The site's paths, by knob name. The throwaway schedd gets a path of its own for each.
    pub paths: BTreeMap<String, SitePath>,
    /// The mount that the site's rules for slow job logs are about, if it has such rules.
    pub slow_log_dir: Option<PathBuf>,
}

/// A real file or directory that the site's config names.
#[derive(Clone)]
pub struct SitePath {
    pub kind: ValueKind,
    pub path: PathBuf,
}

impl Tuning {
    /// Collects the catalogue's knobs that the site sets, and the paths of its queue and its logs.
    pub fn of(config: &Config) -> Result<Self> {
        let knob_values = KnobValues::of(config)?;
        let mut tuning = Self::default();
        for knob_value in &knob_values.knobs {
            if !knob_value.assignments.is_empty() {
                tuning.add_catalogue_knob(knob_value);
            }
        }

        // The schedd writes to these even if the site leaves them at their defaults.
        if let Some(spool) = knob_values.path(knob::SPOOL) {
            tuning.add_path(knob::SPOOL, ValueKind::Directory, spool);
        }
        if let Some(queue_log) = knob_values.queue_log() {
            tuning.add_path(knob::JOB_QUEUE_LOG, ValueKind::File, queue_log);
        }
        for name in [knob::SCHEDD_LOG, knob::SHADOW_LOG] {
            if let Some(daemon_log) = knob_values.path(name)
                && daemon_log.is_absolute()
                && !daemon_log.starts_with("/dev")
            {
                tuning.add_path(name, ValueKind::File, daemon_log);
            }
        }
        tuning.add_rules_for_slow_logs(config);
        Ok(tuning)
    }

    /// Adds condor-tune's own warning and transform, where the site has them unchanged. They name
    /// paths only through macros, which the throwaway schedd gets its own values for.
    fn add_rules_for_slow_logs(&mut self, config: &Config) {
        for (name, text) in slow_logs::rules_in(config) {
            self.values.insert(name, text);
        }
        self.slow_log_dir = config.best_guess(slow_logs::SLOW_DIR).map(PathBuf::from);
        if let Some(local_logs) = slow_logs::LocalLogs::of(config) {
            self.add_path(slow_logs::LOCAL_DIR, ValueKind::Directory, local_logs.dir);
        }
    }

    /// Adds a knob from outside the catalogue, or returns a phrase that says why it must be left
    /// out.
    pub fn add_extra_knob(&mut self, config: &Config, name: &str) -> Result<(), &'static str> {
        if !config.scope.reads(name) {
            return Err("it is for a program other than the schedd");
        }
        let base = knob::base_name(name).to_ascii_uppercase();
        if slow_logs::is_macro(&base) || self.values.contains_key(&base) {
            return Ok(());
        }
        let Ok(value) = Expander::best_guess(config).value(&base) else {
            return Err("its value cannot be worked out");
        };
        let value = value.unwrap_or_default();
        if slow_logs::is_rule(&base) && value.is_empty() {
            return Ok(());
        }
        if confinement::sets(&base) {
            return Err("a throwaway schedd needs its own value for it");
        }
        if !is_self_contained(&base, &value) && !is_invalid_boolean(config, &base, &value) {
            return Err("it could name a real file, host or program");
        }

        self.values.insert(base, value);
        Ok(())
    }

    /// Adds a knob as a path or as a value. It is left out if it is not in the catalogue, or if its
    /// value is not known or does not fit on a config line.
    fn add_catalogue_knob(&mut self, knob_value: &KnobValue) {
        let Some(knob) = knob::find(&knob_value.name) else {
            return;
        };
        if PATHS_AS_TEXT.contains(&knob.knob_name()) {
            return;
        }

        let value = knob_value.value.as_deref().unwrap_or("");
        let is_turned_off = matches!(value, "" | "/dev/null");
        if knob.kind.is_path() && !is_turned_off {
            self.add_path(knob.knob_name(), knob.kind, value.into());
        } else if knob_value.unresolved.is_none() && check_value(value).is_ok() {
            self.values.insert(knob.name.clone(), value.to_owned());
        }
    }

    fn add_path(&mut self, name: impl Into<String>, kind: ValueKind, path: PathBuf) {
        self.paths.insert(name.into(), SitePath { kind, path });
    }
}

/// Says whether `value` is a word other than true or false, for a knob whose default is a boolean.
///
/// Such a value is safe to pass on whatever the knob's name is, because a boolean names no host or
/// file. It is also worth passing on, because it can make the schedd exit.
fn is_invalid_boolean(config: &Config, name: &str, value: &str) -> bool {
    let is_boolean_knob = config.default_of(name).is_some_and(knob::is_true_or_false);
    let is_word = value.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_boolean_knob && is_word && !knob::is_true_or_false(value)
}

/// Says whether neither the knob's name nor its value suggests a real file, host or program.
fn is_self_contained(name: &str, value: &str) -> bool {
    !is_external_name(name) && !is_external_value(value) && check_value(value).is_ok()
}

/// Says whether the knob `name` could be about something outside the schedd.
fn is_external_name(name: &str) -> bool {
    let words: Vec<&str> = name.split('_').collect();
    if words.iter().any(|word| AMOUNT_WORDS.contains(word)) {
        return false;
    }
    // A name of one word, such as SCHEDD, can be the path of a program.
    words.len() == 1
        || EXTERNAL_WORDS
            .split(' ')
            .any(|external| words.contains(&external))
}

/// Says whether `value` could be a path, an address, a command or a macro.
fn is_external_value(value: &str) -> bool {
    let without_operators = value
        .replace(" / ", " ")
        .replace(" : ", " ")
        .replace("||", " ");
    without_operators.contains(['/', ':', '@', '|', '$', '~', '\\'])
        || without_operators.contains("..")
        || without_operators.split(' ').any(is_dotted_address)
}

/// Says whether `word` has three or more parts between dots, as a host name or an IP address does.
fn is_dotted_address(word: &str) -> bool {
    word.split('.').filter(|part| !part.is_empty()).count() >= 3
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
            assert!(is_self_contained(name, value), "{name}");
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
            assert!(!is_self_contained(name, value), "{name} = {value}");
        }
    }
}
