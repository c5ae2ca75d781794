//! The system call that a process is in, and on which file. Looking never stops the process.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
};

use super::process::Identity;

const MOST_PATHS_SEEN: usize = 2000;

/// What the first arguments of a call are.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Subject {
    Descriptor,
    Path,
    /// A folder's descriptor, then a path.
    PathAt,
    /// The main loop's wait.
    AnyWork,
    /// HTCondor polls only when it waits for one peer.
    Peer,
    Nothing,
}

/// Name, number on x86-64, number on aarch64, subject. Calls that do the same go by one name.
const CALLS: [(&str, &[u64], &[u64], Subject); 34] = [
    ("read", &[0, 17, 19], &[63, 65, 67], Subject::Descriptor),
    ("write", &[1, 18, 20], &[64, 66, 68], Subject::Descriptor),
    ("open", &[2, 85], &[], Subject::Path),
    ("open", &[257, 437], &[56, 437], Subject::PathAt),
    ("close", &[3], &[57], Subject::Descriptor),
    ("fsync", &[74, 75], &[82, 83], Subject::Descriptor),
    ("stat", &[4, 6, 137], &[43], Subject::Path),
    ("stat", &[5, 138], &[44, 80], Subject::Descriptor),
    ("stat", &[262, 332], &[79, 291], Subject::PathAt),
    ("seek", &[8], &[62], Subject::Descriptor),
    ("lock", &[72, 73], &[25, 32], Subject::Descriptor),
    ("access", &[21, 89], &[], Subject::Path),
    ("access", &[267, 269, 439], &[48, 78, 439], Subject::PathAt),
    ("truncate", &[77], &[46], Subject::Descriptor),
    ("rename", &[82], &[], Subject::Path),
    ("rename", &[264, 316], &[38, 276], Subject::PathAt),
    ("mkdir", &[83], &[], Subject::Path),
    ("mkdir", &[258], &[34], Subject::PathAt),
    ("unlink", &[84, 87], &[], Subject::Path),
    ("unlink", &[263], &[35], Subject::PathAt),
    ("link", &[86], &[], Subject::Path),
    ("link", &[265], &[37], Subject::PathAt),
    ("chmod", &[90, 92, 94], &[], Subject::Path),
    ("chmod", &[91, 93], &[52, 55], Subject::Descriptor),
    ("chmod", &[260, 268, 280], &[53, 54, 88], Subject::PathAt),
    ("chdir", &[80], &[49], Subject::Path),
    ("readdir", &[217], &[61], Subject::Descriptor),
    ("select", &[23, 270, 232, 281], &[72, 22], Subject::AnyWork),
    ("poll", &[7, 271], &[73], Subject::Peer),
    ("connect", &[42, 43, 288], &[202, 203, 242], Subject::Peer),
    ("send", &[44, 46], &[206, 211], Subject::Peer),
    ("receive", &[45, 47], &[207, 212], Subject::Peer),
    ("fork", &[56, 57, 58, 61, 435], &[220, 260, 435], Subject::Nothing),
    ("sleep", &[35, 230], &[101, 115], Subject::Nothing),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// On a processor, or waiting for one.
    Running,
    Idle,
    Network {
        call: &'static str,
    },
    /// `as_user` is the account that it had taken on, as it does to write a job's log.
    File {
        call: &'static str,
        path: String,
        as_user: Option<u32>,
    },
    Other {
        call: &'static str,
    },
}

pub struct Observer {
    process: Identity,
    syscall: File,
    memory: File,
    paths_seen: HashSet<String>,
}

impl Observer {
    /// Needs root, or the right to trace the process.
    pub fn new(process: Identity) -> io::Result<Self> {
        let mut observer = Self {
            paths_seen: HashSet::new(),
            process,
            syscall: File::open(process.proc_file("syscall"))?,
            memory: File::open(process.proc_file("mem"))?,
        };
        observer.look().map(|_| observer)
    }

    /// Fails once the process is gone.
    pub fn look(&mut self) -> io::Result<Activity> {
        let line = self.line()?;
        let mut fields = line.split_whitespace();
        let number = match fields.next() {
            Some("running") => return Ok(Activity::Running),
            number => number.and_then(|number| number.parse().ok()),
        };
        let Some((call, subject)) = number.and_then(|number| identify(number, std::env::consts::ARCH)) else {
            return Ok(Activity::Other { call: "other" });
        };
        let mut argument =
            || fields.next().and_then(|hex| u64::from_str_radix(hex.trim_start_matches("0x"), 16).ok()).unwrap_or(0);
        let path = match subject {
            Subject::AnyWork => return Ok(Activity::Idle),
            Subject::Peer => return Ok(Activity::Network { call }),
            Subject::Nothing => None,
            Subject::Descriptor => self.descriptor(argument()),
            Subject::Path => self.path(None, argument()),
            Subject::PathAt => self.path(Some(argument()), argument()),
        };
        Ok(match path.filter(|path| subject == Subject::Descriptor || self.vouch_for(path, &line)) {
            Some(path) if path.starts_with("socket:") => Activity::Network { call },
            Some(path) if path.starts_with('/') => Activity::File { call, path, as_user: self.effective_user() },
            _ => Activity::Other { call },
        })
    }

    /// Once a call has ended its buffer may hold anything, so then only a path seen before is believed.
    fn vouch_for(&mut self, path: &str, line: &str) -> bool {
        if self.paths_seen.len() >= MOST_PATHS_SEEN {
            self.paths_seen.clear();
        }
        self.paths_seen.contains(path)
            || self.line().is_ok_and(|again| again == line) && self.paths_seen.insert(path.to_owned())
    }

    fn line(&self) -> io::Result<String> {
        let mut buffer = [0; 256];
        let length = self.syscall.read_at(&mut buffer, 0)?;
        Ok(String::from_utf8_lossy(&buffer[..length]).into_owned())
    }

    fn link(&self, name: &str) -> Option<String> {
        Some(fs::read_link(self.process.proc_file(name)).ok()?.to_string_lossy().into_owned())
    }

    fn descriptor(&self, register: u64) -> Option<String> {
        self.link(&format!("fd/{}", register as i32))
    }

    fn path(&self, folder: Option<u64>, address: u64) -> Option<String> {
        let mut buffer = [0; 4096];
        let length = self.memory.read_at(&mut buffer, address).ok()?;
        let name = String::from_utf8_lossy(buffer[..length].split(|byte| *byte == 0).next()?);
        if name.starts_with('/') {
            return Some(name.into_owned());
        }
        let base = match folder.filter(|folder| *folder as i32 != nix::libc::AT_FDCWD) {
            Some(folder) => self.descriptor(folder)?,
            None => self.link("cwd")?,
        };
        Some(if name.is_empty() { base } else { format!("{base}/{name}") })
    }

    pub fn effective_user(&self) -> Option<u32> {
        let status = fs::read_to_string(self.process.proc_file("status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().nth(1)?.parse().ok()
    }
}

fn identify(number: u64, architecture: &str) -> Option<(&'static str, Subject)> {
    let found = CALLS.iter().find(|(_, x86_64, aarch64, _)| match architecture {
        "x86_64" => x86_64.contains(&number),
        "aarch64" => aarch64.contains(&number),
        _ => false,
    });
    found.map(|(name, _, _, subject)| (*name, *subject))
}

#[cfg(test)]
mod tests {
    use nix::libc;

    use super::*;

    #[test]
    fn the_numbers_are_this_machines() {
        let ours = |number: libc::c_long| identify(number as u64, std::env::consts::ARCH).unwrap();
        assert_eq!(ours(libc::SYS_fdatasync), ("fsync", Subject::Descriptor));
        assert_eq!(ours(libc::SYS_openat), ("open", Subject::PathAt));
        assert_eq!(ours(libc::SYS_pselect6), ("select", Subject::AnyWork));
        assert_eq!(ours(libc::SYS_ppoll), ("poll", Subject::Peer));
    }

    #[test]
    fn no_number_means_two_calls_and_the_architectures_differ() {
        for numbers in [CALLS.map(|call| call.1).concat(), CALLS.map(|call| call.2).concat()] {
            assert_eq!(numbers.iter().collect::<std::collections::HashSet<_>>().len(), numbers.len());
        }
        assert_eq!(identify(83, "aarch64").unwrap().0, "fsync");
        assert_eq!(identify(83, "x86_64").unwrap().0, "mkdir");
        assert_eq!(identify(83, "riscv64"), None);
    }
}
