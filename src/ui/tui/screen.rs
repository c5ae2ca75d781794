//! The screens, and the state that belongs to only one of them.

use strum::VariantArray;

use crate::measure::fleet::FleetSchedd;
use crate::measure::metrics::Period;
use crate::os::host::Fact;
use crate::tune::change::HistoryEntry;
use crate::tune::profile::Profile;

/// The screens, in the order of their tabs and digit keys. A tab shows the variant's name.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, VariantArray)]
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
    Jobs,
}

impl Screen {
    /// Returns the screen's digit key. As on a keyboard, 0 comes after 9.
    pub fn digit(self) -> u32 {
        (self as u32 + 1) % 10
    }

    pub fn with_digit(digit: u32) -> Option<Self> {
        Self::VARIANTS
            .iter()
            .copied()
            .find(|screen| screen.digit() == digit)
    }

    /// Returns the screen to the right. After the last comes the first.
    pub fn next(self) -> Self {
        Self::VARIANTS[(self as usize + 1) % Self::VARIANTS.len()]
    }

    /// Returns the screen to the left. Before the first comes the last.
    pub fn previous(self) -> Self {
        let count = Self::VARIANTS.len();
        Self::VARIANTS[(self as usize + count - 1) % count]
    }
}

/// The state of each screen that has any. It is kept while another screen is open.
#[derive(Default)]
pub struct ScreenStates {
    pub config: ConfigScreen,
    pub advice: AdviceScreen,
    pub profiles: ProfilesScreen,
    pub fleet: FleetScreen,
    pub metrics: MetricsScreen,
    pub history: HistoryScreen,
}

impl ScreenStates {
    /// Returns the row that a screen's cursor was put on. Its list may have become shorter since.
    pub fn cursor(&self, screen: Screen) -> usize {
        match screen {
            Screen::Config => self.config.cursor,
            Screen::Advice => self.advice.cursor,
            Screen::Profiles => self.profiles.cursor,
            Screen::Fleet => self.fleet.cursor,
            Screen::Metrics => self.metrics.cursor,
            Screen::Overview | Screen::Waits | Screen::Storage | Screen::History | Screen::Jobs => {
                0
            }
        }
    }

    /// Puts a screen's cursor on a row, if the screen has a list.
    pub fn set_cursor(&mut self, screen: Screen, row: usize) {
        match screen {
            Screen::Config => self.config.cursor = row,
            Screen::Advice => self.advice.cursor = row,
            Screen::Profiles => self.profiles.cursor = row,
            Screen::Fleet => self.fleet.cursor = row,
            Screen::Metrics => self.metrics.cursor = row,
            Screen::Overview | Screen::Waits | Screen::Storage | Screen::History | Screen::Jobs => {
            }
        }
    }
}

/// The state of the Config screen.
#[derive(Default)]
pub struct ConfigScreen {
    pub cursor: usize,
}

/// The state of the Advice screen.
#[derive(Default)]
pub struct AdviceScreen {
    pub cursor: usize,
    /// Which of the selected finding's options is selected. It wraps around their number.
    pub option: usize,
}

/// The state of the Profiles screen.
pub struct ProfilesScreen {
    pub cursor: usize,
    pub list: Vec<Profile>,
    /// A message for each file of the profiles directory that does not load.
    pub load_errors: Vec<String>,
    /// The names of the profiles that are shown side by side.
    pub compared: Vec<String>,
}

impl Default for ProfilesScreen {
    /// Lists the presets, until the worker has read the site's own profiles.
    fn default() -> Self {
        Self {
            cursor: 0,
            list: Profile::presets(),
            load_errors: Vec::new(),
            compared: Vec::new(),
        }
    }
}

impl ProfilesScreen {
    /// Adds a profile to the comparison, or takes it out again.
    pub fn toggle_compared(&mut self, name: String) {
        if let Some(position) = self.compared.iter().position(|other| *other == name) {
            self.compared.remove(position);
        } else {
            self.compared.push(name);
        }
    }
}

/// The state of the Fleet screen.
#[derive(Default)]
pub struct FleetScreen {
    pub cursor: usize,
    /// The pool's last answer. It is `None` until there has been one.
    pub members: Option<Fact<Vec<FleetSchedd>>>,
    pub is_asking: bool,
    /// When the pool was last asked, on the samples' clock.
    pub asked_at: f64,
}

/// The state of the Metrics screen.
#[derive(Default)]
pub struct MetricsScreen {
    pub cursor: usize,
}

/// The state of the History screen.
#[derive(Default)]
pub struct HistoryScreen {
    /// The changes that condor-tune has made, the oldest first.
    pub changes: Vec<HistoryEntry>,
    /// Why the changes cannot be read just now.
    pub error: Option<String>,
    /// The figures that the schedd recorded about itself before the dashboard opened.
    pub earlier: Vec<Period>,
}
