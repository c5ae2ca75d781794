//! Advice on a stretch of a recording. One bad minute in an hour would vanish in the mean, so the
//! advice is on the incidents, if there are any.

use std::collections::HashSet;

use anyhow::Result;

use super::{Incident, context, past};
use crate::diagnose::advice::{Advice, Evidence, Thresholds};
use crate::diagnose::finding::{Finding, Severity};
use crate::htcondor::knob::Risk;
use crate::htcondor::slow_logs::LocalLogs;
use crate::measure::replay::Replay;
use crate::measure::watch::Observation;
use crate::os::clock::TimeRange;
use crate::os::units;

/// The advice covers at most this many different incidents.
const MAX_ADVISED_INCIDENTS: usize = 5;

/// The incidents of some time, and the advice on them.
pub struct Review {
    pub incidents: Vec<Incident>,
    /// What the verdict is about: the worst incident, or the window if there is no incident.
    pub observation: Observation,
    /// It also has the warnings of the other incidents.
    pub advice: Advice,
}

/// The settings that advice depends on.
#[derive(Clone, Copy)]
pub struct Reviewer<'a> {
    pub thresholds: Thresholds,
    pub accepted_risk: Risk,
    pub local_logs: Option<&'a LocalLogs>,
}

impl Reviewer<'_> {
    /// Finds the incidents that touch `range`. They have ids only if the whole recording was read.
    pub fn incidents(self, replay: &mut Replay, range: TimeRange) -> Result<Vec<Incident>> {
        let searched = range.widened(context::CHANGES_SECONDS);
        let summaries = past::summaries(replay, searched, self.thresholds)?;

        let span = replay.span();
        let is_whole = searched.contains(span.start) && searched.contains(span.end);
        let mut incidents = if is_whole {
            super::find_and_number(&summaries)
        } else {
            super::find(&summaries)
        };
        incidents.retain(|incident| incident.range.overlaps(range));
        if !is_whole {
            // How often an incident recurs is not known from a part.
            for incident in &mut incidents {
                incident.recurrence = None;
            }
        }
        Ok(incidents)
    }

    /// Advises on the parts of `incidents` within `range`, or on `quiet_window` if there are none.
    pub fn review(
        self,
        replay: &mut Replay,
        incidents: Vec<Incident>,
        range: TimeRange,
        quiet_window: TimeRange,
    ) -> Result<Review> {
        let mut windows = evidence_windows(&incidents, range).into_iter();
        let main_window = windows.next();
        let observation = Observation::recorded(replay, main_window.unwrap_or(quiet_window))?;
        let mut advice = self.advise(&observation);
        if let Some(window) = main_window {
            for finding in &mut advice.findings {
                add_time(finding, window);
            }
        }

        for window in windows {
            let other = self.advise(&Observation::recorded(replay, window)?);
            for mut finding in other.findings {
                if finding.severity >= Severity::Warning && is_new(&finding, &advice.findings) {
                    add_time(&mut finding, window);
                    advice.findings.push(finding);
                }
            }
        }
        advice
            .findings
            .sort_by_key(|finding| finding.severity == Severity::Info);
        Ok(Review {
            incidents,
            observation,
            advice,
        })
    }

    fn advise(self, observation: &Observation) -> Advice {
        let Observation {
            knob_values,
            metrics,
        } = observation;
        Evidence::new(knob_values, metrics, self.thresholds, self.accepted_risk)
            .with_local_logs(self.local_logs)
            .advise()
    }
}

/// Returns a window for the costliest incident of each sort, the costliest first.
fn evidence_windows(incidents: &[Incident], range: TimeRange) -> Vec<TimeRange> {
    let mut by_cost: Vec<&Incident> = incidents.iter().collect();
    by_cost.sort_by(|one, other| other.lost_seconds.total_cmp(&one.lost_seconds));

    let mut seen = HashSet::new();
    let mut windows = Vec::new();
    for incident in by_cost {
        let window = incident
            .evidence
            .intersection(range)
            .or_else(|| incident.range.intersection(range));
        if seen.insert(incident.sameness()) {
            windows.extend(window.map(|window| window.last(super::MAX_EVIDENCE_SECONDS)));
        }
    }
    windows.truncate(MAX_ADVISED_INCIDENTS);
    windows
}

/// Whether a finding is about something else than those listed, and changes none of their knobs.
fn is_new(finding: &Finding, listed: &[Finding]) -> bool {
    let changes_the_same_knob = |other: &Finding| {
        let knobs: Vec<&String> = other
            .remedy
            .changes
            .iter()
            .map(|change| &change.knob)
            .collect();
        finding
            .remedy
            .changes
            .iter()
            .any(|change| knobs.contains(&&change.knob))
    };
    let is_the_same =
        |other: &Finding| other.rule == finding.rule && other.subject == finding.subject;
    !listed
        .iter()
        .any(|other| is_the_same(other) || changes_the_same_knob(other))
}

fn add_time(finding: &mut Finding, window: TimeRange) {
    let sentence = format!("This was seen from {}.", units::time_range(window));
    finding.evidence.insert(0, sentence);
}
