//! No schedd that is busy or silent is called OK, whatever it is busy with and however little can
//! be seen.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use strum::VariantArray;

use super::{advise_on, rules};
use crate::diagnose::advice::{Advice, Bottleneck};
use crate::diagnose::finding::Severity;
use crate::htcondor::config::testing::NEW;
use crate::htcondor::knob::Risk;
use crate::measure::sample::testing::Load;
use crate::measure::sample::{Cause, Class, Sample, SampledStall, ScheddState, Wait};
use crate::os::host::call::Call;

const HANDLERS: [&str; 5] = [
    "Command_QUERY_JOB_ADS",
    "Command_QMGMT_WRITE_CMD",
    "Timer_PeriodicExpr",
    "Timer_StartJobs",
    "Timer_unheard_of",
];

/// How much of the schedd condor-tune can see.
#[derive(Clone, Copy, Debug, PartialEq)]
enum View {
    Root,
    /// The profiler takes all of the busy time for idling.
    Misled,
    User,
    OtherHost,
}

/// What a schedd really does, and how it is observed.
#[derive(Clone, Debug)]
struct World {
    /// The duty cycle.
    busy: f64,
    /// Each cause has a weight, which decides its part of the busy time.
    causes: Vec<(Cause, f64)>,
    handler: &'static str,
    view: View,
    state: ScheddState,
    has_counters: bool,
    stall: f64,
}

fn worlds(busy: std::ops::Range<f64>) -> impl Strategy<Value = World> {
    let busy_causes: Vec<Cause> = Cause::VARIANTS
        .iter()
        .copied()
        .filter(|cause| *cause != Cause::Idle)
        .collect();
    let causes = prop::collection::vec((select(busy_causes), 0.01..1.0), 1..12);
    let view = select(vec![
        View::Root,
        View::Root,
        View::Misled,
        View::User,
        View::OtherHost,
    ]);
    (busy, causes, select(HANDLERS.to_vec()), view, any::<bool>()).prop_map(
        |(busy, causes, handler, view, has_counters)| World {
            busy,
            causes,
            handler,
            view,
            state: ScheddState::Ok,
            has_counters: has_counters || view == View::Misled,
            stall: 0.0,
        },
    )
}

fn wait_for(cause: Cause) -> Wait {
    if cause.is_cpu() || cause == Cause::WaitingForCore {
        return Wait::new(Class::Cpu, Call::Cpu);
    }
    Wait::caused_by(cause, Class::Other, Call::Other)
}

impl World {
    fn shares(&self) -> impl Iterator<Item = (Cause, f64)> {
        let weights: f64 = self.causes.iter().map(|(_, weight)| weight).sum();
        self.causes
            .iter()
            .map(move |(cause, weight)| (*cause, self.busy * weight / weights))
    }

    fn sample(&self, time: f64) -> Sample {
        let cpu = self
            .shares()
            .filter(|(cause, _)| cause.is_cpu())
            .map(|(_, share)| share)
            .sum();
        let stall = SampledStall {
            seconds: self.stall,
            spent: vec![(wait_for(self.causes[0].0), self.stall)],
        };
        let load = Load {
            duty: self.busy,
            cpu,
            handlers: vec![(self.handler, 20.0, self.busy / 2.0)],
            waits: Some(Vec::new()),
            stall,
            ..Load::default()
        };
        let mut sample = load.at(time);
        if let Ok(usage) = &mut sample.process {
            usage.cpu_seconds = cpu * time;
        }
        match (&mut sample.waits, self.view) {
            (Ok(waits), View::Root) => {
                waits.spent = self
                    .shares()
                    .map(|(cause, share)| (wait_for(cause), share))
                    .collect();
                waits
                    .spent
                    .push((Wait::new(Class::Idle, Call::Idle), 1.0 - self.busy));
            }
            (Ok(waits), View::Misled) => {
                waits.spent = vec![(Wait::new(Class::Idle, Call::Idle), 1.0)];
            }
            _ => sample.waits = Err("needs root".to_owned()),
        }
        if self.view == View::OtherHost {
            sample = Sample {
                time,
                counters: sample.counters,
                is_remote: true,
                ..Sample::default()
            };
        }
        if !self.has_counters {
            sample.counters = None;
        }
        Sample {
            state: self.state,
            ..sample
        }
    }

    fn advise(&self) -> Advice {
        let advice = advise_on(NEW, "", |time| self.sample(time), Risk::None);
        let sum: f64 = advice.budget.iter().map(|part| part.share).sum();
        assert!((sum - 1.0).abs() < 1e-6, "the budget adds up to {sum}");
        assert!(advice.budget.iter().all(|part| part.share >= 0.0));
        advice
    }

    fn share_of_waiting(&self) -> f64 {
        self.shares()
            .filter(|(cause, _)| !cause.is_work() && *cause != Cause::WaitingForCore)
            .map(|(_, share)| share)
            .sum()
    }

    fn is_seen_at_all(&self) -> bool {
        self.view == View::Root || self.has_counters
    }
}

fn has_warning(advice: &Advice) -> bool {
    advice
        .findings
        .iter()
        .any(|finding| finding.severity >= Severity::Warning)
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn silent_states() -> impl Strategy<Value = ScheddState> {
    select(vec![ScheddState::Unresponsive, ScheddState::Down])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_busy_schedd_is_never_ok(world in worlds(0.901..1.0)) {
        let advice = world.advise();
        prop_assert_ne!(advice.bottleneck, Bottleneck::None);
        if world.is_seen_at_all() {
            prop_assert!(has_warning(&advice), "{:?}", rules(&advice));
        }
    }

    #[test]
    fn a_schedd_that_mostly_waits_is_never_ok(world in worlds(0.5..0.9)) {
        let advice = world.advise();
        if world.share_of_waiting() >= 0.51 {
            prop_assert_ne!(advice.bottleneck, Bottleneck::None);
            if world.view == View::Root {
                prop_assert!(has_warning(&advice), "{:?}", rules(&advice));
            }
        }
    }

    #[test]
    fn a_silent_schedd_is_never_ok(world in worlds(0.0..1.0), state in silent_states()) {
        let advice = World { state, ..world }.advise();
        prop_assert_ne!(advice.bottleneck, Bottleneck::None);
        prop_assert_eq!(advice.findings[0].severity, Severity::Critical);
    }

    #[test]
    fn a_long_stall_is_never_ok(world in worlds(0.01..0.1), stall in 5.0..100.0) {
        let advice = World { stall, view: View::Root, ..world }.advise();
        prop_assert_ne!(advice.bottleneck, Bottleneck::None);
        prop_assert!(has_warning(&advice));
    }

    #[test]
    fn a_quiet_schedd_is_ok_only_if_it_was_seen(world in worlds(0.0..0.14)) {
        let advice = world.advise();
        prop_assert_eq!(advice.bottleneck == Bottleneck::None, world.is_seen_at_all());
        prop_assert!(!has_warning(&advice), "{:?}", rules(&advice));
    }
}

#[test]
fn every_kind_of_wait_gets_a_warning_that_keeps_its_share() {
    for cause in Cause::VARIANTS
        .iter()
        .copied()
        .filter(|cause| !cause.is_work() && *cause != Cause::Idle)
    {
        let world = World {
            busy: 0.6,
            causes: vec![(cause, 1.0)],
            handler: HANDLERS[4],
            view: View::Root,
            state: ScheddState::Ok,
            has_counters: false,
            stall: 0.0,
        };
        let finding = world.advise().findings.remove(0);
        assert_eq!(finding.severity, Severity::Warning, "{cause:?}");
        assert!(finding.figures["share"] > 0.5, "{cause:?}");
        assert!(!finding.remedy.action.is_empty(), "{cause:?}");
    }
}
