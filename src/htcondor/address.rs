//! The address at which a running daemon listens, and the file that it writes the address to.

use std::io;
use std::path::{Path, PathBuf};

use crate::htcondor::release::Release;
use crate::os::files;
use crate::os::units::KIB;

const MAX_FILE_BYTES: u64 = 64 * KIB;

/// Where a daemon listens.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    sinful: String,
    /// The address file. The path is empty if the address came from a collector.
    pub file: PathBuf,
    /// The release that the daemon runs.
    pub release: Option<Release>,
}

impl Address {
    /// Reads an address file. A schedd removes that file when it stops, but not when it is killed.
    pub fn read(file: &Path) -> io::Result<Self> {
        let bytes = files::read(file, MAX_FILE_BYTES)?;
        let text = String::from_utf8_lossy(&bytes);
        let first_line = text.lines().next().unwrap_or_default();

        let Some(mut address) = Self::parse(first_line, Release::from_banner(&text)) else {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it holds no address",
            ));
        };
        address.file = file.to_owned();
        Ok(address)
    }

    /// Accepts an address of the form `<host:port?options>`.
    pub fn parse(sinful: &str, release: Option<Release>) -> Option<Self> {
        // The tools would take anything else for the name of a schedd, or for an option.
        if !sinful.starts_with('<') || !sinful.ends_with('>') {
            return None;
        }
        Some(Self {
            sinful: sinful.to_owned(),
            file: PathBuf::new(),
            release,
        })
    }

    /// Returns the address as `<host:port?options>`, which HTCondor calls a sinful string.
    pub fn sinful(&self) -> &str {
        &self.sinful
    }
}
