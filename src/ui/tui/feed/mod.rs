//! The threads that bring the dashboard its samples and its config.

mod config;
mod live;
mod replay;

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use replay::Player;

use super::FeedSource;
use super::event::{Event, FeedCommand};
use super::worker::error_sentence;
use crate::diagnose::advice::Thresholds;
use crate::os::background;

/// Enough for a probe that is under way to remove its jobs.
const FINISH_TIMEOUT: Duration = Duration::from_secs(12);

/// The thread that takes or replays samples. It ends when this is dropped.
pub struct Feed {
    commands: Sender<FeedCommand>,
    thread: JoinHandle<()>,
    /// A probe may have put jobs into the queue.
    has_probed: bool,
}

impl Feed {
    /// Starts the thread. If it fails, the dashboard is told that there is no schedd to show.
    pub fn start(source: FeedSource, thresholds: Thresholds, events: Sender<Event>) -> Self {
        let (commands, receiver) = mpsc::channel();
        let has_probed = matches!(&source, FeedSource::Live(live) if live.probe_every.is_some());
        let thread = thread::spawn(move || {
            let result = match source {
                FeedSource::Live(live) => live::run(live, &events, &receiver),
                FeedSource::Replay(replay, _, speed) => {
                    Player::new(replay, speed, thresholds, &events).play(&receiver)
                }
                FeedSource::Demo(replay, speed) => {
                    Player::new(replay, speed, thresholds, &events).play_as_demo(&receiver)
                }
            };
            if let Err(error) = result {
                let _ = events.send(Event::NoSchedd(error_sentence(&error)));
            }
        });
        Self {
            commands,
            thread,
            has_probed,
        }
    }

    pub fn send(&mut self, command: FeedCommand) {
        if command == FeedCommand::Probe {
            self.has_probed = true;
        }
        let _ = self.commands.send(command);
    }

    /// Tells the thread to end. It waits for that only if a probe may have jobs to remove.
    pub fn finish(self) {
        // The thread ends when it sees the channel closed.
        drop(self.commands);
        if self.has_probed {
            let thread = self.thread;
            background::with_timeout(FINISH_TIMEOUT, move || thread.join().is_ok());
        }
    }
}
