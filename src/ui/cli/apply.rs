//! The commands that make and review changes: `apply`, `rollback`, `recover` and `verify`.

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::global_options::GlobalOptions;
use super::profile::ProfileArgs;
use super::{Exit, output};
use crate::htcondor::knob::Risk;
use crate::os::interrupt;
use crate::tune::change::{ChangeMode, Changer, Intent, Outcome, Permit, Plan};
use crate::tune::effect::Expectation;
use crate::ui::report;
use crate::ui::report::Page;

/// The arguments of `apply`.
#[derive(Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    pub profile: ProfileArgs,

    /// Remove a knob from the config file that condor-tune manages; can be repeated
    #[arg(long, value_name = "KNOB")]
    pub unset: Vec<String>,

    /// Remove every knob that the profile does not set from the config file that condor-tune
    /// manages
    #[arg(long)]
    pub replace: bool,

    #[command(flatten)]
    pub consent: ConsentArgs,
}

/// The arguments of `recover`.
#[derive(Args)]
pub struct RecoverArgs {
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Do not ask for confirmation
    #[arg(long, short)]
    pub yes: bool,
}

/// The options that say what `apply` and `rollback` are allowed to do.
#[derive(Args, Default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each bool is an independent flag"
)]
pub struct ConsentArgs {
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Do not ask for confirmation; a risk above --accept is still refused
    #[arg(long, short)]
    pub yes: bool,

    /// The highest risk to allow [default: `accept` in the settings file, or else none]
    #[arg(long, value_enum, value_name = "RISK")]
    pub accept: Option<Risk>,

    /// Allow stopping and starting daemons, to move the queue or for a knob that needs a restart
    #[arg(long)]
    pub restart: bool,

    /// Go ahead even if the reconfig would also activate earlier config edits that condor-tune
    /// could not check
    #[arg(long)]
    pub accept_edits: bool,

    /// Write the config even if the schedd is not running
    #[arg(long)]
    pub while_stopped: bool,

    /// The reason for the change, which `history` shows
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
}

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

        let page = if matches!(self.intent, Intent::Recover) && plan.changes_nothing() {
            Page::from_text("No change was interrupted.")
        } else {
            report::changes::plan(plan)
        };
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
        if let Some(name) = &self.changer.site.options.local_name
            && outcome.id_if_applied().is_some()
        {
            page.text(format!("A rollback needs --local-name {name} too."));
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
