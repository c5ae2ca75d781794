use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::Global;
use super::{Exit, output};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::{ScheddLocator, Site, Stopped};
use crate::htcondor::{config, knob};
use crate::os::text;
use crate::ui::report;
use crate::ui::report::Page;

const TIMEOUT: Duration = Duration::from_secs(2);

pub fn run(global: &Global, asked_for: &[String]) -> Result<Exit> {
    for name in asked_for {
        ensure!(
            config::is_name(name),
            "\"{}\" is not a knob's name. Use letters, digits, `_` and `.`.",
            text::excerpt(name)
        );
    }
    let names: Vec<&str> = if asked_for.is_empty() {
        knob::names().collect()
    } else {
        asked_for.iter().map(String::as_str).collect()
    };
    let knob_values = match global.recording()? {
        Some(mut recording) => {
            let mut all = recording.knob_values(0)?;
            if global.demo {
                all = KnobValues::of(&global.scratch(&all)?.changer.site.read()?)?;
            }
            let pick = |name: &&str| {
                all.get(name).cloned().with_context(|| {
                    format!("a recording holds only the catalogue's knobs, and not {name}")
                })
            };
            KnobValues {
                knobs: names.iter().map(pick).collect::<Result<_>>()?,
                release: all.release,
            }
        }
        None if global.name.is_some() => {
            let (site, config) = Site::open(&global.options())?;
            let values = site.tools()?.running_values(
                &site.locator(&config).address()?,
                &names,
                5 * TIMEOUT,
            )?;
            KnobValues::remote(config.release(), names, &values)
        }
        None => {
            let (site, config) = Site::open_sound(&global.options())?;
            global.note_assumed_release(&site);
            let mut knob_values = KnobValues::named(&config, names)?;
            if let Err(error) = ask_the_schedd(&site, &config, &mut knob_values) {
                output::note(&format!(
                    "The running schedd's values are not shown: {error:#}."
                ));
            }
            knob_values
        }
    };
    let mut page = Page::default();
    if asked_for.is_empty() {
        page = report::knob_values::table(&knob_values.knobs, knob_values.release);
    } else {
        for setting in &knob_values.knobs {
            page.gap()
                .append(report::knob_values::one(setting, knob_values.release));
        }
    }
    let knobs: Vec<_> = knob_values
        .knobs
        .iter()
        .map(report::json::setting)
        .collect();
    global
        .report(
            json!({ "release": knob_values.release, "knobs": knobs }),
            &page,
        )
        .map(|()| Exit::Fine)
}

fn ask_the_schedd(site: &Site, config: &Config, knob_values: &mut KnobValues) -> Result<()> {
    let Ok(tools) = site.tools() else {
        return Ok(());
    };
    let address = match ScheddLocator::of(config).schedd() {
        Err(error) if error.is::<Stopped>() => return Ok(()),
        found => found?.0,
    };
    let names: Vec<&str> = knob_values
        .knobs
        .iter()
        .map(|setting| setting.name.as_str())
        .collect();
    let values = tools.running_values(&address, &names, TIMEOUT)?;
    knob_values.note_running(&values);
    Ok(())
}
