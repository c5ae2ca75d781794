//! Running another program with a timeout.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::lock;
use crate::os::units::{KIB, MIB};
use crate::os::{text, units};

/// The limit for each of standard output and standard error.
const MAX_OUTPUT_BYTES: u64 = 64 * MIB;
const READ_BUFFER_BYTES: usize = 16 * KIB as usize;
const MAX_ERROR_WORDS: usize = 60;

/// How often [`follow`] calls its caller back while the program prints nothing.
const SILENCE_INTERVAL: Duration = Duration::from_millis(100);
/// How long [`follow`] waits for a program to exit after it has closed its standard output.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a killed program gets to die.
const KILL_TIMEOUT: Duration = Duration::from_millis(500);
/// The pause between checks on whether a program has exited. It doubles each time.
const MIN_EXIT_CHECK_PAUSE: Duration = Duration::from_micros(100);
const MAX_EXIT_CHECK_PAUSE: Duration = Duration::from_millis(50);

/// The PIDs of children that have not been reaped, and so cannot belong to any other process.
static CHILDREN: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// What a program printed, and whether it exited with status 0.
pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Returns the start of what the program said about its failure, on one printable line.
    pub fn error_summary(&self) -> String {
        let message = if self.stderr.trim().is_empty() {
            &self.stdout
        } else {
            &self.stderr
        };
        let words: Vec<&str> = message.split_whitespace().take(MAX_ERROR_WORDS).collect();
        text::printable(&words.join(" ")).into_owned()
    }
}

/// Why a program did not run to its end. An exit status other than 0 is not such an error.
#[derive(Debug)]
pub enum RunError {
    TimedOut { program: String, timeout: Duration },
    Io { program: String, error: io::Error },
}

impl fmt::Display for RunError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut { program, timeout } => {
                let timeout = units::seconds(timeout.as_secs_f64());
                write!(out, "{program} did not finish in {timeout}")
            }
            Self::Io { program, error } => write!(out, "cannot run {program}: {error}"),
        }
    }
}

impl std::error::Error for RunError {}

/// Runs `command` with `input` on its standard input, and kills it after `timeout`. `input` must
/// fit in a pipe's buffer, which 4 KiB always does.
pub fn run(command: &mut Command, input: &str, timeout: Duration) -> Result<Output, RunError> {
    let program = command.get_program().to_string_lossy().into_owned();
    match spawn_and_wait(command, input, timeout) {
        Ok(output) => Ok(output),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            Err(RunError::TimedOut { program, timeout })
        }
        Err(error) => Err(RunError::Io { program, error }),
    }
}

fn spawn_and_wait(command: &mut Command, input: &str, timeout: Duration) -> io::Result<Output> {
    let mut child = spawn(command, Stdio::piped())?;
    let result = communicate(&mut child, input, Instant::now() + timeout);
    if result.is_err() {
        kill_and_reap(child);
    }
    result
}

/// Runs `command` for as long as it takes, and passes on its output while it runs.
///
/// `on_line` gets each line of standard output, and `None` several times a second while there is
/// none. If `on_line` fails, the program is killed. Standard error must fit in a pipe's buffer.
pub fn follow(
    command: &mut Command,
    on_line: impl FnMut(Option<&str>) -> anyhow::Result<()>,
) -> anyhow::Result<Output> {
    let mut child = spawn(command, Stdio::null())?;
    let result = follow_until_exit(&mut child, on_line);
    if result.is_err() {
        kill_and_reap(child);
    }
    result
}

fn follow_until_exit(
    child: &mut Child,
    mut on_line: impl FnMut(Option<&str>) -> anyhow::Result<()>,
) -> anyhow::Result<Output> {
    let (sender, lines) = mpsc::channel();
    if let Some(stdout) = child.stdout.take() {
        thread::spawn(move || send_lines(stdout, &sender));
    }

    loop {
        match lines.recv_timeout(SILENCE_INTERVAL) {
            Ok(line) => on_line(Some(&line))?,
            Err(RecvTimeoutError::Timeout) => on_line(None)?,
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }

    Ok(communicate(child, "", Instant::now() + EXIT_TIMEOUT)?)
}

fn send_lines(stdout: ChildStdout, sender: &Sender<String>) {
    for line in BufReader::new(stdout).lines().map_while(Result::ok) {
        if sender.send(line).is_err() {
            return;
        }
    }
}

/// Kills the programs that are still running, so that no query outlives condor-tune.
pub fn kill_all_children() {
    for pid in lock(&CHILDREN).iter() {
        let _ = kill(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL);
    }
}

/// Starts a program with both outputs piped, and adds it to [`CHILDREN`].
fn spawn(command: &mut Command, stdin: Stdio) -> io::Result<Child> {
    let child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    lock(&CHILDREN).insert(child.id());
    Ok(child)
}

/// Writes `input` to a child, reads both of its outputs to their ends, and waits for it to exit.
fn communicate(child: &mut Child, input: &str, deadline: Instant) -> io::Result<Output> {
    if let Some(mut stdin) = child.stdin.take() {
        // A program that exits without reading its input says why on its output.
        let _ = stdin.write_all(input.as_bytes());
    }

    let mut stdout = OutputPipe::new(child.stdout.take());
    let mut stderr = OutputPipe::new(child.stderr.take());
    read_until_closed(&mut [&mut stdout, &mut stderr], deadline)?;

    let succeeded = wait_for_exit(child, deadline)?;
    Ok(Output {
        succeeded,
        stdout: stdout.text(),
        stderr: stderr.text(),
    })
}

/// One of a child's outputs, and what has been read from it so far.
struct OutputPipe {
    /// `None` once the child has closed it.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl OutputPipe {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self {
            pipe: pipe.map(|pipe| File::from(pipe.into())),
            bytes: Vec::new(),
        }
    }

    fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    /// Reads once from the pipe. This blocks unless the pipe is ready.
    fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };

        let length = pipe.read(buffer)?;
        if length == 0 {
            self.pipe = None;
            return Ok(());
        }
        if self.bytes.len() as u64 > MAX_OUTPUT_BYTES {
            let limit = units::bytes(MAX_OUTPUT_BYTES);
            return Err(io::Error::other(format!("it printed more than {limit}")));
        }
        self.bytes.extend_from_slice(&buffer[..length]);
        Ok(())
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// Reads all `outputs` side by side, since a child blocks as soon as one of its pipes is full.
fn read_until_closed(outputs: &mut [&mut OutputPipe], deadline: Instant) -> io::Result<()> {
    let mut buffer = [0; READ_BUFFER_BYTES];
    while outputs.iter().any(|output| output.is_open()) {
        let Some(time_left) = deadline.checked_duration_since(Instant::now()) else {
            return Err(io::ErrorKind::TimedOut.into());
        };

        let open_pipes = outputs.iter().filter_map(|output| output.pipe.as_ref());
        let readiness = match poll_for_input(open_pipes, time_left) {
            Err(Errno::EINTR) => continue,
            polled => polled?,
        };

        let open_outputs = outputs.iter_mut().filter(|output| output.is_open());
        for (output, is_ready) in open_outputs.zip(readiness) {
            if is_ready {
                output.read_some(&mut buffer)?;
            }
        }
    }
    Ok(())
}

/// Waits until one of `pipes` can be read, or until `timeout`. It tells for each pipe whether it
/// can be read.
fn poll_for_input<'a>(
    pipes: impl Iterator<Item = &'a File>,
    timeout: Duration,
) -> nix::Result<Vec<bool>> {
    let mut polled: Vec<PollFd> = pipes
        .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
        .collect();
    let timeout = PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX);
    poll(&mut polled, timeout)?;

    // `None` is an event that nix has no name for.
    Ok(polled
        .iter()
        .map(|pipe| pipe.any().unwrap_or(true))
        .collect())
}

/// Waits for a child to exit, and tells whether it succeeded.
fn wait_for_exit(child: &mut Child, deadline: Instant) -> io::Result<bool> {
    let mut pause = MIN_EXIT_CHECK_PAUSE;
    loop {
        if let Some(succeeded) = try_reap(child)? {
            return Ok(succeeded);
        }
        if Instant::now() >= deadline {
            return Err(io::ErrorKind::TimedOut.into());
        }
        thread::sleep(pause);
        pause = (pause * 2).min(MAX_EXIT_CHECK_PAUSE);
    }
}

/// Reaps a child if it has exited, and tells whether it succeeded.
fn try_reap(child: &mut Child) -> io::Result<Option<bool>> {
    // The lock comes first, so that the set never holds a PID that is free to be reused.
    let mut children = lock(&CHILDREN);
    let Some(status) = child.try_wait()? else {
        return Ok(None);
    };
    children.remove(&child.id());
    Ok(Some(status.success()))
}

fn kill_and_reap(mut child: Child) {
    let _ = child.kill();
    if wait_for_exit(&mut child, Instant::now() + KILL_TIMEOUT).is_err() {
        // The child is stuck in the kernel, and dies when that call returns.
        lock(&CHILDREN).remove(&child.id());
        thread::spawn(move || child.wait());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout: Duration) -> Result<Output, RunError> {
        run(Command::new("sh").args(["-c", script]), "in", timeout)
    }

    #[test]
    fn both_outputs_are_read_even_past_a_pipe_buffer() {
        let script = "head -c 300000 /dev/zero >&2; cat; exit 3";
        let output = shell(script, Duration::from_mins(1)).unwrap();
        assert!(!output.succeeded);
        assert_eq!(output.stdout, "in");
        assert_eq!(output.stderr.len(), 300_000);
    }

    #[test]
    fn a_hung_program_is_ended() {
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            let result = shell(script, Duration::from_millis(50));
            assert!(matches!(result, Err(RunError::TimedOut { .. })));
        }
    }
}
