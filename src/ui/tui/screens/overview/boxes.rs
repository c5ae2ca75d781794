//! The Overview's small panels of text. One with nothing to say has an empty page.

use crate::measure::metrics::{
    ANONYMOUS_CLIENTS, LimitState, LimitUse, Metric, Metrics, Quality, catalogue,
};
use crate::measure::sample::ScheddState;
use crate::os::units;
use crate::ui::report::{Cell, Page, Tone, findings, incidents, readings};
use crate::ui::tui::action::{Action, Tab};
use crate::ui::tui::glyphs;
use crate::ui::tui::model::Model;
use crate::ui::tui::model::series::{Series, by_nearness, used_share};
use crate::ui::tui::panel::{TextPanel, WindowSize};
use crate::ui::tui::screens::users::{self, UserCost};

/// Each line of the jobs: a state with its count, and an event in two lengths with its rate.
const FLOW: [(&str, &Metric, &str, &str, &Metric); 3] = [
    (
        "idle",
        &catalogue::JOBS_IDLE,
        "submitted",
        "new",
        &catalogue::SUBMIT_RATE,
    ),
    (
        "running",
        &catalogue::JOBS_RUNNING,
        "started",
        "start",
        &catalogue::START_RATE,
    ),
    (
        "held",
        &catalogue::JOBS_HELD,
        "ended",
        "end",
        &catalogue::EXIT_RATE,
    ),
];
/// The schedd counts the commands of these among those of its users.
const NOT_USERS: [&str; 2] = [ANONYMOUS_CLIENTS, "condor"];
const MAX_USERS: usize = 20;
const MIN_TELLING_SHARE: f64 = 0.05;
const MAX_EVENTS: usize = 6;

/// Shows how many jobs there are, how fast they come and go, and the nearest limit.
pub fn jobs(model: &Model, metrics: &Metrics, size: WindowSize) -> TextPanel {
    let mut panel = TextPanel::new("Jobs", Page::default()).leading_to(Action::Show(Tab::Jobs));
    let idle = metrics.readings.get(&catalogue::JOBS_IDLE);
    if idle.value.is_none() {
        return panel;
    }
    let rates = FLOW.map(|(.., rate)| metrics.readings.get(rate));
    if idle.quality != Quality::Measured {
        panel.note = Some(readings::quality_tone(&idle).cell(idle.remark()));
    } else if metrics.schedd.state == ScheddState::Down {
        panel.note = Some(Tone::Warning.cell("as last logged"));
    } else if let Some(stale) = rates.iter().find(|rate| rate.quality == Quality::Stale) {
        panel.note = Some(Tone::Warning.cell(format!("rates {}", stale.remark())));
    }

    let figure = |metric: &Metric| {
        let reading = metrics.readings.get(metric);
        let tone = match readings::quality_tone(&reading) {
            Tone::Plain => Tone::Strong,
            other => other,
        };
        tone.cell(reading.figure(metric.unit))
    };
    let mut rows = Vec::new();
    for (state, count, event, short_event, rate) in FLOW {
        let mut row = vec![
            Tone::Faint.cell(state),
            figure(count),
            Tone::Faint.cell(event).or_shorter(short_event),
            figure(rate),
        ];
        if size > WindowSize::Small {
            row.push(glyphs::sparkline(
                model,
                &Series::of(rate),
                size.glyph_width() * 3 / 4,
            ));
        }
        rows.push(row);
    }
    panel.page.table(&[], rows);

    if let Some(limit_use) = nearest_limit(metrics) {
        panel.page.table(&[], [limit_row(model, limit_use, size)]);
    }
    panel
}

fn nearest_limit(metrics: &Metrics) -> Option<&LimitUse> {
    let is_telling = |limit_use: &&LimitUse| {
        let is_in_use = used_share(limit_use).is_some_and(|share| share > 0.0);
        is_in_use || limit_use.is_reached()
    };
    let limits = metrics.limits.iter().filter(is_telling);
    limits.max_by(|one, other| by_nearness(one, other))
}

fn limit_row(model: &Model, limit_use: &LimitUse, size: WindowSize) -> Vec<Cell> {
    let share = used_share(limit_use).unwrap_or(1.0);
    let series = Series::Limit(limit_use.limit.name);
    let (tone, figure) = match limit_use.state {
        LimitState::Reached => (Tone::Bad, "reached".to_owned()),
        _ => (
            series.tone(share, &model.settings.thresholds),
            format!("{} used", units::percent(share)),
        ),
    };
    vec![
        Tone::Faint
            .cell(format!("limit: {}", limit_use.limit.setting()))
            .or_shorter(limit_use.limit.setting()),
        tone.cell(format!(
            "{} {figure}",
            glyphs::gauge(share, size.glyph_width() * 3 / 4)
        ))
        .or_shorter(figure),
    ]
}

/// Lists the users, the costliest first. A small window has a line of words for each.
pub fn users(model: &Model, metrics: &Metrics, size: WindowSize) -> TextPanel {
    let mut costs = users::costs(metrics);
    costs.retain(|cost| cost.is_noticeable() && !NOT_USERS.contains(&cost.name.as_str()));
    costs.truncate(MAX_USERS);

    let mut page = Page::default();
    if size == WindowSize::Small {
        for cost in &costs {
            page.table(&[], [user_in_words(model, cost)]);
        }
    } else if !costs.is_empty() {
        let rows = costs.iter().map(|cost| user_row(model, cost, size));
        // Without the schedd's count of each user's commands, the share is only that of the waits.
        let share_title = if metrics.users.is_ok() {
            "time"
        } else {
            "waits"
        };
        page.table(&["user", share_title, "submit", "jobs"], rows);
    }
    TextPanel::new("Costliest users", page).leading_to(Action::ShowList(Tab::Time, "Users"))
}

fn tone_of(model: &Model, cost: &UserCost) -> Tone {
    let series = Series::User(cost.name.clone());
    match series.tone(cost.waits.unwrap_or(0.0), &model.settings.thresholds) {
        Tone::Good => Tone::Plain,
        other => other,
    }
}

fn user_row(model: &Model, cost: &UserCost, size: WindowSize) -> Vec<Cell> {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    vec![
        cost.name.as_str().into(),
        tone_of(model, cost).cell(or_dash(cost.share().map(units::percent))),
        or_dash(cost.submits.map(|runs| units::seconds(runs.p50))).into(),
        or_dash(cost.jobs.map(units::number)).into(),
        glyphs::sparkline(
            model,
            &Series::JobsOf(cost.name.clone()),
            size.glyph_width() * 3 / 4,
        ),
    ]
}

/// Gives a user's name, and the most telling of the user's figures.
fn user_in_words(model: &Model, cost: &UserCost) -> Vec<Cell> {
    let share = cost.share().unwrap_or(0.0);
    let queries = cost.queries.map_or(0, |runs| runs.count);
    let jobs = cost.jobs.unwrap_or(0.0) as usize;
    let submits = cost.submits.map_or(0, |runs| runs.count);
    let of_the_time = format!("{} of the time", units::percent(share));

    let figure = if share >= MIN_TELLING_SHARE {
        of_the_time
    } else if queries > 1 {
        format!("{queries} queries")
    } else if jobs > 0 {
        units::count(jobs, "job")
    } else if submits > 0 {
        units::count(submits, "submit")
    } else {
        of_the_time
    };
    vec![
        cost.name.as_str().into(),
        tone_of(model, cost)
            .cell(&figure)
            .or_shorter(figure.trim_end_matches(" of the time")),
    ]
}

/// Lists the last incidents and changes up to the cursor, the newest first.
pub fn lately(model: &Model) -> TextPanel {
    let mut events: Vec<(f64, Cell, String)> = Vec::new();
    for incident in model.measurements.incidents() {
        let trouble = &incident.trouble;
        let what =
            findings::severity_tone(trouble.severity).cell(incidents::kind_in_words(trouble.kind));
        events.push((incident.range.start, what, trouble.summary.clone()));
    }
    for entry in model
        .changes
        .entries
        .iter()
        .filter(|entry| entry.took_effect())
    {
        events.push((
            entry.time.seconds(),
            Tone::Accent.cell("changed"),
            entry.action.clone(),
        ));
    }
    for seen in model.other_changes() {
        events.push((
            seen.time,
            Tone::Accent.cell("changed"),
            seen.change.to_string(),
        ));
    }
    events.retain(|(time, ..)| Some(*time) <= model.time());
    events.sort_by(|(one, ..), (other, ..)| other.total_cmp(one));

    let mut page = Page::default();
    if !events.is_empty() {
        let row = |(time, what, text): (f64, Cell, String)| {
            vec![
                Tone::Faint.cell(units::format_time(time, "%b %d %H:%M")),
                what,
                text.into(),
            ]
        };
        page.table(&[], events.into_iter().take(MAX_EVENTS).map(row));
    }
    TextPanel::new("Lately", page).leading_to(Action::Show(Tab::History))
}
