use super::{Bottleneck, Diagnosis, Evidence, HOLDS_BACK};
use crate::{
    finding::{About, Remedy},
    knob::Risk,
    metrics::catalogue as metric,
    units::{self, percent},
};

pub const ABOUT: About = About {
    name: "storm",
    text: "Queries, or edits of jobs, make up two thirds of the schedd's commands and take 15% or more of its \
           time, apart from \
           any waiting on disks. From 24.3.0 on the finding names the user. More query workers are recommended only \
           if there \
           are fewer than 8, or SchedLog says that they ran out.",
};

const QUERIES: [&str; 4] = ["QUERY_JOB_ADS", "QUERY_JOB_ADS_WITH_AUTH", "QMGMT_READ_CMD", "QUERY_SCHEDD_HISTORY"];
const WRITES: [&str; 2] = ["QMGMT_WRITE_CMD", "ACT_ON_JOBS"];
const WORKERS: &str = "SCHEDD_QUERY_WORKERS";
const USUAL_WORKERS: f64 = 8.0;
const MOST_WORKERS: f64 = 16.0;

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    storm(evidence).into_iter().collect()
}

fn storm(evidence: &Evidence) -> Option<Diagnosis> {
    // A storm costs CPU. A schedd that only waits may as well wait for files that we cannot see.
    let handlers = evidence.metrics.handlers.as_ref().ok().filter(|_| evidence.unseen_wait().is_none())?;
    let rate = |commands: &[&str]| -> f64 {
        let of_these = handlers
            .iter()
            .filter(|handler| handler.name.strip_prefix("Command_").is_some_and(|command| commands.contains(&command)));
        of_these.filter_map(|handler| handler.rate).sum()
    };
    let (queries, writes, negotiations) = (rate(&QUERIES), rate(&WRITES), rate(&["NEGOTIATE"]));
    // Without root only jobs are counted, not submits. Each job that runs makes a few updates of its own.
    let submits = evidence.metrics.submits.or(evidence.current(&metric::SUBMIT_RATE))?;
    let edits = (writes - submits - 4.0 * evidence.metrics.turnover).max(0.0);
    let (what, rate) = if queries >= edits { ("queries", queries) } else { ("edits", edits) };
    let part = Some(rate / (queries + writes + negotiations)).filter(|part| *part >= 2.0 / 3.0 && rate >= 1.0)?;
    let elsewhere = evidence.share_on_files()
        + evidence.current(&metric::DNS_BUSY).unwrap_or(0.0)
        + evidence.handler_share(|name| name.starts_with("Timer_") && !name.contains("Query"));
    let share =
        Some((evidence.current(&metric::DUTY_CYCLE)? - elsewhere) * part).filter(|share| *share >= HOLDS_BACK)?;

    let summary = format!("{} {what} a second take about {} of the schedd's time", units::number(rate), percent(share));
    let syncs = evidence.current(&metric::FSYNC_BUSY).filter(|syncs| *syncs < HOLDS_BACK);
    let verdict = syncs.map(|syncs| format!("Syncs take {}, so fsync is not the problem.", percent(syncs)));
    let remedies = match what {
        "queries" => more_workers(evidence)
            .into_iter()
            .chain([Remedy::advice("Have them poll less often, or follow job logs with condor_watch_q")])
            .collect(),
        _ => vec![Remedy::advice("Have them edit many jobs with one constraint, and less often")],
    };
    Some(
        Diagnosis::of_cause(&ABOUT, summary, Bottleneck::Queries, share)
            .because(verdict)
            .because(evidence.busiest_users())
            .remedies(remedies),
    )
}

fn more_workers(evidence: &Evidence) -> Option<Remedy> {
    let ran_out = evidence.metrics.notices.iter().any(|notice| notice.meaning == "out of query workers");
    let wanted = if ran_out { MOST_WORKERS } else { USUAL_WORKERS };
    evidence.settings.number(WORKERS).filter(|workers| *workers < wanted)?;
    let mut remedy = Remedy::change("Let more workers answer queries", vec![evidence.set(WORKERS, wanted)], Risk::None);
    remedy.caveats.push("Each worker is a fork of the schedd, and can come to need as much memory.".to_owned());
    Some(remedy)
}
