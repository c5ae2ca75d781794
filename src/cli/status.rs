use anyhow::Result;
use serde_json::json;

use super::{
    Exit,
    arguments::{Global, Status},
    output,
};
use crate::{metrics, report, sample::State, watch};

pub fn run(global: &Global, arguments: &Status) -> Result<Exit> {
    let watch::Observation { settings, metrics } = global.observe(&arguments.window, global.offered_folders()?)?;
    let (mut fields, mut page) =
        (report::json::status(&metrics, global.is_recorded()), report::status::whole(&metrics));
    if arguments.earlier {
        let records = global.open_recording()?.map_or_else(|| watch::earlier(&settings), |recording| recording.earlier);
        let periods = metrics::periods(&records);
        fields["earlier"] = json!(periods);
        page.gap().append(report::status::earlier(&periods));
    }
    if metrics.schedd.state == State::Down && !global.is_recorded() {
        let trouble = metrics.schedd.trouble.as_deref().unwrap_or("the schedd is not running");
        output::note(&format!(
            "condor-tune: {trouble}. Start it, or see MasterLog and `condor-tune check` for why it stopped."
        ));
        page = report::Page::default();
    }
    global.report(fields, &page)?;
    Ok(if metrics.schedd.state == State::Ok { Exit::Fine } else { Exit::Attention })
}
