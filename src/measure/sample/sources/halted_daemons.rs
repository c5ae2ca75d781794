//! The master and its other daemons, where they are stopped or blocked. A stopped shared port
//! daemon, for example, keeps clients from reaching the schedd.

use serde::{Deserialize, Serialize};

use crate::measure::sample::Sample;
use crate::measure::sample::context::Context;
use crate::measure::sample::placeholders::Placeholders;
use crate::measure::sample::source::Source;
use crate::os::host::Fact;
use crate::os::host::process::Identity;

/// A daemon that is stopped, or that waits for a device, at the moment of the sample.
///
/// If two samples have equal values, the daemon has not run between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HaltedDaemon {
    pub program: String,
    pub pid: i32,
    /// Whether a signal or a debugger has stopped the daemon. If not, it waits for a device.
    pub is_stopped: bool,
    /// How often the daemon has been given a CPU core since it started.
    pub wakeups: u64,
}

/// Reads the state of the schedd's master, and of the master's other children, from /proc.
#[derive(Default)]
pub struct HaltedDaemonSource;

impl Source for HaltedDaemonSource {
    type Part = Vec<HaltedDaemon>;

    fn read(&mut self, context: &Context) -> Fact<Vec<HaltedDaemon>> {
        let schedd = context.schedd.clone()?;
        let master = master_of(schedd).ok_or("the schedd has no master")?;

        let mut other_pids = master.children();
        other_pids.retain(|pid| *pid != schedd.pid);
        let mut daemons: Vec<Identity> = other_pids.into_iter().filter_map(Identity::of).collect();
        daemons.push(master);

        Ok(daemons.into_iter().filter_map(describe_if_halted).collect())
    }

    fn store(daemons: Fact<Vec<HaltedDaemon>>, sample: &mut Sample) {
        sample.halted_daemons = daemons.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, placeholders: &mut Placeholders) {
        for daemon in &mut sample.halted_daemons {
            daemon.program = placeholders.program(&daemon.program);
        }
    }
}

fn master_of(schedd: Identity) -> Option<Identity> {
    let parent = schedd.parent()?;
    (parent.name()? == "condor_master").then_some(parent)
}

fn describe_if_halted(daemon: Identity) -> Option<HaltedDaemon> {
    let state = daemon.state()?;
    let is_stopped = matches!(state, 'T' | 't');
    let waits_for_device = state == 'D';
    if !is_stopped && !waits_for_device {
        return None;
    }

    // The kernel cuts a process's name to 15 bytes, so the name is taken from the command line.
    let arguments = daemon.arguments();
    let program = arguments.first()?.rsplit('/').next()?;
    Some(HaltedDaemon {
        program: program.to_owned(),
        pid: daemon.pid,
        is_stopped,
        wakeups: daemon.scheduling()?.pcount,
    })
}
