//! Who is at the other end of a process's socket.

use std::fs;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use procfs::net::TcpNetEntry;
use procfs::process::Process;

use super::process::{self, Identity};

/// DNS, Kerberos, LDAP and LDAP over TLS.
const NAME_SERVICE_PORTS: [u16; 4] = [53, 88, 389, 636];
/// For the search through one user's processes.
const SEARCH_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Peer {
    /// A DNS or directory server, or a local cache of one such as sssd.
    NameService(String),
    Local {
        uid: u32,
        process: Option<Identity>,
    },
    Remote(SocketAddr),
}

/// The kernel's name for the kind of socket, such as `TCP`, `UDPv6` or `UNIX-STREAM`. This is
/// cheap.
pub fn protocol(process: Identity, descriptor: i32) -> Option<String> {
    let name = xattr::get_deref(
        process.proc_file(&format!("fd/{descriptor}")),
        "system.sockprotoname",
    )
    .ok()??;
    Some(
        String::from_utf8_lossy(&name)
            .trim_end_matches('\0')
            .to_owned(),
    )
}

/// This reads the host's whole table of sockets, so the caller must not do it often.
pub fn find(process: Identity, protocol: &str, inode: u64) -> Option<Peer> {
    let tables = Process::new(process.pid).ok()?;
    if protocol.starts_with("UNIX") {
        // The shared port hands connections over on a socket that has a name. Those that the
        // process opened have none.
        let socket = tables
            .unix()
            .ok()?
            .into_iter()
            .find(|socket| socket.inode == inode)?;
        return socket
            .path
            .is_none()
            .then(|| Peer::NameService("a local service such as sssd or nscd".to_owned()));
    }
    let mut sockets: Vec<TcpNetEntry> = tables.tcp().unwrap_or_default();
    if protocol.ends_with("v6") {
        sockets.extend(tables.tcp6().unwrap_or_default());
    }
    let ours = sockets.iter().find(|socket| socket.inode == inode)?;
    if NAME_SERVICE_PORTS.contains(&ours.remote_address.port()) {
        return Some(Peer::NameService(ours.remote_address.to_string()));
    }
    let theirs = sockets.iter().find(|socket| {
        socket.local_address == ours.remote_address && socket.remote_address == ours.local_address
    });
    Some(match theirs {
        Some(theirs) => Peer::Local {
            uid: theirs.uid,
            process: holder_of(theirs.inode, theirs.uid),
        },
        None => Peer::Remote(ours.remote_address),
    })
}

/// Tries the newest processes first, since most clients are short-lived.
fn holder_of(inode: u64, uid: u32) -> Option<Identity> {
    let deadline = Instant::now() + SEARCH_TIMEOUT;
    let socket = format!("socket:[{inode}]");
    for pid in process::all_pids().into_iter().rev() {
        if Instant::now() > deadline {
            break;
        }
        if process::user_of(pid) != Some(uid) {
            continue;
        }
        let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten()
            .flatten();
        if descriptors.any(|entry| {
            fs::read_link(entry.path()).is_ok_and(|target| target.as_os_str() == &*socket)
        }) {
            return Identity::of(pid);
        }
    }
    None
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
        let (served, _) = listener.accept().unwrap();
        let us = Identity::of(std::process::id().cast_signed()).unwrap();
        assert_eq!(protocol(us, served.as_raw_fd()).as_deref(), Some("TCP"));

        let inode = us
            .proc_file(&format!("fd/{}", served.as_raw_fd()))
            .metadata()
            .unwrap()
            .ino();
        let Some(Peer::Local { uid, .. }) = find(us, "TCP", inode) else {
            panic!("the client was not found")
        };
        assert_eq!(uid, nix::unistd::geteuid().as_raw());
    }
}
