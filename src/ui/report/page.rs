//! Text that is laid out only once the width is known. Nothing unprintable gets through it.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::os::text;

const GAP: usize = 2;
const NARROWEST_COLUMN: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

impl Tone {
    /// Only the terminal's own palette, so that light and dark themes both work.
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().add_modifier(Modifier::BOLD),
            Self::Faint => Style::new().add_modifier(Modifier::DIM),
            Self::Good => Style::new().fg(Color::Green),
            Self::Warning => Style::new().fg(Color::Yellow),
            Self::Bad => Style::new().fg(Color::Red),
        }
    }

    pub fn cell(self, text: impl AsRef<str>) -> Cell {
        Cell {
            tone: self,
            text: text::printable(text.as_ref()).into_owned(),
        }
    }

    pub fn span(self, text: impl AsRef<str>) -> Span<'static> {
        Span::styled(self.cell(text).text, self.style())
    }
}

#[derive(Clone, Debug)]
pub struct Cell {
    tone: Tone,
    text: String,
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.cell(text)
    }
}

#[derive(Clone, Debug)]
enum Block {
    /// Later lines are indented by the width of `lead`.
    Paragraph {
        lead: Cell,
        body: Cell,
    },
    Verbatim(Cell),
    Table(Vec<Vec<Cell>>),
}

#[derive(Clone, Debug, Default)]
pub struct Page(Vec<Block>);

impl Page {
    pub fn text(&mut self, body: impl Into<Cell>) -> &mut Self {
        self.item("", body)
    }

    pub fn item(&mut self, lead: impl Into<Cell>, body: impl Into<Cell>) -> &mut Self {
        self.0.push(Block::Paragraph {
            lead: lead.into(),
            body: body.into(),
        });
        self
    }

    /// A line whose spaces matter.
    pub fn verbatim(&mut self, line: impl Into<Cell>) -> &mut Self {
        self.0.push(Block::Verbatim(line.into()));
        self
    }

    pub fn gap(&mut self) -> &mut Self {
        if self.0.is_empty() {
            self
        } else {
            self.verbatim("")
        }
    }

    pub fn heading(&mut self, title: impl AsRef<str>) -> &mut Self {
        self.gap().text(Tone::Strong.cell(title))
    }

    /// One line for each row. Empty `titles` give no title row.
    pub fn table(
        &mut self,
        titles: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> &mut Self {
        let titles = (!titles.is_empty())
            .then(|| titles.iter().map(|title| Tone::Faint.cell(title)).collect());
        self.0
            .push(Block::Table(titles.into_iter().chain(rows).collect()));
        self
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.0.extend(other.0);
        self
    }

    /// Without a width nothing is wrapped or shortened.
    pub fn lines(&self, width: Option<usize>) -> Vec<Line<'static>> {
        let width = width.unwrap_or(usize::MAX).max(NARROWEST_COLUMN);
        let mut lines = Vec::new();
        for block in &self.0 {
            match block {
                Block::Verbatim(cell) => lines.extend(
                    pieces(&cell.text, width)
                        .into_iter()
                        .map(|piece| cell.tone.span(piece).into()),
                ),
                Block::Table(rows) => lines.extend(table(rows, width)),
                Block::Paragraph { lead, body } => {
                    let room = width
                        .saturating_sub(lead.text.width())
                        .max(NARROWEST_COLUMN);
                    let wrapped = text::wrap(&body.text, room)
                        .into_iter()
                        .flat_map(|line| pieces(&line, room));
                    lines.extend(wrapped.enumerate().map(|(number, line)| {
                        let lead = if number == 0 {
                            lead.tone.span(&lead.text)
                        } else {
                            " ".repeat(lead.text.width()).into()
                        };
                        Line::from(vec![lead, body.tone.span(line)])
                    }));
                }
            }
        }
        lines
    }
}

/// Breaks text anywhere, so that none of it is lost off the edge.
fn pieces(text: &str, width: usize) -> Vec<String> {
    let (mut pieces, mut piece, mut used) = (Vec::new(), String::new(), 0);
    for character in text.chars() {
        let needs = character.width().unwrap_or(0);
        if used + needs > width {
            pieces.push(std::mem::take(&mut piece));
            used = 0;
        }
        piece.push(character);
        used += needs;
    }
    pieces.push(piece);
    pieces
}

/// The widest columns give way first.
fn table(rows: &[Vec<Cell>], width: usize) -> Vec<Line<'static>> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.text.width())
            .max()
            .unwrap_or(0)
    };
    let mut widths: Vec<usize> = (0..columns)
        .map(|column| widest(column).min(width))
        .collect();
    for _ in width..widths.iter().sum::<usize>() + GAP * columns.saturating_sub(1) {
        widths
            .iter_mut()
            .filter(|width| **width > NARROWEST_COLUMN)
            .max()
            .into_iter()
            .for_each(|width| *width -= 1);
    }
    let line = |row: &Vec<Cell>| {
        let filled = row
            .iter()
            .rposition(|cell| !cell.text.is_empty())
            .map_or(0, |last| last + 1);
        let spans =
            row.iter()
                .zip(&widths)
                .take(filled)
                .enumerate()
                .map(|(column, (cell, width))| {
                    let text = shorten(&cell.text, *width);
                    let padding = if column + 1 < filled {
                        (width + GAP).saturating_sub(text.width())
                    } else {
                        0
                    };
                    cell.tone.span(text + &" ".repeat(padding))
                });
        Line::from_iter(spans)
    };
    rows.iter().map(line).collect()
}

/// A path keeps its end, and anything else its start.
fn shorten(text: &str, width: usize) -> String {
    let fit = |text: &str| pieces(text, width.saturating_sub(1)).swap_remove(0);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    match text.starts_with('/') {
        _ if text.width() <= width => text.to_owned(),
        true => format!("…{}", reversed(&fit(&reversed(text)))),
        false => format!("{}…", fit(text)),
    }
}

#[cfg(test)]
impl Page {
    pub fn plain(&self, width: usize) -> String {
        self.lines(Some(width))
            .iter()
            .map(|line| format!("{line}\n"))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_the_width_and_lets_no_escape_through() {
        let mut page = Page::default();
        page.item("- ", "one two three four\x1b[2J five six").table(
            &[],
            [vec!["/a/very/long/path/to/file".into(), "12%".into()]],
        );
        assert_eq!(
            page.plain(20),
            "- one two three\n  four\\u{1b}[2J five\n  six\n…g/path/to/file  12%\n"
        );
    }
}
