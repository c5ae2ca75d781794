//! `fleet`: lists every schedd of a pool.

use anyhow::Result;
use serde_json::json;

use super::Exit;
use super::arguments::FleetArgs;
use super::global_options::GlobalOptions;
use crate::htcondor::site::{Site, SiteOptions};
use crate::measure::fleet;
use crate::os::units;
use crate::ui::report;
use crate::ui::report::{Page, Tone};

/// Runs `fleet`.
pub fn run(global: &GlobalOptions, arguments: &FleetArgs) -> Result<Exit> {
    global.refuse_recording("fleet")?;
    let whole_pool = SiteOptions {
        name: None,
        ..global.site_options()
    };
    let (site, _) = Site::open(&whole_pool)?;

    let max_queried = usize::from(arguments.ask);
    let timeout = arguments.wait.unwrap_or(fleet::DEFAULT_QUERY_TIMEOUT);
    let schedds = fleet::list_schedds(site.tools()?, global.pool.as_deref(), max_queried, timeout)?;

    let mut page = Page::default();
    if schedds.is_empty() {
        page.text("The collector knows no schedd.");
    } else {
        let count = units::count(schedds.len(), "schedd");
        page.append(report::fleet::table(&schedds, &global.settings.thresholds));
        page.gap();
        page.text(Tone::Faint.cell(format!("{count}. {}", report::fleet::LEGEND)));
    }
    global.print_report(json!({ "schedds": schedds }), &page)?;
    Ok(Exit::Success)
}
