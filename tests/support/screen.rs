//! Runs a program in a pseudo-terminal, presses its keys and reads its screen.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use nix::libc;
use nix::sys::signal::Signal;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{send_signal, wait_for, wait_until};

const ROWS: u16 = 30;
const COLUMNS: u16 = 100;

/// A program that runs in a pseudo-terminal. Dropping this kills the program.
pub struct Screen {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    terminal: Arc<Mutex<vt100::Parser>>,
}

impl Screen {
    /// Starts `command` in the directory `/`, with only the variables that it sets itself.
    pub fn open(command: &Command) -> Self {
        let size = PtySize {
            rows: ROWS,
            cols: COLUMNS,
            ..PtySize::default()
        };
        let pty = native_pty_system().openpty(size).unwrap();

        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.cwd("/");
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap_or_default());
        }
        let child = pty.slave.spawn_command(builder).unwrap();

        let terminal = emulate_terminal(pty.master.try_clone_reader().unwrap());
        Self {
            child,
            keys: pty.master.take_writer().unwrap(),
            master: pty.master,
            terminal,
        }
    }

    /// Returns what the screen shows now.
    pub fn text(&self) -> String {
        self.terminal.lock().unwrap().screen().contents()
    }

    /// Types `keys`. `\r` is Enter, `\x1b` is Esc, `\x7f` is Backspace and `\x03` is Ctrl-C.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until the screen matches the regular expression.
    #[track_caller]
    pub fn shows(&mut self, pattern: &str) -> &mut Self {
        let wanted = regex_lite::Regex::new(pattern).unwrap();
        wait_for(|| {
            let text = self.text();
            if wanted.is_match(&text) {
                Ok(())
            } else {
                Err(format!("no {pattern:?} in\n{text}"))
            }
        });
        self
    }

    pub fn pid(&self) -> i32 {
        self.child.process_id().unwrap().cast_signed()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        send_signal(self.pid(), signal);
        self
    }

    /// Waits for the program to end, and returns its exit status. Asserts that it left the terminal
    /// as a shell needs it.
    #[track_caller]
    pub fn ends(&mut self) -> u32 {
        let status = wait_for(|| {
            let status = self.child.try_wait().unwrap();
            status.ok_or_else(|| format!("it still runs:\n{}", self.text()))
        });
        wait_until("the normal screen and a cursor", || {
            let terminal = self.terminal.lock().unwrap();
            !terminal.screen().alternate_screen() && !terminal.screen().hide_cursor()
        });

        let cooked_mode = libc::ECHO | libc::ICANON;
        let flags = self.master.get_termios().unwrap().local_flags.bits();
        assert_eq!(flags & cooked_mode, cooked_mode);
        status.exit_code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let is_running = matches!(self.child.try_wait(), Ok(None));
        if is_running {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

/// Returns a terminal emulator, and starts a thread that feeds it `output`.
fn emulate_terminal(mut output: Box<dyn Read + Send>) -> Arc<Mutex<vt100::Parser>> {
    let parser = vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
    let terminal = Arc::new(Mutex::new(parser));
    let shared = Arc::clone(&terminal);
    thread::spawn(move || {
        let mut chunk = [0; 8192];
        while let Ok(length @ 1..) = output.read(&mut chunk) {
            shared.lock().unwrap().process(&chunk[..length]);
        }
    });
    terminal
}
