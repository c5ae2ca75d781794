//! Submits, as the schedd's queue log records them.

use std::{collections::HashMap, path::Path, sync::Arc};

/// A transaction larger than this is cut, and counts as several submits.
const MOST_JOBS: usize = 100_000;
const PARALLEL_UNIVERSE: &str = "11";

/// The jobs that one transaction added to one cluster.
#[derive(Debug, Default, PartialEq)]
pub struct Submit {
    pub owner: Option<Arc<str>>,
    /// When the schedd took it.
    pub time: Option<f64>,
    pub is_parallel: bool,
    /// The job log of each event that the schedd then writes, in order.
    pub events: Vec<Arc<str>>,
}

#[derive(Default)]
struct Ad {
    owner: Option<Arc<str>>,
    time: Option<f64>,
    is_parallel: bool,
    folder: Option<String>,
    /// The job's own log, and the log of its DAG.
    logs: [Option<Arc<str>>; 2],
}

/// Takes the log line by line, from any point on.
#[derive(Default)]
pub struct Follower {
    cluster: Option<(u64, Ad)>,
    jobs: Vec<Ad>,
    job_by_number: HashMap<u64, usize>,
}

impl Follower {
    /// Gives a submit once its last record has been seen.
    pub fn take(&mut self, line: &str) -> Option<Submit> {
        let mut fields = line.splitn(4, ' ');
        let operation = fields.next()?;
        if operation == "106" {
            return self.finish();
        }
        let (cluster, job) = fields.next()?.split_once('.')?;
        let cluster: u64 = cluster.parse().ok().filter(|cluster| *cluster > 0)?;
        let job: Option<u64> = if job == "-1" { None } else { Some(job.parse().ok()?) };
        let is_current = self.cluster.as_ref().is_some_and(|(current, _)| *current == cluster);
        match operation {
            "101" => {
                let finished = if is_current && self.jobs.len() < MOST_JOBS { None } else { self.finish() };
                if !is_current {
                    self.cluster = Some((cluster, Ad::default()));
                }
                if let Some(job) = job {
                    self.job_by_number.insert(job, self.jobs.len());
                    self.jobs.push(Ad::default());
                }
                finished
            }
            "103" if is_current => {
                let ad = match job {
                    Some(job) => self.jobs.get_mut(*self.job_by_number.get(&job)?)?,
                    None => &mut self.cluster.as_mut()?.1,
                };
                ad.set(fields.next()?, fields.next()?);
                None
            }
            _ => None,
        }
    }

    /// The cluster is remembered, since a job factory adds to it later.
    fn finish(&mut self) -> Option<Submit> {
        self.job_by_number.clear();
        let jobs = std::mem::take(&mut self.jobs);
        let (_, cluster) = self.cluster.as_ref()?;
        let first = jobs.first()?;
        let events = jobs.iter().flat_map(|job| {
            job.logs.iter().zip(&cluster.logs).filter_map(|(own, shared)| {
                let log = own.as_ref().or(shared.as_ref())?;
                match job.folder.as_ref().or(cluster.folder.as_ref()) {
                    _ if log.is_empty() || &**log == "/dev/null" => None,
                    _ if log.starts_with('/') => Some(log.clone()),
                    folder => Some(Path::new(folder?).join(&**log).to_string_lossy().into()),
                }
            })
        });
        Some(Submit {
            owner: cluster.owner.clone().or_else(|| first.owner.clone()),
            time: first.time.or(cluster.time),
            is_parallel: cluster.is_parallel,
            events: events.collect(),
        })
    }
}

impl Ad {
    fn set(&mut self, attribute: &str, value: &str) {
        // A string as long as no path can be is not worth keeping.
        let text = || {
            Some(value.strip_prefix('"')?.strip_suffix('"').filter(|text| text.len() <= 4096)?.replace("\\\"", "\""))
        };
        match attribute {
            "Owner" => self.owner = text().map(Arc::from),
            "QDate" => self.time = value.parse().ok(),
            "JobUniverse" => self.is_parallel = value == PARALLEL_UNIVERSE,
            "Iwd" => self.folder = text(),
            "UserLog" => self.logs[0] = text().map(Arc::from),
            "DAGManNodesLog" => self.logs[1] = text().map(Arc::from),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_inherit_their_clusters_log_unless_they_name_one() {
        let log = "103 02.-1 UserLog \"/cut/off\"\n105 \n101 03.-1 Job Machine\n101 3.-2 ClusterPvt (empty)\n\
                   101 3.0 Job Machine\n103 03.-1 Iwd \"/home/ann\"\n103 03.-1 Owner \"ann\"\n103 03.-1 QDate 7\n\
                   103 03.-1 UserLog \"a b.log\"\n101 3.1 Job Machine\n103 3.1 UserLog \"/own.log\"\n106 \n\
                   105 \n103 3.0 JobStatus 3\n106 \n105 \n101 04.-1 Job Machine\n101 4.0 Job Machine";
        let mut follower = Follower::default();
        let submits: Vec<Submit> = log.lines().filter_map(|line| follower.take(line)).collect();
        let events = vec!["/home/ann/a b.log".into(), "/own.log".into()];
        assert_eq!(submits, [Submit { owner: Some("ann".into()), time: Some(7.0), is_parallel: false, events }]);
    }
}
