//! All that the dashboard knows about one schedd. The screens are made from this alone.

mod config_state;
mod cursor;
pub mod measurements;
mod proposal;
pub mod series;
pub mod spell;
mod staged;
pub mod trend;
mod wording;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use config_state::ConfigState;
use cursor::TimeCursor;
pub use cursor::{Held, ReplayPosition, best_time_of};
use measurements::{Measurements, Moment};
pub use proposal::{Proposal, profile_of};
use series::{Series, Value};
pub use staged::StagedChanges;

use crate::diagnose::finding::Finding;
use crate::diagnose::incident::{Incident, TimedChange};
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob::Risk;
use crate::measure::fleet::FleetSchedd;
use crate::measure::metrics::{Metrics, Period};
use crate::os::clock::TimeRange;
use crate::os::host::Fact;
use crate::tune::change::HistoryEntry;
use crate::tune::optimize::{self, Ladder, Optimizer};
use crate::tune::profile::{Profile, ProfileReview};
use crate::ui::report::export::{self, Format};
use crate::ui::report::{Page, Theme};
use crate::ui::settings::Settings;

/// This long after a change, even a slow schedd has reported its new values.
const FRESH_CHANGE_SECONDS: f64 = 60.0;
/// A verdict is judged in slices, so an incident's end can lag behind the cursor by this much.
const INCIDENT_LAG_SECONDS: f64 = 15.0;
/// A move of a long queue can take this long.
const MAX_SECONDS_TO_SEE_A_CHANGE: f64 = 600.0;

/// What the dashboard is connected to, which decides what it can show and do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// A running schedd on this host.
    Live,
    /// A running schedd on another host, which cannot be changed.
    Remote,
    /// Only the config files.
    Offline,
    Replay,
    Demo,
}

impl Mode {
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

/// The changes that condor-tune has made.
#[derive(Default)]
pub struct Changes {
    /// The oldest comes first.
    pub entries: Vec<HistoryEntry>,
    /// Why the entries cannot be read just now.
    pub error: Option<String>,
    /// The figures from before and after each change whose gain has been measured, by its id.
    pub gains: BTreeMap<u64, Page>,
}

/// The changes that the admin can choose from besides the advice, and what they were seen to gain.
#[derive(Default)]
pub struct Options {
    /// The presets, and then the site's own profiles.
    pub profiles: Vec<Profile>,
    /// A message for each file of the profiles directory that does not load.
    pub load_errors: Vec<String>,
    /// The results below hold until the config is changed.
    pub ladder: Option<Ladder>,
    pub trials: Vec<Tried>,
}

/// What a trial found for some values.
pub struct Tried {
    pub profile: Profile,
    pub risk: Risk,
    /// The mean over the workloads, or `None` if the difference was within the noise.
    pub speedup: Option<f64>,
}

/// The schedds of the pool.
#[derive(Default)]
pub struct Fleet {
    /// The pool's last answer. It is `None` until there has been one.
    pub members: Option<Fact<Vec<FleetSchedd>>>,
    pub is_asking: bool,
    /// When the pool was last asked, on the samples' clock.
    pub asked_at: f64,
}

pub struct Model {
    pub mode: Mode,
    pub purpose: Purpose,
    pub settings: Settings,
    pub theme: Theme,
    pub local_name: Option<String>,
    /// Why there is no schedd to show.
    pub no_schedd_reason: Option<String>,

    pub config: ConfigState,
    pub measurements: Measurements,
    pub cursor: TimeCursor,
    /// The figures that the schedd recorded about itself before the dashboard opened.
    pub earlier: Vec<Period>,
    pub changes: Changes,
    pub options: Options,
    pub fleet: Fleet,
    pub staged: StagedChanges,
}

impl Model {
    pub fn new(mode: Mode, settings: Settings, theme: Theme) -> Self {
        Self {
            measurements: Measurements::new(settings.thresholds),
            mode,
            purpose: Purpose::Schedd,
            settings,
            theme,
            local_name: None,
            no_schedd_reason: None,
            config: ConfigState::default(),
            cursor: TimeCursor::default(),
            earlier: Vec::new(),
            changes: Changes::default(),
            options: Options {
                profiles: Profile::presets(),
                ..Options::default()
            },
            fleet: Fleet::default(),
            staged: StagedChanges::default(),
        }
    }

    pub fn has_schedd(&self) -> bool {
        self.no_schedd_reason.is_none()
    }

    /// Tells whether there is a collector to ask for the Fleet screen.
    pub fn has_pool(&self) -> bool {
        matches!(self.mode, Mode::Live | Mode::Remote) && self.has_schedd()
    }

    /// Tells whether there is a config to change: this host's, or the demo's scratch copy.
    pub fn can_change(&self) -> bool {
        matches!(self.mode, Mode::Live | Mode::Demo) && self.has_schedd()
    }

    /// Tells whether the schedd runs on this host, and has been sampled.
    pub fn can_probe(&self) -> bool {
        self.mode == Mode::Live && self.measurements.latest.is_some()
    }

    /// Returns what is known about the time at the cursor.
    pub fn moment(&self) -> Option<&Moment> {
        match &self.cursor.held {
            Some(held) => held.moment.as_ref().ok(),
            None => self.measurements.latest.as_ref(),
        }
    }

    pub fn metrics(&self) -> Option<&Metrics> {
        Some(&self.moment()?.metrics)
    }

    /// Returns the time of the newest sample that has come.
    pub fn latest_time(&self) -> Option<f64> {
        Some(self.measurements.latest.as_ref()?.metrics.time)
    }

    /// Returns the time at the cursor.
    pub fn time(&self) -> Option<f64> {
        match &self.cursor.held {
            Some(held) => Some(held.time),
            None => self.latest_time(),
        }
    }

    /// Returns the time that the cursor can move in.
    pub fn known_range(&self) -> Option<TimeRange> {
        let latest = self.latest_time()?;
        let mut range = TimeRange::new(self.measurements.trend.start().unwrap_or(latest), latest);
        if let Some(recorded) = self.measurements.recorded_span {
            range.start = range.start.min(recorded.start);
            if self.mode.is_recording() {
                range.end = range.end.max(recorded.end);
            }
        }
        Some(range)
    }

    /// Returns the time that the charts show.
    pub fn chart_range(&self) -> Option<TimeRange> {
        Some(self.cursor.range(self.time()?, self.known_range()?.end))
    }

    /// Returns the values of a chart that has `count` columns.
    pub fn columns(&self, series: &Series, count: usize) -> Vec<Option<Value>> {
        match self.chart_range() {
            Some(range) => self.measurements.trend.columns(series, range, count),
            None => vec![None; count],
        }
    }

    pub fn incident_at_the_cursor(&self) -> Option<&Incident> {
        let time = self.time()?;
        let lately = TimeRange::new(time - INCIDENT_LAG_SECONDS, time);
        let mut incidents = self.measurements.incidents();
        incidents.rfind(|incident| incident.range.overlaps(lately))
    }

    /// Lists when the config was changed, in no order.
    pub fn change_times(&self) -> impl Iterator<Item = f64> {
        let made = self
            .changes
            .entries
            .iter()
            .filter(|entry| entry.took_effect());
        let made = made.map(|entry| entry.time.seconds());
        made.chain(self.other_changes().map(|change| change.time))
    }

    /// Lists the changes that the running schedd was seen to make, but that condor-tune did not.
    pub fn other_changes(&self) -> impl DoubleEndedIterator<Item = &TimedChange> {
        self.measurements.config_changes().filter(|seen| {
            let explains_it = |entry: &HistoryEntry| {
                let delay = entry.time.seconds_until(seen.time);
                let has_the_knob = entry
                    .changes
                    .iter()
                    .any(|made| made.knob.ends_with(&seen.change.knob));
                has_the_knob && (0.0..MAX_SECONDS_TO_SEE_A_CHANGE).contains(&delay)
            };
            !self.changes.entries.iter().any(explains_it)
        })
    }

    /// Returns the config of the time at the cursor.
    pub fn knob_values(&self) -> Option<&KnobValues> {
        match &self.cursor.held {
            Some(_) => Some(&self.moment()?.knob_values),
            None => self.config.shown(),
        }
    }

    /// Lists the findings of `advise` and of `check` together, the most severe first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings = self.findings_with_silenced();
        findings.retain(|finding| !self.settings.is_silenced(finding));
        findings.sort_by_key(|finding| Reverse(finding.severity));
        findings
    }

    /// Lists the rule of each finding that is silenced.
    pub fn silenced_rules(&self) -> Vec<&'static str> {
        let mut findings = self.findings_with_silenced();
        findings.retain(|finding| self.settings.is_silenced(finding));
        findings.iter().map(|finding| finding.rule).collect()
    }

    fn findings_with_silenced(&self) -> Vec<&Finding> {
        let mut findings = Vec::new();
        if let Some(moment) = self.moment() {
            let advice = moment.advice.findings.iter();
            findings.extend(advice.filter(|finding| !self.is_outdated(finding)));
        }
        // The files were checked as they are now, which says nothing about an earlier config.
        if self.cursor.held.is_none() || self.knob_values() == self.config.shown() {
            findings.extend(&self.config.findings);
        }
        findings
    }

    /// Whether a finding would change a value that the last change has just replaced. The schedd
    /// reports the new value only with a later sample.
    fn is_outdated(&self, finding: &Finding) -> bool {
        let (Some(last), Some(time)) = (self.changes.entries.last(), self.time()) else {
            return false;
        };
        let is_fresh = (time - last.time.seconds()).abs() < FRESH_CHANGE_SECONDS;
        let is_now = self.mode == Mode::Live && self.cursor.held.is_none();
        if !is_now || !is_fresh || !last.took_effect() {
            return false;
        }
        finding.remedy.changes.iter().any(|advised| {
            let mut made = last.changes.iter();
            made.any(|made| made.knob == advised.knob && made.from == advised.from)
        })
    }

    /// Sets up a search for the best settings, with the directories that the admin has offered.
    pub fn optimizer(&self) -> Optimizer {
        let places = self
            .measurements
            .latest
            .iter()
            .flat_map(|latest| &latest.metrics.storage);
        let offered = places.filter(|place| place.offered);
        Optimizer {
            fast_dirs: offered.map(|place| place.path.clone()).collect(),
            job_log_dir: self.settings.log_dir.clone(),
            recorded: None,
            thresholds: self.settings.thresholds,
            duration: optimize::DEFAULT_DURATION,
        }
    }

    /// Names keys in place of commands, where those keys work.
    pub fn with_keys(&self, page: Page) -> Page {
        if self.can_change() {
            page.reworded(wording::with_keys)
        } else {
            page
        }
    }

    /// Tells whether a path is on a filesystem in memory. The drawing thread may not touch a
    /// filesystem, so this knows only the paths that are being watched.
    pub fn is_in_memory(&self, path: &Path) -> Option<bool> {
        let watched = &self.measurements.latest.as_ref()?.metrics.storage;
        let nearest = watched
            .iter()
            .filter(|storage| path.starts_with(&storage.path))
            .max_by_key(|storage| storage.path.as_os_str().len())?;
        let volume = nearest.volume.as_ref().ok()?;
        Some(volume.mount.is_in_memory())
    }

    /// Writes a profile's export for this schedd.
    pub fn export_text(&self, profile: &Profile, format: Format) -> String {
        let mut review = self.review_for_export(profile);
        if let Some(queue_path) = &review.unchecked_queue_path
            && let Some(is_in_memory) = self.is_in_memory(queue_path.as_ref())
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
