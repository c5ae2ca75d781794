//! Moves that go through, and what they keep.

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown, symlink};

use super::move_the_log;
use crate::support::pool::{MANAGED_FILE, Pool, WITH_SLOTS};
use crate::support::{Run, assert_no_finding, is_traced, set_mode, wait_until};

pub fn the_log_moves_and_comes_back_under_running_jobs(release: &'static str) {
    let pool = Pool::running(release, WITH_SLOTS);
    let running = pool.start_jobs(3);
    pool.submit("queue 10000");
    let config_before = pool.config_files();
    let jobs = pool.job_ids();
    let log = pool.daemon_dir("fast") + "/job_queue.log";
    let setting = format!("JOB_QUEUE_LOG={log}");
    let apply = ["apply", "fast-queue-disk", "--set", &setting, "--yes"];
    pool.tune(&apply).refuses(&["--restart"]);

    let moved = pool
        .tune(&[&apply[..], &["--restart", "--reason", "slow SAN"]].concat())
        .exits(0);
    moved.assert_stdout_has("10003 jobs");
    moved.assert_stdout_has("3 of 3 running jobs reconnected.");
    assert_eq!(pool.job_ids(), jobs);
    assert_eq!(pool.open_queue_log(), log);
    assert!(!pool.path("spool/job_queue.log").exists());
    assert!(pool.path("spool/job_queue.log.retired-1").exists());
    assert!(pool.read(MANAGED_FILE).starts_with("# DO NOT REMOVE"));
    let history = pool.tune(&["history", "--json"]).json();
    assert_eq!(history["changes"][0]["reason"], "slow SAN");
    pool.tune(&["verify"]).exits(0);

    pool.submit("queue 2");
    let jobs = pool.job_ids();
    pool.tune(&["apply", "dagman", "--replace", "--yes"])
        .refuses(&["--restart"]);
    pool.tune(&["rollback", "--yes", "--restart"]).exits(0);
    assert_eq!(pool.job_ids(), jobs);
    assert_eq!(pool.config_files(), config_before);
    assert!(pool.open_queue_log().ends_with("spool/job_queue.log"));
    assert!(!pool.path("fast/job_queue.log").exists());
    assert_eq!(running.finish(), 3);
}

pub fn the_spool_moves_unless_jobs_hold_its_path(release: &'static str) {
    let pool = Pool::running(release, &format!("{WITH_SLOTS}\nSCHEDD_MIN_INTERVAL = 0"));
    let new_spool = pool.daemon_dir("new");
    assert_job_pins_the_spool(&pool, &new_spool, &["-spool"], "queue");
    let factory = "max_materialize = 1\nhold = true\nqueue 5";
    assert_job_pins_the_spool(&pool, &new_spool, &[], factory);

    let literal_path = format!("HISTORY = {}/history\n", pool.path_string("spool"));
    let file = pool.write("config.d/20-literal.conf", &literal_path);
    pool.move_to("SPOOL", &new_spool)
        .refuses(&["20-literal.conf:1", "$(SPOOL)"]);
    fs::remove_file(file).unwrap();

    pool.submit("queue 3");
    let running = pool.start_jobs(1);
    let local_job = pool.write(
        "work/local",
        "universe = local\nexecutable = /bin/sleep\narguments = 600\nqueue\n",
    );
    pool.as_user("condor_submit").arg(local_job).run().exits(0);
    fs::create_dir(pool.path("spool/left")).unwrap();
    symlink("/etc/shadow", pool.path("spool/left/planted")).unwrap();
    lchown(pool.path("spool/left"), Some(5), Some(60)).unwrap();
    let jobs = pool.job_ids();

    let moved = pool.move_to("SPOOL", &new_spool).exits(0);
    moved.assert_stdout_has("Stop SCHEDD, NEGOTIATOR");
    moved.assert_stdout_has("1 local-universe job will be killed");
    assert_eq!(pool.job_ids(), jobs);
    assert_eq!(pool.open_queue_log(), format!("{new_spool}/job_queue.log"));
    assert!(pool.path("new/left/planted").is_symlink());
    assert!(pool.path("new/Accountantnew.log").exists());
    assert_eq!(pool.path("new/left").metadata().unwrap().uid(), 5);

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
    assert!(pool.path("spool/left/planted").is_symlink());
    assert!(!pool.path("new/job_queue.log").exists());
    assert_eq!(running.finish(), 1);
}

/// Asserts that SPOOL cannot be moved while this job is in the queue, and that it can once the job
/// is removed.
fn assert_job_pins_the_spool(pool: &Pool, new_spool: &str, submit_options: &[&str], job: &str) {
    let description = format!("executable = /bin/true\nrequirements = false\n{job}\n");
    let file = pool.write("work/job", &description);
    pool.as_user("condor_submit")
        .args(submit_options)
        .arg(file)
        .run()
        .exits(0);
    pool.move_to("SPOOL", new_spool)
        .refuses(&["hold the path of the old SPOOL", "only JOB_QUEUE_LOG"]);

    pool.condor("condor_rm", &["-all"]);
    let setting = format!("SPOOL={new_spool}");
    wait_until("an empty queue", || {
        pool.tune(&["apply", "balanced", "--set", &setting, "--dry-run"])
            .succeeded()
    });
}

pub fn a_stopped_pool_can_be_moved(release: &'static str) {
    let pool = Pool::running(release, "");
    pool.submit("queue 3");
    let jobs = pool.job_ids();
    let log = pool.daemon_dir("fast") + "/queue";
    pool.stop();
    pool.move_to("SCHEDD.JOB_QUEUE_LOG", &log).exits(3);
    let routers_value = pool.condor(
        "condor_config_val",
        &["-subsystem", "JOB_ROUTER", "JOB_QUEUE_LOG"],
    );
    assert_eq!(routers_value.stdout.trim(), log);
    pool.restart();
    assert_eq!(pool.job_ids(), jobs);
    assert_eq!(pool.open_queue_log(), log);

    // A schedd that the admin turned off stays off.
    pool.turn_the_schedd_off();
    pool.tune(&["apply", "balanced", "--unset", "JOB_QUEUE_LOG", "--yes"])
        .exits(3);
    assert_eq!(pool.schedd_pid(), None);
    pool.restart();
    assert_eq!(pool.job_ids(), jobs);
}

pub fn the_spool_moves_while_only_the_negotiator_runs(release: &'static str) {
    let pool = Pool::running(release, "DAEMON_LIST = $(DAEMON_LIST) NEGOTIATOR");
    pool.submit("queue 3");
    wait_until("the negotiator", || {
        pool.path("spool/Accountantnew.log").exists()
    });
    pool.turn_the_schedd_off();

    let moved = pool.move_to("SPOOL", &pool.daemon_dir("new")).exits(3);
    moved.assert_stdout_has("Stop NEGOTIATOR");
    moved.assert_stdout_has("it is not running");
    assert_eq!(pool.schedd_pid(), None);
    assert!(!pool.path("spool/job_queue.log").exists());
    pool.restart();
    assert_eq!(pool.job_count(), 3);
}

pub fn a_slow_stop_shows_progress(release: &'static str) {
    let pool = Pool::running(release, "");
    let schedd = pool.schedd_pid().unwrap().to_string();
    let delay_the_exit = "inject=exit_group:delay_enter=7000000";
    let mut tracer = pool
        .command("strace")
        .args(["-o", "/dev/null", "-e", delay_the_exit, "-p", &schedd])
        .spawn()
        .unwrap();
    wait_until("the tracer", || is_traced(&schedd));

    let moved = move_the_log(&pool).exits(0);
    moved.assert_stderr_has(&format!("SCHEDD (PID {schedd}) is still stopping after"));
    tracer.wait().unwrap();
}

pub fn a_missing_directory_is_made_and_attributes_are_kept(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_disk_image("disk", "ext4", "rw")
        .start("");
    set_mode(pool.path("disk"), 0o755);
    pool.submit("queue 3");
    let label = b"system_u:object_r:condor_var_lib_t:s0\0";
    let file = pool.write("spool/labelled", "");
    xattr::set(&file, "user.site", b"kept").unwrap();
    xattr::set(&file, "security.selinux", label).unwrap();
    xattr::set(pool.path("spool"), "security.selinux", label).unwrap();

    let moved = pool
        .move_to("SPOOL", &pool.path_string("disk/spool"))
        .exits(0);
    moved.assert_stdout_has("Create the directory");
    moved.assert_stdout_has("semanage");
    assert_eq!(pool.job_count(), 3);

    let owner = |name| pool.path(name).metadata().unwrap().uid();
    assert_eq!(owner("disk/spool"), owner("log"));
    let attribute = |name, key| xattr::get(pool.path(name), key).unwrap().unwrap();
    assert_eq!(attribute("disk/spool/labelled", "user.site"), b"kept");
    assert_eq!(attribute("disk/spool/labelled", "security.selinux"), label);
    assert_eq!(attribute("disk/spool", "security.selinux"), label);
}

pub fn one_of_two_schedds_moves_alone(release: &'static str) {
    let pool = Pool::with_a_second_schedd(release);
    let first_schedd = pool.schedd_pid();
    let log = pool.daemon_dir("fast") + "/job_queue.log";
    pool.move_to("JOB_QUEUE_LOG", &log)
        .refuses(&["for SECOND, JOB_QUEUE_LOG would change"]);

    let tune_second =
        |arguments: &[&str]| pool.tune(&[&["--local-name", "second"], arguments].concat());
    let setting = format!("JOB_QUEUE_LOG={log}");
    tune_second(&[
        "apply",
        "fast-queue-disk",
        "--set",
        &setting,
        "--yes",
        "--restart",
    ])
    .exits(0);
    assert!(pool.path("fast/job_queue.log").exists());
    assert!(!pool.path("spool2/job_queue.log").exists());
    assert!(pool.path("spool/job_queue.log").exists());
    assert_eq!(pool.schedd_pid(), first_schedd);

    let advice = tune_second(&["advise", "--window", "0.2", "--json"]).json();
    assert_no_finding(&advice, "no-answer");
    tune_second(&["verify"]).exits(0);
    tune_second(&["check"]).exits(0);
    tune_second(&["probe", "submit", "--count", "1"]).exits(0);
    tune_second(&["probe", "spool"]).exits(0);
    tune_second(&["record", "second.jsonl", "--duration", "0.1"]).exits(0);
    tune_second(&[
        "trial",
        "ephemeral",
        "--workload",
        "serial",
        "--duration",
        "0.1",
    ])
    .exits(0);

    tune_second(&["rollback", "--yes", "--restart"]).exits(0);
    assert!(pool.path("spool2/job_queue.log").exists());
    assert_eq!(pool.schedd_pid(), first_schedd);
}
