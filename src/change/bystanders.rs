//! The other programs that read the managed file: further schedds, the job router, the negotiator and shadows.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Result, ensure};

use super::{guards::CRITICAL_KNOBS, relocate::Daemons};
use crate::{
    config::{Config, Scope, Settings},
    durability::Durability,
    knob::{PLACEMENT, Risk},
    site::Site,
};

pub struct Bystanders {
    /// What is newly at stake for them.
    pub risk: Risk,
    /// The daemons that use what moves, and so must stop with the schedd.
    pub followers: Vec<String>,
}

/// Refuses what would harm them.
pub fn check(site: &Site, configs: [&Config; 2], pretend: Option<(&Path, Option<&str>)>) -> Result<Bystanders> {
    let views = |scope: Scope| -> Result<[Settings; 2]> {
        let view = |pretend| Settings::likely(&site.read_as(scope.clone(), pretend)?, CRITICAL_KNOBS);
        Ok([view(None)?, view(pretend)?])
    };
    let views_of = |subsystem| views(Scope { subsystem, local_name: None });
    let risk_of = |[before, after]: &[Settings; 2]| Durability::of(before, true).risk_of(Durability::of(after, true));
    let (own, shadows) = (views(site.scope())?, views_of("SHADOW")?);
    let ours = site.options.local_name.as_ref().map(|name| name.to_ascii_uppercase());

    let mut followers = Vec::new();
    for (subsystem, knob) in [("SHADOW", "SPOOL"), ("NEGOTIATOR", "SPOOL"), ("JOB_ROUTER", "JOB_QUEUE_LOG")] {
        let is_listed = configs[1].list("DAEMON_LIST").iter().any(|name| name == subsystem);
        let theirs = views_of(subsystem)?;
        let ([from, to], moved) = (paths(&theirs, knob), paths(&own, knob));
        let follows = ours.is_none() && from == moved[0];
        ensure!(
            [from, to] == if follows { moved } else { [from; 2] } || !is_listed && subsystem != "SHADOW",
            "{subsystem} would look for {knob} in {}, and the schedd in {}. Remove the lines that set it for only one \
             of them.",
            to.display(),
            moved[1].display()
        );
        followers.extend((is_listed && from != to).then(|| subsystem.to_owned()));
    }
    // Shadows write job logs too, and a `SCHEDD.` prefix does not speak for them.
    let mut risk = risk_of(&shadows).min(Risk::Events);
    for name in local_names(configs).into_iter().map(Some).chain([None]).filter(|name| *name != ours) {
        let (who, views) = (name.clone().unwrap_or("the unnamed schedd".to_owned()), views(Scope::schedd(name))?);
        for knob in PLACEMENT.into_iter().chain(["ALTERNATE_JOB_SPOOL"]) {
            let [from, to] = paths(&views, knob);
            ensure!(
                from == to,
                "for {who}, {knob} would change from {} to {}, which would empty its queue. Give that schedd a line of \
                 its own for {knob} first.",
                from.display(),
                to.display()
            );
        }
        let [before, after] =
            views.each_ref().map(|view| (view.text("MAX_JOBS_RUNNING"), view.number("MAX_JOBS_RUNNING")));
        ensure!(
            before.0 == after.0 || before.1.zip(after.1).is_some_and(|(old, new)| new >= old),
            "this would also lower MAX_JOBS_RUNNING for {who}, whose running jobs were not counted. \
             Set it for one schedd at a time, with --local-name."
        );
        risk = risk.max(risk_of(&views));
    }
    Ok(Bystanders { risk, followers })
}

fn paths<'a>(views: &'a [Settings; 2], knob: &str) -> [&'a Path; 2] {
    views.each_ref().map(|view| Path::new(view.text(knob).unwrap_or("")))
}

/// Those that the master starts, and those that have a line that places a queue.
fn local_names(configs: [&Config; 2]) -> BTreeSet<String> {
    let lines = configs.into_iter().flat_map(Config::last_assignments);
    let names = lines.map(|line| line.name.to_ascii_uppercase()).filter_map(|name| {
        let (prefix, base) = name.split_once('.')?;
        (crate::knob::places_the_queue(base) && prefix != "SCHEDD").then(|| prefix.to_owned())
    });
    names.chain(Daemons::further_schedds(configs[1]).into_iter().map(|(_, local)| local)).collect()
}
