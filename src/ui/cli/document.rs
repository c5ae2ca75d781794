//! `report`: writes a document on an incident, a change or a stretch of time.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::global_options::GlobalOptions;
use super::history::{self, PastChange};
use super::incidents::Search;
use super::{Exit, output, output_file, replay};
use crate::diagnose::finding::{Change, Subject};
use crate::diagnose::incident::{Incident, TimedChange, past};
use crate::htcondor::knob;
use crate::measure::replay::Replay;
use crate::measure::sample::Redactor;
use crate::os::units;
use crate::tune::change::{History, HistoryEntry};
use crate::ui::document::{self, Document, DocumentFormat, contents};
use crate::ui::report;

/// A report names users and their paths, unless it is redacted.
const FILE_MODE: u32 = 0o600;

/// The arguments of `report`.
#[derive(Args)]
pub struct ReportArgs {
    /// Report on this incident, as `incidents` numbers it [default: all from --from to --to]
    #[arg(long, value_name = "N", conflicts_with = "change")]
    pub incident: Option<usize>,

    /// Report on this change, as `history` numbers it
    #[arg(long, value_name = "ID")]
    pub change: Option<u64>,

    /// The format to write [default: html, or markdown for an --output that ends in .md]
    #[arg(long, value_enum)]
    pub format: Option<DocumentFormat>,

    /// Write to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Replace the names of users, hosts and files with placeholders
    #[arg(long)]
    pub redact: bool,
}

/// Runs `report`.
pub fn run(global: &GlobalOptions, arguments: &ReportArgs) -> Result<Exit> {
    if let Some(file) = &arguments.output {
        output_file::check(file, "a report", document::is_ours)?;
        global.refuse_config_path(file)?;
    }

    let document = match arguments.change {
        Some(id) => on_a_change(global, id, arguments.redact)?,
        None => on_a_recording(global, arguments)?,
    };
    let text = document.write(format(arguments));

    if let Some(file) = &arguments.output {
        output_file::write(file, &text, FILE_MODE)?;
        output::note(&format!("Wrote the report to {}.", file.display()));
    }
    if global.json {
        let file = arguments.output.as_ref().map(|file| file.to_string_lossy());
        let fields = serde_json::json!({ "output": file, "document": text });
        output::raw(&report::json::document(fields)?)?;
    } else if arguments.output.is_none() {
        output::raw(&text)?;
    }
    Ok(Exit::Success)
}

/// Returns the format that was asked for, or else the one that the file's name suggests.
fn format(arguments: &ReportArgs) -> DocumentFormat {
    let extension = arguments.output.as_ref().and_then(|file| file.extension());
    let suggested = if extension.is_some_and(|extension| extension == "md") {
        DocumentFormat::Markdown
    } else {
        DocumentFormat::Html
    };
    arguments.format.unwrap_or(suggested)
}

fn on_a_recording(global: &GlobalOptions, arguments: &ReportArgs) -> Result<Document> {
    let Search {
        mut replay,
        mut incidents,
        summaries,
    } = Search::of_everything(global)?;

    if let Some(id) = arguments.incident {
        let count = incidents.len();
        incidents.retain(|incident| incident.id == Some(id));
        ensure!(
            !incidents.is_empty(),
            "there is no incident {id}. The samples from {} hold {}. Run `condor-tune incidents` \
             to list them.",
            units::time_range(replay.span()),
            units::count(count, "incident")
        );
        replay = as_it_was_recorded(replay, &incidents[0])?;
    } else {
        let chosen = replay.chosen();
        incidents.retain(|incident| incident.range.overlaps(chosen));
    }
    if arguments.redact {
        replay.redact();
        for incident in &mut incidents {
            redact_incident(global, &mut replay, incident)?;
        }
    }

    let reviewer = global.reviewer(None);
    let document = if arguments.incident.is_some() {
        contents::incident(&mut replay, reviewer, &incidents[0])?
    } else {
        contents::period(&mut replay, reviewer, incidents, &summaries)?
    };
    replay::note_damage(&replay);
    Ok(document)
}

/// Leaves out what was recorded later for the same times, after the clock was set back.
fn as_it_was_recorded(replay: Replay, incident: &Incident) -> Result<Replay> {
    if let Some(shards) = replay.shards()
        && replay.was_recorded_twice(incident.range)
    {
        let end = shards.partition_point(|shard| Some(shard.number) <= incident.shard);
        return Replay::of_shards(&shards[..end]);
    }
    Ok(replay)
}

/// Replaces all text of an incident by that of the same incident in the redacted samples.
fn redact_incident(
    global: &GlobalOptions,
    redacted: &mut Replay,
    incident: &mut Incident,
) -> Result<()> {
    let summaries = past::summaries(redacted, incident.evidence, global.settings.thresholds)?;
    let trouble = &mut incident.trouble;
    let mut troubles = summaries.into_iter().filter_map(|summary| summary.trouble);
    if let Some(same) = troubles.rfind(|other| other.has_cause_of(trouble)) {
        trouble.summary = same.summary;
        trouble.subject = same.subject;
    } else if trouble.rule.is_some() {
        trouble.summary = "The details were taken out".to_owned();
        trouble.subject = Subject::default();
    }

    if let Some(redactor) = redacted.redactor() {
        for TimedChange { change, .. } in &mut incident.config_changes {
            redact_change(redactor, change);
        }
    }
    Ok(())
}

fn on_a_change(global: &GlobalOptions, id: u64, redact: bool) -> Result<Document> {
    let mut replay = global.open_replay_or_store()?;
    let mut changes = match &mut replay {
        Some(demo) if global.demo => vec![history::demo_change(demo)?],
        replay => {
            let history = History::load(&global.state_dir()?)?;
            history::with_effects(global, &history, replay.as_mut(), |entry| entry.id == id)
        }
    };
    changes.retain(|change| change.entry.id == id);
    let Some(PastChange { mut entry, effect }) = changes.pop() else {
        bail!("there is no change {id}. Run `condor-tune history` to list the changes.");
    };

    let mut host = None;
    if redact {
        redact_entry(&mut entry);
    } else if !global.demo {
        host = Some(nix::unistd::gethostname()?.to_string_lossy().into_owned());
    }
    // The charts hold only numbers, so the samples need no redaction.
    contents::change(
        replay.as_mut(),
        global.reviewer(None),
        &entry,
        effect.as_ref(),
        host.as_deref(),
    )
}

fn redact_entry(entry: &mut HistoryEntry) {
    // The action has the name of a profile, which can be the site's own.
    entry
        .action
        .truncate(entry.action.find(' ').unwrap_or(entry.action.len()));
    entry.user = "an admin".to_owned();
    entry.reason = None;

    let mut redactor = Redactor::default();
    for change in &mut entry.changes {
        redact_change(&mut redactor, change);
    }
}

fn redact_change(redactor: &mut Redactor, change: &mut Change) {
    let knob = knob::find(knob::base_name(&change.knob));
    change.knob = knob
        .map_or("A knob of the site", |knob| &knob.name)
        .to_owned();
    redactor.redact_value(&mut change.from, knob);
    redactor.redact_value(&mut change.to, knob);
}
