//! Takes over the terminal, and gives it back however the program ends.

use std::mem::ManuallyDrop;
use std::os::fd::AsFd;
use std::sync::mpsc::Sender;
use std::{io, panic, process, thread};

use anyhow::{Context, Result};
use crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event as Input, KeyEventKind,
};
use crossterm::style::Print;
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use ratatui::backend::CrosstermBackend;
use ratatui::{DefaultTerminal, Frame};
use signal_hook::iterator::Signals;

use super::event::Event;
use crate::os;
use crate::os::interrupt::TERMINATION_SIGNALS;
use crate::ui::settings::Settings;

/// Asks for clicks and the wheel. crossterm's own command would also report every movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
/// The status with which Rust itself exits after a panic.
const PANIC_EXIT_STATUS: i32 = 101;

/// The terminal in raw mode and on its alternate screen. Dropping this restores it.
///
/// ratatui's terminal is never dropped. Its drop prints on failure, which panics once the terminal
/// has hung up.
pub struct Terminal(ManuallyDrop<DefaultTerminal>);

impl Terminal {
    /// Takes over the terminal, and starts the threads that send its input and the signals to
    /// `sender`.
    pub fn enter(sender: &Sender<Event>, settings: &Settings) -> Result<Self> {
        let signals = Signals::new(TERMINATION_SIGNALS)?;
        restore_and_exit_on_panic();

        // This exists before the modes change, so that its drop undoes a set-up that fails halfway.
        let backend = CrosstermBackend::new(io::stdout());
        let terminal = Self(ManuallyDrop::new(ratatui::Terminal::new(backend)?));
        set_modes(settings).context("cannot set up the terminal")?;

        spawn(sender, move |sender| quit_on_signal(signals, sender));
        spawn(sender, forward_input);
        spawn(sender, quit_on_hang_up);
        Ok(terminal)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.0.draw(draw).map(drop)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn set_modes(settings: &Settings) -> io::Result<()> {
    let uses_mouse = settings.mouse.unwrap_or(true);
    let mouse_mode = if uses_mouse { MOUSE_ON } else { "" };
    enable_raw_mode()?;
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        EnableBracketedPaste,
        Print(mouse_mode)
    )
}

/// Undoes `set_modes`. Errors are ignored, since the terminal may have hung up.
fn restore() {
    let _ = disable_raw_mode();
    let _ = execute!(
        io::stdout(),
        Print(MOUSE_OFF),
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
}

/// Makes a panic on any thread end the program. With one thread gone, the others would go on
/// drawing figures that no longer move.
fn restore_and_exit_on_panic() {
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        restore();
        report_panic(panic);
        os::program::kill_all_children();
        process::exit(PANIC_EXIT_STATUS);
    }));
}

fn spawn(sender: &Sender<Event>, run: impl FnOnce(&Sender<Event>) + Send + 'static) {
    let sender = sender.clone();
    thread::spawn(move || run(&sender));
}

fn quit_on_signal(mut signals: Signals, sender: &Sender<Event>) {
    for _ in signals.forever() {
        if sender.send(Event::Quit).is_err() {
            return;
        }
    }
}

/// Waits for the terminal to hang up. A link can drop without a SIGHUP, and crossterm then spins
/// instead of failing.
fn quit_on_hang_up(sender: &Sender<Event>) {
    // With no events asked for, only a hang-up or a fault ends the poll. A signal interrupts it.
    let stdin = io::stdin();
    let mut watched = [PollFd::new(stdin.as_fd(), PollFlags::empty())];
    while poll(&mut watched, PollTimeout::NONE).is_err() {}
    let _ = sender.send(Event::Quit);
}

fn forward_input(sender: &Sender<Event>) {
    while let Ok(input) = event::read() {
        let event = match input {
            Input::Key(key) if key.kind != KeyEventKind::Release => Event::Key(key),
            Input::Mouse(mouse) => Event::Mouse(mouse),
            Input::Paste(text) => Event::Paste(text),
            _ => Event::Redraw,
        };
        if sender.send(event).is_err() {
            return;
        }
    }
    let _ = sender.send(Event::Quit);
}
