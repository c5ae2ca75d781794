//! `apply`, `rollback`, `recover`, `verify` and `history`.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::arguments::{Apply, Consent, Global};
use super::{Exit, output};
use crate::htcondor::knob::Risk;
use crate::os::interrupt;
use crate::tune::change::{Changer, History, Intent, Mode, Outcome, Permit, Plan};
use crate::ui::report;
use crate::ui::report::Page;

pub fn apply(
    global: &Global,
    Apply {
        profile,
        unset,
        replace,
        consent,
    }: Apply,
) -> Result<Exit> {
    change(
        global,
        &Intent::Apply {
            profile: global
                .profile_store()
                .load(&profile.profile, &profile.set)?,
            unset,
            replace,
        },
        &consent,
    )
}

pub fn rollback(global: &Global, id: Option<u64>, consent: &Consent) -> Result<Exit> {
    change(global, &Intent::Rollback { id }, consent)
}

pub fn recover(global: &Global, dry_run: bool, yes: bool) -> Result<Exit> {
    change(
        global,
        &Intent::Recover,
        &Consent {
            dry_run,
            yes,
            while_stopped: true,
            ..Consent::default()
        },
    )
}

pub fn verify(global: &Global, profile: Option<&str>, sets: &[String]) -> Result<Exit> {
    let profile = profile
        .map(|name| global.profile_store().load(name, sets)?.complete())
        .transpose()?;
    let (changer, _scratch) = global.changer(Mode::Live)?;
    let verification = changer.verify(profile.as_ref())?;
    global.report(&verification, &report::changes::verification(&verification))?;
    Ok(if verification.is_clean() {
        Exit::Fine
    } else {
        Exit::Attention
    })
}

pub fn history(global: &Global) -> Result<Exit> {
    let scratch = global
        .is_recorded()
        .then(|| global.changer(Mode::Live))
        .transpose()?;
    let state_dir = scratch.as_ref().map_or_else(
        || global.state_dir(),
        |(changer, _)| Ok(changer.state_dir.clone()),
    )?;
    let entries = History::load(&state_dir)?.entries;
    global
        .report(
            json!({ "changes": entries }),
            &report::changes::history(&entries),
        )
        .map(|()| Exit::Fine)
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    #[serde(flatten)]
    outcome: Option<&'a Outcome>,
}

fn change(global: &Global, intent: &Intent, consent: &Consent) -> Result<Exit> {
    let (changer, _scratch) = global.changer(if consent.while_stopped {
        Mode::EvenIfStopped
    } else {
        Mode::Live
    })?;
    let permit = Permit {
        risk: consent.accept.unwrap_or(global.settings.accept),
        restart: consent.restart,
        unchecked_edits: consent.accept_edits,
        reason: consent.reason.clone(),
    };
    let mut plan = changer.plan(intent, permit.restart)?;
    if consent.accept.is_none() && plan.risk > Risk::None && plan.risk <= permit.risk {
        output::note(&format!(
            "The settings file accepts the risk `{}`.",
            permit.risk
        ));
    }
    if consent.dry_run {
        global.report(
            Report {
                plan: &plan,
                outcome: None,
            },
            &report::changes::plan(&plan),
        )?;
        permit.check(&plan).unwrap_or_else(|refusal| {
            output::note(&format!("It would be refused as it stands: {refusal}"))
        });
        return Ok(Exit::Fine);
    }
    let mut outcome = carry_out(global, &changer, &plan, &permit, consent.yes)?;
    let is_still_to_do = plan.recovers() && changer.goes_on_after(intent, &outcome)?;
    if is_still_to_do && outcome.is_alarming() {
        output::note(
            "Only the earlier change was seen to. Once all is well, run this command again.",
        );
    } else if is_still_to_do {
        output::note(&outcome.describe());
        let next = changer.plan(intent, permit.restart).and_then(|plan| {
            Ok((
                carry_out(global, &changer, &plan, &permit, consent.yes)?,
                plan,
            ))
        });
        // The recovery stands, so this is no refusal with nothing changed.
        let Ok(done) = next.inspect_err(output::error) else {
            return Ok(Exit::Unconfirmed);
        };
        (outcome, plan) = done;
    }
    // The change is made, so a failure to say so must not pass for a refusal.
    let mut ending = Page::default();
    ending.verbatim("");
    for line in outcome.describe().lines() {
        ending.text(line);
    }
    global
        .report(
            Report {
                plan: &plan,
                outcome: Some(&outcome),
            },
            &ending,
        )
        .unwrap_or_else(|error| output::error(&error));
    Ok(if outcome.needs_attention() {
        Exit::Unconfirmed
    } else {
        Exit::Fine
    })
}

fn carry_out(
    global: &Global,
    changer: &Changer,
    plan: &Plan,
    permit: &Permit,
    yes: bool,
) -> Result<Outcome> {
    changer.check_possible(plan)?;
    let page = report::changes::plan(plan);
    if global.json {
        output::page_aside(&page)
    } else {
        output::page(&page)?
    }
    permit.check(plan)?;
    if !yes && !plan.is_idle() {
        ensure!(
            output::can_ask(),
            "there is no terminal to ask on, so nothing was changed. Add --yes to go ahead."
        );
        ensure!(
            output::confirm("Go ahead?")? && !interrupt::requested(),
            "nothing was changed."
        );
    }
    interrupt::defer()?;
    changer.commit(plan, permit, &output::progress(), &global.rescue)
}
