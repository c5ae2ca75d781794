//! Finding `$(NAME)` and `$FUNCTION(...)` in a value.

use std::ops::Range;
use std::{fmt, iter};

use super::lines::split_optional;
use super::statement::is_name_character;

/// The functions whose arguments end at the first `)`. `$ENV` is not one: it is written like
/// `$(NAME)`.
const FUNCTIONS: [&str; 10] = [
    "RANDOM_CHOICE",
    "RANDOM_INTEGER",
    "CHOICE",
    "SUBSTR",
    "INT",
    "REAL",
    "STRING",
    "EVAL",
    "BASENAME",
    "DIRNAME",
];
/// The letters that can follow `$F`. `path_parts` says what each means.
const PATH_LETTERS: &str = "pnxdqabfwu";

/// One `$(body)` or `$FUNCTION(body)` in a text.
pub struct Macro<'a> {
    /// Where the macro is in the text, from its `$` to its `)`.
    pub span: Range<usize>,
    /// The name of the function. It is empty for `$(NAME)`.
    pub function: &'a str,
    /// The text between the parentheses.
    pub body: &'a str,
}

impl<'a> Macro<'a> {
    /// Splits a body of the form `NAME` or `NAME:default`.
    pub fn name_and_default(&self) -> (&'a str, Option<&'a str>) {
        split_optional(self.body, ':')
    }

    /// Says whether this is `$(NAME)`, and not a function.
    pub fn is_plain(&self) -> bool {
        self.function.is_empty()
    }

    /// Says whether this is `$(DOLLAR)`, which stands for a literal `$`.
    pub fn is_dollar(&self) -> bool {
        self.is_plain() && self.body.eq_ignore_ascii_case("DOLLAR")
    }

    /// Says whether this is `$F`, which selects parts of a path.
    pub fn is_path_function(&self) -> bool {
        self.path_letters().is_some()
    }

    /// Returns the option letters if this is `$F`: `nx` for `$Fnx(...)`.
    pub fn path_letters(&self) -> Option<&'a str> {
        path_letters(self.function)
    }
}

impl fmt::Display for Macro<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "${}({})", self.function, self.body)
    }
}

/// Finds each macro in `text`, from left to right. It does not look inside the macros that it
/// finds.
pub fn find_all(text: &str) -> impl Iterator<Item = Macro<'_>> {
    // No macro ends after the last `)`. Cutting the text there keeps a flood of `$(` from costing
    // quadratic time.
    let end = text.rfind(')').map_or(0, |close| close + 1);
    let text = &text[..end];

    let mut position = 0;
    iter::from_fn(move || {
        let found = find_next(text, position)?;
        position = found.span.end;
        Some(found)
    })
}

/// Finds the first macro that starts at or after `position`.
fn find_next(text: &str, mut position: usize) -> Option<Macro<'_>> {
    loop {
        let start = position + text[position..].find('$')?;
        let after_dollar = &text[start + 1..];
        let (function, rest) = after_dollar.split_at(function_name_length(after_dollar));
        position = start + 1 + function.len();

        if let Some(inside) = rest.strip_prefix('(')
            && let Some(length) = body_length(function, inside)
        {
            return Some(Macro {
                span: start..position + length + "()".len(),
                function,
                body: &inside[..length],
            });
        }
    }
}

/// Measures the function name that follows a `$`.
///
/// A second `$` counts as part of the name. No function has such a name, so `$$(...)`, which
/// HTCondor expands at match time, is skipped.
fn function_name_length(after_dollar: &str) -> usize {
    let word = after_dollar.strip_prefix('$').unwrap_or(after_dollar);
    let rest = word.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '_');
    after_dollar.len() - rest.len()
}

/// Measures the body of a call of `function`, given the text after its `(`. Returns `None` if
/// HTCondor does not take this for a macro.
fn body_length(function: &str, inside: &str) -> Option<usize> {
    if matches!(function, "" | "ENV") {
        name_and_default_length(inside)
    } else if FUNCTIONS.contains(&function) || path_letters(function).is_some() {
        inside.find(')')
    } else {
        None
    }
}

/// Measures a body of the form `NAME` or `NAME:default`. A default may hold a few more characters
/// than a name, and anything in parentheses.
fn name_and_default_length(inside: &str) -> Option<usize> {
    let mut characters = inside.char_indices();
    let mut in_default = false;
    while let Some((position, character)) = characters.next() {
        match character {
            ')' => return Some(position),
            ':' => in_default = true,
            '(' if in_default => {
                // Skip to the end of the inner parentheses.
                characters.find(|(_, next)| *next == ')')?;
            }
            '$' | ' ' | ',' | '\\' if in_default => {}
            other if is_name_character(other) => {}
            _ => return None,
        }
    }
    None
}

/// Returns the option letters if `function` is `F` followed only by such letters.
fn path_letters(function: &str) -> Option<&str> {
    let letters = function.strip_prefix('F')?;
    let is_option = |letter: char| PATH_LETTERS.contains(letter.to_ascii_lowercase());
    letters.chars().all(is_option).then_some(letters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_only_what_htcondor_expands() {
        let text = "$$(A) $(B) $(C:$(D), x) $(E:a-b) $int(F) $INT(G,%d) $(H$(I)) $Fnx(J) $(";
        let found: Vec<&str> = find_all(text).map(|found| &text[found.span]).collect();
        assert_eq!(
            found,
            ["$(B)", "$(C:$(D), x)", "$INT(G,%d)", "$(I)", "$Fnx(J)"]
        );
    }
}
