use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::catalogue as metric;
use crate::os::units;

pub const ABOUT: About = About {
    name: "caches",
    detects: "ClassAd caching is off with 10,000 or more jobs queued, which costs memory; or jobs \
              are coming in while user and group lookups are cached for under an hour, so that \
              the schedd blocks on the directory service more often.",
    why: "",
    example: "",
    fix: "",
};

const LARGE_QUEUE: f64 = 10_000.0;
const USUAL_REFRESH: u32 = 72_000;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let note = |summary: String, seen: String, remedy| {
        Diagnosis::new(Finding::new(&ABOUT, Severity::Info, summary).because(seen))
            .remedies([remedy])
    };
    let uncached = evidence.current(&metric::JOBS_QUEUED).filter(|jobs| {
        *jobs >= LARGE_QUEUE
            && evidence.knob_values.flag(knob::ENABLE_CLASSAD_CACHING) == Some(false)
    });
    let class_ads = uncached.map(|jobs| {
        let mut remedy = Remedy::change(
            "Share equal expressions between jobs",
            vec![evidence.set(knob::ENABLE_CLASSAD_CACHING, true)],
            Risk::None,
        );
        remedy
            .caveats
            .push("Jobs that are queued already shrink only at the next restart.".to_owned());
        note(
            "ClassAd caching is off".to_owned(),
            format!(
                "The schedd uses {} for about {jobs} jobs.",
                evidence.metrics.readings.figure(&metric::MEMORY)
            ),
            remedy,
        )
    });
    let brief = evidence
        .knob_values
        .number(knob::PASSWD_CACHE_REFRESH)
        .filter(|seconds| *seconds < 3600.0 && evidence.current(&metric::SUBMIT_RATE) > Some(0.0));
    let accounts = brief.map(|seconds| {
        let mut remedy = Remedy::change(
            "Keep them for 20 hours",
            vec![evidence.set(knob::PASSWD_CACHE_REFRESH, USUAL_REFRESH)],
            Risk::None,
        );
        remedy.caveats.push(
            "A change of a user's groups then needs a reconfig to be seen at once.".to_owned(),
        );
        note(
            format!("User lookups are cached for only {}", units::age(seconds)),
            "The schedd waits for the directory service at each renewal.".to_owned(),
            remedy,
        )
    });
    class_ads.into_iter().chain(accounts).collect()
}
