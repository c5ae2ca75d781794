//! Text that is laid out only once the width is known.

use ratatui::text::Line;

use super::cell::{Cell, Tone};
use super::layout;

/// Paragraphs and tables, for a command to print or the dashboard to draw.
#[derive(Clone, Debug, Default)]
pub struct Page(Vec<PageElement>);

/// One of the things that follow each other down a page.
#[derive(Clone, Debug)]
pub enum PageElement {
    Paragraph {
        lead: Cell,
        body: Cell,
    },
    Verbatim(Cell),
    Table {
        titles: Vec<Cell>,
        rows: Vec<Vec<Cell>>,
    },
}

impl Page {
    /// Makes a page of one paragraph.
    pub fn from_text(body: impl Into<Cell>) -> Self {
        let mut page = Self::default();
        page.text(body);
        page
    }

    /// Makes a page of one table, as [`Page::table`] adds it.
    pub fn from_table(titles: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        let mut page = Self::default();
        page.table(titles, rows);
        page
    }

    /// Adds a paragraph.
    pub fn text(&mut self, body: impl Into<Cell>) -> &mut Self {
        self.item("", body)
    }

    /// Adds a paragraph that starts with `lead`. Its later lines are indented by the lead's width.
    pub fn item(&mut self, lead: impl Into<Cell>, body: impl Into<Cell>) -> &mut Self {
        self.0.push(PageElement::Paragraph {
            lead: lead.into(),
            body: body.into(),
        });
        self
    }

    /// Adds a line whose spaces matter.
    pub fn verbatim(&mut self, line: impl Into<Cell>) -> &mut Self {
        self.0.push(PageElement::Verbatim(line.into()));
        self
    }

    /// Adds a blank line, except at the top of the page.
    pub fn gap(&mut self) -> &mut Self {
        if !self.0.is_empty() {
            self.verbatim("");
        }
        self
    }

    /// Adds a title in bold, after a blank line.
    pub fn heading(&mut self, title: impl AsRef<str>) -> &mut Self {
        self.gap().text(Tone::Strong.cell(title))
    }

    /// Adds a table with one line for each row. With no `titles` it has no title line.
    pub fn table(
        &mut self,
        titles: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> &mut Self {
        self.0.push(PageElement::Table {
            titles: titles.iter().map(|title| Tone::Faint.cell(title)).collect(),
            rows: rows.into_iter().collect(),
        });
        self
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.0.extend(other.0);
        self
    }

    /// Passes the text of each paragraph through `reword`.
    pub fn reworded(mut self, reword: impl Fn(&str) -> String) -> Self {
        for element in &mut self.0 {
            if let PageElement::Paragraph { body, .. } = element {
                body.text = reword(&body.text);
            }
        }
        self
    }

    pub fn elements(&self) -> &[PageElement] {
        &self.0
    }

    /// Lays the page out. Without a width nothing is wrapped or shortened.
    pub fn lines(&self, width: Option<usize>) -> Vec<Line<'static>> {
        let width = width.unwrap_or(usize::MAX).max(layout::MIN_WIDTH);
        self.0
            .iter()
            .flat_map(|element| match element {
                PageElement::Paragraph { lead, body } => layout::paragraph(lead, body, width),
                PageElement::Verbatim(line) => layout::verbatim(line, width),
                PageElement::Table { titles, rows } => layout::table(titles, rows, width),
            })
            .collect()
    }
}

#[cfg(test)]
impl Page {
    /// Lays the page out as text without styles.
    pub fn plain(&self, width: usize) -> String {
        self.lines(Some(width))
            .iter()
            .map(|line| line.to_string() + "\n")
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_the_width_and_lets_no_escape_through() {
        let mut page = Page::default();
        page.item("- ", "one two three four\x1b[2J five six");
        page.table(
            &[],
            [vec!["/a/very/long/path/to/file".into(), "12%".into()]],
        );
        assert_eq!(
            page.plain(20),
            "- one two three\n  four\\u{1b}[2J five\n  six\n…g/path/to/file  12%\n"
        );
    }

    #[test]
    fn a_table_uses_the_longest_wording_that_fits() {
        let wordings = Cell::from("the longest wording")
            .or_shorter("a shorter one")
            .or_shorter("\x1b");
        let page = Page::from_table(&[], [vec!["name".into(), wordings]]);
        assert_eq!(page.plain(25), "name  the longest wording\n");
        assert_eq!(page.plain(24), "name  a shorter one\n");
        assert_eq!(page.plain(18), "name  \\u{1b}\n");
    }
}
