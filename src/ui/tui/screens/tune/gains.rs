//! What each change gains, drawn against what it puts at risk.

use std::iter;

use strum::VariantArray;

use crate::diagnose::finding::{Finding, Remedy};
use crate::htcondor::knob::Risk;
use crate::tune::optimize::Rung;
use crate::tune::profile::Profile;
use crate::ui::report::{Cell, Page, Tone, risk};
use crate::ui::tui::glyphs::gauge;
use crate::ui::tui::model::{Model, profile_of};
use crate::ui::tui::panel::{Bar, Panel, TextPanel, WindowSize};
use crate::ui::tui::table::Field;

const TITLE: &str = "What each level of risk buys";

/// How many times as fast a change makes the schedd.
#[derive(Clone, Copy)]
pub struct Gain {
    speedup: f64,
    is_measured: bool,
}

impl Gain {
    pub fn measured(speedup: f64) -> Self {
        Self {
            speedup,
            is_measured: true,
        }
    }

    /// Returns what the last trial of these values found. A difference within the noise is none.
    pub fn of_profile(model: &Model, profile: &Profile) -> Option<Self> {
        let mut trials = model.options.trials.iter();
        let tried = trials.rfind(|tried| {
            tried.profile.knobs == profile.knobs && tried.profile.extra == profile.extra
        })?;
        Some(Self::measured(tried.speedup.unwrap_or(1.0)))
    }

    /// Returns what a trial found, or else the advice's estimate.
    pub fn of_remedy(model: &Model, finding: &Finding, remedy: &Remedy) -> Option<Self> {
        let estimate = remedy.gain.as_ref().map(|gain| Self {
            speedup: gain.speedup,
            is_measured: false,
        });
        Self::of_profile(model, &profile_of(finding, remedy)?).or(estimate)
    }

    fn figure(self) -> String {
        let mark = if self.is_measured { "" } else { "~" };
        format!("{mark}{:.1}x", self.speedup)
    }
}

pub fn field(gain: Option<Gain>) -> Field {
    Field::figure(
        gain.map(Gain::figure).unwrap_or_default(),
        gain.map(|gain| gain.speedup),
    )
}

pub fn knobs_of(rung: &Rung) -> String {
    let knobs: Vec<&str> = rung.changes.iter().map(|change| &*change.knob).collect();
    knobs.join(", ")
}

/// A change whose gain is known.
struct Candidate {
    risk: Risk,
    gain: Gain,
    name: String,
    source: &'static str,
}

fn candidates(model: &Model) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for finding in model.findings() {
        for remedy in iter::once(&finding.remedy).chain(&finding.alternatives) {
            candidates.extend(
                Gain::of_remedy(model, finding, remedy).map(|gain| Candidate {
                    risk: remedy.risk,
                    gain,
                    name: remedy.action.clone(),
                    source: if gain.is_measured {
                        "trial"
                    } else {
                        "estimate"
                    },
                }),
            );
        }
    }
    for tried in &model.options.trials {
        if model
            .options
            .profiles
            .iter()
            .any(|profile| profile.name == tried.profile.name)
        {
            candidates.push(Candidate {
                risk: tried.risk,
                gain: Gain::measured(tried.speedup.unwrap_or(1.0)),
                name: tried.profile.name.clone(),
                source: "trial",
            });
        }
    }
    for rung in model.options.ladder.iter().flat_map(|ladder| &ladder.rungs) {
        candidates.push(Candidate {
            risk: rung.risk,
            gain: Gain::measured(rung.gain.speedup.ratio),
            name: knobs_of(rung),
            source: "search",
        });
    }
    candidates
}

/// Draws a bar for the best known change at each level of risk, the safest first. In a small window
/// the bars lie. There is no panel while no gain is known.
pub fn panel(model: &Model, size: WindowSize) -> Option<Panel> {
    let mut candidates = candidates(model);
    candidates.sort_by(|one, other| other.gain.speedup.total_cmp(&one.gain.speedup));
    let top = candidates.first()?.gain.speedup.max(1.0);

    let mut bars = Vec::new();
    for &level in Risk::VARIANTS {
        let best = candidates.iter().find(|candidate| candidate.risk == level);
        bars.push(match best {
            Some(best) => Bar {
                height: best.gain.speedup / top,
                figure: Tone::Strong.cell(format!("{} by {}", best.gain.figure(), best.source)),
                labels: [best.name.as_str().into(), risk::in_brief(level)],
            },
            None => Bar {
                height: 0.0,
                figure: "".into(),
                labels: [Tone::Faint.cell("no gain is known"), risk::in_brief(level)],
            },
        });
    }
    if size > WindowSize::Small {
        return Some(Panel::Bars(TITLE, bars));
    }
    let page = Page::from_table(&[], bars.into_iter().map(lying_bar));
    Some(Panel::Text(TextPanel::new(TITLE, page)))
}

fn lying_bar(bar: Bar) -> Vec<Cell> {
    let [name, risk] = bar.labels;
    let gauge = risk
        .tone()
        .cell(gauge(bar.height, WindowSize::Small.glyph_width()));
    vec![risk, gauge, bar.figure, name]
}
