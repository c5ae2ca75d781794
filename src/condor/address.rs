//! The file in which a running schedd says where it listens.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{release::Release, sys, units::KIB};

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    sinful: String,
    pub file: PathBuf,
    pub release: Option<Release>,
}

impl Address {
    /// A schedd removes the file when it stops, but not when it is killed.
    pub fn read(file: &Path) -> io::Result<Self> {
        let text = String::from_utf8_lossy(&sys::files::read(file, 64 * KIB)?).into_owned();
        // Anything else would make the tools look for a schedd by name, or take it for an option.
        match text.lines().next().filter(|line| line.starts_with('<') && line.ends_with('>')) {
            Some(line) => {
                Ok(Self { sinful: line.to_owned(), file: file.to_owned(), release: Release::from_banner(&text) })
            }
            None => Err(io::Error::new(io::ErrorKind::InvalidData, "it holds no address")),
        }
    }

    /// HTCondor's name for `<host:port?options>`.
    pub fn sinful(&self) -> &str {
        &self.sinful
    }
}
