//! Moving the queue log and the spool, and back.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};

use crate::support::pool::{Pool, WITH_SLOTS};
use crate::support::{BINARY, Ran, finding, list, wait_until};

on_both_releases!(
    the_log_moves_and_comes_back_under_running_jobs,
    the_spool_moves_unless_jobs_hold_its_path,
    a_stopped_pool_can_be_moved,
    the_spool_moves_while_only_the_negotiator_runs,
    a_restart_needs_room_to_compact_the_log,
    unsafe_targets_are_refused,
    a_schedd_that_dies_or_opens_another_log_is_taken_back,
    a_way_back_that_fails_says_that_the_schedd_is_down,
    a_disk_that_drops_out_is_left_for_the_original,
    no_queue_goes_where_the_startd_would_delete_it,
    a_slow_start_is_left_alone,
    a_slow_stop_shows_progress,
    a_missing_folder_is_made_and_attributes_are_kept,
    one_of_two_schedds_moves_alone,
);

fn the_log_moves_and_comes_back_under_running_jobs(release: &'static str) {
    let pool = Pool::running(release, WITH_SLOTS);
    let finish = pool.start_jobs(3);
    pool.submit("queue 10000");
    let (before, jobs, log) = (
        pool.config_folder(),
        pool.job_ids(),
        pool.daemons_folder("fast") + "/job_queue.log",
    );
    let set = format!("JOB_QUEUE_LOG={log}");
    pool.tune(&["apply", "fast-queue-disk", "--set", &set, "--yes"])
        .refuses(&["--restart"]);

    let moved = pool
        .tune(&[
            "apply",
            "fast-queue-disk",
            "--set",
            &set,
            "--yes",
            "--restart",
            "--reason",
            "slow SAN",
        ])
        .exits(0);
    assert!(moved.stdout.contains("10003 jobs"), "{}", moved.stdout);
    assert!(
        moved.stdout.contains("3 of 3 running jobs reconnected."),
        "{}",
        moved.stdout
    );
    assert_eq!((pool.job_ids(), pool.open_queue_log()), (jobs, log.clone()));
    assert!(
        !pool.path("spool/job_queue.log").exists()
            && pool.path("spool/job_queue.log.retired-1").exists()
    );
    assert!(
        fs::read_to_string(pool.path("config.d/zz-condor-tune.conf"))
            .unwrap()
            .starts_with("# DO NOT REMOVE")
    );
    assert_eq!(
        pool.tune(&["history", "--json"]).json()["changes"][0]["reason"],
        "slow SAN"
    );
    pool.tune(&["verify"]).exits(0);

    pool.submit("queue 2");
    let jobs = pool.job_ids();
    pool.tune(&["apply", "dagman", "--replace", "--yes"])
        .refuses(&["--restart"]);
    pool.tune(&["rollback", "--yes", "--restart"]).exits(0);
    assert_eq!((pool.job_ids(), pool.config_folder()), (jobs, before));
    assert!(
        pool.open_queue_log().ends_with("spool/job_queue.log")
            && !pool.path("fast/job_queue.log").exists()
    );
    assert_eq!(finish(), 3);
}

fn the_spool_moves_unless_jobs_hold_its_path(release: &'static str) {
    let pool = Pool::running(release, &format!("{WITH_SLOTS}\nSCHEDD_MIN_INTERVAL = 0"));
    let new = pool.daemons_folder("new");
    for (options, description) in [
        (&["-spool"][..], "queue"),
        (&[], "max_materialize = 1\nhold = true\nqueue 5"),
    ] {
        let job = pool.write(
            "work/job",
            &format!("executable = /bin/true\nrequirements = false\n{description}\n"),
        );
        Ran::of(pool.as_user("condor_submit").args(options).arg(job)).exits(0);
        pool.move_to("SPOOL", &new)
            .refuses(&["hold the path of the old SPOOL", "only JOB_QUEUE_LOG"]);
        pool.condor("condor_rm", &["-all"]);
        wait_until("an empty queue", || {
            pool.tune(&[
                "apply",
                "balanced",
                "--set",
                &format!("SPOOL={new}"),
                "--dry-run",
            ])
            .code
                == 0
        });
    }
    let naming = pool.write(
        "config.d/20-literal.conf",
        &format!("HISTORY = {}/history\n", pool.path("spool").display()),
    );
    pool.move_to("SPOOL", &new)
        .refuses(&["20-literal.conf:1", "$(SPOOL)"]);
    fs::remove_file(naming).unwrap();

    pool.submit("queue 3");
    let finish = pool.start_jobs(1);
    let local = pool.write(
        "work/local",
        "universe = local\nexecutable = /bin/sleep\narguments = 600\nqueue\n",
    );
    Ran::of(pool.as_user("condor_submit").arg(local)).exits(0);
    fs::create_dir(pool.path("spool/left")).unwrap();
    symlink("/etc/shadow", pool.path("spool/left/planted")).unwrap();
    lchown(pool.path("spool/left"), Some(5), Some(60)).unwrap();
    let jobs = pool.job_ids();
    let moved = pool.move_to("SPOOL", &new).exits(0);
    assert!(
        moved.stdout.contains("Stop SCHEDD, NEGOTIATOR")
            && moved.stdout.contains("1 local-universe job will be killed")
    );
    assert_eq!(
        (pool.job_ids(), pool.open_queue_log()),
        (jobs.clone(), format!("{new}/job_queue.log"))
    );
    assert!(
        pool.path("new/left/planted").is_symlink() && pool.path("new/Accountantnew.log").exists()
    );
    assert_eq!(fs::metadata(pool.path("new/left")).unwrap().uid(), 5);

    pool.tune(&[
        "apply",
        "balanced",
        "--unset",
        "SPOOL",
        "--yes",
        "--restart",
    ])
    .exits(0);
    assert_eq!(pool.job_ids(), jobs);
    assert!(
        pool.path("spool/left/planted").is_symlink() && !pool.path("new/job_queue.log").exists()
    );
    assert_eq!(finish(), 1);
}

fn a_stopped_pool_can_be_moved(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.submit("queue 3");
    let (jobs, log) = (pool.job_ids(), pool.daemons_folder("fast") + "/queue");
    pool.stop();
    pool.move_to("SCHEDD.JOB_QUEUE_LOG", &log).exits(3);
    assert_eq!(
        pool.condor(
            "condor_config_val",
            &["-subsystem", "JOB_ROUTER", "JOB_QUEUE_LOG"]
        )
        .stdout
        .trim(),
        log
    );
    pool.restart();
    assert_eq!((pool.job_ids(), pool.open_queue_log()), (jobs.clone(), log));

    // One that the admin turned off stays off.
    pool.turn_the_schedd_off();
    pool.tune(&["apply", "balanced", "--unset", "JOB_QUEUE_LOG", "--yes"])
        .exits(3);
    assert_eq!(pool.schedd_pid(), None);
    pool.restart();
    assert_eq!(pool.job_ids(), jobs);
}

fn the_spool_moves_while_only_the_negotiator_runs(release: &'static str) {
    let pool = Pool::running(release, "DAEMON_LIST = $(DAEMON_LIST) NEGOTIATOR");
    pool.submit("queue 3");
    wait_until("the negotiator", || {
        pool.path("spool/Accountantnew.log").exists()
    });
    pool.turn_the_schedd_off();
    let moved = pool.move_to("SPOOL", &pool.daemons_folder("new")).exits(3);
    assert!(
        moved.stdout.contains("Stop NEGOTIATOR") && moved.stdout.contains("it is not running"),
        "{moved:?}"
    );
    assert!(pool.schedd_pid().is_none() && !pool.path("spool/job_queue.log").exists());
    pool.restart();
    assert_eq!(pool.job_ids().len(), 3);
}

fn a_restart_needs_room_to_compact_the_log(release: &'static str) {
    let pool = Pool::prepare(release).in_memory("spool", "4m").start("");
    pool.submit("queue 3000");
    let (pid, free) = (
        pool.schedd_pid(),
        nix::sys::statvfs::statvfs(&pool.path("spool")).unwrap(),
    );
    pool.write(
        "spool/filler",
        &"x".repeat((free.blocks_available() * free.fragment_size()) as usize - 32_768),
    );
    pool.tune(&[
        "apply",
        "balanced",
        "--set",
        "PASSWD_CACHE_REFRESH=600",
        "--yes",
        "--restart",
    ])
    .refuses(&["to compact its log", "Make room"]);
    assert_eq!(pool.schedd_pid(), pid);

    let moved = pool
        .move_to("JOB_QUEUE_LOG", &(pool.daemons_folder("fast") + "/log"))
        .exits(0);
    assert!(moved.stdout.contains("there may be no way back") && pool.job_ids().len() == 3000);
}

fn unsafe_targets_are_refused(release: &'static str) {
    let pool = Pool::prepare(release)
        .in_memory("small", "8m")
        .in_memory("memory", "1g")
        .start("");
    pool.submit("queue 3");
    let (before, pid, fast) = (
        pool.config_folder(),
        pool.schedd_pid(),
        pool.daemons_folder("fast"),
    );
    let refused = |path: &str, words: &[&str]| {
        pool.move_to("JOB_QUEUE_LOG", pool.path(path).to_str().unwrap())
            .refuses(words)
    };
    refused(
        "missing/below/log",
        &["does not exist", "install -d -o daemon"],
    );
    pool.daemons_folder("unmounted");
    refused(
        "unmounted/condor/log",
        &["like a mount point without its disk"],
    );
    for name in [
        "spool/job_queue.log.tmp",
        "spool/job_queue.log.1",
        "fast/job_queue.log.retired-1",
        "spool/history",
    ] {
        refused(name, &[]);
    }
    assert!(!pool.path("state").exists());
    refused("small/log", &["too little"]);
    refused("memory/log", &["--accept queue"]);
    refused("spool/queue", &["condor_preen"]);
    pool.write("fast/taken", "107 1 CreationTimestamp 1\n");
    refused("fast/taken", &["may be another queue"]);
    pool.move_to("SPOOL", &fast).refuses(&["must be empty"]);
    pool.move_to("SPOOL", &pool.daemons_folder("spool/below"))
        .refuses(&["SPOOL"]);
    fs::create_dir(pool.path("roots")).unwrap();
    refused("roots/log", &["cannot be written by daemon"]);
    fs::set_permissions(pool.path("roots"), fs::Permissions::from_mode(0o777)).unwrap();
    refused("roots/log", &["another user can write"]);
    Ran::of(pool.as_user("ln").args(["-s", &fast, "link"])).exits(0);
    refused("work/link/log", &["could have planted"]);

    let router = format!(
        "JOB_ROUTER_SCHEDD1_SPOOL = {}\n",
        pool.path("spool").display()
    );
    for (content, words) in [
        ("# This file is managed by Puppet\n", "--format puppet"),
        (&router, "the job router"),
    ] {
        let file = pool.write("config.d/20-other.conf", content);
        refused("fast/log", &[words]);
        fs::remove_file(file).unwrap();
    }
    let lock = fs::File::open(pool.path("config.d")).unwrap();
    lock.lock().unwrap();
    refused("fast/log", &["another run"]);
    drop(lock);
    let unpermitted = Ran::of(
        pool.command(BINARY)
            .env("_CONDOR_MASTER_ADDRESS_FILE", "/nonexistent")
            .args([
                "apply",
                "balanced",
                "--yes",
                "--restart",
                "--set",
                &format!("JOB_QUEUE_LOG={fast}/log"),
            ]),
    );
    unpermitted.refuses(&["cannot find the master", "as they were"]);
    assert_eq!(
        (
            pool.config_folder(),
            pool.schedd_pid(),
            pool.job_ids().len()
        ),
        (before, pid, 3)
    );
}

/// The master starts the schedd through a script, which does `mischief` whenever the managed file
/// exists.
fn with_mischief(release: &'static str, mischief: &str) -> Pool {
    let pool = Pool::prepare(release);
    let (home, schedd) = (
        pool.path("").display().to_string(),
        crate::support::pool::programs(release).join("../sbin/condor_schedd"),
    );
    let script = format!(
        "#!/bin/sh\n\
         cd {home}\n\
         if [ -e config.d/zz-condor-tune.conf ]; then {mischief}; fi\n\
         exec {} \"$@\"\n",
        schedd.display()
    );
    let script = pool.write("schedd", &script);
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let pool = pool.start(&format!("SCHEDD = {script}"));
    pool.submit("queue 3");
    pool
}

fn a_schedd_that_dies_or_opens_another_log_is_taken_back(release: &'static str) {
    let takes_a_job_and_dies =
        r"printf '105 \n101 09.-1 Job Machine\n106 \n' >> fast/log; touch fast/log; exit 4";
    for (mischief, words) in [
        ("exit 4", "the schedd exited"),
        (takes_a_job_and_dies, "the schedd exited"),
        ("truncate -s 100 fast/log; exit 4", "the original is used"),
        (
            "export _CONDOR_JOB_QUEUE_LOG=$PWD/spool/job_queue.log",
            "instead",
        ),
    ] {
        let pool = with_mischief(release, mischief);
        let (before, jobs) = (pool.config_folder(), pool.job_ids());
        let moved = pool.move_to("JOB_QUEUE_LOG", &(pool.daemons_folder("fast") + "/log"));
        assert_eq!(
            moved.stderr.contains("Copying") && moved.stderr.contains("fast/log to"),
            mischief == takes_a_job_and_dies
        );
        moved.refuses(&[words, "as they were"]);
        assert_eq!(
            (pool.config_folder(), pool.job_ids()),
            (before, jobs),
            "{mischief}"
        );
        assert!(!pool.path("fast/log").exists());
        assert_eq!(
            list(&pool.tune(&["history", "--json"]).json()["changes"])[0]["status"],
            "abandoned"
        );
        pool.tune(&["verify"]).exits(0);
    }
}

fn a_way_back_that_fails_says_that_the_schedd_is_down(release: &'static str) {
    // The file stands where the copy back would have its draft.
    let pool = with_mischief(
        release,
        "echo '106 ' >> fast/log; touch spool/job_queue.log.draft-1; exit 4",
    );
    let said = pool
        .move_to("JOB_QUEUE_LOG", &(pool.daemons_folder("fast") + "/log"))
        .exits(3)
        .stdout;
    assert!(
        said.contains("THE SCHEDD IS NOT BACK") && !said.contains("Written, but"),
        "{said}"
    );
    assert!(pool.path("fast/log").exists() && pool.path("spool/job_queue.log").exists());
}

fn a_disk_that_drops_out_is_left_for_the_original(release: &'static str) {
    let pool = with_mischief(release, "rm -r fast; exit 4");
    let said = pool
        .move_to("JOB_QUEUE_LOG", &(pool.daemons_folder("fast") + "/log"))
        .exits(3)
        .stdout;
    assert!(
        said.contains("is undone") && said.contains("MAY BE MISSING"),
        "{said}"
    );
    assert_eq!(pool.job_ids().len(), 3);
}

fn no_queue_goes_where_the_startd_would_delete_it(release: &'static str) {
    let pool = Pool::prepare(release).in_memory("spool", "1g").start("");
    let (inside, startd) = (
        pool.daemons_folder("execute/queue"),
        "DAEMON_LIST = $(DAEMON_LIST) STARTD\n",
    );
    pool.write("config.d/20-startd.conf", startd);
    pool.move_to("JOB_QUEUE_LOG", &format!("{inside}/log"))
        .refuses(&["outside EXECUTE"]);
    let advice = pool
        .tune(&["advise", "--window", "0.2", "--fast-dir", &inside])
        .stdout;
    assert!(
        advice.contains("will not do: it is inside EXECUTE")
            && !advice.contains("queue/job_queue.log"),
        "{advice}"
    );
    pool.write(
        "config.d/20-startd.conf",
        &format!("{startd}JOB_QUEUE_LOG = {inside}/log\n"),
    );
    finding(
        &pool.tune(&["check", "--json"]).exits(1).json(),
        "startd-deletes-queue",
    );
}

fn a_slow_start_is_left_alone(release: &'static str) {
    // It waits for credentials before it opens the queue.
    let pool = with_mischief(
        release,
        "export _CONDOR_SEC_CREDENTIAL_DIRECTORY_KRB=$PWD/work",
    );
    let (jobs, log) = (pool.job_ids(), pool.daemons_folder("fast") + "/log");
    pool.move_to("JOB_QUEUE_LOG", &log).exits(3);
    assert!(
        pool.tune(&["history"])
            .stderr
            .contains("condor-tune recover")
    );
    pool.write("work/CREDMON_COMPLETE", "");
    pool.wait_for_schedd();
    pool.tune(&["recover", "--yes"]).exits(0);
    assert_eq!((pool.job_ids(), pool.open_queue_log()), (jobs, log));
    assert!(!pool.path("spool/job_queue.log").exists());
}

fn a_slow_stop_shows_progress(release: &'static str) {
    let pool = Pool::running(release, "");
    let schedd = pool.schedd_pid().unwrap().to_string();
    let mut delay = pool.command("strace");
    delay.args([
        "-o",
        "/dev/null",
        "-e",
        "inject=exit_group:delay_enter=7000000",
        "-p",
        &schedd,
    ]);
    let mut tracer = delay.spawn().unwrap();
    let status = format!("/proc/{schedd}/status");
    wait_until("the tracer", || {
        !fs::read_to_string(&status)
            .unwrap()
            .contains("TracerPid:\t0")
    });
    let moved = pool
        .move_to("JOB_QUEUE_LOG", &(pool.daemons_folder("fast") + "/log"))
        .exits(0);
    assert!(
        moved
            .stderr
            .contains(&format!("SCHEDD (pid {schedd}) is still stopping after")),
        "{moved:?}"
    );
    tracer.wait().unwrap();
}

fn a_missing_folder_is_made_and_attributes_are_kept(release: &'static str) {
    let pool = Pool::prepare(release)
        .on_disk("disk", "ext4", "rw")
        .start("");
    fs::set_permissions(pool.path("disk"), fs::Permissions::from_mode(0o755)).unwrap();
    pool.submit("queue 3");
    let label = b"system_u:object_r:condor_var_lib_t:s0\0";
    let labelled = pool.write("spool/labelled", "");
    xattr::set(&labelled, "user.site", b"kept").unwrap();
    for path in [labelled.into(), pool.path("spool")] {
        xattr::set(path, "security.selinux", label).unwrap();
    }
    let new = pool.path("disk/spool");
    let moved = pool.move_to("SPOOL", new.to_str().unwrap()).exits(0);
    assert!(
        moved.stdout.contains("Make the folder") && moved.stdout.contains("semanage"),
        "{moved:?}"
    );
    assert_eq!(
        (pool.job_ids().len(), new.metadata().unwrap().uid()),
        (3, pool.path("log").metadata().unwrap().uid())
    );
    assert_eq!(
        xattr::get(new.join("labelled"), "user.site")
            .unwrap()
            .unwrap(),
        b"kept"
    );
    for path in [new.join("labelled"), new] {
        assert_eq!(
            xattr::get(path, "security.selinux").unwrap().unwrap(),
            label
        );
    }
}

fn one_of_two_schedds_moves_alone(release: &'static str) {
    let pool = Pool::with_a_second_schedd(release);
    let (first, log) = (
        pool.schedd_pid(),
        pool.daemons_folder("fast") + "/job_queue.log",
    );
    pool.move_to("JOB_QUEUE_LOG", &log)
        .refuses(&["for SECOND, JOB_QUEUE_LOG would change"]);
    let set = format!("JOB_QUEUE_LOG={log}");
    pool.tune(&[
        "--local-name",
        "second",
        "apply",
        "fast-queue-disk",
        "--set",
        &set,
        "--yes",
        "--restart",
    ])
    .exits(0);
    assert!(
        pool.path("fast/job_queue.log").exists() && !pool.path("spool2/job_queue.log").exists()
    );
    assert!(pool.schedd_pid() == first && pool.path("spool/job_queue.log").exists());
    let advice = pool
        .tune(&[
            "--local-name",
            "second",
            "advise",
            "--window",
            "0.2",
            "--json",
        ])
        .json();
    assert!(
        list(&advice["findings"])
            .iter()
            .all(|finding| finding["rule"] != "no-answer"),
        "{advice:#}"
    );
    let commands = [
        &["verify"][..],
        &["check"],
        &["probe", "submit", "--count", "1"],
        &["probe", "spool"],
        &["record", "second.jsonl", "--duration", "0.1"],
        &["trial", "balanced", "--duration", "0.1"],
        &["rollback", "--yes", "--restart"],
    ];
    for command in commands {
        pool.tune(&[&["--local-name", "second"], command].concat())
            .exits(0);
    }
    assert!(pool.path("spool2/job_queue.log").exists() && pool.schedd_pid() == first);
}
