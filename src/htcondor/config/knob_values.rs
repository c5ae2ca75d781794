//! A snapshot of some knobs, small enough to record and to hand between threads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{Assignment, Cause, Config, Expander, Origin, Unresolved};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Typed, Verdict};
use crate::htcondor::release::Release;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnobValue {
    pub name: String,
    /// Expanded. `None` if undefined or unresolved.
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unresolved: Option<String>,
    /// From the weakest to the winner.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assignments: Vec<Assignment>,
    /// The release's default, expanded where that is possible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
}

/// What the running schedd said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Running {
    pub value: Option<String>,
}

impl KnobValue {
    pub fn origin(&self) -> &Origin {
        self.assignments
            .last()
            .map_or(&Origin::Default, |winner| &winner.origin)
    }

    /// The value by the files. An empty boolean or number means its default.
    pub fn on_disk(&self) -> Option<&str> {
        self.or_default(self.value.as_deref())
            .filter(|_| self.unresolved.is_none())
    }

    /// The running schedd's value if it gave one, and otherwise the one on disk.
    pub fn in_effect(&self) -> Option<&str> {
        self.running.as_ref().map_or(self.on_disk(), |running| {
            self.or_default(running.value.as_deref())
        })
    }

    /// Whether the running schedd has yet to read what is on disk.
    pub fn is_pending(&self) -> bool {
        self.running.is_some()
            && self.unresolved.is_none()
            && !knob::same(&self.name, self.on_disk(), self.in_effect())
    }

    fn or_default<'a>(&'a self, value: Option<&'a str>) -> Option<&'a str> {
        let falls_back = knob::find(&self.name).is_some_and(|knob| !knob.kind.can_be_unset());
        value.or(self.default.as_deref().filter(|_| falls_back))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnobValues {
    pub release: Release,
    pub knobs: Vec<KnobValue>,
}

impl KnobValues {
    /// Every knob that has a [`KnobName`].
    pub fn of(config: &Config) -> Result<Self> {
        Self::with(config, &BTreeSet::new())
    }

    /// As [`KnobValues::of`], and any of `names` that it leaves out.
    pub fn with(config: &Config, names: &BTreeSet<&str>) -> Result<Self> {
        let mut all: Vec<&str> = knob::names().collect();
        all.extend(knob::ALSO_IN_SNAPSHOTS.iter().map(|name| name.as_str()));
        let others: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| knob::find(name).is_none() && !all.contains(name))
            .collect();
        all.extend(others);
        Self::named(config, all)
    }

    /// A sentence about the first value that the running schedd has yet to read.
    pub fn first_pending(&self) -> Option<String> {
        let setting = self.knobs.iter().find(|setting| setting.is_pending())?;
        Some(format!(
            "it still has {} = {}",
            setting.name,
            setting.in_effect().unwrap_or("")
        ))
    }

    pub fn named<'a>(config: &Config, names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        Self::expanded(config, Expander::new(config), names)
    }

    /// Of a schedd on another host. A name that it has not answered for is unresolved.
    pub fn remote<'a>(
        release: Release,
        names: impl IntoIterator<Item = &'a str>,
        values: &BTreeMap<String, Option<String>>,
    ) -> Self {
        let setting = |name: &str| {
            let knob = knob::find(name);
            let default = knob
                .and_then(|knob| knob.default_in(release)?.value.clone())
                .filter(|text| !text.contains('$'));
            let (name, said) = (
                knob.map_or(name, |knob| &knob.name).to_owned(),
                values.get(name).cloned(),
            );
            let value = said.clone().flatten();
            let line = value
                .iter()
                .filter(|_| !knob::same(&name, value.as_deref(), default.as_deref()))
                .map(|value| Assignment {
                    text: format!("{name} = {value}"),
                    name: name.clone(),
                    origin: Origin::Remote,
                    order: 0,
                });
            let falls_back = said.is_some() && knob.is_some_and(|knob| !knob.kind.can_be_unset());
            KnobValue {
                unresolved: said
                    .is_none()
                    .then(|| "the schedd has not answered".to_owned()),
                assignments: line.collect(),
                value: value.clone().or(default.clone().filter(|_| falls_back)),
                running: said.map(|value| Running { value }),
                default,
                name,
            }
        };
        Self {
            release,
            knobs: names.into_iter().map(setting).collect(),
        }
    }

    /// Supposes that unread sources set nothing: good for comparing, not for showing.
    pub fn likely<'a>(config: &Config, names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        Self::expanded(config, Expander::hopeful(config), names)
    }

    fn expanded<'a>(
        config: &Config,
        mut expander: Expander,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let knobs = names
            .into_iter()
            .map(|name| setting(config, &mut expander, name))
            .collect::<Result<_>>()?;
        Ok(Self {
            release: config.release(),
            knobs,
        })
    }

    pub fn get(&self, name: &str) -> Option<&KnobValue> {
        self.knobs
            .iter()
            .find(|setting| setting.name.eq_ignore_ascii_case(name))
    }

    /// For looking up many, where [`KnobValues::get`] would walk the list for each.
    pub fn by_name(&self) -> BTreeMap<&str, &KnobValue> {
        self.knobs
            .iter()
            .map(|setting| (setting.name.as_str(), setting))
            .collect()
    }

    pub fn note_running(&mut self, values: &BTreeMap<String, Option<String>>) {
        for setting in &mut self.knobs {
            setting.running = values.get(&setting.name).map(|value| Running {
                value: value.clone(),
            });
        }
    }

    /// The value in effect, if this release reads the knob and the value is known.
    pub fn text(&self, name: KnobName) -> Option<&str> {
        self.get(&name)?
            .in_effect()
            .filter(|_| knob::find(&name).is_none_or(|knob| knob.is_read_by(self.release)))
    }

    pub fn path(&self, name: KnobName) -> Option<PathBuf> {
        self.text(name).map(|text| PathBuf::from(text.trim()))
    }

    pub fn flag(&self, name: KnobName) -> Option<bool> {
        match knob::find(&name)?.judge(self.text(name)?) {
            Verdict::Fine(Typed::Flag(flag)) => Some(flag),
            _ => None,
        }
    }

    pub fn number(&self, name: KnobName) -> Option<f64> {
        match knob::find(&name)?.judge(self.text(name)?) {
            Verdict::Fine(Typed::Number(number)) => Some(number),
            _ => None,
        }
    }

    /// Before JOB_QUEUE_LOG existed, and when it is empty, the log is in SPOOL.
    pub fn queue_log(&self) -> Option<PathBuf> {
        let is_known = self
            .get(&knob::JOB_QUEUE_LOG)
            .is_some_and(|log| log.unresolved.is_none());
        self.path(knob::JOB_QUEUE_LOG).or_else(|| {
            Some(
                self.path(knob::SPOOL)
                    .filter(|_| is_known)?
                    .join("job_queue.log"),
            )
        })
    }
}

fn setting(config: &Config, expander: &mut Expander, name: &str) -> Result<KnobValue> {
    let knob = knob::find(name);
    let assignments: Vec<Assignment> = config.contenders(name).into_iter().cloned().collect();
    let coded = knob
        .and_then(|knob| knob.default_in(config.release()))
        .and_then(|default| default.value.as_deref());
    let raw_default = config
        .builtins
        .raw(name, config)
        .ok()
        .flatten()
        .filter(|raw| !raw.is_empty())
        .or(coded);
    let default = raw_default.map(|raw| expander.text(raw));
    let value = match expander.value(name) {
        Ok(None) if assignments.is_empty() => default.clone().transpose(),
        value => value,
    };
    if let Err(
        why @ Unresolved {
            cause: Cause::Runaway,
            ..
        },
    ) = &value
    {
        bail!(why.clone());
    }
    Ok(KnobValue {
        name: knob.map_or(name, |knob| &knob.name).to_owned(),
        unresolved: value.as_ref().err().map(|why| why.reason.clone()),
        value: value.ok().flatten().filter(|value| !value.is_empty()),
        assignments,
        default: default
            .and_then(Result::ok)
            .or(raw_default.map(str::to_owned))
            .filter(|text| !text.is_empty()),
        running: None,
    })
}
