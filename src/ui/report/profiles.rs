//! Profiles: a list of them, several side by side, and one in full.

use std::collections::BTreeSet;

use super::{Cell, Page, Tone, UNSET, risk};
use crate::htcondor::config::{KnobValue, KnobValues};
use crate::htcondor::knob;
use crate::tune::profile::{Profile, ProfileReview, config_line};

/// Lists the profiles, each with its risk and its description.
pub fn list<'a>(profiles: impl IntoIterator<Item = (&'a Profile, ProfileReview)>) -> Page {
    let rows = profiles
        .into_iter()
        .map(|(profile, review)| row(&profile.name, profile, &review));
    Page::from_table(&[], rows)
}

/// Makes a profile's row of the list, under `name`.
fn row(name: &str, profile: &Profile, review: &ProfileReview) -> Vec<Cell> {
    vec![
        name.into(),
        risk_cell("risk ", review),
        profile.description.as_deref().unwrap_or("").into(),
    ]
}

/// Names a profile's risk after `prefix`, with what can be lost where there is room.
pub fn risk_cell(prefix: &str, review: &ProfileReview) -> Cell {
    let mut name = format!("{prefix}{}", review.risk);
    let mut tone = risk::tone(review.risk);
    // The profile puts the queue somewhere that was not looked at, and that may be in memory.
    if review.unchecked_queue_path.is_some() {
        name.push_str(", if on a disk");
        tone = Tone::Warning;
    }
    tone.cell(risk::with_loss(&name, review.risk))
        .or_shorter(name)
}

/// Shows the profiles' values side by side, after the values that are in effect now.
pub fn comparison(profiles: &[&Profile], knob_values: Option<&KnobValues>) -> Page {
    let release = knob_values.map(|knob_values| knob_values.release);
    let reviews: Vec<ProfileReview> = profiles
        .iter()
        .map(|profile| profile.review(release, false))
        .collect();

    let mut titles = vec!["", "now"];
    titles.extend(profiles.iter().map(|profile| profile.name.as_str()));

    let mut risks: Vec<Cell> = vec!["risk at most".into(), "".into()];
    risks.extend(reviews.iter().map(|review| risk_cell("", review)));

    let names: BTreeSet<&String> = reviews
        .iter()
        .flat_map(|review| review.values.keys())
        .collect();
    let mut rows = vec![risks];
    for name in names {
        let current = knob_values.and_then(|knob_values| knob_values.get(knob::base_name(name)));
        rows.push(comparison_row(name, current, &reviews));
    }
    Page::from_table(&titles, rows)
}

/// Makes one knob's row of the comparison. A value that differs from the current one is in bold.
fn comparison_row(name: &str, current: Option<&KnobValue>, reviews: &[ProfileReview]) -> Vec<Cell> {
    let current_text = match current {
        Some(current) => current.in_effect().unwrap_or(UNSET),
        None => "?",
    };

    let mut row: Vec<Cell> = vec![name.into(), current_text.into()];
    for review in reviews {
        let Some(value) = review.values.get(name) else {
            row.push(Tone::Faint.cell("-"));
            continue;
        };
        let value = Some(value.as_str()).filter(|value| !value.is_empty());
        let is_unchanged = current.is_some_and(|current| {
            knob::same_value(knob::base_name(name), current.in_effect(), value)
        });
        let tone = if is_unchanged {
            Tone::Faint
        } else {
            Tone::Strong
        };
        row.push(tone.cell(value.unwrap_or(UNSET)));
    }
    row
}

/// Shows the values in which two profiles differ, each under its name.
pub fn differences([(first, from), (second, to)]: [(&str, &ProfileReview); 2]) -> Page {
    let changes = from.differences_to(to);
    let mut page = Page::default();
    if changes.is_empty() {
        page.text(format!("{first} and {second} set the same values."));
    } else {
        let cell = |value: Option<String>| match value.as_deref() {
            None => Tone::Faint.cell("(left as it is)").or_shorter("-"),
            Some("") => UNSET.into(),
            Some(value) => value.into(),
        };
        let mut rows = vec![vec![
            "risk at most".into(),
            risk_cell("", from),
            risk_cell("", to),
        ]];
        for change in changes {
            rows.push(vec![change.knob.into(), cell(change.from), cell(change.to)]);
        }
        page.table(&["", first, second], rows);
    }

    let left_out: BTreeSet<&String> = from.left_out.iter().chain(&to.left_out).collect();
    for sentence in left_out {
        page.text(Tone::Faint.cell(sentence));
    }
    page
}

/// Says how to give, on the command line, the values that the profile lacks.
pub fn missing_values_hint(profile: &Profile) -> Option<String> {
    let options = profile.missing_options()?;
    Some(format!("It needs {options}"))
}

/// Shows one profile in full. `missing_values` says how to give the values that it lacks.
pub fn detail(profile: &Profile, review: &ProfileReview, missing_values: Option<String>) -> Page {
    let mut page = Page::default();
    page.item(
        Tone::Strong.cell(format!("{}: ", profile.name)),
        profile.description.as_deref().unwrap_or("no description"),
    );

    page.gap();
    for (name, value) in &review.values {
        page.verbatim(format!("  {}", config_line(name, value)));
    }
    if let Some(hint) = missing_values {
        page.text(Tone::Warning.cell(hint));
    }

    for paragraph in profile.notes.split("\n\n") {
        if !paragraph.is_empty() {
            page.gap().text(paragraph.replace('\n', " "));
        }
    }
    page.gap().append(warnings(review));
    page
}

/// Shows what the user of a profile should know before applying it.
pub fn warnings(review: &ProfileReview) -> Page {
    let mut page = Page::default();
    for warning in review.warnings() {
        page.text(Tone::Warning.cell(warning));
    }
    page
}
