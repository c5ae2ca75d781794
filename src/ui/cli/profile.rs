use anyhow::Result;
use serde_json::{Value, json};

use super::arguments::{Global, ProfileChoice, ProfileCommand};
use super::{Exit, output};
use crate::htcondor::placement::Placement;
use crate::htcondor::site::Site;
use crate::tune::profile::{Profile, Review};
use crate::ui::report;
use crate::ui::report::Page;
use crate::ui::report::export::Format;

pub fn run(global: &Global, command: &ProfileCommand) -> Result<Exit> {
    match command {
        ProfileCommand::List => {
            let (presets, faults) = global.profile_store().all();
            faults.iter().for_each(|fault| output::note(fault));
            let reviewed: Vec<_> = presets
                .iter()
                .map(|preset| (preset, preset.review(None, is_on_this_host(global))))
                .collect();
            let described: Vec<Value> = reviewed
                .iter()
                .map(|(preset, review)| describe(preset, review))
                .collect();
            global.report(
                json!({ "profiles": described }),
                &report::profiles::list(reviewed),
            )?;
        }
        ProfileCommand::Show(choice) => {
            let (profile, review) = load(global, choice)?;
            global.report(
                describe(&profile, &review),
                &report::profiles::one(&profile, &review, report::profiles::needs(&profile)),
            )?;
        }
        ProfileCommand::Validate(choice) => {
            let (profile, review) = load(global, choice)?;
            let needs = report::profiles::needs(&profile)
                .map(|needs| format!(" {needs}"))
                .unwrap_or_default();
            let mut page = Page::default();
            page.text(format!("The profile {} is valid.{needs}", profile.name))
                .append(report::profiles::warnings(&review));
            global.report(describe(&profile, &review), &page)?;
        }
    }
    Ok(Exit::Fine)
}

pub fn export(global: &Global, choice: &ProfileChoice, format: Format) -> Result<Exit> {
    let (profile, mut review) = load(global, choice)?;
    // A macro of the site's can move the queue as well as SPOOL can.
    let is_here = !global.is_recorded() && global.name.is_none();
    let config = is_here
        .then(|| Site::open(&global.options()).ok())
        .flatten()
        .map(|(_, config)| config);
    let shift = config.and_then(|config| Placement::shift_by(&config, &review.values));
    review.places_the_queue |= shift.is_some();
    output::raw(&report::export::render(
        if global.json { Format::Json } else { format },
        &profile.complete()?,
        &review,
        global.local_name.as_deref(),
    )?)?;
    for name in review
        .values
        .keys()
        .filter(|name| name.contains('.') && format == Format::Env && !global.json)
    {
        output::note(&format!(
            "{name} is left out, since a shell's variable cannot have a dot in its name."
        ));
    }
    if let Some(shift) = shift {
        output::note(&report::export::warning_of(&shift));
    } else if review.places_the_queue {
        output::note(
            "This says where the queue is kept. Installing it without moving the queue loses \
             every job; see its warnings.",
        );
    }
    Ok(Exit::Fine)
}

fn load(global: &Global, choice: &ProfileChoice) -> Result<(Profile, Review)> {
    let profile = global.profile_store().load(&choice.profile, &choice.set)?;
    let review = profile
        .clone()
        .for_schedd(global.local_name.as_deref())
        .review(global.release()?, is_on_this_host(global));
    Ok((profile, review))
}

fn is_on_this_host(global: &Global) -> bool {
    !global.offline && !global.is_recorded() && global.name.is_none()
}

fn describe(profile: &Profile, review: &Review) -> Value {
    json!({
        "name": profile.name,
        "description": profile.description,
        "risk": review.risk,
        "knobs": review.values,
        "requires": profile.requires,
        "warnings": review.warnings(),
    })
}
