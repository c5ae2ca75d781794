//! The kinds of work that throwaway schedds are timed on, read from `assets/workloads.toml`.

use std::fmt::Write;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize, Serializer};

use super::Mix;

/// One kind of work. The top of `assets/workloads.toml` describes each field.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    pub name: String,
    about: String,
    pub ends: End,
    #[serde(default = "one")]
    pub turns: usize,
    #[serde(default = "one")]
    pub submits: usize,
    jobs: Option<usize>,
    #[serde(default)]
    pub queriers: usize,
    commands: String,
}

fn one() -> usize {
    1
}

/// What stops the clock.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    Accepted,
    JobsExit,
    DagExit,
}

impl Workload {
    /// Returns every workload, the quickest first.
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct File {
            workload: Vec<Workload>,
        }
        static FILE: LazyLock<File> = LazyLock::new(|| {
            toml::from_str(include_str!("../../../assets/workloads.toml"))
                .expect("the tests parse the built-in workloads")
        });
        &FILE.workload
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|workload| workload.name == name)
    }

    /// Returns the workload of single submits, which every config can run.
    pub fn simplest() -> &'static Self {
        &Self::all()[0]
    }

    /// Whether a round takes about a second. One that waits for jobs or for DAGMan takes ten.
    pub fn is_quick(&self) -> bool {
        self.ends == End::Accepted
    }

    /// Returns the number of jobs in one submit.
    pub fn jobs(&self, mix: &Mix) -> usize {
        self.jobs.unwrap_or(mix.cluster_jobs)
    }

    /// Says what is timed, as in "a submit of one job".
    pub fn describe(&self, mix: &Mix) -> String {
        self.about.replace("{jobs}", &self.jobs(mix).to_string())
    }

    /// Writes the submit file, with logs and ads like those of `mix`.
    pub fn submit_file(&self, mix: &Mix) -> String {
        let mut text = self.commands.clone();
        text.push_str("transfer_executable = false\nnotification = never\n");
        if mix.has_a_log_for_each_job {
            text.push_str("log = job.$(Cluster).$(Process).log\n");
        } else {
            text.push_str("log = job.log\n");
        }
        if mix.extra_ad_bytes() > 0 {
            let _ = writeln!(text, "+Padding = \"{}\"", "x".repeat(mix.extra_ad_bytes()));
        }
        let _ = writeln!(text, "queue {}", self.jobs(mix));
        text
    }
}

/// In JSON a workload is its name.
impl Serialize for Workload {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::htcondor::knob;

    #[test]
    fn the_catalogue_names_only_workloads_that_exist() {
        let useful = knob::all().iter().filter_map(|knob| knob.useful.as_ref());
        for name in useful.flat_map(|useful| &useful.workloads) {
            assert!(Workload::find(name).is_some(), "{name}");
        }
    }

    #[test]
    fn a_submit_file_follows_the_mix() {
        let mix = Mix {
            cluster_jobs: 37,
            ad_bytes: 50_000,
            has_a_log_for_each_job: true,
            ..Mix::default()
        };
        let cluster = Workload::find("cluster").unwrap();
        let text = cluster.submit_file(&mix);
        assert!(text.ends_with("queue 37\n"));
        assert!(text.contains("$(Process).log"));
        assert!((46_000..50_000).contains(&text.len()));

        assert_eq!(cluster.describe(&mix), "a submit of 37 jobs");
        assert!(
            Workload::simplest()
                .submit_file(&mix)
                .ends_with("queue 1\n")
        );
    }
}
