use std::cmp::Ordering;

use super::Failure;
use super::Value::{self, Bool, Error, Int, List, Real, Text, Undefined};

pub fn choose(condition: &Value, if_true: Value, if_false: Value) -> Value {
    match condition.truth() {
        Some(true) => if_true,
        Some(false) => if_false,
        None if *condition == Undefined => Undefined,
        None => Error,
    }
}

pub fn unary(symbol: &str, operand: Value) -> Result<Value, Failure> {
    Ok(match (symbol, operand) {
        ("!", operand) => choose(&operand, Bool(false), Bool(true)),
        ("-", Int(number)) => Int(number.wrapping_neg()),
        ("-", Real(number)) => Real(-number),
        (_, same @ (Int(_) | Real(_) | Undefined | Error)) => same,
        _ => return Err(Failure::Unsupported),
    })
}

pub fn binary(symbol: &str, left: &Value, right: &Value) -> Result<Value, Failure> {
    Ok(match (symbol, left, right) {
        (_, List(_), _) | (_, _, List(_)) => return Err(Failure::Unsupported),
        ("=?=", ..) => Bool(left == right),
        ("=!=", ..) => Bool(left != right),
        ("||", ..) => logic(true, left, right),
        ("&&", ..) => logic(false, left, right),
        (_, Error, _) | (_, _, Error) => Error,
        (_, Undefined, _) | (_, _, Undefined) => Undefined,
        ("+" | "-" | "*" | "/" | "%", ..) => arithmetic(symbol, left, right)?,
        _ => order(left, right).map_or(Error, |order| Bool(holds(symbol, order))),
    })
}

/// `deciding` is the truth that settles the result on its own.
fn logic(deciding: bool, left: &Value, right: &Value) -> Value {
    for operand in [left, right] {
        match operand.truth() {
            Some(truth) if truth == deciding => return Bool(deciding),
            None if *operand != Undefined => return Error,
            _ => {}
        }
    }
    if [left, right].contains(&&Undefined) {
        Undefined
    } else {
        Bool(!deciding)
    }
}

fn arithmetic(symbol: &str, left: &Value, right: &Value) -> Result<Value, Failure> {
    match (left, right) {
        (Text(_), _) | (_, Text(_)) => Ok(Error),
        (Int(_), Int(0)) if matches!(symbol, "/" | "%") => Ok(Error),
        (&Int(a), &Int(b)) => match symbol {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_div(b),
            _ => a.checked_rem(b),
        }
        .map(Int)
        .ok_or(Failure::Unsupported),
        (Bool(_), _) | (_, Bool(_)) => Err(Failure::Unsupported),
        _ => match (symbol, left.real().zip(right.real())) {
            ("+", Some((a, b))) => Ok(Real(a + b)),
            ("-", Some((a, b))) => Ok(Real(a - b)),
            ("*", Some((a, b))) => Ok(Real(a * b)),
            ("/", Some((a, b))) if b != 0.0 => Ok(Real(a / b)),
            _ => Err(Failure::Unsupported),
        },
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Text(a), Text(b)) => Some(a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())),
        (Int(a), Int(b)) => Some(a.cmp(b)),
        _ => left.real()?.partial_cmp(&right.real()?),
    }
}

fn holds(comparison: &str, order: Ordering) -> bool {
    match comparison {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    }
}

pub fn call(function: &str, arguments: Vec<Value>) -> Result<Value, Failure> {
    let value = match (function, arguments.as_slice()) {
        ("ifthenelse", [condition, if_true, if_false]) => {
            Some(choose(condition, if_true.clone(), if_false.clone()))
        }
        ("min", [List(items)]) => extreme(items, f64::min),
        ("max", [List(items)]) => extreme(items, f64::max),
        ("int", [number]) => number.int().map(Int),
        ("real", [number]) => number.real().map(Real),
        ("floor", [number]) => number.real().map(|number| Int(number.floor() as i64)),
        ("ceiling", [number]) => number.real().map(|number| Int(number.ceil() as i64)),
        ("size", [Text(text)]) => Some(Int(text.len() as i64)),
        ("tolower", [Text(text)]) => Some(Text(text.to_ascii_lowercase())),
        ("toupper", [Text(text)]) => Some(Text(text.to_ascii_uppercase())),
        ("isundefined", [value]) => Some(Bool(*value == Undefined)),
        ("strcat", parts) => parts
            .iter()
            .map(plain_text)
            .collect::<Option<String>>()
            .map(Text),
        _ => None,
    };
    value.ok_or(Failure::Unsupported)
}

fn extreme(items: &[Value], pick: fn(f64, f64) -> f64) -> Option<Value> {
    let numbers: Vec<f64> = items
        .iter()
        .map(|item| item.real().filter(|_| !matches!(item, Bool(_))))
        .collect::<Option<_>>()?;
    let best = numbers.into_iter().reduce(pick)?;
    Some(if items.iter().all(|item| matches!(item, Int(_))) {
        Int(best as i64)
    } else {
        Real(best)
    })
}

fn plain_text(value: &Value) -> Option<String> {
    match value {
        Text(text) => Some(text.clone()),
        Int(number) => Some(number.to_string()),
        _ => None,
    }
}
