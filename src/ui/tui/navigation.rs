//! Which screens are open, where their cursors are, and what the one on top shows.

use std::collections::BTreeMap;

use ratatui::layout::Rect;
use strum::VariantArray;

use super::action::{Action, Binding, Place, Tab};
use super::arrange::Parts;
use super::model::series::Series;
use super::model::{Model, Purpose};
use super::panel::{ListPanel, Panel, TextPanel};
use super::screens::{self, Content, Screen};
use super::table::{Row, Selection, Table, TableState};
use crate::tune::profile::Profile;
use crate::ui::report::{Page, Tone};

/// Rows can lead to each other without an end, so the oldest opened screens are forgotten.
const MAX_OPENED: usize = 8;

/// What is drawn between the header and the footer, and what can be done with it.
#[derive(Default)]
pub struct Scene {
    pub panels: Vec<(Rect, Panel)>,
    pub keys: Vec<Binding>,
    /// The selected change.
    pub profile: Option<Profile>,
    /// The chart that can be made to fill the screen.
    pub series: Option<Series>,
    pub list_count: usize,
}

/// A screen, with the state of its lists.
pub struct OpenScreen {
    pub screen: Box<dyn Screen>,
    /// The list that has the cursor.
    pub focus: usize,
    lists: BTreeMap<usize, TableState>,
}

impl OpenScreen {
    fn new(screen: Box<dyn Screen>) -> Self {
        Self {
            screen,
            focus: 0,
            lists: BTreeMap::new(),
        }
    }

    pub fn filter(&self) -> &str {
        self.lists.get(&self.focus).map_or("", |list| &list.filter)
    }

    /// Lets `edit` change the filter, and puts the cursor on the best match.
    pub fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        let list = self.lists.entry(self.focus).or_default();
        edit(&mut list.filter);
        list.select_the_top();
    }

    /// Puts the cursor in the list of this name, if the screen has one just now.
    pub fn focus_on(&mut self, name: &str, model: &Model, body: Rect) {
        if let Content::Lists { tables, .. } = self.screen.content(model, body) {
            self.focus = tables
                .iter()
                .position(|table| table.name == name)
                .unwrap_or(0);
        }
    }

    /// Lets `change` move or sort in the list that has the cursor. Returns whether there is one.
    pub fn change_list(
        &mut self,
        model: &Model,
        body: Rect,
        change: impl FnOnce(&mut TableState, &Table),
    ) -> bool {
        let Content::Lists { mut tables, .. } = self.screen.content(model, body) else {
            return false;
        };
        let Some(table) = tables.get_mut(self.focus) else {
            return false;
        };
        let list = self.lists.entry(self.focus).or_default();
        list.arrange(table);
        change(list, table);
        true
    }

    pub fn perform(&mut self, action: &Action) {
        self.screen.perform(action);
    }

    pub fn scene(&self, model: &Model, body: Rect) -> Scene {
        let content = match &model.no_schedd_reason {
            Some(reason) => Content::Message(no_schedd(model, reason)),
            None => self.screen.content(model, body),
        };
        let mut scene = match content {
            Content::Message(page) => Scene {
                panels: vec![(body, Panel::Text(TextPanel::scrolling("", page)))],
                ..Scene::default()
            },
            Content::Panels(panels, selection) => Scene {
                panels,
                keys: selection.keys,
                profile: selection.profile,
                series: selection.series,
                list_count: 0,
            },
            Content::Lists {
                charts,
                tables,
                screen,
            } => self.scene_with_lists(charts, tables, screen, body),
        };
        for (_, panel) in &mut scene.panels {
            if let Panel::Text(text) = panel {
                text.page = model.with_keys(std::mem::take(&mut text.page));
            }
        }
        scene
    }

    fn scene_with_lists(
        &self,
        mut charts: Vec<Panel>,
        tables: Vec<Table>,
        screen: Selection,
        body: Rect,
    ) -> Scene {
        let mut selected = Selection::default();
        let mut lists = Vec::new();
        for (index, mut table) in tables.into_iter().enumerate() {
            let state = self.lists.get(&index).cloned().unwrap_or_default();
            state.arrange(&mut table);
            let cursor = (index == self.focus).then(|| state.position_in(&table));
            if let Some(row) = cursor {
                selected = table.rows.get(row).map(Row::selection).unwrap_or_default();
            }
            lists.push(ListPanel {
                index,
                names: vec![(index, table.name)],
                page: page_of(&table, &state),
                row_count: table.rows.len(),
                cursor,
                filter: state.filter,
            });
        }

        let first_series = charts.iter().find_map(|panel| match panel {
            Panel::Chart(series) => Some(series.clone()),
            _ => None,
        });
        if selected.series != first_series {
            charts.extend(selected.series.clone().map(Panel::Chart));
        }
        if !screen.detail.elements().is_empty() {
            selected.detail.gap().append(screen.detail);
        }
        selected.keys.extend(screen.keys);

        let list_count = lists.len();
        let detail = TextPanel::scrolling("Details", selected.detail);
        Scene {
            panels: Parts {
                charts,
                lists,
                detail,
            }
            .place(body),
            keys: selected.keys,
            profile: selected.profile.or(screen.profile),
            series: selected.series.or(first_series),
            list_count,
        }
    }
}

fn page_of(table: &Table, state: &TableState) -> Page {
    if !table.rows.is_empty() {
        table.page(state)
    } else if state.filter.is_empty() {
        Page::from_text(Tone::Faint.cell(&table.if_empty))
    } else {
        Page::from_text(Tone::Faint.cell("Nothing matches the filter. Press esc to end it."))
    }
}

fn no_schedd(model: &Model, reason: &str) -> Page {
    let next_step = if model.purpose == Purpose::Visit {
        "Press b to go back."
    } else {
        "Press d for the demo: a recording of a real schedd under load, with a scratch config to \
         try changes on."
    };

    let mut page = Page::default();
    page.heading("There is no schedd to show");
    page.gap().text(reason);
    page.gap().text(next_step);
    page
}

/// The screen of each tab, and those that were opened from the current one.
pub struct Navigation {
    pub tab: Tab,
    tabs: Vec<OpenScreen>,
    /// The last is on top.
    opened: Vec<OpenScreen>,
}

impl Default for Navigation {
    fn default() -> Self {
        let tabs = Tab::VARIANTS.iter().copied().map(screens::of_tab);
        Self {
            tab: Tab::Overview,
            tabs: tabs.map(OpenScreen::new).collect(),
            opened: Vec::new(),
        }
    }
}

impl Navigation {
    pub fn top(&self) -> &OpenScreen {
        self.opened.last().unwrap_or(&self.tabs[self.tab as usize])
    }

    pub fn top_mut(&mut self) -> &mut OpenScreen {
        self.opened
            .last_mut()
            .unwrap_or(&mut self.tabs[self.tab as usize])
    }

    pub fn show(&mut self, tab: Tab) {
        self.tab = tab;
        self.opened.clear();
    }

    pub fn open(&mut self, place: Place) {
        if self.opened.len() == MAX_OPENED {
            self.opened.remove(0);
        }
        self.opened.push(OpenScreen::new(screens::of_place(place)));
    }

    pub fn close(&mut self) {
        self.opened.pop();
    }

    /// Names the screens that were opened from the tab, the top one last.
    pub fn path(&self) -> Vec<String> {
        self.opened.iter().map(|open| open.screen.name()).collect()
    }
}
