//! What a config is read against: HTCondor's defaults and templates, and the environment.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex};

use anyhow::Result;

use super::{Config, Origin, Unresolved};
use crate::htcondor::release::Release;
use crate::htcondor::{Tools, knob};
use crate::os;
use crate::os::host::accounts;

/// With any of these set, HTCondor detects the host's names and addresses anew.
const NETWORK_KNOBS: [&str; 6] = [
    "NETWORK_HOSTNAME",
    "NO_DNS",
    "DEFAULT_DOMAIN_NAME",
    "NETWORK_INTERFACE",
    "ENABLE_IPV4",
    "ENABLE_IPV6",
];
const PROGRAM_FLAGS: [&str; 9] = [
    "MASTER",
    "COLLECTOR",
    "NEGOTIATOR",
    "SCHEDD",
    "STARTD",
    "STARTER",
    "SHADOW",
    "TOOL",
    "SUBMIT",
];

/// Names only: which ones HTCondor knows, gives a default, or sets in a template.
static NAMES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("../../../assets/builtin-names.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    lines
        .map(|line| line.split_once(' ').unwrap_or((line, "")))
        .collect()
});

fn has_flag(name: &str, flag: char) -> bool {
    NAMES.get(name).is_some_and(|flags| flags.contains(flag))
}

pub fn is_builtin_name(name: &str) -> bool {
    NAMES.contains_key(name.to_ascii_uppercase().as_str())
}

pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    NAMES.keys().copied()
}

pub fn templates_can_set(name: &str) -> bool {
    static PATTERNS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
        NAMES
            .keys()
            .filter_map(|name| Some((name.split_once('*')?.0, name.rsplit_once('*')?.1)))
            .collect()
    });
    let name = knob::base_name(name).to_ascii_uppercase();
    has_flag(&name, 't')
        || PATTERNS
            .iter()
            .any(|(start, end)| name.starts_with(start) && name.ends_with(end))
}

/// The names that a template changes in some release even if no file asks for it.
pub fn automatically_set() -> impl Iterator<Item = &'static str> {
    NAMES
        .iter()
        .filter(|(_, flags)| flags.contains('a'))
        .map(|(name, _)| *name)
}

pub fn belongs_to_a_process(name: &str) -> bool {
    matches!(name, "PID" | "PPID")
}

pub struct Builtins {
    release: Option<Release>,
    installed: Option<Installed>,
    /// Raw defaults and detected values, by upper-case name.
    table: HashMap<String, String>,
    environment: BTreeMap<String, String>,
}

struct Installed {
    tools: Tools,
    release: Option<Release>,
    templates: Mutex<HashMap<String, Option<String>>>,
}

impl Builtins {
    /// Knows only the catalogue.
    pub fn offline(release: Option<Release>, environment: BTreeMap<String, String>) -> Self {
        let host = nix::unistd::gethostname()
            .ok()
            .and_then(|name| name.into_string().ok());
        let detected = [
            (
                "HOSTNAME",
                host.and_then(|name| name.split('.').next().map(str::to_owned)),
            ),
            (
                "TILDE",
                accounts::condor_home().map(|home| home.to_string_lossy().into_owned()),
            ),
        ];
        let table = detected
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect();
        Self {
            release,
            installed: None,
            table,
            environment,
        }
    }

    /// Asks the installed HTCondor. Without `release`, its own is the one to judge for.
    pub fn installed(
        tools: &Tools,
        release: Option<Release>,
        environment: BTreeMap<String, String>,
    ) -> Result<Self> {
        let table: HashMap<String, String> = tools
            .defaults()?
            .into_iter()
            .filter_map(|dumped| {
                // What an automatic template set is not a default: we apply those ourselves.
                let untouched = dumped.source == "<Detected>"
                    || Origin::from_htcondor(&dumped.source) == Origin::Default;
                Some((
                    dumped.name.to_ascii_uppercase(),
                    if untouched {
                        dumped.raw
                    } else {
                        dumped.default?
                    },
                ))
            })
            .collect();
        let own_release = table
            .get("CONDOR_VERSION")
            .and_then(|text| text.parse().ok())
            .or_else(|| tools.release());
        let installed = Installed {
            tools: tools.clone(),
            release: own_release,
            templates: Mutex::default(),
        };
        Ok(Self {
            release: release.or(own_release),
            installed: Some(installed),
            table,
            environment,
        })
    }

    pub fn release(&self) -> Option<Release> {
        self.release
    }

    pub(super) fn installed_release(&self) -> Option<Release> {
        self.installed.as_ref()?.release
    }

    pub fn release_or_newest(&self) -> Release {
        self.release.unwrap_or(Release::NEWEST_KNOWN)
    }

    pub(super) fn known_release(&self) -> Result<Release, Unresolved> {
        self.release.ok_or_else(|| {
            Unresolved::unknown("that depends on the release; give --condor-version")
        })
    }

    pub(super) fn is_offline(&self) -> bool {
        self.installed.is_none()
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    /// The knobs that `_CONDOR_` variables set.
    pub(super) fn knobs_in_environment(&self) -> impl Iterator<Item = (&str, &str)> {
        self.environment.iter().filter_map(|(variable, value)| {
            let (prefix, name) = variable.split_at_checked("_CONDOR_".len())?;
            (prefix.eq_ignore_ascii_case("_CONDOR_") && !name.is_empty())
                .then_some((name, value.as_str()))
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.table.keys()
    }

    /// The unexpanded default, as `$(name)` sees it.
    pub(super) fn raw(&self, name: &str, config: &Config) -> Result<Option<&str>, Unresolved> {
        let name = name.to_ascii_uppercase();
        if let Some(program) = name
            .strip_prefix("IS")
            .filter(|program| PROGRAM_FLAGS.contains(program))
        {
            return Ok(Some(if program == config.scope.subsystem {
                "true"
            } else {
                "false"
            }));
        }
        if belongs_to_a_process(&name) {
            return Err(Unresolved::unknown(format!(
                "each process has its own {name}"
            )));
        }
        if let Some(knob) = network_knobs_behind(&name)
            .iter()
            .find(|knob| config.winner(knob).is_some())
        {
            return Err(Unresolved::unknown(format!(
                "HTCondor works out {name} from {knob} and the network"
            )));
        }
        let table_fits = self
            .installed
            .as_ref()
            .is_some_and(|installed| installed.release == self.release);
        match (
            knob::find(&name).filter(|_| !table_fits),
            self.table.get(&name),
        ) {
            (Some(knob), _) => {
                let default = knob
                    .default_in(self.release_or_newest())
                    .filter(|default| !default.coded);
                Ok(default.and_then(|default| default.value.as_deref()))
            }
            (None, None) if self.is_offline() && has_flag(&name, 'd') => Err(Unresolved::unknown(
                format!("only an installed HTCondor knows the default of {name}"),
            )),
            (None, raw) => Ok(raw.map(String::as_str)),
        }
    }

    /// The text of `CATEGORY:Name`, or `None` if this HTCondor has no such template.
    pub(super) fn template(&self, name: &str) -> Result<Option<String>, Unresolved> {
        let unknown = || {
            Unresolved::unknown(format!(
                "only an installed HTCondor knows the template {name}"
            ))
        };
        let installed = self.installed.as_ref().ok_or_else(unknown)?;
        let mut templates = os::lock(&installed.templates);
        let key = name.to_ascii_uppercase();
        if let Some(text) = templates.get(&key) {
            return Ok(text.clone());
        }
        let text = installed
            .tools
            .template(name)
            .map_err(|error| Unresolved::unknown(format!("{error:#}")))?;
        templates.insert(key, text.clone());
        Ok(text)
    }
}

fn network_knobs_behind(name: &str) -> &'static [&'static str] {
    match name {
        "HOSTNAME" => &NETWORK_KNOBS[..2],
        "FULL_HOSTNAME" => &NETWORK_KNOBS[..3],
        "IP_ADDRESS" | "IP_ADDRESS_IS_IPV6" | "IPV4_ADDRESS" | "IPV6_ADDRESS" => {
            &NETWORK_KNOBS[3..]
        }
        _ => &[],
    }
}
