//! The real binary in a pseudo-terminal.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use nix::libc;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{wait_for, wait_until};

pub struct Screen {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    terminal: Arc<Mutex<vt100::Parser>>,
}

impl Screen {
    /// Runs `command` at 100x30, with only the variables that it sets itself.
    pub fn open(command: &Command) -> Self {
        let pty = native_pty_system()
            .openpty(PtySize {
                rows: 30,
                cols: 100,
                ..PtySize::default()
            })
            .unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.cwd("/");
        command
            .get_envs()
            .for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let child = pty.slave.spawn_command(builder).unwrap();
        let terminal = Arc::new(Mutex::new(vt100::Parser::new(
            30.try_into().unwrap(),
            100.try_into().unwrap(),
            0,
        )));
        let (mut output, shared) = (pty.master.try_clone_reader().unwrap(), terminal.clone());
        thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                shared.lock().unwrap().process(&chunk[..length]);
            }
        });
        Self {
            child,
            keys: pty.master.take_writer().unwrap(),
            master: pty.master,
            terminal,
        }
    }

    pub fn text(&self) -> String {
        self.terminal.lock().unwrap().screen().contents()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for a match of the regular expression.
    #[track_caller]
    pub fn shows(&mut self, pattern: &str) -> &mut Self {
        let wanted = regex_lite::Regex::new(pattern).unwrap();
        wait_for(|| {
            Some(self.text())
                .filter(|text| wanted.is_match(text))
                .ok_or_else(|| format!("no {pattern:?} in\n{}", self.text()))
        });
        self
    }

    pub fn pid(&self) -> i32 {
        self.child.process_id().unwrap() as i32
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        nix::sys::signal::kill(Pid::from_raw(self.pid()), signal).unwrap();
        self
    }

    /// Waits for the end, and checks that the terminal is as a shell needs it.
    #[track_caller]
    pub fn ends(&mut self) -> u32 {
        let status = wait_for(|| {
            self.child
                .try_wait()
                .unwrap()
                .ok_or_else(|| format!("it still runs:\n{}", self.text()))
        });
        wait_until("the normal screen and a cursor", || {
            let terminal = self.terminal.lock().unwrap();
            !terminal.screen().alternate_screen() && !terminal.screen().hide_cursor()
        });
        let cooked = libc::ECHO | libc::ICANON;
        assert_eq!(
            self.master.get_termios().unwrap().local_flags.bits() & cooked,
            cooked
        );
        status.exit_code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
