//! Detecting a configuration manager, such as Puppet, that manages the config directory.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use super::relocation::Relocation;
use super::{Plan, managed};
use crate::htcondor::config::MANAGED_FILE;
use crate::os::files;
use crate::os::units::{KIB, MIB};

/// A configuration manager that condor-tune knows.
#[derive(Clone, Copy)]
struct ConfigManager {
    name: &'static str,
    /// Whether it removes the files that it does not know.
    purges: bool,
    /// The command that prints a profile in the best form for it.
    export_command: &'static str,
}

const PUPPET: ConfigManager = ConfigManager {
    name: "Puppet",
    purges: true,
    export_command: "condor-tune export --format puppet",
};

const CONFIG_MANAGERS: [ConfigManager; 5] = [
    PUPPET,
    ConfigManager {
        name: "Chef",
        purges: true,
        export_command: "condor-tune export",
    },
    ConfigManager {
        name: "Salt",
        purges: true,
        export_command: "condor-tune export",
    },
    ConfigManager {
        name: "CFEngine",
        purges: true,
        export_command: "condor-tune export",
    },
    ConfigManager {
        name: "Ansible",
        purges: false,
        export_command: "condor-tune export --format ansible",
    },
];

/// Files that the HEP Puppet module writes. That module purges the directory.
const PUPPET_MODULE_FILES: [&str; 2] = ["00_config_local.config", "60_custom_knobs.config"];
/// Where a Puppet agent lists the resources that it manages.
const PUPPET_RESOURCE_LISTS: [&str; 3] = [
    "/opt/puppetlabs/puppet/cache/state/resources.txt",
    "/var/cache/puppet/state/resources.txt",
    "/var/lib/puppet/state/resources.txt",
];
/// Words with which a comment says that a tool owns the file.
const OWNERSHIP_WORDS: [&str; 5] = [
    "manage",
    "generated",
    "maintained",
    "control",
    "do not edit",
];

const MAX_HEADER_LINES: usize = 10;
const MAX_CONFIG_FILE_BYTES: u64 = 256 * KIB;
const MAX_RESOURCE_LIST_BYTES: u64 = 16 * MIB;

/// A configuration manager that was found.
struct Detection {
    manager: ConfigManager,
    /// The path of the file that shows it.
    evidence: String,
}

/// Returns a caveat if `plan` writes into a directory that a configuration manager manages.
///
/// Refuses a move after which the queue would depend on a file that the manager would purge.
pub fn check(plan: &Plan, relocation: &Relocation) -> Result<Option<String>> {
    let Some(Detection { manager, evidence }) = detect(files::directory_of(&plan.file)) else {
        return Ok(None);
    };
    if !plan.writes_the_file() || plan.after.is_none() {
        return Ok(None);
    }

    let finding = format!(
        "{} manages the config directory (see {evidence})",
        manager.name
    );
    let export = manager.export_command;
    let moves_the_queue = relocation.moves_spool() || relocation.moves_log();
    let new_lines = managed::parse_leniently(plan.after.as_deref());
    if manager.purges && moves_the_queue && managed::sets_where_the_queue_is(&new_lines) {
        bail!(
            "{finding}. If it purged condor-tune's file, the schedd would start with an empty \
             queue. Use `{export}`, which prints the steps of the move."
        );
    }
    Ok(Some(format!(
        "{finding}, and may remove or override condor-tune's file. To get the lines for {}, use \
         `{export}`.",
        manager.name
    )))
}

/// Finds the manager of `config_dir`. Of several, one that purges is preferred.
fn detect(config_dir: &Path) -> Option<Detection> {
    let mut detections = Vec::new();

    if let Ok(listing) = fs::read_dir(config_dir) {
        for file in listing.flatten().map(|entry| entry.path()) {
            if let Some(manager) = manager_of_file(&file) {
                detections.push(Detection {
                    manager,
                    evidence: file.display().to_string(),
                });
            }
        }
    }

    let resource = format!("file[{}]", config_dir.display()).to_lowercase();
    for list in PUPPET_RESOURCE_LISTS {
        let resources = read_in_lower_case(Path::new(list), MAX_RESOURCE_LIST_BYTES);
        if resources.lines().any(|line| line == resource) {
            detections.push(Detection {
                manager: PUPPET,
                evidence: list.to_owned(),
            });
        }
    }

    // The path breaks ties, so that the result does not depend on the order of the listing.
    detections
        .into_iter()
        .max_by_key(|found| (found.manager.purges, found.evidence.clone()))
}

/// Recognises the manager of one config file by the file's header, or else by its name.
fn manager_of_file(file: &Path) -> Option<ConfigManager> {
    if file.ends_with(MANAGED_FILE) {
        return None;
    }
    let text = read_in_lower_case(file, MAX_CONFIG_FILE_BYTES);
    if let Some(manager) = manager_in_header(&text) {
        return Some(manager);
    }
    let is_from_the_puppet_module = PUPPET_MODULE_FILES.iter().any(|name| file.ends_with(name));
    is_from_the_puppet_module.then_some(PUPPET)
}

/// Finds the manager that a comment at the top of `text` names as the file's owner. `text` is in
/// lower case.
fn manager_in_header(text: &str) -> Option<ConfigManager> {
    let words: Vec<&str> = text
        .lines()
        .take(MAX_HEADER_LINES)
        .filter(|line| claims_ownership(line))
        .flat_map(|line| line.split(|character: char| !character.is_alphabetic()))
        .collect();
    CONFIG_MANAGERS
        .into_iter()
        .find(|manager| words.contains(&manager.name.to_lowercase().as_str()))
}

fn claims_ownership(line: &str) -> bool {
    let is_comment = line.trim_start().starts_with('#');
    let has_an_ownership_word = OWNERSHIP_WORDS.iter().any(|word| line.contains(word));
    is_comment && has_an_ownership_word && !line.contains("not managed")
}

/// Reads a file as text in lower case. A file that is unreadable or too large counts as empty.
fn read_in_lower_case(file: &Path, max_bytes: u64) -> String {
    let bytes = files::read(file, max_bytes).unwrap_or_default();
    String::from_utf8_lossy(&bytes).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_in(header: &str) -> Option<&'static str> {
        manager_in_header(header).map(|manager| manager.name)
    }

    #[test]
    fn a_header_must_claim_the_file() {
        assert_eq!(
            name_in("##\n# this file is managed by puppet.\nA = 1"),
            Some("Puppet")
        );
        assert_eq!(name_in("# ansible_managed"), Some("Ansible"));
        assert_eq!(name_in("# local tweaks, not managed by puppet"), None);
        assert_eq!(
            name_in("MANAGER = puppet\n# basalt is managed elsewhere"),
            None
        );
    }
}
