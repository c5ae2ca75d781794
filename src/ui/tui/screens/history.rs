//! Incidents, past changes, and the schedd's own earlier figures.

use ratatui::layout::Rect;

use super::parts::{number_field, time_field};
use super::{Content, Screen};
use crate::diagnose::incident::{Incident, TimedChange};
use crate::os::units;
use crate::os::units::Unit;
use crate::tune::change::HistoryEntry;
use crate::ui::report::{ONLY_ON_THE_SCHEDDS_HOST, Page, Tone, changes, findings, incidents, risk};
use crate::ui::tui::action::{Action, Binding, Place, ReportSubject, Scope};
use crate::ui::tui::model::series::Series;
use crate::ui::tui::model::{Mode, Model, best_time_of};
use crate::ui::tui::panel::Panel;
use crate::ui::tui::table::{Field, Row, Selection, Table};

pub struct History;

impl Screen for History {
    fn content<'a>(&'a self, model: &'a Model, _body: Rect) -> Content<'a> {
        let mut charts = Vec::new();
        if model.time().is_some() {
            charts.push(Panel::Chart(Series::Budget));
        }
        let mut screen = Selection::default();
        if let Some(error) = &model.changes.error {
            screen.detail.text(Tone::Warning.cell(error));
        }
        Content::Lists {
            charts,
            tables: vec![
                incident_table(model),
                change_table(model),
                earlier_table(model),
            ],
            screen,
        }
    }

    fn help(&self) -> Page {
        Page::from_text(
            "The incidents come from the store or the recording, and from what the dashboard has \
             seen. Changes has those that condor-tune made, and others that the running schedd was \
             seen to make. Earlier has the figures that the schedd recorded about itself.",
        )
    }
}

fn incident_table(model: &Model) -> Table<'_> {
    let if_empty = match model.known_range() {
        _ if model.measurements.lacks_the_past() => {
            "The recorded time has not been searched yet.".to_owned()
        }
        Some(range) => format!(
            "None has been seen since {}.",
            units::local_time(range.start)
        ),
        None => "Nothing has been measured.".to_owned(),
    };
    let mut table = Table::new(
        "Incidents",
        &["from", "lasted", "schedd", "cause"],
        if_empty,
    );
    table.rows = model
        .measurements
        .incidents()
        .rev()
        .map(incident_row)
        .collect();
    table
}

fn incident_row(incident: &Incident) -> Row<'_> {
    let trouble = &incident.trouble;
    let range = incident.range;
    let fields = vec![
        time_field(range.start),
        Field::figure(units::age(range.seconds()), range.seconds()),
        findings::severity_tone(trouble.severity)
            .cell(incidents::kind_in_words(trouble.kind))
            .into(),
        trouble.summary.as_str().into(),
    ];
    Row::new(range.start, fields, move || {
        let mut detail = Page::from_text(Tone::Strong.cell(incidents::title(incident)));
        detail.append(incidents::detail(incident, ""));
        let go = Binding::enter(Action::GoTo(
            best_time_of(incident),
            Some(Place::Waits(Scope::Incident)),
        ));
        let report = Binding::key('r', Action::Report(ReportSubject::Incident(range.start)));
        Selection {
            keys: vec![
                go.footer("go there")
                    .help("Go to that time, and show its users, mounts and files"),
                report
                    .footer("report")
                    .help("Write a report on this incident"),
            ],
            ..detail.into()
        }
    })
}

fn change_table(model: &Model) -> Table<'_> {
    let if_empty = match &model.changes.error {
        Some(_) => "The history of changes cannot be read.",
        None if model.mode == Mode::Remote => ONLY_ON_THE_SCHEDDS_HOST,
        None if model.mode == Mode::Replay => "No change was seen in the recording.",
        None => "This account has made no changes.",
    };
    let mut rows = Vec::new();
    for entry in &model.changes.entries {
        rows.push((entry.time.seconds(), entry_row(model, entry)));
    }
    rows.extend(
        model
            .other_changes()
            .map(|seen| (seen.time, seen_row(seen))),
    );
    rows.sort_by(|(one, _), (other, _)| other.total_cmp(one));

    let mut table = Table::new("Changes", &["time", "change", "by", "risk"], if_empty);
    table.rows = rows.into_iter().map(|(_, row)| row).collect();
    table
}

fn entry_row<'a>(model: &'a Model, entry: &'a HistoryEntry) -> Row<'a> {
    let fields = vec![
        time_field(entry.time.seconds()),
        format!("{}: {}", entry.id, entry.action).into(),
        entry.user.as_str().into(),
        risk::in_brief(entry.risk).into(),
    ];
    Row::new(entry.id, fields, move || {
        let mut selection = Selection::from(changes::history([(entry, None)].into_iter()));
        if let Some(gain) = model.changes.gains.get(&entry.id) {
            selection.detail.gap().append(gain.clone());
        }
        if model.mode == Mode::Live {
            if entry.took_effect() {
                let measure = Binding::enter(Action::MeasureGain(entry.id));
                selection.keys.push(
                    measure
                        .footer("before and after")
                        .help("Compare the figures before and after this change"),
                );
            }
            let report = Binding::key('r', Action::Report(ReportSubject::Change(entry.id)));
            selection.keys.push(
                report
                    .footer("report")
                    .help("Write a report on this change"),
            );
        }
        selection
    })
}

fn seen_row(seen: &TimedChange) -> Row<'_> {
    let fields = vec![time_field(seen.time), seen.change.to_string().into()];
    Row::new(
        format!("{} {}", seen.time, seen.change.knob),
        fields,
        || {
            let mut detail = Page::from_text(Tone::Strong.cell(seen.change.to_string()));
            detail.text(format!(
                "The running schedd was first seen with this value at {}.",
                units::local_time(seen.time)
            ));
            let go = Binding::enter(Action::GoTo(seen.time, None));
            Selection {
                keys: vec![
                    go.footer("go there")
                        .help("Put the time cursor on this change"),
                ],
                ..detail.into()
            }
        },
    )
}

fn earlier_table(model: &Model) -> Table<'_> {
    let titles = ["until", "over", "fsyncs", "latency", "duty", "submits"];
    let if_empty = "There are no records. From 24.9.2 on, the schedd writes one every 15 minutes.";
    let mut table = Table::new("Earlier", &titles, if_empty);
    for period in model.earlier.iter().rev() {
        let fields = vec![
            time_field(period.end),
            Field::figure(units::age(period.seconds), period.seconds),
            number_field(period.fsync_rate, Unit::PerSecond),
            number_field(period.fsync_latency, Unit::Seconds),
            number_field(period.duty_cycle, Unit::Ratio),
            number_field(period.submit_rate, Unit::PerSecond),
        ];
        let about = || Page::from_text("The schedd recorded these figures about itself.").into();
        table.rows.push(Row::new(period.end, fields, about));
    }
    table
}
