//! Replays the samples of a recording, at the pace at which they were taken.

use std::mem;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Result;

use super::config;
use crate::measure::sample::recording::Recording;
use crate::tune::change::ScratchSite;
use crate::ui::tui::event::{Event, FeedCommand, ReplayPosition};

/// After a jump, this many earlier samples are sent too, to fill the charts.
const SAMPLES_BEFORE_JUMP: usize = 100;
/// A replay opens on its second sample, since a rate needs two.
const REPLAY_START: usize = 1;
/// The demo opens far enough in for its charts to show something.
const DEMO_START: usize = 40;
/// The longest wait for the next sample. A longer gap in a recording is cut to this.
const MAX_WAIT_SECONDS: f64 = 5.0;
/// How long the demo shows its last sample before it starts over.
const WAIT_BEFORE_RESTART: Duration = Duration::from_secs(1);

/// Plays a recording `speed` times as fast as it was taken, and pauses at its end.
pub fn play(
    recording: Recording,
    speed: u16,
    events: &Sender<Event>,
    commands: &Receiver<FeedCommand>,
) -> Result<()> {
    let mut player = Player::new(recording, events);
    player.speed = speed.into();
    player.run(REPLAY_START, commands)
}

/// Plays a recording in a loop, with a scratch copy of its config to try changes on.
pub fn demo(
    mut recording: Recording,
    events: &Sender<Event>,
    commands: &Receiver<FeedCommand>,
) -> Result<()> {
    let scratch = ScratchSite::of(&recording.knob_values(0)?, None)?;
    let changer = scratch.changer.clone();
    let scratch_config = changer.site.read()?;
    config::follow(changer.clone(), scratch_config, events.clone(), |_, _| ());
    let _ = events.send(Event::Ready(Box::new(changer), Some(Box::new(scratch))));

    let mut player = Player::new(recording, events);
    player.repeats = true;
    player.run(DEMO_START, commands)
}

/// A recording, and how far it has been played.
struct Player<'a> {
    recording: Recording,
    /// The time of each sample.
    times: Vec<f64>,
    events: &'a Sender<Event>,
    /// The index of the sample that was sent last.
    position: usize,
    speed: f64,
    repeats: bool,
    is_paused: bool,
}

impl<'a> Player<'a> {
    /// Makes a player, and sends what the schedd had recorded about itself before the recording.
    fn new(mut recording: Recording, events: &'a Sender<Event>) -> Self {
        let _ = events.send(Event::EarlierCounters(mem::take(&mut recording.earlier)));
        Self {
            times: recording.times(),
            recording,
            events,
            position: 0,
            speed: 1.0,
            repeats: false,
            is_paused: false,
        }
    }

    /// Plays from the sample at index `start` until the command channel closes.
    fn run(mut self, start: usize, commands: &Receiver<FeedCommand>) -> Result<()> {
        self.jump_to(start)?;
        loop {
            let is_at_end = self.position == self.last_index();
            let is_finished = is_at_end && !self.repeats;
            let is_stopped = self.is_paused || is_finished;
            self.send(Event::ReplayPosition(ReplayPosition {
                elapsed_seconds: self.times[self.position] - self.times[0],
                total_seconds: self.times[self.last_index()] - self.times[0],
                is_paused: is_stopped,
            }));

            let command = if is_stopped {
                commands.recv().map_err(|_| RecvTimeoutError::Disconnected)
            } else {
                commands.recv_timeout(self.time_to_next_sample())
            };
            match command {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) if is_at_end => self.jump_to(start)?,
                Err(RecvTimeoutError::Timeout) => self.advance_to(self.position + 1)?,
                Ok(FeedCommand::TogglePause) => self.is_paused = !self.is_paused,
                Ok(FeedCommand::Seek(seconds)) => self.seek(seconds)?,
                Ok(FeedCommand::Probe | FeedCommand::Refresh) => {}
            }
        }
    }

    fn last_index(&self) -> usize {
        self.times.len() - 1
    }

    fn time_to_next_sample(&self) -> Duration {
        let Some(next) = self.times.get(self.position + 1) else {
            return WAIT_BEFORE_RESTART;
        };
        let seconds = (next - self.times[self.position]) / self.speed;
        Duration::from_secs_f64(seconds.clamp(0.0, MAX_WAIT_SECONDS))
    }

    fn seek(&mut self, seconds: f64) -> Result<()> {
        let wanted_time = self.times[self.position] + seconds;
        let mut target = self.times.partition_point(|time| *time < wanted_time);
        if seconds < 0.0 {
            // Going back moves by at least one sample, also across a gap in the recording.
            target = target.min(self.position.saturating_sub(1));
        }
        self.jump_to(target)
    }

    /// Has the dashboard forget its samples, and sends those that lead up to `target`.
    fn jump_to(&mut self, target: usize) -> Result<()> {
        let target = target.min(self.last_index());
        let first = target.saturating_sub(SAMPLES_BEFORE_JUMP);
        self.send(Event::Jumped);
        self.send_config(first)?;
        self.send_sample(first)?;
        for index in first + 1..=target {
            self.advance_to(index)?;
        }
        Ok(())
    }

    /// Sends the next sample, after its config if that has changed.
    fn advance_to(&mut self, index: usize) -> Result<()> {
        if self.recording.knob_values_change_at(index) {
            self.send_config(index)?;
        }
        self.send_sample(index)
    }

    fn send_config(&mut self, index: usize) -> Result<()> {
        let knob_values = self.recording.knob_values(index)?;
        self.send(Event::RecordedConfig(knob_values));
        Ok(())
    }

    fn send_sample(&mut self, index: usize) -> Result<()> {
        let sample = self.recording.sample(index)?;
        self.send(Event::Sample(Box::new(sample)));
        self.position = index;
        Ok(())
    }

    fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }
}
