//! The `unread-config` rule: files that belong to the config were not read.

use std::path::{Path, PathBuf};

use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Config;
use crate::htcondor::knob;
use crate::os::files;

pub const ABOUT: About = About {
    name: "unread-config",
    detects: "The root file has a directory such as `config.d` beside it, but names one of that name \
              elsewhere. Or, without HTCondor at hand, none of the config directories exists. It \
              is info if there is no root file: the file is only a fragment, or `--root` assumed \
              the packaged one.",
    why: "A check of files that were not read passes, whatever is in them.",
    example: "In CI, `--config repo/condor_config` names /etc/condor/config.d, and the changed \
              files are in repo/config.d.",
    fix: "Lay the checkout out as it is installed, with its files in DIR/etc/condor, and give \
          `--root DIR` in place of `--config`.",
};

/// A root file sets at least one of these.
const SIGNS_OF_A_ROOT_FILE: [&str; 4] = [
    knob::RELEASE_DIR,
    knob::LOCAL_DIR,
    knob::LOCAL_CONFIG_DIR,
    knob::LOCAL_CONFIG_FILE,
];
const USE_ROOT: &str = "To check a checkout, put its files where they are installed, as in \
                        DIR/etc/condor, and give `--root DIR`.";

/// Reports each part of `config` that was not read, or that is only assumed.
pub fn find(config: &Config) -> Vec<Finding> {
    let unread = passed_over(config).or_else(|| no_directory_exists(config));
    unread.into_iter().chain(no_root_file(config)).collect()
}

/// Tells whether files that were not read may well define further macros.
pub fn is_incomplete(config: &Config) -> bool {
    is_a_fragment(config) || passed_over(config).is_some() || no_directory_exists(config).is_some()
}

/// Reports a directory beside the root file that looks like a copy of a config directory.
fn passed_over(config: &Config) -> Option<Finding> {
    let read: Vec<PathBuf> = config
        .local_dirs
        .iter()
        .map(|dir| files::resolve(dir))
        .collect();
    for named in config.local_dirs.iter().rev() {
        let beside = files::directory_of(&config.root).join(named.file_name()?);
        if has_entries(&beside) && !read.contains(&files::resolve(&beside)) {
            let summary = format!(
                "{} was not read, because the config names {}",
                beside.display(),
                named.display()
            );
            return Some(unread(config, summary, USE_ROOT));
        }
    }
    None
}

fn has_entries(dir: &Path) -> bool {
    dir.read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
}

/// Reports that a config that may be another host's has none of its directories here.
fn no_directory_exists(config: &Config) -> Option<Finding> {
    let last = config.local_dirs.last()?;
    let is_missing = |dir| config.missing_dirs.contains(dir);
    if !config.is_offline() || !config.local_dirs.iter().all(is_missing) {
        return None;
    }

    let summary = format!(
        "{} does not exist, so no file in it was checked",
        last.display()
    );
    let action = match config.checkout {
        Some(_) => "Add that directory to the checkout, or correct LOCAL_CONFIG_DIR.",
        None => USE_ROOT,
    };
    Some(unread(config, summary, action))
}

fn unread(config: &Config, summary: String, action: &str) -> Finding {
    Finding::new(&ABOUT, Severity::Warning, summary)
        .at_assignment(config.winning_assignment(knob::LOCAL_CONFIG_DIR))
        .with_action(action)
}

fn no_root_file(config: &Config) -> Option<Finding> {
    let root = config.root.display();
    if config.checkout.is_some() && config.missing_files.contains(&config.root) {
        let summary = format!("{root} is not there, so the packaged root file is assumed");
        let finding = Finding::new(&ABOUT, Severity::Info, summary)
            .with_evidence("That has SPOOL in /var/lib/condor/spool, as on Enterprise Linux.")
            .with_action("If your hosts have another root file, copy it into the checkout.");
        return Some(finding);
    }
    if !is_a_fragment(config) {
        return None;
    }

    let summary = format!("{root} looks like a fragment, and was checked on its own");
    let finding = Finding::new(&ABOUT, Severity::Info, summary)
        .with_evidence(
            "It names no other config files, which may override it or define its macros.",
        )
        .with_action(USE_ROOT);
    Some(finding)
}

fn is_a_fragment(config: &Config) -> bool {
    let is_set = |name: &&str| config.winning_assignment(name).is_some();
    !config.files.is_empty() && !SIGNS_OF_A_ROOT_FILE.iter().any(is_set)
}
