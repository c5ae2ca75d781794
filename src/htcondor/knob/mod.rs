//! The catalogue of knobs, read from `assets/knobs.toml`.

mod log_limit;
mod names;
mod risk;
mod value;
mod value_type;

use std::sync::LazyLock;

pub use log_limit::log_size;
pub use names::*;
pub use risk::Risk;
use serde::{Deserialize, Serialize};
pub use value_type::{TypedValue, Validity, ValueKind, ValueType};

use crate::htcondor::release::{Release, Since};
use crate::os::text;

/// The knobs that give the queue's location. Changing one of them means moving the queue.
pub const QUEUE_LOCATION: [KnobName; 2] = [JOB_QUEUE_LOG, SPOOL];
/// The prefixes that name a kind of program, as opposed to one schedd among several.
pub const SUBSYSTEMS: [&str; 12] = [
    "SCHEDD",
    "SHADOW",
    "MASTER",
    "NEGOTIATOR",
    "COLLECTOR",
    "STARTD",
    "STARTER",
    "DAGMAN",
    "SUBMIT",
    "TOOL",
    "JOB_ROUTER",
    "GRIDMANAGER",
];

/// One knob of the catalogue. The top of `assets/knobs.toml` describes each field in full.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Knob {
    pub name: String,
    /// Whether a profile may have the knob under `[extra]`, as it had to in an earlier version.
    #[serde(default, skip_serializing)]
    pub may_be_extra: bool,
    pub group: Group,
    #[serde(rename = "type")]
    pub kind: ValueKind,
    pub unit: Option<String>,
    /// The lowest valid value. Below it, the process that reads the knob exits.
    pub min: Option<f64>,
    /// The highest valid value. Above it, the process that reads the knob exits.
    pub max: Option<f64>,
    /// The lowest value that a profile may set, although HTCondor accepts lower ones.
    pub sane_min: Option<f64>,
    /// The defaults that the knob has had, the oldest first.
    #[serde(default, rename = "default")]
    pub defaults: Vec<DefaultValue>,
    /// The first release that reads the knob.
    pub since: Option<Since>,
    /// The last release that reads the knob.
    pub last: Option<Release>,
    /// The programs that read the knob, or `all`.
    pub read_by: Vec<String>,
    pub takes_effect: TakesEffect,
    /// What the knob does.
    pub about: String,
    /// What can be lost, with which value and on which event.
    pub loss: Option<String>,
    /// A cost other than lost data, to show whenever the knob is changed.
    pub caveat: Option<String>,
    /// Set for a knob that `optimize` tries.
    #[serde(skip_serializing)]
    pub useful: Option<Useful>,
}

/// The values of a knob that can make the schedd faster, and the work that would show it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Useful {
    /// One value, or the two ends of a range. It is empty if the values depend on the host.
    #[serde(default)]
    pub values: Vec<String>,
    #[serde(rename = "for")]
    pub workloads: Vec<String>,
}

/// A knob's default from some release on.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct DefaultValue {
    /// The first release with this default. The oldest default has none.
    pub from: Option<Since>,
    /// The unexpanded value, or `None` if the knob is unset by default.
    pub value: Option<String>,
    /// Whether the default is only in HTCondor's code, and not in its table of defaults. `$(NAME)`
    /// does not see such a default.
    #[serde(default)]
    pub coded: bool,
    /// What to do after an upgrade to this default, if writing the earlier value does not bring
    /// back the earlier behaviour.
    #[serde(skip_serializing)]
    pub keep: Option<String>,
}

impl DefaultValue {
    /// Says whether `release` has this default or a newer one.
    fn has_started_by(&self, release: Release) -> bool {
        self.from.as_ref().is_none_or(|from| from.includes(release))
    }
}

/// The topic under which a knob is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    Sync,
    Queue,
    Logging,
    Submit,
    Load,
    Limits,
    Dagman,
}

/// When a knob's new value takes effect, from the least disruptive way to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TakesEffect {
    /// In the next tool, shadow or DAGMan that starts.
    NextProcess,
    Reconfig,
    Restart,
    /// After the schedd is stopped and its data is moved.
    Move,
}

impl TakesEffect {
    /// Returns a phrase that completes "It takes effect ...".
    pub fn describe(self) -> &'static str {
        match self {
            Self::NextProcess => "in the next process that starts",
            Self::Reconfig => "at reconfig",
            Self::Restart => "at the next restart",
            Self::Move => "once the schedd is stopped and its data moved",
        }
    }
}

impl Knob {
    /// Returns the knob's name as the type that a snapshot of the config is asked with.
    pub fn knob_name(&'static self) -> KnobName {
        KnobName(&self.name)
    }

    /// Says whether `release` has this knob.
    pub fn is_read_by(&self, release: Release) -> bool {
        let was_added = self
            .since
            .as_ref()
            .is_none_or(|since| since.includes(release));
        let was_removed = self.last.is_some_and(|last| release > last);
        was_added && !was_removed
    }

    /// Returns a phrase that says why `release` does not read this knob, or `None` if it does.
    pub fn why_not_read_by(&self, release: Release) -> Option<String> {
        if self.is_read_by(release) {
            return None;
        }
        if let Some(last) = self.last
            && release > last
        {
            return Some(format!("it was removed after {last}"));
        }
        let since = self.since.as_ref()?;
        Some(format!("it was added in {since}"))
    }

    /// Returns the knob's default in `release`, if that release reads the knob.
    pub fn default_in(&self, release: Release) -> Option<&DefaultValue> {
        if !self.is_read_by(release) {
            return None;
        }
        self.defaults
            .iter()
            .rfind(|default| default.has_started_by(release))
    }

    /// Returns the unexpanded text of the knob's default in `release`.
    pub fn default_text_in(&self, release: Release) -> Option<&str> {
        self.default_in(release)?.value.as_deref()
    }

    /// Says whether a program such as `schedd` or `job-router` reads this knob.
    pub fn is_read_by_program(&self, program: &str) -> bool {
        self.read_by
            .iter()
            .any(|reader| reader == "all" || reader.eq_ignore_ascii_case(program))
    }
}

/// Returns every knob of the catalogue, in the order of the file.
pub fn all() -> &'static [Knob] {
    #[derive(Deserialize)]
    struct Catalogue {
        knob: Vec<Knob>,
    }
    static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../assets/knobs.toml"))
            .expect("the tests parse the built-in catalogue")
    });
    &CATALOGUE.knob
}

/// Lists the names of the catalogue's knobs.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().iter().map(|knob| knob.name.as_str())
}

/// Finds a knob in the catalogue by its name, in any letter case and without a prefix.
pub fn find(name: &str) -> Option<&'static Knob> {
    all()
        .iter()
        .find(|knob| knob.name.eq_ignore_ascii_case(name))
}

/// Returns " Did you mean X?" if `name` looks like a misspelt knob, and otherwise nothing.
pub fn suggestion(name: &str) -> String {
    text::suggestion(base_name(name), names())
}

/// Returns `name` without its prefix: `SPOOL` for `SCHEDD.SPOOL`.
pub fn base_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Says whether `text` is the word `true` or `false`, in any letter case.
pub fn is_true_or_false(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

/// Says whether two values of the knob `name` mean the same. Outside the catalogue their texts must
/// be equal, except for the letter case of `true` and `false`.
pub fn same_value(name: &str, one: Option<&str>, other: Option<&str>) -> bool {
    if let Some(knob) = find(name) {
        return knob.same_value(one, other);
    }
    match (one, other) {
        (Some(one), Some(other)) if is_true_or_false(one) => one.eq_ignore_ascii_case(other),
        _ => one == other,
    }
}

/// Says whether the knob `name`, in upper case and with any prefix, sets where the queue is.
pub fn sets_queue_location(name: &str) -> bool {
    let base = base_name(name);
    is_one_of(base, &QUEUE_LOCATION) || base == LOCAL_DIR
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_unique() {
        for knob in all() {
            let first = find(&knob.name).unwrap();
            assert!(std::ptr::eq(first, knob), "{} is listed twice", knob.name);
        }
    }

    #[test]
    fn defaults_without_macros_are_valid() {
        for knob in all() {
            for default in &knob.defaults {
                if let Some(text) = &default.value
                    && !text.contains('$')
                {
                    let is_fatal = matches!(knob.validate(text), Validity::Fatal(_));
                    assert!(!is_fatal, "{} = {text}", knob.name);
                }
            }
        }
    }

    #[test]
    fn useful_values_are_allowed_in_a_profile_and_are_no_limits() {
        for knob in all() {
            let Some(useful) = &knob.useful else {
                continue;
            };
            assert_ne!(knob.group, Group::Limits, "{}", knob.name);
            for value in &useful.values {
                assert_eq!(knob.check_literal(value).as_ref(), Ok(value));
            }
        }
    }

    #[test]
    fn the_default_follows_the_release() {
        let fsync = find("enable_userlog_fsync").unwrap();
        assert_eq!(fsync.default_text_in(Release(10, 0, 9)), Some("true"));
        assert_eq!(fsync.default_text_in(Release(10, 8, 0)), Some("false"));
    }

    #[test]
    fn a_knob_says_why_a_release_does_not_read_it() {
        let cache = find("USERLOG_FILE_CACHE_MAX").unwrap();
        assert_eq!(cache.why_not_read_by(Release(25, 0, 13)), None);
        assert_eq!(
            cache.why_not_read_by(Release(25, 6, 1)).unwrap(),
            "it was removed after 25.5.1"
        );
        assert_eq!(
            cache.why_not_read_by(Release(8, 0, 0)).unwrap(),
            "it was added in 8.1.6"
        );
    }
}
