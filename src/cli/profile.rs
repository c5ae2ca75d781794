use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Exit,
    arguments::{Global, ProfileChoice, ProfileCommand},
    output,
};
use crate::{
    profile::{Profile, Review},
    report::{self, Page, export::Format},
};

pub fn run(global: &Global, command: &ProfileCommand) -> Result<Exit> {
    match command {
        ProfileCommand::List => {
            let (presets, faults) = global.shelf().all();
            faults.iter().for_each(|fault| output::note(fault));
            let reviewed: Vec<_> =
                presets.iter().map(|preset| (preset, preset.review(None, is_on_this_host(global)))).collect();
            let described: Vec<Value> = reviewed.iter().map(|(preset, review)| describe(preset, review)).collect();
            global.report(json!({ "profiles": described }), &report::profiles::list(reviewed))?;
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
            let needs = report::profiles::needs(&profile).map(|needs| format!(" {needs}")).unwrap_or_default();
            let mut page = Page::default();
            page.text(format!("The profile {} is valid.{needs}", profile.name))
                .append(report::profiles::warnings(&review));
            global.report(describe(&profile, &review), &page)?;
        }
    }
    Ok(Exit::Fine)
}

pub fn export(global: &Global, choice: &ProfileChoice, format: Format) -> Result<Exit> {
    let (profile, review) = load(global, choice)?;
    output::raw(&report::export::render(
        if global.json { Format::Json } else { format },
        &profile.complete()?,
        &review,
        global.local_name.as_deref(),
    )?)?;
    for name in review.values.keys().filter(|name| name.contains('.') && format == Format::Env && !global.json) {
        output::note(&format!("{name} is left out, since a shell's variable cannot have a dot in its name."));
    }
    if review.places_the_queue {
        output::note(
            "This says where the queue is kept. Installing it without moving the queue loses every job; see \
             its warnings.",
        );
    }
    Ok(Exit::Fine)
}

fn load(global: &Global, choice: &ProfileChoice) -> Result<(Profile, Review)> {
    let profile = global.shelf().load(&choice.profile, &choice.set)?;
    let review =
        profile.clone().for_schedd(global.local_name.as_deref()).review(global.release()?, is_on_this_host(global));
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
