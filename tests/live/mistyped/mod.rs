//! Gives mistyped values both to `check` and to a real schedd, and compares what they make of them.

mod expressions;
mod values;

use std::fs::{self, File};
use std::process::Child;

use nix::sys::signal::Signal;

use crate::support::pool::Pool;
use crate::support::{Run, send_signal, wait_until};

const ADDRESS_FILE: &str = "spool/.schedd_address";
const QUEUE: &str = "spool/job_queue.log";
const SAVED_QUEUE: &str = "saved-queue";
const TESTED_FILE: &str = "config.d/20-tested.conf";

/// Starts a master whose schedd is off, so that a test can start schedds quickly by itself.
fn pool_without_a_schedd(release: &'static str) -> Pool {
    // Such a schedd has no session with the master, so it must not try to use one.
    let config = "EVENT_LOG = $(LOG)/events\n\
                  USE_PROCD = false\n\
                  USE_SHARED_PORT = false\n\
                  SEC_USE_FAMILY_SESSION = false";
    let pool = Pool::running(release, config);
    // Some knobs are read only while a job waits for a slot.
    pool.submit("hold = false\nqueue");
    pool.turn_the_schedd_off();
    pool.write(SAVED_QUEUE, &pool.read(QUEUE));
    pool
}

/// A schedd that the test started. Dropping this kills it.
struct Schedd<'a> {
    pool: &'a Pool,
    process: Child,
}

impl<'a> Schedd<'a> {
    /// Starts a schedd with one idle job, and waits until it has its address or has exited.
    fn start(pool: &'a Pool) -> Self {
        for name in [ADDRESS_FILE, "log/SchedLog"] {
            let _ = fs::remove_file(pool.path(name));
        }
        pool.write(QUEUE, &pool.read(SAVED_QUEUE));
        // Some knobs are read only by a schedd that has a master.
        let master = format!(
            "{} {} 0 0",
            pool.read("run/master.pid").trim(),
            pool.read("log/.master_address").lines().next().unwrap()
        );
        let process = pool
            .command("condor_schedd")
            .arg("-f")
            .env("CONDOR_INHERIT", master)
            .stderr(File::create(pool.path("stderr")).unwrap())
            .spawn()
            .unwrap();

        let mut schedd = Self { pool, process };
        wait_until("the schedd to start or to exit", || {
            schedd.has_exited() || pool.path(ADDRESS_FILE).exists()
        });
        schedd
    }

    fn has_exited(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    /// Has the schedd answer a query, unless it exits. A schedd that is about to exit drops the
    /// connection, and a strange config may make it refuse the query, so the answer does not count.
    fn settle(&mut self) {
        if !self.has_exited() {
            self.pool.condor("condor_q", &["-totals"]);
        }
    }

    /// Gives the schedd a submit, a removal and a reconfig, and says whether it still runs.
    fn survives_some_work(&mut self) -> bool {
        self.settle();
        if self.has_exited() {
            return false;
        }

        let job = "executable = /bin/true\nlog = job.log\nqueue\n";
        self.pool.write("work/job", job);
        self.pool.as_user("condor_submit").arg("job").run();
        self.pool.as_user("condor_rm").arg("-all").run();
        send_signal(self.process.id().cast_signed(), Signal::SIGHUP);
        self.settle();
        self.settle();
        !self.has_exited()
    }
}

impl Drop for Schedd<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
