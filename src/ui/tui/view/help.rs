//! The keys of the screen that is open, and what its figures mean.

use crate::measure::fleet;
use crate::ui::report;
use crate::ui::report::{Page, Tone};
use crate::ui::tui::app::App;
use crate::ui::tui::charts::CHARTED;
use crate::ui::tui::keymap::ON_SCREENS;
use crate::ui::tui::screen::Screen;

/// Makes the text of the help dialog.
pub fn page(app: &App) -> Page {
    let keys = ON_SCREENS
        .iter()
        .filter(|binding| (binding.is_active)(app))
        .map(|binding| vec![Tone::Strong.cell(binding.label), binding.help.into()]);
    let mut page = Page::from_table(&[], keys);
    page.gap().text(
        "You can click screens, rows, charts and the footer's keys. Hold shift to select text.",
    );

    page.heading("On this screen").text(about(app.screen));
    if app.screen == Screen::Overview {
        for metric in CHARTED {
            let label = Tone::Strong.cell(format!("{}: ", metric.label));
            page.gap().item(label, metric.about);
        }
    }

    page.gap().text(
        "To look up a word, run `condor-tune explain WORD`, as in `condor-tune explain \
         duty-cycle`.",
    );
    page
}

fn about(screen: Screen) -> String {
    let text = match screen {
        Screen::Overview => {
            "The figures cover the last 30 s, and a chart has one column for each sample. A ~ \
             marks an estimate, and an estimated bar among measured ones is faint. A × marks a \
             sample without a figure, and a ▲ marks a change of the schedd's config. Each piece of \
             advice comes with its expected speed-up and its risk. The Metrics screen has every \
             figure with its source."
        }
        Screen::Waits => {
            "The schedd has one thread, so everything waits while the schedd waits. The first list \
             splits all of the schedd's time into causes, and the verdict comes from that list. \
             The next lists give the same waits by system call, by user and by mount. The times by \
             handler, and the handlers' times by user, are shares of the window as the schedd \
             itself counts them, and they overlap. A wide terminal also shows HTCondor's own name \
             for each handler."
        }
        Screen::Storage => {
            "This screen lists each filesystem that the schedd uses, and spare ones that the queue \
             could move to. \"Busy\" is the share of time in which the device was serving a \
             request. The time per request includes queueing. Free space counts only the space \
             that the daemons may use."
        }
        Screen::Config => {
            "This screen shows each knob as the schedd would read it from the files, and the line \
             that sets it. \"Running\" shows the running schedd's value, if that differs from the \
             files. An edit is only staged, and changes nothing until you apply it."
        }
        Screen::Advice => {
            "This screen lists the findings, the most severe first. A gain is an estimate for work \
             that waits on the schedd, and a trial measures it. The risks, from the lowest to the \
             highest, are none, events (a power cut can lose log events), recent-jobs (a power cut \
             can lose jobs) and queue (any reboot loses all jobs)."
        }
        Screen::Profiles => {
            "This screen lists the presets and your site's own profiles. The risk shown here \
             assumes that your config can lose nothing now. The plan, which is shown before you \
             apply a profile, uses your real config."
        }
        Screen::Jobs => {
            "This screen shows what the jobs are doing, and how much of each of the schedd's \
             limits they use. A limit is near from 80% on. It is reached when jobs wait or submits \
             are refused because of it. Root sees true counts from the queue log. A ~ marks the \
             schedd's own count, which can be minutes old."
        }
        Screen::Fleet => return about_fleet(),
        Screen::Metrics => {
            "This screen lists every figure, and says whether it is measured, estimated, stale or \
             unavailable, and why."
        }
        Screen::History => {
            "This screen lists the changes that condor-tune has made, and the figures that the \
             schedd recorded before the dashboard opened."
        }
    };
    text.to_owned()
}

fn about_fleet() -> String {
    format!(
        "This screen lists every schedd that the collector knows, the worst first. The {} that \
         look worst are asked directly, every 30 s while this screen is open. \"Duty\" is the \
         share of its time in which a schedd is busy. {}",
        fleet::DEFAULT_MAX_QUERIED,
        report::fleet::LEGEND
    )
}
