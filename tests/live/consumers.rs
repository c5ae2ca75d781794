//! Each export, and the metrics, read by the program that they are for.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::pool::{NEW, OLD, Pool, lab, programs};
use crate::support::site::Site;
use crate::support::{BINARY, Ran, list};

on_both_releases!(
    htcondor_reads_the_snippet_and_the_variables,
    promtool_accepts_the_metrics_of_a_live_and_a_stopped_schedd
);

const AWKWARD: [(&str, &str); 8] = [
    ("QUOTES", r#"it's "so" 'so'"#),
    ("SPACES", "a  b\tc"),
    ("DOLLARS", "$HOME `id` $(NOTHING) $$(Arch) \\n"),
    ("HASH", "a # b: c"),
    ("HIERA", "%{facts.os} %%{x} %{literal('%')}"),
    ("JINJA", "{{ 6 * 7 }} {% if x %} {# é #}"),
    ("NO", "yes"),
    ("OCTAL", "0644"),
];

fn export(site: &Site, format: &str) -> String {
    let lines: String = AWKWARD
        .iter()
        .map(|(name, value)| format!("{name} = {}\n", Value::from(*value)))
        .collect();
    let header = "format = 1\nname = \"{{ x }}\\nEVIL = 1\"\nextends = 'shared-fs'";
    let profile = site.write("awkward.toml", format!("{header}\n[extra]\n{lines}"));
    let exported = site
        .tune(&["export", &profile, "--format", format])
        .exits(0)
        .stdout;
    assert_eq!(
        exported,
        site.tune(&["export", &profile, "--format", format]).stdout
    );
    exported
}

fn consumer(site: &Site, program: &str) -> Command {
    let mut command = site.command(program);
    command
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", site.path(""))
        .env("LANG", "C.UTF-8");
    command
}

fn assert_htcondor_reads(release: &str, mut config_val: impl FnMut(&Path, &str) -> Ran) {
    let program = programs(release).join("condor_config_val");
    for (name, value) in AWKWARD {
        assert_eq!(config_val(&program, name).exits(0).stdout.trim_end(), value);
    }
    config_val(&program, "EVIL").exits(1);
}

fn htcondor_reads_the_snippet_and_the_variables(release: &'static str) {
    let site = Site::new();
    let variables = site.write("tuning.env", export(&site, "env"));
    assert_htcondor_reads(release, |program, name| {
        Ran::of(
            consumer(&site, "sh")
                .args(["-euc", r#". "$0"; exec "$1" -raw "$2""#, &variables])
                .arg(program)
                .arg(name),
        )
    });
    site.write("config.d/tuning.conf", export(&site, "condor"));
    let config_val =
        |program: &Path, name: &str| Ran::of(site.command(program).args(["-raw", name]));
    assert_htcondor_reads(release, config_val);
    // The guard keeps the line from the release that has no such cache.
    let cache = config_val(
        &programs(release).join("condor_config_val"),
        "USERLOG_FILE_CACHE_MAX",
    );
    assert_eq!(
        cache
            .stdout
            .trim()
            .parse::<u32>()
            .is_ok_and(|size| size > 0),
        release == OLD
    );
}

#[test]
#[ignore = "needs Puppet: run scripts/test-live"]
fn puppet_looks_up_every_value_as_text() {
    let site = Site::new();
    site.write("data/common.yaml", export(&site, "puppet"));
    let hiera = site.write(
        "hiera.yaml",
        "version: 5\n\
         hierarchy:\n  - {name: common, path: common.yaml, data_hash: yaml_data, datadir: data}\n",
    );
    let mut lookup = consumer(&site, "puppet");
    lookup.args([
        "lookup",
        "htcondor::custom_knobs",
        "--render-as",
        "json",
        "--hiera_config",
        &hiera,
    ]);
    lookup.args([
        "--facts",
        &site.write("facts.json", r#"{"os": "wrong"}"#),
        "--vardir",
        &site.path("var").to_string_lossy(),
    ]);
    let found: BTreeMap<String, Value> =
        serde_json::from_str(&Ran::of(&mut lookup).exits(0).stdout).unwrap();
    let wanted: Value = serde_json::from_str(&export(&site, "json")).unwrap();
    assert_eq!(serde_json::to_value(&found).unwrap(), wanted["knobs"]);
    assert!(AWKWARD.iter().all(|(name, value)| found[*name] == *value));
}

#[test]
#[ignore = "needs Ansible: run scripts/test-live"]
fn ansible_installs_every_value_as_text() {
    let site = Site::new();
    site.write("tasks.yml", export(&site, "ansible"));
    let playbook = site.write(
        "play.yml",
        "- hosts: localhost\n  gather_facts: false\n  tasks:\n    - import_tasks: tasks.yml\n",
    );
    let play = || {
        let mut command = consumer(&site, "ansible-playbook");
        command
            .args(["-c", "local", "-i", "localhost,", &playbook, "-e"])
            .arg(format!(
                "condor_config_dir={}",
                site.path("config.d").display()
            ));
        Ran::of(&mut command).exits(0).stdout
    };
    assert!(play().contains("changed=1") && play().contains("changed=0"));
    assert_htcondor_reads(NEW, |program, name| {
        Ran::of(site.command(program).args(["-raw", name]))
    });

    // A later export replaces an earlier one, but for the line that places the queue.
    let first = site.write(
        "first.toml",
        "format = 1\n\
         name = 'x'\n\
         extends = 'ephemeral'\n\
         [knobs]\n\
         JOB_QUEUE_LOG = '$(FAST)/log'\n\
         JOB_START_COUNT = 7\n\
         [extra]\n\
         FAST = '/fast'\n",
    );
    for profile in [&first, "durable"] {
        site.write(
            "tasks.yml",
            site.tune(&["export", profile, "--format", "ansible"])
                .exits(0)
                .stdout,
        );
        play();
    }
    let values = Ran::of(site.command(programs(NEW).join("condor_config_val")).args([
        "JOB_QUEUE_LOG",
        "CONDOR_FSYNC",
        "JOB_START_COUNT",
    ]));
    assert_eq!(values.stdout, "/fast/log\ntrue\n1\n");
}

fn promtool() -> Command {
    Command::new(lab().join("promtool"))
}

fn asset(name: &str) -> String {
    format!("{}/assets/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn promtool_accepts_the_metrics_of_a_live_and_a_stopped_schedd(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_NAME = a\\b@\"c\"");
    let file = pool.folder("textfile") + "/condor.prom";
    let written = |exit| {
        assert_eq!(
            pool.tune(&["status", "--window", "1", "--prometheus", "--output", &file])
                .exits(exit)
                .stdout,
            ""
        );
        let checked = promtool()
            .args(["check", "metrics"])
            .stdin(fs::File::open(&file).unwrap())
            .output()
            .unwrap();
        assert!(
            checked.status.success(),
            "{}",
            String::from_utf8_lossy(&checked.stderr)
        );
        fs::read_to_string(&file).unwrap()
    };
    let busy = pool.under_submits("queue", || written(0));
    assert!(
        busy.contains("state=\"ok\"} 1") && busy.contains("condor_tune_fsync_latency_seconds{"),
        "{busy}"
    );
    pool.stop();
    let stopped = written(1);
    assert!(
        stopped.contains("state=\"down\"} 1") && !stopped.contains("fsync"),
        "{stopped}"
    );
    assert_eq!(fs::read_dir(pool.path("textfile")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs promtool: run scripts/test-live"]
fn the_alerts_and_the_panels_are_valid_and_name_only_our_metrics() {
    let site = Site::new();
    let [alerts, panels] = ["prometheus/alerts.yml", "grafana/dashboard.json"]
        .map(|name| fs::read_to_string(asset(name)).unwrap());
    let dashboard: Value = serde_json::from_str(&panels).unwrap();
    let rules: Vec<Value> = list(&dashboard["panels"])
        .iter()
        .map(|panel| json!({ "record": format!("panel:{}", panel["id"]), "expr": panel["targets"][0]["expr"] }))
        .collect();
    let as_rules = site.write(
        "panels.yml",
        json!({ "groups": [{ "name": "panels", "rules": rules }] }).to_string(),
    );
    Ran::of(promtool().args(["check", "rules", &asset("prometheus/alerts.yml"), &as_rules]))
        .exits(0);

    let offered = site
        .tune(&["--demo", "status", "--prometheus"])
        .exits(0)
        .stdout;
    for name in regex_lite::Regex::new(r"condor_tune_\w+")
        .unwrap()
        .find_iter(&(alerts + &panels))
    {
        // The demo's release does not time its users.
        assert!(
            offered.contains(&format!("\n{}{{", name.as_str()))
                || name.as_str() == "condor_tune_user_ratio",
            "{}",
            name.as_str()
        );
    }
}

#[test]
#[ignore = "needs promtool: run scripts/test-live"]
fn a_swamped_schedd_that_answers_now_and_then_raises_both_alerts() {
    let series = |name: &str, values: &str| json!({ "series": format!("condor_tune_{name}"), "values": values.repeat(20) });
    let firing = |count: u32| json!([{ "expr": "count(ALERTS{alertstate='firing',severity='critical'}) or vector(0)", "eval_time": "30m", "exp_samples": [{ "labels": "{}", "value": count }] }]);
    let case = |state: &str, duty: &str, count| {
        json!({
            "interval": "1m",
            "input_series": [series("schedd_state{state=\"ok\"}", state), series("duty_cycle_ratio", duty)],
            "promql_expr_test": firing(count),
        })
    };
    let cases = [case("1 0 ", "0.99 stale ", 2), case("1 1 ", "0.5 0.99 ", 0)];
    let tests = json!({ "rule_files": [asset("prometheus/alerts.yml")], "tests": cases });
    let site = Site::new();
    Ran::of(promtool().args(["test", "rules", &site.write("tests.yml", tests.to_string())]))
        .exits(0);
}

#[test]
#[ignore = "needs HTCondor and systemd-analyze: run scripts/test-live"]
fn the_units_are_valid_and_their_commands_run() {
    let pool = Pool::running(NEW, "");
    let folder = pool.folder("units");
    let units = ["metrics.service", "metrics.timer", "record.service"].map(|name| {
        let text = fs::read_to_string(asset(&format!("systemd/condor-tune-{name}"))).unwrap();
        let text = text.replace("ExecStart=condor-tune", &format!("ExecStart={BINARY}"));
        if let Some(command) = text
            .lines()
            .find_map(|line| line.strip_prefix("ExecStart="))
        {
            let command = command
                .replace("${TEXTFILE_DIR}", &folder)
                .replace("/var/log/condor-tune", &folder)
                .replace("--window 10", "--window 1");
            let words = command.split(' ').skip(1).chain(
                ["--duration", "0.1"]
                    .into_iter()
                    .filter(|_| name == "record.service"),
            );
            let words: Vec<&str> = words.collect();
            (0..3).for_each(|_| drop(pool.tune(&words).exits(0)));
        }
        pool.write(&format!("condor-tune-{name}"), &text)
    });
    let verified = Ran::of(
        Command::new("systemd-analyze")
            .args(["verify", "--man=no"])
            .args(units),
    )
    .exits(0);
    assert!(
        !verified.stderr.contains("condor-tune"),
        "{}",
        verified.stderr
    );

    let recording = pool.path("units/schedd.jsonl");
    assert_eq!(
        fs::read_to_string(&recording)
            .unwrap()
            .matches("{\"settings\"")
            .count(),
        3
    );
    fs::write(
        &recording,
        fs::read_to_string(&recording).unwrap() + &"\n".repeat((1 << 20) - 1),
    )
    .unwrap();
    pool.tune(&[
        "record",
        recording.to_str().unwrap(),
        "--rotate",
        "1",
        "--duration",
        "0.1",
    ])
    .exits(0);
    pool.tune(&["--replay", recording.to_str().unwrap(), "status"])
        .exits(0);
    std::os::unix::fs::symlink(pool.write("empty", ""), pool.path("link")).unwrap();
    pool.tune(&["record", "../link", "--rotate", "1"])
        .refuses(&["is not a recording"]);
    let files: Vec<_> = crate::support::contents(&pool.path("units"))
        .into_keys()
        .collect();
    assert_eq!(
        files,
        ["condor-tune.prom", "schedd.jsonl", "schedd.jsonl.1"]
            .map(|name| pool.path("units").join(name))
    );
}
