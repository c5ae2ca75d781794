//! The findings, each with the changes that would help below it.

use std::iter;

use super::gains::{self, Gain};
use crate::diagnose::finding::{Finding, Remedy};
use crate::ui::report::{Page, Tone, findings, risk};
use crate::ui::tui::model::{Model, profile_of};
use crate::ui::tui::screens::parts;
use crate::ui::tui::table::{Field, Row, Selection, Table};

pub fn table(model: &Model) -> Table<'_> {
    let titles = ["finding, and what would help", "gain", "risk"];
    let mut table = Table::new("Advice", &titles, parts::no_findings(model));
    for finding in model.findings() {
        let subject = &finding.subject;
        let key = format!("{} {:?} {:?}", finding.rule, finding.location, subject.knob);
        let tone = findings::severity_tone(finding.severity);
        let fields = vec![
            tone.cell(format!("{}: {}", finding.severity, finding.summary))
                .into(),
        ];
        table.rows.push(Row::new(&key, fields, || {
            selection(model, finding, &finding.remedy)
        }));

        let remedies = iter::once(&finding.remedy).chain(&finding.alternatives);
        for remedy in remedies.filter(|remedy| !remedy.changes.is_empty()) {
            table.rows.push(remedy_row(model, finding, remedy, &key));
        }
    }
    table
}

fn remedy_row<'a>(
    model: &'a Model,
    finding: &'a Finding,
    remedy: &'a Remedy,
    finding_key: &str,
) -> Row<'a> {
    let is_staged =
        profile_of(finding, remedy).is_some_and(|profile| model.staged.contains(&profile));
    let mark = if is_staged { "(staged) " } else { "" };
    let fields = vec![
        format!("  {mark}{}", remedy.action).into(),
        gains::field(Gain::of_remedy(model, finding, remedy)),
        Field::sorted_by(risk::in_brief(remedy.risk), f64::from(remedy.risk as u8)),
    ];
    // The words of a remedy change with the figures, but its knobs and its risk do not.
    let knobs: Vec<&str> = remedy.changes.iter().map(|change| &*change.knob).collect();
    let key = format!("{finding_key} {knobs:?} {}", remedy.risk);
    Row::new(key, fields, || selection(model, finding, remedy)).also_found_by(&finding.summary)
}

fn selection(model: &Model, finding: &Finding, remedy: &Remedy) -> Selection {
    let mut detail = Page::default();
    if !remedy.changes.is_empty() {
        detail.item(
            Tone::Faint.cell("Selected: "),
            risk::tone(remedy.risk).cell(&remedy.action),
        );
    }
    detail.append(findings::detail(finding));
    detail
        .gap()
        .append(findings::silenced(&model.silenced_rules()));
    Selection {
        profile: profile_of(finding, remedy),
        ..detail.into()
    }
}
