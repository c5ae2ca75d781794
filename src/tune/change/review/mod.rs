//! Reviewing a change that someone else will install, such as a commit in a config repository.
//!
//! A review has only two sets of files to go by. It tells what `apply` would of the same change.

mod differences;
mod rules;

use anyhow::Result;
pub use rules::RULES;

use super::other_daemons::{OtherDaemons, scope_of};
use super::{BeforeAfter, planner};
use crate::diagnose::finding::{Change, Finding};
use crate::htcondor::config::{Config, ConfigScope, KnobValues};
use crate::htcondor::durability::{Durability, IfUnknown};
use crate::htcondor::knob::{KnobName, Risk, TakesEffect};
use crate::htcondor::{durability, knob};

/// The knobs outside the catalogue that a daemon reads only when it starts.
const READ_AT_THE_START: [&str; 13] = [
    "BIND_ALL_INTERFACES",
    "CONDOR_IDS",
    "ENABLE_IPV4",
    "ENABLE_IPV6",
    "MAX_TRACKING_GID",
    "MIN_TRACKING_GID",
    "NETWORK_HOSTNAME",
    "NETWORK_INTERFACE",
    "PIPE_BUFFER_MAX",
    "PREFER_IPV4",
    "PROCD_ADDRESS",
    "SCHEDD_ARGS",
    "SOCKET_LISTEN_BACKLOG",
];
const SYNC_KNOBS: [KnobName; 4] = [
    knob::CONDOR_FSYNC,
    knob::ENABLE_USERLOG_FSYNC,
    knob::EVENT_LOG,
    knob::EVENT_LOG_FSYNC,
];

/// What differs between two configs, and what that puts at stake.
pub struct Review<'a> {
    /// The values that differ. One that cannot be worked out is given as it is written.
    pub changes: Vec<Change>,
    /// The highest risk for any schedd of the config, or for its shadows.
    pub risk: Risk,
    /// `None` if no value changes.
    pub takes_effect: Option<TakesEffect>,
    pub caveats: Vec<String>,
    /// That of the schedd that the configs were read for.
    pub durability: BeforeAfter<Durability>,
    configs: BeforeAfter<&'a Config>,
    values: BeforeAfter<KnobValues>,
}

impl<'a> Review<'a> {
    pub fn of(configs: BeforeAfter<&'a Config>) -> Result<Self> {
        let changes = differences::between(configs)?;
        let names =
            || knob::names().chain(knob::ALSO_IN_SNAPSHOTS.iter().map(|name| name.as_str()));
        let values = BeforeAfter {
            before: KnobValues::best_guess(configs.before, names())?,
            after: KnobValues::best_guess(configs.after, names())?,
        };

        let mut review = Self {
            risk: Risk::None,
            takes_effect: changes.iter().map(takes_effect).max(),
            caveats: changes.iter().filter_map(planner::caveat).collect(),
            durability: BeforeAfter::default(),
            changes,
            configs,
            values,
        };
        review.durability = review.durability_of(&review.values);
        review.risk = review.highest_risk()?;
        Ok(review)
    }

    /// Applies the rules for a change. `accepted` is the highest risk that is no finding.
    pub fn findings(&self, accepted: Risk) -> Result<Vec<Finding>> {
        rules::apply(self, accepted)
    }

    /// Works out the durability on both sides. A changed value that is not known counts as whatever
    /// makes the risk higher.
    fn durability_of(&self, values: &BeforeAfter<KnobValues>) -> BeforeAfter<Durability> {
        let if_unknown_after = if self.first_change_of(&SYNC_KNOBS).is_some() {
            IfUnknown::AssumeUnsynced
        } else {
            IfUnknown::AssumeSynced
        };
        let of = |values: &KnobValues, if_unknown| {
            if !self.configs.after.is_offline() {
                return Durability::of(values, if_unknown);
            }
            let log = values.queue_log();
            Durability {
                queue_on_disk: !log.is_some_and(|log| durability::is_always_in_memory(&log)),
                ..Durability::from_knobs_alone(values, if_unknown)
            }
        };
        BeforeAfter {
            before: of(&values.before, IfUnknown::AssumeSynced),
            after: of(&values.after, if_unknown_after),
        }
    }

    fn highest_risk(&self) -> Result<Risk> {
        let risk_for = |scope: &ConfigScope| {
            let durability = self.durability_of(&self.other_daemons().values_for(scope)?);
            anyhow::Ok(durability.before.risk_of(durability.after))
        };

        let mut risk = self.durability.before.risk_of(self.durability.after);
        // Shadows do not write the queue log, so they can lose only events.
        risk = risk.max(risk_for(&scope_of("SHADOW"))?.min(Risk::Events));
        for schedd in self.schedds() {
            risk = risk.max(risk_for(&schedd)?);
        }
        Ok(risk)
    }

    /// Lists the schedds that exist before the change. A new one has nothing to lose.
    fn schedds(&self) -> Vec<ConfigScope> {
        let before = self.configs.before;
        let mut local_names = before.local_names();
        local_names.extend(
            before
                .scope
                .local_name
                .as_deref()
                .map(str::to_ascii_uppercase),
        );

        let mut schedds = vec![ConfigScope::schedd(None)];
        schedds.extend(local_names.into_iter().map(Some).map(ConfigScope::schedd));
        schedds
    }

    fn other_daemons(&self) -> OtherDaemons<'a> {
        OtherDaemons {
            configs: self.configs,
            new_managed_file: &[],
        }
    }

    /// Finds the first change of one of `knobs`, with any prefix.
    fn first_change_of(&self, knobs: &[KnobName]) -> Option<&Change> {
        self.changes
            .iter()
            .find(|change| knob::is_one_of(knob::base_name(&change.knob), knobs))
    }
}

fn takes_effect(change: &Change) -> TakesEffect {
    let name = knob::base_name(&change.knob);
    match knob::find(name) {
        Some(knob) => knob.takes_effect,
        None if READ_AT_THE_START.contains(&name) => TakesEffect::Restart,
        None => TakesEffect::Reconfig,
    }
}
