//! Walking the lines of one file or template, and following its `if` blocks.
//!
//! This code runs for every line of a config, so it avoids allocating.

use anyhow::{Result, bail};

use super::ProblemKind::{self, Fatal, Misread, Obsolete};
use super::branches::{Branches, Keyword};
use super::lines::{LogicalLine, LogicalLines, trim};
use super::problem::Mistake;
use super::reader::{Position, Reader};
use super::statement::{self, Statement};
use super::{Unresolved, UnresolvedCause, condition};
use crate::os::text;

/// Starts a comment that changes how the rest of the file is read.
const OPTION_PREFIX: &str = "#opt:";

/// The state of reading one file or template.
struct OpenSource<'a> {
    /// The position of the file or template as a whole.
    position: &'a Position,
    lines: LogicalLines<'a>,
    branches: Branches,
    /// How serious `NAME : value` is. `#opt:strict` makes it fatal.
    colon_problem: ProblemKind,
}

/// The value of a `NAME @=tag` statement.
struct BlockValue {
    text: String,
    /// The number of the line with the closing `@tag`.
    last_number: usize,
}

impl<'a> OpenSource<'a> {
    fn new(content: &'a str, position: &'a Position) -> Self {
        Self {
            position,
            lines: LogicalLines::new(content),
            branches: Branches::new(position.is_active.clone()),
            colon_problem: Obsolete,
        }
    }

    /// Returns the position of a statement on these lines, inside the `if` blocks that are open.
    fn position_of(&self, first_number: usize, last_number: usize) -> Position {
        Position {
            origin: self.position.origin.with_lines(first_number, last_number),
            is_active: self.branches.is_active().clone(),
            depth: self.position.depth,
        }
    }

    /// Returns the position of an `if`, `elif`, `else` or `endif` line. HTCondor reads those even
    /// in a branch that is not taken.
    fn position_of_keyword(&self, first_number: usize, last_number: usize) -> Position {
        Position {
            is_active: self.position.is_active.clone(),
            ..self.position_of(first_number, last_number)
        }
    }

    /// Applies the option in `comment`, if it is one such as `#opt:strict`.
    fn apply_option(&mut self, comment: &str) {
        let Some((prefix, option)) = comment.split_at_checked(OPTION_PREFIX.len()) else {
            return;
        };
        if !prefix.eq_ignore_ascii_case(OPTION_PREFIX) {
            return;
        }

        if option.eq_ignore_ascii_case("oldcomment") {
            self.lines.old_comments = true;
        } else if option.eq_ignore_ascii_case("newcomment") {
            self.lines.old_comments = false;
        } else if option.eq_ignore_ascii_case("strict") {
            self.colon_problem = Fatal;
        }
    }

    /// Removes the `:` that the lines of an `if` block may start with, to hide them from releases
    /// that have no `if`.
    fn without_leading_colon<'t>(&self, line: &'t str) -> &'t str {
        let is_inside_if = self.branches.innermost_open_if().is_some();
        if is_inside_if || line.starts_with(":if ") {
            line.strip_prefix(':').unwrap_or(line)
        } else {
            line
        }
    }

    /// Reads the lines up to `@tag`, without blank lines and comments. Returns `None` if the file
    /// ends first.
    fn read_block(&mut self, tag: &str) -> Option<BlockValue> {
        let mut kept = Vec::new();
        for line in &mut self.lines {
            if line.is_blank_or_comment() {
                continue;
            }
            if line.text.strip_prefix('@') == Some(tag) {
                return Some(BlockValue {
                    text: kept.join("\n"),
                    last_number: line.last_number,
                });
            }
            kept.push(line.text);
        }
        None
    }
}

impl Reader<'_> {
    /// Reads the `content` of the file or template at `position`, and carries out its active
    /// statements.
    pub fn parse(&mut self, content: &str, position: &Position) -> Result<()> {
        let mut source = OpenSource::new(content, position);
        while let Some(line) = source.lines.next() {
            self.parse_line(&mut source, &line)?;
        }

        if let Some(line_number) = source.branches.innermost_open_if() {
            let at = source.position_of_keyword(line_number, line_number);
            self.report(Fatal, Mistake::UnclosedIf, "", &at);
        }
        Ok(())
    }

    /// Handles one logical line: a comment, a keyword of an `if` block, or a statement.
    fn parse_line(&mut self, source: &mut OpenSource, line: &LogicalLine) -> Result<()> {
        if trim(&line.text).contains('\r') {
            let at = source.position_of(line.first_number, line.last_number);
            self.report(Misread, Mistake::LoneCarriageReturn, &line.text, &at);
        }
        if line.is_blank_or_comment() {
            source.apply_option(&line.text);
            return Ok(());
        }

        let text = source.without_leading_colon(&line.text);
        if let Some(keyword) = Keyword::parse(text) {
            return self.follow_keyword(source, &keyword, text, line);
        }

        let at = source.position_of(line.first_number, line.last_number);
        if at.is_active == Ok(false) {
            return Ok(());
        }
        if line.includes_end_of_comment {
            self.report(Misread, Mistake::CommentInContinuedLine, text, &at);
        }
        if text.contains('\0') {
            self.reject_line(Mistake::NulBytes, text, &at);
            return Ok(());
        }

        match statement::parse(text, self.config.release()) {
            Some(Statement::Block { name, tag }) => {
                let Some(value) = source.read_block(tag) else {
                    self.report(Fatal, Mistake::UnclosedBlock, text, &at);
                    return Ok(());
                };
                let whole_text = format!("{text}\n{}\n@{tag}", value.text);
                let at = source.position_of(line.first_number, value.last_number);
                self.assign(name, &value.text, &whole_text, &at)
            }
            Some(statement) => self.execute(statement, text, &at, source.colon_problem),
            None => {
                self.reject_line(Mistake::NoOperator, text, &at);
                Ok(())
            }
        }
    }

    /// Opens, divides or closes an `if` block. An invalid condition is reported, and counts as
    /// false.
    fn follow_keyword(
        &mut self,
        source: &mut OpenSource,
        keyword: &Keyword,
        text: &str,
        line: &LogicalLine,
    ) -> Result<()> {
        let at = source.position_of_keyword(line.first_number, line.last_number);
        self.config.directives.push(text.to_owned());

        let mut condition_error = None;
        let evaluate = |condition: &str| match condition::evaluate(&self.config, condition) {
            Ok(is_met) => Ok(is_met),
            Err(error) if error.cause == UnresolvedCause::Unknown => {
                Err(unknown_condition(&error, &at))
            }
            Err(error) => {
                condition_error = Some(error);
                Ok(false)
            }
        };
        let advanced = source
            .branches
            .advance(keyword, line.first_number, evaluate);

        if let Some(error) = condition_error {
            if error.cause == UnresolvedCause::Runaway {
                bail!("{}: {error}", at.origin);
            }
            self.report(Fatal, Mistake::InvalidCondition(&error), text, &at);
        }
        if let Err(mistake) = advanced {
            self.report(Fatal, mistake, text, &at);
        }
        Ok(())
    }
}

/// Makes the error for the values that are assigned under a condition that cannot be evaluated.
fn unknown_condition(error: &Unresolved, at: &Position) -> Unresolved {
    Unresolved::unknown(format!(
        "it depends on the condition at {}: {}",
        at.origin,
        text::excerpt(&error.reason)
    ))
}
