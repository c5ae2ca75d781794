//! When the schedd last counted its jobs, which is the age of the totals in its ad.
//!
//! The ad does not say. But the schedd writes its ad to a file after each count.

use crate::htcondor::knob;
use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::Placeholders;
use crate::measure::sample::source::Source;
use crate::os::clock::WallTime;
use crate::os::host::Fact;

/// Reads the time of the schedd's ad file.
#[derive(Default)]
pub struct LastCountSource;

impl Source for LastCountSource {
    type Part = f64;

    fn read(&mut self, context: &Context) -> Fact<f64> {
        let file = context.knob_values.path(knob::SCHEDD_DAEMON_AD_FILE);
        let file = file.ok_or("SCHEDD_DAEMON_AD_FILE is not set")?;
        let modified = file.metadata().and_then(|metadata| metadata.modified());
        let modified = modified.map_err(|error| error.to_string())?;
        Ok(WallTime::from(modified).on_our_clock())
    }

    fn store(time: Fact<f64>, sample: &mut Sample) {
        sample.last_count_time = time.ok();
    }

    fn redact(_: &mut Sample, _: &mut Placeholders) {
        // A time contains no names.
    }
}
