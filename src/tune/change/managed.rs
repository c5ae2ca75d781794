//! The managed file, which is the one config file that condor-tune writes.
//!
//! Its content is an `Option` throughout, where `None` means that there is no such file.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use crate::htcondor::config::{Config, MANAGED_FILE};
use crate::htcondor::knob;
use crate::os::files;
use crate::os::files::directory_of;
use crate::os::units::MIB;
use crate::tune::profile;
use crate::tune::profile::config_line;

const FORMAT_LINE: &str = "# format: 1";
const HEADER: &str = "# Written by condor-tune. Change it with `apply`; undo with `rollback`.";
const QUEUE_WARNING: &str = "\
# DO NOT REMOVE OR PURGE THIS FILE. It says where the job queue is.
# Without it the schedd starts with an empty queue, and every job is lost.
# To move the queue back, use `condor-tune rollback --restart`.
";
/// The subdirectory in which a new version is written before it is renamed into place. HTCondor
/// never reads a subdirectory, whatever the site's exclusion pattern is.
const DRAFTS_DIR: &str = ".condor-tune-drafts";
const MAX_FILE_BYTES: u64 = MIB;
/// Every user's tools read the config.
const FILE_MODE: u32 = 0o644;

/// The assignments of the managed file, by their name in upper case and with any prefix.
pub type Lines = BTreeMap<String, String>;

/// Returns the path of the managed file. If there is none yet, it goes in the last directory of
/// `LOCAL_CONFIG_DIR`.
pub fn locate(config: &Config) -> Result<PathBuf> {
    let dir_with_the_file = config
        .local_dirs
        .iter()
        .rfind(|dir| dir.join(MANAGED_FILE).symlink_metadata().is_ok());
    let Some(dir) = dir_with_the_file.or(config.local_dirs.last()) else {
        bail!(
            "{} sets no LOCAL_CONFIG_DIR, so there is nowhere to write. Set LOCAL_CONFIG_DIR, or \
             use `condor-tune export`.",
            config.root.display()
        );
    };
    ensure!(
        dir.is_absolute(),
        "LOCAL_CONFIG_DIR names the relative path {}. Make it absolute.",
        dir.display()
    );
    ensure!(
        dir.is_dir(),
        "the config directory {} does not exist. Create it first.",
        dir.display()
    );
    Ok(dir.join(MANAGED_FILE))
}

/// Reads the managed file. Refuses a symlink.
pub fn read(file: &Path) -> Result<Option<String>> {
    ensure!(
        !file.is_symlink(),
        "{} is a symlink, so something else manages it. Replace the symlink with a copy of its \
         content, or use `condor-tune export`.",
        file.display()
    );
    let bytes = match files::read(file, MAX_FILE_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let content = String::from_utf8(bytes).with_context(|| {
        format!(
            "{} is no longer valid UTF-8. Remove the invalid bytes with an editor, but do not \
             delete the file",
            file.display()
        )
    })?;
    Ok(Some(content))
}

/// Parses the managed file in order to rewrite it.
///
/// Plain assignments that were added by hand are kept. Any other statement would be lost in the
/// rewrite, so it is refused.
pub fn parse(file: &Path, content: &str) -> Result<Lines> {
    let file = file.display();
    let mut lines = Lines::new();
    for (number, line) in (1..).zip(content.lines().map(str::trim)) {
        if line.starts_with("# format:") && line != FORMAT_LINE {
            bail!("{file}:{number}: a newer condor-tune wrote this file. Upgrade condor-tune.");
        }
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match parse_assignment(line) {
            Some((name, value)) if !lines.contains_key(&name) => lines.insert(name, value),
            _ => bail!(
                "{file}:{number}: this line was added by hand, and condor-tune cannot keep it. \
                 Move the line to another config file."
            ),
        };
    }
    Ok(lines)
}

/// Collects the plain assignments in `content`, and skips every other line.
pub fn parse_leniently(content: Option<&str>) -> Lines {
    let content = content.unwrap_or_default();
    content.lines().filter_map(parse_assignment).collect()
}

/// Parses `NAME = value` into the name in upper case and the value. `None` for any other line.
fn parse_assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim();
    let value = value.trim();
    if !is_plain_name(name) || profile::check_value(value).is_err() {
        return None;
    }
    Some((name.to_ascii_uppercase(), value.to_owned()))
}

fn is_plain_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.".contains(&byte);
    !name.is_empty() && name.bytes().all(is_allowed)
}

/// Builds the content of the managed file. Without any lines it is `None`, so that the file is
/// removed.
pub fn render(lines: &Lines) -> Option<String> {
    if lines.is_empty() {
        return None;
    }
    let warning = if sets_where_the_queue_is(lines) {
        QUEUE_WARNING
    } else {
        ""
    };
    let assignments: String = lines
        .iter()
        .map(|(name, value)| config_line(name, value) + "\n")
        .collect();
    Some(format!("{warning}{HEADER}\n{FORMAT_LINE}\n{assignments}"))
}

/// Lists the names of the lines that are added, changed or removed.
pub fn changed_lines(before: Option<&str>, after: Option<&str>) -> BTreeSet<String> {
    let before = parse_leniently(before);
    let after = parse_leniently(after);
    before
        .keys()
        .chain(after.keys())
        .filter(|name| before.get(*name) != after.get(*name))
        .cloned()
        .collect()
}

pub fn sets_where_the_queue_is(lines: &Lines) -> bool {
    lines.keys().any(|name| knob::sets_queue_location(name))
}

/// Whether `content` is laid out as [`render`] would write it. Lines at the top may be missing.
pub fn is_as_rendered(content: &str) -> bool {
    render(&parse_leniently(Some(content))).is_some_and(|rendered| rendered.ends_with(content))
}

/// Removes the drafts that a killed run has left. The caller must hold the lock on the directory of
/// `file`.
pub fn discard_drafts(file: &Path) -> io::Result<()> {
    files::ignore_not_found(fs::remove_dir_all(directory_of(file).join(DRAFTS_DIR)))
}

/// Replaces or removes the managed file atomically, and fsyncs its directory.
pub fn write(file: &Path, content: Option<&str>) -> io::Result<()> {
    discard_drafts(file)?;
    let written = match content {
        Some(content) => replace_through_a_draft(file, content),
        None => files::ignore_not_found(fs::remove_file(file)),
    };

    // The drafts are removed even if the write failed.
    let discarded = discard_drafts(file);
    written?;
    discarded?;
    files::sync_dir(directory_of(file))
}

fn replace_through_a_draft(file: &Path, content: &str) -> io::Result<()> {
    let drafts_dir = directory_of(file).join(DRAFTS_DIR);
    fs::DirBuilder::new().mode(0o700).create(&drafts_dir)?;
    files::replace_via(&drafts_dir, file, content.as_bytes(), FILE_MODE)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = include_str!("../../../tests/fixtures/formats/managed-1.conf");

    #[test]
    fn format_1_opens_and_is_written_back_unchanged() {
        let lines = parse(Path::new("f"), FORMAT_1).unwrap();
        assert_eq!(lines["CONDOR_FSYNC"], "true");
        assert_eq!(lines["HISTORY"], "");
        assert_eq!(render(&lines).unwrap(), FORMAT_1);
    }

    #[test]
    fn what_could_not_be_kept_is_refused_with_its_line() {
        for added in [
            "use ROLE:Submit",
            "A = 1 \\",
            "A += 1",
            "CONDOR_FSYNC = false",
            "# format: 2",
        ] {
            let content = format!("{FORMAT_1}{added}\n");
            let error = parse(Path::new("f"), &content).unwrap_err().to_string();
            assert!(error.starts_with("f:6: "), "{added}: {error}");
        }
    }

    #[test]
    fn lenient_parsing_skips_all_but_assignments_and_keeps_the_last_of_each() {
        let lines = parse_leniently(Some("# A = 0\n#B=0\nuse ROLE:Submit\n a = 1 \nA = 2\n"));
        assert_eq!(lines, Lines::from([("A".to_owned(), "2".to_owned())]));
    }
}
