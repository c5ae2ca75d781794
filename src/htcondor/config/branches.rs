//! Which lines `if`, `elif`, `else` and `endif` leave active.

use super::Unresolved;
use super::lines::is_space;
use super::problem::Mistake;

/// How many `if` blocks can be open at once.
const MAX_DEPTH: usize = 60;

/// Whether something is true, or else the reason why that is not known.
pub type Truth = Result<bool, Unresolved>;

/// A line that opens, divides or closes an `if` block. `If` and `Elif` hold their condition.
pub enum Keyword<'a> {
    If(&'a str),
    Elif(&'a str),
    Else,
    Endif,
}

impl<'a> Keyword<'a> {
    /// Returns the keyword that `line` starts with, if any.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (word, condition) = line.split_once(is_space).unwrap_or((line, ""));
        if word.eq_ignore_ascii_case("if") {
            Some(Self::If(condition))
        } else if word.eq_ignore_ascii_case("elif") {
            Some(Self::Elif(condition))
        } else if word.eq_ignore_ascii_case("else") {
            Some(Self::Else)
        } else if word.eq_ignore_ascii_case("endif") {
            Some(Self::Endif)
        } else {
            None
        }
    }
}

/// An `if` block whose `endif` has not been read yet.
struct OpenIf {
    line_number: usize,
    /// Whether the lines around the block are active, and none of its branches was taken so far.
    can_take_branch: Truth,
    /// Whether the lines of the current branch are active.
    is_active: Truth,
    in_else: bool,
}

/// The `if` blocks that are open at the current line of one file.
pub struct Branches {
    /// Whether the lines outside all blocks are active.
    is_file_active: Truth,
    /// The open blocks, the outermost first.
    open: Vec<OpenIf>,
}

impl Branches {
    pub fn new(is_file_active: Truth) -> Self {
        Self {
            is_file_active,
            open: Vec::new(),
        }
    }

    /// Says whether HTCondor carries out the current line.
    pub fn is_active(&self) -> &Truth {
        match self.open.last() {
            Some(block) => &block.is_active,
            None => &self.is_file_active,
        }
    }

    /// Returns the line number of the innermost `if` that is still open.
    pub fn innermost_open_if(&self) -> Option<usize> {
        self.open.last().map(|block| block.line_number)
    }

    /// Moves past a line with `keyword`. `evaluate` is called only for a condition that HTCondor
    /// would evaluate.
    pub fn advance(
        &mut self,
        keyword: &Keyword,
        line_number: usize,
        evaluate: impl FnOnce(&str) -> Truth,
    ) -> Result<(), Mistake<'static>> {
        if matches!(keyword, Keyword::If(_)) {
            self.open_if(line_number)?;
        }
        let Some(block) = self.open.last_mut() else {
            return Err(Mistake::NoOpenIf);
        };
        if matches!(keyword, Keyword::Endif) {
            self.open.pop();
            return Ok(());
        }
        if block.in_else {
            return Err(Mistake::BranchAfterElse);
        }

        let is_skipped = block.can_take_branch == Ok(false);
        let is_met = match keyword {
            Keyword::If(condition) | Keyword::Elif(condition) if !is_skipped => evaluate(condition),
            _ => Ok(true),
        };
        block.in_else = matches!(keyword, Keyword::Else);
        block.is_active = both(&block.can_take_branch, &is_met);
        let is_not_met = is_met.map(|is_met| !is_met);
        block.can_take_branch = both(&block.can_take_branch, &is_not_met);
        Ok(())
    }

    /// Opens a block in which no branch is taken yet.
    fn open_if(&mut self, line_number: usize) -> Result<(), Mistake<'static>> {
        if self.open.len() >= MAX_DEPTH {
            return Err(Mistake::IfTooDeep { limit: MAX_DEPTH });
        }
        self.open.push(OpenIf {
            line_number,
            can_take_branch: self.is_active().clone(),
            is_active: Ok(false),
            in_else: false,
        });
        Ok(())
    }
}

/// Says whether both are true. If one is false the result is false, even if the other is not known.
fn both(first: &Truth, second: &Truth) -> Truth {
    match (first, second) {
        (Ok(false), _) | (_, Ok(false)) => Ok(false),
        (Ok(true), _) => second.clone(),
        (Err(_), _) => first.clone(),
    }
}
