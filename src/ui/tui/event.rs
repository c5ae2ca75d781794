//! What comes into the dashboard, and what it asks other threads to do in return.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crossterm::event::{KeyEvent, MouseEvent};

use super::model::measurements::Past;
use super::model::trend::Points;
use super::model::{Proposal, ReplayPosition};
use crate::diagnose::finding::Finding;
use crate::diagnose::incident::Incident;
use crate::htcondor::config::KnobValues;
use crate::htcondor::{Counters, ExpandedValues};
use crate::measure::fleet::FleetSchedd;
use crate::measure::sample::Sample;
use crate::measure::sample::recording::RecordedSample;
use crate::os::clock::TimeRange;
use crate::os::host::Fact;
use crate::tune::change::{Changer, HistoryEntry, Intent, Plan, ScratchSite};
use crate::tune::optimize::{Ladder, Optimizer};
use crate::tune::profile::{Profile, ProfileEdit};
use crate::tune::trial::TrialResults;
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
    /// The time that the store or the recording covers. It is known long before its incidents are.
    RecordedSpan(TimeRange),
    /// What the store or the recording tells about all of its time.
    Past(Past),
    /// The recorded points that were asked for.
    Points(Points),
    /// The samples that lead up to the time that was asked for, or why they cannot be read.
    Samples(f64, Fact<Vec<RecordedSample>>),
    Sample(Box<Sample>),
    /// What there is to show until the first whole sample.
    FirstAnswer(Box<Sample>),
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
    TrialFinished(Box<Proposal>, Box<TrialResults>),
    SearchFinished(Box<Ladder>),
    /// The figures from before and after the change of this id.
    GainMeasured(u64, Page),
    TaskFinished(TaskOutcome, Page),
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskOutcome {
    /// The config was changed, and all is well. The history has the change under this id.
    Changed(Option<u64>),
    /// A change was written or begun, and needs the admin's attention.
    Unconfirmed,
    Failed,
    /// Anything else, with the title for its message.
    Other(&'static str),
}

impl TaskOutcome {
    pub fn title(self) -> &'static str {
        match self {
            Self::Changed(_) => "Done",
            Self::Unconfirmed => "Not confirmed",
            Self::Failed => "Not done",
            Self::Other(title) => title,
        }
    }
}

/// What an event calls for, beyond a change of the state.
pub enum SideEffect {
    Quit,
    StartDemo,
    /// Open the schedd of this name, read-only.
    StartVisit(String),
    EndVisit,
    TellFeed(FeedCommand),
    AskArchive(ArchiveRequest),
    StartTask(Task),
    CancelTask,
}

/// A command for the thread that brings the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FeedCommand {
    /// Pause or resume a replay.
    TogglePause,
    /// Pause a replay, and move it forward by this many seconds, or back if they are negative.
    Seek(f64),
    /// Pause a replay at this time.
    GoTo(f64),
    /// Time some submits.
    Probe,
    /// Ask the schedd again now, since something has changed.
    Refresh,
}

/// What the thread that reads the store or the recording is asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArchiveRequest {
    Points(TimeRange),
    /// The samples that lead up to this time.
    Samples(f64),
}

/// Work that can take long or hang, and so is done by the worker.
pub enum Task {
    Plan(Intent),
    /// Carry out a plan, for this reason. The admin has accepted all that it shows.
    Commit(Box<Plan>, Option<String>),
    Trial {
        proposal: Proposal,
        job_log_dir: Option<PathBuf>,
    },
    Optimize(Box<Optimizer>),
    /// The samples here and in a report are the dashboard's own, for when there is no store.
    MeasureGain(u64, Vec<RecordedSample>),
    Report(Report, Vec<RecordedSample>),
    Export(ExportFile),
    SaveProfile(Profile),
    EditProfile(String, ProfileEdit),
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

/// What a report is about.
pub enum Report {
    Incident(Box<Incident>),
    Change(u64),
    /// A stretch of time, with its incidents.
    Period(TimeRange, Vec<Incident>),
}
