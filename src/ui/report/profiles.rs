//! Profiles.

use std::collections::BTreeSet;

use super::findings::risk_tone;
use super::{Cell, Page, Tone};
use crate::htcondor::config::{KnobValue, KnobValues};
use crate::htcondor::knob;
use crate::tune::profile::{Profile, Review, config_line};

fn risk(lead: &str, review: &Review) -> Cell {
    match review.unseen_place {
        Some(_) => Tone::Warning.cell(format!("{lead}{}, if on a disk", review.risk)),
        None => risk_tone(review.risk).cell(format!("{lead}{}", review.risk)),
    }
}

pub fn list<'a>(profiles: impl IntoIterator<Item = (&'a Profile, Review)>) -> Page {
    let rows = profiles.into_iter().map(|(profile, review)| {
        vec![
            profile.name.as_str().into(),
            risk("risk ", &review),
            profile.description.as_deref().unwrap_or("").into(),
        ]
    });
    let mut page = Page::default();
    page.table(&[], rows);
    page
}

/// Their values side by side, after those in effect now.
pub fn comparison(profiles: &[&Profile], knob_values: Option<&KnobValues>) -> Page {
    let reviews: Vec<Review> = profiles
        .iter()
        .map(|profile| profile.review(knob_values.map(|knob_values| knob_values.release), false))
        .collect();
    let names: BTreeSet<&String> = reviews
        .iter()
        .flat_map(|review| review.values.keys())
        .collect();
    let rows = names.into_iter().map(|name| {
        let base = knob::base_name(name);
        let now = knob_values
            .and_then(|knob_values| knob_values.get(base))
            .map(KnobValue::in_effect);
        let values = reviews.iter().map(|review| {
            match review
                .values
                .get(name)
                .map(|value| Some(value.as_str()).filter(|value| !value.is_empty()))
            {
                None => Tone::Faint.cell("-"),
                Some(value) if now.is_some_and(|now| knob::same(base, now, value)) => {
                    Tone::Faint.cell(value.unwrap_or("(unset)"))
                }
                Some(value) => Tone::Strong.cell(value.unwrap_or("(unset)")),
            }
        });
        [
            name.into(),
            now.map_or("?", |now| now.unwrap_or("(unset)")).into(),
        ]
        .into_iter()
        .chain(values)
        .collect()
    });
    let risks = ["risk at most".into(), "".into()]
        .into_iter()
        .chain(reviews.iter().map(|review| risk("", review)));
    let titles: Vec<&str> = ["", "now"]
        .into_iter()
        .chain(profiles.iter().map(|profile| profile.name.as_str()))
        .collect();
    let mut page = Page::default();
    page.table(&titles, [risks.collect()].into_iter().chain(rows));
    page
}

/// How to give the values that it lacks, on the command line.
pub fn needs(profile: &Profile) -> Option<String> {
    profile
        .missing()
        .map(|options| format!("It needs {options}"))
}

pub fn one(profile: &Profile, review: &Review, needs: Option<String>) -> Page {
    let mut page = Page::default();
    page.item(
        Tone::Strong.cell(format!("{}: ", profile.name)),
        profile.description.as_deref().unwrap_or("no description"),
    );
    page.gap();
    for (name, value) in &review.values {
        page.verbatim(format!("  {}", config_line(name, value)));
    }
    if let Some(needs) = needs {
        page.text(Tone::Warning.cell(needs));
    }
    for paragraph in profile
        .notes
        .split("\n\n")
        .filter(|paragraph| !paragraph.is_empty())
    {
        page.gap().text(paragraph.replace('\n', " "));
    }
    page.gap().append(warnings(review));
    page
}

pub fn warnings(review: &Review) -> Page {
    let mut page = Page::default();
    for warning in review.warnings() {
        page.text(Tone::Warning.cell(warning));
    }
    page
}
