//! The dashboard. Its thread only draws and updates state: it is opened when other things are
//! stuck.

mod actions;
mod app;
mod charts;
mod dialog;
mod event;
mod feed;
mod keymap;
mod staging;
mod terminal;
#[cfg(test)]
mod tests;
mod update;
mod view;
mod worker;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use app::{App, Mode, Screen};
use event::{Effect, Ending, Event};
use feed::Feed;
use terminal::Terminal;
use worker::Worker;

use crate::htcondor::site::Options;
use crate::measure::sample::recording::Recording;
use crate::os::interrupt;
use crate::tune::profile::ProfileStore;
use crate::ui::report::{Page, Theme};
use crate::ui::settings::Settings;

pub enum Source {
    Live(Live),
    /// With how many times as fast to play it.
    Replay(Recording, u16),
    Demo(Recording),
}

#[derive(Clone)]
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

pub fn run(
    source: Source,
    settings: Settings,
    profile_store: ProfileStore,
) -> Result<Option<LastWords>> {
    let (sender, events) = mpsc::channel();
    let mut terminal = Terminal::enter(&sender, settings.mouse.unwrap_or(true))?;
    let live = if let Source::Live(live) = &source {
        Some(live.clone())
    } else {
        None
    };
    let home = View::start(source, &settings, &profile_store, sender.clone());
    let mut dashboard = Dashboard {
        home,
        visit: None,
        visits: 0,
        live,
        settings,
        profile_store,
        sender,
    };
    let outcome = dashboard.serve(&mut terminal, &events);
    drop(terminal);
    interrupt::request();
    let was_committing = dashboard.home.worker.finish();
    dashboard.home.feed.finish();
    let last_words = events
        .try_iter()
        .filter(|_| was_committing)
        .find_map(|event| match event {
            Event::Finished(ending, page) => Some(LastWords {
                page,
                failed: ending == Ending::Failed,
                unconfirmed: ending == Ending::Unconfirmed,
            }),
            _ => None,
        });
    outcome.map(|()| last_words)
}

/// One schedd, with the threads that serve it.
struct View {
    app: App,
    feed: Feed,
    worker: Worker,
}

impl View {
    fn start(
        source: Source,
        settings: &Settings,
        profile_store: &ProfileStore,
        sender: Sender<Event>,
    ) -> Self {
        let (mode, screen) = match &source {
            Source::Live(live) if live.options.name.is_some() => (Mode::Remote, Screen::Overview),
            Source::Live(live) if live.options.pool.is_some() => (Mode::Live, Screen::Fleet),
            Source::Live(_) => (Mode::Live, Screen::Overview),
            Source::Replay(..) => (Mode::Replay, Screen::Overview),
            Source::Demo(_) => (Mode::Demo, Screen::Overview),
        };
        let mut app = App::new(mode, settings.clone(), Theme::of(settings));
        (app.screen, app.is_for_a_pool) = (screen, screen == Screen::Fleet);
        if let Source::Live(live) = &source {
            app.local_name = live.options.local_name.clone();
        }
        Self {
            app,
            feed: Feed::start(source, sender.clone()),
            worker: Worker::new(sender, profile_store.clone()),
        }
    }

    /// Returns the effects that concern the whole dashboard.
    fn take(&mut self, event: Event) -> Option<Effect> {
        if let Event::Ready(changer, _) = &event {
            self.worker.attach(*changer.clone());
        }
        match self.app.update(event)? {
            Effect::Steer(command) => self.feed.steer(command),
            Effect::Work(task) => self.worker.start(task),
            Effect::Cancel => self.worker.cancel(),
            other => return Some(other),
        }
        None
    }
}

/// The first schedd is still watched during a visit to another, so that its charts have no gap.
struct Dashboard {
    home: View,
    visit: Option<View>,
    visits: usize,
    live: Option<Live>,
    settings: Settings,
    profile_store: ProfileStore,
    sender: Sender<Event>,
}

impl Dashboard {
    fn serve(&mut self, terminal: &mut Terminal, events: &Receiver<Event>) -> Result<()> {
        loop {
            let shown = &mut self.visit.as_mut().unwrap_or(&mut self.home).app;
            shown.size = terminal.draw(|frame| view::draw(frame, shown))?;
            let first = events.recv()?;
            for event in [first].into_iter().chain(events.try_iter().take(1000)) {
                let effect = match (event, &mut self.visit) {
                    (Event::Visited(number, event), Some(visit)) if number == self.visits => {
                        visit.take(*event)
                    }
                    (input @ (Event::Key(_) | Event::Mouse(_) | Event::Paste(_)), Some(visit)) => {
                        visit.take(input)
                    }
                    (event, _) => self.home.take(event),
                };
                match effect {
                    Some(Effect::Quit) => return Ok(()),
                    Some(Effect::StartDemo) => {
                        self.home = View::start(
                            Source::Demo(Recording::demo()?),
                            &self.settings,
                            &self.profile_store,
                            self.sender.clone(),
                        )
                    }
                    Some(Effect::Visit(name)) => self.visit = self.open(name),
                    Some(Effect::Return) => self.visit = None,
                    _ => {}
                }
            }
        }
    }

    fn open(&mut self, name: String) -> Option<View> {
        let home = self.live.clone()?;
        let options = Options {
            name: Some(name),
            local_name: None,
            release: None,
            ..home.options
        };
        let live = Live {
            options,
            probe_every: None,
            offered_folders: Vec::new(),
            ..home
        };
        self.visits += 1;
        let ((sender, events), outer, number) = (mpsc::channel(), self.sender.clone(), self.visits);
        thread::spawn(move || {
            events
                .into_iter()
                .try_for_each(|event| outer.send(Event::Visited(number, Box::new(event))).ok())
        });
        let mut visit = View::start(
            Source::Live(live),
            &self.settings,
            &self.profile_store,
            sender,
        );
        visit.app.is_visit = true;
        Some(visit)
    }
}
