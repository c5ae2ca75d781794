//! Results go to standard output, and everything else to standard error.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use crossterm::style::{ContentStyle, StyledContent};
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;

use crate::os::progress::Progress;
use crate::os::text;
use crate::ui::report::{Page, Theme};
use crate::ui::settings::Settings;

const WIDEST: usize = 140;

/// For a terminal, and for anything else.
static THEMES: OnceLock<[Theme; 2]> = OnceLock::new();

pub fn set_theme(settings: &Settings) {
    let piped = Theme {
        ascii: settings.ascii == Some(true),
        ..Theme::default()
    };
    THEMES.get_or_init(|| [Theme::of(settings), piped]);
}

pub fn raw(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // The reader has all that it wants, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

pub fn page(page: &Page) -> Result<()> {
    raw(&render(page, io::stdout().is_terminal()))
}

/// On standard error, for what must be seen whatever standard output carries.
pub fn page_aside(page: &Page) {
    let _ = io::stderr().write_all(render(page, io::stderr().is_terminal()).as_bytes());
}

fn render(page: &Page, on_terminal: bool) -> String {
    let columns = on_terminal
        .then(crossterm::terminal::size)
        .and_then(Result::ok)
        .map(|(columns, _)| usize::from(columns));
    let theme = THEMES
        .get()
        .map(|looks| looks[usize::from(!on_terminal)])
        .unwrap_or_default();
    let mut text = String::new();
    for line in page.lines(
        columns
            .filter(|columns| *columns > 0)
            .map(|columns| columns.min(WIDEST)),
    ) {
        for span in line.spans {
            let style = Style {
                fg: span.style.fg.map(|colour| theme.colour(colour)),
                ..span.style
            };
            let style = if on_terminal && !theme.colourless {
                style.into_crossterm()
            } else {
                ContentStyle::new()
            };
            let content: String = span
                .content
                .chars()
                .map(|character| theme.character(character))
                .collect();
            text += &StyledContent::new(style, content).to_string();
        }
        text.push('\n');
    }
    text
}

pub fn note(message: &str) {
    for line in message.lines() {
        let _ = writeln!(io::stderr(), "{}", text::printable(line));
    }
}

/// Steps get a line each. A share of the work rewrites one line, and only on a terminal.
pub fn progress() -> Progress {
    Progress::new(|step, done| {
        end_progress();
        match done {
            Some(done) if io::stderr().is_terminal() => {
                drop(write!(io::stderr(), "{step}, {:.0}%", done * 100.0))
            }
            Some(_) => {}
            None => note(&format!("{step}.")),
        }
    })
}

pub fn end_progress() {
    if io::stderr().is_terminal() {
        let _ = write!(
            io::stderr(),
            "\r{}",
            crossterm::terminal::Clear(crossterm::terminal::ClearType::CurrentLine)
        );
    }
}

pub fn error(error: &anyhow::Error) {
    note(&format!("condor-tune: {error:#}"));
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().lock().read_line(&mut answer)?;
    Ok(matches!(
        answer.trim().to_ascii_lowercase().as_str(),
        "y" | "yes"
    ))
}
