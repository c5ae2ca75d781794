//! Printing and asking. Results go to standard output, and everything else to standard error.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use crossterm::style::{ContentStyle, StyledContent};
use crossterm::terminal::{Clear, ClearType};
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;

use crate::os::progress::Progress;
use crate::os::text;
use crate::ui::report::{Characters, Page, Theme};
use crate::ui::settings::Settings;

/// Longer lines are hard to read, however wide the terminal is.
const MAX_COLUMNS: usize = 140;

static THEMES: OnceLock<Themes> = OnceLock::new();

/// The theme for each kind of destination.
struct Themes {
    terminal: Theme,
    pipe: Theme,
}

/// Where an output stream leads.
#[derive(Clone, Copy, PartialEq)]
enum StreamKind {
    Terminal,
    /// A pipe or a file, which gets no colour and no wrapping.
    Pipe,
}

impl StreamKind {
    fn of(stream: &impl IsTerminal) -> Self {
        if stream.is_terminal() {
            Self::Terminal
        } else {
            Self::Pipe
        }
    }

    fn theme(self) -> Theme {
        let Some(themes) = THEMES.get() else {
            return Theme::default();
        };
        match self {
            Self::Terminal => themes.terminal,
            Self::Pipe => themes.pipe,
        }
    }

    /// Returns the width to wrap lines at, or `None` for no wrapping.
    fn columns(self) -> Option<usize> {
        if self == Self::Pipe {
            return None;
        }
        match crossterm::terminal::size() {
            Ok((columns, _)) if columns > 0 => Some(usize::from(columns).min(MAX_COLUMNS)),
            _ => None,
        }
    }
}

/// Sets the theme for all later output. Only the first call has an effect.
pub fn set_theme(settings: &Settings) {
    let characters = if settings.ascii == Some(true) {
        Characters::Ascii
    } else {
        Characters::Blocks
    };
    THEMES.get_or_init(|| Themes {
        terminal: Theme::of(settings),
        pipe: Theme {
            characters,
            ..Theme::default()
        },
    });
}

/// Writes `text` to standard output exactly as it is. The caller must have made it printable.
pub fn raw(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let result = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
    match result {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        _ => result.context("cannot write the output"),
    }
}

/// Prints a page on standard output.
pub fn page(page: &Page) -> Result<()> {
    raw(&render(page, StreamKind::of(&io::stdout())))
}

/// Prints a page on standard error, for what the user must see whatever standard output carries.
pub fn page_to_stderr(page: &Page) {
    let text = render(page, StreamKind::of(&io::stderr()));
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Lays out a page as text, with escape sequences for its styles if it goes to a terminal.
fn render(page: &Page, stream: StreamKind) -> String {
    let theme = stream.theme();
    let uses_styles = stream == StreamKind::Terminal && !theme.colourless;

    let mut text = String::new();
    for line in page.lines(stream.columns()) {
        for span in line.spans {
            let content: String = span
                .content
                .chars()
                .map(|character| theme.character(character))
                .collect();
            if uses_styles {
                let styled = StyledContent::new(terminal_style(span.style, theme), content);
                text.push_str(&styled.to_string());
            } else {
                text.push_str(&content);
            }
        }
        text.push('\n');
    }
    text
}

/// Converts a page's style to the terminal's, in the colours of `theme`.
fn terminal_style(mut style: Style, theme: Theme) -> ContentStyle {
    style.fg = style.fg.map(|colour| theme.colour(colour));
    style.into_crossterm()
}

/// Prints a message on standard error, with any control characters escaped.
pub fn note(message: &str) {
    for line in message.lines() {
        let _ = writeln!(io::stderr(), "{}", text::printable(line));
    }
}

/// Prints an error with all of its causes on standard error.
pub fn error(error: &anyhow::Error) {
    note(&format!("condor-tune: {error:#}"));
}

/// Makes a [`Progress`] that prints on standard error.
///
/// Each step gets a line. A percentage is shown only on a terminal, where it overwrites the one
/// before.
pub fn progress() -> Progress {
    Progress::new(|step, share_done| {
        clear_progress_line();
        let Some(share_done) = share_done else {
            note(&format!("{step}."));
            return;
        };
        if io::stderr().is_terminal() {
            let _ = write!(io::stderr(), "{step}, {:.0}%", share_done * 100.0);
        }
    })
}

/// Erases the last percentage that [`progress`] has shown.
pub fn clear_progress_line() {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r{}", Clear(ClearType::CurrentLine));
    }
}

/// Whether there is a terminal on which [`confirm`] can ask.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks a yes-or-no question. Any answer other than "y" or "yes" counts as no.
pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;

    let mut answer = String::new();
    io::stdin().lock().read_line(&mut answer)?;
    let answer = answer.trim().to_ascii_lowercase();
    Ok(answer == "y" || answer == "yes")
}
