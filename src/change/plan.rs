//! Working out what a change would do, without doing any of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::{
    Changer, History, Mode, bystanders,
    guards::{CRITICAL_KNOBS, Guards, VITAL_PATHS},
    managed,
    preview::Preview,
    schedd::Schedd,
};
use crate::{
    config::{Config, Setting, Settings},
    durability::Durability,
    finding::Change,
    knob::{self, Effect, Risk},
    profile::Profile,
};

#[derive(Clone)]
pub enum Intent {
    Apply { profile: Profile, unset: Vec<String>, replace: bool },
    Rollback { id: Option<u64> },
}

#[derive(Clone, Serialize)]
pub struct Plan {
    pub action: String,
    pub file: PathBuf,
    /// Of the values in effect, which is not the same as of the file's lines.
    pub changes: Vec<Change>,
    pub risk: Risk,
    pub caveats: Vec<String>,
    pub notes: Vec<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    #[serde(skip)]
    pub(super) details: Details,
}

#[derive(Clone)]
pub(super) struct Details {
    pub intent: Intent,
    pub undoes: Option<u64>,
    pub settings_after: Settings,
    pub watched: Vec<&'static str>,
    pub schedd: Option<Schedd>,
}

/// The managed file's new content, and what was asked for by name.
#[derive(Default)]
struct Draft {
    action: String,
    content: Option<String>,
    wanted: BTreeMap<String, String>,
    undoes: Option<u64>,
    notes: Vec<String>,
}

impl Plan {
    pub fn writes(&self) -> bool {
        self.before != self.after
    }

    /// Neither the file nor the running schedd would change. Of a silent schedd that cannot be said.
    pub fn is_idle(&self) -> bool {
        !self.writes()
            && self.changes.is_empty()
            && self.details.schedd.as_ref().is_none_or(|schedd| schedd.answer.is_some())
    }

    pub fn check_risk(&self, accepted: Risk) -> Result<()> {
        ensure!(
            self.risk <= accepted,
            "this change has risk `{}`. {} To allow that, add --accept {0}.",
            self.risk,
            self.risk.loss()
        );
        Ok(())
    }
}

impl Changer {
    /// Fails, having changed nothing, if the change is not safe to make.
    pub fn plan(&self, intent: &Intent) -> Result<Plan> {
        let tools = (self.mode != Mode::Rehearsal).then(|| self.site.tools()).transpose()?;
        let config = self.site.read()?;
        let file = managed::locate(&config)?;
        let before = managed::read(&file)?;
        let history = History::load(&self.state_dir)?;
        let mut draft = match intent {
            Intent::Apply { profile, unset, replace } => {
                let mut kept =
                    before.as_deref().map(|content| managed::parse(&file, content)).transpose()?.unwrap_or_default();
                kept.retain(|name, _| !(*replace && self.owns(name)));
                self.draft_apply(&config, kept, profile, unset)?
            }
            Intent::Rollback { id } => {
                let target = history.target(*id, &file, before.as_deref())?;
                let action = format!("roll back to before {} ({})", target.id, target.action);
                Draft { action, content: target.before.clone(), undoes: Some(target.id), ..Draft::default() }
            }
        };
        let last_written = history.entries.iter().rev().find(|entry| entry.file == file);
        if last_written.is_some_and(|last| ![&last.before, &last.after].contains(&&before)) && draft.content != before {
            draft.notes.push(
                "The file was edited by hand since the last change. The history will keep that version.".to_owned(),
            );
        }

        let preview = Preview::of(&self.site, &file, draft.content.as_deref())?;
        let (on_disk, settings_after) = (Settings::of(&config)?, Settings::of(&preview.config)?);
        let watched = watched_knobs(&on_disk, &settings_after, draft.wanted.keys());
        let schedd = tools
            .map(|tools| Schedd::ask(tools, &config, &[&watched[..], &VITAL_PATHS].concat()))
            .transpose()?
            .flatten();
        let mut in_effect = on_disk.clone();
        match schedd.as_ref().map(|schedd| &schedd.answer) {
            Some(Some((_, values))) => in_effect.note_running(values),
            Some(None) => {
                draft.notes.push("The schedd does not answer, so it will not be told to reconfigure.".to_owned())
            }
            None if self.mode == Mode::Rehearsal => {
                draft.notes.push("This is a scratch copy. No schedd is affected.".to_owned())
            }
            None => draft.notes.push("The schedd is not running.".to_owned()),
        }

        let pretend = Some((file.as_path(), draft.content.as_deref()));
        let guards = Guards {
            changer: self,
            pretend,
            after: &preview.config,
            in_effect: &in_effect,
            settings_after: &settings_after,
            schedd: schedd.as_ref(),
        };
        guards.check(&draft.wanted)?;
        let risk_to_others = bystanders::check(&self.site, [&config, &preview.config], pretend)?;
        preview.cross_check(&settings_after, &watched)?;

        let changes: Vec<Change> =
            watched.iter().filter_map(|name| change_of(in_effect.get(name)?, settings_after.get(name)?)).collect();
        draft.notes.extend(timing_notes(&changes));
        let after = Durability::of(&settings_after, false);
        let risk = [&on_disk, &in_effect].map(|now| Durability::of(now, true).risk_of(after));
        Ok(Plan {
            risk: risk.into_iter().fold(risk_to_others, Risk::max),
            caveats: changes.iter().filter_map(caveat).collect(),
            changes,
            action: draft.action,
            notes: draft.notes,
            details: Details { intent: intent.clone(), undoes: draft.undoes, settings_after, watched, schedd },
            after: draft.content,
            before,
            file,
        })
    }

    fn draft_apply(
        &self,
        config: &Config,
        mut values: BTreeMap<String, String>,
        profile: &Profile,
        unset: &[String],
    ) -> Result<Draft> {
        if let Some(name) = profile.extra.keys().next() {
            bail!(
                "{name} is under [extra], and a knob outside the catalogue cannot be checked before the \
                 schedd sees it. Remove it, or use `export`."
            );
        }
        let review = profile.clone().complete()?.review(Some(config.release()), false);
        let mut notes = review.left_out;
        let mut wanted: BTreeMap<String, String> =
            review.values.into_iter().map(|(name, value)| (self.scoped(&name), value)).collect();
        values.extend(wanted.clone());
        for name in unset.iter().map(|name| self.scoped(&name.to_ascii_uppercase())) {
            wanted.remove(&name);
            if values.remove(&name).is_none() {
                let is_known = knob::find(knob::base_name(&name)).is_some();
                ensure!(
                    is_known,
                    "--unset {name}: that is neither in the managed file nor in the catalogue.{}",
                    knob::suggestion(&name)
                );
                notes.push(format!("{name} is not in the managed file, so there is nothing to unset."));
            }
        }
        Ok(Draft {
            action: format!("apply {}", profile.name),
            content: managed::render(&values),
            wanted,
            undoes: None,
            notes,
        })
    }

    /// Whether a line of the managed file is this schedd's, as opposed to another's on the same host.
    fn owns(&self, name: &str) -> bool {
        match (&self.site.options.local_name, name.split_once('.')) {
            (None, prefixed) => prefixed.is_none_or(|(prefix, _)| prefix == "SCHEDD"),
            (Some(local), prefixed) => prefixed.is_some_and(|(prefix, _)| prefix.eq_ignore_ascii_case(local)),
        }
    }

    /// With several schedds on a host, a knob that they read is written for this one alone.
    fn scoped(&self, name: &str) -> String {
        let base = knob::base_name(name);
        match &self.site.options.local_name {
            Some(local) if knob::find(base).is_some_and(|knob| knob.concerns("schedd")) => {
                format!("{}.{base}", local.to_ascii_uppercase())
            }
            _ => name.to_owned(),
        }
    }
}

fn watched_knobs<'a>(
    before: &Settings,
    after: &Settings,
    wanted: impl Iterator<Item = &'a String>,
) -> Vec<&'static str> {
    let named: BTreeSet<&str> = wanted.map(|name| knob::base_name(name)).chain(CRITICAL_KNOBS).collect();
    let differs = |name: &str| before.get(name).map(Setting::on_disk) != after.get(name).map(Setting::on_disk);
    let read = knob::all().iter().filter(|knob| knob.is_read_by(after.release));
    read.map(|knob| knob.name.as_str()).filter(|name| named.contains(name) || differs(name)).collect()
}

fn change_of(now: &Setting, after: &Setting) -> Option<Change> {
    let (from, to) = (now.in_effect(), after.on_disk());
    let is_same = after.unresolved.is_some() || knob::find(&now.name)?.same(from, to);
    (!is_same).then(|| Change { knob: now.name.clone(), from: from.map(str::to_owned), to: to.map(str::to_owned) })
}

/// A warning about a knob is of no use to someone who is putting it back to its default.
fn caveat(change: &Change) -> Option<String> {
    let knob = knob::find(&change.knob)?;
    let is_default = change.to.is_none()
        || knob.defaults.last().is_some_and(|default| knob.same(default.value.as_deref(), change.to.as_deref()));
    Some(format!("{}: {}", knob.name, knob.caveat.as_ref().filter(|_| !is_default)?))
}

fn timing_notes(changes: &[Change]) -> Vec<String> {
    let knobs = || changes.iter().filter_map(|change| knob::find(&change.knob));
    let names = |pick: &dyn Fn(&knob::Knob) -> bool| {
        knobs().filter(|knob| pick(knob)).map(|knob| knob.name.as_str()).collect::<Vec<_>>().join(", ")
    };
    let late = [Effect::Restart, Effect::NextProcess]
        .map(|effect| (format!("Takes effect {}", effect.describe()), names(&|knob| knob.takes_effect == effect)));
    let shared = (
        "Other daemons on this host take this up at their next reconfig".to_owned(),
        names(&|knob| knob.concerns("negotiator")),
    );
    late.into_iter()
        .chain([shared])
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what}: {names}."))
        .collect()
}
