//! Parsers for the values of command-line options. clap prints each error after the name of its
//! option.

use std::time::Duration;

use crate::tune::trial::Workload;
use crate::ui::settings::{BASELINE_RANGE, SECONDS_RANGE};
use crate::ui::times::length_of_time;

/// Parses a length of time that is given in seconds.
pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) if SECONDS_RANGE.contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds, from 0.1 up to a year".to_owned()),
    }
}

/// Parses the seconds of `--baseline`, which may be 0.
pub fn baseline(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(seconds) if BASELINE_RANGE.contains(&seconds) => Ok(seconds),
        _ => Err("give a number of seconds, from 0 up to 600".to_owned()),
    }
}

/// Parses a length of time that is given in seconds, or with its unit.
pub fn duration(text: &str) -> Result<Duration, String> {
    let in_seconds = match length_of_time(text) {
        Ok(length) => length.to_string(),
        Err(_) => text.to_owned(),
    };
    seconds(&in_seconds).map_err(|problem| format!("{problem}, or a time such as 90s or 10m"))
}

pub fn workload(text: &str) -> Result<&'static Workload, String> {
    Workload::find(text).ok_or_else(|| {
        let names: Vec<&str> = Workload::all().iter().map(|one| &*one.name).collect();
        format!("give one of {}", names.join(", "))
    })
}

/// Accepts a collector's address, unless HTCondor's tools would take it for an option.
pub fn pool(text: &str) -> Result<String, String> {
    if text.is_empty() || text.starts_with('-') {
        return Err("give the collector as HOST or HOST:PORT".to_owned());
    }
    Ok(text.to_owned())
}

/// Accepts a schedd's local name, which is used as a prefix of knob names.
pub fn local_name(text: &str) -> Result<String, String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if text.is_empty() || !text.bytes().all(is_allowed) {
        return Err("use only letters, digits and `_` in a local name".to_owned());
    }
    Ok(text.to_owned())
}
