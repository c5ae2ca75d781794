//! Telling a peer that holds the schedd from an ordinary exchange, and finding out who it is.

use std::thread;
use std::time::{Duration, Instant};

use super::profiler::Seen;
use crate::measure::sample::{Cause, Pace};
use crate::os::host::call::Call;
use crate::os::host::peers;
use crate::os::host::peers::Peer;
use crate::os::host::process::Identity;
use crate::os::host::syscall::{Activity, Observer};

/// A healthy client answers in about the time that the schedd itself works between two waits, on a
/// slow host too.
const SLOW_AFTER_BURSTS: u32 = 4;
const MIN_SLOW_WAIT: Duration = Duration::from_millis(1);
const MAX_SLOW_WAIT: Duration = Duration::from_millis(10);
/// Slow waits in a row, or nearly so, before the first search for a peer.
const SEARCH_AFTER: f64 = 2.0;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Client {
    pub peer: Peer,
    pub program: Option<String>,
    /// The file that it was itself blocked on.
    pub waits_for: Option<String>,
}

pub struct ClientFinder {
    schedd: Identity,
    /// After a search it rests this many times as long as the search took.
    rest_factor: u32,
    resting_until: Instant,
    /// Rises by one with each slow wait, and fades with each other look.
    recent_slow_waits: f64,
    /// By the socket's inode.
    last_found: Option<(u64, Option<Peer>)>,
}

impl ClientFinder {
    pub fn new(schedd: Identity, pace: Pace) -> Self {
        let rest_factor = if pace == Pace::Brief { 10 } else { 200 };
        Self {
            schedd,
            rest_factor,
            resting_until: Instant::now(),
            recent_slow_waits: 0.0,
            last_found: None,
        }
    }

    pub fn note_look(&mut self) {
        self.recent_slow_waits *= 0.97;
    }

    /// For a schedd that was just seen waiting on a socket.
    pub fn examine(&mut self, call: Call, descriptor: i32, inode: u64) -> Seen {
        let protocol = peers::protocol(self.schedd, descriptor).unwrap_or_default();
        if protocol.starts_with("UDP") {
            return Seen::Plain(Cause::NameLookups, call);
        }
        if protocol.is_empty() || !self.is_still_waiting() {
            return Seen::Plain(Cause::RoundTrips, call);
        }
        self.recent_slow_waits += 1.0;
        match self.peer(&protocol, inode) {
            Some(peer) => Seen::SlowPeer(call, describe(peer)),
            None => Seen::Plain(Cause::Clients, call),
        }
    }

    fn is_still_waiting(&self) -> bool {
        // Without these figures the wait is taken to be slow, so that it is never overlooked.
        let Some(before) = self.schedd.scheduling() else {
            return true;
        };
        let burst = Duration::from_nanos(before.sum_exec_runtime / before.pcount.max(1));
        thread::sleep((SLOW_AFTER_BURSTS * burst).clamp(MIN_SLOW_WAIT, MAX_SLOW_WAIT));
        self.schedd
            .scheduling()
            .is_some_and(|after| after.pcount == before.pcount)
            && self.schedd.state() == Some('S')
    }

    fn peer(&mut self, protocol: &str, inode: u64) -> Option<Peer> {
        if let Some((known, peer)) = &self.last_found
            && *known == inode
        {
            return peer.clone();
        }
        let started = Instant::now();
        if started < self.resting_until || self.recent_slow_waits < SEARCH_AFTER {
            return None;
        }
        let peer = peers::find(self.schedd, protocol, inode);
        self.resting_until = Instant::now() + self.rest_factor * started.elapsed();
        self.last_found = Some((inode, peer.clone()));
        peer
    }
}

fn describe(peer: Peer) -> Client {
    let Peer::Local {
        process: Some(process),
        ..
    } = peer
    else {
        return Client {
            peer,
            program: None,
            waits_for: None,
        };
    };
    let waits_for = match Observer::new(process).and_then(|mut observer| observer.look()) {
        Ok(Activity::File(call)) => Some(call.path),
        _ => None,
    };
    Client {
        peer,
        program: process.name(),
        waits_for,
    }
}
