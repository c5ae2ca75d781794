//! The names and arguments of a `use` line.

use super::lines::{is_space, trim};

fn is_separator(character: char) -> bool {
    is_space(character) || character == ','
}

/// `A, B(x, y)` gives `("A", "")` and `("B", "x, y")`.
pub fn split(list: &str) -> Vec<(&str, &str)> {
    let mut uses = Vec::new();
    let mut rest = list.trim_start_matches(is_separator);
    while !rest.is_empty() {
        let (name, after) = rest.split_at(
            rest.find(|next| is_separator(next) || next == '(')
                .unwrap_or(rest.len()),
        );
        let (arguments, after) = match after.trim_start_matches(is_space).strip_prefix('(') {
            Some(inside) => closing(inside).map_or((inside, ""), |close| {
                (&inside[..close], &inside[close + 1..])
            }),
            None => ("", after),
        };
        uses.push((name, arguments));
        rest = after.trim_start_matches(is_separator);
    }
    uses
}

/// The position of the parenthesis that closes one opened just before `inside`.
fn closing(inside: &str) -> Option<usize> {
    let mut open = 1;
    inside.bytes().position(|byte| {
        open += i32::from(byte == b'(') - i32::from(byte == b')');
        open == 0
    })
}

/// Fills in `$(1)`, `$(2:default)`, `$(1?)`, `$(2+)`, `$(0)` and `$(0#)`.
pub fn fill(template: &str, arguments: &str) -> String {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, inside)) = rest.split_once("$(") {
        filled.push_str(before);
        let body = closing(inside).map(|close| &inside[..close]);
        match body.and_then(|body| Some((body.len(), argument(body, arguments)?))) {
            Some((length, value)) => {
                filled.push_str(&value);
                rest = &inside[length + 1..];
            }
            None => {
                filled.push_str("$(");
                rest = inside;
            }
        }
    }
    filled + rest
}

fn argument(body: &str, arguments: &str) -> Option<String> {
    let (selector, default) = body
        .split_once(':')
        .map_or((body, None), |(selector, rest)| (selector, Some(rest)));
    let digits = selector.trim_end_matches(['?', '#', '+']);
    let index: usize = digits.parse().ok()?;
    let items = || {
        arguments
            .split(',')
            .map(trim)
            .filter(|item| !item.is_empty())
    };
    let given = match (index, &selector[digits.len()..]) {
        (0, "#" | "+") => Some(items().count().to_string()),
        (0, _) => Some(arguments.to_owned()),
        (_, "#" | "+") => arguments
            .splitn(index, ',')
            .nth(index - 1)
            .filter(|rest| !rest.is_empty())
            .map(str::to_owned),
        _ => items().nth(index - 1).map(str::to_owned),
    };
    let value = given
        .or_else(|| default.map(|default| fill(default, arguments)))
        .unwrap_or_default();
    Some(if selector.ends_with('?') {
        u8::from(!trim(&value).is_empty()).to_string()
    } else {
        trim(&value).to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_filled_in_and_other_macros_left() {
        assert_eq!(
            split("A, B ( x, $(Y) ) C"),
            [("A", ""), ("B", " x, $(Y) "), ("C", "")]
        );
        assert_eq!(
            fill("$(1) $(3:$(2)) $(3?) $(0#) [$(2+)] $(X_$(1))", " a, b"),
            "a b 0 2 [b] $(X_a)"
        );
    }
}
