//! Turning what the profiler has observed into the waits of a sample.

use std::collections::BTreeMap;

use super::Wait;
use super::files::{FileClassifier, UserNameLookup};
use super::observed::{Observed, SlowClient};
use super::tally::TimeSpent;
use crate::measure::sample::{Cause, Class};
use crate::os::host::call::Call;
use crate::os::host::peers::Peer;

/// Only this many of the longest waits keep their path and PID, which keeps a sample small.
pub const MAX_DETAILED_WAITS: usize = 12;

/// Turns the time that the profiler has added up into waits with their seconds, the longest first.
pub fn classify(
    spent: &TimeSpent,
    files: &mut FileClassifier,
    user_name: UserNameLookup,
) -> Vec<(Wait, f64)> {
    let mut waits: BTreeMap<Wait, f64> = BTreeMap::new();
    let mut closes = Vec::new();
    for (observed, &seconds) in spent {
        if let Observed::Close(clues) = observed {
            closes.push((clues, seconds));
        } else {
            let wait = describe(observed, seconds, files, user_name);
            *waits.entry(wait).or_default() += seconds;
        }
    }

    // The closes come last, because the other calls tell which mounts are slow.
    for (clues, seconds) in closes {
        for (wait, share) in files.classify_close(clues) {
            *waits.entry(wait).or_default() += seconds * share;
        }
    }

    longest_first(merge_short_waits(waits))
}

/// Describes an activity on which the schedd has spent `seconds`.
fn describe(
    observed: &Observed,
    seconds: f64,
    files: &mut FileClassifier,
    user_name: UserNameLookup,
) -> Wait {
    match observed {
        Observed::Plain(cause, call) => Wait::caused_by(*cause, class_of(*cause), *call),
        Observed::File(call) => files.classify(call, seconds),
        Observed::SlowPeer(call, client) => describe_client(*call, client, files, user_name),
        Observed::BlockedBy(activity, blocker) => {
            let mut wait = describe(activity, seconds, files, user_name);
            wait.peer = Some(blocker.program.clone());
            wait.pid = Some(blocker.process.pid);
            wait.owner = Some(user_name(blocker.uid));
            wait
        }
        // `classify` handles closes itself, since one close can be shared among several files.
        Observed::Close(_) => Wait::new(Class::Other, Call::Close),
    }
}

/// Returns the class of an activity that involves no file.
fn class_of(cause: Cause) -> Class {
    match cause {
        Cause::Idle => Class::Idle,
        Cause::CpuOther => Class::Cpu,
        Cause::Clients | Cause::RoundTrips | Cause::NameLookups => Class::Network,
        _ => Class::Other,
    }
}

fn describe_client(
    call: Call,
    client: &SlowClient,
    files: &mut FileClassifier,
    user_name: UserNameLookup,
) -> Wait {
    let mut wait = Wait::caused_by(Cause::Clients, Class::Network, call);
    match &client.peer {
        Peer::NameService(server) => {
            wait.cause = Some(Cause::NameLookups);
            wait.peer = Some(server.clone());
        }
        Peer::Remote(address) => wait.peer = Some(address.ip().to_string()),
        Peer::Local { uid, process } => {
            wait.owner = Some(user_name(*uid));
            wait.peer = client.program.clone();
            wait.pid = process.map(|process| process.pid);
        }
    }

    if let Some(path) = &client.waits_for {
        files.set_file(&mut wait, path);
    }
    wait
}

/// Removes the details of all but the longest waits, and adds up those that are then equal.
fn merge_short_waits(waits: BTreeMap<Wait, f64>) -> BTreeMap<Wait, f64> {
    let mut merged = BTreeMap::new();
    for (rank, (mut wait, seconds)) in longest_first(waits).into_iter().enumerate() {
        if rank >= MAX_DETAILED_WAITS {
            wait.remove_details();
        }
        *merged.entry(wait).or_default() += seconds;
    }
    merged
}

fn longest_first(waits: BTreeMap<Wait, f64>) -> Vec<(Wait, f64)> {
    let mut waits: Vec<(Wait, f64)> = waits.into_iter().collect();
    waits.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    waits
}
