//! Replays the samples of a recording or a store, at the pace at which they were taken.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Result;

use super::config;
use crate::diagnose::advice::Thresholds;
use crate::diagnose::incident::{self, past};
use crate::htcondor::config::KnobValues;
use crate::measure::replay::Replay;
use crate::measure::sample::recording::RecordedSample;
use crate::os::clock::TimeRange;
use crate::tune::change::ScratchSite;
use crate::ui::tui::event::{Event, FeedCommand};
use crate::ui::tui::model::ReplayPosition;

/// After a jump, this many earlier samples are sent too, for the figures and the advice.
const SAMPLES_BEFORE_JUMP: usize = 70;
/// A store opens this long before its end, unless a time is given. A file opens at its start.
const STORE_START_SECONDS: f64 = 300.0;
/// The demo opens this far into its costliest incident, so that the whole window shows that.
const DEMO_START_SECONDS: f64 = 40.0;
/// The longest wait for the next sample. A longer gap in a recording is cut to this.
const MAX_WAIT_SECONDS: f64 = 5.0;
/// How long the demo shows its last sample before it starts over.
const WAIT_BEFORE_RESTART: Duration = Duration::from_secs(1);

/// A recording, and how far it has been played.
pub struct Player<'a> {
    replay: Replay,
    thresholds: Thresholds,
    events: &'a Sender<Event>,
    /// The time of the sample that was sent last.
    time: f64,
    /// The knob values that were sent last.
    knob_values: Option<Arc<KnobValues>>,
    speed: f64,
    repeats: bool,
    is_paused: bool,
}

impl<'a> Player<'a> {
    /// Makes a player that plays `speed` times as fast as the samples were taken.
    pub fn new(
        replay: Replay,
        speed: u16,
        thresholds: Thresholds,
        events: &'a Sender<Event>,
    ) -> Self {
        let _ = events.send(Event::EarlierCounters(replay.earlier()));
        Self {
            time: replay.span().start,
            replay,
            thresholds,
            events,
            knob_values: None,
            speed: speed.into(),
            repeats: false,
            is_paused: false,
        }
    }

    /// Plays until the command channel closes, and pauses at the end.
    pub fn play(mut self, commands: &Receiver<FeedCommand>) -> Result<()> {
        let chosen = self.replay.chosen();
        if self.replay.from.is_none()
            && (self.replay.to.is_some() || self.replay.shards().is_some())
        {
            self.jump_to(chosen.last(STORE_START_SECONDS).start)?;
        } else {
            self.jump_to(chosen.start)?;
        }
        self.run(commands)
    }

    /// Plays in a loop, with a scratch copy of the recorded config to try changes on.
    pub fn play_as_demo(mut self, commands: &Receiver<FeedCommand>) -> Result<()> {
        let scratch = ScratchSite::of(&self.replay.first_knob_values()?, None)?;
        let changer = scratch.changer.clone();
        let scratch_config = changer.site.read()?;
        config::follow(
            changer.clone(),
            scratch_config,
            self.events.clone(),
            |_, _| (),
        );
        self.send(Event::Ready(Box::new(changer), Some(Box::new(scratch))));

        let summaries = past::summaries(&mut self.replay, TimeRange::ALWAYS, self.thresholds)?;
        let incidents = incident::find(&summaries);
        let costliest = incidents
            .iter()
            .max_by(|one, other| one.lost_seconds.total_cmp(&other.lost_seconds));
        let start = match costliest {
            Some(incident) if self.replay.from.is_none() => {
                incident.range.start + DEMO_START_SECONDS
            }
            _ => self.replay.chosen().start,
        };
        self.jump_to(start)?;
        self.repeats = true;
        self.run(commands)
    }

    fn run(mut self, commands: &Receiver<FeedCommand>) -> Result<()> {
        loop {
            let end = self.replay.chosen().end;
            let next = self
                .replay
                .first_after(self.time)?
                .filter(|next| next.sample.time <= end);
            let is_finished = next.is_none() && !self.repeats;
            let is_stopped = self.is_paused || is_finished;
            self.send_position(is_stopped);

            let command = if is_stopped {
                commands.recv().map_err(|_| RecvTimeoutError::Disconnected)
            } else {
                commands.recv_timeout(self.time_until(next.as_ref()))
            };
            match command {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => match next {
                    Some(next) => self.send_sample(next),
                    None => self.jump_to(self.replay.chosen().start)?,
                },
                Ok(FeedCommand::TogglePause) => self.is_paused = !self.is_paused,
                Ok(FeedCommand::Seek(seconds)) => self.seek(seconds, next.as_ref())?,
                Ok(FeedCommand::GoTo(time)) => self.pause_at(time)?,
                Ok(FeedCommand::Probe | FeedCommand::Refresh) => {}
            }
        }
    }

    fn time_until(&self, next: Option<&RecordedSample>) -> Duration {
        let Some(next) = next else {
            return WAIT_BEFORE_RESTART;
        };
        let seconds = (next.sample.time - self.time) / self.speed;
        Duration::from_secs_f64(seconds.clamp(0.0, MAX_WAIT_SECONDS))
    }

    /// Moves by at least one sample, also across a gap in the recording.
    fn seek(&mut self, seconds: f64, next: Option<&RecordedSample>) -> Result<()> {
        let mut wanted_time = self.time + seconds;
        if seconds > 0.0
            && let Some(next) = next
        {
            wanted_time = wanted_time.max(next.sample.time);
        }
        self.pause_at(wanted_time)
    }

    fn pause_at(&mut self, time: f64) -> Result<()> {
        self.is_paused = true;
        self.jump_to(time.min(self.replay.chosen().end))
    }

    /// Has the dashboard forget its samples, and sends those that lead up to `time`.
    fn jump_to(&mut self, time: f64) -> Result<()> {
        self.send(Event::Jumped);
        let samples = self.replay.last_until(time, SAMPLES_BEFORE_JUMP)?;
        // A rate needs two samples.
        let missing = 2_usize.saturating_sub(samples.len());

        self.time = time;
        for recorded in samples {
            self.send_sample(recorded);
        }
        for _ in 0..missing {
            if let Some(next) = self.replay.first_after(self.time)? {
                self.send_sample(next);
            }
        }
        Ok(())
    }

    /// Sends a sample, after its config if that has changed.
    fn send_sample(&mut self, recorded: RecordedSample) {
        if self.knob_values.as_ref() != Some(&recorded.knob_values) {
            self.send(Event::RecordedConfig(KnobValues::clone(
                &recorded.knob_values,
            )));
            self.knob_values = Some(recorded.knob_values);
        }
        self.time = recorded.sample.time;
        self.send(Event::Sample(Box::new(recorded.sample)));
    }

    fn send_position(&self, is_paused: bool) {
        self.send(Event::ReplayPosition(ReplayPosition {
            time: self.time,
            is_paused,
        }));
    }

    fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }
}
