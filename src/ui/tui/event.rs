//! What comes into the dashboard, and what it asks for in return.

use std::path::PathBuf;

use crossterm::event::{KeyEvent, MouseEvent};

use crate::diagnose::finding::Finding;
use crate::htcondor::config::KnobValues;
use crate::htcondor::{Counters, Values};
use crate::measure::fleet::Member;
use crate::measure::sample::Sample;
use crate::os::host::Fact;
use crate::tune::change::{Changer, Entry, Intent, Plan, Scratch};
use crate::tune::profile::Profile;
use crate::ui::report::Page;

pub enum Event {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Redraw,
    Quit,
    /// From the visit with this number to another host's schedd.
    Visited(usize, Box<Event>),
    /// There is no schedd to show, for this reason.
    Unavailable(String),
    /// Only the files are read, so no samples will come.
    Offline,
    /// Changes can be made. A scratch copy lives as long as the dashboard holds it.
    Ready(Box<Changer>, Option<Box<Scratch>>),
    /// The files as they are now, with what `check` finds in them.
    Config(KnobValues, Vec<Finding>),
    ConfigUnreadable(String),
    Running(Values),
    /// What a recording's samples were taken under.
    Recorded(KnobValues),
    Earlier(Vec<Counters>),
    Sample(Box<Sample>),
    /// The samples that follow do not continue those before.
    Rewind,
    Playhead(Playhead),
    History(Vec<Entry>),
    /// With a sentence for each file that does not load.
    Profiles(Vec<Profile>, Vec<String>),
    Fleet(Fact<Vec<Member>>),
    /// The step that a task is at, and the part of it that is done.
    Progress(String, Option<f64>),
    Planned(Box<Plan>),
    Tried(Proposal, Page),
    Finished(Ending, Page),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Changed,
    Unconfirmed,
    Failed,
    /// With a title.
    Other(&'static str),
}

/// Values to set, and lines to take out of the managed file.
#[derive(Clone, Default)]
pub struct Proposal {
    pub profile: Profile,
    pub unset: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Playhead {
    pub elapsed: f64,
    pub length: f64,
    pub paused: bool,
}

pub enum Effect {
    Quit,
    StartDemo,
    /// The schedd of this name, read-only.
    Visit(String),
    Return,
    Steer(Steer),
    Work(Task),
    Cancel,
}

/// For the source of samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Steer {
    TogglePause,
    /// By this many seconds.
    Seek(f64),
    Probe,
    /// Something has happened that is worth a sample now.
    Refresh,
}

pub enum Task {
    Plan(Intent),
    /// With its risk and its restart accepted.
    Commit(Box<Plan>),
    Try(Proposal, Option<PathBuf>),
    Export {
        /// The config lines in it.
        lines: std::collections::BTreeMap<String, String>,
        file_name: String,
        text: String,
    },
    SaveProfile(Profile),
    MeasureSpool,
    SurveyFleet,
}

impl Proposal {
    pub fn intent(self) -> Intent {
        Intent::Apply {
            profile: self.profile,
            unset: self.unset,
            replace: false,
        }
    }
}
