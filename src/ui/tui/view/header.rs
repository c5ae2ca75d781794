//! The first line: the verdict, the schedd's name, and where the figures come from.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use crate::diagnose::advice::{Advice, Bottleneck};
use crate::diagnose::finding::Severity;
use crate::diagnose::incident::Incident;
use crate::measure::metrics::{BudgetBasis, Metrics};
use crate::measure::sample::ScheddState;
use crate::os::clock::TimeRange;
use crate::os::units;
use crate::ui::report::{Tone, incidents, status};
use crate::ui::tui::app::{App, AppMode, Purpose};
use crate::ui::tui::screen::Screen;

/// For this long after an incident, the verdict mentions it.
const RECENT_INCIDENT_SECONDS: f64 = 15.0 * units::MINUTE;

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    let mut right = Line::default();
    if !app.staged.is_empty() {
        right.push_span(Tone::Warning.span(format!("{} staged ", app.staged.len())));
    }
    right.push_span(data_source(app));

    let widths = [
        Constraint::Fill(1),
        Constraint::Length(right.width() as u16),
    ];
    let [left_area, right_area] = Layout::horizontal(widths).spacing(1).areas(area);

    let verdict = verdict(app);
    let room = usize::from(left_area.width).saturating_sub(verdict.width());
    let identity = Tone::Plain.span(identity(app, room));
    frame.render_widget(Line::from(vec![verdict, identity]), left_area);
    frame.render_widget(right, right_area);
}

/// Names the schedd. Whole parts are dropped from the end until the text fits.
fn identity(app: &App, width: usize) -> String {
    let mut identity = app.metrics().map(status::identity).unwrap_or_default();
    while identity.len() > width {
        identity.truncate(identity.rfind(", ").unwrap_or(0));
    }
    identity
}

fn headline(tone: Tone, text: &str) -> Span<'static> {
    Span::styled(
        format!(" {text}  "),
        tone.style().add_modifier(Modifier::BOLD),
    )
}

/// Says in a few words whether the schedd is healthy, and if not, why.
fn verdict(app: &App) -> Span<'static> {
    if let Some(metrics) = app.metrics()
        && let Some(advice) = &app.measurements.advice
    {
        if metrics.schedd.state == ScheddState::Ok {
            return verdict_when_answering(app, metrics, advice);
        }
        return verdict_when_silent(app, metrics, advice);
    }
    headline(Tone::Plain, "condor-tune")
}

fn verdict_when_silent(app: &App, metrics: &Metrics, advice: &Advice) -> Span<'static> {
    if app.purpose == Purpose::Pool && app.screen == Screen::Fleet {
        headline(Tone::Plain, "The pool")
    } else if metrics.is_remote {
        headline(Tone::Bad, "NO ANSWER")
    } else if metrics.schedd.state == ScheddState::Down {
        headline(Tone::Bad, "DOWN: the schedd is not running")
    } else if advice.bottleneck == Bottleneck::Unknown {
        headline(Tone::Bad, "STUCK: the schedd does not answer")
    } else {
        headline(Tone::Bad, &format!("STUCK: {}", advice.verdict))
    }
}

/// Gives the verdict on a schedd that answers. It says OK only if the waits were seen.
fn verdict_when_answering(app: &App, metrics: &Metrics, advice: &Advice) -> Span<'static> {
    let worst = app.findings().first().map(|finding| finding.severity);
    let has_bottleneck = advice.bottleneck != Bottleneck::None;

    if worst == Some(Severity::Critical) && !has_bottleneck {
        headline(Tone::Bad, "AT RISK: see the advice")
    } else if metrics.budget.basis == BudgetBasis::Nothing {
        headline(Tone::Plain, "Measuring")
    } else if advice.bottleneck == Bottleneck::Unknown {
        headline(Tone::Warning, "UNKNOWN: some time is unexplained")
    } else if has_bottleneck {
        headline(Tone::Warning, &format!("SLOW: {}", advice.verdict))
    } else if metrics.waits.is_err() {
        headline(Tone::Plain, "No trouble seen; waits unknown")
    } else if let Some(incident) = recent_incident(app, metrics.time) {
        let kind = incidents::kind_in_words(incident.trouble.kind);
        let start = units::format_time(incident.range.start, "%H:%M");
        headline(Tone::Warning, &format!("OK now, but {kind} at {start}"))
    } else if worst == Some(Severity::Warning) {
        headline(Tone::Warning, "OK, with warnings")
    } else {
        headline(Tone::Good, "OK")
    }
}

fn recent_incident(app: &App, now: f64) -> Option<&Incident> {
    let recent = TimeRange::new(now - RECENT_INCIDENT_SECONDS, now);
    let incidents = &app.measurements.incidents;
    incidents
        .iter()
        .rfind(|incident| recent.contains(incident.range.end))
}

/// Says where the figures come from. Anything but this host's schedd as it is now stands out.
fn data_source(app: &App) -> Span<'static> {
    match app.mode {
        AppMode::Demo => badge(&format!(
            "DEMO RECORDING{}",
            replay_position(app, "%H:%M:%S")
        )),
        AppMode::Replay => badge(&format!(
            "RECORDING{}",
            replay_position(app, "%b %d %H:%M:%S")
        )),
        AppMode::Offline => badge("OFFLINE"),
        AppMode::Live | AppMode::Remote => live_source(app),
    }
}

fn live_source(app: &App) -> Span<'static> {
    let Some(metrics) = app.metrics() else {
        return Span::raw("");
    };

    let time = units::time_of_day(metrics.time);
    if app.measurements.is_paused {
        badge(&format!("PAUSED {time}"))
    } else if app.mode == AppMode::Remote {
        badge(&format!("READ-ONLY {time}"))
    } else {
        Tone::Faint.span(format!("live {time} "))
    }
}

fn badge(text: &str) -> Span<'static> {
    let style = Tone::Warning.style().add_modifier(Modifier::REVERSED);
    Span::styled(format!(" {text} "), style)
}

/// Says where a replay is, as in " Mar 01 03:00:10 paused".
fn replay_position(app: &App, pattern: &str) -> String {
    let Some(position) = app.replay_position else {
        return String::new();
    };
    let paused = if position.is_paused { " paused" } else { "" };
    format!(" {}{paused}", units::format_time(position.time, pattern))
}
