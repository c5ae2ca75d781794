//! Working out what a change would do, without doing any of it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::boot_check::BootCheck;
use super::guards::{CRITICAL_KNOBS, Guards, VITAL_PATHS};
use super::intent::Draft;
use super::other_daemons::OtherDaemons;
use super::plan::{Details, knobs_needing_a_restart};
use super::preview::Preview;
use super::relocate::{Consequences, Daemons, Direction, Inspection, Journal, Relocation, Switch};
use super::schedd::Schedd;
use super::{
    Changer, History, Intent, Mode, Plan, Sides, UnreadEdit, affected_daemons, config_managers,
    managed,
};
use crate::diagnose::finding::Change;
use crate::htcondor::config::{Config, KnobValue, KnobValues, Scope};
use crate::htcondor::durability::{Doubt, Durability};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::htcondor::placement::Places;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scrutiny {
    Full,
    /// For a plan that has had its boot check already.
    WithoutBoot,
}

/// The config before and after a change, and what the running schedd has.
struct Comparison {
    config: Config,
    preview: Preview,
    /// The names that change in the managed file, with their prefixes.
    lines: BTreeSet<String>,
    /// The knobs to compare with the schedd.
    watched: Vec<String>,
    on_disk: KnobValues,
    in_effect: KnobValues,
    after: KnobValues,
    schedd: Option<Schedd>,
}

impl Changer {
    /// Fails, having changed nothing, if the change is not safe to make. With `may_restart`, knobs
    /// that need a restart get one.
    pub fn plan(&self, intent: &Intent, may_restart: bool) -> Result<Plan> {
        self.plan_with(intent, may_restart, Scrutiny::Full)
    }

    pub(super) fn plan_with(
        &self,
        intent: &Intent,
        may_restart: bool,
        scrutiny: Scrutiny,
    ) -> Result<Plan> {
        ensure!(
            self.site.options.name.is_none(),
            "a schedd on another host is read-only."
        );
        let tools = (self.mode != Mode::Rehearsal)
            .then(|| self.site.tools())
            .transpose()?;
        let config = self.site.read()?;
        let file = managed::locate(&config)?;
        let before = managed::read(&file)?;
        let history = History::load(&self.state_dir)?;
        if let Some(journal) = Journal::find(&history, &file)? {
            return self.plan_recovery(journal, before);
        }
        let draft = self.draft(intent, &config, &file, before.as_deref(), &history)?;
        let seen = self.compare(config, &file, before.as_deref(), &draft)?;
        let configs = Sides {
            before: &seen.config,
            after: &seen.preview.config,
        };
        let schedd = seen.schedd.as_ref();
        let content = Sides {
            before: before.as_deref(),
            after: draft.content.as_deref(),
        };
        let guards = Guards {
            changer: self,
            file: &file,
            content,
            configs,
            in_effect: &seen.in_effect,
            values_after: &seen.after,
            schedd,
        };
        guards.check(&draft.wanted)?;
        let places = Sides {
            before: Places::of(&seen.on_disk)?,
            after: Places::of(&seen.after)?,
        };
        let handover = guards.handover(&draft, &places, &history)?;
        let other_daemons = OtherDaemons {
            configs,
            pretend: &[(&file, content.after)],
        };
        let followers = other_daemons.followers()?;
        let risk_to_others = other_daemons.risk()?;
        seen.preview.cross_check(
            &seen.after,
            &Vec::from_iter(seen.watched.iter().map(String::as_str)),
        )?;

        let moves = places.differ();
        let mut plan = Plan {
            action: draft.action,
            file,
            before,
            after: draft.content,
            notes: draft.notes,
            ..seen.outline()
        };
        plan.risk = plan.risk.max(risk_to_others);
        plan.needs_restart = moves;
        plan.caveats.extend(handover);
        plan.notes.extend(seen.note_on_the_schedd(self.mode));
        let mut waiting = history.awaiting_restart(&plan.file, schedd.and_then(Schedd::started));
        waiting.retain(|knob| seen.watched.contains(knob));
        waiting.extend(knobs_needing_a_restart(&plan.changes));

        let mut relocation = Relocation {
            from: places.before,
            to: places.after,
            schedd: seen.config.schedd_name(),
            stops: Vec::new(),
        };
        let relocates =
            tools.is_some() && (moves || may_restart && !waiting.is_empty() && schedd.is_some());
        let mut found = Consequences::default();
        if relocates {
            relocation.stops = self.daemons_to_stop(&seen, &relocation.schedd, followers)?;
            found = self.inspect(&plan, &relocation, configs.after, &history)?;
            plan.needs_restart = !relocation.stops.is_empty();
        } else if moves {
            // A rehearsal shows what the real thing would do.
            relocation.stops.push(relocation.schedd.clone());
        } else if !waiting.is_empty() {
            let knobs = Vec::from_iter(waiting).join(", ");
            plan.notes.push(format!(
                "Takes effect at the next restart, which --restart makes: {knobs}."
            ));
        }
        plan.steps = found.steps;
        plan.risk = plan.risk.max(found.risk);
        plan.caveats.extend(found.caveats);
        plan.caveats.extend(config_managers::caveat(&plan, moves)?);

        let reaches_the_schedd = plan.writes() || relocates || !plan.changes.is_empty();
        if let Some(tools) = tools.filter(|_| reaches_the_schedd) {
            plan.unread_edits = seen.unread_edits(&plan, &history);
            if scrutiny == Scrutiny::Full {
                plan.notes
                    .extend(BootCheck { tools, configs }.run(&mut plan.unread_edits)?);
            }
        }
        plan.daemons =
            affected_daemons::of(&seen.lines, configs, &relocation.schedd, &relocation.stops);
        plan.work = Some(Box::new(Details {
            intent: intent.clone(),
            undoes: draft.undoes,
            reason: draft.reason,
            values_after: seen.after,
            watched: seen.watched,
            schedd: seen.schedd,
            relocation: relocates.then_some(relocation),
            new_folders: found.new_folders,
            running_jobs: found.running_jobs,
        }));
        Ok(plan)
    }

    fn compare(
        &self,
        config: Config,
        file: &Path,
        before: Option<&str>,
        draft: &Draft,
    ) -> Result<Comparison> {
        let preview = Preview::of(&self.site, file, draft.content.as_deref())?;
        let lines = managed::changed_lines(before, draft.content.as_deref());
        let heeded = draft
            .wanted
            .keys()
            .chain(&lines)
            .filter(|name| config.scope.heeds(name));
        let named: BTreeSet<&str> = heeded.map(|name| knob::base_name(name)).collect();
        let (on_disk, after) = (
            KnobValues::with(&config, &named)?,
            KnobValues::with(&preview.config, &named)?,
        );
        let watched = watched_knobs(&on_disk, &after, &named);
        let asked: Vec<&str> = VITAL_PATHS
            .iter()
            .map(|name| name.as_str())
            .chain(watched.iter().map(String::as_str))
            .collect();
        let schedd = if self.mode == Mode::Rehearsal {
            None
        } else {
            Schedd::ask(self.site.tools()?, &config, &asked)?
        };
        let mut in_effect = on_disk.clone();
        schedd
            .iter()
            .flat_map(|schedd| &schedd.answer)
            .for_each(|(_, values)| in_effect.note_running(values));
        Ok(Comparison {
            config,
            preview,
            lines,
            watched,
            on_disk,
            in_effect,
            after,
            schedd,
        })
    }

    fn daemons_to_stop(
        &self,
        seen: &Comparison,
        schedd: &str,
        followers: Vec<String>,
    ) -> Result<Vec<String>> {
        let daemons = Daemons::of(&self.site, &seen.config)?;
        let is_up = seen.schedd.is_some() || daemons.running(schedd).is_some();
        ensure!(
            !is_up
                || seen
                    .schedd
                    .as_ref()
                    .is_some_and(|schedd| schedd.answer.is_some()),
            "the schedd does not answer, so it cannot be told what a restart would set going. Try \
             again, or stop it yourself with `condor_off -fast -daemon {schedd}` first."
        );
        let followers = followers
            .into_iter()
            .filter(|name| daemons.running(name).is_some());
        Ok(is_up
            .then(|| schedd.to_owned())
            .into_iter()
            .chain(followers)
            .collect())
    }

    fn inspect(
        &self,
        plan: &Plan,
        relocation: &Relocation,
        after: &Config,
        history: &History,
    ) -> Result<Consequences> {
        let pretend = Some((plan.file.as_path(), plan.after.as_deref()));
        let preened = self
            .site
            .read_as(
                Scope {
                    subsystem: "TOOL",
                    local_name: None,
                },
                pretend,
            )?
            .likely(&knob::SPOOL);
        let inspection = Inspection {
            relocation,
            after,
            preened: preened.as_deref().map(Path::new),
            is_going_back: history.has_been_at(&relocation.to),
            has_moved_before: history.has_moved_a_queue(&plan.file),
        };
        inspection.run()
    }

    fn plan_recovery(&self, journal: Journal, content: Option<String>) -> Result<Plan> {
        let same_name = |name: &Option<String>| name.as_ref().map(|name| name.to_ascii_uppercase());
        if same_name(&journal.local_name) != same_name(&self.site.options.local_name) {
            let option = journal
                .local_name
                .map(|name| format!(" --local-name {name}"))
                .unwrap_or_default();
            bail!(
                "change {} of another schedd was cut off. Run `condor-tune{option} recover` first.",
                journal.id
            );
        }
        let (verb, step) = match (&journal.direction, journal.switch(content.as_deref())) {
            (Direction::Forward, Switch::NotMade) => (
                "undo",
                "The config was not switched yet. Put the copy aside, and start the schedd if \
                 need be.",
            ),
            (Direction::Forward, Switch::Made) => (
                "finish",
                "The config was already switched. Start the schedd if need be, and retire the old \
                 files.",
            ),
            (Direction::Back { .. }, Switch::NotMade) => (
                "keep",
                "It was being taken back, but the queue is still in its new place. Retire the old \
                 files, and start the schedd if need be.",
            ),
            (Direction::Back { .. }, Switch::Made) => (
                "undo",
                "The queue was already moved back. Start the schedd if need be, and retire the \
                 other files.",
            ),
        };
        Ok(Plan {
            action: format!("{verb} change {}, which was cut off", journal.id),
            file: journal.file,
            steps: vec![step.to_owned()],
            before: content.clone(),
            after: content,
            ..Plan::default()
        })
    }
}

impl Comparison {
    /// What changes, and what that puts at stake.
    fn outline(&self) -> Plan {
        let (now, then) = (self.in_effect.by_name(), self.after.by_name());
        let change = |name: &String| change_of(now.get(name.as_str())?, then.get(name.as_str())?);
        let changes: Vec<Change> = self.watched.iter().filter_map(change).collect();
        let on_disk = Durability::of(&self.on_disk, Doubt::TakeForSynced);
        let in_effect = Durability::of(&self.in_effect, Doubt::TakeForSynced);
        let after = Durability::of(&self.after, Doubt::TakeForUnsynced);
        Plan {
            risk: Risk::max(on_disk.risk_of(after), in_effect.risk_of(after)),
            caveats: changes.iter().filter_map(caveat).collect(),
            durability: Sides {
                before: in_effect,
                after,
            },
            changes,
            ..Plan::default()
        }
    }

    /// Lines that we wrote ourselves have had their check, and are among the plan's changes.
    fn unread_edits(&self, plan: &Plan, history: &History) -> Vec<UnreadEdit> {
        let Some(schedd) = &self.schedd else {
            return Vec::new();
        };
        let mut edits = UnreadEdit::find(schedd, &self.config);
        if !history.was_edited_by_hand(&plan.file, plan.before.as_deref()) {
            edits.retain(|edit| edit.origin.file() != Some(&plan.file));
        }
        edits
    }

    fn note_on_the_schedd(&self, mode: Mode) -> Option<String> {
        let note = match &self.schedd {
            Some(Schedd {
                answer: Some(_), ..
            }) => return None,
            Some(_) => "The schedd does not answer, so it will not be told to reconfigure.",
            None if mode == Mode::Rehearsal => "This is a scratch copy. No schedd is affected.",
            None => "The schedd is not running.",
        };
        Some(note.to_owned())
    }
}

fn watched_knobs(before: &KnobValues, after: &KnobValues, named: &BTreeSet<&str>) -> Vec<String> {
    let before = before.by_name();
    let differs = |setting: &KnobValue| {
        before.get(&*setting.name).map(|old| old.on_disk()) != Some(setting.on_disk())
    };
    let is_watched = |setting: &&KnobValue| {
        let is_named = named.contains(setting.name.as_str())
            || knob::is_one_of(&setting.name, &CRITICAL_KNOBS);
        match knob::find(&setting.name) {
            Some(knob) => knob.is_read_by(after.release) && (is_named || differs(setting)),
            None => is_named,
        }
    };
    after
        .knobs
        .iter()
        .filter(is_watched)
        .map(|setting| setting.name.clone())
        .collect()
}

fn change_of(now: &KnobValue, after: &KnobValue) -> Option<Change> {
    let (from, to) = (now.in_effect(), after.on_disk());
    let is_same = after.unresolved.is_some() || knob::same(&now.name, from, to);
    (!is_same).then(|| Change {
        knob: now.name.clone(),
        from: from.map(str::to_owned),
        to: to.map(str::to_owned),
    })
}

/// A warning about a knob is of no use to someone who is putting it back to its default.
fn caveat(change: &Change) -> Option<String> {
    let knob = knob::find(&change.knob)?;
    let is_default = change.to.is_none()
        || knob
            .defaults
            .last()
            .is_some_and(|default| knob.same(default.value.as_deref(), change.to.as_deref()));
    Some(format!(
        "{}: {}",
        knob.name,
        knob.caveat.as_ref().filter(|_| !is_default)?
    ))
}
