//! What each action of the keymap does.

use strum::VariantArray;

use super::app::App;
use super::dialog::{Dialog, TaskProgress, TypedConsent};
use super::event::{ExportFile, FeedCommand, SideEffect, Task};
use super::keymap::Action;
use super::proposal::Proposal;
use super::screen::Screen;
use super::staged::StagedChanges;
use super::view;
use crate::htcondor::knob;
use crate::tune::change::Intent;
use crate::tune::profile::Profile;
use crate::ui::report::export;
use crate::ui::report::export::Format;

impl App {
    /// Carries out an action. The keymap has already decided that it is allowed now.
    pub fn perform(&mut self, action: Action) -> Option<SideEffect> {
        match action {
            Action::Show(screen) => return self.show(screen),
            Action::NextScreen => return self.show(self.screen.next()),
            Action::PreviousScreen => return self.show(self.screen.previous()),
            Action::MoveCursor(rows) => self.move_cursor(rows),
            Action::Scroll(lines) => self.scroll_by(lines),
            Action::Search => self.open_dialog(Dialog::Search),
            Action::Help => self.open_dialog(Dialog::Help),
            Action::Quit => return Some(SideEffect::Quit),

            Action::StartDemo => return Some(SideEffect::StartDemo),
            Action::TogglePause => return self.toggle_pause(),
            Action::Seek(seconds) => return Some(SideEffect::TellFeed(FeedCommand::Seek(seconds))),
            Action::Probe => return Some(SideEffect::TellFeed(FeedCommand::Probe)),
            Action::MeasureSpool => {
                return Some(self.start_task("Measuring the size of SPOOL", Task::MeasureSpool));
            }
            Action::RefreshFleet => return self.refresh_fleet(),
            Action::StartVisit => return self.visit_selected_schedd(),
            Action::EndVisit => return Some(SideEffect::EndVisit),

            Action::NextOption => self.screens.advice.option += 1,
            Action::ToggleCompared => {
                let profile = self.selected_profile()?;
                self.screens.profiles.toggle_compared(profile.name);
            }
            Action::EditKnob => {
                let knob = knob::find(&self.selected_knob()?.name)?;
                self.open_dialog(Dialog::edit_knob(knob, Proposal::default()));
            }
            Action::ResetKnob => self.reset_selected_knob(),
            Action::ToggleStaged => self.toggle_staged(),
            Action::ShowStaged => self.open_dialog(Dialog::Staged),
            Action::UnstageAll => {
                self.staged = StagedChanges::default();
                self.dialog = None;
            }

            Action::Apply => {
                let proposal = self.complete_proposal()?;
                return Some(self.start_planning(proposal.into_intent()));
            }
            Action::Rollback => return Some(self.start_planning(Intent::Rollback { id: None })),
            Action::Recover => return Some(self.start_planning(Intent::Recover)),
            Action::Trial => {
                let proposal = self.complete_proposal()?;
                self.open_dialog(Dialog::ConfirmTrial(proposal));
            }
            Action::Export => {
                let proposal = self.complete_proposal()?;
                let format = Format::Condor;
                self.open_dialog(Dialog::Export { proposal, format });
            }
            Action::SaveProfile => {
                let proposal = self.complete_proposal()?;
                let typed = String::new();
                self.open_dialog(Dialog::NameProfile { proposal, typed });
            }

            Action::NextFormat => self.next_export_format(),
            Action::Accept => return self.accept_dialog(),
            Action::Close => return self.close_dialog(),
        }
        None
    }

    fn show(&mut self, screen: Screen) -> Option<SideEffect> {
        if screen != self.screen {
            self.screen = screen;
            self.scroll = 0;
            self.screens.advice.option = 0;
            self.search.clear();
        }

        if self.screens.fleet.members.is_none() {
            self.refresh_fleet()
        } else {
            None
        }
    }

    /// Moves the cursor, or scrolls if the screen has no list.
    fn move_cursor(&mut self, rows: isize) {
        if self.row_count().is_some() {
            self.select_row(self.selected_row().saturating_add_signed(rows));
        } else {
            self.scroll_by(rows);
        }
    }

    fn scroll_by(&mut self, lines: isize) {
        // The text may have become shorter since it was last scrolled.
        let max_scroll = view::max_scroll(self);
        let current = self.scroll.min(max_scroll);
        self.scroll = current.saturating_add_signed(lines).min(max_scroll);
    }

    /// Pauses a replay, or freezes the figures of a live schedd while sampling goes on.
    fn toggle_pause(&mut self) -> Option<SideEffect> {
        if self.mode.is_recording() {
            return Some(SideEffect::TellFeed(FeedCommand::TogglePause));
        }
        self.measurements.is_paused = !self.measurements.is_paused;
        self.recompute();
        None
    }

    fn visit_selected_schedd(&self) -> Option<SideEffect> {
        let members = self.fleet_members();
        let selected = members.get(self.selected_row())?;
        Some(SideEffect::StartVisit(selected.name.clone()))
    }

    fn next_export_format(&mut self) {
        if let Some(Dialog::Export { format, .. }) = &mut self.dialog {
            *format = Format::VARIANTS[(*format as usize + 1) % Format::VARIANTS.len()];
        }
    }

    /// Returns what the keys act on. If that lacks a value, it opens a dialog that asks for the
    /// value and returns `None`.
    fn complete_proposal(&mut self) -> Option<Proposal> {
        let proposal = match &self.dialog {
            // After a trial the keys mean what was tried, whatever the advice is by now.
            Some(Dialog::TrialResults { proposal, .. }) => proposal.clone(),
            _ => self.proposal()?,
        };

        if let Some(knob) = proposal.missing_knob() {
            self.open_dialog(Dialog::edit_knob(knob, proposal));
            return None;
        }
        Some(proposal)
    }

    fn start_planning(&mut self, intent: Intent) -> SideEffect {
        self.is_applying_staged = matches!(intent, Intent::Apply { .. }) && !self.staged.is_empty();
        self.start_task("Planning", Task::Plan(intent))
    }

    /// Opens the dialog that shows a task's progress, and returns the side effect that starts the
    /// task.
    fn start_task(&mut self, activity: &'static str, task: Task) -> SideEffect {
        self.open_dialog(Dialog::Working(TaskProgress {
            activity,
            steps: Vec::new(),
            fraction_done: None,
            can_cancel: matches!(task, Task::Trial { .. }),
        }));
        SideEffect::StartTask(task)
    }

    /// Goes ahead with what the dialog asks. The dialog stays open if what was typed will not do.
    fn accept_dialog(&mut self) -> Option<SideEffect> {
        if self.dialog.as_ref()?.input_error().is_some() {
            return None;
        }

        match self.dialog.take()? {
            Dialog::ConfirmPlan { plan, typed } => {
                let is_accepted =
                    TypedConsent::of(&plan).is_none_or(|consent| consent.word == typed);
                if is_accepted {
                    return Some(self.start_task("Applying", Task::Commit(plan)));
                }
                self.dialog = Some(Dialog::ConfirmPlan { plan, typed });
            }
            Dialog::ConfirmTrial(proposal) => {
                let task = Task::Trial {
                    proposal,
                    job_log_dir: self.settings.log_dir.clone(),
                };
                return Some(self.start_task("Running the trial", task));
            }
            Dialog::NameProfile { proposal, typed } => {
                let profile = Profile {
                    name: typed,
                    ..proposal.profile
                };
                return Some(self.start_task("Saving", Task::SaveProfile(profile)));
            }
            Dialog::Export { proposal, format } => {
                let file = self.export_file(&proposal.profile, format);
                return Some(self.start_task("Saving", Task::Export(file)));
            }
            Dialog::EditKnob {
                knob,
                typed,
                proposal,
            } => self.stage_edit(knob, &typed, proposal),
            // The list stays filtered after the dialog has closed.
            Dialog::Search => {}
            other => self.dialog = Some(other),
        }
        None
    }

    fn export_file(&self, profile: &Profile, format: Format) -> ExportFile {
        let stem = export::file_stem(&profile.name);
        ExportFile {
            file_name: format!("{stem}.{}", format.file_extension()),
            text: self.export_text(profile, format),
            values: self.review_for_export(profile).values,
        }
    }

    /// Closes the dialog, or ends the search if none is open. A running task is cancelled instead,
    /// and its dialog stays until the task has ended.
    fn close_dialog(&mut self) -> Option<SideEffect> {
        match self.dialog {
            Some(Dialog::Working(_)) => return Some(SideEffect::CancelTask),
            Some(Dialog::Search) | None => self.search.clear(),
            Some(_) => {}
        }
        self.dialog = None;
        self.scroll = 0;
        None
    }
}
