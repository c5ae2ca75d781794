//! The operators and functions of ClassAd expressions. `None` is a result that only HTCondor can
//! work out.

use std::cmp::Ordering;

use super::Value::{self, Bool, Error, Int, List, Real, Text, Undefined};

/// Evaluates `condition ? if_true : if_false`.
pub fn choose(condition: &Value, if_true: Value, if_false: Value) -> Value {
    match condition.as_bool() {
        Some(true) => if_true,
        Some(false) => if_false,
        None if *condition == Undefined => Undefined,
        None => Error,
    }
}

/// Applies `!`, `~`, `-` or `+` to one operand.
pub fn unary(symbol: &str, operand: Value) -> Option<Value> {
    match (symbol, operand) {
        ("!", operand) => Some(choose(&operand, Bool(false), Bool(true))),
        ("~", Int(number)) => Some(Int(!number)),
        ("~", Real(_)) => Some(Error),
        ("-", Int(number)) => Some(Int(number.wrapping_neg())),
        ("-", Real(number)) => Some(Real(-number)),
        (_, unchanged @ (Int(_) | Real(_) | Undefined | Error)) => Some(unchanged),
        _ => None,
    }
}

/// Applies an operator to two operands.
pub fn binary(symbol: &str, left: &Value, right: &Value) -> Option<Value> {
    if matches!(left, List(_)) || matches!(right, List(_)) {
        return None;
    }

    // These four can have a result even if an operand is undefined or an error.
    match symbol {
        "=?=" => return Some(Bool(left == right)),
        "=!=" => return Some(Bool(left != right)),
        "||" | "&&" => return Some(logical(symbol, left, right)),
        _ => {}
    }
    if *left == Error || *right == Error {
        return Some(Error);
    }
    if *left == Undefined || *right == Undefined {
        return Some(Undefined);
    }

    match symbol {
        "+" | "-" | "*" | "/" | "%" => arithmetic(symbol, left, right),
        "&" | "|" | "^" | "<<" | ">>" | ">>>" => bitwise(symbol, left, right),
        _ => Some(comparison(symbol, left, right)),
    }
}

/// Applies an operator on the bits of two integers.
fn bitwise(symbol: &str, left: &Value, right: &Value) -> Option<Value> {
    let (&Int(left), &Int(right)) = (left, right) else {
        return None;
    };
    match symbol {
        "&" => Some(Int(left & right)),
        "|" => Some(Int(left | right)),
        "^" => Some(Int(left ^ right)),
        "<<" => left.checked_shl(right.try_into().ok()?).map(Int),
        _ => None,
    }
}

/// Applies `||` or `&&`.
fn logical(symbol: &str, left: &Value, right: &Value) -> Value {
    // One true operand decides `||`, and one false operand decides `&&`.
    let deciding = symbol == "||";
    for operand in [left, right] {
        match operand.as_bool() {
            Some(flag) if flag == deciding => return Bool(deciding),
            None if *operand != Undefined => return Error,
            _ => {}
        }
    }

    if *left == Undefined || *right == Undefined {
        Undefined
    } else {
        Bool(!deciding)
    }
}

/// Applies `+`, `-`, `*`, `/` or `%`.
fn arithmetic(symbol: &str, left: &Value, right: &Value) -> Option<Value> {
    match (left, right) {
        (Text(_), _) | (_, Text(_)) => Some(Error),
        (Bool(_), _) | (_, Bool(_)) => None,
        (&Int(left), &Int(right)) => integer_arithmetic(symbol, left, right),
        _ => real_arithmetic(symbol, left, right),
    }
}

/// Calculates with two integers. Returns `None` on overflow.
fn integer_arithmetic(symbol: &str, left: i64, right: i64) -> Option<Value> {
    let result = match symbol {
        "/" | "%" if right == 0 => return Some(Error),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    };
    result.map(Int)
}

/// Calculates with two real numbers. Returns `None` for `%` and for a division by zero.
fn real_arithmetic(symbol: &str, left: &Value, right: &Value) -> Option<Value> {
    let left = left.as_real()?;
    let right = right.as_real()?;
    match symbol {
        "+" => Some(Real(left + right)),
        "-" => Some(Real(left - right)),
        "*" => Some(Real(left * right)),
        "/" if right != 0.0 => Some(Real(left / right)),
        _ => None,
    }
}

/// Applies `==`, `!=`, `<`, `<=`, `>` or `>=`.
fn comparison(symbol: &str, left: &Value, right: &Value) -> Value {
    let Some(order) = order_of(left, right) else {
        return Error;
    };
    Bool(match symbol {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    })
}

/// Orders two numbers, or two strings without regard to case.
fn order_of(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Text(left), Text(right)) => {
            Some(left.to_ascii_lowercase().cmp(&right.to_ascii_lowercase()))
        }
        (Int(left), Int(right)) => Some(left.cmp(right)),
        _ => left.as_real()?.partial_cmp(&right.as_real()?),
    }
}

/// Calls a built-in function, whose name is given in lower case.
pub fn call(function: &str, arguments: &[Value]) -> Option<Value> {
    match (function, arguments) {
        ("ifthenelse", [condition, if_true, if_false]) => {
            Some(choose(condition, if_true.clone(), if_false.clone()))
        }
        ("min", [List(items)]) => min_or_max(items, f64::min),
        ("max", [List(items)]) => min_or_max(items, f64::max),
        ("int", [number]) => number.as_int().map(Int),
        ("real", [number]) => number.as_real().map(Real),
        ("floor", [number]) => number.as_real().map(|number| Int(number.floor() as i64)),
        ("ceiling", [number]) => number.as_real().map(|number| Int(number.ceil() as i64)),
        ("size", [Text(text)]) => i64::try_from(text.len()).ok().map(Int),
        ("tolower", [Text(text)]) => Some(Text(text.to_ascii_lowercase())),
        ("toupper", [Text(text)]) => Some(Text(text.to_ascii_uppercase())),
        ("isundefined", [value]) => Some(Bool(*value == Undefined)),
        ("strcat", parts) => concatenate(parts),
        _ => None,
    }
}

/// Picks the smallest or the largest of some numbers. It is an integer only if all of them are.
fn min_or_max(items: &[Value], pick: fn(f64, f64) -> f64) -> Option<Value> {
    let mut numbers = Vec::new();
    for item in items {
        match *item {
            Int(number) => numbers.push(number as f64),
            Real(number) => numbers.push(number),
            _ => return None,
        }
    }

    let picked = numbers.into_iter().reduce(pick)?;
    if items.iter().all(|item| matches!(item, Int(_))) {
        Some(Int(picked as i64))
    } else {
        Some(Real(picked))
    }
}

/// Joins strings and integers into one string. Returns `None` if a part is of another type.
fn concatenate(parts: &[Value]) -> Option<Value> {
    let mut joined = String::new();
    for part in parts {
        match part {
            Text(text) => joined.push_str(text),
            Int(number) => joined.push_str(&number.to_string()),
            _ => return None,
        }
    }
    Some(Text(joined))
}
