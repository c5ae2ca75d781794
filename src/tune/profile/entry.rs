//! Checking one name and value of a profile.

use crate::htcondor::knob;
use crate::htcondor::knob::Knob;
use crate::os::text;

const MAX_NAME_BYTES: usize = 200;
const MAX_VALUE_BYTES: usize = 4096;
/// The names that HTCondor would read as a statement, or that would bring in other config.
const FORBIDDEN_NAMES: [&str; 15] = [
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

/// One of the two tables of values in a profile.
#[derive(Clone, Copy, PartialEq)]
pub enum ProfileSection {
    /// `[knobs]`: the catalogue's knobs, without a prefix or with `SCHEDD.`.
    Knobs,
    /// `[extra]`: any other name.
    Extra,
}

impl ProfileSection {
    /// Checks an entry of this section. Returns the name and the value to keep, or else a message
    /// that says what is wrong and what to do.
    pub fn check(self, name: &str, value: &str) -> Result<(String, String), String> {
        let name = name.to_ascii_uppercase();
        if !is_valid_name(&name) {
            return Err(format!(
                "\"{}\" is not a valid knob name. Use letters, digits and `_`.",
                text::excerpt(&name)
            ));
        }
        let value = value.trim_matches([' ', '\t']);
        check_value(value).map_err(|problem| format!("the value of {name} {problem}"))?;
        self.check_belongs_here(&name)?;

        let Some(knob) = self.catalogue_entry(&name) else {
            return Ok((name, value.to_owned()));
        };
        match knob.check_literal(value) {
            Ok(literal) => Ok((name, literal)),
            Err(problem) => Err(format!("{name}: \"{}\" {problem}.", text::excerpt(value))),
        }
    }

    /// Finds the knob that an entry of this section is checked against, if there is one.
    fn catalogue_entry(self, name: &str) -> Option<&'static Knob> {
        let knob = knob::find(knob::base_name(name))?;
        if self == Self::Extra && knob.may_be_extra {
            return None;
        }
        Some(knob)
    }

    /// Fails if `name` belongs in the other section, or in no profile at all.
    fn check_belongs_here(self, name: &str) -> Result<(), String> {
        let base = knob::base_name(name);
        if FORBIDDEN_NAMES.contains(&base) {
            return Err(format!(
                "a profile cannot set {name}, which would bring in other config. Remove it."
            ));
        }

        let is_in_catalogue = self.catalogue_entry(name).is_some();
        let is_for_the_schedd = name == base || name.strip_prefix("SCHEDD.") == Some(base);
        match self {
            Self::Knobs if !is_in_catalogue => Err(format!(
                "{name} is not in the catalogue.{} Put other knobs under [extra].",
                knob::suggestion(name)
            )),
            Self::Knobs if !is_for_the_schedd => Err(format!(
                "{name} has a prefix other than `SCHEDD.`. Put it under [extra], or use \
                 --local-name."
            )),
            Self::Extra if is_in_catalogue && is_for_the_schedd => {
                Err(format!("{name} is in the catalogue. Put it under [knobs]."))
            }
            Self::Knobs | Self::Extra => Ok(()),
        }
    }
}

/// Says whether `name` is made of words of letters, digits and `_`, with dots between them.
fn is_valid_name(name: &str) -> bool {
    let is_word_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let is_word = |part: &str| !part.is_empty() && part.bytes().all(is_word_byte);
    name.len() <= MAX_NAME_BYTES && name.split('.').all(is_word)
}

/// Checks that `value` stays on its own line when it is written to a config file. An error follows
/// "the value of NAME" in a sentence.
pub fn check_value(value: &str) -> Result<(), String> {
    let is_control = |character| text::is_unprintable(character) && character != '\t';
    if value.contains(is_control) {
        Err("has a line break or another control character. Keep it to one line.".to_owned())
    } else if value.trim_end().ends_with('\\') {
        Err(
            "ends in a backslash, which would join the next config line to it. Remove the \
             backslash."
                .to_owned(),
        )
    } else if value.contains(char::REPLACEMENT_CHARACTER) {
        Err("is not UTF-8. Save the file as UTF-8.".to_owned())
    } else if value.len() > MAX_VALUE_BYTES {
        Err(format!(
            "is longer than {MAX_VALUE_BYTES} bytes. Shorten it."
        ))
    } else {
        Ok(())
    }
}
