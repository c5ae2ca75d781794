//! What a config is read against: HTCondor's defaults and templates, and the environment.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex};

use anyhow::Result;

use super::{Config, Origin, Unresolved};
use crate::htcondor::knob::Knob;
use crate::htcondor::release::Release;
use crate::htcondor::{DumpEntry, Tools, knob};
use crate::os;
use crate::os::host::accounts;
use crate::os::text;

/// Starts the name of an environment variable that sets a knob.
const ENVIRONMENT_PREFIX: &str = "_CONDOR_";
/// The programs that have a macro such as `IsSchedd`, which is true only in that program.
const PROGRAMS_WITH_IS_MACRO: [&str; 9] = [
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

/// The flag of a built-in name that has a default.
const HAS_DEFAULT: char = 'd';
/// The flag of a built-in name that a template sets even if no file asks for that template.
const SET_AUTOMATICALLY: char = 'a';

/// The names that HTCondor knows, each with its flags.
static BUILTIN_NAMES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let set_by_templates = TEMPLATES.values().flat_map(|names| names.split(' '));
    set_by_templates
        .filter(|name| !name.is_empty() && !name.contains('*'))
        .map(|name| (name, ""))
        .chain(rows(include_str!("../../../assets/builtin-names.txt")))
        .collect()
});

/// The name of each template, with the names that it can set. A `*` in those stands for any text.
static TEMPLATES: LazyLock<BTreeMap<&str, &str>> =
    LazyLock::new(|| rows(include_str!("../../../assets/templates.txt")).collect());

/// Splits each line of a built-in table into its first word and the rest.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once(' ').unwrap_or((line, "")))
}

fn has_flag(name: &str, flag: char) -> bool {
    BUILTIN_NAMES
        .get(name)
        .is_some_and(|flags| flags.contains(flag))
}

/// Says whether HTCondor knows `name`, in any letter case.
pub fn is_builtin_name(name: &str) -> bool {
    BUILTIN_NAMES.contains_key(name.to_ascii_uppercase().as_str())
}

/// Lists the names that HTCondor knows, in upper case and in no order.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    BUILTIN_NAMES.keys().copied()
}

/// Finds the template `CATEGORY:Name` among those that some release has, in any letter case.
pub fn find_template(name: &str) -> Option<&'static str> {
    let (known, _) = TEMPLATES.get_key_value(name.to_ascii_uppercase().as_str())?;
    Some(known)
}

/// Finds the template that `name` may be a misspelling of. One with other digits is taken for that
/// of another release.
pub fn nearest_template(name: &str) -> Option<&'static str> {
    let digits = || name.matches(char::is_numeric);
    text::nearest(name, TEMPLATES.keys().copied())
        .filter(|near| near.matches(char::is_numeric).eq(digits()))
}

/// Says whether a template that [`find_template`] gave can set `name`.
pub fn template_can_set(template: &str, name: &str) -> bool {
    let name = knob::base_name(name).to_ascii_uppercase();
    let matches = |pattern: &str| match (pattern.split_once('*'), pattern.rsplit_once('*')) {
        (Some((start, _)), Some((_, end))) => name.starts_with(start) && name.ends_with(end),
        _ => pattern == name,
    };
    TEMPLATES[template].split(' ').any(matches)
}

/// Says whether any of HTCondor's templates can set `name`.
pub fn templates_can_set(name: &str) -> bool {
    TEMPLATES
        .keys()
        .any(|template| template_can_set(template, name))
}

/// Lists the names that a template changes in some release even if no file asks for that template.
pub fn set_by_automatic_templates() -> impl Iterator<Item = &'static str> {
    BUILTIN_NAMES
        .iter()
        .filter(|(_, flags)| flags.contains(SET_AUTOMATICALLY))
        .map(|(name, _)| *name)
}

/// Says whether each process has its own value for `name`, which is given in upper case.
pub fn differs_by_process(name: &str) -> bool {
    matches!(name, "PID" | "PPID")
}

/// Everything that a config's values depend on besides its files.
pub struct Builtins {
    /// The release that the config is read for, if one is known.
    release: Option<Release>,
    installation: Option<Installation>,
    /// Unexpanded defaults and detected values, by upper-case name.
    defaults: HashMap<String, String>,
    environment: BTreeMap<String, String>,
}

/// The HTCondor on this host, which can be asked for the text of its templates.
struct Installation {
    tools: Tools,
    release: Option<Release>,
    /// The answers so far, by upper-case name. `None` means that there is no such template.
    template_cache: Mutex<HashMap<String, Option<String>>>,
}

impl Builtins {
    /// Makes builtins without asking HTCondor. They have the catalogue's defaults, and no
    /// templates.
    pub fn offline(release: Option<Release>, environment: BTreeMap<String, String>) -> Self {
        let mut defaults = HashMap::new();
        if let Some(hostname) = short_hostname() {
            defaults.insert("HOSTNAME".to_owned(), hostname);
        }
        if let Some(home) = accounts::condor_home() {
            defaults.insert("TILDE".to_owned(), home.to_string_lossy().into_owned());
        }
        Self {
            defaults,
            ..Self::of_another_host(release, environment)
        }
    }

    /// Does what [`Builtins::offline`] does, but takes nothing from this host, not even its name.
    pub fn of_another_host(
        release: Option<Release>,
        environment: BTreeMap<String, String>,
    ) -> Self {
        Self {
            release,
            installation: None,
            defaults: HashMap::new(),
            environment,
        }
    }

    /// Asks the installed HTCondor for its defaults. Without `release`, the config is read for the
    /// installed release.
    pub fn installed(
        tools: &Tools,
        release: Option<Release>,
        environment: BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut defaults = HashMap::new();
        for dumped in tools.defaults()? {
            let name = dumped.name.to_ascii_uppercase();
            if let Some(default) = default_before_templates(dumped) {
                defaults.insert(name, default);
            }
        }

        let installed_release = defaults
            .get("CONDOR_VERSION")
            .and_then(|text| text.parse().ok())
            .or_else(|| tools.release());
        let installation = Installation {
            tools: tools.clone(),
            release: installed_release,
            template_cache: Mutex::default(),
        };
        Ok(Self {
            release: release.or(installed_release),
            installation: Some(installation),
            defaults,
            environment,
        })
    }

    pub fn release(&self) -> Option<Release> {
        self.release
    }

    pub fn release_or_newest(&self) -> Release {
        self.release.unwrap_or(Release::NEWEST_KNOWN)
    }

    pub(super) fn installed_release(&self) -> Option<Release> {
        self.installation.as_ref()?.release
    }

    /// Returns the release for a value that depends on it, and fails if the release is not known.
    pub(super) fn known_release(&self) -> Result<Release, Unresolved> {
        self.release.ok_or_else(|| {
            Unresolved::unknown("that depends on the HTCondor release; add --condor-version")
        })
    }

    /// Says whether there is no installed HTCondor to ask.
    pub(super) fn is_offline(&self) -> bool {
        self.installation.is_none()
    }

    pub(super) fn environment_variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    /// Lists the name and the value of each knob that a `_CONDOR_` variable sets.
    pub(super) fn knobs_in_environment(&self) -> impl Iterator<Item = (&str, &str)> {
        self.environment
            .iter()
            .filter_map(|(variable, value)| Some((knob_set_by(variable)?, value.as_str())))
    }

    /// Lists the names that have a default or a detected value, in upper case.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.defaults.keys()
    }

    /// Returns the unexpanded default of `name`, as `$(name)` in `config` sees it.
    pub(super) fn raw_default(
        &self,
        name: &str,
        config: &Config,
    ) -> Result<Option<&str>, Unresolved> {
        let name = name.to_ascii_uppercase();
        if let Some(program) = name.strip_prefix("IS")
            && PROGRAMS_WITH_IS_MACRO.contains(&program)
        {
            let is_this_program = program == config.scope.subsystem;
            return Ok(Some(if is_this_program { "true" } else { "false" }));
        }
        check_is_predictable(&name, config)?;

        if !self.is_for_installed_release()
            && let Some(knob) = knob::find(&name)
        {
            return Ok(self.default_from_catalogue(knob));
        }
        if let Some(raw) = self.defaults.get(&name) {
            return Ok(Some(raw));
        }
        if self.is_offline() && has_flag(&name, HAS_DEFAULT) {
            let reason = format!("only an installed HTCondor knows the default of {name}");
            return Err(Unresolved::unknown(reason));
        }
        Ok(None)
    }

    /// Returns the text of the template `CATEGORY:Name`, or `None` if this HTCondor has no such
    /// template.
    pub(super) fn template(&self, name: &str) -> Result<Option<String>, Unresolved> {
        let Some(installation) = &self.installation else {
            let reason = "only an installed HTCondor has its text";
            return Err(Unresolved::unknown(reason));
        };

        let mut cache = os::lock(&installation.template_cache);
        let key = name.to_ascii_uppercase();
        if let Some(text) = cache.get(&key) {
            return Ok(text.clone());
        }
        let text = installation
            .tools
            .template(name)
            .map_err(|error| Unresolved::unknown(format!("{error:#}")))?;
        cache.insert(key, text.clone());
        Ok(text)
    }

    /// Says whether the config is read for the installed release, so that all of its defaults
    /// apply.
    fn is_for_installed_release(&self) -> bool {
        self.installation
            .as_ref()
            .is_some_and(|installation| installation.release == self.release)
    }

    /// Returns the catalogue's default for `knob`, unless it is one that a macro cannot see.
    fn default_from_catalogue(&self, knob: &'static Knob) -> Option<&'static str> {
        let default = knob.default_in(self.release_or_newest())?;
        if default.coded {
            return None;
        }
        default.value.as_deref()
    }
}

/// Returns this host's name without its domain.
fn short_hostname() -> Option<String> {
    let hostname = nix::unistd::gethostname().ok()?.into_string().ok()?;
    hostname.split('.').next().map(str::to_owned)
}

/// Returns the default of a dumped name. What an automatic template has set is not a default,
/// because condor-tune applies those templates itself.
fn default_before_templates(dumped: DumpEntry) -> Option<String> {
    let is_detected = dumped.source == "<Detected>";
    if is_detected || Origin::from_dump(&dumped.source) == Origin::Default {
        Some(dumped.raw)
    } else {
        dumped.default
    }
}

/// Returns the knob that an environment variable sets, if the variable is `_CONDOR_` and a name.
fn knob_set_by(variable: &str) -> Option<&str> {
    let (prefix, name) = variable.split_at_checked(ENVIRONMENT_PREFIX.len())?;
    let sets_a_knob = prefix.eq_ignore_ascii_case(ENVIRONMENT_PREFIX) && !name.is_empty();
    sets_a_knob.then_some(name)
}

/// Fails if HTCondor detects the value of `name` in a way that condor-tune cannot repeat.
fn check_is_predictable(name: &str, config: &Config) -> Result<(), Unresolved> {
    if differs_by_process(name) {
        let reason = format!("each process has its own {name}");
        return Err(Unresolved::unknown(reason));
    }
    for knob in network_knobs_that_change(name) {
        if config.winning_assignment(knob).is_some() {
            let reason = format!("HTCondor works out {name} from {knob} and the network");
            return Err(Unresolved::unknown(reason));
        }
    }
    Ok(())
}

/// Lists the knobs that make HTCondor detect the host name or address `name` again.
fn network_knobs_that_change(name: &str) -> &'static [&'static str] {
    match name {
        "HOSTNAME" => &["NETWORK_HOSTNAME", "NO_DNS"],
        "FULL_HOSTNAME" => &["NETWORK_HOSTNAME", "NO_DNS", "DEFAULT_DOMAIN_NAME"],
        "IP_ADDRESS" | "IP_ADDRESS_IS_IPV6" | "IPV4_ADDRESS" | "IPV6_ADDRESS" => {
            &["NETWORK_INTERFACE", "ENABLE_IPV4", "ENABLE_IPV6"]
        }
        _ => &[],
    }
}
