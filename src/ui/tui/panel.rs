//! The boxes that a screen is made of.

use ratatui::layout::Rect;

use super::action::Action;
use super::model::series::Series;
use crate::ui::report::{Cell, Page};

/// The lines of a panel's top and bottom border.
pub const BORDER_LINES: u16 = 2;
/// The columns of a panel's left and right border, and of the space inside them.
const BORDER_COLUMNS: u16 = 4;

/// Which of the three layouts a window has room for.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum WindowSize {
    Small,
    Medium,
    Large,
}

impl WindowSize {
    /// `body` is the window without the header and the footer.
    pub fn of(body: Rect) -> Self {
        if body.width >= 160 && body.height >= 40 {
            Self::Large
        } else if body.width >= 110 && body.height >= 26 {
            Self::Medium
        } else {
            Self::Small
        }
    }

    /// Returns the width of the gauges and the sparklines in a list.
    pub fn glyph_width(self) -> usize {
        match self {
            Self::Small | Self::Medium => 10,
            Self::Large => 24,
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "a screen has only a few panels")]
pub enum Panel {
    Chart(Series),
    /// Bars beside each other, under a title.
    Bars(&'static str, Vec<Bar>),
    Text(TextPanel),
    List(ListPanel),
}

pub struct Bar {
    /// From 0 to 1.
    pub height: f64,
    /// Stands above the bar.
    pub figure: Cell,
    /// The lines below the bar. The bar has the tone of the last.
    pub labels: [Cell; 2],
}

pub struct TextPanel {
    pub title: String,
    pub page: Page,
    /// Stands at the right of the top border.
    pub note: Option<Cell>,
    pub on_click: Option<Action>,
    /// Whether this is the screen's one text that the page keys scroll.
    pub scrolls: bool,
}

impl TextPanel {
    pub fn new(title: &str, page: Page) -> Self {
        Self {
            title: title.to_owned(),
            page,
            note: None,
            on_click: None,
            scrolls: false,
        }
    }

    /// Makes the screen's one text that can be scrolled.
    pub fn scrolling(title: &str, page: Page) -> Self {
        Self {
            scrolls: true,
            ..Self::new(title, page)
        }
    }

    pub fn leading_to(mut self, action: Action) -> Self {
        self.on_click = Some(action);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.page.elements().is_empty()
    }

    /// Returns the lines that the panel needs, with its border.
    pub fn height(&self, width: u16) -> u16 {
        let lines = self.page.lines(Some(inner_width(width))).len();
        u16::try_from(lines)
            .unwrap_or(u16::MAX)
            .saturating_add(BORDER_LINES)
    }
}

pub struct ListPanel {
    /// The list's position among those of its screen.
    pub index: usize,
    /// The positions and the names in the border: its own, and those of lists that found no room.
    pub names: Vec<(usize, &'static str)>,
    /// A line of titles and a line for each row, or else why there are no rows.
    pub page: Page,
    pub row_count: usize,
    /// The row under the cursor, if the cursor is in this list.
    pub cursor: Option<usize>,
    pub filter: String,
}

/// Returns the columns for text in a panel of this width.
pub fn inner_width(width: u16) -> usize {
    width.saturating_sub(BORDER_COLUMNS).into()
}
