//! Attributes the time of a slowdown to users, mounts, files and calls, and puts that into words.

use super::verdict::Slowdown;
use crate::diagnose::finding::{About, Finding, Severity, Subject};
use crate::measure::metrics::{Metrics, NfsMount, Storage, WaitShare, totals_by_key};
use crate::measure::sample::{Cause, Class, Wait};
use crate::os::host::call::Call;
use crate::os::host::mounts::Mount;
use crate::os::units::{percent, seconds};

/// A user, mount or call with less than this part of a slowdown's time is not listed.
const MIN_LISTED_PART: f64 = 0.1;
/// For that test, the total counts as at most this many times the largest entry. Otherwise nobody
/// would be listed where many users share the time.
const MAX_TOTAL_OVER_LARGEST: f64 = 4.0;
const MAX_LISTED: usize = 5;
/// A user, mount or program with this part of a slowdown's time is named in the summary.
const MIN_DOMINANT_PART: f64 = 0.8;
const MAX_LISTED_NFS_CALLS: usize = 3;
/// A filesystem that has not answered for this many seconds is hung, and not just busy.
pub const HUNG_AFTER_SECONDS: f64 = 3.0;
/// A stall and the time since the schedd last ran are measured apart, and can differ by this much.
const STALL_TOLERANCE_SECONDS: f64 = 1.0;

/// A property of a wait, such as its owner, by which waits are added up.
type GroupBy = fn(&Wait) -> Option<&str>;

const BY_USER: GroupBy = |wait| wait.owner.as_deref();
const BY_MOUNT: GroupBy = |wait| wait.mount.as_deref();
const BY_PEER: GroupBy = |wait| wait.peer.as_deref();
const BY_CALL: GroupBy = |wait| Some(wait.call.into());

/// A slowdown, with the sampled waits that make it up.
pub struct Attribution<'a> {
    pub slowdown: Slowdown,
    /// The waits with their shares of the schedd's time, the largest first. Empty if waits could
    /// not be sampled.
    waits: Vec<WaitShare>,
    metrics: &'a Metrics,
}

impl<'a> Attribution<'a> {
    pub fn of(slowdown: Slowdown, metrics: &'a Metrics) -> Self {
        let has_this_cause = |entry: &&WaitShare| entry.wait.cause() == slowdown.cause;
        let waits = match &metrics.waits {
            Ok(all) => all.busy().filter(has_this_cause).cloned().collect(),
            Err(_) => Vec::new(),
        };
        Self {
            slowdown,
            waits,
            metrics,
        }
    }

    /// Returns the share of the schedd's time that this slowdown spends in one call.
    pub fn share_in(&self, call: Call) -> f64 {
        self.share_in_calls(|other| other == call)
    }

    /// Returns the share of the schedd's time that this slowdown spends in the matching calls.
    pub fn share_in_calls(&self, matches: impl Fn(Call) -> bool) -> f64 {
        self.waits
            .iter()
            .filter(|entry| matches(entry.wait.call))
            .fold(0.0, |sum, entry| sum + entry.share)
    }

    /// Lists the users who cost the most time, the largest first.
    pub fn users(&self) -> Vec<&str> {
        let shares = self.largest(BY_USER);
        shares.into_iter().map(|(user, _)| user).collect()
    }

    /// Returns the mount that costs the most time.
    pub fn mount(&self) -> Option<&'a Mount> {
        let waits = self.metrics.waits.as_ref().ok()?;
        waits.mount(self.mount_point()?)
    }

    /// Returns the file that costs the most time, among those on [`Self::mount`].
    pub fn file(&self) -> Option<&str> {
        let mount_point = self.mount_point();
        let on_that_mount = self
            .waits
            .iter()
            .filter(|entry| entry.wait.mount.as_deref() == mount_point);
        let files = totals_by_key(on_that_mount, |wait| wait.path.as_deref());
        files.first().map(|(path, _)| *path)
    }

    /// Whether the mount is known, and depends on no server.
    pub fn is_on_a_local_disk(&self) -> bool {
        self.mount().is_some_and(|mount| !mount.has_a_server())
    }

    fn mount_point(&self) -> Option<&str> {
        self.largest(BY_MOUNT).first().map(|(point, _)| *point)
    }

    fn nfs_mount(&self) -> Option<&'a NfsMount> {
        let point = self.mount()?.point.to_str()?;
        self.metrics.nfs.iter().find(|nfs| nfs.mount == point)
    }

    /// Adds up the waits by a property, and returns the groups that are worth listing. Waits that
    /// lack the property are left out.
    fn largest(&self, group_by: GroupBy) -> Vec<(&str, f64)> {
        let mut groups = totals_by_key(&self.waits, group_by);
        let total: f64 = groups.iter().map(|(_, share)| share).sum();
        let largest = groups.first().map_or(0.0, |(_, share)| *share);
        let min_share = MIN_LISTED_PART * total.min(MAX_TOTAL_OVER_LARGEST * largest);

        groups.retain(|(_, share)| *share >= min_share);
        groups.truncate(MAX_LISTED);
        groups
    }

    /// Returns the group that has nearly all of the time, if there is one.
    fn dominant(&self, group_by: GroupBy) -> Option<&str> {
        let groups = totals_by_key(&self.waits, group_by);
        let total: f64 = groups.iter().map(|(_, share)| share).sum();
        let (name, share) = *groups.first()?;
        if share >= MIN_DOMINANT_PART * total {
            Some(name)
        } else {
            None
        }
    }

    /// Names the file, mount, user and process that cost the most time.
    pub fn subject(&self) -> Subject {
        let mut subject = Subject {
            file: self.file().map(str::to_owned),
            ..Subject::default()
        };
        if let Some(mount) = self.mount() {
            subject.mount = Some(mount.point.to_string_lossy().into_owned());
            subject.server = mount.nfs_server().map(str::to_owned);
        }
        if let Some(entry) = self.waits.iter().find(|entry| entry.wait.peer.is_some()) {
            subject.user = entry.wait.owner.clone();
            subject.process = entry.wait.peer.clone();
            subject.pid = entry.wait.pid;
        }
        if subject.user.is_none() {
            subject.user = self.users().first().map(|user| (*user).to_owned());
        }
        subject
    }

    /// Says what the schedd does during the slowdown, as in "waiting for ada's job logs on /home".
    pub fn activity(&self) -> String {
        let cause = self.slowdown.cause;
        let activity = match (self.dominant(BY_USER), self.dominant(BY_PEER)) {
            (Some(user), Some(program)) if cause.is_file() => {
                format!("waiting for a lock that {user}'s {program} holds")
            }
            (_, Some(program)) if cause == Cause::ProcdAndForks => {
                format!("waiting for its child process {program}")
            }
            (Some(user), _) if cause == Cause::JobLogs => format!("waiting for {user}'s job logs"),
            (Some(user), _) if cause == Cause::UserFiles => format!("waiting for {user}'s files"),
            (Some(user), program) if cause == Cause::Clients => {
                format!("waiting for {user}'s {}", program.unwrap_or("clients"))
            }
            (None, Some(peer)) if cause == Cause::Clients => {
                format!("waiting for the client {peer}")
            }
            _ => cause.activity().to_owned(),
        };

        match self.dominant(BY_MOUNT) {
            Some(mount) if cause.is_file() => format!("{activity} on {mount}"),
            _ => activity,
        }
    }

    /// Makes a warning that says how much time the slowdown takes, and where that time goes.
    pub fn finding(&self, rule: &About) -> Finding {
        let activity = self.activity();
        let summary = if let Some(stall) = self.slowdown.stall
            && self.slowdown.is_only_a_stall()
        {
            format!("The schedd stalled for {}, {activity}", seconds(stall))
        } else {
            let share = percent(self.slowdown.share);
            format!("The schedd spends {share} of its time {activity}")
        };

        let mut finding = Finding::new(rule, Severity::Warning, summary)
            .with_subject(self.subject())
            .with_figure("share", self.slowdown.share)
            .with_figure("stall", self.slowdown.stall);
        finding.evidence = self.evidence();
        finding
    }

    fn evidence(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        sentences.extend(self.describe_file());
        sentences.extend(list_shares("Time by user", &self.largest(BY_USER)));

        let mounts = self.largest(BY_MOUNT);
        if mounts.len() > 1 {
            sentences.extend(list_shares("Time by mount", &mounts));
        }
        sentences.extend(list_shares(
            "Time by program or peer",
            &self.largest(BY_PEER),
        ));

        // The name of the call adds nothing to a wait on the network, or to CPU time.
        let is_network_or_cpu =
            |entry: &WaitShare| matches!(entry.wait.class, Class::Network | Class::Cpu);
        if !self.waits.iter().all(is_network_or_cpu) {
            sentences.extend(list_shares("Time by call", &self.largest(BY_CALL)));
        }

        if let Some(nfs) = self.nfs_mount() {
            sentences.push(describe_nfs_server(nfs));
        }
        if let Some(stall) = self.slowdown.stall {
            sentences.push(format!(
                "The longest stall lasted {}. During a stall, the schedd serves nobody else.",
                seconds(stall)
            ));
        }
        sentences
    }

    fn describe_file(&self) -> Option<String> {
        let file = self.file()?;
        let who_waits = if self.slowdown.cause == Cause::Clients {
            "The client itself waits"
        } else {
            "The schedd waits longest"
        };
        Some(match self.mount() {
            Some(mount) => format!("{who_waits} for {file}, on {}.", mount.label()),
            None => format!("{who_waits} for {file}."),
        })
    }

    /// Says what to check when the mount of this slowdown is slow or hung.
    pub fn action_for_storage(&self) -> String {
        match self.mount() {
            Some(mount) => action_for_mount(mount),
            None => "Check the storage that these files are on".to_owned(),
        }
    }

    /// Says what to do if the schedd is blocked on a lock, or on storage that does not answer at
    /// all. Returns `None` if the wait is only slow.
    pub fn action_to_unblock(&self) -> Option<String> {
        if !self.slowdown.cause.is_file() {
            return None;
        }
        if self.is_mostly_locks() {
            return self.action_for_lock();
        }
        if !self.is_blocked_now() && !self.is_mount_hung() {
            return None;
        }

        let mut action = self.action_for_storage();
        if self.is_on_a_local_disk() {
            action.push_str(", and check that no snapshot has left the filesystem frozen");
        }
        Some(action)
    }

    /// Whether the schedd waits more for locks on these files than for their storage.
    pub fn is_mostly_locks(&self) -> bool {
        self.share_in(Call::Lock) > self.slowdown.share / 2.0
    }

    fn action_for_lock(&self) -> Option<String> {
        let file = self.file()?;
        let holder = self.subject();
        if let Some(user) = holder.user
            && let Some(program) = holder.process
            && let Some(pid) = holder.pid
        {
            return Some(format!(
                "Ask {user} why their {program} (PID {pid}) holds a lock on {file}, or end that \
                 process"
            ));
        }
        if self.is_blocked_now() {
            return Some(format!(
                "Find the process that holds a lock on {file}. That process may be on another host"
            ));
        }
        None
    }

    /// Whether the schedd has not run for seconds, and this slowdown's stall is the one that still
    /// lasts.
    fn is_blocked_now(&self) -> bool {
        let Some(stall) = self.slowdown.stall else {
            return false;
        };
        let blocked_for = self.metrics.seconds_without_running;
        blocked_for >= HUNG_AFTER_SECONDS && stall >= blocked_for - STALL_TOLERANCE_SECONDS
    }

    /// Whether the slowdown had a stall, and its mount does not answer condor-tune either.
    fn is_mount_hung(&self) -> bool {
        let Some(mount) = self.mount() else {
            return false;
        };
        // A short window cannot show a long hang.
        let min_seconds = HUNG_AFTER_SECONDS.min(self.metrics.window_seconds / 2.0);
        let hangs_on_this_mount = |storage: &Storage| {
            let is_hung = storage
                .hung_for
                .is_some_and(|hung_for| hung_for >= min_seconds);
            is_hung && storage.hung_mount.as_ref() == Some(mount)
        };
        self.slowdown.stall.is_some() && self.metrics.storage.iter().any(hangs_on_this_mount)
    }
}

/// Says what to check when a mount is slow or hung.
pub fn action_for_mount(mount: &Mount) -> String {
    let point = mount.point.display();
    if let Some(server) = mount.nfs_server() {
        format!("Check the NFS server {server}, which serves {point}")
    } else if mount.has_a_server() {
        format!("Check the server or program that serves the mount {point}")
    } else {
        format!("Check the disk under {point}")
    }
}

/// Makes a sentence such as "Time by user: ada 40%, ben 9%.", unless the list is empty.
fn list_shares(title: &str, shares: &[(&str, f64)]) -> Option<String> {
    if shares.is_empty() {
        return None;
    }
    let entries: Vec<String> = shares
        .iter()
        .map(|(name, share)| format!("{name} {}", percent(*share)))
        .collect();
    Some(format!("{title}: {}.", entries.join(", ")))
}

/// Says how long the server of an NFS mount takes for the calls that cost the most time.
fn describe_nfs_server(nfs: &NfsMount) -> String {
    let server = nfs.server.as_deref().unwrap_or(&nfs.mount);
    if nfs.calls.is_empty() {
        return format!("The NFS server {server} answered no request while condor-tune watched.");
    }
    let latencies: Vec<String> = nfs
        .calls
        .iter()
        .take(MAX_LISTED_NFS_CALLS)
        .map(|call| format!("{} for {}", seconds(call.latency), call.call))
        .collect();
    format!("The NFS server {server} takes {}.", latencies.join(", "))
}
