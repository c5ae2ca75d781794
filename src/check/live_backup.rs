use super::Subject;
use crate::{
    config::Origin,
    finding::{About, Finding, Severity},
};

pub const ABOUT: About = About {
    name: "live-backup",
    text: "A file in LOCAL_CONFIG_DIR that looks like a backup or a draft, and that HTCondor reads all the \
           same. `x.conf.bak` \
           sorts after `x.conf`, so the old values win.",
};

const ENDINGS: [&str; 13] =
    ["bak", "backup", "orig", "old", "tmp", "new", "save", "swp", "rej", "disabled", "off", "dpkg-new", "ucf-old"];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let config = subject.config;
    let looks_set_aside = |name: &str| {
        name.split('.').skip(1).any(|part| {
            ENDINGS.contains(&part.trim_end_matches(|last: char| last.is_ascii_digit() || "-_".contains(last)))
        })
    };
    let in_folders =
        config.files.iter().filter(|file| config.folders.iter().any(|folder| file.parent() == Some(folder)));
    let backups = in_folders
        .filter(|file| looks_set_aside(&file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()));
    let last_assignments = config.last_assignments();
    let findings = backups.map(|file| {
        let finding =
            Finding::new(&ABOUT, Severity::Warning, format!("HTCondor reads {} as live config", file.display()));
        let finding = match last_assignments.iter().find(|assignment| assignment.origin.file() == Some(file)) {
            Some(assignment) => {
                finding.because(format!("It has the last word on {}.", assignment.name)).on(*assignment)
            }
            None => finding.at(&Origin::at(file, 0), ""),
        };
        finding.so("Move it out of the folder, or into a subfolder.")
    });
    findings.collect()
}
