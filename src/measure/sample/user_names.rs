//! Names for user ids. The directory server may be the very thing that the schedd hangs on, so we
//! never wait long.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::os;
use crate::os::background::BackgroundTask;
use crate::os::host::accounts;

const LOOKUP_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct UserNames(Mutex<Lookups>);

#[derive(Default)]
struct Lookups {
    known: HashMap<u32, String>,
    pending: BackgroundTask<(u32, String)>,
}

impl UserNames {
    pub fn of(&self, uid: u32) -> String {
        let Lookups { known, pending } = &mut *os::lock(&self.0);
        known.extend(pending.collect(Instant::now()));
        if !known.contains_key(&uid) && pending.waited().is_none() {
            pending.start(move || (uid, accounts::name_of(uid)));
            known.extend(pending.collect(Instant::now() + LOOKUP_TIMEOUT));
        }
        known
            .get(&uid)
            .cloned()
            .unwrap_or_else(|| format!("uid {uid}"))
    }
}
