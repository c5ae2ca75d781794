//! The thread that looks at the schedd many times a second.
//!
//! Its loop runs up to 200 times a second on a host that may be overloaded. Work that can wait
//! until a sample is taken belongs in `classify`.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::blockers::BlockerFinder;
use super::clients::ClientFinder;
use super::observed::{CloseClues, Observed};
use super::tally::{Tally, TallyBuilder};
use crate::measure::sample::{Cause, Pace};
use crate::os;
use crate::os::host;
use crate::os::host::Fact;
use crate::os::host::call::Call;
use crate::os::host::process::Identity;
use crate::os::host::syscall::{Activity, FileCall, Observer};

/// The mean time between two looks in a brief run.
const BRIEF_PAUSE: Duration = Duration::from_millis(5);
/// The mean time between two looks in continuous sampling.
const CONTINUOUS_PAUSE: Duration = Duration::from_millis(50);
const SPARSE_PAUSE: Duration = Duration::from_millis(160);
/// The time between two looks in all but a brief run, once the schedd has been idle for
/// [`LONG_IDLE`].
const IDLE_PAUSE: Duration = Duration::from_millis(250);
const LONG_IDLE: Duration = Duration::from_secs(1);
/// How often the process's state is read. A stopped process still shows the call that it was in, so
/// only its state tells that it is stopped.
const STATE_CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// A longer gap between two looks counts as not observed, unless the schedd was stalled throughout.
/// There is such a gap when condor-tune itself was suspended.
const MAX_GAP: Duration = Duration::from_secs(2);
const ROOT_UID: u32 = 0;

/// A handle to the profiler's thread. The thread ends when this is dropped or the process is gone.
pub struct Profiler {
    process: Identity,
    shared: Arc<Mutex<SharedState>>,
}

/// What the handle and the thread pass to each other.
struct SharedState {
    tally: TallyBuilder,
    pace: Pace,
    queue_log_descriptor: Option<i32>,
}

impl Profiler {
    /// Starts to profile a process. That needs permission to trace it.
    pub fn start(process: Identity, pace: Pace) -> Fact<Self> {
        let Ok(observer) = Observer::new(process) else {
            let refusal = host::missing_privilege_reason("CAP_SYS_PTRACE");
            return Err(format!("{refusal}, to read /proc/PID/syscall"));
        };
        let profiler_thread = ProfilerThread {
            process,
            observer,
            clients: ClientFinder::new(process, pace),
            blockers: BlockerFinder::default(),
            last_file_call: None,
            daemon_uid: None,
            state_checked_at: None,
            is_stopped: false,
        };

        let shared = Arc::new(Mutex::new(SharedState {
            tally: TallyBuilder::default(),
            pace,
            queue_log_descriptor: None,
        }));
        let weak = Arc::downgrade(&shared);
        thread::Builder::new()
            .spawn(move || profiler_thread.run(&weak, pace))
            .map_err(|error| error.to_string())?;
        Ok(Self { process, shared })
    }

    pub fn process(&self) -> Identity {
        self.process
    }

    /// Returns the sum of the looks since the last call, and tells the thread its pace and which
    /// of the schedd's descriptors is now the queue log.
    pub fn take_tally(&self, pace: Pace, queue_log_descriptor: Option<i32>) -> Tally {
        let mut shared = os::lock(&self.shared);
        shared.pace = pace;
        shared.queue_log_descriptor = queue_log_descriptor;
        shared.tally.take()
    }
}

/// The state of the profiler's thread.
struct ProfilerThread {
    process: Identity,
    observer: Observer,
    clients: ClientFinder,
    blockers: BlockerFinder,
    /// The last call on a file that was seen since the schedd was last idle.
    last_file_call: Option<FileCall>,
    /// The schedd's own account, which is the one that it has while it is idle.
    daemon_uid: Option<u32>,
    state_checked_at: Option<Instant>,
    is_stopped: bool,
}

impl ProfilerThread {
    /// Looks at the schedd again and again, until its process or the [`Profiler`] is gone.
    fn run(mut self, shared: &Weak<Mutex<SharedState>>, mut pace: Pace) {
        let mut last_look = Instant::now();
        let mut last_busy = last_look;
        let mut last_read_calls = None;
        let mut queue_log_descriptor = None;
        let mut jitter = 0.0;
        loop {
            // An irrational step makes the pauses uneven, so that the looks do not fall into step
            // with a regular load.
            jitter = (jitter + FRAC_1_SQRT_2) % 1.0;
            let pause = pause_between_looks(pace, last_busy, jitter);
            thread::sleep(pause.saturating_sub(last_look.elapsed()));
            let gap = last_look.elapsed();
            last_look = Instant::now();

            let Some(observed) = self.look(queue_log_descriptor) else {
                return;
            };
            let observed = self.blockers.examine(self.process, observed);

            // Each pass of the main loop reads the schedd's signal pipe. So the count of reads
            // shows a pass even on a schedd that is too busy ever to be seen idle.
            let is_idle = matches!(observed, Observed::Plain(Cause::Idle, _));
            let mut read_calls = None;
            if !is_idle {
                read_calls = self.process.read_calls();
                last_busy = last_look;
            }
            let has_looped = is_idle || read_calls.is_none() || read_calls != last_read_calls;
            last_read_calls = read_calls;

            let was_unobserved = gap > MAX_GAP && has_looped;
            let seconds = if was_unobserved {
                0.0
            } else {
                gap.as_secs_f64()
            };

            let Some(shared) = shared.upgrade() else {
                return;
            };
            let mut shared = os::lock(&shared);
            shared.tally.add(&observed, seconds, has_looped);
            pace = shared.pace;
            queue_log_descriptor = shared.queue_log_descriptor;
        }
    }

    /// Finds out what the schedd is doing now. It returns `None` once the process is gone.
    fn look(&mut self, queue_log_descriptor: Option<i32>) -> Option<Observed> {
        let activity = self.observer.current_activity().ok()?;
        self.check_state_if_due();
        if self.is_stopped {
            return Some(Observed::Plain(Cause::Stopped, Call::Stopped));
        }

        self.clients.note_look();
        let observed = match activity {
            Activity::Running => Observed::Plain(Cause::CpuOther, Call::Cpu),
            Activity::Idle => self.examine_idle(),
            Activity::File(call) => self.examine_file_call(call),
            Activity::Closing => self.examine_close(queue_log_descriptor),
            Activity::Socket {
                call,
                descriptor,
                inode,
            } => self.clients.examine(call, descriptor, inode),
            Activity::Helper { call } => Observed::Plain(Cause::ProcdAndForks, call),
            Activity::Memory { call } => Observed::Plain(Cause::WaitingForMemory, call),
            Activity::Other { call } => Observed::Plain(Cause::Unexplained, call),
        };
        Some(observed)
    }

    /// Checks whether the process is stopped: now and then while it runs, and at every look while
    /// it is stopped.
    fn check_state_if_due(&mut self) {
        let is_due = |checked: Instant| checked.elapsed() >= STATE_CHECK_INTERVAL;
        if self.is_stopped || self.state_checked_at.is_none_or(is_due) {
            self.state_checked_at = Some(Instant::now());
            self.is_stopped = self.process.is_stopped();
        }
    }

    /// Handles an idle schedd, and learns its own account the first time.
    fn examine_idle(&mut self) -> Observed {
        self.last_file_call = None;

        if self.daemon_uid.is_none() {
            let uid = self.observer.effective_user();
            // If the schedd has woken up meanwhile, the account may be that of a job's owner.
            let is_still_idle = matches!(self.observer.current_activity(), Ok(Activity::Idle));
            if is_still_idle {
                self.daemon_uid = uid;
            }
        }
        Observed::Plain(Cause::Idle, Call::Idle)
    }

    /// Handles a call on a file. The call keeps its account only if that is a user's.
    fn examine_file_call(&mut self, mut call: FileCall) -> Observed {
        if call.as_user == Some(ROOT_UID) || call.as_user == self.daemon_uid {
            call.as_user = None;
        }
        self.last_file_call = Some(call.clone());
        Observed::File(call)
    }

    /// Collects the clues to which file the schedd is closing.
    fn examine_close(&self, queue_log_descriptor: Option<i32>) -> Observed {
        Observed::Close(CloseClues {
            kernel_stack: self.observer.kernel_stack(),
            previous_call: self.last_file_call.clone(),
            queue_log_offset: queue_log_descriptor
                .and_then(|descriptor| self.process.file_offset(descriptor)),
        })
    }
}

/// Returns the time from one look to the next. A `jitter` from 0 to 1 makes it from half the mean
/// to one and a half times the mean.
fn pause_between_looks(pace: Pace, last_busy: Instant, jitter: f64) -> Duration {
    match pace {
        Pace::Brief => BRIEF_PAUSE.mul_f64(0.5 + jitter),
        _ if last_busy.elapsed() > LONG_IDLE => IDLE_PAUSE,
        Pace::Continuous => CONTINUOUS_PAUSE.mul_f64(0.5 + jitter),
        Pace::Sparse => SPARSE_PAUSE.mul_f64(0.5 + jitter),
    }
}
