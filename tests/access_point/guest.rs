//! The virtual machine that `scripts/test-access-point` has booted.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Ran, wait_for, wait_until};

/// Runs a shell command in the guest, as root.
pub fn run(command: &str) -> Ran {
    let machine = std::env::var_os("CONDOR_TUNE_ACCESS_POINT")
        .expect("run this through scripts/test-access-point");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/access-point");
    Ran::of(Command::new(script).arg("ssh").arg(machine).arg(command))
}

#[track_caller]
pub fn output(command: &str) -> String {
    run(command).exits(0).stdout.trim().to_owned()
}

#[track_caller]
pub fn tune(arguments: &str) -> Value {
    run(&format!("condor-tune --json {arguments}")).json()
}

pub fn has_log_cache() -> bool {
    output("condor_version").contains("Version: 23.")
}

pub fn job_count() -> usize {
    output("condor_q -allusers -af ClusterId").lines().count()
}

/// Puts the guest back as it was booted, even when a test fails.
pub struct Tidy;

impl Drop for Tidy {
    fn drop(&mut self) {
        run(
            "tc qdisc del dev lo parent 1:4; delay disk 0; systemctl stop 'load-*'; systemctl \
             reset-failed",
        );
        wait_for(|| {
            let ran = run("condor_rm -all; condor_q -allusers -af ClusterId | wc -l");
            if ran.stdout.ends_with("\n0\n") || ran.stdout == "0\n" {
                Ok(())
            } else {
                Err(format!("{ran:?}"))
            }
        });
    }
}

/// Has `user` run a shell command in their home over and over, until [`stop_load`].
pub fn start_load(user: &str, command: &str) {
    output(&format!(
        "systemd-run -q --unit load-{user} --uid {user} sh -c 'cd && while :; do {command}; done'"
    ));
}

pub fn stop_load() {
    output("systemctl stop 'load-*'");
}

/// Writes a submit file for held jobs, and returns the command that submits it.
pub fn submit_command(name: &str, lines: &str) -> String {
    output(&format!(
        "printf 'executable = /bin/true\\nhold = true\\n{lines}\\n' >/tmp/{name}"
    ));
    format!("condor_submit /tmp/{name}")
}

pub fn wait_for_jobs() {
    wait_until("the load to start", || job_count() > 0);
}
