//! Where the schedd's time goes, and how long its users wait.

use super::readings::{quality_tone, unavailable};
use super::{Cell, NOT_AVAILABLE, ONLY_ON_THE_SCHEDDS_HOST, Page, Tone, probes};
use crate::htcondor::handler;
use crate::measure::metrics::{
    BudgetBasis, Metrics, Quality, Reading, Share, UserRuns, WaitShare, WaitShares, catalogue,
    totals_by_key,
};
use crate::measure::sample::{Cause, Class};
use crate::os::host::Fact;
use crate::os::units;
use crate::os::units::Unit;

/// The columns that a bar takes for all of the schedd's time.
const BAR_WIDTH: f64 = 16.0;
/// The last character of a bar, by how many eighths of it are filled.
const PARTIAL_BLOCKS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// A cause with a smaller share of the schedd's time is not listed.
pub const MIN_SHARE: f64 = 0.0005;

/// Shows the time budget and every list that details it, each with at most `max_rows` rows.
pub fn all(metrics: &Metrics, max_rows: usize) -> Page {
    let mut page = Page::default();
    page.heading("Where the schedd's time goes");
    page.append(budget(metrics, max_rows));
    if metrics.budget.basis != BudgetBasis::Nothing {
        page.text(Tone::Faint.cell(budget_footnote(metrics)));
    }

    if let Ok(waits) = &metrics.waits {
        add_waits(&mut page, waits, max_rows);
    }
    add_nfs_calls(&mut page, metrics);
    add_tool_runs(&mut page, metrics, max_rows);
    add_handlers(&mut page, metrics, max_rows);
    add_other_processes(&mut page, metrics, max_rows);
    add_job_logs(&mut page, metrics, max_rows);
    add_dags(&mut page, metrics);
    add_daemon_logs(&mut page, metrics, max_rows);
    page
}

/// Shows what the schedd and its host were busy with, besides the shares of the schedd's time.
pub fn activity(metrics: &Metrics, max_rows: usize) -> Page {
    let mut page = Page::default();
    if metrics.budget.basis != BudgetBasis::Nothing {
        page.text(Tone::Faint.cell(budget_footnote(metrics)));
    }
    add_nfs_calls(&mut page, metrics);
    add_tool_runs(&mut page, metrics, max_rows);
    add_other_processes(&mut page, metrics, max_rows);
    add_job_logs(&mut page, metrics, max_rows);
    add_dags(&mut page, metrics);
    add_daemon_logs(&mut page, metrics, max_rows);
    page
}

/// Lists the largest causes other than idling, each with the file or client that costs the most.
pub fn budget(metrics: &Metrics, max_rows: usize) -> Page {
    if metrics.budget.basis == BudgetBasis::Nothing
        && let Err(reason) = &metrics.waits
    {
        return unavailable(reason);
    }

    let mut parts = metrics.budget.parts();
    parts.retain(|part| part.cause != Cause::Idle && part.share >= MIN_SHARE);
    if parts.is_empty() {
        return Page::from_text("The schedd was idle in every sample.");
    }

    let mut rows = Vec::new();
    for part in parts.iter().take(max_rows) {
        let detail = match &metrics.waits {
            Ok(waits) => costliest_file_or_client(waits, part.cause),
            Err(reason) if part.cause == Cause::Unexplained => reason.clone(),
            Err(_) => String::new(),
        };
        rows.push(vec![
            percent_and_bar(part.share, part.quality),
            part.cause.label().into(),
            detail.into(),
        ]);
    }
    Page::from_table(&[], rows)
}

fn percent(share: f64) -> Cell {
    format!("{:>5}", units::percent(share)).into()
}

fn percent_and_bar(share: f64, quality: Quality) -> Cell {
    let mut figure = units::percent(share);
    if quality == Quality::Estimated {
        figure.insert(0, '~');
    }

    let eighths = (share.clamp(0.0, 1.0) * BAR_WIDTH * 8.0).round() as usize;
    let full_blocks = "█".repeat(eighths / 8);
    let last_block = PARTIAL_BLOCKS[eighths % 8];
    format!("{figure:>5} {full_blocks}{last_block}").into()
}

/// Names the client or file with the most time of one cause, and its owner. It can be empty.
pub fn costliest_file_or_client(waits: &WaitShares, cause: Cause) -> String {
    let of_cause = waits.busy().filter(|entry| entry.wait.cause() == cause);
    let by_name = totals_by_key(of_cause, |wait| {
        let name = wait.peer.as_ref().or(wait.path.as_ref())?;
        Some((name, wait.owner.as_ref()))
    });

    let Some(&((name, owner), _share)) = by_name.first() else {
        return String::new();
    };
    match owner {
        Some(owner) => format!("{name} ({owner})"),
        None => name.clone(),
    }
}

fn budget_footnote(metrics: &Metrics) -> String {
    let idle = units::percent(metrics.budget.share(Cause::Idle));
    let stall = metrics.readings.figure(&catalogue::LONGEST_STALL);
    let footnote = format!("Idle {idle}. Longest stall {stall}.");
    match &metrics.waits {
        Ok(waits) => format!("{footnote} Sampled {} times.", waits.looks),
        Err(_) => footnote,
    }
}

/// Adds the waits by call, by user and by mount. An empty list is left out.
fn add_waits(page: &mut Page, waits: &WaitShares, max_rows: usize) {
    let by_call: Vec<_> = waits
        .busy()
        .filter(|entry| entry.wait.class != Class::Cpu)
        .take(max_rows)
        .map(wait_row)
        .collect();
    if !by_call.is_empty() {
        page.heading("Waits by system call").table(&[], by_call);
    }

    for (title, shares) in [
        ("Waits by user", waits.by_user()),
        ("Waits by mount", waits.by_mount()),
    ] {
        if !shares.is_empty() {
            let rows = shares.iter().take(max_rows).map(share_row);
            page.heading(title).table(&[], rows);
        }
    }
}

fn wait_row(entry: &WaitShare) -> Vec<Cell> {
    let wait = &entry.wait;
    let mut names: Vec<String> = wait.peer.iter().chain(&wait.path).cloned().collect();
    if let Some(owner) = &wait.owner {
        names.push(format!("({owner})"));
    }
    vec![
        percent(entry.share),
        format!("{}: {}", wait.cause().label(), wait.call).into(),
        names.join(" ").into(),
    ]
}

fn add_nfs_calls(page: &mut Page, metrics: &Metrics) {
    for nfs in &metrics.nfs {
        let server = nfs.server.as_deref().unwrap_or("an unknown server");
        page.heading(format!("NFS: {} from {server}", nfs.mount));
        if nfs.calls.is_empty() {
            page.text("No call was completed in this window.");
            continue;
        }

        let mut rows = Vec::new();
        for call in &nfs.calls {
            rows.push(vec![
                call.call.as_str().into(),
                units::seconds(call.latency).into(),
                units::number(call.count).into(),
            ]);
        }
        page.table(&["call", "mean", "count"], rows);
    }
}

/// Adds how long `condor_submit` and `condor_q` took for real users, and for the last probe.
fn add_tool_runs(page: &mut Page, metrics: &Metrics, max_rows: usize) {
    page.heading("Real runs of condor_submit");
    page.append(runs_by_user(&metrics.submit_runs, max_rows));

    let has_queries = matches!(&metrics.query_runs, Ok(users) if !users.is_empty());
    if has_queries {
        page.heading("Real runs of condor_q");
        page.append(runs_by_user(&metrics.query_runs, max_rows));
    }

    if let Some(probe) = &metrics.probe {
        let age = units::age(metrics.time - probe.time);
        page.heading(format!("Submit probe, {age} ago"));
        page.append(probes::submit(probe));
    }
}

fn runs_by_user(users: &Fact<Vec<UserRuns>>, max_rows: usize) -> Page {
    let users = match users {
        Ok(users) => users,
        Err(reason) => return unavailable(reason),
    };

    let mut page = Page::default();
    if users.is_empty() {
        page.text("No run ended in this window.");
    } else {
        let rows = users.iter().take(max_rows).map(runs_row);
        page.table(&["user", "timed runs", "median", "longest"], rows);
    }
    let limits = "The Python bindings, DAGMan's direct submits and other hosts are not seen.";
    page.text(Tone::Faint.cell(limits));
    page
}

fn runs_row(runs: &UserRuns) -> Vec<Cell> {
    vec![
        runs.user.as_str().into(),
        runs.count.to_string().into(),
        units::seconds(runs.p50).into(),
        units::seconds(runs.max).into(),
    ]
}

/// Adds the time that the schedd itself counted, by handler and by user.
fn add_handlers(page: &mut Page, metrics: &Metrics, max_rows: usize) {
    page.heading("Time by handler");
    page.append(share_table(&metrics.handlers, max_rows, handler_row));

    page.heading("Handlers' time by user");
    page.append(share_table(&metrics.users, max_rows, share_row));
}

fn share_table(shares: &Fact<Vec<Share>>, max_rows: usize, row: fn(&Share) -> Vec<Cell>) -> Page {
    match shares {
        Err(reason) => unavailable(reason),
        Ok(shares) if shares.is_empty() => Page::from_text("None in this window."),
        Ok(shares) => Page::from_table(&[], shares.iter().take(max_rows).map(row)),
    }
}

fn share_row(entry: &Share) -> Vec<Cell> {
    vec![
        percent(entry.share),
        entry.name.as_str().into(),
        rate(entry),
    ]
}

/// Makes a row with the handler's plain name, and with its raw name where there is room.
fn handler_row(handler: &Share) -> Vec<Cell> {
    vec![
        percent(handler.share),
        handler::plain_name(&handler.name).into(),
        rate(handler),
        Tone::Faint.cell(&handler.name).or_shorter(""),
    ]
}

fn rate(entry: &Share) -> Cell {
    match entry.rate {
        Some(rate) => Unit::PerSecond.show(rate).into(),
        None => "".into(),
    }
}

fn add_other_processes(page: &mut Page, metrics: &Metrics, max_rows: usize) {
    let Some(survey) = &metrics.neighbours else {
        return;
    };

    let mut rows = Vec::new();
    for process in survey.processes.iter().take(max_rows) {
        let io_rate = if process.has_io {
            Unit::BytesPerSecond.show(process.bytes_per_second)
        } else {
            NOT_AVAILABLE.to_owned()
        };
        rows.push(vec![
            process.name.as_str().into(),
            process.user.as_str().into(),
            format!("{:.2}", process.cores).into(),
            io_rate.into(),
            units::bytes(process.resident_bytes).into(),
            process.job.as_deref().unwrap_or("").into(),
        ]);
    }

    let age = units::age(survey.age);
    page.heading(format!("The host's busiest other processes, {age} ago"));
    page.table(&["process", "user", "cores", "disk", "memory"], rows);
}

fn add_job_logs(page: &mut Page, metrics: &Metrics, max_rows: usize) {
    if metrics.job_logs.is_empty() {
        return;
    }

    let mut rows = Vec::new();
    for log in metrics.job_logs.iter().take(max_rows) {
        rows.push(vec![
            (&*log.path).into(),
            log.owner.as_deref().unwrap_or("").into(),
            log.events.to_string().into(),
        ]);
    }
    page.heading("Busiest job logs");
    page.table(&["log", "owner", "events"], rows);
}

fn add_dags(page: &mut Page, metrics: &Metrics) {
    if metrics.dags.is_empty() {
        return;
    }

    let mut rows = Vec::new();
    for dag in &metrics.dags {
        rows.push(vec![
            dag.job.as_deref().unwrap_or("?").into(),
            dag.owner.as_deref().unwrap_or("?").into(),
            figure_or_reason(&dag.startup_delay, Unit::Seconds),
            figure_or_reason(&dag.submit_rate, Unit::PerSecond),
        ]);
    }
    page.heading("DAGs");
    page.table(&["job", "owner", "start-up", "submits"], rows);
}

fn figure_or_reason(reading: &Reading, unit: Unit) -> Cell {
    let text = if reading.value.is_some() {
        reading.figure(unit)
    } else {
        reading.remark()
    };
    quality_tone(reading).cell(text)
}

/// Adds how SchedLog is written, and the newest notices from the daemons' logs.
fn add_daemon_logs(page: &mut Page, metrics: &Metrics, max_rows: usize) {
    let how_it_is_written = match metrics.daemon_log_kept_open {
        Some(true) => "SchedLog is kept open.",
        Some(false) => "SchedLog is reopened for every line.",
        None if metrics.is_remote => ONLY_ON_THE_SCHEDDS_HOST,
        None => {
            "It is not known whether SchedLog is kept open. That shows only in the file \
             descriptors of a running schedd."
        }
    };
    page.heading("Daemon logs").text(how_it_is_written);

    for notice in metrics.notices.iter().rev().take(max_rows) {
        let meaning = Tone::Warning.cell(format!("{}: ", notice.meaning));
        page.item(meaning, &notice.line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handlers_raw_name_is_shown_only_where_there_is_room() {
        let handler = Share {
            name: "Socket_DaemonCoreHandleReqPayloadReady".to_owned(),
            share: 0.5,
            rate: Some(2.0),
        };
        let page = Page::from_table(&[], [handler_row(&handler)]);
        assert_eq!(page.plain(60), "  50%  Submits and edits  2/s\n");
        assert!(page.plain(80).contains(&handler.name));
    }
}
