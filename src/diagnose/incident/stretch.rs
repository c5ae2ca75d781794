//! Groups the summaries with a bad verdict, so that one outage is one stretch.

use super::summary::Summary;
use crate::diagnose::advice::{Bottleneck, Trouble, TroubleKind};
use crate::diagnose::finding::{Severity, Subject};
use crate::os::clock::TimeRange;
use crate::os::units::MINUTE;

/// Trouble that returns after less good time than this is the same incident.
const MAX_GOOD_SECONDS: f64 = 25.0;
/// The same for time that was not recorded, as during a reboot.
const MAX_UNRECORDED_SECONDS: f64 = 15.0 * MINUTE;
/// Less trouble than this is no incident, unless the schedd stalled, restarted or was down.
const MIN_TROUBLED_SECONDS: f64 = 12.0;

/// One summary with a bad verdict, or one restart.
pub struct Part {
    pub range: TimeRange,
    pub trouble: Trouble,
    pub lost_seconds: f64,
    /// The index of the summary.
    pub index: usize,
}

/// The parts of one incident, in their order. There is at least one.
pub struct Stretch(pub Vec<Part>);

impl Stretch {
    /// Finds the stretches that are bad enough to be incidents.
    pub fn all(summaries: &[Summary]) -> Vec<Self> {
        let mut stretches: Vec<Self> = Vec::new();
        let mut good_seconds = 0.0;
        let mut last_started = None;
        for (index, summary) in summaries.iter().enumerate() {
            let parts = [
                restart(index, summary, last_started),
                bad_verdict(index, summary),
            ];
            for part in parts.into_iter().flatten() {
                match stretches.last_mut() {
                    Some(last) if good_seconds <= MAX_GOOD_SECONDS && last.is_near(&part) => {
                        last.0.push(part);
                    }
                    _ => stretches.push(Self(vec![part])),
                }
                good_seconds = 0.0;
            }

            if summary.trouble.is_none() {
                good_seconds += summary.range.seconds();
            }
            last_started = summary.schedd_started.or(last_started);
        }
        stretches.retain(Self::is_an_incident);
        stretches
    }

    pub fn first(&self) -> &Part {
        &self.0[0]
    }

    pub fn last(&self) -> &Part {
        &self.0[self.0.len() - 1]
    }

    pub fn range(&self) -> TimeRange {
        let ends = self.0.iter().map(|part| part.range.end);
        TimeRange::new(self.first().range.start, ends.fold(f64::MIN, f64::max))
    }

    pub fn parts_of(&self, kind: TroubleKind) -> impl Iterator<Item = &Part> {
        self.0.iter().filter(move |part| part.trouble.kind == kind)
    }

    /// Returns the parts of the cause that lasted longest.
    pub fn main_cause(&self) -> Vec<&Part> {
        let mut groups: Vec<Vec<&Part>> = Vec::new();
        for part in &self.0 {
            // One rule reports both a schedd that is down and one that is silent.
            let is_down = |part: &Part| part.trouble.kind == TroubleKind::Down;
            let is_its_group = |group: &&mut Vec<&Part>| {
                group[0].trouble.has_cause_of(&part.trouble) && is_down(group[0]) == is_down(part)
            };
            match groups.iter_mut().find(is_its_group) {
                Some(group) => group.push(part),
                None => groups.push(vec![part]),
            }
        }

        let seconds = |group: &[&Part]| group.iter().map(|part| part.range.seconds()).sum::<f64>();
        let longest = groups
            .into_iter()
            .max_by(|one, other| seconds(one).total_cmp(&seconds(other)));
        longest.unwrap_or_default()
    }

    /// Whether `part` follows soon. It does not if the clock was set back in between.
    fn is_near(&self, part: &Part) -> bool {
        // A restart becomes known only when the schedd answers, which can be long after it.
        let whole = TimeRange::new(self.first().range.start, self.last().range.end);
        if part.trouble.kind == TroubleKind::Restarted && whole.contains(part.range.start) {
            return true;
        }
        part.range.end >= self.last().range.start - MAX_GOOD_SECONDS
            && part.range.start - whole.end <= MAX_UNRECORDED_SECONDS
    }

    fn is_an_incident(&self) -> bool {
        let is_outage = |part: &Part| part.trouble.kind >= TroubleKind::Stalled;
        let seconds: f64 = self.0.iter().map(|part| part.range.seconds()).sum();
        self.0.iter().any(is_outage) || seconds >= MIN_TROUBLED_SECONDS
    }
}

fn bad_verdict(index: usize, summary: &Summary) -> Option<Part> {
    Some(Part {
        range: summary.range,
        trouble: summary.trouble.clone()?,
        lost_seconds: summary.lost_seconds,
        index,
    })
}

/// Returns a part for the moment of the schedd's start, if that is a new one.
fn restart(index: usize, summary: &Summary, last_started: Option<i64>) -> Option<Part> {
    let started = summary.schedd_started?;
    if started == last_started? {
        return None;
    }
    Some(Part {
        range: TimeRange::at((started as f64).min(summary.range.end)),
        trouble: Trouble {
            kind: TroubleKind::Restarted,
            bottleneck: Bottleneck::Other,
            severity: Severity::Warning,
            rule: None,
            summary: "The schedd restarted".to_owned(),
            subject: Subject::default(),
        },
        lost_seconds: 0.0,
        index,
    })
}
