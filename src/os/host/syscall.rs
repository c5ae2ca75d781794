//! The system call that a process is in, and on which file. Looking never stops the process.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use nix::libc;

use super::call::{self, Arguments, Call};
use super::process::Identity;

const MAX_PATHS_SEEN: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileCall {
    pub call: Call,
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
        call: Call,
        descriptor: i32,
        inode: u64,
    },
    /// Waiting for the procd or for a child.
    Helper {
        call: Call,
    },
    Memory {
        call: Call,
    },
    Other {
        call: Call,
    },
}

pub struct Observer {
    process: Identity,
    syscall: File,
    memory: File,
    paths_seen: HashSet<String>,
}

/// The line of /proc/PID/syscall for a process that is in a call.
struct CurrentCall<'a> {
    line: &'a str,
    name: Call,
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
            Some("-1") => {
                return Ok(Activity::Memory {
                    call: Call::PageFault,
                });
            }
            number => number.and_then(|number| number.parse().ok()),
        };
        let Some((name, kind)) = number.and_then(|number| call::identify(number)) else {
            return Ok(Activity::Other { call: Call::Other });
        };
        let mut arguments = [0; 6];
        for (argument, hex) in arguments.iter_mut().zip(fields) {
            *argument = u64::from_str_radix(hex.trim_start_matches("0x"), 16).unwrap_or(0);
        }
        let call = CurrentCall {
            line: &line,
            name,
            arguments,
        };
        Ok(self
            .interpret(&call, kind)
            .unwrap_or(Activity::Other { call: name }))
    }

    fn interpret(&mut self, call: &CurrentCall, kind: Arguments) -> Option<Activity> {
        let [first, second, third, _, timeout, _] = call.arguments;
        match kind {
            // The main loop always has a timer to wake up for. The wait for the procd has no time
            // limit.
            Arguments::Select if timeout != 0 => Some(Activity::Idle),
            Arguments::Select => Some(Activity::Helper { call: Call::Procd }),
            Arguments::Child => Some(Activity::Helper { call: call.name }),
            Arguments::Memory => Some(Activity::Memory { call: call.name }),
            Arguments::Closed => Some(Activity::Closing),
            Arguments::Descriptor => self.on_descriptor(call, first as i32),
            Arguments::PollList => {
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
            Arguments::Path => self.on_path(call, libc::AT_FDCWD, first, second),
            Arguments::PathAt => self.on_path(call, first as i32, second, third),
            Arguments::Nothing => None,
        }
    }

    fn on_descriptor(&self, call: &CurrentCall, descriptor: i32) -> Option<Activity> {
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
            return Some(Activity::Helper { call: Call::Pipe });
        }
        if target.contains("procd_pipe") {
            return Some(Activity::Helper { call: Call::Procd });
        }
        if !target.starts_with('/') {
            return None;
        }
        let appends = call.name != Call::Fsync && self.process.appends_to(descriptor);
        Some(Activity::File(FileCall {
            call: call.name,
            path: target,
            as_user: self.effective_user(),
            appends,
        }))
    }

    /// `flags` means something only for an open.
    fn on_path(
        &mut self,
        call: &CurrentCall,
        folder: i32,
        address: u64,
        flags: u64,
    ) -> Option<Activity> {
        let path = self.read_path(folder, address)?;
        let as_user = self.effective_user();
        if !path.starts_with('/') || !self.vouch_for(&path, call.line) {
            return None;
        }
        if path.contains("procd_pipe") {
            return Some(Activity::Helper { call: Call::Procd });
        }
        let appends = call.name == Call::Open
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
        if self.paths_seen.len() >= MAX_PATHS_SEEN {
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
