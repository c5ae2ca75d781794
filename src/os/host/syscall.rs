//! The system call that a process is in, and on which file. Looking never stops the process.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use nix::libc;

use super::process::Identity;

const MOST_PATHS_SEEN: usize = 2000;

/// What the first arguments of a call are.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Subject {
    Descriptor,
    Path,
    /// A folder's descriptor, then a path.
    PathAt,
    /// The kernel has dropped the descriptor before it waits.
    Closed,
    /// The main loop's wait, or a wait for the procd.
    Select,
    /// A list of descriptors. HTCondor polls only when it waits for one.
    PollList,
    Child,
    Memory,
    Nothing,
}

/// Name, number on x86-64, number on aarch64, subject. Calls that do the same go by one name.
const CALLS: [(&str, &[u64], &[u64], Subject); 35] = [
    ("read", &[0, 17, 19], &[63, 65, 67], Subject::Descriptor),
    ("write", &[1, 18, 20], &[64, 66, 68], Subject::Descriptor),
    ("open", &[2, 85], &[], Subject::Path),
    ("open", &[257, 437], &[56, 437], Subject::PathAt),
    ("close", &[3], &[57], Subject::Closed),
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
    ("select", &[23, 270], &[72], Subject::Select),
    ("poll", &[7, 271], &[73], Subject::PollList),
    (
        "connect",
        &[42, 43, 288],
        &[202, 203, 242],
        Subject::Descriptor,
    ),
    ("send", &[44, 46], &[206, 211], Subject::Descriptor),
    ("receive", &[45, 47], &[207, 212], Subject::Descriptor),
    (
        "fork",
        &[56, 57, 58, 61, 435],
        &[220, 260, 435],
        Subject::Child,
    ),
    (
        "mmap",
        &[9, 10, 11, 12, 25, 28],
        &[214, 215, 216, 222, 226, 233],
        Subject::Memory,
    ),
    ("sleep", &[35, 230], &[101, 115], Subject::Nothing),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileCall {
    pub call: &'static str,
    pub path: String,
    /// The account that the process had taken on, as the schedd does to write a job's log.
    pub as_user: Option<u32>,
    /// The file is opened the way that logs are.
    pub appends: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// On a processor, or waiting for one.
    Running,
    /// In the main loop's wait for work.
    Idle,
    File(FileCall),
    /// Closing a file that has no descriptor any more.
    Closing,
    Socket {
        call: &'static str,
        descriptor: i32,
        inode: u64,
    },
    /// Waiting for the procd or for a child.
    Helper {
        call: &'static str,
    },
    Memory {
        call: &'static str,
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

/// The line of /proc/PID/syscall for a process that is in a call.
struct Call<'a> {
    line: &'a str,
    name: &'static str,
    arguments: [u64; 6],
}

impl Observer {
    /// Needs the right to trace the process.
    pub fn new(process: Identity) -> io::Result<Self> {
        let observer = Self {
            paths_seen: HashSet::new(),
            process,
            syscall: File::open(process.proc_file("syscall"))?,
            memory: File::open(process.proc_file("mem"))?,
        };
        observer.line()?;
        Ok(observer)
    }

    /// Fails once the process is gone.
    pub fn look(&mut self) -> io::Result<Activity> {
        let line = self.line()?;
        let mut fields = line.split_whitespace();
        let number = match fields.next() {
            Some("running") => return Ok(Activity::Running),
            // Blocked outside any call.
            Some("-1") => return Ok(Activity::Memory { call: "page fault" }),
            number => number.and_then(|number| number.parse().ok()),
        };
        let Some((name, subject)) =
            number.and_then(|number| identify(number, std::env::consts::ARCH))
        else {
            return Ok(Activity::Other { call: "other" });
        };
        let mut arguments = [0; 6];
        for (argument, hex) in arguments.iter_mut().zip(fields) {
            *argument = u64::from_str_radix(hex.trim_start_matches("0x"), 16).unwrap_or(0);
        }
        let call = Call {
            line: &line,
            name,
            arguments,
        };
        Ok(self
            .interpret(&call, subject)
            .unwrap_or(Activity::Other { call: name }))
    }

    fn interpret(&mut self, call: &Call, subject: Subject) -> Option<Activity> {
        let [first, second, third, _, timeout, _] = call.arguments;
        match subject {
            // The main loop always has a timer to wake up for. The wait for the procd has no time
            // limit.
            Subject::Select if timeout != 0 => Some(Activity::Idle),
            Subject::Select => Some(Activity::Helper { call: "procd" }),
            Subject::Child => Some(Activity::Helper { call: call.name }),
            Subject::Memory => Some(Activity::Memory { call: call.name }),
            Subject::Closed => Some(Activity::Closing),
            Subject::Descriptor => self.on_descriptor(call, first as i32),
            Subject::PollList => {
                let mut descriptor = [0; 4];
                self.memory.read_exact_at(&mut descriptor, first).ok()?;
                // A quick exchange can be over by now, and its list overwritten.
                let over = Activity::Socket {
                    call: call.name,
                    descriptor: -1,
                    inode: 0,
                };
                let waited_for = self.on_descriptor(call, i32::from_ne_bytes(descriptor));
                Some(
                    waited_for
                        .filter(|activity| !matches!(activity, Activity::File(_)))
                        .unwrap_or(over),
                )
            }
            Subject::Path => self.on_path(call, libc::AT_FDCWD, first, second),
            Subject::PathAt => self.on_path(call, first as i32, second, third),
            Subject::Nothing => None,
        }
    }

    fn on_descriptor(&self, call: &Call, descriptor: i32) -> Option<Activity> {
        let target = self.link(&format!("fd/{descriptor}"))?;
        if let Some(inode) = target.strip_prefix("socket:[") {
            let inode = inode.trim_end_matches(']').parse().ok()?;
            return Some(Activity::Socket {
                call: call.name,
                descriptor,
                inode,
            });
        }
        if target.starts_with("pipe:") {
            return Some(Activity::Helper { call: "pipe" });
        }
        if target.contains("procd_pipe") {
            return Some(Activity::Helper { call: "procd" });
        }
        if !target.starts_with('/') {
            return None;
        }
        let appends = call.name != "fsync" && self.process.appends_to(descriptor);
        Some(Activity::File(FileCall {
            call: call.name,
            path: target,
            as_user: self.effective_user(),
            appends,
        }))
    }

    /// `flags` means something only for an open.
    fn on_path(&mut self, call: &Call, folder: i32, address: u64, flags: u64) -> Option<Activity> {
        let path = self.read_path(folder, address)?;
        let as_user = self.effective_user();
        if !path.starts_with('/') || !self.vouch_for(&path, call.line) {
            return None;
        }
        if path.contains("procd_pipe") {
            return Some(Activity::Helper { call: "procd" });
        }
        let appends = call.name == "open"
            && flags as i32 & (libc::O_APPEND | libc::O_TRUNC) == libc::O_APPEND;
        Some(Activity::File(FileCall {
            call: call.name,
            path,
            as_user,
            appends,
        }))
    }

    /// Once a call has ended its buffer may hold anything, so then only a path seen before is
    /// believed.
    fn vouch_for(&mut self, path: &str, line: &str) -> bool {
        if self.paths_seen.len() >= MOST_PATHS_SEEN {
            self.paths_seen.clear();
        }
        self.paths_seen.contains(path)
            || self.line().is_ok_and(|again| again == line)
                && self.paths_seen.insert(path.to_owned())
    }

    fn line(&self) -> io::Result<String> {
        let mut buffer = [0; 256];
        let length = self.syscall.read_at(&mut buffer, 0)?;
        Ok(String::from_utf8_lossy(&buffer[..length]).into_owned())
    }

    fn link(&self, name: &str) -> Option<String> {
        Some(
            fs::read_link(self.process.proc_file(name))
                .ok()?
                .to_string_lossy()
                .into_owned(),
        )
    }

    fn read_path(&self, folder: i32, address: u64) -> Option<String> {
        let mut buffer = [0; 4096];
        let length = self.memory.read_at(&mut buffer, address).ok()?;
        let name = String::from_utf8_lossy(buffer[..length].split(|byte| *byte == 0).next()?);
        if name.starts_with('/') {
            return Some(name.into_owned());
        }
        let base = if folder == libc::AT_FDCWD {
            self.link("cwd")?
        } else {
            self.link(&format!("fd/{folder}"))?
        };
        Some(if name.is_empty() {
            base
        } else {
            format!("{base}/{name}")
        })
    }

    pub fn effective_user(&self) -> Option<u32> {
        super::process::user_of(self.process.pid)
    }

    /// The kernel functions and modules that it waits in. Empty where the kernel does not tell.
    pub fn kernel_stack(&self) -> String {
        let text = fs::read_to_string(self.process.proc_file("stack")).unwrap_or_default();
        let frames = text.lines().flat_map(|frame| frame.split(' ').skip(1));
        let names: Vec<&str> = frames.filter_map(|word| word.split('+').next()).collect();
        names.join(" ")
    }
}

/// Whether the process sits in its main wait right now. False if we may not know.
pub fn is_idle(process: Identity) -> bool {
    let activity = Observer::new(process).and_then(|mut observer| observer.look());
    activity.is_ok_and(|activity| activity == Activity::Idle) && !process.is_stopped()
}

fn identify(number: u64, architecture: &str) -> Option<(&'static str, Subject)> {
    let found = CALLS
        .iter()
        .find(|(_, x86_64, aarch64, _)| match architecture {
            "x86_64" => x86_64.contains(&number),
            "aarch64" => aarch64.contains(&number),
            _ => false,
        });
    found.map(|(name, _, _, subject)| (*name, *subject))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_numbers_are_this_machines() {
        let ours = |number: libc::c_long| identify(number as u64, std::env::consts::ARCH).unwrap();
        assert_eq!(ours(libc::SYS_fdatasync), ("fsync", Subject::Descriptor));
        assert_eq!(ours(libc::SYS_openat), ("open", Subject::PathAt));
        assert_eq!(ours(libc::SYS_pselect6), ("select", Subject::Select));
        assert_eq!(ours(libc::SYS_ppoll), ("poll", Subject::PollList));
    }

    #[test]
    fn no_number_means_two_calls_and_the_architectures_differ() {
        for numbers in [
            CALLS.map(|call| call.1).concat(),
            CALLS.map(|call| call.2).concat(),
        ] {
            assert_eq!(
                numbers
                    .iter()
                    .collect::<std::collections::HashSet<_>>()
                    .len(),
                numbers.len()
            );
        }
        assert_eq!(identify(83, "aarch64").unwrap().0, "fsync");
        assert_eq!(identify(83, "x86_64").unwrap().0, "mkdir");
        assert_eq!(identify(83, "riscv64"), None);
    }
}
