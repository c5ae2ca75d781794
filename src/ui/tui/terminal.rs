//! Taking over the terminal, and giving it back however we end.

use std::mem::ManuallyDrop;
use std::os::fd::AsFd;
use std::sync::mpsc::Sender;
use std::{io, thread};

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
use ratatui::layout::Rect;
use ratatui::{DefaultTerminal, Frame};
use signal_hook::iterator::Signals;

use super::event::Event;
use crate::os;
use crate::os::interrupt::ENDING_SIGNALS;

/// Clicks and the wheel. crossterm's own command would also report every movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// ratatui's own drop prints on failure, which panics once the terminal has hung up.
pub struct Terminal(ManuallyDrop<DefaultTerminal>);

impl Terminal {
    /// Also starts sending keys and signals to `sender`.
    pub fn enter(sender: &Sender<Event>, takes_the_mouse: bool) -> Result<Self> {
        let mut signals = Signals::new(ENDING_SIGNALS)?;
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report_panic(panic);
            os::program::end_all();
            // With one thread gone the others would go on drawing figures that no longer move.
            std::process::exit(101);
        }));
        let terminal = Self(ManuallyDrop::new(ratatui::Terminal::new(
            CrosstermBackend::new(io::stdout()),
        )?));
        enable_raw_mode()
            .and_then(|()| {
                execute!(
                    io::stdout(),
                    EnterAlternateScreen,
                    EnableBracketedPaste,
                    Print(if takes_the_mouse { MOUSE_ON } else { "" })
                )
            })
            .context("cannot set up the terminal")?;

        let on_signal = sender.clone();
        thread::spawn(move || {
            signals
                .forever()
                .try_for_each(|_| on_signal.send(Event::Quit).ok())
        });
        let on_input = sender.clone();
        thread::spawn(move || forward_input(&on_input));
        let on_hang_up = sender.clone();
        thread::spawn(move || {
            // A link can drop without a SIGHUP, and crossterm then spins instead of failing.
            while poll(
                &mut [PollFd::new(io::stdin().as_fd(), PollFlags::empty())],
                PollTimeout::NONE,
            )
            .is_err()
            {}
            on_hang_up.send(Event::Quit).ok()
        });
        Ok(terminal)
    }

    /// Returns the size that was drawn in.
    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<Rect> {
        self.0.draw(draw).map(|frame| frame.area)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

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

fn forward_input(sender: &Sender<Event>) -> Option<()> {
    loop {
        let event = match event::read() {
            Ok(Input::Key(key)) if key.kind != KeyEventKind::Release => Event::Key(key),
            Ok(Input::Mouse(mouse)) => Event::Mouse(mouse),
            Ok(Input::Paste(text)) => Event::Paste(text),
            Ok(_) => Event::Redraw,
            Err(_) => return sender.send(Event::Quit).ok(),
        };
        sender.send(event).ok()?;
    }
}
