//! The CPU, memory and descriptors that the schedd's process uses.

use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::{Placeholders, redact_reason};
use crate::measure::sample::source::Source;
use crate::os::host::Fact;
use crate::os::host::process::ResourceUsage;

/// Reads the schedd's usage from /proc.
#[derive(Default)]
pub struct ProcessSource;

impl Source for ProcessSource {
    type Part = ResourceUsage;

    fn read(&mut self, context: &Context) -> Fact<ResourceUsage> {
        let schedd = context.schedd.clone()?;
        let descriptor_count = match &context.descriptors {
            Ok(descriptors) => Ok(descriptors.count),
            Err(reason) => Err(reason.clone()),
        };

        let usage = schedd.usage(descriptor_count);
        usage.ok_or_else(|| "the schedd's process has ended".to_owned())
    }

    fn store(usage: Fact<ResourceUsage>, sample: &mut Sample) {
        sample.process = usage;
    }

    fn redact(sample: &mut Sample, _: &mut Placeholders) {
        // The usage itself contains no names.
        redact_reason(&mut sample.process);
    }
}
