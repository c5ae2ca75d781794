//! Every change that could be made, side by side: the advice, the ladder of a search, and the
//! profiles.

mod advice;
mod gains;
mod profiles;

use ratatui::layout::Rect;

use super::{Content, Screen};
use crate::tune::optimize::{Ladder, Rung};
use crate::ui::report::{Page, Tone, ladder, risk};
use crate::ui::tui::action::{Action, Binding};
use crate::ui::tui::model::{Mode, Model};
use crate::ui::tui::panel::WindowSize;
use crate::ui::tui::table::{Field, Row, Selection, Table};

#[derive(Default)]
pub struct Tune {
    /// The names of the profiles that are shown side by side.
    compared: Vec<String>,
}

impl Screen for Tune {
    fn content<'a>(&'a self, model: &'a Model, body: Rect) -> Content<'a> {
        let mut screen = Selection::default();
        if model.mode == Mode::Live {
            let search = Binding::key('F', Action::Optimize);
            screen.keys.push(
                search
                    .footer("search")
                    .help("Search for the best settings (asks first)"),
            );
        }
        for line in model
            .options
            .load_errors
            .iter()
            .flat_map(|error| error.lines())
        {
            screen.detail.text(Tone::Warning.cell(line));
        }
        Content::Lists {
            charts: Vec::from_iter(gains::panel(model, WindowSize::of(body))),
            tables: vec![
                advice::table(model),
                profiles::table(model, &self.compared),
                ladder_table(model),
            ],
            screen,
        }
    }

    fn help(&self) -> Page {
        Page::from_text(
            "Select a change, try it on throwaway schedds, apply it, and then compare before and \
             after. A gain with a ~ is an estimate for work that waits on the schedd, and one \
             without was measured. The risks, from the lowest to the highest, are none, events (a \
             power cut can lose log events), recent-jobs (a power cut can lose jobs) and queue (any \
             reboot loses all jobs). A profile's risk assumes that your config can lose nothing \
             now. The plan uses your real config.",
        )
    }

    fn perform(&mut self, action: &Action) {
        let Action::ToggleCompared(name) = action else {
            return;
        };
        if self.compared.contains(name) {
            self.compared.retain(|other| other != name);
        } else {
            self.compared.push(name.clone());
        }
    }
}

fn ladder_table(model: &Model) -> Table<'_> {
    let titles = ["best at each risk", "gain", "risk"];
    let Some(ladder) = &model.options.ladder else {
        let if_empty = if model.mode == Mode::Live {
            "Press F to measure what each level of risk buys on this host."
        } else {
            "A search for the best settings needs the schedd's own host."
        };
        return Table::new("Ladder", &titles, if_empty);
    };
    let mut table = Table::new(
        "Ladder",
        &titles,
        "The search found nothing that is clearly faster.",
    );
    table.rows = ladder
        .rungs
        .iter()
        .map(|rung| rung_row(ladder, rung))
        .collect();
    table
}

fn rung_row<'a>(ladder: &'a Ladder, rung: &'a Rung) -> Row<'a> {
    let fields = vec![
        gains::knobs_of(rung).into(),
        gains::field(Some(gains::Gain::measured(rung.gain.speedup.ratio))),
        Field::sorted_by(risk::in_brief(rung.risk), f64::from(rung.risk as u8)),
    ];
    Row::new(rung.risk, fields, || Selection {
        profile: Some(rung.profile(&ladder.mix)),
        ..ladder::rung_page(rung, &ladder.mix).into()
    })
}
