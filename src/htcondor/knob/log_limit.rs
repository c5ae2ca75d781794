//! The values of knobs such as `MAX_SCHEDD_LOG`, which give a size or an age.

const KIB: f64 = 1024.0;
const MIB: f64 = 1024.0 * KIB;
const GIB: f64 = 1024.0 * MIB;
const TIB: f64 = 1024.0 * GIB;

/// The limit at which a daemon log is rotated.
pub enum LogLimit {
    Bytes(f64),
    Age,
}

impl LogLimit {
    /// Parses a whole number with an optional unit, such as `100 Mb` or `1 Day`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, unit) = text.split_at(digit_count);
        let number: f64 = digits.parse().ok()?;
        let unit = unit.trim_ascii();
        if !unit.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return None;
        }

        // A lone `m` means minutes, but a lone `M` means megabytes.
        if unit == "m" {
            return Some(Self::Age);
        }
        // HTCondor looks only at the first letters of a unit.
        match unit.to_ascii_lowercase().as_bytes() {
            [] | [b'b', ..] => Some(Self::Bytes(number)),
            [b'k', ..] => Some(Self::Bytes(number * KIB)),
            [b'm'] | [b'm', b'b', ..] | [b'm', b'i', b'b', ..] => Some(Self::Bytes(number * MIB)),
            [b'g', ..] => Some(Self::Bytes(number * GIB)),
            [b't', ..] => Some(Self::Bytes(number * TIB)),
            [b's' | b'h' | b'd' | b'w', ..] | [b'm', b'i', ..] => Some(Self::Age),
            _ => None,
        }
    }
}

/// Returns a log limit in bytes, or `None` if it is an age or is not valid.
pub fn log_size(text: &str) -> Option<f64> {
    match LogLimit::parse(text)? {
        LogLimit::Bytes(bytes) => Some(bytes),
        LogLimit::Age => None,
    }
}
