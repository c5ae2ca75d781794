//! The values that a config gives to HTCondor's knobs, each judged as a daemon would judge it.

use anyhow::{Result, bail};

use super::gaps;
use crate::htcondor::config::{Assignment, Config, Expander, UnresolvedCause};
use crate::htcondor::knob;
use crate::htcondor::usage::{Judgement, Usage};

/// The last assignment to a knob that HTCondor reads.
pub struct AssignedValue<'a> {
    pub assignment: &'a Assignment,
    pub usage: Usage,
    /// The expanded value, or `None` if it cannot be expanded.
    pub text: Option<String>,
    pub judgement: Judgement,
    /// Whether some schedd reads this line, and no other line in its place.
    pub reaches_a_schedd: bool,
}

impl AssignedValue<'_> {
    /// Tells whether a daemon of an access point is known to exit if this value is not valid.
    pub fn is_vital(&self) -> bool {
        match self.usage {
            Usage::Catalogued(_) => true,
            Usage::Typed {
                stops_the_schedd, ..
            } => stops_the_schedd && self.reaches_a_schedd,
            _ => false,
        }
    }
}

/// Expands and judges the config's assignments. It is an error if a macro that the schedd reads
/// expands without end.
pub fn judge_all(config: &Config) -> Result<Vec<AssignedValue<'_>>> {
    let local_names = config.local_names();
    let mut expander = Expander::best_guess(config);
    let mut values = Vec::new();
    for assignment in config.last_assignments() {
        let name = knob::base_name(&assignment.name);
        let value = expander.value_of_exact_name(&assignment.name);

        // Another program's own knob can look like a cycle from the schedd's side.
        let is_read_by_this_schedd = config.winning_assignment(name) == Some(assignment);
        if let Err(unresolved) = &value
            && unresolved.cause == UnresolvedCause::Runaway
            && is_read_by_this_schedd
        {
            bail!(unresolved.clone());
        }
        let Some(usage) = Usage::of(name, config) else {
            continue;
        };

        let judgement = match &value {
            Ok(text) => judge(config, assignment, usage, text),
            Err(error) if error.cause == UnresolvedCause::Invalid => {
                Judgement::Fatal(format!("cannot be expanded: {error}"))
            }
            Err(error) => Judgement::Unknown(error.to_string()),
        };
        let is_for_another_schedd = assignment
            .name
            .split_once('.')
            .is_some_and(|(prefix, _)| local_names.contains(&prefix.to_ascii_uppercase()));
        values.push(AssignedValue {
            assignment,
            usage,
            text: value.ok(),
            judgement,
            reaches_a_schedd: is_read_by_this_schedd || is_for_another_schedd,
        });
    }
    Ok(values)
}

/// Judges the expanded value `text`. A fault does not count if it may come from a macro that an
/// unread part of the config defines.
fn judge(config: &Config, assignment: &Assignment, usage: Usage, text: &str) -> Judgement {
    let judgement = usage.judge(config.release(), text);
    if judgement == Judgement::Valid {
        return judgement;
    }

    if let Err(error) = Expander::new(config).value_of_exact_name(&assignment.name) {
        return Judgement::Unknown(error.to_string());
    }
    if gaps::is_incomplete(config)
        && let Some(name) = config.undefined_macro_in(&assignment.name)
    {
        return Judgement::Unknown(format!("the files that were read do not define $({name})"));
    }
    judgement
}
