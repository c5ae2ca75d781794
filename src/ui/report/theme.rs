//! The colours and characters that the terminal can show.

use std::env;

use ratatui::style::Color;

use crate::ui::settings::{Background, Settings};

/// Colours of the 256-colour palette that can be read on white, as the usual ones cannot.
const BROWN: Color = Color::Indexed(130);
const TEAL: Color = Color::Indexed(30);
const DARK_GREEN: Color = Color::Indexed(28);

/// The characters that a terminal has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Characters {
    #[default]
    Braille,
    /// Lines and blocks, but no braille.
    Blocks,
    Ascii,
}

/// What the terminal can show, which decides how colours and characters are replaced.
#[derive(Clone, Copy, Debug, Default)]
pub struct Theme {
    pub characters: Characters,
    pub colourless: bool,
    /// The background is light.
    pub light: bool,
}

impl Theme {
    /// Takes the theme from the settings, and from the environment where they say nothing.
    pub fn of(settings: &Settings) -> Self {
        let light = match settings.theme {
            Some(background) => background == Background::Light,
            None => has_light_background(),
        };
        // The fonts of Linux's own console have no braille.
        let is_console = variable("TERM").is_some_and(|term| term == "linux");
        let characters = if settings.ascii.unwrap_or_else(lacks_unicode) {
            Characters::Ascii
        } else if settings.braille.unwrap_or(!is_console) {
            Characters::Braille
        } else {
            Characters::Blocks
        };
        Self {
            characters,
            colourless: variable("NO_COLOR").is_some(),
            light,
        }
    }

    /// Returns the colour to draw in place of `colour`.
    pub fn colour(self, colour: Color) -> Color {
        if self.colourless {
            return Color::Reset;
        }
        match colour {
            Color::Yellow if self.light => BROWN,
            Color::Cyan if self.light => TEAL,
            Color::Green if self.light => DARK_GREEN,
            Color::Red if !self.light => Color::LightRed,
            other => other,
        }
    }

    /// Returns the character to draw in place of `character`.
    pub fn character(self, character: char) -> char {
        if self.characters != Characters::Ascii || character.is_ascii() {
            return character;
        }
        match character {
            '─' => '-',
            '│' | '┊' | '▏' | '▎' | '▍' => '|',
            '╭' | '╮' | '╰' | '╯' | '┤' => '+',
            '▁' | '▂' => '_',
            '▃' | '▄' | '▅' | '▓' => '=',
            '▆' | '▇' | '█' | '▌' | '▋' | '▊' | '▉' | '■' => '#',
            '▒' => ':',
            '░' | '·' => '.',
            '◆' => 'O',
            '▲' | '↑' => '^',
            '▼' | '↓' => 'v',
            '←' => '<',
            '→' | '…' | '›' => '>',
            'µ' => 'u',
            '×' => 'x',
            _ => '?',
        }
    }
}

/// Reads an environment variable. An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn lacks_unicode() -> bool {
    // Many containers name no locale at all, and their terminals do show UTF-8.
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(variable);
    let has_other_encoding = locale.is_some_and(|locale| !locale.to_lowercase().contains("utf"));
    let is_vt_terminal = variable("TERM").is_some_and(|term| term.starts_with("vt"));
    has_other_encoding || is_vt_terminal
}

/// Reads `COLORFGBG`, whose last number is the background: 7 is white, and 15 is bright white.
fn has_light_background() -> bool {
    let Some(colours) = variable("COLORFGBG") else {
        return false;
    };
    matches!(colours.rsplit(';').next(), Some("7" | "15"))
}
