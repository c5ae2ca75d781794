//! What `check` and `advise` report.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::htcondor::config::{Assignment, Origin};
use crate::htcondor::knob;
use crate::htcondor::knob::{Effect, Risk};
use crate::htcondor::placement::Edit;
use crate::os::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        })
    }
}

/// A rule's name, and the text that `explain` and the manual show.
pub struct About {
    pub name: &'static str,
    /// What makes the rule report a finding, with its thresholds.
    pub detects: &'static str,
    /// Why that matters.
    pub why: &'static str,
    /// A situation in which it reports, in a sentence or two.
    pub example: &'static str,
    /// What to do, and what that costs.
    pub fix: &'static str,
}

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct Change {
    pub knob: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [&self.from, &self.to].map(|value| value.as_deref().unwrap_or("(unset)"));
        write!(out, "{}: {from} -> {to}", self.knob)
    }
}

/// One thing that could be done about a finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Remedy {
    pub action: String,
    pub changes: Vec<Change>,
    pub risk: Risk,
    /// What can be lost, and on which event.
    pub loss: Option<String>,
    pub gain: Option<Gain>,
    pub takes_effect: Option<Effect>,
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gain {
    /// For work that waits on the schedd.
    pub speedup: f64,
    pub arithmetic: String,
}

impl Remedy {
    /// Something to do by hand.
    pub fn advice(action: impl Into<String>) -> Self {
        Self {
            action: action.into(),
            ..Self::default()
        }
    }

    /// New values, with what the catalogue knows about changing them.
    pub fn change(action: impl Into<String>, changes: Vec<Change>, risk: Risk) -> Self {
        let knob = |change: &Change| knob::find(knob::base_name(&change.knob));
        // A caveat is about having the knob set.
        let set = changes
            .iter()
            .filter(|change| change.to.as_deref() != Some(""))
            .filter_map(knob);
        Self {
            takes_effect: changes
                .iter()
                .filter_map(knob)
                .map(|knob| knob.takes_effect)
                .max(),
            caveats: set
                .filter_map(|knob| Some(format!("{}: {}", knob.name, knob.caveat.as_ref()?)))
                .collect(),
            loss: Some(risk.loss().to_owned()),
            risk,
            changes,
            ..Self::advice(action)
        }
    }
}

/// A line of a config file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    #[serde(serialize_with = "text::lossy_path")]
    pub file: PathBuf,
    pub line: usize,
    pub text: String,
}

/// What a finding is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub summary: String,
    pub evidence: Vec<String>,
    pub subject: Subject,
    /// The numbers in its sentences: seconds, bytes, rates per second, and ratios from 0 to 1.
    pub figures: BTreeMap<&'static str, f64>,
    pub location: Option<Location>,
    /// What is recommended.
    #[serde(flatten)]
    pub remedy: Remedy,
    pub alternatives: Vec<Remedy>,
    /// What the remedy asks the admin to do to the config by hand, each with the sentence that
    /// does.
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

    pub fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    /// One that is not known is left out.
    pub fn figure(mut self, name: &'static str, value: impl Into<Option<f64>>) -> Self {
        if let Some(value) = value.into().filter(|value| value.is_finite()) {
            self.figures.insert(name, value);
        }
        self
    }

    pub fn because(mut self, evidence: impl Into<String>) -> Self {
        self.evidence.push(evidence.into());
        self
    }

    pub fn so(self, action: impl Into<String>) -> Self {
        Self {
            remedy: Remedy::advice(action),
            ..self
        }
    }

    /// For advice to remove or rewrite a part of the config, which is given only if the queue stays
    /// where it is.
    pub fn edit(mut self, edit: Edit, sentence: impl Into<String>) -> Self {
        self.edits.push((edit, sentence.into()));
        self
    }

    pub fn at(self, origin: &Origin, statement: &str) -> Self {
        let text = text::excerpt(statement.lines().next().unwrap_or(""));
        match origin {
            Origin::File {
                file, first_line, ..
            } => Self {
                location: Some(Location {
                    file: file.to_path_buf(),
                    line: *first_line,
                    text,
                }),
                ..self
            },
            Origin::Environment => self.because(format!("It is set in the environment: {text}")),
            Origin::Detected | Origin::Remote | Origin::Default => self,
        }
    }

    /// Points at the assignment, if there is one.
    pub fn on<'a>(self, assignment: impl Into<Option<&'a Assignment>>) -> Self {
        match assignment.into() {
            Some(assignment) => self.at(&assignment.origin, &assignment.text),
            None => self,
        }
    }
}
