//! Looking up the names of user ids with a short timeout. The directory server may be the very
//! thing that the schedd hangs on.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::host::accounts;

const LOOKUP_TIMEOUT: Duration = Duration::from_millis(100);

/// A cache of user names, which all sources share.
#[derive(Default)]
pub struct UserNames(Mutex<Lookups>);

/// The names that are known, and the one lookup that may be running.
#[derive(Default)]
struct Lookups {
    names: HashMap<u32, String>,
    task: BackgroundTask<(u32, String)>,
}

impl UserNames {
    /// Returns the user's name, or a text such as "uid 1000" while the name is not known.
    pub fn name_of(&self, uid: u32) -> String {
        let mut lookups = os::lock(&self.0);
        lookups.collect(Instant::now());

        let is_lookup_running = lookups.task.pending_for().is_some();
        if !lookups.names.contains_key(&uid) && !is_lookup_running {
            lookups.task.start(move || (uid, accounts::name_of(uid)));
            lookups.collect(Instant::now() + LOOKUP_TIMEOUT);
        }

        match lookups.names.get(&uid) {
            Some(name) => name.clone(),
            None => format!("uid {uid}"),
        }
    }
}

impl Lookups {
    /// Caches the result of the running lookup, if it arrives by `deadline`.
    fn collect(&mut self, deadline: Instant) {
        if let Some((uid, name)) = self.task.collect(deadline) {
            self.names.insert(uid, name);
        }
    }
}
