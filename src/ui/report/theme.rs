//! What the terminal can show.

use std::env;

use ratatui::style::Color;

use crate::ui::settings::{Background, Settings};

#[derive(Clone, Copy, Debug, Default)]
pub struct Theme {
    pub ascii: bool,
    pub colourless: bool,
    pub light: bool,
}

impl Theme {
    pub fn of(settings: &Settings) -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        // Many containers name no locale at all, and their terminals do show UTF-8.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(variable)
            .map(|locale| locale.to_lowercase());
        let is_plain = locale.is_some_and(|locale| !locale.contains("utf"))
            || variable("TERM").is_some_and(|term| term.starts_with("vt"));
        let is_pale = variable("COLORFGBG")
            .is_some_and(|colours| matches!(colours.rsplit(';').next(), Some("7" | "15")));
        Self {
            ascii: settings.ascii.unwrap_or(is_plain),
            colourless: variable("NO_COLOR").is_some(),
            light: settings
                .theme
                .map_or(is_pale, |theme| theme == Background::Light),
        }
    }

    pub fn colour(self, colour: Color) -> Color {
        match colour {
            _ if self.colourless => Color::Reset,
            Color::Yellow if self.light => Color::Magenta,
            Color::Cyan if self.light => Color::Blue,
            other => other,
        }
    }

    pub fn character(self, character: char) -> char {
        match character {
            _ if !self.ascii || character.is_ascii() => character,
            '─' => '-',
            '│' | '┊' | '▏' | '▎' | '▍' => '|',
            '┌' | '┐' | '└' | '┘' | '┤' => '+',
            '▁' | '▂' => '_',
            '▃' | '▄' | '▅' => '=',
            '▆' | '▇' | '█' | '▌' | '▋' | '▊' | '▉' => '#',
            '▲' | '↑' => '^',
            '↓' => 'v',
            '←' => '<',
            '→' | '…' => '>',
            'µ' => 'u',
            '×' => 'x',
            _ => '?',
        }
    }
}
