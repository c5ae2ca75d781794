use std::sync::Mutex;

use nix::sys::signal::Signal;

use crate::support::pool::{NEW, Pool, SLOW_DISK, under_load};
use crate::support::screen::Screen;
use crate::support::{
    BINARY, Ran, assert_within, contents, list, median, metric, seconds, wait_until,
};

on_both_releases!(
    the_submit_probe_matches_a_stopwatch_and_leaves_no_job,
    probe_jobs_go_away_however_we_end,
    root_can_probe_where_it_may_own_no_job,
    a_probe_can_be_a_users_own_job,
    real_submits_match_a_stopwatch_and_are_told_apart_by_user
);

fn the_submit_probe_matches_a_stopwatch_and_leaves_no_job(release: &'static str) {
    let pool = Pool::prepare(release).slow("spool", SLOW_DISK).start("");
    pool.submit("+CondorTuneProbe = \"someone else's\"\nqueue");
    let job = pool.write("work/job", "executable = /bin/true\nhold = true\nqueue\n");
    // In turns, so that a noisy moment falls on both.
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..21 {
        let probe = pool
            .tune(&["probe", "submit", "--count", "3", "--over", "0.1", "--json"])
            .exits(0)
            .json();
        let figure = |name: &str| probe[name].as_f64().unwrap();
        assert!(
            probe["count"] == 3
                && figure("p99") >= figure("p50")
                && figure("fsync") >= 0.025
                && figure("tool_startup") > 0.0
        );
        ours.push(figure("p50"));
        theirs.extend(
            (0..3).map(|_| {
                seconds(|| drop(Ran::of(pool.as_user("condor_submit").arg(&job)).exits(0)))
            }),
        );
    }
    let (ours, theirs) = (median(ours), median(theirs));
    println!("median submit: ours {ours:.4}, theirs {theirs:.4}");
    assert!(
        (ours / theirs - 1.0).abs() <= 0.15,
        "ours {ours}, theirs {theirs}"
    );
    wait_until("only the other jobs to be left", || {
        pool.jobs(&["ClusterId"]).len() == 64
    });
    assert_eq!(
        pool.jobs(&["CondorTuneProbe", "JobStatus"])[0],
        "someone else's 5"
    );
}

fn probe_jobs_go_away_however_we_end(release: &'static str) {
    let pool = Pool::running(release, "PERIODIC_EXPR_INTERVAL = 1");
    let start = || {
        let screen = Screen::open(
            pool.command(BINARY)
                .args(["probe", "submit", "--count", "1000"]),
        );
        wait_until("a probe job", || !pool.jobs(&["ClusterId"]).is_empty());
        screen
    };
    assert_eq!(start().press("\x03").shows("jobs are removed").ends(), 2);
    wait_until("an empty queue", || pool.jobs(&["ClusterId"]).is_empty());

    start().signal(Signal::SIGKILL).ends();
    assert!(
        pool.jobs(&["JobStatus", "Requirements"])
            .iter()
            .all(|job| job == "5 false")
    );
    // The jobs' own expiry, with its clock put forward.
    let expiry = pool
        .condor("condor_q", &["-allusers", "-af:r", "PeriodicRemove"])
        .stdout
        .lines()
        .next()
        .unwrap()
        .to_owned();
    assert_eq!(expiry, "time() - QDate > 300");
    wait_until("the jobs to expire", || {
        pool.condor(
            "condor_qedit",
            &[
                "-constraint",
                "true",
                "PeriodicRemove",
                &expiry.replace("time()", "time() + 300"),
            ],
        );
        pool.jobs(&["ClusterId"]).is_empty()
    });
}

#[test]
#[ignore = "needs root and FUSE: run scripts/test-live"]
fn the_disk_probe_tells_disks_apart_and_spares_a_full_one() {
    let pool = Pool::prepare(NEW)
        .slow("slow", SLOW_DISK)
        .in_memory("roomy", "128m")
        .in_memory("full", "8m");
    let [slow, roomy, full] = ["slow", "roomy", "full"].map(|name| pool.folder(name));
    pool.folder("work");
    let dirs = pool
        .tune(&["probe", "disk", &slow, &roomy, "--json"])
        .exits(0)
        .json()["dirs"]
        .take();
    assert!(dirs[0]["p50"].as_f64().unwrap() >= 0.025 && dirs[1]["p50"].as_f64().unwrap() < 0.025);
    assert_eq!(
        (&dirs[1]["fs_type"], &dirs[1]["persistent"]),
        (&"tmpfs".into(), &false.into())
    );
    pool.tune(&["probe", "disk", &full])
        .refuses(&["nearly full"]);
    assert!(
        [slow, roomy, full]
            .iter()
            .all(|folder| contents(folder.as_ref()).is_empty())
    );
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn the_spool_probe_names_who_fills_it() {
    let pool = Pool::running(NEW, "");
    pool.write("work/input", &"x".repeat(3 << 20));
    let job = pool.write(
        "work/job",
        "executable = /bin/true\ntransfer_input_files = input\nqueue\n",
    );
    Ran::of(pool.as_user("condor_submit").args(["-spool", &job])).exits(0);
    let owners = pool.tune(&["probe", "spool", "--json"]).exits(0).json()["owners"].take();
    assert!(
        list(&owners)[0]["owner"] == "games" && owners[0]["bytes"].as_u64().unwrap() >= 3 << 20,
        "{owners:#}"
    );
}

fn root_can_probe_where_it_may_own_no_job(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_an_account_named_condor()
        .start("");
    let job = pool.write("work/job", "executable = /bin/true\nhold = true\nqueue\n");
    pool.condor("condor_submit", &[&job]).exits(1);
    assert_eq!(
        pool.tune(&["probe", "submit", "--count", "2", "--json"])
            .exits(0)
            .json()["count"],
        2
    );
    wait_until("the probe's jobs to go", || {
        pool.jobs(&["ClusterId"]).is_empty()
    });
}

fn a_probe_can_be_a_users_own_job(release: &'static str) {
    let policy = "SUBMIT_REQUIREMENT_NAMES = Ours\n\
                  SUBMIT_REQUIREMENT_Ours = Project =?= \"x\" && Owner == \"man\"";
    let pool = Pool::prepare(release).slow_opens("home", 200).start(policy);
    let home = pool.folder("home");
    let probe = ["probe", "submit", "--json", "--count", "3", "--as", "man"];
    pool.tune(&probe).refuses(&["Ours"]);
    pool.tune(&[&probe[..], &["--append", "queue 5"]].concat())
        .refuses(&["name = value"]);

    let options = [
        "--append",
        "+Project = \"x\"",
        "--append",
        "hold = false",
        "--log-dir",
        &home,
    ];
    let result = pool.tune(&[&probe[..], &options].concat()).exits(0).json();
    assert!(result["p50"].as_f64().unwrap() >= 0.2, "{result:#}");
    assert!(contents(home.as_ref()).is_empty());
    wait_until("the probe's jobs to go", || {
        pool.jobs(&["ClusterId"]).is_empty()
    });
    let history = pool
        .condor("condor_history", &["-af", "QDate", "LastJobStatus"])
        .exits(0)
        .stdout;
    let jobs: Vec<(&str, &str)> = history
        .lines()
        .map(|line| line.split_once(' ').unwrap())
        .collect();
    assert!(jobs.iter().all(|(_, status)| *status == "5"), "{history}");
    assert_ne!(jobs[0].0, jobs[2].0, "they were not spread over time");
}

fn real_submits_match_a_stopwatch_and_are_told_apart_by_user(release: &'static str) {
    let pool = Pool::prepare(release).slow_opens("home", 100).start("");
    let jobs = [
        ("games", "queue"),
        ("man", "log = ../home/job.log\nqueue 3"),
    ];
    for users in [&jobs[..1], &jobs[1..], &jobs[..]] {
        let times = Mutex::new(vec![Vec::new(); users.len()]);
        let step = || {
            for (number, (user, job)) in users.iter().enumerate() {
                let took = seconds(|| assert!(pool.try_submit_as(user, job)));
                times.lock().unwrap()[number].push(took);
            }
            true
        };
        let status = under_load(1, step, || pool.status("4"));
        let times = times.into_inner().unwrap();
        assert_eq!(
            list(&status["submits"]).len(),
            users.len(),
            "{:#}",
            status["submits"]
        );
        for ((user, _), times) in users.iter().zip(&times) {
            let ours = list(&status["submits"])
                .iter()
                .find(|runs| runs["user"] == *user)
                .unwrap();
            assert_within(
                0.1,
                ours["p50"].as_f64().unwrap(),
                median(times.clone()),
                user,
            );
        }
        if let [times] = times.as_slice() {
            assert_within(
                0.1,
                metric(&status, "submit_latency"),
                median(times.clone()),
                "submit_latency",
            );
        }
    }
    let status = under_load(
        1,
        || Ran::of(&mut pool.as_user("condor_q")).code == 0,
        || pool.status("1"),
    );
    assert_eq!(status["queries"][0]["user"], "games");
    assert!(metric(&status, "query_latency") > 0.0);
    assert_eq!(
        status["metrics"]["submit_latency"]["quality"],
        "unavailable"
    );
}
