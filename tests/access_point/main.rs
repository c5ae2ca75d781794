//! Tests on a whole access point: systemd, the packaged security, root-squashed NFS homes and a
//! disk behind dm-delay. `scripts/test-access-point` runs them.

mod guest;
#[path = "../support/mod.rs"]
mod support;

use guest::{Cleanup, output, run, start_load, stop_load, submit_command, tune};
use serde_json::Value;
use support::scenario::recommended;
use support::{
    assert_contains, assert_lacks, assert_mentions, assert_within, finding, list, metric, share,
    wait_for, wait_until, warnings,
};

#[track_caller]
fn assert_names_adas_log(advice: &Value) {
    assert_eq!(advice["bottleneck"], "user-log", "{advice:#}");
    let subject = &finding(advice, "job-logs")["subject"];
    assert_eq!(subject["user"], "ada", "{advice:#}");
    assert_eq!(subject["file"], "/nfs/home/ada/run.log");
    assert_eq!(subject["mount"], "/nfs/home");
    assert_eq!(subject["server"], "127.0.0.1");
}

/// Has ada keep submitting jobs whose log is in her NFS home directory.
fn start_logging_to_the_home() {
    start_load("ada", &submit_command("logged", "log = run.log\\nqueue 20"));
    guest::wait_for_jobs();
}

/// Runs `status`. Returns its result, and the NFS opens per second that the kernel counted
/// meanwhile.
fn status_and_kernel_open_rate() -> (Value, f64) {
    let count_opens = "awk '/^device/ { nfs = /nfs4/ } nfs && /OPEN(_NOATTR)?:/ { n += $2 } END { \
                       print n }' /proc/self/mountstats";
    let count_and_time = format!("{{ {count_opens}; date +%s.%N; }} >&2");
    let result = run(&format!(
        "{count_and_time}; condor-tune --json status --window 30; {count_and_time}"
    ));
    let status = result.json();

    let numbers: Vec<f64> = result
        .stderr
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    let [first_count, start, last_count, end] = numbers[..] else {
        panic!("{result:?}")
    };
    // Only rates can be compared, since the command runs for some seconds longer than its window.
    (status, (last_count - first_count) / (end - start))
}

#[test]
#[ignore = "needs a virtual machine: run scripts/test-access-point"]
fn slow_homes_are_named_and_the_cache_helps_where_there_is_one() {
    let _cleanup = Cleanup;
    output("delay nfs 40");
    start_logging_to_the_home();
    let advice = tune("advise --window 15 --save /root/advice.toml");
    assert_names_adas_log(&advice);
    assert_mentions(&finding(&advice, "job-logs")["evidence"], "for CLOSE");

    let (before, kernel_rate) = status_and_kernel_open_rate();
    assert_within(
        0.2,
        metric(&before, "job_log_open_rate"),
        kernel_rate,
        "opens a second, against the kernel's",
    );
    if !guest::has_log_cache() {
        assert_mentions(&finding(&advice, "job-logs")["action"], "Ask ada");
        assert_the_transform_helps();
        return;
    }
    assert_eq!(recommended(&advice), [("USERLOG_FILE_CACHE_MAX", "100")]);

    stop_load();
    let trial =
        tune("trial /root/advice.toml --log-dir /nfs/home/ada --workload cluster --duration 1");
    let cluster = list(&trial["results"])
        .iter()
        .find(|result| result["workload"] == "cluster")
        .unwrap();
    println!("the trial's speed-up: {}", cluster["speedup"]);
    assert!(cluster["low"].as_f64().unwrap() > 2.0, "{trial:#}");
    assert_lacks(&output("ls -a /export/home/ada"), "condor-tune");

    output("condor-tune apply /root/advice.toml --yes");
    start_logging_to_the_home();
    let after = tune("status --window 20");
    let slow = metric(&before, "submit_latency");
    let fast = metric(&after, "submit_latency");
    println!("a real submit: {slow:.2} s before, and {fast:.2} s with the cache");
    assert!(slow / fast > 2.0);
    assert!(metric(&after, "log_cache_hit_ratio") > 0.9);
    let advice = tune("advise --window 15");
    assert!(!warnings(&advice).contains(&"job-logs"), "{advice:#}");
    stop_load();
    output("condor-tune rollback --yes");
}

/// Moves ada's logs to the local disk, and times her submits before and after. Her load must be on.
fn assert_the_transform_helps() {
    tune("advise --window 15 --local-logs /var/lib/job-logs --save /root/local.toml");
    stop_load();
    let time_a_submit = |log: &str| {
        let command = submit_command("timed", &format!("log = {log}\\nqueue 200"));
        let timed = format!("cd; s=$(date +%s%N); {command} >&2; echo $(($(date +%s%N) - s))");
        let nanoseconds: f64 = output(&format!("su ada -c '{timed}'")).parse().unwrap();
        nanoseconds / 1e9
    };
    let slow = time_a_submit("run.log");
    let local = time_a_submit("/var/tmp/ada.log");

    output("condor-tune apply /root/local.toml --yes");
    let moved = time_a_submit("run.log");
    println!("200 jobs: {slow:.1} s on NFS, {local:.1} s on the local disk, {moved:.1} s moved");
    assert!(slow / moved > 2.0);
    assert_eq!(
        output("cat /var/lib/job-logs/ada/*.log | grep -c 'Job submitted'"),
        "200"
    );
    assert_eq!(output("stat -c '%U %a' /var/lib/job-logs/ada"), "ada 700");
    output("condor-tune rollback --yes; rm -r /var/lib/job-logs");
}

/// Drops all NFS traffic at a moment when the schedd is closing a job log.
#[test]
#[ignore = "needs a virtual machine: run scripts/test-access-point"]
fn hung_homes_are_named() {
    let _cleanup = Cleanup;
    output("delay nfs 40");
    start_load("ada", &submit_command("many", "log = run.log\\nqueue 200"));
    // Of the calls in an event, only close has no file that the kernel would name.
    output(
        "timeout 120 sh -c 'until grep -q nfs4_do_close /proc/$(pgrep -ox condor_schedd)/stack; \
         do :; done' && tc qdisc replace dev lo parent 1:4 netem loss 100%",
    );
    let advice = tune("advise --window 10");
    assert_names_adas_log(&advice);
    assert_eq!(advice["findings"][0]["severity"], "critical");
    assert_mentions(
        &advice["findings"][0]["action"],
        "Check the NFS server 127.0.0.1",
    );
    assert_eq!(recommended(&advice), []);
}

#[test]
#[ignore = "needs a virtual machine: run scripts/test-access-point"]
fn a_slow_disk_leads_to_a_move_and_back() {
    let _cleanup = Cleanup;
    output(
        "condor-tune apply fast-queue-disk --set JOB_QUEUE_LOG=/slow/condor/job_queue.log --yes \
         --restart",
    );
    output("delay disk 240");
    start_load("ben", &submit_command("single", "queue"));
    guest::wait_for_jobs();
    let advice = tune("advise --window 15 --fast-dir /nvme/condor --save /root/move.toml");
    assert_eq!(advice["bottleneck"], "queue-log", "{advice:#}");
    assert_eq!(
        recommended(&advice),
        [("JOB_QUEUE_LOG", "/nvme/condor/job_queue.log")]
    );

    stop_load();
    let jobs = guest::job_count();
    output("condor-tune apply /root/move.toml --yes --restart");
    assert_eq!(guest::job_count(), jobs);
    start_load("ben", &submit_command("single", "queue"));
    let after = tune("advise --window 15");
    assert_eq!(warnings(&after), [""; 0], "{after:#}");

    stop_load();
    let jobs = guest::job_count();
    output("condor-tune rollback --yes --restart");
    assert_eq!(
        output("condor_config_val -schedd JOB_QUEUE_LOG"),
        "/slow/condor/job_queue.log"
    );
    assert_eq!(guest::job_count(), jobs);
    output("delay disk 0; condor-tune rollback 1 --yes --restart");
    assert_eq!(guest::job_count(), jobs);
}

#[test]
#[ignore = "needs a virtual machine: run scripts/test-access-point"]
fn the_packaged_units_run() {
    let _cleanup = Cleanup;
    start_load("cy", &submit_command("single", "queue"));
    output(
        "mkdir -p /var/lib/prometheus/node-exporter && systemctl start condor-tune-record \
         condor-tune-metrics.timer",
    );
    let metrics = wait_for(|| {
        let command = "systemctl start condor-tune-metrics && cat \
                       /var/lib/prometheus/node-exporter/condor-tune.prom";
        let written = run(command);
        if written.stdout.contains(r#"state="ok"} 1"#) {
            Ok(written.stdout)
        } else {
            Err(format!("{written:?}"))
        }
    });
    assert_contains(&metrics, "condor_tune_budget_ratio");
    assert_contains(&metrics, "condor_tune_submit_latency_seconds");

    wait_until("ten seconds of samples", || {
        let status = run("condor-tune --json status --to now");
        status.succeeded() && status.json()["window"].as_f64() >= Some(10.0)
    });
    output("systemctl stop condor-tune-record condor-tune-metrics.timer");
    assert_eq!(
        output("systemctl show -P Result condor-tune-record"),
        "success"
    );
    let status = tune("status --to now");
    assert_eq!(status["budget_basis"], "sampled");
    assert_eq!(status["submits"][0]["user"], "cy");
}

#[test]
#[ignore = "needs a virtual machine: run scripts/test-access-point"]
fn a_probe_times_a_squashed_home_as_its_owner() {
    let _cleanup = Cleanup;
    output("delay nfs 1000");
    let probe = |options: &str| tune(&format!("probe submit --count 3 --as ben {options}"));
    let plain = probe("");
    let logged = probe("--log-dir /nfs/home/ben");
    assert!(
        logged["p50"].as_f64().unwrap() >= plain["p50"].as_f64().unwrap() + 1.0,
        "{plain} {logged}"
    );
    assert_lacks(&output("ls /export/home/ben"), "condor-tune");
}

#[test]
#[ignore = "needs a virtual machine: run scripts/test-access-point"]
fn the_clock_stepping_back_hides_no_job_at_risk() {
    let _cleanup = Cleanup;
    output("condor-tune apply ephemeral --yes --accept recent-jobs");
    output(
        "systemd-run -q --unit load-recorder condor-tune record /root/stepped.jsonl --interval 1",
    );
    let samples = || {
        run("grep -c '^{.sample' /root/stepped.jsonl")
            .stdout
            .trim()
            .parse::<u32>()
            .unwrap_or(0)
    };
    wait_until("the recorder to start", || samples() >= 5);
    // A step of over 20 minutes would make the master restart its daemons.
    output(&format!(
        "date -s '-15 min' && su - ada -c '{}'",
        submit_command("fifty", "queue 50")
    ));
    let before = samples();
    wait_until("the next samples", || samples() >= before + 2);
    let status = tune("--replay /root/stepped.jsonl status");
    output("date -s '+15 min' && condor-tune rollback --yes");
    assert!(
        metric(&status, "jobs_at_risk") >= 50.0,
        "{}",
        status["metrics"]["jobs_at_risk"]
    );
}

#[test]
#[ignore = "needs a virtual machine: run scripts/test-access-point"]
fn a_frozen_service_is_not_taken_for_an_idle_one() {
    let advice =
        run("systemctl freeze condor; condor-tune --json advise --window 3; systemctl thaw condor")
            .json();
    assert_mentions(&advice["findings"][0]["action"], "systemctl thaw");
    assert!(share(&advice, "stopped") > 0.9, "{advice:#}");
}
