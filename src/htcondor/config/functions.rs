//! `$INT(...)` and the other functions of a config.

use super::lines::trim;
use super::macros::Macro;
use super::printf::{self, Argument};
use super::{Expander, Unresolved, path_parts};
use crate::htcondor::classad;
use crate::htcondor::classad::{Failure, Value};
use crate::os::text;

type Outcome<T = String> = Result<T, Unresolved>;

pub fn call(expander: &mut Expander, found: &Macro) -> Outcome {
    let written = || text::excerpt(&format!("${}({})", found.function, found.body));
    let beyond_us = || Unresolved::unknown(format!("only HTCondor can evaluate {}", written()));
    let (first, rest) = found
        .body
        .split_once(',')
        .map_or((found.body, None), |(first, rest)| (first, Some(rest)));
    // An inner macro would have cut this one short at its own closing parenthesis.
    if found.function != "ENV" && found.body.contains('$') {
        return Err(beyond_us());
    }
    let result = match found.function {
        "ENV" => {
            let (name, default) = found.name_and_default();
            Some(
                expander
                    .config
                    .builtins
                    .variable(name)
                    .or(default)
                    .unwrap_or("UNDEFINED")
                    .to_owned(),
            )
        }
        "RANDOM_CHOICE" | "RANDOM_INTEGER" => {
            return Err(Unresolved::unknown(format!(
                "each process draws its own {}",
                written()
            )));
        }
        "CHOICE" => Some(choice(expander, first, rest.unwrap_or(""))?),
        "SUBSTR" => substring(expander, first, rest.unwrap_or(""))?,
        "INT" => printf::format(
            rest.unwrap_or("%d"),
            Argument::Int(integer(expander, first)?),
        ),
        "REAL" => real(expander, first, rest)?,
        "STRING" => string(expander, first)?
            .and_then(|text| printf::format(rest.unwrap_or("%s"), Argument::Text(&text))),
        "EVAL" => match classad::evaluate(&operand(expander, found.body)?) {
            Ok(Value::Text(text)) => Some(text),
            Ok(Value::Int(number)) => Some(number.to_string()),
            Ok(Value::Bool(truth)) => Some(truth.to_string()),
            _ => None,
        },
        "BASENAME" if rest.is_none() => path_parts::pick("nx", &operand(expander, found.body)?),
        "DIRNAME" => path_parts::pick("p", &operand(expander, found.body)?),
        _ if found.takes_path_apart() => {
            path_parts::pick(&found.function[1..], &operand(expander, found.body)?)
        }
        _ => None,
    };
    result.ok_or_else(beyond_us)
}

/// An argument is the name of a macro if there is such a macro, and otherwise stands for itself.
fn operand(expander: &mut Expander, argument: &str) -> Outcome {
    Ok(expander
        .lookup(argument)?
        .unwrap_or_else(|| argument.to_owned()))
}

fn number(expander: &mut Expander, argument: &str) -> Outcome<Value> {
    let expression = operand(expander, argument)?;
    match trim(&expression)
        .parse()
        .map(Value::Int)
        .or_else(|_| classad::evaluate(&expression))
    {
        Ok(value) if value.real().is_some() => Ok(value),
        Err(Failure::Unsupported) => Err(Unresolved::unknown(format!(
            "only HTCondor can evaluate {}",
            text::excerpt(&expression)
        ))),
        _ => Err(Unresolved::invalid(format!(
            "\"{}\" is not a number",
            text::excerpt(&expression)
        ))),
    }
}

fn integer(expander: &mut Expander, argument: &str) -> Outcome<i64> {
    Ok(number(expander, argument)?.int().unwrap_or_default())
}

fn real(expander: &mut Expander, argument: &str, format: Option<&str>) -> Outcome<Option<String>> {
    let value = number(expander, argument)?.real().unwrap_or_default();
    Ok(match format {
        None => printf::sixteen_digits(value),
        Some(format) => printf::format(format, Argument::Real(value)).map(|text| {
            if text.contains('.') {
                text
            } else {
                text + ".0"
            }
        }),
    })
}

fn string(expander: &mut Expander, argument: &str) -> Outcome<Option<String>> {
    let expression = operand(expander, argument)?;
    Ok(match classad::evaluate(&expression) {
        Ok(Value::Text(text)) => Some(text),
        Err(Failure::Unsupported) => None,
        _ => Some(expression),
    })
}

fn choice(expander: &mut Expander, index: &str, items: &str) -> Outcome {
    let index = integer(expander, trim(index))?;
    let list = if items.contains(',') {
        Some(items.to_owned())
    } else {
        expander.lookup(trim(items))?
    };
    let chosen = usize::try_from(index)
        .ok()
        .zip(list.as_ref())
        .and_then(|(index, list)| list.split(',').nth(index));
    chosen
        .map(|item| trim(item).to_owned())
        .ok_or_else(|| Unresolved::invalid(format!("$CHOICE has no item {index}")))
}

/// Negative positions count from the end.
fn substring(expander: &mut Expander, name: &str, positions: &str) -> Outcome<Option<String>> {
    let (start, length) = positions
        .split_once(',')
        .map_or((positions, None), |(start, length)| (start, Some(length)));
    let (start, length) = (
        integer(expander, start)?,
        length.map(|length| integer(expander, length)).transpose()?,
    );
    let value = expander.lookup(name)?.unwrap_or_default();
    let within = |position: i64, size: usize| {
        let size = size as i64;
        (if position < 0 {
            size.saturating_add(position)
        } else {
            position
        })
        .clamp(0, size) as usize
    };
    let tail = value.get(within(start, value.len())..);
    Ok(tail
        .and_then(|tail| tail.get(..length.map_or(tail.len(), |length| within(length, tail.len()))))
        .map(str::to_owned))
}
