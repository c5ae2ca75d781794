//! Working out what a change would do, without doing any of it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::{
    Changer, History, Mode,
    boot::BootCheck,
    bystanders,
    draft::Draft,
    guards::{CRITICAL_KNOBS, Guards, VITAL_PATHS},
    keepers, managed,
    preview::Preview,
    reach::{self, Affected},
    relocate::{Daemons, Inspection, Journal, Places, Relocation},
    schedd::Schedd,
};
use crate::{
    config::{Scope, Setting, Settings},
    durability::Durability,
    finding::Change,
    knob::{self, Effect, Risk},
    profile::Profile,
    sys::files::folder_of,
};

#[derive(Clone)]
pub enum Intent {
    Apply {
        profile: Profile,
        unset: Vec<String>,
        replace: bool,
    },
    Rollback {
        id: Option<u64>,
    },
    /// Only see an interrupted change to its end.
    Recover,
}

#[derive(Clone, Default, Serialize)]
pub struct Plan {
    pub action: String,
    pub file: PathBuf,
    /// Of the values in effect, which is not the same as of the file's lines.
    pub changes: Vec<Change>,
    pub risk: Risk,
    pub daemons: Vec<Affected>,
    /// Where it stops daemons or moves files.
    pub steps: Vec<String>,
    pub needs_restart: bool,
    pub caveats: Vec<String>,
    pub notes: Vec<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Before and after.
    #[serde(skip)]
    pub durability: [Durability; 2],
    #[serde(skip)]
    pub(super) work: Option<Box<Details>>,
    /// An interrupted change comes before any other, so then this plan is only about that.
    #[serde(skip)]
    pub(super) unfinished: Option<Box<Journal>>,
}

#[derive(Clone)]
pub(super) struct Details {
    pub intent: Intent,
    pub undoes: Option<u64>,
    pub reason: Option<String>,
    pub settings_after: Settings,
    pub watched: Vec<String>,
    pub schedd: Option<Schedd>,
    /// A move, or a restart that is made only if it is permitted.
    pub relocation: Option<Relocation>,
}

impl Plan {
    pub fn writes(&self) -> bool {
        self.before != self.after
    }

    pub fn recovers(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Neither the file nor the running schedd would change. Of a silent schedd that cannot be said.
    pub fn is_idle(&self) -> bool {
        let is_settled = |work: &Details| {
            work.relocation.is_none() && work.schedd.as_ref().is_none_or(|schedd| schedd.answer.is_some())
        };
        !self.writes() && self.changes.is_empty() && self.work.as_deref().is_some_and(is_settled)
    }
}

impl Changer {
    /// Fails, having changed nothing, if the change is not safe to make. With `may_restart`, knobs that need a
    /// restart get one.
    pub fn plan(&self, intent: &Intent, may_restart: bool) -> Result<Plan> {
        self.plan_with(intent, may_restart, true)
    }

    pub(super) fn plan_with(&self, intent: &Intent, may_restart: bool, boots: bool) -> Result<Plan> {
        ensure!(self.site.options.name.is_none(), "a schedd on another host is read-only.");
        let tools = (self.mode != Mode::Rehearsal).then(|| self.site.tools()).transpose()?;
        let config = self.site.read()?;
        let file = managed::locate(&config)?;
        let before = managed::read(&file)?;
        let history = History::load(&self.state_dir)?;
        if let Some(journal) = Journal::find(&history, &file)? {
            return self.plan_recovery(journal, before);
        }
        let Draft { action, content, wanted, undoes, reason, mut notes } =
            self.draft(intent, &config, &file, before.as_deref(), &history)?;
        let preview = Preview::of(&self.site, &file, content.as_deref())?;
        let lines = managed::changed_lines(before.as_deref(), content.as_deref());
        let named: BTreeSet<&str> = wanted
            .keys()
            .chain(&lines)
            .filter(|name| config.scope.heeds(name))
            .map(|name| knob::base_name(name))
            .collect();
        let (on_disk, settings_after) = (Settings::with(&config, &named)?, Settings::with(&preview.config, &named)?);
        let watched = watched_knobs(&on_disk, &settings_after, &named);
        let names: Vec<&str> = watched.iter().map(String::as_str).collect();
        let schedd =
            tools.map(|tools| Schedd::ask(tools, &config, &[&names[..], &VITAL_PATHS].concat())).transpose()?.flatten();
        let mut in_effect = on_disk.clone();
        match schedd.as_ref().map(|schedd| &schedd.answer) {
            Some(Some((_, values))) => in_effect.note_running(values),
            Some(None) => notes.push("The schedd does not answer, so it will not be told to reconfigure.".to_owned()),
            None if tools.is_none() => notes.push("This is a scratch copy. No schedd is affected.".to_owned()),
            None => notes.push("The schedd is not running.".to_owned()),
        }

        let (pretend, configs) = (Some((file.as_path(), content.as_deref())), [&config, &preview.config]);
        let guards = Guards {
            changer: self,
            pretend,
            configs,
            in_effect: &in_effect,
            settings_after: &settings_after,
            schedd: schedd.as_ref(),
        };
        guards.check(&wanted)?;
        let bystanders = bystanders::check(&self.site, configs, pretend)?;
        preview.cross_check(&settings_after, &names)?;

        let changes: Vec<Change> =
            names.iter().filter_map(|name| change_of(in_effect.get(name)?, settings_after.get(name)?)).collect();
        let (from, to) = (Places::of(&on_disk)?, Places::of(&settings_after)?);
        let mut relocation = Relocation { from, to, schedd: Daemons::schedd_name(&config), stops: Vec::new() };
        let moves = relocation.from != relocation.to;
        let mut waiting: BTreeSet<String> = knobs_taking_effect(&changes, Effect::Restart).collect();
        waiting.extend(
            schedd
                .iter()
                .flat_map(|schedd| history.awaiting_restart(&file, schedd.started()))
                .filter(|knob| named.contains(knob.as_str())),
        );
        let restarts = may_restart && !waiting.is_empty() && schedd.is_some();
        let after = Durability::of(&settings_after, false);
        let risks = [&on_disk, &in_effect].map(|now| Durability::of(now, true).risk_of(after));
        let mut plan = Plan {
            risk: risks.into_iter().fold(bystanders.risk, Risk::max),
            caveats: changes.iter().filter_map(caveat).collect(),
            durability: [Durability::of(&in_effect, true), after],
            needs_restart: moves,
            after: content.clone(),
            file: file.clone(),
            action,
            before,
            ..Plan::default()
        };
        let is_real = tools.is_some() && (moves || restarts);
        if is_real {
            let daemons = Daemons::of(&self.site, &config)?;
            let concerned = [relocation.schedd.clone()].into_iter().chain(bystanders.followers);
            let is_up =
                |name: &String| daemons.running(name).is_some() || *name == relocation.schedd && schedd.is_some();
            relocation.stops = concerned.filter(is_up).collect();
            ensure!(
                !relocation.stops.contains(&relocation.schedd)
                    || schedd.as_ref().is_some_and(|schedd| schedd.answer.is_some()),
                "the schedd does not answer, so it cannot be told what a restart would set going. Try again, or stop it \
                 yourself with `condor_off -fast -daemon {}` first.",
                relocation.schedd
            );
            let preened = self.site.read_as(Scope { subsystem: "TOOL", local_name: None }, pretend)?.likely("SPOOL");
            let is_going_back = history.has_been_at(&relocation.to);
            let found = Inspection {
                relocation: &relocation,
                after: &preview.config,
                preened: preened.as_deref().map(Path::new),
                is_going_back,
                has_moved_before: history.has_moved_a_queue(),
            }
            .run()?;
            (plan.steps, plan.risk, plan.needs_restart) =
                (found.steps, plan.risk.max(found.risk), !relocation.stops.is_empty());
            plan.caveats.extend(found.caveats);
        } else if !waiting.is_empty() {
            notes.push(format!(
                "Takes effect at the next restart, which --restart makes: {}.",
                Vec::from_iter(waiting).join(", ")
            ));
        }
        plan.caveats.extend(keeper_caveat(&file, moves, content.as_deref().filter(|_| plan.writes()))?);
        if let Some(tools) = tools.filter(|_| boots && (plan.writes() || is_real || !changes.is_empty())) {
            let schedd_started = schedd.as_ref().and_then(Schedd::started).map(crate::sys::system_time);
            notes.extend(BootCheck { tools, before: &config, after: &preview.config, schedd_started }.run()?);
        }
        let daemons = reach::of(&lines, configs, &relocation.schedd, &relocation.stops);
        let details = Details {
            intent: intent.clone(),
            undoes,
            reason,
            settings_after,
            watched,
            schedd,
            relocation: is_real.then_some(relocation),
        };
        Ok(Plan { changes, notes, daemons, work: Some(Box::new(details)), ..plan })
    }

    fn plan_recovery(&self, journal: Journal, content: Option<String>) -> Result<Plan> {
        let same_name = |name: &Option<String>| name.as_ref().map(|name| name.to_ascii_uppercase());
        if same_name(&journal.local_name) != same_name(&self.site.options.local_name) {
            let option = journal.local_name.map(|name| format!(" --local-name {name}")).unwrap_or_default();
            bail!("change {} of another schedd was cut off. Run `condor-tune{option} recover` first.", journal.id);
        }
        let (verb, step) = match journal.is_committed(content.as_deref()) {
            true => {
                ("finish", "The config was already switched. Start the schedd if need be, and retire the old files.")
            }
            false => ("undo", "The config was not switched yet. Put the copy aside, and start the schedd if need be."),
        };
        Ok(Plan {
            action: format!("{verb} change {}, which was cut off", journal.id),
            file: journal.file.clone(),
            steps: vec![step.to_owned()],
            before: content.clone(),
            after: content,
            unfinished: Some(Box::new(journal)),
            ..Plan::default()
        })
    }
}

/// Fails if the queue would depend on a file that is going to be purged.
fn keeper_caveat(file: &Path, moves: bool, new_content: Option<&str>) -> Result<Option<String>> {
    let Some((keeper, content)) = keepers::of(folder_of(file)).zip(new_content) else { return Ok(None) };
    let (seen, format) =
        (format!("{} manages this folder, by {}", keeper.name, keeper.sign), keeper.name.to_lowercase());
    let export = match format.as_str() {
        "puppet" | "ansible" => format!("`condor-tune export --format {format}`"),
        _ => "`condor-tune export`".to_owned(),
    };
    ensure!(
        !(keeper.purges && moves && managed::places_the_queue(content)),
        "{seen}. If it purged our file, the schedd would start with an empty queue. Use {export}, which has the steps."
    );
    Ok(Some(format!("{seen}, and may remove or override our file. {export} gives the lines for it.")))
}

fn watched_knobs(before: &Settings, after: &Settings, named: &BTreeSet<&str>) -> Vec<String> {
    let differs = |setting: &Setting| before.get(&setting.name).map(Setting::on_disk) != Some(setting.on_disk());
    let is_watched = |setting: &&Setting| {
        let is_named = named.contains(setting.name.as_str()) || CRITICAL_KNOBS.contains(&setting.name.as_str());
        match knob::find(&setting.name) {
            Some(knob) => knob.is_read_by(after.release) && (is_named || differs(setting)),
            None => is_named,
        }
    };
    after.knobs.iter().filter(is_watched).map(|setting| setting.name.clone()).collect()
}

fn change_of(now: &Setting, after: &Setting) -> Option<Change> {
    let (from, to) = (now.in_effect(), after.on_disk());
    let is_same = after.unresolved.is_some() || knob::same(&now.name, from, to);
    (!is_same).then(|| Change { knob: now.name.clone(), from: from.map(str::to_owned), to: to.map(str::to_owned) })
}

/// A warning about a knob is of no use to someone who is putting it back to its default.
fn caveat(change: &Change) -> Option<String> {
    let knob = knob::find(&change.knob)?;
    let is_default = change.to.is_none()
        || knob.defaults.last().is_some_and(|default| knob.same(default.value.as_deref(), change.to.as_deref()));
    Some(format!("{}: {}", knob.name, knob.caveat.as_ref().filter(|_| !is_default)?))
}

pub fn knobs_taking_effect(changes: &[Change], effect: Effect) -> impl Iterator<Item = String> {
    let knobs = changes.iter().filter_map(|change| knob::find(&change.knob));
    knobs.filter(move |knob| knob.takes_effect == effect).map(|knob| knob.name.clone())
}
