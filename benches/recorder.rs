//! Measures the recorder on a real schedd. `scripts/bench recorder` runs it.
//!
//! `ONLY=staged,memory` runs only the parts of those names, which `main` lists.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use support::costs::{
    LONG_RECORDING_START, cpu_seconds, open_condor_top, resident_mib, run_selected,
    write_long_recording,
};
use support::pool::{NEW, OLD, Pool, SLOW_DISK, SLOW_HOME, under_load};
use support::{BINARY, Run, dir_contents, list, median, now, number, seconds, wait_until};

const TEN_MINUTES: Duration = Duration::from_mins(10);
const DAY_SECONDS: usize = 86_400;

fn incidents(pool: &Pool) -> Value {
    let output = pool.tune(&["--replay", "../store", "incidents", "--json"]);
    output.exits(0).json()["incidents"].take()
}

/// An incident that was brought about on purpose.
struct Staged {
    bottleneck: &'static str,
    start: f64,
    end: f64,
}

/// Leaves the schedd alone for a while, and then runs `trouble`.
fn stage(bottleneck: &'static str, trouble: impl FnOnce()) -> Staged {
    sleep(Duration::from_secs(117));
    let start = now();
    trouble();
    Staged {
        bottleneck,
        start,
        end: now(),
    }
}

/// Records ten minutes of a light load with three incidents in it.
fn staged_incidents() {
    let pool = Pool::prepare(OLD)
        .with_slow_mount("spool", SLOW_DISK)
        .with_slow_mount("home", SLOW_HOME)
        .start("");
    pool.submit("queue 5000");
    let mut recorder = pool.start_store_recorder("store", &[]);

    let light_load = || {
        sleep(Duration::from_secs(1));
        pool.try_submit("log = job.log\nqueue 2")
    };
    let query = || {
        pool.as_user("condor_q")
            .args(["-constraint", "regexp(\"x\", Cmd)", "-af", "ProcId"])
            .run()
            .succeeded()
    };
    let lasting = |seconds| move || sleep(Duration::from_secs(seconds));
    let staged = under_load(1, light_load, || {
        let staged = [
            stage("user-log", || {
                pool.under_submits("log = ../home/job.log\nqueue 50", lasting(45));
            }),
            stage("queries", || under_load(3, query, lasting(30))),
            stage("queue-log", || pool.under_submits("queue", lasting(60))),
        ];
        lasting(114)();
        staged
    });
    assert_eq!(recorder.press("\x03").ends(), 0);

    let found = incidents(&pool);
    println!("{} incidents found, of 3 staged", list(&found).len());
    for (incident, staged) in list(&found).iter().zip(staged) {
        println!(
            "staged {}, found {}: start off by {:+.1} s, end by {:+.1} s (target: 10 s)",
            staged.bottleneck,
            incident["bottleneck"],
            number(&incident["start"]) - staged.start,
            number(&incident["end"]) - staged.end
        );
    }
}

/// Records ten minutes of one submit after another, beside `condor_top`.
fn healthy_and_busy() {
    let pool = Pool::running(NEW, "MAX_JOBS_PER_OWNER = 1000000");
    let mut recorder = pool.start_store_recorder("store", &[]);
    let top = open_condor_top(&pool).screen;
    let pids = [recorder.pid(), top.pid()];

    let before = pids.map(cpu_seconds);
    pool.under_submits("log = job.log\nqueue", || sleep(TEN_MINUTES));
    let after = pids.map(cpu_seconds);
    assert_eq!(recorder.press("\x03").ends(), 0);

    let percent = |index: usize| (after[index] - before[index]) / TEN_MINUTES.as_secs_f64() * 100.0;
    println!(
        "CPU, % of a core: {:.2}, condor_top {:.2}, ratio {:.2} (target: 1)",
        percent(0),
        percent(1),
        percent(0) / percent(1)
    );
    println!("incidents: {} (target: none)", incidents(&pool));

    let bytes: usize = dir_contents(&pool.path("store"))
        .values()
        .flatten()
        .map(Vec::len)
        .sum();
    let megabytes = bytes as f64 * 7.0 * DAY_SECONDS as f64 / TEN_MINUTES.as_secs_f64() / 1e6;
    println!("a week like these ten minutes: {megabytes:.0} MB (target: under 150)");
}

/// Makes a store of the demo's samples, one every minute.
fn make_store(dir: &Path, days: usize) {
    let recording = tempfile::NamedTempFile::new().unwrap();
    write_long_recording(recording.path(), days * DAY_SECONDS, 60);
    Command::new(BINARY)
        .arg("--replay")
        .arg(recording.path())
        .args(["record", "--keep", "40d", "--store"])
        .arg(dir)
        .run()
        .exits(0);
}

/// Times `status` at moments all over a store of 30 days, in turns with one of 3 days.
fn opening_a_moment() {
    const DAYS: [usize; 2] = [30, 3];

    let dirs = DAYS.map(|days| {
        let dir = tempfile::tempdir().unwrap();
        make_store(dir.path(), days);
        dir
    });
    let time = |index: usize, arguments: &[&str]| {
        let mut command = Command::new(BINARY);
        command
            .arg("--replay")
            .arg(dirs[index].path())
            .args(arguments);
        seconds(|| assert_ne!(command.run().stdout, ""))
    };
    let time_status = |index: usize, percent: usize| {
        let moment = LONG_RECORDING_START + DAYS[index] * DAY_SECONDS * percent / 100;
        time(
            index,
            &[
                "status",
                "--json",
                "--from",
                &moment.to_string(),
                "--window",
                "300",
            ],
        )
    };

    let ratios = (0..100).map(|percent| time_status(0, percent) / time_status(1, percent));
    println!(
        "a moment of 30 days over one of 3 days: {:.2} (target: 1.5)",
        median(ratios.collect())
    );
    println!("a report on all 30 days: {:.2} s", time(0, &["report"]));
}

/// Follows the recorder's memory over 100,000 samples that are taken without a pause.
fn memory_over_many_samples() {
    /// The store completes a shard after this many samples.
    const SHARD_SAMPLES: usize = 1000;

    let pool = Pool::running(NEW, "");
    let recorder = pool.start_store_recorder("store", &["--interval", "0.5", "--unpaced"]);
    let complete_shards = || {
        let files = std::fs::read_dir(pool.path("store"))
            .into_iter()
            .flatten()
            .flatten();
        files
            .filter(|file| file.file_name().to_string_lossy().contains("summaries"))
            .count()
    };
    let light_load = || {
        sleep(Duration::from_millis(200));
        pool.try_submit("log = job.log\nqueue")
    };

    let mut resident = Vec::new();
    under_load(1, light_load, || {
        // The loop keeps the schedd's answers for three minutes, however many samples those are.
        sleep(Duration::from_secs(190));
        let first = complete_shards() + 1;
        for shard in first..first + 100_000 / SHARD_SAMPLES {
            wait_until("the next shard", || {
                sleep(Duration::from_millis(200));
                complete_shards() >= shard
            });
            resident.push(resident_mib(recorder.pid()));
        }
    });
    let by_tenths: Vec<f64> = resident
        .chunks(10)
        .map(|tenth| median(tenth.to_vec()))
        .collect();
    println!("resident MiB in each tenth of 100,000 samples: {by_tenths:.1?}");
    println!(
        "the last over the first: {:.2}",
        by_tenths[9] / by_tenths[0]
    );
}

fn main() {
    run_selected(&[
        ("staged", staged_incidents),
        ("healthy", healthy_and_busy),
        ("opening", opening_a_moment),
        ("memory", memory_over_many_samples),
    ]);
}
