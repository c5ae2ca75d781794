//! `incidents`: lists the times at which the schedd was in trouble.

use anyhow::{Context, Result};
use serde_json::json;

use super::global_options::GlobalOptions;
use super::{Exit, replay};
use crate::diagnose::incident;
use crate::diagnose::incident::{Incident, Summary, past};
use crate::measure::replay::Replay;
use crate::os::clock::TimeRange;
use crate::ui::report;
use crate::ui::report::Tone;
use crate::ui::report::incidents::Coverage;

/// Runs `incidents`.
pub fn run(global: &GlobalOptions) -> Result<Exit> {
    let Search {
        replay,
        mut incidents,
        summaries,
    } = Search::of_everything(global)?;
    let range = replay.chosen();
    incidents.retain(|incident| incident.range.overlaps(range));
    replay::note_damage(&replay);

    let mut page = report::incidents::overview(&incidents, &summaries, range);
    if !incidents.is_empty() {
        page.gap().append(report::incidents::all(&incidents));
        let hint = "For the evidence and the advice, run `condor-tune report --incident N`.";
        page.gap().text(Tone::Faint.cell(hint));
    }
    let fields = json!({
        "start": range.start,
        "end": range.end,
        "coverage": Coverage::of(&summaries, range),
        "incidents": incidents,
    });
    global.print_report(fields, &page)?;
    Ok(Exit::Success)
}

/// A recording, its incidents, and the summaries that they were found in.
pub struct Search {
    pub replay: Replay,
    pub incidents: Vec<Incident>,
    pub summaries: Vec<Summary>,
}

impl Search {
    /// Searches all of the recording, so that an incident has the same id in any part of it.
    pub fn of_everything(global: &GlobalOptions) -> Result<Self> {
        let mut replay = global
            .open_replay_with_note()?
            .context("there is nothing to read. Give --replay PATH.")?;
        let summaries =
            past::summaries(&mut replay, TimeRange::ALWAYS, global.settings.thresholds)?;
        Ok(Self {
            replay,
            incidents: incident::find_and_number(&summaries),
            summaries,
        })
    }
}
