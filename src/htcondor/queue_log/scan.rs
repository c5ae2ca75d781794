//! What a stop or a move would mean for the jobs in a queue log.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::os::files;
use crate::os::host::path_aliases::Place;
use crate::os::units::MIB;

/// A cluster, and a job of it or -1 for the cluster's own ad.
type Key = (u64, i64);

#[derive(Default)]
struct Ad {
    universe: Option<u8>,
    status: Option<u8>,
    /// The attributes that name the folder.
    holding: Vec<String>,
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

/// When the queue in this log was created, which no compaction changes.
pub fn birth(log: &Path) -> Option<String> {
    let mut first = String::new();
    BufReader::new(files::open_plain(log).ok()?.take(200))
        .read_line(&mut first)
        .ok()?;
    Some(
        first
            .strip_prefix("107 ")?
            .split_whitespace()
            .nth(2)?
            .to_owned(),
    )
}

impl Scan {
    pub fn of_file(log: &Path, folder: Option<&Place>) -> io::Result<Self> {
        Self::of(BufReader::new(files::open_plain(log)?), folder)
    }

    fn of(mut log: impl BufRead, folder: Option<&Place>) -> io::Result<Self> {
        let (mut ads, mut line) = (HashMap::new(), Vec::new());
        let mut scan = Self::default();
        while log.by_ref().take(MIB).read_until(b'\n', &mut line)? > 0 {
            let text = String::from_utf8_lossy(&line);
            if let Some(number) = text.strip_prefix("103 0.0 NextClusterNum ") {
                scan.next_cluster = number.trim_end().parse().unwrap_or(scan.next_cluster);
            }
            take(&mut ads, text.trim_end(), folder);
            if !line.ends_with(b"\n") {
                log.skip_until(b'\n')?;
            }
            line.clear();
        }
        for ((cluster, job), ad) in &ads {
            scan.holders
                .extend((!ad.holding.is_empty()).then_some(cluster));
            let inherited = |field: fn(&Ad) -> Option<u8>| {
                field(ad).or_else(|| field(ads.get(&(*cluster, -1))?))
            };
            scan.last_cluster = scan.last_cluster.max(*cluster);
            scan.jobs += usize::from(*job >= 0);
            match (inherited(|ad| ad.universe), inherited(|ad| ad.status)) {
                _ if *job < 0 => {}
                (Some(12), Some(1 | 2)) => scan.local += 1,
                (Some(7), Some(1 | 2)) => scan.scheduler += 1,
                (_, Some(2)) => drop(scan.running.insert(format!("{cluster}.{job}"))),
                _ => {}
            }
        }
        Ok(scan)
    }
}

fn take(ads: &mut HashMap<Key, Ad>, line: &str, folder: Option<&Place>) -> Option<()> {
    let mut fields = line.splitn(4, ' ');
    let (operation, (cluster, job)) = (fields.next()?, fields.next()?.split_once('.')?);
    let key = (
        cluster.parse().ok().filter(|cluster| *cluster > 0)?,
        job.parse().ok()?,
    );
    match operation {
        "101" => drop(ads.insert(key, Ad::default())),
        "102" => drop(ads.remove(&key)),
        "103" | "104" => {
            let (ad, attribute, value) = (
                ads.get_mut(&key)?,
                fields.next()?,
                fields.next().unwrap_or(""),
            );
            ad.holding.retain(|held| held != attribute);
            ad.holding.extend(
                folder
                    .filter(|folder| folder.is_named_in(value))
                    .map(|_| attribute.to_owned()),
            );
            match attribute {
                "JobUniverse" => ad.universe = value.parse().ok(),
                "JobStatus" => ad.status = value.parse().ok(),
                _ => {}
            }
        }
        _ => {}
    }
    Some(())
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
