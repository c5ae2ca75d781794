//! Watching the real schedd during a search, and pausing while it suffers.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::measure::metrics::{Metrics, Timeline, catalogue as metric};
use crate::measure::sample::{Cause, Sample, SampleListener, Sampler, ScheddState};
use crate::os::progress::Progress;
use crate::os::{lock, units};
use crate::tune::trial::{Stopped, Supervisor};

const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
const WINDOW_SECONDS: f64 = 4.0;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A stall counts from twice the usual one on, within these bounds.
const MIN_STALL_SECONDS: f64 = 3.0;
const MAX_STALL_SECONDS: f64 = 10.0;
/// The schedd suffers if it waits for this much more of its time than is usual.
const MAX_ADDED_WAITING: f64 = 0.2;
/// If the schedd answers but waits as much after this long a pause, the search is not the cause.
const MAX_PAUSE_FOR_WAITING: Duration = Duration::from_secs(20);

/// What a search could make worse for the real schedd.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strain {
    /// The longest time for which it served nobody.
    stall_seconds: f64,
    /// The share of its time in which it waited for a file, a core or memory.
    waiting: f64,
}

impl Strain {
    pub fn of(metrics: &Metrics) -> Self {
        if metrics.schedd.state == ScheddState::Down {
            return Self::default();
        }
        let is_contended = |cause: Cause| {
            cause.is_file() || matches!(cause, Cause::WaitingForCore | Cause::WaitingForMemory)
        };
        let stall = metrics.readings.current(&metric::LONGEST_STALL);
        Self {
            stall_seconds: stall.unwrap_or(0.0),
            waiting: metrics.budget.total(is_contended),
        }
    }

    fn stalls_more_than(self, usual: Self) -> bool {
        let limit = (2.0 * usual.stall_seconds).clamp(MIN_STALL_SECONDS, MAX_STALL_SECONDS);
        self.stall_seconds >= limit
    }

    /// Says how the schedd is worse off than `usual`, as a phrase that follows "it".
    fn complaint(self, usual: Self) -> Option<String> {
        if self.stalls_more_than(usual) {
            let stall = units::seconds(self.stall_seconds);
            return Some(format!("has not answered for {stall}"));
        }
        if self.waiting >= usual.waiting + MAX_ADDED_WAITING {
            return Some(format!(
                "waits for disks and cores {} of its time, against {} before",
                units::percent(self.waiting),
                units::percent(usual.waiting)
            ));
        }
        None
    }
}

/// Supervises a search: it ends it at the deadline, and pauses it while the real schedd suffers.
pub struct Lookout<'a> {
    progress: &'a Progress,
    deadline: Instant,
    /// The sampling thread updates this, and ends once it is dropped.
    latest: Arc<Mutex<Strain>>,
    usual: Mutex<Strain>,
    paused_for: Mutex<Duration>,
}

impl<'a> Lookout<'a> {
    /// Starts to watch the schedd. `usual` is how it did before the search.
    pub fn start(
        mut sampler: Sampler,
        usual: Strain,
        deadline: Instant,
        progress: &'a Progress,
    ) -> Self {
        let latest = Arc::new(Mutex::new(usual));
        let mut listener = StrainListener {
            timeline: Timeline::recent(),
            latest: Arc::downgrade(&latest),
            last_answer: Instant::now(),
        };
        thread::spawn(move || sampler.run(SAMPLE_INTERVAL, None, &mut listener));
        Self {
            progress,
            deadline,
            latest,
            usual: Mutex::new(usual),
            paused_for: Mutex::default(),
        }
    }

    /// Returns the length of all pauses together.
    pub fn paused_for(&self) -> Duration {
        *lock(&self.paused_for)
    }

    fn complaint(&self) -> Option<String> {
        lock(&self.latest).complaint(*lock(&self.usual))
    }

    fn pause(&self) -> Result<()> {
        let started = Instant::now();
        while self.complaint().is_some() {
            self.check()?;
            thread::sleep(POLL_INTERVAL);
            *lock(&self.paused_for) += POLL_INTERVAL;

            if started.elapsed() >= MAX_PAUSE_FOR_WAITING {
                let latest = *lock(&self.latest);
                *lock(&self.usual) = latest;
            }
        }
        Ok(())
    }
}

impl Supervisor for Lookout<'_> {
    fn check(&self) -> Result<()> {
        if Instant::now() >= self.deadline {
            return Err(Stopped::OutOfTime.into());
        }
        self.progress.check()
    }

    fn wait_for_turn(&self) -> Result<()> {
        self.check()?;
        if let Some(complaint) = self.complaint() {
            self.progress
                .say(&format!("Pausing, because the real schedd {complaint}"));
            self.pause()?;
            self.progress.say("Going on");
        }
        Ok(())
    }
}

struct StrainListener {
    timeline: Timeline,
    latest: Weak<Mutex<Strain>>,
    last_answer: Instant,
}

impl SampleListener for StrainListener {
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()> {
        if sample.state != ScheddState::Unresponsive {
            self.last_answer = Instant::now();
        }
        self.timeline.push(sample);

        if let Some(metrics) = self.timeline.metrics(sampler.knob_values(), WINDOW_SECONDS)
            && let Some(latest) = self.latest.upgrade()
        {
            // Without root, a stall shows only as a query that is not answered.
            let mut strain = Strain::of(&metrics);
            let silence = self.last_answer.elapsed().as_secs_f64();
            strain.stall_seconds = strain.stall_seconds.max(silence);
            *lock(&latest) = strain;
        }
        Ok(())
    }

    fn wait_until(&mut self, due: Instant, _: &mut Sampler) -> ControlFlow<()> {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        if self.latest.strong_count() == 0 {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strain(stall_seconds: f64, waiting: f64) -> Strain {
        Strain {
            stall_seconds,
            waiting,
        }
    }

    #[test]
    fn a_slow_schedd_suffers_only_if_it_gets_slower() {
        let usual = strain(2.3, 0.6);
        assert_eq!(strain(3.5, 0.7).complaint(usual), None);
        assert!(strain(5.0, 0.6).complaint(usual).is_some());
        assert!(strain(2.3, 0.85).complaint(usual).is_some());
    }

    #[test]
    fn a_stuck_schedd_suffers_even_if_it_was_stuck_before() {
        let stuck = strain(60.0, 1.0);
        assert!(stuck.complaint(stuck).is_some());
    }
}
