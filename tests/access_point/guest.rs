//! Runs commands in the virtual machine that `scripts/test-access-point` has booted.

use std::process::Command;

use serde_json::Value;

use crate::support::{CommandOutput, Run, repository_path, wait_for, wait_until};

/// Runs a shell command in the guest, as root.
pub fn run(command: &str) -> CommandOutput {
    let machine = std::env::var_os("CONDOR_TUNE_ACCESS_POINT")
        .expect("run this through scripts/test-access-point");
    Command::new(repository_path("scripts/access-point"))
        .arg("ssh")
        .arg(machine)
        .arg(command)
        .run()
}

/// Runs a shell command that must succeed, and returns its trimmed stdout.
#[track_caller]
pub fn output(command: &str) -> String {
    run(command).exits(0).stdout.trim().to_owned()
}

/// Runs condor-tune with `--json`. Its exit status is not checked.
#[track_caller]
pub fn tune(arguments: &str) -> Value {
    run(&format!("condor-tune --json {arguments}")).json()
}

/// Says whether the guest's HTCondor release has the job log cache.
pub fn has_log_cache() -> bool {
    output("condor_version").contains("Version: 23.")
}

pub fn job_count() -> usize {
    output("condor_q -allusers -af ClusterId").lines().count()
}

/// Removes the delays, the load and the jobs from the guest when it is dropped, even when a test
/// fails.
pub struct Cleanup;

impl Drop for Cleanup {
    fn drop(&mut self) {
        run(
            "tc qdisc del dev lo parent 1:4; delay disk 0; systemctl stop 'load-*'; systemctl \
             reset-failed",
        );
        wait_for(|| {
            let listed = run("condor_rm -all; condor_q -allusers -af ClusterId | wc -l");
            let is_empty = listed.stdout.ends_with("\n0\n") || listed.stdout == "0\n";
            if is_empty {
                Ok(())
            } else {
                Err(format!("{listed:?}"))
            }
        });
    }
}

/// Runs a shell command as `user` in their home directory, over and over, until [`stop_load`].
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
