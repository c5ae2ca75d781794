//! What the schedd's process uses.

use crate::measure::sample::context::Context;
use crate::measure::sample::redact::blank_reason;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Redactor, Sample};
use crate::os::host::Fact;
use crate::os::host::process::Usage;

#[derive(Default)]
pub struct ProcessUsage;

impl Source for ProcessUsage {
    type Part = Usage;

    fn read(&mut self, context: &Context) -> Fact<Usage> {
        let descriptors = context
            .descriptors
            .as_ref()
            .map(|open| open.count)
            .map_err(Clone::clone);
        context
            .schedd
            .clone()?
            .usage(descriptors)
            .ok_or_else(|| "the schedd's process has ended".to_owned())
    }

    fn store(usage: Fact<Usage>, sample: &mut Sample) {
        sample.process = usage;
    }

    /// It holds only numbers.
    fn redact(sample: &mut Sample, _: &mut Redactor) {
        blank_reason(&mut sample.process);
    }
}
