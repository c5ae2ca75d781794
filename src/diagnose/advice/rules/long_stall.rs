//! The `long-stall` rule: one piece of work, or a stop of its process, blocked the schedd for
//! seconds.

use super::overload;
use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::About;
use crate::measure::sample::Cause;

pub const ABOUT: About = About {
    name: "long-stall",
    detects: "One piece of work kept the schedd from serving anybody else for 5 s or more, or the \
              schedd's process was stopped.",
    why: "Every submit and query waits until the stall ends, even if the schedd is idle for the \
          rest of the time.",
    example: "A user submits 100,000 jobs at once, and `condor_q` gets no answer for 20 s.",
    fix: "For large submits, ask users to set `max_materialize`. For a long compaction of the \
          queue log, raise QUEUE_CLEAN_INTERVAL, which takes effect at reconfig, or keep fewer \
          jobs queued. For a stopped process, find the debugger or script that stops it. For \
          other work, `condor-tune status` shows the busiest handlers and users.",
};

pub fn explain(evidence: &Evidence, attribution: &Attribution) -> Diagnosis {
    let action: &str = match attribution.slowdown.cause {
        Cause::CpuSubmits => &overload::action_for_submits(evidence),
        Cause::CpuCompaction => "Raise QUEUE_CLEAN_INTERVAL, or keep fewer jobs queued",
        Cause::Stopped => "Find what stops the schedd, such as a debugger or `kill -STOP`",
        _ => {
            "Run `condor-tune status` to see the busiest handlers and users, and reduce the load \
             that they bring"
        }
    };
    Diagnosis::manual(attribution.finding(&ABOUT), action)
}
