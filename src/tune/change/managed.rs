//! The one config file that we own.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use crate::htcondor::config::{Config, MANAGED_FILE};
use crate::htcondor::knob;
use crate::os::files;
use crate::os::files::folder_of;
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
/// HTCondor never reads a subfolder, whatever the site's exclusion pattern is.
const DRAFTS: &str = ".condor-tune-drafts";

/// Where the file is, or else in the last folder of LOCAL_CONFIG_DIR.
pub fn locate(config: &Config) -> Result<PathBuf> {
    let existing = config
        .folders
        .iter()
        .rev()
        .find(|folder| folder.join(MANAGED_FILE).symlink_metadata().is_ok());
    let folder = existing.or(config.folders.last()).with_context(|| {
        format!(
            "{} sets no LOCAL_CONFIG_DIR, so there is nowhere to write. Set one, or use `export`.",
            config.root.display()
        )
    })?;
    ensure!(
        folder.is_absolute(),
        "LOCAL_CONFIG_DIR names the relative path {}. Make it absolute.",
        folder.display()
    );
    ensure!(
        folder.is_dir(),
        "the config folder {} does not exist. Create it first.",
        folder.display()
    );
    Ok(folder.join(MANAGED_FILE))
}

pub fn read(file: &Path) -> Result<Option<String>> {
    ensure!(
        !file.is_symlink(),
        "{} is a link, so something else manages it. Put a copy of its content in its place, or \
         use `export`.",
        file.display()
    );
    match files::read(file, MIB) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => {
            let bytes = read.with_context(|| format!("cannot read {}", file.display()))?;
            String::from_utf8(bytes).map(Some).with_context(|| {
                format!("{} is no longer UTF-8. Correct it by hand.", file.display())
            })
        }
    }
}

/// Plain assignments added by hand are kept. Anything else would be lost, so it is refused.
pub fn parse(file: &Path, content: &str) -> Result<BTreeMap<String, String>> {
    let mut values = BTreeMap::new();
    for (number, line) in (1..).zip(content.lines().map(str::trim)) {
        let place = || format!("{}:{number}", file.display());
        if line.starts_with("# format:") && line != FORMAT_LINE {
            bail!("{}: a newer condor-tune wrote this file. Upgrade.", place());
        }
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
        };
        let is_new = |name: &str| !values.contains_key(&name.to_ascii_uppercase());
        match line
            .split_once('=')
            .map(|(name, value)| (name.trim(), value.trim()))
        {
            Some((name, value))
                if is_name(name) && is_new(name) && profile::check_value(value).is_ok() =>
            {
                values.insert(name.to_ascii_uppercase(), value.to_owned());
            }
            _ => bail!(
                "{}: this line was added by hand, and could not be kept. Move it to another file.",
                place()
            ),
        }
    }
    Ok(values)
}

/// `None` if there is nothing to say, so that the file goes away.
pub fn render(values: &BTreeMap<String, String>) -> Option<String> {
    let lines: String = values
        .iter()
        .map(|(name, value)| config_line(name, value) + "\n")
        .collect();
    let warning = if values.keys().any(|name| knob::places_the_queue(name)) {
        QUEUE_WARNING
    } else {
        ""
    };
    (!values.is_empty()).then(|| format!("{warning}{HEADER}\n{FORMAT_LINE}\n{lines}"))
}

/// The assignments of any content, however it was edited.
pub fn lines_of(content: Option<&str>) -> BTreeMap<String, String> {
    content
        .into_iter()
        .flat_map(str::lines)
        .filter_map(|line| parse(Path::new(""), line).ok())
        .flatten()
        .collect()
}

pub fn changed_lines(before: Option<&str>, after: Option<&str>) -> BTreeSet<String> {
    let [before, after] = [before, after].map(lines_of);
    before
        .keys()
        .chain(after.keys())
        .filter(|name| before.get(*name) != after.get(*name))
        .cloned()
        .collect()
}

pub fn places_the_queue(content: &str) -> bool {
    lines_of(Some(content))
        .keys()
        .any(|name| knob::places_the_queue(name))
}

pub fn is_as_rendered(content: &str) -> bool {
    render(&lines_of(Some(content))).is_some_and(|rendered| rendered.ends_with(content))
}

/// The caller holds the folder's lock, so any drafts are leftovers.
pub fn discard_drafts(file: &Path) -> io::Result<()> {
    files::if_there(fs::remove_dir_all(folder_of(file).join(DRAFTS)))
}

/// Atomically, and synced.
pub fn write(file: &Path, content: Option<&str>) -> io::Result<()> {
    let drafts = folder_of(file).join(DRAFTS);
    discard_drafts(file)?;
    let written = match content {
        // Every user's tools read the config.
        Some(content) => fs::DirBuilder::new()
            .mode(0o700)
            .create(&drafts)
            .and_then(|()| files::replace_via(&drafts, file, content.as_bytes(), 0o644)),
        None => files::if_there(fs::remove_file(file)),
    };
    written
        .and(discard_drafts(file))
        .and_then(|()| files::sync_folder(folder_of(file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = include_str!("../../../tests/fixtures/formats/managed-1.conf");

    #[test]
    fn format_1_opens_and_is_written_back_unchanged() {
        let values = parse(Path::new("f"), FORMAT_1).unwrap();
        assert_eq!(
            (values["CONDOR_FSYNC"].as_str(), values["HISTORY"].as_str()),
            ("true", "")
        );
        assert_eq!(render(&values).unwrap(), FORMAT_1);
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
            let error = parse(Path::new("f"), &format!("{FORMAT_1}{added}\n"))
                .unwrap_err()
                .to_string();
            assert!(error.starts_with("f:6: "), "{added}: {error}");
        }
    }
}
