//! The box that is drawn over a screen, and what each dialog says in it.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::Clear;

use super::{border, help, preview, text};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::os::units;
use crate::tune::profile::ProfileEdit;
use crate::ui::report;
use crate::ui::report::explain::Topic;
use crate::ui::report::{Cell, Page, Tone, UNSET};
use crate::ui::tui::action::Question;
use crate::ui::tui::app::App;
use crate::ui::tui::dialog::{Confirmation, Dialog, TaskProgress};
use crate::ui::tui::glyphs::gauge;
use crate::ui::tui::model::Model;
use crate::ui::tui::navigation::Scene;
use crate::ui::tui::panel::BORDER_LINES;

const MAX_WIDTH: u16 = 104;
const PROGRESS_BAR_WIDTH: usize = 40;

/// The open dialog, ready to be drawn.
pub struct DialogBox {
    title: String,
    pub page: Page,
    pub area: Rect,
}

pub fn draw(frame: &mut Frame, app: &App, scene: &Scene) {
    if let Some(DialogBox { title, page, area }) = layout(app, scene) {
        frame
            .buffer_mut()
            .set_style(app.body(), Tone::Faint.style());
        frame.render_widget(Clear, area);
        text::draw(
            frame,
            &page,
            Some(app.scroll),
            border::focused(border::titled(&title)),
            area,
        );
    }
}

/// Lays out the open dialog in the middle of the screen. Returns `None` if there is no box to draw.
pub fn layout(app: &App, scene: &Scene) -> Option<DialogBox> {
    let dialog = app.dialog.as_ref()?;
    let (title, page) = title_and_page(app, scene, dialog)?;

    let full_height = app
        .body()
        .centered_horizontally(Constraint::Length(MAX_WIDTH));
    let area = if matches!(dialog, Dialog::EditKnob { .. }) {
        // A box that is typed into must not jump as its text grows.
        full_height
    } else {
        let lines = text::lines_in(&page, full_height)
            .len()
            .min(full_height.height.into());
        full_height.centered_vertically(Constraint::Length(lines as u16 + BORDER_LINES))
    };
    Some(DialogBox { title, page, area })
}

fn title_and_page(app: &App, scene: &Scene, dialog: &Dialog) -> Option<(String, Page)> {
    let model = &app.model;
    let (title, page) = match dialog {
        Dialog::Filter => return None,
        Dialog::Help => {
            return Some((
                format!("Help: {}", app.navigation.tab),
                help::page(app, scene),
            ));
        }
        Dialog::Export { proposal, format } => {
            let export = model.export_text(&proposal.profile, *format);
            return Some((format!("Export: {format}"), export_page(&export)));
        }
        Dialog::Working(progress) => ("Working", progress_page(progress)),
        Dialog::Message { title, page } => (*title, page.clone()),
        Dialog::Changed(_, page) => ("Done", page.clone()),
        Dialog::ConfirmPlan { plan, .. } | Dialog::Reason { plan, .. } => {
            ("Go ahead?", report::changes::plan(plan))
        }
        Dialog::Confirm(confirmation) => confirmation_page(model, confirmation),
        Dialog::TrialResults { page, .. } => ("Trial", page.clone()),
        Dialog::Staged => ("Staged", preview::page(model, &model.staged.merged())),
        Dialog::EditKnob { name, typed, .. } => {
            ("Edit", edit_page(model, name, typed, dialog.input_error()))
        }
        Dialog::Ask {
            question,
            typed,
            refusal,
        } => question_page(question, typed, refusal.clone().or(dialog.input_error())),
    };
    Some((title.to_owned(), model.with_keys(page)))
}

fn confirmation_page(model: &Model, confirmation: &Confirmation) -> (&'static str, Page) {
    match confirmation {
        Confirmation::Trial(proposal) => {
            let mut page = preview::page(model, proposal);
            page.gap().text(proposal.trial(None).warning());
            ("Run a trial?", page)
        }
        Confirmation::Optimize => {
            let mut page = Page::from_text(model.optimizer().warning());
            page.gap()
                .text("It ends sooner if nothing is left to try, and esc gives the best so far.");
            ("Search for the best settings?", page)
        }
        Confirmation::EditProfile(name, edit) => {
            let sentence = match edit {
                ProfileEdit::Delete => format!("The profile {name} will be deleted."),
                ProfileEdit::Remove(knob) => {
                    format!("{knob} will be removed from the profile {name}.")
                }
                _ => format!("What is staged will be saved in the profile {name}."),
            };
            (
                "Change the profile?",
                Page::from_text(format!("{sentence} The schedd's config stays as it is.")),
            )
        }
        Confirmation::QuitWithStaged => {
            let count = units::count(model.staged.len(), "staged change");
            (
                "Quit?",
                Page::from_text(format!(
                    "If you quit, you lose {count}. To apply or export that first, cancel and press v."
                )),
            )
        }
    }
}

fn progress_page(progress: &TaskProgress) -> Page {
    let mut page = Page::from_text(format!("{}...", progress.activity));
    for step in &progress.steps {
        page.item("  ", Tone::Faint.cell(step));
    }
    if let Some(fraction) = progress.fraction_done {
        let bar = gauge(fraction, PROGRESS_BAR_WIDTH);
        page.verbatim(Tone::Accent.cell(format!("  {bar} {:.0}%", fraction * 100.0)));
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

fn question_page(question: &Question, typed: &str, error: Option<String>) -> (&'static str, Page) {
    let (title, label) = match question {
        Question::Time => ("Go to a time", "Time: "),
        Question::NameToSave(_) => ("Save as a profile", "Name: "),
        Question::NewName(_) => ("Rename the profile", "Name: "),
        Question::Description(_) => ("Describe the profile", "Description: "),
    };
    let mut page = Page::default();
    page.item(label, Tone::Strong.cell(format!("{typed}_")));
    let tone = if typed.is_empty() {
        Tone::Faint
    } else {
        Tone::Warning
    };
    page.text(tone.cell(error.unwrap_or_default()));
    (title, page)
}

/// Shows the value that is being typed, whether it is valid, and what the knob does.
fn edit_page(model: &Model, name: &str, typed: &str, error: Option<String>) -> Page {
    let mut page = Page::default();
    page.verbatim(Tone::Strong.cell(format!("{name} = {typed}_")));
    let Some(knob) = knob::find(knob::base_name(name)) else {
        return page;
    };

    let current = model
        .config
        .shown()
        .and_then(|knob_values| knob_values.get(&knob.name)?.in_effect());
    page.text(validity(model, knob, typed, error));
    page.gap()
        .item(Tone::Faint.cell("Now: "), current.unwrap_or(UNSET));
    page.gap().append(Topic::Knob(knob).page());
    page
}

/// Says whether the typed value will do. While nothing is typed, it says what to type.
fn validity(model: &Model, knob: &Knob, typed: &str, error: Option<String>) -> Cell {
    if let Some(error) = error {
        if typed.is_empty() {
            return Tone::Faint.cell(format!("Type {}.", knob.describe_values()));
        }
        return Tone::Bad.cell(format!("Not valid: {error}"));
    }

    if let Some(knob_values) = model.config.shown()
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
