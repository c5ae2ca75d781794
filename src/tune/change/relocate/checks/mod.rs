//! The reasons to refuse a move, and what its admin should know beforehand.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::new_directory::SELINUX_LABEL;
use super::transfer::Transfer;
use super::{NewFolder, Relocation};
use crate::diagnose::check;
use crate::htcondor::config::{Config, Expander};
use crate::htcondor::knob::Risk;
use crate::htcondor::queue_log::scan::Scan;
use crate::htcondor::site::DISK_TIMEOUT;
use crate::htcondor::{knob, site};
use crate::measure::probe::disk;
use crate::os::files::{folder_of, resolve};
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::host::path_aliases::Place;
use crate::os::host::{accounts, boot_mounts, trust};
use crate::os::units::count;
use crate::os::{background, units};

/// The live log, its next snapshot and one rotation.
const COPIES_OF_THE_LOG: u64 = 3;

pub struct Inspection<'a> {
    pub relocation: &'a Relocation,
    pub after: &'a Config,
    /// The SPOOL that condor_preen cleans, which a named schedd need not use.
    pub preened: Option<&'a Path>,
    /// The way back to where the queue was is not barred by faults that it had all along.
    pub is_going_back: bool,
    pub has_moved_before: bool,
}

#[derive(Default)]
pub struct Consequences {
    pub steps: Vec<String>,
    pub caveats: Vec<String>,
    pub risk: Risk,
    pub new_folders: Vec<NewFolder>,
    pub running_jobs: BTreeSet<String>,
}

impl Inspection<'_> {
    pub fn run(&self) -> Result<Consequences> {
        let (relocation, mut found) = (self.relocation, Consequences::default());
        for path in relocation.moves().flat_map(|(_, from, to)| [from, to]) {
            let owned = path.to_owned();
            background::with_timeout(DISK_TIMEOUT, move || Volume::of(&owned).is_ok())
                .with_context(|| {
                    format!(
                        "the file system of {} does not answer. See to the mount",
                        path.display()
                    )
                })?;
        }
        let is_shared = self
            .after
            .list(knob::MASTER_HA_LIST)
            .contains(&relocation.schedd);
        ensure!(
            !is_shared,
            "this schedd is in MASTER_HA_LIST, so a stop starts it on another host. Use `export`."
        );
        refuse_planted_links(relocation, self.after)?;
        self.the_queue_is_there()?;
        self.the_name_is_free()?;
        self.nothing_names_the_old_place()?;
        self.preen_spares_it()?;
        self.the_startd_spares_it()?;
        let scan = scan_queue(relocation)?;
        let transfers = relocation.transfers();
        for transfer in &transfers {
            self.examine_the_folder(transfer, &mut found)?;
        }
        if !relocation.stops.is_empty() {
            found.steps.push(format!(
                "Stop {}. Submits and queries fail until the start.",
                relocation.stops.join(", ")
            ));
            found.running_jobs = scan.running.clone();
            found.caveats.extend(what_a_stop_does(&scan));
            found.caveats.extend(self.doubt_about_the_stop()?);
        }
        for transfer in &transfers {
            self.examine(transfer, &scan, &mut found)?;
        }
        found.steps.push("Switch the config.".to_owned());
        found.steps.extend(
            (!relocation.stops.is_empty())
                .then(|| "Start again, and check which queue log the schedd opens.".to_owned()),
        );
        found.steps.extend((!transfers.is_empty()).then(|| {
            "Rename the old files, so that no schedd can start from them. Nothing is deleted."
                .to_owned()
        }));
        if !transfers.is_empty() && Path::new("/etc/condor-ce").is_dir() {
            found.caveats.push(
                "An HTCondor-CE finds this queue by JOB_ROUTER_SCHEDD2_SPOOL or \
                 JOB_ROUTER_SCHEDD2_JOB_QUEUE_LOG in its own config, which must follow."
                    .to_owned(),
            );
        }
        found.caveats.dedup();
        Ok(found)
    }

    /// A schedd compacts its log as it stops, and again as it starts. A move is the way out of a
    /// full disk.
    fn doubt_about_the_stop(&self) -> Result<Option<String>> {
        let log = &self.relocation.from.queue_log;
        let (volume, needed) = (
            Volume::of(folder_of(log))?,
            fs::metadata(log).map_or(0, |log| log.len()),
        );
        if !self.relocation.stops_the_schedd() || volume.free_bytes >= needed {
            return Ok(None);
        }
        let lack = format!(
            "{} has {} free, and the schedd may need {} to compact its log",
            volume.mount.label(),
            units::bytes(volume.free_bytes),
            units::bytes(needed)
        );
        ensure!(
            self.relocation.moves_log(),
            "{lack}, so it might not start again. Make room first."
        );
        Ok(Some(format!(
            "{lack}, so there may be no way back. Make room first, if you can."
        )))
    }

    /// Only a schedd that has never run has none.
    fn the_queue_is_there(&self) -> Result<()> {
        let Relocation { from, to, .. } = self.relocation;
        let has_run = self.has_moved_before || from.has_a_used_spool();
        if has_run && from.queue_log.try_exists().is_ok_and(|exists| !exists) {
            let remedy = match to.queue_log.exists() && !self.is_going_back {
                true => format!(
                    "If the queue is the one in {}, write that line by hand before the schedd \
                     starts",
                    to.queue_log.display()
                ),
                false => "Mount its disk first".to_owned(),
            };
            bail!(
                "there is no queue log at {}, so the schedd would start with no jobs. {remedy}.",
                from.queue_log.display()
            );
        }
        Ok(())
    }

    /// HTCondor writes a log's next snapshot, and keeps its earlier ones, under its name with a
    /// suffix.
    fn the_name_is_free(&self) -> Result<()> {
        let Relocation { from, to, .. } = self.relocation;
        if !self.relocation.moves_log() || self.is_going_back {
            return Ok(());
        }
        let name = to
            .queue_log
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let suffix = name.rsplit_once('.').map_or("", |(_, suffix)| suffix);
        let is_for_copies = suffix == "tmp"
            || suffix.parse::<u64>().is_ok()
            || suffix.starts_with("retired-")
            || suffix.starts_with("draft-");
        let old = resolve(&from.queue_log);
        let hides_the_old = old.with_extension("") == resolve(&to.queue_log)
            && old.extension() != Some("log".as_ref());
        let is_in_spool = resolve(folder_of(&to.queue_log)) == resolve(&to.spool);
        let is_spools_own = name != "job_queue.log"
            && self
                .after
                .list(knob::SYSTEM_VALID_SPOOL_FILES)
                .contains(&name.to_ascii_uppercase());
        ensure!(
            !(is_for_copies || hides_the_old || is_in_spool && is_spools_own),
            "the name {name} is one that HTCondor or condor-tune uses for other files. Call the \
             log job_queue.log, in another folder."
        );
        Ok(())
    }

    fn examine_the_folder(
        &self,
        Transfer { from, to }: &Transfer,
        found: &mut Consequences,
    ) -> Result<()> {
        let account = account(self.after)?;
        let owner = accounts::name_of(account.uid);
        let folder = to.folder.display();
        let is_nested = to.folder.starts_with(&from.folder) || from.folder.starts_with(&to.folder);
        ensure!(
            to.is_log() || !is_nested,
            "the old and the new SPOOL lie one within the other. Choose a separate folder."
        );
        ensure!(
            !(from.is_log() && from.path().is_symlink()),
            "{} is a link. Put the log itself there first.",
            from.path().display()
        );
        if let Some(loose) =
            trust::loose_folder(&to.folder, &account).filter(|_| !self.is_going_back)
        {
            bail!(
                "another user can write to {}, and so could replace the queue. Give it to root or \
                 {owner}, with mode 755.",
                loose.display()
            );
        }
        found
            .caveats
            .extend(doubt_about_the_label(&from.folder, &to.folder));
        if !to.folder.is_dir() {
            let new = NewFolder::plan(&to.folder, &from.folder, &account).map_err(|why| {
                anyhow!(
                    "{folder} does not exist, and {why}. Mount its disk, then run: install -d -o \
                     {owner} {folder}"
                )
            })?;
            if found
                .new_folders
                .iter()
                .all(|planned| planned.path != new.path)
            {
                found.steps.push(format!(
                    "Make the folder {folder} for {owner}, the daemons' account."
                ));
                found.new_folders.push(new);
            }
            return Ok(());
        }
        ensure!(
            account.can_write(&to.folder),
            "{folder} cannot be written by {owner}, the daemons' account. Give it to that \
             account, or name a folder in it that is."
        );
        if trust::is_open_to_others(&to.folder.metadata()?, &account) {
            found.caveats.push(format!(
                "Other users can create files in {folder}. Give it to {owner}, with mode 755."
            ));
        }
        if let Some(name) = to.names()?.first() {
            let why = if to.is_log() {
                "may be another queue"
            } else {
                "a new SPOOL must be empty"
            };
            bail!(
                "{} already exists, and {why}. Move it away, or choose another place.",
                to.folder.join(name).display()
            );
        }
        let open_to_users = |folder: &Path| {
            folder
                .metadata()
                .is_ok_and(|about| about.mode() & 0o001 != 0)
        };
        ensure!(
            to.is_log() || open_to_users(&to.folder) || !open_to_users(&from.folder),
            "users could not find the schedd's address in {folder}. Run: chmod 755 {folder}"
        );
        Ok(())
    }

    fn examine(
        &self,
        Transfer { from, to }: &Transfer,
        scan: &Scan,
        found: &mut Consequences,
    ) -> Result<()> {
        let folder = to.folder.display();
        let size = from
            .stamp()
            .with_context(|| format!("cannot read {}", from.path().display()))?;
        let volume = Volume::of(&to.folder)?;
        let log_bytes = fs::metadata(&self.relocation.from.queue_log).map_or(0, |log| log.len());
        let needed = COPIES_OF_THE_LOG * log_bytes + if to.is_log() { 0 } else { size.bytes };
        let left = Volume {
            free_bytes: volume.free_bytes.saturating_sub(needed),
            free_inodes: volume
                .free_inodes
                .map(|free| free.saturating_sub(size.entries)),
            ..volume.clone()
        };
        ensure!(
            !volume.mount.read_only,
            "{} is read-only. Mount it for writing.",
            volume.mount.label()
        );
        ensure!(
            !disk::is_nearly_full(&left),
            "{} has {} free, too little for {} and a margin, and a full disk kills the schedd. \
             Make room first.",
            volume.mount.label(),
            units::bytes(volume.free_bytes),
            units::bytes(needed)
        );
        if volume.mount.is_in_memory() && !Volume::of(&from.folder)?.mount.is_in_memory() {
            found.risk = Risk::Queue;
        }
        found.caveats.extend(doubt_about_persistence(&volume));
        let what = match (to.is_log(), size.entries) {
            (true, 0) => "nothing, since there is no queue log yet,".to_owned(),
            (true, _) => format!(
                "the queue log ({}, {})",
                count(scan.jobs, "job"),
                units::bytes(size.bytes)
            ),
            (false, files) => format!(
                "SPOOL ({}, {})",
                count(files as usize, "file"),
                units::bytes(size.bytes)
            ),
        };
        found.steps.push(format!(
            "Copy {what} to {folder}, on {}. Sync and compare.",
            volume.mount.label()
        ));
        Ok(())
    }

    fn nothing_names_the_old_place(&self) -> Result<()> {
        let Relocation { from, to, .. } = self.relocation;
        if self.relocation.moves_spool() {
            let [old, kept] = [&from.queue_log, &to.queue_log].map(|log| resolve(folder_of(log)));
            let spool = resolve(&from.spool);
            ensure!(
                [old, kept]
                    .iter()
                    .all(|folder| *folder == spool || !folder.starts_with(&spool)),
                "JOB_QUEUE_LOG is in a subfolder of the old SPOOL. Move it out first."
            );
        }
        let mut expander = Expander::hopeful(self.after);
        let old_places: Vec<(knob::KnobName, Place)> = self
            .relocation
            .moves()
            .map(|(knob, old, _)| (knob, Place::of(old)))
            .collect();
        for line in self.after.last_assignments() {
            let (name, value) = (
                line.name.to_ascii_uppercase(),
                expander.assigned(&line.name).unwrap_or_default(),
            );
            let base = knob::base_name(&name);
            if knob::is_one_of(base, &knob::PLACEMENT)
                && self.after.contenders(base).contains(&line)
            {
                continue;
            }
            let router = name
                .strip_prefix("JOB_ROUTER_SCHEDD")
                .and_then(|rest| rest.strip_suffix("_SPOOL"));
            let own_knob = router.map(|number| format!("JOB_ROUTER_SCHEDD{number}_JOB_QUEUE_LOG"));
            let implied = own_knob.filter(|knob| self.after.likely(knob).is_none());
            if let Some(knob) = implied.filter(|_| self.relocation.moves_log()) {
                let theirs = resolve(Path::new(&value));
                let is_ours = theirs == resolve(&from.spool) || theirs == resolve(&to.spool);
                ensure!(
                    !is_ours || theirs.join("job_queue.log") == resolve(&to.queue_log),
                    "{}: the job router looks for the queue log in {name}. Add `{knob} = \
                     $(JOB_QUEUE_LOG)` first.",
                    line.origin
                );
            }
            if let Some((knob, _)) = old_places.iter().find(|(_, old)| old.is_named_in(&value)) {
                bail!(
                    "{}: {name} names the old place, and would not follow. Write it with \
                     $({knob}) first.",
                    line.origin
                );
            }
        }
        Ok(())
    }

    fn the_startd_spares_it(&self) -> Result<()> {
        for folder in site::execute_folders(self.after) {
            ensure!(
                self.relocation
                    .moves()
                    .all(|(.., to)| !resolve(to).starts_with(resolve(&folder))),
                "the startd empties {} whenever it starts. Choose a place outside EXECUTE.",
                folder.display()
            );
        }
        Ok(())
    }

    fn preen_spares_it(&self) -> Result<()> {
        let to = &self.relocation.to;
        for spool in self.preened.into_iter().chain([&*to.spool]).map(resolve) {
            let own_spool = Some(&to.spool).filter(|_| self.relocation.moves_spool());
            for path in own_spool
                .into_iter()
                .chain(Some(&to.queue_log).filter(|_| self.relocation.moves().next().is_some()))
            {
                if let Some(entry) = check::preened_entry(self.after, &resolve(path), &spool) {
                    bail!(
                        "condor_preen would delete \"{entry}\" from {}. Choose a place outside \
                         SPOOL.",
                        spool.display()
                    );
                }
            }
        }
        Ok(())
    }
}

fn account(config: &Config) -> Result<Account> {
    site::daemon_account(config)
        .context("cannot tell which account the daemons use. Set CONDOR_IDS")
}

pub fn refuse_planted_links(relocation: &Relocation, config: &Config) -> Result<()> {
    for path in relocation.moves().flat_map(|(_, from, to)| [from, to]) {
        if let Some(link) = trust::planted_link(path, &account(config)?) {
            bail!(
                "{} is a link that another user could have planted. Give the real path.",
                link.display()
            );
        }
    }
    Ok(())
}

/// Fails if jobs would lose track of their files in SPOOL.
pub fn scan_queue(relocation: &Relocation) -> Result<Scan> {
    let log = &relocation.from.queue_log;
    let spool = relocation
        .moves_spool()
        .then(|| Place::of(&relocation.from.spool));
    let scan = match Scan::of_file(log, spool.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Scan::default()),
        scanned => scanned,
    };
    let scan = scan.with_context(|| format!("cannot read {}. Run as root", log.display()))?;
    let some: Vec<String> = scan.holders.iter().take(10).map(u64::to_string).collect();
    ensure!(
        some.is_empty(),
        "spooled jobs or job factories hold the path of the old SPOOL, in {} ({}). Let them \
         finish, or move only JOB_QUEUE_LOG, or mount the new disk at the old path",
        count(scan.holders.len(), "cluster"),
        some.join(", ")
    );
    Ok(scan)
}

fn what_a_stop_does(scan: &Scan) -> impl Iterator<Item = String> {
    let fates = [
        (
            scan.running.len(),
            "running job",
            "will go on, and reconnect within the lease. One without a lease starts over",
        ),
        (
            scan.local,
            "local-universe job",
            "will be killed, and start over",
        ),
        (
            scan.scheduler,
            "scheduler-universe job",
            "will be killed and start again. DAGMan then recovers from its node log",
        ),
    ];
    fates
        .into_iter()
        .filter(|(jobs, ..)| *jobs > 0)
        .map(|(jobs, kind, fate)| format!("{} {fate}.", count(jobs, kind)))
}

/// The schedd makes a new log at each compaction, and that takes the folder's label.
fn doubt_about_the_label(old: &Path, new: &Path) -> Option<String> {
    let label = |folder: &Path| xattr::get(folder, SELINUX_LABEL).ok().flatten();
    if label(old)? == label(new).unwrap_or_default() {
        return None;
    }
    let (old, new) = (old.display(), new.display());
    Some(format!(
        "The files keep their SELinux labels, but {new} needs that of {old} for good. Run: \
         semanage fcontext -a -e {old} {new} && restorecon -R {new}"
    ))
}

fn doubt_about_persistence(volume: &Volume) -> Option<String> {
    let mount = &volume.mount;
    // ZFS mounts its own.
    let is_listed =
        mount.fs_type == "zfs" || boot_mounts::points(Path::new("/etc")).contains(&mount.point);
    Some(if mount.is_in_memory() {
        format!("{} is in memory, and a reboot empties it.", mount.label())
    } else if mount.is_on_the_network() {
        format!(
            "{} is on the network. The schedd stalls whenever it does.",
            mount.label()
        )
    } else if ["/tmp", "/var/tmp"]
        .iter()
        .any(|cleaned| volume.path.starts_with(cleaned))
    {
        format!(
            "Many hosts delete old files below /tmp and /var/tmp, where {} is.",
            volume.path.display()
        )
    } else if !is_listed && mount.point != Path::new("/") {
        format!(
            "{} is neither in /etc/fstab nor an enabled mount unit. See that it is mounted before \
             HTCondor starts.",
            mount.label()
        )
    } else {
        return None;
    })
}
