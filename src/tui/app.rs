//! All that the dashboard knows.

use ratatui::layout::Rect;

use super::{charts::Charts, event::Playhead};
use crate::{
    advice::{Advice, Evidence},
    change::{Entry, Plan, Scratch},
    condor::Values,
    config::{Setting, Settings},
    finding::Finding,
    knob::{self, Risk},
    metrics::{Metrics, Period, Timeline, catalogue},
    profile::Profile,
    report::Page,
    sample::Sample,
};

/// Seconds that the figures and the advice are taken over.
const WINDOW: f64 = 20.0;
/// Seconds of samples kept, for the trend of free space and the last probe.
const KEPT: f64 = 180.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Live,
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
    Metrics,
    History,
}

impl Screen {
    pub const ALL: [Self; 8] = [
        Self::Overview,
        Self::Waits,
        Self::Storage,
        Self::Config,
        Self::Advice,
        Self::Profiles,
        Self::Metrics,
        Self::History,
    ];
}

pub enum Dialog {
    Help,
    /// A task is running, so no other can be started.
    Working(&'static str),
    Message(&'static str, Page),
    /// With what has been typed to accept its risk.
    Confirm(Box<Plan>, String),
    Export {
        name: String,
        text: String,
    },
}

pub struct App {
    pub mode: Mode,
    pub size: Rect,
    pub screen: Screen,
    /// The chosen row of each screen's list.
    pub selected: [usize; Screen::ALL.len()],
    /// Of the dialog if there is one, else of the screen's text.
    pub scroll: usize,
    pub dialog: Option<Dialog>,

    pub unavailable: Option<String>,
    pub playhead: Option<Playhead>,
    pub scratch: Option<Box<Scratch>>,

    /// The files now. A replay has none, and the demo has its scratch copy.
    pub on_disk: Option<Settings>,
    pub recorded: Option<Settings>,
    pub running: Values,
    pub config_findings: Vec<Finding>,
    pub config_trouble: Option<String>,

    timeline: Timeline,
    pub charts: Charts,
    pub metrics: Option<Metrics>,
    pub advice: Option<Advice>,
    pub earlier: Vec<Period>,
    pub history: Vec<Entry>,
    pub presets: Vec<Profile>,
}

impl App {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            size: Rect::default(),
            screen: Screen::Overview,
            selected: Default::default(),
            scroll: 0,
            dialog: None,
            unavailable: None,
            playhead: None,
            scratch: None,
            on_disk: None,
            recorded: None,
            running: Values::new(),
            config_findings: Vec::new(),
            config_trouble: None,
            timeline: Timeline::new(KEPT),
            charts: Charts::default(),
            metrics: None,
            advice: None,
            earlier: Vec::new(),
            history: Vec::new(),
            presets: Profile::presets(),
        }
    }

    pub fn take_sample(&mut self, sample: Sample) {
        self.timeline.push(sample);
        let settings = self.recorded.as_ref().or(self.on_disk.as_ref());
        settings.and_then(|settings| self.timeline.metrics(settings, 0.0)).inspect(|latest| self.charts.push(latest));
        self.reassess();
    }

    pub fn reassess(&mut self) {
        let Some(settings) = self.recorded.as_ref().or(self.on_disk.as_ref()) else { return };
        self.metrics = self.timeline.metrics(settings, WINDOW);
        self.advice = self
            .metrics
            .as_ref()
            .map(|metrics| Evidence { settings, metrics, disk_probes: &[], accept: Risk::None }.advise());
    }

    pub fn forget_samples(&mut self) {
        (self.timeline, self.charts) = (Timeline::new(KEPT), Charts::default());
    }

    /// What the Config screen shows.
    pub fn settings(&self) -> Option<&Settings> {
        self.on_disk.as_ref().or(self.recorded.as_ref())
    }

    /// Those that someone set come first.
    pub fn knobs(&self) -> Vec<&Setting> {
        let all = self.settings().into_iter().flat_map(|settings| &settings.knobs);
        let mut knobs: Vec<&Setting> = all.filter(|setting| knob::find(&setting.name).is_some()).collect();
        knobs.sort_by_key(|setting| setting.assignments.is_empty());
        knobs
    }

    /// Of `advise` and `check` together, the gravest first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> =
            self.advice.iter().flat_map(|advice| &advice.findings).chain(&self.config_findings).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings
    }

    /// `None` for a screen that has no list.
    pub fn rows(&self) -> Option<usize> {
        match self.screen {
            Screen::Config => Some(self.knobs().len()),
            Screen::Advice => Some(self.findings().len()),
            Screen::Profiles => Some(self.presets.len()),
            Screen::Metrics => Some(catalogue::ALL.len()),
            Screen::Overview | Screen::Waits | Screen::Storage | Screen::History => None,
        }
    }

    /// Lists change under the selection, so it is kept within them here.
    pub fn row(&self) -> usize {
        self.selected[self.screen as usize].min(self.rows().unwrap_or(0).saturating_sub(1))
    }
}
