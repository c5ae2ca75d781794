//! Does the tasks that the admin asks for, each on a thread of its own.

mod reports;
mod tasks;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;

use super::UserFiles;
use super::archive::Archive;
use super::event::{Event, Task, TaskOutcome};
use crate::htcondor::site::DISK_TIMEOUT;
use crate::os::progress::Progress;
use crate::tune::change::{Changer, History};
use crate::ui::report::{Page, Tone};
use crate::ui::settings::Settings;

/// What a task's thread works with.
#[derive(Clone)]
struct TaskContext {
    sender: Sender<Event>,
    /// It is `None` until the config has been read.
    changer: Option<Changer>,
    user_files: UserFiles,
    archive: Archive,
    settings: Settings,
}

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
        user_files: UserFiles,
        archive: Archive,
        settings: Settings,
    ) -> Self {
        let context = TaskContext {
            sender,
            changer: None,
            user_files,
            archive,
            settings,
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
                is_change: matches!(task, Task::Commit(..)),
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
