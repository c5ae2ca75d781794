//! What the jobs are doing, and how much of each limit they use.

use ratatui::layout::Rect;

use super::parts::{self, Glyphs, number_field, why_empty};
use super::{Content, Screen, users};
use crate::htcondor::hold_reason;
use crate::htcondor::queue_log::jobs::JobGroup;
use crate::measure::metrics::{LimitUse, Metrics, catalogue};
use crate::measure::sample::JobBreakdown;
use crate::os::units::Unit;
use crate::tune::profile::Profile;
use crate::ui::report::{Page, Tone, findings, jobs};
use crate::ui::tui::action::{Action, Binding, EditTarget};
use crate::ui::tui::model::series::{Series, by_nearness, used_share};
use crate::ui::tui::model::{Model, profile_of};
use crate::ui::tui::panel::{Panel, WindowSize};
use crate::ui::tui::table::{Field, Row, Selection, Table};

pub struct Jobs;

impl Screen for Jobs {
    fn content<'a>(&'a self, model: &'a Model, body: Rect) -> Content<'a> {
        let Some(metrics) = model.metrics() else {
            return parts::no_figures(model);
        };
        let glyphs = Glyphs {
            model,
            size: WindowSize::of(body),
        };

        let mut charted = vec![&catalogue::JOBS_IDLE, &catalogue::JOBS_RUNNING];
        if glyphs.size == WindowSize::Large {
            charted.extend([&catalogue::SUBMIT_RATE, &catalogue::EXIT_RATE]);
        }
        let mut flow = jobs::flow(metrics);
        flow.gap().append(jobs::failed_runs(metrics));
        Content::Lists {
            charts: charted
                .into_iter()
                .map(Series::of)
                .map(Panel::Chart)
                .collect(),
            tables: vec![
                limits(glyphs, metrics),
                by_user(glyphs, metrics),
                holds(metrics),
            ],
            screen: flow.into(),
        }
    }

    fn help(&self) -> Page {
        Page::from_text(
            "A limit is near from 80% on. It is reached when jobs wait or submits are refused \
             because of it, and the keys then act on the advice for it. Root sees true counts from \
             the queue log. A ~ marks the schedd's own count, which can be minutes old.",
        )
    }
}

fn limits<'a>(glyphs: Glyphs<'a>, metrics: &'a Metrics) -> Table<'a> {
    let titles = ["limit", "used", "", "state", "", "user"];
    let mut table = Table::new("Limits", &titles, "No limit is set that can be measured.");
    let mut nearest_first: Vec<&LimitUse> = metrics.limits.iter().collect();
    nearest_first.sort_by(|one, other| by_nearness(other, one));
    for limit_use in nearest_first {
        let series = Series::Limit(limit_use.limit.name);
        let share = used_share(limit_use);
        let fields = vec![
            limit_use.limit.setting().into(),
            Field::sorted_by(jobs::limit_figures(limit_use), share),
            glyphs.gauge(&series, share),
            Field::sorted_by(
                jobs::limit_state(limit_use),
                f64::from(limit_use.state as u8),
            ),
            glyphs.sparkline(&series),
            limit_use.user.as_deref().unwrap_or_default().into(),
        ];
        let select = move || limit_selection(glyphs.model, limit_use);
        table
            .rows
            .push(Row::new(limit_use.limit.name, fields, select));
    }
    table
}

fn limit_selection(model: &Model, limit_use: &LimitUse) -> Selection {
    let limit = limit_use.limit;
    let mut selection = Selection::default();
    if used_share(limit_use).is_some() {
        selection.series = Some(Series::Limit(limit.name));
    }

    let findings = model.findings();
    let advice = findings
        .iter()
        .find(|finding| finding.subject.knob.as_deref() == Some(limit.setting()));
    if let Some(finding) = advice {
        selection.detail = findings::detail(finding);
        selection.profile = profile_of(finding, &finding.remedy);
    } else {
        let lead = Tone::Strong.cell(format!("{}: ", limit.setting()));
        let text = format!("{}. It protects {}.", limit.label, limit.protects);
        selection.detail.item(lead, text).text(limit.effect);
    }

    if let Some(knob) = limit.knob {
        let edit = Binding::enter(Action::EditKnob {
            name: knob.as_str().to_owned(),
            value: String::new(),
            target: EditTarget::Stage(Profile::default()),
        });
        selection.keys.push(
            edit.footer("edit")
                .help("Type a new value for the limit, and stage it"),
        );
    }
    selection
}

fn by_user<'a>(glyphs: Glyphs<'a>, metrics: &'a Metrics) -> Table<'a> {
    let mut titles = vec!["user"];
    titles.extend(jobs::STATES.map(|(name, _)| name));
    titles.push("");
    let if_empty = why_empty(&metrics.jobs.breakdown, "The queue is empty.");
    let mut table = Table::new("Users", &titles, if_empty);
    let Ok(breakdown) = &metrics.jobs.breakdown else {
        return table;
    };

    for (user, _) in breakdown.users_in(JobGroup::Queued) {
        let series = Series::JobsOf(user.to_owned());
        let count = |group| number_field(Some(breakdown.jobs_of(user, group) as f64), Unit::Count);
        let mut fields = vec![user.into()];
        fields.extend(jobs::STATES.map(|(_, group)| count(group)));
        fields.push(glyphs.sparkline(&series));
        let select = move || users::selection(glyphs.model, user, series.clone());
        table.rows.push(Row::new(user, fields, select));
    }
    table
}

fn holds(metrics: &Metrics) -> Table<'_> {
    let if_empty = why_empty(&metrics.jobs.breakdown, "No job is held.");
    let mut table = Table::new("Held", &["why held", "jobs", "code"], if_empty);
    for (code, jobs) in metrics.jobs.breakdown.iter().flat_map(JobBreakdown::holds) {
        let fields = vec![
            hold_reason::describe(code).into(),
            number_field(Some(jobs as f64), Unit::Count),
            number_field(Some(code.into()), Unit::Count),
        ];
        table.rows.push(Row::new(code, fields, move || {
            let command =
                format!("condor_q -allusers -hold -constraint 'HoldReasonCode == {code}'");
            Page::from_text(format!("To list these jobs, run `{command}`.")).into()
        }));
    }
    table
}
