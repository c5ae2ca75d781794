//! What a knob's value means to a daemon, and which values a profile may give it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::log_limit::LogLimit;
use super::{Knob, TakesEffect};
use crate::htcondor::classad::{EvalError, Value};
use crate::htcondor::{classad, knob};

/// The type of a knob's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueKind {
    Bool,
    /// A boolean for which any word that starts with `t` or `f` is valid too.
    LooseBool,
    /// A 32-bit integer.
    Int,
    /// A 64-bit integer.
    Long,
    Real,
    /// A log's size or age, with a unit.
    Size,
    /// A number, or `LOW to HIGH`.
    Range,
    File,
    #[serde(rename = "folder")]
    Directory,
    Text,
}

impl ValueKind {
    pub fn is_path(self) -> bool {
        matches!(self, Self::File | Self::Directory)
    }

    /// Says whether an empty value unsets the knob. For the other kinds it brings back the default.
    pub fn can_be_unset(self) -> bool {
        self.is_path() || matches!(self, Self::Text | Self::Range)
    }

    /// Names the values of this kind, in words.
    fn describe(self) -> &'static str {
        match self {
            Self::Bool | Self::LooseBool => "true or false",
            Self::Int | Self::Long => "a whole number",
            Self::Real => "a number",
            Self::Size => "a size or an age, such as 100 Mb or 1 Day",
            Self::Range => "a number, or a range such as 2.0 to 2.5",
            Self::File => "the absolute path of a file",
            Self::Directory => "the absolute path of a directory",
            Self::Text => "text",
        }
    }
}

/// A valid value, as a daemon understands it.
#[derive(Clone, Debug, PartialEq)]
pub enum TypedValue {
    Flag(bool),
    Number(f64),
    Text(String),
}

/// Whether a daemon accepts a value for a knob.
#[derive(Clone, Debug, PartialEq)]
pub enum Validity {
    Valid(TypedValue),
    /// The process that reads the value exits. The text follows the value in a sentence, as "is
    /// below the minimum of 1" does.
    Fatal(String),
    /// The value is an expression that only HTCondor can evaluate.
    Unknown,
}

impl Knob {
    /// Works out how a daemon reads the expanded value `text`.
    pub fn validate(&self, text: &str) -> Validity {
        let text = text.trim_ascii();
        let valid_text = || Validity::Valid(TypedValue::Text(text.to_owned()));
        match self.kind {
            ValueKind::File | ValueKind::Directory | ValueKind::Text => valid_text(),
            ValueKind::Size => match LogLimit::parse(text) {
                Some(LogLimit::Age) if self.name == knob::MAX_DEFAULT_LOG => {
                    Validity::Fatal("is an age, not a size".to_owned())
                }
                Some(_) => valid_text(),
                None => Validity::Fatal(self.wrong_type()),
            },
            ValueKind::Range if is_range(text) => valid_text(),
            ValueKind::Range => Validity::Fatal(self.wrong_type()),
            ValueKind::LooseBool if text.starts_with(['t', 'T']) => {
                Validity::Valid(TypedValue::Flag(true))
            }
            ValueKind::LooseBool if text.starts_with(['f', 'F']) => {
                Validity::Valid(TypedValue::Flag(false))
            }
            ValueKind::Bool
            | ValueKind::LooseBool
            | ValueKind::Int
            | ValueKind::Long
            | ValueKind::Real => self.validate_expression(text),
        }
    }

    /// Validates a boolean or a number, which may be written as a ClassAd expression.
    fn validate_expression(&self, text: &str) -> Validity {
        let evaluated = match text.parse() {
            Ok(number) => Ok(Value::Int(number)),
            Err(_) => classad::evaluate(text),
        };
        let value = match evaluated {
            Ok(value) => value,
            Err(EvalError::Syntax) => return Validity::Fatal(self.wrong_type()),
            Err(EvalError::Unsupported) => return Validity::Unknown,
        };

        let typed = match self.kind {
            ValueKind::Bool | ValueKind::LooseBool => value.as_bool().map(TypedValue::Flag),
            ValueKind::Real => value.as_real().map(TypedValue::Number),
            _ => value
                .as_int()
                .map(|number| TypedValue::Number(number as f64)),
        };
        match typed {
            Some(TypedValue::Number(number)) => self.validate_number(number),
            Some(flag) => Validity::Valid(flag),
            None => Validity::Fatal(self.wrong_type()),
        }
    }

    /// Checks `number` against the knob's bounds, or else against those of its type.
    fn validate_number(&self, number: f64) -> Validity {
        let type_bounds = if self.kind == ValueKind::Int {
            f64::from(i32::MIN)..=f64::from(i32::MAX)
        } else {
            f64::MIN..=f64::MAX
        };
        let min = self.min.unwrap_or(*type_bounds.start());
        let max = self.max.unwrap_or(*type_bounds.end());

        if number < min {
            Validity::Fatal(format!("is below the minimum of {min}"))
        } else if number > max {
            Validity::Fatal(format!("is above the maximum of {max}"))
        } else {
            Validity::Valid(TypedValue::Number(number))
        }
    }

    /// Says what is wrong with a value of the wrong type, as in "is not true or false".
    fn wrong_type(&self) -> String {
        format!("is not {}", self.describe_values())
    }

    /// Describes the values that the knob takes, as in "a whole number of seconds from 1 up".
    pub fn describe_values(&self) -> String {
        let unit = match &self.unit {
            Some(unit) => format!(" of {unit}"),
            None => String::new(),
        };
        let bounds = match (self.sane_min.or(self.min), self.max) {
            (Some(min), Some(max)) => format!(" from {min} to {max}"),
            (Some(min), None) => format!(" from {min} up"),
            (None, Some(max)) => format!(" up to {max}"),
            (None, None) => String::new(),
        };
        format!("{}{unit}{bounds}", self.kind.describe())
    }

    /// Checks a value from a profile, where expressions are not allowed, and returns the text to
    /// write for it. An error follows the value in a sentence.
    pub fn check_literal(&self, text: &str) -> Result<String, String> {
        let Some(literal) = self.normalize_literal(text) else {
            return Err(self.wrong_type());
        };

        let validity = self.validate(&literal);
        if let Validity::Fatal(problem) = validity {
            return Err(problem);
        }
        if let Validity::Valid(TypedValue::Number(number)) = validity
            && let Some(min) = self.sane_min
            && number < min
        {
            return Err(format!("is below the minimum of {min}"));
        }
        Ok(literal)
    }

    /// Returns the one spelling of a literal, or `None` if `text` is no literal of the knob's type.
    fn normalize_literal(&self, text: &str) -> Option<String> {
        match self.kind {
            ValueKind::Bool | ValueKind::LooseBool => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => Some("true".to_owned()),
                "false" | "0" => Some("false".to_owned()),
                _ => None,
            },
            ValueKind::Int | ValueKind::Long => {
                let number: i64 = text.parse().ok()?;
                Some(number.to_string())
            }
            ValueKind::Real => {
                let number: f64 = text.parse().ok()?;
                number.is_finite().then(|| number.to_string())
            }
            ValueKind::File | ValueKind::Directory => {
                self.is_allowed_path(text).then(|| text.to_owned())
            }
            ValueKind::Size | ValueKind::Range | ValueKind::Text => Some(text.to_owned()),
        }
    }

    /// Says whether a profile may give this knob the path `text`.
    fn is_allowed_path(&self, text: &str) -> bool {
        // An empty path turns a file off, but the queue must be somewhere.
        if text.is_empty() {
            return self.takes_effect != TakesEffect::Move;
        }
        let can_be_absolute = text.starts_with('/') || text.starts_with("$(");
        let is_wrongly_a_directory = self.kind == ValueKind::File && text.ends_with('/');
        can_be_absolute && !is_wrongly_a_directory
    }

    /// Says whether two expanded values mean the same, as `True` and `1` do. If either is not
    /// valid, their texts must be equal.
    pub fn same_value(&self, one: Option<&str>, other: Option<&str>) -> bool {
        match (self.typed_value(one), self.typed_value(other)) {
            (Some(TypedValue::Text(one)), Some(TypedValue::Text(other))) if self.kind.is_path() => {
                Path::new(&one) == Path::new(&other)
            }
            (Some(one), Some(other)) => one == other,
            _ => one == other,
        }
    }

    fn typed_value(&self, text: Option<&str>) -> Option<TypedValue> {
        match self.validate(text?) {
            Validity::Valid(typed) => Some(typed),
            _ => None,
        }
    }
}

/// Says whether `text` is empty, a number or `LOW to HIGH`, without a negative number.
fn is_range(text: &str) -> bool {
    if text.is_empty() {
        return true;
    }
    let bounds: Result<Vec<f64>, _> = text.split("to").map(|bound| bound.trim().parse()).collect();
    match bounds.as_deref() {
        Ok(&[number]) => number >= 0.0,
        Ok(&[low, high]) => 0.0 <= low && low <= high,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::htcondor::knob::find;

    fn is_fatal(name: &str, text: &str) -> bool {
        matches!(find(name).unwrap().validate(text), Validity::Fatal(_))
    }

    #[test]
    fn knows_which_booleans_kill_a_daemon() {
        for text in ["no", "yes", "on", "T", "true # safe", "\"true\""] {
            assert!(is_fatal("CONDOR_FSYNC", text), "{text}");
        }
        for text in ["True", "0", "2", "1 < 2"] {
            assert!(!is_fatal("CONDOR_FSYNC", text), "{text}");
        }
        assert!(!is_fatal("SUBMIT_SKIP_FILECHECKS", "truly"));
    }

    #[test]
    fn knows_which_numbers_kill_a_daemon() {
        assert!(is_fatal("MAX_HISTORY_ROTATIONS", "0"));
        assert!(is_fatal("MAX_JOBS_RUNNING", "3000000000"));
        assert!(is_fatal("MAX_HISTORY_LOG", "20 Mb"));
        assert!(!is_fatal("MAX_HISTORY_LOG", "20*1024*1024*1024"));
    }

    #[test]
    fn knows_which_log_limits_kill_a_daemon() {
        assert!(is_fatal("MAX_DEFAULT_LOG", "1 Day"));
        assert!(!is_fatal("MAX_SCHEDD_LOG", "1 Day"));
        assert!(is_fatal("MAX_SCHEDD_LOG", "10 Megs"));
        assert!(is_fatal("MAX_SCHEDD_LOG", "10*1024"));
    }

    #[test]
    fn profiles_take_literals_and_write_them_one_way() {
        let check = |name: &str, text: &str| find(name).unwrap().check_literal(text);
        assert_eq!(check("CONDOR_FSYNC", "True").unwrap(), "true");
        assert_eq!(check("SCHEDD_QUERY_WORKERS", "+016").unwrap(), "16");
        assert_eq!(check("HISTORY", "").unwrap(), "");
        for (name, text) in [
            ("SCHEDD_QUERY_WORKERS", "1.5"),
            ("SPOOL", "spool"),
            ("SPOOL", ""),
            ("JOB_QUEUE_LOG", "/x/"),
        ] {
            assert!(check(name, text).is_err(), "{name} = {text}");
        }
    }
}
