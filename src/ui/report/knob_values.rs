//! Knobs' values, and where they come from.

use super::{Cell, Page, Tone, UNSET};
use crate::htcondor::config::{KnobValue, Origin};
use crate::htcondor::knob;
use crate::htcondor::release::Release;
use crate::os::text;

/// How many of the lines that set one knob are listed.
const MAX_ASSIGNMENTS: usize = 20;

/// Lists the knobs, each with its value and its origin.
pub fn table(knob_values: &[KnobValue], release: Release) -> Page {
    let rows = knob_values
        .iter()
        .map(|knob| row(knob, origin(knob, release)));
    Page::from_table(&[], rows)
}

/// Makes a table row of a knob's name, its value and a remark, which is usually its [`origin`].
pub fn row(knob: &KnobValue, remark: Cell) -> Vec<Cell> {
    vec![knob.name.as_str().into(), value(knob), remark]
}

/// Says where a value is set, or why the schedd does not use it.
pub fn origin(knob: &KnobValue, release: Release) -> Cell {
    if knob.is_pending() {
        let running = knob.in_effect().unwrap_or(UNSET);
        return Tone::Warning.cell(format!("running: {running}"));
    }
    if knob::find(&knob.name).is_some_and(|known| !known.is_read_by(release)) {
        return Tone::Faint.cell("not in this release");
    }
    match knob.origin() {
        Origin::Default if knob.unresolved.is_some() => "".into(),
        Origin::Default => Tone::Faint.cell("default"),
        origin => origin.to_string().into(),
    }
}

/// Shows a value on one line, in bold if the config sets it.
fn value(knob: &KnobValue) -> Cell {
    if knob.unresolved.is_some() {
        return Tone::Warning.cell("(unresolved)");
    }
    let Some(value) = &knob.value else {
        return Tone::Faint.cell(UNSET);
    };

    let tone = if knob.assignments.is_empty() {
        Tone::Plain
    } else {
        Tone::Strong
    };
    tone.cell(value.replace('\n', " "))
}

/// Shows one knob with the line that sets it, the lines that this overrides, and its default.
pub fn detail(knob: &KnobValue, release: Release) -> Page {
    let label = |word: &str| Tone::Faint.cell(format!("  {word:<10}"));

    let mut page = Page::default();
    page.item(Tone::Strong.cell(format!("{} = ", knob.name)), value(knob));
    if let Some(reason) = &knob.unresolved {
        page.item(label("because"), Tone::Warning.cell(reason));
    }

    let winner_first = knob.assignments.iter().rev().take(MAX_ASSIGNMENTS);
    for (rank, assignment) in winner_first.enumerate() {
        let role = if rank == 0 { "set at" } else { "overrides" };
        let statement = text::excerpt(&assignment.text.replace('\n', " "));
        page.item(label(role), format!("{}: {statement}", assignment.origin));
    }

    if let Some(reason) = knob::find(&knob.name).and_then(|known| known.why_not_read_by(release)) {
        let warning = format!("by HTCondor {release}: {reason}");
        page.item(label("ignored"), Tone::Warning.cell(warning));
    } else if let Some(default) = &knob.default {
        page.item(label("default"), default);
    }

    if knob.is_pending() {
        let running = knob.in_effect().unwrap_or(UNSET);
        let warning = format!("{running} (the schedd has not read the new value)");
        page.item(label("running"), Tone::Warning.cell(warning));
    }
    page
}
