//! Knobs' values, and where they come from.

use super::{Cell, Page, Tone};
use crate::htcondor::config::{KnobValue, Origin};
use crate::htcondor::knob;
use crate::htcondor::release::Release;

fn value(setting: &KnobValue) -> Cell {
    match (&setting.unresolved, &setting.value) {
        (Some(_), _) => Tone::Warning.cell("(unresolved)"),
        (None, None) => Tone::Faint.cell("(unset)"),
        (None, Some(value)) if setting.assignments.is_empty() => value.replace('\n', " ").into(),
        (None, Some(value)) => Tone::Strong.cell(value.replace('\n', " ")),
    }
}

pub fn row(setting: &KnobValue, release: Release) -> Vec<Cell> {
    let origin = match setting.origin() {
        _ if setting.is_pending() => Tone::Warning.cell(format!(
            "running: {}",
            setting.in_effect().unwrap_or("(unset)")
        )),
        _ if knob::find(&setting.name).is_some_and(|knob| !knob.is_read_by(release)) => {
            Tone::Faint.cell("not in this release")
        }
        Origin::Default if setting.unresolved.is_some() => "".into(),
        Origin::Default => Tone::Faint.cell("default"),
        origin => origin.to_string().into(),
    };
    vec![setting.name.as_str().into(), value(setting), origin]
}

pub fn table(knob_values: &[KnobValue], release: Release) -> Page {
    let mut page = Page::default();
    page.table(&[], knob_values.iter().map(|setting| row(setting, release)));
    page
}

pub fn one(setting: &KnobValue, release: Release) -> Page {
    let mut page = Page::default();
    page.item(
        Tone::Strong.cell(format!("{} = ", setting.name)),
        value(setting),
    );
    let mut fact = |label: &str, tone: Tone, text: &str| {
        page.item(Tone::Faint.cell(format!("  {label:<10}")), tone.cell(text));
    };
    setting
        .unresolved
        .iter()
        .for_each(|reason| fact("because", Tone::Warning, reason));
    for (rank, assignment) in setting.assignments.iter().rev().take(20).enumerate() {
        let text = format!(
            "{}: {}",
            assignment.origin,
            crate::os::text::excerpt(&assignment.text.replace('\n', " "))
        );
        fact(
            if rank == 0 { "set at" } else { "overrides" },
            Tone::Plain,
            &text,
        );
    }
    match knob::find(&setting.name).and_then(|knob| knob.absence(release)) {
        Some(why) => fact(
            "ignored",
            Tone::Warning,
            &format!("by HTCondor {release}: {why}"),
        ),
        None => setting
            .default
            .iter()
            .for_each(|default| fact("default", Tone::Plain, default)),
    }
    if setting.is_pending() {
        fact(
            "running",
            Tone::Warning,
            &format!(
                "{} (the schedd has not read the new value)",
                setting.in_effect().unwrap_or("(unset)")
            ),
        );
    }
    page
}
