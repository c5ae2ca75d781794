//! The other programs that read the managed file: further schedds, the job router, and shadows.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Result, ensure};

use super::guards::{CRITICAL_KNOBS, HOW_TO_MOVE, PLACEMENT};
use crate::{
    config::{Config, Scope, Settings},
    durability::Durability,
    knob::Risk,
    site::Site,
};

/// Refuses what would harm them, and returns what is newly at stake for them.
pub fn check(site: &Site, configs: [&Config; 2], pretend: Option<(&Path, Option<&str>)>) -> Result<Risk> {
    let views = |scope: Scope| -> Result<[Settings; 2]> {
        let view = |pretend| Settings::likely(&site.read_as(scope.clone(), pretend)?, CRITICAL_KNOBS);
        Ok([view(None)?, view(pretend)?])
    };
    let risk_of = |[before, after]: &[Settings; 2]| Durability::of(before, true).risk_of(Durability::of(after, true));

    queue_stays("the job router", &views(Scope { subsystem: "JOB_ROUTER", local_name: None })?)?;
    // Shadows write job logs too, and a `SCHEDD.` prefix does not speak for them.
    let mut risk = risk_of(&views(Scope { subsystem: "SHADOW", local_name: None })?).min(Risk::Events);
    let ours = site.options.local_name.as_ref().map(|name| name.to_ascii_uppercase());
    for name in local_names(configs).into_iter().map(Some).chain([None]).filter(|name| *name != ours) {
        let (who, views) = (name.clone().unwrap_or("the unnamed schedd".to_owned()), views(Scope::schedd(name))?);
        queue_stays(&who, &views)?;
        let [before, after] =
            views.each_ref().map(|view| (view.text("MAX_JOBS_RUNNING"), view.number("MAX_JOBS_RUNNING")));
        ensure!(
            before.0 == after.0 || before.1.zip(after.1).is_some_and(|(old, new)| new >= old),
            "this would also lower MAX_JOBS_RUNNING for {who}, whose running jobs were not counted. \
             Set it for one schedd at a time, with --local-name."
        );
        risk = risk.max(risk_of(&views));
    }
    Ok(risk)
}

/// A schedd beside another needs a queue of its own, so its name prefixes one of these.
fn local_names(configs: [&Config; 2]) -> BTreeSet<String> {
    let lines = configs.into_iter().flat_map(Config::last_assignments);
    let names = lines.map(|line| line.name.to_ascii_uppercase()).filter_map(|name| {
        let (prefix, base) = name.split_once('.')?;
        (["SPOOL", "JOB_QUEUE_LOG", "LOCAL_DIR"].contains(&base) && prefix != "SCHEDD").then(|| prefix.to_owned())
    });
    names.collect()
}

fn queue_stays(who: &str, views: &[Settings; 2]) -> Result<()> {
    for name in PLACEMENT {
        let [from, to] = views.each_ref().map(|view| view.text(name).unwrap_or(""));
        ensure!(Path::new(from) == Path::new(to), "for {who}, {name} would change from {from} to {to}. {HOW_TO_MOVE}");
    }
    Ok(())
}
