//! What each task does on its thread.

use std::path::PathBuf;
use std::sync::mpsc::Sender;

use anyhow::{Context, Result, anyhow};

use super::{TaskContext, error_sentence, failure, message, send_history};
use crate::htcondor::knob;
use crate::htcondor::placement::Placement;
use crate::measure::fleet;
use crate::measure::fleet::FleetSchedd;
use crate::measure::probe::spool;
use crate::measure::store::StorePlaces;
use crate::os::files;
use crate::os::host::watchdog::Watchdog;
use crate::os::progress::Progress;
use crate::tune::change::{Changer, HangRescue, Intent, Outcome, Permit, Plan};
use crate::tune::effect::{self, Expectation};
use crate::tune::optimize::Optimizer;
use crate::tune::profile::{Profile, ProfileEdit};
use crate::ui::report;
use crate::ui::report::Tone;
use crate::ui::tui::archive::Archive;
use crate::ui::tui::event::{Event, ExportFile, Task, TaskOutcome};
use crate::ui::tui::model::Proposal;

const EXPORT_FILE_MODE: u32 = 0o644;

impl TaskContext {
    pub(super) fn changer(&self) -> Result<&Changer> {
        self.changer
            .as_ref()
            .context("the config is still being read. Try again")
    }

    pub(super) fn send_profiles(&self) {
        let (profiles, load_errors) = self.user_files.profile_store.all();
        let _ = self.sender.send(Event::Profiles(profiles, load_errors));
    }

    /// Does a task on this thread, sends its result, and then reports its end.
    pub(super) fn run(&self, task: Task, progress: &Progress, report_end: &Sender<()>) {
        let is_change = matches!(task, Task::Commit(..));
        let rescue = HangRescue::default();
        let _watchdog = self.watch_for_hang(rescue.clone(), progress.clone(), report_end.clone());

        let result = match task {
            Task::Plan(intent) => self.plan(&intent),
            Task::Commit(plan, reason) => self.commit(&plan, reason, progress, &rescue),
            Task::Trial {
                proposal,
                job_log_dir,
            } => self.run_trial(proposal, job_log_dir, progress),
            Task::Optimize(optimizer) => self.optimize(&optimizer, progress),
            Task::MeasureGain(id, samples) => self.measure_gain(id, samples),
            Task::Report(report, samples) => self.write_report(report, samples),
            Task::EditProfile(name, edit) => self.edit_profile(&name, &edit),
            Task::Export(file) => self.export(&file),
            Task::SaveProfile(profile) => self.save_profile(&profile),
            Task::MeasureSpool => self.measure_spool(),
            Task::SurveyFleet => {
                let members = self.survey_fleet().map_err(|error| error_sentence(&error));
                Ok(Event::Fleet(members))
            }
        };

        if is_change && let Some(changer) = &self.changer {
            send_history(changer, &self.sender);
        }
        let _ = self
            .sender
            .send(result.unwrap_or_else(|error| failure(&error)));
        let _ = report_end.send(());
    }

    /// Ends the task from another thread if this one hangs on a mount. A change is rescued first.
    fn watch_for_hang(
        &self,
        rescue: HangRescue,
        progress: Progress,
        report_end: Sender<()>,
    ) -> Watchdog {
        let sender = self.sender.clone();
        Watchdog::over_this_thread(move |hang| {
            let event = match rescue.run(&hang, &progress) {
                Some(outcome) => {
                    let page = message(Tone::Warning, &outcome.describe());
                    Event::TaskFinished(TaskOutcome::Unconfirmed, page)
                }
                None => failure(&anyhow!("{hang}.")),
            };
            let _ = sender.send(event);
            let _ = report_end.send(());
        })
    }

    fn plan(&self, intent: &Intent) -> Result<Event> {
        let changer = self.changer()?;
        let plan = changer.plan(intent, false)?;
        changer.check_possible(&plan)?;

        if plan.changes_nothing() {
            let outcome = TaskOutcome::Other("Nothing to change");
            return Ok(Event::TaskFinished(outcome, report::changes::plan(&plan)));
        }
        Ok(Event::Planned(Box::new(plan)))
    }

    fn commit(
        &self,
        plan: &Plan,
        reason: Option<String>,
        progress: &Progress,
        rescue: &HangRescue,
    ) -> Result<Event> {
        // The admin has typed the word for all that the plan shows.
        let permit = Permit {
            risk: plan.risk,
            restart: plan.needs_restart,
            unchecked_edits: true,
            reason,
        };
        let changer = self.changer()?;
        let store = match &self.archive {
            Archive::Store(places) => places.clone(),
            Archive::Demo | Archive::Recording(_) => StorePlaces::default(),
        };
        let baseline = self.settings.baseline();
        let expectation = Expectation::gather(changer, plan, &store, baseline, progress);
        let outcome = changer.commit(plan, &permit, progress, rescue)?;
        expectation.keep(changer, &outcome);

        let (task_outcome, tone) = if outcome.needs_attention() {
            (TaskOutcome::Unconfirmed, Tone::Warning)
        } else if plan.is_recovery() {
            (TaskOutcome::Other("Recovery"), Tone::Warning)
        } else if matches!(outcome, Outcome::Unchanged) {
            (TaskOutcome::Other("Done"), Tone::Plain)
        } else {
            (TaskOutcome::Changed(outcome.id_if_applied()), Tone::Good)
        };
        Ok(Event::TaskFinished(
            task_outcome,
            message(tone, &outcome.describe()),
        ))
    }

    fn run_trial(
        &self,
        proposal: Proposal,
        job_log_dir: Option<PathBuf>,
        progress: &Progress,
    ) -> Result<Event> {
        let trial = proposal.trial(job_log_dir);
        let results = trial.prepare(self.changer()?)?.run(progress)?;
        effect::remember_trial(self.changer()?, &trial.profiles, &results);
        Ok(Event::TrialFinished(Box::new(proposal), Box::new(results)))
    }

    fn optimize(&self, optimizer: &Optimizer, progress: &Progress) -> Result<Event> {
        let ladder = optimizer.run(self.changer()?, progress)?;
        effect::remember_ladder(self.changer()?, &ladder);
        Ok(Event::SearchFinished(Box::new(ladder)))
    }

    /// Writes an export into the state directory. The current directory could be the config
    /// directory, where the file would take effect.
    fn export(&self, export: &ExportFile) -> Result<Event> {
        let changer = self.changer()?;
        let directory = changer.state_dir.join("exports");
        let file = directory.join(&export.file_name);
        let cannot_write = || format!("cannot write {}", file.display());
        files::create_private_dir(&directory).with_context(cannot_write)?;
        files::replace(&file, export.text.as_bytes(), EXPORT_FILE_MODE)
            .with_context(cannot_write)?;

        let mut page = message(Tone::Plain, &file.to_string_lossy());
        if let Some(shift) = Placement::change_caused_by(&changer.site.read()?, &export.values) {
            let warning = report::export::queue_move_warning(&shift);
            page.gap().text(Tone::Warning.cell(warning));
        }
        Ok(Event::TaskFinished(TaskOutcome::Other("Saved"), page))
    }

    fn save_profile(&self, profile: &Profile) -> Result<Event> {
        let file = self.user_files.profile_store.save(profile)?;
        self.send_profiles();

        let text = format!(
            "{}\nThe profile is saved under the name {}.",
            file.display(),
            profile.name
        );
        let page = message(Tone::Plain, &text);
        Ok(Event::TaskFinished(TaskOutcome::Other("Saved"), page))
    }

    fn edit_profile(&self, name: &str, edit: &ProfileEdit) -> Result<Event> {
        let sentence = self.user_files.profile_store.edit(name, edit)?;
        self.send_profiles();
        let page = message(Tone::Plain, &sentence);
        Ok(Event::TaskFinished(TaskOutcome::Other("Saved"), page))
    }

    fn measure_spool(&self) -> Result<Event> {
        let config = self.changer()?.site.read()?;
        let directory = config
            .value(&knob::SPOOL)?
            .context("SPOOL is not set. Run `condor-tune config SPOOL` to check the config.")?;
        let page = report::probes::spool(&spool::run(directory.as_ref())?);
        Ok(Event::TaskFinished(
            TaskOutcome::Other("The spool by owner"),
            page,
        ))
    }

    fn survey_fleet(&self) -> Result<Vec<FleetSchedd>> {
        let site = &self.changer()?.site;
        let pool = site.options.pool.as_deref();
        fleet::list_schedds(
            site.tools()?,
            pool,
            fleet::DEFAULT_MAX_QUERIED,
            fleet::DEFAULT_QUERY_TIMEOUT,
        )
    }
}
