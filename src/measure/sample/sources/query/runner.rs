//! The side of an exchange with the schedd that runs HTCondor's tools.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::htcondor::handler::Handler;
use crate::htcondor::knob::KnobName;
use crate::htcondor::site::ScheddLocator;
use crate::htcondor::{Address, Counters, Tools, Values, knob};

/// A schedd that takes longer is unresponsive.
pub const SLOW_ANSWER: Duration = Duration::from_millis(1500);
/// Each query that we give up on leaves a connection in a frozen schedd's backlog, so we seldom do.
const TOOL_TIMEOUT: Duration = Duration::from_secs(55);
/// Each knob is a question of its own. A slow schedd gets as many as take about this long, and the
/// rest later.
const TIME_FOR_KNOBS: Duration = Duration::from_secs(1);
/// For one batch of knobs, before the schedd counts as unresponsive.
const SLOW_BATCH: Duration = Duration::from_secs(10);
const SMALLEST_BATCH: usize = 4;

/// These are asked for first, since figures depend on them.
const FIRST_KNOBS: [KnobName; 9] = [
    knob::CONDOR_FSYNC,
    knob::ENABLE_USERLOG_FSYNC,
    knob::EVENT_LOG,
    knob::EVENT_LOG_FSYNC,
    knob::USERLOG_FILE_CACHE_MAX,
    knob::USERLOG_FILE_CACHE_CLEAR_INTERVAL,
    knob::SPOOL,
    knob::JOB_QUEUE_LOG,
    knob::SCHEDD_LOG,
];

pub enum Message {
    /// A question was put at this moment, and may take this long.
    Asking(Instant, Duration),
    Counters(Box<Counters>),
    Values(Values),
    Done(Box<Asker>, Result<()>),
}

#[derive(Default)]
pub struct Asker {
    /// Kept for when the file that holds it is on a mount that hangs.
    address: Option<Address>,
    previous: Option<Counters>,
    /// Knobs whose values the schedd has not given since it last read its config.
    unasked: Vec<String>,
    batch_size: usize,
}

impl Asker {
    pub fn has_more_to_ask(&self) -> bool {
        self.address.is_some() && !self.unasked.is_empty()
    }

    pub fn ask(
        &mut self,
        tools: &Tools,
        locator: &ScheddLocator,
        names: &[&str],
        replies: &Sender<Message>,
    ) -> Result<()> {
        let address = self.address.take().map_or_else(|| locator.address(), Ok)?;
        let counters = ask_for_counters(tools, &address, replies)?;
        if self
            .previous
            .as_ref()
            .is_none_or(|previous| has_read_config_since(&counters, previous))
        {
            self.unasked = names.iter().map(|name| (*name).to_owned()).collect();
            self.unasked
                .sort_by_key(|name| !knob::is_one_of(name, &FIRST_KNOBS));
            self.batch_size = FIRST_KNOBS.len();
        }
        self.previous = Some(counters);
        if !self.unasked.is_empty() {
            let started = Instant::now();
            while !self.unasked.is_empty() && started.elapsed() < TIME_FOR_KNOBS {
                self.ask_for_a_batch(tools, &address, replies)?;
            }
            // Once more, so that the cost of those questions falls outside any window. A reconfig
            // in between shows at the next exchange, since these counters are not remembered.
            if self.unasked.is_empty() {
                ask_for_counters(tools, &address, replies)?;
            }
        }
        self.address = Some(address);
        Ok(())
    }

    fn ask_for_a_batch(
        &mut self,
        tools: &Tools,
        address: &Address,
        replies: &Sender<Message>,
    ) -> Result<()> {
        let batch: Vec<&str> = self
            .unasked
            .iter()
            .take(self.batch_size)
            .map(String::as_str)
            .collect();
        let started = Instant::now();
        let _ = replies.send(Message::Asking(started, SLOW_BATCH));
        let _ = replies.send(Message::Values(tools.running_values(
            address,
            &batch,
            TOOL_TIMEOUT,
        )?));
        let asked = batch.len();
        let affordable = asked as f64 * TIME_FOR_KNOBS.div_duration_f64(started.elapsed());
        self.batch_size = (affordable as usize).max(SMALLEST_BATCH);
        self.unasked.drain(..asked);
        Ok(())
    }
}

fn ask_for_counters(
    tools: &Tools,
    address: &Address,
    replies: &Sender<Message>,
) -> Result<Counters> {
    let _ = replies.send(Message::Asking(Instant::now(), SLOW_ANSWER));
    let counters = tools.counters(address, TOOL_TIMEOUT)?;
    let _ = replies.send(Message::Counters(Box::new(counters.clone())));
    Ok(counters)
}

fn has_read_config_since(now: &Counters, then: &Counters) -> bool {
    let ran_since =
        |handler: Handler| now.handlers.get(handler.name()) != then.handlers.get(handler.name());
    !now.continues(then) || ran_since(Handler::Reconfig) || ran_since(Handler::Sighup)
}
