//! The `periodic-expressions` rule: evaluating the jobs' periodic policy takes much of the schedd's
//! time.

use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Remedy};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::sample::Cause;

pub const ABOUT: About = About {
    name: "periodic-expressions",
    detects: "Evaluating the periodic hold, release and remove expressions of every job took 15% \
              or more of the window.",
    why: "The schedd goes through the whole queue in one pass, and serves nobody else meanwhile. \
          PERIODIC_EXPR_TIMESLICE limits the share of its time that these passes take in the long \
          run.",
    example: "The queue has 200,000 jobs, SYSTEM_PERIODIC_HOLD matches a regular expression, and \
              `PERIODIC_EXPR_TIMESLICE = 0.5` lets the passes take half of the time.",
    fix: "Set `PERIODIC_EXPR_TIMESLICE = 0.01`, which takes effect at reconfig and has the risk \
          level `none`. Periodic policy then acts later. If the timeslice is already that low, \
          simplify the `SYSTEM_PERIODIC_*` expressions.",
};

const TIMESLICE: KnobName = knob::PERIODIC_EXPR_TIMESLICE;
const RECOMMENDED_TIMESLICE: f64 = 0.01;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(attribution) = evidence.attribution(Cause::CpuPeriodicExpressions) else {
        return Vec::new();
    };

    // A timeslice of 0 means no limit.
    let timeslice = evidence.knob_values.number(TIMESLICE);
    let is_too_generous =
        timeslice.is_some_and(|slice| slice > RECOMMENDED_TIMESLICE || slice == 0.0);
    let remedy = if is_too_generous {
        lower_timeslice(evidence, attribution.slowdown.share)
    } else {
        Remedy::manual(
            "Simplify the SYSTEM_PERIODIC_* expressions. Each pass over the queue stalls the \
             schedd, even if passes are rare",
        )
    };

    let finding = attribution.finding(&ABOUT);
    vec![Diagnosis::new(finding, vec![remedy]).explaining(Cause::CpuPeriodicExpressions)]
}

fn lower_timeslice(evidence: &Evidence, share: f64) -> Remedy {
    let action = "Limit periodic expressions to 1% of the time";
    let changes = vec![evidence.change(TIMESLICE, RECOMMENDED_TIMESLICE)];
    Remedy::change(action, changes, Risk::None)
        .with_caveat("Periodic hold, release and remove expressions then act later.")
        .with_gain(gain::estimate(share - RECOMMENDED_TIMESLICE, "The limit"))
}
