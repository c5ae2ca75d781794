//! Styled pieces of text, which pages are made of. Nothing unprintable gets into one.

use std::collections::VecDeque;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use crate::os::text;

/// What a piece of text means to the reader, which decides its colour and weight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    /// Stands out without being good or bad, as a key or a gauge does.
    Accent,
    Good,
    Warning,
    Bad,
}

impl Tone {
    /// Returns the tone's style. It uses only the terminal's own palette, so that light and dark
    /// themes both work.
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().add_modifier(Modifier::BOLD),
            Self::Faint => Style::new().add_modifier(Modifier::DIM),
            Self::Accent => Style::new().fg(Color::Cyan),
            Self::Good => Style::new().fg(Color::Green),
            Self::Warning => Style::new().fg(Color::Yellow),
            Self::Bad => Style::new().fg(Color::Red),
        }
    }

    /// Makes a piece of a page, with unprintable characters escaped.
    pub fn cell(self, text: impl AsRef<str>) -> Cell {
        Cell {
            tone: self,
            text: text::printable(text.as_ref()).into_owned(),
            shorter_texts: VecDeque::new(),
        }
    }

    /// Makes a piece of a line that is drawn directly, with unprintable characters escaped.
    pub fn span(self, text: impl AsRef<str>) -> Span<'static> {
        Span::styled(self.cell(text).text, self.style())
    }
}

/// A piece of printable text in one tone: a cell of a table, or a part of a paragraph.
#[derive(Clone, Debug)]
pub struct Cell {
    pub(super) tone: Tone,
    pub(super) text: String,
    /// What can stand in for `text`, from the longest to the shortest.
    shorter_texts: VecDeque<String>,
}

impl Cell {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn tone(&self) -> Tone {
        self.tone
    }

    /// Adds a shorter wording, for a table that is too wide. Call it again for a still shorter one.
    pub fn or_shorter(mut self, shorter: impl AsRef<str>) -> Self {
        let shorter = text::printable(shorter.as_ref()).into_owned();
        self.shorter_texts.push_back(shorter);
        self
    }

    pub(super) fn has_shorter_text(&self) -> bool {
        !self.shorter_texts.is_empty()
    }

    /// Switches to the next shorter wording, if there is one.
    pub(super) fn use_shorter_text(&mut self) {
        if let Some(shorter) = self.shorter_texts.pop_front() {
            self.text = shorter;
        }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.cell(text)
    }
}
