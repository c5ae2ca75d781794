//! `fleet`: lists every schedd of a pool.

use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};
use serde_json::json;

use super::global_options::GlobalOptions;
use super::{Exit, value_parsers};
use crate::htcondor::site::{Site, SiteOptions};
use crate::measure::fleet;
use crate::os::units;
use crate::ui::report;
use crate::ui::report::{Page, Tone};

/// The arguments of `fleet`.
#[derive(Args)]
pub struct FleetArgs {
    /// Send a direct query for fsync figures to the N schedds that look worst
    #[arg(long, value_name = "N", default_value_t = fleet::DEFAULT_MAX_QUERIED as u16)]
    #[arg(value_parser = value_parser!(u16).range(0..=200))]
    pub ask: u16,

    /// The timeout for all direct queries together, in seconds [default: 1.5]
    #[arg(long, value_name = "SECS", value_parser = value_parsers::seconds)]
    pub wait: Option<Duration>,
}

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
