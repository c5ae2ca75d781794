//! `apply`, `rollback` and `history`.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::{
    Exit,
    arguments::{Apply, Consent, Global},
    output,
};
use crate::{
    change::{History, Intent, Mode, Outcome, Plan},
    profile::Profile,
    report::{self, Page},
    sys::interrupt,
};

pub fn apply(global: &Global, Apply { profile, unset, replace, consent }: Apply) -> Result<Exit> {
    change(global, &Intent::Apply { profile: Profile::load(&profile.name, &profile.set)?, unset, replace }, &consent)
}

pub fn rollback(global: &Global, id: Option<u64>, consent: &Consent) -> Result<Exit> {
    change(global, &Intent::Rollback { id }, consent)
}

pub fn history(global: &Global) -> Result<Exit> {
    let scratch = global.is_recorded().then(|| global.changer(Mode::Live)).transpose()?;
    let state_dir =
        scratch.as_ref().map_or_else(|| global.state_dir(), |(changer, _)| Ok(changer.state_dir.clone()))?;
    let entries = History::load(&state_dir)?.entries;
    global.report(json!({ "changes": entries }), &report::changes::history(&entries)).map(|()| Exit::Fine)
}

fn change(global: &Global, intent: &Intent, consent: &Consent) -> Result<Exit> {
    #[derive(Serialize)]
    struct Report<'a> {
        #[serde(flatten)]
        plan: &'a Plan,
        #[serde(flatten)]
        outcome: Option<&'a Outcome>,
    }
    let (changer, _scratch) = global.changer(if consent.while_stopped { Mode::EvenIfStopped } else { Mode::Live })?;
    let plan = changer.plan(intent)?;
    let page = report::changes::plan(&plan);
    if consent.dry_run {
        global.report(Report { plan: &plan, outcome: None }, &page)?;
        plan.check_risk(consent.accept)
            .unwrap_or_else(|refusal| output::note(&format!("It would be refused as it stands: {refusal}")));
        return Ok(Exit::Fine);
    }
    changer.check_possible(&plan)?;
    if global.json {
        output::page_aside(&page)
    } else {
        output::page(&page)?
    }
    plan.check_risk(consent.accept)?;
    if !consent.yes && !plan.is_idle() {
        ensure!(output::can_ask(), "there is no terminal to ask on, so nothing was changed. Add --yes to go ahead.");
        ensure!(output::confirm("Go ahead?")?, "nothing was changed.");
    }
    interrupt::defer()?;
    let outcome = changer.commit(&plan, consent.accept)?;
    // The change is made, so a failure to say so must not pass for a refusal.
    let mut ending = Page::default();
    ending.verbatim("").text(outcome.describe());
    global
        .report(Report { plan: &plan, outcome: Some(&outcome) }, &ending)
        .unwrap_or_else(|error| output::error(&error));
    Ok(if matches!(outcome, Outcome::Unconfirmed { .. }) { Exit::Unconfirmed } else { Exit::Fine })
}
