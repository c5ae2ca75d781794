//! What a name means: a knob, a rule, a metric or a preset.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{Page, Tone, profiles};
use crate::diagnose::finding::About;
use crate::diagnose::{advice, check};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::measure::metrics::{Metric, catalogue};
use crate::os::text;
use crate::tune::profile::{PRESETS, Profile};

pub enum Topic {
    Knob(&'static Knob),
    /// With the command that applies it.
    Rule(&'static About, &'static str),
    Metric(&'static Metric),
    Preset(Profile),
}

pub fn rules() -> impl Iterator<Item = (&'static About, &'static str)> {
    check::RULES
        .iter()
        .map(|(about, _)| (*about, "check"))
        .chain(advice::rules().map(|about| (about, "advise")))
}

fn names() -> impl Iterator<Item = &'static str> {
    knob::names()
        .chain(rules().map(|(about, _)| about.name))
        .chain(catalogue::ALL.map(|metric| metric.name))
        .chain(PRESETS.map(|(name, _)| name))
}

impl Topic {
    pub fn find(name: &str) -> Result<Self> {
        let is_it = |other: &str| other.eq_ignore_ascii_case(name);
        let topic = (knob::find(knob::base_name(name)).map(Self::Knob))
            .or_else(|| {
                rules()
                    .find(|(about, _)| is_it(about.name))
                    .map(|(about, command)| Self::Rule(about, command))
            })
            .or_else(|| {
                catalogue::ALL
                    .into_iter()
                    .find(|metric| is_it(metric.name))
                    .map(Self::Metric)
            })
            .or_else(|| {
                Profile::presets()
                    .into_iter()
                    .find(|preset| is_it(&preset.name))
                    .map(Self::Preset)
            });
        match topic {
            Some(topic) => Ok(topic),
            None => bail!(
                "{} is no knob, rule, metric or preset that condor-tune knows.{}",
                text::excerpt(name),
                text::suggestion(name, names())
            ),
        }
    }

    pub fn page(&self) -> Page {
        let (title, about, facts) = match self {
            Self::Preset(preset) => {
                return profiles::one(preset, &preset.review(None, false), profiles::needs(preset));
            }
            Self::Knob(knob) => (knob.name.clone(), knob.about.as_str(), knob_facts(knob)),
            Self::Rule(about, command) => (
                format!("{}, a rule of `{command}`", about.name),
                about.detects,
                Vec::new(),
            ),
            Self::Metric(metric) => (
                format!("{}: {}", metric.name, metric.label),
                metric.about,
                vec![
                    ("Needs", metric.needs.to_owned()),
                    ("Prometheus", super::prometheus::name_of(metric)),
                ],
            ),
        };
        let mut page = Page::default();
        page.heading(title).text(about);
        for (label, fact) in facts {
            page.item(Tone::Faint.cell(format!("  {label:<14}")), fact);
        }
        page
    }

    pub fn json(&self) -> Value {
        match self {
            Self::Knob(knob) => {
                json!({ "kind": "knob", "name": knob.name, "about": knob.about, "knob": knob })
            }
            Self::Rule(about, command) => {
                json!({ "kind": "rule", "name": about.name, "about": about.detects, "command": command })
            }
            Self::Metric(metric) => {
                json!({ "kind": "metric", "name": metric.name, "about": metric.about, "needs": metric.needs })
            }
            Self::Preset(preset) => {
                json!({ "kind": "preset", "name": preset.name, "about": preset.notes, "knobs": preset.knobs })
            }
        }
    }
}

pub fn knob_facts(knob: &Knob) -> Vec<(&'static str, String)> {
    let defaults = knob.defaults.iter().map(|default| {
        let value = default
            .value
            .as_ref()
            .map_or("unset".to_owned(), |value| format!("`{value}`"));
        default
            .from
            .as_ref()
            .map_or(value.clone(), |from| format!("{value} from {from}"))
    });
    let defaults: Vec<String> = defaults.collect();
    let releases: Vec<String> = [
        knob.since.as_ref().map(|since| format!("from {since}")),
        knob.last.map(|last| format!("up to {last}")),
    ]
    .into_iter()
    .flatten()
    .collect();
    let facts = [
        ("Takes", Some(knob.expects())),
        (
            "Default",
            Some(if defaults.is_empty() {
                "unset".to_owned()
            } else {
                defaults.join("; ")
            }),
        ),
        (
            "Releases",
            (!releases.is_empty()).then(|| releases.join(", ")),
        ),
        ("Read by", Some(knob.read_by.join(", "))),
        (
            "Takes effect",
            Some(knob.takes_effect.describe().to_owned()),
        ),
        ("Can be lost", knob.loss.clone()),
        ("Caveat", knob.caveat.clone()),
    ];
    facts
        .into_iter()
        .filter_map(|(label, fact)| Some((label, fact?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_means_two_things() {
        let names: Vec<String> = names().map(str::to_ascii_lowercase).collect();
        let repeated: Vec<_> = names
            .iter()
            .filter(|name| names.iter().filter(|other| other == name).count() > 1)
            .collect();
        assert!(repeated.is_empty(), "{repeated:?}");
    }
}
