//! What a name means: a knob, a rule, a metric, a preset or a term of the glossary.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::glossary::{self, Term};
use super::{Page, Tone, profiles, prometheus};
use crate::diagnose::finding::About;
use crate::diagnose::{advice, check};
use crate::htcondor::knob::Knob;
use crate::htcondor::{knob, limit};
use crate::measure::metrics::{Metric, catalogue};
use crate::os::text;
use crate::tune::change::review;
use crate::tune::profile::{PRESETS, Profile};

/// Something that `explain` can describe.
pub enum Topic {
    Knob(&'static Knob),
    Rule(DocumentedRule),
    Metric(&'static Metric),
    Preset(Profile),
    Term(&'static Term),
}

/// A rule's description, with the command that applies the rule.
#[derive(Clone, Copy)]
pub struct DocumentedRule {
    pub about: &'static About,
    pub command: &'static str,
}

impl DocumentedRule {
    /// Returns the heading and the text of each part of the description that is not empty.
    pub fn sections(self) -> Vec<(&'static str, &'static str)> {
        let mut sections = vec![
            ("What it detects", self.about.detects),
            ("Why it matters", self.about.why),
            ("Example", self.about.example),
            ("What to do", self.about.fix),
        ];
        sections.retain(|(_, text)| !text.is_empty());
        sections
    }
}

/// Returns every rule: those of `check`, then those of `advise`.
pub fn rules() -> impl Iterator<Item = DocumentedRule> {
    let of_a_config = check::RULES.iter().map(|(about, _)| *about);
    let of_check = of_a_config
        .chain(review::RULES)
        .map(|about| DocumentedRule {
            about,
            command: "check",
        });
    let of_advise = advice::rules().map(|about| DocumentedRule {
        about,
        command: "advise",
    });
    of_check.chain(of_advise)
}

/// Returns the id of the rule `name`, or else a message that says what to do.
pub fn rule_id(name: &str) -> Result<String, String> {
    let ids = || rules().map(|rule| rule.about.name);
    if ids().any(|id| id == name) {
        return Ok(name.to_owned());
    }
    Err(format!(
        "there is no rule {}.{} A finding shows its rule in square brackets.",
        text::excerpt(name),
        text::suggestion(name, ids())
    ))
}

/// Returns the names of all knobs, rules, metrics and presets.
fn identifiers() -> impl Iterator<Item = &'static str> {
    knob::names()
        .chain(rules().map(|rule| rule.about.name))
        .chain(catalogue::ALL.iter().map(|metric| metric.name))
        .chain(PRESETS.map(|(name, _)| name))
}

impl Topic {
    /// Looks a name up in any letter case. Terms come last, so that a name which is also a knob or
    /// a rule, such as `spool`, means that knob or rule.
    pub fn find(name: &str) -> Result<Self> {
        let is_wanted = |other: &str| other.eq_ignore_ascii_case(name);

        if let Some(knob) = knob::find(knob::base_name(name)) {
            return Ok(Self::Knob(knob));
        }
        if let Some(rule) = rules().find(|rule| is_wanted(rule.about.name)) {
            return Ok(Self::Rule(rule));
        }
        if let Some(metric) = catalogue::ALL.iter().find(|metric| is_wanted(metric.name)) {
            return Ok(Self::Metric(metric));
        }
        if let Some(preset) = Profile::presets()
            .into_iter()
            .find(|preset| is_wanted(&preset.name))
        {
            return Ok(Self::Preset(preset));
        }
        if let Some(term) = glossary::find(name) {
            return Ok(Self::Term(term));
        }

        let known_names = identifiers().chain(glossary::terms().flat_map(Term::names));
        bail!(
            "{} is not a knob, rule, metric, preset or term that condor-tune knows.{}",
            text::excerpt(name),
            text::suggestion(name, known_names)
        )
    }

    /// Describes the topic for a person.
    pub fn page(&self) -> Page {
        match self {
            Self::Knob(knob) => knob_page(knob),
            Self::Rule(rule) => rule_page(*rule),
            Self::Metric(metric) => metric_page(metric),
            Self::Preset(preset) => profiles::detail(
                preset,
                &preset.review(None, false),
                profiles::missing_values_hint(preset),
            ),
            Self::Term(term) => term_page(term),
        }
    }

    /// Describes the topic for a script. Every kind has the fields `kind`, `name` and `about`.
    pub fn json(&self) -> Value {
        match self {
            Self::Knob(knob) => json!({
                "kind": "knob",
                "name": knob.name,
                "about": knob.about,
                "knob": knob,
            }),
            Self::Rule(rule) => rule_json(*rule),
            Self::Metric(metric) => json!({
                "kind": "metric",
                "name": metric.name,
                "about": metric.about,
                "needs": metric.needs,
            }),
            Self::Preset(preset) => json!({
                "kind": "preset",
                "name": preset.name,
                "about": preset.notes,
                "knobs": preset.knobs,
            }),
            Self::Term(term) => json!({
                "kind": "term",
                "name": term.name,
                "about": term.about,
                "aliases": term.aliases,
                "see": term.see,
            }),
        }
    }
}

fn rule_json(rule: DocumentedRule) -> Value {
    let texts: Vec<&str> = rule.sections().into_iter().map(|(_, text)| text).collect();
    json!({
        "kind": "rule",
        "name": rule.about.name,
        "about": texts.join(" "),
        "command": rule.command,
        "detects": rule.about.detects,
        "why": rule.about.why,
        "example": rule.about.example,
        "fix": rule.about.fix,
    })
}

/// Adds one line of the list of facts that ends a topic's page.
pub fn add_fact(page: &mut Page, label: &str, fact: &str) {
    page.item(Tone::Faint.cell(format!("  {label:<15} ")), fact);
}

fn knob_page(knob: &Knob) -> Page {
    let mut page = Page::default();
    page.heading(&knob.name).text(&knob.about);
    for (label, fact) in knob_facts(knob) {
        add_fact(&mut page, label, &fact);
    }
    page
}

fn rule_page(rule: DocumentedRule) -> Page {
    let mut page = Page::default();
    page.heading(format!("{}, a rule of `{}`", rule.about.name, rule.command));
    for (heading, text) in rule.sections() {
        page.heading(heading).item("  ", text);
    }
    page
}

fn metric_page(metric: &Metric) -> Page {
    let mut page = Page::default();
    page.heading(format!("{}: {}", metric.name, metric.label));
    page.text(metric.about);
    add_fact(&mut page, "Needs", metric.needs);
    add_fact(&mut page, "Prometheus", &prometheus::name_of(metric));
    page
}

fn term_page(term: &Term) -> Page {
    let mut page = Page::default();
    page.heading(&term.name).text(&term.about);
    if !term.aliases.is_empty() {
        add_fact(&mut page, "Also called", &term.aliases.join(", "));
    }
    if !term.see.is_empty() {
        add_fact(&mut page, "See also", &term.see.join(", "));
    }
    page
}

/// Returns what the catalogue knows about a knob, as labels with their texts.
pub fn knob_facts(knob: &Knob) -> Vec<(&'static str, String)> {
    let mut facts = vec![
        ("Takes", knob.describe_values()),
        ("Default", describe_defaults(knob)),
    ];
    if let Some(releases) = describe_releases(knob) {
        facts.push(("Releases", releases));
    }
    facts.push(("Read by", knob.read_by.join(", ")));
    facts.push(("Takes effect", knob.takes_effect.describe().to_owned()));
    if let Some(limit) = limit::set_by(&knob.name) {
        facts.push(("At the limit", limit.effect.to_owned()));
        facts.push(("Use is seen by", limit.measure.to_owned()));
    }
    if let Some(loss) = &knob.loss {
        facts.push(("Can be lost", loss.clone()));
    }
    if let Some(caveat) = &knob.caveat {
        facts.push(("Caveat", caveat.clone()));
    }
    if let Some(useful) = &knob.useful {
        let values = match useful.values.join(" or ") {
            _ if useful.values.is_empty() => "a value for this host".to_owned(),
            values if values.is_empty() => "no value".to_owned(),
            values => values,
        };
        let workloads = useful.workloads.join(", ");
        facts.push((
            "Optimize tries",
            format!("{values} (workloads: {workloads})"),
        ));
    }
    facts
}

/// Lists a knob's defaults, the oldest first, each with the release that brought it.
fn describe_defaults(knob: &Knob) -> String {
    if knob.defaults.is_empty() {
        return "unset".to_owned();
    }

    let mut defaults = Vec::new();
    for default in &knob.defaults {
        let value = match &default.value {
            Some(value) => format!("`{value}`"),
            None => "unset".to_owned(),
        };
        defaults.push(match &default.from {
            Some(release) => format!("{value} from {release}"),
            None => value,
        });
    }
    defaults.join("; ")
}

/// Says which releases read a knob, unless all do.
fn describe_releases(knob: &Knob) -> Option<String> {
    match (&knob.since, knob.last) {
        (Some(first), Some(last)) => Some(format!("from {first}, up to {last}")),
        (Some(first), None) => Some(format!("from {first}")),
        (None, Some(last)) => Some(format!("up to {last}")),
        (None, None) => None,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn explained(name: &str) -> Value {
        Topic::find(name).unwrap().json()
    }

    #[test]
    fn no_name_means_two_things() {
        let mut seen = BTreeSet::new();
        for name in identifiers() {
            assert!(seen.insert(name.to_ascii_lowercase()), "{name} is repeated");
        }
    }

    #[test]
    fn a_term_is_found_in_any_case_with_a_space_or_a_hyphen() {
        for name in ["duty cycle", "Duty-Cycle", "DUTY"] {
            assert_eq!(explained(name)["kind"], "term");
            assert_eq!(explained(name)["name"], "duty cycle");
        }
        assert_eq!(explained("recent jobs")["name"], "recent-jobs");
    }

    #[test]
    fn a_term_hides_no_other_name() {
        for name in identifiers() {
            assert_ne!(explained(name)["kind"], "term", "{name}");
        }
        assert_eq!(explained("spool")["kind"], "knob");
        assert_eq!(explained("event-log")["kind"], "rule");
        assert_eq!(explained("event log")["kind"], "term");
    }

    #[test]
    fn every_term_can_be_asked_for() {
        for term in glossary::terms() {
            let is_found = term.names().any(|name| explained(name)["kind"] == "term");
            assert!(is_found, "every name of {} means something else", term.name);
        }
    }

    #[test]
    fn terms_refer_only_to_known_names() {
        for name in glossary::terms().flat_map(|term| &term.see) {
            assert!(Topic::find(name).is_ok(), "{name}");
        }
    }

    #[test]
    fn a_misspelt_term_gets_a_suggestion() {
        let error = Topic::find("compation").err().unwrap();
        assert!(error.to_string().ends_with("Did you mean compaction?"));
    }

    #[test]
    fn a_rule_is_explained_in_four_parts() {
        let topic = Topic::Rule(DocumentedRule {
            about: &About {
                name: "x",
                detects: "One.",
                why: "Two.",
                example: "Three.",
                fix: "Four.",
            },
            command: "check",
        });

        let expected_json = json!({
            "kind": "rule",
            "name": "x",
            "command": "check",
            "about": "One. Two. Three. Four.",
            "detects": "One.",
            "why": "Two.",
            "example": "Three.",
            "fix": "Four.",
        });
        assert_eq!(topic.json(), expected_json);

        let expected_sections = [
            "x, a rule of `check`\n",
            "What it detects\n  One.\n",
            "Why it matters\n  Two.\n",
            "Example\n  Three.\n",
            "What to do\n  Four.\n",
        ];
        assert_eq!(topic.page().plain(80), expected_sections.join("\n"));
    }
}
