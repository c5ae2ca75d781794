//! Where things in a config come from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
pub enum Origin {
    File {
        #[serde(serialize_with = "crate::os::text::lossy_path")]
        file: Arc<Path>,
        /// Where the statement starts.
        first_line: usize,
        /// As HTCondor counts: the last line of the statement that ends in a newline.
        line: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        template: Option<Arc<str>>,
    },
    Environment,
    Detected,
    /// A schedd on another host said so, and its files are not known.
    Remote,
    #[default]
    Default,
}

impl Origin {
    pub fn at(file: &Arc<Path>, line: usize) -> Self {
        Self::File {
            file: file.clone(),
            first_line: line,
            line,
            template: None,
        }
    }

    /// Reads the `# at:` note of `condor_config_val -verbose`.
    pub fn from_htcondor(source: &str) -> Self {
        match (source, source.split_once(", line ")) {
            ("<Default>", _) => Self::Default,
            ("<Environment>", _) => Self::Environment,
            (_, None) => Self::Detected,
            (_, Some((file, rest))) => {
                let line = rest
                    .split(',')
                    .next()
                    .and_then(|line| line.parse().ok())
                    .unwrap_or(0);
                Self::at(&Path::new(file).into(), line)
            }
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File { file, .. } => Some(file),
            _ => None,
        }
    }

    /// Whether someone wrote this line, as opposed to HTCondor supplying it.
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
                if *first_line > 0 {
                    write!(out, ":{first_line}")?;
                }
                template
                    .iter()
                    .try_for_each(|template| write!(out, " (use {template})"))
            }
            Self::Environment => out.write_str("the environment"),
            Self::Detected => out.write_str("detected"),
            Self::Remote => out.write_str("the running schedd"),
            Self::Default => out.write_str("default"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// As written, with any prefix.
    pub name: String,
    /// The whole statement, with continued lines joined.
    pub text: String,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(skip)]
    pub order: usize,
}

/// Something that HTCondor stumbles on, or takes differently from how it reads.
#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: ProblemKind,
    pub origin: Origin,
    /// The statement, if there is one.
    pub text: String,
    pub message: String,
    pub remedy: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// Every HTCondor program exits on it.
    Fatal,
    /// HTCondor goes on, with something that its author cannot have meant.
    Misread,
    Remark,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}. {}", self.origin, self.message, self.remedy)
    }
}
