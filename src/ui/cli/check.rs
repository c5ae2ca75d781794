use anyhow::Result;
use serde_json::json;

use super::Exit;
use super::arguments::Global;
use crate::diagnose::check::{Subject, Survey};
use crate::htcondor::config::KnobValues;
use crate::htcondor::site::Site;
use crate::tune::change;
use crate::tune::change::History;
use crate::ui::report;

pub fn run(global: &Global) -> Result<Exit> {
    let (config, on_this_host) = match global
        .demo
        .then(|| global.recording())
        .transpose()?
        .flatten()
    {
        Some(mut demo) => (
            global.scratch(&demo.knob_values(0)?)?.changer.site.read()?,
            false,
        ),
        None => {
            global.refuse_recording("check")?;
            let (site, config) = Site::open(&global.options())?;
            global.note_assumed_release(&site);
            (config, !global.offline)
        }
    };
    let knob_values = KnobValues::of(&config)?;
    let survey = if on_this_host {
        let history = global
            .state_dir()
            .ok()
            .and_then(|folder| History::load_quickly(&folder));
        change::survey(&config, &knob_values, history.as_ref())
    } else {
        Survey::default()
    };
    let findings = Subject::new(&config, &knob_values, &survey)?.findings();
    global.report(
        json!({ "release": knob_values.release, "findings": findings }),
        &report::findings::all(&findings),
    )?;
    Ok(Exit::after(&findings))
}
