//! The `large-job-ads` rule: one user's job ads take much of the schedd's memory and queue log.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::os::units;
use crate::os::units::MIB;

pub const ABOUT: About = About {
    name: "large-job-ads",
    detects: "One user's ads of 64 KiB or more take at least 1 MiB of the queue log. From 32 MiB \
              on it is a warning. This needs root.",
    why: "The schedd keeps each ad in memory, writes it at every compaction and to the history, \
          and sends it to `condor_q -long`, to the shadow and to the slot.",
    example: "Each of ada's 2,000 jobs has its own list of 5,000 input files.",
    fix: "Ask the user to move the data into a file that the job reads. For a large environment, \
          `getenv` can name only the variables that are needed.",
};

const MIN_BYTES: u64 = MIB;
const MIN_BYTES_TO_WARN: u64 = 32 * MIB;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let breakdown = evidence.metrics.jobs.breakdown.as_ref().ok();
    let Some(large) = breakdown.and_then(|jobs| jobs.large_ads.as_ref()) else {
        return Vec::new();
    };
    if large.bytes < MIN_BYTES {
        return Vec::new();
    }

    let severity = if large.bytes >= MIN_BYTES_TO_WARN {
        Severity::Warning
    } else {
        Severity::Info
    };
    let user = &large.user;
    let attribute = &large.attribute;
    let ads = units::count(large.ads as usize, "large job ad");
    let summary = format!(
        "{user} has {ads}, with {} in all",
        units::bytes(large.bytes)
    );
    let mut finding = Finding::new(&ABOUT, severity, summary)
        .with_evidence(format!("The largest attribute is {attribute}."))
        .with_figure("bytes", large.bytes as f64);
    finding.subject.user = Some(user.clone());

    let action =
        format!("Ask {user} to move what is in {attribute} into a file that the job reads");
    vec![Diagnosis::manual(finding, action)]
}
