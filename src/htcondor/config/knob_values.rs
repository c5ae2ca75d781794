//! A snapshot of some knobs, small enough to record and to hand between threads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{Assignment, Config, Expander, Origin, UnresolvedCause};
use crate::htcondor::knob;
use crate::htcondor::knob::{Knob, KnobName, TypedValue, Validity};
use crate::htcondor::release::Release;

/// One knob: its value in the config files, where that comes from, and the running schedd's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnobValue {
    pub name: String,
    /// The expanded value. It is `None` if the knob is undefined or unresolved.
    pub value: Option<String>,
    /// Why the value cannot be worked out, if that is so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unresolved: Option<String>,
    /// The assignments to the knob. Each overrides those before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assignments: Vec<Assignment>,
    /// The release's default, expanded where that is possible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// The running schedd's answer, if it has given one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<RunningValue>,
}

/// The running schedd's answer about one knob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningValue {
    /// The value, or `None` if the knob is undefined in the schedd.
    pub value: Option<String>,
}

impl KnobValue {
    /// Returns where the value comes from.
    pub fn origin(&self) -> &Origin {
        match self.assignments.last() {
            Some(winner) => &winner.origin,
            None => &Origin::Default,
        }
    }

    /// Returns the value that the config files give. An empty boolean or number means its default.
    pub fn on_disk(&self) -> Option<&str> {
        if self.unresolved.is_some() {
            return None;
        }
        self.or_default(self.value.as_deref())
    }

    /// Returns the running schedd's value if it gave one, and otherwise the one on disk.
    pub fn in_effect(&self) -> Option<&str> {
        match &self.running {
            Some(running) => self.or_default(running.value.as_deref()),
            None => self.on_disk(),
        }
    }

    /// Says whether the running schedd has yet to read the value that is on disk.
    pub fn is_pending(&self) -> bool {
        let are_both_known = self.running.is_some() && self.unresolved.is_none();
        are_both_known && !knob::same_value(&self.name, self.on_disk(), self.in_effect())
    }

    /// Returns `value`. Without one, it returns the default if this knob cannot be unset.
    fn or_default<'a>(&'a self, value: Option<&'a str>) -> Option<&'a str> {
        if value.is_none() && knob::find(&self.name).is_some_and(falls_back_to_default) {
            return self.default.as_deref();
        }
        value
    }

    /// Reads the knob `name` from `config`. This fails only if its macros expand without end.
    fn read(config: &Config, expander: &mut Expander, name: &str) -> Result<Self> {
        let knob = knob::find(name);
        let assignments: Vec<Assignment> =
            config.assignments_to(name).into_iter().cloned().collect();

        // The catalogue also has the defaults that are only in HTCondor's code.
        let catalogue_default = knob.and_then(|knob| knob.default_text_in(config.release()));
        let raw_default = config.default_of(name).or(catalogue_default);
        let expanded_default = raw_default.map(|raw| expander.expand(raw)).transpose();

        let mut result = expander.value(name);
        if result == Ok(None) && assignments.is_empty() {
            result = expanded_default.clone();
        }

        let mut value = None;
        let mut unresolved = None;
        match result {
            Ok(text) => value = text,
            Err(error) if error.cause == UnresolvedCause::Runaway => bail!(error),
            Err(error) => unresolved = Some(error.reason),
        }
        let default = expanded_default.unwrap_or_else(|_| raw_default.map(str::to_owned));

        Ok(Self {
            name: knob.map_or(name, |knob| &knob.name).to_owned(),
            value: value.filter(|text| !text.is_empty()),
            unresolved,
            assignments,
            default: default.filter(|text| !text.is_empty()),
            running: None,
        })
    }

    /// Makes the knob `name` from the answer of a schedd on another host, whose files are not
    /// known.
    fn from_remote(release: Release, name: &str, answer: Option<RunningValue>) -> Self {
        let knob = knob::find(name);
        let name = knob.map_or(name, |knob| &knob.name);
        // A default with a macro in it cannot be expanded without that host's config.
        let default = knob
            .and_then(|knob| knob.default_text_in(release))
            .filter(|text| !text.contains('$'));
        let mut knob_value = Self {
            name: name.to_owned(),
            default: default.map(str::to_owned),
            ..Self::default()
        };
        let Some(answer) = answer else {
            knob_value.unresolved = Some("the schedd has not answered".to_owned());
            return knob_value;
        };

        if let Some(value) = &answer.value
            && !knob::same_value(name, Some(value), default)
        {
            knob_value.assignments.push(Assignment {
                name: name.to_owned(),
                text: format!("{name} = {value}"),
                origin: Origin::Remote,
                order: 0,
            });
        }
        knob_value.value = knob_value
            .or_default(answer.value.as_deref())
            .map(str::to_owned);
        knob_value.running = Some(answer);
        knob_value
    }
}

/// The values of some knobs at one moment, and the release that they are for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnobValues {
    pub release: Release,
    pub knobs: Vec<KnobValue>,
}

impl KnobValues {
    /// Reads every knob of the catalogue, and every other knob that has a [`KnobName`].
    pub fn of(config: &Config) -> Result<Self> {
        Self::with_extra_names(config, &BTreeSet::new())
    }

    /// Reads the knobs of [`KnobValues::of`], and also any others in `extra_names`.
    pub fn with_extra_names(config: &Config, extra_names: &BTreeSet<&str>) -> Result<Self> {
        let mut names: Vec<&str> = knob::names().collect();
        names.extend(knob::ALSO_IN_SNAPSHOTS.iter().map(|name| name.as_str()));
        for name in extra_names {
            if knob::find(name).is_none() && !names.contains(name) {
                names.push(name);
            }
        }
        Self::named(config, names)
    }

    /// Reads only the knobs in `names`.
    pub fn named<'a>(config: &Config, names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        Self::read(config, Expander::new(config), names)
    }

    /// Reads the knobs in `names`, and assumes that unread sources set nothing. That is good enough
    /// for comparing two configs, but not for showing to the user.
    pub fn best_guess<'a>(
        config: &Config,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        Self::read(config, Expander::best_guess(config), names)
    }

    /// Makes a snapshot from the answers of a schedd on another host. A name without an answer is
    /// unresolved.
    pub fn remote<'a>(
        release: Release,
        names: impl IntoIterator<Item = &'a str>,
        answers: &BTreeMap<String, Option<String>>,
    ) -> Self {
        let knobs = names
            .into_iter()
            .map(|name| KnobValue::from_remote(release, name, answer_for(name, answers)))
            .collect();
        Self { release, knobs }
    }

    fn read<'a>(
        config: &Config,
        mut expander: Expander,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut knobs = Vec::new();
        for name in names {
            knobs.push(KnobValue::read(config, &mut expander, name)?);
        }
        Ok(Self {
            release: config.release(),
            knobs,
        })
    }

    /// Finds the knob `name`, in any letter case.
    pub fn get(&self, name: &str) -> Option<&KnobValue> {
        self.knobs
            .iter()
            .find(|knob_value| knob_value.name.eq_ignore_ascii_case(name))
    }

    /// Builds an index by name, for many lookups. [`KnobValues::get`] walks the list for each one.
    pub fn by_name(&self) -> BTreeMap<&str, &KnobValue> {
        self.knobs
            .iter()
            .map(|knob_value| (knob_value.name.as_str(), knob_value))
            .collect()
    }

    /// Replaces the running value of every knob with the schedd's latest answers.
    pub fn set_running_values(&mut self, answers: &BTreeMap<String, Option<String>>) {
        for knob_value in &mut self.knobs {
            knob_value.running = answer_for(&knob_value.name, answers);
        }
    }

    /// Describes the first knob whose value on disk the running schedd has yet to read. The phrase
    /// follows a mention of the schedd.
    pub fn first_pending(&self) -> Option<String> {
        let pending = self
            .knobs
            .iter()
            .find(|knob_value| knob_value.is_pending())?;
        let old_value = pending.in_effect().unwrap_or("");
        Some(format!("it still has {} = {old_value}", pending.name))
    }

    /// Returns the value in effect, if this release reads the knob and the value is known.
    pub fn text(&self, name: KnobName) -> Option<&str> {
        let value = self.get(&name)?.in_effect()?;
        let is_read = knob::find(&name).is_none_or(|knob| knob.is_read_by(self.release));
        is_read.then_some(value)
    }

    /// Returns the value in effect, as a path.
    pub fn path(&self, name: KnobName) -> Option<PathBuf> {
        self.text(name).map(|text| PathBuf::from(text.trim()))
    }

    /// Returns the value in effect, if it is a valid boolean.
    pub fn flag(&self, name: KnobName) -> Option<bool> {
        match knob::find(&name)?.validate_in(self.release, self.text(name)?) {
            Validity::Valid(TypedValue::Flag(flag)) => Some(flag),
            _ => None,
        }
    }

    /// Returns the value in effect, if it is a valid number.
    pub fn number(&self, name: KnobName) -> Option<f64> {
        match knob::find(&name)?.validate_in(self.release, self.text(name)?) {
            Validity::Valid(TypedValue::Number(number)) => Some(number),
            _ => None,
        }
    }

    /// Returns the path of the queue log. It is in `SPOOL` if `JOB_QUEUE_LOG` is empty, or if the
    /// release is older than that knob.
    pub fn queue_log(&self) -> Option<PathBuf> {
        if let Some(path) = self.path(knob::JOB_QUEUE_LOG) {
            return Some(path);
        }
        // An unresolved JOB_QUEUE_LOG could name any path.
        if self.get(&knob::JOB_QUEUE_LOG)?.unresolved.is_some() {
            return None;
        }
        Some(self.path(knob::SPOOL)?.join("job_queue.log"))
    }
}

/// Says whether a daemon uses the default when the knob's value is empty.
fn falls_back_to_default(knob: &Knob) -> bool {
    !knob.kind.can_be_unset()
}

/// Finds the schedd's answer for `name`.
fn answer_for(name: &str, answers: &BTreeMap<String, Option<String>>) -> Option<RunningValue> {
    let value = answers.get(name)?.clone();
    Some(RunningValue { value })
}
