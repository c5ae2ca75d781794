//! The conditions of `if` and `elif`.

use std::cmp::Ordering;

use super::branches::Truth;
use super::lines::{is_space, trim};
use super::statement::is_name;
use super::{Config, Expander, Unresolved};
use crate::htcondor::release::Release;

pub fn test(config: &Config, condition: &str) -> Truth {
    let mut expander = Expander::new(config);
    let expanded = expander.text(condition)?;
    let (negated, text) = match trim(&expanded).strip_prefix('!') {
        Some(rest) => (true, trim(rest)),
        None => (false, trim(&expanded)),
    };
    let (word, rest) = text
        .split_once(is_space)
        .map_or((text, ""), |(word, rest)| (word, trim(rest)));
    let holds = match word.to_ascii_lowercase().as_str() {
        "" if condition.contains('$') => false,
        "defined" => is_defined(&expander, rest)?,
        word if word.starts_with("version") && !rest.is_empty() => {
            compare_release(config, &text["version".len()..])?
        }
        _ => literal(text).ok_or_else(not_a_condition)?,
    };
    Ok(holds != negated)
}

fn not_a_condition() -> Unresolved {
    Unresolved::invalid(
        "a condition is a number, true, false, `defined NAME` or `version >= X.Y.Z`, and no more",
    )
}

fn literal(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "t" => Some(true),
        "false" | "no" | "f" => Some(false),
        number
            if number
                .trim_start_matches('-')
                .starts_with(|first: char| first.is_ascii_digit()) =>
        {
            number.parse::<f64>().ok().map(|number| number != 0.0)
        }
        _ => None,
    }
}

fn is_defined(expander: &Expander, what: &str) -> Truth {
    match what.split_once(' ') {
        Some((word, template)) if word.eq_ignore_ascii_case("use") => {
            Ok(expander.config.builtins.template(trim(template))?.is_some())
        }
        None if what.is_empty() => Ok(false),
        None if is_name(what) => Ok(expander
            .raw(what)?
            .map_or(literal(what).is_some(), |raw| !raw.is_empty())),
        _ => Err(not_a_condition()),
    }
}

fn compare_release(config: &Config, comparison: &str) -> Truth {
    let comparison = trim(comparison);
    let number = comparison.trim_start_matches(['!', '<', '=', '>']);
    let wanted: fn(Ordering) -> bool = match &comparison[..comparison.len() - number.len()] {
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        "=" | "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        _ => return Err(not_a_condition()),
    };
    let parts: Result<Vec<u32>, _> = trim(number)
        .trim_start_matches(['v', 'V'])
        .split('.')
        .map(str::parse)
        .collect();
    let (major, minor, patch) = match parts.as_deref() {
        Ok(&[major @ 6..=u32::MAX, minor]) => (major, minor, None),
        Ok(&[major @ 6..=u32::MAX, minor, patch, ..]) => (major, minor, Some(patch)),
        _ => return Err(not_a_condition()),
    };
    let ours = config.builtins.known_release()?;
    Ok(wanted(ours.cmp(&Release(
        major,
        minor,
        patch.unwrap_or(ours.2),
    ))))
}
