//! Running another program under a deadline.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::lock;
use crate::os::{text, units};

const MAX_OUTPUT: usize = 64 * units::MIB as usize;

/// Children that have not been reaped, so their ids cannot belong to anyone else.
static CHILDREN: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// What the program said about its failure, on one line.
    pub fn complaint(&self) -> String {
        let said = if self.stderr.trim().is_empty() {
            &self.stdout
        } else {
            &self.stderr
        };
        let words: Vec<&str> = said.split_whitespace().take(60).collect();
        text::printable(&words.join(" ")).into_owned()
    }
}

#[derive(Debug)]
pub enum Failure {
    TimedOut { program: String, timeout: Duration },
    Broke { program: String, error: io::Error },
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut { program, timeout } => {
                write!(
                    out,
                    "{program} did not finish in {}",
                    units::seconds(timeout.as_secs_f64())
                )
            }
            Self::Broke { program, error } => write!(out, "cannot run {program}: {error}"),
        }
    }
}

impl std::error::Error for Failure {}

/// Runs `command` and kills it after `timeout`. `input` must fit a pipe (4 KiB always does).
pub fn run(command: &mut Command, input: &str, timeout: Duration) -> Result<Output, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let spawned = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let outcome = spawned.and_then(|mut child| {
        lock(&CHILDREN).insert(child.id());
        let outcome = converse(&mut child, input, Instant::now() + timeout);
        if outcome.is_err() {
            abandon(child);
        }
        outcome
    });
    outcome.map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => Failure::TimedOut { program, timeout },
        _ => Failure::Broke { program, error },
    })
}

/// Runs `command` for as long as it takes. `listener` gets each line of its standard output, and
/// `None` several times a second while there is none. An error of the listener kills the program.
/// Its standard error must fit a pipe.
pub fn follow(
    command: &mut Command,
    mut listener: impl FnMut(Option<&str>) -> anyhow::Result<()>,
) -> anyhow::Result<Output> {
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    lock(&CHILDREN).insert(child.id());
    let (sender, lines) = mpsc::channel();
    if let Some(stdout) = child.stdout.take() {
        thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
    }
    let mut listen = || loop {
        match lines.recv_timeout(Duration::from_millis(100)) {
            Ok(line) => listener(Some(&line))?,
            Err(RecvTimeoutError::Timeout) => listener(None)?,
            Err(RecvTimeoutError::Disconnected) => return anyhow::Ok(()),
        }
    };
    let outcome = listen().and_then(|()| {
        Ok(converse(
            &mut child,
            "",
            Instant::now() + Duration::from_secs(10),
        )?)
    });
    if outcome.is_err() {
        abandon(child);
    }
    outcome
}

/// Kills what is still running, so that no query outlives us.
pub fn end_all() {
    for child in lock(&CHILDREN).iter() {
        let _ = kill(Pid::from_raw(child.cast_signed()), Signal::SIGKILL);
    }
}

fn converse(child: &mut Child, input: &str, deadline: Instant) -> io::Result<Output> {
    if let Some(mut stdin) = child.stdin.take() {
        // A program that ends without reading its input explains itself on its output.
        let _ = stdin.write_all(input.as_bytes());
    }
    let pipes = [
        child.stdout.take().map(OwnedFd::from),
        child.stderr.take().map(OwnedFd::from),
    ];
    let [stdout, stderr] = drain(pipes.map(|pipe| pipe.map(File::from)), deadline)?
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let succeeded = reap(child, deadline)?;
    Ok(Output {
        succeeded,
        stdout,
        stderr,
    })
}

fn drain(mut pipes: [Option<File>; 2], deadline: Instant) -> io::Result<[Vec<u8>; 2]> {
    let mut outputs = [Vec::new(), Vec::new()];
    let mut chunk = [0; 16 * 1024];
    while pipes.iter().any(Option::is_some) {
        let left = deadline
            .checked_duration_since(Instant::now())
            .ok_or(io::ErrorKind::TimedOut)?;
        let mut waiting: Vec<_> = pipes
            .iter()
            .flatten()
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
            .collect();
        match poll(
            &mut waiting,
            PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX),
        ) {
            Err(Errno::EINTR) => continue,
            polled => polled?,
        };
        let ready: Vec<bool> = waiting
            .iter()
            .map(|pipe| pipe.any() != Some(false))
            .collect();
        let open = pipes
            .iter_mut()
            .zip(&mut outputs)
            .filter(|(pipe, _)| pipe.is_some());
        for ((pipe, output), _) in open.zip(ready).filter(|(_, ready)| *ready) {
            match pipe.as_mut().map_or(Ok(0), |file| file.read(&mut chunk))? {
                0 => *pipe = None,
                _ if output.len() > MAX_OUTPUT => {
                    return Err(io::Error::other("it printed more than 64 MiB"));
                }
                length => output.extend_from_slice(&chunk[..length]),
            }
        }
    }
    Ok(outputs)
}

fn reap(child: &mut Child, deadline: Instant) -> io::Result<bool> {
    let mut pause = Duration::from_micros(100);
    loop {
        {
            let mut children = lock(&CHILDREN);
            if let Some(status) = child.try_wait()? {
                children.remove(&child.id());
                return Ok(status.success());
            }
        }
        if Instant::now() >= deadline {
            return Err(io::ErrorKind::TimedOut.into());
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

fn abandon(mut child: Child) {
    let _ = child.kill();
    if reap(&mut child, Instant::now() + Duration::from_millis(500)).is_err() {
        // It is stuck in the kernel, and dies when that call returns.
        lock(&CHILDREN).remove(&child.id());
        thread::spawn(move || child.wait());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> Result<Output, Failure> {
        run(Command::new("sh").args(["-c", script]), "in", timeout)
    }

    #[test]
    fn both_outputs_are_read_even_past_a_pipe_buffer() {
        let output = shell(
            "head -c 300000 /dev/zero >&2; cat; exit 3",
            Duration::from_secs(60),
        )
        .unwrap();
        assert_eq!(
            (
                output.succeeded,
                output.stdout.as_str(),
                output.stderr.len()
            ),
            (false, "in", 300_000)
        );
    }

    #[test]
    fn a_hung_program_is_ended() {
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            assert!(matches!(
                shell(script, Duration::from_millis(50)),
                Err(Failure::TimedOut { .. })
            ));
        }
    }
}
