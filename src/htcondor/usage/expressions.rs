//! The knobs of an access point whose values are ClassAd expressions.

use super::Usage;
use crate::htcondor::config::Config;
use crate::htcondor::knob::{ValueKind, ValueType};

const PLAIN_NAMES: [&str; 18] = [
    "APPEND_RANK",
    "APPEND_RANK_VANILLA",
    "APPEND_REQUIREMENTS",
    "APPEND_REQ_VANILLA",
    "CURB_MATCHMAKING",
    "DEFAULT_RANK",
    "DEFAULT_RANK_VANILLA",
    "GRIDMANAGER_SELECTION_EXPR",
    "MAX_TRANSFER_INPUT_MB",
    "MAX_TRANSFER_OUTPUT_MB",
    "SCHEDD_PREEMPTION_RANK",
    "SCHEDD_PREEMPTION_REQUIREMENTS",
    "SCHEDD_SLOT_WEIGHT",
    "START_LOCAL_UNIVERSE",
    "START_SCHEDULER_UNIVERSE",
    "START_VANILLA_UNIVERSE",
    "SYSTEM_ON_VACATE_COOL_DOWN",
    "TRANSFER_QUEUE_USER_EXPR",
];
/// Every name that starts so is an expression.
const PREFIXES: [&str; 2] = ["SCHEDD_COLLECT_STATS_BY_", "SCHEDD_COLLECT_STATS_FOR_"];
/// Each of these is a policy, and `NAME_NAMES` lists further ones. A policy may have a reason and a
/// subcode.
const POLICIES: [&str; 5] = [
    "SUBMIT_REQUIREMENT",
    "SYSTEM_PERIODIC_HOLD",
    "SYSTEM_PERIODIC_RELEASE",
    "SYSTEM_PERIODIC_REMOVE",
    "SYSTEM_PERIODIC_VACATE",
];
/// The knobs that these lists name are put into ads.
const LISTS_OF_ATTRIBUTES: [&str; 3] = ["SCHEDD_ATTRS", "SUBMIT_ATTRS", "SUBMIT_EXPRS"];

/// Finds the usage of `name`, which is in upper case, if it is an expression or a part of a policy.
pub fn usage(name: &str, config: &Config) -> Option<Usage> {
    if let Some(policy) = name.strip_suffix("_IS_WARNING")
        && is_a_policy(policy, config)
    {
        let value_type = ValueType {
            kind: ValueKind::Bool,
            min: None,
            max: None,
        };
        return Some(Usage::Typed {
            value_type,
            stops_the_schedd: true,
        });
    }

    let policy = name
        .strip_suffix("_REASON")
        .or(name.strip_suffix("_SUBCODE"))
        .unwrap_or(name);
    let is_an_expression = PLAIN_NAMES.contains(&name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || is_a_policy(policy, config)
        || is_an_attribute(name, config);
    is_an_expression.then_some(Usage::Expression)
}

/// Says whether `name` is one of [`POLICIES`], or a further policy that is listed. One that is not
/// listed may be a site's own macro, and hold just a part of an expression.
fn is_a_policy(name: &str, config: &Config) -> bool {
    POLICIES.iter().any(|policy| {
        let Some(rest) = name.strip_prefix(policy) else {
            return false;
        };
        match rest.strip_prefix('_') {
            Some(tag) => config.lists(&format!("{policy}_NAMES"), tag),
            None => rest.is_empty(),
        }
    })
}

fn is_an_attribute(name: &str, config: &Config) -> bool {
    LISTS_OF_ATTRIBUTES
        .iter()
        .any(|list| config.lists(list, name))
}
