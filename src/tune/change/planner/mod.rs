//! Working out what a change would do, without doing any of it.

mod comparison;
mod recovery;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use comparison::Comparison;
pub(super) use comparison::caveat;

use super::boot_check::BootCheck;
use super::guards::Guards;
use super::history::knobs_needing_a_restart;
use super::intent::ResolvedIntent;
use super::other_daemons::OtherDaemons;
use super::plan::PlanDetails;
use super::relocate::{Daemons, Journal, MoveCheck, MoveEffects};
use super::relocation::Relocation;
use super::schedd::RunningSchedd;
use super::{
    BeforeAfter, ChangeMode, Changer, History, Intent, Plan, UnreadEdit, affected_daemons,
    config_managers, managed,
};
use crate::htcondor::config::ConfigScope;
use crate::htcondor::knob::Risk;
use crate::htcondor::placement::QueuePaths;
use crate::htcondor::slow_logs::{LocalLogs, MissingDir, TRANSFORM_CAVEATS};
use crate::htcondor::{Tools, knob};

/// Whether planning includes the boot check, which starts a throwaway schedd.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BootCheckPolicy {
    Run,
    /// For a change that has passed the boot check already.
    Skip,
}

impl Changer {
    /// Works out what `intent` would do, and changes nothing. Fails if the change is not safe to
    /// make.
    ///
    /// With `may_restart`, the plan includes a restart if a knob needs one. If an earlier change
    /// was interrupted, the plan is only about recovering that change.
    pub fn plan(&self, intent: &Intent, may_restart: bool) -> Result<Plan> {
        self.plan_with(intent, may_restart, BootCheckPolicy::Run)
    }

    /// Does the same as [`Changer::plan`], with or without the boot check.
    pub(super) fn plan_with(
        &self,
        intent: &Intent,
        may_restart: bool,
        boot_check: BootCheckPolicy,
    ) -> Result<Plan> {
        ensure!(
            self.site.options.name.is_none(),
            "a schedd on another host is read-only. Run condor-tune on that host."
        );
        let tools = match self.mode {
            ChangeMode::Live | ChangeMode::EvenIfStopped => Some(self.site.tools()?),
            ChangeMode::ScratchCopy => None,
        };
        let config = self.site.read()?;
        let file = managed::locate(&config)?;
        let before = managed::read(&file)?;
        let history = History::load(&self.state_dir)?;
        if let Some(journal) = Journal::find(&history, &file)? {
            return self.plan_recovery(journal, before);
        }

        let resolved = self.resolve(intent, &config, &file, before.as_deref(), &history)?;
        let comparison = Comparison::of(self, config, file, before, &resolved)?;
        let planner = Planner {
            changer: self,
            tools,
            history,
            resolved,
            comparison,
            may_restart,
            boot_check,
        };
        planner.plan(intent)
    }
}

/// Builds the plan of one change, once the config has been read and the schedd has been asked.
struct Planner<'a> {
    changer: &'a Changer,
    /// `None` for a scratch copy.
    tools: Option<&'a Tools>,
    history: History,
    resolved: ResolvedIntent,
    comparison: Comparison,
    may_restart: bool,
    boot_check: BootCheckPolicy,
}

/// What the guards have found out about a change that they let through.
struct GuardResults {
    places: BeforeAfter<QueuePaths>,
    /// Set if from now on only another config file would say where the queue is.
    handover_caveat: Option<String>,
    /// The other daemons that use the files that move, and so must stop with the schedd.
    dependent_daemons: Vec<String>,
    risk_to_other_daemons: Risk,
}

impl Planner<'_> {
    fn plan(self, intent: &Intent) -> Result<Plan> {
        let guarded = self.run_guards()?;
        let moves_the_queue = guarded.places.differ();

        let mut plan = Plan {
            action: self.resolved.action.clone(),
            notes: self.resolved.notes.clone(),
            needs_restart: moves_the_queue,
            ..self.comparison.outline()
        };
        plan.risk = plan.risk.max(guarded.risk_to_other_daemons);
        plan.caveats.extend(guarded.handover_caveat);
        plan.notes.extend(self.schedd_note().map(str::to_owned));

        let awaiting_restart = self.knobs_awaiting_restart(&plan);
        let restarts =
            self.may_restart && !awaiting_restart.is_empty() && self.comparison.schedd.is_some();
        let relocates = self.tools.is_some() && (moves_the_queue || restarts);

        let mut relocation = Relocation {
            from: guarded.places.before,
            to: guarded.places.after,
            schedd: self.comparison.config.schedd_name(),
            daemons_to_stop: Vec::new(),
        };
        let mut effects = MoveEffects::default();
        if relocates {
            relocation.daemons_to_stop =
                self.daemons_to_stop(&relocation.schedd, guarded.dependent_daemons)?;
            effects = self.check_the_move(&relocation)?;
            plan.needs_restart = !relocation.daemons_to_stop.is_empty();
        } else if moves_the_queue {
            // The plan for a scratch copy shows the restart that a real move would make.
            relocation.daemons_to_stop.push(relocation.schedd.clone());
        } else if !awaiting_restart.is_empty() {
            plan.notes.push(restart_note(awaiting_restart));
        }
        plan.steps = effects.steps;
        plan.risk = plan.risk.max(effects.risk);
        plan.caveats.extend(effects.caveats);
        let new_log_dirs = self.plan_local_logs(&mut plan)?;

        let manager_caveat = config_managers::check(&plan, &relocation)?;
        plan.caveats.extend(manager_caveat);

        let reaches_the_schedd = plan.writes_the_file() || relocates || !plan.changes.is_empty();
        if reaches_the_schedd && let Some(tools) = self.tools {
            plan.unread_edits = self.unread_edits();
            self.run_boot_check(tools, &mut plan)?;
        }

        plan.daemons = affected_daemons::list(
            &self.comparison.changed_lines,
            self.comparison.configs(),
            &relocation,
        );
        plan.details = Some(Box::new(PlanDetails {
            intent: intent.clone(),
            undoes: self.resolved.undoes,
            reason: self.resolved.reason,
            values_after: self.comparison.values_after,
            watched_knobs: self.comparison.watched_knobs,
            schedd: self.comparison.schedd,
            relocation: relocates.then_some(relocation),
            new_directories: effects.new_directories,
            new_log_dirs,
            running_jobs: effects.running_jobs,
        }));
        Ok(plan)
    }

    /// Runs the checks that apply to every change, and fails with the first refusal.
    fn run_guards(&self) -> Result<GuardResults> {
        let comparison = &self.comparison;
        let guards = Guards {
            changer: self.changer,
            file: &comparison.file,
            content: comparison.content(),
            configs: comparison.configs(),
            in_effect: &comparison.in_effect,
            values_after: &comparison.values_after,
            schedd: comparison.schedd.as_ref(),
        };
        guards.check(&self.resolved.wanted)?;

        let places = BeforeAfter {
            before: QueuePaths::of(&comparison.on_disk)?,
            after: QueuePaths::of(&comparison.values_after)?,
        };
        let handover_caveat =
            guards.check_handover(self.resolved.undoes, &places, &self.history)?;

        let other_daemons = OtherDaemons {
            configs: comparison.configs(),
            new_managed_file: &[(&comparison.file, comparison.content().after)],
        };
        let dependent_daemons = other_daemons.dependent_daemons()?;
        let risk_to_other_daemons = other_daemons.risk()?;

        comparison.cross_check()?;
        Ok(GuardResults {
            places,
            handover_caveat,
            dependent_daemons,
            risk_to_other_daemons,
        })
    }

    /// Lists the directories to create, if the change turns on the transform for job logs or gives
    /// it new users. Adds their steps and the transform's caveats to the plan.
    fn plan_local_logs(&self, plan: &mut Plan) -> Result<Vec<MissingDir>> {
        let configs = self.comparison.configs();
        let Some(after) = LocalLogs::of(configs.after) else {
            return Ok(Vec::new());
        };
        if LocalLogs::of(configs.before).as_ref() == Some(&after) {
            return Ok(Vec::new());
        }

        let missing = after.missing_dirs()?;
        plan.steps
            .splice(0..0, missing.iter().map(MissingDir::describe));
        plan.caveats.extend(TRANSFORM_CAVEATS.map(str::to_owned));
        plan.notes.push(
            "A rollback leaves the directories, since jobs in the queue keep logging there."
                .to_owned(),
        );
        Ok(missing)
    }

    /// Returns a note if no schedd is going to confirm the change.
    fn schedd_note(&self) -> Option<&'static str> {
        if self.changer.mode == ChangeMode::ScratchCopy {
            return Some("This is a scratch copy. No schedd is affected.");
        }
        match &self.comparison.schedd {
            Some(schedd) if schedd.answers() => None,
            Some(_) => Some("The schedd does not answer, so it will not be told to reconfigure."),
            None => Some("The schedd is not running."),
        }
    }

    /// Lists the knobs that need a restart: those of this change, and the watched knobs that
    /// earlier changes have left waiting.
    fn knobs_awaiting_restart(&self, plan: &Plan) -> BTreeSet<String> {
        let schedd = self.comparison.schedd.as_ref();
        let started = schedd.and_then(RunningSchedd::started);
        let mut knobs = self.history.awaiting_restart(&plan.file, started);
        knobs.retain(|knob| self.comparison.watched_knobs.contains(knob));
        knobs.extend(knobs_needing_a_restart(&plan.changes));
        knobs
    }

    /// Lists those of the schedd and its dependent daemons that are running. Refuses to stop a
    /// schedd that does not answer.
    fn daemons_to_stop(
        &self,
        schedd_name: &str,
        dependent_daemons: Vec<String>,
    ) -> Result<Vec<String>> {
        let daemons = Daemons::of(&self.changer.site, &self.comparison.config)?;
        let schedd = self.comparison.schedd.as_ref();

        let mut to_stop = Vec::new();
        if schedd.is_some() || daemons.find_running(schedd_name).is_some() {
            ensure!(
                schedd.is_some_and(RunningSchedd::answers),
                "the schedd does not answer, so condor-tune cannot tell which other edits a \
                 restart would put into effect. Try again, or first stop the schedd yourself with \
                 `condor_off -fast -daemon {schedd_name}`."
            );
            to_stop.push(schedd_name.to_owned());
        }
        for name in dependent_daemons {
            if daemons.find_running(&name).is_some() {
                to_stop.push(name);
            }
        }
        Ok(to_stop)
    }

    /// Runs the checks that apply only to a move or a restart.
    fn check_the_move(&self, relocation: &Relocation) -> Result<MoveEffects> {
        let comparison = &self.comparison;
        // condor_preen reads the config as a tool does.
        let tool_scope = ConfigScope {
            subsystem: "TOOL",
            local_name: None,
        };
        let new_managed_file = (comparison.file.as_path(), comparison.content().after);
        let tool_config = self
            .changer
            .site
            .read_as(tool_scope, Some(new_managed_file))?;
        let preened_spool = tool_config.best_guess(&knob::SPOOL);

        let check = MoveCheck {
            relocation,
            config_after: comparison.configs().after,
            preened_spool: preened_spool.as_deref().map(Path::new),
            is_going_back: self.history.queue_has_been_at(&relocation.to),
            has_moved_before: self.history.has_a_relocation(&comparison.file),
        };
        check.run()
    }

    /// Lists other people's edits that the schedd has not read yet.
    fn unread_edits(&self) -> Vec<UnreadEdit> {
        let comparison = &self.comparison;
        let Some(schedd) = &comparison.schedd else {
            return Vec::new();
        };
        let file = &comparison.file;
        let mut edits = UnreadEdit::find(schedd, &comparison.config);

        // The lines that condor-tune wrote have been checked, and are among the plan's changes.
        if !self
            .history
            .was_edited_by_hand(file, comparison.content().before)
        {
            edits.retain(|edit| edit.origin.file() != Some(file));
        }
        edits
    }

    /// Runs the boot check unless it is to be skipped, and adds what it found to the plan.
    fn run_boot_check(&self, tools: &Tools, plan: &mut Plan) -> Result<()> {
        if self.boot_check == BootCheckPolicy::Skip {
            return Ok(());
        }
        let boot_check = BootCheck {
            tools,
            configs: self.comparison.configs(),
        };
        let notes = boot_check.run(&mut plan.unread_edits)?;
        plan.notes.extend(notes);
        Ok(())
    }
}

fn restart_note(knobs: BTreeSet<String>) -> String {
    let knobs: Vec<String> = knobs.into_iter().collect();
    format!(
        "Changes to {} take effect only at the schedd's next restart. To restart it as part of \
         this change, add --restart.",
        knobs.join(", ")
    )
}
