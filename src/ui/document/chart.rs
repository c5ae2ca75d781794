//! What a document's charts show, whatever they are drawn with.

use crate::diagnose::incident::{Figure, Figures, Summary};
use crate::measure::metrics::Quality;
use crate::measure::sample::Cause;
use crate::os::clock::TimeRange;
use crate::os::units;
use crate::os::units::Unit;

const MAX_COLUMNS: usize = 240;
/// The chart of the time budget names this many causes, and adds up the rest.
const MAX_CAUSES: usize = 5;
const CHARTED: [Figure; 6] = [
    Figure::SubmitLatency,
    Figure::FsyncLatency,
    Figure::SubmitRate,
    Figure::Queries,
    Figure::JobsQueued,
    Figure::JobsRunning,
];

/// Stacked bars over time.
pub struct Chart {
    pub title: String,
    pub unit: Unit,
    pub range: TimeRange,
    /// The names of the stacked parts. It is empty if each bar has only one.
    pub legend: Vec<&'static str>,
    /// There is no column for a time in which the figure was not known.
    pub columns: Vec<Column>,
    /// The times to point out, such as incidents.
    pub marks: Vec<TimeRange>,
}

pub struct Column {
    pub range: TimeRange,
    pub parts: Vec<f64>,
}

impl Column {
    pub fn total(&self) -> f64 {
        self.parts.iter().sum()
    }
}

impl Chart {
    /// Makes a chart of the time budget, and one of each main figure that was ever above zero.
    pub fn all(summaries: &[Summary], range: TimeRange, marks: &[TimeRange]) -> Vec<Self> {
        let periods = periods(summaries, range);
        let overall = Figures::total(periods.iter().map(|period| &period.figures));
        let chart = |title: String, unit, legend, columns| Self {
            title,
            unit,
            range,
            legend,
            columns,
            marks: marks.to_vec(),
        };

        let causes = largest_causes(&overall);
        let mut legend: Vec<&str> = causes.iter().map(|cause| cause.label()).collect();
        legend.push("the rest");
        let budget = columns(&periods, |figures| budget_parts(figures, &causes));
        let title = "Where the schedd's time went".to_owned();
        let mut charts = vec![chart(title, Unit::Ratio, legend, budget)];

        for figure in CHARTED {
            let metric = figure.metric();
            let mut title = metric.label.to_owned();
            if overall.reading(figure).quality == Quality::Estimated {
                title.push_str(" (estimated)");
            }
            let values = columns(&periods, |figures| Some(vec![figures.value(figure)?]));
            charts.push(chart(title, metric.unit, Vec::new(), values));
        }
        charts.retain(|chart| chart.peak().is_some_and(|peak| peak.total() > 0.0));
        charts
    }

    pub fn peak(&self) -> Option<&Column> {
        self.columns
            .iter()
            .max_by(|one, other| one.total().total_cmp(&other.total()))
    }

    /// Returns the value at the top of the chart.
    pub fn top(&self) -> f64 {
        if self.unit == Unit::Ratio {
            return 1.0;
        }
        units::round_up(self.peak().map_or(0.0, Column::total))
    }

    /// Formats a time as briefly as the chart's length allows.
    pub fn time_label(&self, time: f64) -> String {
        if self.range.seconds() > units::DAY / 2.0 {
            units::format_time(time, "%b %d %H:%M")
        } else {
            units::time_of_day(time)
        }
    }
}

/// The figures of the time that one column covers.
struct Period {
    range: TimeRange,
    figures: Figures,
}

/// Adds up the summaries that start within the same column.
fn periods(summaries: &[Summary], range: TimeRange) -> Vec<Period> {
    let column_seconds = range.seconds() / MAX_COLUMNS as f64;
    let column_of =
        |summary: &Summary| ((summary.range.start - range.start) / column_seconds) as usize;

    let mut periods = Vec::new();
    for group in summaries.chunk_by(|one, next| column_of(one) == column_of(next)) {
        let covered = TimeRange::new(group[0].range.start, group[group.len() - 1].range.end);
        if let Some(range) = covered.intersection(range) {
            let figures = Figures::total(group.iter().map(|summary| &summary.figures));
            periods.push(Period { range, figures });
        }
    }
    periods
}

fn columns(periods: &[Period], parts_of: impl Fn(&Figures) -> Option<Vec<f64>>) -> Vec<Column> {
    let column = |period: &Period| {
        Some(Column {
            range: period.range,
            parts: parts_of(&period.figures)?,
        })
    };
    periods.iter().filter_map(column).collect()
}

fn largest_causes(figures: &Figures) -> Vec<Cause> {
    let shares = figures.shares().unwrap_or_default().into_iter();
    shares.take(MAX_CAUSES).map(|(cause, _)| cause).collect()
}

/// Returns the share of each of `causes`, and then that of all other causes.
fn budget_parts(figures: &Figures, causes: &[Cause]) -> Option<Vec<f64>> {
    let mut parts = vec![0.0; causes.len() + 1];
    for (cause, share) in figures.shares()? {
        let position = causes.iter().position(|named| *named == cause);
        parts[position.unwrap_or(causes.len())] += share;
    }
    Some(parts)
}
