//! Joining the continued lines of a config file, and splitting text as HTCondor does.

use std::borrow::Cow;
use std::str::SplitInclusive;

/// Says whether C's `isspace` is true for `character`. Unlike Rust's test, that includes the
/// vertical tab.
pub fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\x0b'
}

/// Says whether `character` separates the items of a list.
pub fn is_list_separator(character: char) -> bool {
    is_space(character) || character == ','
}

/// Removes the white space, as C defines it, from both ends of `text`.
pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// Splits `text` at the first `separator`. Without a separator there is no second part.
pub fn split_optional(text: &str, separator: char) -> (&str, Option<&str>) {
    match text.split_once(separator) {
        Some((first, second)) => (first, Some(second)),
        None => (text, None),
    }
}

/// One logical line: a line of the file, joined with the lines that a final backslash continues it
/// on.
pub struct LogicalLine<'a> {
    pub text: Cow<'a, str>,
    /// The number of its first line in the file, counted from 1.
    pub first_number: usize,
    /// The number of its last line. As in HTCondor, a line without a newline is not counted.
    pub last_number: usize,
    /// Whether a comment inside the continued line left its last character in the text.
    pub includes_end_of_comment: bool,
}

impl LogicalLine<'_> {
    pub fn is_blank_or_comment(&self) -> bool {
        self.text.starts_with('#') || trim(&self.text).is_empty()
    }
}

/// An iterator over the logical lines of a file. It allocates only for continued lines.
pub struct LogicalLines<'a> {
    physical_lines: SplitInclusive<'a, char>,
    lines_read: usize,
    /// Whether `#opt:oldcomment` is in force, with which a comment continues like any other line.
    pub old_comments: bool,
}

impl<'a> LogicalLines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            physical_lines: text.split_inclusive('\n'),
            lines_read: 0,
            old_comments: false,
        }
    }
}

impl<'a> Iterator for LogicalLines<'a> {
    type Item = LogicalLine<'a>;

    fn next(&mut self) -> Option<LogicalLine<'a>> {
        let mut line = LogicalLine {
            text: Cow::Borrowed(""),
            first_number: self.lines_read + 1,
            last_number: self.lines_read,
            includes_end_of_comment: false,
        };

        for physical in self.physical_lines.by_ref() {
            if !physical.ends_with('\n') {
                line.text += physical;
                break;
            }
            self.lines_read += 1;
            line.last_number = self.lines_read;

            let mut piece = trim(physical);
            if piece.starts_with('#') && !self.old_comments {
                if line.text.is_empty() {
                    line.text = piece.into();
                    return Some(line);
                }
                // Inside a continued line, HTCondor keeps only the last character of a comment.
                piece = last_character(piece);
                line.includes_end_of_comment = piece != "\\";
            }

            line.text += piece;
            if !line.text.ends_with('\\') {
                return Some(line);
            }
            line.text.to_mut().pop();
        }

        if line.text.is_empty() {
            None
        } else {
            Some(line)
        }
    }
}

/// Returns the last character of `text`, which must not be empty.
fn last_character(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len() - 1)..]
}

#[cfg(test)]
mod tests {
    use std::ops::RangeInclusive;

    use super::*;

    /// Returns the text and the line numbers of each logical line.
    fn joined(text: &str) -> Vec<(String, RangeInclusive<usize>)> {
        LogicalLines::new(text)
            .map(|line| (line.text.into_owned(), line.first_number..=line.last_number))
            .collect()
    }

    #[test]
    fn continuations_skip_commented_lines_that_continue() {
        assert_eq!(
            joined("A = a \\\r\n  # gone \\\n\tb\n"),
            [("A = a b".into(), 1..=3)]
        );
        assert_eq!(
            joined("A = a \\\n# note\nB = 1\n"),
            [("A = a e".into(), 1..=2), ("B = 1".into(), 3..=3)]
        );
        assert_eq!(joined("# note \\\nB = 1\n")[1], ("B = 1".into(), 2..=2));
    }

    #[test]
    fn an_unfinished_last_line_is_neither_trimmed_nor_counted() {
        let ends_before_it_starts = RangeInclusive::new(2, 1);
        assert_eq!(
            joined("\nZ = z "),
            [
                (String::new(), 1..=1),
                ("Z = z ".into(), ends_before_it_starts)
            ]
        );
    }
}
