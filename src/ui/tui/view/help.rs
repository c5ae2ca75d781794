//! The keys of the screen that is open, and what its figures mean.

use crate::ui::report;
use crate::ui::report::{Page, Tone};
use crate::ui::tui::app::{App, Screen};
use crate::ui::tui::charts::CHARTED;
use crate::ui::tui::keymap::{Binding, ON_SCREENS};

pub fn page(app: &App) -> Page {
    let mut page = Page::default();
    let row = |binding: &Binding| vec![Tone::Strong.cell(binding.shown), binding.help.into()];
    page.table(
        &[],
        ON_SCREENS
            .iter()
            .filter(|binding| (binding.applies)(app))
            .map(row),
    );
    page.gap().text(
        "The mouse picks screens, rows, charts and the footer's keys. Hold shift to select text.",
    );
    page.heading("On this screen").text(about(app.screen));
    for metric in CHARTED
        .into_iter()
        .filter(|_| app.screen == Screen::Overview)
    {
        page.gap().item(
            Tone::Strong.cell(format!("{}: ", metric.label)),
            metric.about,
        );
    }
    page
}

fn about(screen: Screen) -> String {
    match screen {
        Screen::Overview => {
            "Figures cover the last 30 s, and a chart has a column for each sample. A ~ marks an \
             estimate, and among measured bars an estimated one is faint. × is a sample without a \
             figure, and ▲ a change of the schedd's settings. Beside each advice is its expected \
             speed-up. The Metrics screen has every figure with its source."
        }
        Screen::Waits => {
            "The schedd has one thread, so all else waits while it does. The first list splits \
             all of its time into causes, and the verdict comes from it. The next ones give the \
             same waits by call, user and mount. Handlers and their users are shares of the \
             window by the schedd's own timers, and overlap."
        }
        Screen::Storage => {
            "Each file system that the schedd uses, and spare ones. Busy is the share of time \
             that the device had a request in hand, and the time for a request includes queueing. \
             Free space is what the daemons may use."
        }
        Screen::Config => {
            "Each knob as the schedd would read it from the files, and the line that decides it. \
             \"running\" shows where the schedd still has another value. An edit is only staged, \
             and changes nothing until it is applied."
        }
        Screen::Advice => {
            "Findings, the gravest first. A gain is an estimate for work that waits on the \
             schedd, and a trial measures it. The risks are none, events, recent-jobs and queue, \
             in rising order."
        }
        Screen::Profiles => {
            "The presets, and the site's own profiles. The risk shown is against a config that \
             keeps everything; the plan judges it against yours."
        }
        Screen::Fleet => {
            return format!(
                "Every schedd that the collector knows, the worst first. The {} that look worst \
                 are asked directly, every 30 s while this screen is open. Duty is the share of \
                 its time that a schedd is busy. {}",
                crate::measure::fleet::DEFAULT_ASKED,
                report::fleet::LEGEND
            );
        }
        Screen::Metrics => {
            "Every figure, with whether it is measured, estimated, stale or unavailable, and why."
        }
        Screen::History => {
            "The changes that were made, and the figures that the schedd wrote down before we \
             came."
        }
    }
    .to_owned()
}
