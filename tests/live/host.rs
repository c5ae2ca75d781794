//! When something else on the host takes what the schedd needs.

use std::process::Command;

use crate::support::pool::{NEW, Pool, under_load};
use crate::support::scenario::recommended;
use crate::support::{BINARY, Ran, assert_mentions, finding, wait_for};

on_both_releases!(
    a_writer_on_the_queues_disk_is_named_before_any_move,
    a_job_that_takes_the_cores_is_named
);

fn a_writer_on_the_queues_disk_is_named_before_any_move(release: &'static str) {
    let pool = Pool::prepare(release).on_disk("disk", "ext4", "rw");
    pool.daemons_folder("disk/spool");
    let fast = pool.daemons_folder("fast");
    let pool = pool.start("SPOOL = $(LOCAL_DIR)/disk/spool");
    let dd = || {
        Ran::of(pool.as_account("man", "dd").args([
            "if=/dev/zero",
            "of=../disk/big",
            "bs=1M",
            "count=200",
            "conv=fsync",
        ]))
    };
    let advise = || {
        pool.tune(&["advise", "--json", "--window", "5", "--fast-dir", &fast])
            .json()
    };
    let advice = under_load(1, || dd().code == 0, || pool.under_submits("queue", advise));
    assert_eq!(advice["bottleneck"], "host", "{advice:#}");
    let subject = &finding(&advice, "busy-host")["subject"];
    assert_eq!(
        (&subject["user"], &subject["process"]),
        (&"man".into(), &"dd".into()),
        "{advice:#}"
    );
    assert_eq!(recommended(&advice), []);
    assert_mentions(
        &finding(&advice, "queue-syncs")["alternatives"],
        "JOB_QUEUE_LOG",
    );
}

fn a_job_that_takes_the_cores_is_named(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_MIN_INTERVAL = 0");
    let cores = std::thread::available_parallelism().unwrap();
    // The niceness makes the schedd lose to the job, as it does to many users' processes.
    Ran::of(Command::new("renice").args(["10", &pool.schedd_pid().unwrap().to_string()])).exits(0);
    let script = pool.write(
        "work/burn",
        &format!(
            "for n in $(seq {}); do timeout 60 sha1sum /dev/zero & done; wait",
            6 * cores.get()
        ),
    );
    pool.submit(&format!(
        "hold = false\nuniverse = local\nexecutable = /bin/sh\narguments = {script}\nqueue"
    ));
    let advice = pool.under_submits("queue 200", || {
        wait_for(|| {
            let advice = pool.advise("3");
            if advice["bottleneck"] == "host" {
                Ok(advice)
            } else {
                Err(format!("{advice:#}"))
            }
        })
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
    let mut command = pool.command("setpriv");
    command.args([
        "--bounding-set=-sys_ptrace",
        "--inh-caps=-sys_ptrace",
        BINARY,
        "status",
        "--json",
        "--window",
        "0.5",
    ]);
    let status = Ran::of(&mut command).exits(0).json();
    assert_mentions(&status["unavailable"]["waits"], "CAP_SYS_PTRACE");
    assert!(!status.to_string().contains("needs root"), "{status:#}");
}

/// The account is known only to an NSS module, as those from LDAP or SSSD are.
#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn accounts_are_named_through_the_name_service() {
    let pool = Pool::running(NEW, "");
    let accounts = pool.folder("extrausers");
    pool.write(
        "extrausers/passwd",
        "ldapuser:x:54321:54321::/nonexistent:/bin/false\n",
    );
    let services = pool.write(
        "nsswitch.conf",
        "passwd: files extrausers\ngroup: files\nhosts: files\n",
    );
    let mut status = pool.command("unshare");
    let mounts = r#"mount --bind "$0" /var/lib/extrausers && mount --bind "$1" /etc/nsswitch.conf && shift && exec "$@""#;
    status.args([
        "--mount", "sh", "-c", mounts, &accounts, &services, BINARY, "status", "--json",
        "--window", "1",
    ]);
    let query = || {
        Ran::of(pool.command("setpriv").args([
            "--reuid=54321",
            "--regid=54321",
            "--clear-groups",
            "condor_q",
            "-all",
        ]));
        true
    };
    let status = under_load(1, query, || Ran::of(&mut status).exits(0).json());
    assert_eq!(
        status["queries"][0]["user"], "ldapuser",
        "{:#}",
        status["queries"]
    );
    assert_eq!(status["users"][0]["name"], "anonymous clients");
}
