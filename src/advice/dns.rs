use super::{Bottleneck, Diagnosis, Evidence, HOLDS_BACK, gain};
use crate::{
    finding::{About, Remedy},
    metrics::catalogue as metric,
    units::percent,
};

pub const ABOUT: About = About {
    name: "slow-dns",
    text: "Name lookups, which block the schedd as a sync does, take 15% or more of its time. No knob cures \
           that; a caching \
           resolver on the host does.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let diagnosis = evidence.current(&metric::DNS_BUSY).filter(|share| *share >= HOLDS_BACK).map(|share| {
        let summary = format!("Name lookups take {} of the schedd's time, and fsync is not the cause", percent(share));
        let remedy =
            Remedy::advice("Run a caching resolver on this host, and check that the first name server answers");
        let lines = evidence
            .metrics
            .notices
            .iter()
            .rev()
            .find(|notice| notice.meaning == "slow DNS")
            .map(|notice| notice.line.clone());
        Diagnosis::of_cause(&ABOUT, summary, Bottleneck::Other, share)
            .because(lines)
            .remedies([Remedy { gain: gain(share, "A cache"), ..remedy }])
    });
    diagnosis.into_iter().collect()
}
