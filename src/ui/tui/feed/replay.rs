//! Samples of a recording, at the pace that they were taken.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Result;

use crate::measure::sample::recording::Recording;
use crate::tune::change::Scratch;
use crate::ui::tui::event::{Event, Playhead, Steer};

/// After a jump, this many samples before it are sent too, to fill the charts.
const LEAD_IN: usize = 100;
/// The demo opens far enough in for its charts to show something.
const DEMO_START: usize = 40;
/// A gap in a recording is not sat through.
const LONGEST_PAUSE: f64 = 5.0;

pub fn play(
    recording: Recording,
    speed: u16,
    events: &Sender<Event>,
    commands: &Receiver<Steer>,
) -> Result<()> {
    Player {
        speed: speed.into(),
        ..Player::new(recording, events)
    }
    .run(1, false, commands)
}

pub fn demo(
    mut recording: Recording,
    events: &Sender<Event>,
    commands: &Receiver<Steer>,
) -> Result<()> {
    let scratch = Scratch::of(&recording.knob_values(0)?, None)?;
    let site = scratch.changer.site.clone();
    super::config::follow(
        scratch.changer.clone(),
        site.read()?,
        events.clone(),
        |_, _| (),
    );
    let _ = events.send(Event::Ready(
        Box::new(scratch.changer.clone()),
        Some(Box::new(scratch)),
    ));
    Player::new(recording, events).run(DEMO_START, true, commands)
}

struct Player<'a> {
    recording: Recording,
    times: Vec<f64>,
    events: &'a Sender<Event>,
    position: usize,
    speed: f64,
    paused: bool,
}

impl<'a> Player<'a> {
    fn new(mut recording: Recording, events: &'a Sender<Event>) -> Self {
        let _ = events.send(Event::Earlier(std::mem::take(&mut recording.earlier)));
        Self {
            times: recording.times(),
            recording,
            events,
            position: 0,
            speed: 1.0,
            paused: false,
        }
    }

    fn run(mut self, start: usize, repeats: bool, commands: &Receiver<Steer>) -> Result<()> {
        self.jump(start)?;
        loop {
            let (now, next) = (
                self.times[self.position],
                self.times.get(self.position + 1).copied(),
            );
            let is_over = next.is_none() && !repeats;
            let length = self.times[self.times.len() - 1] - self.times[0];
            self.send(Event::Playhead(Playhead {
                elapsed: now - self.times[0],
                length,
                paused: self.paused || is_over,
            }));
            let command = match self.paused || is_over {
                true => commands.recv().map_err(|_| RecvTimeoutError::Disconnected),
                false => commands.recv_timeout(Duration::from_secs_f64(next.map_or(1.0, |next| {
                    ((next - now) / self.speed).clamp(0.0, LONGEST_PAUSE)
                }))),
            };
            match command {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) if next.is_none() => self.jump(start)?,
                Err(RecvTimeoutError::Timeout) => self.show(self.position + 1, false)?,
                Ok(Steer::TogglePause) => self.paused = !self.paused,
                Ok(Steer::Seek(seconds)) => {
                    let target = self.times.partition_point(|time| *time < now + seconds);
                    self.jump(if seconds < 0.0 {
                        target.min(self.position.saturating_sub(1))
                    } else {
                        target
                    })?;
                }
                Ok(Steer::Probe | Steer::Refresh) => {}
            }
        }
    }

    fn jump(&mut self, target: usize) -> Result<()> {
        let target = target.min(self.times.len() - 1);
        let first = target.saturating_sub(LEAD_IN);
        self.send(Event::Rewind);
        (first..=target).try_for_each(|index| self.show(index, index == first))
    }

    fn show(&mut self, index: usize, with_settings: bool) -> Result<()> {
        if with_settings || self.recording.settings_change_at(index) {
            let knob_values = self.recording.knob_values(index)?;
            self.send(Event::Recorded(knob_values));
        }
        let sample = self.recording.sample(index)?;
        self.send(Event::Sample(Box::new(sample)));
        self.position = index;
        Ok(())
    }

    fn send(&self, event: Event) {
        let _ = self.events.send(event);
    }
}
