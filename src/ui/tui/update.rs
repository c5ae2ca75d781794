//! How events change the dashboard's state. Anything more is returned as a side effect.

use super::app::{App, AppMode};
use super::dialog::Dialog;
use super::event::{Event, FeedCommand, SideEffect, TaskOutcome};
use super::screen::Screen;
use super::staged::StagedChanges;
use crate::htcondor::ExpandedValues;
use crate::htcondor::config::KnobValues;
use crate::measure::fleet::FleetSchedd;
use crate::measure::metrics;
use crate::measure::sample::Sample;
use crate::os::host::Fact;
use crate::ui::report::Page;

/// The seconds between two surveys of the pool, while the Fleet screen is open.
const FLEET_INTERVAL_SECONDS: f64 = 30.0;

impl App {
    /// Applies an event to the state. It touches neither HTCondor nor a filesystem.
    pub fn update(&mut self, event: Event) -> Option<SideEffect> {
        match event {
            Event::Key(key) => self.on_key(key),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            Event::Paste(text) => {
                self.on_paste(&text);
                None
            }
            other => {
                let bookmark = self.bookmark_advice();
                let effect = self.on_background_event(other);
                if let Some(bookmark) = bookmark {
                    self.return_to_advice(&bookmark);
                }
                effect
            }
        }
    }

    /// Applies an event that is not the admin's input.
    fn on_background_event(&mut self, event: Event) -> Option<SideEffect> {
        match event {
            Event::Key(_)
            | Event::Mouse(_)
            | Event::Paste(_)
            | Event::Redraw
            | Event::FromVisit(..) => {}
            Event::Quit => return Some(SideEffect::Quit),

            Event::NoSchedd(reason) => self.no_schedd_reason = Some(reason),
            Event::Offline => {
                self.mode = AppMode::Offline;
                self.screen = Screen::Config;
            }
            Event::Ready(changer, scratch) => {
                self.config.is_release_assumed = changer.site.release().is_none();
                self.scratch = scratch;
            }

            Event::Config(knob_values, findings) => {
                self.config.on_disk = Some(knob_values);
                self.config.findings = findings;
                self.config.read_error = None;
                self.config.merge_running_values();
                self.recompute();
            }
            Event::ConfigUnreadable(reason) => self.config.read_error = Some(reason),
            Event::RunningValues(values) => self.on_running_values(values),
            Event::RecordedConfig(knob_values) => self.on_recorded_config(knob_values),

            Event::EarlierCounters(records) => {
                self.screens.history.earlier = metrics::periods(&records);
            }
            Event::Past(charts, summaries) => self.measurements.add_past(*charts, summaries),
            Event::RecordedIncidents(incidents) => self.measurements.incidents = incidents,
            Event::Sample(sample) => return self.on_sample(*sample),
            Event::Jumped => self.measurements.clear(),
            Event::ReplayPosition(position) => self.replay_position = Some(position),

            Event::History(changes) => {
                self.screens.history.changes = changes;
                self.screens.history.error = None;
            }
            Event::HistoryUnreadable(error) => self.screens.history.error = Some(error),
            Event::Profiles(profiles, load_errors) => {
                self.screens.profiles.list = profiles;
                self.screens.profiles.load_errors = load_errors;
            }
            Event::Fleet(members) => self.on_fleet(members),

            Event::Progress(step, fraction_done) => {
                if let Some(Dialog::Working(progress)) = &mut self.dialog {
                    progress.push(step, fraction_done);
                }
            }
            Event::Planned(plan) => self.open_dialog(Dialog::ConfirmPlan {
                plan,
                typed: String::new(),
            }),
            Event::TrialFinished(proposal, page) => {
                self.open_dialog(Dialog::TrialResults { proposal, page });
            }
            Event::TaskFinished(outcome, page) => return self.on_task_finished(outcome, page),
        }
        None
    }

    fn on_running_values(&mut self, values: ExpandedValues) {
        // A slow schedd's values come in several parts, so a knob that is only new is no change.
        let has_changed = self
            .config
            .running
            .iter()
            .any(|(knob, old_value)| values.get(knob) != Some(old_value));
        if has_changed {
            self.measurements.charts.mark_config_change();
        }

        self.config.running = values;
        self.config.merge_running_values();
        self.recompute();
    }

    fn on_recorded_config(&mut self, knob_values: KnobValues) {
        if let Some(before) = &self.config.recorded
            && *before != knob_values
        {
            self.measurements.charts.mark_config_change();
        }
        self.config.recorded = Some(knob_values);
    }

    fn on_sample(&mut self, sample: Sample) -> Option<SideEffect> {
        let is_fleet_due = sample.time - self.screens.fleet.asked_at > FLEET_INTERVAL_SECONDS;
        if !self.mode.is_recording()
            && let Some(knob_values) = self.config.sampled()
        {
            self.measurements.look_for_incidents(&sample, knob_values);
        }
        self.measurements.push(sample, self.config.sampled());
        self.recompute();

        if is_fleet_due && !self.measurements.is_paused {
            self.refresh_fleet()
        } else {
            None
        }
    }

    /// Takes a new list of the pool's schedds. Their order changes, so the cursor follows its
    /// schedd.
    fn on_fleet(&mut self, members: Fact<Vec<FleetSchedd>>) {
        let selected_name = self
            .fleet_members()
            .get(self.screens.fleet.cursor)
            .map(|member| member.name.clone());
        self.screens.fleet.members = Some(members);
        self.screens.fleet.is_asking = false;

        let is_selected = |member: &FleetSchedd| Some(&member.name) == selected_name.as_ref();
        if let Some(row) = self.fleet_members().into_iter().position(is_selected) {
            self.screens.fleet.cursor = row;
        }
    }

    fn on_task_finished(&mut self, outcome: TaskOutcome, page: Page) -> Option<SideEffect> {
        self.open_dialog(Dialog::Message {
            title: outcome.title(),
            page,
        });
        if outcome == TaskOutcome::Changed && self.is_applying_staged {
            self.staged = StagedChanges::default();
        }

        let may_have_changed = matches!(outcome, TaskOutcome::Changed | TaskOutcome::Unconfirmed);
        if may_have_changed && self.mode == AppMode::Live {
            self.measurements.start_new_window();
            return Some(SideEffect::TellFeed(FeedCommand::Refresh));
        }
        None
    }
}
