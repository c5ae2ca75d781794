//! The state of the dashboard for one schedd: what it knows, and what is open.

use ratatui::layout::{Constraint, Layout, Rect};

use super::dialog::Dialog;
use super::event::SideEffect;
use super::model::{Model, Proposal};
use super::navigation::{Navigation, Scene};
use crate::os::clock::TimeRange;
use crate::tune::change::ScratchSite;

/// The parts of the terminal, from the top to the bottom.
pub struct Regions {
    pub header: Rect,
    pub tabs: Rect,
    pub strip: Rect,
    pub body: Rect,
    pub footer: Rect,
}

impl Regions {
    pub fn of(terminal: Rect) -> Self {
        let line = Constraint::Length(1);
        let [header, tabs, strip, body, footer] =
            Layout::vertical([line, line, line, Constraint::Fill(1), line]).areas(terminal);
        Self {
            header,
            tabs,
            strip,
            body,
            footer,
        }
    }
}

pub struct App {
    pub model: Model,
    pub navigation: Navigation,
    pub dialog: Option<Dialog>,
    /// The lines by which the dialog is scrolled, or the screen's text if no dialog is open.
    pub scroll: usize,
    /// The terminal's size at the last drawing.
    pub size: Rect,

    /// What the current event has called for so far.
    pub effects: Vec<SideEffect>,
    /// The time whose recorded points were last asked for.
    pub loaded_range: Option<TimeRange>,
    /// The last plan was made from what is staged, which is emptied if that change succeeds.
    pub is_applying_staged: bool,
    /// The demo's copy of the config, which is removed when this is dropped.
    pub scratch: Option<Box<ScratchSite>>,
}

impl App {
    pub fn new(model: Model) -> Self {
        Self {
            model,
            navigation: Navigation::default(),
            dialog: None,
            scroll: 0,
            size: Rect::default(),
            effects: Vec::new(),
            loaded_range: None,
            is_applying_staged: false,
            scratch: None,
        }
    }

    pub fn body(&self) -> Rect {
        Regions::of(self.size).body
    }

    pub fn scene(&self) -> Scene {
        self.navigation.top().scene(&self.model, self.body())
    }

    /// Returns what the keys act on: all that is staged, or else what `scene` has selected.
    pub fn proposal(&self, scene: &Scene) -> Option<Proposal> {
        if self.model.staged.is_empty() {
            scene.profile.clone().map(Proposal::from)
        } else {
            Some(self.model.staged.merged())
        }
    }

    pub fn open_dialog(&mut self, dialog: Dialog) {
        self.dialog = Some(dialog);
        self.scroll = 0;
    }
}
