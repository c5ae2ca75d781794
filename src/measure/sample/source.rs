//! The [`Source`] trait, through which every part of a sample is read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Sample;
use super::context::Context;
use super::placeholders::Placeholders;
use crate::os::background::StatefulTask;
use crate::os::host::Fact;
use crate::os::units;

/// The longest that a read takes on a healthy filesystem. It is a source's default timeout.
pub const FILE_TIMEOUT: Duration = Duration::from_millis(300);

/// A source reads one part of each [`Sample`], stores that part, and knows how to redact it.
///
/// # How a source is run
///
/// The sampler makes the source once, with `Default`. The source's fields keep their values from
/// one sample to the next, so they are the place for a log's offset or a counter's last total.
///
/// For each sample, the sampler goes through the list in `sources::all`. It starts
/// [`read`](Self::read) on a new thread, waits until the [`deadline`](Self::deadline), and passes
/// the result to [`store`](Self::store). Only then does it go on to the next source.
///
/// If `read` misses the deadline, `store` gets an error that says so, and `read` goes on. Later
/// samples neither wait for it nor start a second one. Its result goes into the first sample after
/// it returns. If `read` panics, the source is made anew.
///
/// # How to add a source
///
/// 1. Write a file in `sources/` like the example below.
/// 2. In `sources/mod.rs`, declare the module and add the source to `all`, after the sources whose
///    parts it reads.
/// 3. Add a field to [`Sample`], and give it a value in `Sample::unavailable`. Older recordings and
///    samples of a remote schedd get that value, so it must mean "unknown" and never "zero".
/// 4. If the part has a type of its own, derive `Clone`, `Debug`, `PartialEq`, `Serialize` and
///    `Deserialize` for it, and export it from `sample/mod.rs`.
///
/// The part is then in every sample and recording. To show it, derive a figure from it in
/// `measure::metrics`. A source stores only raw numbers, and leaves rates and judgements to others.
///
/// # Example
///
/// This source fills a new field `pub oom_score: Fact<u32>`.
///
/// ```ignore
/// use crate::measure::sample::Sample;
/// use crate::measure::sample::context::Context;
/// use crate::measure::sample::placeholders::{Placeholders, redact_reason};
/// use crate::measure::sample::source::Source;
/// use crate::os::host::Fact;
///
/// #[derive(Default)]
/// pub struct OomScoreSource;
///
/// impl Source for OomScoreSource {
///     type Part = u32;
///
///     fn read(&mut self, context: &Context) -> Fact<u32> {
///         let schedd = context.schedd.clone()?;
///         let text = std::fs::read_to_string(schedd.proc_file("oom_score"))
///             .map_err(|error| format!("cannot read the OOM score: {error}"))?;
///         let score = text.trim().parse();
///         score.map_err(|_| "the OOM score is not a number".to_owned())
///     }
///
///     fn store(score: Fact<u32>, sample: &mut Sample) {
///         sample.oom_score = score;
///     }
///
///     fn redact(sample: &mut Sample, _: &mut Placeholders) {
///         redact_reason(&mut sample.oom_score);
///     }
/// }
/// ```
pub trait Source: Default + Send + 'static {
    /// What one call of [`read`](Self::read) finds.
    type Part: Send + 'static;

    /// Whether the source works only on the schedd's own host. If so, it is skipped for a remote
    /// schedd, and its fields say that they can be seen only on that host.
    const LOCAL_ONLY: bool = true;

    /// Reads the part, or returns a short phrase that tells the admin why it is unavailable.
    ///
    /// It may block, even for ever on a dead mount. `context.sample` has the parts of the sources
    /// that come earlier in the list, and `context.previous` has the whole previous sample. It runs
    /// for every sample, so work that is expensive must limit its own rate.
    fn read(&mut self, context: &Context) -> Fact<Self::Part>;

    /// Puts the part, or the reason why there is none, into the source's fields of the sample.
    ///
    /// It runs on the sampler's thread, so it must not block.
    fn store(part: Fact<Self::Part>, sample: &mut Sample);

    /// Replaces the names of users, hosts and files in the fields that [`store`](Self::store)
    /// fills, for `record --redact`.
    ///
    /// The reason in a [`Fact`] can quote a path too, so pass each `Fact` to `redact_reason`. The
    /// sample may come from an older recording.
    fn redact(sample: &mut Sample, placeholders: &mut Placeholders);

    /// Says until when the sampler waits for a [`read`](Self::read) that starts now.
    ///
    /// The sources run one after another, so a longer wait can delay the whole sample.
    fn deadline(_context: &Context) -> Instant {
        Instant::now() + FILE_TIMEOUT
    }
}

/// A [`Source`] of any type together with its thread, so that all sources fit into one list.
pub trait AnySource: Send {
    /// Adds the source's part to the context's sample, and returns by the source's deadline.
    fn fill(&mut self, context: &mut Arc<Context>);

    /// Calls [`Source::redact`].
    fn redact(&self, sample: &mut Sample, placeholders: &mut Placeholders);
}

/// Makes a source of type `S`, ready for the list in `sources::all`.
pub fn boxed<S: Source>() -> Box<dyn AnySource> {
    Box::new(StatefulTask::<S, Fact<S::Part>>::default())
}

impl<S: Source> AnySource for StatefulTask<S, Fact<S::Part>> {
    fn fill(&mut self, context: &mut Arc<Context>) {
        if S::LOCAL_ONLY && context.locator.is_remote() {
            return;
        }

        // A read that missed its deadline in an earlier sample is not waited for again.
        let is_overdue = self.pending_for().is_some();
        let deadline = if is_overdue {
            Instant::now()
        } else {
            S::deadline(context)
        };

        let shared_context = context.clone();
        self.start(move |source| source.read(&shared_context));
        let part = self
            .collect(deadline)
            .unwrap_or_else(|| Err(timeout_reason(self.pending_for())));

        // This copies the context only while an overdue read still holds it.
        S::store(part, &mut Arc::make_mut(context).sample);
    }

    fn redact(&self, sample: &mut Sample, placeholders: &mut Placeholders) {
        S::redact(sample, placeholders);
    }
}

fn timeout_reason(waited: Option<Duration>) -> String {
    let waited = units::seconds(waited.unwrap_or_default().as_secs_f64());
    format!("the measurement has not finished after {waited}")
}
