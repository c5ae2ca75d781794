//! Assignments, and where each comes from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The line number in an origin that stands for a whole file.
const NO_LINE: usize = 0;

/// Where a statement or a value comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
pub enum Origin {
    File {
        #[serde(serialize_with = "crate::os::text::lossy_path")]
        file: Arc<Path>,
        /// The line on which the statement starts.
        first_line: usize,
        /// The line that HTCondor reports: the last line of the statement that ends in a newline.
        line: usize,
        /// The template that the statement is part of. The lines are then those of the `use`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        template: Option<Arc<str>>,
    },
    /// A `_CONDOR_` environment variable.
    Environment,
    /// HTCondor works the value out by itself, as it does the host's name.
    Detected,
    /// A schedd on another host reported the value, and its files are not known.
    Remote,
    #[default]
    Default,
}

impl Origin {
    /// Makes the origin of a statement on one line of `file`.
    pub fn at(file: &Arc<Path>, line: usize) -> Self {
        Self::File {
            file: file.clone(),
            first_line: line,
            line,
            template: None,
        }
    }

    /// Makes an origin that stands for `file` as a whole.
    pub(super) fn whole_file(file: &Arc<Path>) -> Self {
        Self::at(file, NO_LINE)
    }

    /// Narrows the origin of a whole file to some of its lines. Any other origin stays as it is, so
    /// all the lines of a template count as the line of its `use`.
    pub(super) fn with_lines(&self, first_line: usize, last_line: usize) -> Self {
        match self {
            Self::File {
                file,
                line: NO_LINE,
                template: None,
                ..
            } => Self::File {
                file: file.clone(),
                first_line,
                line: last_line,
                template: None,
            },
            other => other.clone(),
        }
    }

    /// Parses the `# at:` note of `condor_config_val -verbose`, such as `/etc/condor/x, line 3`.
    pub(super) fn from_dump(source: &str) -> Self {
        match source {
            "<Default>" => return Self::Default,
            "<Environment>" => return Self::Environment,
            _ => {}
        }
        let Some((file, rest)) = source.split_once(", line ") else {
            return Self::Detected;
        };

        let (line, _) = rest.split_once(',').unwrap_or((rest, ""));
        Self::at(&Path::new(file).into(), line.parse().unwrap_or(NO_LINE))
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File { file, .. } => Some(file),
            _ => None,
        }
    }

    /// Says whether someone at the site wrote this statement, as opposed to HTCondor supplying it.
    pub fn is_written(&self) -> bool {
        matches!(self, Self::File { template: None, .. } | Self::Environment)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File {
                file,
                first_line,
                template,
                ..
            } => {
                write!(out, "{}", file.display())?;
                if *first_line != NO_LINE {
                    write!(out, ":{first_line}")?;
                }
                if let Some(template) = template {
                    write!(out, " (use {template})")?;
                }
                Ok(())
            }
            Self::Environment => out.write_str("the environment"),
            Self::Detected => out.write_str("detected"),
            Self::Remote => out.write_str("the running schedd"),
            Self::Default => out.write_str("default"),
        }
    }
}

/// One statement that gives a name a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// The name as written, with any prefix.
    pub name: String,
    /// The whole statement, with continued lines joined.
    pub text: String,
    #[serde(flatten)]
    pub origin: Origin,
    /// Its number among the config's assignments, counted from 1 in the order of reading.
    #[serde(skip)]
    pub order: usize,
}

impl Assignment {
    /// Returns the value as it is written.
    pub fn value_text(&self) -> &str {
        self.text
            .split_once('=')
            .map_or("", |(_, value)| value.trim())
    }
}
