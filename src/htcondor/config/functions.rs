//! `$INT(...)` and the other functions of the config language.

use super::lines::{split_optional, trim};
use super::macros::Macro;
use super::printf::{self, Argument};
use super::{Unresolved, path_parts};
use crate::htcondor::classad;
use crate::htcondor::classad::{EvalError, Value};
use crate::os::text;

/// What a function can look up about the names in its arguments.
pub trait Lookup {
    /// Returns the expanded value of a macro, or `None` if nothing defines it.
    fn macro_value(&mut self, name: &str) -> Result<Option<String>, Unresolved>;

    fn environment_variable(&self, name: &str) -> Option<&str>;
}

/// Evaluates one call of a function.
pub fn call(found: &Macro, lookup: &mut impl Lookup) -> Result<String, Unresolved> {
    match evaluate(found, lookup)? {
        Some(result) => Ok(result),
        None => Err(only_htcondor_can_evaluate(&found.to_string())),
    }
}

/// Evaluates one call of a function, or returns `None` if only HTCondor can.
fn evaluate(found: &Macro, lookup: &mut impl Lookup) -> Result<Option<String>, Unresolved> {
    if found.function == "ENV" {
        let (name, default) = found.name_and_default();
        let value = lookup.environment_variable(name).or(default);
        return Ok(Some(value.unwrap_or("UNDEFINED").to_owned()));
    }
    // An inner macro would have cut this one short at its own closing parenthesis.
    if found.body.contains('$') {
        return Ok(None);
    }

    let (first, rest) = split_optional(found.body, ',');
    match found.function {
        "RANDOM_CHOICE" | "RANDOM_INTEGER" => {
            let call = text::excerpt(&found.to_string());
            let reason = format!("{call} gives each process a different value");
            Err(Unresolved::unknown(reason))
        }
        "CHOICE" => choice(lookup, first, rest.unwrap_or("")).map(Some),
        "SUBSTR" => substring(lookup, first, rest.unwrap_or("")),
        "INT" => format_integer(lookup, first, rest.unwrap_or("%d")),
        "REAL" => format_real(lookup, first, rest),
        "STRING" => format_string(lookup, first, rest.unwrap_or("%s")),
        "EVAL" => evaluate_expression(lookup, found.body),
        "BASENAME" if rest.is_none() => parts_of_path(lookup, found.body, "nx"),
        "DIRNAME" => parts_of_path(lookup, found.body, "p"),
        _ => match found.path_letters() {
            Some(letters) => parts_of_path(lookup, found.body, letters),
            None => Ok(None),
        },
    }
}

fn only_htcondor_can_evaluate(expression: &str) -> Unresolved {
    let expression = text::excerpt(expression);
    Unresolved::unknown(format!("only HTCondor can evaluate {expression}"))
}

/// Returns the value of the macro that `argument` names. Without such a macro, the argument stands
/// for itself.
fn text_argument(lookup: &mut impl Lookup, argument: &str) -> Result<String, Unresolved> {
    let value = lookup.macro_value(argument)?;
    Ok(value.unwrap_or_else(|| argument.to_owned()))
}

/// Evaluates an argument that must give a number or a boolean.
fn number_argument(lookup: &mut impl Lookup, argument: &str) -> Result<Value, Unresolved> {
    let expression = text_argument(lookup, argument)?;
    if let Ok(number) = trim(&expression).parse() {
        return Ok(Value::Int(number));
    }

    match classad::evaluate(&expression) {
        Ok(value) if value.as_real().is_some() => Ok(value),
        Err(EvalError::Unsupported) => Err(only_htcondor_can_evaluate(&expression)),
        _ => {
            let reason = format!("\"{}\" is not a number", text::excerpt(&expression));
            Err(Unresolved::invalid(reason))
        }
    }
}

fn integer_argument(lookup: &mut impl Lookup, argument: &str) -> Result<i64, Unresolved> {
    let number = number_argument(lookup, argument)?;
    Ok(number.as_int().unwrap_or_default())
}

/// Evaluates `$INT(argument, format)`.
fn format_integer(
    lookup: &mut impl Lookup,
    argument: &str,
    format: &str,
) -> Result<Option<String>, Unresolved> {
    let number = integer_argument(lookup, argument)?;
    Ok(printf::format(format, Argument::Int(number)))
}

/// Evaluates `$REAL(argument)` or `$REAL(argument, format)`.
fn format_real(
    lookup: &mut impl Lookup,
    argument: &str,
    format: Option<&str>,
) -> Result<Option<String>, Unresolved> {
    let number = number_argument(lookup, argument)?;
    let number = number.as_real().unwrap_or_default();
    let Some(format) = format else {
        return Ok(printf::sixteen_digits(number));
    };

    let Some(mut text) = printf::format(format, Argument::Real(number)) else {
        return Ok(None);
    };
    if !text.contains('.') {
        text.push_str(".0");
    }
    Ok(Some(text))
}

/// Evaluates `$STRING(argument, format)`. An expression that does not give a string stays as it is.
fn format_string(
    lookup: &mut impl Lookup,
    argument: &str,
    format: &str,
) -> Result<Option<String>, Unresolved> {
    let expression = text_argument(lookup, argument)?;
    let text = match classad::evaluate(&expression) {
        Ok(Value::Text(text)) => text,
        Err(EvalError::Unsupported) => return Ok(None),
        _ => expression,
    };
    Ok(printf::format(format, Argument::Text(&text)))
}

/// Evaluates `$EVAL(argument)`.
fn evaluate_expression(
    lookup: &mut impl Lookup,
    argument: &str,
) -> Result<Option<String>, Unresolved> {
    let expression = text_argument(lookup, argument)?;
    Ok(match classad::evaluate(&expression) {
        Ok(Value::Text(text)) => Some(text),
        Ok(Value::Int(number)) => Some(number.to_string()),
        Ok(Value::Bool(flag)) => Some(flag.to_string()),
        _ => None,
    })
}

/// Evaluates `$F` with the given option letters.
fn parts_of_path(
    lookup: &mut impl Lookup,
    argument: &str,
    letters: &str,
) -> Result<Option<String>, Unresolved> {
    let path = text_argument(lookup, argument)?;
    Ok(path_parts::select(letters, &path))
}

/// Evaluates `$CHOICE(index, items)`. `items` is a list, or the name of a macro that holds one.
fn choice(lookup: &mut impl Lookup, index: &str, items: &str) -> Result<String, Unresolved> {
    let index = integer_argument(lookup, trim(index))?;
    let list = if items.contains(',') {
        Some(items.to_owned())
    } else {
        lookup.macro_value(trim(items))?
    };

    if let Some(list) = list
        && let Ok(position) = usize::try_from(index)
        && let Some(item) = list.split(',').nth(position)
    {
        return Ok(trim(item).to_owned());
    }
    Err(Unresolved::invalid(format!("$CHOICE has no item {index}")))
}

/// Evaluates `$SUBSTR(name, start)` or `$SUBSTR(name, start, length)`. Returns `None` if that would
/// cut a character in two.
fn substring(
    lookup: &mut impl Lookup,
    name: &str,
    start_and_length: &str,
) -> Result<Option<String>, Unresolved> {
    let (start, length) = split_optional(start_and_length, ',');
    let start = integer_argument(lookup, start)?;
    let length = match length {
        Some(length) => Some(integer_argument(lookup, length)?),
        None => None,
    };
    let value = lookup.macro_value(name)?.unwrap_or_default();

    let Some(tail) = value.get(offset_in(&value, start)..) else {
        return Ok(None);
    };
    let end = length.map_or(tail.len(), |length| offset_in(tail, length));
    Ok(tail.get(..end).map(str::to_owned))
}

/// Turns a position into a byte offset within `text`. A negative position counts from the end.
fn offset_in(text: &str, position: i64) -> usize {
    let distance = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX);
    if position < 0 {
        text.len().saturating_sub(distance)
    } else {
        distance.min(text.len())
    }
}
