//! One name and value of a profile.

use crate::htcondor::knob;
use crate::os::text;

const LONGEST_VALUE: usize = 4096;
/// As names, these would be read as statements, or would bring in other config.
const FORBIDDEN: [&str; 15] = [
    "IF",
    "ELIF",
    "ELSE",
    "ENDIF",
    "INCLUDE",
    "USE",
    "ERROR",
    "WARNING",
    knob::LOCAL_CONFIG_FILE,
    knob::LOCAL_CONFIG_DIR,
    knob::LOCAL_CONFIG_DIR_EXCLUDE_REGEXP,
    knob::USER_CONFIG_FILE,
    knob::PERSISTENT_CONFIG_DIR,
    "SCHEDD_CONFIG",
    knob::RUNTIME_CONFIG_ADMIN,
];

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Knobs,
    Extra,
}

impl Section {
    /// The name and value to keep, or what is wrong and what to do.
    pub fn check(self, name: &str, value: &str) -> Result<(String, String), String> {
        let name = name.to_ascii_uppercase();
        let is_word = |part: &str| {
            !part.is_empty()
                && part
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !name.split('.').all(is_word) || name.len() > 200 {
            return Err(format!(
                "\"{}\" is not a knob's name. Use letters, digits and `_`.",
                text::excerpt(&name)
            ));
        }
        let value = value.trim_matches([' ', '\t']);
        check_value(value).map_err(|fault| format!("the value of {name} {fault}"))?;
        let base = knob::base_name(&name);
        let is_for_the_schedd = name == base || name.strip_prefix("SCHEDD.") == Some(base);
        match (self, knob::find(base)) {
            _ if FORBIDDEN.contains(&base) => Err(format!(
                "a profile cannot set {name}, which would bring in other config. Remove it."
            )),
            (Self::Knobs, None) => Err(format!(
                "{name} is not in the catalogue.{} Other knobs go under [extra].",
                knob::suggestion(&name)
            )),
            (Self::Knobs, Some(_)) if !is_for_the_schedd => Err(format!(
                "{name} has a prefix other than `SCHEDD.`. Put it under [extra], or use \
                 --local-name."
            )),
            (Self::Extra, Some(_)) if is_for_the_schedd => {
                Err(format!("{name} is in the catalogue. Put it under [knobs]."))
            }
            (_, Some(knob)) => match knob.accept(value) {
                Ok(value) => Ok((name, value)),
                Err(fault) => Err(format!("{name}: \"{}\" {fault}.", text::excerpt(value))),
            },
            (Self::Extra, None) => Ok((name, value.to_owned())),
        }
    }
}

/// A value must stay on its own line of a config file.
pub fn check_value(value: &str) -> Result<(), String> {
    if value.contains(|character| text::is_unprintable(character) && character != '\t') {
        Err("holds a line break or another control character. Keep it to one line.".to_owned())
    } else if value.trim_end().ends_with('\\') {
        Err("ends in a backslash, which would swallow the next config line. Remove it.".to_owned())
    } else if value.contains('\u{fffd}') {
        Err("is not UTF-8. Save the file as UTF-8.".to_owned())
    } else if value.len() > LONGEST_VALUE {
        Err(format!("is longer than {LONGEST_VALUE} bytes. Shorten it."))
    } else {
        Ok(())
    }
}
