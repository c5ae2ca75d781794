use serde_json::{Value, json};

use crate::support::pool::{OLD, Pool, SLOW_DISK, SLOW_HOME};
use crate::support::scenario::recommended;
use crate::support::{finding, list};

on_both_releases!(
    a_slow_spool_gets_a_safe_move_first,
    a_healthy_pool_gets_no_change,
    a_slow_home_gets_the_cache_where_there_is_one,
    syncs_off_on_a_fast_disk_are_turned_back_on
);

fn advise(pool: &Pool, job: &str, options: &[&str]) -> Value {
    pool.under_submits(job, || {
        pool.tune(&[&["advise", "--json", "--window", "2"], options].concat())
            .json()
    })
}

fn a_slow_spool_gets_a_safe_move_first(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow("spool", SLOW_DISK)
        .slow("as-slow", SLOW_DISK)
        .in_memory("memory", "2g")
        .start("");
    let [fast, as_slow, memory] = ["fast", "as-slow", "memory"].map(|name| pool.folder(name));
    let (saved, moved) = (
        pool.path("advice.toml").display().to_string(),
        format!("{fast}/job_queue.log"),
    );
    let advice = advise(&pool, "queue", &["--fast-dir", &fast, "--save", &saved]);
    assert_eq!(
        (&advice["bottleneck"], recommended(&advice)),
        (&"queue-log".into(), vec![("JOB_QUEUE_LOG", moved.as_str())])
    );
    let first = &advice["findings"][0];
    assert_eq!(
        (&first["severity"], &first["risk"]),
        (&"warning".into(), &"none".into())
    );
    let riskier = list(&first["alternatives"])
        .iter()
        .find(|other| other["changes"][0]["knob"] == "CONDOR_FSYNC")
        .unwrap();
    assert_eq!(
        (&riskier["changes"], &riskier["risk"]),
        (
            &json!([{ "knob": "CONDOR_FSYNC", "from": "true", "to": "false" }]),
            &"recent-jobs".into()
        )
    );
    let export = pool.tune(&["export", &saved]).exits(0).stdout;
    assert!(
        export.contains(&format!("\nJOB_QUEUE_LOG = {moved}\n")) && export.contains("condor_off")
    );

    // The safe move stays first whatever is accepted, and a probe sees through a folder that is no
    // faster.
    let offers = [
        "--fast-dir",
        &as_slow,
        "--fast-dir",
        &memory,
        "--fast-dir",
        &fast,
        "--probe",
        "--accept",
        "queue",
    ];
    let advice = advise(&pool, "queue", &offers);
    assert_eq!(recommended(&advice), [("JOB_QUEUE_LOG", moved.as_str())]);
    let first = &advice["findings"][0];
    assert!(
        first["evidence"]
            .to_string()
            .contains("as-slow will not do: it is not much faster"),
        "{first:#}"
    );
    assert_eq!(
        list(&first["alternatives"]).last().unwrap()["risk"],
        "queue"
    );
}

fn a_healthy_pool_gets_no_change(release: &'static str) {
    let pool = Pool::running(release, "");
    let fast = pool.folder("fast");
    let idle = pool
        .tune(&["advise", "--json", "--window", "1", "--fast-dir", &fast])
        .exits(0)
        .json();
    assert_eq!(
        (
            &idle["bottleneck"],
            recommended(&idle),
            &finding(&idle, "little-load")["severity"]
        ),
        (&"none".into(), vec![], &"info".into())
    );
    let busy = advise(
        &pool,
        "log = job.log\nqueue 5",
        &["--fast-dir", &fast, "--accept", "queue"],
    );
    assert_eq!(
        (&busy["bottleneck"], recommended(&busy)),
        (&"none".into(), vec![]),
        "{busy:#}"
    );
    assert!(
        list(&busy["findings"])
            .iter()
            .all(|finding| finding["severity"] == "info"),
        "{busy:#}"
    );
}

fn a_slow_home_gets_the_cache_where_there_is_one(release: &'static str) {
    let pool = Pool::prepare(release).slow("home", SLOW_HOME).start("");
    let (job, saved) = (
        "log = ../home/job.log\nqueue 50",
        pool.path("advice.toml").display().to_string(),
    );
    let advice = advise(&pool, job, &["--accept", "queue", "--save", &saved]);
    assert_eq!(advice["bottleneck"], "user-log");
    let evidence = finding(&advice, "job-logs")["evidence"].to_string();
    assert!(
        evidence.contains("games") && evidence.contains("/home (fuse"),
        "{evidence}"
    );
    assert!(!advice.to_string().contains("CONDOR_FSYNC"));
    if release != OLD {
        return assert_eq!(recommended(&advice), []);
    }
    assert_eq!(recommended(&advice), [("USERLOG_FILE_CACHE_MAX", "100")]);
    pool.tune(&["apply", &saved, "--yes"]).exits(0);
    let after = advise(&pool, job, &[]);
    assert!(
        list(&after["findings"])
            .iter()
            .all(|finding| finding["rule"] != "job-logs"),
        "{after:#}"
    );
}

fn syncs_off_on_a_fast_disk_are_turned_back_on(release: &'static str) {
    let pool = Pool::running(release, "CONDOR_FSYNC = false");
    let advice = advise(&pool, "queue", &["--probe"]);
    assert_eq!(
        (&advice["bottleneck"], recommended(&advice)),
        (&"none".into(), vec![("CONDOR_FSYNC", "true")])
    );
    assert_eq!(
        recommended(&advise(
            &pool,
            "queue",
            &["--probe", "--accept", "recent-jobs"]
        )),
        []
    );
}
