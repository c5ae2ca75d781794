//! What `optimize` found.

use std::collections::BTreeSet;

use super::{Page, Tone, UNSET, risk, trial};
use crate::htcondor::knob::Risk;
use crate::measure::metrics::LimitState;
use crate::os::units;
use crate::tune::optimize::{Ladder, MIN_GAIN_OF_A_RUNG, PolicyLimit, Rung};
use crate::tune::trial::{Mix, Stopped};

/// Shows the rungs from the safest up, then what gained nothing, and then the limits.
pub fn page(ladder: &Ladder) -> Page {
    let mut page = Page::default();
    if let Some(stopped) = ladder.stopped {
        page.text(Tone::Warning.cell(why_it_stopped(stopped)));
    }
    for rung in &ladder.rungs {
        page.gap().append(rung_page(rung, &ladder.mix));
    }
    page.gap().text(conclusion(ladder));

    if !ladder.limits.is_empty() {
        page.heading("Limits, which are policy and were left as they are");
        for limit in &ladder.limits {
            page.item("  ", describe_limit(limit));
        }
    }

    let mut notes = ladder.notes.clone();
    if ladder.paused > 0.0 {
        let paused = units::age(ladder.paused);
        notes.push(format!(
            "The search paused for {paused}, to spare the real schedd."
        ));
    }
    page.append(trial::notes(&notes));
    page
}

fn why_it_stopped(stopped: Stopped) -> &'static str {
    match stopped {
        Stopped::Interrupted => "The search was interrupted, so this is the best so far.",
        Stopped::OutOfTime => {
            "The time was up before everything was tried. A longer --duration may find more."
        }
        Stopped::WriteLimit => {
            "The search reached its limit on writes before everything was tried."
        }
    }
}

pub fn rung_page(rung: &Rung, mix: &Mix) -> Page {
    let mut page = Page::default();
    page.item(
        Tone::Strong.cell(format!("Risk {}: ", rung.risk)),
        risk::tone(rung.risk).cell(rung.risk.loss()),
    );
    for change in &rung.changes {
        page.item("  ", change.to_string());
    }
    page.append(trial::table(&rung.results, mix));
    for caveat in &rung.caveats {
        page.item(Tone::Faint.cell("Note: "), caveat);
    }
    page
}

/// Says what the knobs and the risks that are on no rung would gain, as far as that is known.
fn conclusion(ladder: &Ladder) -> String {
    if ladder.stopped.is_some() {
        return match ladder.rungs.last() {
            Some(_) => "No other gain was confirmed by then.".to_owned(),
            None => "No gain was confirmed by then.".to_owned(),
        };
    }

    let gain = units::percent(MIN_GAIN_OF_A_RUNG - 1.0);
    let mut sentences = vec![match ladder.rungs.last() {
        None => format!("Nothing that was tried is clearly {gain} faster than the current config."),
        Some(top) if top.risk == Risk::Queue => String::new(),
        Some(_) => format!("No higher risk is clearly {gain} faster than that."),
    }];

    let mut unused: BTreeSet<&str> = ladder.candidates.iter().map(|one| &*one.knob).collect();
    for change in ladder.rungs.iter().flat_map(|rung| &rung.changes) {
        unused.remove(&*change.knob);
    }
    if !unused.is_empty() {
        let unused = Vec::from_iter(unused).join(", ");
        sentences.push(format!("These knobs gained too little: {unused}."));
    }
    sentences.join(" ").trim().to_owned()
}

fn describe_limit(limit: &PolicyLimit) -> String {
    let value = limit.value.as_deref().unwrap_or(UNSET);
    let mut text = format!("{} = {value} protects {}.", limit.knob, limit.protects);
    match limit.state {
        LimitState::Reached => text.push_str(" It holds jobs back now."),
        LimitState::Near => text.push_str(" It is nearly reached."),
        LimitState::Free | LimitState::Unknown => {}
    }
    if let Some(advice) = &limit.advice {
        text = format!("{text} Advice: {advice}.");
    }
    text
}
