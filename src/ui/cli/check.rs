//! `check`: applies the rules for the config and the host, and reviews a change to the config.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::global_options::GlobalOptions;
use super::{Exit, context, output};
use crate::diagnose::check::{Checker, Coverage, HostFacts};
use crate::diagnose::finding::{Finding, Severity};
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::knob::Risk;
use crate::htcondor::site::{Site, SiteOptions};
use crate::tune::change;
use crate::tune::change::review::Review;
use crate::tune::change::{BeforeAfter, History};
use crate::ui::report;
use crate::ui::report::{Page, annotations};

/// The options of `check`. The doc comment of each field is its `--help` text.
#[derive(Args)]
pub struct CheckArgs {
    /// Also review what changes from this root config; with --root, from the tree in this directory
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,

    /// The highest risk that the change may have [default: `accept` in the settings file, or else
    /// none]
    #[arg(long, value_enum, value_name = "RISK")]
    accept: Option<Risk>,

    /// The lowest severity that gives exit status 1
    #[arg(long, value_enum, value_name = "SEVERITY", default_value = "warning")]
    fail_on: FailOn,

    /// Print the findings so that this service shows them on the lines of the config
    #[arg(long, value_enum, value_name = "SERVICE")]
    annotate: Option<Service>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Warning,
    Critical,
}

#[derive(Clone, Copy, ValueEnum)]
enum Service {
    /// Workflow commands, for the output of a step
    Github,
    /// A Code Quality report, for an artifact
    Gitlab,
}

/// Everything that `check` prints.
struct Outcome<'a> {
    config: &'a Config,
    coverage: Coverage<'a>,
    review: Option<Review<'a>>,
    findings: Vec<Finding>,
    /// The rule of each finding that was silenced.
    silenced: Vec<&'static str>,
}

/// Runs `check`.
pub fn run(global: &GlobalOptions, arguments: &CheckArgs) -> Result<Exit> {
    ensure!(
        !global.json || arguments.annotate.is_none(),
        "--annotate and --json each take the whole output. Give one of them."
    );
    let config = read_config(global)?;
    let knob_values = KnobValues::of(&config)?;
    let old_config = match &arguments.against {
        Some(old) => Some(read_old_config(global, old, &config).context("--against")?),
        None => None,
    };

    let host_facts = if global.demo || global.offline {
        HostFacts::default()
    } else {
        let history = load_history(global);
        change::host_facts(&config, &knob_values, history.as_ref())
    };
    let checker = Checker::new(&config, &knob_values, &host_facts)?;

    let mut findings = Vec::new();
    let mut review = None;
    if let Some(before) = &old_config {
        let after = &config;
        let review = review.insert(Review::of(BeforeAfter { before, after })?);
        findings = review.findings(arguments.accept.unwrap_or(global.settings.accept))?;
    }
    findings.extend(checker.findings());
    findings.sort_by_key(|finding| Reverse(finding.severity));

    let outcome = Outcome {
        silenced: global.settings.remove_silenced(&mut findings),
        config: &config,
        coverage: checker.coverage(),
        review,
        findings,
    };
    match arguments.annotate {
        Some(service) => outcome.annotate(service)?,
        None => outcome.print(global)?,
    }

    let lowest_to_fail = match arguments.fail_on {
        FailOn::Warning => Severity::Warning,
        FailOn::Critical => Severity::Critical,
    };
    Ok(Exit::for_findings(&outcome.findings, lowest_to_fail))
}

impl Outcome<'_> {
    fn print(&self, global: &GlobalOptions) -> Result<()> {
        let mut fields = json!(self.coverage);
        fields["release"] = json!(self.config.release());
        fields["findings"] = json!(self.findings);
        fields["silenced"] = json!(self.silenced);

        let mut page = Page::default();
        if let Some(review) = &self.review {
            fields["changes"] = json!(review.changes);
            fields["risk"] = json!(review.risk);
            fields["takes_effect"] = json!(review.takes_effect);
            fields["caveats"] = json!(review.caveats);
            page.append(report::check::review(review)).gap();
        }
        page.append(report::findings::all(&self.findings))
            .append(report::findings::silenced(&self.silenced))
            .gap()
            .append(report::check::coverage(&self.coverage));
        global.print_report(fields, &page)
    }

    fn annotate(&self, service: Service) -> Result<()> {
        let work_dir = std::env::current_dir()?;
        match service {
            Service::Github => {
                output::raw(&annotations::github(&self.findings, &work_dir))?;
                output::raw(&annotations::github_notice(&self.summary()))
            }
            Service::Gitlab => {
                let first_file = self.config.files.first();
                let first_file = first_file.map_or(self.config.root.as_path(), |file| file);
                let issues = annotations::gitlab(&self.findings, &work_dir, first_file);
                output::page_to_stderr(&self.context());
                output::raw(&format!("{issues:#}\n"))
            }
        }
    }

    /// Shows everything but the findings.
    fn context(&self) -> Page {
        let mut page = Page::default();
        if let Some(review) = &self.review {
            page.append(report::check::review(review)).gap();
        }
        page.append(report::check::coverage(&self.coverage))
            .append(report::findings::silenced(&self.silenced));
        page
    }

    fn summary(&self) -> Vec<String> {
        let lines = self.context().lines(None);
        lines.iter().map(ToString::to_string).collect()
    }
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
    let (site, config) = open(&global.site_options())?;
    context::note_assumed_release(&site);
    Ok(config)
}

/// Reads the config from before a change, in the same way and for the same release as `new`.
fn read_old_config(global: &GlobalOptions, old: &Path, new: &Config) -> Result<Config> {
    global.refuse_recording("check --against")?;
    let mut options = global.site_options();
    if !new.is_offline() {
        options.release = Some(new.release());
    }
    if options.checkout.is_some() {
        options.checkout = Some(context::checkout(old)?);
    } else {
        ensure!(
            !old.is_dir(),
            "{} is a directory. Give the old root config file, or compare two trees with --root.",
            old.display()
        );
        options.config = Some(old.to_owned());
    }

    let (_, mut config) = open(&options)?;
    config.pretend_to_be_beside(new);
    Ok(config)
}

/// Opens a site, unless a dump was named as its config.
fn open(options: &SiteOptions) -> Result<(Site, Config)> {
    let (site, config) = Site::open(options)?;
    ensure!(
        !config.is_a_dump || options.config.is_none(),
        "{} is the output of `condor_config_val -dump`. It mixes the site's lines with the \
         defaults, and lacks those that were overridden. Check the config files themselves, or a \
         copy of them with --root.",
        config.root.display()
    );
    Ok((site, config))
}

fn load_history(global: &GlobalOptions) -> Option<History> {
    let state_dir = global.state_dir().ok()?;
    History::load_with_timeout(&state_dir)
}
