//! Whatever the schedd waits for is named, with its user and its mount.

use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::support::pool::{Delays, OLD, Pool, SLOW_CLOSES, WITH_SLOTS, programs, under_load};
use crate::support::scenario::recommended;
use crate::support::{
    BINARY, Run, advice_with_bottleneck, assert_lacks, assert_mentions, finding, list, metric,
    number, set_mode, share, wait_for_json, wait_until, warnings,
};

on_both_releases!(
    a_wait_in_close_is_tied_to_its_log,
    a_close_that_hung_before_we_came_is_tied_to_its_log,
    a_slow_history_directory_is_named,
    a_client_that_holds_the_schedd_is_named,
    very_slow_syncs_are_named_without_the_schedds_counters,
    one_stall_in_a_quiet_window_is_a_finding,
    only_the_user_who_costs_time_is_named,
    a_wait_for_the_procd_is_not_idle_time,
    a_proxy_is_a_users_file_and_a_log_in_the_spool_is_a_job_log,
    busy_pools_that_are_healthy_get_no_warning,
);

/// Asserts that the advice names `home/job.log`, with its owner and its mount.
#[track_caller]
fn assert_blames_the_log(pool: &Pool, advice: &Value) {
    assert_eq!(advice["bottleneck"], "user-log", "{advice:#}");
    let subject = &finding(advice, "job-logs")["subject"];
    assert_eq!(subject["user"], "games", "{advice:#}");
    assert_eq!(subject["file"], pool.path_string("home/job.log"));
    assert_eq!(subject["mount"], pool.path_string("home"));
}

/// Runs `status` on a schedd that may be too busy to answer, so the exit status is not checked.
fn status_of_a_busy_schedd(pool: &Pool, window: &str) -> Value {
    pool.tune(&["status", "--json", "--window", window]).json()
}

fn a_wait_in_close_is_tied_to_its_log(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_CLOSES)
        .start("");
    let job = "log = ../home/job.log\nqueue 20";
    let arguments = ["advise", "--json", "--window", "2", "--save", "a.toml"];
    let advice = pool.under_submits(job, || pool.tune(&arguments).json());
    assert_blames_the_log(&pool, &advice);
    assert!(share(&advice, "unexplained") < 0.05, "{advice:#}");

    if release == OLD {
        assert_eq!(recommended(&advice), [("USERLOG_FILE_CACHE_MAX", "100")]);
        pool.tune(&["apply", "a.toml", "--yes"]).exits(0);
        pool.under_submits(job, || advice_with_bottleneck("none", || pool.advise("2")));
    }
}

fn a_close_that_hung_before_we_came_is_tied_to_its_log(release: &'static str) {
    let delays = Delays {
        close: 2000,
        ..Delays::default()
    };
    let pool = Pool::prepare(release)
        .with_slow_mount("home", delays)
        .start("");
    let stack = format!("/proc/{}/stack", pool.schedd_pid().unwrap());
    thread::scope(|scope| {
        scope.spawn(|| pool.try_submit("log = ../home/job.log\nqueue"));
        wait_until("the close", || {
            fs::read_to_string(&stack).unwrap().contains("fuse_flush")
        });
        let _hung = pool.hang("home");

        let advice = pool.advise("4");
        assert_blames_the_log(&pool, &advice);
        assert_eq!(recommended(&advice), []);
        assert_mentions(&advice["findings"][0]["action"], &pool.path_string("home"));
    });
}

fn a_slow_history_directory_is_named(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_opens("done", 20)
        .start("PER_JOB_HISTORY_DIR = $(LOCAL_DIR)/done");
    pool.submit("queue 1000");
    pool.as_user("condor_rm").arg("1").run().exits(0);

    let advice = pool.advise("2");
    assert_eq!(advice["bottleneck"], "history", "{advice:#}");
    let found = finding(&advice, "slow-files");
    assert_eq!(found["subject"]["mount"], pool.path_string("done"));
    assert_mentions(&found["action"], "PER_JOB_HISTORY_DIR");
}

fn a_client_that_holds_the_schedd_is_named(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_opens("programs", 20)
        .start("");
    for number in 0..10 {
        let program = pool.write(&format!("programs/{number}"), "#!/bin/sh\n");
        set_mode(program, 0o755);
    }
    let job = "executable = ../programs/$(Process)\nqueue 10";

    let advice = pool.under_submits(job, || {
        advice_with_bottleneck("clients", || pool.advise("3"))
    });
    let subject = &finding(&advice, "slow-client")["subject"];
    assert_eq!(subject["user"], "games");
    assert_eq!(subject["process"], "condor_submit");
    assert_eq!(subject["mount"], pool.path_string("programs"));
}

fn very_slow_syncs_are_named_without_the_schedds_counters(release: &'static str) {
    let delays = Delays {
        fsync: 480,
        ..Delays::default()
    };
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", delays)
        .start("");

    // This stands for a host so slow that no query comes back within the window.
    let slow_tools = pool.public_dir("slow-tools");
    let slow_query = pool.write("slow-tools/condor_status", "#!/bin/sh\nexec sleep 30\n");
    set_mode(slow_query, 0o755);
    let path = format!("{slow_tools}:{}:/usr/bin:/bin", programs(release).display());
    let run_advise = || {
        pool.command(BINARY)
            .env("PATH", path)
            .args(["advise", "--json", "--window", "3"])
            .run()
            .json()
    };

    // The pause keeps the fsyncs below 40% of the time.
    let pause_and_submit = || {
        thread::sleep(Duration::from_secs(1));
        pool.try_submit("queue")
    };
    let advice = under_load(1, pause_and_submit, run_advise);
    assert_eq!(advice["bottleneck"], "queue-log", "{advice:#}");
    assert_eq!(
        finding(&advice, "queue-syncs")["subject"]["mount"],
        pool.path_string("spool")
    );
}

fn one_stall_in_a_quiet_window_is_a_finding(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_opens("home", 150)
        .start("");
    let recorder = pool.start_recorder("1");
    recorder.wait_for_more_samples(2);
    pool.submit("log = ../home/job.log\nqueue 12");
    recorder.wait_for_more_samples(17);
    let recording = recorder.stop();

    let advice = pool
        .tune(&["--replay", &recording, "advise", "--json"])
        .exits(1)
        .json();
    assert_blames_the_log(&pool, &advice);
    assert_mentions(&finding(&advice, "job-logs")["summary"], "stalled");
    assert_lacks(&advice.to_string(), "many jobs in one submit");

    let status = pool
        .tune(&["--replay", &recording, "status", "--json"])
        .json();
    let stall = metric(&status, "longest_stall");
    assert!(stall >= 1.4, "{stall}");
}

fn only_the_user_who_costs_time_is_named(release: &'static str) {
    // The two mounts are of one kind, so that the kernel's stack cannot tell them apart.
    let pool = Pool::prepare(release)
        .with_slow_mount("home", SLOW_CLOSES)
        .with_slow_mount("quick", Delays::default())
        .start("");
    let submit_as_each_user = || {
        let log_dirs = [("games", "../home"), ("man", "../quick"), ("lp", ".")];
        log_dirs.iter().all(|(user, dir)| {
            pool.try_submit_as(user, &format!("log = {dir}/$(Cluster).log\nqueue 5"))
        })
    };
    let (advice, status) = under_load(1, submit_as_each_user, || {
        (pool.advise("4"), pool.status("4"))
    });

    let home = pool.path_string("home");
    let found = finding(&advice, "job-logs");
    assert_mentions(&found["summary"], &format!("games's job logs on {home}"));
    let remedy = if release == OLD {
        "logs open"
    } else {
        "Ask games to"
    };
    assert_mentions(&found["action"], remedy);
    assert_lacks(&found.to_string(), "man ");
    assert_lacks(&found.to_string(), "lp ");

    let most_of_the_waits = 0.85 * share(&status, "job-logs");
    let user = &status["waits_by_user"][0];
    assert_eq!(user["user"], "games");
    assert!(number(&user["share"]) >= most_of_the_waits, "{user:#}");
    let mount = &status["waits_by_mount"][0];
    assert_eq!(mount["mount"], home);
    assert!(number(&mount["share"]) >= most_of_the_waits, "{mount:#}");
}

fn a_wait_for_the_procd_is_not_idle_time(release: &'static str) {
    let pool = Pool::running(
        release,
        "SCHEDD_MIN_INTERVAL = 0\nSTART_LOCAL_UNIVERSE = true",
    );
    pool.submit("hold = false\nuniverse = local\nqueue 3000");
    let status = wait_for_json(
        || status_of_a_busy_schedd(&pool, "3"),
        |status| share(status, "procd-and-forks") > 0.05,
    );

    let waits: f64 = list(&status["waits"])
        .iter()
        .map(|wait| number(&wait["share"]))
        .sum();
    assert!(waits >= metric(&status, "duty_cycle") - 0.05, "{status:#}");
    assert!(
        share(&status, "unexplained") < 0.05,
        "{:#}",
        status["waits"]
    );
}

fn a_proxy_is_a_users_file_and_a_log_in_the_spool_is_a_job_log(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_opens("spool", 20)
        .with_slow_opens("home", 50)
        .start("SCHEDD_MIN_INTERVAL = 0");
    let job = "log = ../spool/job.log\nqueue 10";
    let status = pool.under_submits(job, || status_of_a_busy_schedd(&pool, "2"));
    let wait = &status["waits"][0];
    assert_eq!(wait["cause"], "job-logs", "{wait:#}");
    assert_eq!(wait["owner"], "games", "{wait:#}");

    // The schedd opens a scheduler-universe job's input as its owner, just as it opens a proxy.
    let input = pool.write("home/secret", "");
    // One large submit would not do, because its jobs can all have started by the time it returns.
    let job = "hold = false\nuniverse = scheduler\ninput = ../home/secret\nqueue 20";
    // condor_submit looks at the file too, and a wait for that client also names it.
    let is_on_the_input = |wait: &&Value| wait["path"] == input && wait["cause"] != "clients";
    let own_wait = |status: &Value| list(&status["waits"]).iter().find(is_on_the_input).cloned();
    let waits_for_the_input = |status: &Value| own_wait(status).is_some();
    let status = pool.under_submits(job, || {
        wait_for_json(|| status_of_a_busy_schedd(&pool, "1"), waits_for_the_input)
    });
    let wait = own_wait(&status).unwrap();
    assert_eq!(wait["cause"], "user-files", "{wait:#}");
    assert_eq!(wait["owner"], "games", "{wait:#}");
}

fn busy_pools_that_are_healthy_get_no_warning(release: &'static str) {
    let pool = Pool::running(release, WITH_SLOTS);
    pool.submit(
        "hold = false\nlog = short.log\nrequest_memory = 16\nrequest_disk = 4096\nqueue 300",
    );
    wait_until("jobs to run", || {
        pool.read("work/short.log").contains("Job terminated")
    });
    let advise = || advice_with_bottleneck("none", || pool.advise("3"));
    assert_is_healthy(&advise());
    pool.as_user("condor_rm").arg("1").run();
    wait_until("an empty queue", || pool.job_count() == 0);

    let small_submit = || pool.try_submit("log = job.log\nqueue");
    assert_is_healthy(&under_load(2, small_submit, advise));

    let large_submit = "log = job.log\nqueue 100";
    assert_is_healthy(&pool.under_submits(large_submit, advise));
}

#[track_caller]
fn assert_is_healthy(advice: &Value) {
    assert!(warnings(advice).is_empty(), "{advice:#}");
    assert_mentions(&advice["looked_at"], "its waits");
}
