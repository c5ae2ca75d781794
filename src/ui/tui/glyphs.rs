//! Gauges and charts as characters.

use super::model::Model;
use super::model::series::{Series, Value};
use crate::os::units;
use crate::os::units::{KIB, Unit};
use crate::ui::report::{Cell, Characters, Tone};

/// A block for each number of eighths of a line that it fills from the bottom.
pub const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BLANK_BRAILLE: u32 = 0x2800;
/// The dots of a braille character's left and right column, filled from the bottom.
const LEFT_DOTS: [u32; 5] = [0, 0x40, 0x44, 0x46, 0x47];
const RIGHT_DOTS: [u32; 5] = [0, 0x80, 0xa0, 0xb0, 0xb8];

/// Draws how full something is, from 0 to 1. Anything above zero shows.
pub fn gauge(share: f64, width: usize) -> String {
    let mut filled = (share.clamp(0.0, 1.0) * width as f64).round() as usize;
    if share >= 0.005 {
        filled = filled.max(1).min(width);
    }
    "■".repeat(filled) + &"·".repeat(width - filled)
}

/// Returns how many values of a chart fit into one character.
pub fn values_per_character(characters: Characters) -> usize {
    if characters == Characters::Braille {
        2
    } else {
        1
    }
}

/// Returns the value at the top of a chart, or `None` if no column has a value.
pub fn top_of_scale(values: &[Option<Value>], unit: Unit) -> Option<f64> {
    let amounts = values.iter().flatten().map(|value| f64::from(value.amount));
    let peak = amounts.reduce(f64::max)?;
    if unit == Unit::Ratio && peak <= 1.001 {
        return Some(1.0);
    }
    // A size must be round in the unit that it is shown in.
    let mut step = 1.0;
    while matches!(unit, Unit::Bytes | Unit::BytesPerSecond) && peak >= step * 800.0 {
        step *= KIB as f64;
    }
    Some(units::round_up((peak / step).max(f64::from(step > 1.0))) * step)
}

/// A chart's scale: `lines` lines stand for the values up to `top`.
#[derive(Clone, Copy)]
pub struct Scale {
    pub top: f64,
    pub lines: usize,
}

impl Scale {
    /// Draws the part of one or two values that is on `line`, counted from the bottom. Zero is a
    /// thin line, so that it differs from a value that is not known.
    pub fn character(self, values: &[Option<Value>], line: usize) -> char {
        let filled = |value: Option<Value>, steps: usize| {
            let Some(value) = value else {
                return 0;
            };
            let height = f64::from(value.amount) / self.top * (self.lines * steps) as f64;
            let height = (height.round() as usize).max(1);
            height.saturating_sub(line * steps).min(steps)
        };

        let [left, right] = *values else {
            return BLOCKS[filled(values[0], 8)];
        };
        match LEFT_DOTS[filled(left, 4)] | RIGHT_DOTS[filled(right, 4)] {
            0 => ' ',
            dots => char::from_u32(BLANK_BRAILLE + dots).unwrap_or(' '),
        }
    }
}

/// Draws a series on one line, over the time that the charts show.
pub fn sparkline(model: &Model, series: &Series, width: usize) -> Cell {
    let per_character = values_per_character(model.theme.characters);
    let values = model.columns(series, width * per_character);
    let peak = values.iter().flatten().map(|value| value.amount);
    let Some(peak) = peak.reduce(f32::max) else {
        return Cell::from("");
    };

    // Small shares are not blown up, so that only what matters looks large.
    let lowest_top = if series.unit() == Unit::Ratio {
        0.25
    } else {
        f64::MIN_POSITIVE
    };
    let scale = Scale {
        top: f64::from(peak).max(lowest_top),
        lines: 1,
    };
    let columns = values.chunks(per_character);
    let line: String = columns.map(|values| scale.character(values, 0)).collect();
    Tone::Accent.cell(line)
}
