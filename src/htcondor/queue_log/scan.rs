//! What a stop or a move would mean for the jobs in a queue log.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::htcondor::queue_log::record::{JobId, JobStatus, Record, Universe};
use crate::os::files;
use crate::os::host::path_aliases::Place;
use crate::os::units::MIB;

#[derive(Default)]
struct Ad {
    universe: Option<Universe>,
    status: Option<JobStatus>,
    /// The attributes that name the folder.
    holding: Vec<String>,
}

impl Ad {
    /// An empty `value` takes the attribute away.
    fn set(&mut self, name: &str, value: &str, folder: Option<&Place>) {
        self.holding.retain(|held| held != name);
        if folder.is_some_and(|folder| folder.is_named_in(value)) {
            self.holding.push(name.to_owned());
        }
        match name {
            "JobUniverse" => self.universe = Universe::parse(value),
            "JobStatus" => self.status = JobStatus::parse(value),
            _ => {}
        }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Scan {
    pub jobs: usize,
    pub last_cluster: u64,
    /// The number that the next submit gets. Of two copies of one queue, the newer has the higher.
    pub next_cluster: u64,
    /// On execute hosts, as `CLUSTER.JOB`.
    pub running: BTreeSet<String>,
    /// Running or about to, since the log learns of a start some seconds late.
    pub local: usize,
    pub scheduler: usize,
    /// Clusters that name the folder that was asked about.
    pub holders: BTreeSet<u64>,
}

impl Scan {
    pub fn of_file(log: &Path, folder: Option<&Place>) -> io::Result<Self> {
        Self::of(BufReader::new(files::open_plain(log)?), folder)
    }

    fn of(mut log: impl BufRead, folder: Option<&Place>) -> io::Result<Self> {
        let mut scan = Self::default();
        let mut ads: HashMap<JobId, Ad> = HashMap::new();
        let mut line = Vec::new();
        while log.by_ref().take(MIB).read_until(b'\n', &mut line)? > 0 {
            match Record::parse(String::from_utf8_lossy(&line).trim_end()) {
                Some(Record::NextCluster(number)) => scan.next_cluster = number,
                Some(record) => apply(&record, &mut ads, folder),
                None => {}
            }
            if !line.ends_with(b"\n") {
                log.skip_until(b'\n')?;
            }
            line.clear();
        }
        for (id, ad) in &ads {
            scan.count(*id, ad, ads.get(&id.cluster_ad()));
        }
        Ok(scan)
    }

    fn count(&mut self, id: JobId, ad: &Ad, cluster_ad: Option<&Ad>) {
        self.last_cluster = self.last_cluster.max(id.cluster.into());
        if !ad.holding.is_empty() {
            self.holders.insert(id.cluster.into());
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

fn apply(record: &Record, ads: &mut HashMap<JobId, Ad>, folder: Option<&Place>) {
    match *record {
        Record::NewAd(id) => {
            ads.insert(id, Ad::default());
        }
        Record::DestroyAd(id) => {
            ads.remove(&id);
        }
        Record::SetAttribute { id, name, value } => {
            if let Some(ad) = ads.get_mut(&id) {
                ad.set(name, value, folder);
            }
        }
        Record::DeleteAttribute { id, name } => {
            if let Some(ad) = ads.get_mut(&id) {
                ad.set(name, "", folder);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_live_ads_that_still_name_the_folder_hold_it() {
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
        let scan = Scan::of(log.as_bytes(), Some(&Place::of(Path::new("/spool")))).unwrap();
        assert_eq!(
            scan,
            Scan {
                jobs: 2,
                last_cluster: 4,
                running: ["4.0".to_owned()].into(),
                scheduler: 1,
                holders: [2].into(),
                ..Scan::default()
            }
        );
    }
}
