//! What a trial found.

use super::findings::risk_tone;
use super::{Page, Tone};
use crate::os::units;
use crate::tune::trial::{Findings, Verdict};

pub fn page(findings: &Findings) -> Page {
    let mut page = Page::default();
    for results in findings
        .results
        .chunk_by(|one, next| (one.workload as u8) < next.workload as u8)
    {
        let Verdict { profile, risk, .. } = &results[0];
        page.gap().item(
            Tone::Strong.cell(format!("{profile}: ")),
            risk_tone(*risk).cell(format!("risk {risk}. {}", risk.loss())),
        );
        let rows = results.iter().map(|result| {
            let [before, after] = [result.before, result.after]
                .map(|time| time.map(units::seconds).unwrap_or_default());
            let verdict = match result.speedup.speedup {
                _ if !result.measurable => Tone::Plain.cell("no measurable difference"),
                ratio if ratio > 1.0 => Tone::Good.cell(format!("{ratio:.2} times as fast")),
                ratio => Tone::Bad.cell(format!("{:.2} times as slow", 1.0 / ratio)),
            };
            let interval = format!("{:.2} to {:.2}", result.speedup.low, result.speedup.high);
            vec![
                result.workload.describe().into(),
                before.into(),
                after.into(),
                verdict,
                interval.into(),
            ]
        });
        page.table(
            &["submit of", "now", "with it", "measured", "95% interval"],
            rows,
        );
    }
    page.gap();
    for note in &findings.notes {
        page.item(Tone::Faint.cell("Note: "), note);
    }
    page
}
