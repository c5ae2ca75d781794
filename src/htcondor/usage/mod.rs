//! How HTCondor uses the value of a knob, whether or not the knob is in the catalogue.

mod expressions;
mod table;

use crate::htcondor::classad::EvalError;
use crate::htcondor::config::Config;
use crate::htcondor::knob::{Knob, Validity, ValueKind, ValueType};
use crate::htcondor::release::Release;
use crate::htcondor::{classad, debug_flags, knob};

/// The middles and the ends of the names of the security knobs that take a level, such as
/// `SEC_DEFAULT_ENCRYPTION`.
const SECURITY_CONTEXTS: &str = "DEFAULT CLIENT READ WRITE ADMINISTRATOR CONFIG DAEMON NEGOTIATOR \
                                 ADVERTISE_MASTER ADVERTISE_SCHEDD ADVERTISE_STARTD";
const SECURITY_FEATURES: [&str; 4] = ["AUTHENTICATION", "ENCRYPTION", "INTEGRITY", "NEGOTIATION"];
/// HTCondor tells the security levels by their first letter. It also takes yes, no, true and false.
const SECURITY_LEVEL_LETTERS: [char; 7] = ['R', 'P', 'O', 'N', 'Y', 'T', 'F'];

/// What a daemon makes of a knob's value.
#[derive(Clone, Copy)]
pub enum Usage {
    /// The catalogue has the type.
    Catalogued(&'static Knob),
    /// A boolean or a number outside the catalogue.
    Typed {
        value_type: ValueType,
        /// Whether a schedd was seen to exit on a bad value. Otherwise the knob is read by another
        /// program, or only on some occasions.
        stops_the_schedd: bool,
    },
    /// A ClassAd expression.
    Expression,
    DebugFlags,
    SecurityLevel,
    /// The schedd reads the knob, but condor-tune does not know which values are valid.
    Text,
}

/// What is known about one value of a knob.
#[derive(Debug, PartialEq)]
pub enum Judgement {
    Valid,
    /// A program that reads the value exits. The text follows the value in a sentence.
    Fatal(String),
    /// HTCondor goes on without the value, or without a part of it. The text is whole sentences.
    Ignored(String),
    /// The value could not be judged. The text is a clause that says why.
    Unknown(String),
}

impl Usage {
    /// Finds out how the release of `config` uses the knob `name`, which has no prefix. Returns
    /// `None` for a site's own macro, and for a knob that only other daemons read.
    pub fn of(name: &str, config: &Config) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        let catalogued = knob::find(&name);
        if catalogued.is_some_and(|knob| !knob.is_read_by(config.release())) {
            return None;
        }

        if debug_flags::is_knob(&name) {
            Some(Self::DebugFlags)
        } else if is_a_security_level(&name) {
            Some(Self::SecurityLevel)
        } else if let Some(usage) = expressions::usage(&name, config) {
            Some(usage)
        } else if let Some(knob) = catalogued {
            Some(Self::Catalogued(knob))
        } else {
            table::usage(&name, config.release())
        }
    }

    /// Says whether some values are not valid for such a knob, as far as condor-tune knows.
    pub fn can_be_judged(self) -> bool {
        match self {
            Self::Catalogued(knob) => knob.kind != ValueKind::Text && !knob.kind.is_path(),
            Self::Text => false,
            _ => true,
        }
    }

    /// Judges an expanded value as `release` would. An empty value means the default.
    pub fn judge(self, release: Release, value: &str) -> Judgement {
        if value.trim_ascii().is_empty() {
            return Judgement::Valid;
        }
        match self {
            Self::Catalogued(knob) => knob.validate_in(release, value).into(),
            Self::Typed { value_type, .. } => match value_type.validate(release, value) {
                Some(validity) => validity.into(),
                None => self.wrong_type(),
            },
            Self::Expression => match classad::check_syntax(release, value) {
                Ok(()) => Judgement::Valid,
                Err(EvalError::Unsupported) => Judgement::Unknown("it nests too deeply".to_owned()),
                Err(EvalError::Syntax(error)) => Judgement::Ignored(format!(
                    "HTCondor cannot parse it: {}.",
                    error.describe(value)
                )),
            },
            Self::DebugFlags => {
                debug_flags::complaint(value).map_or(Judgement::Valid, Judgement::Ignored)
            }
            Self::SecurityLevel => {
                let level = value.trim_ascii().to_ascii_uppercase();
                if level.starts_with(SECURITY_LEVEL_LETTERS) {
                    Judgement::Valid
                } else {
                    self.wrong_type()
                }
            }
            Self::Text => Judgement::Valid,
        }
    }

    /// Describes the valid values, as in "a whole number from 1 up".
    pub fn describe_values(self) -> String {
        match self {
            Self::Catalogued(knob) => knob.describe_values(),
            Self::Typed { value_type, .. } => value_type.describe(None),
            Self::Expression => "a ClassAd expression".to_owned(),
            Self::DebugFlags => "a list of debug flags".to_owned(),
            Self::SecurityLevel => "REQUIRED, PREFERRED, OPTIONAL or NEVER".to_owned(),
            Self::Text => "text".to_owned(),
        }
    }

    /// Returns the kind of the value, if it is a plain one such as a number.
    pub fn kind(self) -> Option<ValueKind> {
        match self {
            Self::Catalogued(knob) => Some(knob.kind),
            Self::Typed { value_type, .. } => Some(value_type.kind),
            _ => None,
        }
    }

    /// Says whether two values mean the same, as `True` and `1` do.
    pub fn same_value(self, one: &str, other: &str) -> bool {
        if one == other {
            return true;
        }
        match self {
            Self::Catalogued(knob) => knob.same_value(Some(one), Some(other)),
            Self::Typed { value_type, .. } => {
                let read = |text| value_type.validate(Release::NEWEST_KNOWN, text);
                matches!(read(one), Some(Validity::Valid(_))) && read(one) == read(other)
            }
            Self::SecurityLevel | Self::DebugFlags => one.eq_ignore_ascii_case(other),
            Self::Expression => knob::is_true_or_false(one) && one.eq_ignore_ascii_case(other),
            Self::Text => false,
        }
    }

    fn wrong_type(self) -> Judgement {
        Judgement::Fatal(format!("is not {}", self.describe_values()))
    }
}

impl From<Validity> for Judgement {
    fn from(validity: Validity) -> Self {
        match validity {
            Validity::Valid(_) => Self::Valid,
            Validity::Fatal(problem) => Self::Fatal(problem),
            Validity::Unknown => Self::Unknown("only HTCondor can evaluate it".to_owned()),
        }
    }
}

fn is_a_security_level(name: &str) -> bool {
    let Some((context, feature)) = name
        .strip_prefix("SEC_")
        .and_then(|rest| rest.rsplit_once('_'))
    else {
        return false;
    };
    SECURITY_FEATURES.contains(&feature)
        && SECURITY_CONTEXTS.split(' ').any(|known| known == context)
}
