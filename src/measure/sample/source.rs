//! The one way in which a part of a sample is read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::context::Context;
use super::{Redactor, Sample};
use crate::os::background::StatefulTask;
use crate::os::host::Fact;
use crate::os::units;

/// What a healthy file system needs at most. After that a sample goes out without the part.
pub const FILE_TIMEOUT: Duration = Duration::from_millis(300);

/// To add one, write a file in `sources` and list it there.
pub trait Source: Default + Send + 'static {
    type Part: Send + 'static;

    /// False if it also works for a schedd on another host.
    const NEEDS_THE_HOST: bool = true;

    /// Runs on a thread of its own, so it may hang. It is not called again until it has returned.
    fn read(&mut self, context: &Context) -> Fact<Self::Part>;

    fn store(part: Fact<Self::Part>, sample: &mut Sample);

    /// Takes the names of users, hosts and files out of what [`Source::store`] stored.
    fn redact(sample: &mut Sample, redactor: &mut Redactor);

    fn deadline(_context: &Context) -> Instant {
        Instant::now() + FILE_TIMEOUT
    }
}

/// A source of any type, with its thread.
pub trait AnySource: Send {
    /// Adds its part to the context's sample, and returns by the source's deadline.
    fn fill(&mut self, context: &mut Arc<Context>);

    fn redact(&self, sample: &mut Sample, redactor: &mut Redactor);
}

pub fn boxed<S: Source>() -> Box<dyn AnySource> {
    Box::new(StatefulTask::<S, Fact<S::Part>>::default())
}

impl<S: Source> AnySource for StatefulTask<S, Fact<S::Part>> {
    fn fill(&mut self, context: &mut Arc<Context>) {
        if S::NEEDS_THE_HOST && context.locator.is_remote() {
            return;
        }
        // One that is late already has had its time.
        let deadline = if self.waited().is_some() {
            Instant::now()
        } else {
            S::deadline(context)
        };
        let shared = context.clone();
        self.start(move |source| source.read(&shared));
        let part = self.collect(deadline).unwrap_or_else(|| {
            let waited = self.waited().unwrap_or_default().as_secs_f64();
            Err(format!(
                "reading it has not finished after {}",
                units::seconds(waited)
            ))
        });
        S::store(part, &mut Arc::make_mut(context).sample);
    }

    fn redact(&self, sample: &mut Sample, redactor: &mut Redactor) {
        S::redact(sample, redactor);
    }
}
