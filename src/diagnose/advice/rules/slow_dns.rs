//! The `slow-dns` rule: the schedd waits for lookups of host names and accounts.

use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::advice::{Diagnosis, Evidence, gain};
use crate::diagnose::finding::{About, Remedy};
use crate::measure::sample::NoticeKind;

pub const ABOUT: About = About {
    name: "slow-dns",
    detects: "Lookups of host names and accounts take 15% or more of the schedd's time, or 1 s of \
              one stall.",
    why: "A lookup blocks the schedd just as an fsync does, so every client waits for the DNS or \
          LDAP server.",
    example: "The first name server in /etc/resolv.conf is down, so each lookup waits for a \
              timeout before it tries the second.",
    fix: "Check that the first name server and the directory server answer, and run a cache for \
          their lookups on this host. No HTCondor knob fixes this, and no job is at risk.",
};

pub fn explain(evidence: &Evidence, attribution: &Attribution) -> Diagnosis {
    let mut finding = attribution.finding(&ABOUT);
    if let Some(newest) = evidence.metrics.recent_notices(NoticeKind::SlowDns).next() {
        finding.evidence.push(newest.line.clone());
    }

    let action = "Check that the first name server in /etc/resolv.conf and the directory server \
                  (such as LDAP) answer. Run a cache for their lookups on this host";
    let gain = gain::estimate(attribution.slowdown.share, "A cache");
    Diagnosis::new(finding, vec![Remedy::manual(action).with_gain(gain)])
}
