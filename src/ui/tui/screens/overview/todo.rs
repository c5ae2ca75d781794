//! The one thing to do, with its gain and its price in plain words.

use crate::diagnose::finding::{Finding, Remedy, Severity};
use crate::htcondor::knob::{Risk, TakesEffect};
use crate::measure::metrics::{Metrics, catalogue};
use crate::measure::sample::ScheddState;
use crate::os::units::Unit;
use crate::ui::report::{Cell, Page, Tone, findings, readings, risk};
use crate::ui::tui::action::{Action, Tab};
use crate::ui::tui::model::Model;
use crate::ui::tui::panel::{TextPanel, WindowSize};
use crate::ui::tui::screens::parts;

pub fn panel(model: &Model, metrics: &Metrics, size: WindowSize) -> TextPanel {
    let all = model.findings();
    let mut page = Page::default();
    let mut others = all.as_slice();
    match all.split_first() {
        Some((first, rest))
            if first.severity > Severity::Info || !first.remedy.changes.is_empty() =>
        {
            add_finding(&mut page, first);
            // Of a schedd that is down, only the evidence says why.
            if metrics.schedd.state == ScheddState::Down {
                for sentence in &first.evidence {
                    page.item("       ", sentence);
                }
            }
            others = &[];
            if size > WindowSize::Small {
                add_alternatives(&mut page, first);
                others = rest;
            }
        }
        _ => {
            page.text(parts::no_findings(model));
        }
    }

    let max_others = match size {
        WindowSize::Small => 1,
        WindowSize::Medium => 2,
        WindowSize::Large => 5,
    };
    let row = |finding: &&Finding| {
        let tone = findings::severity_tone(finding.severity);
        vec![tone.cell(format!("{}: {}", finding.severity, finding.summary))]
    };
    page.table(&[], others.iter().take(max_others).map(row));

    let mut title = "What to do".to_owned();
    if all.len() > 1 {
        title = format!("{title} (enter: all {})", all.len());
    }
    TextPanel {
        note: Some(jobs_at_risk(metrics)),
        on_click: Some(Action::ShowList(Tab::Tune, "Advice")),
        ..TextPanel::scrolling(&title, page)
    }
}

fn add_finding(page: &mut Page, finding: &Finding) {
    let remedy = &finding.remedy;
    page.text(findings::severity_tone(finding.severity).cell(format!("{}.", finding.summary)));
    page.item(
        Tone::Accent.cell("Do:    "),
        Tone::Strong.cell(&remedy.action),
    );
    // A move has its path in the action, and several changes are left to the details.
    if let [change] = remedy.changes.as_slice()
        && remedy.takes_effect != Some(TakesEffect::Move)
    {
        page.item(Tone::Faint.cell("Sets:  "), change.to_string());
    }
    if let Some(gain) = &remedy.gain {
        let text = format!("{}, by estimate.", findings::speedup_in_words(gain.speedup));
        page.item(Tone::Faint.cell("Gain:  "), text);
    }
    if !remedy.changes.is_empty() {
        page.item(
            Tone::Faint.cell("Price: "),
            price_tone(remedy).cell(price(remedy)),
        );
    }
}

fn add_alternatives(page: &mut Page, finding: &Finding) {
    let mut rows = Vec::new();
    for other in finding
        .alternatives
        .iter()
        .filter(|other| !other.changes.is_empty())
    {
        let mut row = vec![Cell::from(format!("Or:    {}", other.action))];
        row.extend(
            other
                .gain
                .as_ref()
                .map(|gain| findings::speedup_in_brief(gain.speedup)),
        );
        row.push(risk::in_brief(other.risk));
        rows.push(row);
    }
    page.table(&[], rows);
}

/// A schedd that has to stop is a price too, so that is never shown in the colour of "no risk".
fn price_tone(remedy: &Remedy) -> Tone {
    let stops = matches!(
        remedy.takes_effect,
        Some(TakesEffect::Move | TakesEffect::Restart)
    );
    if stops && remedy.risk == Risk::None {
        return Tone::Plain;
    }
    risk::tone(remedy.risk)
}

fn price(remedy: &Remedy) -> String {
    let mut sentences = vec![match remedy.risk {
        Risk::None => "No job or event is put at risk.",
        Risk::Events => "A power cut can lose log events.",
        Risk::RecentJobs => "A power cut can lose jobs.",
        Risk::Queue => "Any reboot loses all jobs.",
    }];
    match remedy.takes_effect {
        Some(TakesEffect::Move) => sentences.push("The schedd stops for the move."),
        Some(TakesEffect::Restart) => sentences.push("It needs a restart."),
        _ if !remedy.caveats.is_empty() => sentences.push("Press enter for a caveat."),
        _ => {}
    }
    sentences.join(" ")
}

fn jobs_at_risk(metrics: &Metrics) -> Cell {
    let reading = metrics.readings.get(&catalogue::JOBS_AT_RISK);
    let tone = if reading.value.is_some_and(|jobs| jobs > 0.0) {
        Tone::Bad
    } else {
        readings::quality_tone(&reading)
    };
    tone.cell(format!(
        "Jobs that a power cut would lose: {}",
        reading.figure(Unit::Count)
    ))
}
