use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{Global, Status};
use super::{Exit, output};
use crate::diagnose::advice::Evidence;
use crate::htcondor::config;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::Metrics;
use crate::measure::sample::State;
use crate::measure::{metrics, watch};
use crate::os::units::MIB;
use crate::os::{files, text};
use crate::ui::report;

pub fn run(global: &Global, arguments: &Status) -> Result<Exit> {
    ensure!(
        !(arguments.prometheus && global.json),
        "--prometheus and --json are two formats. Choose one."
    );
    arguments.output.iter().try_for_each(|file| {
        check_destination(file).and_then(|()| global.refuse_config_folder(file))
    })?;
    ensure!(
        !arguments.earlier || global.name.is_none(),
        "--earlier reads a file on the schedd's host. Run it there."
    );
    let watch::Observation {
        knob_values,
        metrics,
    } = global.observe(&arguments.window, global.offered_folders()?)?;
    let (mut fields, mut page) = (
        report::json::status(&metrics, global.is_recorded()),
        report::status::whole(&metrics),
    );
    if arguments.earlier {
        let records = global.open_recording()?.map_or_else(
            || watch::earlier(&knob_values),
            |recording| recording.earlier,
        );
        let periods = metrics::periods(&records);
        fields["earlier"] = json!(periods);
        page.gap().append(report::status::earlier(&periods));
    }
    if metrics.schedd.state == State::Down && !global.is_recorded() {
        let advice = Evidence::new(
            &knob_values,
            &metrics,
            global.settings.thresholds,
            Risk::None,
        )
        .advise();
        if let Some(down) = advice.findings.first() {
            let reasons: String = down
                .evidence
                .iter()
                .map(|sentence| format!("{} ", text::sentence(sentence)))
                .collect();
            output::note(&format!(
                "condor-tune: {}. {reasons}{}.",
                down.summary, down.remedy.action
            ));
        }
        page = report::Page::default();
    }
    match &arguments.output {
        _ if !arguments.prometheus => global.report(fields, &page)?,
        None => output::raw(&prometheus(global, &metrics))?,
        Some(file) => files::replace(file, prometheus(global, &metrics).as_bytes(), 0o644)
            .with_context(|| format!("cannot write {}", file.display()))?,
    }
    Ok(if metrics.schedd.state == State::Ok {
        Exit::Fine
    } else {
        Exit::Attention
    })
}

/// The labels stay the same while the schedd is down, and differ between the schedds of one host.
fn prometheus(global: &Global, metrics: &Metrics) -> String {
    let schedd = global
        .name
        .as_deref()
        .or(global.local_name.as_deref())
        .unwrap_or("schedd");
    let root = config::locate(global.config.as_deref())
        .ok()
        .filter(|_| global.name.is_none() && !global.is_recorded());
    let root = root.map(|root| ("config", root.display().to_string()));
    report::prometheus::render(
        metrics,
        &[("schedd", schedd.to_owned())]
            .into_iter()
            .chain(root)
            .collect(),
    )
}

/// Earlier metrics may be replaced, and nothing else.
fn check_destination(file: &Path) -> Result<()> {
    let is_ours = |bytes: Vec<u8>| bytes.is_empty() || bytes.starts_with(b"# HELP condor_tune_");
    let is_replaceable =
        !file.exists() || file.is_file() && files::read(file, MIB).is_ok_and(is_ours);
    ensure!(
        is_replaceable,
        "--output {}: that exists, and holds something else. Name another file.",
        file.display()
    );
    ensure!(
        files::folder_of(file).is_dir(),
        "--output {}: there is no such folder.",
        file.display()
    );
    Ok(())
}
