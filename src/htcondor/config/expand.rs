//! Expanding macros, within limits.

use std::collections::HashMap;
use std::fmt;

use super::macros::{self, Macro};
use super::{Config, functions};
use crate::os::units;
use crate::os::units::MIB;

pub const LONGEST_VALUE: usize = MIB as usize;
const DEEPEST: usize = 100;
/// Bytes scanned for one value.
const MAX_WORK: usize = 64 * MIB as usize;
const MAX_REMEMBERED: usize = 64 * MIB as usize;

/// Why a value cannot be given.
#[derive(Clone, Debug, PartialEq)]
pub struct Unresolved {
    pub cause: Cause,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// HTCondor has a value, and we cannot tell which.
    Unknown,
    /// A daemon that reads it exits.
    Invalid,
    /// A cycle or an explosion, which would hang a daemon.
    Runaway,
}

impl Unresolved {
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self {
            cause: Cause::Unknown,
            reason: reason.into(),
        }
    }

    pub fn invalid(reason: impl Into<String>) -> Self {
        Self {
            cause: Cause::Invalid,
            reason: reason.into(),
        }
    }
}

impl fmt::Display for Unresolved {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.reason)
    }
}

impl std::error::Error for Unresolved {}

/// Expands against one state of a config, and remembers what it has worked out.
pub struct Expander<'a> {
    pub(super) config: &'a Config,
    heeds_blind_spots: bool,
    known: HashMap<String, Option<String>>,
    remembered: usize,
    trail: Vec<String>,
    depth: usize,
    work: usize,
}

impl<'a> Expander<'a> {
    pub fn new(config: &'a Config) -> Self {
        let (known, trail) = Default::default();
        Self {
            config,
            heeds_blind_spots: true,
            known,
            remembered: 0,
            trail,
            depth: 0,
            work: 0,
        }
    }

    /// Supposes that unread sources set nothing.
    pub fn hopeful(config: &'a Config) -> Self {
        Self {
            heeds_blind_spots: false,
            ..Self::new(config)
        }
    }

    /// The value of a knob. Empty counts as undefined.
    pub fn value(&mut self, name: &str) -> Result<Option<String>, Unresolved> {
        self.work = 0;
        Ok(self.lookup(name)?.filter(|value| !value.is_empty()))
    }

    /// The value of exactly this name, whatever prefixed names would beat it.
    pub fn assigned(&mut self, name: &str) -> Result<String, Unresolved> {
        self.work = 0;
        let key = name.to_ascii_uppercase();
        let raw = self
            .config
            .entries
            .get(&key)
            .map_or(Ok(""), |entry| entry.raw.as_deref().map_err(Clone::clone))?;
        self.trail.push(key);
        let value = self.text(raw);
        self.trail.pop();
        value
    }

    pub fn text(&mut self, text: &str) -> Result<String, Unresolved> {
        self.substitute(text).map(|text| restore_dollars(&text))
    }

    /// The expanded value, or `None` if nothing defines the name.
    pub(super) fn lookup(&mut self, name: &str) -> Result<Option<String>, Unresolved> {
        Ok(self
            .lookup_keeping_dollars(name)?
            .map(|value| restore_dollars(&value)))
    }

    pub(super) fn raw(&self, name: &str) -> Result<Option<&'a str>, Unresolved> {
        if self.heeds_blind_spots {
            self.config.vouch_for(name)?;
        }
        self.config.raw(name)
    }

    /// Fills in only the references of `value` to `name` itself, as happens when it is assigned.
    pub(super) fn own_references(&mut self, name: &str, value: &str) -> Result<String, Unresolved> {
        let unprefixed = name.split_once('.').and_then(|(prefix, rest)| {
            self.config
                .scope
                .prefixes()
                .any(|ours| ours.eq_ignore_ascii_case(prefix))
                .then_some(rest)
        });
        let is_own = |found: &Macro| {
            let target = found.name_and_default().0;
            (found.function.is_empty() || found.takes_path_apart())
                && [Some(name), unprefixed]
                    .into_iter()
                    .flatten()
                    .any(|own| own.eq_ignore_ascii_case(target))
        };
        self.rewrite(value, is_own, |expander, found| {
            match found.name_and_default() {
                _ if found.takes_path_apart() => functions::call(expander, found),
                (target, default) => Ok(expander
                    .raw(target)?
                    .filter(|raw| !raw.is_empty())
                    .or(default)
                    .unwrap_or("")
                    .to_owned()),
            }
        })
    }

    fn lookup_keeping_dollars(&mut self, name: &str) -> Result<Option<String>, Unresolved> {
        let raw = match self.raw(name)? {
            Some(raw) if raw.contains('$') => raw,
            plain => return Ok(plain.map(str::to_owned)),
        };
        let key = name.to_ascii_uppercase();
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        if let Some(start) = self.trail.iter().position(|outer| *outer == key) {
            let cycle = self.trail[start..].join(" -> ");
            return Err(self.runaway(&format!(
                "these macros refer to each other without end: {cycle} -> {key}"
            )));
        }
        self.trail.push(key.clone());
        let value = self.substitute(raw);
        self.trail.pop();
        let value = value?;
        self.remembered += value.len();
        if self.remembered > MAX_REMEMBERED {
            (self.known, self.remembered) = Default::default();
        }
        self.known.insert(key, Some(value.clone()));
        Ok(Some(value))
    }

    fn substitute(&mut self, text: &str) -> Result<String, Unresolved> {
        if self.depth >= DEEPEST {
            return Err(self.runaway(&format!("macros nest more than {DEEPEST} deep")));
        }
        self.depth += 1;
        let result = self.rewrite(text, |found| !found.is_dollar(), Self::evaluate);
        self.depth -= 1;
        result
    }

    fn evaluate(&mut self, found: &Macro) -> Result<String, Unresolved> {
        if !found.function.is_empty() {
            return functions::call(self, found);
        }
        match found.name_and_default() {
            (name, Some(default)) if self.raw(name)?.is_none_or(str::is_empty) => {
                Ok(default.to_owned())
            }
            (name, _) => Ok(self.lookup_keeping_dollars(name)?.unwrap_or_default()),
        }
    }

    /// Replaces the leftmost wanted macro until there is none: a replacement can complete another.
    fn rewrite(
        &mut self,
        text: &str,
        wanted: impl Fn(&Macro) -> bool,
        replace: impl Fn(&mut Self, &Macro) -> Result<String, Unresolved>,
    ) -> Result<String, Unresolved> {
        let mut text = text.to_owned();
        loop {
            let Some(found) = macros::all(&text).find(&wanted) else {
                return Ok(text);
            };
            let (span, replacement) = (found.span.clone(), replace(self, &found)?);
            text.replace_range(span, &replacement);
            self.work += text.len() + 64;
            if text.len() > LONGEST_VALUE {
                return Err(self.runaway(&format!(
                    "it expands to more than {}",
                    units::bytes(LONGEST_VALUE as u64)
                )));
            }
            if self.work > MAX_WORK {
                return Err(self.runaway("its expansion does not come to an end"));
            }
        }
    }

    fn runaway(&self, what: &str) -> Unresolved {
        let culprit = self
            .trail
            .iter()
            .rev()
            .find_map(|name| self.config.winner(name));
        let place = culprit
            .map(|culprit| format!("{}: {}: ", culprit.origin, culprit.name))
            .unwrap_or_default();
        Unresolved {
            cause: Cause::Runaway,
            reason: format!("{place}{what}. Give one of these macros a plain value."),
        }
    }
}

fn restore_dollars(text: &str) -> String {
    let mut restored = String::with_capacity(text.len());
    let mut copied = 0;
    for dollar in macros::all(text).filter(Macro::is_dollar) {
        restored.push_str(&text[copied..dollar.span.start]);
        restored.push('$');
        copied = dollar.span.end;
    }
    restored + &text[copied..]
}
