//! The kinds of system call that a process can wait in, and their numbers.

use nix::libc;
use serde::{Deserialize, Serialize};

/// The system call that a process is in. Calls that do the same go by one name, and a few states
/// that are not calls are listed too. Recordings and the JSON output store these names.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Call {
    Access,
    Chdir,
    Chmod,
    Close,
    Connect,
    /// On a processor, or waiting for one.
    Cpu,
    /// Starting a child, or waiting for one.
    Fork,
    Fsync,
    /// The main loop's wait for work.
    Idle,
    Link,
    Lock,
    Mkdir,
    Mmap,
    Open,
    /// Blocked outside any call.
    #[serde(rename = "page fault")]
    #[strum(serialize = "page fault")]
    PageFault,
    /// A read or a write on a pipe.
    Pipe,
    Poll,
    /// An exchange with the procd.
    Procd,
    Read,
    Readdir,
    Receive,
    Rename,
    Seek,
    Select,
    Send,
    Sleep,
    Stat,
    /// Stopped by a signal, or frozen.
    Stopped,
    Truncate,
    Unlink,
    Write,
    /// Any call that is not listed here.
    #[serde(other)]
    Other,
}

/// What the first arguments of a call are, which tells how to find what the call waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ArgumentKind {
    Descriptor,
    Path,
    /// A directory's descriptor, then a path.
    PathAt,
    /// The kernel has dropped the descriptor before it waits.
    Closed,
    /// The main loop's wait, or a wait for the procd.
    Select,
    /// A list of descriptors. HTCondor polls only when it waits for one.
    PollList,
    /// The call starts a child or waits for one, whatever its arguments.
    Child,
    /// The call changes the process's memory map, whatever its arguments.
    Memory,
    /// The arguments tell nothing of use.
    Nothing,
}

/// Tells what the system call with this number does, and what its arguments are.
pub(super) fn identify(number: libc::c_long) -> Option<(Call, ArgumentKind)> {
    Some(match number {
        libc::SYS_read | libc::SYS_pread64 | libc::SYS_readv => {
            (Call::Read, ArgumentKind::Descriptor)
        }
        libc::SYS_write | libc::SYS_pwrite64 | libc::SYS_writev => {
            (Call::Write, ArgumentKind::Descriptor)
        }
        libc::SYS_openat | libc::SYS_openat2 => (Call::Open, ArgumentKind::PathAt),
        libc::SYS_close => (Call::Close, ArgumentKind::Closed),
        libc::SYS_fsync | libc::SYS_fdatasync => (Call::Fsync, ArgumentKind::Descriptor),
        libc::SYS_statfs => (Call::Stat, ArgumentKind::Path),
        libc::SYS_fstat | libc::SYS_fstatfs => (Call::Stat, ArgumentKind::Descriptor),
        libc::SYS_newfstatat | libc::SYS_statx => (Call::Stat, ArgumentKind::PathAt),
        libc::SYS_lseek => (Call::Seek, ArgumentKind::Descriptor),
        libc::SYS_fcntl | libc::SYS_flock => (Call::Lock, ArgumentKind::Descriptor),
        libc::SYS_readlinkat | libc::SYS_faccessat | libc::SYS_faccessat2 => {
            (Call::Access, ArgumentKind::PathAt)
        }
        libc::SYS_ftruncate => (Call::Truncate, ArgumentKind::Descriptor),
        libc::SYS_renameat2 => (Call::Rename, ArgumentKind::PathAt),
        libc::SYS_mkdirat => (Call::Mkdir, ArgumentKind::PathAt),
        libc::SYS_unlinkat => (Call::Unlink, ArgumentKind::PathAt),
        libc::SYS_linkat => (Call::Link, ArgumentKind::PathAt),
        libc::SYS_fchmod | libc::SYS_fchown => (Call::Chmod, ArgumentKind::Descriptor),
        libc::SYS_fchownat | libc::SYS_fchmodat | libc::SYS_utimensat => {
            (Call::Chmod, ArgumentKind::PathAt)
        }
        libc::SYS_chdir => (Call::Chdir, ArgumentKind::Path),
        libc::SYS_getdents64 => (Call::Readdir, ArgumentKind::Descriptor),
        libc::SYS_pselect6 => (Call::Select, ArgumentKind::Select),
        libc::SYS_ppoll => (Call::Poll, ArgumentKind::PollList),
        libc::SYS_connect | libc::SYS_accept | libc::SYS_accept4 => {
            (Call::Connect, ArgumentKind::Descriptor)
        }
        libc::SYS_sendto | libc::SYS_sendmsg => (Call::Send, ArgumentKind::Descriptor),
        libc::SYS_recvfrom | libc::SYS_recvmsg => (Call::Receive, ArgumentKind::Descriptor),
        libc::SYS_clone | libc::SYS_clone3 | libc::SYS_wait4 => (Call::Fork, ArgumentKind::Child),
        libc::SYS_mmap
        | libc::SYS_mprotect
        | libc::SYS_munmap
        | libc::SYS_brk
        | libc::SYS_mremap
        | libc::SYS_madvise => (Call::Mmap, ArgumentKind::Memory),
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => (Call::Sleep, ArgumentKind::Nothing),
        _ => return identify_older_call(number),
    })
}

/// Identifies the calls that newer architectures have dropped.
#[cfg(target_arch = "x86_64")]
fn identify_older_call(number: libc::c_long) -> Option<(Call, ArgumentKind)> {
    Some(match number {
        libc::SYS_open | libc::SYS_creat => (Call::Open, ArgumentKind::Path),
        libc::SYS_stat | libc::SYS_lstat => (Call::Stat, ArgumentKind::Path),
        libc::SYS_access | libc::SYS_readlink => (Call::Access, ArgumentKind::Path),
        libc::SYS_rename => (Call::Rename, ArgumentKind::Path),
        libc::SYS_renameat => (Call::Rename, ArgumentKind::PathAt),
        libc::SYS_mkdir => (Call::Mkdir, ArgumentKind::Path),
        libc::SYS_rmdir | libc::SYS_unlink => (Call::Unlink, ArgumentKind::Path),
        libc::SYS_link => (Call::Link, ArgumentKind::Path),
        libc::SYS_chmod | libc::SYS_chown | libc::SYS_lchown => (Call::Chmod, ArgumentKind::Path),
        libc::SYS_select => (Call::Select, ArgumentKind::Select),
        libc::SYS_poll => (Call::Poll, ArgumentKind::PollList),
        libc::SYS_fork | libc::SYS_vfork => (Call::Fork, ArgumentKind::Child),
        _ => return None,
    })
}

/// Identifies the one older call that aarch64 still has.
#[cfg(not(target_arch = "x86_64"))]
fn identify_older_call(number: libc::c_long) -> Option<(Call, ArgumentKind)> {
    /// The C library renames files with this call, but `libc` has no name for it on aarch64.
    const RENAMEAT: libc::c_long = 38;
    let is_rename = cfg!(target_arch = "aarch64") && number == RENAMEAT;
    is_rename.then_some((Call::Rename, ArgumentKind::PathAt))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_do_the_same_go_by_one_name() {
        let fsync = Some((Call::Fsync, ArgumentKind::Descriptor));
        assert_eq!(identify(libc::SYS_fsync), fsync);
        assert_eq!(identify(libc::SYS_fdatasync), fsync);
        assert_eq!(
            identify(libc::SYS_openat),
            Some((Call::Open, ArgumentKind::PathAt))
        );
        assert_eq!(
            identify(libc::SYS_pselect6),
            Some((Call::Select, ArgumentKind::Select))
        );
        assert_eq!(
            identify(libc::SYS_ppoll),
            Some((Call::Poll, ArgumentKind::PollList))
        );
        assert_eq!(identify(libc::SYS_getpid), None);
    }

    #[test]
    fn a_call_is_stored_under_the_name_that_is_shown() {
        for (call, name) in [(Call::Fsync, "fsync"), (Call::PageFault, "page fault")] {
            assert_eq!(call.to_string(), name);
            assert_eq!(serde_json::to_value(call).unwrap(), name);
        }
    }

    #[test]
    fn a_recorded_call_that_this_version_does_not_know_still_opens() {
        let call: Call = serde_json::from_str("\"splice\"").unwrap();
        assert_eq!(call, Call::Other);
    }
}
