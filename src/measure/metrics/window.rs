//! A run of samples, and rates over it.

use super::NEEDS_TWO_SAMPLES;
use super::reading::ratio;
use crate::measure::sample::Sample;
use crate::os::host::Fact;

/// The samples of one window. The first is only its starting point.
pub struct Window<'a> {
    pub samples: Vec<&'a Sample>,
    pub latest: &'a Sample,
}

impl<'a> Window<'a> {
    pub fn seconds(&self) -> f64 {
        self.samples
            .first()
            .map_or(0.0, |first| self.latest.time - first.time)
    }

    /// The parts that each cover the time since the sample before. Fails if the newest is missing.
    pub fn parts<T>(&self, part: impl Fn(&'a Sample) -> &'a Fact<T>) -> Fact<Vec<&'a T>> {
        part(self.latest).as_ref().map_err(Clone::clone)?;
        let parts: Vec<&T> = self
            .samples
            .iter()
            .skip(1)
            .filter_map(|sample| part(sample).as_ref().ok())
            .collect();
        if parts.is_empty() {
            Err(NEEDS_TWO_SAMPLES.to_owned())
        } else {
            Ok(parts)
        }
    }
}

/// The sum of `amount` per second of the parts that cover any time.
pub fn rate<T>(
    parts: &Fact<Vec<&T>>,
    seconds: impl Fn(&T) -> f64,
    amount: impl Fn(&T) -> u64,
) -> Fact<f64> {
    let mut total = 0.0;
    let mut span = 0.0;
    for part in parts
        .as_ref()
        .map_err(Clone::clone)?
        .iter()
        .filter(|part| seconds(part) > 0.0)
    {
        total += amount(part) as f64;
        span += seconds(part);
    }
    ratio(total, span, NEEDS_TWO_SAMPLES)
}
