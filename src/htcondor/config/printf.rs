//! The C formats that `$INT`, `$REAL` and `$STRING` take. `None` means one that we do not know.

const WIDEST: usize = 50;

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Int(i64),
    Real(f64),
    Text(&'a str),
}

pub fn format(pattern: &str, argument: Argument) -> Option<String> {
    let (before, rest) = pattern.split_once('%')?;
    let (layout, rest) = rest.split_at(rest.find(|next: char| next.is_ascii_alphabetic())?);
    let (conversion, after) = rest.trim_start_matches('l').split_at_checked(1)?;
    let (width, precision) = layout
        .split_once('.')
        .map_or((layout, None), |(width, digits)| (width, Some(digits)));
    let precision = precision
        .map(bounded)
        .map_or(Some(None), |digits| digits.map(Some))?;
    let fits_c_int =
        |number: i64| pattern == "%d" || rest.starts_with('l') || i32::try_from(number).is_ok();
    let text = match (conversion, argument, precision) {
        ("d" | "i", Argument::Int(number), None) if fits_c_int(number) => number.to_string(),
        ("x", Argument::Int(number @ 0..=0x7fff_ffff), None) => format!("{number:x}"),
        ("X", Argument::Int(number @ 0..=0x7fff_ffff), None) => format!("{number:X}"),
        ("f", Argument::Real(number), _) => format!("{number:.*}", precision.unwrap_or(6)),
        ("s", Argument::Text(text), _) if text.is_ascii() || layout.is_empty() => {
            text[..precision.map_or(text.len(), |most| most.min(text.len()))].to_owned()
        }
        _ => return None,
    };
    let columns = bounded(width.strip_prefix('-').unwrap_or(width))?;
    let padded = match width.as_bytes().first() {
        Some(b'-') => format!("{text:<columns$}"),
        Some(b'0') if text.starts_with('-') || conversion == "s" => return None,
        Some(b'0') => format!("{text:0>columns$}"),
        _ => format!("{text:>columns$}"),
    };
    let whole = format!("{before}{padded}{after}");
    (!after.contains('%') && (conversion == "s" || whole.len() <= WIDEST)).then_some(whole)
}

fn bounded(digits: &str) -> Option<usize> {
    let plain = digits.bytes().all(|byte| byte.is_ascii_digit());
    if digits.is_empty() {
        Some(0)
    } else {
        digits
            .parse()
            .ok()
            .filter(|number| plain && *number <= WIDEST)
    }
}

/// `%.16G`, for numbers that it prints without an exponent.
pub fn sixteen_digits(number: f64) -> Option<String> {
    let exponent: i32 = format!("{number:.15e}").rsplit('e').next()?.parse().ok()?;
    let decimals = usize::try_from(15 - exponent)
        .ok()
        .filter(|_| exponent >= -4)?;
    let text = format!("{number:.decimals$}");
    Some(if decimals == 0 {
        text
    } else {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    })
}
