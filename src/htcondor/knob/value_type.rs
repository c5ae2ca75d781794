//! The types of values, and how a daemon reads a text as one of them.

use serde::{Deserialize, Serialize};

use super::log_limit::LogLimit;
use crate::htcondor::classad;
use crate::htcondor::classad::{EvalError, Value};
use crate::htcondor::release::Release;

/// The type of a knob's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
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

/// A kind of value, with the bounds outside which a daemon exits.
#[derive(Clone, Copy, Debug)]
pub struct ValueType {
    pub kind: ValueKind,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl ValueType {
    /// Works out how a daemon of `release` reads the expanded value `text`. Returns `None` if the
    /// value is not of this type.
    pub fn validate(self, release: Release, text: &str) -> Option<Validity> {
        let text = text.trim_ascii();
        let valid_text = || Validity::Valid(TypedValue::Text(text.to_owned()));
        match self.kind {
            ValueKind::File | ValueKind::Directory | ValueKind::Text => Some(valid_text()),
            ValueKind::Size => LogLimit::parse(text).map(|_| valid_text()),
            ValueKind::Range => is_range(text).then(valid_text),
            ValueKind::LooseBool if text.starts_with(['t', 'T']) => {
                Some(Validity::Valid(TypedValue::Flag(true)))
            }
            ValueKind::LooseBool if text.starts_with(['f', 'F']) => {
                Some(Validity::Valid(TypedValue::Flag(false)))
            }
            // The C library reads hexadecimal fractions too.
            ValueKind::Real if text.to_ascii_lowercase().contains("0x") => Some(Validity::Unknown),
            ValueKind::Bool
            | ValueKind::LooseBool
            | ValueKind::Int
            | ValueKind::Long
            | ValueKind::Real => self.validate_expression(release, text),
        }
    }

    /// Validates a boolean or a number, which may be written as a ClassAd expression.
    fn validate_expression(self, release: Release, text: &str) -> Option<Validity> {
        let evaluated = match self.plain_number(text) {
            Some(number) => Ok(Value::Real(number)),
            None => classad::evaluate_in(release, text),
        };
        let value = match evaluated {
            Ok(value) => value,
            Err(EvalError::Syntax(_)) => return None,
            Err(EvalError::Unsupported) => return Some(Validity::Unknown),
        };

        Some(match self.kind {
            ValueKind::Real => self.validate_number(value.as_real()?),
            ValueKind::Int | ValueKind::Long => self.validate_number(value.as_int()? as f64),
            _ => Validity::Valid(TypedValue::Flag(value.as_bool()?)),
        })
    }

    /// Reads a number that a daemon takes as it is. That allows a few forms, such as `010`, that an
    /// expression does not.
    fn plain_number(self, text: &str) -> Option<f64> {
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
        let is_whole = digits.bytes().all(|byte| byte.is_ascii_digit());
        match self.kind {
            ValueKind::Real => text.parse().ok(),
            ValueKind::Int | ValueKind::Long if is_whole => text.parse().ok(),
            _ => None,
        }
    }

    /// Checks `number` against the bounds, or else against those of its kind.
    fn validate_number(self, number: f64) -> Validity {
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

    /// Describes the values, as in "a whole number of seconds from 1 up".
    pub fn describe(self, unit: Option<&str>) -> String {
        let unit = match unit {
            Some(unit) => format!(" of {unit}"),
            None => String::new(),
        };
        let bounds = match (self.min, self.max) {
            (Some(min), Some(max)) => format!(" from {min} to {max}"),
            (Some(min), None) => format!(" from {min} up"),
            (None, Some(max)) => format!(" up to {max}"),
            (None, None) => String::new(),
        };
        format!("{}{unit}{bounds}", self.kind.describe())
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
