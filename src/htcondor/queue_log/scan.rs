//! Summing up a whole queue log, to tell what a stop or a move would mean for its jobs.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::htcondor::queue_log::record::{JobId, JobStatus, LogRecord, Universe};
use crate::os::files;
use crate::os::host::path_aliases::PathAliases;
use crate::os::units::MIB;

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: u64 = MIB;

/// What a scan keeps of the ad of a job or a cluster.
#[derive(Default)]
struct ScannedAd {
    universe: Option<Universe>,
    status: Option<JobStatus>,
    /// The attributes whose values name the directory that was asked about.
    attributes_naming_dir: Vec<String>,
}

impl ScannedAd {
    /// Sets an attribute. An empty `value` takes the attribute away.
    fn set(&mut self, name: &str, value: &str, dir: Option<&PathAliases>) {
        self.attributes_naming_dir.retain(|listed| listed != name);
        if dir.is_some_and(|dir| dir.is_named_in(value)) {
            self.attributes_naming_dir.push(name.to_owned());
        }

        match name {
            "JobUniverse" => self.universe = Universe::parse(value),
            "JobStatus" => self.status = JobStatus::parse(value),
            _ => {}
        }
    }
}

/// A summary of the jobs in a queue log.
#[derive(Debug, Default, PartialEq)]
pub struct QueueScan {
    pub jobs: usize,
    /// The highest cluster in the queue.
    pub last_cluster: u64,
    /// The cluster that the next submit gets. Of two copies of one queue, the newer has the higher.
    pub next_cluster: u64,
    /// The jobs that run on execute hosts, as `CLUSTER.PROC`.
    pub running: BTreeSet<String>,
    /// The number of local-universe jobs that run or are about to. Idle ones count, since the log
    /// learns of a start some seconds late.
    pub local: usize,
    /// The same number for scheduler-universe jobs.
    pub scheduler: usize,
    /// The clusters with an attribute that names the directory that was asked about.
    pub clusters_naming_dir: BTreeSet<u64>,
}

impl QueueScan {
    /// Reads a whole queue log. If `dir` is given, it also finds the clusters that name that
    /// directory.
    pub fn of_file(log: &Path, dir: Option<&PathAliases>) -> io::Result<Self> {
        Self::of(BufReader::new(files::open_regular(log)?), dir)
    }

    fn of(mut log: impl BufRead, dir: Option<&PathAliases>) -> io::Result<Self> {
        let mut scan = Self::default();
        let mut ads = HashMap::new();

        let mut line = Vec::new();
        while log
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?
            > 0
        {
            match LogRecord::parse(String::from_utf8_lossy(&line).trim_end()) {
                Some(LogRecord::NextCluster(number)) => scan.next_cluster = number,
                Some(record) => update_ads(&mut ads, &record, dir),
                None => {}
            }
            if !line.ends_with(b"\n") {
                log.skip_until(b'\n')?;
            }
            line.clear();
        }

        for (id, ad) in &ads {
            scan.add(*id, ad, ads.get(&id.cluster_ad()));
        }
        Ok(scan)
    }

    /// Adds one ad to the summary. A job inherits from `cluster_ad` what it does not set itself.
    fn add(&mut self, id: JobId, ad: &ScannedAd, cluster_ad: Option<&ScannedAd>) {
        self.last_cluster = self.last_cluster.max(id.cluster.into());
        if !ad.attributes_naming_dir.is_empty() {
            self.clusters_naming_dir.insert(id.cluster.into());
        }
        if id.is_cluster() {
            return;
        }

        self.jobs += 1;
        let universe = ad.universe.or_else(|| cluster_ad?.universe);
        let status = ad.status.or_else(|| cluster_ad?.status);
        let may_be_running = matches!(status, Some(JobStatus::Idle | JobStatus::Running));
        if may_be_running && universe == Some(Universe::Local) {
            self.local += 1;
        } else if may_be_running && universe == Some(Universe::Scheduler) {
            self.scheduler += 1;
        } else if status == Some(JobStatus::Running) {
            self.running.insert(format!("{}.{}", id.cluster, id.job));
        }
    }
}

fn update_ads(ads: &mut HashMap<JobId, ScannedAd>, record: &LogRecord, dir: Option<&PathAliases>) {
    match *record {
        LogRecord::NewAd(id) => {
            ads.insert(id, ScannedAd::default());
        }
        LogRecord::DestroyAd(id) => {
            ads.remove(&id);
        }
        LogRecord::SetAttribute { id, name, value } => {
            if let Some(ad) = ads.get_mut(&id) {
                ad.set(name, value, dir);
            }
        }
        LogRecord::DeleteAttribute { id, name } => {
            if let Some(ad) = ads.get_mut(&id) {
                ad.set(name, "", dir);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_live_ads_that_still_name_the_directory_are_listed() {
        let log = "101 01.-1 Job\n\
                   103 01.-1 JobUniverse 7\n\
                   101 1.0 Job\n\
                   103 1.0 JobStatus 2\n\
                   103 1.0 Iwd \"/spool2\"\n\
                   101 02.-1 Job\n\
                   103 02.-1 JobMaterializeDigestFile \"//spool//2/digest\"\n\
                   101 3.0 Job\n\
                   103 3.0 Iwd \"/spool/3\"\n\
                   102 3.0\n\
                   101 4.0 Job\n\
                   103 4.0 Iwd \"/spool/4\"\n\
                   103 4.0 Iwd \"/var/spool\"\n\
                   103 4.0 JobStatus 2\n";
        let spool = PathAliases::of(Path::new("/spool"));

        let expected = QueueScan {
            jobs: 2,
            last_cluster: 4,
            running: ["4.0".to_owned()].into(),
            scheduler: 1,
            clusters_naming_dir: [2].into(),
            ..QueueScan::default()
        };
        assert_eq!(
            QueueScan::of(log.as_bytes(), Some(&spool)).unwrap(),
            expected
        );
    }
}
