//! What keys and clicks can ask for, and the places that they can lead to.

use crossterm::event::KeyCode;
use strum::VariantArray;

use super::model::series::Series;
use crate::measure::sample::Cause;
use crate::tune::profile::{Profile, ProfileEdit};

/// The screens that have a digit key, in the order of their digits. A tab shows the variant's name.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, VariantArray)]
pub enum Tab {
    Overview,
    Time,
    Jobs,
    Storage,
    Config,
    Tune,
    History,
    Fleet,
}

impl Tab {
    pub fn digit(self) -> char {
        char::from(b'1' + self as u8)
    }

    /// Returns the tab that is `steps` to the right. After the last comes the first.
    pub fn moved(self, steps: isize) -> Self {
        let count = Self::VARIANTS.len();
        Self::VARIANTS[(self as usize + count).saturating_add_signed(steps) % count]
    }
}

/// A screen that opens from a row or a panel, and that escape closes.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Waits(Scope),
    Chart(Series),
    /// The knobs of the site's own profile of this name.
    Profile(String),
}

/// Which of the schedd's waits a screen is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// All of them, at the time of an incident.
    Incident,
    Cause(Cause),
    User(String),
    Mount(String),
}

/// What a value that is typed for a knob is for.
#[derive(Clone, Debug, PartialEq)]
pub enum EditTarget {
    /// It is staged, together with the values of this profile.
    Stage(Profile),
    /// It is saved in the site's own profile of this name.
    Profile(String),
}

/// What a line of text is asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Time,
    NameToSave(Profile),
    /// A new name for the site's own profile of this name.
    NewName(String),
    Description(String),
}

/// What a key or a click asks for. `App::perform` carries it out.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Show(Tab),
    /// Show a tab, with the cursor in its list of this name.
    ShowList(Tab, &'static str),
    Open(Place),
    /// End the filter, or else close the screen that was opened last.
    Back,
    /// Go on by this many lists, and past a screen's last list to the next screen.
    NextList(isize),
    /// Put the cursor in a list, and on a row if one is given.
    Select {
        list: usize,
        row: Option<usize>,
    },
    /// Move down by this many rows, or up if they are negative.
    MoveCursor(isize),
    /// Scroll down by this many lines, or up if they are negative.
    Scroll(isize),
    Filter,
    SortByNextColumn,
    ReverseOrder,
    Help,
    /// Quit, but ask first if something is staged.
    Quit,

    StartDemo,
    TogglePause,
    /// Move the time cursor forward by this many steps, or back if they are negative.
    Step(f64),
    ZoomOut(isize),
    /// Put the time cursor at this time, and then open a screen if one is given.
    GoTo(f64, Option<Place>),
    GoToNow,
    /// Ask for a line of text, which starts out as given.
    Ask(Question, String),

    Probe,
    MeasureSpool,
    RefreshFleet,
    /// Open the pool's schedd of this name.
    StartVisit(String),
    EndVisit,

    /// Ask for a knob's value, which starts out as `value`.
    EditKnob {
        name: String,
        value: String,
        target: EditTarget,
    },
    ResetKnob(String),
    ToggleStaged(Profile),
    ToggleCompared(String),
    ShowStaged,
    UnstageAll,
    EditProfile(String, ProfileEdit),

    Apply,
    Rollback,
    Recover,
    Trial,
    Optimize,
    Export,
    SaveProfile,
    /// Compare the time before the change of this id with the time after it.
    MeasureGain(u64),
    Report(ReportSubject),

    NextFormat,
    /// Go ahead with what the dialog asks.
    Accept,
    Close,
}

/// What a report is written about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReportSubject {
    /// The incident that started at this time.
    Incident(f64),
    Change(u64),
    /// The time that the charts show.
    Period,
}

/// Keys that belong together, with their actions and their words.
#[derive(Clone)]
pub struct Binding {
    /// A click on the footer does the first of these actions.
    pub keys: Vec<(KeyCode, Action)>,
    /// The keys as the footer and the help name them.
    pub label: String,
    /// A word or two for the footer. With `None` the footer leaves the binding out.
    pub footer: Option<&'static str>,
    /// A line of up to 60 characters for the help. Dialogs have no help, and leave it empty.
    pub help: &'static str,
}

impl Binding {
    pub fn new(label: &str, keys: impl Into<Vec<(KeyCode, Action)>>) -> Self {
        Self {
            keys: keys.into(),
            label: label.to_owned(),
            footer: None,
            help: "",
        }
    }

    /// Binds one letter or sign.
    pub fn key(character: char, action: Action) -> Self {
        Self::new(&character.to_string(), [(KeyCode::Char(character), action)])
    }

    pub fn enter(action: Action) -> Self {
        Self::new("enter", [(KeyCode::Enter, action)])
    }

    pub fn footer(mut self, words: &'static str) -> Self {
        self.footer = Some(words);
        self
    }

    pub fn help(mut self, line: &'static str) -> Self {
        self.help = line;
        self
    }
}
