//! A run of condor-tune that a test acts on before it ends.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;

use super::pool::Pool;
use super::{BINARY, CommandOutput, send_signal, wait_for};

/// A run of condor-tune that has not ended yet. It writes to files, since a stuck process would
/// hold a pipe open.
pub struct BackgroundRun {
    child: Child,
    stdout_file: PathBuf,
    stderr_file: PathBuf,
}

impl BackgroundRun {
    /// Starts condor-tune with `arguments`, which are split at spaces. `number` keeps the output
    /// files of several runs apart. Its temporary directory is the pool's `tmp`.
    pub fn start(pool: &Pool, number: usize, arguments: &str) -> Self {
        let stdout_file = pool.path(&format!("out.{number}"));
        let stderr_file = pool.path(&format!("err.{number}"));
        let child = pool
            .command(BINARY)
            .env("TMPDIR", pool.public_dir("tmp"))
            .args(arguments.split(' '))
            .stdin(Stdio::null())
            .stdout(File::create(&stdout_file).unwrap())
            .stderr(File::create(&stderr_file).unwrap())
            .spawn()
            .unwrap();
        Self {
            child,
            stdout_file,
            stderr_file,
        }
    }

    pub fn wait_for_stderr(&self, words: &str) {
        wait_for(|| {
            let stderr = fs::read_to_string(&self.stderr_file).unwrap();
            if stderr.contains(words) {
                Ok(())
            } else {
                Err(stderr)
            }
        });
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.child.id().cast_signed(), signal);
    }

    /// Waits for the run to end. `what` names it in the message of a timeout.
    pub fn ends(mut self, what: &str) -> CommandOutput {
        let status = wait_for(|| {
            let status = self.child.try_wait().unwrap();
            status.ok_or(format!("`{what}` to end"))
        });
        CommandOutput {
            code: status.code().unwrap_or(CommandOutput::KILLED),
            stdout: fs::read_to_string(self.stdout_file).unwrap(),
            stderr: fs::read_to_string(self.stderr_file).unwrap(),
        }
    }
}
