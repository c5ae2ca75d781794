//! The keys of the screen that is open, and what its figures mean.

use crate::ui::report::{Page, Tone};
use crate::ui::tui::app::App;
use crate::ui::tui::keymap;
use crate::ui::tui::navigation::Scene;

/// Makes the text of the help dialog.
pub fn page(app: &App, scene: &Scene) -> Page {
    let bindings = keymap::on_the_screen(app, scene);
    let keys = bindings
        .iter()
        .map(|binding| vec![Tone::Accent.cell(&binding.label), binding.help.into()]);
    let mut page = Page::from_table(&[], keys);
    page.gap().text(
        "You can click screens, rows, charts, the line of time and the footer's keys. Hold shift to \
         select text.",
    );
    page.heading("On this screen")
        .append(app.navigation.top().screen.help());
    page.gap().text(
        "To look up a word, run `condor-tune explain WORD`, as in `condor-tune explain \
         duty-cycle`.",
    );
    page
}
