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
    config_read: Option<[Option<f64>; 4]>,
}

impl Asker {
    pub fn ask(&mut self, tools: &Tools, landmarks: &Landmarks, names: &[String]) -> Result<Answer> {
        let address = self.address.take().map_or_else(|| landmarks.address(), Ok)?;
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        // At first these come before the counters, so that their cost falls outside any window.
        let mut values =
            self.config_read.is_none().then(|| tools.running_values(&address, &names, PATIENCE)).transpose()?;
        let counters = tools.counters(&address, PATIENCE)?;
        let handled = |handler: &str| counters.handlers.get(handler).map(|timed| timed.count);
        let config_read = [
            Some(counters.started),
            counters.reconfigured,
            handled("Command_DC_RECONFIG_FULL"),
            handled("Signal_handle_dc_sighup"),
        ];
        if values.is_none() && self.config_read != Some(config_read) {
            values = Some(tools.running_values(&address, &names, PATIENCE)?);
        }
        (self.address, self.config_read) = (Some(address), Some(config_read));
        Ok(Answer { counters, values })
    }
}
