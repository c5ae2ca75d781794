//! Past changes, a file each, with the managed file's content before and after.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::{finding::Change, knob::Risk, sys::files, units::MIB};

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Recorded before the write. Still there later, it means that we were killed around it.
    Pending,
    Unconfirmed,
    Confirmed,
    /// It never took effect, or was taken back at once.
    Abandoned,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub format: u32,
    pub id: u64,
    pub time: f64,
    pub user: String,
    /// As in "apply balanced".
    pub action: String,
    /// For a rollback, the change that it went back to before.
    pub undoes: Option<u64>,
    pub file: PathBuf,
    pub changes: Vec<Change>,
    pub risk: Risk,
    pub status: Status,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Pending => "interrupted",
            Self::Unconfirmed => "unconfirmed",
            Self::Confirmed => "confirmed",
            Self::Abandoned => "abandoned",
        }
    }
}

/// All entries of a state folder, oldest first. They can be about several managed files.
pub struct History {
    folder: PathBuf,
    pub entries: Vec<Entry>,
}

impl History {
    pub fn load(state_dir: &Path) -> Result<Self> {
        let folder = state_dir.join("history");
        // A rollback installs what it finds here.
        files::check_ours(&folder).context("the history cannot be trusted. Give a --state-dir of your own")?;
        let listing = match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listing => listing.and_then(Iterator::collect).with_context(|| {
                format!("cannot read {}. Run as the user who made the changes, or give --state-dir", folder.display())
            })?,
        };
        let paths = listing
            .iter()
            .map(fs::DirEntry::path)
            .filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let read = |path: PathBuf| read_entry(&path).with_context(|| format!("cannot use {}", path.display()));
        let mut entries: Vec<Entry> = paths.map(read).collect::<Result<_>>()?;
        entries.sort_by_key(|entry| entry.id);
        Ok(Self { folder, entries })
    }

    pub fn next_id(&self) -> u64 {
        self.entries.last().map_or(1, |last| last.id.saturating_add(1))
    }

    pub fn save(&self, entry: &Entry) -> Result<()> {
        let entry = Entry { format: FORMAT, ..entry.clone() };
        let saved = files::create_private_folder(&self.folder)
            .and_then(|()| {
                files::replace(
                    &self.folder.join(format!("{:06}.json", entry.id)),
                    &serde_json::to_vec_pretty(&entry)?,
                    0o600,
                )
            })
            .and_then(|()| files::sync_folder(files::folder_of(&self.folder)));
        saved.with_context(|| {
            format!("cannot keep the history in {}. Give a --state-dir that you can write to", self.folder.display())
        })
    }

    /// The changes to `file` that have not been undone, oldest first. `now` is its content.
    pub fn standing(&self, file: &Path, now: Option<&str>) -> Vec<&Entry> {
        let ours: Vec<&Entry> = self.entries.iter().filter(|entry| entry.file == file).collect();
        let mut standing: Vec<&Entry> = Vec::new();
        for (position, entry) in ours.iter().enumerate() {
            let found_next = ours.get(position + 1).map_or(now, |next| next.before.as_deref());
            let happened = match entry.status {
                Status::Pending => found_next == entry.after.as_deref(),
                status => status != Status::Abandoned,
            };
            match standing.iter().position(|earlier| Some(earlier.id) == entry.undoes) {
                _ if !happened => {}
                Some(undone) => standing.truncate(undone),
                None => standing.push(entry),
            }
        }
        standing
    }

    /// The change to go back to before: `id`, or else the last that stands.
    pub fn target(&self, id: Option<u64>, file: &Path, now: Option<&str>) -> Result<&Entry> {
        let Some(id) = id else {
            let last = self.standing(file, now).pop();
            return last.with_context(|| {
                format!("there is nothing to roll back: {} holds no change that stands", self.folder.display())
            });
        };
        match self.entries.iter().find(|entry| entry.id == id) {
            None => bail!("there is no change {id}. `condor-tune history` lists them."),
            Some(entry) if entry.file != file => {
                bail!("change {id} was to {}, which is not in this config. Give its --config.", entry.file.display())
            }
            Some(entry) => Ok(entry),
        }
    }
}

fn read_entry(path: &Path) -> Result<Entry> {
    let damaged = "it is damaged. Move it away to go on without that change";
    let document: serde_json::Value = serde_json::from_slice(&files::read(path, 8 * MIB)?).context(damaged)?;
    ensure!(
        document["format"].as_u64().is_none_or(|format| format <= FORMAT.into()),
        "a newer condor-tune wrote it. Upgrade."
    );
    serde_json::from_value(document).context(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_1() -> Entry {
        read_entry(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/formats/history-1.json")).unwrap()
    }

    #[test]
    fn format_1_opens() {
        let entry = format_1();
        assert_eq!(
            (entry.id, entry.action.as_str(), entry.risk, entry.status),
            (1, "apply ephemeral", Risk::RecentJobs, Status::Confirmed)
        );
        assert_eq!((entry.before, entry.changes[0].to.as_deref()), (None, Some("false")));
    }

    #[test]
    fn rollbacks_walk_back_and_an_interrupted_change_counts_only_if_it_was_written() {
        let entry = |id, undoes, status, before: &str, after: &str| Entry {
            id,
            undoes,
            status,
            before: Some(before.into()),
            after: Some(after.into()),
            ..format_1()
        };
        let entries = vec![
            entry(1, None, Status::Confirmed, "", "a"),
            entry(2, None, Status::Confirmed, "a", "b"),
            entry(3, Some(2), Status::Confirmed, "b", "a"),
            entry(4, None, Status::Abandoned, "a", "c"),
            entry(5, None, Status::Pending, "a", "d"),
        ];
        let history = History { folder: PathBuf::new(), entries };
        let standing =
            |now| history.standing(&format_1().file, Some(now)).iter().map(|entry| entry.id).collect::<Vec<_>>();
        assert_eq!((standing("a"), standing("d")), (vec![1], vec![1, 5]));
    }
}
