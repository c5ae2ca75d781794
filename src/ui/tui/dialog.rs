//! What can be open over a screen, and the typing that some of those take.

use crossterm::event::KeyCode;

use super::event::Proposal;
use crate::htcondor::knob::{Knob, Risk};
use crate::tune::change::Plan;
use crate::tune::profile;
use crate::tune::profile::Section;
use crate::ui::report::Page;
use crate::ui::report::export::Format;

const LONGEST_INPUT: usize = 4096;

pub enum Dialog {
    Help,
    /// A task is running, so no other can be started.
    Working {
        doing: &'static str,
        steps: Vec<String>,
        done: Option<f64>,
        can_cancel: bool,
    },
    Message(&'static str, Page),
    /// With what has been typed to accept it.
    Confirm(Box<Plan>, String),
    ConfirmTrial(Proposal),
    Tried(Proposal, Page),
    Export(Proposal, Format),
    Review,
    /// With what has been typed, and what else is staged along with it.
    Edit(&'static Knob, String, Proposal),
    Name(Proposal, String),
    /// Drawn in the footer, over a list that follows it.
    Search,
}

/// A risk, a restart or an unchecked edit is accepted by typing a word, so that no slip of a finger
/// can do it.
pub fn word_for(plan: &Plan) -> Option<String> {
    if plan.risk > Risk::None {
        Some(plan.risk.to_string())
    } else if plan.needs_restart {
        Some("restart".to_owned())
    } else {
        plan.unchecked_edits()
            .next()
            .map(|_| "unchecked".to_owned())
    }
}

impl Dialog {
    pub fn takes_text(&self) -> bool {
        match self {
            Self::Confirm(plan, _) => word_for(plan).is_some(),
            other => matches!(other, Self::Edit(..) | Self::Name(..) | Self::Search),
        }
    }

    /// What is wrong with the text so far.
    pub fn fault(&self) -> Option<String> {
        match self {
            Self::Edit(knob, typed, _) => Section::Knobs.check(&knob.name, typed).err(),
            Self::Name(_, typed) => profile::check_name(typed).err(),
            _ => None,
        }
    }
}

pub fn type_into(text: &mut String, key: KeyCode) {
    match key {
        KeyCode::Char(character) if text.len() < LONGEST_INPUT => text.push(character),
        KeyCode::Backspace => drop(text.pop()),
        KeyCode::Delete => text.clear(),
        _ => {}
    }
}
