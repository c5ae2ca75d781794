//! How events change the dashboard's state. Anything more is returned as side effects.

use std::mem;

use super::action::{Action, Tab};
use super::app::App;
use super::dialog::Dialog;
use super::event::{Event, FeedCommand, SideEffect, TaskOutcome};
use super::model::{Mode, Proposal, StagedChanges, Tried};
use crate::measure::metrics;
use crate::measure::sample::Sample;
use crate::tune::optimize::Ladder;
use crate::tune::trial::TrialResults;
use crate::ui::report::{self, Page};

/// The seconds between two surveys of the pool, while the Fleet screen is open.
const FLEET_INTERVAL_SECONDS: f64 = 30.0;

impl App {
    /// Applies an event to the state. It touches neither HTCondor nor a filesystem.
    pub fn update(&mut self, event: Event) -> Vec<SideEffect> {
        self.apply(event);
        self.load_charts();
        mem::take(&mut self.effects)
    }

    fn apply(&mut self, event: Event) {
        let model = &mut self.model;
        match event {
            Event::Key(key) => self.on_key(key),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            Event::Paste(text) => self.on_paste(&text),
            Event::Redraw | Event::FromVisit(..) => {}
            Event::Quit => self.effects.push(SideEffect::Quit),

            Event::NoSchedd(reason) => model.no_schedd_reason = Some(reason),
            Event::Offline => {
                model.mode = Mode::Offline;
                self.navigation.show(Tab::Config);
            }
            Event::Ready(changer, scratch) => {
                model.config.is_release_assumed = changer.site.release().is_none();
                self.scratch = scratch;
            }

            Event::Config(knob_values, findings) => {
                model.config.on_disk = Some(knob_values);
                model.config.findings = findings;
                model.config.read_error = None;
                self.on_new_values();
            }
            Event::ConfigUnreadable(reason) => model.config.read_error = Some(reason),
            Event::RunningValues(values) => {
                model.config.running = values;
                self.on_new_values();
            }
            Event::RecordedConfig(knob_values) => {
                model.config.recorded = Some(knob_values);
                self.on_new_values();
            }

            Event::EarlierCounters(records) => model.earlier = metrics::periods(&records),
            Event::RecordedSpan(span) => model.measurements.recorded_span = Some(span),
            Event::Past(past) => model.measurements.add_past(past),
            Event::Points(points) => model.measurements.trend.recorded = points,
            Event::Samples(time, samples) => {
                if model.cursor.wanted == Some(time) {
                    self.hold(time, samples);
                }
            }
            Event::Sample(sample) => self.on_sample(*sample),
            Event::FirstAnswer(sample) => model.measurements.preview(*sample, &model.settings),
            Event::Jumped => model.measurements.clear(),
            Event::ReplayPosition(position) => model.cursor.replay = Some(position),

            Event::History(entries) => {
                model.changes.entries = entries;
                model.changes.error = None;
            }
            Event::HistoryUnreadable(error) => model.changes.error = Some(error),
            Event::Profiles(profiles, load_errors) => {
                model.options.profiles = profiles;
                model.options.load_errors = load_errors;
            }
            Event::Fleet(members) => {
                model.fleet.members = Some(members);
                model.fleet.is_asking = false;
            }

            Event::Progress(step, fraction_done) => {
                if let Some(Dialog::Working(progress)) = &mut self.dialog {
                    progress.push(step, fraction_done);
                }
            }
            Event::Planned(plan) => self.open_dialog(Dialog::ConfirmPlan {
                plan,
                typed: String::new(),
            }),
            Event::TrialFinished(proposal, results) => self.on_trial_finished(*proposal, &results),
            Event::SearchFinished(ladder) => self.on_search_finished(*ladder),
            Event::GainMeasured(id, page) => {
                model.changes.gains.insert(id, page.clone());
                self.open_dialog(Dialog::Message {
                    title: "Before and after",
                    page,
                });
            }
            Event::TaskFinished(outcome, page) => self.on_task_finished(outcome, page),
        }
    }

    fn on_new_values(&mut self) {
        let model = &mut self.model;
        model.config.merge_running_values();
        if let Some(knob_values) = model.config.sampled() {
            model
                .measurements
                .set_knob_values(knob_values, &model.settings);
        }
    }

    fn on_sample(&mut self, sample: Sample) {
        let model = &mut self.model;
        let is_fleet_due = sample.time - model.fleet.asked_at > FLEET_INTERVAL_SECONDS;
        if !model.mode.is_recording() {
            model.measurements.remember(&sample);
        }
        model.measurements.push(sample, &model.settings);

        if is_fleet_due && model.cursor.held.is_none() {
            self.refresh_fleet();
        }
    }

    fn on_trial_finished(&mut self, proposal: Proposal, results: &TrialResults) {
        for result in &results.profiles {
            self.model.options.trials.push(Tried {
                profile: proposal.profile.clone(),
                risk: result.risk,
                speedup: result
                    .differs_measurably()
                    .then(|| result.overall_speedup()),
            });
        }
        let page = report::trial::page(results);
        self.open_dialog(Dialog::TrialResults { proposal, page });
    }

    fn on_search_finished(&mut self, ladder: Ladder) {
        let page = report::ladder::page(&ladder);
        self.model.options.ladder = Some(ladder);
        self.perform(Action::ShowList(Tab::Tune, "Ladder"));
        self.open_dialog(Dialog::Message {
            title: "The best settings",
            page,
        });
    }

    fn on_task_finished(&mut self, outcome: TaskOutcome, page: Page) {
        self.open_dialog(match outcome {
            TaskOutcome::Changed(Some(id)) => Dialog::Changed(id, page),
            _ => Dialog::Message {
                title: outcome.title(),
                page,
            },
        });

        let model = &mut self.model;
        let has_changed = matches!(outcome, TaskOutcome::Changed(_));
        if has_changed && self.is_applying_staged {
            model.staged = StagedChanges::default();
        }
        if (has_changed || outcome == TaskOutcome::Unconfirmed) && model.mode == Mode::Live {
            // The gains were measured against the config that is now gone.
            model.options.ladder = None;
            model.options.trials.clear();
            model.measurements.start_new_window();
            self.go_to_now();
            self.effects
                .push(SideEffect::TellFeed(FeedCommand::Refresh));
        }
    }
}
