//! Finding the process that causes a long wait: the holder of a lock, or a child that has not
//! finished.

use std::time::{Duration, Instant};

use super::observed::{Blocker, Observed};
use crate::measure::sample::Cause;
use crate::os::host::call::Call;
use crate::os::host::process;
use crate::os::host::process::Identity;

/// How long a wait must last before the first search. A search reads all of the host's locks or all
/// of the schedd's children, so a short wait gets none.
const FIRST_SEARCH_DELAY: Duration = Duration::from_millis(200);
/// The time between further searches during the same wait.
const SEARCH_INTERVAL: Duration = Duration::from_secs(1);
/// The children that run as long as their jobs. The schedd never waits for them.
const JOB_PROGRAMS: [&str; 3] = ["condor_shadow", "condor_starter", "condor_dagman"];

/// Follows the schedd's waits for locks and children, and searches for their cause once they last.
#[derive(Default)]
pub struct BlockerFinder {
    wait: Option<OngoingWait>,
}

/// A wait for a lock or a child that every look since its start has seen.
struct OngoingWait {
    observed: Observed,
    next_search: Instant,
    blocker: Option<Blocker>,
}

impl BlockerFinder {
    /// Adds the blocking process to what was observed, if there is one and it has been found.
    ///
    /// It must be called for every look, so that it knows how long a wait has lasted.
    pub fn examine(&mut self, schedd: Identity, observed: Observed) -> Observed {
        let search = match &observed {
            Observed::File(call) if call.call == Call::Lock => find_lock_holder,
            Observed::Plain(Cause::ProcdAndForks, Call::Pipe | Call::Fork) => find_awaited_child,
            _ => {
                self.wait = None;
                return observed;
            }
        };

        let now = Instant::now();
        if self
            .wait
            .as_ref()
            .is_some_and(|wait| wait.observed != observed)
        {
            self.wait = None;
        }
        let wait = self.wait.get_or_insert_with(|| OngoingWait {
            observed: observed.clone(),
            next_search: now + FIRST_SEARCH_DELAY,
            blocker: None,
        });

        if now >= wait.next_search {
            wait.next_search = now + SEARCH_INTERVAL;
            wait.blocker = search(schedd).and_then(describe);
        }

        match &wait.blocker {
            Some(blocker) => Observed::BlockedBy(Box::new(observed), blocker.clone()),
            None => observed,
        }
    }
}

/// Finds the process that holds a lock that the schedd waits for.
///
/// /proc/locks lists the holder of a lock before those who wait for it. It does not list a holder
/// on another host.
fn find_lock_holder(schedd: Identity) -> Option<Identity> {
    let locks = procfs::locks().ok()?;
    for wanted in &locks {
        if wanted.pid != Some(schedd.pid) {
            continue;
        }
        if let Some(held) = locks.iter().find(|lock| is_on_same_file(lock, wanted))
            && let Some(pid) = held.pid
            && pid != schedd.pid
            && let Some(holder) = Identity::of(pid)
        {
            return Some(holder);
        }
    }
    None
}

fn is_on_same_file(one: &procfs::Lock, other: &procfs::Lock) -> bool {
    one.devmaj == other.devmaj && one.devmin == other.devmin && one.inode == other.inode
}

/// Finds the child that the schedd waits for. That is its newest child, unless that one runs a job.
fn find_awaited_child(schedd: Identity) -> Option<Identity> {
    let newest = Identity::of(*schedd.children().last()?)?;
    let name = newest.name()?;
    if JOB_PROGRAMS.contains(&name.as_str()) {
        return None;
    }
    Some(newest)
}

fn describe(process: Identity) -> Option<Blocker> {
    Some(Blocker {
        process,
        program: process.name()?,
        uid: process::user_of(process.pid)?,
    })
}
