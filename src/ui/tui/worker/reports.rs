//! The tasks that read the past: the gain of a change, and reports.

use std::path::Path;

use anyhow::{Context, Result};

use super::{TaskContext, message};
use crate::diagnose::incident::{Reviewer, past};
use crate::measure::replay::Replay;
use crate::measure::sample::recording::RecordedSample;
use crate::os::clock::TimeRange;
use crate::os::units::MINUTE;
use crate::os::{files, units};
use crate::tune::change::{History, HistoryEntry};
use crate::tune::effect::{Effect, Window};
use crate::ui::document::{Document, DocumentFormat, contents};
use crate::ui::report::{Tone, effect};
use crate::ui::tui::event::{Event, Report, TaskOutcome};

/// A report names users and their paths.
const REPORT_FILE_MODE: u32 = 0o600;
/// The samples that a report reads reach this far to each side of its subject.
const MARGIN_SECONDS: f64 = 5.0 * MINUTE;

/// A change, and what is known about the time around it.
struct PastChange {
    entry: HistoryEntry,
    effect: Option<Effect>,
    replay: Option<Replay>,
}

impl TaskContext {
    /// Opens the store or the dashboard's own samples, whichever has more of the time around `range`.
    fn replay_of(&self, range: TimeRange, samples: Vec<RecordedSample>) -> Option<Replay> {
        let wanted = range.widened(MARGIN_SECONDS);
        let known_seconds = |replay: &Replay| {
            replay
                .span()
                .intersection(wanted)
                .map_or(0.0, TimeRange::seconds)
        };
        let sources = [
            Replay::of_samples(samples),
            self.archive.open().ok().flatten(),
        ];
        sources
            .into_iter()
            .flatten()
            .max_by(|one, other| known_seconds(one).total_cmp(&known_seconds(other)))
    }

    fn past_change(&self, id: u64, samples: Vec<RecordedSample>) -> Result<PastChange> {
        let changer = self.changer()?;
        let history = History::load(&changer.state_dir)?;
        let entry = history.entries.iter().find(|entry| entry.id == id);
        let entry = entry.with_context(|| format!("change {id} is no longer in the history."))?;

        let mut replay = self.replay_of(TimeRange::at(entry.time.seconds()), samples);
        // Several configs can share a history, and the figures are only those of this one.
        let is_ours = changer.site.read()?.would_read(&entry.file, Path::to_owned);
        let watch_now = || Window::live(&changer.site.options, self.settings.baseline());
        let effects = Effect::of_each(
            &history,
            replay.as_mut(),
            |other| other.id == id && is_ours,
            watch_now,
        );
        Ok(PastChange {
            entry: entry.clone(),
            effect: effects.into_iter().flatten().next(),
            replay,
        })
    }

    pub(super) fn measure_gain(&self, id: u64, samples: Vec<RecordedSample>) -> Result<Event> {
        let gain = self.past_change(id, samples)?.effect;
        let gain =
            gain.with_context(|| format!("change {id} did not take effect on this schedd."))?;
        let mut page = effect::in_brief(&gain, "");
        page.gap().append(effect::table(&gain));
        Ok(Event::GainMeasured(id, page))
    }

    pub(super) fn write_report(
        &self,
        report: Report,
        samples: Vec<RecordedSample>,
    ) -> Result<Event> {
        let directory = self.user_files.report_dir.as_ref();
        let directory = directory.context(
            "there is no state directory for reports. Start again with --state-dir DIR.",
        )?;
        let stamp = |time| units::format_time(time, "%Y%m%d-%H%M%S");
        let name = match &report {
            Report::Incident(incident) => format!("incident-{}", stamp(incident.range.start)),
            Report::Change(id) => format!("change-{id}"),
            Report::Period(range, _) => {
                format!("from-{}-to-{}", stamp(range.start), stamp(range.end))
            }
        };
        let text = self.document(report, samples)?.write(DocumentFormat::Html);

        let file = directory.join(format!("{name}.html"));
        let cannot_write = || format!("cannot write {}", file.display());
        files::create_private_dir(directory).with_context(cannot_write)?;
        files::replace(&file, text.as_bytes(), REPORT_FILE_MODE).with_context(cannot_write)?;

        let text = format!(
            "{}\nThe report names users, hosts and paths.",
            file.display()
        );
        Ok(Event::TaskFinished(
            TaskOutcome::Other("The report is written"),
            message(Tone::Plain, &text),
        ))
    }

    fn document(&self, report: Report, samples: Vec<RecordedSample>) -> Result<Document> {
        const NO_SAMPLES: &str = "there are no samples of that time.";
        let reviewer = Reviewer {
            thresholds: self.settings.thresholds,
            accepted_risk: self.settings.accept,
            local_logs: None,
        };
        match report {
            Report::Incident(incident) => {
                let mut replay = self
                    .replay_of(incident.range, samples)
                    .context(NO_SAMPLES)?;
                contents::incident(&mut replay, reviewer, &incident)
            }
            Report::Period(range, incidents) => {
                let replay = self.replay_of(range, samples);
                let mut replay = replay
                    .filter(|replay| replay.span().overlaps(range))
                    .context(NO_SAMPLES)?;
                replay.from = Some(range.start);
                replay.to = Some(range.end);
                let summaries = past::summaries(&mut replay, range, reviewer.thresholds)?;
                contents::period(&mut replay, reviewer, incidents, &summaries)
            }
            Report::Change(id) => {
                let mut change = self.past_change(id, samples)?;
                let host = nix::unistd::gethostname()?;
                contents::change(
                    change.replay.as_mut(),
                    reviewer,
                    &change.entry,
                    change.effect.as_ref(),
                    host.to_str(),
                )
            }
        }
    }
}
