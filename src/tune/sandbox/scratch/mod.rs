//! The scratch folders of throwaway schedds: one on each file system, removed at the end or by the
//! next run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::htcondor::site::DISK_TIMEOUT;
use crate::measure::probe::disk;
use crate::os::host::accounts::Account;
use crate::os::host::mounts::Volume;
use crate::os::host::{accounts, process};
use crate::os::tree::Folder;
use crate::os::units::KIB;
use crate::os::{background, files, temporary, units};

const PREFIX: &str = "condor-tune-trial-";
/// In the first folder, the paths of the others.
const OTHERS: &str = "others";

struct ScratchDir {
    path: PathBuf,
    volume: Volume,
    /// All our writes go through this, since a user may be able to swap the path for a link. Its
    /// lock tells another run that this is no leftover.
    folder: Folder,
    /// The user in whose folder it is. An NFS server may keep root out of there.
    host: Option<Account>,
}

/// The folder that the jobs are to log to, and the user who owns it.
pub struct UsersFolder {
    pub path: PathBuf,
    pub owner: Account,
}

fn with_permissions_of<T>(account: Option<&Account>, work: impl FnOnce() -> T) -> T {
    match account {
        Some(account) => account.with_its_permissions(work),
        None => work(),
    }
}

pub struct ScratchDirs {
    pub account: Account,
    /// The first is in the temporary folder.
    plots: Vec<ScratchDir>,
}

impl ScratchDirs {
    /// With room for `budget` bytes on the file system of each of `near`, outside `spools` where
    /// the mount allows. With a user's folder, that user is the account, and gets a scratch folder
    /// in it.
    pub fn open(
        near: &[PathBuf],
        users: Option<&UsersFolder>,
        spools: &[PathBuf],
        budget: u64,
    ) -> Result<Self> {
        let owner = users.map(|folder| folder.owner.clone());
        let account = owner.or_else(Account::unprivileged);
        let account = account.context("there is no account `nobody` to run it as. Add one")?;
        let is_reachable = |folder: &PathBuf| folder.is_dir() && account.can_enter(folder);
        let temporary = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()]
            .into_iter()
            .find(is_reachable);
        let temporary = temporary.context("there is no temporary folder. Set TMPDIR")?;
        let ours = [&temporary]
            .into_iter()
            .chain(near)
            .map(|path| (path, None));
        let mut sites: Vec<(Volume, Option<Account>)> = Vec::new();
        for (path, host) in
            ours.chain(users.map(|folder| (&folder.path, Some(folder.owner.clone()))))
        {
            let (owned, spools, account, guest) =
                (path.clone(), spools.to_vec(), account.clone(), host.clone());
            let look = move || {
                Volume::of(&owned)
                    .map(|volume| (volume.mount.device, site_for(&owned, &spools, &account)))
            };
            let found = background::with_timeout(DISK_TIMEOUT, move || {
                with_permissions_of(guest.as_ref(), look)
            });
            let (device, site) = found.with_context(|| {
                format!("the file system of {} does not answer", path.display())
            })??;
            if sites.iter().all(|(known, _)| known.mount.device != device) {
                sites.push((site?, host));
            }
        }
        for (volume, host) in &sites {
            with_permissions_of(host.as_ref(), || sweep(&volume.path, &account));
        }
        let mut scratch_dirs = Self {
            account,
            plots: Vec::new(),
        };
        for (volume, host) in sites {
            check_room(&volume.path, budget)?;
            let folder = volume.path.clone();
            scratch_dirs
                .add(volume, host)
                .with_context(|| format!("cannot make a scratch folder in {}", folder.display()))?;
        }
        Ok(scratch_dirs)
    }

    fn add(&mut self, volume: Volume, host: Option<Account>) -> io::Result<()> {
        let (path, folder) =
            with_permissions_of(host.as_ref(), || self.make_folder_in(&volume.path))?;
        self.plots.push(ScratchDir {
            path: path.clone(),
            volume,
            folder,
            host,
        });
        if let [first, _, ..] = self.plots.as_slice() {
            let mut others = File::options()
                .append(true)
                .create(true)
                .open(first.folder.at(OTHERS))?;
            writeln!(others, "{}", path.display())?;
        }
        Ok(())
    }

    fn make_folder_in(&self, parent: &Path) -> io::Result<(PathBuf, Folder)> {
        let private = fs::Permissions::from_mode(0o700);
        let made = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(private)
            .tempdir_in(parent)?;
        let folder = Folder::open(made.path())?;
        let owner = folder.handle().metadata()?.uid();
        if ![nix::unistd::geteuid().as_raw(), self.account.uid].contains(&owner)
            || !folder.names()?.is_empty()
        {
            return Err(io::Error::other("it is not ours once made"));
        }
        // NFS cannot lock a folder. There the first folder's lock stands for this one too.
        let _ = folder.handle().try_lock();
        Ok((made.keep(), folder))
    }

    /// The way for us to write to a path in the yard: `write` gets a form of it that no link can
    /// lead elsewhere.
    pub fn write<T>(
        &self,
        path: &Path,
        write: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let within = self
            .plots
            .iter()
            .find_map(|plot| Some((plot, path.strip_prefix(&plot.path).ok()?)));
        let (plot, rest) =
            within.ok_or_else(|| io::Error::other("it is outside the scratch folders"))?;
        with_permissions_of(plot.host.as_ref(), || write(&plot.folder.at(rest)))
    }

    /// The scratch folder on the file system of `path`, or else the temporary one.
    pub fn beside(&self, path: Option<&Path>) -> &Path {
        let device = path
            .and_then(|path| Volume::of(path).ok())
            .map(|volume| volume.mount.device);
        let plot = self
            .plots
            .iter()
            .find(|plot| Some(&plot.volume.mount.device) == device.as_ref());
        &plot.unwrap_or(&self.plots[0]).path
    }

    /// From now on the account can change anything here, so we write nothing more.
    pub fn hand_over(&self) -> io::Result<()> {
        fn give(path: &Path, account: &Account) -> io::Result<()> {
            if path.is_dir() {
                fs::read_dir(path)?.try_for_each(|entry| give(&entry?.path(), account))?;
            }
            lchown(path, Some(account.uid), Some(account.gid))
        }
        self.plots
            .iter()
            .filter(|plot| plot.host.is_none())
            .try_for_each(|plot| give(&plot.folder.at("."), &self.account))
    }

    /// Bytes in the fullest folder. Fails if a file system has come close to full.
    pub fn used(&self) -> Result<u64> {
        let used = |plot: &ScratchDir| {
            check_room(&plot.path, 0)?;
            Ok(with_permissions_of(plot.host.as_ref(), || {
                plot.folder.stamp(&plot.folder.names()?)
            })?
            .bytes)
        };
        self.plots
            .iter()
            .map(used)
            .try_fold(0, |most, bytes: Result<u64>| Ok(most.max(bytes?)))
    }
}

impl Drop for ScratchDirs {
    fn drop(&mut self) {
        let paths: Vec<PathBuf> = self.plots.iter().map(|plot| plot.path.clone()).collect();
        background::with_timeout(10 * DISK_TIMEOUT, move || clear(&paths));
    }
}

/// The nearest folder to `path` on its file system that `account` can enter, and if possible
/// outside `spools`.
fn site_for(path: &Path, spools: &[PathBuf], account: &Account) -> Result<Volume> {
    let volume = Volume::of(path)?;
    let on_the_mount = volume
        .path
        .ancestors()
        .take_while(|folder| folder.starts_with(&volume.mount.point));
    let usable: Vec<&Path> = on_the_mount
        .filter(|folder| folder.is_dir() && account.can_enter(folder))
        .collect();
    let is_outside = |folder: &&&Path| {
        !spools
            .iter()
            .any(|spool| folder.starts_with(files::resolve(spool)))
    };
    let folder = usable
        .iter()
        .find(is_outside)
        .or(usable.first())
        .with_context(|| {
            format!(
                "{} cannot enter {}. Let others pass through it: chmod o+x",
                accounts::name_of(account.uid),
                volume.mount.point.display()
            )
        })?;
    Ok(Volume {
        path: folder.to_path_buf(),
        ..volume.clone()
    })
}

fn check_room(folder: &Path, budget: u64) -> Result<()> {
    let volume = Volume::of(folder)?;
    ensure!(
        !disk::is_nearly_full(&Volume {
            free_bytes: volume.free_bytes.saturating_sub(budget),
            ..volume.clone()
        }),
        "{} has only {} free, and a full disk kills the real schedd. Make room first",
        volume.mount.label(),
        units::bytes(volume.free_bytes)
    );
    Ok(())
}

/// Removes what a killed run left in `folder`, and its folders elsewhere.
fn sweep(folder: &Path, account: &Account) {
    let owners = [nix::unistd::geteuid().as_raw(), account.uid];
    for (path, _lock) in temporary::abandoned(folder, PREFIX, &owners) {
        let others = files::read(&path.join(OTHERS), 64 * KIB).unwrap_or_default();
        let others: Vec<PathBuf> = String::from_utf8_lossy(&others)
            .lines()
            .map(PathBuf::from)
            .collect();
        let others = others.into_iter().filter(|other| {
            let is_scratch = || temporary::is_scratch(other, PREFIX, &owners);
            is_scratch() || account.with_its_permissions(is_scratch)
        });
        clear(&[path].into_iter().chain(others).collect::<Vec<_>>());
    }
}

/// The first of `folders` holds the configs, by which any process that still runs is known.
fn clear(folders: &[PathBuf]) {
    let Some(first) = folders.first() else { return };
    let owner = first.symlink_metadata().map(|about| about.uid()).ok();
    let mut stragglers = process::named(|name| name.starts_with("condor_"));
    stragglers.retain(|process| {
        let reads_ours = process
            .variable("CONDOR_CONFIG")
            .is_ok_and(|root| root.is_some_and(|root| Path::new(&root).starts_with(first)));
        reads_ours
            && process.owner() == owner
            && kill(Pid::from_raw(process.pid), Signal::SIGKILL).is_ok()
    });
    let deadline = Instant::now() + DISK_TIMEOUT;
    while stragglers.iter().any(|process| process.is_alive()) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    for folder in folders.iter().rev() {
        if fs::remove_dir_all(folder).is_err() {
            let _ = with_permissions_of(Account::owner_of(folder).as_ref(), || {
                fs::remove_dir_all(folder)
            });
        }
    }
}
