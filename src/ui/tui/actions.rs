//! What each action of the keymap does.

use super::app::{App, Mode, Screen};
use super::dialog::{self, Dialog};
use super::event::{Effect, Proposal, Steer, Task};
use super::keymap::Action;
use super::staging::Staged;
use super::view;
use crate::htcondor::knob;
use crate::tune::change::Intent;
use crate::tune::profile::Profile;
use crate::ui::report::export;
use crate::ui::report::export::Format;

impl App {
    pub fn act(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Quit => return Some(Effect::Quit),
            Action::StartDemo => return Some(Effect::StartDemo),
            Action::Return => return Some(Effect::Return),
            Action::Visit => {
                return Some(Effect::Visit(self.members().get(self.row())?.name.clone()));
            }
            Action::Refresh => return self.survey_fleet(),
            Action::Seek(seconds) => return Some(Effect::Steer(Steer::Seek(seconds.into()))),
            Action::Probe => return Some(Effect::Steer(Steer::Probe)),
            Action::Pause if matches!(self.mode, Mode::Replay | Mode::Demo) => {
                return Some(Effect::Steer(Steer::TogglePause));
            }
            Action::Pause => {
                self.is_paused = !self.is_paused;
                self.reassess();
            }
            Action::MeasureSpool => return self.work("Adding up the spool", Task::MeasureSpool),
            Action::Rollback => {
                return self.work("Planning", Task::Plan(Intent::Rollback { id: None }));
            }
            Action::Recover => return self.work("Planning", Task::Plan(Intent::Recover)),
            Action::Apply => {
                let proposal = self.complete_proposal()?;
                return self.work("Planning", Task::Plan(proposal.intent()));
            }
            Action::Try => self
                .complete_proposal()
                .map(|proposal| self.open(Dialog::ConfirmTrial(proposal)))?,
            Action::Export => self
                .complete_proposal()
                .map(|proposal| self.open(Dialog::Export(proposal, Format::Condor)))?,
            Action::Save => self
                .complete_proposal()
                .map(|proposal| self.open(Dialog::Name(proposal, String::new())))?,
            Action::NextFormat => {
                if let Some(Dialog::Export(_, format)) = &mut self.dialog {
                    *format = Format::ALL[(*format as usize + 1) % Format::ALL.len()];
                }
            }
            Action::Stage => self.toggle_staging()?,
            Action::Reset => self.reset_knob()?,
            Action::Unstage => (self.staged, self.dialog) = (Staged::default(), None),
            Action::Review => self.open(Dialog::Review),
            Action::Edit => self.open(Dialog::Edit(
                knob::find(&self.chosen_knob()?.name)?,
                String::new(),
                Proposal::default(),
            )),
            Action::Search => self.open(Dialog::Search),
            Action::NextOption => self.option += 1,
            Action::Compare => {
                let name = self.chosen()?.name;
                match self.compared.iter().position(|compared| *compared == name) {
                    Some(position) => drop(self.compared.remove(position)),
                    None => self.compared.push(name),
                }
            }
            Action::Help => self.open(Dialog::Help),
            Action::Accept => return self.accept(),
            Action::Close => return self.close(),
            Action::Show(screen) => return self.show(screen),
            Action::Turn(by) => {
                return self.show(
                    Screen::ALL[(self.screen as isize + by).rem_euclid(Screen::ALL.len() as isize)
                        as usize],
                );
            }
            Action::Move(by) if self.rows().is_some() => {
                self.choose(self.row().saturating_add_signed(by))
            }
            Action::Move(lines) | Action::Scroll(lines) => {
                let furthest = view::furthest_scroll(self);
                self.scroll = self
                    .scroll
                    .min(furthest)
                    .saturating_add_signed(lines)
                    .min(furthest);
            }
        }
        None
    }

    pub fn open(&mut self, dialog: Dialog) {
        (self.dialog, self.scroll) = (Some(dialog), 0);
    }

    fn work(&mut self, doing: &'static str, task: Task) -> Option<Effect> {
        if let Task::Plan(intent) = &task {
            self.is_applying_staged =
                matches!(intent, Intent::Apply { .. }) && self.staged.size() > 0;
        }
        self.open(Dialog::Working {
            doing,
            steps: Vec::new(),
            done: None,
            can_cancel: matches!(task, Task::Try(..)),
        });
        Some(Effect::Work(task))
    }

    fn show(&mut self, screen: Screen) -> Option<Effect> {
        if screen != self.screen {
            (self.screen, self.scroll, self.option) = (screen, 0, 0);
            self.search.clear();
        }
        self.fleet
            .members
            .is_none()
            .then(|| self.survey_fleet())
            .flatten()
    }

    /// `None` if a value must be asked for first. After a trial it is what was tried, whatever the
    /// advice is by now.
    fn complete_proposal(&mut self) -> Option<Proposal> {
        let proposal = match &self.dialog {
            Some(Dialog::Tried(proposal, _)) => proposal.clone(),
            _ => self.proposal()?,
        };
        match Self::ask_for_missing(&proposal) {
            Some(question) => {
                self.open(question);
                None
            }
            None => Some(proposal),
        }
    }

    fn accept(&mut self) -> Option<Effect> {
        match self.dialog.take_if(|dialog| dialog.fault().is_none())? {
            Dialog::Confirm(plan, typed)
                if dialog::word_for(&plan).is_none_or(|word| word == typed) =>
            {
                return self.work("Applying", Task::Commit(plan));
            }
            Dialog::ConfirmTrial(proposal) => {
                return self.work("Trying", Task::Try(proposal, self.settings.log_dir.clone()));
            }
            Dialog::Name(Proposal { profile, .. }, name) => {
                return self.work("Saving", Task::SaveProfile(Profile { name, ..profile }));
            }
            Dialog::Export(Proposal { profile, .. }, format) => {
                let file_name = format!(
                    "{}.{}",
                    export::file_stem(&profile.name),
                    format.file_ending()
                );
                let lines = profile
                    .clone()
                    .for_schedd(self.local_name.as_deref())
                    .review(self.release(), false)
                    .values;
                return self.work(
                    "Saving",
                    Task::Export {
                        file_name,
                        text: self.exported(&profile, format),
                        lines,
                    },
                );
            }
            Dialog::Edit(knob, typed, along) => self.stage_edit(knob, &typed, along),
            Dialog::Search => {}
            other => self.dialog = Some(other),
        }
        None
    }

    fn close(&mut self) -> Option<Effect> {
        match self.dialog {
            Some(Dialog::Working { .. }) => return Some(Effect::Cancel),
            Some(Dialog::Search) | None => self.search.clear(),
            Some(_) => {}
        }
        (self.dialog, self.scroll) = (None, 0);
        None
    }

    pub fn exported(&self, profile: &Profile, format: Format) -> String {
        let mut review = profile
            .clone()
            .for_schedd(self.local_name.as_deref())
            .review(self.release(), false);
        if let Some(is_in_memory) = review
            .unseen_place
            .as_ref()
            .and_then(|path| self.is_in_memory(path.as_ref()))
        {
            review.note_the_place(is_in_memory);
        }
        export::render(format, profile, &review, self.local_name.as_deref())
            .unwrap_or_else(|error| error.to_string())
    }
}
