use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Origin;
use crate::htcondor::placement;
use crate::htcondor::placement::Edit;

pub const ABOUT: About = About {
    name: "live-backup",
    detects: "A file in LOCAL_CONFIG_DIR that looks like a backup or a draft, and that HTCondor \
              reads all the same. `x.conf.bak` sorts after `x.conf`, so the old values win.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let config = subject.config;
    let in_folders = config.files.iter().filter(|file| {
        config
            .folders
            .iter()
            .any(|folder| file.parent() == Some(folder))
    });
    let backups = in_folders.filter(|file| placement::looks_set_aside(file));
    let last_assignments = config.last_assignments();
    let findings = backups.map(|file| {
        let finding = Finding::new(
            &ABOUT,
            Severity::Warning,
            format!("HTCondor reads {} as live config", file.display()),
        );
        let finding = match last_assignments
            .iter()
            .find(|assignment| assignment.origin.file() == Some(file))
        {
            Some(assignment) => finding
                .because(format!("It has the last word on {}.", assignment.name))
                .on(*assignment),
            None => finding.at(&Origin::at(file, 0), ""),
        };
        finding.edit(
            Edit::RemoveFile(file.to_path_buf()),
            "Move it out of the folder, or into a subfolder.",
        )
    });
    findings.collect()
}
