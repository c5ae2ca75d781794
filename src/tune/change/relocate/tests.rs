//! The procedure on real files, with a fake schedd.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::daemons::Start;
use super::host::Host;
use super::startup_check::Sighting;
use super::transfer::Transfer;
use super::{Conclusion, Ending, Journal, Places, Procedure, Relocation};
use crate::htcondor::queue_log::scan::Scan;
use crate::os::progress::Progress;
use crate::tune::change::rescue::IfHung;
use crate::tune::change::{History, Plan, managed};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    None,
    CopyStalls,
    CtrlCInTheCopy,
    DiesOnTheCopy,
    TakesAJobAndDiesOnTheCopy,
}

struct Fake {
    folder: TempDir,
    trouble: Trouble,
    open_log: RefCell<Option<PathBuf>>,
    acknowledged: Cell<usize>,
    /// The run is killed when this reaches zero.
    calls_left: Cell<usize>,
}

impl Fake {
    fn new(trouble: Trouble) -> Self {
        let fake = Self {
            folder: TempDir::new().unwrap(),
            trouble,
            open_log: RefCell::default(),
            acknowledged: Cell::new(0),
            calls_left: Cell::new(usize::MAX),
        };
        for name in ["config.d", "spool", "fast"] {
            fs::create_dir(fake.path(name)).unwrap();
        }
        fs::write(fake.path("spool/spool_version"), "").unwrap();
        fs::write(
            fake.path("spool/job_queue.log"),
            "107 1 CreationTimestamp 5\n",
        )
        .unwrap();
        fake.boot();
        fake.submit();
        fake
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn managed_file(&self) -> PathBuf {
        self.path("config.d/managed")
    }

    fn places(&self, log_folder: &str) -> Places {
        Places {
            spool: self.path("spool"),
            queue_log: self.path(log_folder).join("job_queue.log"),
        }
    }

    fn in_the_config(&self) -> Places {
        self.places(
            managed::read(&self.managed_file())
                .unwrap()
                .as_deref()
                .unwrap_or("spool"),
        )
    }

    /// As a real one, it makes an empty queue where it finds none.
    fn boot(&self) {
        let log = self.in_the_config().queue_log;
        if !log.exists() {
            fs::write(&log, "107 1 CreationTimestamp 6\n").unwrap();
        }
        self.open_log.replace(Some(log));
    }

    fn submit(&self) {
        self.acknowledged.set(self.acknowledged.get() + 1);
        let mut log = fs::File::options()
            .append(true)
            .open(self.open_log.borrow().as_ref().unwrap())
            .unwrap();
        writeln!(log, "101 {}.0 Job", self.acknowledged.get()).unwrap();
    }

    #[track_caller]
    fn assert_runs_with_every_job(&self) {
        let log = self.open_log.borrow().clone().expect("the schedd is down");
        assert_eq!(log, self.in_the_config().queue_log);
        assert_eq!(
            Scan::of_file(&log, None).unwrap().jobs,
            self.acknowledged.get()
        );
    }

    fn history(&self) -> History {
        History::load(&self.path("state")).unwrap()
    }

    fn journal(&self) -> Option<Journal> {
        Journal::find(&self.history(), &self.managed_file()).unwrap()
    }

    fn run(&mut self) -> Conclusion {
        let plan = Plan {
            file: self.managed_file(),
            after: Some("fast".to_owned()),
            ..Plan::default()
        };
        let schedd = "SCHEDD".to_owned();
        let relocation = Relocation {
            from: self.places("spool"),
            to: self.places("fast"),
            stops: vec![schedd.clone()],
            schedd,
        };
        let journal = Journal::begin(1, None, &plan, relocation, Vec::new());
        let history = self.history();
        Procedure::new(self, &history, &Progress::new(|_, _| ()), journal).run()
    }

    /// False if the run was over before that call.
    fn is_killed_at(&mut self, call: usize) -> bool {
        self.calls_left.set(call);
        let outcome = catch_unwind(AssertUnwindSafe(|| self.run()));
        self.calls_left.set(usize::MAX);
        outcome.is_err_and(|cause| {
            if cause.is::<Killed>() {
                true
            } else {
                resume_unwind(cause)
            }
        })
    }

    fn recover(&mut self) -> Option<Conclusion> {
        let (journal, history) = (self.journal()?, self.history());
        Some(Procedure::new(self, &history, &Progress::new(|_, _| ()), journal).resume())
    }

    fn count_the_call(&self) {
        self.calls_left.set(
            self.calls_left
                .get()
                .checked_sub(1)
                .unwrap_or_else(|| resume_unwind(Box::new(Killed))),
        );
    }
}

struct Killed;

impl Host for Fake {
    fn stop(&mut self, _: &[String], _: &Progress) -> Result<()> {
        self.count_the_call();
        self.open_log.replace(None);
        Ok(())
    }

    fn start(&self, _: &[String], _: &Progress) -> Result<Start> {
        self.count_the_call();
        if self.open_log.borrow().is_some() {
            return Ok(Start::Ordered);
        }
        self.boot();
        if self.in_the_config() == self.places("fast") {
            if self.trouble == Trouble::TakesAJobAndDiesOnTheCopy {
                self.submit();
            }
            if matches!(
                self.trouble,
                Trouble::DiesOnTheCopy | Trouble::TakesAJobAndDiesOnTheCopy
            ) {
                self.open_log.replace(None);
            }
        }
        Ok(Start::Ordered)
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

    fn configured_places(&self) -> Result<Places> {
        Ok(self.in_the_config())
    }

    fn watch(&self, _: &Journal, places: &Places, _: &Progress) -> Sighting {
        match self.open_queue_log() {
            Some(log) if log == places.queue_log => Sighting::Right,
            Some(_) => Sighting::Wrong("it has another log open".to_owned()),
            None => Sighting::Wrong("the schedd exited".to_owned()),
        }
    }

    fn copy(&self, transfer: &Transfer, id: u64, _: u64, progress: &Progress) -> Result<()> {
        self.count_the_call();
        transfer.copy_to_draft(id, &mut |_| Ok(()))?;
        self.count_the_call();
        ensure!(
            self.trouble != Trouble::CopyStalls,
            "the copy made no progress"
        );
        if self.trouble == Trouble::CtrlCInTheCopy {
            progress.cancel();
        }
        Ok(())
    }

    fn prepare_for_a_hang(&self, _: &Journal, if_hung: IfHung) {
        // What the other thread would do must be safe at this instant.
        if if_hung == IfHung::StartAgain {
            let jobs = Scan::of_file(&self.in_the_config().queue_log, None)
                .unwrap()
                .jobs;
            assert_eq!(jobs, self.acknowledged.get());
        }
        self.count_the_call();
    }
}

const TROUBLES: [Trouble; 4] = [
    Trouble::CopyStalls,
    Trouble::CtrlCInTheCopy,
    Trouble::DiesOnTheCopy,
    Trouble::TakesAJobAndDiesOnTheCopy,
];

#[test]
fn a_move_ends_on_the_copy_with_the_original_retired() {
    let mut fake = Fake::new(Trouble::None);
    assert_eq!(fake.run().ending, Ending::Confirmed);
    fake.assert_runs_with_every_job();
    assert_eq!(
        (fake.in_the_config(), fake.journal()),
        (fake.places("fast"), None)
    );
    assert!(
        fake.path("spool/job_queue.log.retired-1").exists()
            && !fake.path("spool/job_queue.log").exists()
    );
}

#[test]
fn any_trouble_ends_in_the_old_place_with_every_job() {
    for trouble in TROUBLES {
        let mut fake = Fake::new(trouble);
        let conclusion = fake.run();
        assert!(
            matches!(conclusion.ending, Ending::Undone(_)) && conclusion.alarms.is_empty(),
            "{conclusion:?}"
        );
        fake.assert_runs_with_every_job();
        assert_eq!(
            (fake.in_the_config(), fake.journal()),
            (fake.places("spool"), None),
            "{trouble:?}"
        );
        assert!(
            !fake.path("fast/job_queue.log").exists()
                && !fake.path("fast/job_queue.log.draft-1").exists()
        );
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Meanwhile {
    Nothing,
    RebootAndSubmit,
}

#[test]
fn after_a_kill_at_any_call_recovery_closes_the_journal_and_no_job_is_lost() {
    for trouble in TROUBLES.into_iter().chain([Trouble::None]) {
        for meanwhile in [Meanwhile::Nothing, Meanwhile::RebootAndSubmit] {
            let mut kills = 0;
            loop {
                let mut fake = Fake::new(trouble);
                if !fake.is_killed_at(kills) {
                    break;
                }
                fake.trouble = Trouble::None;
                if meanwhile == Meanwhile::RebootAndSubmit {
                    fake.boot();
                    fake.assert_runs_with_every_job();
                    fake.submit();
                }
                let conclusion = fake.recover();
                assert_eq!(
                    fake.journal(),
                    None,
                    "{trouble:?}, {meanwhile:?}, call {kills}: {conclusion:?}"
                );
                fake.assert_runs_with_every_job();
                kills += 1;
            }
            assert!(kills >= 6, "{trouble:?}: {kills}");
        }
    }
}

#[test]
fn a_journal_that_cannot_be_closed_tells_the_way_out() {
    let mut fake = Fake::new(Trouble::None);
    assert!(fake.is_killed_at(1));
    fs::write(fake.managed_file(), "elsewhere").unwrap();
    let conclusion = fake.recover().unwrap();
    let Ending::Unfinished(reason) = conclusion.ending else {
        panic!("{conclusion:?}")
    };
    assert!(
        reason.contains("condor_on -daemon SCHEDD") && reason.ends_with("000001.journal"),
        "{reason}"
    );
    assert_eq!(conclusion.alarms, ["THE SCHEDD IS NOT RUNNING."]);
}
