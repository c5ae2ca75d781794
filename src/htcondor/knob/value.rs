//! What a knob's text means: to a daemon, which is lenient until it dies, and in a profile.

use serde::{Deserialize, Serialize};

use super::Knob;
use crate::htcondor::classad::{Failure, Value};
use crate::htcondor::{classad, knob};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Bool,
    /// Any word that starts with `t` or `f` will do.
    LooseBool,
    Int,
    Long,
    Real,
    /// A log size or an age, with a unit.
    Size,
    /// A number, or `LOW to HIGH`.
    Range,
    File,
    Folder,
    Text,
}

impl Kind {
    pub fn is_path(self) -> bool {
        matches!(self, Self::File | Self::Folder)
    }

    /// An empty value unsets a path or a text, but brings back the default of anything else.
    pub fn can_be_unset(self) -> bool {
        self.is_path() || matches!(self, Self::Text | Self::Range)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    Flag(bool),
    Number(f64),
    Text(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Fine(Typed),
    /// The process that reads it exits. Says what is wrong, as in "is below the minimum of 1".
    Fatal(String),
    /// An expression that only HTCondor can evaluate.
    Unknown,
}

impl Knob {
    /// How a daemon takes this expanded text.
    pub fn judge(&self, text: &str) -> Verdict {
        let text = text.trim_ascii();
        match self.kind {
            Kind::File | Kind::Folder | Kind::Text => Verdict::Fine(Typed::Text(text.to_owned())),
            Kind::Size => match is_age(text) {
                Some(true) if self.name == knob::MAX_DEFAULT_LOG => {
                    Verdict::Fatal("is an age, not a size".to_owned())
                }
                Some(_) => Verdict::Fine(Typed::Text(text.to_owned())),
                None => self.malformed(),
            },
            Kind::Range if is_range(text) => Verdict::Fine(Typed::Text(text.to_owned())),
            Kind::Range => self.malformed(),
            Kind::LooseBool if text.starts_with(['t', 'T', 'f', 'F']) => {
                Verdict::Fine(Typed::Flag(text.starts_with(['t', 'T'])))
            }
            _ => match text
                .parse()
                .map(Value::Int)
                .or_else(|_| classad::evaluate(text))
            {
                Ok(value) => self.judge_value(&value).unwrap_or_else(|| self.malformed()),
                Err(Failure::Syntax) => self.malformed(),
                Err(Failure::Unsupported) => Verdict::Unknown,
            },
        }
    }

    fn judge_value(&self, value: &Value) -> Option<Verdict> {
        let number = match self.kind {
            Kind::Bool | Kind::LooseBool => {
                return Some(Verdict::Fine(Typed::Flag(value.truth()?)));
            }
            Kind::Real => value.real()?,
            _ => value.int()? as f64,
        };
        let (lowest, highest) = self.range();
        Some(if number < lowest {
            Verdict::Fatal(format!("is below the minimum of {lowest}"))
        } else if number > highest {
            Verdict::Fatal(format!("is above the maximum of {highest}"))
        } else {
            Verdict::Fine(Typed::Number(number))
        })
    }

    fn malformed(&self) -> Verdict {
        Verdict::Fatal(format!("is not {}", self.expects()))
    }

    fn range(&self) -> (f64, f64) {
        let (lowest, highest) = match self.kind {
            Kind::Int => (i32::MIN.into(), i32::MAX.into()),
            _ => (f64::MIN, f64::MAX),
        };
        (self.min.unwrap_or(lowest), self.max.unwrap_or(highest))
    }

    /// The values that it takes, in words.
    pub fn expects(&self) -> String {
        let kind = match self.kind {
            Kind::Bool | Kind::LooseBool => "true or false",
            Kind::Int | Kind::Long => "a whole number",
            Kind::Real => "a number",
            Kind::Size => "a size or an age, such as 100 Mb or 1 Day",
            Kind::Range => "a number, or a range such as 2.0 to 2.5",
            Kind::File => "the absolute path of a file",
            Kind::Folder => "the absolute path of a folder",
            Kind::Text => "text",
        };
        let unit = self
            .unit
            .as_ref()
            .map(|unit| format!(" of {unit}"))
            .unwrap_or_default();
        let range = match (self.sane_min.or(self.min), self.max) {
            (Some(lowest), Some(highest)) => format!(" from {lowest} to {highest}"),
            (Some(lowest), None) => format!(" from {lowest} up"),
            (None, Some(highest)) => format!(" up to {highest}"),
            (None, None) => String::new(),
        };
        format!("{kind}{unit}{range}")
    }

    /// The text to write for a value from a profile, where only plain literals are allowed.
    pub fn accept(&self, text: &str) -> Result<String, String> {
        let plain = match self.kind {
            Kind::Bool | Kind::LooseBool => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => Some("true".to_owned()),
                "false" | "0" => Some("false".to_owned()),
                _ => None,
            },
            Kind::Int | Kind::Long => text.parse::<i64>().ok().map(|number| number.to_string()),
            Kind::Real => text
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite())
                .map(|number| number.to_string()),
            Kind::File | Kind::Folder => self.is_path(text).then(|| text.to_owned()),
            Kind::Size | Kind::Range | Kind::Text => Some(text.to_owned()),
        };
        let plain = plain.ok_or_else(|| format!("is not {}", self.expects()))?;
        match (self.judge(&plain), self.sane_min) {
            (Verdict::Fatal(problem), _) => Err(problem),
            (Verdict::Fine(Typed::Number(number)), Some(lowest)) if number < lowest => {
                Err(format!("is below the minimum of {lowest}"))
            }
            _ => Ok(plain),
        }
    }

    fn is_path(&self, text: &str) -> bool {
        if text.is_empty() {
            return self.takes_effect != super::Effect::Move;
        }
        (text.starts_with('/') || text.starts_with("$("))
            && !(self.kind == Kind::File && text.ends_with('/'))
    }

    /// Whether two expanded texts mean the same, as `True` and `1` do.
    pub fn same(&self, one: Option<&str>, other: Option<&str>) -> bool {
        let meaning = |text: Option<&str>| match text.map(|text| self.judge(text)) {
            Some(Verdict::Fine(typed)) => Some(typed),
            _ => None,
        };
        match (meaning(one), meaning(other)) {
            (Some(Typed::Text(one)), Some(Typed::Text(other))) if self.kind.is_path() => {
                std::path::Path::new(&one) == std::path::Path::new(&other)
            }
            (Some(one), Some(other)) => one == other,
            _ => one == other,
        }
    }
}

fn is_range(text: &str) -> bool {
    let bounds: Result<Vec<f64>, _> = text.split("to").map(|bound| bound.trim().parse()).collect();
    text.is_empty()
        || bounds.is_ok_and(|bounds| {
            bounds.len() <= 2 && bounds.is_sorted() && bounds.iter().all(|bound| *bound >= 0.0)
        })
}

/// A log limit in bytes, unless it is an age.
pub fn log_size(text: &str) -> Option<f64> {
    let unit = text
        .trim_ascii()
        .trim_start_matches(|digit: char| digit.is_ascii_digit());
    let number: f64 = text
        .trim_ascii()
        .strip_suffix(unit)?
        .parse()
        .ok()
        .filter(|_| is_age(text.trim_ascii()) == Some(false))?;
    let power = "bkmgt".find(
        unit.trim_ascii()
            .chars()
            .next()
            .unwrap_or('b')
            .to_ascii_lowercase(),
    )?;
    Some(number * 1024_f64.powi(power as i32))
}

/// Whether a log limit is an age rather than a size. `None` if it is neither. HTCondor looks only
/// at the unit's first letters, and a lone `m` means minutes where a lone `M` means megabytes.
fn is_age(text: &str) -> Option<bool> {
    let after_digits = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let unit = after_digits.trim_ascii();
    if after_digits.len() == text.len() || !unit.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    match unit.to_ascii_lowercase().as_bytes() {
        [b'm'] => Some(unit == "m"),
        [] | [b'b' | b'k' | b'g' | b't', ..] | [b'm', b'b', ..] | [b'm', b'i', b'b', ..] => {
            Some(false)
        }
        [b's' | b'h' | b'd' | b'w', ..] | [b'm', b'i', ..] => Some(true),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::htcondor::knob::find;

    fn is_fatal(name: &str, text: &str) -> bool {
        matches!(find(name).unwrap().judge(text), Verdict::Fatal(_))
    }

    #[test]
    fn knows_what_kills_a_daemon() {
        for text in ["no", "yes", "on", "T", "true # safe", "\"true\""] {
            assert!(is_fatal("CONDOR_FSYNC", text), "{text}");
        }
        for text in ["True", "0", "2", "1 < 2"] {
            assert!(!is_fatal("CONDOR_FSYNC", text), "{text}");
        }
        assert!(is_fatal("MAX_HISTORY_ROTATIONS", "0"));
        assert!(is_fatal("MAX_JOBS_RUNNING", "3000000000"));
        assert!(is_fatal("MAX_HISTORY_LOG", "20 Mb"));
        assert!(!is_fatal("MAX_HISTORY_LOG", "20*1024*1024*1024"));
        assert!(is_fatal("MAX_DEFAULT_LOG", "1 Day") && !is_fatal("MAX_SCHEDD_LOG", "1 Day"));
        assert!(is_fatal("MAX_SCHEDD_LOG", "10 Megs") && is_fatal("MAX_SCHEDD_LOG", "10*1024"));
        assert!(!is_fatal("SUBMIT_SKIP_FILECHECKS", "truly"));
    }

    #[test]
    fn profiles_take_literals_and_write_them_one_way() {
        let accept = |name: &str, text: &str| find(name).unwrap().accept(text);
        assert_eq!(accept("CONDOR_FSYNC", "True").unwrap(), "true");
        assert_eq!(accept("SCHEDD_QUERY_WORKERS", "+016").unwrap(), "16");
        assert_eq!(accept("HISTORY", "").unwrap(), "");
        for (name, text) in [
            ("SCHEDD_QUERY_WORKERS", "1.5"),
            ("SPOOL", "spool"),
            ("SPOOL", ""),
            ("JOB_QUEUE_LOG", "/x/"),
        ] {
            assert!(accept(name, text).is_err(), "{name} = {text}");
        }
    }
}
