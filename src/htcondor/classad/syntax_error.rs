//! What is wrong with an expression that HTCondor cannot parse.

use crate::os::text;

/// A message quotes this many characters on either side of the error.
const CONTEXT_CHARS: usize = 24;

/// The first thing in an expression that HTCondor cannot parse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub(super) flaw: Flaw,
    /// Where the flaw starts, in bytes.
    pub(super) offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The bracket or the `?` at the offset lacks its counterpart.
    Unclosed {
        open: &'static str,
        close: &'static str,
    },
    UnclosedQuote,
    UnclosedComment,
    InvalidNumber,
    InvalidCharacter,
    MissingValue,
    MissingName,
    /// A complete value is followed by something that is no operator.
    Leftover,
}

impl SyntaxError {
    /// Words the error as a clause in lower case. `expression` is the text that has the error.
    pub fn describe(self, expression: &str) -> String {
        let (before, rest) = expression.split_at(self.offset);
        let before = end_of(before.trim());
        let rest = start_of(rest.trim());

        match self.flaw {
            Flaw::Unclosed { open, close } => {
                format!("a `{close}` is missing for the `{open}` in `{rest}`")
            }
            Flaw::UnclosedQuote => format!("the quote in `{rest}` is never closed"),
            Flaw::UnclosedComment => format!("the comment in `{rest}` is never closed"),
            Flaw::InvalidNumber => format!("`{rest}` does not start with a valid number"),
            Flaw::InvalidCharacter => {
                format!("`{rest}` starts with a character that is not allowed")
            }
            Flaw::MissingValue if rest.is_empty() => format!("a value is missing after `{before}`"),
            Flaw::MissingValue if before.is_empty() => {
                format!("a value is missing before `{rest}`")
            }
            Flaw::MissingValue => format!("a value is missing between `{before}` and `{rest}`"),
            Flaw::MissingName => format!("an attribute's name is missing after `{before}`"),
            Flaw::Leftover if rest.starts_with('=') => {
                format!("`{before}` is followed by `=`, but a comparison needs `==`")
            }
            Flaw::Leftover if rest.starts_with([')', ']', '}']) => {
                format!("nothing can follow `{before}`, but `{rest}` does")
            }
            Flaw::Leftover => format!("an operator is missing between `{before}` and `{rest}`"),
        }
    }
}

fn start_of(text: &str) -> String {
    match text.char_indices().nth(CONTEXT_CHARS) {
        Some((cut, _)) => format!("{}...", text::printable(&text[..cut])),
        None => text::printable(text).into_owned(),
    }
}

fn end_of(text: &str) -> String {
    match text.char_indices().nth_back(CONTEXT_CHARS) {
        Some((cut, _)) => format!("...{}", text::printable(&text[cut..])),
        None => text::printable(text).into_owned(),
    }
}
