//! Parsers for the values of command-line options. clap prints each error after the name of its
//! option.

use std::time::Duration;

use crate::ui::settings::SECONDS_RANGE;

/// Parses a length of time that is given in seconds.
pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) if SECONDS_RANGE.contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds, from 0.1 up to a year".to_owned()),
    }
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
