//! The C format strings that `$INT`, `$REAL` and `$STRING` take.
//!
//! Each function returns `None` for a format or a value whose result only HTCondor can give.

use super::lines::split_optional;

/// The limit on a width, on a precision, and on the length of a formatted number.
const MAX_WIDTH: usize = 50;
/// The number of decimals that `%f` prints.
const DEFAULT_DECIMALS: usize = 6;
/// The number of significant digits that `%.16G` prints.
const SIGNIFICANT_DIGITS: i32 = 16;
/// For a smaller number, `%G` prints an exponent.
const MIN_PLAIN_EXPONENT: i32 = -4;

/// A value to format.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Int(i64),
    Real(f64),
    Text(&'a str),
}

/// A format string with exactly one conversion, such as `id-%05ld.log`.
struct FormatString<'a> {
    whole: &'a str,
    before: &'a str,
    /// The width as written, with any `-` or `0` flag before it.
    width: &'a str,
    precision: Option<usize>,
    /// Whether the conversion has the `l` modifier.
    is_long: bool,
    /// The letter of the conversion, such as `d`.
    conversion: &'a str,
    after: &'a str,
}

impl<'a> FormatString<'a> {
    fn parse(whole: &'a str) -> Option<Self> {
        let (before, rest) = whole.split_once('%')?;
        let first_letter = rest.find(|next: char| next.is_ascii_alphabetic())?;
        let (width_and_precision, letters) = rest.split_at(first_letter);
        let (conversion, after) = letters.trim_start_matches('l').split_at_checked(1)?;
        if after.contains('%') {
            return None;
        }

        let (width, precision) = split_optional(width_and_precision, '.');
        let precision = match precision {
            Some(digits) => Some(parse_count(digits)?),
            None => None,
        };
        Some(Self {
            whole,
            before,
            width,
            precision,
            is_long: letters.starts_with('l'),
            conversion,
            after,
        })
    }

    /// Turns `argument` into text, without padding.
    fn convert(&self, argument: Argument) -> Option<String> {
        match (self.conversion, argument) {
            (_, Argument::Int(number)) => self.convert_integer(number),
            ("f", Argument::Real(number)) => {
                let decimals = self.precision.unwrap_or(DEFAULT_DECIMALS);
                Some(format!("{number:.decimals$}"))
            }
            ("s", Argument::Text(text)) => self.convert_text(text),
            _ => None,
        }
    }

    fn convert_integer(&self, number: i64) -> Option<String> {
        if self.precision.is_some() {
            return None;
        }
        let fits_32_bits = i32::try_from(number).is_ok();
        let takes_64_bits = self.is_long || self.whole == "%d";
        match self.conversion {
            "d" | "i" if fits_32_bits || takes_64_bits => Some(number.to_string()),
            "x" if fits_32_bits && number >= 0 => Some(format!("{number:x}")),
            "X" if fits_32_bits && number >= 0 => Some(format!("{number:X}")),
            _ => None,
        }
    }

    fn convert_text(&self, text: &str) -> Option<String> {
        // C counts bytes where Rust counts characters.
        let counts_length = !self.width.is_empty() || self.precision.is_some();
        if counts_length && !text.is_ascii() {
            return None;
        }
        let length = self.precision.unwrap_or(text.len()).min(text.len());
        Some(text[..length].to_owned())
    }

    /// Pads `text` to the width.
    fn pad(&self, text: &str) -> Option<String> {
        if let Some(digits) = self.width.strip_prefix('-') {
            let columns = parse_count(digits)?;
            return Some(format!("{text:<columns$}"));
        }

        let columns = parse_count(self.width)?;
        if !self.width.starts_with('0') {
            return Some(format!("{text:>columns$}"));
        }
        if text.starts_with('-') || self.conversion == "s" {
            return None;
        }
        Some(format!("{text:0>columns$}"))
    }
}

/// Formats `argument` as C's `printf` would.
pub fn format(format_string: &str, argument: Argument) -> Option<String> {
    let format = FormatString::parse(format_string)?;
    let converted = format.convert(argument)?;
    let padded = format.pad(&converted)?;

    let result = [format.before, &padded, format.after].concat();
    let is_number = format.conversion != "s";
    if is_number && result.len() > MAX_WIDTH {
        return None;
    }
    Some(result)
}

/// Parses a width or a precision. No digits mean 0.
fn parse_count(digits: &str) -> Option<usize> {
    if digits.is_empty() {
        return Some(0);
    }
    // Rust would also parse a leading `+`, which is a flag in C.
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    digits.parse().ok().filter(|count| *count <= MAX_WIDTH)
}

/// Formats `number` as `%.16G` does, provided that this gives no exponent.
pub fn sixteen_digits(number: f64) -> Option<String> {
    // One digit before the point and 15 after it round the number as `%.16G` does.
    let scientific = format!("{number:.15e}");
    let (_, exponent) = scientific.rsplit_once('e')?;
    let exponent: i32 = exponent.parse().ok()?;
    if exponent < MIN_PLAIN_EXPONENT {
        return None;
    }

    let decimals = usize::try_from(SIGNIFICANT_DIGITS - 1 - exponent).ok()?;
    let text = format!("{number:.decimals$}");
    if decimals == 0 {
        return Some(text);
    }
    Some(text.trim_end_matches('0').trim_end_matches('.').to_owned())
}
