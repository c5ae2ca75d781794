//! The mistakes that a config can have, each with its message and its remedy.

use std::path::Path;
use std::{fmt, io};

use super::statement::FIRST_RELEASE_WITH_APPEND;
use super::{Origin, Unresolved};
use crate::os::text;

/// Something in a config that HTCondor rejects, or reads differently from how it looks.
#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: ProblemKind,
    pub origin: Origin,
    /// The start of the statement. It is empty if the problem is not with one statement.
    pub text: String,
    /// What is wrong, in lower case and without a full stop.
    pub message: String,
    /// What to do, in whole sentences.
    pub remedy: &'static str,
}

/// How serious a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// Every HTCondor program exits on it.
    Fatal,
    /// HTCondor goes on, but not as the line's author meant.
    Misread,
    /// HTCondor reads the line as it was meant, but in a form that it no longer supports.
    Obsolete,
    /// The config itself gives a warning, with a `warning :` line.
    Remark,
    /// The file is a template, from which Ansible or Puppet would make the real one.
    Unrendered,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}. {}", self.origin, self.message, self.remedy)
    }
}

/// What the reader found wrong. A [`Problem`] takes its message and its remedy from this.
#[derive(Clone, Copy)]
pub enum Mistake<'a> {
    UnreadableFile(&'a Path, &'a io::Error),
    UnknownTemplate(&'a str),
    UnknownIncludeOption,
    NoPersistentConfigDir,
    Unrendered {
        language: &'static str,
    },

    LoneCarriageReturn,
    ByteOrderMark,
    NulBytes,
    IndentedLastLine,
    CommentInContinuedLine,

    NoOperator,
    InvalidName(&'a str),
    InvalidMacro(&'a Unresolved),
    IgnoredWords {
        name: &'a str,
    },
    AppendNotSupported,
    ColonAssignment,
    UnclosedBlock,
    /// An `error :` or `warning :` line, with its message.
    MessageInConfig(&'a str),

    InvalidCondition(&'a Unresolved),
    IfTooDeep {
        limit: usize,
    },
    NoOpenIf,
    BranchAfterElse,
    UnclosedIf,
}

impl Mistake<'_> {
    /// Says what is wrong, in lower case and without a full stop.
    pub fn message(self) -> String {
        match self {
            Self::UnreadableFile(path, error) => format!("cannot read {}: {error}", path.display()),
            Self::UnknownTemplate(name) => {
                format!("this HTCondor has no template {}", text::excerpt(name))
            }
            Self::UnknownIncludeOption => "this include has an unknown option".to_owned(),
            Self::NoPersistentConfigDir => {
                "persistent config is on, but has no directory".to_owned()
            }
            Self::Unrendered { language } => {
                format!("this file is a template in {language}, and not yet a config")
            }
            Self::LoneCarriageReturn => {
                "a carriage return alone does not end a line, so all of this is one line".to_owned()
            }
            Self::ByteOrderMark => "HTCondor reads the file's byte-order mark as text".to_owned(),
            Self::NulBytes => "this line has NUL bytes, as UTF-16 and binary files do".to_owned(),
            Self::IndentedLastLine => "an indented last line needs a newline after it".to_owned(),
            Self::CommentInContinuedLine => "this continued line ends in a comment, so the \
                                             comment's last character becomes part of the value"
                .to_owned(),
            Self::NoOperator => "this line has no `=`".to_owned(),
            Self::InvalidName(name) => format!("\"{}\" is not a valid name", text::excerpt(name)),
            Self::InvalidMacro(error) | Self::InvalidCondition(error) => error.reason.clone(),
            Self::IgnoredWords { name } => format!(
                "this sets {}, and the other words before the `=` are ignored",
                text::excerpt(name)
            ),
            Self::AppendNotSupported => format!(
                "in HTCondor releases before {FIRST_RELEASE_WITH_APPEND}, `+=` replaces the value \
                 instead of appending to it"
            ),
            Self::ColonAssignment => "assigning with `:` is obsolete".to_owned(),
            Self::UnclosedBlock => "this `@=` block never ends".to_owned(),
            Self::MessageInConfig(message) => {
                format!("the config says \"{}\"", text::excerpt(message))
            }
            Self::IfTooDeep { limit } => format!("conditions nest more than {limit} deep"),
            Self::NoOpenIf => "this line has no `if` before it".to_owned(),
            Self::BranchAfterElse => "only `endif` can follow an `else`".to_owned(),
            Self::UnclosedIf => "this `if` is never closed".to_owned(),
        }
    }

    /// Says what to do, in whole sentences.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::UnreadableFile(..) => "Restore the file, or remove its name from the config.",
            Self::UnknownTemplate(_) => {
                "Choose one of the templates that `condor_config_val use CATEGORY` lists."
            }
            Self::UnknownIncludeOption => {
                "Write only `ifexist`, `command` or `command into FILE` before the colon."
            }
            Self::NoPersistentConfigDir => "Set PERSISTENT_CONFIG_DIR.",
            Self::Unrendered { .. } => {
                "Render the template as your config management does, and check the result."
            }
            Self::LoneCarriageReturn => "Save the file with Unix line endings.",
            Self::ByteOrderMark => "Save the file as UTF-8 without a byte-order mark.",
            Self::NulBytes => "Save the file as UTF-8, or move it out of the config.",
            Self::IndentedLastLine => "End the file with a newline.",
            Self::CommentInContinuedLine => "Move the comment, or end it with a backslash.",
            Self::NoOperator | Self::InvalidName(_) => {
                "Write `NAME = value`, or start the line with `#`."
            }
            Self::InvalidMacro(_) => "Correct that macro.",
            Self::IgnoredWords { .. } => "Write only one name before the `=`.",
            Self::AppendNotSupported => "Write `NAME = $(NAME) more`.",
            Self::ColonAssignment => "Write `=` in place of the `:`.",
            Self::UnclosedBlock => "Close the block with a line that has `@` and the block's tag.",
            Self::MessageInConfig(_) => "Fix what the message describes.",
            Self::InvalidCondition(_) => {
                "Put the expression in a macro such as TEST, and write `if $INT(TEST)`."
            }
            Self::IfTooDeep { .. } => "Use fewer levels of `if`.",
            Self::NoOpenIf => "Match each `if` with one `endif`.",
            Self::BranchAfterElse => "Move this branch before the `else`.",
            Self::UnclosedIf => "Add an `endif` in the same file.",
        }
    }

    /// Returns an invisible cause of the rejected line `text` if there is one, and otherwise
    /// `self`.
    pub fn or_invisible_cause(self, text: &str) -> Self {
        const BYTE_ORDER_MARK: char = '\u{feff}';
        if text.starts_with(BYTE_ORDER_MARK) {
            Self::ByteOrderMark
        } else if text.contains('\0') {
            Self::NulBytes
        } else if text.starts_with([' ', '\t']) {
            // Every line is trimmed, except a last line without a newline.
            Self::IndentedLastLine
        } else {
            self
        }
    }
}
