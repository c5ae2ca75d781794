//! The lists of the screens: their rows, and how they are sorted, filtered and moved through.

use std::cmp::{Ordering, Reverse};
use std::fmt::Display;

use super::action::Binding;
use super::model::series::Series;
use crate::tune::profile::Profile;
use crate::ui::report::{Cell, Page};

/// Figures are aligned to the right in this width.
const FIGURE_WIDTH: usize = 7;

/// What a row or a screen shows in detail, and what can be done with it.
#[derive(Default)]
pub struct Selection {
    pub detail: Page,
    pub keys: Vec<Binding>,
    /// The change that is applied, tried or exported if nothing is staged.
    pub profile: Option<Profile>,
    /// What is charted above the lists, and can be made to fill the screen.
    pub series: Option<Series>,
}

impl From<Page> for Selection {
    fn from(detail: Page) -> Self {
        Self {
            detail,
            ..Self::default()
        }
    }
}

/// One cell of a row, with the number that it is sorted by if it has one.
pub struct Field {
    cell: Cell,
    number: Option<f64>,
}

impl Field {
    pub fn sorted_by(cell: impl Into<Cell>, number: impl Into<Option<f64>>) -> Self {
        Self {
            cell: cell.into(),
            // What is not known sorts below every number.
            number: Some(number.into().unwrap_or(f64::NEG_INFINITY)),
        }
    }

    /// Makes a field whose text is aligned to the right.
    pub fn figure(cell: impl Into<Cell>, number: impl Into<Option<f64>>) -> Self {
        let cell = cell.into();
        let aligned = cell.tone().cell(format!("{:>FIGURE_WIDTH$}", cell.text()));
        Self::sorted_by(aligned, number)
    }

    /// Puts the largest number, or else the first text of the alphabet, first.
    fn order(&self, other: &Self) -> Ordering {
        match (self.number, other.number) {
            (Some(one), Some(other)) => other.total_cmp(&one),
            _ => self
                .cell
                .text()
                .to_lowercase()
                .cmp(&other.cell.text().to_lowercase()),
        }
    }
}

impl<T: Into<Cell>> From<T> for Field {
    fn from(cell: T) -> Self {
        Self {
            cell: cell.into(),
            number: None,
        }
    }
}

pub struct Row<'a> {
    /// Tells the row from the others, also when its figures change.
    pub key: String,
    fields: Vec<Field>,
    /// Further words by which the filter finds the row.
    hidden_text: &'a str,
    /// This is called only for the row under the cursor.
    select: Box<dyn Fn() -> Selection + 'a>,
}

impl<'a> Row<'a> {
    pub fn new(key: impl Display, fields: Vec<Field>, select: impl Fn() -> Selection + 'a) -> Self {
        Self {
            key: key.to_string(),
            fields,
            hidden_text: "",
            select: Box::new(select),
        }
    }

    pub fn also_found_by(mut self, text: &'a str) -> Self {
        self.hidden_text = text;
        self
    }

    pub fn selection(&self) -> Selection {
        (self.select)()
    }
}

pub struct Table<'a> {
    pub name: &'static str,
    /// A column without a title, such as a gauge, cannot be sorted by.
    pub titles: Vec<&'static str>,
    pub rows: Vec<Row<'a>>,
    /// A sentence on why there are no rows, for when there are none.
    pub if_empty: String,
}

impl Table<'_> {
    pub fn new(name: &'static str, titles: &[&'static str], if_empty: impl Into<String>) -> Self {
        Self {
            name,
            titles: titles.to_vec(),
            rows: Vec::new(),
            if_empty: if_empty.into(),
        }
    }

    /// Makes a page with a line of titles, and then one line for each row.
    pub fn page(&self, state: &TableState) -> Page {
        let mut titles = Vec::new();
        for (column, title) in self.titles.iter().enumerate() {
            let field = self.rows.first().and_then(|row| row.fields.get(column));
            let mut title = (*title).to_owned();
            if state.sort_column == Some(column) {
                // Figures start with the largest, and words with A.
                let has_figures = field.is_some_and(|field| field.number.is_some());
                let is_descending = has_figures != state.is_reversed;
                title.push(if is_descending { '▼' } else { '▲' });
            }
            if field.is_some_and(is_aligned_right) {
                title = format!("{title:>FIGURE_WIDTH$}");
            }
            titles.push(title);
        }

        let titles: Vec<&str> = titles.iter().map(String::as_str).collect();
        let cells = |row: &Row| row.fields.iter().map(|field| field.cell.clone()).collect();
        Page::from_table(&titles, self.rows.iter().map(cells))
    }
}

fn is_aligned_right(field: &Field) -> bool {
    field.number.is_some() && field.cell.text().chars().count() == FIGURE_WIDTH
}

/// How the admin has arranged one list, and where its cursor is.
#[derive(Clone, Default)]
pub struct TableState {
    pub filter: String,
    sort_column: Option<usize>,
    is_reversed: bool,
    /// The key of the row that was selected. Rows come, go and change places, and the keys must go
    /// on meaning that row.
    selected_key: Option<String>,
    selected_position: usize,
}

impl TableState {
    /// Filters and sorts the rows. A row whose name matches the filter comes before one that matches
    /// elsewhere.
    pub fn arrange(&self, table: &mut Table) {
        if !self.filter.is_empty() {
            table.rows.retain(|row| {
                let texts: Vec<&str> = row.fields.iter().map(|field| field.cell.text()).collect();
                self.matches(&format!("{} {}", texts.join(" "), row.hidden_text))
            });
            table.rows.sort_by_cached_key(|row| {
                Reverse([
                    row.key.eq_ignore_ascii_case(&self.filter),
                    self.matches(&row.key),
                ])
            });
        }
        if let Some(column) = self.sort_column {
            table.rows.sort_by(|one, other| {
                match (one.fields.get(column), other.fields.get(column)) {
                    (Some(one), Some(other)) => one.order(other),
                    (one, other) => other.is_some().cmp(&one.is_some()),
                }
            });
        }
        if self.is_reversed {
            table.rows.reverse();
        }
    }

    /// Tells whether `text` contains every word of the filter, in any letter case.
    fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let filter = self.filter.to_lowercase();
        filter.split_whitespace().all(|word| text.contains(word))
    }

    /// Finds the row under the cursor in a table that has been arranged.
    pub fn position_in(&self, table: &Table) -> usize {
        let is_selected = |row: &Row| Some(&row.key) == self.selected_key.as_ref();
        let last = table.rows.len().saturating_sub(1);
        let found = table.rows.iter().position(is_selected);
        found.unwrap_or(self.selected_position.min(last))
    }

    /// Puts the cursor on a row of a table that has been arranged.
    pub fn select(&mut self, table: &Table, position: usize) {
        self.selected_position = position.min(table.rows.len().saturating_sub(1));
        let row = table.rows.get(self.selected_position);
        self.selected_key = row.map(|row| row.key.clone());
    }

    pub fn select_the_top(&mut self) {
        self.selected_key = None;
        self.selected_position = 0;
    }

    /// Sorts by the next column that has a title. After the last comes the table's own order.
    pub fn sort_by_next_column(&mut self, table: &Table) {
        let first = self.sort_column.map_or(0, |column| column + 1);
        self.sort_column =
            (first..table.titles.len()).find(|column| !table.titles[*column].is_empty());
        self.is_reversed = false;
        self.select_the_top();
    }

    pub fn reverse(&mut self) {
        self.is_reversed = !self.is_reversed;
        self.select_the_top();
    }
}
