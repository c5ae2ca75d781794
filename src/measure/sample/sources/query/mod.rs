//! The schedd's own counters and running values. Asking starts a tool, so it happens less often
//! than sampling.

mod runner;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use runner::{Asker, Message, SLOW_ANSWER};

use crate::htcondor::Counters;
use crate::htcondor::site::Stopped;
use crate::measure::sample::context::Context;
use crate::measure::sample::source::{FILE_TIMEOUT, Source};
use crate::measure::sample::{Pace, Redactor, Sample, State};
use crate::os::host::{Fact, syscall};
use crate::os::units;
use crate::{htcondor, os};

/// While /proc shows what the schedd does, it is asked at every fourth sample, or this often if
/// that is sooner.
const MAX_QUERY_INTERVAL: Duration = Duration::from_secs(12);
/// Seconds for which counters may be carried forward while the schedd sleeps.
const LONGEST_QUIET: f64 = 45.0;
/// Its idle timers take less than this, and serving any client takes more.
const QUIET_NANOSECONDS: u64 = 1_000_000;
/// Seconds. After such a stall we want to know whether the schedd still answers.
const SUSPICIOUS_STALL: f64 = 1.0;

pub struct Answer {
    state: State,
    trouble: Option<String>,
    counters: Option<Counters>,
}

#[derive(Default)]
pub struct Query {
    /// At most one is under way.
    exchange: Option<Exchange>,
    asker: Asker,
    exchanges: usize,
    last_asked: Option<Instant>,
    state: State,
    trouble: Option<String>,
    /// The last answer, with the schedd's CPU time then.
    answered: Option<(Counters, Option<u64>)>,
}

struct Exchange {
    messages: Receiver<Message>,
    /// When the schedd got the question that is open, and how long it may take.
    asked: Instant,
    allowed: Duration,
}

impl Source for Query {
    type Part = Answer;
    const NEEDS_THE_HOST: bool = false;

    fn read(&mut self, context: &Context) -> Fact<Answer> {
        let mut counters = self.listen(context, Instant::now());
        let is_due =
            self.asker.has_more_to_ask() || context.answer_by.is_some() && self.is_due(context);
        if self.exchange.is_none() && is_due {
            self.last_asked = Some(Instant::now());
            match self.carry_forward(context) {
                Some(carried) => counters = Some(carried),
                None => self.ask(context),
            }
        }
        if let Some(deadline) = context.answer_by {
            counters = self.listen(context, deadline).or(counters);
        }
        if let Some(exchange) = &self.exchange {
            let waited = exchange.asked.elapsed();
            if waited >= exchange.allowed || self.answered.is_none() {
                self.state = State::Unresponsive;
                self.trouble = Some(format!(
                    "the schedd has not answered for {}",
                    units::age(waited.as_secs_f64())
                ));
            }
        }
        Ok(Answer {
            state: self.state,
            trouble: self.trouble.clone(),
            counters,
        })
    }

    fn store(answer: Fact<Answer>, sample: &mut Sample) {
        let silence = |reason| Answer {
            state: State::Unresponsive,
            trouble: Some(reason),
            counters: None,
        };
        let answer = answer.unwrap_or_else(silence);
        sample.state = answer.state;
        sample.trouble = answer.trouble;
        sample.counters = answer.counters;
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        if sample.trouble.is_some() {
            sample.trouble = Some("the schedd gave no answer".to_owned());
        }
        if let Some(counters) = &mut sample.counters {
            redactor.counters(counters);
        }
    }

    /// It keeps to `answer_by` itself. The margin is for a host that is slow to run our thread.
    fn deadline(context: &Context) -> Instant {
        context.answer_by.unwrap_or_else(Instant::now) + 4 * FILE_TIMEOUT
    }
}

impl Query {
    fn is_due(&self, context: &Context) -> bool {
        let seems_fine = match (&context.schedd, &context.previous.waits) {
            (Ok(schedd), Ok(waits)) => {
                !schedd.is_stopped()
                    && waits
                        .stall
                        .as_ref()
                        .is_none_or(|stall| stall.seconds < SUSPICIOUS_STALL)
            }
            _ => false,
        };
        if !seems_fine
            || context.wants_answer
            || context.pace == Pace::Brief
            || self.state != State::Ok
        {
            return true;
        }
        // Samples are never exactly on the beat.
        let period = (4 * context.interval)
            .min(MAX_QUERY_INTERVAL)
            .saturating_sub(context.interval / 2);
        self.exchanges < 2
            || self
                .last_asked
                .is_none_or(|asked| asked.elapsed() >= period)
    }

    /// A schedd that sits in its main wait and has used no CPU has nothing new to say.
    fn carry_forward(&self, context: &Context) -> Option<Counters> {
        let must_ask = context.wants_answer || self.asker.has_more_to_ask();
        if context.pace == Pace::Brief || must_ask || self.state != State::Ok {
            return None;
        }
        let schedd = *context.schedd.as_ref().ok()?;
        let (counters, cpu_then) = self.answered.as_ref()?;
        let is_quiet = schedd.cpu_nanoseconds()?.checked_sub((*cpu_then)?)? < QUIET_NANOSECONDS
            && syscall::is_idle(schedd)
            && os::now() - counters.time < LONGEST_QUIET;
        is_quiet.then(|| Counters {
            time: os::now(),
            carried: true,
            ..counters.clone()
        })
    }

    fn ask(&mut self, context: &Context) {
        let (sender, messages) = mpsc::channel();
        let mut asker = std::mem::take(&mut self.asker);
        let tools = context.tools.clone();
        let locator = context.locator.clone();
        let knob_values = context.knob_values.clone();
        let spawned = thread::Builder::new().spawn(move || {
            let names: Vec<&str> = knob_values
                .knobs
                .iter()
                .map(|setting| setting.name.as_str())
                .collect();
            let outcome = asker.ask(&tools, &locator, &names, &sender);
            let _ = sender.send(Message::Done(Box::new(asker), outcome));
        });
        match spawned {
            Ok(_) => {
                self.exchange = Some(Exchange {
                    messages,
                    asked: Instant::now(),
                    allowed: SLOW_ANSWER,
                })
            }
            Err(error) => self.fail(&error.into(), context),
        }
        self.exchanges += 1;
    }

    /// The newest counters that arrive by `deadline`.
    fn listen(&mut self, context: &Context, deadline: Instant) -> Option<Counters> {
        let mut newest = None;
        while let Some(exchange) = &mut self.exchange {
            match exchange
                .messages
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            {
                Ok(Message::Asking(asked, allowed)) => {
                    exchange.asked = asked;
                    exchange.allowed = allowed;
                }
                Ok(Message::Counters(counters)) => {
                    self.note_answer(&counters, context);
                    newest = Some(*counters);
                }
                Ok(Message::Values(values)) => os::lock(&context.running).extend(values),
                Ok(Message::Done(asker, outcome)) => {
                    self.asker = *asker;
                    self.exchange = None;
                    if let Err(error) = outcome {
                        self.fail(&error, context);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => self.exchange = None,
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        newest
    }

    fn note_answer(&mut self, counters: &Counters, context: &Context) {
        // CPU time read long after the answer could hide work done in between.
        let is_fresh = os::now() - counters.time < 0.2;
        let cpu = context
            .schedd
            .iter()
            .find_map(|schedd| schedd.cpu_nanoseconds())
            .filter(|_| is_fresh);
        self.answered = Some((counters.clone(), cpu));
        self.state = State::Ok;
        self.trouble = None;
    }

    fn fail(&mut self, error: &anyhow::Error, context: &Context) {
        let is_alive = context
            .schedd
            .as_ref()
            .is_ok_and(|schedd| schedd.is_alive());
        let is_gone = !is_alive && (error.is::<Stopped>() || htcondor::is_refused(error));
        self.state = if is_gone {
            State::Down
        } else {
            State::Unresponsive
        };
        self.trouble = Some(if is_gone && context.locator.is_remote() {
            "nothing answers at its address: it is stopped, or out of reach".to_owned()
        } else if is_gone && !error.is::<Stopped>() {
            "the schedd is not running: nothing answers at its address".to_owned()
        } else if is_alive && error.is::<Stopped>() {
            "the schedd is starting or stopping, and has no address".to_owned()
        } else {
            format!("{error:#}")
        });
    }
}
