//! The dashboard. Its thread only draws and updates state: it is opened when other things are stuck.

mod app;
mod charts;
mod event;
mod feed;
mod keymap;
mod terminal;
#[cfg(test)]
mod tests;
mod update;
mod view;
mod worker;

use std::{
    path::PathBuf,
    sync::mpsc::{self, Receiver, Sender},
    time::Duration,
};

use anyhow::Result;
use app::{App, Mode};
use event::{Effect, Event};
use feed::Feed;
use terminal::Terminal;
use worker::Worker;

use crate::{report::Page, sample::recording::Recording, site::Options, sys::interrupt};

pub enum Source {
    Live(Live),
    /// With how many times as fast to play it.
    Replay(Recording, u16),
    Demo(Recording),
}

pub struct Live {
    pub options: Options,
    pub state_dir: PathBuf,
    pub interval: Duration,
    pub probe_every: Option<Duration>,
    pub offered_folders: Vec<PathBuf>,
}

/// What became of a change that was still being made when the dashboard closed.
pub struct LastWords {
    pub page: Page,
    pub failed: bool,
    pub unconfirmed: bool,
}

pub fn run(source: Source) -> Result<Option<LastWords>> {
    let (sender, events) = mpsc::channel();
    let mut terminal = Terminal::enter(&sender)?;
    let mut session = Session::start(source, &sender);
    let outcome = session.serve(&mut terminal, &events, &sender);
    drop(terminal);
    interrupt::request();
    let was_committing = session.worker.finish();
    session.feed.finish();
    let last_words = events.try_iter().filter(|_| was_committing).find_map(|event| match event {
        Event::Finished(title, page) => {
            Some(LastWords { page, failed: title == worker::FAILED, unconfirmed: title == worker::UNCONFIRMED })
        }
        _ => None,
    });
    outcome.map(|()| last_words)
}

struct Session {
    app: App,
    feed: Feed,
    worker: Worker,
}

impl Session {
    fn start(source: Source, sender: &Sender<Event>) -> Self {
        let mode = match source {
            Source::Live(_) => Mode::Live,
            Source::Replay(..) => Mode::Replay,
            Source::Demo(_) => Mode::Demo,
        };
        Self { app: App::new(mode), feed: Feed::start(source, sender.clone()), worker: Worker::new(sender.clone()) }
    }

    fn serve(&mut self, terminal: &mut Terminal, events: &Receiver<Event>, sender: &Sender<Event>) -> Result<()> {
        loop {
            self.app.size = terminal.draw(|frame| view::draw(frame, &self.app))?;
            let first = events.recv()?;
            for event in [first].into_iter().chain(events.try_iter().take(1000)) {
                if let Event::Ready(changer, _) = &event {
                    self.worker.attach(*changer.clone());
                }
                match self.app.update(event) {
                    None => {}
                    Some(Effect::Quit) => return Ok(()),
                    Some(Effect::StartDemo) => *self = Self::start(Source::Demo(Recording::demo()?), sender),
                    Some(Effect::Steer(command)) => self.feed.steer(command),
                    Some(Effect::Work(task)) => self.worker.start(task),
                }
            }
        }
    }
}
