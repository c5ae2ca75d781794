use crate::diagnose::advice::{Diagnosis, Evidence};
use crate::diagnose::finding::{About, Finding, Remedy, Severity};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;
use crate::measure::metrics::catalogue as metric;
use crate::os::host::call::Call;
use crate::os::units;

pub const ABOUT: About = About {
    name: "syncs-per-job",
    detects: "More than 30 syncs for each job, where a submit takes 1, a vanilla job about 6 and \
              a parallel one about 12. Before 7.7.2 the dedicated scheduler's syncs grew with the \
              square of a parallel job's size. Otherwise something keeps editing jobs.",
    why: "",
    example: "",
    fix: "",
};

const TOO_MANY: f64 = 30.0;
const MIN_SYNCS: f64 = 100.0;
const FIXED: Release = Release::LINEAR_PARALLEL_SYNCS;

const PARALLEL_FAULT: &str = "Parallel jobs were submitted, and this release's dedicated \
                              scheduler syncs once for each pair of a job's procs. A public \
                              report counted 26,458 syncs for 25.";

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    counted(evidence)
        .or_else(|| sampled(evidence))
        .into_iter()
        .collect()
}

fn fits_the_parallel_fault(evidence: &Evidence) -> bool {
    evidence.knob_values.release < FIXED && evidence.metrics.has_parallel_jobs
}

fn upgrade() -> Remedy {
    Remedy::advice(format!("Upgrade to {FIXED} or later"))
}

/// The releases that have the fault do not count their syncs.
fn sampled(evidence: &Evidence) -> Option<Diagnosis> {
    let is_uncounted =
        evidence.current(&metric::FSYNC_RATE).is_none() && fits_the_parallel_fault(evidence);
    let share = evidence
        .wait_share(|wait| wait.call == Call::Fsync)
        .filter(|share| is_uncounted && *share >= evidence.thresholds.sync_share)?;
    let summary = format!(
        "Syncs take {} of the schedd's time, likely for parallel jobs",
        units::percent(share)
    );
    Some(
        Diagnosis::new(Finding::new(&ABOUT, Severity::Warning, summary).because(PARALLEL_FAULT))
            .remedies([upgrade()]),
    )
}

fn counted(evidence: &Evidence) -> Option<Diagnosis> {
    let syncs = evidence.current(&metric::FSYNC_RATE)? * evidence.metrics.window;
    let per_job = evidence
        .current(&metric::SYNCS_PER_JOB)
        .filter(|per_job| *per_job > TOO_MANY && syncs >= MIN_SYNCS)?;
    let finding = Finding::new(
        &ABOUT,
        Severity::Warning,
        format!(
            "The schedd makes {} syncs for each job",
            units::number(per_job)
        ),
    )
    .because(format!(
        "That is {syncs:.0} syncs in {}. A vanilla job needs about 6 from submit to exit, and a \
         parallel one about 12.",
        units::age(evidence.metrics.window)
    ))
    .figure("syncs_per_job", per_job)
    .figure("syncs", syncs);
    let (cause, remedy) = if fits_the_parallel_fault(evidence) {
        (PARALLEL_FAULT, upgrade())
    } else if evidence.knob_values.flag(knob::SHADOW_LAZY_QUEUE_UPDATE) == Some(false) {
        let mut remedy = Remedy::change(
            "Let shadows put off their updates",
            vec![evidence.set(knob::SHADOW_LAZY_QUEUE_UPDATE, true)],
            Risk::None,
        );
        remedy.caveats.push(
            "A crash can then lose counts such as NumJobStarts. The jobs are kept.".to_owned(),
        );
        (
            "Shadows make a synced update at every start, disconnect and reconnect.",
            remedy,
        )
    } else {
        (
            "Each condor_qedit, condor_chirp update, hold and release is a sync.",
            Remedy::advice("Find what edits the jobs, and have it edit many at once"),
        )
    };
    Some(
        Diagnosis::new(finding.because(cause))
            .because(evidence.busiest_users())
            .remedies([remedy]),
    )
}
