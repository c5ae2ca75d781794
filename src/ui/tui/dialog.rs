//! The dialogs that can be open over a screen, and what has been typed into them.

use super::action::{EditTarget, Question};
use super::model::Proposal;
use crate::htcondor::knob::Risk;
use crate::tune::change::Plan;
use crate::tune::profile;
use crate::tune::profile::{ProfileEdit, ProfileSection};
use crate::ui::report::Page;
use crate::ui::report::export::Format;
use crate::ui::times;

/// What is open over a screen. It gets all keys until it is closed.
pub enum Dialog {
    Help,
    /// A task is running, so no other can be started.
    Working(TaskProgress),
    Message {
        title: &'static str,
        page: Page,
    },
    /// Says that the change of this id has been made.
    Changed(u64, Page),
    /// Asks whether to carry out a plan. `typed` is compared with its [`TypedConsent`].
    ConfirmPlan {
        plan: Box<Plan>,
        typed: String,
    },
    /// Asks why a plan that has been accepted is carried out.
    Reason {
        plan: Box<Plan>,
        typed: String,
    },
    Confirm(Confirmation),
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
    /// Asks for the value of the knob `name`, which may have a prefix.
    EditKnob {
        name: String,
        typed: String,
        target: EditTarget,
    },
    Ask {
        question: Question,
        typed: String,
        /// Why the last answer was not taken.
        refusal: Option<String>,
    },
    /// Takes the words of a filter. It is drawn in the footer, and the list follows the typing.
    Filter,
}

/// What the admin is asked to say yes or no to, other than a plan.
pub enum Confirmation {
    Trial(Proposal),
    Optimize,
    EditProfile(String, ProfileEdit),
    QuitWithStaged,
}

impl Dialog {
    /// Tells whether letters are typed into the dialog, and so are not commands.
    pub fn takes_text(&self) -> bool {
        match self {
            Self::ConfirmPlan { plan, .. } => TypedConsent::of(plan).is_some(),
            Self::Reason { .. } | Self::EditKnob { .. } | Self::Ask { .. } | Self::Filter => true,
            _ => false,
        }
    }

    /// Says what is wrong with what has been typed so far.
    pub fn input_error(&self) -> Option<String> {
        match self {
            Self::EditKnob { name, typed, .. } => ProfileSection::Knobs.check(name, typed).err(),
            Self::Ask {
                question, typed, ..
            } => match question {
                Question::NameToSave(_) | Question::NewName(_) => profile::check_name(typed).err(),
                Question::Time => times::parse(typed)
                    .err()
                    .map(|hint| format!("Please {hint}.")),
                Question::Description(_) => None,
            },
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
