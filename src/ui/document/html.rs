//! Writes a document as one HTML file that needs no network. `maud` escapes every text.

use maud::{Markup, PreEscaped, html};

use super::Document;
use super::chart::Chart;
use crate::os::clock::TimeRange;
use crate::ui::report::{Cell, Page, PageElement, Tone};

pub const START: &str = "<!DOCTYPE html>\n<!-- A report by condor-tune -->\n";
const STYLE: &str = include_str!("../../../assets/report.css");
/// A browser runs no script and loads nothing, whatever the document holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

// The plot is drawn in these units, and stretched to the width of the page.
const PLOT_WIDTH: f64 = 1000.0;
const PLOT_HEIGHT: f64 = 100.0;
/// Even a short incident in a long time shows.
const MIN_MARK_WIDTH: f64 = 3.0;
const MARK_HEIGHT: f64 = 6.0;

pub fn write(document: &Document) -> String {
    let markup = html! {
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (document.title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (document.title) }
                (page(&document.introduction))
                @for section in &document.sections {
                    h2 { (section.heading) }
                    (page(&section.page))
                    @if !section.charts.is_empty() {
                        div.charts {
                            @for chart in &section.charts { (figure(chart)) }
                        }
                    }
                }
            }
        }
    };
    format!("{START}{}\n", markup.into_string())
}

fn page(page: &Page) -> Markup {
    html! {
        @for element in page.elements() {
            @match element {
                PageElement::Paragraph { lead, body } => (paragraph(lead, body)),
                PageElement::Verbatim(line) if line.text().is_empty() => div.gap {},
                PageElement::Verbatim(line) => pre { (span(line)) },
                PageElement::Table { titles, rows } => (table(titles, rows)),
            }
        }
    }
}

/// The spaces at the start of a lead become an indent.
fn paragraph(lead: &Cell, body: &Cell) -> Markup {
    let spaces = lead.text().len() - lead.text().trim_start().len();
    html! {
        p.indented[(1..4).contains(&spaces)].nested[spaces >= 4] { (span(lead)) (span(body)) }
    }
}

fn table(titles: &[Cell], rows: &[Vec<Cell>]) -> Markup {
    html! {
        div.table {
            table {
                @if !titles.is_empty() {
                    tr { @for title in titles { th { (title.text()) } } }
                }
                @for row in rows {
                    tr { @for cell in row { td { (span(cell)) } } }
                }
            }
        }
    }
}

fn span(cell: &Cell) -> Markup {
    let class = match cell.tone() {
        Tone::Plain | Tone::Accent => return html! { (cell.text()) },
        Tone::Strong => "strong",
        Tone::Faint => "faint",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    };
    html! { span class=(class) { (cell.text()) } }
}

/// The labels are HTML and not SVG, so that they keep their size on a narrow screen.
fn figure(chart: &Chart) -> Markup {
    let middle = f64::midpoint(chart.range.start, chart.range.end);
    html! {
        figure.wide[!chart.legend.is_empty()] {
            figcaption {
                span.strong { (chart.title) }
                span.faint { "0 to " (chart.unit.show(chart.top())) }
            }
            (plot(chart))
            div.axis.faint {
                @for time in [chart.range.start, middle, chart.range.end] {
                    span { (chart.time_label(time)) }
                }
            }
            div.legend {
                @for (index, name) in chart.legend.iter().enumerate() {
                    span { i class=(part_class(chart, index)) {} (name) }
                }
            }
        }
    }
}

fn plot(chart: &Chart) -> Markup {
    let view_box = format!("0 0 {PLOT_WIDTH} {}", PLOT_HEIGHT + MARK_HEIGHT);
    let part_count = chart.legend.len().max(1);
    html! {
        svg viewBox=(view_box) preserveAspectRatio="none" role="img" aria-label=(chart.title) {
            rect.unknown y=(MARK_HEIGHT) width=(PLOT_WIDTH) height=(PLOT_HEIGHT) {}
            path.known d=(known_outline(chart)) {}
            @for index in 0..part_count {
                path class=(part_class(chart, index)) d=(bars_outline(chart, index)) {}
            }
            path.mark d=(marks_outline(chart)) {}
        }
    }
}

/// The last part of a stacked chart is the rest, which has a colour of its own.
fn part_class(chart: &Chart, index: usize) -> String {
    if index + 1 == chart.legend.len() {
        "rest".to_owned()
    } else {
        format!("part{index}")
    }
}

fn known_outline(chart: &Chart) -> String {
    let columns = chart.columns.iter();
    columns
        .map(|column| bar(chart, column.range, 0.0, 1.0))
        .collect()
}

fn bars_outline(chart: &Chart, index: usize) -> String {
    let top = chart.top();
    let mut outline = String::new();
    for column in chart
        .columns
        .iter()
        .filter(|column| column.parts[index] > 0.0)
    {
        let below: f64 = column.parts[..index].iter().sum();
        let above = below + column.parts[index];
        outline.push_str(&bar(chart, column.range, below / top, above / top));
    }
    outline
}

fn marks_outline(chart: &Chart) -> String {
    let mut outline = String::new();
    for mark in chart
        .marks
        .iter()
        .filter_map(|mark| mark.intersection(chart.range))
    {
        let left = x_of(chart, mark.start).min(PLOT_WIDTH - MIN_MARK_WIDTH);
        let right = x_of(chart, mark.end).max(left + MIN_MARK_WIDTH);
        // A single moment gets a line through the whole plot.
        let height = if mark.seconds() > 0.0 {
            MARK_HEIGHT - 1.0
        } else {
            MARK_HEIGHT + PLOT_HEIGHT
        };
        outline.push_str(&rectangle([left, right], [0.0, height]));
    }
    outline
}

/// Outlines a bar over `range`, between two heights from 0 to 1.
fn bar(chart: &Chart, range: TimeRange, low: f64, high: f64) -> String {
    let y_of = |height: f64| MARK_HEIGHT + PLOT_HEIGHT * (1.0 - height.min(1.0));
    rectangle(
        [x_of(chart, range.start), x_of(chart, range.end)],
        [y_of(high), y_of(low)],
    )
}

fn rectangle([left, right]: [f64; 2], [top, bottom]: [f64; 2]) -> String {
    format!("M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}Z")
}

fn x_of(chart: &Chart, time: f64) -> f64 {
    PLOT_WIDTH * (time - chart.range.start) / chart.range.seconds()
}
