//! Findings and their remedies.

use super::{Page, Tone};
use crate::diagnose::finding::{Finding, Remedy, Severity};
use crate::htcondor::knob::Risk;

pub fn severity_tone(severity: Severity) -> Tone {
    match severity {
        Severity::Info => Tone::Faint,
        Severity::Warning => Tone::Warning,
        Severity::Critical => Tone::Bad,
    }
}

pub fn risk_tone(risk: Risk) -> Tone {
    match risk {
        Risk::None => Tone::Good,
        Risk::Events => Tone::Warning,
        Risk::RecentJobs | Risk::Queue => Tone::Bad,
    }
}

pub fn all(findings: &[Finding]) -> Page {
    let mut page = Page::default();
    for finding in findings {
        page.gap().append(one(finding));
    }
    if findings.is_empty() {
        page.text(Tone::Good.cell("Nothing to report."));
    }
    page
}

pub fn one(finding: &Finding) -> Page {
    let mut page = Page::default();
    let lead = severity_tone(finding.severity).cell(format!("{}: ", finding.severity));
    page.item(
        lead,
        Tone::Strong.cell(format!("{} [{}]", finding.summary, finding.rule)),
    );
    if let Some(at) = &finding.location {
        let line = if at.line > 0 {
            format!(":{}", at.line)
        } else {
            String::new()
        };
        page.item(
            Tone::Faint.cell("  --> "),
            format!("{}{line}", at.file.display()),
        );
        if !at.text.is_empty() {
            page.verbatim(format!("  {:>4} | {}", at.line, at.text));
        }
    }
    for evidence in &finding.evidence {
        page.item("  ", evidence);
    }
    remedy(&mut page, "  Do: ", &finding.remedy);
    for alternative in &finding.alternatives {
        remedy(&mut page, "  Or: ", alternative);
    }
    page
}

fn remedy(page: &mut Page, lead: &str, remedy: &Remedy) {
    const DETAIL: &str = "      ";
    page.item(Tone::Strong.cell(lead), &remedy.action);
    for change in &remedy.changes {
        page.item(DETAIL, change.to_string());
    }
    let labelled = |label: &str| Tone::Faint.cell(format!("{DETAIL}{label}: "));
    if let Some(gain) = &remedy.gain {
        page.item(labelled("Gain"), format!("{}.", gain.arithmetic));
    }
    if let Some(loss) = &remedy.loss {
        page.item(
            labelled("Risk"),
            risk_tone(remedy.risk).cell(format!("{}. {loss}", remedy.risk)),
        );
    }
    if let Some(effect) = remedy.takes_effect {
        page.item(
            labelled("When"),
            format!("Takes effect {}.", effect.describe()),
        );
    }
    for caveat in &remedy.caveats {
        page.item(labelled("Note"), caveat);
    }
}
