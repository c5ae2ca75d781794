//! Storing the assignments of a config, and looking them up.

use std::collections::HashSet;

use super::{Assignment, Config, Origin, Unresolved, statement};
use crate::htcondor::knob;

/// The current value of one name, and every assignment to that name.
pub struct Definition {
    /// The unexpanded value. Only references to the name itself are already filled in.
    pub raw: Result<String, Unresolved>,
    /// The assignments, in the order of reading.
    assignments: Vec<Assignment>,
}

impl Definition {
    pub fn raw(&self) -> Result<&str, Unresolved> {
        self.raw.as_deref().map_err(Clone::clone)
    }

    /// Says whether the value has a macro in it, and `name` among its words.
    fn may_refer_to(&self, name: &str) -> bool {
        let Ok(raw) = &self.raw else {
            return false;
        };
        raw.contains('$') && statement::words(raw).any(|word| word.eq_ignore_ascii_case(name))
    }
}

impl Config {
    /// Returns the assignment that gives `name` its value.
    pub fn winning_assignment(&self, name: &str) -> Option<&Assignment> {
        self.definition(name)?.assignments.last()
    }

    /// Returns every assignment to `name` that this program reads, with or without a prefix. Each
    /// overrides those before it.
    pub fn assignments_to(&self, name: &str) -> Vec<&Assignment> {
        let strongest_first: Vec<&Definition> = self
            .scope
            .keys(name)
            .filter_map(|key| self.definitions.get(&key))
            .collect();
        strongest_first
            .into_iter()
            .rev()
            .flat_map(|definition| &definition.assignments)
            .collect()
    }

    /// Returns the last assignment to each name, in the order of reading.
    pub fn last_assignments(&self) -> Vec<&Assignment> {
        let mut last: Vec<&Assignment> = self
            .definitions
            .values()
            .filter_map(|definition| definition.assignments.last())
            .collect();
        last.sort_by_key(|assignment| assignment.order);
        last
    }

    /// Returns every word in a condition, an include or the value of another name, in upper case.
    pub fn mentioned_names(&self) -> HashSet<String> {
        let mut names = HashSet::new();
        for definition in self.definitions.values() {
            for assignment in &definition.assignments {
                let others = statement::words(&assignment.text)
                    .filter(|word| !word.eq_ignore_ascii_case(&assignment.name));
                names.extend(others.map(str::to_ascii_uppercase));
            }
        }
        for directive in &self.directives {
            names.extend(statement::words(directive).map(str::to_ascii_uppercase));
        }
        names
    }

    /// Returns the names whose value refers to the macro `name`, in upper case and with their
    /// prefixes.
    pub fn names_built_from(&self, name: &str) -> Vec<String> {
        self.definitions
            .iter()
            .filter(|(_, definition)| definition.may_refer_to(name))
            .map(|(key, _)| key.clone())
            .collect()
    }

    /// Returns the unexpanded text behind `$(name)`: the assigned value, or else the default.
    pub(super) fn raw(&self, name: &str) -> Result<Option<&str>, Unresolved> {
        match self.definition(name) {
            Some(definition) => definition.raw().map(Some),
            None => self.builtins.raw_default(name, self),
        }
    }

    /// Says whether exactly this name, with any prefix that it has, was assigned.
    pub(super) fn is_assigned(&self, name: &str) -> bool {
        self.definitions.contains_key(&name.to_ascii_uppercase())
    }

    /// Returns `raw` as HTCondor stores it. If the first assignment to a name is `TRUE` and its
    /// default is `true`, HTCondor keeps the default's spelling.
    pub(super) fn with_spelling_of_default(&self, name: &str, raw: String) -> String {
        if !knob::is_true_or_false(&raw) || self.is_assigned(name) {
            return raw;
        }
        match self.builtins.raw_default(knob::base_name(name), self) {
            Ok(Some(default)) if default.eq_ignore_ascii_case(&raw) => default.to_owned(),
            _ => raw,
        }
    }

    /// Gives `name` the value `raw`, and records the statement `text` that did so.
    pub(super) fn assign(
        &mut self,
        name: &str,
        text: &str,
        raw: Result<String, Unresolved>,
        origin: Origin,
    ) {
        self.assignment_count += 1;
        let assignment = Assignment {
            name: name.to_owned(),
            text: text.to_owned(),
            origin,
            order: self.assignment_count,
        };

        let key = name.to_ascii_uppercase();
        let definition = self.definitions.entry(key).or_insert_with(|| Definition {
            raw: Ok(String::new()),
            // Most names are assigned only once.
            assignments: Vec::with_capacity(1),
        });
        definition.raw = raw;
        definition.assignments.push(assignment);
    }

    /// Assigns a value that no file gives, but that HTCondor works out by itself.
    pub(super) fn set_detected(&mut self, name: &str, value: &str) {
        let text = format!("{name} = {value}");
        self.assign(name, &text, Ok(value.to_owned()), Origin::Detected);
    }

    /// Finds the definition of `name` that this program uses.
    fn definition(&self, name: &str) -> Option<&Definition> {
        self.scope
            .keys(name)
            .find_map(|key| self.definitions.get(&key))
    }
}
