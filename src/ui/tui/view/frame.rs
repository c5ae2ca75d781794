//! The lines above and below every screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use crate::diagnose::advice::Bottleneck;
use crate::diagnose::finding::Severity;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::Basis;
use crate::measure::sample::State;
use crate::os::units;
use crate::ui::report::{Tone, status};
use crate::ui::tui::app::{App, Mode, Screen};
use crate::ui::tui::dialog::Dialog;
use crate::ui::tui::keymap::{Action, Binding};
use crate::ui::tui::{dialog, keymap};

pub fn header(frame: &mut Frame, app: &App, area: Rect) {
    let staged = (app.staged.size() > 0)
        .then(|| Tone::Warning.span(format!("{} staged ", app.staged.size())));
    let source = Line::from_iter(staged.into_iter().chain([source(app)]));
    let [left, right] = Layout::horizontal([
        Constraint::Fill(1),
        Constraint::Length(source.width() as u16),
    ])
    .spacing(1)
    .areas(area);
    let (tone, verdict) = verdict(app);
    let verdict = Span::styled(
        format!(" {verdict}  "),
        tone.style().add_modifier(Modifier::BOLD),
    );
    // Whole parts are dropped from the end until it fits.
    let mut identity = app
        .metrics
        .as_ref()
        .map(status::identity)
        .unwrap_or_default();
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
        (State::Down | State::Unresponsive, _)
            if app.is_for_a_pool && app.screen == Screen::Fleet =>
        {
            (Tone::Plain, "The pool".to_owned())
        }
        (State::Down | State::Unresponsive, _) if metrics.is_remote => {
            (Tone::Bad, "NO ANSWER".to_owned())
        }
        (State::Down, _) => (Tone::Bad, "DOWN: the schedd is not running".to_owned()),
        (State::Unresponsive, Bottleneck::Unknown) => {
            (Tone::Bad, "STUCK: the schedd does not answer".to_owned())
        }
        (State::Unresponsive, _) => (Tone::Bad, format!("STUCK: {}", advice.verdict)),
        _ if gravest == Some(Severity::Critical) && advice.bottleneck == Bottleneck::None => {
            (Tone::Bad, "AT RISK: see the advice".to_owned())
        }
        _ if metrics.budget.basis == Basis::Nothing => (Tone::Plain, "Measuring".to_owned()),
        (_, Bottleneck::None) if metrics.waits.is_err() => {
            (Tone::Plain, "No trouble seen; waits unknown".to_owned())
        }
        (_, Bottleneck::None) if gravest == Some(Severity::Warning) => {
            (Tone::Warning, "OK, with warnings".to_owned())
        }
        (_, Bottleneck::None) => (Tone::Good, "OK".to_owned()),
        (_, Bottleneck::Unknown) => (
            Tone::Warning,
            "UNKNOWN: some time cannot be seen".to_owned(),
        ),
        _ => (Tone::Warning, format!("SLOW: {}", advice.verdict)),
    }
}

fn source(app: &App) -> Span<'static> {
    let clock = |seconds: f64| format!("{}:{:02}", seconds as u64 / 60, seconds as u64 % 60);
    let position = app.playhead.map(|at| {
        format!(
            " {}/{}{}",
            clock(at.elapsed),
            clock(at.length),
            if at.paused { " paused" } else { "" }
        )
    });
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
        (_, None) => Span::raw(""),
        (mode, Some(metrics)) => {
            let time = units::local_time(metrics.time)
                .split(' ')
                .next_back()
                .unwrap_or("")
                .to_owned();
            match (app.is_paused, mode) {
                (true, _) => label(&format!("PAUSED {time}")),
                (_, Mode::Remote) => label(&format!("READ-ONLY {time}")),
                _ => Tone::Faint.span(format!("live {time} ")),
            }
        }
    }
}

/// A piece of a bar, and what a click on it means.
type Piece<T> = (Line<'static>, T);

fn draw_bar<T>(frame: &mut Frame, pieces: Vec<Piece<T>>, area: Rect) {
    frame.render_widget(
        Line::from_iter(pieces.into_iter().flat_map(|(line, _)| line.spans)),
        area,
    );
}

fn piece_at<T>(pieces: Vec<Piece<T>>, column: u16) -> Option<T> {
    let mut end = 0;
    let is_hit = |(line, _): &Piece<T>| {
        end += line.width();
        end > column.into()
    };
    pieces.into_iter().find(is_hit).map(|(_, meaning)| meaning)
}

fn tab_pieces(app: &App, area: Rect) -> Vec<Piece<Screen>> {
    let (before, between) = match area.width {
        ..88 => (" ", ""),
        88..98 => (" ", " "),
        _ => ("  ", " "),
    };
    let piece = |(number, screen): (usize, Screen)| {
        let style = if screen == app.screen {
            Tone::Strong.style().add_modifier(Modifier::REVERSED)
        } else {
            Tone::Plain.style()
        };
        (
            Line::from(vec![
                before.into(),
                Tone::Faint.span(format!("{number}{between}")),
                Span::styled(format!("{screen:?}"), style),
            ]),
            screen,
        )
    };
    (1..).zip(Screen::ALL).map(piece).collect()
}

pub fn tabs(frame: &mut Frame, app: &App, area: Rect) {
    draw_bar(frame, tab_pieces(app, area), area);
}

pub fn tab_at(app: &App, area: Rect, column: u16) -> Option<Screen> {
    piece_at(tab_pieces(app, area), column)
}

fn footer_pieces(app: &App, area: Rect) -> Vec<Piece<Option<Action>>> {
    let typing = |prompt: Span<'static>, typed: &str| {
        vec![(
            Line::from(vec![prompt, Tone::Strong.span(format!("{typed}_"))]),
            None,
        )]
    };
    match &app.dialog {
        Some(Dialog::Search) => {
            return typing(
                Tone::Faint.span(" Search (enter keeps it, esc ends it): "),
                &app.search,
            );
        }
        Some(Dialog::Confirm(plan, typed)) if let Some(word) = dialog::word_for(plan) => {
            let what = match (plan.risk, plan.needs_restart) {
                (Risk::None, _) => "stop the schedd",
                (_, true) => "risk this and restart",
                (_, false) => "accept this risk",
            };
            return typing(
                Tone::Bad.span(format!(" To {what}, type {word} and enter (esc cancels): ")),
                typed,
            );
        }
        _ => {}
    }
    let piece = |binding: &Binding| {
        let line = Line::from(vec![
            Tone::Strong.span(format!(" {} ", binding.shown)),
            Tone::Faint.span(format!("{} ", binding.brief)),
        ]);
        // A stray click must not be able to say yes.
        (
            line,
            binding
                .keys
                .first()
                .map(|(_, action)| *action)
                .filter(|action| *action != Action::Accept),
        )
    };
    let mut pieces: Vec<_> = keymap::active(app)
        .filter(|binding| !binding.brief.is_empty())
        .map(piece)
        .collect();
    // Help and quit come last, and stay.
    while pieces.len() > 2
        && pieces.iter().map(|(line, _)| line.width()).sum::<usize>() > area.width.into()
    {
        pieces.remove(pieces.len() - 3);
    }
    pieces
}

pub fn footer(frame: &mut Frame, app: &App, area: Rect) {
    draw_bar(frame, footer_pieces(app, area), area);
}

pub fn key_at(app: &App, area: Rect, column: u16) -> Option<Action> {
    piece_at(footer_pieces(app, area), column).flatten()
}
