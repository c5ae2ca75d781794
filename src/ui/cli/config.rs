//! `config`: shows the values of knobs, and where each value comes from.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::global_options::GlobalOptions;
use super::{Exit, context, output};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::{ScheddLocator, ScheddNotRunning, Site};
use crate::htcondor::{config, knob};
use crate::measure::replay::Replay;
use crate::os::text;
use crate::ui::report;
use crate::ui::report::Page;

/// The limit for querying the schedd on this host. It is short, since the files' values can be
/// shown without an answer.
const LOCAL_QUERY_TIMEOUT: Duration = Duration::from_secs(2);
const REMOTE_QUERY_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs `config`. It shows each requested knob in detail, or else a table of the catalogue's knobs.
pub fn run(global: &GlobalOptions, requested: &[String]) -> Result<Exit> {
    for name in requested {
        ensure!(
            config::is_name(name),
            "\"{}\" is not a knob's name. Use only letters, digits, `_` and `.`.",
            text::excerpt(name)
        );
    }
    let names: Vec<&str> = if requested.is_empty() {
        knob::names().collect()
    } else {
        requested.iter().map(String::as_str).collect()
    };

    let knob_values = if let Some(replay) = global.open_replay_with_note()? {
        recorded_values(global, replay, &names)?
    } else if global.is_remote() {
        remote_values(global, names)?
    } else {
        local_values(global, names)?
    };

    let page = if requested.is_empty() {
        report::knob_values::table(&knob_values.knobs, knob_values.release)
    } else {
        details_page(&knob_values)
    };
    let knobs: Vec<_> = knob_values
        .knobs
        .iter()
        .map(report::json::knob_value)
        .collect();
    global.print_report(
        json!({ "release": knob_values.release, "knobs": knobs }),
        &page,
    )?;
    Ok(Exit::Success)
}

/// Takes the values from the start of a recording, or from `--from`. For the demo they come from
/// its scratch copy, so that a change made there shows.
fn recorded_values(
    global: &GlobalOptions,
    mut replay: Replay,
    names: &[&str],
) -> Result<KnobValues> {
    let mut recorded = replay.first_knob_values()?;
    if global.demo {
        recorded = KnobValues::of(&global.read_scratch_config(&recorded)?)?;
    }

    let mut knobs = Vec::new();
    for name in names {
        let value = recorded.get(name).with_context(|| {
            format!(
                "a recording holds only the knobs that condor-tune knows, and {name} is not one \
                 of them. To list them, leave out the name."
            )
        })?;
        knobs.push(value.clone());
    }
    Ok(KnobValues {
        knobs,
        release: recorded.release,
    })
}

/// Asks a schedd on another host for the values that it is running with.
fn remote_values(global: &GlobalOptions, names: Vec<&str>) -> Result<KnobValues> {
    let (site, config) = Site::open(&global.site_options())?;
    let tools = site.tools()?;
    let address = site.locator(&config).address()?;

    let values = tools.running_values(&address, &names, REMOTE_QUERY_TIMEOUT)?;
    Ok(KnobValues::remote(config.release(), names, &values))
}

/// Reads the values from this host's config files, and adds the running schedd's if it answers.
fn local_values(global: &GlobalOptions, names: Vec<&str>) -> Result<KnobValues> {
    let (site, config) = Site::open_valid(&global.site_options())?;
    context::note_assumed_release(&site);

    let mut knob_values = KnobValues::named(&config, names)?;
    if let Err(error) = add_running_values(&site, &config, &mut knob_values) {
        output::note(&format!(
            "The running schedd's values are not shown: {error:#}."
        ));
    }
    Ok(knob_values)
}

/// Adds the values that the schedd is running with. It is not an error if HTCondor's tools are not
/// available, or if the schedd is stopped.
fn add_running_values(site: &Site, config: &Config, knob_values: &mut KnobValues) -> Result<()> {
    let Ok(tools) = site.tools() else {
        return Ok(());
    };
    let address = match ScheddLocator::of(config).address_and_process() {
        Ok((address, _)) => address,
        Err(error) if error.is::<ScheddNotRunning>() => return Ok(()),
        Err(error) => return Err(error),
    };

    let names: Vec<&str> = knob_values
        .knobs
        .iter()
        .map(|knob| knob.name.as_str())
        .collect();
    let values = tools.running_values(&address, &names, LOCAL_QUERY_TIMEOUT)?;
    knob_values.set_running_values(&values);
    Ok(())
}

fn details_page(knob_values: &KnobValues) -> Page {
    let mut page = Page::default();
    for knob in &knob_values.knobs {
        page.gap()
            .append(report::knob_values::detail(knob, knob_values.release));
    }
    page
}
