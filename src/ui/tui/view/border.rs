//! The borders of the panels.

use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use crate::ui::report::{Cell, Tone};

/// The two corners, and a space at each side of the title.
const TITLE_DECORATION_WIDTH: usize = 4;

pub fn plain() -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Tone::Faint.style())
        // Otherwise the titles would have the style of the border.
        .title_style(Style::new().fg(Color::Reset).not_dim())
}

pub fn titled(title: &str) -> Block<'static> {
    if title.is_empty() {
        return plain();
    }
    plain().title(Tone::Strong.span(format!(" {title} ")))
}

/// Puts a note to the right of the title, or on the bottom if `width` has no room for both.
pub fn titled_with_note(title: &str, text: Option<&Cell>, width: u16) -> Block<'static> {
    let note = note(text);
    let needed = Line::from(title).width() + note.width() + TITLE_DECORATION_WIDTH;
    if needed > usize::from(width) {
        return titled(title).title_bottom(note);
    }
    titled(title).title(note)
}

/// Colours the border of what has the keys: a dialog, or the list with the cursor.
pub fn focused(block: Block<'static>) -> Block<'static> {
    block.border_style(Style::new().fg(Color::Cyan))
}

/// Makes a title for the right end of a border.
pub fn note(note: Option<&Cell>) -> Line<'static> {
    let span: Option<Span> = note.map(|note| note.tone().span(format!(" {} ", note.text())));
    Line::from_iter(span).right_aligned()
}

/// Returns the part of a panel that is inside its border and a space at each side.
pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}
