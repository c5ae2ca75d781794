//! How events change the dashboard's state. Anything more is asked for as an effect.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{
    app::{App, Dialog, Mode, Screen},
    event::{Effect, Event, Steer, Task},
    keymap::{self, Action},
    view,
};
use crate::{
    change::{Intent, Plan},
    knob::Risk,
    metrics,
    profile::Profile,
    report::{self, Page},
};

impl App {
    pub fn update(&mut self, event: Event) -> Option<Effect> {
        match event {
            Event::Key(key) => return self.press(key),
            Event::Quit => return Some(Effect::Quit),
            Event::Redraw => {}
            Event::Unavailable(reason) => self.unavailable = Some(reason),
            Event::Offline => (self.mode, self.screen) = (Mode::Offline, Screen::Config),
            Event::Ready(_, scratch) => self.scratch = scratch,
            Event::Config(settings, findings) => {
                (self.on_disk, self.config_findings, self.config_trouble) = (Some(settings), findings, None);
                self.merge_running_values();
            }
            Event::ConfigUnreadable(reason) => self.config_trouble = Some(reason),
            Event::Running(values) => {
                self.running = values;
                self.merge_running_values();
            }
            Event::Recorded(settings) => self.recorded = Some(settings),
            Event::Earlier(records) => self.earlier = metrics::periods(&records),
            Event::Sample(sample) => self.take_sample(*sample),
            Event::Rewind => self.forget_samples(),
            Event::Playhead(playhead) => self.playhead = Some(playhead),
            Event::History(entries) => self.history = entries,
            Event::Planned(plan) => self.open(Dialog::Confirm(plan, String::new())),
            Event::Finished(title, page) => {
                self.open(Dialog::Message(title, page));
                return (self.mode == Mode::Live).then_some(Effect::Steer(Steer::Refresh));
            }
        }
        None
    }

    fn merge_running_values(&mut self) {
        self.on_disk.iter_mut().for_each(|settings| settings.note_running(&self.running));
        self.reassess();
    }

    fn open(&mut self, dialog: Dialog) {
        (self.dialog, self.scroll) = (Some(dialog), 0);
    }

    fn work(&mut self, doing: &'static str, task: Task) -> Option<Effect> {
        self.open(Dialog::Working(doing));
        Some(Effect::Work(task))
    }

    fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return (key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL).then_some(Effect::Quit);
        }
        let action = keymap::action(self, key.code);
        if let Some(dialog) = self.dialog.take() {
            return self.press_in(dialog, key.code, action);
        }
        if let Some(screen) =
            key.code.as_char().and_then(|digit| Screen::ALL.get((digit.to_digit(10)? as usize).checked_sub(1)?))
        {
            self.show(*screen);
        }
        self.act(action?)
    }

    fn press_in(&mut self, dialog: Dialog, key: KeyCode, action: Option<Action>) -> Option<Effect> {
        let is_typing =
            matches!(&dialog, Dialog::Confirm(plan, _) if plan.risk > Risk::None) && key.as_char().is_some();
        match (dialog, key, action) {
            (dialog, _, Some(Action::Move(lines) | Action::Scroll(lines))) if !is_typing => {
                self.dialog = Some(dialog);
                self.scroll_by(lines);
            }
            (Dialog::Working(_), KeyCode::Char('q'), _) => return Some(Effect::Quit),
            (dialog @ Dialog::Working(_), ..) => self.dialog = Some(dialog),
            (Dialog::Confirm(plan, typed), key, _) if key != KeyCode::Esc => return self.confirm(plan, typed, key),
            (Dialog::Export { name, text }, KeyCode::Char('w'), _) if self.mode != Mode::Replay => {
                return self.work("Saving", Task::Save { name, text });
            }
            (_, KeyCode::Esc | KeyCode::Enter | KeyCode::Char('q' | '?'), _) => self.scroll = 0,
            (dialog, ..) => self.dialog = Some(dialog),
        }
        None
    }

    /// A risk is accepted by typing its name, so that no slip of a finger can do it.
    fn confirm(&mut self, plan: Box<Plan>, mut typed: String, key: KeyCode) -> Option<Effect> {
        let risk = plan.risk;
        match (risk, key) {
            (Risk::None, KeyCode::Char('n' | 'q')) => return None,
            (Risk::None, KeyCode::Char('y')) => return self.work("Applying", Task::Commit(plan, risk)),
            (Risk::None, _) => {}
            (_, KeyCode::Enter) if typed == risk.to_string() => return self.work("Applying", Task::Commit(plan, risk)),
            (_, KeyCode::Char(character)) if typed.len() < 20 => typed.push(character),
            (_, KeyCode::Backspace) => drop(typed.pop()),
            _ => {}
        }
        self.dialog = Some(Dialog::Confirm(plan, typed));
        None
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Quit => return Some(Effect::Quit),
            Action::StartDemo => return Some(Effect::StartDemo),
            Action::Pause => return Some(Effect::Steer(Steer::TogglePause)),
            Action::Seek(seconds) => return Some(Effect::Steer(Steer::Seek(seconds.into()))),
            Action::Probe => return Some(Effect::Steer(Steer::Probe)),
            Action::MeasureSpool => return self.work("Adding up the spool", Task::MeasureSpool),
            Action::Rollback => return self.work("Planning", Task::Plan(Intent::Rollback { id: None })),
            Action::Apply => {
                let profile = self.chosen_profile()?;
                return self.work("Planning", Task::Plan(Intent::Apply { profile, unset: Vec::new(), replace: false }));
            }
            Action::Export => self.export()?,
            Action::Help => self.open(Dialog::Help),
            Action::OpenAdvice => self.show(Screen::Advice),
            Action::Turn(by) => {
                self.show(Screen::ALL[(self.screen as isize + by).rem_euclid(Screen::ALL.len() as isize) as usize])
            }
            Action::Move(by) if self.rows().is_some() => {
                (self.selected[self.screen as usize], self.scroll) = (self.row().saturating_add_signed(by), 0);
            }
            Action::Move(lines) | Action::Scroll(lines) => self.scroll_by(lines),
        }
        None
    }

    fn show(&mut self, screen: Screen) {
        (self.screen, self.scroll) = (screen, 0);
    }

    fn scroll_by(&mut self, lines: isize) {
        let furthest = view::furthest_scroll(self);
        self.scroll = self.scroll.min(furthest).saturating_add_signed(lines).min(furthest);
    }

    fn chosen_profile(&self) -> Option<Profile> {
        match self.screen {
            Screen::Advice => self
                .findings()
                .get(self.row())
                .map(|finding| Profile::of_changes(finding.rule, &finding.remedy.changes)),
            _ => self.presets.get(self.row()).cloned(),
        }
    }

    fn export(&mut self) -> Option<()> {
        let profile = self.chosen_profile()?;
        let review = profile.review(self.settings().map(|settings| settings.release), false);
        self.open(match profile.missing() {
            None => Dialog::Export { text: report::export::condor(&profile, &review), name: profile.name },
            Some(options) => {
                let mut page = Page::default();
                page.text(format!("This needs a value. Run: condor-tune export {} {options}", profile.name));
                Dialog::Message("Not exported", page)
            }
        });
        Some(())
    }
}
