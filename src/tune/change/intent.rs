//! The managed file's new content, from what was asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::preview::Preview;
use super::{Changer, History, Intent, Mode, managed};
use crate::htcondor::config::Config;
use crate::htcondor::knob;
use crate::os::text;
use crate::tune::profile;
use crate::tune::profile::Profile;

#[derive(Default)]
pub struct Draft {
    pub action: String,
    pub content: Option<String>,
    /// What was asked for by name.
    pub wanted: BTreeMap<String, String>,
    pub undoes: Option<u64>,
    pub reason: Option<String>,
    pub notes: Vec<String>,
}

impl Changer {
    pub(super) fn draft(
        &self,
        intent: &Intent,
        config: &Config,
        file: &Path,
        before: Option<&str>,
        history: &History,
    ) -> Result<Draft> {
        let values = || {
            before
                .map(|content| managed::parse(file, content))
                .transpose()
                .map(Option::unwrap_or_default)
        };
        let mut draft = match intent {
            Intent::Apply {
                profile,
                unset,
                replace,
            } => {
                let mut kept = values()?;
                kept.retain(|name, _| !(*replace && self.owns(name)));
                self.merge(config, kept, profile, unset)?
            }
            Intent::Rollback { id } => {
                let target = history.target(*id, file, before)?;
                let action = format!("roll back to before {} ({})", target.id, target.action);
                Draft {
                    action,
                    content: target.before.clone(),
                    undoes: Some(target.id),
                    ..Draft::default()
                }
            }
            Intent::Recover => {
                let wanted = values()?
                    .into_iter()
                    .filter(|(name, _)| self.owns(name))
                    .collect();
                Draft {
                    action: "recover".to_owned(),
                    content: before.map(str::to_owned),
                    wanted,
                    ..Draft::default()
                }
            }
        };
        if history.was_edited_by_hand(file, before) && draft.content.as_deref() != before {
            draft.notes.push(hand_edit_note(
                history.last_written(file, before),
                before,
                draft.content.as_deref(),
            ));
        }
        Ok(draft)
    }

    /// The config as it would be with `profile` applied.
    pub fn config_with(&self, profile: &Profile, notes: &mut Vec<String>) -> Result<Config> {
        let config = self.site.read()?;
        let file = managed::locate(&config)?;
        let kept = managed::read(&file)?
            .map(|content| managed::parse(&file, &content))
            .transpose()?;
        let draft = self.merge(&config, kept.unwrap_or_default(), profile, &[])?;
        let after = Preview::of(&self.site, &file, draft.content.as_deref())?.config;
        let winners = draft
            .wanted
            .keys()
            .filter_map(|name| Some((name, after.winner(knob::base_name(name))?)));
        let beaten = winners.filter(|(name, winner)| {
            after.scope.heeds(name) && winner.origin.file() != Some(&file)
        });
        notes.extend(beaten.map(|(name, winner)| {
            format!("{name} has no effect, since {} beats it.", winner.origin)
        }));
        notes.extend(draft.notes);
        Ok(after)
    }

    fn merge(
        &self,
        config: &Config,
        mut values: BTreeMap<String, String>,
        profile: &Profile,
        unset: &[String],
    ) -> Result<Draft> {
        if let Some(name) = profile
            .extra
            .keys()
            .next()
            .filter(|_| self.mode == Mode::Rehearsal)
        {
            bail!(
                "{name} is under [extra], which needs a real HTCondor for its boot check. Leave \
                 out --demo."
            );
        }
        let local_name = self.site.options.local_name.as_deref();
        let review = profile
            .clone()
            .complete()?
            .for_schedd(local_name)
            .review(Some(config.release()), false);
        let (mut wanted, mut notes) = (review.values, review.left_out);
        values.extend(wanted.clone());
        for name in unset
            .iter()
            .map(|name| profile::scoped(&name.to_ascii_uppercase(), local_name))
        {
            let twin = knob::is_one_of(&name, &knob::PLACEMENT).then(|| format!("SCHEDD.{name}"));
            twin.iter()
                .chain([&name])
                .for_each(|name| drop(wanted.remove(name)));
            twin.inspect(|twin| drop(values.remove(twin)));
            if values.remove(&name).is_none() {
                let is_known = knob::find(knob::base_name(&name)).is_some();
                ensure!(
                    is_known,
                    "--unset {name}: that is neither in the managed file nor in the catalogue.{}",
                    knob::suggestion(&name)
                );
                notes.push(format!(
                    "{name} is not in the managed file, so there is nothing to unset."
                ));
            }
        }
        let (action, reason) = (
            format!("apply {}", profile.name),
            profile.description.clone(),
        );
        Ok(Draft {
            action,
            content: managed::render(&values),
            wanted,
            undoes: None,
            reason,
            notes,
        })
    }

    /// Whether a line of the managed file is this schedd's, as opposed to another's on the same
    /// host.
    pub(super) fn owns(&self, name: &str) -> bool {
        match (&self.site.options.local_name, name.split_once('.')) {
            (None, prefixed) => {
                prefixed.is_none_or(|(prefix, _)| knob::SUBSYSTEMS.contains(&prefix))
            }
            (Some(local), prefixed) => {
                prefixed.is_some_and(|(prefix, _)| prefix.eq_ignore_ascii_case(local))
            }
        }
    }
}

fn hand_edit_note(written: Option<&str>, found: Option<&str>, new: Option<&str>) -> String {
    let known: BTreeSet<&str> = [written, new]
        .into_iter()
        .flatten()
        .flat_map(str::lines)
        .collect();
    let lost = found
        .into_iter()
        .flat_map(str::lines)
        .filter(|line| !known.contains(line) && !line.trim().is_empty());
    let lost: Vec<String> = lost
        .take(10)
        .map(|line| format!("`{}`", text::excerpt(line)))
        .collect();
    let fate = if lost.is_empty() {
        String::new()
    } else {
        format!(
            " These lines will be rewritten or dropped: {}.",
            lost.join(", ")
        )
    };
    format!(
        "The file was edited by hand since the last change.{fate} The history will keep that \
         version."
    )
}
