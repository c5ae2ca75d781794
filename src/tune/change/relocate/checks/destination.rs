//! The checks of a move's destination: its name, its directory and its filesystem.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{MoveCheck, MoveEffects, daemon_account};
use crate::htcondor::knob;
use crate::htcondor::knob::Risk;
use crate::htcondor::queue_log::scan::QueueScan;
use crate::measure::probe::disk;
use crate::os::files::{directory_of, resolve};
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::host::{accounts, boot_mounts, trust};
use crate::os::tree::Stamp;
use crate::os::units;
use crate::os::units::count;
use crate::tune::change::relocate::new_directory::{NewDirectory, SELINUX_LABEL};
use crate::tune::change::relocate::transfer::Transfer;
use crate::tune::change::relocation::Relocation;

/// How many copies of the queue log need room: the live log, its next snapshot and one rotation.
const COPIES_OF_THE_LOG: u64 = 3;
/// The directories from which many hosts delete old files.
const TEMPORARY_DIRS: [&str; 2] = ["/tmp", "/var/tmp"];
/// The mode bit that lets any user enter a directory.
const OTHERS_CAN_ENTER: u32 = 0o001;

impl MoveCheck<'_> {
    /// Refuses a directory as the new queue log.
    pub(super) fn check_the_log_has_a_name(&self) -> Result<()> {
        let log = &self.relocation.to.queue_log;
        ensure!(
            !log.is_dir(),
            "{} is a directory, and a file name is missing. Set JOB_QUEUE_LOG to {}.",
            log.display(),
            log.join("job_queue.log").display()
        );
        Ok(())
    }

    /// Refuses a new name for the queue log that could clash with another file.
    ///
    /// HTCondor writes a log's next snapshot, and keeps its rotations, under the log's name with a
    /// suffix.
    pub(super) fn check_the_log_name_is_free(&self) -> Result<()> {
        if !self.relocation.moves_log() || self.is_going_back {
            return Ok(());
        }
        let Relocation { from, to, .. } = self.relocation;
        let name = to
            .queue_log
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();

        let old_log = resolve(&from.queue_log);
        let old_log_would_pass_for_a_copy = old_log.with_extension("") == resolve(&to.queue_log)
            && old_log.extension() != Some("log".as_ref());

        let is_in_spool = resolve(directory_of(&to.queue_log)) == resolve(&to.spool);
        let spool_files = self.config_after.list(knob::SYSTEM_VALID_SPOOL_FILES);
        let is_another_spool_file = is_in_spool
            && name != "job_queue.log"
            && spool_files.contains(&name.to_ascii_uppercase());

        if has_the_suffix_of_a_copy(&name) || old_log_would_pass_for_a_copy || is_another_spool_file
        {
            bail!(
                "the name {name} is one that HTCondor or condor-tune uses for other files. Call \
                 the log job_queue.log, and put it in another directory."
            );
        }
        Ok(())
    }

    /// Checks the directory that a transfer copies into. If that is missing, adds a step that
    /// creates it.
    pub(super) fn check_destination_directory(
        &self,
        transfer: &Transfer,
        effects: &mut MoveEffects,
    ) -> Result<()> {
        let Transfer { from, to } = transfer;
        let account = daemon_account(self.config_after)?;
        let owner = accounts::name_of(account.uid);

        let is_nested =
            to.directory.starts_with(&from.directory) || from.directory.starts_with(&to.directory);
        if is_nested && !to.is_log() {
            bail!(
                "the new SPOOL is inside the old one, or the old one is inside the new. Choose a \
                 separate directory."
            );
        }
        if from.is_log() && from.path().is_symlink() {
            bail!(
                "{} is a symlink. First put the queue log itself at that path.",
                from.path().display()
            );
        }
        if let Some(unsafe_dir) = trust::find_untrusted_dir(&to.directory, &account)
            && !self.is_going_back
        {
            bail!(
                "another user can write to {}, and so could replace the queue. Make root or \
                 {owner} its owner, and set its mode to 755.",
                unsafe_dir.display()
            );
        }
        effects
            .caveats
            .extend(selinux_caveat(&from.directory, &to.directory));

        if to.directory.is_dir() {
            check_existing_directory(transfer, &account, &owner, effects)
        } else {
            plan_new_directory(transfer, &account, &owner, effects)
        }
    }

    /// Checks the filesystem that a transfer copies to, and adds the step that copies. `scan`
    /// counts the jobs in the queue log.
    pub(super) fn plan_the_copy(
        &self,
        transfer: &Transfer,
        scan: &QueueScan,
        effects: &mut MoveEffects,
    ) -> Result<()> {
        let Transfer { from, to } = transfer;
        let stamp = from
            .stamp()
            .with_context(|| format!("cannot read {}", from.path().display()))?;
        let volume = Volume::of(&to.directory)?;
        // Each transfer is checked alone, so SPOOL's also asks for the room of a queue log that may
        // come to the same disk.
        let mut needed_bytes = COPIES_OF_THE_LOG * self.queue_log_bytes();
        if !to.is_log() {
            needed_bytes += stamp.bytes;
        }

        ensure!(
            !volume.mount.read_only,
            "{} is read-only. Mount it for writing.",
            volume.mount.label()
        );
        if let Some(shortage) = disk::find_shortage(&volume, needed_bytes, stamp.entries) {
            bail!("{shortage}. A full disk kills the schedd. Make room first.");
        }

        if volume.mount.is_in_memory() && !Volume::of(&from.directory)?.mount.is_in_memory() {
            effects.risk = Risk::Queue;
        }
        effects.caveats.extend(storage_caveat(&volume));
        effects.add_step(format!(
            "Copy {} to {}, on {}. Then fsync and compare.",
            describe_the_files(transfer, stamp, scan),
            to.directory.display(),
            volume.mount.label()
        ));
        Ok(())
    }
}

/// Whether `name` ends like a snapshot or a rotation of a log, or like one of condor-tune's drafts
/// or retired files.
fn has_the_suffix_of_a_copy(name: &str) -> bool {
    let Some((_, suffix)) = name.rsplit_once('.') else {
        return false;
    };
    suffix == "tmp"
        || suffix.parse::<u64>().is_ok()
        || suffix.starts_with("retired-")
        || suffix.starts_with("draft-")
}

/// Adds the step that creates a missing destination. `owner` is the name of the daemons' `account`.
fn plan_new_directory(
    transfer: &Transfer,
    account: &Account,
    owner: &str,
    effects: &mut MoveEffects,
) -> Result<()> {
    let Transfer { from, to } = transfer;
    let directory = to.directory.display();
    let new = NewDirectory::plan(&to.directory, &from.directory, account).map_err(|why| {
        anyhow!(
            "the directory {directory} does not exist, and {why}. Correct that, or choose another \
             path. If the path and its disk are right, run: install -d -o {owner} {directory}"
        )
    })?;

    // The queue log and SPOOL may both move to the same new directory.
    let is_planned = effects
        .new_directories
        .iter()
        .any(|planned| planned.path == new.path);
    if !is_planned {
        effects.add_step(format!(
            "Create the directory {directory} for {owner}, the daemons' account."
        ));
        effects.new_directories.push(new);
    }
    Ok(())
}

/// Checks the permissions and the content of a destination that exists. `owner` is the name of the
/// daemons' `account`.
fn check_existing_directory(
    transfer: &Transfer,
    account: &Account,
    owner: &str,
    effects: &mut MoveEffects,
) -> Result<()> {
    let Transfer { from, to } = transfer;
    let directory = to.directory.display();
    ensure!(
        account.can_write(&to.directory),
        "{directory} cannot be written by {owner}, the daemons' account. Change the directory's \
         owner to {owner}, or choose a subdirectory that {owner} can write to."
    );
    if trust::is_open_to_others(&to.directory.metadata()?, account) {
        effects.add_caveat(format!(
            "Other users can create files in {directory}. Make {owner} its owner, and set its \
             mode to 755."
        ));
    }

    if let Some(name) = to.existing_names()?.first() {
        let problem = if to.is_log() {
            "may be another queue"
        } else {
            "a new SPOOL must be empty"
        };
        bail!(
            "{} already exists, and {problem}. Move it away, or choose another path.",
            to.directory.join(name).display()
        );
    }

    let shuts_users_out_of_spool =
        !to.is_log() && !others_can_enter(&to.directory) && others_can_enter(&from.directory);
    ensure!(
        !shuts_users_out_of_spool,
        "users could not read the schedd's address file in {directory}. Run: chmod 755 {directory}"
    );
    Ok(())
}

fn others_can_enter(directory: &Path) -> bool {
    directory
        .metadata()
        .is_ok_and(|metadata| metadata.mode() & OTHERS_CAN_ENTER != 0)
}

/// Says what a transfer copies, in words that follow "Copy".
fn describe_the_files(transfer: &Transfer, size: Stamp, scan: &QueueScan) -> String {
    let bytes = units::bytes(size.bytes);
    if !transfer.to.is_log() {
        format!("SPOOL ({}, {bytes})", count(size.entries as usize, "file"))
    } else if size.entries == 0 {
        "nothing, since there is no queue log yet,".to_owned()
    } else {
        format!("the queue log ({}, {bytes})", count(scan.jobs, "job"))
    }
}

/// Returns a caveat if the old directory has an SELinux label that the new one lacks.
///
/// The schedd creates a new log at each compaction, and that log takes the label of its directory.
fn selinux_caveat(old_dir: &Path, new_dir: &Path) -> Option<String> {
    let old_label = selinux_label(old_dir)?;
    let new_label = selinux_label(new_dir).unwrap_or_default();
    if old_label == new_label {
        return None;
    }
    let old = old_dir.display();
    let new = new_dir.display();
    Some(format!(
        "The files keep their SELinux labels, but {new} needs the label of {old} permanently. \
         Run: semanage fcontext -a -e {old} {new} && restorecon -R {new}"
    ))
}

fn selinux_label(path: &Path) -> Option<Vec<u8>> {
    xattr::get(path, SELINUX_LABEL).ok().flatten()
}

/// Returns a caveat if the queue could vanish from this volume, or be out of reach on it.
fn storage_caveat(volume: &Volume) -> Option<String> {
    let mount = &volume.mount;
    let label = mount.label();
    // ZFS mounts its filesystems without /etc/fstab.
    let is_mounted_at_boot =
        mount.fs_type == "zfs" || boot_mounts::points(Path::new("/etc")).contains(&mount.point);
    let is_temporary = TEMPORARY_DIRS
        .iter()
        .any(|dir| volume.path.starts_with(dir));

    if mount.is_in_memory() {
        Some(format!("{label} is in memory, and a reboot empties it."))
    } else if mount.is_on_the_network() {
        Some(format!(
            "{label} is on the network. The schedd stalls whenever that mount does."
        ))
    } else if is_temporary {
        Some(format!(
            "{} is below /tmp or /var/tmp, where many hosts delete old files.",
            volume.path.display()
        ))
    } else if !is_mounted_at_boot && mount.point != Path::new("/") {
        Some(format!(
            "{label} is neither in /etc/fstab nor an enabled mount unit. Make sure that it is \
             mounted before HTCondor starts."
        ))
    } else {
        None
    }
}
