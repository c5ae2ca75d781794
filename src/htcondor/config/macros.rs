//! Finding `$(NAME)` and `$FUNCTION(...)` in a value.

use std::ops::Range;

use super::statement::is_name_character;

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

pub struct Macro<'a> {
    pub span: Range<usize>,
    /// Empty for `$(NAME)`.
    pub function: &'a str,
    pub body: &'a str,
}

impl<'a> Macro<'a> {
    /// The two halves of `NAME:default`.
    pub fn name_and_default(&self) -> (&'a str, Option<&'a str>) {
        self.body
            .split_once(':')
            .map_or((self.body, None), |(name, default)| (name, Some(default)))
    }

    pub fn is_dollar(&self) -> bool {
        self.function.is_empty() && self.body.eq_ignore_ascii_case("DOLLAR")
    }

    pub fn takes_path_apart(&self) -> bool {
        self.function.strip_prefix('F').is_some_and(|letters| {
            letters
                .chars()
                .all(|letter| "pnxdqabfwu".contains(letter.to_ascii_lowercase()))
        })
    }
}

/// Each macro of `text`, without looking inside those that it yields.
pub fn all(text: &str) -> impl Iterator<Item = Macro<'_>> {
    let mut position = 0;
    // Nothing closes after this, which keeps a flood of `$(` from costing quadratic time.
    let text = &text[..text.rfind(')').map_or(0, |close| close + 1)];
    std::iter::from_fn(move || {
        loop {
            let start = position + text[position..].find('$')?;
            let after = &text[start + 1..];
            // `$$(...)` is for match time.
            let doubled = usize::from(after.starts_with('$'));
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let (function, rest) =
                after.split_at(doubled + after.bytes().skip(doubled).take_while(is_word).count());
            position = start + 1 + function.len();
            let Some(inside) = rest.strip_prefix('(') else {
                continue;
            };
            let mut found = Macro {
                span: start..start,
                function,
                body: "",
            };
            let length = match function {
                "" | "ENV" => name_body_length(inside),
                _ if FUNCTIONS.contains(&function) || found.takes_path_apart() => inside.find(')'),
                _ => None,
            };
            if let Some(length) = length {
                position += length + 2;
                found.span.end = position;
                found.body = &inside[..length];
                return Some(found);
            }
        }
    })
}

/// A default may hold a few more characters than a name, and anything in parentheses.
fn name_body_length(inside: &str) -> Option<usize> {
    let mut characters = inside.char_indices();
    let mut in_default = false;
    while let Some((position, character)) = characters.next() {
        match character {
            ')' => return Some(position),
            ':' => in_default = true,
            '(' if in_default => drop(characters.find(|(_, next)| *next == ')')?),
            '$' | ' ' | ',' | '\\' if in_default => {}
            _ if is_name_character(character) => {}
            _ => return None,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_only_what_htcondor_expands() {
        let text = "$$(A) $(B) $(C:$(D), x) $(E:a-b) $int(F) $INT(G,%d) $(H$(I)) $Fnx(J) $(";
        let found: Vec<&str> = all(text).map(|found| &text[found.span]).collect();
        assert_eq!(
            found,
            ["$(B)", "$(C:$(D), x)", "$INT(G,%d)", "$(I)", "$Fnx(J)"]
        );
    }
}
