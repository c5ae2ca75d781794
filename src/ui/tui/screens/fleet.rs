//! The pool's schedds, and the selected one's figures.

use ratatui::layout::Rect;

use super::{Content, Screen};
use crate::measure::fleet::{DEFAULT_MAX_QUERIED, FleetSchedd};
use crate::os::units;
use crate::ui::report::{Page, Tone, fleet};
use crate::ui::tui::action::{Action, Binding};
use crate::ui::tui::model::Model;
use crate::ui::tui::table::{Field, Row, Selection, Table};

pub struct Fleet;

impl Screen for Fleet {
    fn content<'a>(&'a self, model: &'a Model, _body: Rect) -> Content<'a> {
        let if_empty = match &model.fleet.members {
            Some(Ok(_)) => "The collector knows no schedd.",
            Some(Err(reason)) => reason,
            None if model.has_pool() => "Asking the collector...",
            None => {
                let text = "There is no collector to query. Run condor-tune on a live schedd, or \
                            add --pool HOST.";
                return Content::Message(Page::from_text(text));
            }
        };
        let mut table = Table::new("Schedds", &fleet::TITLES, if_empty);
        let members = model.fleet.members.iter().flatten().flatten();
        table.rows = members.map(|member| row(model, member)).collect();

        let legend = "~ is a mean or a count, and * is from the collector.";
        let mut screen = Selection::from(Page::from_text(
            Tone::Faint.cell(format!("{} {legend}", when_asked(model))),
        ));
        if model.has_pool() {
            screen.keys.push(
                Binding::key('r', Action::RefreshFleet)
                    .footer("refresh")
                    .help("Ask the pool again"),
            );
        }
        Content::Lists {
            charts: Vec::new(),
            tables: vec![table],
            screen,
        }
    }

    fn help(&self) -> Page {
        Page::from_text(format!(
            "Every schedd that the collector knows is listed, the worst first. The \
             {DEFAULT_MAX_QUERIED} that look worst are asked directly, every 30 s while this screen \
             is open. \"Duty\" is the share of its time in which a schedd is busy. {} The pool's \
             past is not recorded, so this screen does not follow the time cursor.",
            fleet::LEGEND
        ))
    }
}

fn row<'a>(model: &Model, member: &'a FleetSchedd) -> Row<'a> {
    let figures = &member.metrics;
    let readings = [
        &figures.duty_cycle,
        &figures.fsync_rate,
        &figures.fsync_latency,
        &figures.jobs_queued,
        &figures.jobs_idle,
    ];
    let mut texts = fleet::row(member, &model.settings.thresholds);
    let numbers = texts.split_off(texts.len() - readings.len());

    let mut fields: Vec<Field> = texts.into_iter().map(Field::from).collect();
    for (cell, reading) in numbers.into_iter().zip(readings) {
        fields.push(Field::sorted_by(cell, reading.value));
    }
    Row::new(&member.name, fields, || {
        let open = Binding::enter(Action::StartVisit(member.name.clone()));
        Selection {
            keys: vec![
                open.footer("open")
                    .help("Open the selected schedd, read-only"),
            ],
            ..fleet::detail(member).into()
        }
    })
}

fn when_asked(model: &Model) -> String {
    if model.fleet.is_asking {
        return "Asking now...".to_owned();
    }
    let seconds = model
        .latest_time()
        .map_or(0.0, |now| now - model.fleet.asked_at);
    let age = units::age(seconds);
    if model.cursor.held.is_some() {
        return format!("Asked {age} ago, and not at the cursor's time.");
    }
    format!("Asked {age} ago.")
}
