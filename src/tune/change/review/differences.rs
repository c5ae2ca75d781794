//! Finding the values in effect that differ between two configs.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::diagnose::finding::Change;
use crate::htcondor::config::{Config, KnobValue, KnobValues};
use crate::htcondor::knob;
use crate::htcondor::usage::Usage;
use crate::tune::change::BeforeAfter;

/// Stands for a default that only an installed HTCondor could work out.
const UNKNOWN_DEFAULT: &str = "(default)";

/// Lists the differences in the order of their names.
pub fn between(configs: BeforeAfter<&Config>) -> Result<Vec<Change>> {
    // A knob that no file sets can change too, if its default is built from one that does.
    let mut names: BTreeSet<String> = knob::names().map(str::to_owned).collect();
    names.extend(assigned_names(configs.before));
    names.extend(assigned_names(configs.after));

    let read = |config| KnobValues::best_guess(config, names.iter().map(String::as_str));
    let before = read(configs.before)?;
    let after = read(configs.after)?;

    let mut changes = Vec::new();
    for (before, after) in before.knobs.iter().zip(&after.knobs) {
        if differs(configs, before, after) {
            changes.push(Change {
                knob: after.name.clone(),
                from: as_text(before),
                to: as_text(after),
            });
        }
    }
    Ok(changes)
}

/// Lists the names that a config sets. A name keeps its prefix only if that is another program's.
fn assigned_names(config: &Config) -> Vec<String> {
    let mut names = Vec::new();
    for assignment in config.last_assignments() {
        let name = assignment.name.to_ascii_uppercase();
        if config.scope.reads(&name) {
            names.push(knob::base_name(&name).to_owned());
        } else {
            names.push(name);
        }
    }
    names
}

fn differs(configs: BeforeAfter<&Config>, before: &KnobValue, after: &KnobValue) -> bool {
    let name = &after.name;
    if before.unresolved.is_some() || after.unresolved.is_some() {
        return configs.before.ingredients(name) != configs.after.ingredients(name);
    }

    let usage = Usage::of(knob::base_name(name), configs.after);
    match (usage, before.on_disk(), after.on_disk()) {
        (Some(usage), Some(old), Some(new)) => !usage.same_value(old, new),
        (_, old, new) => !knob::same_value(name, old, new),
    }
}

/// Returns the value if it is known, and otherwise the text that stands for it.
fn as_text(value: &KnobValue) -> Option<String> {
    let text = match (&value.unresolved, value.assignments.last()) {
        (None, _) => value.on_disk()?,
        (Some(_), Some(line)) => line.value_text(),
        (Some(_), None) => value.default.as_deref().unwrap_or(UNKNOWN_DEFAULT),
    };
    Some(text.to_owned())
}
