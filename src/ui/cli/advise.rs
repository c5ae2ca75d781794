use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::arguments::{Advise, Global};
use super::{Exit, output};
use crate::diagnose::advice::{Advice, Evidence};
use crate::measure::probe::disk;
use crate::measure::watch::Observation;
use crate::os::{files, units};
use crate::tune::profile::Profile;
use crate::ui::report;
use crate::ui::report::{Page, Tone};

pub fn run(global: &Global, arguments: &Advise) -> Result<Exit> {
    if arguments.probe {
        global.refuse_recording("advise --probe")?;
        ensure!(
            global.name.is_none(),
            "--probe times this host's disks. Leave out --name."
        );
    }
    arguments.save.iter().try_for_each(|file| {
        check_destination(file).and_then(|()| global.refuse_config_folder(file))
    })?;
    let offered = global.offered_folders()?;
    let Observation {
        knob_values,
        metrics,
    } = global.observe(&arguments.window, offered.clone())?;

    // After the window, so that our own syncs are not in it.
    let beside_the_queue = knob_values
        .queue_log()
        .map(|log| files::folder_of(&log).to_owned());
    let to_probe = offered
        .iter()
        .chain(&beside_the_queue)
        .filter(|_| arguments.probe);
    let disk_probes: Vec<_> = to_probe
        .filter_map(|folder| disk::run(folder).inspect_err(output::error).ok())
        .collect();

    let accept = arguments.accept.unwrap_or(global.settings.accept);
    let evidence = Evidence::new(&knob_values, &metrics, global.settings.thresholds, accept);
    let advice = evidence.with_probes(&disk_probes).advise();
    let mut page = Page::default();
    let span = if metrics.window > 0.0 {
        format!("Over {}", units::age(metrics.window))
    } else {
        "Now".to_owned()
    };
    page.text(Tone::Strong.cell(format!("{span}: {}.", advice.verdict)));
    for sentence in advice.scope.sentences() {
        page.text(Tone::Faint.cell(sentence));
    }
    global.report(
        &advice,
        page.gap().append(report::findings::all(&advice.findings)),
    )?;
    arguments
        .save
        .iter()
        .try_for_each(|file| save(&advice, file))?;
    Ok(Exit::after(&advice.findings))
}

/// An earlier profile may be replaced, and nothing else.
fn check_destination(file: &Path) -> Result<()> {
    let is_replaceable = file
        .metadata()
        .map_or(true, |found| found.is_file() && found.len() == 0)
        || Profile::load(&std::path::absolute(file)?.to_string_lossy(), &[]).is_ok();
    ensure!(
        is_replaceable,
        "--save {}: that exists and is not a profile. Name another file.",
        file.display()
    );
    ensure!(
        files::folder_of(file).is_dir(),
        "--save {}: there is no such folder.",
        file.display()
    );
    Ok(())
}

fn save(advice: &Advice, file: &Path) -> Result<()> {
    let profile = Profile::from(advice);
    files::replace(file, profile.to_toml().as_bytes(), 0o644)
        .with_context(|| format!("cannot write {}", file.display()))?;
    output::note(&format!(
        "Saved {} to {}.",
        units::count(profile.knobs.len(), "knob"),
        file.display()
    ));
    Ok(())
}
