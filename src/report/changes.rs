//! Plans, and past changes.

use similar::{ChangeTag, TextDiff};

use super::{Page, Tone, findings::risk_tone};
use crate::{
    change::{Entry, Plan},
    units,
};

pub fn plan(plan: &Plan) -> Page {
    let mut page = Page::default();
    page.text(Tone::Strong.cell(format!("Plan: {}", plan.action)));
    page.item("Risk: ", risk_tone(plan.risk).cell(format!("{}. {}", plan.risk, plan.risk.loss())));
    page.heading("In effect");
    for change in &plan.changes {
        page.item("  ", change.to_string());
    }
    if plan.changes.is_empty() {
        page.item("  ", "No value changes.");
    }
    let fate = match (&plan.before, &plan.after) {
        _ if !plan.writes() => "stays as it is",
        (None, _) => "is created",
        (_, None) => "is removed",
        _ => "is rewritten",
    };
    page.heading(format!("{} {fate}", plan.file.display()));
    let [before, after] = [&plan.before, &plan.after].map(|content| content.as_deref().unwrap_or(""));
    for line in TextDiff::from_lines(before, after).iter_all_changes().filter(|_| plan.writes()) {
        let text = line.value().trim_end();
        match line.tag() {
            ChangeTag::Insert => page.verbatim(Tone::Good.cell(format!("+ {text}"))),
            ChangeTag::Delete => page.verbatim(Tone::Bad.cell(format!("- {text}"))),
            ChangeTag::Equal => page.verbatim(Tone::Faint.cell(format!("  {text}"))),
        };
    }
    if !(plan.caveats.is_empty() && plan.notes.is_empty()) {
        page.gap();
    }
    for caveat in &plan.caveats {
        page.item(Tone::Warning.cell("Caveat: "), caveat);
    }
    for note in &plan.notes {
        page.item(Tone::Faint.cell("Note: "), note);
    }
    page
}

/// The newest first.
pub fn history(entries: &[Entry]) -> Page {
    let mut page = Page::default();
    for entry in entries.iter().rev() {
        page.gap().item(Tone::Strong.cell(format!("{}  ", entry.id)), Tone::Strong.cell(&entry.action));
        let about = format!(
            "{} by {}, risk {}, {}",
            units::local_time(entry.time),
            entry.user,
            entry.risk,
            entry.status.label()
        );
        page.item("   ", Tone::Faint.cell(about));
        for change in &entry.changes {
            page.item("   ", change.to_string());
        }
    }
    if entries.is_empty() {
        page.text("No changes have been made.");
    }
    page
}
