//! The values of a knob of the catalogue: which are valid, and which a profile may give it.

use std::path::Path;

use super::log_limit::LogLimit;
use super::{Knob, TakesEffect, TypedValue, Validity, ValueKind, ValueType};
use crate::htcondor::knob;
use crate::htcondor::release::Release;

impl Knob {
    /// Returns the type of the knob's values, with their bounds.
    pub fn value_type(&self) -> ValueType {
        ValueType {
            kind: self.kind,
            min: self.min,
            max: self.max,
        }
    }

    /// Works out how a daemon of the newest release reads the expanded value `text`.
    pub fn validate(&self, text: &str) -> Validity {
        self.validate_in(Release::NEWEST_KNOWN, text)
    }

    /// Works out how a daemon of `release` reads the expanded value `text`.
    pub fn validate_in(&self, release: Release, text: &str) -> Validity {
        let is_an_age = matches!(LogLimit::parse(text), Some(LogLimit::Age));
        if is_an_age && self.name == knob::MAX_DEFAULT_LOG {
            return Validity::Fatal("is an age, not a size".to_owned());
        }
        self.value_type()
            .validate(release, text)
            .unwrap_or_else(|| Validity::Fatal(self.wrong_type()))
    }

    /// Says what is wrong with a value of the wrong type, as in "is not true or false".
    fn wrong_type(&self) -> String {
        format!("is not {}", self.describe_values())
    }

    /// Describes the values that the knob takes, as in "a whole number of seconds from 1 up".
    pub fn describe_values(&self) -> String {
        let useful = ValueType {
            min: self.sane_min.or(self.min),
            ..self.value_type()
        };
        useful.describe(self.unit.as_deref())
    }

    /// Checks a value from a profile, where expressions are not allowed, and returns the text to
    /// write for it. An error follows the value in a sentence.
    pub fn check_literal(&self, text: &str) -> Result<String, String> {
        if self.kind == ValueKind::File && text.ends_with('/') {
            return Err("names a directory, and a file name is missing after it".to_owned());
        }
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
        text.starts_with('/') || text.starts_with("$(")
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
