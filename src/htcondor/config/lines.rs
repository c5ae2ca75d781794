//! Joining the lines of a file into statements.

use std::borrow::Cow;
use std::str::SplitInclusive;

/// C's `isspace`, which unlike Rust's includes the vertical tab.
pub fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\x0b'
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub struct Line<'a> {
    pub text: Cow<'a, str>,
    pub first: usize,
    /// A last line without a newline is not counted, as in HTCondor.
    pub last: usize,
    /// The last character of a comment inside a continuation became part of the text.
    pub took_from_comment: bool,
}

pub struct Lines<'a> {
    physical: SplitInclusive<'a, char>,
    count: usize,
    /// `#opt:oldcomment`: comments get no special treatment around a backslash.
    pub old_comments: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            physical: text.split_inclusive('\n'),
            count: 0,
            old_comments: false,
        }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        let mut line = Line {
            text: Cow::Borrowed(""),
            first: self.count + 1,
            last: self.count,
            took_from_comment: false,
        };
        for physical in self.physical.by_ref() {
            if !physical.ends_with('\n') {
                line.text += physical;
                break;
            }
            self.count += 1;
            line.last = self.count;
            let mut piece = trim(physical);
            if piece.starts_with('#') && !self.old_comments {
                if line.text.is_empty() {
                    return Some(Line {
                        text: piece.into(),
                        ..line
                    });
                }
                piece = &piece[piece.floor_char_boundary(piece.len() - 1)..];
                line.took_from_comment = piece != "\\";
            }
            line.text += piece;
            if !line.text.ends_with('\\') {
                return Some(line);
            }
            line.text.to_mut().pop();
        }
        (!line.text.is_empty()).then_some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(text: &str) -> Vec<(String, usize, usize)> {
        Lines::new(text)
            .map(|line| (line.text.into_owned(), line.first, line.last))
            .collect()
    }

    #[test]
    fn continuations_skip_commented_lines_that_continue() {
        assert_eq!(
            joined("A = a \\\r\n  # gone \\\n\tb\n"),
            [("A = a b".into(), 1, 3)]
        );
        assert_eq!(
            joined("A = a \\\n# note\nB = 1\n"),
            [("A = a e".into(), 1, 2), ("B = 1".into(), 3, 3)]
        );
        assert_eq!(joined("# note \\\nB = 1\n")[1], ("B = 1".into(), 2, 2));
    }

    #[test]
    fn an_unfinished_last_line_is_neither_trimmed_nor_counted() {
        assert_eq!(
            joined("\nZ = z "),
            [(String::new(), 1, 1), ("Z = z ".into(), 2, 1)]
        );
    }
}
