//! What the admin asks for, done away from the drawing thread.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;

use anyhow::{Context, Result, anyhow};

use super::event::{Ending, Event, Proposal, Task};
use crate::htcondor::knob;
use crate::htcondor::placement::Placement;
use crate::htcondor::site::{DISK_TIMEOUT, Site};
use crate::measure::fleet;
use crate::measure::probe::spool;
use crate::os::files;
use crate::os::host::watchdog::Watchdog;
use crate::os::progress::Progress;
use crate::tune::change::{Changer, History, Outcome, Permit, Rescue};
use crate::tune::profile::ProfileStore;
use crate::tune::trial;
use crate::tune::trial::Trial;
use crate::ui::report;
use crate::ui::report::{Page, Tone};

pub struct Worker {
    bench: Bench,
    /// The task that holds the dialog.
    running: Option<Running>,
}

struct Running {
    /// Gets a message when the task has ended, or was given up on a dead mount.
    ended: Receiver<()>,
    progress: Progress,
    is_a_change: bool,
}

/// What a task has to work with.
#[derive(Clone)]
struct Bench {
    sender: Sender<Event>,
    changer: Option<Changer>,
    profile_store: ProfileStore,
}

impl Worker {
    pub fn new(sender: Sender<Event>, profile_store: ProfileStore) -> Self {
        let bench = Bench {
            sender,
            changer: None,
            profile_store,
        };
        let reader = bench.clone();
        thread::spawn(move || reader.send_profiles());
        Self {
            bench,
            running: None,
        }
    }

    pub fn attach(&mut self, changer: Changer) {
        self.bench.changer = Some(changer);
    }

    pub fn start(&mut self, task: Task) {
        let bench = self.bench.clone();
        let sender = bench.sender.clone();
        let progress = Progress::new(move |step, done| {
            drop(sender.send(Event::Progress(step.to_owned(), done)))
        });
        let (end, ended) = mpsc::channel();
        let is_a_change = matches!(task, Task::Commit(_));
        if !matches!(task, Task::SurveyFleet) {
            self.running = Some(Running {
                ended,
                progress: progress.clone(),
                is_a_change,
            });
        }
        thread::spawn(move || {
            let rescue = Rescue::default();
            let _watchdog = bench.watch_for_a_hang(&rescue, &progress, end.clone());
            let outcome = bench.perform(task, &progress, &rescue);
            if let Some(changer) = bench.changer.as_ref().filter(|_| is_a_change) {
                send_history(changer, &bench.sender);
            }
            let _ = bench
                .sender
                .send(outcome.unwrap_or_else(|error| failure(&error)));
            let _ = end.send(());
        });
    }

    pub fn cancel(&self) {
        if let Some(running) = &self.running {
            running.progress.cancel();
        }
    }

    /// Sees a change through, and gives any other task a moment to remove its scratch. True if
    /// there was a change.
    pub fn finish(&mut self) -> bool {
        let is_under_way = |running: &Running| running.ended.try_recv() == Err(TryRecvError::Empty);
        let Some(running) = self.running.take().filter(is_under_way) else {
            return false;
        };
        if !running.is_a_change {
            let _ = running.ended.recv_timeout(DISK_TIMEOUT);
            return false;
        }
        // The terminal may have hung up.
        let _ = writeln!(
            io::stderr(),
            "Seeing the change to a safe end. A long queue can take minutes to stop."
        );
        running.ended.recv().is_ok()
    }
}

pub fn send_history(changer: &Changer, sender: &Sender<Event>) {
    if let Ok(history) = History::load(&changer.state_dir) {
        let _ = sender.send(Event::History(history.entries));
    }
}

pub fn trial_of(proposal: &Proposal, job_logs: Option<PathBuf>) -> Trial {
    let dag = proposal
        .profile
        .knobs
        .keys()
        .any(|name| name.starts_with("DAGMAN_"));
    Trial {
        profiles: vec![proposal.profile.clone()],
        job_logs,
        dag,
        length: trial::DEFAULT_LENGTH,
    }
}

impl Bench {
    fn send_profiles(&self) {
        let (profiles, faults) = self.profile_store.all();
        let _ = self.sender.send(Event::Profiles(profiles, faults));
    }

    fn watch_for_a_hang(&self, rescue: &Rescue, progress: &Progress, end: Sender<()>) -> Watchdog {
        let (rescue, progress, sender) = (rescue.clone(), progress.clone(), self.sender.clone());
        Watchdog::over_this_thread(move |hang| {
            let _ = sender.send(match rescue.run(&hang, &progress) {
                Some(outcome) => Event::Finished(
                    Ending::Unconfirmed,
                    message(Tone::Warning, &outcome.describe()),
                ),
                None => failure(&anyhow!("{hang}.")),
            });
            let _ = end.send(());
        })
    }

    fn perform(&self, task: Task, progress: &Progress, rescue: &Rescue) -> Result<Event> {
        let changer = || {
            self.changer
                .as_ref()
                .context("the config is still being read. Try again")
        };
        Ok(match task {
            Task::Plan(intent) => {
                let plan = changer()?.plan(&intent, false)?;
                changer()?.check_possible(&plan)?;
                match plan.is_idle() {
                    true => Event::Finished(
                        Ending::Other("Nothing to change"),
                        report::changes::plan(&plan),
                    ),
                    false => Event::Planned(Box::new(plan)),
                }
            }
            Task::Commit(plan) => {
                // The admin has typed the word for all that the plan shows.
                let permit = Permit {
                    risk: plan.risk,
                    restart: plan.needs_restart,
                    unchecked_edits: true,
                    reason: None,
                };
                let outcome = changer()?.commit(&plan, &permit, progress, rescue)?;
                let (ending, tone) = match outcome {
                    _ if outcome.needs_attention() => (Ending::Unconfirmed, Tone::Warning),
                    _ if plan.recovers() => (Ending::Other("Recovery"), Tone::Warning),
                    Outcome::Unchanged => (Ending::Other("Done"), Tone::Plain),
                    _ => (Ending::Changed, Tone::Good),
                };
                Event::Finished(ending, message(tone, &outcome.describe()))
            }
            Task::Try(proposal, job_logs) => {
                let findings = trial_of(&proposal, job_logs).run(changer()?, progress)?;
                Event::Tried(proposal, report::trial::page(&findings))
            }
            Task::Export {
                file_name,
                text,
                lines,
            } => {
                // Never in the current folder, which may well be the config folder.
                let folder = changer()?.state_dir.join("exports");
                let file = folder.join(file_name);
                let saved = files::create_private_folder(&folder)
                    .and_then(|()| files::replace(&file, text.as_bytes(), 0o644));
                saved.with_context(|| format!("cannot write {}", file.display()))?;
                let mut page = message(Tone::Plain, &file.to_string_lossy());
                if let Some(shift) = Placement::shift_by(&changer()?.site.read()?, &lines) {
                    page.gap()
                        .text(Tone::Warning.cell(report::export::warning_of(&shift)));
                }
                Event::Finished(Ending::Other("Saved"), page)
            }
            Task::SaveProfile(profile) => {
                let file = self.profile_store.save(&profile)?;
                self.send_profiles();
                let text = format!(
                    "{}\nThe Profiles screen and every command now know it as {}.",
                    file.display(),
                    profile.name
                );
                Event::Finished(Ending::Other("Saved"), message(Tone::Plain, &text))
            }
            Task::MeasureSpool => {
                let folder = changer()?
                    .site
                    .read()?
                    .value(&knob::SPOOL)?
                    .context("SPOOL is not set")?;
                Event::Finished(
                    Ending::Other("Who fills the spool"),
                    report::probes::spool(&spool::run(folder.as_ref())?),
                )
            }
            Task::SurveyFleet => {
                let survey = |site: &Site| {
                    fleet::survey(
                        site.tools()?,
                        site.options.pool.as_deref(),
                        fleet::DEFAULT_ASKED,
                        fleet::DEFAULT_WAIT,
                    )
                };
                Event::Fleet(
                    changer()
                        .and_then(|changer| survey(&changer.site))
                        .map_err(|error| sentence(&error)),
                )
            }
        })
    }
}

/// An error as a sentence of its own.
pub fn sentence(error: &anyhow::Error) -> String {
    let mut text = format!("{error:#}");
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}

fn failure(error: &anyhow::Error) -> Event {
    Event::Finished(Ending::Failed, message(Tone::Warning, &sentence(error)))
}

fn message(tone: Tone, text: &str) -> Page {
    let mut page = Page::default();
    for line in text.lines() {
        page.text(tone.cell(line));
    }
    page
}
