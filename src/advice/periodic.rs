use super::{Bottleneck, Diagnosis, Evidence, HOLDS_BACK, gain};
use crate::{
    finding::{About, Remedy},
    knob::Risk,
    units::percent,
};

pub const ABOUT: About = About {
    name: "periodic-expressions",
    text: "Evaluating the periodic hold, release and remove expressions of every job took 15% or more of the window. \
           PERIODIC_EXPR_TIMESLICE bounds that share in the long run.",
};

const TIMESLICE: &str = "PERIODIC_EXPR_TIMESLICE";
const USUAL_TIMESLICE: f64 = 0.01;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let share = evidence.handler_share(|name| name == "Timer_PeriodicExpr");
    if share < HOLDS_BACK {
        return Vec::new();
    }
    let remedy = match evidence.settings.number(TIMESLICE).is_some_and(|slice| slice > USUAL_TIMESLICE || slice == 0.0)
    {
        true => {
            let mut remedy = Remedy::change(
                "Give those passes a hundredth of the time",
                vec![evidence.set(TIMESLICE, USUAL_TIMESLICE)],
                Risk::None,
            );
            remedy.caveats.push("Periodic policy then acts later.".to_owned());
            Remedy { gain: gain(share - USUAL_TIMESLICE, "This"), ..remedy }
        }
        false => Remedy::advice(
            "Simplify the SYSTEM_PERIODIC_ expressions: each pass stalls the schedd, however seldom it comes",
        ),
    };
    let summary =
        format!("Periodic expressions took {} of the schedd's time, and fsync is not the cause", percent(share));
    vec![Diagnosis::of_cause(&ABOUT, summary, Bottleneck::Cpu, share).remedies([remedy])]
}
