//! Whatever the schedd waits for is named, with its user and its mount.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::support::pool::{Delays, OLD, Pool, SLOW_CLOSES, WITH_SLOTS, under_load};
use crate::support::scenario::recommended;
use crate::support::screen::Screen;
use crate::support::{
    BINARY, Ran, assert_mentions, finding, list, metric, share, wait_for, wait_until, warnings,
};

on_both_releases!(
    a_wait_in_close_is_tied_to_its_log,
    a_close_that_hung_before_we_came_is_tied_to_its_log,
    a_slow_history_folder_is_named,
    a_client_that_holds_the_schedd_is_named,
    very_slow_syncs_are_named_without_the_schedds_counters,
    one_stall_in_a_quiet_window_is_a_finding,
    only_the_user_who_costs_time_is_named,
    a_wait_for_the_procd_is_not_idle_time,
    a_proxy_is_a_users_file_and_a_log_in_the_spool_is_a_job_log,
    busy_pools_that_are_healthy_get_no_warning,
);

fn text(pool: &Pool, name: &str) -> String {
    pool.path(name).display().to_string()
}

#[track_caller]
fn assert_blames_the_log(pool: &Pool, advice: &Value) {
    assert_eq!(advice["bottleneck"], "user-log", "{advice:#}");
    let subject = &finding(advice, "job-logs")["subject"];
    assert_eq!(subject["user"], "games", "{advice:#}");
    assert_eq!(subject["file"], text(pool, "home/job.log"));
    assert_eq!(subject["mount"], text(pool, "home"));
}

fn a_wait_in_close_is_tied_to_its_log(release: &'static str) {
    let pool = Pool::prepare(release).slow("home", SLOW_CLOSES).start("");
    let job = "log = ../home/job.log\nqueue 20";
    let advice = pool.under_submits(job, || {
        pool.tune(&["advise", "--json", "--window", "2", "--save", "a.toml"])
            .json()
    });
    assert_blames_the_log(&pool, &advice);
    assert!(share(&advice, "unexplained") < 0.05, "{advice:#}");
    if release == OLD {
        assert_eq!(recommended(&advice), [("USERLOG_FILE_CACHE_MAX", "100")]);
        pool.tune(&["apply", "a.toml", "--yes"]).exits(0);
        let after = pool.under_submits(job, || pool.advise("2"));
        assert_eq!(after["bottleneck"], "none", "{after:#}");
    }
}

fn a_close_that_hung_before_we_came_is_tied_to_its_log(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow(
            "home",
            Delays {
                close: 2000,
                ..Delays::default()
            },
        )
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
        assert_mentions(&advice["findings"][0]["action"], &text(&pool, "home"));
    });
}

fn a_slow_history_folder_is_named(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow_opens("done", 20)
        .start("PER_JOB_HISTORY_DIR = $(LOCAL_DIR)/done");
    pool.submit("queue 1000");
    Ran::of(pool.as_user("condor_rm").arg("1")).exits(0);
    let advice = pool.advise("2");
    assert_eq!(advice["bottleneck"], "history", "{advice:#}");
    let found = finding(&advice, "slow-files");
    assert_eq!(found["subject"]["mount"], text(&pool, "done"));
    assert_mentions(&found["action"], "PER_JOB_HISTORY_DIR");
}

fn a_client_that_holds_the_schedd_is_named(release: &'static str) {
    let pool = Pool::prepare(release).slow_opens("programs", 20).start("");
    for number in 0..10 {
        let program = pool.write(&format!("programs/{number}"), "#!/bin/sh\n");
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let job = "executable = ../programs/$(Process)\nqueue 10";
    let advice = pool.under_submits(job, || pool.advise("3"));
    assert_eq!(advice["bottleneck"], "clients", "{advice:#}");
    let subject = &finding(&advice, "slow-client")["subject"];
    assert_eq!(subject["user"], "games");
    assert_eq!(subject["process"], "condor_submit");
    assert_eq!(subject["mount"], text(&pool, "programs"));
}

fn very_slow_syncs_are_named_without_the_schedds_counters(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow(
            "spool",
            Delays {
                fsync: 480,
                ..Delays::default()
            },
        )
        .start("");
    // As on a host so slow that no query comes back within the window.
    let slow_tools = pool.folder("slow-tools");
    let tool = pool.write("slow-tools/condor_status", "#!/bin/sh\nexec sleep 30\n");
    fs::set_permissions(tool, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = pool.command(BINARY);
    let path = command
        .get_envs()
        .find(|(name, _)| *name == "PATH")
        .unwrap()
        .1
        .unwrap()
        .to_owned();
    command
        .env("PATH", format!("{slow_tools}:{}", path.display()))
        .args(["advise", "--json", "--window", "3"]);
    // The rest keeps the syncs below 40% of the time.
    let submit_and_rest = || {
        thread::sleep(Duration::from_millis(1000));
        pool.try_submit("queue")
    };
    let advice = under_load(1, submit_and_rest, || Ran::of(&mut command).json());
    assert_eq!(advice["bottleneck"], "queue-log", "{advice:#}");
    assert_eq!(
        finding(&advice, "queue-syncs")["subject"]["mount"],
        text(&pool, "spool")
    );
}

fn one_stall_in_a_quiet_window_is_a_finding(release: &'static str) {
    let pool = Pool::prepare(release).slow_opens("home", 150).start("");
    let file = text(&pool, "recording");
    let mut recorder =
        Screen::open(
            pool.command(BINARY)
                .args(["record", &file, "--interval", "1"]),
        );
    let samples = || {
        fs::read_to_string(&file)
            .unwrap_or_default()
            .matches("{\"sample\"")
            .count()
    };
    wait_until("a first sample", || samples() > 1);
    pool.submit("log = ../home/job.log\nqueue 12");
    wait_until("a quiet time", || samples() > 20);
    assert_eq!(recorder.press("\x03").ends(), 0);

    let advice = pool
        .tune(&["--replay", &file, "advise", "--json"])
        .exits(1)
        .json();
    assert_blames_the_log(&pool, &advice);
    assert_mentions(&finding(&advice, "job-logs")["summary"], "stalled");
    assert!(!advice.to_string().contains("many jobs in one submit"));
    let stall = metric(
        &pool.tune(&["--replay", &file, "status", "--json"]).json(),
        "longest_stall",
    );
    assert!(stall >= 1.4, "{stall}");
}

fn only_the_user_who_costs_time_is_named(release: &'static str) {
    // Two mounts of one kind, so that the kernel's stack cannot tell them apart.
    let pool = Pool::prepare(release)
        .slow("home", SLOW_CLOSES)
        .slow("quick", Delays::default())
        .start("");
    let step = || {
        let users = [("games", "../home"), ("man", "../quick"), ("lp", ".")];
        users.iter().all(|(user, folder)| {
            pool.try_submit_as(user, &format!("log = {folder}/$(Cluster).log\nqueue 5"))
        })
    };
    let (advice, status) = under_load(1, step, || (pool.advise("4"), pool.status("4")));
    let found = finding(&advice, "job-logs");
    assert_mentions(
        &found["summary"],
        &format!("games's job logs on {}", text(&pool, "home")),
    );
    assert_mentions(
        &found["action"],
        if release == OLD {
            "logs open"
        } else {
            "Ask games to"
        },
    );
    assert!(
        !found.to_string().contains("man ") && !found.to_string().contains("lp "),
        "{found:#}"
    );
    for (list, key, name) in [
        ("waits_by_user", "user", "games".to_owned()),
        ("waits_by_mount", "mount", text(&pool, "home")),
    ] {
        assert_eq!(status[list][0][key], name);
        assert!(
            status[list][0]["share"].as_f64().unwrap() >= 0.85 * share(&status, "job-logs"),
            "{:#}",
            status[list]
        );
    }
}

fn a_wait_for_the_procd_is_not_idle_time(release: &'static str) {
    let pool = Pool::running(
        release,
        "SCHEDD_MIN_INTERVAL = 0\nSTART_LOCAL_UNIVERSE = true",
    );
    pool.submit("hold = false\nuniverse = local\nqueue 3000");
    let status = wait_for(|| {
        let status = pool.tune(&["status", "--json", "--window", "3"]).json();
        if share(&status, "procd-and-forks") > 0.05 {
            Ok(status)
        } else {
            Err(format!("{:#}", status["budget"]))
        }
    });
    let waits: f64 = list(&status["waits"])
        .iter()
        .map(|wait| wait["share"].as_f64().unwrap())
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
        .slow_opens("spool", 20)
        .slow_opens("home", 50)
        .start("SCHEDD_MIN_INTERVAL = 0");
    let largest = |job: &str| {
        pool.under_submits(job, || {
            pool.tune(&["status", "--json", "--window", "2"]).json()
        })["waits"][0]
            .take()
    };
    let wait = largest("log = ../spool/job.log\nqueue 10");
    assert_eq!(
        (&wait["cause"], &wait["owner"]),
        (&"job-logs".into(), &"games".into()),
        "{wait:#}"
    );

    // The schedd opens a scheduler-universe job's input as its owner, just as it opens a proxy.
    pool.write("home/secret", "");
    // One large submit would not do, since its jobs can all have started by the time it returns.
    let job = "hold = false\nuniverse = scheduler\ninput = ../home/secret\nqueue 20";
    let find_the_wait = || {
        let waits = pool.tune(&["status", "--json", "--window", "1"]).json()["waits"].take();
        let secret = list(&waits)
            .iter()
            .find(|wait| wait["path"] == text(&pool, "home/secret"));
        secret.cloned().ok_or(format!("{waits:#}"))
    };
    let wait = pool.under_submits(job, || wait_for(find_the_wait));
    assert_eq!(
        (&wait["cause"], &wait["owner"]),
        (&"user-files".into(), &"games".into()),
        "{wait:#}"
    );
}

fn busy_pools_that_are_healthy_get_no_warning(release: &'static str) {
    let pool = Pool::running(release, WITH_SLOTS);
    let short_jobs =
        "hold = false\nlog = short.log\nrequest_memory = 16\nrequest_disk = 4096\nqueue 300";
    pool.submit(short_jobs);
    wait_until("jobs to run", || {
        fs::read_to_string(pool.path("work/short.log"))
            .unwrap()
            .contains("Job terminated")
    });
    let mut advices = vec![pool.advise("3")];
    Ran::of(pool.as_user("condor_rm").arg("1"));
    wait_until("an empty queue", || pool.jobs(&["ClusterId"]).is_empty());
    advices.push(under_load(
        2,
        || pool.try_submit("log = job.log\nqueue"),
        || pool.advise("3"),
    ));
    advices.push(pool.under_submits("log = job.log\nqueue 100", || pool.advise("3")));
    for advice in advices {
        assert_eq!(warnings(&advice), [""; 0], "{advice:#}");
        assert_eq!(advice["bottleneck"], "none", "{advice:#}");
        assert_mentions(&advice["looked_at"], "its waits");
    }
}
