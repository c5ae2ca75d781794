//! What each action does. The keymap has already decided that it is allowed now.

use super::action::{Action, Question, ReportSubject, Tab};
use super::app::App;
use super::dialog::{Confirmation, Dialog, TaskProgress};
use super::event::{FeedCommand, Report, SideEffect, Task};
use super::model::{Proposal, StagedChanges};
use super::table::{Table, TableState};
use super::view;
use crate::measure::sample::recording::RecordedSample;
use crate::tune::change::Intent;
use crate::ui::report::export::Format;

impl App {
    pub fn perform(&mut self, action: Action) {
        match action {
            Action::Show(tab) => self.show(tab),
            Action::ShowList(tab, name) => {
                self.show(tab);
                let body = self.body();
                self.navigation.top_mut().focus_on(name, &self.model, body);
            }
            Action::Open(place) => {
                self.navigation.open(place);
                self.scroll = 0;
            }
            Action::Back => self.go_back(),
            Action::NextList(steps) => self.next_list(steps),
            Action::Select { list, row } => self.select(list, row),
            Action::MoveCursor(rows) => self.move_cursor(rows),
            Action::Scroll(lines) => self.scroll_by(lines),
            Action::Filter => {
                self.navigation.top_mut().edit_filter(String::clear);
                self.open_dialog(Dialog::Filter);
            }
            Action::SortByNextColumn => {
                self.change_list(TableState::sort_by_next_column);
            }
            Action::ReverseOrder => {
                self.change_list(|list, _| list.reverse());
            }
            Action::Help => self.open_dialog(Dialog::Help),
            Action::Quit if self.model.staged.is_empty() || self.dialog.is_some() => {
                self.effects.push(SideEffect::Quit);
            }
            Action::Quit => self.confirm(Confirmation::QuitWithStaged),

            Action::StartDemo => self.effects.push(SideEffect::StartDemo),
            Action::TogglePause => self.toggle_pause(),
            Action::Step(steps) => self.step(steps),
            Action::ZoomOut(steps) => self.model.cursor.zoom_out(steps),
            Action::GoTo(time, place) => {
                self.go_to(time);
                if let Some(place) = place {
                    self.perform(Action::Open(place));
                }
            }
            Action::GoToNow => self.go_to_now(),
            Action::Ask(question, typed) => self.ask(question, typed),

            Action::Probe => self.effects.push(SideEffect::TellFeed(FeedCommand::Probe)),
            Action::MeasureSpool => {
                self.start_task("Measuring the size of SPOOL", Task::MeasureSpool);
            }
            Action::RefreshFleet => self.refresh_fleet(),
            Action::StartVisit(name) => self.effects.push(SideEffect::StartVisit(name)),
            Action::EndVisit => self.effects.push(SideEffect::EndVisit),

            Action::EditKnob {
                name,
                value,
                target,
            } => self.open_dialog(Dialog::EditKnob {
                name,
                typed: value,
                target,
            }),
            Action::ResetKnob(name) => self.reset_knob(name),
            Action::ToggleStaged(profile) => self.toggle_staged(profile),
            Action::ToggleCompared(_) => self.navigation.top_mut().perform(&action),
            Action::ShowStaged => self.open_dialog(Dialog::Staged),
            Action::UnstageAll => {
                self.model.staged = StagedChanges::default();
                self.dialog = None;
            }
            Action::EditProfile(name, edit) => self.confirm(Confirmation::EditProfile(name, edit)),

            Action::Apply => {
                self.with_proposal(|app, proposal| app.start_planning(proposal.into_intent()));
            }
            Action::Trial => {
                self.with_proposal(|app, proposal| app.confirm(Confirmation::Trial(proposal)));
            }
            Action::Export => self.with_proposal(Self::show_export),
            Action::SaveProfile => self.with_proposal(Self::ask_for_a_name),
            Action::Rollback => self.start_planning(Intent::Rollback { id: None }),
            Action::Recover => self.start_planning(Intent::Recover),
            Action::Optimize => self.confirm(Confirmation::Optimize),
            Action::MeasureGain(id) => {
                self.start_task("Measuring", Task::MeasureGain(id, self.kept_samples()));
            }
            Action::Report(subject) => self.write_report(subject),

            Action::NextFormat => self.next_export_format(),
            Action::Accept => self.accept_dialog(),
            Action::Close => self.close_dialog(),
        }
    }

    fn show(&mut self, tab: Tab) {
        self.navigation.show(tab);
        self.scroll = 0;
        if self.model.fleet.members.is_none() {
            self.refresh_fleet();
        }
    }

    /// Asks the pool for its schedds, if the Fleet screen is open and no answer is pending.
    pub fn refresh_fleet(&mut self) {
        let model = &mut self.model;
        if self.navigation.tab == Tab::Fleet && model.has_pool() && !model.fleet.is_asking {
            model.fleet.is_asking = true;
            model.fleet.asked_at = model.latest_time().unwrap_or(0.0);
            self.effects.push(SideEffect::StartTask(Task::SurveyFleet));
        }
    }

    fn go_back(&mut self) {
        self.scroll = 0;
        if self.navigation.top().filter().is_empty() {
            self.navigation.close();
        } else {
            self.navigation.top_mut().edit_filter(String::clear);
        }
    }

    /// Goes to another list. Past the lists of a tab comes the next tab, and an opened screen starts over.
    fn next_list(&mut self, steps: isize) {
        let count = self.scene().list_count;
        let next = self.navigation.top().focus.checked_add_signed(steps);
        if let Some(list) = next.filter(|list| *list < count) {
            return self.select(list, None);
        }
        if self.navigation.path().is_empty() {
            self.show(self.navigation.tab.moved(steps));
        }
        let last = self.scene().list_count.saturating_sub(1);
        self.select(if steps > 0 { 0 } else { last }, None);
    }

    fn select(&mut self, list: usize, row: Option<usize>) {
        self.navigation.top_mut().focus = list;
        self.change_list(|list, table| list.select(table, row.unwrap_or(list.position_in(table))));
    }

    /// Changes the list that has the cursor, and says whether there is one.
    pub fn change_list(&mut self, change: impl FnOnce(&mut TableState, &Table)) -> bool {
        let body = self.body();
        let has_a_list = self
            .navigation
            .top_mut()
            .change_list(&self.model, body, change);
        if has_a_list {
            self.scroll = 0;
        }
        has_a_list
    }

    /// Moves the cursor, or scrolls if the screen has no list.
    fn move_cursor(&mut self, rows: isize) {
        let has_a_list = self.change_list(|list, table| {
            list.select(table, list.position_in(table).saturating_add_signed(rows));
        });
        if !has_a_list {
            self.navigation.top_mut().perform(&Action::MoveCursor(rows));
            self.scroll_by(rows);
        }
    }

    fn scroll_by(&mut self, lines: isize) {
        // The text may have become shorter since it was last scrolled.
        let max_scroll = view::max_scroll(self);
        let current = self.scroll.min(max_scroll);
        self.scroll = current.saturating_add_signed(lines).min(max_scroll);
    }

    fn confirm(&mut self, confirmation: Confirmation) {
        self.open_dialog(Dialog::Confirm(confirmation));
    }

    fn ask(&mut self, question: Question, typed: String) {
        self.open_dialog(Dialog::Ask {
            question,
            typed,
            refusal: None,
        });
    }

    /// Passes on what the keys act on, unless a value must be asked for first.
    fn with_proposal(&mut self, act: impl FnOnce(&mut Self, Proposal)) {
        let proposal = match &self.dialog {
            // After a trial the keys mean what was tried, whatever the advice is by now.
            Some(Dialog::TrialResults { proposal, .. }) => Some(proposal.clone()),
            _ => self.proposal(&self.scene()),
        };
        if let Some(proposal) = proposal.and_then(|proposal| self.completed(proposal)) {
            act(self, proposal);
        }
    }

    fn show_export(&mut self, proposal: Proposal) {
        let format = Format::Condor;
        self.open_dialog(Dialog::Export { proposal, format });
    }

    fn ask_for_a_name(&mut self, proposal: Proposal) {
        self.ask(Question::NameToSave(proposal.profile), String::new());
    }

    fn start_planning(&mut self, intent: Intent) {
        self.is_applying_staged =
            matches!(intent, Intent::Apply { .. }) && !self.model.staged.is_empty();
        self.start_task("Planning", Task::Plan(intent));
    }

    fn kept_samples(&self) -> Vec<RecordedSample> {
        self.model.measurements.kept.iter().cloned().collect()
    }

    fn write_report(&mut self, subject: ReportSubject) {
        let mut incidents = self.model.measurements.incidents();
        let report = match subject {
            ReportSubject::Change(id) => Some(Report::Change(id)),
            ReportSubject::Incident(start) => incidents
                .find(|incident| incident.range.start.total_cmp(&start).is_eq())
                .map(|incident| Report::Incident(Box::new(incident.clone()))),
            ReportSubject::Period => self.model.chart_range().map(|range| {
                let shown = incidents
                    .by_ref()
                    .filter(|incident| incident.range.overlaps(range));
                Report::Period(range, shown.cloned().collect())
            }),
        };
        drop(incidents);
        if let Some(report) = report {
            self.start_task(
                "Writing the report",
                Task::Report(report, self.kept_samples()),
            );
        }
    }

    /// Starts a task, and opens the dialog that shows its progress.
    pub fn start_task(&mut self, activity: &'static str, task: Task) {
        self.open_dialog(Dialog::Working(TaskProgress {
            activity,
            steps: Vec::new(),
            fraction_done: None,
            can_cancel: matches!(task, Task::Trial { .. } | Task::Optimize(_)),
        }));
        self.effects.push(SideEffect::StartTask(task));
    }
}
