//! Checks what the risk levels mean, by cutting the power under a real schedd.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::pool::Pool;
use crate::support::{Run, metric, wait_until};

on_both_releases!(
    at_risk_none_nothing_is_lost,
    without_syncs_no_more_is_lost_than_foretold,
    just_after_a_compaction_the_whole_queue_can_go
);

const JOBS: usize = 40;

/// The filesystem of the spool.
#[derive(Clone, Copy, Debug)]
struct Disk {
    fs_type: &'static str,
    mount_options: &'static str,
}

const XFS: Disk = Disk {
    fs_type: "xfs",
    mount_options: "rw",
};
const EXT4: Disk = Disk {
    fs_type: "ext4",
    mount_options: "rw",
};
const EXT4_NOAUTO_DA_ALLOC: Disk = Disk {
    fs_type: "ext4",
    mount_options: "noauto_da_alloc",
};

/// Starts a pool with `profile` applied, and submits [`JOBS`] jobs. Only the first half of them is
/// forced to the disk.
fn pool_with_jobs(release: &'static str, disk: Disk, profile: &str, accept: &str) -> Pool {
    let pool = Pool::prepare(release)
        .with_disk_image("spool", disk.fs_type, disk.mount_options)
        .start("");
    pool.tune(&["apply", profile, "--yes", "--accept", accept])
        .exits(0);
    pool.submit_repeatedly(JOBS / 2, "queue");
    Command::new("sync")
        .arg("-f")
        .arg(pool.path("spool"))
        .run()
        .exits(0);
    pool.submit_repeatedly(JOBS / 2, "queue");
    pool
}

/// Has the schedd compact its queue log. Then makes the filesystem commit its journal, as it does
/// every few seconds by itself.
fn compact(pool: &Pool, disk: Disk) {
    let queue_log = pool.path("spool/job_queue.log");
    let inode = || fs::metadata(&queue_log).unwrap().ino();
    let before = inode();
    let setting = pool.write("config.d/20-compact.conf", "QUEUE_CLEAN_INTERVAL = 1\n");
    pool.reconfig();
    wait_until("a compaction", || inode() != before);
    fs::remove_file(setting).unwrap();

    wait_until("the write that ext4 may have started at the rename", || {
        let extents = Command::new("filefrag").arg("-v").arg(&queue_log).run();
        disk.fs_type != "ext4" || !extents.exits(0).stdout.contains("unwritten")
    });
    let unrelated = File::create(pool.path("spool/unrelated")).unwrap();
    unrelated.sync_all().unwrap();
}

/// What a power cut did to the queue.
struct Loss {
    /// The metric `jobs_at_risk` just before the power cut.
    predicted: f64,
    lost: usize,
}

impl Loss {
    fn is_within_the_prediction(&self) -> bool {
        self.lost as f64 <= self.predicted
    }
}

fn measure_a_power_cut(pool: &Pool) -> Loss {
    let predicted = metric(&pool.status("0.2"), "jobs_at_risk");
    pool.cut_the_power(&["spool"]);
    let lost = JOBS - pool.job_count();
    println!("predicted {predicted}, lost {lost}");
    Loss { predicted, lost }
}

fn at_risk_none_nothing_is_lost(release: &'static str) {
    for compacts in [false, true] {
        let pool = pool_with_jobs(release, XFS, "balanced", "none");
        if compacts {
            compact(&pool, XFS);
        }
        let loss = measure_a_power_cut(&pool);
        assert!(loss.predicted == 0.0, "{} jobs at risk", loss.predicted);
        assert_eq!(loss.lost, 0);
    }
}

fn without_syncs_no_more_is_lost_than_foretold(release: &'static str) {
    let pool = pool_with_jobs(release, EXT4, "ephemeral", "recent-jobs");
    let loss = measure_a_power_cut(&pool);
    assert!(loss.lost > 0);
    assert!(loss.lost <= JOBS / 2);
    assert!(loss.is_within_the_prediction());

    // The schedd gives the id of a lost job to a new one.
    pool.submit("+Late = true\nqueue");
    let new_cluster: usize = pool
        .jobs(&["Late", "ClusterId"])
        .iter()
        .find_map(|job| job.strip_prefix("true ")?.parse().ok())
        .unwrap();
    assert!(new_cluster <= JOBS);
}

/// A compaction renames a new log over the old one. ext4 then writes the new file out, unless told
/// not to. Not every filesystem does.
fn just_after_a_compaction_the_whole_queue_can_go(release: &'static str) {
    for (disk, expected) in [(EXT4, 0), (EXT4_NOAUTO_DA_ALLOC, JOBS), (XFS, JOBS)] {
        let pool = pool_with_jobs(release, disk, "ephemeral", "recent-jobs");
        compact(&pool, disk);
        let loss = measure_a_power_cut(&pool);
        assert_eq!(loss.lost, expected, "{disk:?}");
        assert!(loss.is_within_the_prediction(), "{disk:?}");
    }
}
