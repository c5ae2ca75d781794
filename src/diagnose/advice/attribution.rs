//! Who and where a hold's time went to. The numbers are worked out first, and the sentences are
//! made from them.

use super::verdict::Hold;
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::measure::metrics::{Metrics, NfsMount, Storage, WaitShare, totals};
use crate::measure::sample::{Cause, Class, Wait};
use crate::os::host::call::Call;
use crate::os::host::mounts::Mount;
use crate::os::units;
use crate::os::units::percent;

/// Whoever has less of a hold's time than this is not named.
const WORTH_NAMING: f64 = 0.1;
/// Whoever has this much of it is named in the summary.
const NEARLY_ALL: f64 = 0.8;
/// Seconds for which a file system has not answered. A busy one can take less.
pub const HUNG_AFTER: f64 = 3.0;

pub struct Blame<'a> {
    pub hold: Hold,
    /// With their shares of the schedd's time, the largest first.
    waits: Vec<WaitShare>,
    metrics: &'a Metrics,
}

impl<'a> Blame<'a> {
    pub fn of(hold: Hold, metrics: &'a Metrics) -> Self {
        let all = metrics.waits.iter().flat_map(|waits| waits.busy());
        Self {
            hold,
            waits: all
                .filter(|entry| entry.wait.cause() == hold.cause)
                .cloned()
                .collect(),
            metrics,
        }
    }

    pub fn share_in(&self, calls: impl Fn(Call) -> bool) -> f64 {
        self.waits
            .iter()
            .filter(|entry| calls(entry.wait.call))
            .fold(0.0, |sum, entry| sum + entry.share)
    }

    /// Those who cost time, among the waits for which it is known.
    fn largest<'b>(&'b self, key: fn(&'b Wait) -> Option<&'b str>) -> Vec<(&'b str, f64)> {
        let mut shares = totals(&self.waits, key);
        let all: f64 = shares.iter().map(|(_, share)| share).sum();
        let least = WORTH_NAMING * all.min(4.0 * shares.first().map_or(0.0, |(_, share)| *share));
        shares.retain(|(_, share)| *share >= least);
        shares.truncate(5);
        shares
    }

    pub fn users(&self) -> Vec<(&str, f64)> {
        self.largest(|wait| wait.owner.as_deref())
    }

    fn mounts(&self) -> Vec<(&str, f64)> {
        self.largest(|wait| wait.mount.as_deref())
    }

    /// The one that has nearly all of the time.
    fn sole<'b>(&'b self, key: fn(&'b Wait) -> Option<&'b str>) -> Option<&'b str> {
        let shares = totals(&self.waits, key);
        let all: f64 = shares.iter().map(|(_, share)| share).sum();
        shares
            .first()
            .filter(|(_, share)| *share >= NEARLY_ALL * all)
            .map(|(name, _)| *name)
    }

    /// The costliest.
    pub fn mount(&self) -> Option<&'a Mount> {
        self.metrics
            .waits
            .as_ref()
            .ok()?
            .mount(self.mounts().first()?.0)
    }

    /// The costliest on the costliest mount.
    pub fn file(&self) -> Option<&str> {
        let mount = self.mounts().first().map(|(mount, _)| *mount);
        let on_it = self
            .waits
            .iter()
            .filter(|entry| entry.wait.mount.as_deref() == mount);
        totals(on_it, |wait| wait.path.as_deref())
            .first()
            .map(|(path, _)| *path)
    }

    fn nfs(&self) -> Option<&'a NfsMount> {
        let point = self.mount()?.point.to_str()?;
        self.metrics.nfs.iter().find(|nfs| nfs.mount == point)
    }

    /// What to do, if it waits for a lock or for storage that does not answer at all.
    pub fn way_to_unblock(&self) -> Option<String> {
        if !self.hold.cause.is_file() {
            return None;
        }
        let is_motionless = self.metrics.motionless_for >= HUNG_AFTER && self.holds_the_longest();
        if self.share_in(|call| call == Call::Lock) > self.hold.share / 2.0 {
            let file = self.file()?;
            return match self.subject() {
                Subject {
                    user: Some(user),
                    process: Some(program),
                    pid: Some(pid),
                    ..
                } => Some(format!(
                    "Ask {user} why their {program} (pid {pid}) holds a lock on {file}, or end it"
                )),
                _ if is_motionless => Some(format!(
                    "Find what holds a lock on {file}, which may be on another host"
                )),
                _ => None,
            };
        }
        if !is_motionless && !self.is_mount_hung() {
            return None;
        }
        let is_local = self.mount().is_some_and(|mount| !mount.has_a_server());
        Some(
            self.check_the_mount()
                + if is_local {
                    ", and that no snapshot has left it frozen"
                } else {
                    ""
                },
        )
    }

    /// The stall that goes on now is this cause's.
    fn holds_the_longest(&self) -> bool {
        self.hold
            .stall
            .is_some_and(|stall| stall >= self.metrics.motionless_for - 1.0)
    }

    fn is_mount_hung(&self) -> bool {
        let is_ours = |mount: &Mount| Some(mount) == self.mount();
        let is_hung = |storage: &Storage| {
            storage.hung_for >= Some(HUNG_AFTER.min(self.metrics.window / 2.0))
                && storage.hung_mount.as_ref().is_some_and(is_ours)
        };
        self.hold.stall.is_some() && self.metrics.storage.iter().any(is_hung)
    }

    pub fn subject(&self) -> Subject {
        let client = self
            .waits
            .iter()
            .map(|entry| &entry.wait)
            .find(|wait| wait.peer.is_some());
        let owner = client.and_then(|wait| wait.owner.as_deref());
        Subject {
            file: self.file().map(str::to_owned),
            mount: self
                .mount()
                .map(|mount| mount.point.to_string_lossy().into_owned()),
            server: self.mount().and_then(Mount::nfs_server).map(str::to_owned),
            user: owner
                .or(self.users().first().map(|(user, _)| *user))
                .map(str::to_owned),
            process: client.and_then(|wait| wait.peer.clone()),
            pid: client.and_then(|wait| wait.pid),
            ..Subject::default()
        }
    }

    /// As in "waiting for ada's job logs on /home".
    pub fn activity(&self) -> String {
        let user = self.sole(|wait| wait.owner.as_deref());
        let peer = self.sole(|wait| wait.peer.as_deref());
        let activity = match (self.hold.cause, user, peer) {
            (cause, Some(user), Some(program)) if cause.is_file() => {
                format!("waiting for a lock that {user}'s {program} holds")
            }
            (Cause::ProcdAndForks, _, Some(program)) => format!("waiting for its child {program}"),
            (Cause::JobLogs, Some(user), _) => format!("waiting for {user}'s job logs"),
            (Cause::UserFiles, Some(user), _) => format!("waiting for {user}'s files"),
            (Cause::Clients, Some(user), program) => {
                format!("waiting for {user}'s {}", program.unwrap_or("clients"))
            }
            (Cause::Clients, None, Some(peer)) => format!("waiting for the client {peer}"),
            (cause, ..) => cause.activity().to_owned(),
        };
        match self.sole(|wait| wait.mount.as_deref()) {
            Some(mount) if self.hold.cause.is_file() => format!("{activity} on {mount}"),
            _ => activity,
        }
    }

    pub fn finding(&self, rule: &About) -> Finding {
        let summary = match self.hold.stall {
            Some(stall) if self.hold.is_only_a_stall() => {
                format!(
                    "The schedd stalled for {}, {}",
                    units::seconds(stall),
                    self.activity()
                )
            }
            _ => format!(
                "The schedd spends {} of its time {}",
                percent(self.hold.share),
                self.activity()
            ),
        };
        let mut finding = Finding::new(rule, Severity::Warning, summary).about(self.subject());
        finding.evidence = self.evidence();
        finding
            .figure("share", self.hold.share)
            .figure("stall", self.hold.stall)
    }

    fn evidence(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(file) = self.file() {
            let who = if self.hold.cause == Cause::Clients {
                "The client itself waits"
            } else {
                "It waits longest"
            };
            let mount = self
                .mount()
                .map(|mount| format!(", on {}", mount.label()))
                .unwrap_or_default();
            sentences.push(format!("{who} for {file}{mount}."));
        }
        sentences.extend(list("By user", &self.users()));
        if self.mounts().len() > 1 {
            sentences.extend(list("By mount", &self.mounts()));
        }
        sentences.extend(list(
            "By program or peer",
            &self.largest(|wait| wait.peer.as_deref()),
        ));
        if self
            .waits
            .iter()
            .any(|entry| !matches!(entry.wait.class, Class::Network | Class::Cpu))
        {
            sentences.extend(list(
                "By call",
                &self.largest(|wait| Some(wait.call.into())),
            ));
        }
        sentences.extend(self.nfs().map(describe_server));
        if let Some(stall) = self.hold.stall {
            sentences.push(format!(
                "Its longest stall, in which it served nobody else, lasted {}.",
                units::seconds(stall)
            ));
        }
        sentences
    }

    /// What to do when its mount is slow or dead.
    pub fn check_the_mount(&self) -> String {
        match self.mount() {
            Some(mount) => check(mount),
            None => "Check the storage that these files are on".to_owned(),
        }
    }
}

pub fn check(mount: &Mount) -> String {
    let point = mount.point.display();
    match mount.nfs_server() {
        Some(server) => format!("Check the NFS server {server}, which serves {point}"),
        None if mount.has_a_server() => format!("Check what serves the mount {point}"),
        None => format!("Check the disk under {point}"),
    }
}

fn list(title: &str, shares: &[(&str, f64)]) -> Option<String> {
    let named: Vec<String> = shares
        .iter()
        .map(|(name, share)| format!("{name} {}", percent(*share)))
        .collect();
    (!named.is_empty()).then(|| format!("{title}: {}.", named.join(", ")))
}

fn describe_server(nfs: &NfsMount) -> String {
    let server = format!(
        "The NFS server {}",
        nfs.server.as_deref().unwrap_or(&nfs.mount)
    );
    let calls: Vec<String> = nfs
        .calls
        .iter()
        .take(3)
        .map(|call| format!("{} for {}", units::seconds(call.latency), call.call))
        .collect();
    if calls.is_empty() {
        return format!("{server} completed no call in this window.");
    }
    format!("{server} takes {}.", calls.join(", "))
}
