//! The template names and arguments of a `use` line.

use super::lines::{is_list_separator, is_space, split_optional, trim};

/// Splits the list of a `use` line into names and their arguments. `A, B(x, y)` gives `("A", "")`
/// and `("B", "x, y")`.
pub fn split_list(list: &str) -> Vec<(&str, &str)> {
    let mut templates = Vec::new();
    let mut rest = list.trim_start_matches(is_list_separator);
    while !rest.is_empty() {
        let name_end = rest.find(|next| is_list_separator(next) || next == '(');
        let (name, after_name) = rest.split_at(name_end.unwrap_or(rest.len()));
        let (arguments, after_arguments) = split_off_arguments(after_name);

        templates.push((name, arguments));
        rest = after_arguments.trim_start_matches(is_list_separator);
    }
    templates
}

/// Splits the text after a template's name into its arguments, if any, and the rest. Without a
/// closing parenthesis, the arguments run to the end.
fn split_off_arguments(text: &str) -> (&str, &str) {
    match text.trim_start_matches(is_space).strip_prefix('(') {
        Some(inside) => split_at_closing_parenthesis(inside).unwrap_or((inside, "")),
        None => ("", text),
    }
}

/// Splits the text after a `(` into what comes before the matching `)` and what comes after it.
fn split_at_closing_parenthesis(inside: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    for (position, byte) in inside.bytes().enumerate() {
        match byte {
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b')' => return Some((&inside[..position], &inside[position + 1..])),
            _ => {}
        }
    }
    None
}

/// Fills the `arguments` of a `use` line into the text of a template. Other macros stay as they
/// are.
///
/// | Macro | Stands for |
/// |---|---|
/// | `$(1)` | The first argument |
/// | `$(2:default)` | The second argument, or else the default |
/// | `$(1?)` | 1 if there is a first argument, and otherwise 0 |
/// | `$(2+)` | The arguments from the second on |
/// | `$(0)` | All the arguments |
/// | `$(0#)` | The number of arguments |
pub fn fill_arguments(template: &str, arguments: &str) -> String {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, inside)) = rest.split_once("$(") {
        filled.push_str(before);
        if let Some((body, after)) = split_at_closing_parenthesis(inside)
            && let Some(value) = argument_macro(body, arguments)
        {
            filled.push_str(&value);
            rest = after;
        } else {
            filled.push_str("$(");
            rest = inside;
        }
    }
    filled + rest
}

/// Returns what `$(body)` stands for, or `None` if it does not refer to an argument.
fn argument_macro(body: &str, arguments: &str) -> Option<String> {
    let (selector, default) = split_optional(body, ':');
    let digits = selector.trim_end_matches(['?', '#', '+']);
    let suffix = &selector[digits.len()..];
    let number: usize = digits.parse().ok()?;

    let value = match select_arguments(arguments, number, suffix) {
        Some(selected) => selected,
        None => fill_arguments(default.unwrap_or(""), arguments),
    };
    let value = trim(&value);

    if suffix.ends_with('?') {
        let flag = if value.is_empty() { "0" } else { "1" };
        return Some(flag.to_owned());
    }
    Some(value.to_owned())
}

/// Returns the part of `arguments` that a number and its suffix select, if there is such a part.
fn select_arguments(arguments: &str, number: usize, suffix: &str) -> Option<String> {
    let mut items = arguments
        .split(',')
        .map(trim)
        .filter(|item| !item.is_empty());
    match (number, suffix) {
        (0, "#" | "+") => Some(items.count().to_string()),
        (0, _) => Some(arguments.to_owned()),
        (_, "#" | "+") => {
            let from_there_on = arguments.splitn(number, ',').nth(number - 1);
            from_there_on
                .filter(|rest| !rest.is_empty())
                .map(str::to_owned)
        }
        _ => items.nth(number - 1).map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_split_into_names_and_arguments() {
        assert_eq!(
            split_list("A, B ( x, $(Y) ) C"),
            [("A", ""), ("B", " x, $(Y) "), ("C", "")]
        );
    }

    #[test]
    fn arguments_are_filled_in_and_other_macros_left() {
        assert_eq!(
            fill_arguments("$(1) $(3:$(2)) $(3?) $(0#) [$(2+)] $(X_$(1))", " a, b"),
            "a b 0 2 [b] $(X_a)"
        );
    }
}
