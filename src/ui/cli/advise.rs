//! `advise`: watches the schedd, names its bottleneck and recommends changes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::global_options::GlobalOptions;
use super::status::WindowArgs;
use super::{Exit, output, profile_file, replay};
use crate::diagnose::advice::{Advice, Evidence};
use crate::diagnose::finding::Severity;
use crate::diagnose::incident::Reviewer;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob::Risk;
use crate::htcondor::site::Site;
use crate::htcondor::slow_logs;
use crate::htcondor::slow_logs::LocalLogs;
use crate::measure::probe::disk;
use crate::measure::probe::disk::DiskProbe;
use crate::measure::replay::Replay;
use crate::measure::watch::Observation;
use crate::os::{files, units};
use crate::tune::profile::Profile;
use crate::ui::report;
use crate::ui::report::Page;

/// The arguments of `advise`.
#[derive(Args)]
pub struct AdviseArgs {
    #[command(flatten)]
    pub window: WindowArgs,

    /// Also time fsync in each --fast-dir, and in the directory of the queue log
    #[arg(long)]
    pub probe: bool,

    /// The highest risk that a recommendation may have [default: `accept` in the settings file, or
    /// else none]
    #[arg(long, value_enum, value_name = "RISK")]
    pub accept: Option<Risk>,

    /// If job logs are slow, recommend a transform that puts them in this directory on a local disk,
    /// and not where the submit files say
    #[arg(long, value_name = "DIR")]
    pub local_logs: Option<PathBuf>,

    /// Save the recommended changes to this file, as a profile for `trial` and `apply`
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
}

/// Runs `advise`.
pub fn run(global: &GlobalOptions, arguments: &AdviseArgs) -> Result<Exit> {
    if arguments.probe {
        global.refuse_recording("advise --probe")?;
        ensure!(
            !global.is_remote(),
            "--probe times the disks of this host, not those of another schedd. Leave out --name \
             or --probe."
        );
    }
    if let Some(file) = &arguments.save {
        profile_file::check(global, file)?;
    }
    let local_logs = match &arguments.local_logs {
        Some(dir) => Some(requested_local_logs(global, dir)?),
        None => None,
    };
    let local_logs = local_logs.as_ref();

    let fast_dirs = global.fast_dirs()?;
    let advice = match global.open_replay_with_note()? {
        Some(replay) => advise_on_a_recording(global, arguments, replay, local_logs)?,
        None => advise_live(global, arguments, fast_dirs, local_logs)?,
    };

    let profile = Profile::from(&advice);
    if local_logs.is_some() && !profile.extra.contains_key(slow_logs::LOCAL_DIR) {
        output::note(
            "The advice has no transform for --local-logs. It is offered only while job logs on \
             one mount slow the schedd down, so run this again then.",
        );
    }
    if let Some(file) = &arguments.save {
        profile_file::save(&profile, file)?;
    }
    Ok(Exit::for_findings(&advice.findings, Severity::Warning))
}

/// Watches the schedd, and prints the advice.
fn advise_live(
    global: &GlobalOptions,
    arguments: &AdviseArgs,
    fast_dirs: Vec<PathBuf>,
    local_logs: Option<&LocalLogs>,
) -> Result<Advice> {
    let Observation {
        knob_values,
        metrics,
    } = global.observe(arguments.window.length, fast_dirs.clone())?;

    // The probes come after the window, so that their fsyncs are not measured as part of it.
    let disk_probes = if arguments.probe {
        probe_disks(fast_dirs, &knob_values)
    } else {
        Vec::new()
    };

    let accept = arguments.accept.unwrap_or(global.settings.accept);
    let evidence = Evidence::new(&knob_values, &metrics, global.settings.thresholds, accept);
    let mut advice = evidence
        .with_probes(&disk_probes)
        .with_local_logs(local_logs)
        .advise();

    let period = if metrics.window_seconds > 0.0 {
        format!("Over {}", units::age(metrics.window_seconds))
    } else {
        "Now".to_owned()
    };
    let silenced = global.settings.remove_silenced(&mut advice.findings);
    let mut page = report::findings::advice(&advice, &period);
    page.append(report::findings::silenced(&silenced));

    let mut fields = json!(advice);
    fields["silenced"] = json!(silenced);
    global.print_report(fields, &page)?;
    Ok(advice)
}

/// Prints the incidents in the chosen part of a recording, and the advice on them.
fn advise_on_a_recording(
    global: &GlobalOptions,
    arguments: &AdviseArgs,
    mut replay: Replay,
    local_logs: Option<&LocalLogs>,
) -> Result<Advice> {
    let length = arguments.window.length;
    let window = replay::window(&replay, length);
    let range = if length.is_some() {
        window
    } else {
        replay.chosen()
    };

    let reviewer = Reviewer {
        local_logs,
        ..global.reviewer(arguments.accept)
    };
    let incidents = reviewer.incidents(&mut replay, range)?;
    if incidents.is_empty() {
        replay::note_if_too_long(window);
    }
    let mut review = reviewer.review(&mut replay, incidents, range, window)?;
    let silenced = global.settings.remove_silenced(&mut review.advice.findings);
    replay::note_damage(&replay);

    let mut page = Page::default();
    let mut period = format!("From {}", units::time_range(review.observation.range()));
    if !review.incidents.is_empty() {
        page.append(report::incidents::table(&review.incidents))
            .gap();
        period.push_str(", in the costliest incident");
    }
    page.append(report::findings::advice(&review.advice, &period))
        .append(report::findings::silenced(&silenced));

    let mut fields = json!(review.advice);
    fields["silenced"] = json!(silenced);
    fields["incidents"] = json!(review.incidents);
    global.print_report(fields, &page)?;
    Ok(review.advice)
}

/// Probes each of `dirs`, and then the directory of the queue log. A probe that fails is reported
/// and left out.
fn probe_disks(mut dirs: Vec<PathBuf>, knob_values: &KnobValues) -> Vec<DiskProbe> {
    if let Some(queue_log) = knob_values.queue_log() {
        dirs.push(files::directory_of(&queue_log).to_owned());
    }

    let mut probes = Vec::new();
    for dir in &dirs {
        match disk::run(dir) {
            Ok(probe) => probes.push(probe),
            Err(error) => output::error(&error),
        }
    }
    probes
}

/// Checks the directory of `--local-logs`, and adds the users whose logs this host moves already.
fn requested_local_logs(global: &GlobalOptions, dir: &Path) -> Result<LocalLogs> {
    let dir = files::resolve(&std::path::absolute(dir)?);
    ensure!(
        slow_logs::as_literal(&dir).is_some(),
        "--local-logs {}: a transform cannot hold this path. Choose one without `$`, quotes, \
         backslashes or control characters.",
        dir.display()
    );
    let mut local_logs = LocalLogs {
        dir,
        users: Vec::new(),
    };

    if global.may_inspect_host() {
        let (_, config) = Site::open(&global.site_options())?;
        if let Some(installed) = LocalLogs::of(&config) {
            local_logs.users = installed.users;
        }
        local_logs.missing_dirs()?;
    }
    Ok(local_logs)
}
