//! Tests of the stored format, and of which changes count as still applied.

use std::path::{Path, PathBuf};

use super::{ChangeStatus, History, HistoryEntry, read_document};
use crate::htcondor::knob::Risk;

fn format_1() -> HistoryEntry {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sample = repository.join("tests/fixtures/formats/history-1.json");
    read_document(&sample, HistoryEntry::FORMAT).unwrap()
}

fn entry(id: u64, status: ChangeStatus, before: &str, after: &str) -> HistoryEntry {
    HistoryEntry {
        id,
        undoes: None,
        status,
        before: Some(before.to_owned()),
        after: Some(after.to_owned()),
        ..format_1()
    }
}

fn ids_still_applied(history: &History, content: &str) -> Vec<u64> {
    let applied = history.still_applied(&format_1().file, Some(content));
    applied.iter().map(|entry| entry.id).collect()
}

#[test]
fn format_1_opens() {
    let entry = format_1();
    assert_eq!(entry.id, 1);
    assert_eq!(entry.action, "apply ephemeral");
    assert_eq!(entry.risk, Risk::RecentJobs);
    assert_eq!(entry.status, ChangeStatus::Confirmed);
    assert_eq!(entry.before, None);
    assert_eq!(entry.changes[0].to.as_deref(), Some("false"));
}

#[test]
fn a_pending_change_is_shown_as_interrupted() {
    assert_eq!(ChangeStatus::Pending.label(), "interrupted");
    assert_eq!(ChangeStatus::Unconfirmed.label(), "unconfirmed");
}

#[test]
fn rollbacks_walk_back_and_an_interrupted_change_counts_only_if_it_was_written() {
    let rollback = HistoryEntry {
        undoes: Some(2),
        ..entry(3, ChangeStatus::Confirmed, "b", "a")
    };
    let history = History {
        directory: PathBuf::new(),
        entries: vec![
            entry(1, ChangeStatus::Confirmed, "", "a"),
            entry(2, ChangeStatus::Confirmed, "a", "b"),
            rollback,
            entry(4, ChangeStatus::Abandoned, "a", "c"),
            entry(5, ChangeStatus::Pending, "a", "d"),
        ],
    };

    assert_eq!(ids_still_applied(&history, "a"), [1]);
    assert_eq!(ids_still_applied(&history, "d"), [1, 5]);
}
