//! What one statement says.

use super::lines::{is_space, trim};

#[derive(Debug, PartialEq)]
pub enum Statement<'a> {
    /// `ignored` holds any words between the name and the operator.
    Assign {
        name: &'a str,
        ignored: &'a str,
        value: &'a str,
    },
    /// `NAME : value`, which is obsolete.
    ColonAssign {
        name: &'a str,
        value: &'a str,
    },
    Append {
        name: &'a str,
        separator: String,
        value: &'a str,
    },
    Block {
        name: &'a str,
        tag: &'a str,
    },
    Include {
        options: &'a str,
        target: &'a str,
    },
    Use {
        category: &'a str,
        templates: &'a str,
    },
    Error(&'a str),
    Warning(&'a str),
    /// `[word]`, which lets a config double as an INI file.
    Section,
}

/// `None` for a line without an operator. `can_append` is whether the release knows `+=`.
pub fn parse(line: &str, can_append: bool) -> Option<Statement<'_>> {
    let Some(name_end) = line.find(|next| is_space(next) || next == '=' || next == ':') else {
        return line.starts_with('[').then_some(Statement::Section);
    };
    let (name, rest) = line.split_at(name_end);
    let (words, rest) = rest.split_at(
        rest.find(|next| matches!(next, '=' | ':' | '@') || (can_append && next == '+'))?,
    );
    let words = trim(words);
    let (operator, value) = rest.split_at(if rest.starts_with(':') {
        1
    } else {
        rest.find('=')? + 1
    });
    let value = value.trim_start_matches(is_space);
    Some(match operator {
        "=" => Statement::Assign {
            name,
            ignored: words,
            value,
        },
        "@=" => Statement::Block { name, tag: value },
        ":" => match name
            .strip_prefix('@')
            .unwrap_or(name)
            .to_ascii_lowercase()
            .as_str()
        {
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
        },
        _ => Statement::Append {
            name,
            separator: separator(operator)?,
            value,
        },
    })
}

fn separator(operator: &str) -> Option<String> {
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

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| character == '/' || !is_name_character(character))
}
