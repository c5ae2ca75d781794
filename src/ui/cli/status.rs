//! `status`: watches the schedd and prints its metrics, for people, as JSON or for Prometheus.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::global_options::GlobalOptions;
use super::{Exit, output, output_file, replay, value_parsers};
use crate::diagnose::advice::Evidence;
use crate::htcondor::config;
use crate::htcondor::config::KnobValues;
use crate::htcondor::knob::Risk;
use crate::measure::metrics::{Metrics, Period};
use crate::measure::sample::ScheddState;
use crate::measure::watch::Observation;
use crate::measure::{metrics, watch};
use crate::os::text;
use crate::ui::report;
use crate::ui::report::Page;

/// How every file starts that `--prometheus --output` has written.
const PROMETHEUS_FILE_START: &[u8] = b"# HELP condor_tune_";

/// The arguments of `status`.
#[derive(Args)]
pub struct StatusArgs {
    #[command(flatten)]
    pub window: WindowArgs,

    /// Also show earlier figures, from the schedd's own `SCHEDD_DAEMON_HISTORY` file
    #[arg(long)]
    pub earlier: bool,

    /// Print the metrics in Prometheus's text format
    #[arg(long, conflicts_with = "earlier")]
    pub prometheus: bool,

    /// With --prometheus, replace this file atomically, for the node exporter's textfile collector
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    pub output: Option<PathBuf>,
}

/// The option that says how long `status` and `advise` watch.
#[derive(Args)]
pub struct WindowArgs {
    /// Watch for this many seconds [default: 5; of a recording, all from --from on, or else its
    /// last 300, and for `advise` all of its incidents]
    #[arg(long = "window", value_name = "SECS", value_parser = value_parsers::seconds)]
    pub length: Option<Duration>,
}

/// Runs `status`.
pub fn run(global: &GlobalOptions, arguments: &StatusArgs) -> Result<Exit> {
    check_arguments(global, arguments)?;
    let Observation {
        knob_values,
        metrics,
    } = observe(global, &arguments.window)?;

    let mut fields = report::json::status(&metrics, global.is_recorded());
    let mut page = report::status::page(&metrics);
    if arguments.earlier {
        let periods = earlier_periods(global, &knob_values)?;
        fields["earlier"] = json!(periods);
        page.gap().append(report::status::earlier(&periods));
    }
    if metrics.schedd.state == ScheddState::Down && !global.is_recorded() {
        // The reason is of more use than a page of unavailable metrics.
        explain_why_down(global, &knob_values, &metrics);
        page = Page::default();
    }

    if arguments.prometheus {
        write_prometheus(global, &metrics, arguments.output.as_deref())?;
    } else {
        global.print_report(fields, &page)?;
    }

    if metrics.schedd.state == ScheddState::Ok {
        Ok(Exit::Success)
    } else {
        Ok(Exit::NeedsAttention)
    }
}

fn observe(global: &GlobalOptions, window: &WindowArgs) -> Result<Observation> {
    let fast_dirs = global.fast_dirs()?;
    let Some(mut replay) = global.open_replay_with_note()? else {
        return global.observe(window.length, fast_dirs);
    };

    let window = replay::window(&replay, window.length);
    replay::note_if_too_long(window);
    let observation = Observation::recorded(&mut replay, window);
    replay::note_damage(&replay);
    observation
}

fn check_arguments(global: &GlobalOptions, arguments: &StatusArgs) -> Result<()> {
    if arguments.prometheus && global.json {
        bail!("--prometheus and --json are two formats. Choose one.");
    }
    if let Some(file) = &arguments.output {
        let is_metrics = |content: &[u8]| content.starts_with(PROMETHEUS_FILE_START);
        output_file::check(file, "condor-tune's metrics", is_metrics)?;
        global.refuse_config_path(file)?;
    }
    if arguments.earlier && global.is_remote() {
        bail!(
            "--earlier reads a file on the schedd's host. Run this command there, without --name."
        );
    }
    Ok(())
}

/// Returns the periods of the schedd's own history file, or of the copy of it in the recording.
fn earlier_periods(global: &GlobalOptions, knob_values: &KnobValues) -> Result<Vec<Period>> {
    let records = match global.open_replay()? {
        Some(replay) => replay.earlier(),
        None => watch::read_daemon_history(knob_values),
    };
    Ok(metrics::periods(&records))
}

/// Prints the top finding of `advise` on standard error, which says why the schedd is down and what
/// to do.
fn explain_why_down(global: &GlobalOptions, knob_values: &KnobValues, metrics: &Metrics) {
    let advice =
        Evidence::new(knob_values, metrics, global.settings.thresholds, Risk::None).advise();
    let Some(finding) = advice.findings.first() else {
        return;
    };

    let mut sentences = vec![format!("{}.", finding.summary)];
    for evidence in &finding.evidence {
        sentences.push(text::sentence(evidence));
    }
    sentences.push(format!("{}.", finding.remedy.action));
    output::note(&format!("condor-tune: {}", sentences.join(" ")));
}

/// Writes the metrics in Prometheus's text format, to `file` or else to standard output.
fn write_prometheus(global: &GlobalOptions, metrics: &Metrics, file: Option<&Path>) -> Result<()> {
    let exposition = report::prometheus::render(metrics, &prometheus_labels(global));
    let Some(file) = file else {
        return output::raw(&exposition);
    };
    output_file::write(file, &exposition, 0o644)
}

/// Returns the labels that every series has. They come from the options and not from the schedd, so
/// that they stay the same while it is down. They differ between the schedds of one host.
fn prometheus_labels(global: &GlobalOptions) -> Vec<(&'static str, String)> {
    let schedd = global
        .name
        .as_deref()
        .or(global.local_name.as_deref())
        .unwrap_or("schedd");

    let mut labels = vec![("schedd", schedd.to_owned())];
    if global.is_local_schedd()
        && let Ok(root_config) = config::locate(global.config.as_deref())
    {
        labels.push(("config", root_config.display().to_string()));
    }
    labels
}
