//! The commands that make and review changes: `apply`, `rollback`, `recover` and `verify`.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::arguments::{ApplyArgs, ConsentArgs, RecoverArgs};
use super::global_options::GlobalOptions;
use super::{Exit, output};
use crate::htcondor::knob::Risk;
use crate::os::interrupt;
use crate::tune::change::{ChangeMode, Changer, Intent, Outcome, Permit, Plan};
use crate::tune::effect::Expectation;
use crate::ui::report;
use crate::ui::report::Page;

/// Runs `apply`.
pub fn apply(global: &GlobalOptions, arguments: ApplyArgs) -> Result<Exit> {
    let chosen = &arguments.profile;
    let intent = Intent::Apply {
        profile: global.profile_store().load(&chosen.profile, &chosen.set)?,
        unset: arguments.unset,
        replace: arguments.replace,
    };
    change(global, &intent, &arguments.consent)
}

/// Runs `rollback`.
pub fn rollback(global: &GlobalOptions, id: Option<u64>, consent: &ConsentArgs) -> Result<Exit> {
    change(global, &Intent::Rollback { id }, consent)
}

/// Runs `recover`.
pub fn recover(global: &GlobalOptions, arguments: &RecoverArgs) -> Result<Exit> {
    let consent = ConsentArgs {
        dry_run: arguments.dry_run,
        yes: arguments.yes,
        // The interrupted change may have stopped the schedd.
        while_stopped: true,
        ..ConsentArgs::default()
    };
    change(global, &Intent::Recover, &consent)
}

/// Runs `verify`, against the named profile or else against what was applied.
pub fn verify(global: &GlobalOptions, profile: Option<&str>, sets: &[String]) -> Result<Exit> {
    let profile = match profile {
        Some(name) => Some(global.profile_store().load(name, sets)?.ensure_complete()?),
        None => None,
    };
    let (changer, _scratch) = global.changer(ChangeMode::Live)?;

    let verification = changer.verify(profile.as_ref())?;
    global.print_report(&verification, &report::changes::verification(&verification))?;
    if verification.is_clean() {
        Ok(Exit::Success)
    } else {
        Ok(Exit::NeedsAttention)
    }
}

/// Plans a change, and carries it out unless this is a dry run.
fn change(global: &GlobalOptions, intent: &Intent, consent: &ConsentArgs) -> Result<Exit> {
    let mode = if consent.while_stopped {
        ChangeMode::EvenIfStopped
    } else {
        ChangeMode::Live
    };
    let (changer, _scratch) = global.changer(mode)?;
    let command = ChangeCommand {
        global,
        changer: &changer,
        intent,
        consent,
        permit: Permit {
            risk: consent.accept.unwrap_or(global.settings.accept),
            restart: consent.restart,
            unchecked_edits: consent.accept_edits,
            reason: consent.reason.clone(),
        },
    };

    let plan = command.plan()?;
    command.note_risk_accepted_by_settings(&plan);
    if consent.dry_run {
        command.dry_run(&plan)
    } else {
        command.run(&plan)
    }
}

/// The JSON form of a change: its plan, and its outcome unless this is a dry run.
#[derive(Serialize)]
struct ChangeReport<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    #[serde(flatten)]
    outcome: Option<&'a Outcome>,
}

/// One run of `apply`, `rollback` or `recover`.
struct ChangeCommand<'a> {
    global: &'a GlobalOptions,
    changer: &'a Changer,
    intent: &'a Intent,
    consent: &'a ConsentArgs,
    permit: Permit,
}

impl ChangeCommand<'_> {
    /// Plans the change. If an earlier change was interrupted, the plan is to recover that one.
    fn plan(&self) -> Result<Plan> {
        self.changer.plan(self.intent, self.permit.restart)
    }

    /// Says so if the plan has a risk that only the settings file allows, since the user may not
    /// know of that file.
    fn note_risk_accepted_by_settings(&self, plan: &Plan) {
        let is_from_settings = self.consent.accept.is_none();
        let is_accepted_risk = plan.risk > Risk::None && plan.risk <= self.permit.risk;
        if is_from_settings && is_accepted_risk {
            output::note(&format!(
                "The settings file accepts the risk `{}`.",
                self.permit.risk
            ));
        }
    }

    /// Prints the plan, and says whether a real run would be refused.
    fn dry_run(&self, plan: &Plan) -> Result<Exit> {
        let fields = ChangeReport {
            plan,
            outcome: None,
        };
        self.global
            .print_report(fields, &report::changes::plan(plan))?;

        if let Err(refusal) = self.permit.check(plan) {
            output::note(&format!(
                "A real run with these options would be refused: {refusal}"
            ));
        }
        Ok(Exit::Success)
    }

    /// Carries out `plan`. If that only recovered an earlier change, this goes on to the change
    /// that was asked for.
    fn run(&self, plan: &Plan) -> Result<Exit> {
        let outcome = self.carry_out(plan)?;

        let is_still_to_do =
            plan.is_recovery() && self.changer.is_still_needed_after(self.intent, &outcome)?;
        if !is_still_to_do {
            return Ok(self.report_outcome(plan, &outcome));
        }
        if outcome.is_alarming() {
            output::note(
                "Only the earlier, interrupted change was handled. Fix the problems that are \
                 reported for it, and then run this command again.",
            );
            return Ok(self.report_outcome(plan, &outcome));
        }

        output::note(&outcome.describe());
        match self.run_after_recovery() {
            Ok(exit) => Ok(exit),
            Err(error) => {
                // The recovery has been made, so the status must not say that nothing was changed.
                output::error(&error);
                Ok(Exit::Unconfirmed)
            }
        }
    }

    fn run_after_recovery(&self) -> Result<Exit> {
        let plan = self.plan()?;
        let outcome = self.carry_out(&plan)?;
        Ok(self.report_outcome(&plan, &outcome))
    }

    /// Shows the plan, checks that it is allowed, asks the user, and commits it.
    fn carry_out(&self, plan: &Plan) -> Result<Outcome> {
        self.changer.check_possible(plan)?;

        let page = report::changes::plan(plan);
        if self.global.json {
            output::page_to_stderr(&page);
        } else {
            output::page(&page)?;
        }

        self.permit.check(plan)?;
        if !self.consent.yes && !plan.changes_nothing() {
            ask_for_confirmation()?;
        }

        let global = self.global;
        let progress = output::progress();
        let expectation = Expectation::gather(
            self.changer,
            plan,
            &global.store_places(),
            global.settings.baseline(),
            &progress,
        );

        interrupt::defer()?;
        let outcome = self
            .changer
            .commit(plan, &self.permit, &progress, &global.rescue)?;
        expectation.keep(self.changer, &outcome);
        Ok(outcome)
    }

    /// Prints the outcome, and returns the exit status for it.
    fn report_outcome(&self, plan: &Plan, outcome: &Outcome) -> Exit {
        let mut page = Page::default();
        page.verbatim("");
        for line in outcome.describe().lines() {
            page.text(line);
        }
        if plan.moves_the_queue() && outcome.id_if_applied().is_some() {
            page.text("A rollback moves the queue again, so it needs --restart too.");
        }

        // The change has been made, so a failure to print must not look like a refusal.
        let fields = ChangeReport {
            plan,
            outcome: Some(outcome),
        };
        if let Err(error) = self.global.print_report(fields, &page) {
            output::error(&error);
        }

        if outcome.needs_attention() {
            Exit::Unconfirmed
        } else {
            Exit::Success
        }
    }
}

/// Asks whether to go ahead, and fails unless the answer is yes.
fn ask_for_confirmation() -> Result<()> {
    ensure!(
        output::can_ask(),
        "there is no terminal to ask for confirmation on, so nothing was changed. Add --yes to go \
         ahead."
    );
    let is_confirmed = output::confirm("Go ahead?")?;
    ensure!(
        is_confirmed && !interrupt::requested(),
        "nothing was changed."
    );
    Ok(())
}
