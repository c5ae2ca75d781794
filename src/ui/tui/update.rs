//! How events change the dashboard's state. Anything more is asked for as an effect.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::{App, Mode, Screen};
use super::dialog::{self, Dialog};
use super::event::{Effect, Ending, Event, Steer, Task};
use super::keymap::{self, Action};
use super::staging::Staged;
use super::view::{self, Target};
use crate::measure::fleet::Member;
use crate::measure::metrics;
use crate::os::host::Fact;

/// Seconds between two looks at the pool, while its screen is open.
const FLEET_INTERVAL: f64 = 30.0;

impl App {
    pub fn update(&mut self, event: Event) -> Option<Effect> {
        match event {
            Event::Key(key) => self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            // Never as keys: a stray paste could start a probe or confirm a change.
            Event::Paste(text) => {
                text.chars()
                    .filter(|next| !next.is_control())
                    .for_each(|next| self.type_in(KeyCode::Char(next)));
                None
            }
            news => self.keeping_the_choice(|app| app.learn(news)),
        }
    }

    fn learn(&mut self, event: Event) -> Option<Effect> {
        match event {
            Event::Quit => return Some(Effect::Quit),
            Event::Key(_)
            | Event::Mouse(_)
            | Event::Paste(_)
            | Event::Redraw
            | Event::Visited(..) => {}
            Event::Unavailable(reason) => self.unavailable = Some(reason),
            Event::Offline => (self.mode, self.screen) = (Mode::Offline, Screen::Config),
            Event::Ready(changer, scratch) => {
                (self.is_release_assumed, self.scratch) =
                    (changer.site.release().is_none(), scratch)
            }
            Event::Config(knob_values, findings) => {
                (self.on_disk, self.config_findings, self.config_trouble) =
                    (Some(knob_values), findings, None);
                self.merge_running_values();
            }
            Event::ConfigUnreadable(reason) => self.config_trouble = Some(reason),
            Event::Running(values) => {
                // A slow schedd's values come in several parts.
                if self
                    .running
                    .iter()
                    .any(|(knob, value)| values.get(knob) != Some(value))
                {
                    self.charts.mark();
                }
                self.running = values;
                self.merge_running_values();
            }
            Event::Recorded(knob_values) => {
                if self
                    .recorded
                    .as_ref()
                    .is_some_and(|before| *before != knob_values)
                {
                    self.charts.mark();
                }
                self.recorded = Some(knob_values);
            }
            Event::Earlier(records) => self.earlier = metrics::periods(&records),
            Event::Sample(sample) => {
                let is_due = sample.time - self.fleet.asked > FLEET_INTERVAL;
                self.take_sample(*sample);
                return (is_due && !self.is_paused)
                    .then(|| self.survey_fleet())
                    .flatten();
            }
            Event::Rewind => self.forget_samples(),
            Event::Playhead(playhead) => self.playhead = Some(playhead),
            Event::History(entries) => self.history = entries,
            Event::Profiles(profiles, faults) => {
                (self.profiles, self.profile_faults) = (profiles, faults)
            }
            Event::Fleet(members) => self.take_fleet(members),
            Event::Progress(step, part) => {
                if let Some(Dialog::Working { steps, done, .. }) = &mut self.dialog {
                    // A step that comes with a share of the work takes the place of the last such.
                    steps.truncate(steps.len().saturating_sub(usize::from(done.is_some())));
                    steps.push(step);
                    *done = part;
                }
            }
            Event::Planned(plan) => self.open(Dialog::Confirm(plan, String::new())),
            Event::Tried(proposal, page) => self.open(Dialog::Tried(proposal, page)),
            Event::Finished(ending, page) => {
                self.open(Dialog::Message(ending.title(), page));
                if ending == Ending::Changed && self.is_applying_staged {
                    self.staged = Staged::default();
                }
                if matches!(ending, Ending::Changed | Ending::Unconfirmed)
                    && self.mode == Mode::Live
                {
                    self.start_a_new_window();
                    return Some(Effect::Steer(Steer::Refresh));
                }
            }
        }
        None
    }

    fn merge_running_values(&mut self) {
        self.on_disk
            .iter_mut()
            .for_each(|knob_values| knob_values.note_running(&self.running));
        self.reassess();
    }

    pub fn has_a_pool(&self) -> bool {
        matches!(self.mode, Mode::Live | Mode::Remote) && self.unavailable.is_none()
    }

    pub fn survey_fleet(&mut self) -> Option<Effect> {
        let is_wanted = self.screen == Screen::Fleet && self.has_a_pool() && !self.fleet.is_asking;
        is_wanted.then(|| {
            self.fleet.is_asking = true;
            self.fleet.asked = self.metrics.as_ref().map_or(0.0, |metrics| metrics.time);
            Effect::Work(Task::SurveyFleet)
        })
    }

    /// The order changes with every look, so the cursor follows its schedd.
    fn take_fleet(&mut self, members: Fact<Vec<Member>>) {
        let row = self.selected[Screen::Fleet as usize];
        let chosen = self.members().get(row).map(|member| member.name.clone());
        (self.fleet.members, self.fleet.is_asking) = (Some(members), false);
        let now = self
            .members()
            .iter()
            .position(|member| Some(&member.name) == chosen.as_ref());
        self.selected[Screen::Fleet as usize] = now.unwrap_or(row);
    }

    fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        let code = match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('c')) => return Some(Effect::Quit),
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => KeyCode::Delete,
            (KeyModifiers::CONTROL, KeyCode::Char('h')) => KeyCode::Backspace,
            (held, _) if held.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => return None,
            (_, code) => code,
        };
        if let Some(action) = keymap::action(self, code) {
            return self.act(action);
        }
        self.type_in(code);
        None
    }

    fn type_in(&mut self, code: KeyCode) {
        match self.dialog.as_mut().filter(|dialog| dialog.takes_text()) {
            Some(
                Dialog::Confirm(_, typed) | Dialog::Edit(_, typed, _) | Dialog::Name(_, typed),
            ) => dialog::type_into(typed, code),
            Some(_) => {
                dialog::type_into(&mut self.search, code);
                self.choose(0);
            }
            None => {}
        }
    }

    fn point(&mut self, mouse: MouseEvent) -> Option<Effect> {
        let target = view::target(self, Position::new(mouse.column, mouse.row));
        let wheel = |by| {
            if matches!(target, Some(Target::Row(_))) {
                Action::Move(by)
            } else {
                Action::Scroll(3 * by)
            }
        };
        match (mouse.kind, target) {
            (MouseEventKind::ScrollDown, _) => self.act(wheel(1)),
            (MouseEventKind::ScrollUp, _) => self.act(wheel(-1)),
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Action(action))) => {
                self.act(action)
            }
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Row(row))) => {
                self.choose(row);
                None
            }
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Metric(row))) => {
                self.screen = Screen::Metrics;
                self.choose(row);
                None
            }
            _ => None,
        }
    }
}

impl Ending {
    fn title(self) -> &'static str {
        match self {
            Self::Changed => "Done",
            Self::Unconfirmed => "Not confirmed",
            Self::Failed => "Not done",
            Self::Other(title) => title,
        }
    }
}
