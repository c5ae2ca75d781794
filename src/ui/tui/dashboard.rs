//! The main loop: it draws, passes each event to the schedd that it is for, and carries out side
//! effects.

use std::sync::mpsc::{self, Receiver, Sender};
use std::{iter, thread};

use anyhow::Result;

use super::action::Tab;
use super::app::App;
use super::archive::Archive;
use super::event::{ArchiveRequest, Event, SideEffect, TaskOutcome};
use super::feed::Feed;
use super::model::{Mode, Model, Purpose};
use super::terminal::Terminal;
use super::worker::Worker;
use super::{FeedSource, LastChange, LiveOptions, UserFiles, view};
use crate::htcondor::site::SiteOptions;
use crate::measure::replay::Replay;
use crate::measure::store::StorePlaces;
use crate::ui::report::Theme;
use crate::ui::settings::Settings;

/// After this many waiting events the screen is drawn again, so that a flood of them cannot freeze
/// it.
const MAX_EVENTS_PER_FRAME: usize = 1000;

/// The schedds that are open. That is one, or two during a visit from the Fleet screen.
pub struct Dashboard {
    /// The first schedd. It is still watched during a visit, so that its charts have no gap.
    home: WatchedSchedd,
    visit: Option<WatchedSchedd>,
    /// Counts the visits, so that late events from an earlier one can be ignored.
    visit_number: usize,
    /// How the first schedd was opened, unless it is a recording.
    live: Option<LiveOptions>,
    settings: Settings,
    user_files: UserFiles,
    sender: Sender<Event>,
}

impl Dashboard {
    /// Starts watching the first schedd.
    pub fn start(
        source: FeedSource,
        settings: Settings,
        user_files: UserFiles,
        sender: Sender<Event>,
    ) -> Self {
        let live = match &source {
            FeedSource::Live(live) => Some(live.clone()),
            FeedSource::Replay(..) | FeedSource::Demo(..) => None,
        };
        Self {
            home: WatchedSchedd::start(source, &settings, &user_files, sender.clone()),
            visit: None,
            visit_number: 0,
            live,
            settings,
            user_files,
            sender,
        }
    }

    /// Draws and handles events until the admin quits.
    pub fn run(&mut self, terminal: &mut Terminal, events: &Receiver<Event>) -> Result<()> {
        loop {
            let shown = &mut self.visit.as_mut().unwrap_or(&mut self.home).app;
            terminal.draw(|frame| {
                shown.size = frame.area();
                view::draw(frame, shown);
            })?;

            let first = events.recv()?;
            let waiting = events.try_iter().take(MAX_EVENTS_PER_FRAME);
            for event in iter::once(first).chain(waiting) {
                match self.deliver(event) {
                    Some(SideEffect::Quit) => return Ok(()),
                    Some(SideEffect::StartDemo) => self.start_demo()?,
                    Some(SideEffect::StartVisit(name)) => self.visit = self.start_visit(name),
                    Some(SideEffect::EndVisit) => self.visit = None,
                    _ => {}
                }
            }
        }
    }

    /// Waits for the work that must not be cut off. Returns the result of a change that was under
    /// way.
    pub fn finish(mut self, events: &Receiver<Event>) -> Option<LastChange> {
        let was_changing = self.home.worker.finish();
        self.home.feed.finish();
        if !was_changing {
            return None;
        }

        events.try_iter().find_map(|event| match event {
            Event::TaskFinished(outcome, page) => Some(LastChange {
                page,
                failed: outcome == TaskOutcome::Failed,
                unconfirmed: outcome == TaskOutcome::Unconfirmed,
            }),
            _ => None,
        })
    }

    /// Passes an event to its schedd. Input goes to the schedd that is on the screen.
    fn deliver(&mut self, event: Event) -> Option<SideEffect> {
        let Some(visit) = &mut self.visit else {
            return self.home.handle(event);
        };
        match event {
            Event::FromVisit(number, event) if number == self.visit_number => visit.handle(*event),
            Event::Key(_) | Event::Mouse(_) | Event::Paste(_) => visit.handle(event),
            _ => self.home.handle(event),
        }
    }

    fn start_demo(&mut self) -> Result<()> {
        let source = FeedSource::Demo(Replay::demo()?, 1);
        self.home = self.watch(source, self.sender.clone());
        Ok(())
    }

    /// Opens another schedd of the pool by its name, read-only.
    fn start_visit(&mut self, name: String) -> Option<WatchedSchedd> {
        let home = self.live.clone()?;
        let live = LiveOptions {
            options: SiteOptions {
                name: Some(name),
                local_name: None,
                release: None,
                ..home.options
            },
            probe_every: None,
            offered_dirs: Vec::new(),
            store: StorePlaces::default(),
            ..home
        };

        self.visit_number += 1;
        let sender = visit_sender(self.visit_number, self.sender.clone());
        let mut visit = self.watch(FeedSource::Live(live), sender);
        visit.app.model.purpose = Purpose::Visit;
        Some(visit)
    }

    fn watch(&self, source: FeedSource, sender: Sender<Event>) -> WatchedSchedd {
        WatchedSchedd::start(source, &self.settings, &self.user_files, sender)
    }
}

/// Returns a sender whose events go on to `dashboard`, marked with the number of their visit.
fn visit_sender(number: usize, dashboard: Sender<Event>) -> Sender<Event> {
    let (sender, events) = mpsc::channel();
    thread::spawn(move || {
        for event in events {
            let marked = Event::FromVisit(number, Box::new(event));
            if dashboard.send(marked).is_err() {
                break;
            }
        }
    });
    sender
}

/// The state of one schedd, with the threads that serve it.
struct WatchedSchedd {
    app: App,
    feed: Feed,
    archive: Sender<ArchiveRequest>,
    worker: Worker,
}

impl WatchedSchedd {
    fn start(
        source: FeedSource,
        settings: &Settings,
        user_files: &UserFiles,
        sender: Sender<Event>,
    ) -> Self {
        let archive = match &source {
            FeedSource::Live(live) => Archive::Store(live.store.clone()),
            FeedSource::Replay(_, path, _) => Archive::Recording(path.clone()),
            FeedSource::Demo(..) => Archive::Demo,
        };
        Self {
            app: initial_state(&source, settings),
            feed: Feed::start(source, settings.thresholds, sender.clone()),
            archive: archive.clone().start(settings.thresholds, sender.clone()),
            worker: Worker::new(sender, user_files.clone(), archive, settings.clone()),
        }
    }

    /// Applies an event and carries out its side effects. One that concerns the whole dashboard is
    /// returned instead.
    fn handle(&mut self, event: Event) -> Option<SideEffect> {
        if let Event::Ready(changer, _) = &event {
            self.worker.attach(*changer.clone());
        }
        for effect in self.app.update(event) {
            match effect {
                SideEffect::TellFeed(command) => self.feed.send(command),
                SideEffect::AskArchive(request) => {
                    // Without a store, nobody listens.
                    let _ = self.archive.send(request);
                }
                SideEffect::StartTask(task) => self.worker.start(task),
                SideEffect::CancelTask => self.worker.cancel(),
                other => return Some(other),
            }
        }
        None
    }
}

fn initial_state(source: &FeedSource, settings: &Settings) -> App {
    let mode = match source {
        FeedSource::Live(live) if live.options.name.is_some() => Mode::Remote,
        FeedSource::Live(_) => Mode::Live,
        FeedSource::Replay(..) => Mode::Replay,
        FeedSource::Demo(..) => Mode::Demo,
    };

    let mut app = App::new(Model::new(mode, settings.clone(), Theme::of(settings)));
    if let FeedSource::Live(live) = source {
        app.model.local_name = live.options.local_name.clone();
        if mode == Mode::Live && live.options.pool.is_some() {
            app.model.purpose = Purpose::Pool;
            app.navigation.show(Tab::Fleet);
        }
    }
    app
}
