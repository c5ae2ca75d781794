//! What happens when a dialog is accepted or closed.

use std::mem;

use jiff::tz::TimeZone;
use strum::VariantArray;

use super::action::{EditTarget, Question};
use super::app::App;
use super::dialog::{Confirmation, Dialog, TypedConsent};
use super::event::{ExportFile, SideEffect, Task};
use crate::os::clock::WallTime;
use crate::os::units;
use crate::tune::profile::{Profile, ProfileEdit, ProfileSection};
use crate::ui::report::export::{self, Format};
use crate::ui::times::{self, Calendar};

impl App {
    /// Goes ahead with what the dialog asks. The dialog stays open if what was typed will not do.
    pub fn accept_dialog(&mut self) {
        let Some(dialog) = self.dialog.take_if(|dialog| dialog.input_error().is_none()) else {
            return;
        };
        match dialog {
            Dialog::ConfirmPlan { plan, typed } => {
                let is_accepted =
                    TypedConsent::of(&plan).is_none_or(|consent| consent.word == typed);
                self.dialog = Some(if is_accepted {
                    Dialog::Reason {
                        plan,
                        typed: String::new(),
                    }
                } else {
                    Dialog::ConfirmPlan { plan, typed }
                });
            }
            Dialog::Reason { plan, typed } => {
                let reason = Some(typed.trim().to_owned()).filter(|reason| !reason.is_empty());
                self.start_task("Applying", Task::Commit(plan, reason));
            }
            Dialog::Confirm(confirmation) => self.go_ahead(confirmation),
            Dialog::Ask {
                question, typed, ..
            } => self.answer(question, typed),
            Dialog::Export { proposal, format } => {
                let file = self.export_file(&proposal.profile, format);
                self.start_task("Saving", Task::Export(file));
            }
            Dialog::EditKnob {
                name,
                typed,
                target,
            } => self.take_value(&name, &typed, target),
            // The list stays filtered after the dialog has closed.
            Dialog::Filter => {}
            other => self.dialog = Some(other),
        }
    }

    fn go_ahead(&mut self, confirmation: Confirmation) {
        match confirmation {
            Confirmation::Trial(proposal) => {
                let job_log_dir = self.model.settings.log_dir.clone();
                self.start_task(
                    "Running the trial",
                    Task::Trial {
                        proposal,
                        job_log_dir,
                    },
                );
            }
            Confirmation::Optimize => {
                let optimizer = Box::new(self.model.optimizer());
                self.start_task("Searching for the best settings", Task::Optimize(optimizer));
            }
            Confirmation::EditProfile(name, edit) => self.edit_profile(name, edit),
            Confirmation::QuitWithStaged => self.effects.push(SideEffect::Quit),
        }
    }

    fn edit_profile(&mut self, name: String, edit: ProfileEdit) {
        self.start_task("Saving", Task::EditProfile(name, edit));
    }

    fn answer(&mut self, question: Question, typed: String) {
        match question {
            Question::NameToSave(profile) => {
                self.start_task(
                    "Saving",
                    Task::SaveProfile(Profile {
                        name: typed,
                        ..profile
                    }),
                );
            }
            Question::NewName(name) => self.edit_profile(name, ProfileEdit::Rename(typed)),
            Question::Description(name) => self.edit_profile(name, ProfileEdit::Describe(typed)),
            Question::Time => match self.typed_time(&typed) {
                Ok(time) => self.go_to(time),
                Err(refusal) => {
                    let refusal = Some(refusal);
                    self.dialog = Some(Dialog::Ask {
                        question,
                        typed,
                        refusal,
                    });
                }
            },
        }
    }

    /// Works out which known time was typed, or says why it is none.
    fn typed_time(&self, typed: &str) -> Result<f64, String> {
        let known = self
            .model
            .known_range()
            .ok_or("Nothing has been measured yet.")?;
        let calendar = Calendar {
            zone: TimeZone::system(),
            now: WallTime::now().seconds(),
            recorded: known,
        };
        let time = calendar
            .resolve(times::parse(typed)?, None)
            .map_err(|error| format!("{error:#}"))?;
        if known.widened(units::MINUTE).contains(time) {
            return Ok(time);
        }
        Err(format!(
            "That is {}, but the samples are from {}.",
            units::local_time(time),
            units::time_range(known)
        ))
    }

    fn take_value(&mut self, name: &str, typed: &str, target: EditTarget) {
        let checked = ProfileSection::Knobs.check(name, typed);
        match target {
            EditTarget::Stage(mut profile) => {
                profile.knobs.extend(checked);
                self.stage(profile);
            }
            EditTarget::Profile(profile) => {
                self.edit_profile(profile, ProfileEdit::Set(checked.into_iter().collect()));
            }
        }
    }

    fn export_file(&self, profile: &Profile, format: Format) -> ExportFile {
        let stem = export::file_stem(&profile.name);
        ExportFile {
            file_name: format!("{stem}.{}", format.file_extension()),
            text: self.model.export_text(profile, format),
            values: self.model.review_for_export(profile).values,
        }
    }

    pub fn next_export_format(&mut self) {
        if let Some(Dialog::Export { format, .. }) = &mut self.dialog {
            *format = Format::VARIANTS[(*format as usize + 1) % Format::VARIANTS.len()];
        }
    }

    /// Closes the dialog. A running task is cancelled instead, and its dialog stays until the task
    /// has ended.
    pub fn close_dialog(&mut self) {
        if matches!(self.dialog, Some(Dialog::Working(_))) {
            self.effects.push(SideEffect::CancelTask);
            return;
        }
        if matches!(mem::take(&mut self.dialog), Some(Dialog::Filter)) {
            self.navigation.top_mut().edit_filter(String::clear);
        }
        self.scroll = 0;
    }
}
