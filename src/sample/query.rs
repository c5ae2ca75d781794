//! One question to the schedd.

use std::time::Duration;

use anyhow::Result;

use crate::{
    condor::{Address, Counters, Tools, Values},
    site::Landmarks,
};

/// Each query that we give up on leaves a connection in a frozen schedd's backlog, so we seldom do.
const PATIENCE: Duration = Duration::from_secs(55);

pub struct Answer {
    pub counters: Counters,
    /// Only if the schedd has read its config since the last answer.
    pub values: Option<Values>,
}

#[derive(Default)]
pub struct Asker {
    /// Kept for when the file that holds it is on a mount that hangs.
    address: Option<Address>,
    previous: Option<Counters>,
}

impl Asker {
    pub fn ask(&mut self, tools: &Tools, landmarks: &Landmarks, names: &[String]) -> Result<Answer> {
        let address = self.address.take().map_or_else(|| landmarks.address(), Ok)?;
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        // At first these come before the counters, so that their cost falls outside any window.
        let mut values =
            self.previous.is_none().then(|| tools.running_values(&address, &names, PATIENCE)).transpose()?;
        let counters = tools.counters(&address, PATIENCE)?;
        if values.is_none() && self.previous.as_ref().is_none_or(|previous| has_read_config_since(&counters, previous))
        {
            values = Some(tools.running_values(&address, &names, PATIENCE)?);
        }
        (self.address, self.previous) = (Some(address), Some(counters.clone()));
        Ok(Answer { counters, values })
    }
}

fn has_read_config_since(now: &Counters, then: &Counters) -> bool {
    let ran_since = |handler: &str| now.handlers.get(handler) != then.handlers.get(handler);
    !now.continues(then) || ran_since("Command_DC_RECONFIG_FULL") || ran_since("Signal_handle_dc_sighup")
}
