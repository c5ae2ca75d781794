//! What a profile would do on one release, with everything that its user should be warned of.

use std::collections::BTreeMap;
use std::path::Path;

use super::Profile;
use crate::htcondor::debug_flags;
use crate::htcondor::durability::Durability;
use crate::htcondor::knob::{KnobName, Risk};
use crate::htcondor::release::Release;
use crate::htcondor::slow_logs::LocalLogs;
use crate::htcondor::{durability, knob, slow_logs};

/// The warning for a profile that sets where the queue is. `MOVE_STEPS` follow it.
const MOVE_WARNING: &str = "WARNING: this config sets where the job queue is. If that is a new \
                            path, a schedd that starts with this config finds an empty queue and \
                            loses every job, without an error. Do not just run a reconfig. Use \
                            `condor-tune apply --restart`, or move the queue by hand:";
const MOVE_STEPS: [&str; 6] = [
    "1. Create the new directory on a persistent disk, owned by the daemons' account. If only the \
     queue log moves, choose a directory outside SPOOL.",
    "2. Note the output of `condor_q -allusers -totals`. Stop the schedd with `condor_off -fast \
     -daemon schedd`, and wait until its process is gone. Running jobs reconnect later, but \
     local-universe jobs are killed. To move SPOOL, stop every daemon on the host. Before that, \
     let spooled jobs and job factories finish, because they keep the old path.",
    "3. Copy job_queue.log, or all of SPOOL, with `cp -a`. Run `sync`, and compare the copy with \
     the original, using `cmp` or `diff -r`.",
    "4. Only now install this config.",
    "5. Start the schedd with `condor_on -daemon schedd`, and compare the totals with those from \
     step 2.",
    "6. Rename the old job_queue.log, so that no schedd can start from it again.",
];

/// The values that a profile sets on one release, and what they risk.
pub struct ProfileReview {
    pub release: Option<Release>,
    /// The values of both sections, without the knobs that the release does not read.
    pub values: BTreeMap<String, String>,
    /// The risk compared with a config that can lose nothing.
    pub risk: Risk,
    /// A sentence for each knob that is not in `values`.
    pub left_out: Vec<String>,
    /// Sentences about costs other than lost data.
    pub caveats: Vec<String>,
    /// Whether one of the values sets where the queue is.
    pub sets_queue_location: bool,
    /// The path that the profile gives the queue, if its filesystem was not checked. `risk` then
    /// assumes that it is on a disk.
    pub unchecked_queue_path: Option<String>,
}

impl Profile {
    /// Works out what the profile would do on `release`. Without a release, no knob is left out.
    ///
    /// The filesystem of the queue's path is checked only if the profile is for use `on_this_host`.
    pub fn review(&self, release: Option<Release>, on_this_host: bool) -> ProfileReview {
        let mut review = ProfileReview {
            release,
            values: BTreeMap::new(),
            risk: Risk::None,
            left_out: Vec::new(),
            caveats: Vec::new(),
            sets_queue_location: false,
            unchecked_queue_path: None,
        };
        for (name, value) in self.knobs.iter().chain(&self.extra) {
            review.add_value(name, value);
        }

        review.add_caveats_of_local_logs();

        let mut is_queue_in_memory = false;
        if let Some(path) = review.queue_path() {
            if on_this_host {
                is_queue_in_memory = durability::is_in_memory(Path::new(path));
            } else {
                review.unchecked_queue_path = Some(path.to_owned());
            }
        }
        review.risk = Durability::default().risk_of(Durability {
            queue_on_disk: !is_queue_in_memory,
            syncs: !review.turns_off(knob::CONDOR_FSYNC),
            syncs_job_logs: !review.turns_off(knob::ENABLE_USERLOG_FSYNC),
            syncs_event_log: !review.turns_off(knob::EVENT_LOG_FSYNC),
        });
        review
    }
}

impl ProfileReview {
    /// Corrects the risk for a caller that knows the filesystem of the queue's unchecked path.
    pub fn set_queue_in_memory(&mut self, is_in_memory: bool) {
        self.unchecked_queue_path = None;
        if is_in_memory {
            self.risk = Risk::Queue;
        }
    }

    /// Returns the warnings as paragraphs, the most serious first.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.sets_queue_location {
            warnings.push(MOVE_WARNING.to_owned());
            warnings.extend(MOVE_STEPS.map(str::to_owned));
        }
        if self.risk > Risk::None {
            warnings.push(format!("Risk {}: {}", self.risk, self.risk.loss()));
        }
        if let Some(path) = &self.unchecked_queue_path {
            warnings.push(format!(
                "The risk level is `queue` if {path} is in memory (tmpfs), because a reboot then \
                 loses every job. condor-tune has not checked its filesystem."
            ));
        }
        warnings.extend_from_slice(&self.left_out);
        warnings.extend_from_slice(&self.caveats);
        warnings
    }

    /// Adds one value with its caveats, unless the release does not read the knob.
    fn add_value(&mut self, name: &str, value: &str) {
        if let Some(knob) = knob::find(knob::base_name(name)) {
            if let Some(release) = self.release
                && let Some(reason) = knob.why_not_read_by(release)
            {
                self.left_out.push(format!(
                    "{name} is left out, since HTCondor {release} does not read it: {reason}."
                ));
                return;
            }
            if self.release.is_none()
                && let Some(last) = knob.last
            {
                self.caveats
                    .push(format!("{name}: releases after {last} ignore it."));
            }
            // The warning about a list of names is about those that a new value leaves out.
            if let Some(caveat) = &knob.caveat
                && !adds_to_a_list(name, value)
            {
                self.caveats.push(format!("{name}: {caveat}"));
            }
        } else if !slow_logs::is_own_line(knob::base_name(name)) {
            self.caveats.push(format!(
                "{name} is not in the catalogue, so it is written as given and not checked, \
                 except by `apply`."
            ));
        }

        if debug_flags::is_knob(knob::base_name(name))
            && !value.contains('$')
            && let Some(complaint) = debug_flags::complaint(value)
        {
            self.caveats.push(format!("{name}: {complaint}"));
        }
        if knob::sets_queue_location(name) {
            self.sets_queue_location = true;
        }
        self.values.insert(name.to_owned(), value.to_owned());
    }

    /// Adds what the transform for job logs costs and needs, if the values have it.
    fn add_caveats_of_local_logs(&mut self) {
        let Some(dir) = self.values_of(slow_logs::LOCAL_DIR).next() else {
            return;
        };
        let users = self.values_of(slow_logs::LOCAL_USERS).next();
        let local_logs = LocalLogs::from_macros(dir, users.unwrap_or(""));
        self.caveats
            .extend(slow_logs::TRANSFORM_CAVEATS.map(str::to_owned));
        self.caveats.push(format!(
            "Each user needs a private directory, or their jobs are held. `condor-tune apply` \
             creates them. Otherwise run this first: {}",
            local_logs.commands()
        ));
    }

    /// Lists the values of the knob `wanted`, with any prefix or none.
    fn values_of(&self, wanted: &'static str) -> impl Iterator<Item = &str> {
        self.values
            .iter()
            .filter(move |(name, _)| knob::base_name(name) == wanted)
            .map(|(_, value)| value.as_str())
    }

    fn turns_off(&self, flag: KnobName) -> bool {
        self.values_of(flag.as_str()).any(|value| value == "false")
    }

    /// Returns the absolute path that the values give the queue log, or else `SPOOL`.
    fn queue_path(&self) -> Option<&str> {
        self.values_of(knob::JOB_QUEUE_LOG.as_str())
            .chain(self.values_of(knob::SPOOL.as_str()))
            .find(|path| path.starts_with('/'))
    }
}

/// Writes `NAME = value`, for a value that has passed [`super::check_value`].
pub fn config_line(name: &str, value: &str) -> String {
    format!("{name} = {value}").trim_end().to_owned()
}

/// Whether `value` builds on the earlier value of the knob `name`.
pub fn refers_to_itself(name: &str, value: &str) -> bool {
    value.contains(&format!("$({})", knob::base_name(name)))
}

/// Whether `value` adds to the list of rules in the knob `name`, and so keeps the earlier ones.
pub fn adds_to_a_list(name: &str, value: &str) -> bool {
    name.ends_with("_NAMES") && refers_to_itself(name, value)
}
