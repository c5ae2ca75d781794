//! The threads that bring the dashboard its data.

mod config;
mod live;
mod replay;

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::Source;
use super::event::{Event, Steer};
use super::worker::sentence;
use crate::os::background;

/// Enough for a probe that is under way to remove its jobs.
const FINISH_TIMEOUT: Duration = Duration::from_secs(12);

pub struct Feed {
    steering: Sender<Steer>,
    thread: JoinHandle<()>,
    has_probed: bool,
}

impl Feed {
    pub fn start(source: Source, events: Sender<Event>) -> Self {
        let (steering, commands) = mpsc::channel();
        let has_probed = matches!(&source, Source::Live(live) if live.probe_every.is_some());
        let thread = thread::spawn(move || {
            let outcome = match source {
                Source::Live(live) => live::run(live, &events, &commands),
                Source::Replay(recording, speed) => {
                    replay::play(recording, speed, &events, &commands)
                }
                Source::Demo(recording) => replay::demo(recording, &events, &commands),
            };
            if let Err(error) = outcome {
                let _ = events.send(Event::Unavailable(sentence(&error)));
            }
        });
        Self {
            steering,
            thread,
            has_probed,
        }
    }

    pub fn steer(&mut self, command: Steer) {
        self.has_probed |= command == Steer::Probe;
        let _ = self.steering.send(command);
    }

    pub fn finish(self) {
        let Self {
            steering,
            thread,
            has_probed,
        } = self;
        drop(steering);
        if has_probed {
            background::with_timeout(FINISH_TIMEOUT, move || thread.join().is_ok());
        }
    }
}
