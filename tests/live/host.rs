//! The advice when something else on the host takes what the schedd needs, and hosts with unusual
//! permissions or accounts.

use std::process::Command;

use crate::support::pool::{NEW, Pool, under_load};
use crate::support::scenario::recommended;
use crate::support::{
    BINARY, Run, advice_with_bottleneck, assert_mentions, finding, wait_for_json,
};

on_both_releases!(
    a_writer_on_the_queues_disk_is_named_before_any_move,
    a_job_that_takes_the_cores_is_named
);

/// The user `man` keeps writing a large file to the disk that holds the spool.
fn a_writer_on_the_queues_disk_is_named_before_any_move(release: &'static str) {
    let pool = Pool::prepare(release).with_disk_image("disk", "ext4", "rw");
    pool.daemon_dir("disk/spool");
    let fast = pool.daemon_dir("fast");
    let pool = pool.start("SPOOL = $(LOCAL_DIR)/disk/spool");
    let write_a_large_file = || {
        pool.as_account("man", "dd")
            .args(["if=/dev/zero", "of=../disk/big"])
            .args(["bs=1M", "count=200", "oflag=direct", "conv=notrunc,fsync"])
            .run()
            .succeeded()
    };
    // Direct writes keep the disk busy throughout. How much they delay an fsync depends on the real
    // disk under the image.
    let settings = pool.write(
        "settings.toml",
        "format = 1\n[thresholds]\nslow_sync = 0.001\nsync_share = 0.05\n",
    );
    let arguments = ["advise", "--json", "--window", "5", "--fast-dir", &fast];
    let arguments = [&arguments[..], &["--settings", &settings]].concat();
    let advice = under_load(1, write_a_large_file, || {
        pool.under_submits("queue", || {
            advice_with_bottleneck("host", || pool.tune(&arguments).json())
        })
    });

    let subject = &finding(&advice, "busy-host")["subject"];
    assert_eq!(subject["user"], "man", "{advice:#}");
    assert_eq!(subject["process"], "dd", "{advice:#}");
    assert_eq!(recommended(&advice), []);
    assert_mentions(
        &finding(&advice, "queue-syncs")["alternatives"],
        "JOB_QUEUE_LOG",
    );
}

/// A local-universe job runs six busy processes for each core.
fn a_job_that_takes_the_cores_is_named(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_MIN_INTERVAL = 0");
    let cores = std::thread::available_parallelism().unwrap();
    // The niceness makes the schedd lose to the job, as it does to many users' processes.
    let schedd = pool.schedd_pid().unwrap().to_string();
    Command::new("renice").args(["10", &schedd]).run().exits(0);
    let processes = 6 * cores.get();
    let script = pool.write(
        "work/burn",
        &format!("for n in $(seq {processes}); do timeout 60 sha1sum /dev/zero & done; wait"),
    );
    pool.submit(&format!(
        "hold = false\nuniverse = local\nexecutable = /bin/sh\narguments = {script}\nqueue"
    ));

    let advice = pool.under_submits("queue 200", || {
        wait_for_json(|| pool.advise("3"), |advice| advice["bottleneck"] == "host")
    });
    let subject = &finding(&advice, "busy-host")["subject"];
    assert_eq!(subject["process"], "sha1sum", "{advice:#}");
    assert_eq!(subject["user"], "games");
    assert_eq!(subject["job"], "job 1.0");
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn root_without_the_right_to_trace_is_not_told_to_be_root() {
    let pool = Pool::running(NEW, "");
    let status = pool
        .command("setpriv")
        .args(["--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"])
        .args([BINARY, "status", "--json", "--window", "0.5"])
        .run()
        .exits(0)
        .json();
    assert_mentions(&status["unavailable"]["waits"], "CAP_SYS_PTRACE");
    assert!(!status.to_string().contains("needs root"), "{status:#}");
}

/// Queries come from an account that only an NSS module knows, like those from LDAP or SSSD. Only
/// condor-tune's mount namespace has that module turned on.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn accounts_are_named_through_the_name_service() {
    let pool = Pool::running(NEW, "");
    let accounts = pool.public_dir("extrausers");
    pool.write(
        "extrausers/passwd",
        "ldapuser:x:54321:54321::/nonexistent:/bin/false\n",
    );
    let services = pool.write(
        "nsswitch.conf",
        "passwd: files extrausers\ngroup: files\nhosts: files\n",
    );
    let mount_and_run = concat!(
        r#"mount --bind "$0" /var/lib/extrausers && "#,
        r#"mount --bind "$1" /etc/nsswitch.conf && shift && exec "$@""#
    );
    let mut command = pool.command("unshare");
    command
        .args(["--mount", "sh", "-c", mount_and_run, &accounts, &services])
        .args([BINARY, "status", "--json", "--window", "1"]);

    let query = || {
        pool.command("setpriv")
            .args(["--reuid=54321", "--regid=54321", "--clear-groups"])
            .args(["condor_q", "-all"])
            .run();
        true
    };
    let status = under_load(1, query, || command.run().exits(0).json());
    let queries = &status["queries"];
    assert_eq!(queries[0]["user"], "ldapuser", "{queries:#}");
    assert_eq!(status["users"][0]["name"], "anonymous clients");
}
