//! Evaluating the conditions of `if` and `elif`.

use std::cmp::Ordering;

use super::branches::Truth;
use super::lines::{is_space, trim};
use super::statement::is_name;
use super::{Config, Expander, Unresolved};
use crate::htcondor::release::Release;

/// HTCondor does not take a number with a lower first part for a version.
const MIN_MAJOR_VERSION: u32 = 6;

/// Evaluates a condition against what `config` holds so far.
pub fn evaluate(config: &Config, condition: &str) -> Truth {
    let expanded = Expander::new(config).expand(condition)?;
    let expanded = trim(&expanded);
    let is_negated = expanded.starts_with('!');
    let text = trim(expanded.strip_prefix('!').unwrap_or(expanded));

    let (first_word, rest) = text.split_once(is_space).unwrap_or((text, ""));
    let rest = trim(rest);
    let is_met = match first_word.to_ascii_lowercase().as_str() {
        // A macro that expands to nothing is false, but a missing condition is an error.
        "" if condition.contains('$') => false,
        "defined" => is_defined(config, rest)?,
        word if word.starts_with("version") && !rest.is_empty() => {
            compare_version(config, &text["version".len()..])?
        }
        _ => parse_literal(text).ok_or_else(not_a_condition)?,
    };
    Ok(if is_negated { !is_met } else { is_met })
}

fn not_a_condition() -> Unresolved {
    Unresolved::invalid(
        "a condition can only be a number, true, false, `defined NAME` or `version >= X.Y.Z`",
    )
}

/// Parses a word for true or false, or a number, which is true unless it is zero.
fn parse_literal(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "t" => return Some(true),
        "false" | "no" | "f" => return Some(false),
        _ => {}
    }

    // Rust would also parse `inf`, `nan` and `.5`.
    let unsigned = text.trim_start_matches('-');
    if !unsigned.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    let number: f64 = text.parse().ok()?;
    Some(number != 0.0)
}

/// Evaluates `defined NAME` or `defined use CATEGORY:Template`, given the text after `defined`.
fn is_defined(config: &Config, operand: &str) -> Truth {
    if operand.is_empty() {
        return Ok(false);
    }
    if let Some((word, template)) = operand.split_once(' ')
        && word.eq_ignore_ascii_case("use")
    {
        return Ok(config.builtins.template(trim(template))?.is_some());
    }
    if !is_name(operand) {
        return Err(not_a_condition());
    }

    match Expander::new(config).raw(operand)? {
        Some(raw) => Ok(!raw.is_empty()),
        None => Ok(parse_literal(operand).is_some()),
    }
}

/// Evaluates a comparison such as `>= 24.0` against the config's release.
fn compare_version(config: &Config, comparison: &str) -> Truth {
    let comparison = trim(comparison);
    let version = comparison.trim_start_matches(['!', '<', '=', '>']);
    let operator = &comparison[..comparison.len() - version.len()];
    let is_met: fn(Ordering) -> bool = match operator {
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        "=" | "==" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        _ => return Err(not_a_condition()),
    };

    let parts: Result<Vec<u32>, _> = trim(version)
        .trim_start_matches(['v', 'V'])
        .split('.')
        .map(str::parse)
        .collect();
    let Ok(&[major, minor, ref further @ ..]) = parts.as_deref() else {
        return Err(not_a_condition());
    };
    if major < MIN_MAJOR_VERSION {
        return Err(not_a_condition());
    }

    // A version without a third part is equal to every release of its series.
    let release = config.builtins.known_release()?;
    let Release(_, _, own_patch) = release;
    let patch = further.first().copied().unwrap_or(own_patch);
    Ok(is_met(release.cmp(&Release(major, minor, patch))))
}
