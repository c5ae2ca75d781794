//! The part of a query that runs HTCondor's tools. It has a thread of its own, because a tool can
//! wait a long time for the schedd.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::htcondor::handler::Handler;
use crate::htcondor::knob::KnobName;
use crate::htcondor::site::ScheddLocator;
use crate::htcondor::{Address, Counters, ExpandedValues, Tools, knob};

/// A schedd that takes longer than this to send its counters counts as unresponsive.
pub const MAX_COUNTERS_TIME: Duration = Duration::from_millis(1500);
/// A schedd that takes longer than this for one batch of knobs counts as unresponsive.
const MAX_BATCH_TIME: Duration = Duration::from_secs(10);
/// The time after which a tool is killed. It is long, because each abandoned request leaves a
/// connection in the backlog of a frozen schedd.
const TOOL_TIMEOUT: Duration = Duration::from_secs(55);
/// About how long one query spends on knobs. Each knob is a separate request, so a slow schedd is
/// asked for the rest in later queries.
const TIME_FOR_KNOBS: Duration = Duration::from_secs(1);
const MIN_BATCH_SIZE: usize = 4;

/// The knobs that are requested first, because figures depend on them.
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

/// What the query's thread reports while it works.
pub enum QueryEvent {
    /// The schedd was sent a request.
    Requested(PendingRequest),
    Counters(Box<Counters>),
    /// The running values of one batch of knobs.
    Values(ExpandedValues),
    /// The query has ended, and the runner is handed back for the next one.
    Finished(Box<QueryRunner>, Result<()>),
}

/// A request that the schedd has not answered yet.
pub struct PendingRequest {
    pub sent: Instant,
    /// How long the answer may take before the schedd counts as unresponsive.
    pub allowed: Duration,
}

impl PendingRequest {
    pub fn sent_now(allowed: Duration) -> Self {
        Self {
            sent: Instant::now(),
            allowed,
        }
    }
}

/// Queries the schedd for its counters and, after each start or reconfig, for its knobs' values.
#[derive(Default)]
pub struct QueryRunner {
    /// The schedd's address, if the last query succeeded. It is kept because the address file may
    /// be on a mount that hangs.
    address: Option<Address>,
    previous_counters: Option<Counters>,
    /// The knobs whose values the schedd has not given since it last read its config.
    pending_knobs: Vec<String>,
    batch_size: usize,
}

impl QueryRunner {
    /// Tells whether the last query succeeded, but had no time for some of the knobs.
    pub fn has_pending_knobs(&self) -> bool {
        self.address.is_some() && !self.pending_knobs.is_empty()
    }

    /// Runs one query, and sends each answer to `events` as it arrives.
    pub fn run(
        &mut self,
        tools: &Tools,
        locator: &ScheddLocator,
        knob_names: &[&str],
        events: &Sender<QueryEvent>,
    ) -> Result<()> {
        // The address is put back only at the end, so after an error it is looked up again.
        let address = match self.address.take() {
            Some(address) => address,
            None => locator.address()?,
        };

        let counters = request_counters(tools, &address, events)?;
        let previous = self.previous_counters.as_ref();
        if previous.is_none_or(|previous| has_read_config_between(previous, &counters)) {
            self.mark_all_pending(knob_names);
        }
        self.previous_counters = Some(counters);

        if !self.pending_knobs.is_empty() {
            self.request_knobs(tools, &address, events)?;
        }

        self.address = Some(address);
        Ok(())
    }

    fn mark_all_pending(&mut self, knob_names: &[&str]) {
        self.pending_knobs = knob_names.iter().copied().map(str::to_owned).collect();
        // `false` sorts first.
        self.pending_knobs
            .sort_by_key(|name| !knob::is_one_of(name, &FIRST_KNOBS));
        self.batch_size = FIRST_KNOBS.len();
    }

    /// Requests batches of the pending knobs for about [`TIME_FOR_KNOBS`].
    fn request_knobs(
        &mut self,
        tools: &Tools,
        address: &Address,
        events: &Sender<QueryEvent>,
    ) -> Result<()> {
        let started = Instant::now();
        while !self.pending_knobs.is_empty() && started.elapsed() < TIME_FOR_KNOBS {
            self.request_batch(tools, address, events)?;
        }

        // The counters are requested once more, so that the cost of the knobs falls outside any
        // window. They are not remembered, so the next query still notices a reconfig in between.
        if self.pending_knobs.is_empty() {
            request_counters(tools, address, events)?;
        }
        Ok(())
    }

    /// Requests one batch of knobs, and sizes the next batch to take about [`TIME_FOR_KNOBS`].
    fn request_batch(
        &mut self,
        tools: &Tools,
        address: &Address,
        events: &Sender<QueryEvent>,
    ) -> Result<()> {
        let size = self.batch_size.min(self.pending_knobs.len());
        let batch: Vec<&str> = self.pending_knobs[..size]
            .iter()
            .map(String::as_str)
            .collect();

        let request = PendingRequest::sent_now(MAX_BATCH_TIME);
        let started = request.sent;
        let _ = events.send(QueryEvent::Requested(request));
        let values = tools.running_values(address, &batch, TOOL_TIMEOUT)?;
        let _ = events.send(QueryEvent::Values(values));

        let affordable = size as f64 * TIME_FOR_KNOBS.div_duration_f64(started.elapsed());
        self.batch_size = (affordable as usize).max(MIN_BATCH_SIZE);
        self.pending_knobs.drain(..size);
        Ok(())
    }
}

fn request_counters(
    tools: &Tools,
    address: &Address,
    events: &Sender<QueryEvent>,
) -> Result<Counters> {
    let request = PendingRequest::sent_now(MAX_COUNTERS_TIME);
    let _ = events.send(QueryEvent::Requested(request));
    let counters = tools.counters(address, TOOL_TIMEOUT)?;
    let _ = events.send(QueryEvent::Counters(Box::new(counters.clone())));
    Ok(counters)
}

/// Tells whether the schedd had a restart or a reconfig between two sets of counters.
fn has_read_config_between(before: &Counters, after: &Counters) -> bool {
    let has_run = |handler: Handler| {
        let name = handler.name();
        after.handlers.get(name) != before.handlers.get(name)
    };
    let has_restarted = !after.continues(before);
    has_restarted || has_run(Handler::Reconfig) || has_run(Handler::Sighup)
}
