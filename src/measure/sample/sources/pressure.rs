//! The kernel's pressure stall information (PSI) for the whole host.

use procfs::{CpuPressure, Current, IoPressure, MemoryPressure, ProcResult};
use serde::{Deserialize, Serialize};

use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::Source;
use crate::os::host::Fact;

const NO_PRESSURE: &str =
    "this kernel has no /proc/pressure; psi=1 on its command line may turn that on";

/// The seconds since boot in which at least one process was waiting for each resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pressure {
    pub cpu: f64,
    pub io: f64,
    pub memory: f64,
}

/// Reads the host's pressure from /proc/pressure.
#[derive(Default)]
pub struct PressureSource;

impl Source for PressureSource {
    type Part = Pressure;

    fn read(&mut self, _: &Context) -> Fact<Pressure> {
        read_pressure().map_err(|_| NO_PRESSURE.to_owned())
    }

    fn store(pressure: Fact<Pressure>, sample: &mut Sample) {
        sample.pressure = pressure;
    }

    fn redact(sample: &mut Sample, _: &mut Placeholders) {
        // The pressure itself contains no names.
        redact_reason(&mut sample.pressure);
    }
}

fn read_pressure() -> ProcResult<Pressure> {
    let seconds = |microseconds: u64| microseconds as f64 / 1e6;
    Ok(Pressure {
        cpu: seconds(CpuPressure::current()?.some.total),
        io: seconds(IoPressure::current()?.some.total),
        memory: seconds(MemoryPressure::current()?.some.total),
    })
}
