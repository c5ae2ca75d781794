//! The value of a metric, together with its source and how far it can be trusted.

use std::collections::BTreeMap;

use serde::Serialize;

use super::catalogue::Metric;
use crate::os::host::Fact;
use crate::os::units;
use crate::os::units::Unit;

/// How far a reading can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quality {
    Measured,
    /// The value comes from a model, or is only a bound.
    Estimated,
    /// The value was true some time ago, and may no longer be.
    Stale,
    /// There is no value.
    Unavailable,
}

/// One value of a metric, or the reason that there is none. An unknown value is never zero.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reading {
    /// A finite number, unless the quality is `Unavailable`.
    pub value: Option<f64>,
    pub quality: Quality,
    /// Where the value comes from, as a short phrase.
    pub source: String,
    /// The age in seconds of a stale value, or of the count that an estimate rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<f64>,
    /// Why the value is unavailable, as a short phrase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Reading {
    /// Makes a measured reading, or an unavailable one if `value` is an error or is not finite.
    pub fn measured(value: Fact<f64>, source: impl Into<String>) -> Self {
        Self::new(value, Quality::Measured, source.into())
    }

    /// Makes an estimated reading, or an unavailable one if `value` is an error or is not finite.
    pub fn estimated(value: Fact<f64>, source: impl Into<String>) -> Self {
        Self::new(value, Quality::Estimated, source.into())
    }

    /// Makes a reading that has no value, for the given reason.
    pub fn unavailable(reason: impl Into<String>, source: impl Into<String>) -> Self {
        Self {
            value: None,
            quality: Quality::Unavailable,
            source: source.into(),
            age: None,
            reason: Some(reason.into()),
        }
    }

    fn new(value: Fact<f64>, quality: Quality, source: String) -> Self {
        match value {
            Ok(value) if value.is_finite() => Self {
                value: Some(value),
                quality,
                source,
                age: None,
                reason: None,
            },
            Ok(_) => Self::unavailable("the window is too short", source),
            Err(reason) => Self::unavailable(reason, source),
        }
    }

    /// Marks the reading as stale, if it has a value and `age` is given. The age is in seconds.
    pub fn with_stale_age(mut self, age: Option<f64>) -> Self {
        if age.is_some() && self.value.is_some() {
            self.quality = Quality::Stale;
            self.age = age;
        }
        self
    }

    /// Returns the value, unless it is stale or unavailable.
    pub fn current(&self) -> Option<f64> {
        if self.quality == Quality::Stale {
            return None;
        }
        self.value
    }

    /// Formats the value in `unit`. An estimate starts with `~`, and a missing value is "n/a".
    pub fn figure(&self, unit: Unit) -> String {
        let Some(value) = self.value else {
            return "n/a".to_owned();
        };
        if self.quality == Quality::Estimated {
            format!("~{}", unit.show(value))
        } else {
            unit.show(value)
        }
    }

    /// Describes the quality in words, or gives the reason that there is no value.
    pub fn remark(&self) -> String {
        match self.quality {
            Quality::Measured => "measured".to_owned(),
            Quality::Estimated => match self.age {
                Some(age) => format!("estimated, {} old", units::age(age)),
                None => "estimated".to_owned(),
            },
            Quality::Stale => format!("stale, {} old", units::age(self.age.unwrap_or(0.0))),
            Quality::Unavailable => self.reason.clone().unwrap_or_default(),
        }
    }
}

/// The readings of one window, by the name of their metric.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Readings(pub(super) BTreeMap<&'static str, Reading>);

impl Readings {
    pub fn set(&mut self, metric: &Metric, reading: Reading) {
        self.0.insert(metric.name, reading);
    }

    /// Returns the metric's reading. A metric that was never set is unavailable.
    pub fn get(&self, metric: &Metric) -> Reading {
        match self.0.get(metric.name) {
            Some(reading) => reading.clone(),
            None => Reading::unavailable("not collected", ""),
        }
    }

    /// Returns the metric's value, unless it is stale or unavailable.
    pub fn current(&self, metric: &Metric) -> Option<f64> {
        self.0.get(metric.name)?.current()
    }

    /// Formats the metric's value in the metric's own unit.
    pub fn figure(&self, metric: &Metric) -> String {
        self.get(metric).figure(metric.unit)
    }
}

/// Divides `part` by `whole`. If `whole` is not positive, the result is unknown, for `reason`.
pub fn ratio(part: f64, whole: f64, reason: &str) -> Fact<f64> {
    if whole > 0.0 {
        Ok(part / whole)
    } else {
        Err(reason.to_owned())
    }
}
