//! The `slow-client` rule: the schedd waits for clients that are slow to send or to read.

use crate::diagnose::advice::Diagnosis;
use crate::diagnose::advice::attribution::Attribution;
use crate::diagnose::finding::{About, Subject};

pub const ABOUT: About = About {
    name: "slow-client",
    detects: "The schedd waits for clients that are slow to send or to read, for 15% or more of \
              its time, or for 1 s of one stall. The quick round trips of an ordinary exchange do \
              not count. The finding names the program, its user and the file that the client is \
              blocked on, or the address of a remote client.",
    why: "The schedd serves one client at a time. A client that pauses in the middle of a request \
          makes all others wait.",
    example: "ada's `condor_submit` checks each job's executable on a slow NFS mount, while its \
              connection to the schedd is open.",
    fix: "Ask the user to keep the files that a submit reads on faster storage, or end the \
          client. For a remote client, check its host and the network. No knob changes, and \
          nothing restarts.",
};

pub fn explain(attribution: &Attribution) -> Diagnosis {
    Diagnosis::manual(attribution.finding(&ABOUT), action(&attribution.subject()))
}

fn action(client: &Subject) -> String {
    let Some(user) = &client.user else {
        // A client on another host has no user, and its address stands in for its program.
        if let Some(address) = &client.process {
            return format!("Check the host {address}, and the network to that host");
        }
        return "The client was not identified. Watch for longer, with `condor-tune advise \
                --window 60`"
            .to_owned();
    };

    if let Some(mount) = &client.mount {
        return format!(
            "Ask {user} to keep the files that a submit reads on faster storage than {mount}"
        );
    }

    let program = client.process.as_deref().unwrap_or("client");
    let process = match client.pid {
        Some(pid) => format!("{program} (PID {pid})"),
        None => program.to_owned(),
    };
    format!("Ask {user} why their {process} pauses in the middle of a request, or end that process")
}
