//! Adding up the profiler's looks, and finding the longest stall among them.

use std::collections::HashMap;

use super::observed::Observed;
use crate::measure::sample::Cause;
use crate::os::host::call::Call;

/// The most different activities that are told apart. The time of any more counts as unexplained.
const MAX_DISTINCT_ACTIVITIES: usize = 20_000;

/// The seconds that the schedd spent on each activity.
pub type TimeSpent = HashMap<Observed, f64>;

/// The sum of the looks since the previous sample.
#[derive(Default)]
pub struct Tally {
    pub looks: u64,
    pub spent: TimeSpent,
    /// The seconds of CPU time that fell between two calls on users' files.
    pub cpu_amid_job_logs: f64,
    pub longest_stall: StallTally,
}

/// The sum of the looks during one stall.
#[derive(Clone, Default)]
pub struct StallTally {
    pub seconds: f64,
    pub spent: TimeSpent,
}

/// Builds one [`Tally`] after another, and keeps what must carry over from each to the next.
#[derive(Default)]
pub struct TallyBuilder {
    tally: Tally,
    current_stall: StallTally,
    /// The CPU time since a call on a user's file. It is `None` once anything else has been seen.
    cpu_since_job_log: Option<f64>,
}

impl TallyBuilder {
    /// Adds one look, which stands for the `seconds` since the previous look.
    ///
    /// `has_looped` says whether the schedd went through its main loop in that time, which ends a
    /// stall.
    pub fn add(&mut self, observed: &Observed, seconds: f64, has_looped: bool) {
        if has_looped {
            self.end_stall();
        } else {
            self.current_stall.seconds += seconds;
            add_time(&mut self.current_stall.spent, observed, seconds);
        }

        self.track_cpu_amid_job_logs(observed, seconds);
        self.tally.looks += 1;
        add_time(&mut self.tally.spent, observed, seconds);
    }

    /// Returns the tally and starts a new one. A stall that still lasts counts with its whole
    /// length so far, and goes on into the next tally.
    pub fn take(&mut self) -> Tally {
        let mut tally = std::mem::take(&mut self.tally);
        if self.current_stall.seconds > tally.longest_stall.seconds {
            tally.longest_stall = self.current_stall.clone();
        }
        tally
    }

    fn end_stall(&mut self) {
        let ended = std::mem::take(&mut self.current_stall);
        if ended.seconds > self.tally.longest_stall.seconds {
            self.tally.longest_stall = ended;
        }
    }

    /// Counts CPU time for the job logs if a call on a user's file comes both before and after it.
    fn track_cpu_amid_job_logs(&mut self, observed: &Observed, seconds: f64) {
        if let Observed::Plain(Cause::CpuOther, _) = observed {
            if let Some(cpu) = &mut self.cpu_since_job_log {
                *cpu += seconds;
            }
        } else if may_be_on_job_log(observed) {
            self.tally.cpu_amid_job_logs += self.cpu_since_job_log.unwrap_or(0.0);
            self.cpu_since_job_log = Some(0.0);
        } else {
            self.cpu_since_job_log = None;
        }
    }
}

fn may_be_on_job_log(observed: &Observed) -> bool {
    match observed {
        Observed::File(call) => call.as_user.is_some(),
        Observed::Close(_) => true,
        _ => false,
    }
}

/// Adds time to an activity. It avoids `entry`, which would clone the activity at every look.
fn add_time(spent: &mut TimeSpent, observed: &Observed, seconds: f64) {
    if let Some(total) = spent.get_mut(observed) {
        *total += seconds;
    } else if spent.len() < MAX_DISTINCT_ACTIVITIES {
        spent.insert(observed.clone(), seconds);
    } else {
        let unexplained = Observed::Plain(Cause::Unexplained, Call::Other);
        *spent.entry(unexplained).or_default() += seconds;
    }
}

#[cfg(test)]
#[expect(clippy::float_cmp, reason = "sums of whole seconds are exact")]
mod tests {
    use super::*;
    use crate::os::host::syscall::FileCall;

    const CPU: Observed = Observed::Plain(Cause::CpuOther, Call::Cpu);
    const IDLE: Observed = Observed::Plain(Cause::Idle, Call::Idle);

    fn job_log() -> Observed {
        Observed::File(FileCall {
            call: Call::Open,
            path: "/home/a/log".into(),
            as_user: Some(1000),
            appends: true,
        })
    }

    #[test]
    fn only_cpu_time_between_two_calls_on_job_logs_is_theirs() {
        let mut builder = TallyBuilder::default();
        let has_looped = true;
        for observed in [
            CPU,
            job_log(),
            CPU,
            CPU,
            job_log(),
            CPU,
            IDLE,
            CPU,
            job_log(),
        ] {
            builder.add(&observed, 1.0, has_looped);
        }

        assert_eq!(builder.tally.cpu_amid_job_logs, 2.0);
        assert_eq!(builder.tally.spent[&CPU], 5.0);
    }

    #[test]
    fn a_schedd_that_is_never_idle_is_not_stalled_while_its_main_loop_runs() {
        let mut builder = TallyBuilder::default();
        for has_looped in [true, false, false, true, true, false, true] {
            builder.add(&job_log(), 1.0, has_looped);
        }

        assert_eq!(builder.tally.longest_stall.seconds, 2.0);
    }
}
