//! The lines of the queue log. This is the only file that knows their format.

/// The job number of a cluster's own ad, which the cluster's jobs inherit from.
pub const CLUSTER_AD: i32 = -1;

/// Names one ad in the queue: a job, or with [`CLUSTER_AD`] a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId {
    pub cluster: u32,
    pub job: i32,
}

impl JobId {
    /// `None` for the ads of users, of job sets and of the queue itself.
    fn parse(key: &str) -> Option<Self> {
        let (cluster, job) = key.split_once('.')?;
        let id = Self {
            cluster: cluster.parse().ok()?,
            job: job.parse().ok()?,
        };
        (id.cluster > 0 && id.job >= CLUSTER_AD).then_some(id)
    }

    pub fn is_cluster(self) -> bool {
        self.job == CLUSTER_AD
    }

    /// The ad that this job inherits from.
    pub fn cluster_ad(self) -> Self {
        Self {
            job: CLUSTER_AD,
            ..self
        }
    }
}

/// One line of the queue log.
#[derive(Debug, PartialEq)]
pub enum Record<'a> {
    NewAd(JobId),
    DestroyAd(JobId),
    SetAttribute {
        id: JobId,
        name: &'a str,
        value: &'a str,
    },
    DeleteAttribute {
        id: JobId,
        name: &'a str,
    },
    BeginTransaction,
    EndTransaction,
    /// The number that the next submit will get.
    NextCluster(u64),
    /// The first line of every log. No compaction changes the time at which the queue was created.
    Header {
        created: Option<&'a str>,
    },
}

impl<'a> Record<'a> {
    /// `None` for a damaged line, and for one about an ad that is neither a job nor a cluster.
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(4, ' ');
        let record = match fields.next()? {
            "101" => Self::NewAd(JobId::parse(fields.next()?)?),
            "102" => Self::DestroyAd(JobId::parse(fields.next()?)?),
            "103" => {
                let key = fields.next()?;
                let name = fields.next()?;
                let value = fields.next().unwrap_or("");
                if key == "0.0" && name == "NextClusterNum" {
                    return value.parse().ok().map(Self::NextCluster);
                }
                Self::SetAttribute {
                    id: JobId::parse(key)?,
                    name,
                    value,
                }
            }
            "104" => Self::DeleteAttribute {
                id: JobId::parse(fields.next()?)?,
                name: fields.next()?,
            },
            "105" => Self::BeginTransaction,
            "106" => Self::EndTransaction,
            "107" => Self::Header {
                created: line.split_whitespace().nth(3),
            },
            _ => return None,
        };
        Some(record)
    }
}

/// The values of the attribute `JobStatus`.
#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
pub enum JobStatus {
    Idle = 1,
    Running,
    Removed,
    Completed,
    Held,
    TransferringOutput,
    Suspended,
}

impl JobStatus {
    pub fn parse(value: &str) -> Option<Self> {
        Self::from_repr(value.parse().ok()?)
    }
}

/// The values of the attribute `JobUniverse` that the schedd treats in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Universe {
    Scheduler,
    Parallel,
    Local,
    Other,
}

impl Universe {
    pub fn parse(value: &str) -> Option<Self> {
        Some(match value.parse::<u8>().ok()? {
            7 => Self::Scheduler,
            11 => Self::Parallel,
            12 => Self::Local,
            _ => Self::Other,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_keeps_its_spaces() {
        let expected = Record::SetAttribute {
            id: JobId {
                cluster: 12,
                job: CLUSTER_AD,
            },
            name: "Args",
            value: "\"a  b\"",
        };
        assert_eq!(Record::parse("103 012.-1 Args \"a  b\""), Some(expected));
    }

    #[test]
    fn other_ads_and_damaged_lines_are_passed_over() {
        for line in [
            "",
            "101",
            "101 0.5 Owner",
            "101 3.-2 ClusterPvt",
            "103 1.x A 1",
            "9 1.0",
        ] {
            assert_eq!(Record::parse(line), None, "{line}");
        }
    }
}
