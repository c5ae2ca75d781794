//! The job attributes that split the queue into many autoclusters.
//!
//! Finding them takes a pass over the whole queue log. So that is done only while there are many
//! autoclusters, and seldom.

use std::time::{Duration, Instant};

use crate::htcondor::queue_log::variety::{VariedAttribute, VarietyCounter};
use crate::htcondor::statistic::Statistic;
use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::Placeholders;
use crate::measure::sample::source::Source;
use crate::os::host::Fact;
use crate::os::tail::Tail;

/// Fewer autoclusters than this cost little, however few the jobs.
pub const MANY_AUTOCLUSTERS: f64 = 1000.0;
const SCAN_INTERVAL: Duration = Duration::from_mins(10);
const MAX_ATTRIBUTES: usize = 4;

/// Scans the queue log for the attributes with the most different values.
#[derive(Default)]
pub struct AutoclusterSource {
    /// The attributes that matchmaking reads. It is `None` while there are few autoclusters.
    significant: Option<Vec<String>>,
    last_scan: Option<Instant>,
    varied: Vec<VariedAttribute>,
}

impl Source for AutoclusterSource {
    type Part = Vec<VariedAttribute>;

    fn read(&mut self, context: &Context) -> Fact<Vec<VariedAttribute>> {
        if let Some(counters) = &context.sample.counters {
            let autoclusters = counters.get(Statistic::Autoclusters);
            if autoclusters.is_some_and(|count| count >= MANY_AUTOCLUSTERS) {
                self.significant = Some(counters.significant_attributes.clone());
            } else {
                *self = Self::default();
            }
        }

        let is_due = self
            .last_scan
            .is_none_or(|time| time.elapsed() >= SCAN_INTERVAL);
        if is_due && let Some(significant) = &self.significant {
            self.varied = scan(context, significant.clone())?;
            self.last_scan = Some(Instant::now());
        }
        Ok(self.varied.clone())
    }

    fn store(varied: Fact<Vec<VariedAttribute>>, sample: &mut Sample) {
        sample.varied_attributes = varied.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        for varied in &mut sample.varied_attributes {
            varied.user = placeholders.user(&varied.user);
            varied.attribute = placeholders.path_text(&varied.attribute);
        }
    }
}

fn scan(context: &Context, significant: Vec<String>) -> Fact<Vec<VariedAttribute>> {
    const NOT_READ: &str = "the queue log has not been read";

    // Without this, a log that is too large for the queue log's source would be read here.
    let activity = context.sample.queue.as_ref()?;
    activity.job_counts.as_ref().ok_or(NOT_READ)?;
    let queue_log = context.knob_values.queue_log().ok_or(NOT_READ)?;
    let known = context.known_queue.try_lock().map_err(|_| NOT_READ)?;
    let mut counter = VarietyCounter::new(known.jobs.owners_of_idle_clusters(), significant);
    drop(known);

    Tail::default()
        .open(&queue_log, u64::MAX)
        .and_then(|lines| lines.for_each_line(|line, _| counter.read_line(line)))
        .map_err(|error| error.to_string())?;

    let mut varied = counter.finish();
    varied.truncate(MAX_ATTRIBUTES);
    Ok(varied)
}
