//! Comparing the config before a change, the config after it, and the running schedd.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::diagnose::finding::Change;
use crate::htcondor::config::{Config, KnobValues};
use crate::htcondor::durability::{Durability, IfUnknown};
use crate::htcondor::knob::Risk;
use crate::htcondor::{debug_flags, knob};
use crate::tune::change::guards::{CRITICAL_KNOBS, VITAL_PATHS};
use crate::tune::change::intent::ResolvedIntent;
use crate::tune::change::preview::Preview;
use crate::tune::change::schedd::RunningSchedd;
use crate::tune::change::{BeforeAfter, ChangeMode, Changer, Plan, managed};

/// The config before and after a change, and the values that the running schedd has.
pub struct Comparison {
    /// The managed file.
    pub file: PathBuf,
    content: BeforeAfter<Option<String>>,
    /// The config before the change.
    pub config: Config,
    preview: Preview,
    /// The names, with their prefixes, of the lines that change in the managed file.
    pub changed_lines: BTreeSet<String>,
    /// The knobs whose values the schedd must confirm.
    pub watched_knobs: Vec<String>,
    /// The values in the config files now.
    pub on_disk: KnobValues,
    /// The same values, with the running schedd's beside them.
    pub in_effect: KnobValues,
    pub values_after: KnobValues,
    /// `None` if the schedd is not running, and for a scratch copy.
    pub schedd: Option<RunningSchedd>,
}

impl Comparison {
    /// Reads the config as it would be after the change, and asks the schedd for its values.
    /// `before` is what the managed file `file` holds now.
    pub fn of(
        changer: &Changer,
        config: Config,
        file: PathBuf,
        before: Option<String>,
        resolved: &ResolvedIntent,
    ) -> Result<Self> {
        let after = resolved.content.clone();
        let preview = Preview::of(&changer.site, &file, after.as_deref())?;
        let changed_lines = managed::changed_lines(before.as_deref(), after.as_deref());

        let named_knobs: BTreeSet<&str> = resolved
            .wanted
            .keys()
            .chain(&changed_lines)
            .filter(|name| config.scope.reads(name))
            .map(|name| knob::base_name(name))
            .collect();
        let on_disk = KnobValues::with_extra_names(&config, &named_knobs)?;
        let values_after = KnobValues::with_extra_names(&preview.config, &named_knobs)?;
        let watched_knobs = knobs_to_watch(&on_disk, &values_after, &named_knobs);

        let schedd = ask_the_schedd(changer, &config, &watched_knobs)?;
        let mut in_effect = on_disk.clone();
        if let Some(values) = schedd.as_ref().and_then(RunningSchedd::values) {
            in_effect.set_running_values(values);
        }

        Ok(Self {
            file,
            content: BeforeAfter { before, after },
            config,
            preview,
            changed_lines,
            watched_knobs,
            on_disk,
            in_effect,
            values_after,
            schedd,
        })
    }

    /// Returns the content of the managed file before and after the change.
    pub fn content(&self) -> BeforeAfter<Option<&str>> {
        self.content.map(Option::as_deref)
    }

    pub fn configs(&self) -> BeforeAfter<&Config> {
        BeforeAfter {
            before: &self.config,
            after: &self.preview.config,
        }
    }

    /// Fails if HTCondor would read a watched knob in the new config differently than condor-tune
    /// does.
    pub fn cross_check(&self) -> Result<()> {
        let names: Vec<&str> = self.watched_knobs.iter().map(String::as_str).collect();
        self.preview.cross_check(&self.values_after, &names)
    }

    /// Starts a plan with what the comparison alone can tell: which values change, and at what
    /// risk.
    pub fn outline(&self) -> Plan {
        let changes = self.changes();
        // A value that cannot be worked out counts as whatever makes the risk higher.
        let on_disk = Durability::of(&self.on_disk, IfUnknown::AssumeSynced);
        let in_effect = Durability::of(&self.in_effect, IfUnknown::AssumeSynced);
        let after = Durability::of(&self.values_after, IfUnknown::AssumeUnsynced);
        Plan {
            file: self.file.clone(),
            before: self.content.before.clone(),
            after: self.content.after.clone(),
            risk: Risk::max(on_disk.risk_of(after), in_effect.risk_of(after)),
            caveats: changes.iter().filter_map(caveat).collect(),
            durability: BeforeAfter {
                before: in_effect,
                after,
            },
            changes,
            ..Plan::default()
        }
    }

    fn changes(&self) -> Vec<Change> {
        let in_effect = self.in_effect.by_name();
        let values_after = self.values_after.by_name();
        let mut changes = Vec::new();
        for name in &self.watched_knobs {
            if let Some(before) = in_effect.get(name.as_str())
                && let Some(after) = values_after.get(name.as_str())
            {
                changes.extend(Change::between(before, after));
            }
        }
        changes
    }
}

fn ask_the_schedd(
    changer: &Changer,
    config: &Config,
    watched_knobs: &[String],
) -> Result<Option<RunningSchedd>> {
    if changer.mode == ChangeMode::ScratchCopy {
        return Ok(None);
    }
    let mut names: Vec<&str> = VITAL_PATHS.iter().map(|name| name.as_str()).collect();
    names.extend(watched_knobs.iter().map(String::as_str));
    RunningSchedd::ask(changer.site.tools()?, config, &names)
}

/// Lists the knobs that the change names, the critical knobs, and the catalogue's knobs whose value
/// follows from a changed macro.
///
/// A knob that this release of HTCondor does not read is left out.
fn knobs_to_watch(
    before: &KnobValues,
    after: &KnobValues,
    named_knobs: &BTreeSet<&str>,
) -> Vec<String> {
    let before = before.by_name();
    let mut watched = Vec::new();
    for value in &after.knobs {
        let name = value.name.as_str();
        let is_named = named_knobs.contains(name) || knob::is_one_of(name, &CRITICAL_KNOBS);
        let differs = before
            .get(name)
            .is_none_or(|old| old.on_disk() != value.on_disk());
        let is_watched = match knob::find(name) {
            Some(knob) => knob.is_read_by(after.release) && (is_named || differs),
            None => is_named,
        };
        if is_watched {
            watched.push(name.to_owned());
        }
    }
    watched
}

/// Returns the warning that goes with a new value, if there is one.
pub fn caveat(change: &Change) -> Option<String> {
    if debug_flags::is_knob(&change.knob)
        && let Some(complaint) = change.to.as_deref().and_then(debug_flags::complaint)
    {
        return Some(format!("{}: {complaint}", change.knob));
    }
    catalogue_caveat(change)
}

/// Returns the catalogue's warning about the changed knob, unless the knob goes back to its
/// default.
fn catalogue_caveat(change: &Change) -> Option<String> {
    let knob = knob::find(&change.knob)?;
    let caveat = knob.caveat.as_ref()?;
    let new_value = change.to.as_deref()?;
    // The warning about a list of names is about those that a new value leaves out.
    let mut old_names = change.from.as_deref().unwrap_or("").split_whitespace();
    let keeps_all = old_names.all(|old| new_value.split_whitespace().any(|new| new == old));
    if knob.name.ends_with("_NAMES") && keeps_all {
        return None;
    }

    let newest_default = knob.defaults.last();
    if newest_default
        .is_some_and(|default| knob.same_value(default.value.as_deref(), Some(new_value)))
    {
        return None;
    }
    Some(format!("{}: {caveat}", knob.name))
}
