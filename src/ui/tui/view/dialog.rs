//! The box that is drawn over a screen, and what each dialog says in it.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::{Block, Clear};

use super::{help, text};
use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::durability::{Durability, IfUnknown};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::ui::report;
use crate::ui::report::explain::Topic;
use crate::ui::report::{Cell, Page, Tone, UNSET};
use crate::ui::tui::app::App;
use crate::ui::tui::dialog::{Dialog, TaskProgress};
use crate::ui::tui::proposal::Proposal;

const MAX_WIDTH: u16 = 104;
/// The lines of the top and the bottom border.
const BORDER_LINES: usize = 2;
const PROGRESS_BAR_WIDTH: usize = 40;

/// The open dialog, ready to be drawn.
pub struct DialogBox {
    pub page: Page,
    pub border: Block<'static>,
    pub area: Rect,
}

pub fn draw(frame: &mut Frame, app: &App, body: Rect) {
    if let Some(DialogBox { page, border, area }) = layout(app, body) {
        frame.render_widget(Clear, area);
        text::draw(frame, &page, app.scroll, border, area);
    }
}

/// Lays out the open dialog in the middle of `body`. Returns `None` if there is no box to draw.
pub fn layout(app: &App, body: Rect) -> Option<DialogBox> {
    let dialog = app.dialog.as_ref()?;
    let (title, page) = title_and_page(app, dialog)?;
    let border = Block::bordered().title(Tone::Strong.span(format!(" {title} ")));

    let full_height = body.centered_horizontally(Constraint::Length(MAX_WIDTH));
    let area = if matches!(dialog, Dialog::EditKnob { .. }) {
        // A box that is typed into must not jump as its text grows.
        full_height
    } else {
        let needed = text::lines_in(&page, border.inner(full_height)).len() + BORDER_LINES;
        let height = needed.min(body.height.into()) as u16;
        full_height.centered_vertically(Constraint::Length(height))
    };
    Some(DialogBox { page, border, area })
}

fn title_and_page(app: &App, dialog: &Dialog) -> Option<(String, Page)> {
    let titled = |title: &str, page: Page| Some((title.to_owned(), page));
    match dialog {
        Dialog::Search => None,
        Dialog::Help => titled(&format!("Help: {}", app.screen), help::page(app)),
        Dialog::Working(progress) => titled("Working", progress_page(progress)),
        Dialog::Message { title, page } => titled(title, page.clone()),
        Dialog::ConfirmPlan { plan, .. } => titled("Go ahead?", report::changes::plan(plan)),
        Dialog::ConfirmTrial(proposal) => {
            let mut page = preview(app, proposal);
            page.gap().text(proposal.trial(None).warning());
            titled("Run a trial?", page)
        }
        Dialog::TrialResults { page, .. } => titled("Trial", page.clone()),
        Dialog::Staged => titled("Staged", preview(app, &app.staged.merged())),
        Dialog::Export { proposal, format } => {
            let export = app.export_text(&proposal.profile, *format);
            titled(&format!("Export: {format}"), export_page(&export))
        }
        Dialog::EditKnob { knob, typed, .. } => {
            titled("Edit", edit_page(app, knob, typed, dialog.input_error()))
        }
        Dialog::NameProfile { typed, .. } => {
            titled("Save as a profile", name_page(typed, dialog.input_error()))
        }
    }
}

fn progress_page(progress: &TaskProgress) -> Page {
    let mut page = Page::from_text(format!("{}...", progress.activity));
    for step in &progress.steps {
        page.item("  ", Tone::Faint.cell(step));
    }
    if let Some(fraction) = progress.fraction_done {
        let filled = (fraction * PROGRESS_BAR_WIDTH as f64) as usize;
        let done = "█".repeat(filled);
        let left = "─".repeat(PROGRESS_BAR_WIDTH - filled);
        page.verbatim(format!("  {done}{left} {:.0}%", fraction * 100.0));
    }
    page
}

/// Shows an export line by line, with its comments faint.
fn export_page(export: &str) -> Page {
    let mut page = Page::default();
    for line in export.lines() {
        let tone = if line.starts_with('#') {
            Tone::Faint
        } else {
            Tone::Plain
        };
        page.verbatim(tone.cell(line));
    }
    page
}

fn name_page(typed: &str, error: Option<String>) -> Page {
    let mut page = Page::default();
    page.item("Name: ", Tone::Strong.cell(format!("{typed}_")));
    page.text(Tone::Warning.cell(error.unwrap_or_default()));
    page
}

/// Shows the value that is being typed, whether it is valid, and what the knob does.
fn edit_page(app: &App, knob: &'static Knob, typed: &str, error: Option<String>) -> Page {
    let knob_values = app.config.shown();
    let current = knob_values.and_then(|knob_values| knob_values.get(&knob.name)?.in_effect());

    let mut page = Page::default();
    page.verbatim(Tone::Strong.cell(format!("{} = {typed}_", knob.name)));
    page.text(validity(app, knob, typed, error));
    page.gap()
        .item(Tone::Faint.cell("Now: "), current.unwrap_or(UNSET));
    page.gap().append(Topic::Knob(knob).page());
    page
}

/// Says whether the typed value will do. While nothing is typed, it says what to type.
fn validity(app: &App, knob: &Knob, typed: &str, error: Option<String>) -> Cell {
    if let Some(error) = error {
        if typed.is_empty() {
            return Tone::Faint.cell(format!("Type {}.", knob.describe_values()));
        }
        return Tone::Bad.cell(format!("Not valid: {error}"));
    }

    if let Some(knob_values) = app.config.shown()
        && let Some(reason) = knob.why_not_read_by(knob_values.release)
    {
        Tone::Warning.cell(format!(
            "Valid, but this release does not read the knob: {reason}."
        ))
    } else if typed.is_empty() {
        Tone::Faint.cell(format!(
            "Type {}, or leave it empty to turn it off.",
            knob.describe_values()
        ))
    } else {
        Tone::Good.cell("Valid.")
    }
}

/// Shows what a proposal would change, as far as that is known without a look at the disks.
fn preview(app: &App, proposal: &Proposal) -> Page {
    let Some(before) = app.config.shown() else {
        return Page::default();
    };
    let profile = &proposal.profile;

    let mut page = Page::default();
    let mut after = before.clone();
    for (name, value) in profile.knobs.iter().chain(&profile.extra) {
        let value = Some(value.as_str()).filter(|value| !value.is_empty());
        page.text(describe_change(before, name, value));
        set_value(&mut after, knob::base_name(name), value);
    }
    for name in &proposal.unset {
        page.text(format!("{name}: its line is removed from the managed file"));
    }

    let may_move_queue = profile
        .knobs
        .keys()
        .any(|name| knob::sets_queue_location(name));
    if may_move_queue || !proposal.unset.is_empty() {
        page.gap()
            .text("The risk depends on the files and the disks. The plan will show it.");
    } else {
        page.gap().append(durability_and_risk(app, before, &after));
    }
    page
}

fn describe_change(before: &KnobValues, name: &str, new_value: Option<&str>) -> Cell {
    let base_name = knob::base_name(name);
    let old_value = match before.get(base_name) {
        Some(knob) => knob.in_effect(),
        None => Some("(not known)"),
    };

    if knob::same_value(base_name, old_value, new_value) {
        return Tone::Faint.cell(format!("{name}: stays {}", old_value.unwrap_or("unset")));
    }
    let change = Change {
        knob: name.to_owned(),
        from: old_value.map(str::to_owned),
        to: new_value.map(str::to_owned),
    };
    change.to_string().into()
}

/// Makes `value` the knob's value in effect, if the knob is among `knob_values`.
fn set_value(knob_values: &mut KnobValues, name: &str, value: Option<&str>) {
    if let Some(knob) = knob_values.knobs.iter_mut().find(|knob| knob.name == name) {
        knob.value = value.map(str::to_owned);
        knob.running = None;
        knob.unresolved = None;
    }
}

/// Shows what a power cut could lose before and after a change that leaves the queue where it is.
fn durability_and_risk(app: &App, before: &KnobValues, after: &KnobValues) -> Page {
    let is_in_memory = before
        .queue_log()
        .and_then(|log| app.measurements.is_in_memory(&log));
    let queue_on_disk = is_in_memory != Some(true);

    // A knob whose value is not known is taken the way that makes the risk higher.
    let before = Durability {
        queue_on_disk,
        ..Durability::from_knobs_alone(before, IfUnknown::AssumeSynced)
    };
    let after = Durability {
        queue_on_disk,
        ..Durability::from_knobs_alone(after, IfUnknown::AssumeUnsynced)
    };

    let mut page = report::changes::durability(before, after);
    page.gap()
        .item("Risk: ", report::risk::in_full(before.risk_of(after)));
    page
}
