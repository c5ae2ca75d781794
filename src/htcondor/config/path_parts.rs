//! The function `$F`, whose option letters select parts of a path.
//!
//! | Letter | Meaning |
//! |---|---|
//! | `p` | The whole directory |
//! | `d` | The last part of the directory, and one more part for each further `d` |
//! | `n` | The file's name, without its extension |
//! | `x` | The extension |
//! | `b` | Without the directory's final slash, or the extension's dot |
//! | `q` | In quotes |
//! | `a` | With `q`, in single quotes |
//! | `f` | As an absolute path |
//! | `u`, `w` | With Unix or Windows slashes |

/// A path cut into three parts, which together give the whole path again.
struct PathParts<'a> {
    /// The directory, with its final slash.
    directory: &'a str,
    name: &'a str,
    /// The extension, with its dot.
    extension: &'a str,
}

impl<'a> PathParts<'a> {
    fn of(path: &'a str) -> Self {
        let file_start = path.rfind('/').map_or(0, |slash| slash + 1);
        let (directory, file) = path.split_at(file_start);

        // The dot that starts a hidden file's name does not start an extension.
        let dot = file.rfind('.').filter(|dot| *dot > 0);
        let (name, extension) = file.split_at(dot.unwrap_or(file.len()));
        Self {
            directory,
            name,
            extension,
        }
    }

    /// Joins the parts that the letters `p`, `d`, `n`, `x` and `b` ask for.
    fn join(&self, letters: &str) -> Option<String> {
        let wants_directory = letters.contains(['p', 'd']);
        let wants_name = letters.contains('n');
        let wants_extension = letters.contains('x');
        if !wants_directory && !wants_name && !wants_extension {
            return Some([self.directory, self.name, self.extension].concat());
        }
        if wants_directory && wants_extension && !wants_name {
            return None;
        }

        let mut directory = self.selected_directory(letters)?;
        let name = if wants_name { self.name } else { "" };
        let mut extension = if wants_extension { self.extension } else { "" };
        // `b` applies only to a directory or an extension that stands alone.
        if letters.contains('b') && !wants_name {
            directory = directory.strip_suffix('/').unwrap_or(directory);
            extension = extension.trim_start_matches('.');
        }
        Some([directory, name, extension].concat())
    }

    /// Returns as much of the directory as the letters `p` and `d` ask for.
    fn selected_directory(&self, letters: &str) -> Option<&'a str> {
        let levels = letters.matches('d').count();
        if levels == 0 {
            return Some(if letters.contains('p') {
                self.directory
            } else {
                ""
            });
        }
        if self.directory.is_empty() {
            return None;
        }

        let slash_before = self.directory.rmatch_indices('/').nth(levels);
        let start = slash_before.map_or(0, |(position, _)| position + 1);
        Some(&self.directory[start..])
    }
}

/// Evaluates `$F` with the given option letters. Returns `None` for the combinations whose result
/// depends on the release or the process.
pub fn select(letters: &str, path: &str) -> Option<String> {
    let letters = letters.to_ascii_lowercase();
    let path = without_quotes(path);
    let needs_working_dir = letters.contains('f') && !path.starts_with('/');
    if needs_working_dir || path.contains(['"', '\'', '\\']) {
        return None;
    }

    let parts = PathParts::of(path);
    let selected = parts.join(&letters)?;

    if letters.contains('w') {
        if letters.len() > 1 {
            return None;
        }
        return Some(selected.replace('/', "\\"));
    }
    if letters.contains('q') {
        if selected.is_empty() || parts.name.starts_with('.') {
            return None;
        }
        let quote = if letters.contains('a') { '\'' } else { '"' };
        return Some(format!("{quote}{selected}{quote}"));
    }
    Some(selected)
}

/// Removes one pair of double quotes around `path`, if it has them.
fn without_quotes(path: &str) -> &str {
    path.strip_prefix('"')
        .and_then(|inside| inside.strip_suffix('"'))
        .unwrap_or(path)
}
