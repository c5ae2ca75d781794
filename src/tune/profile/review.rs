//! A profile as one release would take it, with everything that its user should know.

use std::collections::BTreeMap;
use std::path::Path;

use super::Profile;
use crate::htcondor::durability::Durability;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;
use crate::htcondor::{durability, knob};

const MOVE_WARNING: &str = "WARNING: this says where the job queue is kept. If that is a new \
                            place, a schedd that starts with it finds an empty queue and loses \
                            every job, without an error. Do not just reconfigure. Use \
                            `condor-tune apply --restart`, or move the queue by hand:";
const MOVE_STEPS: [&str; 6] = [
    "1. Create the new folder on a persistent disk, owned by the daemons' account. For the log \
     alone, keep it outside SPOOL.",
    "2. Note `condor_q -allusers -totals`. Stop the schedd with `condor_off -fast -daemon \
     schedd`, and wait until its process is gone. Running jobs reconnect later; local-universe \
     jobs are killed. To move SPOOL, stop every daemon on the host, and first let spooled jobs \
     and job factories finish, since they keep the old path.",
    "3. Copy job_queue.log, or all of SPOOL, with `cp -a`. Run `sync`, and compare with `cmp` or \
     `diff -r`.",
    "4. Only now install this config.",
    "5. Start with `condor_on -daemon schedd`, and compare the totals.",
    "6. Rename the old job_queue.log, so that it can never be started from again.",
];

pub struct Review {
    pub release: Option<Release>,
    /// Knobs and extras, less those that the release does not read.
    pub values: BTreeMap<String, String>,
    /// Against a config that keeps everything.
    pub risk: Risk,
    /// A sentence for each knob that was dropped.
    pub left_out: Vec<String>,
    pub caveats: Vec<String>,
    pub places_the_queue: bool,
    /// Where it puts the queue, if that was not looked at. `risk` then takes it for a disk.
    pub unseen_place: Option<String>,
}

impl Profile {
    /// Without a release nothing is left out. `on_this_host` allows a look at where its paths lead.
    pub fn review(&self, release: Option<Release>, on_this_host: bool) -> Review {
        let (mut values, mut left_out, mut caveats) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (name, value) in self.knobs.iter().chain(&self.extra) {
            let knob = knob::find(knob::base_name(name));
            if let Some((release, why)) =
                release.and_then(|release| Some((release, knob?.absence(release)?)))
            {
                left_out.push(format!(
                    "{name} is left out, since HTCondor {release} does not read it: {why}."
                ));
                continue;
            }
            if let Some(last) = knob
                .and_then(|knob| knob.last)
                .filter(|_| release.is_none())
            {
                caveats.push(format!("{name}: releases after {last} ignore it."));
            }
            if knob.is_none() {
                caveats.push(format!(
                    "{name} is not in the catalogue, so it is written as given and not checked, \
                     except by `apply`."
                ));
            }
            caveats.extend(
                knob.and_then(|knob| knob.caveat.as_ref())
                    .map(|caveat| format!("{name}: {caveat}")),
            );
            values.insert(name.clone(), value.clone());
        }
        let all = |base: &'static str| {
            values
                .iter()
                .filter(move |(name, _)| knob::base_name(name) == base)
                .map(|(_, value)| value)
        };
        let stays_on = |base| all(base).all(|value| value != "false");
        let queue = all(&knob::JOB_QUEUE_LOG)
            .chain(all(&knob::SPOOL))
            .find(|path| path.starts_with('/'));
        let risk = Durability::default().risk_of(Durability {
            queue_on_disk: !(on_this_host
                && queue.is_some_and(|path| durability::is_in_memory(Path::new(path)))),
            syncs: stays_on(&knob::CONDOR_FSYNC),
            syncs_job_logs: stays_on(&knob::ENABLE_USERLOG_FSYNC),
            syncs_event_log: stays_on(&knob::EVENT_LOG_FSYNC),
        });
        let places_the_queue = values.keys().any(|name| knob::places_the_queue(name));
        let unseen_place = queue.filter(|_| !on_this_host).cloned();
        Review {
            release,
            values,
            risk,
            left_out,
            caveats,
            places_the_queue,
            unseen_place,
        }
    }
}

impl Review {
    /// For a caller that knows the place without looking.
    pub fn note_the_place(&mut self, is_in_memory: bool) {
        self.unseen_place = None;
        self.risk = if is_in_memory { Risk::Queue } else { self.risk };
    }

    /// Paragraphs, the gravest first.
    pub fn warnings(&self) -> Vec<String> {
        let moving = [MOVE_WARNING]
            .into_iter()
            .chain(MOVE_STEPS)
            .filter(|_| self.places_the_queue)
            .map(str::to_owned);
        let risk =
            (self.risk > Risk::None).then(|| format!("Risk {}: {}", self.risk, self.risk.loss()));
        let unseen = self.unseen_place.iter().map(|path| {
            format!("The risk is `queue` if {path} is in memory, which was not looked at.")
        });
        moving
            .chain(risk)
            .chain(unseen)
            .chain(self.left_out.iter().chain(&self.caveats).cloned())
            .collect()
    }
}

/// `NAME = value`, for a value that [`super::check_value`] has passed.
pub fn config_line(name: &str, value: &str) -> String {
    format!("{name} = {value}").trim_end().to_owned()
}
