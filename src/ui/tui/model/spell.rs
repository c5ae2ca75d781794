//! Since when a verdict has been the same. One incident can have several causes, one after another.

use crate::diagnose::advice::{Bottleneck, Trouble, TroubleKind};
use crate::diagnose::incident::Summary;
use crate::os::clock::TimeRange;

/// A cause that comes back within this time has not gone away.
const MAX_PAUSE_SECONDS: f64 = 15.0;

/// A stretch of time with one bad verdict.
pub struct Spell {
    pub range: TimeRange,
    verdict: Verdict,
}

#[derive(PartialEq)]
enum Verdict {
    Down,
    Stuck,
    Slow(Bottleneck),
}

impl Verdict {
    fn of(trouble: &Trouble) -> Self {
        match trouble.kind {
            TroubleKind::Down | TroubleKind::Restarted => Self::Down,
            TroubleKind::Unresponsive | TroubleKind::Stalled => Self::Stuck,
            TroubleKind::Slow | TroubleKind::JobsWait => Self::Slow(trouble.bottleneck),
        }
    }
}

impl Spell {
    pub fn all(summaries: &[Summary]) -> Vec<Self> {
        let mut spells: Vec<Self> = Vec::new();
        for summary in summaries {
            let Some(trouble) = &summary.trouble else {
                continue;
            };
            match spells.last_mut() {
                Some(last) if last.explains(trouble, summary.range.start) => {
                    last.range.end = summary.range.end;
                }
                _ => spells.push(Self {
                    range: summary.range,
                    verdict: Verdict::of(trouble),
                }),
            }
        }
        spells
    }

    /// Tells whether the schedd served nobody.
    pub fn is_an_outage(&self) -> bool {
        matches!(self.verdict, Verdict::Down | Verdict::Stuck)
    }

    /// Tells whether `trouble` at `time` is part of this spell.
    pub fn explains(&self, trouble: &Trouble, time: f64) -> bool {
        let lately = TimeRange::new(time - MAX_PAUSE_SECONDS, time);
        self.verdict == Verdict::of(trouble) && self.range.overlaps(lately)
    }
}
