//! Telling a slow client from an ordinary round trip, and finding out who the client is.

use std::thread;
use std::time::{Duration, Instant};

use super::observed::{Observed, SlowClient};
use crate::measure::sample::{Cause, Pace};
use crate::os::host::call::Call;
use crate::os::host::peers;
use crate::os::host::peers::Peer;
use crate::os::host::process::Identity;
use crate::os::host::syscall::{Activity, Observer};

/// A wait is slow if it lasts this many times as long as the schedd works between two waits. A
/// healthy client answers in about that working time, on a slow host too.
const SLOW_WAIT_FACTOR: u32 = 4;
const MIN_SLOW_WAIT: Duration = Duration::from_millis(1);
const MAX_SLOW_WAIT: Duration = Duration::from_millis(10);

/// The count of recent slow waits from which a peer is searched for.
const MIN_SLOW_WAITS_FOR_SEARCH: f64 = 2.0;
/// Each look multiplies the count of recent slow waits by this.
const SLOW_WAIT_DECAY: f64 = 0.97;

// The pause after a search is the search's duration multiplied by one of these factors.
const BRIEF_PAUSE_FACTOR: u32 = 10;
const CONTINUOUS_PAUSE_FACTOR: u32 = 200;

/// Examines the schedd's waits on sockets.
///
/// A search for a peer reads the host's whole table of sockets. So there is one only after several
/// slow waits, and a pause follows it.
pub struct ClientFinder {
    schedd: Identity,
    pause_factor: u32,
    paused_until: Instant,
    /// A count that rises by one with each slow wait, and decays with each look.
    recent_slow_waits: f64,
    last_search: Option<PeerSearch>,
}

/// The result of a search for the peer of one socket.
struct PeerSearch {
    socket_inode: u64,
    peer: Option<Peer>,
}

impl ClientFinder {
    pub fn new(schedd: Identity, pace: Pace) -> Self {
        let pause_factor = match pace {
            Pace::Brief => BRIEF_PAUSE_FACTOR,
            Pace::Continuous | Pace::Sparse => CONTINUOUS_PAUSE_FACTOR,
        };
        Self {
            schedd,
            pause_factor,
            paused_until: Instant::now(),
            recent_slow_waits: 0.0,
            last_search: None,
        }
    }

    /// Lets earlier slow waits count for less. It must be called for every look.
    pub fn note_look(&mut self) {
        self.recent_slow_waits *= SLOW_WAIT_DECAY;
    }

    /// Decides whether the wait on a socket that was just seen is a name lookup, a round trip or a
    /// slow client. It may sleep for up to [`MAX_SLOW_WAIT`].
    pub fn examine(&mut self, call: Call, descriptor: i32, inode: u64) -> Observed {
        let protocol = peers::protocol(self.schedd, descriptor).unwrap_or_default();
        if protocol.starts_with("UDP") {
            return Observed::Plain(Cause::NameLookups, call);
        }

        let is_socket_gone = protocol.is_empty();
        if is_socket_gone || !self.is_wait_slow() {
            return Observed::Plain(Cause::RoundTrips, call);
        }

        self.recent_slow_waits += 1.0;
        match self.find_peer(&protocol, inode) {
            Some(peer) => Observed::SlowPeer(call, describe(peer)),
            None => Observed::Plain(Cause::Clients, call),
        }
    }

    /// Sleeps for as long as a healthy client needs, and tells whether the schedd is still in the
    /// same wait.
    fn is_wait_slow(&self) -> bool {
        // Without these figures the wait is taken to be slow, so that it is never overlooked.
        let Some(before) = self.schedd.scheduling() else {
            return true;
        };
        let mean_work = Duration::from_nanos(before.sum_exec_runtime / before.pcount.max(1));
        thread::sleep((SLOW_WAIT_FACTOR * mean_work).clamp(MIN_SLOW_WAIT, MAX_SLOW_WAIT));

        let Some(after) = self.schedd.scheduling() else {
            return false;
        };
        let has_run = after.pcount != before.pcount;
        !has_run && self.schedd.state() == Some('S')
    }

    /// Finds the peer of a socket, if that is already known or a search is allowed now.
    fn find_peer(&mut self, protocol: &str, inode: u64) -> Option<Peer> {
        if let Some(search) = &self.last_search
            && search.socket_inode == inode
        {
            return search.peer.clone();
        }

        let started = Instant::now();
        if started < self.paused_until || self.recent_slow_waits < MIN_SLOW_WAITS_FOR_SEARCH {
            return None;
        }

        let peer = peers::find(self.schedd, protocol, inode);
        self.paused_until = Instant::now() + self.pause_factor * started.elapsed();
        self.last_search = Some(PeerSearch {
            socket_inode: inode,
            peer: peer.clone(),
        });
        peer
    }
}

/// Describes a peer. For a process on this host, that includes its name and what it waits for.
fn describe(peer: Peer) -> SlowClient {
    let mut client = SlowClient {
        peer,
        program: None,
        waits_for: None,
    };
    if let Peer::Local { process, .. } = client.peer
        && let Some(process) = process
    {
        client.waits_for = file_blocking(process);
        client.program = process.name();
    }
    client
}

/// Returns the path of the file that a process is blocked on.
fn file_blocking(process: Identity) -> Option<String> {
    let mut observer = Observer::new(process).ok()?;
    match observer.current_activity() {
        Ok(Activity::File(call)) => Some(call.path),
        _ => None,
    }
}
