//! The fields and the messages that several screens have.

use super::Content;
use crate::measure::metrics::{Metric, Reading, catalogue};
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report::{Cell, NOT_AVAILABLE, Page, Tone, readings};
use crate::ui::tui::glyphs;
use crate::ui::tui::model::series::Series;
use crate::ui::tui::model::{Held, Mode, Model};
use crate::ui::tui::panel::WindowSize;
use crate::ui::tui::table::Field;

/// The metrics that the Overview can chart, the most telling first.
pub const CHARTED: [&Metric; 9] = [
    &catalogue::FSYNC_RATE,
    &catalogue::SUBMIT_LATENCY,
    &catalogue::LOG_CACHE_HIT_RATIO,
    &catalogue::JOB_LOG_OPEN_RATE,
    &catalogue::DUTY_CYCLE,
    &catalogue::SUBMIT_RATE,
    &catalogue::CPU,
    &catalogue::START_RATE,
    &catalogue::LONGEST_STALL,
];

/// Says why there are no figures for the time at the cursor.
pub fn no_figures(model: &Model) -> Content<'static> {
    let text = match &model.cursor.held {
        Some(Held {
            moment: Err(reason),
            ..
        }) => reason,
        _ if model.mode == Mode::Offline => "With --offline nothing is measured.",
        _ => "Reading the config and asking the schedd...",
    };
    Content::Message(Page::from_text(text))
}

/// Says why a list is empty: that its source is missing, or else `nothing`.
pub fn why_empty<T>(source: &Result<T, String>, nothing: &str) -> String {
    match source {
        Ok(_) => nothing.to_owned(),
        Err(reason) => format!("Unavailable: {reason}."),
    }
}

pub fn reading_field(reading: &Reading, unit: Unit) -> Field {
    let cell = readings::quality_tone(reading).cell(reading.figure(unit));
    Field::figure(cell, reading.value)
}

/// Makes the field of a number that may not be known.
pub fn number_field(number: Option<f64>, unit: Unit) -> Field {
    let cell = match number {
        Some(number) => Cell::from(unit.show(number)),
        None => Tone::Faint.cell(NOT_AVAILABLE),
    };
    Field::figure(cell, number)
}

pub fn time_field(time: f64) -> Field {
    Field::sorted_by(units::format_time(time, "%b %d %H:%M:%S"), time)
}

/// Draws the gauges and the sparklines of a list.
#[derive(Clone, Copy)]
pub struct Glyphs<'a> {
    pub model: &'a Model,
    pub size: WindowSize,
}

impl Glyphs<'_> {
    /// Draws `share` in the colour that it has as a value of `series`.
    pub fn gauge(self, series: &Series, share: Option<f64>) -> Field {
        let Some(share) = share else {
            return "".into();
        };
        let tone = series.tone(share, &self.model.settings.thresholds);
        tone.cell(glyphs::gauge(share, self.size.glyph_width()))
            .into()
    }

    pub fn sparkline(self, series: &Series) -> Field {
        let line = glyphs::sparkline(self.model, series, self.size.glyph_width());
        // In a narrow list the texts are shortened first, and only then the sparkline goes.
        let same = line.text().to_owned();
        line.or_shorter(same).or_shorter("").into()
    }
}

/// Says what it means that there are no findings, which depends on what has been measured.
pub fn no_findings(model: &Model) -> String {
    let mut sentences = match model.moment() {
        None if model.mode == Mode::Offline => {
            vec![
                "No problem was found in the config. With --offline nothing is measured."
                    .to_owned(),
            ]
        }
        Some(moment) if moment.metrics.window_seconds > 0.0 => {
            let mut sentences = vec!["No change is recommended.".to_owned()];
            sentences.extend(moment.advice.coverage.sentences());
            sentences
        }
        None if model.cursor.held.is_some() => {
            vec!["There are no figures for this time.".to_owned()]
        }
        _ => vec!["Measuring...".to_owned()],
    };
    let silenced = model.silenced_rules().len();
    if silenced > 0 {
        sentences.push(format!(
            "The settings silence {}.",
            units::count(silenced, "finding")
        ));
    }
    sentences.join(" ")
}

/// Makes the field of a text that may be a path, of which a narrow list shows only the end.
pub fn path_field(text: &str) -> Field {
    match text.rsplit_once('/') {
        Some((directory, name)) if !directory.is_empty() => {
            Cell::from(text).or_shorter(format!("…/{name}")).into()
        }
        _ => text.into(),
    }
}
