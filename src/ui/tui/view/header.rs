//! The first line: the verdict with its culprit and since when, and the schedd's name.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::diagnose::advice::{Bottleneck, Trouble};
use crate::diagnose::finding::{Severity, Subject};
use crate::diagnose::incident::Incident;
use crate::measure::metrics::BudgetBasis;
use crate::measure::sample::ScheddState;
use crate::os::clock::TimeRange;
use crate::os::units;
use crate::ui::report::{Tone, status};
use crate::ui::tui::action::Tab;
use crate::ui::tui::app::App;
use crate::ui::tui::model::measurements::Moment;
use crate::ui::tui::model::{Model, Purpose};

/// For this long after an incident, the verdict mentions it.
const RECENT_INCIDENT_SECONDS: f64 = 15.0 * units::MINUTE;

/// Whether the schedd is healthy in one word, and then why.
struct Verdict {
    tone: Tone,
    word: &'static str,
    reason: String,
}

impl Verdict {
    fn new(tone: Tone, word: &'static str, reason: impl Into<String>) -> Self {
        Self {
            tone,
            word,
            reason: reason.into(),
        }
    }
}

pub fn draw(frame: &mut Frame, app: &App, area: Rect) {
    let model = &app.model;
    let verdict = verdict(app);
    let mut left = Line::from(vec![
        verdict
            .tone
            .span(format!(" {} ", verdict.word))
            .bold()
            .reversed(),
        verdict.tone.span(format!(" {}", verdict.reason)).bold(),
    ]);

    let mut right = Line::default().right_aligned();
    if !model.staged.is_empty() {
        right.push_span(Tone::Warning.span(format!(" {} staged ", model.staged.len())));
    }
    if verdict.tone != Tone::Good
        && let Some(trouble) = model.moment().and_then(|moment| moment.trouble.as_ref())
    {
        let since = since(model, trouble);
        let room = usize::from(area.width).saturating_sub(left.width() + right.width());
        left.push_span(Tone::Plain.span(culprit_and_time(&trouble.subject, since, room)));
    }
    let room = usize::from(area.width).saturating_sub(left.width() + right.width() + 3);
    right.push_span(Tone::Faint.span(format!("{} ", identity(model, room))));

    frame.render_widget(left, area);
    frame.render_widget(right, area);
}

fn since(model: &Model, trouble: &Trouble) -> Option<String> {
    let now = model.time()?;
    let mut spells = model.measurements.spells();
    let start = spells
        .rfind(|spell| spell.explains(trouble, now))?
        .range
        .start;
    let is_today = now - start < units::DAY / 2.0;
    let time = units::format_time(start, if is_today { "%H:%M" } else { "%b %d" });
    // Trouble that was there when the samples began may be much older.
    let is_from_the_start = model
        .known_range()
        .is_some_and(|known| start - known.start < 10.0);
    let at_least = if is_from_the_start { "at least " } else { "" };
    Some(format!(" since {at_least}{time}"))
}

/// Names who and what is behind a trouble, as far as that fits beside the time.
fn culprit_and_time(subject: &Subject, since: Option<String>, width: usize) -> String {
    let since = since.unwrap_or_default();
    let what = subject
        .mount
        .as_ref()
        .or(subject.process.as_ref())
        .or(subject.knob.as_ref());
    let mut names: Vec<&str> = subject
        .user
        .iter()
        .chain(what)
        .map(String::as_str)
        .collect();
    while !names.is_empty() {
        let text = format!(" ({}){since}", names.join(", "));
        if text.len() <= width {
            return text;
        }
        names.pop();
    }
    since
}

/// Names the schedd. Whole parts are dropped from the end until the text fits.
fn identity(model: &Model, width: usize) -> String {
    let mut identity = model.metrics().map(status::identity).unwrap_or_default();
    while identity.len() > width {
        identity.truncate(identity.rfind(", ").unwrap_or(0));
    }
    identity
}

fn verdict(app: &App) -> Verdict {
    let model = &app.model;
    let Some(moment) = model.moment() else {
        return Verdict::new(Tone::Plain, "condor-tune", "");
    };
    if moment.metrics.schedd.state == ScheddState::Ok {
        verdict_when_answering(model, moment)
    } else if model.purpose == Purpose::Pool && app.navigation.tab == Tab::Fleet {
        Verdict::new(Tone::Plain, "The pool", "")
    } else {
        verdict_when_silent(moment)
    }
}

fn verdict_when_silent(
    Moment {
        metrics, advice, ..
    }: &Moment,
) -> Verdict {
    if metrics.is_remote {
        Verdict::new(Tone::Bad, "NO ANSWER", "")
    } else if metrics.schedd.state == ScheddState::Down {
        Verdict::new(Tone::Bad, "DOWN", "the schedd is not running")
    } else if advice.bottleneck == Bottleneck::Unknown {
        Verdict::new(Tone::Bad, "STUCK", "the schedd does not answer")
    } else {
        Verdict::new(Tone::Bad, "STUCK", advice.verdict)
    }
}

/// Gives the verdict on a schedd that answers. It says OK only if the waits were seen.
fn verdict_when_answering(
    model: &Model,
    Moment {
        metrics, advice, ..
    }: &Moment,
) -> Verdict {
    let worst = model.findings().first().map(|finding| finding.severity);
    let has_bottleneck = advice.bottleneck != Bottleneck::None;

    if worst == Some(Severity::Critical) && !has_bottleneck {
        Verdict::new(Tone::Bad, "AT RISK", "see what to do")
    } else if metrics.budget.basis == BudgetBasis::Nothing {
        Verdict::new(Tone::Plain, "Measuring", "")
    } else if advice.bottleneck == Bottleneck::Unknown {
        Verdict::new(Tone::Warning, "UNKNOWN", "some time is unexplained")
    } else if advice.bottleneck.keeps_jobs_waiting() {
        Verdict::new(Tone::Warning, "JOBS WAIT", advice.verdict)
    } else if has_bottleneck {
        Verdict::new(Tone::Warning, "SLOW", advice.verdict)
    } else if metrics.waits.is_err() {
        Verdict::new(Tone::Plain, "No trouble seen", "but the waits are unknown")
    } else if let Some(incident) = recent_incident(model, metrics.time) {
        let end = units::format_time(incident.range.end, "%H:%M");
        Verdict::new(
            Tone::Warning,
            "OK",
            format!("now, after an incident until {end}"),
        )
    } else if worst == Some(Severity::Warning) {
        Verdict::new(Tone::Warning, "OK", "with warnings")
    } else {
        Verdict::new(Tone::Good, "OK", advice.verdict)
    }
}

fn recent_incident(model: &Model, now: f64) -> Option<&Incident> {
    let recent = TimeRange::new(now - RECENT_INCIDENT_SECONDS, now);
    let mut incidents = model.measurements.incidents();
    incidents.rfind(|incident| recent.contains(incident.range.end))
}
