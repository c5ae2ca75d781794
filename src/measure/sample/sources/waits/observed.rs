//! What one look of the profiler can find.

use crate::measure::sample::Cause;
use crate::os::host::call::Call;
use crate::os::host::peers::Peer;
use crate::os::host::process::Identity;
use crate::os::host::syscall::FileCall;

/// What the schedd was doing at one look.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Observed {
    /// An activity whose cause is already clear, and that has no further details.
    Plain(Cause, Call),
    /// A call on a file whose path is known.
    File(FileCall),
    /// The closing of a file whose path is not known.
    Close(CloseClues),
    /// A wait for a slow peer that has been identified.
    SlowPeer(Call, SlowClient),
    /// A wait that another process on this host causes.
    BlockedBy(Box<Observed>, Blocker),
}

/// Clues to which file the schedd is closing.
///
/// The kernel removes the descriptor before it flushes the file, so the path cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CloseClues {
    /// The kernel functions that the schedd waits in, which show the type of the filesystem.
    pub kernel_stack: String,
    /// The last call on a file that was seen since the schedd was last idle.
    pub previous_call: Option<FileCall>,
    /// How far the schedd had written its queue log, which shows the commit that it was busy with.
    pub queue_log_offset: Option<u64>,
}

/// A peer that keeps the schedd waiting on a socket.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SlowClient {
    pub peer: Peer,
    /// The name of the peer's program, if it runs on this host.
    pub program: Option<String>,
    /// The file that the peer itself was blocked on.
    pub waits_for: Option<String>,
}

/// A process that holds a lock that the schedd wants, or a child that the schedd waits for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Blocker {
    pub process: Identity,
    pub program: String,
    pub uid: u32,
}
