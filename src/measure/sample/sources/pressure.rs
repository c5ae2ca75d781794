//! The kernel's pressure figures for the whole host.

use procfs::{CpuPressure, Current, IoPressure, MemoryPressure, ProcResult};
use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::redact::blank_reason;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Redactor, Sample};
use crate::os::host::Fact;

/// Seconds since boot in which some task was waiting for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pressure {
    pub cpu: f64,
    pub io: f64,
    pub memory: f64,
}

#[derive(Default)]
pub struct HostPressure;

fn read() -> ProcResult<Pressure> {
    let seconds = |microseconds: u64| microseconds as f64 / 1e6;
    Ok(Pressure {
        cpu: seconds(CpuPressure::current()?.some.total),
        io: seconds(IoPressure::current()?.some.total),
        memory: seconds(MemoryPressure::current()?.some.total),
    })
}

impl Source for HostPressure {
    type Part = Pressure;

    fn read(&mut self, _: &Context) -> Fact<Pressure> {
        read().map_err(|_| {
            "this kernel has no /proc/pressure; psi=1 on its command line may turn that on"
                .to_owned()
        })
    }

    fn store(pressure: Fact<Pressure>, sample: &mut Sample) {
        sample.pressure = pressure;
    }

    /// It holds only numbers.
    fn redact(sample: &mut Sample, _: &mut Redactor) {
        blank_reason(&mut sample.pressure);
    }
}
