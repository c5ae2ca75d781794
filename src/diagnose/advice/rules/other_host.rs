//! The `other-host` rule: the schedd is on another host, so most of it could not be checked.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;

pub const ABOUT: About = About {
    name: "other-host",
    detects: "The schedd was opened with `--name`, so only its counters and its running knob \
              values were seen. This is reported as info, or as a warning if the schedd has \
              CONDOR_FSYNC off.",
    why: "The schedd's disks, waits and config files were not checked, so a lack of findings does \
          not mean that it is healthy. With CONDOR_FSYNC off, a power cut loses recently \
          submitted jobs.",
    example: "You run `condor-tune --name ap2 advise` on the central manager.",
    fix: "Run `condor-tune advise` on the schedd's own host, as root if you can. That changes \
          nothing.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    if !evidence.metrics.is_remote {
        return Vec::new();
    }

    let finding = if evidence.is_off(knob::CONDOR_FSYNC) {
        let summary = "The schedd does not fsync its queue log";
        Finding::new(&ABOUT, Severity::Warning, summary).with_evidence(Risk::RecentJobs.loss())
    } else {
        let summary = "The schedd's disks, waits and config files cannot be seen from here";
        Finding::new(&ABOUT, Severity::Info, summary)
    };
    let action = "Run condor-tune on the schedd's host for a full diagnosis";
    vec![Diagnosis::manual(finding, action)]
}
