//! The `slow-helpers` rule: the schedd waits for the procd or for its own child processes.

use crate::diagnose::advice::Diagnosis;
use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::finding::About;
use crate::os::host::call::Call;

pub const ABOUT: About = About {
    name: "slow-helpers",
    detects: "The schedd waits for the procd, or for child processes that it forks, for 25% or \
              more of its time, or for 1 s of one stall. If the schedd waits long for one \
              program, the finding names that program.",
    why: "Each shadow and each local-universe job costs one such wait, and the schedd serves \
          nobody else meanwhile.",
    example: "The config has `include command : /usr/local/bin/site-knobs`. That script takes 2 \
              s, and the schedd waits for it at every reconfig.",
    fix: "If the wait is for the procd, check that `condor_procd` runs, and run fewer \
          local-universe jobs on this host. If a program is named, make it faster or take it out \
          of the config. Otherwise check the storage that holds HTCondor's programs and the files \
          of local jobs.",
};

pub fn explain(attribution: &Attribution) -> Diagnosis {
    Diagnosis::manual(attribution.finding(&ABOUT), action(attribution))
}

fn action(attribution: &Attribution) -> String {
    let is_mostly_the_procd = attribution.share_in(Call::Procd) >= attribution.slowdown.share / 2.0;
    if is_mostly_the_procd {
        let action = "Check that condor_procd runs and is not overloaded. The procd reads every \
                      process on the host when a job starts, so run fewer local-universe jobs here";
        return action.to_owned();
    }

    // A child that has not started its program yet still has the schedd's name.
    if let Some(program) = attribution.subject().process
        && program != "condor_schedd"
    {
        return format!(
            "The schedd waits until {program} ends. Make {program} faster, or take it out of the \
             config"
        );
    }

    let action = "Check the storage that holds HTCondor's programs, and the executables and \
                  directories of local jobs. The schedd waits while a new child process reads them";
    action.to_owned()
}
