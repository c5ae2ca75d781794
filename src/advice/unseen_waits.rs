use super::{Bottleneck, Diagnosis, Evidence};
use crate::{
    finding::{About, Remedy},
    metrics::catalogue as metric,
    units::percent,
};

pub const ABOUT: About = About {
    name: "unseen-waits",
    text: "Without root, 40% or more of the schedd's time is neither idle, CPU, syncs nor name lookups. It waits for \
           something, most often job logs, and only root can see what.",
};

const MUCH: f64 = 0.4;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    // Past that, `overload` says it.
    let is_below_overload = evidence.current(&metric::DUTY_CYCLE) <= Some(evidence.thresholds.duty_warning);
    let diagnosis = evidence.unseen_wait().filter(|share| *share >= MUCH && is_below_overload).map(|share| {
        let summary = format!("The schedd waits {} of its time for something that cannot be seen", percent(share));
        Diagnosis::of_cause(&ABOUT, summary, Bottleneck::Unknown, share)
            .remedies([Remedy::advice(evidence.how_to_see_its_files())])
    });
    diagnosis.into_iter().collect()
}

impl Evidence<'_> {
    /// The busy time that no counter explains, if waits cannot be sampled and it is most of that time.
    pub(super) fn unseen_wait(&self) -> Option<f64> {
        let duty = self.current(&metric::DUTY_CYCLE).filter(|_| self.metrics.waits.is_err())?;
        let explained = self.current(&metric::CPU)?
            + self.current(&metric::FSYNC_BUSY)?
            + self.current(&metric::DNS_BUSY).unwrap_or(0.0);
        Some(duty - explained).filter(|rest| *rest >= duty * 2.0 / 3.0)
    }
}
