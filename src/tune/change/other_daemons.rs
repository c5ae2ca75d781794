//! The other programs that read the managed file: further schedds, the job router, the negotiator
//! and shadows.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Sides;
use super::guards::CRITICAL_KNOBS;
use crate::htcondor::config::{Config, KnobValues, Pretend, Scope};
use crate::htcondor::durability::{Doubt, Durability};
use crate::htcondor::knob;
use crate::htcondor::knob::{KnobName, PLACEMENT, Risk};

/// The critical knobs as one program sees them.
type Views = Sides<KnobValues>;

pub struct OtherDaemons<'a> {
    pub configs: Sides<&'a Config>,
    pub pretend: Pretend<'a>,
}

impl OtherDaemons<'_> {
    /// The daemons that use what moves, and so must stop with the schedd. Fails if one would be
    /// left behind.
    pub fn followers(&self) -> Result<Vec<String>> {
        let scope = &self.configs.before.scope;
        let own = self.views(scope.clone())?;
        let mut followers = Vec::new();
        for (subsystem, knob) in [
            ("SHADOW", knob::SPOOL),
            ("NEGOTIATOR", knob::SPOOL),
            ("JOB_ROUTER", knob::JOB_QUEUE_LOG),
        ] {
            let is_listed = self
                .configs
                .after
                .list(knob::DAEMON_LIST)
                .iter()
                .any(|name| name == subsystem);
            let views = self.views(Scope {
                subsystem,
                local_name: None,
            })?;
            let (theirs, ours) = (paths(&views, knob), paths(&own, knob));
            let shares_our_place = scope.local_name.is_none() && theirs.before == ours.before;
            let keeps_up = if shares_our_place {
                theirs == ours
            } else {
                !theirs.differ()
            };
            ensure!(
                keeps_up || !is_listed && subsystem != "SHADOW",
                "{subsystem} would look for {knob} in {}, and the schedd in {}. Set {knob} for \
                 both in one line, to the place that the schedd has now, and try again.",
                theirs.after.display(),
                ours.after.display()
            );
            if is_listed && theirs.differ() {
                followers.push(subsystem.to_owned());
            }
        }
        Ok(followers)
    }

    /// What is newly at stake for shadows and other schedds. Fails if one of those would lose jobs.
    pub fn risk(&self) -> Result<Risk> {
        // Shadows write job logs too, and a `SCHEDD.` prefix does not speak for them.
        let mut risk = risk_of(&self.views(Scope {
            subsystem: "SHADOW",
            local_name: None,
        })?)
        .min(Risk::Events);
        let ours = self
            .configs
            .before
            .scope
            .local_name
            .as_ref()
            .map(|name| name.to_ascii_uppercase());
        let names = &self.configs.before.local_names() | &self.configs.after.local_names();
        for name in names
            .into_iter()
            .map(Some)
            .chain([None])
            .filter(|name| *name != ours)
        {
            let who = name.clone().unwrap_or("the unnamed schedd".to_owned());
            let views = self.views(Scope::schedd(name))?;
            keeps_its_jobs(&who, &views)?;
            risk = risk.max(risk_of(&views));
        }
        Ok(risk)
    }

    fn views(&self, scope: Scope) -> Result<Views> {
        let view = |pretend| {
            KnobValues::likely(
                &self.configs.before.read_again(scope.clone(), pretend)?,
                CRITICAL_KNOBS.map(KnobName::as_str),
            )
        };
        Ok(Sides {
            before: view(&[])?,
            after: view(self.pretend)?,
        })
    }
}

fn keeps_its_jobs(who: &str, views: &Views) -> Result<()> {
    for knob in PLACEMENT.into_iter().chain([knob::ALTERNATE_JOB_SPOOL]) {
        let path = paths(views, knob);
        ensure!(
            !path.differ(),
            "for {who}, {knob} would change from {} to {}, which would empty its queue. Give that \
             schedd a line of its own for {knob} first, with the place that it has now.",
            path.before.display(),
            path.after.display()
        );
    }
    let limit = views.map(|view| view.number(knob::MAX_JOBS_RUNNING));
    let is_raised = limit
        .before
        .zip(limit.after)
        .is_some_and(|(old, new)| new >= old);
    ensure!(
        is_raised || !views.map(|view| view.text(knob::MAX_JOBS_RUNNING)).differ(),
        "this would also lower MAX_JOBS_RUNNING for {who}, whose running jobs were not counted. \
         Set it for one schedd at a time, with --local-name."
    );
    Ok(())
}

fn risk_of(views: &Views) -> Risk {
    let durability = views.map(|view| Durability::of(view, Doubt::TakeForSynced));
    durability.before.risk_of(durability.after)
}

fn paths<'a>(views: &'a Views, knob: KnobName) -> Sides<&'a Path> {
    views.map(|view| Path::new(view.text(knob).unwrap_or("")))
}
