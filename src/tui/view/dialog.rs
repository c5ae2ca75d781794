//! The box that is drawn over a screen.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    widgets::{Block, Clear},
};

use crate::{
    report::{self, Page, Tone},
    tui::{
        app::{App, Dialog},
        keymap::BINDINGS,
    },
};

const WIDEST: u16 = 104;

pub fn draw(frame: &mut Frame, app: &App, body: Rect) {
    if let Some((page, block, area)) = layout(app, body) {
        frame.render_widget(Clear, area);
        super::draw_text(frame, &page, app.scroll, block, area);
    }
}

pub fn layout(app: &App, body: Rect) -> Option<(Page, Block<'static>, Rect)> {
    let mut page = Page::default();
    let title = match app.dialog.as_ref()? {
        Dialog::Help => {
            page.table(&[], BINDINGS.iter().map(|binding| vec![Tone::Strong.cell(binding.shown), binding.help.into()]));
            page.gap().text("A ~ marks an estimate. The Metrics screen explains every figure.");
            "Keys"
        }
        Dialog::Working(doing) => {
            page.text(format!("{doing}..."));
            "Working"
        }
        Dialog::Message(title, message) => {
            page = message.clone();
            title
        }
        Dialog::Confirm(plan, _) => {
            page = report::changes::plan(plan);
            "Go ahead?"
        }
        Dialog::Export { text, .. } => {
            for line in text.lines() {
                page.verbatim(if line.starts_with('#') { Tone::Faint } else { Tone::Plain }.cell(line));
            }
            "Export"
        }
    };
    let block = Block::bordered().title(Tone::Strong.span(format!(" {title} ")));
    let column = body.centered_horizontally(Constraint::Length(WIDEST));
    let height = super::lines_in(&page, block.inner(column)).len().saturating_add(2).min(body.height.into());
    Some((page, block, column.centered_vertically(Constraint::Length(height as u16))))
}
