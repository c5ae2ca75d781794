//! A bad verdict in the short form that a store keeps.

use serde::{Deserialize, Serialize};

use super::verdict::LONG_STALL_SECONDS;
use super::{Bottleneck, Diagnosis, Evidence};
use crate::diagnose::finding::{Finding, Severity, Subject};
use crate::measure::sample::ScheddState;

/// The schedd's counters cover a longer time than a short window, and can tell of trouble that has
/// passed. So a slowdown must also take this share of the window itself.
const MIN_CURRENT_SHARE: f64 = 0.1;

/// How bad a trouble is, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TroubleKind {
    /// The schedd is fine, but a limit or the like holds jobs back.
    JobsWait,
    Slow,
    Unresponsive,
    Stalled,
    Restarted,
    Down,
}

/// What was wrong in one window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub bottleneck: Bottleneck,
    pub severity: Severity,
    /// The rule of the finding that explains the trouble, if there is one.
    pub rule: Option<String>,
    pub summary: String,
    pub subject: Subject,
}

impl Trouble {
    pub fn has_cause_of(&self, other: &Self) -> bool {
        self.bottleneck == other.bottleneck && self.rule == other.rule
    }
}

impl Evidence<'_> {
    /// Describes what is wrong, unless the verdict is good or nothing was measured.
    pub fn trouble(&self) -> Option<Trouble> {
        let mut trouble = Trouble {
            kind: self.kind_of_trouble()?,
            bottleneck: self.verdict.bottleneck,
            severity: Severity::Warning,
            rule: None,
            summary: format!("The verdict is: {}", self.verdict.describe(self.metrics)),
            subject: Subject::default(),
        };
        if let Some(finding) = self.main_finding() {
            trouble.severity = finding.severity.max(Severity::Warning);
            trouble.rule = Some(finding.rule.to_owned());
            trouble.summary = finding.summary;
            trouble.subject = finding.subject;
        }
        Some(trouble)
    }

    /// Returns the share of the window in which the schedd could not do its work.
    pub fn lost_share(&self) -> f64 {
        if self.metrics.schedd.state != ScheddState::Ok {
            return 1.0;
        }
        let shares = self.verdict.slowdowns.iter().map(|slowdown| slowdown.share);
        shares.sum::<f64>().min(1.0)
    }

    fn kind_of_trouble(&self) -> Option<TroubleKind> {
        let state = self.metrics.schedd.state;
        let is_slow = self.lost_share() >= MIN_CURRENT_SHARE;
        let mut stalls = self
            .verdict
            .slowdowns
            .iter()
            .filter_map(|slowdown| slowdown.stall);

        if state == ScheddState::Down {
            Some(TroubleKind::Down)
        } else if is_slow && stalls.any(|seconds| seconds >= LONG_STALL_SECONDS) {
            Some(TroubleKind::Stalled)
        } else if state == ScheddState::Unresponsive {
            Some(TroubleKind::Unresponsive)
        } else if is_slow {
            Some(TroubleKind::Slow)
        } else if self.verdict.bottleneck.keeps_jobs_waiting() {
            Some(TroubleKind::JobsWait)
        } else {
            None
        }
    }

    /// Finds the finding that explains the verdict. A more severe one may be about something else,
    /// such as a disk that has been nearly full for weeks.
    fn main_finding(&self) -> Option<Finding> {
        let mut diagnoses = self.run_rules();
        self.sort_by_importance(&mut diagnoses);
        diagnoses.sort_by_key(|diagnosis| !diagnosis.comes_first);

        let main = diagnoses
            .into_iter()
            .find(|diagnosis| self.is_explained_by(diagnosis))?;
        Some(main.finding)
    }

    fn is_explained_by(&self, diagnosis: &Diagnosis) -> bool {
        let rule = diagnosis.finding.rule;
        if let Some(largest) = self.verdict.slowdowns.first() {
            diagnosis.cause == Some(largest.cause)
        } else if self.metrics.schedd.state != ScheddState::Ok {
            rule == "no-answer"
        } else if self.verdict.bottleneck == Bottleneck::Matchmaking {
            rule == "many-autoclusters"
        } else {
            rule == "limit-reached"
        }
    }
}
