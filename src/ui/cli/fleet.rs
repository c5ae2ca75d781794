use anyhow::Result;
use serde_json::json;

use super::Exit;
use super::arguments::{Fleet, Global};
use crate::htcondor::site::{Options, Site};
use crate::measure::fleet;
use crate::os::units;
use crate::ui::report;
use crate::ui::report::{Page, Tone};

pub fn run(global: &Global, arguments: &Fleet) -> Result<Exit> {
    global.refuse_recording("fleet")?;
    let (site, _) = Site::open(&Options {
        name: None,
        ..global.options()
    })?;
    let members = fleet::survey(
        site.tools()?,
        global.pool.as_deref(),
        arguments.ask.into(),
        arguments.wait.unwrap_or(fleet::DEFAULT_WAIT),
    )?;
    let mut page = Page::default();
    if members.is_empty() {
        page.text("The collector knows no schedd.");
    } else {
        page.append(report::fleet::table(&members, &global.settings.thresholds))
            .gap();
        page.text(Tone::Faint.cell(format!(
            "{}. {}",
            units::count(members.len(), "schedd"),
            report::fleet::LEGEND
        )));
    }
    global
        .report(json!({ "schedds": members }), &page)
        .map(|()| Exit::Fine)
}
