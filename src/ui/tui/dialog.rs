//! The dialogs that can be open over a screen, and what has been typed into them.

use super::proposal::Proposal;
use crate::htcondor::knob::{Knob, Risk};
use crate::tune::change::Plan;
use crate::tune::profile;
use crate::tune::profile::ProfileSection;
use crate::ui::report::Page;
use crate::ui::report::export::Format;

/// What is open over a screen. It gets all keys until it is closed.
pub enum Dialog {
    Help,
    /// A task is running, so no other can be started.
    Working(TaskProgress),
    Message {
        title: &'static str,
        page: Page,
    },
    /// Asks whether to carry out a plan. `typed` is compared with its [`TypedConsent`].
    ConfirmPlan {
        plan: Box<Plan>,
        typed: String,
    },
    ConfirmTrial(Proposal),
    TrialResults {
        proposal: Proposal,
        page: Page,
    },
    Export {
        proposal: Proposal,
        format: Format,
    },
    /// Shows all that is staged.
    Staged,
    /// Asks for a knob's value, which is then staged together with `proposal`.
    EditKnob {
        knob: &'static Knob,
        typed: String,
        proposal: Proposal,
    },
    /// Asks for the name to save `proposal` under.
    NameProfile {
        proposal: Proposal,
        typed: String,
    },
    /// Takes the words of a search. It is drawn in the footer, and the list follows the typing.
    Search,
}

impl Dialog {
    pub fn edit_knob(knob: &'static Knob, proposal: Proposal) -> Self {
        Self::EditKnob {
            knob,
            typed: String::new(),
            proposal,
        }
    }

    /// Tells whether letters are typed into the dialog, and so are not commands.
    pub fn takes_text(&self) -> bool {
        match self {
            Self::ConfirmPlan { plan, .. } => TypedConsent::of(plan).is_some(),
            Self::EditKnob { .. } | Self::NameProfile { .. } | Self::Search => true,
            _ => false,
        }
    }

    /// Says what is wrong with the value or the name that has been typed so far.
    pub fn input_error(&self) -> Option<String> {
        match self {
            Self::EditKnob { knob, typed, .. } => {
                ProfileSection::Knobs.check(&knob.name, typed).err()
            }
            Self::NameProfile { typed, .. } => profile::check_name(typed).err(),
            _ => None,
        }
    }
}

/// How far the running task has come.
pub struct TaskProgress {
    /// What is being done, as in "Planning".
    pub activity: &'static str,
    pub steps: Vec<String>,
    /// The part of the last step that is done, from 0 to 1, where that is known.
    pub fraction_done: Option<f64>,
    pub can_cancel: bool,
}

impl TaskProgress {
    /// Adds a step. It replaces the step before it if that one had a progress bar.
    pub fn push(&mut self, step: String, fraction_done: Option<f64>) {
        if self.fraction_done.is_some() {
            self.steps.pop();
        }
        self.steps.push(step);
        self.fraction_done = fraction_done;
    }
}

/// The word that accepts a plan with a risk, a restart or an unchecked edit. It must be typed out,
/// so that no slip of a finger can accept such a plan.
pub struct TypedConsent {
    pub word: String,
    /// What the admin agrees to. It completes "To ..., type".
    pub meaning: &'static str,
}

impl TypedConsent {
    /// Returns `None` for a plan that one key can accept.
    pub fn of(plan: &Plan) -> Option<Self> {
        let consent = |word: &str, meaning| Self {
            word: word.to_owned(),
            meaning,
        };

        let has_unchecked_edits = plan.unchecked_edits().next().is_some();
        if plan.risk > Risk::None {
            let meaning = if plan.needs_restart {
                "accept this and restart"
            } else if has_unchecked_edits {
                "accept the risk and edits"
            } else {
                "accept this risk"
            };
            Some(consent(&plan.risk.to_string(), meaning))
        } else if plan.needs_restart && has_unchecked_edits {
            Some(consent("restart", "restart with these edits"))
        } else if plan.needs_restart {
            Some(consent("restart", "stop the schedd"))
        } else if has_unchecked_edits {
            Some(consent("unchecked", "accept these edits"))
        } else {
            None
        }
    }
}
