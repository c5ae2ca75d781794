//! The findings that `check` and `advise` report, and their remedies.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::htcondor::config::{Assignment, KnobValue, Origin};
use crate::htcondor::knob;
use crate::htcondor::knob::{Risk, TakesEffect};
use crate::htcondor::placement::Edit;
use crate::os::text;

/// How serious a finding is, in rising order.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

/// A rule's id, and the description that `explain` and the manual show.
pub struct About {
    pub name: &'static str,
    /// What makes the rule report a finding, with its thresholds.
    pub detects: &'static str,
    /// Why that matters.
    pub why: &'static str,
    /// A situation in which the rule reports, in a sentence or two.
    pub example: &'static str,
    /// What to do, and what that costs.
    pub fix: &'static str,
}

/// The old and the new value of one knob. `None` means that the knob is not set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub knob: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Change {
    /// Returns the change from the value in effect to the new value. `None` if they mean the same,
    /// or if the new value is not known.
    pub fn between(before: &KnobValue, after: &KnobValue) -> Option<Self> {
        let from = before.in_effect();
        let to = after.on_disk();
        if after.unresolved.is_some() || knob::same_value(&before.name, from, to) {
            return None;
        }
        Some(Self {
            knob: before.name.clone(),
            from: from.map(str::to_owned),
            to: to.map(str::to_owned),
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.from.as_deref().unwrap_or("(unset)");
        let to = self.to.as_deref().unwrap_or("(unset)");
        write!(out, "{}: {from} -> {to}", self.knob)
    }
}

/// One thing that the admin could do about a finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Remedy {
    /// What to do. A rule of `advise` leaves out the last full stop, because its actions are also
    /// used as labels and inside longer messages.
    pub action: String,
    /// Empty if the admin must act by hand.
    pub changes: Vec<Change>,
    pub risk: Risk,
    /// What can be lost, and on which event.
    pub loss: Option<String>,
    pub gain: Option<Gain>,
    pub takes_effect: Option<TakesEffect>,
    pub caveats: Vec<String>,
}

/// The predicted benefit of a remedy.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gain {
    /// How many times as fast work that waits for the schedd would run.
    pub speedup: f64,
    /// The speed-up in words, and how it was calculated. The last full stop is left out.
    pub arithmetic: String,
}

impl Remedy {
    /// Makes a remedy that the admin carries out by hand.
    pub fn manual(action: impl Into<String>) -> Self {
        Self {
            action: action.into(),
            ..Self::default()
        }
    }

    /// Makes a remedy that sets knobs. The catalogue supplies their caveats, and when the new
    /// values take effect.
    pub fn change(action: impl Into<String>, changes: Vec<Change>, risk: Risk) -> Self {
        let mut takes_effect = None;
        let mut caveats = Vec::new();
        for change in &changes {
            let Some(knob) = knob::find(knob::base_name(&change.knob)) else {
                continue;
            };
            takes_effect = takes_effect.max(Some(knob.takes_effect));

            // A caveat is about having the knob set, so clearing the knob needs none.
            let clears_the_knob = change.to.as_deref() == Some("");
            if !clears_the_knob && let Some(caveat) = &knob.caveat {
                caveats.push(format!("{}: {caveat}", knob.name));
            }
        }

        Self {
            action: action.into(),
            changes,
            risk,
            loss: Some(risk.loss().to_owned()),
            gain: None,
            takes_effect,
            caveats,
        }
    }

    pub fn with_gain(mut self, gain: Gain) -> Self {
        self.gain = Some(gain);
        self
    }

    pub fn with_caveat(mut self, caveat: impl Into<String>) -> Self {
        self.caveats.push(caveat.into());
        self
    }
}

/// A line of a config file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    #[serde(serialize_with = "text::lossy_path")]
    pub file: PathBuf,
    /// 0 stands for the whole file.
    pub line: usize,
    pub text: String,
}

/// The file, mount, user, process or knob that a finding is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub file: Option<String>,
    pub mount: Option<String>,
    pub server: Option<String>,
    pub user: Option<String>,
    pub process: Option<String>,
    pub pid: Option<i32>,
    pub job: Option<String>,
    pub knob: Option<String>,
}

/// One problem that a rule found, with its evidence and its remedies.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// One line, without a full stop.
    pub summary: String,
    /// Whole sentences that support the summary.
    pub evidence: Vec<String>,
    pub subject: Subject,
    /// The numbers in the sentences: seconds, bytes, rates per second, and ratios from 0 to 1.
    pub figures: BTreeMap<&'static str, f64>,
    pub location: Option<Location>,
    /// The recommended remedy.
    #[serde(flatten)]
    pub remedy: Remedy,
    pub alternatives: Vec<Remedy>,
    /// The config edits that the admin should make by hand, each with the sentence that asks for
    /// it.
    #[serde(skip)]
    pub edits: Vec<(Edit, String)>,
}

impl Finding {
    pub fn new(rule: &About, severity: Severity, summary: impl Into<String>) -> Self {
        Self {
            rule: rule.name,
            severity,
            summary: summary.into(),
            evidence: Vec::new(),
            subject: Subject::default(),
            figures: BTreeMap::new(),
            location: None,
            remedy: Remedy::default(),
            alternatives: Vec::new(),
            edits: Vec::new(),
        }
    }

    pub fn with_subject(mut self, subject: Subject) -> Self {
        self.subject = subject;
        self
    }

    /// Adds a number for scripts to read. A number that is unknown or not finite is left out.
    pub fn with_figure(mut self, name: &'static str, value: impl Into<Option<f64>>) -> Self {
        if let Some(value) = value.into()
            && value.is_finite()
        {
            self.figures.insert(name, value);
        }
        self
    }

    /// Adds a sentence to the evidence.
    pub fn with_evidence(mut self, sentence: impl Into<String>) -> Self {
        self.evidence.push(sentence.into());
        self
    }

    /// Recommends something to do by hand. To ask for a part of the config to be removed or
    /// rewritten, use [`Self::with_edit`].
    pub fn with_action(mut self, action: impl Into<String>) -> Self {
        self.remedy = Remedy::manual(action);
        self
    }

    /// Asks the admin to remove or rewrite a part of the config. `check` shows the sentence only if
    /// the edit leaves the queue where it is, and a warning otherwise.
    pub fn with_edit(mut self, edit: Edit, sentence: impl Into<String>) -> Self {
        self.edits.push((edit, sentence.into()));
        self
    }

    /// Points the finding at a config statement, if that comes from a file or from the environment.
    pub fn at_statement(mut self, origin: &Origin, statement: &str) -> Self {
        let text = text::excerpt(statement.lines().next().unwrap_or(""));
        match origin {
            Origin::File {
                file, first_line, ..
            } => {
                self.location = Some(Location {
                    file: file.to_path_buf(),
                    line: *first_line,
                    text,
                });
                self
            }
            Origin::Environment => {
                self.with_evidence(format!("The value is set in the environment: {text}"))
            }
            Origin::Detected | Origin::Remote | Origin::Default => self,
        }
    }

    /// Points the finding at an assignment, if there is one.
    pub fn at_assignment<'a>(self, assignment: impl Into<Option<&'a Assignment>>) -> Self {
        match assignment.into() {
            Some(assignment) => self.at_statement(&assignment.origin, &assignment.text),
            None => self,
        }
    }
}
