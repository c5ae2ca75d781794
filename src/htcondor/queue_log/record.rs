//! The lines of the queue log. This is the only file that knows their format.

/// The job number of a cluster's own ad, which the cluster's jobs inherit from.
pub const CLUSTER_AD: i32 = -1;

// The number that each kind of line starts with.
const NEW_AD: &str = "101";
const DESTROY_AD: &str = "102";
const SET_ATTRIBUTE: &str = "103";
const DELETE_ATTRIBUTE: &str = "104";
const BEGIN_TRANSACTION: &str = "105";
const END_TRANSACTION: &str = "106";
const HEADER: &str = "107";

/// The key of the ad that describes the queue itself.
const QUEUE_AD: &str = "0.0";

/// The id of one ad in the queue: a job, or with [`CLUSTER_AD`] a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId {
    pub cluster: u32,
    /// The job's number in its cluster, which HTCondor calls its proc id.
    pub job: i32,
}

impl JobId {
    /// Parses the key of an ad. It returns `None` for the ads of users, of job sets and of the
    /// queue itself.
    fn parse(key: &str) -> Option<Self> {
        let (cluster, job) = key.split_once('.')?;
        let id = Self {
            cluster: cluster.parse().ok()?,
            job: job.parse().ok()?,
        };
        let is_job_or_cluster = id.cluster > 0 && id.job >= CLUSTER_AD;
        is_job_or_cluster.then_some(id)
    }

    pub fn is_cluster(self) -> bool {
        self.job == CLUSTER_AD
    }

    /// Returns the id of the ad that this job inherits from.
    pub fn cluster_ad(self) -> Self {
        Self {
            job: CLUSTER_AD,
            ..self
        }
    }
}

/// One line of the queue log.
#[derive(Debug, PartialEq)]
pub enum LogRecord<'a> {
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
    /// An attribute of the record that the schedd keeps for a user. If the attribute was deleted,
    /// the value is empty.
    UserAttribute {
        user: u32,
        name: &'a str,
        value: &'a str,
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

impl<'a> LogRecord<'a> {
    /// Parses one line. It returns `None` for a damaged line, and for one about an ad that is not a
    /// job, a cluster or a user.
    pub fn parse(line: &'a str) -> Option<Self> {
        // The fields are the kind of line, the ad's key, an attribute, and a value that may hold
        // spaces.
        let mut fields = line.splitn(4, ' ');
        let record = match fields.next()? {
            NEW_AD => Self::NewAd(JobId::parse(fields.next()?)?),
            DESTROY_AD => Self::DestroyAd(JobId::parse(fields.next()?)?),
            SET_ATTRIBUTE => {
                let key = fields.next()?;
                let name = fields.next()?;
                let value = fields.next().unwrap_or("");
                if key == QUEUE_AD && name == "NextClusterNum" {
                    return value.parse().ok().map(Self::NextCluster);
                }
                match JobId::parse(key) {
                    Some(id) => Self::SetAttribute { id, name, value },
                    None => Self::of_user(key, name, value)?,
                }
            }
            DELETE_ATTRIBUTE => {
                let key = fields.next()?;
                let name = fields.next()?;
                match JobId::parse(key) {
                    Some(id) => Self::DeleteAttribute { id, name },
                    None => Self::of_user(key, name, "")?,
                }
            }
            BEGIN_TRANSACTION => Self::BeginTransaction,
            END_TRANSACTION => Self::EndTransaction,
            // A header looks like `107 2 CreationTimestamp 1798286026`.
            HEADER => Self::Header {
                created: line.split_whitespace().nth(3),
            },
            _ => return None,
        };
        Some(record)
    }

    /// Makes the record for a user's attribute. Users' keys are `0.1`, `0.2` and so on.
    fn of_user(key: &str, name: &'a str, value: &'a str) -> Option<Self> {
        let user = key.strip_prefix("0.")?.parse().ok()?;
        (user > 0).then_some(Self::UserAttribute { user, name, value })
    }
}

/// The values of the attribute `JobStatus`.
#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
pub enum JobStatus {
    Idle = 1,
    Running = 2,
    Removed = 3,
    Completed = 4,
    Held = 5,
    TransferringOutput = 6,
    Suspended = 7,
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
    Grid,
    Other,
}

impl Universe {
    pub fn parse(value: &str) -> Option<Self> {
        const SCHEDULER: u8 = 7;
        const GRID: u8 = 9;
        const PARALLEL: u8 = 11;
        const LOCAL: u8 = 12;

        Some(match value.parse().ok()? {
            SCHEDULER => Self::Scheduler,
            PARALLEL => Self::Parallel,
            LOCAL => Self::Local,
            GRID => Self::Grid,
            _ => Self::Other,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_keeps_its_spaces() {
        let expected = LogRecord::SetAttribute {
            id: JobId {
                cluster: 12,
                job: CLUSTER_AD,
            },
            name: "Args",
            value: "\"a  b\"",
        };
        assert_eq!(LogRecord::parse("103 012.-1 Args \"a  b\""), Some(expected));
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
            assert_eq!(LogRecord::parse(line), None, "{line}");
        }
    }
}
