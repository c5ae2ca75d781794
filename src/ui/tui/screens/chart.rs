//! One chart that fills the screen.

use std::iter;

use crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};

use super::parts::{self, CHARTED};
use super::{Content, Screen};
use crate::ui::report::Page;
use crate::ui::tui::action::{Action, Binding};
use crate::ui::tui::model::Model;
use crate::ui::tui::model::series::Series;
use crate::ui::tui::panel::{Panel, TextPanel};
use crate::ui::tui::table::Selection;

pub struct FullChart {
    pub series: Series,
}

impl Screen for FullChart {
    fn content<'a>(&'a self, model: &'a Model, body: Rect) -> Content<'a> {
        if model.time().is_none() {
            return parts::no_figures(model);
        }

        let mut panels = vec![(body, Panel::Chart(self.series.clone()))];
        if let Some(metric) = self.series.metric() {
            let about = TextPanel::scrolling("What it is", Page::from_text(metric.about));
            let height = about.height(body.width).min(body.height / 3);
            let [chart, below] =
                Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(body);
            panels[0].0 = chart;
            panels.push((below, Panel::Text(about)));
        }

        let keys = [
            (KeyCode::Down, Action::MoveCursor(1)),
            (KeyCode::Up, Action::MoveCursor(-1)),
        ];
        let other_chart = Binding::new("↑↓", keys)
            .footer("other charts")
            .help("Show another chart of the Overview");
        let selection = Selection {
            keys: vec![other_chart],
            ..Selection::default()
        };
        Content::Panels(panels, selection)
    }

    fn help(&self) -> Page {
        Page::from_text(
            "Each column is the mean of its time. Any row that has a sparkline can fill the screen \
             too, and the Figures list of the Time screen has every metric.",
        )
    }

    fn name(&self) -> String {
        self.series.title()
    }

    fn perform(&mut self, action: &Action) {
        if let Action::MoveCursor(steps) = action {
            let all: Vec<Series> = iter::once(Series::Budget)
                .chain(CHARTED.map(Series::of))
                .collect();
            let position = all.iter().position(|series| *series == self.series);
            let next = (position.unwrap_or(0) + all.len()).saturating_add_signed(steps.signum());
            self.series = all[next % all.len()].clone();
        }
    }
}
