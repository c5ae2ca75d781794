//! The lines above and below every screen.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Modifier,
    text::{Line, Span},
};

use crate::{
    advice::Bottleneck,
    finding::Severity,
    knob::Risk,
    metrics::catalogue as metric,
    report::{Tone, status},
    sample::State,
    tui::{
        app::{App, Dialog, Mode, Screen},
        keymap::BINDINGS,
    },
    units,
};

pub fn header(frame: &mut Frame, app: &App, area: Rect) {
    let source = source(app);
    let [left, right] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(source.width() as u16)]).spacing(1).areas(area);
    let (tone, verdict) = verdict(app);
    let verdict = Span::styled(format!(" {verdict}  "), tone.style().add_modifier(Modifier::BOLD));
    // Whole parts are dropped from the end until it fits.
    let mut identity = app.metrics.as_ref().map(status::identity).unwrap_or_default();
    while verdict.width() + identity.len() > left.width.into() && !identity.is_empty() {
        identity.truncate(identity.rfind(", ").unwrap_or(0));
    }
    frame.render_widget(Line::from(vec![verdict, Tone::Plain.span(identity)]), left);
    frame.render_widget(source, right);
}

fn verdict(app: &App) -> (Tone, String) {
    let (Some(metrics), Some(advice)) = (&app.metrics, &app.advice) else {
        return (Tone::Plain, "condor-tune".to_owned());
    };
    let gravest = app.findings().first().map(|finding| finding.severity);
    match (metrics.schedd.state, advice.bottleneck) {
        (State::Down, _) => (Tone::Bad, "DOWN: the schedd is not running".to_owned()),
        (State::Unresponsive, Bottleneck::Unknown) => (Tone::Bad, "STUCK: the schedd does not answer".to_owned()),
        (State::Unresponsive, cause) => (Tone::Bad, format!("STUCK: {}", cause.describe())),
        _ if gravest == Some(Severity::Critical) && advice.bottleneck == Bottleneck::None => {
            (Tone::Bad, "AT RISK: see the advice".to_owned())
        }
        _ if metrics.readings.current(&metric::DUTY_CYCLE).is_none() => (Tone::Plain, "Measuring".to_owned()),
        (_, Bottleneck::None) if gravest == Some(Severity::Warning) => (Tone::Warning, "OK, with warnings".to_owned()),
        (_, Bottleneck::None) => (Tone::Good, "OK".to_owned()),
        (_, cause) => (Tone::Warning, format!("SLOW: {}", cause.describe())),
    }
}

fn source(app: &App) -> Span<'static> {
    let clock = |seconds: f64| format!("{}:{:02}", seconds as u64 / 60, seconds as u64 % 60);
    let position = app
        .playhead
        .map(|at| format!(" {}/{}{}", clock(at.elapsed), clock(at.length), if at.paused { " paused" } else { "" }));
    let label = |kind: &str| {
        Span::styled(
            format!(" {kind}{} ", position.as_deref().unwrap_or("")),
            Tone::Warning.style().add_modifier(Modifier::REVERSED),
        )
    };
    match (app.mode, &app.metrics) {
        (Mode::Demo, _) => label("DEMO RECORDING"),
        (Mode::Replay, _) => label("RECORDING"),
        (Mode::Offline, _) => label("OFFLINE"),
        (Mode::Live, Some(metrics)) => {
            Tone::Faint.span(format!("live {} ", units::local_time(metrics.time).split(' ').next_back().unwrap_or("")))
        }
        (Mode::Live, None) => Span::raw(""),
    }
}

pub fn tabs(frame: &mut Frame, app: &App, area: Rect) {
    let tabs = (1..).zip(Screen::ALL).flat_map(|(number, screen)| {
        let style = if screen == app.screen {
            Tone::Strong.style().add_modifier(Modifier::REVERSED)
        } else {
            Tone::Plain.style()
        };
        [Span::raw(if area.width >= 90 { "  " } else { " " }), Span::styled(format!("{number} {screen:?}"), style)]
    });
    frame.render_widget(Line::from_iter(tabs), area);
}

pub fn footer(frame: &mut Frame, app: &App, area: Rect) {
    let keys: Vec<(&str, &str)> = match &app.dialog {
        None => BINDINGS
            .iter()
            .filter(|binding| !binding.brief.is_empty() && (binding.applies)(app))
            .map(|binding| (binding.shown, binding.brief))
            .collect(),
        Some(Dialog::Working(_)) => vec![("q", "quit")],
        Some(Dialog::Confirm(plan, _)) if plan.risk == Risk::None => {
            vec![("y", "go ahead"), ("n", "cancel"), ("↑↓", "scroll")]
        }
        Some(Dialog::Confirm(plan, typed)) => {
            let prompt = Tone::Bad.span(format!(" To accept this risk, type {} and enter (esc cancels): ", plan.risk));
            return frame.render_widget(Line::from(vec![prompt, Tone::Strong.span(format!("{typed}_"))]), area);
        }
        Some(Dialog::Export { .. }) if app.mode != Mode::Replay => {
            vec![("w", "write to a file"), ("esc", "close"), ("↑↓", "scroll")]
        }
        Some(_) => vec![("esc", "close"), ("↑↓", "scroll")],
    };
    let spans = keys
        .into_iter()
        .flat_map(|(key, what)| [Tone::Strong.span(format!(" {key} ")), Tone::Faint.span(format!("{what}  "))]);
    frame.render_widget(Line::from_iter(spans), area);
}
