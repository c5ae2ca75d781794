//! Making text from users, jobs or logs safe and tidy to show.

use std::borrow::Cow;
use std::path::Path;

use textwrap::WordSplitter;

const MAX_EXCERPT_CHARS: usize = 120;

/// A misspelling may have one typo for this many bytes of its length, within the limits below.
const BYTES_PER_TYPO: usize = 5;
const MIN_TYPOS_ALLOWED: usize = 2;
const MAX_TYPOS_ALLOWED: usize = 4;

/// Tells whether a terminal would act on this character, or reorder text because of it.
pub fn is_unprintable(character: char) -> bool {
    let is_separator_or_bidi =
        matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_byte_order_mark = character == '\u{feff}';
    character.is_control() || is_separator_or_bidi || is_byte_order_mark
}

/// Turns `text` into one line that a terminal shows as it is. A tab becomes a space, and other
/// unprintable characters are escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }

    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character == '\t' {
            shown.push(' ');
        } else if is_unprintable(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// Returns `text` with exactly one full stop at its end.
pub fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches(['.', ' ']))
}

/// Returns the start of `text`, made printable, for quoting in a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((cut, _)) => format!("{}...", printable(&text[..cut])),
        None => printable(text).into_owned(),
    }
}

/// Finds the candidate that `name` is most likely a misspelling of, ignoring case. Of two that are
/// equally near, the one that sorts first wins.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_ascii_uppercase();
    let allowed_typos = (name.len() / BYTES_PER_TYPO).clamp(MIN_TYPOS_ALLOWED, MAX_TYPOS_ALLOWED);

    let mut near = Vec::new();
    for candidate in candidates {
        // Comparing the lengths is much cheaper than counting the typos.
        if candidate.len().abs_diff(name.len()) > allowed_typos {
            continue;
        }
        let typos = strsim::osa_distance(&name, &candidate.to_ascii_uppercase());
        if typos <= allowed_typos {
            near.push((typos, candidate));
        }
    }

    let (_, nearest) = near.into_iter().min()?;
    Some(nearest)
}

/// Returns " Did you mean X?" if a candidate is near `name`, and else an empty string.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(name, candidates) {
        Some(near) => format!(" Did you mean {near}?"),
        None => String::new(),
    }
}

/// Breaks `text` at spaces into lines of at most `width` columns. A longer word gets a line of its
/// own. Several spaces count as one, and a text without words gives no lines.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let words: Vec<&str> = text.split(' ').filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        return Vec::new();
    }

    // A path or a flag must stay whole, so that it can be pasted.
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&words.join(" "), options)
        .into_iter()
        .map(Cow::into_owned)
        .collect()
}

/// Serializes a path as text, even one that is not UTF-8, on which serde itself would fail.
pub fn lossy_path<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_obeys_survives() {
        assert_eq!(
            printable("a\x1b[2Jb\n\u{9b}\u{202e}é"),
            r"a\u{1b}[2Jb\n\u{9b}\u{202e}é"
        );
    }

    #[test]
    fn wrapping_breaks_only_at_spaces() {
        assert_eq!(wrap(" ab  cd ef ", 5), ["ab cd", "ef"]);
        assert_eq!(wrap("a --local-name b", 8), ["a", "--local-name", "b"]);
        assert_eq!(wrap("a b", usize::MAX), ["a b"]);
        assert!(wrap("  ", 5).is_empty());
    }

    #[test]
    fn only_close_names_are_suggested() {
        let names = ["CONDOR_FSYNC", "SPOOL"];
        assert_eq!(nearest("condor_fsnyc", names), Some("CONDOR_FSYNC"));
        assert_eq!(nearest("MY_MACRO", names), None);
    }
}
