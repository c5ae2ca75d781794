//! The thread that looks at the schedd many times a second, and adds up what it sees.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::blockers::{Blocker, BlockerFinder};
use super::clients::{Client, ClientFinder};
use crate::measure::sample::{Cause, Pace};
use crate::os;
use crate::os::host;
use crate::os::host::Fact;
use crate::os::host::call::Call;
use crate::os::host::process::Identity;
use crate::os::host::syscall::{Activity, FileCall, Observer};

/// Seconds. Of a shorter stall only the length is kept.
pub const NOTABLE_STALL: f64 = 0.5;
const BRIEF_PAUSE: Duration = Duration::from_millis(5);
const LASTING_PAUSE: Duration = Duration::from_millis(50);
const DOZE_AFTER: Duration = Duration::from_secs(1);
const DOZING_PAUSE: Duration = Duration::from_millis(250);
/// A stopped process still shows the call that it was in, so its state is read too, but less often.
const CHECK_STATE_EVERY: Duration = Duration::from_millis(500);
/// After a longer gap between two looks, as when we were suspended ourselves, the time counts as
/// not observed.
const MAX_GAP: Duration = Duration::from_secs(2);
const MAX_KINDS: usize = 20_000;

/// What one look found.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Seen {
    Plain(Cause, Call),
    File(FileCall),
    Close(Close),
    SlowPeer(Call, Client),
    /// A wait that another process of this host causes.
    Behind(Box<Seen>, Blocker),
}

/// The kernel drops a descriptor before it flushes the file, so these are only clues to which file
/// that is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Close {
    pub kernel_stack: String,
    /// The last call on a file that was seen since the schedd was last idle.
    pub after: Option<FileCall>,
    pub queue_log_offset: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Stretch {
    pub seconds: f64,
    pub spent: HashMap<Seen, f64>,
}

/// Since the last sample.
#[derive(Default)]
pub struct Tally {
    pub looks: u64,
    pub seconds: HashMap<Seen, f64>,
    pub cpu_amid_job_logs: f64,
    pub longest_stall: Stretch,
}

#[derive(Default)]
struct Shared {
    tally: Tally,
    /// The one that goes on now.
    stall: Stretch,
    /// CPU time since a call on a user's file, while no other call has been seen.
    cpu_since_job_log: Option<f64>,
    queue_log_descriptor: Option<i32>,
}

/// Its thread ends when this is dropped, or the process is gone.
pub struct Profiler {
    process: Identity,
    shared: Arc<Mutex<Shared>>,
}

impl Profiler {
    pub fn start(process: Identity, pace: Pace) -> Fact<Self> {
        let observer = Observer::new(process).map_err(|_| {
            format!(
                "{}, to read /proc/PID/syscall",
                host::refusal("CAP_SYS_PTRACE")
            )
        })?;
        let looker = Looker {
            process,
            observer,
            clients: ClientFinder::new(process, pace),
            blockers: BlockerFinder::default(),
            last_file: None,
            own_user: None,
            state_checked: None,
            is_stopped: false,
        };
        let shared = Arc::default();
        let weak = Arc::downgrade(&shared);
        thread::Builder::new()
            .spawn(move || looker.run(&weak, pace))
            .map_err(|error| error.to_string())?;
        Ok(Self { process, shared })
    }

    pub fn process(&self) -> Identity {
        self.process
    }

    pub fn take(&self, queue_log_descriptor: Option<i32>) -> Tally {
        let mut shared = os::lock(&self.shared);
        shared.queue_log_descriptor = queue_log_descriptor;
        let mut tally = std::mem::take(&mut shared.tally);
        if shared.stall.seconds > tally.longest_stall.seconds {
            tally.longest_stall = shared.stall.clone();
        }
        tally
    }
}

impl Shared {
    /// `loop_has_turned` is about the time since the look before.
    fn add(&mut self, seen: &Seen, seconds: f64, loop_has_turned: bool) {
        if loop_has_turned {
            let ended = std::mem::take(&mut self.stall);
            if ended.seconds > self.tally.longest_stall.seconds {
                self.tally.longest_stall = ended;
            }
        } else {
            self.stall.seconds += seconds;
            add_to(&mut self.stall.spent, seen, seconds);
        }
        self.cpu_since_job_log = match seen {
            Seen::Plain(Cause::CpuOther, _) => self.cpu_since_job_log.map(|cpu| cpu + seconds),
            Seen::File(FileCall {
                as_user: Some(_), ..
            })
            | Seen::Close(_) => {
                self.tally.cpu_amid_job_logs += self.cpu_since_job_log.unwrap_or(0.0);
                Some(0.0)
            }
            _ => None,
        };
        self.tally.looks += 1;
        add_to(&mut self.tally.seconds, seen, seconds);
    }
}

fn add_to(spent: &mut HashMap<Seen, f64>, seen: &Seen, seconds: f64) {
    if let Some(total) = spent.get_mut(seen) {
        *total += seconds;
    } else if spent.len() < MAX_KINDS {
        spent.insert(seen.clone(), seconds);
    } else {
        *spent
            .entry(Seen::Plain(Cause::Unexplained, Call::Other))
            .or_default() += seconds;
    }
}

struct Looker {
    process: Identity,
    observer: Observer,
    clients: ClientFinder,
    blockers: BlockerFinder,
    last_file: Option<FileCall>,
    /// The account that the schedd idles under.
    own_user: Option<u32>,
    state_checked: Option<Instant>,
    is_stopped: bool,
}

impl Looker {
    fn run(mut self, shared: &Weak<Mutex<Shared>>, pace: Pace) -> Option<()> {
        let mut looked = Instant::now();
        let mut last_busy = looked;
        let mut last_reads = None;
        let mut queue_log_descriptor = None;
        let mut phase = 0.0;
        loop {
            // Uneven pauses keep us from falling into step with a regular load.
            phase = (phase + std::f64::consts::FRAC_1_SQRT_2) % 1.0;
            let pause = match pace {
                Pace::Brief => BRIEF_PAUSE.mul_f64(0.5 + phase),
                Pace::Lasting if last_busy.elapsed() > DOZE_AFTER => DOZING_PAUSE,
                Pace::Lasting => LASTING_PAUSE.mul_f64(0.5 + phase),
            };
            thread::sleep(pause.saturating_sub(looked.elapsed()));
            let gap = looked.elapsed();
            looked = Instant::now();
            let seen = self.look(queue_log_descriptor)?;
            let seen = self.blockers.examine(self.process, seen);
            let is_idle = matches!(seen, Seen::Plain(Cause::Idle, _));
            // Each turn of the main loop reads its signal pipe. So without a read there was no
            // turn, even on a schedd too busy ever to be seen idle.
            let reads = if is_idle {
                None
            } else {
                self.process.read_calls()
            };
            let loop_has_turned = is_idle || reads.is_none() || reads != last_reads;
            last_reads = reads;
            if !is_idle {
                last_busy = looked;
            }
            let shared = shared.upgrade()?;
            let mut shared = os::lock(&shared);
            let seconds = if gap > MAX_GAP && loop_has_turned {
                0.0
            } else {
                gap.as_secs_f64()
            };
            shared.add(&seen, seconds, loop_has_turned);
            queue_log_descriptor = shared.queue_log_descriptor;
        }
    }

    fn look(&mut self, queue_log_descriptor: Option<i32>) -> Option<Seen> {
        let activity = self.observer.look().ok()?;
        if self.is_stopped
            || self
                .state_checked
                .is_none_or(|checked| checked.elapsed() >= CHECK_STATE_EVERY)
        {
            self.state_checked = Some(Instant::now());
            self.is_stopped = self.process.is_stopped();
        }
        if self.is_stopped {
            return Some(Seen::Plain(Cause::Stopped, Call::Stopped));
        }
        self.clients.note_look();
        Some(match activity {
            Activity::Running => Seen::Plain(Cause::CpuOther, Call::Cpu),
            Activity::Idle => {
                self.note_idle();
                Seen::Plain(Cause::Idle, Call::Idle)
            }
            Activity::File(mut call) => {
                call.as_user = call
                    .as_user
                    .filter(|user| *user != 0 && Some(*user) != self.own_user);
                self.last_file = Some(call.clone());
                Seen::File(call)
            }
            Activity::Closing => self.examine_close(queue_log_descriptor),
            Activity::Socket {
                call,
                descriptor,
                inode,
            } => self.clients.examine(call, descriptor, inode),
            Activity::Helper { call } => Seen::Plain(Cause::ProcdAndForks, call),
            Activity::Memory { call } => Seen::Plain(Cause::WaitingForMemory, call),
            Activity::Other { call } => Seen::Plain(Cause::Unexplained, call),
        })
    }

    fn examine_close(&mut self, queue_log_descriptor: Option<i32>) -> Seen {
        Seen::Close(Close {
            kernel_stack: self.observer.kernel_stack(),
            after: self.last_file.clone(),
            queue_log_offset: queue_log_descriptor
                .and_then(|descriptor| self.process.file_offset(descriptor)),
        })
    }

    fn note_idle(&mut self) {
        self.last_file = None;
        if self.own_user.is_none() {
            let user = self.observer.effective_user();
            if self
                .observer
                .look()
                .is_ok_and(|still| still == Activity::Idle)
            {
                self.own_user = user;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CPU: Seen = Seen::Plain(Cause::CpuOther, Call::Cpu);
    const IDLE: Seen = Seen::Plain(Cause::Idle, Call::Idle);

    fn log() -> Seen {
        Seen::File(FileCall {
            call: Call::Open,
            path: "/home/a/log".into(),
            as_user: Some(1000),
            appends: true,
        })
    }

    #[test]
    fn only_cpu_time_between_two_calls_on_job_logs_is_theirs() {
        let mut shared = Shared::default();
        for seen in [CPU, log(), CPU, CPU, log(), CPU, IDLE, CPU, log()] {
            shared.add(&seen, 1.0, true);
        }
        assert_eq!(shared.tally.cpu_amid_job_logs, 2.0);
        assert_eq!(shared.tally.seconds[&CPU], 5.0);
    }

    #[test]
    fn a_schedd_that_is_never_idle_is_not_stalled_while_its_loop_turns() {
        let mut shared = Shared::default();
        for loop_has_turned in [true, false, false, true, true, false, true] {
            shared.add(&log(), 1.0, loop_has_turned);
        }
        assert_eq!(shared.tally.longest_stall.seconds, 2.0);
    }
}
