//! What comes into the dashboard, and what it asks for in return.

use crossterm::event::KeyEvent;

use crate::{
    change::{Changer, Entry, Intent, Plan, Scratch},
    condor::{Counters, Values},
    config::Settings,
    finding::Finding,
    knob::Risk,
    report::Page,
    sample::Sample,
};

pub enum Event {
    Key(KeyEvent),
    Redraw,
    Quit,
    /// There is no schedd to show, for this reason.
    Unavailable(String),
    /// Only the files are read, so no samples will come.
    Offline,
    /// Changes can be made. A scratch copy lives as long as the dashboard holds it.
    Ready(Box<Changer>, Option<Box<Scratch>>),
    /// The files as they are now, with what `check` finds in them.
    Config(Settings, Vec<Finding>),
    ConfigUnreadable(String),
    Running(Values),
    /// What a recording's samples were taken under.
    Recorded(Settings),
    Earlier(Vec<Counters>),
    Sample(Box<Sample>),
    /// The samples that follow do not continue those before.
    Rewind,
    Playhead(Playhead),
    History(Vec<Entry>),
    Planned(Box<Plan>),
    /// A task has ended, with this title and page to show.
    Finished(&'static str, Page),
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
    Steer(Steer),
    Work(Task),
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
    Commit(Box<Plan>, Risk),
    Save { name: String, text: String },
    MeasureSpool,
}
