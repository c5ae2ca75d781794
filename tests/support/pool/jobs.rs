//! Submits jobs to a pool, and lists its queue.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use super::{DEFAULT_USER, Pool};
use crate::support::{Run, metric, set_mode, wait_until};

/// Jobs that run until [`RunningJobs::finish`] lets them end.
pub struct RunningJobs {
    count: usize,
    /// Each start of a job adds one byte to this file.
    starts_file: PathBuf,
    /// The jobs end once this file exists.
    release_file: PathBuf,
    job_log: PathBuf,
}

impl RunningJobs {
    /// Lets the jobs end, and waits for that. Returns the number of starts, which is more than the
    /// number of jobs if any had to start again.
    pub fn finish(self) -> usize {
        fs::write(&self.release_file, "").unwrap();
        wait_until("the jobs to finish", || {
            let log = fs::read_to_string(&self.job_log).unwrap();
            log.matches("(return value 0)").count() == self.count
        });
        self.starts()
    }

    fn starts(&self) -> usize {
        fs::read(&self.starts_file).unwrap().len()
    }
}

impl Pool {
    /// Submits jobs as the ordinary user, and asserts that the schedd accepts them. See
    /// [`Pool::try_submit_as`] for `description`.
    pub fn submit(&self, description: &str) {
        assert!(self.try_submit(description), "cannot submit {description}");
    }

    /// Makes `count` submits, one after another.
    pub fn submit_repeatedly(&self, count: usize, description: &str) {
        for _ in 0..count {
            self.submit(description);
        }
    }

    pub fn try_submit(&self, description: &str) -> bool {
        self.try_submit_as(DEFAULT_USER, description)
    }

    /// Submits jobs, and says whether the schedd accepted them.
    ///
    /// `description` is the end of a submit file, with its `queue` line. Unless it says otherwise,
    /// the jobs are held and would run `/bin/true`.
    pub fn try_submit_as(&self, account: &str, description: &str) -> bool {
        let mut child = self
            .as_account(account, "condor_submit")
            .args(["-terse", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        writeln!(
            child.stdin.take().unwrap(),
            "executable = /bin/true\nhold = true\n{description}"
        )
        .unwrap();
        let output = child.wait_with_output().unwrap();
        // The test harness captures `eprint!`, and shows it only if the test fails.
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    }

    /// Submits `count` jobs, and returns once they all run. The pool needs slots.
    ///
    /// Call this before filling the queue: just after a large submit, 25.14 can leave new jobs
    /// unmatched.
    pub fn start_jobs(&self, count: usize) -> RunningJobs {
        let jobs = RunningJobs {
            count,
            starts_file: self.path("work/starts"),
            release_file: self.path("work/release"),
            job_log: self.path("work/running.log"),
        };
        fs::write(&jobs.starts_file, "").unwrap();
        set_mode(&jobs.starts_file, 0o666);

        let script = format!(
            "echo >> {}\nwhile [ ! -e {} ]; do sleep 0.2; done\n",
            jobs.starts_file.display(),
            jobs.release_file.display()
        );
        let description = format!(
            "executable = /bin/sh\n\
             arguments = {}\n\
             log = running.log\n\
             request_memory = 16\n\
             request_disk = 4096\n\
             queue {count}\n",
            self.write("work/wait.sh", &script)
        );
        let submit_file = self.write("work/running", &description);
        self.as_user("condor_submit")
            .arg(submit_file)
            .run()
            .exits(0);

        wait_until("the jobs to run", || jobs.starts() == count);
        jobs
    }

    /// Returns one line for each job in the queue, with the values of `attributes`.
    pub fn jobs(&self, attributes: &[&str]) -> Vec<String> {
        let arguments = [&["-allusers", "-af"], attributes].concat();
        let output = self.condor("condor_q", &arguments).exits(0);
        output.stdout.lines().map(str::to_owned).collect()
    }

    pub fn job_count(&self) -> usize {
        self.jobs(&["ClusterId"]).len()
    }

    /// Counts all jobs, and those that are idle, running and held.
    pub fn counts_by_condor_q(&self) -> [usize; 4] {
        let states = self.jobs(&["JobStatus"]);
        let count = |wanted: &str| states.iter().filter(|state| *state == wanted).count();
        [states.len(), count("1"), count("2"), count("5")]
    }

    /// Returns the same counts from `status`, which must have measured them.
    pub fn counts_by_status(&self) -> [usize; 4] {
        let status = self.tune(&["status", "--json", "--window", "2"]).json();
        ["jobs_queued", "jobs_idle", "jobs_running", "jobs_held"].map(|name| {
            assert_eq!(status["metrics"][name]["quality"], "measured", "{name}");
            metric(&status, name) as usize
        })
    }

    /// Returns the id and the submit time of each job, sorted, to compare a queue before and after
    /// a change.
    pub fn job_ids(&self) -> Vec<String> {
        let mut ids = self.jobs(&["ClusterId", "ProcId", "QDate"]);
        ids.sort();
        ids
    }
}
