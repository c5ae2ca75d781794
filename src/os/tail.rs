//! Following a log as it grows and is replaced.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::files;
use crate::os::units::{KIB, MIB};

/// The rest of a longer line is dropped.
const LONGEST_LINE: u64 = 8 * KIB;
/// Further behind than this, we start afresh near the end.
const MAX_NEW: u64 = 256 * MIB;

/// The file is opened anew each time, so that we never keep a deleted log or a mount busy.
#[derive(Default)]
pub struct Tail {
    /// Device, inode, and the offset after the last whole line.
    position: Option<(u64, u64, u64)>,
}

pub struct Unread<'a> {
    tail: &'a mut Tail,
    reader: io::Take<BufReader<std::fs::File>>,
    /// This is a first look at the file, so what it gives is old and not growth.
    pub is_backlog: bool,
    /// Nothing before these lines was skipped.
    pub from_the_start: bool,
    pub bytes: u64,
}

impl Tail {
    /// What has been appended since the last call, or on a first look the last `backlog` bytes.
    pub fn open(&mut self, path: &Path, backlog: u64) -> io::Result<Unread<'_>> {
        self.open_with(path, |_| backlog)
    }

    /// As [`Tail::open`], with a backlog that depends on the file's size.
    pub fn open_with(
        &mut self,
        path: &Path,
        backlog: impl FnOnce(u64) -> u64,
    ) -> io::Result<Unread<'_>> {
        let mut file = files::open_plain(path)?;
        let about = file.metadata()?;
        let resumed = self.position.filter(|(device, inode, offset)| {
            (*device, *inode) == (about.dev(), about.ino())
                && about
                    .len()
                    .checked_sub(*offset)
                    .is_some_and(|new| new <= MAX_NEW)
        });
        let offset = resumed.map_or_else(
            || about.len().saturating_sub(backlog(about.len())),
            |(_, _, offset)| offset,
        );
        file.seek(SeekFrom::Start(offset))?;
        self.position = Some((about.dev(), about.ino(), offset));
        let bytes = about.len() - offset;
        let reader = BufReader::with_capacity(64 * KIB as usize, file).take(bytes);
        Ok(Unread {
            tail: self,
            reader,
            is_backlog: resumed.is_none(),
            from_the_start: offset == 0,
            bytes,
        })
    }
}

impl Unread<'_> {
    /// Hands over each whole line, with the offset of its end. An unfinished one is left for next
    /// time.
    pub fn lines(mut self, mut take: impl FnMut(&str, u64)) -> io::Result<()> {
        let mut line = Vec::new();
        loop {
            line.clear();
            let mut length = self
                .reader
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)?;
            if line.last() == Some(&b'\n') {
                line.pop();
            } else if length as u64 == LONGEST_LINE {
                length += self.reader.skip_until(b'\n')?;
            } else {
                return Ok(());
            }
            if let Some((_, _, offset)) = &mut self.tail.position {
                *offset += length as u64;
                take(&String::from_utf8_lossy(&line), *offset);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn rotation_is_not_growth_and_half_a_line_waits() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut tail = Tail::default();
        let mut read = || {
            let (unread, mut lines) = (tail.open(&path, 100).unwrap(), Vec::new());
            let is_backlog = unread.is_backlog;
            unread.lines(|line, _| lines.push(line.to_owned())).unwrap();
            (is_backlog, lines.join("|"))
        };
        fs::write(&path, "old\nha").unwrap();
        assert_eq!(read(), (true, "old".into()));
        fs::OpenOptions::new()
            .append(true)
            .open(&path)
            .unwrap()
            .write_all(b"lf\nnew\n")
            .unwrap();
        assert_eq!(read(), (false, "half|new".into()));
        fs::rename(&path, folder.path().join("log.old")).unwrap();
        fs::write(&path, "a snapshot longer than before\n").unwrap();
        assert_eq!(read(), (true, "a snapshot longer than before".into()));
    }
}
