//! The `caches` rule: the schedd's ClassAd cache is off, or its cache of accounts expires too soon.

use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::os::units;

pub const ABOUT: About = About {
    name: "caches",
    detects: "ClassAd caching is off while 10,000 or more jobs are queued. Or jobs are being \
              submitted while user and group lookups are cached for less than an hour.",
    why: "Without ClassAd caching, each job keeps its own copy of expressions that many jobs have \
          in common, which costs memory. With a short account cache, the schedd blocks on the \
          directory service more often.",
    example: "An old config has `PASSWD_CACHE_REFRESH = 300`, so the schedd asks LDAP about each \
              submitter every 5 minutes.",
    fix: "Set `ENABLE_CLASSAD_CACHING = true`, which takes effect at reconfig, although queued \
          jobs shrink only at the next restart. Or set `PASSWD_CACHE_REFRESH = 72000`, which \
          needs a restart. A change of a user's groups is then seen late, unless you reconfig. \
          Both have the risk level `none`.",
};

/// The number of queued jobs from which ClassAd caching matters.
const MIN_LARGE_QUEUE: f64 = 10_000.0;
/// An account cache that lasts fewer seconds than this is too short.
const MIN_REFRESH_SECONDS: f64 = 3600.0;
const RECOMMENDED_REFRESH_SECONDS: u32 = 72_000;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    diagnoses.extend(classad_cache_is_off(evidence));
    diagnoses.extend(account_cache_is_short(evidence));
    diagnoses
}

fn classad_cache_is_off(evidence: &Evidence) -> Option<Diagnosis> {
    let jobs = evidence.current(&metric::JOBS_QUEUED)?;
    if jobs < MIN_LARGE_QUEUE || !evidence.is_off(knob::ENABLE_CLASSAD_CACHING) {
        return None;
    }

    let memory = evidence.formatted(&metric::MEMORY);
    let finding = Finding::new(&ABOUT, Severity::Info, "ClassAd caching is off").with_evidence(
        format!("The schedd uses {memory} of memory for about {jobs} jobs."),
    );

    let action = "Let jobs share equal expressions in memory";
    let changes = vec![evidence.change(knob::ENABLE_CLASSAD_CACHING, true)];
    let remedy = Remedy::change(action, changes, Risk::None)
        .with_caveat("Jobs that are already queued use less memory only after the next restart.");
    Some(Diagnosis::new(finding, vec![remedy]))
}

fn account_cache_is_short(evidence: &Evidence) -> Option<Diagnosis> {
    let refresh_seconds = evidence.knob_values.number(knob::PASSWD_CACHE_REFRESH)?;
    let is_short = refresh_seconds < MIN_REFRESH_SECONDS;
    let has_submits = evidence.current(&metric::SUBMIT_RATE)? > 0.0;
    if !is_short || !has_submits {
        return None;
    }

    let summary = format!(
        "User lookups are cached for only {}",
        units::age(refresh_seconds)
    );
    let finding = Finding::new(&ABOUT, Severity::Info, summary)
        .with_evidence("The schedd waits for the directory service each time an entry expires.");

    let changes = vec![evidence.change(knob::PASSWD_CACHE_REFRESH, RECOMMENDED_REFRESH_SECONDS)];
    let remedy = Remedy::change("Cache user lookups for 20 hours", changes, Risk::None)
        .with_caveat(
            "When a user's groups change, the schedd then needs a reconfig to see that at once.",
        );
    Some(Diagnosis::new(finding, vec![remedy]))
}
