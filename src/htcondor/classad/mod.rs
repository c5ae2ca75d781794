//! The ClassAd expression language: all of its syntax, and as much of its meaning as numbers and
//! booleans in a config use.
//!
//! A result beyond that part is [`EvalError::Unsupported`], never a guess.

mod operators;
mod parser;
mod syntax_error;
mod tokens;

pub use syntax_error::SyntaxError;

use crate::htcondor::release::Release;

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
    Syntax(SyntaxError),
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

/// Evaluates an expression against an empty ad, as `release` does for a knob.
pub fn evaluate_in(release: Release, text: &str) -> Result<Value, EvalError> {
    parser::evaluate(text, release, &|_| None)?.ok_or(EvalError::Unsupported)
}

/// Evaluates an expression against an empty ad, as the newest release does.
pub fn evaluate(text: &str) -> Result<Value, EvalError> {
    evaluate_in(Release::NEWEST_KNOWN, text)
}

/// Evaluates an expression against an ad. `attribute` gives the value for a name in lower case.
pub fn evaluate_with(text: &str, attribute: AttributeLookup) -> Result<Value, EvalError> {
    parser::evaluate(text, Release::NEWEST_KNOWN, attribute)?.ok_or(EvalError::Unsupported)
}

/// Checks that `release` can parse an expression. Only one that nests too deeply is unsupported.
pub fn check_syntax(release: Release, text: &str) -> Result<(), EvalError> {
    parser::evaluate(text, release, &|_| None).map(drop)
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
            ("'true'", Value::Undefined),
            ("site.limit", Value::Undefined),
            ("10 ^ 3 /* not a power */ // nine", Value::Int(9)),
            ("1/0", Value::Error),
        ] {
            assert_eq!(evaluate(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn tells_syntax_errors_from_unsupported_expressions() {
        for text in [
            "10K", "10 M", "5 # note", "5;", "1?2", "", "(1", "0x10", "5.", "10,000", "10 000",
            "10'000", "[5]", "False.", "time() +", "1 + 01",
        ] {
            assert!(
                matches!(evaluate(text), Err(EvalError::Syntax(_))),
                "{text}"
            );
        }
        for text in [
            "1 >>> 4",
            "time()",
            "[a = 1].a",
            "x ?: 1",
            &"(".repeat(10_000),
        ] {
            assert_eq!(evaluate(text), Err(EvalError::Unsupported), "{text}");
        }
    }

    #[test]
    fn the_syntax_follows_the_release() {
        let old = Release(23, 0, 10);
        assert_eq!(evaluate_in(old, "50M"), Ok(Value::Real(52_428_800.0)));
        assert!(check_syntax(old, "50MB").is_err());
        assert!(check_syntax(Release(23, 9, 6), "50M").is_err());

        assert_eq!(check_syntax(Release(23, 9, 6), "a ?: !b"), Ok(()));
        assert!(check_syntax(Release(23, 10, 1), "a ?: !b").is_err());
    }

    #[test]
    fn a_syntax_error_says_what_is_wrong_and_where() {
        for (text, expected) in [
            (
                r#"ifThenElse(a, "x", ifThenElse(b, "y", "z")"#,
                r#"a `)` is missing for the `(` in `(a, "x", ifThenElse(b, "...`"#,
            ),
            ("(a || b))", "nothing can follow `(a || b)`, but `)` does"),
            ("a && || b", "a value is missing between `a &&` and `|| b`"),
            ("a == \"é", "the quote in `\"é` is never closed"),
            (
                "JobStatus = 2",
                "`JobStatus` is followed by `=`, but a comparison needs `==`",
            ),
        ] {
            let Err(EvalError::Syntax(error)) = evaluate(text) else {
                panic!("{text}");
            };
            assert_eq!(error.describe(text), expected);
        }
    }
}
