//! The first screen: is the schedd healthy, why not, and what to do.

mod boxes;
mod todo;

use ratatui::layout::{Constraint, Layout, Rect};

use super::parts::{self, CHARTED};
use super::{Content, Screen};
use crate::measure::metrics::{Metric, Metrics, catalogue};
use crate::ui::report::{Page, Tone};
use crate::ui::tui::action::{Action, Binding, Tab};
use crate::ui::tui::arrange::evenly;
use crate::ui::tui::model::series::Series;
use crate::ui::tui::model::{Model, profile_of};
use crate::ui::tui::panel::{BORDER_LINES, Panel, TextPanel, WindowSize};
use crate::ui::tui::table::Selection;

/// The columns over which a chart is checked for anything but zeros.
const CHECKED_COLUMNS: usize = 4;

pub struct Overview;

impl Screen for Overview {
    fn content<'a>(&'a self, model: &'a Model, body: Rect) -> Content<'a> {
        let Some(metrics) = model.metrics() else {
            return parts::no_figures(model);
        };

        let open = Binding::enter(Action::ShowList(Tab::Tune, "Advice"));
        let findings = model.findings();
        let selection = Selection {
            keys: vec![
                open.footer("details")
                    .help("Show the advice in full, on the Tune screen"),
            ],
            profile: findings
                .first()
                .and_then(|first| profile_of(first, &first.remedy)),
            series: Some(Series::Budget),
            detail: Page::default(),
        };
        Content::Panels(place(model, metrics, body), selection)
    }

    fn help(&self) -> Page {
        let mut page = Page::from_text(
            "The figures cover the 30 s up to the time cursor, and a ~ marks an estimate. In the \
             large chart, the blank part is idle time. In the others a thin line is zero, an × is \
             unknown, and green, yellow and red say how good a value is. A chart with nothing to \
             show gives its room to another. In the line of time above, ■ is an incident, ▲ a change \
             of the config, ◆ the cursor, and · time without samples.",
        );
        for metric in CHARTED {
            page.gap().item(
                Tone::Strong.cell(format!("{}: ", metric.label)),
                metric.about,
            );
        }
        page
    }
}

fn place(model: &Model, metrics: &Metrics, body: Rect) -> Vec<(Rect, Panel)> {
    let size = WindowSize::of(body);
    let (tiles_in_a_row, tile_rows) = match size {
        WindowSize::Small => (3, 1),
        WindowSize::Medium => (4, 1),
        WindowSize::Large => (4, 2),
    };
    let tiles = tiles(model, metrics, tiles_in_a_row * tile_rows);
    let tile_rows: Vec<&[Series]> = if tiles.len() > tiles_in_a_row {
        tiles.chunks(tiles.len().div_ceil(2)).collect()
    } else {
        tiles.chunks(tiles_in_a_row).collect()
    };

    let mut beside_todo = Vec::new();
    if size == WindowSize::Large {
        beside_todo.push(boxes::lately(model));
    }
    beside_todo.retain(|panel| !panel.is_empty());
    let mut widths = vec![Constraint::Fill(3)];
    widths.extend(beside_todo.iter().map(|_| Constraint::Fill(2)));
    let bottom_columns = Layout::horizontal(widths);

    let todo = todo::panel(model, metrics, size);
    let mut bottom_height = todo.height(bottom_columns.split(body)[0].width);
    for panel in &beside_todo {
        bottom_height = bottom_height.max(panel.height(u16::MAX));
    }

    let mut heights = vec![Constraint::Fill(9)];
    heights.extend(tile_rows.iter().map(|_| Constraint::Fill(5)));
    heights.push(Constraint::Length(bottom_height.min(body.height / 5 * 2)));
    let rows = Layout::vertical(heights).split(body);

    let mut placed = top_row(model, metrics, size, rows[0]);
    for (tiles, area) in tile_rows.iter().zip(&rows[1..]) {
        placed.extend(evenly(
            tiles.iter().cloned().map(Panel::Chart).collect(),
            *area,
        ));
    }
    let bottom = bottom_columns.split(rows[rows.len() - 1]);
    let texts = std::iter::once(todo).chain(beside_todo).map(Panel::Text);
    placed.extend(bottom.iter().copied().zip(texts));
    placed
}

/// Places the time budget, with the jobs and the users at its right.
fn top_row(model: &Model, metrics: &Metrics, size: WindowSize, area: Rect) -> Vec<(Rect, Panel)> {
    let side_width = match size {
        WindowSize::Small => 35,
        WindowSize::Medium => 46,
        WindowSize::Large => 62,
    };
    let [chart, right] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(side_width)]).areas(area);

    let mut texts: Vec<TextPanel> = vec![
        boxes::jobs(model, metrics, size),
        boxes::users(model, metrics, size),
    ];
    texts.retain(|text| !text.is_empty());
    let first_height = texts.first().map_or(0, |text| text.height(side_width));
    if area.height.saturating_sub(first_height) <= BORDER_LINES {
        texts.truncate(1);
    }
    let mut heights: Vec<Constraint> = texts
        .iter()
        .map(|text| Constraint::Length(text.height(side_width)))
        .collect();
    match heights.last_mut() {
        Some(last) => *last = Constraint::Fill(1),
        None => return vec![(area, Panel::Chart(Series::Budget))],
    }

    let mut placed = vec![(chart, Panel::Chart(Series::Budget))];
    let areas = Layout::vertical(heights).split(right);
    placed.extend(
        areas
            .iter()
            .copied()
            .zip(texts.into_iter().map(Panel::Text)),
    );
    placed
}

/// Chooses up to `count` charts that have something to show.
fn tiles(model: &Model, metrics: &Metrics, count: usize) -> Vec<Series> {
    let has_a_cache = metrics
        .readings
        .current(&catalogue::LOG_CACHE_LIMIT)
        .is_some_and(|limit| limit > 0.0);
    let has_something_to_show = |metric: &&Metric| {
        let reading = metrics.readings.get(metric);
        let values = model.columns(&Series::of(metric), CHECKED_COLUMNS);
        let is_known = reading.value.is_some() || values.iter().any(Option::is_some);
        let is_above_zero = reading.value.is_some_and(|value| value > 0.0)
            || values.iter().flatten().any(|value| value.amount > 0.0);
        match **metric {
            catalogue::LOG_CACHE_HIT_RATIO => has_a_cache && is_known,
            catalogue::JOB_LOG_OPEN_RATE => !has_a_cache && is_above_zero,
            catalogue::START_RATE => is_above_zero,
            _ => is_known,
        }
    };
    CHARTED
        .into_iter()
        .filter(has_something_to_show)
        .map(Series::of)
        .take(count)
        .collect()
}
