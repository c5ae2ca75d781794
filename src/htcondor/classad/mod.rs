//! The part of the ClassAd expression language that numbers and booleans in a config use.
//!
//! Anything beyond that part is [`EvalError::Unsupported`], never a guess.

mod operators;
mod parser;
mod tokens;

/// The result of a ClassAd expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Real(f64),
    Text(String),
    List(Vec<Value>),
    Undefined,
    /// ClassAd's own error value, which `1/0` gives.
    Error,
}

/// Finds the value of an attribute, or `None` if it is undefined.
pub type AttributeLookup<'a> = &'a dyn Fn(&str) -> Option<Value>;

/// Why an expression has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvalError {
    /// HTCondor cannot parse the expression either.
    Syntax,
    /// The expression may be valid, but only HTCondor can evaluate it.
    Unsupported,
}

impl Value {
    /// Converts a number or a boolean to a real number.
    pub fn as_real(&self) -> Option<f64> {
        match *self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(number) => Some(number as f64),
            Self::Real(number) => Some(number),
            _ => None,
        }
    }

    /// Converts a number or a boolean to an integer, cutting off any fraction.
    pub fn as_int(&self) -> Option<i64> {
        match *self {
            Self::Int(number) => Some(number),
            _ => self.as_real().map(|number| number as i64),
        }
    }

    /// Converts a number or a boolean to a boolean. Only zero is false.
    pub fn as_bool(&self) -> Option<bool> {
        self.as_real().map(|number| number != 0.0)
    }
}

/// Evaluates an expression against an empty ad, as HTCondor does for a knob.
pub fn evaluate(text: &str) -> Result<Value, EvalError> {
    evaluate_with(text, &|_| None)
}

/// Evaluates an expression against an ad. `attribute` gives the value for a name in lower case.
pub fn evaluate_with(text: &str, attribute: AttributeLookup) -> Result<Value, EvalError> {
    parser::evaluate(tokens::split(text)?, attribute)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluates_what_configs_use() {
        for (text, expected) in [
            ("MIN({24102, 10000})", Value::Int(10_000)),
            ("20 * 1024 * 1024 + 7/2", Value::Int(20_971_523)),
            ("ifThenElse(2 > 1 && !false, 1e3, 0)", Value::Real(1000.0)),
            ("false && nosuch", Value::Bool(false)),
            (r#""a" == "A" ? ceiling(1.2) : 0"#, Value::Int(2)),
            ("yes", Value::Undefined),
            ("1/0", Value::Error),
        ] {
            assert_eq!(evaluate(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn tells_syntax_errors_from_unsupported_expressions() {
        for text in [
            "10K", "10 M", "5 # note", "5;", "1?2", "", "(1", "0x10", "5.",
        ] {
            assert_eq!(evaluate(text), Err(EvalError::Syntax), "{text}");
        }
        for text in ["1 << 4", "time()", "a.b", "x ?: 1", &"(".repeat(10_000)] {
            assert_eq!(evaluate(text), Err(EvalError::Unsupported), "{text}");
        }
    }
}
