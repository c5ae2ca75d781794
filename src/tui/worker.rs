//! What the admin asks for, done one task at a time away from the drawing thread.

use std::{
    sync::mpsc::Sender,
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result};

use super::event::{Event, Task};
use crate::{
    change::{Changer, History, Outcome},
    probe::spool,
    report::{self, Page, Tone},
    sys::files,
};

pub const FAILED: &str = "Not done";
pub const UNCONFIRMED: &str = "Not confirmed";

pub struct Worker {
    sender: Sender<Event>,
    changer: Option<Changer>,
    committing: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn new(sender: Sender<Event>) -> Self {
        Self { sender, changer: None, committing: None }
    }

    pub fn attach(&mut self, changer: Changer) {
        self.changer = Some(changer);
    }

    pub fn start(&mut self, task: Task) {
        let (sender, changer, commits) = (self.sender.clone(), self.changer.clone(), matches!(task, Task::Commit(..)));
        let handle = thread::spawn(move || {
            let outcome = changer
                .as_ref()
                .context("a recording cannot be changed or measured")
                .and_then(|changer| perform(changer, task));
            changer.iter().for_each(|changer| send_history(changer, &sender));
            let event =
                outcome.unwrap_or_else(|error| Event::Finished(FAILED, message(Tone::Warning, &sentence(&error))));
            let _ = sender.send(event);
        });
        if commits {
            self.committing = Some(handle);
        }
    }

    /// Sees through a change that has begun. False if there was none.
    pub fn finish(&mut self) -> bool {
        self.committing.take().filter(|commit| !commit.is_finished()).map(JoinHandle::join).is_some()
    }
}

pub fn send_history(changer: &Changer, sender: &Sender<Event>) {
    if let Ok(history) = History::load(&changer.state_dir) {
        let _ = sender.send(Event::History(history.entries));
    }
}

fn perform(changer: &Changer, task: Task) -> Result<Event> {
    Ok(match task {
        Task::Plan(intent) => {
            let plan = changer.plan(&intent, false)?;
            changer.check_possible(&plan)?;
            match plan.is_idle() {
                true => Event::Finished("Nothing to change", report::changes::plan(&plan)),
                false => Event::Planned(Box::new(plan)),
            }
        }
        Task::Commit(plan, accepted) => match changer.commit(
            &plan,
            &crate::change::Permit { risk: accepted, ..Default::default() },
            &crate::sys::progress::Progress::new(|_, _| {}),
        )? {
            outcome @ Outcome::Unconfirmed { .. } => {
                Event::Finished(UNCONFIRMED, message(Tone::Warning, &outcome.describe()))
            }
            outcome => Event::Finished("Done", message(Tone::Good, &outcome.describe())),
        },
        Task::Save { name, text } => {
            // Never in the current folder, which may well be the config folder.
            let folder = changer.state_dir.join("exports");
            let file = folder.join(format!("{name}.conf"));
            let saved =
                files::create_private_folder(&folder).and_then(|()| files::replace(&file, text.as_bytes(), 0o644));
            saved.with_context(|| format!("cannot write {}", file.display()))?;
            Event::Finished("Saved", message(Tone::Plain, &file.to_string_lossy()))
        }
        Task::MeasureSpool => {
            let folder = changer.site.read()?.value("SPOOL")?.context("SPOOL is not set")?;
            Event::Finished("Who fills the spool", report::probes::spool(&spool::run(folder.as_ref())?))
        }
    })
}

/// An error as a sentence of its own.
pub fn sentence(error: &anyhow::Error) -> String {
    let mut text = format!("{error:#}");
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}

fn message(tone: Tone, text: &str) -> Page {
    let mut page = Page::default();
    for line in text.lines() {
        page.text(tone.cell(line));
    }
    page
}
