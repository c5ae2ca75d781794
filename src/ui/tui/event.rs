//! What comes into the dashboard, and what it asks other threads to do in return.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crossterm::event::{KeyEvent, MouseEvent};

use super::charts::Charts;
use super::proposal::Proposal;
use crate::diagnose::finding::Finding;
use crate::diagnose::incident::{Incident, Summary};
use crate::htcondor::config::KnobValues;
use crate::htcondor::{Counters, ExpandedValues};
use crate::measure::fleet::FleetSchedd;
use crate::measure::sample::Sample;
use crate::os::host::Fact;
use crate::tune::change::{Changer, HistoryEntry, Intent, Plan, ScratchSite};
use crate::tune::profile::Profile;
use crate::ui::report::Page;

/// Something that has happened, as the terminal, the feed or the worker reports it.
pub enum Event {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    /// Nothing changes but the terminal, for example its size.
    Redraw,
    Quit,

    /// An event of the visit with this number to another host's schedd.
    FromVisit(usize, Box<Event>),
    /// There is no schedd to show, for this reason.
    NoSchedd(String),
    /// Only the files are read, so no samples will come.
    Offline,
    /// Changes can be made now. A scratch copy lives as long as the dashboard holds it.
    Ready(Box<Changer>, Option<Box<ScratchSite>>),

    /// The config files as they are now, with what `check` finds in them.
    Config(KnobValues, Vec<Finding>),
    ConfigUnreadable(String),
    /// The values that the running schedd has reported so far.
    RunningValues(ExpandedValues),
    /// The config under which the next samples of a recording were taken.
    RecordedConfig(KnobValues),

    /// What the schedd recorded about itself before the first sample.
    EarlierCounters(Vec<Counters>),
    /// The charts and the verdicts of the time before the first sample, from the store.
    Past(Box<Charts>, Vec<Summary>),
    /// The incidents of the whole recording that is replayed.
    RecordedIncidents(Vec<Incident>),
    Sample(Box<Sample>),
    /// A replay has jumped, so the next samples do not continue those before.
    Jumped,
    ReplayPosition(ReplayPosition),

    History(Vec<HistoryEntry>),
    /// Why the history of changes cannot be read.
    HistoryUnreadable(String),
    /// The profiles, and a message for each file that does not load.
    Profiles(Vec<Profile>, Vec<String>),
    Fleet(Fact<Vec<FleetSchedd>>),

    /// The step that a task is at, and the part of that step that is done.
    Progress(String, Option<f64>),
    Planned(Box<Plan>),
    TrialFinished(Proposal, Page),
    TaskFinished(TaskOutcome, Page),
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskOutcome {
    /// The config was changed, and all is well.
    Changed,
    /// A change was written or begun, and needs the admin's attention.
    Unconfirmed,
    Failed,
    /// Anything else, with the title for its message.
    Other(&'static str),
}

impl TaskOutcome {
    pub fn title(self) -> &'static str {
        match self {
            Self::Changed => "Done",
            Self::Unconfirmed => "Not confirmed",
            Self::Failed => "Not done",
            Self::Other(title) => title,
        }
    }
}

/// Where a replay is in its recording.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReplayPosition {
    /// The time of the sample that is shown.
    pub time: f64,
    pub is_paused: bool,
}

/// What an event calls for, beyond a change of the state.
pub enum SideEffect {
    Quit,
    StartDemo,
    /// Open the schedd of this name, read-only.
    StartVisit(String),
    EndVisit,
    TellFeed(FeedCommand),
    StartTask(Task),
    CancelTask,
}

/// A command for the thread that brings the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FeedCommand {
    /// Pause or resume a replay.
    TogglePause,
    /// Move a replay forward by this many seconds, or back if they are negative.
    Seek(f64),
    /// Time some submits.
    Probe,
    /// Ask the schedd again now, since something has changed.
    Refresh,
}

/// Work that can take long or hang, and so is done by the worker.
pub enum Task {
    Plan(Intent),
    /// Carry out a plan. The admin has accepted all that it shows.
    Commit(Box<Plan>),
    Trial {
        proposal: Proposal,
        job_log_dir: Option<PathBuf>,
    },
    Export(ExportFile),
    SaveProfile(Profile),
    MeasureSpool,
    SurveyFleet,
}

/// An export that is ready to be written.
pub struct ExportFile {
    pub file_name: String,
    pub text: String,
    /// The knobs that `text` sets.
    pub values: BTreeMap<String, String>,
}
