//! What differed between an incident and the time before it.

use serde::Serialize;
use strum::VariantArray;

use super::figures::{Figure, Figures};
use super::summary::{Summary, TimedChange};
use crate::measure::metrics::Reading;
use crate::os::clock::TimeRange;
use crate::os::units::{HOUR, MINUTE};

/// An incident is compared with the good time within this long before it.
const COMPARED_SECONDS: f64 = 15.0 * MINUTE;
/// Changes of the config are listed from this long before an incident.
pub const CHANGES_SECONDS: f64 = HOUR;
/// A figure differs if it is this many times as large, or as small.
const MIN_FACTOR: f64 = 2.0;
const MAX_DIFFERENCES: usize = 5;

/// A figure that was clearly different in an incident.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub figure: Figure,
    pub before: Reading,
    pub during: Reading,
}

/// Lists the figures that differ most. Returns `None` if no good time was recorded just before.
pub fn differences(earlier: &[Summary], during: &Figures, start: f64) -> Option<Vec<Difference>> {
    let recent = last_within(earlier, TimeRange::new(start - COMPARED_SECONDS, start));
    let mut good = recent
        .iter()
        .filter(|summary| summary.trouble.is_none())
        .peekable();
    good.peek()?;
    let before = Figures::total(good.map(|summary| &summary.figures));

    let mut factors = Vec::new();
    for &figure in Figure::VARIANTS {
        if let Some(one) = before.value(figure)
            && let Some(other) = during.value(figure)
        {
            factors.push((figure, figure.factor_between(one, other)));
        }
    }
    factors.retain(|(_, factor)| *factor >= MIN_FACTOR);
    factors.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    factors.truncate(MAX_DIFFERENCES);

    let differences = factors.into_iter().map(|(figure, _)| Difference {
        figure,
        before: before.reading(figure),
        during: during.reading(figure),
    });
    Some(differences.collect())
}

/// Lists the changes of the config in the last summaries that touch `range`.
pub fn changes(summaries: &[Summary], range: TimeRange) -> Vec<TimedChange> {
    let recent = last_within(summaries, range).iter();
    recent.flat_map(|summary| summary.changes.clone()).collect()
}

fn last_within(summaries: &[Summary], range: TimeRange) -> &[Summary] {
    let outside = summaries
        .iter()
        .rposition(|summary| !summary.range.overlaps(range));
    &summaries[outside.map_or(0, |index| index + 1)..]
}
