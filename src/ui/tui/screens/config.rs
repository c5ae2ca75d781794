//! The knobs, and where the selected one is set.

use ratatui::layout::Rect;

use super::{Content, Screen, parts};
use crate::htcondor::config::{KnobValue, MANAGED_FILE};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::htcondor::release::Release;
use crate::tune::profile::Profile;
use crate::ui::report::explain::Topic;
use crate::ui::report::{Page, Tone, knob_values};
use crate::ui::tui::action::{Action, Binding, EditTarget};
use crate::ui::tui::model::Model;
use crate::ui::tui::table::{Field, Row, Selection, Table};

pub struct Config;

impl Screen for Config {
    fn content<'a>(&'a self, model: &'a Model, _body: Rect) -> Content<'a> {
        let Some(values) = model.knob_values() else {
            return parts::no_figures(model);
        };

        let mut knobs: Vec<&KnobValue> = values.knobs.iter().collect();
        knobs.sort_by_key(|value| value.assignments.is_empty());
        let mut table = Table::new("Knobs", &["knob", "value", "set at"], "");
        for value in knobs {
            if let Some(knob) = knob::find(&value.name) {
                table.rows.push(row(model, knob, value, values.release));
            }
        }
        Content::Lists {
            charts: Vec::new(),
            tables: vec![table],
            screen: Selection::default(),
        }
    }

    fn help(&self) -> Page {
        Page::from_text(
            "Each knob is shown as the schedd would read it from the files, with the line that sets \
             it. \"Running\" shows the running schedd's value, if that differs. The filter also \
             searches the descriptions. An edit is only staged, and changes nothing until you apply \
             it. For a knob that is not listed, run `condor-tune config NAME`.",
        )
    }
}

/// Makes a knob's row. What is staged for the knob takes the place of its origin.
fn row<'a>(
    model: &'a Model,
    knob: &'static Knob,
    value: &'a KnobValue,
    release: Release,
) -> Row<'a> {
    let remark = match model.staged.describe(&knob.name) {
        Some(staged) => Tone::Warning.cell(format!("staged: {staged}")),
        None => knob_values::origin(value, release),
    };
    let fields = knob_values::row(value, remark).into_iter().map(Field::from);
    let select = move || selection(model, knob, value, release);
    Row::new(&knob.name, fields.collect(), select).also_found_by(&knob.about)
}

fn selection(model: &Model, knob: &'static Knob, value: &KnobValue, release: Release) -> Selection {
    let mut detail = Page::default();
    if let Some(error) = &model.config.read_error {
        detail.text(Tone::Bad.cell(format!("These values are out of date. {error}")));
    }
    detail.append(knob_values::detail(value, release));
    detail.gap().append(Topic::Knob(knob).page());

    let edit = Binding::enter(Action::EditKnob {
        name: knob.name.clone(),
        value: String::new(),
        target: EditTarget::Stage(Profile::default()),
    });
    let mut keys = vec![
        edit.footer("edit")
            .help("Type a new value for the knob, and stage it"),
    ];
    if is_managed(value) || model.staged.describe(&knob.name).is_some() {
        let reset = Binding::key('x', Action::ResetKnob(knob.name.clone()));
        keys.push(
            reset
                .footer("reset")
                .help("Unstage the knob, or stage removal from the managed file"),
        );
    }
    Selection {
        keys,
        ..detail.into()
    }
}

fn is_managed(value: &KnobValue) -> bool {
    let mut files = value
        .assignments
        .iter()
        .filter_map(|assignment| assignment.origin.file());
    files.any(|file| file.ends_with(MANAGED_FILE))
}
