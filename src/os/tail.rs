//! Following a log as it grows and is rotated.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::files;
use crate::os::units::{KIB, MIB};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: u64 = 8 * KIB;
/// A log that has grown by more than this counts as a new file, and only its end is read.
const MAX_GROWTH_BYTES: u64 = 256 * MIB;
const READ_BUFFER_BYTES: usize = 64 * KIB as usize;

/// Remembers how far a log has been read, like `tail -F`.
///
/// The file is opened again for each read, so that no deleted log or mount is kept busy.
#[derive(Default)]
pub struct Tail {
    position: Option<ReadPosition>,
}

/// A file, and the offset after the last whole line that was read from it.
#[derive(Clone, Copy)]
struct ReadPosition {
    device: u64,
    inode: u64,
    offset: u64,
}

/// The part of a log that has not been read yet.
pub struct NewLines<'a> {
    position: &'a mut ReadPosition,
    reader: io::Take<BufReader<File>>,
    /// This is the first read of the file, so the lines are old and do not show its growth.
    pub is_backlog: bool,
    /// The lines begin at the start of the file.
    pub from_the_start: bool,
    pub bytes: u64,
}

impl Tail {
    /// Opens what was appended since the last read. For a file that was not read before, it opens
    /// the last `backlog` bytes.
    pub fn open(&mut self, path: &Path, backlog: u64) -> io::Result<NewLines<'_>> {
        self.open_with(path, |_| backlog)
    }

    /// Does what [`Tail::open`] does, with a backlog that is computed from the file's size.
    pub fn open_with(
        &mut self,
        path: &Path,
        backlog: impl FnOnce(u64) -> u64,
    ) -> io::Result<NewLines<'_>> {
        let mut file = files::open_regular(path)?;
        let metadata = file.metadata()?;
        let size = metadata.len();

        let resume_offset = self.resume_offset(&metadata);
        let offset = resume_offset.unwrap_or_else(|| size.saturating_sub(backlog(size)));
        file.seek(SeekFrom::Start(offset))?;

        let position = self.position.insert(ReadPosition {
            device: metadata.dev(),
            inode: metadata.ino(),
            offset,
        });
        let bytes = size - offset;
        Ok(NewLines {
            position,
            reader: BufReader::with_capacity(READ_BUFFER_BYTES, file).take(bytes),
            is_backlog: resume_offset.is_none(),
            from_the_start: offset == 0,
            bytes,
        })
    }

    /// Returns where the last read ended, unless the file was replaced, was truncated or has grown
    /// too much.
    fn resume_offset(&self, file: &Metadata) -> Option<u64> {
        let position = self.position?;
        let is_same_file = position.device == file.dev() && position.inode == file.ino();
        let growth = file.len().checked_sub(position.offset)?;
        (is_same_file && growth <= MAX_GROWTH_BYTES).then_some(position.offset)
    }
}

impl NewLines<'_> {
    /// Calls `on_line` with each whole line and the offset of its end. An unfinished last line is
    /// left for the next read.
    pub fn for_each_line(mut self, mut on_line: impl FnMut(&str, u64)) -> io::Result<()> {
        let mut line = Vec::new();
        loop {
            line.clear();
            let mut limited = self.reader.by_ref().take(MAX_LINE_BYTES);
            let mut length = limited.read_until(b'\n', &mut line)?;

            if line.ends_with(b"\n") {
                line.pop();
            } else if length as u64 == MAX_LINE_BYTES {
                length += self.reader.skip_until(b'\n')?;
            } else {
                return Ok(());
            }

            self.position.offset += length as u64;
            on_line(&String::from_utf8_lossy(&line), self.position.offset);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn read_all(unread: NewLines) -> Vec<String> {
        let mut lines = Vec::new();
        unread
            .for_each_line(|line, _| lines.push(line.to_owned()))
            .unwrap();
        lines
    }

    #[test]
    fn rotation_is_not_growth_and_half_a_line_waits() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let mut tail = Tail::default();

        fs::write(&path, "old\nha").unwrap();
        let first = tail.open(&path, 100).unwrap();
        assert!(first.is_backlog);
        assert_eq!(read_all(first), ["old"]);

        let mut log = File::options().append(true).open(&path).unwrap();
        log.write_all(b"lf\nnew\n").unwrap();
        let grown = tail.open(&path, 100).unwrap();
        assert!(!grown.is_backlog);
        assert_eq!(read_all(grown), ["half", "new"]);

        fs::rename(&path, dir.path().join("log.old")).unwrap();
        fs::write(&path, "a snapshot longer than before\n").unwrap();
        let rotated = tail.open(&path, 100).unwrap();
        assert!(rotated.is_backlog);
        assert_eq!(read_all(rotated), ["a snapshot longer than before"]);
    }
}
