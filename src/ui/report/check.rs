//! What `check` says besides its findings: what it read, and what a change does.

use super::{Page, Tone, changes, risk};
use crate::diagnose::check::Coverage;
use crate::htcondor::knob::TakesEffect;
use crate::os::{text, units};
use crate::tune::change::review::Review;

/// The files past this many are only counted. JSON has them all.
const MAX_LISTED_FILES: usize = 40;

/// Lists the files that were read and those that were missing, and counts the values.
pub fn coverage(coverage: &Coverage) -> Page {
    let mut page = Page::default();
    page.heading(format!(
        "Read {}",
        units::count(coverage.files.len(), "file")
    ));
    for file in coverage.files.iter().take(MAX_LISTED_FILES) {
        page.item("  ", file.to_string());
    }
    if coverage.files.len() > MAX_LISTED_FILES {
        page.item("  ", "... and more, which --json lists.");
    }
    for path in coverage.missing.iter().take(MAX_LISTED_FILES) {
        page.item(Tone::Warning.cell("  Not there: "), path.to_string());
    }

    page.text(Tone::Faint.cell(value_counts(coverage)));
    if !coverage.templates.is_empty() {
        page.text(Tone::Faint.cell(format!(
            "Without HTCondor, the values that these templates set are not known: {}.",
            coverage.templates.join(", ")
        )));
    }
    page
}

/// Says how many values were judged, and how many were not.
fn value_counts(coverage: &Coverage) -> String {
    let counts = &coverage.values;
    format!(
        "Values: {} judged, {} not checked, and {} without a known type, such as paths and your \
         own macros.",
        counts.judged, counts.not_checked, counts.without_a_type
    )
}

/// Shows the values that change, the risk, and when the change takes effect.
pub fn review(review: &Review) -> Page {
    let mut page = Page::default();
    page.heading("Values that change");
    let Some(takes_effect) = review.takes_effect else {
        page.item("  ", "No value changes.");
        return page;
    };
    for change in &review.changes {
        let value = |text: &Option<String>| text::excerpt(text.as_deref().unwrap_or("(unset)"));
        let line = format!(
            "{}: {} -> {}",
            change.knob,
            value(&change.from),
            value(&change.to)
        );
        page.item("  ", line);
    }

    page.gap();
    page.item(Tone::Strong.cell("Needs: "), what_it_needs(takes_effect));
    page.item(Tone::Strong.cell("Risk: "), risk::in_full(review.risk));
    for caveat in &review.caveats {
        page.item(Tone::Warning.cell("Caveat: "), caveat);
    }
    let durability = review.durability;
    page.gap()
        .append(changes::durability(durability.before, durability.after));
    page
}

fn what_it_needs(takes_effect: TakesEffect) -> &'static str {
    match takes_effect {
        TakesEffect::NextProcess => "no reconfig. The next process that starts reads the change.",
        TakesEffect::Reconfig => "a reconfig.",
        TakesEffect::Restart => "a restart. A reconfig is not enough.",
        TakesEffect::Move => "a restart, with the schedd's files moved while it is stopped.",
    }
}
