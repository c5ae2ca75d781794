//! Tests of the move's procedure on real files, with a fake schedd.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use strum::VariantArray;
use tempfile::TempDir;

use super::daemons::StartResult;
use super::hang::OnHang;
use super::host::Host;
use super::startup_check::StartupState;
use super::transfer::Transfer;
use super::{Journal, MoveEnding, MoveProcedure, MoveResult};
use crate::htcondor::placement::QueuePaths;
use crate::htcondor::queue_log::scan::QueueScan;
use crate::os::progress::Progress;
use crate::tune::change::relocation::Relocation;
use crate::tune::change::{BeforeAfter, History, managed};

/// What goes wrong during a move.
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
enum Fault {
    None,
    CopyStalls,
    CtrlCInTheCopy,
    DiesOnTheCopy,
    TakesAJobAndDiesOnTheCopy,
}

/// A host whose schedd only appends jobs to a queue log.
///
/// The log moves from the directory `spool` to `fast`. The managed file holds nothing but the name
/// of the log's directory.
struct FakeHost {
    directory: TempDir,
    fault: Fault,
    /// `None` while the schedd is stopped.
    open_log: RefCell<Option<PathBuf>>,
    acknowledged_jobs: Cell<usize>,
    /// How many more calls to the host succeed before the run is killed.
    calls_left: Cell<usize>,
}

/// The payload of the panic that stands for a kill.
struct Killed;

impl FakeHost {
    /// Creates a host whose schedd is running, with one job.
    fn new(fault: Fault) -> Self {
        let host = Self {
            directory: TempDir::new().unwrap(),
            fault,
            open_log: RefCell::default(),
            acknowledged_jobs: Cell::new(0),
            calls_left: Cell::new(usize::MAX),
        };
        for name in ["config.d", "spool", "fast"] {
            fs::create_dir(host.path(name)).unwrap();
        }
        fs::write(host.path("spool/spool_version"), "").unwrap();
        fs::write(
            host.path("spool/job_queue.log"),
            "107 1 CreationTimestamp 5\n",
        )
        .unwrap();
        host.start_schedd();
        host.submit();
        host
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().canonicalize().unwrap().join(name)
    }

    fn managed_file(&self) -> PathBuf {
        self.path("config.d/managed")
    }

    fn places(&self, log_directory: &str) -> QueuePaths {
        QueuePaths {
            spool: self.path("spool"),
            queue_log: self.path(log_directory).join("job_queue.log"),
        }
    }

    fn places_in_the_config(&self) -> QueuePaths {
        let content = managed::read(&self.managed_file()).unwrap();
        self.places(content.as_deref().unwrap_or("spool"))
    }

    /// Opens the log that the config names. Like a real schedd, it creates an empty queue where it
    /// finds none.
    fn start_schedd(&self) {
        let log = self.places_in_the_config().queue_log;
        if !log.exists() {
            fs::write(&log, "107 1 CreationTimestamp 6\n").unwrap();
        }
        self.open_log.replace(Some(log));
    }

    fn stop_schedd(&self) {
        self.open_log.replace(None);
    }

    fn submit(&self) {
        let cluster = self.acknowledged_jobs.get() + 1;
        self.acknowledged_jobs.set(cluster);
        let path = self.open_log.borrow().clone().unwrap();
        let mut log = fs::File::options().append(true).open(path).unwrap();
        writeln!(log, "101 {cluster}.0 Job").unwrap();
    }

    #[track_caller]
    fn assert_config_leads_to_every_job(&self) {
        let scan = QueueScan::of_file(&self.places_in_the_config().queue_log, None).unwrap();
        assert_eq!(scan.jobs, self.acknowledged_jobs.get());
    }

    #[track_caller]
    fn assert_runs_with_every_job(&self) {
        let log = self.open_log.borrow().clone().expect("the schedd is down");
        assert_eq!(log, self.places_in_the_config().queue_log);
        self.assert_config_leads_to_every_job();
    }

    fn history(&self) -> History {
        History::load(&self.path("state")).unwrap()
    }

    fn journal(&self) -> Option<Journal> {
        Journal::find(&self.history(), &self.managed_file()).unwrap()
    }

    fn run_move(&mut self) -> MoveResult {
        let content = BeforeAfter {
            before: None,
            after: Some("fast".to_owned()),
        };
        let relocation = Relocation {
            from: self.places("spool"),
            to: self.places("fast"),
            schedd: "SCHEDD".to_owned(),
            daemons_to_stop: vec!["SCHEDD".to_owned()],
        };
        let journal = Journal::new(1, self.managed_file(), content, relocation);
        let history = self.history();
        MoveProcedure::new(self, &history, &silent_progress(), journal).run()
    }

    /// Runs the move, and kills it after this many calls to the host. Returns false if the move
    /// ended before that.
    fn kill_move_after(&mut self, calls: usize) -> bool {
        self.calls_left.set(calls);
        let result = catch_unwind(AssertUnwindSafe(|| self.run_move()));
        self.calls_left.set(usize::MAX);
        match result {
            Ok(_) => false,
            Err(payload) if payload.is::<Killed>() => true,
            Err(payload) => resume_unwind(payload),
        }
    }

    /// Resumes the move. Returns `None` if no journal is open.
    fn recover(&mut self) -> Option<MoveResult> {
        let journal = self.journal()?;
        let history = self.history();
        Some(MoveProcedure::new(self, &history, &silent_progress(), journal).resume())
    }

    /// Counts one call to the host, and kills the run if no calls were left.
    fn count_the_call(&self) {
        match self.calls_left.get() {
            0 => resume_unwind(Box::new(Killed)),
            calls_left => self.calls_left.set(calls_left - 1),
        }
    }
}

fn silent_progress() -> Progress {
    Progress::new(|_, _| ())
}

impl Host for FakeHost {
    fn stop(&mut self, _: &[String], _: &Progress) -> Result<()> {
        self.count_the_call();
        self.stop_schedd();
        Ok(())
    }

    fn start(&self, _: &[String], _: &Progress) -> Result<StartResult> {
        self.count_the_call();
        if self.open_log.borrow().is_some() {
            return Ok(StartResult::Requested);
        }

        self.start_schedd();
        if self.places_in_the_config() == self.places("fast") {
            match self.fault {
                Fault::DiesOnTheCopy => self.stop_schedd(),
                Fault::TakesAJobAndDiesOnTheCopy => {
                    self.submit();
                    self.stop_schedd();
                }
                Fault::None | Fault::CopyStalls | Fault::CtrlCInTheCopy => {}
            }
        }
        Ok(StartResult::Requested)
    }

    fn is_schedd_running(&self) -> bool {
        self.open_queue_log().is_some()
    }

    fn is_still_stopping(&self) -> bool {
        false
    }

    fn open_queue_log(&self) -> Option<PathBuf> {
        self.count_the_call();
        self.open_log.borrow().clone()
    }

    fn configured_places(&self) -> Result<QueuePaths> {
        Ok(self.places_in_the_config())
    }

    fn wait_for_startup(&self, _: &Journal, places: &QueuePaths, _: &Progress) -> StartupState {
        match self.open_queue_log() {
            Some(log) if log == places.queue_log => StartupState::Confirmed,
            Some(_) => StartupState::Failed("the schedd has another log open".to_owned()),
            None => StartupState::Failed("the schedd exited".to_owned()),
        }
    }

    fn copy(&self, transfer: &Transfer, id: u64, _: u64, progress: &Progress) -> Result<()> {
        self.count_the_call();
        transfer.copy_to_draft(id, &mut |_| Ok(()))?;
        self.count_the_call();

        ensure!(self.fault != Fault::CopyStalls, "the copy made no progress");
        if self.fault == Fault::CtrlCInTheCopy {
            progress.cancel();
        }
        Ok(())
    }

    fn prepare_for_a_hang(&self, _: &Journal, on_hang: OnHang) {
        // What the other thread would do must be safe at this instant.
        if on_hang == OnHang::StartDaemons {
            self.assert_config_leads_to_every_job();
        }
        self.count_the_call();
    }
}

#[test]
fn a_move_ends_on_the_copy_with_the_original_retired() {
    let mut host = FakeHost::new(Fault::None);

    assert_eq!(host.run_move().ending, MoveEnding::Confirmed);

    host.assert_runs_with_every_job();
    assert_eq!(host.places_in_the_config(), host.places("fast"));
    assert_eq!(host.journal(), None);
    assert!(host.path("spool/job_queue.log.retired-1").exists());
    assert!(!host.path("spool/job_queue.log").exists());
}

#[test]
fn any_fault_ends_in_the_old_place_with_every_job() {
    for &fault in Fault::VARIANTS {
        if fault == Fault::None {
            continue;
        }
        let mut host = FakeHost::new(fault);

        let result = host.run_move();

        assert!(matches!(result.ending, MoveEnding::Undone(_)), "{result:?}");
        assert!(result.alarms.is_empty(), "{result:?}");
        host.assert_runs_with_every_job();
        assert_eq!(
            host.places_in_the_config(),
            host.places("spool"),
            "{fault:?}"
        );
        assert_eq!(host.journal(), None, "{fault:?}");
        assert!(!host.path("fast/job_queue.log").exists());
        assert!(!host.path("fast/job_queue.log.draft-1").exists());
    }
}

/// What happens between a kill and the recovery.
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
enum Meanwhile {
    Nothing,
    RebootAndSubmit,
}

#[test]
fn after_a_kill_at_any_call_recovery_closes_the_journal_and_no_job_is_lost() {
    for &fault in Fault::VARIANTS {
        for &meanwhile in Meanwhile::VARIANTS {
            let kills = kill_and_recover_at_every_call(fault, meanwhile);
            assert!(kills >= 6, "{fault:?}: {kills}");
        }
    }
}

/// Kills one move at each call to the host, recovers it and checks the result. Returns the number
/// of kills.
fn kill_and_recover_at_every_call(fault: Fault, meanwhile: Meanwhile) -> usize {
    let mut kills = 0;
    loop {
        let mut host = FakeHost::new(fault);
        if !host.kill_move_after(kills) {
            return kills;
        }

        host.fault = Fault::None;
        if meanwhile == Meanwhile::RebootAndSubmit {
            host.start_schedd();
            host.assert_runs_with_every_job();
            host.submit();
        }

        let result = host.recover();
        assert_eq!(
            host.journal(),
            None,
            "{fault:?}, {meanwhile:?}, call {kills}: {result:?}"
        );
        host.assert_runs_with_every_job();
        kills += 1;
    }
}

#[test]
fn a_journal_that_cannot_be_closed_gives_the_steps_by_hand() {
    let mut host = FakeHost::new(Fault::None);
    assert!(host.kill_move_after(1));
    fs::write(host.managed_file(), "elsewhere").unwrap();

    let result = host.recover().unwrap();

    let MoveEnding::Unfinished(reason) = result.ending else {
        panic!("{result:?}")
    };
    assert!(reason.contains("condor_on -daemon SCHEDD"), "{reason}");
    assert!(reason.ends_with("000001.journal"), "{reason}");
    assert_eq!(result.alarms, ["THE SCHEDD IS NOT RUNNING."]);
}
