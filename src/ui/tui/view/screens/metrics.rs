//! The Metrics screen: every figure, and what the selected one means.

use super::ScreenContent;
use crate::measure::metrics::catalogue;
use crate::ui::report::explain::{self, Topic};
use crate::ui::report::{Page, readings};
use crate::ui::tui::app::App;
use crate::ui::tui::view::list::SelectableList;

/// Builds the screen, once there are figures.
pub fn content(app: &App) -> Option<ScreenContent> {
    let metrics = app.metrics()?;

    let mut text = Page::default();
    if let Some(metric) = catalogue::ALL.get(app.selected_row()) {
        let reading = metrics.readings.get(metric);
        let quality_and_source = format!("{}; {}", reading.remark(), reading.source);
        text.append(Topic::Metric(metric).page());
        explain::add_fact(&mut text, "Now", &quality_and_source);
    }

    let list = SelectableList::new(readings::table(metrics));
    Some(ScreenContent::with_list(list, text))
}
