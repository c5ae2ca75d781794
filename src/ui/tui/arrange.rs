//! Places the charts, the lists and the detail of a screen in a window of any size.

use ratatui::layout::{Constraint, Layout, Rect};

use super::panel::{BORDER_LINES, ListPanel, Panel, TextPanel, WindowSize, inner_width};

/// From this height on, a small window has charts above a list of any length.
const MIN_HEIGHT_FOR_CHARTS: u16 = 26;
const MIN_CHART_HEIGHT: u16 = 6;
const MIN_CHART_WIDTH: u16 = 36;
/// A list is shown beside others only if it gets this many lines, or all that it needs.
const MIN_LIST_HEIGHT: u16 = 6;
const DETAIL_PERCENT: u16 = 38;

/// The panels of a screen with lists.
pub struct Parts {
    /// For the top row, the most important first.
    pub charts: Vec<Panel>,
    pub lists: Vec<ListPanel>,
    pub detail: TextPanel,
}

impl Parts {
    /// No size depends on the selected row, so that nothing jumps as the cursor moves.
    pub fn place(self, body: Rect) -> Vec<(Rect, Panel)> {
        let size = WindowSize::of(body);
        // A screen's only list gets the whole width, unless it is long and there is plenty.
        let wants_the_width = match self.lists.as_slice() {
            [list] => size < WindowSize::Large || height_of(list, body.width) < body.height / 2,
            _ => false,
        };
        if size == WindowSize::Small || wants_the_width {
            self.above_each_other(body)
        } else {
            self.side_by_side(body)
        }
    }

    fn above_each_other(self, body: Rect) -> Vec<(Rect, Panel)> {
        let only_one = vec![1; self.lists.len()];
        let lists = around_the_cursor(self.lists, &only_one, 1);
        let needed = lists.first().map_or(0, |list| height_of(list, body.width));
        let has_room_for_charts =
            body.height >= MIN_HEIGHT_FOR_CHARTS || needed + 2 * MIN_CHART_HEIGHT <= body.height;
        let chart_height = if has_room_for_charts && !self.charts.is_empty() {
            MIN_CHART_HEIGHT.max(body.height / 4)
        } else {
            0
        };
        let below_charts = body.height.saturating_sub(chart_height);
        let list_height = needed.min(below_charts - below_charts / 5 * 2);

        let [charts, list, detail] = Layout::vertical([
            Constraint::Length(chart_height),
            Constraint::Length(list_height),
            Constraint::Fill(1),
        ])
        .areas(body);
        let mut placed = in_a_row(self.charts, charts);
        placed.extend(lists.into_iter().map(|panel| (list, Panel::List(panel))));
        placed.push((detail, Panel::Text(self.detail)));
        placed
    }

    fn side_by_side(self, body: Rect) -> Vec<(Rect, Panel)> {
        let columns =
            Layout::horizontal([Constraint::Fill(1), Constraint::Percentage(DETAIL_PERCENT)]);
        let [left, _] = columns.areas(body);
        let needs: Vec<u16> = self
            .lists
            .iter()
            .map(|list| height_of(list, left.width))
            .collect();

        // The charts take what the lists leave.
        let mut chart_height = 0;
        if !self.charts.is_empty() {
            let spare = needs
                .iter()
                .fold(body.height, |spare, need| spare.saturating_sub(*need));
            chart_height = spare.clamp(body.height / 4, body.height / 2);
        }
        let [charts, below] =
            Layout::vertical([Constraint::Length(chart_height), Constraint::Fill(1)]).areas(body);
        let [left, detail] = columns.areas(below);

        let mut placed = in_a_row(self.charts, charts);
        let lists = around_the_cursor(self.lists, &needs, left.height);
        let needs: Vec<u16> = lists.iter().map(|list| needs[list.index]).collect();
        let heights = share_out(left.height, &needs);
        let areas = Layout::vertical(heights.into_iter().map(Constraint::Length)).split(left);
        placed.extend(
            areas
                .iter()
                .copied()
                .zip(lists.into_iter().map(Panel::List)),
        );
        placed.push((detail, Panel::Text(self.detail)));
        placed
    }
}

/// Puts as many of the panels beside each other as have room.
pub fn in_a_row(mut panels: Vec<Panel>, area: Rect) -> Vec<(Rect, Panel)> {
    if area.is_empty() {
        return Vec::new();
    }
    panels.truncate(usize::from(area.width / MIN_CHART_WIDTH).max(1));
    evenly(panels, area)
}

/// Puts all of the panels beside each other, in equal widths.
pub fn evenly(panels: Vec<Panel>, area: Rect) -> Vec<(Rect, Panel)> {
    let areas = Layout::horizontal(vec![Constraint::Fill(1); panels.len()]).split(area);
    areas.iter().copied().zip(panels).collect()
}

/// Splits the lists into groups that fit into `height`, and keeps the group that has the cursor. The
/// borders of its first and its last list name the lists before and after it.
fn around_the_cursor(mut lists: Vec<ListPanel>, needs: &[u16], height: u16) -> Vec<ListPanel> {
    let focus = lists
        .iter()
        .position(|list| list.cursor.is_some())
        .unwrap_or(0);
    let mut group = 0..0;
    let mut used = 0;
    for (index, need) in needs.iter().enumerate() {
        let least = MIN_LIST_HEIGHT.min(*need);
        if used + least > height && !group.is_empty() {
            if group.contains(&focus) {
                break;
            }
            group.start = index;
            used = 0;
        }
        used += least;
        group.end = index + 1;
    }

    let after: Vec<_> = lists
        .drain(group.end..)
        .flat_map(|list| list.names)
        .collect();
    let before: Vec<_> = lists
        .drain(..group.start)
        .flat_map(|list| list.names)
        .collect();
    if let Some(first) = lists.first_mut() {
        first.names.splice(..0, before);
    }
    if let Some(last) = lists.last_mut() {
        last.names.extend(after);
    }
    lists
}

fn height_of(list: &ListPanel, width: u16) -> u16 {
    let lines = match list.row_count {
        0 => list.page.lines(Some(inner_width(width))).len(),
        rows => rows + 1,
    };
    lines.min(1000) as u16 + BORDER_LINES
}

/// Shares out `lines` one by one among those that need more. The last gets what nobody needs.
fn share_out(lines: u16, needs: &[u16]) -> Vec<u16> {
    let mut heights = vec![0; needs.len()];
    for _ in 0..lines {
        let wanting = (0..needs.len()).filter(|list| heights[*list] < needs[*list]);
        let lowest = wanting.min_by_key(|list| heights[*list]);
        if let Some(list) = lowest.or(needs.len().checked_sub(1)) {
            heights[list] += 1;
        }
    }
    heights
}
