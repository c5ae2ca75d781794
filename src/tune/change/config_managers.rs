//! Signs that a configuration manager looks after the config folder.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Plan, managed};
use crate::htcondor::config::MANAGED_FILE;
use crate::os::files;
use crate::os::units::{KIB, MIB};

/// With whether it removes files that it does not know.
const KEEPERS: [(&str, bool); 5] = [
    ("Puppet", true),
    ("Chef", true),
    ("Salt", true),
    ("CFEngine", true),
    ("Ansible", false),
];
/// Written by the HEP Puppet module, which purges the folder.
const PUPPET_FILES: [&str; 2] = ["00_config_local.config", "60_custom_knobs.config"];
const PUPPET_RESOURCES: [&str; 3] = [
    "/opt/puppetlabs/puppet/cache/state/resources.txt",
    "/var/cache/puppet/state/resources.txt",
    "/var/lib/puppet/state/resources.txt",
];

struct ConfigManager {
    name: &'static str,
    purges: bool,
    /// The file that gave it away.
    sign: String,
}

/// Fails if the queue would depend on a file that is going to be purged.
pub fn caveat(plan: &Plan, moves: bool) -> Result<Option<String>> {
    let new_content = plan.after.as_deref().filter(|_| plan.writes());
    let Some((keeper, content)) = of(files::folder_of(&plan.file)).zip(new_content) else {
        return Ok(None);
    };
    let (seen, format) = (
        format!("{} manages this folder, by {}", keeper.name, keeper.sign),
        keeper.name.to_lowercase(),
    );
    let export = match format.as_str() {
        "puppet" | "ansible" => format!("`condor-tune export --format {format}`"),
        _ => "`condor-tune export`".to_owned(),
    };
    ensure!(
        !(keeper.purges && moves && managed::places_the_queue(content)),
        "{seen}. If it purged our file, the schedd would start with an empty queue. Use {export}, \
         which has the steps."
    );
    Ok(Some(format!(
        "{seen}, and may remove or override our file. {export} gives the lines for it."
    )))
}

/// One that purges comes before one that does not.
fn of(folder: &Path) -> Option<ConfigManager> {
    let text = |file: &Path, limit| {
        String::from_utf8_lossy(&files::read(file, limit).unwrap_or_default()).to_lowercase()
    };
    let neighbours = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let by_header = neighbours
        .filter(|file| !file.ends_with(MANAGED_FILE))
        .filter_map(|file| {
            let is_module = PUPPET_FILES.iter().any(|name| file.ends_with(name));
            let (name, purges) =
                named_in_header(&text(&file, 256 * KIB)).or(is_module.then_some(KEEPERS[0]))?;
            Some(ConfigManager {
                name,
                purges,
                sign: file.display().to_string(),
            })
        });
    let resource = format!("file[{}]", folder.display()).to_lowercase();
    let by_agent = PUPPET_RESOURCES.into_iter().filter(|list| {
        text(Path::new(list), 16 * MIB)
            .lines()
            .any(|line| line == resource)
    });
    let by_agent = by_agent.map(|list| ConfigManager {
        name: "Puppet",
        purges: true,
        sign: list.to_owned(),
    });
    by_header
        .chain(by_agent)
        .max_by_key(|keeper| (keeper.purges, keeper.sign.clone()))
}

fn named_in_header(text: &str) -> Option<(&'static str, bool)> {
    let claims = |line: &&str| {
        let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
        line.trim_start().starts_with('#')
            && has(&[
                "manage",
                "generated",
                "maintained",
                "control",
                "do not edit",
            ])
            && !has(&["not managed"])
    };
    let words: Vec<&str> = text
        .lines()
        .take(10)
        .filter(claims)
        .flat_map(|line| line.split(|next: char| !next.is_alphabetic()))
        .collect();
    KEEPERS
        .into_iter()
        .find(|(name, _)| words.contains(&name.to_lowercase().as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_must_claim_the_file() {
        let named = |text| named_in_header(text).map(|(name, _)| name);
        assert_eq!(
            named("##\n# this file is managed by puppet.\nA = 1"),
            Some("Puppet")
        );
        assert_eq!(named("# ansible_managed"), Some("Ansible"));
        assert_eq!(named("# local tweaks, not managed by puppet"), None);
        assert_eq!(
            named("MANAGER = puppet\n# basalt is managed elsewhere"),
            None
        );
    }
}
