//! What a trial found.

use serde_json::{Value, json};

use super::{Cell, Page, Tone, risk};
use crate::os::units;
use crate::tune::trial::{End, Mix, ProfileResult, TrialResults, WorkloadGain};

const TITLES: [&str; 5] = ["work", "now", "then", "measured", "95% interval"];

/// Shows a table for each profile, with a row for each workload, and then the ranking.
pub fn page(results: &TrialResults) -> Page {
    let mut page = Page::default();
    for name in &results.skipped {
        page.item(
            Tone::Strong.cell(format!("{name}: ")),
            "This profile equals the current config, so it was skipped.",
        );
    }
    for profile in &results.profiles {
        let risk_text = format!("risk {}. {}", profile.risk, profile.risk.loss());
        page.gap().item(
            Tone::Strong.cell(format!("{}: ", profile.name)),
            risk::tone(profile.risk).cell(risk_text),
        );
        page.append(table(&profile.gains, &results.mix));
    }
    page.append(notes(&results.notes));

    if !results.profiles.is_empty() {
        page.heading("Ranking, by the mean of all workloads");
        let ranking = (1..).zip(results.ranking());
        page.table(
            &[],
            ranking.map(|(rank, profile)| ranking_row(rank, profile)),
        );
    }
    page
}

pub fn json(results: &TrialResults) -> Value {
    let mut rows = Vec::new();
    for profile in &results.profiles {
        for gain in &profile.gains {
            let mut row = json!(gain);
            row["profile"] = json!(profile.name);
            row["risk"] = json!(profile.risk);
            rows.push(row);
        }
    }

    let mut ranking = Vec::new();
    for profile in results.ranking() {
        ranking.push(json!({
            "profile": profile.name,
            "speedup": profile.overall_speedup(),
            "measurable": profile.differs_measurably(),
            "risk": profile.risk,
        }));
    }
    json!({
        "results": rows,
        "ranking": ranking,
        "skipped": results.skipped,
        "mix": results.mix,
        "notes": results.notes,
    })
}

/// Shows the times before and after, and the speed-up, on each workload.
pub fn table(gains: &[WorkloadGain], mix: &Mix) -> Page {
    Page::from_table(&TITLES, gains.iter().map(|gain| row(gain, mix)))
}

/// Shows each of the notes, after a blank line.
pub fn notes(notes: &[String]) -> Page {
    let mut page = Page::default();
    if !notes.is_empty() {
        page.verbatim("");
    }
    for note in notes {
        page.item(Tone::Faint.cell("Note: "), note);
    }
    page
}

fn row(gain: &WorkloadGain, mix: &Mix) -> Vec<Cell> {
    let figure = |seconds: Option<f64>| match seconds {
        Some(seconds) if gain.workload.ends == End::JobsExit => {
            format!("{}/s", units::number(1.0 / seconds))
        }
        Some(seconds) => units::seconds(seconds),
        None => String::new(),
    };
    let interval = format!("{:.2} to {:.2}", gain.speedup.low, gain.speedup.high);
    vec![
        Cell::from(gain.workload.describe(mix)).or_shorter(&gain.workload.name),
        figure(gain.before).into(),
        figure(gain.after).into(),
        difference(gain.speedup.ratio, gain.measurable),
        interval.into(),
    ]
}

fn ranking_row(rank: usize, profile: &ProfileResult) -> Vec<Cell> {
    vec![
        format!("{rank}.").into(),
        profile.name.as_str().into(),
        difference(profile.overall_speedup(), profile.differs_measurably()),
        risk::in_brief(profile.risk),
    ]
}

fn difference(speedup: f64, is_measurable: bool) -> Cell {
    if !is_measurable {
        Tone::Plain
            .cell("no measurable difference")
            .or_shorter("not measurable")
    } else if speedup > 1.0 {
        Tone::Good.cell(format!("{speedup:.2} times as fast"))
    } else {
        Tone::Bad.cell(format!("{:.2} times as slow", 1.0 / speedup))
    }
}
