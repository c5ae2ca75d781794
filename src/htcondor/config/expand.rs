//! Expanding the macros in a value, within limits on depth, size and time.

use std::collections::HashMap;

use super::functions::{self, Lookup};
use super::macros::{self, Macro};
use super::{Config, Unresolved, UnresolvedCause};
use crate::os::units;
use crate::os::units::MIB;

/// The longest that a value may be, before or after expansion.
pub const MAX_VALUE_BYTES: usize = MIB as usize;
/// How deeply macros may refer to other macros.
const MAX_DEPTH: usize = 100;
/// How many bytes may be scanned to expand one value.
const MAX_SCANNED_BYTES: usize = 64 * MIB as usize;
/// Each replacement counts as this many more bytes scanned, so that a loop on a short text ends
/// too.
const BYTES_PER_REPLACEMENT: usize = 64;
/// The cache of expanded values is emptied when it grows past this size.
const MAX_CACHED_BYTES: usize = 64 * MIB as usize;

/// Expands values against one state of a config, and caches the results.
pub struct Expander<'a> {
    config: &'a Config,
    /// Whether a value that an unread source may have set counts as unresolved.
    checks_unread_sources: bool,
    /// Expanded values by upper-case name, with `$(DOLLAR)` still in them.
    cache: HashMap<String, String>,
    cached_bytes: usize,
    /// The names that are being expanded, the outermost first. A repeat among them is a cycle.
    stack: Vec<String>,
    depth: usize,
    scanned_bytes: usize,
}

impl<'a> Expander<'a> {
    /// Makes an expander that fails for any value that an unread source may have set.
    pub fn new(config: &'a Config) -> Self {
        Self {
            config,
            checks_unread_sources: true,
            cache: HashMap::new(),
            cached_bytes: 0,
            stack: Vec::new(),
            depth: 0,
            scanned_bytes: 0,
        }
    }

    /// Makes an expander that assumes that unread sources set nothing.
    pub fn best_guess(config: &'a Config) -> Self {
        Self {
            checks_unread_sources: false,
            ..Self::new(config)
        }
    }

    /// Returns the expanded value of a knob. Empty counts as undefined.
    pub fn value(&mut self, name: &str) -> Result<Option<String>, Unresolved> {
        self.scanned_bytes = 0;
        let value = self.macro_value(name)?;
        Ok(value.filter(|value| !value.is_empty()))
    }

    /// Returns the expanded value of exactly this name, even if a prefixed name overrides it. The
    /// value is empty if the name was never assigned.
    pub fn value_of_exact_name(&mut self, name: &str) -> Result<String, Unresolved> {
        self.scanned_bytes = 0;
        let key = name.to_ascii_uppercase();
        let raw = match self.config.definitions.get(&key) {
            Some(definition) => definition.raw()?,
            None => "",
        };

        self.stack.push(key);
        let value = self.expand(raw);
        self.stack.pop();
        value
    }

    /// Expands every macro in `text`.
    pub fn expand(&mut self, text: &str) -> Result<String, Unresolved> {
        let expanded = self.expand_except_dollars(text)?;
        Ok(replace_dollars(&expanded))
    }

    /// Returns the unexpanded text behind `$(name)`.
    pub(super) fn raw(&self, name: &str) -> Result<Option<&'a str>, Unresolved> {
        if self.checks_unread_sources {
            self.config.check_unread_sources(name)?;
        }
        self.config.raw(name)
    }

    /// Fills in only the references of `value` to `name` itself, as in `A = $(A) more`. HTCondor
    /// does that at the assignment, and leaves all other macros for later.
    pub(super) fn expand_self_references(
        &mut self,
        name: &str,
        value: &str,
    ) -> Result<String, Unresolved> {
        let unprefixed = self.config.scope.strip_own_prefix(name);
        let is_self_reference = |found: &Macro| {
            let (target, _) = found.name_and_default();
            let takes_a_name = found.is_plain() || found.is_path_function();
            let is_target = |own: &str| own.eq_ignore_ascii_case(target);
            takes_a_name && (is_target(name) || unprefixed.is_some_and(is_target))
        };
        self.replace_macros(value, is_self_reference, Self::earlier_value)
    }

    /// Returns what a self-reference stands for: the name's value so far, or else the macro's
    /// default.
    fn earlier_value(&mut self, found: &Macro) -> Result<String, Unresolved> {
        if found.is_path_function() {
            return functions::call(found, self);
        }
        let (name, default) = found.name_and_default();
        let earlier = self.raw(name)?.filter(|raw| !raw.is_empty());
        Ok(earlier.or(default).unwrap_or("").to_owned())
    }

    /// Returns the value of `name`, with every macro but `$(DOLLAR)` expanded.
    fn value_except_dollars(&mut self, name: &str) -> Result<Option<String>, Unresolved> {
        let Some(raw) = self.raw(name)? else {
            return Ok(None);
        };
        if !raw.contains('$') {
            return Ok(Some(raw.to_owned()));
        }

        let key = name.to_ascii_uppercase();
        if let Some(cached) = self.cache.get(&key) {
            return Ok(Some(cached.clone()));
        }
        if let Some(start) = self.stack.iter().position(|outer| *outer == key) {
            let cycle = self.stack[start..].join(" -> ");
            let problem = format!("these macros refer to each other without end: {cycle} -> {key}");
            return Err(self.runaway(&problem));
        }

        self.stack.push(key.clone());
        let result = self.expand_except_dollars(raw);
        self.stack.pop();

        let value = result?;
        self.add_to_cache(key, value.clone());
        Ok(Some(value))
    }

    fn add_to_cache(&mut self, key: String, value: String) {
        self.cached_bytes += value.len();
        if self.cached_bytes > MAX_CACHED_BYTES {
            self.cache = HashMap::new();
            self.cached_bytes = 0;
        }
        self.cache.insert(key, value);
    }

    /// Expands every macro in `text` but `$(DOLLAR)`. That one is replaced last of all, so that its
    /// `$` cannot start another macro.
    fn expand_except_dollars(&mut self, text: &str) -> Result<String, Unresolved> {
        if self.depth >= MAX_DEPTH {
            return Err(self.runaway(&format!("macros nest more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let result = self.replace_macros(text, |found| !found.is_dollar(), Self::evaluate);
        self.depth -= 1;
        result
    }

    /// Returns the text that one macro stands for.
    fn evaluate(&mut self, found: &Macro) -> Result<String, Unresolved> {
        if !found.is_plain() {
            return functions::call(found, self);
        }
        let (name, default) = found.name_and_default();
        if let Some(default) = default
            && self.raw(name)?.is_none_or(str::is_empty)
        {
            return Ok(default.to_owned());
        }
        Ok(self.value_except_dollars(name)?.unwrap_or_default())
    }

    /// Replaces the leftmost wanted macro until there is none. Each search starts from the
    /// beginning, because a replacement can complete another macro, as in `$(A_$(B))`.
    fn replace_macros(
        &mut self,
        text: &str,
        is_wanted: impl Fn(&Macro) -> bool,
        replacement_for: impl Fn(&mut Self, &Macro) -> Result<String, Unresolved>,
    ) -> Result<String, Unresolved> {
        let mut text = text.to_owned();
        loop {
            let Some(found) = macros::find_all(&text).find(&is_wanted) else {
                return Ok(text);
            };
            let replacement = replacement_for(self, &found)?;
            let span = found.span;
            text.replace_range(span, &replacement);

            self.scanned_bytes += text.len() + BYTES_PER_REPLACEMENT;
            if text.len() > MAX_VALUE_BYTES {
                let limit = units::bytes(MAX_VALUE_BYTES as u64);
                return Err(self.runaway(&format!("the value expands to more than {limit}")));
            }
            if self.scanned_bytes > MAX_SCANNED_BYTES {
                return Err(self.runaway("the value's expansion does not end"));
            }
        }
    }

    /// Makes the error for an expansion that passed a limit. It names the innermost assignment that
    /// was being expanded.
    fn runaway(&self, problem: &str) -> Unresolved {
        let innermost = self
            .stack
            .iter()
            .rev()
            .find_map(|name| self.config.winning_assignment(name));
        let location = match innermost {
            Some(assignment) => format!("{}: {}: ", assignment.origin, assignment.name),
            None => String::new(),
        };
        Unresolved {
            cause: UnresolvedCause::Runaway,
            reason: format!("{location}{problem}. Give one of these macros a plain value."),
        }
    }
}

impl Lookup for Expander<'_> {
    fn macro_value(&mut self, name: &str) -> Result<Option<String>, Unresolved> {
        let value = self.value_except_dollars(name)?;
        Ok(value.as_deref().map(replace_dollars))
    }

    fn environment_variable(&self, name: &str) -> Option<&str> {
        self.config.builtins.environment_variable(name)
    }
}

/// Replaces each `$(DOLLAR)` in `text` with `$`.
fn replace_dollars(text: &str) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    for dollar in macros::find_all(text).filter(Macro::is_dollar) {
        replaced.push_str(&text[copied_up_to..dollar.span.start]);
        replaced.push('$');
        copied_up_to = dollar.span.end;
    }
    replaced + &text[copied_up_to..]
}
