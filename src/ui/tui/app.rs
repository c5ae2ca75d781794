//! All that the dashboard knows.

use std::path::Path;

use ratatui::layout::Rect;

use super::charts::Charts;
use super::dialog::Dialog;
use super::event::Playhead;
use super::staging::Staged;
use crate::diagnose::advice::{Advice, Evidence};
use crate::diagnose::finding::{Finding, Remedy};
use crate::htcondor::config::{KnobValue, KnobValues};
use crate::htcondor::release::Release;
use crate::htcondor::{Values, knob};
use crate::measure::fleet::Member;
use crate::measure::metrics::{Metrics, Period, Timeline, catalogue};
use crate::measure::sample::Sample;
use crate::os::host::Fact;
use crate::tune::change::{Entry, Scratch};
use crate::tune::profile::Profile;
use crate::ui::report::Theme;
use crate::ui::settings::Settings;

/// Seconds that the figures and the advice are taken over.
const WINDOW: f64 = 30.0;
/// Seconds of samples kept, for the trend of free space and the last probe.
const KEPT: f64 = 180.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Live,
    /// Live, on another host.
    Remote,
    Offline,
    Replay,
    Demo,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    Overview,
    Waits,
    Storage,
    Config,
    Advice,
    Profiles,
    Fleet,
    Metrics,
    History,
}

impl Screen {
    pub const ALL: [Self; 9] = [
        Self::Overview,
        Self::Waits,
        Self::Storage,
        Self::Config,
        Self::Advice,
        Self::Profiles,
        Self::Fleet,
        Self::Metrics,
        Self::History,
    ];
}

#[derive(Default)]
pub struct Fleet {
    pub members: Option<Fact<Vec<Member>>>,
    pub is_asking: bool,
    /// When it was last asked for, on the samples' clock.
    pub asked: f64,
}

pub struct App {
    pub mode: Mode,
    pub settings: Settings,
    pub theme: Theme,
    /// It was opened from the fleet, and can go back there.
    pub is_visit: bool,
    /// Only --pool was given, so this host may well have no schedd.
    pub is_for_a_pool: bool,
    pub local_name: Option<String>,
    pub size: Rect,
    pub screen: Screen,
    /// The chosen row of each screen's list.
    pub selected: [usize; Screen::ALL.len()],
    /// Which of the chosen finding's changes is meant.
    pub option: usize,
    /// Of the dialog if there is one, else of the screen's text.
    pub scroll: usize,
    pub dialog: Option<Dialog>,
    pub search: String,
    pub staged: Staged,
    pub is_applying_staged: bool,
    /// The names of the profiles that are shown side by side.
    pub compared: Vec<String>,

    pub unavailable: Option<String>,
    pub playhead: Option<Playhead>,
    /// Samples are still taken, but not shown.
    pub is_paused: bool,
    pub scratch: Option<Box<Scratch>>,

    /// The files now. A replay has none, and the demo has its scratch copy.
    pub on_disk: Option<KnobValues>,
    pub recorded: Option<KnobValues>,
    /// Nothing says which release this is, so the settings are as the newest would have them.
    pub is_release_assumed: bool,
    pub running: Values,
    pub config_findings: Vec<Finding>,
    pub config_trouble: Option<String>,

    timeline: Timeline,
    pub charts: Charts,
    pub metrics: Option<Metrics>,
    pub advice: Option<Advice>,
    pub earlier: Vec<Period>,
    pub history: Vec<Entry>,
    pub profiles: Vec<Profile>,
    pub profile_faults: Vec<String>,
    pub fleet: Fleet,
}

impl App {
    pub fn new(mode: Mode, settings: Settings, theme: Theme) -> Self {
        Self {
            mode,
            settings,
            theme,
            is_visit: false,
            is_for_a_pool: false,
            local_name: None,
            is_applying_staged: false,
            size: Rect::default(),
            screen: Screen::Overview,
            selected: Default::default(),
            option: 0,
            scroll: 0,
            dialog: None,
            search: String::new(),
            staged: Staged::default(),
            compared: Vec::new(),
            unavailable: None,
            playhead: None,
            is_paused: false,
            scratch: None,
            on_disk: None,
            recorded: None,
            is_release_assumed: false,
            running: Values::new(),
            config_findings: Vec::new(),
            config_trouble: None,
            timeline: Timeline::new(KEPT),
            charts: Charts::default(),
            metrics: None,
            advice: None,
            earlier: Vec::new(),
            history: Vec::new(),
            profiles: Profile::presets(),
            profile_faults: Vec::new(),
            fleet: Fleet::default(),
        }
    }

    pub fn take_sample(&mut self, sample: Sample) {
        self.timeline.push(sample);
        let knob_values = self.recorded.as_ref().or(self.on_disk.as_ref());
        knob_values
            .and_then(|knob_values| self.timeline.metrics(knob_values, 0.0))
            .inspect(|latest| self.charts.push(latest));
        self.reassess();
    }

    pub fn reassess(&mut self) {
        let Some(knob_values) = self
            .recorded
            .as_ref()
            .or(self.on_disk.as_ref())
            .filter(|_| !self.is_paused)
        else {
            return;
        };
        let Settings {
            accept, thresholds, ..
        } = self.settings;
        self.metrics = self.timeline.metrics(knob_values, WINDOW);
        self.advice = self
            .metrics
            .as_ref()
            .map(|metrics| Evidence::new(knob_values, metrics, thresholds, accept).advise());
    }

    pub fn forget_samples(&mut self) {
        (self.timeline, self.charts) = (Timeline::new(KEPT), Charts::default());
    }

    /// Figures from before a change would bring back the advice that it followed. The charts keep
    /// them.
    pub fn start_a_new_window(&mut self) {
        self.timeline = Timeline::new(KEPT);
    }

    /// What the Config screen shows.
    pub fn knob_values(&self) -> Option<&KnobValues> {
        self.on_disk.as_ref().or(self.recorded.as_ref())
    }

    pub fn release(&self) -> Option<Release> {
        self.knob_values()
            .filter(|_| !self.is_release_assumed)
            .map(|knob_values| knob_values.release)
    }

    /// What to say in place of findings, when there are none.
    pub fn all_clear(&self) -> String {
        if self.mode == Mode::Offline {
            return "Nothing is amiss in the config. With --offline nothing is measured."
                .to_owned();
        }
        match &self.advice {
            Some(advice)
                if self
                    .metrics
                    .as_ref()
                    .is_some_and(|metrics| metrics.window > 0.0) =>
            {
                format!(
                    "No change is recommended. {}",
                    advice.scope.sentences().join(" ")
                )
            }
            _ => "Measuring...".to_owned(),
        }
    }

    fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.search
            .to_lowercase()
            .split_whitespace()
            .all(|word| text.contains(word))
    }

    /// Those that someone set come first. A search finds names first, then descriptions.
    pub fn knobs(&self) -> Vec<&KnobValue> {
        let all = self
            .knob_values()
            .into_iter()
            .flat_map(|knob_values| &knob_values.knobs);
        let is_found = |setting: &&KnobValue| {
            knob::find(&setting.name).is_some_and(|knob| {
                self.search.is_empty() || self.matches(&format!("{} {}", knob.name, knob.about))
            })
        };
        let mut knobs: Vec<&KnobValue> = all.filter(is_found).collect();
        knobs.sort_by_cached_key(|setting| {
            (
                !setting.name.eq_ignore_ascii_case(&self.search),
                !self.matches(&setting.name),
                setting.assignments.is_empty(),
            )
        });
        knobs
    }

    pub fn members(&self) -> Vec<&Member> {
        self.fleet
            .members
            .iter()
            .flatten()
            .flatten()
            .filter(|member| self.matches(&member.name))
            .collect()
    }

    /// Of `advise` and `check` together, the gravest first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> = self
            .advice
            .iter()
            .flat_map(|advice| &advice.findings)
            .chain(&self.config_findings)
            .collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings
    }

    /// The chosen finding, or on the overview the first that recommends a change, with its remedies
    /// that set knobs.
    pub fn options(&self) -> Option<(&Finding, Vec<&Remedy>)> {
        let findings = self.findings();
        let finding = match self.screen {
            Screen::Overview => *findings
                .iter()
                .find(|finding| !finding.remedy.changes.is_empty())?,
            Screen::Advice => *findings.get(self.row())?,
            _ => return None,
        };
        let remedies = [&finding.remedy].into_iter().chain(&finding.alternatives);
        Some((
            finding,
            remedies
                .filter(|remedy| !remedy.changes.is_empty())
                .collect(),
        ))
    }

    /// Findings come, go and change places, and the keys must go on meaning the one that was
    /// chosen.
    pub fn keeping_the_choice<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        if self.screen != Screen::Advice {
            return change(self);
        }
        let identity = |finding: &Finding| (finding.rule, finding.location.clone());
        let action = |app: &Self| {
            app.options().and_then(|(_, remedies)| {
                Some(
                    remedies
                        .get(app.option.checked_rem(remedies.len())?)?
                        .action
                        .clone(),
                )
            })
        };
        let (chosen, meant) = (
            self.findings()
                .get(self.row())
                .map(|finding| identity(finding)),
            action(self),
        );
        let result = change(self);
        let is_chosen = |finding: &&Finding| Some(identity(finding)) == chosen;
        if !self.findings().get(self.row()).is_some_and(is_chosen) {
            self.selected[Screen::Advice as usize] =
                self.findings().iter().position(is_chosen).unwrap_or(0);
        }
        let remedies = self
            .options()
            .filter(|(finding, _)| is_chosen(finding))
            .map(|(_, remedies)| remedies);
        self.option = remedies
            .and_then(|remedies| {
                remedies
                    .iter()
                    .position(|remedy| Some(&remedy.action) == meant.as_ref())
            })
            .unwrap_or(0);
        result
    }

    /// By the storage that is being watched, since the drawing thread may not look.
    pub fn is_in_memory(&self, path: &Path) -> Option<bool> {
        let known = self
            .metrics
            .iter()
            .flat_map(|metrics| &metrics.storage)
            .filter(|storage| path.starts_with(&storage.path));
        let nearest = known.max_by_key(|storage| storage.path.as_os_str().len());
        Some(nearest?.volume.as_ref().ok()?.mount.is_in_memory())
    }

    /// `None` for a screen that has no list.
    pub fn rows(&self) -> Option<usize> {
        match self.screen {
            Screen::Config => Some(self.knobs().len()),
            Screen::Advice => Some(self.findings().len()),
            Screen::Profiles => Some(self.profiles.len()),
            Screen::Fleet => Some(self.members().len()),
            Screen::Metrics => Some(catalogue::ALL.len()),
            Screen::Overview | Screen::Waits | Screen::Storage | Screen::History => None,
        }
    }

    /// Lists change under the selection, so it is kept within them here.
    pub fn row(&self) -> usize {
        self.selected[self.screen as usize].min(self.rows().unwrap_or(0).saturating_sub(1))
    }

    pub fn choose(&mut self, row: usize) {
        (
            self.selected[self.screen as usize],
            self.scroll,
            self.option,
        ) = (row, 0, 0);
    }
}
