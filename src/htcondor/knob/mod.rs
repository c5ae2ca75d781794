//! The catalogue of knobs, read from `assets/knobs.toml`.

mod names;
mod risk;
mod value;

use std::sync::LazyLock;

pub use names::*;
pub use risk::Risk;
use serde::{Deserialize, Serialize};
pub use value::{Kind, Typed, Verdict, log_size};

use crate::htcondor::release::{Release, Since};
use crate::os::text;

/// The knobs whose change is a move.
pub const PLACEMENT: [KnobName; 2] = [JOB_QUEUE_LOG, SPOOL];
/// Prefixes that name a kind of program, as opposed to one schedd among several.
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

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Knob {
    pub name: String,
    pub group: Group,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub unit: Option<String>,
    /// Outside `min..=max` the process that reads the knob dies.
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// HTCondor takes less than this, but a profile may not.
    pub sane_min: Option<f64>,
    #[serde(default, rename = "default")]
    pub defaults: Vec<DefaultValue>,
    pub since: Option<Since>,
    pub last: Option<Release>,
    pub read_by: Vec<String>,
    pub takes_effect: Effect,
    pub about: String,
    pub loss: Option<String>,
    pub caveat: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct DefaultValue {
    pub from: Option<Since>,
    pub value: Option<String>,
    /// It lives in the program, not in the table of defaults, so `$(NAME)` does not see it.
    #[serde(default)]
    pub coded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    Sync,
    Queue,
    Logging,
    Submit,
    Load,
    Dagman,
}

/// What it takes for a new value to count, from the least disruptive to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    NextProcess,
    Reconfig,
    Restart,
    Move,
}

impl Effect {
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
    /// Its name, in the form that a snapshot of the config is asked with.
    pub fn id(&'static self) -> KnobName {
        KnobName(&self.name)
    }

    pub fn is_read_by(&self, release: Release) -> bool {
        self.since
            .as_ref()
            .is_none_or(|since| since.includes(release))
            && self.last.is_none_or(|last| release <= last)
    }

    /// Why `release` does not read this knob.
    pub fn absence(&self, release: Release) -> Option<String> {
        match (&self.since, self.last) {
            _ if self.is_read_by(release) => None,
            (_, Some(last)) if release > last => Some(format!("it was removed after {last}")),
            (since, _) => since.as_ref().map(|since| format!("it arrived in {since}")),
        }
    }

    pub fn default_in(&self, release: Release) -> Option<&DefaultValue> {
        let applies = |default: &&DefaultValue| {
            default
                .from
                .as_ref()
                .is_none_or(|from| from.includes(release))
        };
        self.defaults
            .iter()
            .rev()
            .find(applies)
            .filter(|_| self.is_read_by(release))
    }

    pub fn concerns(&self, program: &str) -> bool {
        self.read_by
            .iter()
            .any(|reader| reader == "all" || reader.eq_ignore_ascii_case(program))
    }
}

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

pub fn find(name: &str) -> Option<&'static Knob> {
    all()
        .iter()
        .find(|knob| knob.name.eq_ignore_ascii_case(name))
}

/// `SCHEDD.SPOOL` is `SPOOL`.
pub fn base_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

pub fn is_truth(text: &str) -> bool {
    ["true", "false"]
        .iter()
        .any(|truth| truth.eq_ignore_ascii_case(text))
}

/// Whether two values mean the same. Outside the catalogue only their text can tell.
pub fn same(name: &str, one: Option<&str>, other: Option<&str>) -> bool {
    let is_same_truth = || {
        one.zip(other)
            .is_some_and(|(one, other)| is_truth(one) && one.eq_ignore_ascii_case(other))
    };
    find(name).map_or_else(
        || one == other || is_same_truth(),
        |knob| knob.same(one, other),
    )
}

/// Whether this knob decides where the queue is kept.
pub fn places_the_queue(name: &str) -> bool {
    is_one_of(base_name(name), &PLACEMENT) || base_name(name) == LOCAL_DIR
}

pub fn names() -> impl Iterator<Item = &'static str> {
    all().iter().map(|knob| knob.name.as_str())
}

pub fn suggestion(name: &str) -> String {
    text::suggestion(base_name(name), names())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_unique_and_literal_defaults_are_valid() {
        for knob in all() {
            assert!(
                std::ptr::eq(find(&knob.name).unwrap(), knob),
                "{} is listed twice",
                knob.name
            );
            let literals = knob
                .defaults
                .iter()
                .filter_map(|default| default.value.as_deref());
            for default in literals.filter(|default| !default.contains('$')) {
                assert!(
                    !matches!(knob.judge(default), Verdict::Fatal(_)),
                    "{} = {default}",
                    knob.name
                );
            }
        }
    }

    #[test]
    fn defaults_and_presence_follow_the_release() {
        let default = |release| {
            find("enable_userlog_fsync")
                .unwrap()
                .default_in(release)
                .unwrap()
                .value
                .as_deref()
        };
        assert_eq!(default(Release(10, 0, 9)), Some("true"));
        assert_eq!(default(Release(10, 8, 0)), Some("false"));

        let cache = find("USERLOG_FILE_CACHE_MAX").unwrap();
        assert_eq!(cache.absence(Release(25, 0, 13)), None);
        assert_eq!(
            cache.absence(Release(25, 6, 1)).unwrap(),
            "it was removed after 25.5.1"
        );
        assert_eq!(
            cache.absence(Release(8, 0, 0)).unwrap(),
            "it arrived in 8.1.6"
        );
    }
}
