//! The file in which a running schedd says where it listens.

use std::io;
use std::path::{Path, PathBuf};

use crate::htcondor::release::Release;
use crate::os;
use crate::os::units::KIB;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    sinful: String,
    pub file: PathBuf,
    pub release: Option<Release>,
}

impl Address {
    /// A schedd removes the file when it stops, but not when it is killed.
    pub fn read(file: &Path) -> io::Result<Self> {
        let text = String::from_utf8_lossy(&os::files::read(file, 64 * KIB)?).into_owned();
        let address = text
            .lines()
            .next()
            .and_then(|line| Self::parse(line, Release::from_banner(&text)));
        let address = address
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it holds no address"))?;
        Ok(Self {
            file: file.to_owned(),
            ..address
        })
    }

    pub fn parse(sinful: &str, release: Option<Release>) -> Option<Self> {
        // Anything else would make the tools look for a schedd by name, or take it for an option.
        let is_address = sinful.starts_with('<') && sinful.ends_with('>');
        is_address.then(|| Self {
            sinful: sinful.to_owned(),
            file: PathBuf::new(),
            release,
        })
    }

    /// HTCondor's name for `<host:port?options>`.
    pub fn sinful(&self) -> &str {
        &self.sinful
    }
}
