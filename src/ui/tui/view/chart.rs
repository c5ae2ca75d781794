//! Draws one series: its figure at the cursor, and below that its chart.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::{axes, border, text};
use crate::measure::metrics::{Metric, Metrics, Quality, catalogue};
use crate::os::units;
use crate::ui::report::{Page, Tone};
use crate::ui::tui::glyphs::{self, Scale};
use crate::ui::tui::model::Model;
use crate::ui::tui::model::series::{Point, Series, Value};

/// For this long, a probe's result is shown in place of the number of real submits.
const FRESH_PROBE_SECONDS: f64 = 15.0;

pub fn draw(frame: &mut Frame, model: &Model, series: &Series, area: Rect) {
    let block = border::titled(&series.title());
    let [first_line, below] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(border::inside(area));
    let [value_axis, plot] = axes::split(below, series.unit());

    let per_character = glyphs::values_per_character(model.theme.characters);
    let values = model.columns(series, usize::from(plot.width) * per_character);
    let (Some(top), Some(range)) = (
        glyphs::top_of_scale(&values, series.unit()),
        model.chart_range(),
    ) else {
        let page = Page::from_text(Tone::Faint.cell(figure(model, series).to_string()));
        return text::draw(frame, &page, None, block, area);
    };

    frame.render_widget(block, area);
    let mut figure = figure(model, series);
    if figure.width() > first_line.width.into() {
        // Half of a reason, or of a second figure, would mislead.
        figure.spans.truncate(1);
    }
    frame.render_widget(figure, first_line);
    if plot.is_empty() {
        return;
    }
    let scale = Scale {
        top,
        lines: plot.height.into(),
    };
    let styles = styles(model, series, &values, per_character);
    let mut has_started = false;
    for ((column, values), style) in plot.columns().zip(values.chunks(per_character)).zip(styles) {
        let is_known = values.iter().any(Option::is_some);
        has_started |= is_known;
        for (line, position) in column.rows().rev().enumerate() {
            frame.buffer_mut()[position.as_position()]
                .set_char(scale.character(values, line))
                .set_style(style);
        }
        if has_started && !is_known {
            frame.render_widget(
                Tone::Faint.span("×"),
                Rect::new(column.x, plot.bottom() - 1, 1, 1),
            );
        }
    }
    axes::draw_values(frame, series.unit(), top, value_axis);
    axes::draw_times(frame, range, plot);
    axes::draw_marks(frame, model, range, plot);
}

/// Returns each column's style. Its colour says how good its value is, and an estimate among
/// measured values is faint.
fn styles(
    model: &Model,
    series: &Series,
    values: &[Option<Value>],
    per_character: usize,
) -> Vec<Style> {
    let judge = series.judged_by();
    let judged = model.columns(&judge, values.len() / per_character);
    let has_measured_values = values.iter().flatten().any(|value| !value.is_estimate);

    let mut styles = Vec::new();
    for (values, judged) in values.chunks(per_character).zip(judged) {
        let tone = judged.map_or(Tone::Accent, |value| {
            judge.tone(value.amount.into(), &model.settings.thresholds)
        });
        let is_estimate = values.iter().flatten().any(|value| value.is_estimate);
        styles.push(if is_estimate && has_measured_values {
            tone.style().dim()
        } else {
            tone.style()
        });
    }
    styles
}

/// Gives the figure at the cursor with a few words beside it, or the reason that there is none.
fn figure(model: &Model, series: &Series) -> Line<'static> {
    let Some(metrics) = model.metrics() else {
        return Tone::Faint.span("n/a at the cursor").into();
    };
    let Some(metric) = series.metric() else {
        return match Point::of(metrics).value(series) {
            Some(value) => Tone::Strong
                .span(series.unit().show(value.amount.into()))
                .into(),
            None => Tone::Faint.span("n/a at the cursor").into(),
        };
    };

    let reading = metrics.readings.get(metric);
    let remark: Span = match reading.quality {
        Quality::Unavailable => {
            let parts = ["n/a".to_owned(), format!(": {}", reading.remark())];
            return parts
                .map(|part| Tone::Faint.span(part))
                .into_iter()
                .collect();
        }
        Quality::Stale => {
            Tone::Warning.span(format!("stale, {}", units::age(reading.age.unwrap_or(0.0))))
        }
        Quality::Measured | Quality::Estimated => {
            Tone::Plain.span(related_figure(metrics, metric).unwrap_or_default())
        }
    };
    Line::from(vec![
        Tone::Plain.span(reading.figure(metric.unit) + "  ").bold(),
        remark,
    ])
}

/// Returns the words that go beside a charted figure, as "25 ms each" does beside the fsync rate.
fn related_figure(metrics: &Metrics, charted: &Metric) -> Option<String> {
    match *charted {
        catalogue::FSYNC_RATE => figure_with(metrics, &catalogue::FSYNC_LATENCY, "each"),
        catalogue::SUBMIT_LATENCY => source_of_submit_latency(metrics),
        catalogue::LOG_CACHE_HIT_RATIO => log_cache_use(metrics),
        catalogue::JOB_LOG_OPEN_RATE => {
            figure_with(metrics, &catalogue::JOB_LOG_OPEN_LATENCY, "each")
                .or_else(|| figure_with(metrics, &catalogue::JOB_LOG_BUSY, "of the time"))
        }
        catalogue::DUTY_CYCLE => figure_with(metrics, &catalogue::FSYNC_BUSY, "in fsync"),
        catalogue::SUBMIT_RATE => figure_with(metrics, &catalogue::JOBS_QUEUED, "queued"),
        catalogue::CPU => figure_with(metrics, &catalogue::MEMORY, "memory"),
        _ => None,
    }
}

/// Writes a figure with `words` after it, unless it is stale or unavailable.
fn figure_with(metrics: &Metrics, metric: &Metric, words: &str) -> Option<String> {
    metrics.readings.current(metric)?;
    Some(format!("{} {words}", metrics.readings.figure(metric)))
}

fn log_cache_use(metrics: &Metrics) -> Option<String> {
    if metrics.readings.current(&catalogue::LOG_CACHE_LIMIT) == Some(0.0) {
        return Some("cache is off".to_owned());
    }
    let limit = metrics.readings.figure(&catalogue::LOG_CACHE_LIMIT);
    figure_with(
        metrics,
        &catalogue::LOG_CACHE_HELD,
        &format!("of {limit} open"),
    )
}

/// Says whether the submit latency comes from real submits, from a probe or from an estimate.
fn source_of_submit_latency(metrics: &Metrics) -> Option<String> {
    let real_runs = metrics.submit_runs.as_deref().unwrap_or_default();
    if !real_runs.is_empty() {
        // Whoever has just asked for a probe looks for its result here.
        if let Some(probe) = &metrics.probe
            && metrics.time - probe.time < FRESH_PROBE_SECONDS
        {
            let median = probe.percentile(0.5)?;
            return Some(format!("probe: {}", units::seconds(median)));
        }
        let count: usize = real_runs.iter().map(|user| user.count).sum();
        return Some(format!("median of {count}"));
    }

    let quality = metrics.readings.get(&catalogue::SUBMIT_LATENCY).quality;
    if quality == Quality::Measured
        && let Some(probe) = &metrics.probe
    {
        return Some(format!(
            "probed {} ago",
            units::age(metrics.time - probe.time)
        ));
    }
    Some("estimated".to_owned())
}
