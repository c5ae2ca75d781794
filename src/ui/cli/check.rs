//! `check`: applies the rules for the config and the host.

use anyhow::Result;
use serde_json::json;

use super::global_options::GlobalOptions;
use super::{Exit, context};
use crate::diagnose::check::{Checker, HostFacts};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::site::Site;
use crate::tune::change;
use crate::tune::change::History;
use crate::ui::report;

/// Runs `check`.
pub fn run(global: &GlobalOptions) -> Result<Exit> {
    let config = read_config(global)?;
    let knob_values = KnobValues::of(&config)?;

    let host_facts = if global.demo || global.offline {
        HostFacts::default()
    } else {
        let history = load_history(global);
        change::host_facts(&config, &knob_values, history.as_ref())
    };

    let findings = Checker::new(&config, &knob_values, &host_facts)?.findings();
    let fields = json!({ "release": knob_values.release, "findings": findings });
    global.print_report(fields, &report::findings::all(&findings))?;
    Ok(Exit::for_findings(&findings))
}

/// Reads the config to check: that of the demo's scratch copy with `--demo`, and otherwise this
/// host's. Any other recording has no config files, and is refused.
fn read_config(global: &GlobalOptions) -> Result<Config> {
    if global.demo
        && let Some(mut demo) = global.open_replay_with_note()?
    {
        return global.read_scratch_config(&demo.first_knob_values()?);
    }

    global.refuse_recording("check")?;
    let (site, config) = Site::open(&global.site_options())?;
    context::note_assumed_release(&site);
    Ok(config)
}

fn load_history(global: &GlobalOptions) -> Option<History> {
    let state_dir = global.state_dir().ok()?;
    History::load_with_timeout(&state_dir)
}
