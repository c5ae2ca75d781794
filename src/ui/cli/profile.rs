//! The commands that work with profiles and leave the config alone: `profile` and `export`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::global_options::GlobalOptions;
use super::{Exit, output, profile_file};
use crate::htcondor::config::Config;
use crate::htcondor::placement::Placement;
use crate::htcondor::site::Site;
use crate::tune::profile::{Profile, ProfileReview};
use crate::ui::report;
use crate::ui::report::Page;
use crate::ui::report::export::Format;

/// The arguments that name one profile and adjust it.
#[derive(Args)]
pub struct ProfileArgs {
    /// A preset's name, or a TOML file
    #[arg(value_name = "PROFILE")]
    pub profile: String,

    /// Add or replace a knob in the profile; can be repeated
    #[arg(long, value_name = "KNOB=VALUE")]
    pub set: Vec<String>,
}

/// The subcommands of `profile`.
#[derive(Subcommand)]
pub enum ProfileCommand {
    /// List the presets and your own saved profiles
    List,

    /// Show the knobs that a profile sets, and its risk
    Show(ProfileArgs),

    /// Check a profile, and report every error in it
    Validate(ProfileArgs),

    /// Show the knobs in which two profiles differ
    Diff {
        /// A preset's name, or a TOML file
        #[arg(value_name = "PROFILE")]
        first: String,

        /// The profile to compare it with
        #[arg(value_name = "OTHER")]
        second: String,

        /// Add or replace a knob in the second profile; can be repeated
        #[arg(long, value_name = "KNOB=VALUE")]
        set: Vec<String>,
    },

    /// Turn a snippet of HTCondor config into a profile
    Import {
        /// A file of `NAME = value` lines
        snippet: PathBuf,

        /// Save the profile to this file [default: print it]
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
    },
}

/// Runs one of the `profile` commands.
pub fn run(global: &GlobalOptions, command: &ProfileCommand) -> Result<Exit> {
    match command {
        ProfileCommand::List => list(global)?,
        ProfileCommand::Show(arguments) => show(global, arguments)?,
        ProfileCommand::Validate(arguments) => validate(global, arguments)?,
        ProfileCommand::Diff { first, second, set } => diff(global, first, second, set)?,
        ProfileCommand::Import { snippet, save } => import(global, snippet, save.as_deref())?,
    }
    Ok(Exit::Success)
}

/// Lists the presets and the saved profiles. A profile that cannot be read is reported and left
/// out.
fn list(global: &GlobalOptions) -> Result<()> {
    let (profiles, errors) = global.profile_store().all();
    for error in &errors {
        output::note(error);
    }

    let mut reviewed = Vec::new();
    let mut described = Vec::new();
    for profile in &profiles {
        let review = profile.review(None, global.may_inspect_host());
        described.push(profile_json(profile, &review));
        reviewed.push((profile, review));
    }
    global.print_report(
        json!({ "profiles": described }),
        &report::profiles::list(reviewed),
    )
}

fn show(global: &GlobalOptions, arguments: &ProfileArgs) -> Result<()> {
    let (profile, review) = load_and_review(global, arguments)?;
    let page = report::profiles::detail(
        &profile,
        &review,
        report::profiles::missing_values_hint(&profile),
    );
    global.print_report(profile_json(&profile, &review), &page)
}

/// Says that the profile is valid. For one that is not, loading fails with all of its errors.
fn validate(global: &GlobalOptions, arguments: &ProfileArgs) -> Result<()> {
    let (profile, review) = load_and_review(global, arguments)?;

    let mut summary = format!("The profile {} is valid.", profile.name);
    if let Some(needs) = report::profiles::missing_values_hint(&profile) {
        summary = format!("{summary} {needs}");
    }
    let mut page = Page::default();
    page.text(summary)
        .append(report::profiles::warnings(&review));
    global.print_report(profile_json(&profile, &review), &page)
}

/// Compares two profiles, as the chosen release would get them. `set` applies to the second.
fn diff(global: &GlobalOptions, first: &str, second: &str, set: &[String]) -> Result<()> {
    let load = |name: &str, set: &[String]| {
        let arguments = ProfileArgs {
            profile: name.to_owned(),
            set: set.to_vec(),
        };
        load_and_review(global, &arguments)
    };
    let (_, from) = load(first, &[])?;
    let (_, to) = load(second, set)?;

    let fields = json!({
        "changes": from.differences_to(&to),
        "from": { "name": first, "risk": from.risk },
        "to": { "name": second, "risk": to.risk },
    });
    let page = report::profiles::differences([(first, &from), (second, &to)]);
    global.print_report(fields, &page)
}

/// Makes a profile of a config snippet, and prints or saves it.
fn import(global: &GlobalOptions, snippet: &Path, save: Option<&Path>) -> Result<()> {
    let name = snippet.file_stem().unwrap_or_default().to_string_lossy();
    let profile = Profile::import(snippet, &report::export::file_stem(&name))?;

    if let Some(file) = save {
        profile_file::check(global, file)?;
        profile_file::save(&profile, file)?;
    }
    if global.json {
        let review = profile.review(global.release()?, global.may_inspect_host());
        return global.print_report(profile_json(&profile, &review), &Page::default());
    }
    if save.is_none() {
        output::raw(&profile.to_toml())?;
    }
    Ok(())
}

/// Runs `export`. `--json` overrides `format`.
pub fn export(global: &GlobalOptions, arguments: &ProfileArgs, format: Format) -> Result<Exit> {
    let format = if global.json { Format::Json } else { format };
    let (profile, mut review) = load_and_review(global, arguments)?;

    // A macro of the site's own can move the queue just as SPOOL can, which only the site's config
    // shows.
    let queue_move = local_config(global)
        .and_then(|config| Placement::change_caused_by(&config, &review.values));
    if queue_move.is_some() {
        review.sets_queue_location = true;
    }

    let profile = profile.ensure_complete()?;
    let exported = report::export::render(format, &profile, &review, global.local_name.as_deref())?;
    output::raw(&exported)?;

    if format == Format::Env {
        note_knobs_left_out_of_env(&review);
    }
    if let Some(queue_move) = queue_move {
        output::note(&report::export::queue_move_warning(&queue_move));
    } else if review.sets_queue_location {
        output::note(
            "This profile sets where the queue is. Installing it without moving the queue loses \
             every job. Read the warnings in the export first.",
        );
    }
    Ok(Exit::Success)
}

/// Reads this host's config, if there is one and the command is about this host's schedd.
fn local_config(global: &GlobalOptions) -> Option<Config> {
    if !global.is_local_schedd() {
        return None;
    }
    let (_, config) = Site::open(&global.site_options()).ok()?;
    Some(config)
}

fn note_knobs_left_out_of_env(review: &ProfileReview) {
    for name in review.values.keys() {
        if name.contains('.') {
            output::note(&format!(
                "{name} is left out, because a shell variable cannot have a dot in its name."
            ));
        }
    }
}

/// Loads the profile that the arguments name, and reviews it for the chosen schedd and release.
fn load_and_review(
    global: &GlobalOptions,
    arguments: &ProfileArgs,
) -> Result<(Profile, ProfileReview)> {
    let profile = global
        .profile_store()
        .load(&arguments.profile, &arguments.set)?;
    let review = profile
        .clone()
        .for_schedd(global.local_name.as_deref())
        .review(global.release()?, global.may_inspect_host());
    Ok((profile, review))
}

fn profile_json(profile: &Profile, review: &ProfileReview) -> Value {
    json!({
        "name": profile.name,
        "description": profile.description,
        "risk": review.risk,
        "knobs": review.values,
        "requires": profile.requires,
        "warnings": review.warnings(),
    })
}
