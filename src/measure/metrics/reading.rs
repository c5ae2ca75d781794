//! A figure that says how far it can be trusted.

use serde::Serialize;

use crate::os::host::Fact;
use crate::os::units;
use crate::os::units::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quality {
    Measured,
    Estimated,
    Stale,
    Unavailable,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reading {
    pub value: Option<f64>,
    pub quality: Quality,
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Reading {
    pub fn measured(value: Fact<f64>, source: impl Into<String>) -> Self {
        Self::new(value, Quality::Measured, source.into())
    }

    pub fn estimated(value: Fact<f64>, source: impl Into<String>) -> Self {
        Self::new(value, Quality::Estimated, source.into())
    }

    fn new(value: Fact<f64>, quality: Quality, source: String) -> Self {
        match value.and_then(|value| {
            if value.is_finite() {
                Ok(value)
            } else {
                Err("too short a window".to_owned())
            }
        }) {
            Ok(value) => Self {
                value: Some(value),
                quality,
                source,
                age: None,
                reason: None,
            },
            Err(reason) => Self {
                value: None,
                quality: Quality::Unavailable,
                source,
                age: None,
                reason: Some(reason),
            },
        }
    }

    /// With an `age`, it was true that long ago.
    pub fn aged(self, age: Option<f64>) -> Self {
        match age.filter(|_| self.value.is_some()) {
            Some(_) => Self {
                quality: Quality::Stale,
                age,
                ..self
            },
            None => self,
        }
    }

    /// The value, unless it is stale.
    pub fn current(&self) -> Option<f64> {
        self.value.filter(|_| self.quality != Quality::Stale)
    }

    /// The figure alone, with a `~` if it is an estimate.
    pub fn figure(&self, unit: Unit) -> String {
        match (self.value, self.quality) {
            (None, _) => "n/a".to_owned(),
            (Some(value), Quality::Estimated) => format!("~{}", unit.show(value)),
            (Some(value), _) => unit.show(value),
        }
    }

    /// Its quality in words, or the reason that there is no figure.
    pub fn remark(&self) -> String {
        match self.quality {
            Quality::Measured => "measured".to_owned(),
            Quality::Estimated => "estimated".to_owned(),
            Quality::Stale => format!("stale, {} old", units::age(self.age.unwrap_or(0.0))),
            Quality::Unavailable => self.reason.clone().unwrap_or_default(),
        }
    }
}

/// `part / whole`, or `reason` if there was no whole.
pub fn ratio(part: f64, whole: f64, reason: &str) -> Fact<f64> {
    if whole > 0.0 {
        Ok(part / whole)
    } else {
        Err(reason.to_owned())
    }
}
