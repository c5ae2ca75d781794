//! Incidents: the stretches of time in which the schedd was in trouble.
//!
//! `summary` gives a verdict on every few seconds, and `past` gets those verdicts from a recording
//! or a store. `stretch` groups the bad ones. `context` and `recurrence` add what was different and
//! what keeps coming back, and `review` gives advice on a long time without averaging it away.

mod context;
mod figures;
pub mod past;
mod recurrence;
mod review;
mod stretch;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use context::Difference;
pub use figures::{Figure, Figures};
use jiff::tz::TimeZone;
pub use recurrence::Recurrence;
pub use review::{Review, Reviewer};
use serde::Serialize;
use stretch::{Part, Stretch};
pub use summary::{Slicer, Summary, TimedChange, add_slice};

use crate::diagnose::advice::{Bottleneck, Trouble, TroubleKind};
use crate::os::clock::TimeRange;
use crate::os::units::MINUTE;

/// The advice on an incident rests on at most this much of it.
const MAX_EVIDENCE_SECONDS: f64 = 5.0 * MINUTE;
/// A restarted schedd has reported its values this long after an incident.
const MAX_SECONDS_TO_NEW_VALUES: f64 = 15.0;

/// One stretch of time in which the verdict was bad, or the schedd stalled, restarted or was down.
#[derive(Clone, Debug, Serialize)]
pub struct Incident {
    /// Counts from the oldest incident of the recording. `None` if only a part was searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<usize>,
    #[serde(flatten)]
    pub range: TimeRange,
    /// The cause that lasted longest, with the worst kind and severity that it reached.
    #[serde(flatten)]
    pub trouble: Trouble,
    /// The time that the schedd spent on the trouble, or in which it did not answer.
    pub lost_seconds: f64,
    pub down_seconds: f64,
    pub restarts: usize,
    /// Whether the trouble had not ended when the samples end.
    pub is_ongoing: bool,
    /// `None` if there was no good time just before to compare with.
    pub differences: Option<Vec<Difference>>,
    /// The changes from an hour before the incident until its end.
    pub config_changes: Vec<TimedChange>,
    pub recurrence: Option<Recurrence>,
    /// The time that shows the cause best.
    #[serde(skip)]
    pub evidence: TimeRange,
    /// The number of the store's shard in which the incident ends.
    #[serde(skip)]
    pub shard: Option<u64>,
}

/// What incidents must have in common to count as the same one.
#[derive(PartialEq, Eq, Hash)]
struct Sameness {
    bottleneck: Bottleneck,
    rule: Option<String>,
    user: Option<String>,
    mount: Option<String>,
}

/// Finds the incidents in `summaries`, the oldest first.
pub fn find(summaries: &[Summary]) -> Vec<Incident> {
    let mut incidents = Vec::new();
    for stretch in Stretch::all(summaries) {
        incidents.extend(Incident::of(&stretch, summaries));
    }
    incidents.sort_by(|one, other| one.range.start.total_cmp(&other.range.start));
    add_recurrences(&mut incidents);
    incidents
}

/// Does what [`find`] does with all the summaries of a recording, and gives the incidents their
/// ids.
pub fn find_and_number(summaries: &[Summary]) -> Vec<Incident> {
    let mut incidents = find(summaries);
    for (id, incident) in (1..).zip(&mut incidents) {
        incident.id = Some(id);
    }
    incidents
}

impl Incident {
    fn of(stretch: &Stretch, summaries: &[Summary]) -> Option<Self> {
        let range = stretch.range();
        let first = stretch.first().index;
        let last = stretch.last().index;
        let during = Figures::total(
            summaries[first..=last]
                .iter()
                .map(|summary| &summary.figures),
        );

        let main_cause = stretch.main_cause();
        let worst = main_cause
            .iter()
            .max_by(|one, other| one.lost_seconds.total_cmp(&other.lost_seconds))?;
        let mut trouble = worst.trouble.clone();
        for part in &main_cause {
            trouble.kind = trouble.kind.max(part.trouble.kind);
            trouble.severity = trouble.severity.max(part.trouble.severity);
        }

        let with_lead_up = TimeRange::new(range.start - context::CHANGES_SECONDS, f64::INFINITY);
        let mut config_changes = context::changes(&summaries[..=last], with_lead_up);
        // A schedd that was stopped for a change tells its new values only once it answers again.
        let restarts = stretch.parts_of(TroubleKind::Restarted).count();
        if restarts > 0
            && let Some(next) = summaries.get(last + 1)
        {
            let is_prompt =
                |change: &&TimedChange| change.time <= range.end + MAX_SECONDS_TO_NEW_VALUES;
            config_changes.extend(next.changes.iter().filter(is_prompt).cloned());
        }

        Some(Self {
            id: None,
            range,
            trouble,
            lost_seconds: stretch.0.iter().map(|part| part.lost_seconds).sum(),
            down_seconds: stretch
                .parts_of(TroubleKind::Down)
                .fold(0.0, |sum, part| sum + part.range.seconds()),
            restarts,
            is_ongoing: last == summaries.len() - 1 && summaries[last].trouble.is_some(),
            differences: context::differences(&summaries[..first], &during, range.start),
            config_changes,
            recurrence: None,
            evidence: evidence(&main_cause, summaries)?,
            shard: summaries[last].shard,
        })
    }

    fn sameness(&self) -> Sameness {
        let trouble = &self.trouble;
        Sameness {
            bottleneck: trouble.bottleneck,
            rule: trouble.rule.clone(),
            user: trouble.subject.user.clone(),
            mount: trouble.subject.mount.clone(),
        }
    }
}

/// Returns the longest time of the parts in which the schedd neither restarted nor changed its
/// config. Advice on figures from both sides of that would fit neither.
fn evidence(parts: &[&Part], summaries: &[Summary]) -> Option<TimeRange> {
    let is_unchanged = |one: &&Part, next: &&Part| {
        let started = summaries[one.index].schedd_started;
        summaries[one.index + 1..=next.index]
            .iter()
            .all(|later| later.changes.is_empty() && later.schedd_started.or(started) == started)
    };
    let range_of = |run: &[&Part]| {
        let first = &summaries[run[0].index];
        let last = &summaries[run[run.len() - 1].index];
        TimeRange::new(first.range.start, last.range.end)
    };

    let runs = parts.chunk_by(is_unchanged).map(range_of);
    let longest = runs.max_by(|one, other| one.seconds().total_cmp(&other.seconds()))?;
    Some(longest.last(MAX_EVIDENCE_SECONDS))
}

fn add_recurrences(incidents: &mut [Incident]) {
    let mut groups: HashMap<Sameness, Vec<&mut Incident>> = HashMap::new();
    for incident in incidents {
        groups
            .entry(incident.sameness())
            .or_default()
            .push(incident);
    }

    let zone = TimeZone::system();
    for group in groups.into_values() {
        let starts: Vec<f64> = group.iter().map(|incident| incident.range.start).collect();
        let recurrence = Recurrence::of(&starts, &zone);
        for incident in group {
            incident.recurrence = recurrence.clone();
        }
    }
}
