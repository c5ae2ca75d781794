//! Which lines `if`, `elif`, `else` and `endif` leave in force.

use super::Unresolved;
use super::lines::is_space;

const DEEPEST: usize = 60;

/// Whether something holds. An error says why that cannot be told.
pub type Truth = Result<bool, Unresolved>;

pub enum Keyword<'a> {
    If(&'a str),
    Elif(&'a str),
    Else,
    Endif,
}

impl<'a> Keyword<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (word, condition) = line.split_once(is_space).unwrap_or((line, ""));
        let keywords = [
            ("if", Self::If(condition)),
            ("elif", Self::Elif(condition)),
            ("else", Self::Else),
            ("endif", Self::Endif),
        ];
        keywords
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word))
            .map(|(_, keyword)| keyword)
    }
}

struct Branch {
    line: usize,
    /// The enclosing lines count, and no earlier branch was taken.
    available: Truth,
    live: Truth,
    in_else: bool,
}

pub struct Branches {
    outside: Truth,
    open: Vec<Branch>,
}

impl Branches {
    pub fn new(outside: Truth) -> Self {
        Self {
            outside,
            open: Vec::new(),
        }
    }

    /// Whether the current line counts.
    pub fn live(&self) -> &Truth {
        self.open
            .last()
            .map_or(&self.outside, |branch| &branch.live)
    }

    /// The line of the innermost `if` that is still open.
    pub fn unclosed(&self) -> Option<usize> {
        self.open.last().map(|branch| branch.line)
    }

    /// `test` is called only for a condition that HTCondor would evaluate.
    pub fn follow(
        &mut self,
        keyword: &Keyword,
        line: usize,
        test: impl FnOnce(&str) -> Truth,
    ) -> Result<(), String> {
        if matches!(keyword, Keyword::If(_)) {
            if self.open.len() >= DEEPEST {
                return Err(format!("conditions nest more than {DEEPEST} deep"));
            }
            self.open.push(Branch {
                line,
                available: self.live().clone(),
                live: Ok(false),
                in_else: false,
            });
        }
        let branch = self
            .open
            .last_mut()
            .ok_or("there is no `if` for this to belong to")?;
        let holds = match keyword {
            Keyword::Endif => {
                self.open.pop();
                return Ok(());
            }
            _ if branch.in_else => return Err("only `endif` can follow an `else`".to_owned()),
            Keyword::If(condition) | Keyword::Elif(condition) if branch.available != Ok(false) => {
                test(condition)
            }
            _ => Ok(true),
        };
        branch.in_else = matches!(keyword, Keyword::Else);
        branch.live = both(&branch.available, &holds);
        branch.available = both(&branch.available, &holds.map(|holds| !holds));
        Ok(())
    }
}

fn both(one: &Truth, other: &Truth) -> Truth {
    match (one, other) {
        (Ok(false), _) | (_, Ok(false)) => Ok(false),
        (Ok(true), rest) | (rest, _) => rest.clone(),
    }
}
