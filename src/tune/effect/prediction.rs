//! A gain that was foretold for a change.

use serde::{Deserialize, Serialize};

/// How many times as fast something was expected to get.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub by: Predictor,
    /// What gets faster, as in "a submit of one job".
    pub of: String,
    pub speedup: f64,
    /// The ends of a trial's 95% interval.
    pub interval: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Predictor {
    #[strum(serialize = "the advice")]
    Advice,
    #[strum(serialize = "a trial")]
    Trial,
}
