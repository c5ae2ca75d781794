//! The DAGMans that run as children of the schedd, by their own logs.

use std::{collections::HashMap, ffi::OsStr, io, path::PathBuf};

use procfs::process::Process;

use super::{Dag, DagProgress};
use crate::{
    host::{accounts, process::Identity},
    sys::{self, tail::Tail},
    units::MIB,
};

const MOST_DAGS: usize = 200;
/// A DAG whose start lies further back than this has no start-up delay to show.
const BACKLOG: u64 = MIB;

#[derive(Default)]
pub struct Watcher {
    /// `None` for a child that is something else, such as a shadow.
    children: HashMap<i32, Option<Followed>>,
}

struct Followed {
    job: Option<String>,
    owner: Option<String>,
    log: Option<PathBuf>,
    tail: Tail,
    looked: f64,
    /// Second of the day.
    started: Option<u32>,
    startup_delay: Option<f64>,
}

impl Watcher {
    /// This hangs on a dead mount.
    pub fn look(&mut self, schedd: Identity) -> Vec<Dag> {
        let mut known = std::mem::take(&mut self.children);
        for pid in schedd.children() {
            let child = known.remove(&pid).or_else(|| match Identity::of(pid)?.name()?.as_str() {
                // Forked, and not yet what it will be.
                "condor_schedd" => None,
                name => Some((name == "condor_dagman").then(|| Followed::new(pid))),
            });
            self.children.extend(child.map(|child| (pid, child)));
        }
        let mut followed: Vec<_> =
            self.children.iter_mut().filter_map(|(pid, child)| Some((*pid, child.as_mut()?))).collect();
        followed.sort_by_key(|(pid, _)| *pid);
        let dags = followed.into_iter().take(MOST_DAGS).map(|(pid, dag)| Dag {
            pid,
            progress: dag.read(pid).map_err(|error| format!("cannot read its log: {error}")),
            job: dag.job.clone(),
            owner: dag.owner.clone(),
        });
        dags.collect()
    }
}

impl Followed {
    fn new(pid: i32) -> Self {
        let process = Process::new(pid).ok();
        let environment = process.as_ref().and_then(|process| process.environ().ok()).unwrap_or_default();
        let variable = |name| environment.get(OsStr::new(name));
        Self {
            job: variable("CONDOR_ID").map(|id| id.to_string_lossy().into_owned()),
            owner: process.as_ref().and_then(|process| Some(accounts::name_of(process.status().ok()?.ruid))),
            log: process.and_then(|process| Some(process.cwd().ok()?.join(variable("_CONDOR_DAGMAN_LOG")?))),
            tail: Tail::default(),
            looked: 0.0,
            started: None,
            startup_delay: None,
        }
    }

    fn read(&mut self, pid: i32) -> io::Result<DagProgress> {
        let unread = self.tail.open(self.log.as_ref().ok_or_else(|| io::Error::other("needs root"))?, BACKLOG)?;
        let (now, is_backlog) = (sys::now(), unread.is_backlog);
        let (banner, mut submits) = (format!("** PID = {pid} "), 0);
        unread.lines(|line| {
            if format!("{line} ").contains(&banner) {
                (self.started, self.startup_delay) = (second_of_day(line), None);
            } else if line.contains("assigned HTCondor ID") {
                submits += 1;
                let delay =
                    self.started.zip(second_of_day(line)).map(|(start, first)| (first + 86_400 - start) % 86_400);
                self.startup_delay = self.startup_delay.or(delay.map(f64::from));
            }
        })?;
        let seconds = now - std::mem::replace(&mut self.looked, now);
        let (seconds, submits) = if is_backlog { (0.0, 0) } else { (seconds, submits) };
        Ok(DagProgress { startup_delay: self.startup_delay, seconds, submits })
    }
}

/// From a line that starts `12/25/26 12:48:09`.
fn second_of_day(line: &str) -> Option<u32> {
    let time: jiff::civil::Time = line.split(' ').nth(1)?.parse().ok()?;
    u32::try_from(time.duration_since(jiff::civil::Time::midnight()).as_secs()).ok()
}
