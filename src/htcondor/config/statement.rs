//! Parsing one logical line of a config into a statement.

use super::lines::{is_space, trim};
use crate::htcondor::release::Release;

/// The first release in which `+=` appends. Earlier ones ignore the `+`, and assign.
pub const FIRST_RELEASE_WITH_APPEND: Release = Release(25, 11, 0);

/// One line of a config, other than a comment or a part of an `if`.
#[derive(Debug, PartialEq)]
pub enum Statement<'a> {
    /// `NAME = value`.
    Assign {
        name: &'a str,
        /// Any words between the name and the `=`, which HTCondor ignores.
        ignored: &'a str,
        value: &'a str,
    },
    /// `NAME : value`, which is obsolete.
    ColonAssign { name: &'a str, value: &'a str },
    /// `NAME += value`, or a form with another separator, such as `NAME +,= value`.
    Append {
        name: &'a str,
        separator: String,
        value: &'a str,
    },
    /// `NAME @=tag`, whose value is the lines that follow, up to `@tag`.
    Block { name: &'a str, tag: &'a str },
    /// `include options : target`.
    Include { options: &'a str, target: &'a str },
    /// `use category : templates`.
    Use {
        category: &'a str,
        templates: &'a str,
    },
    /// `error : message`.
    Error(&'a str),
    /// `warning : message`.
    Warning(&'a str),
    /// `[word]`, which HTCondor skips so that a config can double as an INI file.
    Section,
}

/// Parses `line` as `release` does. Returns `None` if the line has no valid operator.
///
/// Every statement but a section has the form `name [words] operator value`.
pub fn parse(line: &str, release: Release) -> Option<Statement<'_>> {
    let Some(name_end) = line.find(|next| is_space(next) || matches!(next, '=' | ':')) else {
        return line.starts_with('[').then_some(Statement::Section);
    };
    let (name, rest) = line.split_at(name_end);

    let can_append = release >= FIRST_RELEASE_WITH_APPEND;
    let starts_operator = |next| matches!(next, '=' | ':' | '@') || (can_append && next == '+');
    let (words, rest) = rest.split_at(rest.find(starts_operator)?);
    let words = trim(words);

    let operator_length = if rest.starts_with(':') {
        1
    } else {
        rest.find('=')? + 1
    };
    let (operator, value) = rest.split_at(operator_length);
    let value = value.trim_start_matches(is_space);

    Some(match operator {
        "=" => Statement::Assign {
            name,
            ignored: words,
            value,
        },
        "@=" => Statement::Block { name, tag: value },
        ":" => colon_statement(name, words, value),
        _ => Statement::Append {
            name,
            separator: append_separator(operator)?,
            value,
        },
    })
}

/// Makes the statement for `name words : value`, where `name` may be a keyword.
fn colon_statement<'a>(name: &'a str, words: &'a str, value: &'a str) -> Statement<'a> {
    let keyword = name.strip_prefix('@').unwrap_or(name).to_ascii_lowercase();
    match keyword.as_str() {
        "include" => Statement::Include {
            options: words,
            target: value,
        },
        "use" => Statement::Use {
            category: words,
            templates: value,
        },
        "error" => Statement::Error(value),
        "warning" => Statement::Warning(value),
        _ => Statement::ColonAssign { name, value },
    }
}

/// Returns the text that an operator such as `+=` or `+&&=` puts between the old value and the new.
fn append_separator(operator: &str) -> Option<String> {
    let mark = operator.strip_prefix('+')?.strip_suffix('=')?;
    match mark {
        "" => Some(" ".to_owned()),
        "," | ";" | "|" | "&" | "*" => Some(mark.to_owned()),
        ",," | ";;" | "||" | "&&" | "**" => Some(format!(" {mark} ")),
        _ => None,
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '/')
}

/// Says whether HTCondor accepts `text` as the name of a macro.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

/// Splits `text` into the words that could be names. A `/` separates words here, as in a path.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| character == '/' || !is_name_character(character))
}
