//! The box that is drawn over a screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::widgets::{Block, Clear};

use crate::diagnose::finding::Change;
use crate::htcondor::durability::{Doubt, Durability};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::ui::report;
use crate::ui::report::explain::Topic;
use crate::ui::report::findings::risk_tone;
use crate::ui::report::{Page, Tone};
use crate::ui::tui::app::App;
use crate::ui::tui::dialog::Dialog;
use crate::ui::tui::event::Proposal;
use crate::ui::tui::worker;

const WIDEST: u16 = 104;
const BAR: usize = 40;

pub fn draw(frame: &mut Frame, app: &App, body: Rect) {
    if let Some((page, block, area)) = layout(app, body) {
        frame.render_widget(Clear, area);
        super::draw_text(frame, &page, app.scroll, block, area);
    }
}

pub fn layout(app: &App, body: Rect) -> Option<(Page, Block<'static>, Rect)> {
    let (title, page) = content(app, app.dialog.as_ref()?)?;
    let block = Block::bordered().title(Tone::Strong.span(format!(" {title} ")));
    let column = body.centered_horizontally(Constraint::Length(WIDEST));
    let height = super::lines_in(&page, block.inner(column))
        .len()
        .saturating_add(2)
        .min(body.height.into());
    // One that is typed into must not jump as its text grows.
    let area = match app.dialog {
        Some(Dialog::Edit(..)) => column,
        _ => column.centered_vertically(Constraint::Length(height as u16)),
    };
    Some((page, block, area))
}

fn content(app: &App, dialog: &Dialog) -> Option<(String, Page)> {
    let mut page = Page::default();
    let title = match dialog {
        Dialog::Search => return None,
        Dialog::Help => return Some((format!("Help: {:?}", app.screen), super::help::page(app))),
        Dialog::Message(title, message) => return Some(((*title).to_owned(), message.clone())),
        Dialog::Confirm(plan, _) => {
            return Some(("Go ahead?".to_owned(), report::changes::plan(plan)));
        }
        Dialog::Tried(_, results) => return Some(("Trial".to_owned(), results.clone())),
        Dialog::Working {
            doing, steps, done, ..
        } => {
            page.text(format!("{doing}..."));
            steps
                .iter()
                .for_each(|step| _ = page.item("  ", Tone::Faint.cell(step)));
            if let Some(done) = done {
                let filled = (done * BAR as f64) as usize;
                page.verbatim(format!(
                    "  {}{} {:.0}%",
                    "█".repeat(filled),
                    "─".repeat(BAR - filled),
                    done * 100.0
                ));
            }
            "Working"
        }
        Dialog::ConfirmTrial(proposal) => {
            page.append(differences(app, proposal))
                .gap()
                .text(worker::trial_of(proposal, None).warning());
            "Run a trial?"
        }
        Dialog::Review => {
            page = differences(app, &app.staged.merged());
            "Staged"
        }
        Dialog::Export(proposal, format) => {
            for line in app.exported(&proposal.profile, *format).lines() {
                page.verbatim(
                    if line.starts_with('#') {
                        Tone::Faint
                    } else {
                        Tone::Plain
                    }
                    .cell(line),
                );
            }
            return Some((
                format!("Export: {}", format!("{format:?}").to_lowercase()),
                page,
            ));
        }
        Dialog::Edit(knob, typed, _) => {
            page = edit(app, knob, typed, dialog.fault());
            "Edit"
        }
        Dialog::Name(_, typed) => {
            page.item("Name: ", Tone::Strong.cell(format!("{typed}_")))
                .text(Tone::Warning.cell(dialog.fault().unwrap_or(" ".to_owned())));
            "Save as a profile"
        }
    };
    Some((title.to_owned(), page))
}

fn edit(app: &App, knob: &'static Knob, typed: &str, fault: Option<String>) -> Page {
    let mut page = Page::default();
    page.verbatim(Tone::Strong.cell(format!("{} = {typed}_", knob.name)));
    let absence = app
        .knob_values()
        .and_then(|knob_values| knob.absence(knob_values.release));
    page.text(match (fault, absence) {
        (Some(_), _) if typed.is_empty() => Tone::Faint.cell(format!("Type {}.", knob.expects())),
        (Some(fault), _) => Tone::Bad.cell(format!("Not valid: {fault}")),
        (None, Some(why)) => {
            Tone::Warning.cell(format!("Valid, but this release does not read it: {why}."))
        }
        (None, None) if typed.is_empty() => Tone::Faint.cell(format!(
            "Type {}, or leave it empty to turn it off.",
            knob.expects()
        )),
        (None, None) => Tone::Good.cell("Valid."),
    });
    let now = app
        .knob_values()
        .and_then(|knob_values| knob_values.get(&knob.name)?.in_effect());
    page.gap()
        .item(Tone::Faint.cell("Now: "), now.unwrap_or("(unset)"))
        .gap()
        .append(Topic::Knob(knob).page());
    page
}

/// As far as can be told without a look at the disks, which the plan takes.
fn differences(app: &App, proposal: &Proposal) -> Page {
    let (mut page, profile) = (Page::default(), &proposal.profile);
    let Some(knob_values) = app.knob_values() else {
        return page;
    };
    let mut after = knob_values.clone();
    for (name, value) in profile.knobs.iter().chain(&profile.extra) {
        let (base, to) = (
            knob::base_name(name),
            Some(value.clone()).filter(|value| !value.is_empty()),
        );
        let from = knob_values
            .get(base)
            .map_or(Some("(not known)"), |setting| setting.in_effect());
        page.text(match knob::same(base, from, to.as_deref()) {
            true => Tone::Faint.cell(format!("{name}: stays {}", from.unwrap_or("unset"))),
            false => Change {
                knob: name.clone(),
                from: from.map(str::to_owned),
                to: to.clone(),
            }
            .to_string()
            .into(),
        });
        if let Some(setting) = after.knobs.iter_mut().find(|setting| setting.name == base) {
            (setting.value, setting.running, setting.unresolved) = (to, None, None);
        }
    }
    for name in &proposal.unset {
        page.text(format!("{name}: its applied line is removed"));
    }
    if !proposal.unset.is_empty()
        || profile
            .knobs
            .keys()
            .any(|name| knob::places_the_queue(name))
    {
        page.gap().text(
            "The plan shows what this does to durability, once it has looked at the files and \
             disks.",
        );
        return page;
    }
    let queue_on_disk = knob_values
        .queue_log()
        .and_then(|log| app.is_in_memory(&log))
        != Some(true);
    let now = Durability {
        queue_on_disk,
        ..Durability::by_switches(knob_values, Doubt::TakeForSynced)
    };
    let then = Durability {
        queue_on_disk,
        ..Durability::by_switches(&after, Doubt::TakeForUnsynced)
    };
    let risk = now.risk_of(then);
    page.gap().append(report::changes::durability(now, then));
    page.gap().item(
        "Risk: ",
        risk_tone(risk).cell(format!("{risk}. {}", risk.loss())),
    );
    page
}
