//! Carrying out one statement of a config.
//!
//! In these methods `text` is the whole statement as written, and `at` is its position.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::ProblemKind::{self, Fatal, Misread, Remark};
use super::expand::MAX_VALUE_BYTES;
use super::problem::Mistake;
use super::reader::{Position, Presence, Reader};
use super::statement::{self, Statement};
use super::unread::{UnreadKind, UnreadSource};
use super::{Expander, Unresolved, UnresolvedCause, template};
use crate::os::{text, units};

impl Reader<'_> {
    /// Carries out `statement`. `colon_problem` is how serious `NAME : value` is in this file.
    pub fn execute(
        &mut self,
        statement: Statement,
        text: &str,
        at: &Position,
        colon_problem: ProblemKind,
    ) -> Result<()> {
        match statement {
            Statement::Assign {
                name,
                ignored,
                value,
            } => {
                if ignored.starts_with('+') {
                    self.report(Misread, Mistake::AppendNotSupported, text, at);
                } else if !ignored.is_empty() {
                    self.report(Misread, Mistake::IgnoredWords { name }, text, at);
                }
                self.assign(name, value, text, at)?;
            }
            Statement::ColonAssign { name, value } => {
                self.report(colon_problem, Mistake::ColonAssignment, text, at);
                self.assign(name, value, text, at)?;
            }
            Statement::Append {
                name,
                separator,
                value,
            } => self.append(name, &separator, value, text, at)?,
            Statement::Include { options, target } => self.include(options, target, text, at)?,
            Statement::Use {
                category,
                templates,
            } => self.use_templates(category, templates, text, at)?,
            Statement::Error(message) => self.report_message(Fatal, message, text, at),
            Statement::Warning(message) => self.report_message(Remark, message, text, at),
            // The parser assigns a block itself, because its value is on the following lines.
            Statement::Section | Statement::Block { .. } => {}
        }
        Ok(())
    }

    /// Carries out `name = value`. Under a condition that is not known, the name becomes
    /// unresolved.
    pub fn assign(&mut self, name: &str, value: &str, text: &str, at: &Position) -> Result<()> {
        let Some(name) = self.expand_now(name, text, at)? else {
            return Ok(());
        };
        if !statement::is_name(&name) {
            self.reject_line(Mistake::InvalidName(&name), text, at);
            return Ok(());
        }
        ensure!(
            value.len() <= MAX_VALUE_BYTES,
            "{}: {name} is longer than {}. Shorten its value.",
            at.origin,
            units::bytes(MAX_VALUE_BYTES as u64)
        );

        let raw = match &at.is_active {
            Ok(_) => Expander::new(&self.config).expand_self_references(&name, value),
            Err(error) => Err(error.clone()),
        };
        let raw = match raw {
            Ok(raw) => {
                self.count_bytes(raw.len(), at)?;
                Ok(self.config.with_spelling_of_default(&name, raw))
            }
            Err(error) if error.cause == UnresolvedCause::Runaway => {
                bail!("{}: {name}: {error}", at.origin)
            }
            Err(error) => Err(error),
        };
        self.config.assign(&name, text, raw, at.origin.clone());
        Ok(())
    }

    /// Carries out `name += value`.
    fn append(
        &mut self,
        name: &str,
        separator: &str,
        value: &str,
        text: &str,
        at: &Position,
    ) -> Result<()> {
        let Some(name) = self.expand_now(name, text, at)? else {
            return Ok(());
        };
        match self.value_to_append_to(&name) {
            Ok("") => self.assign(&name, value, text, at),
            Ok(earlier) => {
                let joined = format!("{earlier}{separator}{value}");
                self.assign(&name, &joined, text, at)
            }
            Err(error) => {
                // The name becomes unresolved, as it does under a condition that is not known.
                let mut in_doubt = at.clone();
                in_doubt.is_active = Err(error);
                self.assign(&name, value, text, &in_doubt)
            }
        }
    }

    /// Returns the unexpanded value of `name` so far, which is empty if it is undefined.
    fn value_to_append_to(&self, name: &str) -> Result<&str, Unresolved> {
        // Whether `+=` appends at all depends on the release.
        self.config.builtins.known_release()?;
        let earlier = Expander::new(&self.config).raw(name)?;
        Ok(earlier.unwrap_or(""))
    }

    /// Carries out `include options : target`, where the target is a file or a command.
    fn include(&mut self, options: &str, target: &str, text: &str, at: &Position) -> Result<()> {
        self.config.directives.push(text.to_owned());
        let options: Vec<&str> = options.split_ascii_whitespace().collect();
        let (presence, other_options) = match options.as_slice() {
            ["ifexist" | "ifexists", rest @ ..] => (Presence::Optional, rest),
            all => (Presence::Required, all),
        };

        match other_options {
            [] => {
                if let Some(file) = self.expand_now(target, text, at)? {
                    self.read_file(Path::new(&*file), presence, at)?;
                }
            }
            // HTCondor runs the command only if the file that caches its output is missing.
            ["command" | "output", "into", cache] => {
                let Some(cache) = self.expand_now(cache, text, at)? else {
                    return Ok(());
                };
                let cache = Path::new(&*cache);
                if self.config.on_this_host(cache).exists() {
                    self.read_file(cache, presence, at)?;
                } else {
                    self.skip_command(target, at);
                }
            }
            ["command" | "output", ..] => self.skip_command(target, at),
            _ => self.report(Fatal, Mistake::UnknownIncludeOption, text, at),
        }
        Ok(())
    }

    /// Carries out `use category : templates`.
    fn use_templates(
        &mut self,
        category: &str,
        templates: &str,
        text: &str,
        at: &Position,
    ) -> Result<()> {
        let Some(category) = self.expand_now(category, text, at)? else {
            return Ok(());
        };
        for (name, arguments) in template::split_list(templates) {
            self.use_template(&format!("{category}:{name}"), arguments, at, Fatal)?;
        }
        Ok(())
    }

    /// Reports the message of an `error :` or `warning :` line, expanded if that is possible.
    fn report_message(&mut self, kind: ProblemKind, message: &str, text: &str, at: &Position) {
        let expanded = Expander::new(&self.config).expand(message);
        let message = expanded.as_deref().unwrap_or(message);
        self.report(kind, Mistake::MessageInConfig(message), text, at);
    }

    /// Expands a name, a category or an include target, which HTCondor does as it reads the line.
    ///
    /// If that fails, this records why and returns `None`, and the caller skips the statement.
    fn expand_now<'t>(
        &mut self,
        part: &'t str,
        text: &str,
        at: &Position,
    ) -> Result<Option<Cow<'t, str>>> {
        if !part.contains('$') {
            return Ok(Some(part.into()));
        }
        let error = match Expander::new(&self.config).expand(part) {
            Ok(expanded) => return Ok(Some(expanded.into())),
            Err(error) => error,
        };

        match error.cause {
            UnresolvedCause::Runaway => bail!("{}: {error}", at.origin),
            UnresolvedCause::Invalid => self.report(Fatal, Mistake::InvalidMacro(&error), text, at),
            // The statement may have set any name.
            UnresolvedCause::Unknown => {
                let source = UnreadSource::new(
                    UnreadKind::NeedsTools,
                    format!("`{}`", text::excerpt(text)),
                    text::excerpt(&error.reason),
                );
                self.config.add_unread(source.at(at.origin.clone()));
            }
        }
        Ok(None)
    }
}
