//! What the risk levels mean, by cutting the power under a real schedd.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::pool::Pool;
use crate::support::{Ran, metric, wait_until};

on_both_releases!(
    at_risk_none_nothing_is_lost,
    without_syncs_no_more_is_lost_than_foretold,
    just_after_a_compaction_the_whole_queue_can_go
);

/// 20 jobs that have reached the disk, then `profile`, then 20 more.
fn forty_jobs(
    release: &'static str,
    (fs_type, options): (&str, &str),
    profile: &str,
    accept: &str,
) -> Pool {
    let pool = Pool::prepare(release)
        .on_disk("spool", fs_type, options)
        .start("");
    pool.tune(&["apply", profile, "--yes", "--accept", accept])
        .exits(0);
    (0..20).for_each(|_| pool.submit("queue"));
    Ran::of(Command::new("sync").arg("-f").arg(pool.path("spool"))).exits(0);
    (0..20).for_each(|_| pool.submit("queue"));
    pool
}

/// Compacts, and lets the file system commit its journal, as it does every few seconds.
fn compact(pool: &Pool, fs_type: &str) {
    let inode = || {
        fs::metadata(pool.path("spool/job_queue.log"))
            .unwrap()
            .ino()
    };
    let before = inode();
    let setting = pool.write("config.d/20-compact.conf", "QUEUE_CLEAN_INTERVAL = 1\n");
    pool.condor("condor_reconfig", &["-schedd"]).exits(0);
    wait_until("a compaction", || inode() != before);
    fs::remove_file(setting).unwrap();
    wait_until("the write that ext4 may have started at the rename", || {
        let extents = Ran::of(
            Command::new("filefrag")
                .arg("-v")
                .arg(pool.path("spool/job_queue.log")),
        );
        fs_type != "ext4" || !extents.exits(0).stdout.contains("unwritten")
    });
    fs::File::create(pool.path("spool/unrelated"))
        .unwrap()
        .sync_all()
        .unwrap();
}

/// Jobs foretold to be at risk, and jobs lost.
fn cut(pool: Pool) -> (f64, f64, Pool) {
    let foretold = metric(&pool.status("0.2"), "jobs_at_risk");
    pool.cut_the_power(&["spool"]);
    let lost = 40.0 - pool.jobs(&["ClusterId"]).len() as f64;
    println!("foretold {foretold}, lost {lost}");
    (foretold, lost, pool)
}

fn at_risk_none_nothing_is_lost(release: &'static str) {
    for compacts in [false, true] {
        let pool = forty_jobs(release, ("xfs", "rw"), "balanced", "none");
        if compacts {
            compact(&pool, "xfs");
        }
        let (foretold, lost, _) = cut(pool);
        assert_eq!((foretold, lost), (0.0, 0.0));
    }
}

fn without_syncs_no_more_is_lost_than_foretold(release: &'static str) {
    let (foretold, lost, pool) = cut(forty_jobs(
        release,
        ("ext4", "rw"),
        "ephemeral",
        "recent-jobs",
    ));
    assert!(lost > 0.0 && lost <= 20.0 && lost <= foretold);
    pool.submit("+Late = true\nqueue");
    let reused: f64 = pool
        .jobs(&["Late", "ClusterId"])
        .iter()
        .find_map(|job| job.strip_prefix("true ")?.parse().ok())
        .unwrap();
    assert!(reused <= 40.0);
}

/// ext4 writes a file out when it is renamed over another, unless told not to. Not every file
/// system does.
fn just_after_a_compaction_the_whole_queue_can_go(release: &'static str) {
    for (disk, expected) in [
        (("ext4", "rw"), 0.0),
        (("ext4", "noauto_da_alloc"), 40.0),
        (("xfs", "rw"), 40.0),
    ] {
        let pool = forty_jobs(release, disk, "ephemeral", "recent-jobs");
        compact(&pool, disk.0);
        let (foretold, lost, _) = cut(pool);
        assert!(lost == expected && lost <= foretold, "{disk:?}");
    }
}
