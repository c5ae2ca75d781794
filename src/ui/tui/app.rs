//! All that the dashboard knows about one schedd.

use ratatui::layout::Rect;

use super::config_state::ConfigState;
use super::dialog::Dialog;
use super::event::{ReplayPosition, SideEffect, Task};
use super::measurements::Measurements;
use super::screen::{Screen, ScreenStates};
use super::staged::StagedChanges;
use crate::measure::metrics::Metrics;
use crate::tune::change::ScratchSite;
use crate::tune::profile::{Profile, ProfileReview};
use crate::ui::report::Theme;
use crate::ui::report::export::{self, Format};
use crate::ui::settings::Settings;

/// What the dashboard is connected to, which decides what it can show and do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AppMode {
    /// A running schedd on this host.
    Live,
    /// A running schedd on another host, which cannot be changed.
    Remote,
    /// Only the config files.
    Offline,
    Replay,
    Demo,
}

impl AppMode {
    pub fn is_recording(self) -> bool {
        matches!(self, Self::Replay | Self::Demo)
    }
}

/// What the admin opened the dashboard for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Schedd,
    /// Only `--pool` was given, so this host may well have no schedd.
    Pool,
    /// A schedd was opened from the Fleet screen, and the admin can go back there.
    Visit,
}

/// The dashboard's state. What belongs to only one screen is in `screens`.
pub struct App {
    pub mode: AppMode,
    pub purpose: Purpose,
    pub settings: Settings,
    pub theme: Theme,
    pub local_name: Option<String>,

    /// Why there is no schedd to show.
    pub no_schedd_reason: Option<String>,
    pub config: ConfigState,
    pub measurements: Measurements,
    pub replay_position: Option<ReplayPosition>,
    /// The demo's copy of the config, which is removed when this is dropped.
    pub scratch: Option<Box<ScratchSite>>,

    /// The terminal's size at the last drawing.
    pub size: Rect,
    pub screen: Screen,
    pub screens: ScreenStates,
    pub dialog: Option<Dialog>,
    /// The lines by which the dialog is scrolled, or the screen's text if no dialog is open.
    pub scroll: usize,
    /// The words that the open screen's list is filtered by.
    pub search: String,

    pub staged: StagedChanges,
    /// The last plan was made from `staged`, which is therefore emptied if that change succeeds.
    pub is_applying_staged: bool,
}

impl App {
    pub fn new(mode: AppMode, settings: Settings, theme: Theme) -> Self {
        Self {
            measurements: Measurements::new(settings.thresholds),
            mode,
            purpose: Purpose::Schedd,
            settings,
            theme,
            local_name: None,
            no_schedd_reason: None,
            config: ConfigState::default(),
            replay_position: None,
            scratch: None,
            size: Rect::default(),
            screen: Screen::Overview,
            screens: ScreenStates::default(),
            dialog: None,
            scroll: 0,
            search: String::new(),
            staged: StagedChanges::default(),
            is_applying_staged: false,
        }
    }

    pub fn metrics(&self) -> Option<&Metrics> {
        self.measurements.metrics.as_ref()
    }

    pub fn has_schedd(&self) -> bool {
        self.no_schedd_reason.is_none()
    }

    /// Tells whether there is a collector to ask for the Fleet screen.
    pub fn has_pool(&self) -> bool {
        matches!(self.mode, AppMode::Live | AppMode::Remote) && self.has_schedd()
    }

    pub fn open_dialog(&mut self, dialog: Dialog) {
        self.dialog = Some(dialog);
        self.scroll = 0;
    }

    /// Brings the figures and the advice up to date with the samples and the config.
    pub fn recompute(&mut self) {
        if let Some(knob_values) = self.config.sampled() {
            self.measurements.recompute(knob_values, &self.settings);
        }
    }

    /// Asks the pool for its schedds, if the Fleet screen is open and no answer is pending.
    pub fn refresh_fleet(&mut self) -> Option<SideEffect> {
        if self.screen != Screen::Fleet || !self.has_pool() || self.screens.fleet.is_asking {
            return None;
        }
        self.screens.fleet.is_asking = true;
        self.screens.fleet.asked_at = self.metrics().map_or(0.0, |metrics| metrics.time);
        Some(SideEffect::StartTask(Task::SurveyFleet))
    }

    /// Writes a profile's export for this schedd.
    pub fn export_text(&self, profile: &Profile, format: Format) -> String {
        let mut review = self.review_for_export(profile);
        if let Some(queue_path) = &review.unchecked_queue_path
            && let Some(is_in_memory) = self.measurements.is_in_memory(queue_path.as_ref())
        {
            review.set_queue_in_memory(is_in_memory);
        }
        export::render(format, profile, &review, self.local_name.as_deref())
            .unwrap_or_else(|error| error.to_string())
    }

    /// Works out what a profile would set for this schedd and its release, without touching a
    /// filesystem.
    pub fn review_for_export(&self, profile: &Profile) -> ProfileReview {
        profile
            .clone()
            .for_schedd(self.local_name.as_deref())
            .review(self.config.release(), false)
    }
}
