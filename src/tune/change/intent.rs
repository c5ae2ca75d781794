//! What the admin asks for, and the new content of the managed file that follows from it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::managed::Lines;
use super::preview::Preview;
use super::{ChangeMode, Changer, History, managed};
use crate::htcondor::config::Config;
use crate::htcondor::knob;
use crate::os::text;
use crate::tune::profile;
use crate::tune::profile::Profile;

/// How many of the lines that were edited by hand a plan quotes.
const MAX_QUOTED_LINES: usize = 10;

/// What the admin asks for.
#[derive(Clone)]
pub enum Intent {
    /// Merge a profile into the managed file.
    Apply {
        profile: Profile,
        /// The knobs to remove from the managed file.
        unset: Vec<String>,
        /// Whether to remove this schedd's other lines too.
        replace: bool,
    },
    /// Go back to before change `id`, or else to before the last change that is still applied.
    Rollback { id: Option<u64> },
    /// Only finish or undo an interrupted change.
    Recover,
}

/// What an [`Intent`] comes to: the new content of the managed file, and how to record the change.
#[derive(Default)]
pub struct ResolvedIntent {
    /// A short title, such as "apply balanced".
    pub action: String,
    /// `None` if there would be no managed file.
    pub content: Option<String>,
    /// The lines that were asked for by name, and that must therefore take effect.
    pub wanted: Lines,
    /// For a rollback, the earliest change that it undoes.
    pub undoes: Option<u64>,
    pub reason: Option<String>,
    pub notes: Vec<String>,
}

impl Changer {
    /// Works out the new content of the managed file `file`, which now holds `before`.
    pub(super) fn resolve(
        &self,
        intent: &Intent,
        config: &Config,
        file: &Path,
        before: Option<&str>,
        history: &History,
    ) -> Result<ResolvedIntent> {
        let mut resolved = match intent {
            Intent::Apply {
                profile,
                unset,
                replace,
            } => {
                let mut kept = managed::parse(file, before.unwrap_or_default())?;
                if *replace {
                    kept.retain(|name, _| !self.owns_line(name));
                }
                self.merge(config, kept, profile, unset)?
            }
            Intent::Rollback { id } => {
                let target = history.rollback_target(*id, file, before)?;
                ResolvedIntent {
                    action: format!("roll back to before {} ({})", target.id, target.action),
                    content: target.before.clone(),
                    undoes: Some(target.id),
                    ..ResolvedIntent::default()
                }
            }
            Intent::Recover => {
                let mut wanted = managed::parse(file, before.unwrap_or_default())?;
                wanted.retain(|name, _| self.owns_line(name));
                ResolvedIntent {
                    action: "recover".to_owned(),
                    content: before.map(str::to_owned),
                    wanted,
                    ..ResolvedIntent::default()
                }
            }
        };

        let after = resolved.content.as_deref();
        if history.was_edited_by_hand(file, before) && after != before {
            let note = hand_edit_note(history.last_written(file, before), before, after);
            resolved.notes.push(note);
        }
        Ok(resolved)
    }

    /// Returns the config as it would be with `profile` applied. Adds a note for each knob that
    /// would have no effect.
    pub fn config_with(&self, profile: &Profile, notes: &mut Vec<String>) -> Result<Config> {
        let config = self.site.read()?;
        let file = managed::locate(&config)?;
        let before = managed::read(&file)?.unwrap_or_default();
        let kept = managed::parse(&file, &before)?;
        let resolved = self.merge(&config, kept, profile, &[])?;
        let after = Preview::of(&self.site, &file, resolved.content.as_deref())?.config;

        for name in resolved.wanted.keys() {
            if let Some(winner) = after.winning_assignment(knob::base_name(name))
                && after.scope.reads(name)
                && winner.origin.file() != Some(&file)
                && !profile::adds_to_a_list(name, &winner.text)
            {
                notes.push(format!(
                    "{name} has no effect, since {} overrides it.",
                    winner.origin
                ));
            }
        }
        notes.extend(resolved.notes);
        Ok(after)
    }

    /// Adds the values of `profile` to the `lines` that the managed file keeps, and removes those
    /// named in `unset`.
    fn merge(
        &self,
        config: &Config,
        mut lines: Lines,
        profile: &Profile,
        unset: &[String],
    ) -> Result<ResolvedIntent> {
        if self.mode == ChangeMode::ScratchCopy
            && let Some(name) = profile.extra.keys().next()
        {
            bail!(
                "{name} is under [extra], so it needs the boot check, which needs a real \
                 HTCondor. Leave out --demo."
            );
        }

        let local_name = self.site.options.local_name.as_deref();
        let scoped_profile = profile.clone().ensure_complete()?.for_schedd(local_name);
        let review = scoped_profile.review(Some(config.release()), false);
        let mut wanted = review.values;
        let mut notes = review.left_out;
        keep_listed_names(&mut wanted, &lines);
        lines.extend(wanted.clone());

        for name in unset {
            let name = profile::name_for_schedd(&name.to_ascii_uppercase(), local_name);
            // A prefixed line that stayed would keep the queue where it is.
            if knob::is_one_of(&name, &knob::QUEUE_LOCATION) {
                let prefixed = format!("SCHEDD.{name}");
                wanted.remove(&prefixed);
                lines.remove(&prefixed);
            }
            wanted.remove(&name);
            if lines.remove(&name).is_none() {
                ensure!(
                    knob::find(knob::base_name(&name)).is_some(),
                    "--unset {name}: that knob is neither in the managed file nor in the \
                     catalogue.{}",
                    knob::suggestion(&name)
                );
                notes.push(format!(
                    "{name} is not in the managed file, so there is nothing to unset."
                ));
            }
        }

        Ok(ResolvedIntent {
            action: format!("apply {}", profile.name),
            content: managed::render(&lines),
            wanted,
            undoes: None,
            reason: profile.description.clone(),
            notes,
        })
    }

    /// Whether the managed file's line `name` belongs to this schedd, and not to another schedd on
    /// the same host.
    pub(super) fn owns_line(&self, name: &str) -> bool {
        let prefix = name.split_once('.').map(|(prefix, _)| prefix);
        match &self.site.options.local_name {
            Some(local_name) => {
                prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(local_name))
            }
            None => prefix.is_none_or(|prefix| knob::SUBSYSTEMS.contains(&prefix)),
        }
    }
}

/// Makes each wanted line that adds to a list of names add to the managed file's own line. That
/// line would otherwise be replaced, and the rules that it names would stop.
fn keep_listed_names(wanted: &mut Lines, kept: &Lines) {
    for (name, value) in wanted {
        if name.ends_with("_NAMES")
            && let Some(added) = value.strip_prefix(&format!("$({})", knob::base_name(name)))
            && let Some(old) = kept.get(name)
        {
            let mut names: Vec<&str> = old.split_whitespace().collect();
            for name in added.split_whitespace() {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
            *value = names.join(" ");
        }
    }
}

/// Words the note about a managed file that was edited by hand, and quotes the lines that would be
/// lost.
fn hand_edit_note(last_written: Option<&str>, before: Option<&str>, after: Option<&str>) -> String {
    let mut known_lines = BTreeSet::new();
    known_lines.extend(last_written.unwrap_or_default().lines());
    known_lines.extend(after.unwrap_or_default().lines());

    let lost_lines: Vec<String> = before
        .unwrap_or_default()
        .lines()
        .filter(|line| !known_lines.contains(line) && !line.trim().is_empty())
        .take(MAX_QUOTED_LINES)
        .map(|line| format!("`{}`", text::excerpt(line)))
        .collect();

    let mut sentences =
        vec!["The managed file was edited by hand since the last change.".to_owned()];
    if !lost_lines.is_empty() {
        sentences.push(format!(
            "These lines will be rewritten or dropped: {}.",
            lost_lines.join(", ")
        ));
    }
    sentences.push("The history will keep the edited version.".to_owned());
    sentences.join(" ")
}
