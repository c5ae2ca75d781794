//! `advise`: watches the schedd, names its bottleneck and recommends changes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::arguments::AdviseArgs;
use super::global_options::GlobalOptions;
use super::{Exit, output};
use crate::diagnose::advice::{Advice, Evidence};
use crate::htcondor::config::KnobValues;
use crate::measure::metrics::Metrics;
use crate::measure::probe::disk;
use crate::measure::probe::disk::DiskProbe;
use crate::measure::watch::Observation;
use crate::os::{files, units};
use crate::tune::profile::Profile;
use crate::ui::report;
use crate::ui::report::{Page, Tone};

/// Runs `advise`.
pub fn run(global: &GlobalOptions, arguments: &AdviseArgs) -> Result<Exit> {
    if arguments.probe {
        global.refuse_recording("advise --probe")?;
        ensure!(
            !global.is_remote(),
            "--probe times the disks of this host, not those of another schedd. Leave out --name \
             or --probe."
        );
    }
    if let Some(file) = &arguments.save {
        check_save_file(file)?;
        global.refuse_config_path(file)?;
    }

    let fast_dirs = global.fast_dirs()?;
    let Observation {
        knob_values,
        metrics,
    } = global.observe(&arguments.window, fast_dirs.clone())?;

    // The probes come after the window, so that their fsyncs are not measured as part of it.
    let disk_probes = if arguments.probe {
        probe_disks(fast_dirs, &knob_values)
    } else {
        Vec::new()
    };

    let accept = arguments.accept.unwrap_or(global.settings.accept);
    let evidence = Evidence::new(&knob_values, &metrics, global.settings.thresholds, accept);
    let advice = evidence.with_probes(&disk_probes).advise();
    global.print_report(&advice, &advice_page(&advice, &metrics))?;

    if let Some(file) = &arguments.save {
        save_as_profile(&advice, file)?;
    }
    Ok(Exit::for_findings(&advice.findings))
}

/// Probes each of `dirs`, and then the directory of the queue log. A probe that fails is reported
/// and left out.
fn probe_disks(mut dirs: Vec<PathBuf>, knob_values: &KnobValues) -> Vec<DiskProbe> {
    if let Some(queue_log) = knob_values.queue_log() {
        dirs.push(files::directory_of(&queue_log).to_owned());
    }

    let mut probes = Vec::new();
    for dir in &dirs {
        match disk::run(dir) {
            Ok(probe) => probes.push(probe),
            Err(error) => output::error(&error),
        }
    }
    probes
}

/// Lays out the verdict, what it is based on, and the findings.
fn advice_page(advice: &Advice, metrics: &Metrics) -> Page {
    let period = if metrics.window_seconds > 0.0 {
        format!("Over {}", units::age(metrics.window_seconds))
    } else {
        "Now".to_owned()
    };

    let mut page = Page::default();
    page.text(Tone::Strong.cell(format!("{period}: {}.", advice.verdict)));
    for sentence in advice.coverage.sentences() {
        page.text(Tone::Faint.cell(sentence));
    }
    page.gap().append(report::findings::all(&advice.findings));
    page
}

/// Checks that `--save` can write `file`. It may replace an empty file or an earlier profile, and
/// nothing else.
fn check_save_file(file: &Path) -> Result<()> {
    if let Ok(metadata) = file.metadata() {
        let is_empty_file = metadata.is_file() && metadata.len() == 0;
        ensure!(
            is_empty_file || is_profile(file)?,
            "--save {}: that path exists and is not a profile. Name another file.",
            file.display()
        );
    }
    ensure!(
        files::directory_of(file).is_dir(),
        "--save {}: there is no such directory. Create it, or name another file.",
        file.display()
    );
    Ok(())
}

fn is_profile(file: &Path) -> Result<bool> {
    // A relative path could be taken for the name of a preset.
    let absolute = std::path::absolute(file)?;
    Ok(Profile::load(&absolute.to_string_lossy(), &[]).is_ok())
}

fn save_as_profile(advice: &Advice, file: &Path) -> Result<()> {
    let profile = Profile::from(advice);
    files::replace(file, profile.to_toml().as_bytes(), 0o644)
        .with_context(|| format!("cannot write {}", file.display()))?;

    let knobs = units::count(profile.knobs.len(), "knob");
    output::note(&format!("Saved {knobs} to {}.", file.display()));
    Ok(())
}
