//! Who is at the other end of a process's socket.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use procfs::net::TcpNetEntry;
use procfs::process::Process;

use super::process::{self, Identity};
use crate::os::files;

/// The ports of DNS, Kerberos, LDAP and LDAP over TLS.
const NAME_SERVICE_PORTS: [u16; 4] = [53, 88, 389, 636];
/// The limit on the search through one user's processes.
const SEARCH_TIMEOUT: Duration = Duration::from_millis(100);

/// The other end of a socket.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Peer {
    /// A DNS or directory server, or a local cache of one such as sssd.
    NameService(String),
    /// A process on this host.
    Local {
        uid: u32,
        /// `None` if the search did not find it in time.
        process: Option<Identity>,
    },
    Remote(SocketAddr),
}

/// Returns the kernel's name for the kind of a socket, such as `TCP`, `UDPv6` or `UNIX-STREAM`.
/// This is cheap.
pub fn protocol(process: Identity, descriptor: i32) -> Option<String> {
    let socket = process.proc_file(&format!("fd/{descriptor}"));
    let attribute = xattr::get_deref(socket, "system.sockprotoname").ok()??;
    let name = String::from_utf8_lossy(&attribute);
    Some(name.trim_end_matches('\0').to_owned())
}

/// Finds the peer of a process's socket. This reads the host's whole table of sockets, so the
/// caller must not do it often.
pub fn find(process: Identity, protocol: &str, inode: u64) -> Option<Peer> {
    let process = Process::new(process.pid).ok()?;
    if protocol.starts_with("UNIX") {
        return unix_peer(&process, inode);
    }

    let mut sockets = process.tcp().unwrap_or_default();
    if protocol.ends_with("v6") {
        sockets.extend(process.tcp6().unwrap_or_default());
    }
    tcp_peer(&sockets, inode)
}

fn unix_peer(process: &Process, inode: u64) -> Option<Peer> {
    let sockets = process.unix().ok()?;
    let socket = sockets.iter().find(|socket| socket.inode == inode)?;

    // The shared port daemon hands connections over on a socket that has a name. Those that the
    // process opened itself have none.
    if socket.path.is_some() {
        return None;
    }
    Some(Peer::NameService(
        "a local service such as sssd or nscd".to_owned(),
    ))
}

fn tcp_peer(sockets: &[TcpNetEntry], inode: u64) -> Option<Peer> {
    let near_end = sockets.iter().find(|socket| socket.inode == inode)?;
    let peer_address = near_end.remote_address;
    if NAME_SERVICE_PORTS.contains(&peer_address.port()) {
        return Some(Peer::NameService(peer_address.to_string()));
    }

    let far_end = sockets.iter().find(|socket| {
        socket.local_address == peer_address && socket.remote_address == near_end.local_address
    });
    let Some(far_end) = far_end else {
        return Some(Peer::Remote(peer_address));
    };
    Some(Peer::Local {
        uid: far_end.uid,
        process: process_with_socket(far_end.inode, far_end.uid),
    })
}

/// Finds the process of user `uid` that has a socket open. The newest processes are tried first,
/// since most clients are short-lived.
fn process_with_socket(inode: u64, uid: u32) -> Option<Identity> {
    let deadline = Instant::now() + SEARCH_TIMEOUT;
    let socket = format!("socket:[{inode}]");
    for pid in process::all_pids().into_iter().rev() {
        if Instant::now() > deadline {
            break;
        }
        if process::user_of(pid) == Some(uid) && has_descriptor_for(pid, &socket) {
            return Identity::of(pid);
        }
    }
    None
}

fn has_descriptor_for(pid: i32, target: &str) -> bool {
    files::paths_in(Path::new(&format!("/proc/{pid}/fd")))
        .filter_map(|link| fs::read_link(link).ok())
        .any(|found| found.as_os_str() == target)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn the_other_end_of_a_local_connection_has_a_user() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let _client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (accepted, _) = listener.accept().unwrap();
        let descriptor = accepted.as_raw_fd();
        let us = Identity::of(std::process::id().cast_signed()).unwrap();
        assert_eq!(protocol(us, descriptor).as_deref(), Some("TCP"));

        let socket = us.proc_file(&format!("fd/{descriptor}"));
        let inode = socket.metadata().unwrap().ino();
        let Some(Peer::Local { uid, .. }) = find(us, "TCP", inode) else {
            panic!("the client was not found")
        };
        assert_eq!(uid, nix::unistd::geteuid().as_raw());
    }
}
