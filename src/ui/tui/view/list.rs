//! The list at the top of a screen, with its cursor.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Modifier;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::text::{lines_in, padded, top_border};
use crate::ui::report::{Page, Tone};
use crate::ui::tui::app::App;

const DEFAULT_MAX_HEIGHT_PERCENT: usize = 60;

/// The rows that the cursor moves through.
pub struct SelectableList {
    /// A table, which has exactly one line for each row.
    pub table: Page,
    /// The table's first line has its titles, and is not a row.
    pub has_titles: bool,
    /// The most of the screen's height that the list may take.
    pub max_height_percent: usize,
}

impl SelectableList {
    pub fn new(table: Page) -> Self {
        Self {
            table,
            has_titles: false,
            max_height_percent: DEFAULT_MAX_HEIGHT_PERCENT,
        }
    }

    /// Returns the lines that the list takes of `body`, with its border. It takes no more than it
    /// needs.
    pub fn height(&self, body: Rect) -> u16 {
        let needed = lines_in(&self.table, body).len() + 1;
        let allowed = usize::from(body.height) * self.max_height_percent / 100;
        needed.min(allowed) as u16
    }

    pub fn draw(&self, frame: &mut Frame, app: &App, area: Rect) {
        let mut rows = lines_in(&self.table, area);
        if self.has_titles && !rows.is_empty() {
            let titles = Paragraph::new(rows.remove(0));
            frame.render_widget(titles, padded(top_border().inner(area)));
        }

        let selected = app.selected_row();
        let counter = counter(selected, rows.len(), &app.search);
        frame.render_widget(top_border().title(counter), area);

        for (index, row) in rows.iter_mut().enumerate() {
            if index == selected {
                row.spans.insert(0, ">".into());
                row.style = row.style.add_modifier(Modifier::REVERSED);
            } else {
                row.spans.insert(0, " ".into());
            }
        }
        let rows_area = self.rows_area(area);
        let first = first_visible_row(app, rows_area).min(rows.len());
        frame.render_widget(Paragraph::new(rows.split_off(first)), rows_area);
    }

    /// Returns the row that is drawn at `position`.
    pub fn row_at(&self, app: &App, area: Rect, position: Position) -> Option<usize> {
        let rows_area = self.rows_area(area);
        if !rows_area.contains(position) {
            return None;
        }
        Some(first_visible_row(app, rows_area) + usize::from(position.y - rows_area.y))
    }

    /// Returns the part of `area` below the border and the titles.
    fn rows_area(&self, area: Rect) -> Rect {
        let lines_above = if self.has_titles { 2 } else { 1 };
        let [_, rows] =
            Layout::vertical([Constraint::Length(lines_above), Constraint::Fill(1)]).areas(area);
        rows
    }
}

/// Scrolls the list so that the cursor is in the middle, where the list is long enough.
fn first_visible_row(app: &App, rows_area: Rect) -> usize {
    let height = usize::from(rows_area.height);
    let centred = app.selected_row().saturating_sub(height / 2);
    let last_page = app.row_count().unwrap_or(0).saturating_sub(height);
    centred.min(last_page)
}

/// Says where the cursor is, as in `2 of 5 with "fsync"`.
fn counter(selected: usize, row_count: usize, search: &str) -> Line<'static> {
    let number = (selected + 1).min(row_count);
    let text = if search.is_empty() {
        format!(" {number} of {row_count} ")
    } else {
        format!(" {number} of {row_count} with \"{search}\" ")
    };
    Line::from(Tone::Faint.span(text)).right_aligned()
}
