//! Those of the master's other daemons that are not running just now, such as a stopped shared port
//! daemon.

use serde::{Deserialize, Serialize};

use crate::measure::sample::context::Context;
use crate::measure::sample::source::Source;
use crate::measure::sample::{Redactor, Sample};
use crate::os::host::Fact;
use crate::os::host::process::Identity;

/// If two samples have equal ones, it has not run between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HaltedDaemon {
    pub program: String,
    pub pid: i32,
    /// By a signal or a debugger. Otherwise it waits for a device.
    pub is_stopped: bool,
    pub wakeups: u64,
}

#[derive(Default)]
pub struct HaltedDaemons;

impl Source for HaltedDaemons {
    type Part = Vec<HaltedDaemon>;

    fn read(&mut self, context: &Context) -> Fact<Self::Part> {
        let schedd = context.schedd.clone()?;
        let master = schedd
            .parent()
            .filter(|parent| parent.name().as_deref() == Some("condor_master"));
        let master = master.ok_or("the schedd has no master")?;
        let others = master
            .children()
            .into_iter()
            .filter(|pid| *pid != schedd.pid)
            .filter_map(Identity::of);
        Ok(others.chain([master]).filter_map(halted).collect())
    }

    fn store(halted: Fact<Self::Part>, sample: &mut Sample) {
        sample.halted_daemons = halted.unwrap_or_default();
    }

    fn redact(sample: &mut Sample, redactor: &mut Redactor) {
        for daemon in &mut sample.halted_daemons {
            daemon.program = redactor.program(&daemon.program);
        }
    }
}

fn halted(daemon: Identity) -> Option<HaltedDaemon> {
    let is_stopped = match daemon.state()? {
        'T' | 't' => true,
        'D' => false,
        _ => return None,
    };
    // Its name in the kernel is cut to 15 bytes.
    let program = daemon.arguments().first()?.rsplit('/').next()?.to_owned();
    Some(HaltedDaemon {
        program,
        pid: daemon.pid,
        is_stopped,
        wakeups: daemon.scheduling()?.pcount,
    })
}
