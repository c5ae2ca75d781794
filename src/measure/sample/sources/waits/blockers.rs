//! The other process that a long wait is for: the holder of a lock, or a child that has yet to
//! finish.

use std::time::{Duration, Instant};

use super::profiler::Seen;
use crate::measure::sample::Cause;
use crate::os::host::call::Call;
use crate::os::host::process;
use crate::os::host::process::Identity;

/// A search reads all of the host's locks or all of the schedd's children, so brief waits get none.
const SEARCH_AFTER: Duration = Duration::from_millis(200);
/// The schedd never waits for these.
const JOB_KEEPERS: [&str; 3] = ["condor_shadow", "condor_starter", "condor_dagman"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Blocker {
    pub process: Identity,
    pub program: String,
    pub uid: u32,
}

struct LongWait {
    seen: Seen,
    search_at: Instant,
    blocker: Option<Blocker>,
}

#[derive(Default)]
pub struct BlockerFinder {
    wait: Option<LongWait>,
}

impl BlockerFinder {
    /// Call it with every look, so that it knows how long a wait has lasted.
    pub fn examine(&mut self, schedd: Identity, seen: Seen) -> Seen {
        let search = match &seen {
            Seen::File(call) if call.call == Call::Lock => lock_holder,
            Seen::Plain(Cause::ProcdAndForks, Call::Pipe | Call::Fork) => newest_child,
            _ => {
                self.wait = None;
                return seen;
            }
        };
        let now = Instant::now();
        self.wait.take_if(|wait| wait.seen != seen);
        let wait = self.wait.get_or_insert(LongWait {
            seen: seen.clone(),
            search_at: now + SEARCH_AFTER,
            blocker: None,
        });
        if now >= wait.search_at {
            wait.search_at = now + 5 * SEARCH_AFTER;
            wait.blocker = search(schedd).and_then(describe);
        }
        match &wait.blocker {
            Some(blocker) => Seen::Behind(Box::new(seen), blocker.clone()),
            None => seen,
        }
    }
}

/// The kernel lists each lock before those who wait for it. It does not list a holder on another
/// host.
fn lock_holder(schedd: Identity) -> Option<Identity> {
    let locks = procfs::locks().ok()?;
    let file_of = |lock: &procfs::Lock| (lock.devmaj, lock.devmin, lock.inode);
    let mut wanted = locks.iter().filter(|lock| lock.pid == Some(schedd.pid));
    wanted.find_map(|ours| {
        let first = locks.iter().find(|lock| file_of(lock) == file_of(ours))?;
        Identity::of(first.pid.filter(|pid| *pid != schedd.pid)?)
    })
}

fn newest_child(schedd: Identity) -> Option<Identity> {
    let child = Identity::of(*schedd.children().last()?)?;
    let name = child.name()?;
    if JOB_KEEPERS.contains(&name.as_str()) {
        None
    } else {
        Some(child)
    }
}

fn describe(process: Identity) -> Option<Blocker> {
    Some(Blocker {
        process,
        program: process.name()?,
        uid: process::user_of(process.pid)?,
    })
}
