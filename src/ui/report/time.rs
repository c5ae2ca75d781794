//! Where the schedd's time goes, and how long its users wait.

use super::status::{ELSEWHERE, quality_tone};
use super::{Cell, Page, Tone, probes};
use crate::measure::metrics::{
    Basis, Metrics, Quality, Reading, Share, UserRuns, WaitShare, WaitShares, catalogue as metric,
    totals,
};
use crate::measure::sample::{Cause, Class};
use crate::os::host::Fact;
use crate::os::units;
use crate::os::units::Unit;

const BAR_WIDTH: f64 = 16.0;

fn bar(share: f64, is_estimate: bool) -> Cell {
    let eighths = (share.clamp(0.0, 1.0) * BAR_WIDTH * 8.0).round() as usize;
    let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    let figure = format!(
        "{}{}",
        if is_estimate { "~" } else { "" },
        units::percent(share)
    );
    format!("{figure:>5} {bar}").into()
}

fn unavailable(reason: &str) -> Cell {
    Tone::Faint.cell(format!("Unavailable: {reason}."))
}

/// The `most` largest causes other than idling, each with the file or client that costs the most.
pub fn budget(metrics: &Metrics, most: usize) -> Page {
    let mut page = Page::default();
    if let (Basis::Nothing, Err(reason)) = (metrics.budget.basis, &metrics.waits) {
        page.text(unavailable(reason));
        return page;
    }
    let mut parts = metrics.budget.parts();
    parts.retain(|part| part.cause != Cause::Idle && part.share >= 0.0005);
    if parts.is_empty() {
        page.text("It was idle whenever we looked.");
    }
    let rows = parts.iter().take(most).map(|part| {
        let detail = match &metrics.waits {
            Ok(waits) => costliest(waits, part.cause),
            Err(reason) if part.cause == Cause::Unexplained => reason.clone(),
            Err(_) => String::new(),
        };
        vec![
            bar(part.share, part.quality == Quality::Estimated),
            part.cause.label().into(),
            detail.into(),
        ]
    });
    page.table(&[], rows);
    page
}

fn costliest(waits: &WaitShares, cause: Cause) -> String {
    let of_cause = waits.busy().filter(|entry| entry.wait.cause() == cause);
    let named = totals(of_cause, |wait| {
        Some((
            wait.peer.as_ref().or(wait.path.as_ref())?,
            wait.owner.as_ref(),
        ))
    });
    match named.first() {
        Some(((name, Some(owner)), _)) => format!("{name} ({owner})"),
        Some(((name, None), _)) => (*name).clone(),
        None => String::new(),
    }
}

/// Everything, with at most `most` rows in each list.
pub fn all(metrics: &Metrics, most: usize) -> Page {
    let mut page = Page::default();
    page.heading("Where its time goes")
        .append(budget(metrics, most));
    if metrics.budget.basis != Basis::Nothing {
        let idle = units::percent(metrics.budget.share(Cause::Idle));
        let stall = metrics.readings.figure(&metric::LONGEST_STALL);
        let looks = metrics
            .waits
            .as_ref()
            .map(|waits| format!(" Sampled {} times.", waits.looks))
            .unwrap_or_default();
        page.text(Tone::Faint.cell(format!("Idle {idle}. Longest stall {stall}.{looks}")));
    }
    if let Ok(waits) = &metrics.waits {
        wait_tables(&mut page, waits, most);
    }
    for nfs in &metrics.nfs {
        let rows = nfs.calls.iter().map(|call| {
            vec![
                call.call.as_str().into(),
                units::seconds(call.latency).into(),
                units::number(call.count).into(),
            ]
        });
        page.heading(format!(
            "NFS: {} from {}",
            nfs.mount,
            nfs.server.as_deref().unwrap_or("an unknown server")
        ));
        if nfs.calls.is_empty() {
            page.text("No call was completed in this window.");
        } else {
            page.table(&["call", "mean", "count"], rows);
        }
    }
    runs(
        page.heading("Real runs of condor_submit"),
        &metrics.submit_runs,
        most,
    );
    if metrics
        .query_runs
        .as_ref()
        .is_ok_and(|users| !users.is_empty())
    {
        runs(
            page.heading("Real runs of condor_q"),
            &metrics.query_runs,
            most,
        );
    }
    if let Some(probe) = &metrics.probe {
        page.heading(format!(
            "Submit probe, {} ago",
            units::age(metrics.time - probe.time)
        ))
        .append(probes::submit(probe));
    }
    shares(page.heading("By handler"), &metrics.handlers, most);
    shares(page.heading("Handlers by user"), &metrics.users, most);
    neighbours(&mut page, metrics, most);
    jobs(&mut page, metrics, most);
    page.heading("Its logs")
        .text(match metrics.daemon_log_kept_open {
            Some(true) => "SchedLog is kept open.",
            Some(false) => "SchedLog is reopened for every line.",
            None if metrics.is_remote => ELSEWHERE,
            None => {
                "Whether SchedLog is kept open shows only in the descriptors of a running schedd."
            }
        });
    for notice in metrics.notices.iter().rev().take(most) {
        page.item(
            Tone::Warning.cell(format!("{}: ", notice.meaning)),
            &notice.line,
        );
    }
    page
}

fn wait_tables(page: &mut Page, waits: &WaitShares, most: usize) {
    let row = |entry: &WaitShare| {
        let wait = &entry.wait;
        let owner = wait.owner.iter().map(|owner| format!("({owner})"));
        let names: Vec<String> = wait
            .peer
            .iter()
            .chain(&wait.path)
            .cloned()
            .chain(owner)
            .collect();
        let what = format!("{}: {}", wait.cause().label(), wait.call);
        vec![
            format!("{:>5}", units::percent(entry.share)).into(),
            what.into(),
            names.join(" ").into(),
        ]
    };
    let rows: Vec<_> = waits
        .busy()
        .filter(|entry| entry.wait.class != Class::Cpu)
        .take(most)
        .map(row)
        .collect();
    if !rows.is_empty() {
        page.heading("Waits by call").table(&[], rows);
    }
    for (title, totals) in [
        ("Waits by user", waits.by_user()),
        ("Waits by mount", waits.by_mount()),
    ] {
        if !totals.is_empty() {
            shares(page.heading(title), &Ok(totals), most);
        }
    }
}

fn shares(page: &mut Page, shares: &Fact<Vec<Share>>, most: usize) {
    let row = |entry: &Share| {
        let rate = entry
            .rate
            .map(|rate| Unit::PerSecond.show(rate))
            .unwrap_or_default();
        vec![
            format!("{:>5}", units::percent(entry.share)).into(),
            entry.name.as_str().into(),
            rate.into(),
        ]
    };
    match shares {
        Err(reason) => page.text(unavailable(reason)),
        Ok(shares) if shares.is_empty() => page.text("None in this window."),
        Ok(shares) => page.table(&[], shares.iter().take(most).map(row)),
    };
}

fn runs(page: &mut Page, users: &Fact<Vec<UserRuns>>, most: usize) {
    let row = |runs: &UserRuns| {
        let [median, longest] = [runs.p50, runs.max].map(|seconds| units::seconds(seconds).into());
        vec![
            runs.user.as_str().into(),
            runs.count.to_string().into(),
            median,
            longest,
        ]
    };
    match users {
        Err(reason) => page.text(unavailable(reason)),
        Ok(users) if users.is_empty() => page.text("None ended in this window."),
        Ok(users) => page.table(
            &["user", "runs", "median", "longest"],
            users.iter().take(most).map(row),
        ),
    };
    if users.is_ok() {
        page.text(
            Tone::Faint
                .cell("The Python bindings, DAGMan's direct submits and other hosts are not seen."),
        );
    }
}

fn neighbours(page: &mut Page, metrics: &Metrics, most: usize) {
    let Some(survey) = &metrics.survey else {
        return;
    };
    let rows = survey.processes.iter().take(most).map(|other| {
        vec![
            other.name.as_str().into(),
            other.user.as_str().into(),
            format!("{:.2}", other.cores).into(),
            if other.has_io {
                Unit::BytesPerSecond.show(other.bytes_per_second)
            } else {
                "n/a".to_owned()
            }
            .into(),
            units::bytes(other.resident_bytes).into(),
            other.job.as_deref().unwrap_or("").into(),
        ]
    });
    page.heading(format!(
        "The host's busiest other processes, {} ago",
        units::age(survey.age)
    ))
    .table(&["process", "user", "cores", "disk", "memory"], rows);
}

fn jobs(page: &mut Page, metrics: &Metrics, most: usize) {
    if !metrics.job_logs.is_empty() {
        let rows = metrics.job_logs.iter().take(most).map(|log| {
            vec![
                (&*log.path).into(),
                log.owner.as_deref().unwrap_or("").into(),
                log.events.to_string().into(),
            ]
        });
        page.heading("Busiest job logs")
            .table(&["log", "owner", "events"], rows);
    }
    if !metrics.dags.is_empty() {
        let rows = metrics.dags.iter().map(|dag| {
            let [job, owner] =
                [&dag.job, &dag.owner].map(|text| text.as_deref().unwrap_or("?").into());
            vec![
                job,
                owner,
                figure_or_reason(&dag.startup_delay, Unit::Seconds),
                figure_or_reason(&dag.submit_rate, Unit::PerSecond),
            ]
        });
        page.heading("DAGs")
            .table(&["job", "owner", "start-up", "submits"], rows);
    }
}

fn figure_or_reason(reading: &Reading, unit: Unit) -> Cell {
    quality_tone(reading).cell(
        reading
            .value
            .map_or_else(|| reading.remark(), |_| reading.figure(unit)),
    )
}
