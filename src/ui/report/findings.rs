//! Findings and their remedies.

use std::collections::BTreeSet;

use super::{Cell, Page, Tone, risk};
use crate::diagnose::advice::Advice;
use crate::diagnose::finding::{Finding, Remedy, Severity};
use crate::os::units;

/// A smaller speed-up would read "1.0 times as fast".
const MIN_TELLING_SPEEDUP: f64 = 1.05;
/// The indent of the lines under a remedy's action.
const DETAIL_INDENT: &str = "      ";

pub fn severity_tone(severity: Severity) -> Tone {
    match severity {
        Severity::Info => Tone::Faint,
        Severity::Warning => Tone::Warning,
        Severity::Critical => Tone::Bad,
    }
}

/// Makes the word that stands before a finding's summary, as in "warning: ".
pub fn severity_lead(severity: Severity) -> Cell {
    severity_tone(severity).cell(format!("{severity}: "))
}

/// Says how much faster a remedy makes the work that waits on the schedd.
pub fn speedup_in_words(speedup: f64) -> String {
    if speedup < MIN_TELLING_SPEEDUP {
        return "Little at the present load".to_owned();
    }
    format!("About {speedup:.1} times as fast")
}

/// Says the same for a cell of a table.
pub fn speedup_in_brief(speedup: f64) -> Cell {
    if speedup < MIN_TELLING_SPEEDUP {
        return Cell::from("little gain now").or_shorter("little");
    }
    Cell::from(format!("about {speedup:.1} times as fast"))
        .or_shorter(format!("about {speedup:.1}x as fast"))
        .or_shorter(format!("~{speedup:.1}x"))
}

/// Shows the verdict, what it is based on, and the findings. `period` starts the first sentence.
pub fn advice(advice: &Advice, period: &str) -> Page {
    let mut page = Page::from_text(Tone::Strong.cell(format!("{period}: {}.", advice.verdict)));
    for sentence in advice.coverage.sentences() {
        page.text(Tone::Faint.cell(sentence));
    }
    page.gap().append(all(&advice.findings));
    page
}

/// Shows each of the findings in full.
pub fn all(findings: &[Finding]) -> Page {
    if findings.is_empty() {
        return Page::from_text(Tone::Good.cell("Nothing to report."));
    }

    let mut page = Page::default();
    for finding in findings {
        page.gap().append(detail(finding));
    }
    page
}

/// Says how many findings were left out, given the rule of each.
pub fn silenced(rules: &[&str]) -> Page {
    if rules.is_empty() {
        return Page::default();
    }
    let count = units::count(rules.len(), "finding");
    let rules: Vec<&str> = BTreeSet::from_iter(rules).into_iter().copied().collect();
    Page::from_text(Tone::Faint.cell(format!("Silenced: {count} of {}.", rules.join(", "))))
}

/// Shows one finding with its line of config, its evidence and its remedies.
pub fn detail(finding: &Finding) -> Page {
    let mut page = Page::default();
    let title = Tone::Strong.cell(format!("{} [{}]", finding.summary, finding.rule));
    page.item(severity_lead(finding.severity), title);

    add_location(&mut page, finding);
    for evidence in &finding.evidence {
        page.item("  ", evidence);
    }

    add_remedy(&mut page, "  Do: ", &finding.remedy);
    for alternative in &finding.alternatives {
        add_remedy(&mut page, "  Or: ", alternative);
    }
    page
}

fn add_location(page: &mut Page, finding: &Finding) {
    let Some(location) = &finding.location else {
        return;
    };

    let file = location.file.display();
    let position = if location.line > 0 {
        format!("{file}:{}", location.line)
    } else {
        file.to_string()
    };
    page.item(Tone::Faint.cell("  --> "), position);
    if !location.text.is_empty() {
        page.verbatim(format!("  {:>4} | {}", location.line, location.text));
    }
}

fn add_remedy(page: &mut Page, lead: &str, remedy: &Remedy) {
    let label = |word: &str| Tone::Faint.cell(format!("{DETAIL_INDENT}{word:<6}"));

    page.item(Tone::Strong.cell(lead), &remedy.action);
    for change in &remedy.changes {
        page.item(DETAIL_INDENT, change.to_string());
    }
    if let Some(gain) = &remedy.gain {
        page.item(
            label("Gain:"),
            format!("{}.", speedup_in_words(gain.speedup)),
        );
        page.item(label(""), Tone::Faint.cell(format!("{}.", gain.arithmetic)));
    }
    if let Some(loss) = &remedy.loss {
        let text = format!("{}. {loss}", remedy.risk);
        page.item(label("Risk:"), risk::tone(remedy.risk).cell(text));
    }
    if let Some(effect) = remedy.takes_effect {
        page.item(
            label("When:"),
            format!("Takes effect {}.", effect.describe()),
        );
    }
    for caveat in &remedy.caveats {
        page.item(label("Note:"), caveat);
    }
}
