//! The system call that a process is in, and on which file. Observing never stops the process.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use nix::libc;

use super::call::{self, ArgumentKind, Call};
use super::process::{self, Identity};

const MAX_CONFIRMED_PATHS: usize = 2000;
const MAX_SYSCALL_LINE_BYTES: usize = 256;
const MAX_PATH_BYTES: usize = 4096;
/// A part of the names of the named pipes through which a daemon talks to the procd.
const PROCD_PIPE: &str = "procd_pipe";

/// A system call on a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileCall {
    pub call: Call,
    pub path: String,
    /// The process's effective user id. The schedd switches to a job's owner to write the job log.
    pub as_user: Option<u32>,
    /// The file is opened for appending, as logs are.
    pub appends: bool,
}

/// What a process is doing at one moment.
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
    /// Mapping memory, or waiting for a page.
    Memory {
        call: Call,
    },
    Other {
        call: Call,
    },
}

/// Reads from /proc what one process is doing, as often as it is asked.
pub struct Observer {
    process: Identity,
    syscall_file: File,
    memory_file: File,
    /// Paths that were read from the process's memory while their call was still running.
    confirmed_paths: HashSet<String>,
}

/// A call that a process is in, as /proc/PID/syscall shows it.
struct CurrentCall<'a> {
    line: &'a str,
    name: Call,
    arguments: [u64; 6],
}

/// The arguments of a call that takes a path.
#[derive(Clone, Copy)]
struct PathArguments {
    /// The descriptor of the directory that a relative path starts from, or `AT_FDCWD`.
    dir_descriptor: i32,
    /// Where the path is in the process's memory.
    address: u64,
    /// The argument after the path, which is the flags if the call is an open.
    open_flags: i32,
}

impl Observer {
    /// Starts to observe a process. This needs the permission to trace it.
    pub fn new(process: Identity) -> io::Result<Self> {
        let observer = Self {
            process,
            syscall_file: File::open(process.proc_file("syscall"))?,
            memory_file: File::open(process.proc_file("mem"))?,
            confirmed_paths: HashSet::new(),
        };
        // The kernel checks the permission again when the file is read.
        observer.read_syscall_line()?;
        Ok(observer)
    }

    /// Reads what the process is doing now. This fails once the process is gone.
    pub fn current_activity(&mut self) -> io::Result<Activity> {
        // procfs cannot parse the short line of a process that is blocked outside any call.
        let line = self.read_syscall_line()?;
        let mut fields = line.split_whitespace();
        let number = match fields.next().unwrap_or_default() {
            "running" => return Ok(Activity::Running),
            "-1" => {
                return Ok(Activity::Memory {
                    call: Call::PageFault,
                });
            }
            number => number,
        };
        let Some((name, kind)) = number.parse().ok().and_then(call::identify) else {
            return Ok(Activity::Other { call: Call::Other });
        };

        let call = CurrentCall {
            line: &line,
            name,
            arguments: parse_arguments(fields),
        };
        let activity = self.interpret(&call, kind);
        Ok(activity.unwrap_or(Activity::Other { call: name }))
    }

    /// Works out from a call's arguments what it waits for.
    fn interpret(&mut self, call: &CurrentCall, kind: ArgumentKind) -> Option<Activity> {
        let [first, second, third, _, select_timeout, _] = call.arguments;
        match kind {
            // The main loop always has a timer to wake up for. The wait for the procd has no
            // timeout.
            ArgumentKind::Select if select_timeout != 0 => Some(Activity::Idle),
            ArgumentKind::Select => Some(Activity::Helper { call: Call::Procd }),
            ArgumentKind::Child => Some(Activity::Helper { call: call.name }),
            ArgumentKind::Memory => Some(Activity::Memory { call: call.name }),
            ArgumentKind::Closed => Some(Activity::Closing),
            ArgumentKind::Descriptor => self.on_descriptor(call, first as i32),
            ArgumentKind::PollList => self.on_poll_list(call, first),
            ArgumentKind::Path => {
                let arguments = PathArguments {
                    dir_descriptor: libc::AT_FDCWD,
                    address: first,
                    open_flags: second as i32,
                };
                self.on_path(call, arguments)
            }
            ArgumentKind::PathAt => {
                let arguments = PathArguments {
                    dir_descriptor: first as i32,
                    address: second,
                    open_flags: third as i32,
                };
                self.on_path(call, arguments)
            }
            ArgumentKind::Nothing => None,
        }
    }

    /// Interprets a poll by the first descriptor of the list at `address`.
    fn on_poll_list(&self, call: &CurrentCall, address: u64) -> Option<Activity> {
        let mut descriptor = [0; size_of::<i32>()];
        self.memory_file
            .read_exact_at(&mut descriptor, address)
            .ok()?;

        match self.on_descriptor(call, i32::from_ne_bytes(descriptor)) {
            // A quick exchange on a socket can be over by now, and its list overwritten.
            None | Some(Activity::File(_)) => Some(Activity::Socket {
                call: call.name,
                descriptor: -1,
                inode: 0,
            }),
            activity => activity,
        }
    }

    /// Interprets a call by what its descriptor leads to: a socket, a pipe or a file.
    fn on_descriptor(&self, call: &CurrentCall, descriptor: i32) -> Option<Activity> {
        let target = self.read_proc_link(&format!("fd/{descriptor}"))?;
        if let Some(inode) = target.strip_prefix("socket:[") {
            return Some(Activity::Socket {
                call: call.name,
                descriptor,
                inode: inode.trim_end_matches(']').parse().ok()?,
            });
        }
        if target.starts_with("pipe:") {
            return Some(Activity::Helper { call: Call::Pipe });
        }
        if target.contains(PROCD_PIPE) {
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

    /// Interprets a call by the path that it was given.
    fn on_path(&mut self, call: &CurrentCall, arguments: PathArguments) -> Option<Activity> {
        let path = self.read_path(arguments)?;
        let as_user = self.effective_user();
        if !path.starts_with('/') || !self.confirm_path(&path, call) {
            return None;
        }
        if path.contains(PROCD_PIPE) {
            return Some(Activity::Helper { call: Call::Procd });
        }

        let has_flag = |flag: i32| arguments.open_flags & flag != 0;
        let appends =
            call.name == Call::Open && has_flag(libc::O_APPEND) && !has_flag(libc::O_TRUNC);
        Some(Activity::File(FileCall {
            call: call.name,
            path,
            as_user,
            appends,
        }))
    }

    /// Tells whether a path that was read from the process's memory can be believed.
    ///
    /// Once a call has ended, its buffer may hold anything. So the call must still be running, or
    /// the path must have been confirmed before.
    fn confirm_path(&mut self, path: &str, call: &CurrentCall) -> bool {
        if self.confirmed_paths.len() >= MAX_CONFIRMED_PATHS {
            self.confirmed_paths.clear();
        }
        if self.confirmed_paths.contains(path) {
            return true;
        }

        let is_still_running = self.read_syscall_line().is_ok_and(|line| line == call.line);
        if is_still_running {
            self.confirmed_paths.insert(path.to_owned());
        }
        is_still_running
    }

    fn read_syscall_line(&self) -> io::Result<String> {
        let mut buffer = [0; MAX_SYSCALL_LINE_BYTES];
        let length = self.syscall_file.read_at(&mut buffer, 0)?;
        Ok(String::from_utf8_lossy(&buffer[..length]).into_owned())
    }

    fn read_proc_link(&self, name: &str) -> Option<String> {
        let target = fs::read_link(self.process.proc_file(name)).ok()?;
        Some(target.to_string_lossy().into_owned())
    }

    /// Reads a call's path from the process's memory. A relative one is joined to its directory.
    fn read_path(&self, arguments: PathArguments) -> Option<String> {
        let mut buffer = [0; MAX_PATH_BYTES];
        let length = self
            .memory_file
            .read_at(&mut buffer, arguments.address)
            .ok()?;
        let before_nul = buffer[..length].split(|byte| *byte == 0).next()?;
        let path = String::from_utf8_lossy(before_nul);
        if path.starts_with('/') {
            return Some(path.into_owned());
        }

        let dir = match arguments.dir_descriptor {
            libc::AT_FDCWD => self.read_proc_link("cwd")?,
            descriptor => self.read_proc_link(&format!("fd/{descriptor}"))?,
        };
        if path.is_empty() {
            Some(dir)
        } else {
            Some(format!("{dir}/{path}"))
        }
    }

    pub fn effective_user(&self) -> Option<u32> {
        process::user_of(self.process.pid)
    }

    /// Lists the kernel functions and modules that the process waits in, separated by spaces. The
    /// list is empty where the kernel does not tell.
    pub fn kernel_stack(&self) -> String {
        // A frame looks like `[<0>] nfs4_do_close+0x21c/0x2e0 [nfsv4]`.
        let frames = fs::read_to_string(self.process.proc_file("stack")).unwrap_or_default();
        let words = frames.lines().flat_map(|frame| frame.split(' ').skip(1));
        let names: Vec<&str> = words.filter_map(|word| word.split('+').next()).collect();
        names.join(" ")
    }
}

/// Parses the hexadecimal arguments of a call. One that is missing or unreadable is 0.
fn parse_arguments<'a>(fields: impl Iterator<Item = &'a str>) -> [u64; 6] {
    let mut arguments = [0; 6];
    for (argument, hex) in arguments.iter_mut().zip(fields) {
        *argument = u64::from_str_radix(hex.trim_start_matches("0x"), 16).unwrap_or(0);
    }
    arguments
}

/// Tells whether the process is in its main loop's wait right now. The answer is no if the process
/// cannot be observed.
pub fn is_idle(process: Identity) -> bool {
    let activity = Observer::new(process).and_then(|mut observer| observer.current_activity());
    matches!(activity, Ok(Activity::Idle)) && !process.is_stopped()
}
