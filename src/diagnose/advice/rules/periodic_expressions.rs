use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Remedy};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, Risk};
use crate::measure::sample::Cause;

pub const ABOUT: About = About {
    name: "periodic-expressions",
    detects: "Evaluating the periodic hold, release and remove expressions of every job took 15% \
              or more of the window. PERIODIC_EXPR_TIMESLICE bounds that share in the long run.",
    why: "",
    example: "",
    fix: "",
};

const TIMESLICE: KnobName = knob::PERIODIC_EXPR_TIMESLICE;
const USUAL_TIMESLICE: f64 = 0.01;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(blame) = evidence.blame(Cause::CpuPeriodicExpressions) else {
        return Vec::new();
    };
    let share = blame.hold.share;
    let remedy = match evidence
        .knob_values
        .number(TIMESLICE)
        .is_some_and(|slice| slice > USUAL_TIMESLICE || slice == 0.0)
    {
        true => {
            let mut remedy = Remedy::change(
                "Give those passes a hundredth of the time",
                vec![evidence.set(TIMESLICE, USUAL_TIMESLICE)],
                Risk::None,
            );
            remedy
                .caveats
                .push("Periodic policy then acts later.".to_owned());
            Remedy {
                gain: gain(share - USUAL_TIMESLICE, "This"),
                ..remedy
            }
        }
        false => Remedy::advice(
            "Simplify the SYSTEM_PERIODIC_ expressions: each pass stalls the schedd, however \
             seldom it comes",
        ),
    };
    vec![Diagnosis::of(Cause::CpuPeriodicExpressions, blame.finding(&ABOUT)).remedies([remedy])]
}
