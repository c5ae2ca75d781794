//! Does the tasks that the admin asks for, each on a thread of its own.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::event::{Event, ExportFile, Task, TaskOutcome};
use super::proposal::Proposal;
use crate::htcondor::knob;
use crate::htcondor::placement::Placement;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::measure::fleet;
use crate::measure::fleet::FleetSchedd;
use crate::measure::probe::spool;
use crate::measure::store::StorePlaces;
use crate::os::files;
use crate::os::host::watchdog::Watchdog;
use crate::os::progress::Progress;
use crate::tune::change::{Changer, HangRescue, History, Intent, Outcome, Permit, Plan};
use crate::tune::effect::{self, Expectation};
use crate::tune::profile::{Profile, ProfileStore};
use crate::ui::report;
use crate::ui::report::{Page, Tone};

const EXPORT_FILE_MODE: u32 = 0o644;

/// Starts tasks, and keeps track of the one whose dialog is open.
pub struct Worker {
    context: TaskContext,
    /// The last task that had a dialog. It may have ended since.
    current: Option<StartedTask>,
}

/// The means to cancel a task, and to wait for it.
struct StartedTask {
    /// Gets a message when the task has ended, or has been abandoned on a mount that hangs.
    ended: Receiver<()>,
    progress: Progress,
    is_change: bool,
}

impl Worker {
    /// Makes a worker, and starts reading the site's own profiles.
    pub fn new(
        sender: Sender<Event>,
        profile_store: ProfileStore,
        store: StorePlaces,
        baseline: Duration,
    ) -> Self {
        let context = TaskContext {
            sender,
            changer: None,
            profile_store,
            store,
            baseline,
        };
        let for_the_thread = context.clone();
        thread::spawn(move || for_the_thread.send_profiles());
        Self {
            context,
            current: None,
        }
    }

    /// Gives later tasks access to the schedd, once its config has been read.
    pub fn attach(&mut self, changer: Changer) {
        self.context.changer = Some(changer);
    }

    /// Starts a task. Its progress and its result come back as events.
    pub fn start(&mut self, task: Task) {
        let sender = self.context.sender.clone();
        let progress = Progress::new(move |step, fraction_done| {
            let _ = sender.send(Event::Progress(step.to_owned(), fraction_done));
        });
        let (report_end, ended) = mpsc::channel();

        // A survey of the fleet has no dialog, and can run beside another task.
        if !matches!(task, Task::SurveyFleet) {
            self.current = Some(StartedTask {
                ended,
                progress: progress.clone(),
                is_change: matches!(task, Task::Commit(_)),
            });
        }

        let context = self.context.clone();
        thread::spawn(move || context.run(task, &progress, &report_end));
    }

    pub fn cancel(&self) {
        if let Some(task) = &self.current {
            task.progress.cancel();
        }
    }

    /// Waits for a change to end, however long that takes. Any other task gets a moment to remove
    /// its scratch files. Returns whether a change was under way and has now ended.
    pub fn finish(&mut self) -> bool {
        let Some(task) = self.current.take() else {
            return false;
        };
        let is_running = task.ended.try_recv() == Err(TryRecvError::Empty);
        if !is_running {
            return false;
        }
        if !task.is_change {
            let _ = task.ended.recv_timeout(DISK_TIMEOUT);
            return false;
        }

        // `eprintln!` would panic if the terminal has hung up.
        let _ = writeln!(
            io::stderr(),
            "Waiting until the change can be stopped safely, or has finished. A schedd with a \
             long queue can take minutes to stop."
        );
        task.ended.recv().is_ok()
    }
}

/// What a task's thread works with.
#[derive(Clone)]
struct TaskContext {
    sender: Sender<Event>,
    /// It is `None` until the config has been read.
    changer: Option<Changer>,
    profile_store: ProfileStore,
    store: StorePlaces,
    /// How long the schedd is watched before a change, if the store lacks that time.
    baseline: Duration,
}

impl TaskContext {
    fn changer(&self) -> Result<&Changer> {
        self.changer
            .as_ref()
            .context("the config is still being read. Try again")
    }

    fn send_profiles(&self) {
        let (profiles, load_errors) = self.profile_store.all();
        let _ = self.sender.send(Event::Profiles(profiles, load_errors));
    }

    /// Does a task on this thread, sends its result, and then reports its end.
    fn run(&self, task: Task, progress: &Progress, report_end: &Sender<()>) {
        let is_change = matches!(task, Task::Commit(_));
        let rescue = HangRescue::default();
        let _watchdog = self.watch_for_hang(rescue.clone(), progress.clone(), report_end.clone());

        let result = match task {
            Task::Plan(intent) => self.plan(&intent),
            Task::Commit(plan) => self.commit(&plan, progress, &rescue),
            Task::Trial {
                proposal,
                job_log_dir,
            } => self.run_trial(proposal, job_log_dir, progress),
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

    fn commit(&self, plan: &Plan, progress: &Progress, rescue: &HangRescue) -> Result<Event> {
        // The admin has typed the word for all that the plan shows.
        let permit = Permit {
            risk: plan.risk,
            restart: plan.needs_restart,
            unchecked_edits: true,
            reason: None,
        };
        let changer = self.changer()?;
        let expectation = Expectation::gather(changer, plan, &self.store, self.baseline, progress);
        let outcome = changer.commit(plan, &permit, progress, rescue)?;
        expectation.keep(changer, &outcome);

        let (task_outcome, tone) = if outcome.needs_attention() {
            (TaskOutcome::Unconfirmed, Tone::Warning)
        } else if plan.is_recovery() {
            (TaskOutcome::Other("Recovery"), Tone::Warning)
        } else if matches!(outcome, Outcome::Unchanged) {
            (TaskOutcome::Other("Done"), Tone::Plain)
        } else {
            (TaskOutcome::Changed, Tone::Good)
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
        Ok(Event::TrialFinished(
            proposal,
            report::trial::page(&results),
        ))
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
        let file = self.profile_store.save(profile)?;
        self.send_profiles();

        let text = format!(
            "{}\nThe profile is saved under the name {}.",
            file.display(),
            profile.name
        );
        let page = message(Tone::Plain, &text);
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

/// Sends the history of changes to the dashboard, or the reason why it cannot be read.
pub fn send_history(changer: &Changer, sender: &Sender<Event>) {
    let event = match History::load(&changer.state_dir) {
        Ok(history) => Event::History(history.entries),
        Err(error) => Event::HistoryUnreadable(error_sentence(&error)),
    };
    let _ = sender.send(event);
}

/// Writes an error and its causes as a sentence of its own, with a capital letter.
pub fn error_sentence(error: &anyhow::Error) -> String {
    let mut text = format!("{error:#}");
    if let Some(first_letter) = text.get_mut(..1) {
        first_letter.make_ascii_uppercase();
    }
    text
}

fn failure(error: &anyhow::Error) -> Event {
    let page = message(Tone::Warning, &error_sentence(error));
    Event::TaskFinished(TaskOutcome::Failed, page)
}

/// Makes a page with a paragraph for each line of `text`.
fn message(tone: Tone, text: &str) -> Page {
    let mut page = Page::default();
    for line in text.lines() {
        page.text(tone.cell(line));
    }
    page
}
