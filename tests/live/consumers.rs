//! Has each export, and the metrics, read by the program that they are for.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::support::pool::{NEW, OLD, Pool, lab, programs};
use crate::support::site::Site;
use crate::support::{
    BINARY, CommandOutput, Run, assert_contains, assert_lacks, dir_contents, list,
};

on_both_releases!(
    htcondor_reads_the_snippet_and_the_variables,
    promtool_accepts_the_metrics_of_a_live_and_a_stopped_schedd
);

/// Knobs whose values a shell, YAML, Hiera or Jinja would change unless they are quoted right.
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

/// Exports a profile that has the [`AWKWARD`] knobs, and a name that tries to set the knob EVIL.
/// Asserts that a second export gives the same text.
fn export_awkward_profile(site: &Site, format: &str) -> String {
    let header = "format = 1\nname = \"{{ x }}\\nEVIL = 1\"\nextends = 'shared-fs'";
    let mut text = format!("{header}\n[extra]\n");
    for (name, value) in AWKWARD {
        writeln!(text, "{name} = {}", Value::from(value)).unwrap();
    }
    let profile = site.write("awkward.toml", text);

    let arguments = ["export", &profile, "--format", format];
    let exported = site.tune(&arguments).exits(0).stdout;
    assert_eq!(exported, site.tune(&arguments).stdout);
    exported
}

/// Returns a command for a program that is installed on this machine, such as Puppet.
fn system_command(site: &Site, program: &str) -> Command {
    let mut command = site.command(program);
    command
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", site.path(""))
        .env("LANG", "C.UTF-8");
    command
}

fn config_val_path(release: &str) -> PathBuf {
    programs(release).join("condor_config_val")
}

/// Asks HTCondor for the unexpanded value of a knob in the site's config.
fn raw_value(site: &Site, release: &str, name: &str) -> CommandOutput {
    site.command(config_val_path(release))
        .args(["-raw", name])
        .run()
}

/// Asserts that `look_up` finds each awkward value unchanged, and does not find EVIL.
fn assert_values_are_intact(look_up: impl Fn(&str) -> CommandOutput) {
    for (name, value) in AWKWARD {
        assert_eq!(look_up(name).exits(0).stdout.trim_end(), value);
    }
    look_up("EVIL").exits(1);
}

fn htcondor_reads_the_snippet_and_the_variables(release: &'static str) {
    let site = Site::new();
    let variables = site.write("tuning.env", export_awkward_profile(&site, "env"));
    assert_values_are_intact(|name| {
        system_command(&site, "sh")
            .args(["-euc", r#". "$0"; exec "$1" -raw "$2""#, &variables])
            .arg(config_val_path(release))
            .arg(name)
            .run()
    });

    site.write(
        "config.d/tuning.conf",
        export_awkward_profile(&site, "condor"),
    );
    assert_values_are_intact(|name| raw_value(&site, release, name));

    // A version condition hides this line from the release that has no such cache.
    let cache_size = raw_value(&site, release, "USERLOG_FILE_CACHE_MAX").stdout;
    let has_a_cache = cache_size.trim().parse::<u32>().is_ok_and(|size| size > 0);
    assert_eq!(has_a_cache, release == OLD);
}

#[test]
#[ignore = "needs Puppet: run scripts/test-live"]
fn puppet_looks_up_every_value_as_text() {
    let site = Site::new();
    site.write("data/common.yaml", export_awkward_profile(&site, "puppet"));
    let hiera = site.write(
        "hiera.yaml",
        "version: 5\n\
         hierarchy:\n  - {name: common, path: common.yaml, data_hash: yaml_data, datadir: data}\n",
    );
    let facts = site.write("facts.json", r#"{"os": "wrong"}"#);
    let lookup = system_command(&site, "puppet")
        .args(["lookup", "htcondor::custom_knobs", "--render-as", "json"])
        .args(["--hiera_config", &hiera, "--facts", &facts])
        .arg("--vardir")
        .arg(site.path("var"))
        .run()
        .exits(0);

    let found: BTreeMap<String, Value> = serde_json::from_str(&lookup.stdout).unwrap();
    let wanted: Value = serde_json::from_str(&export_awkward_profile(&site, "json")).unwrap();
    assert_eq!(serde_json::to_value(&found).unwrap(), wanted["knobs"]);
    for (name, value) in AWKWARD {
        assert_eq!(found[name], value);
    }
}

#[test]
#[ignore = "needs Ansible: run scripts/test-live"]
fn ansible_installs_every_value_as_text() {
    let site = Site::new();
    site.write("tasks.yml", export_awkward_profile(&site, "ansible"));
    let playbook = site.write(
        "play.yml",
        "- hosts: localhost\n  gather_facts: false\n  tasks:\n    - import_tasks: tasks.yml\n",
    );
    let variable = format!("condor_config_dir={}", site.path("config.d").display());
    let play = || {
        system_command(&site, "ansible-playbook")
            .args(["-c", "local", "-i", "localhost,"])
            .args([&playbook, "-e", &variable])
            .run()
            .exits(0)
    };
    play().assert_stdout_has("changed=1");
    play().assert_stdout_has("changed=0");
    assert_values_are_intact(|name| raw_value(&site, NEW, name));

    // A later export replaces an earlier one, except for the line that sets where the queue is.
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
        let export = site
            .tune(&["export", profile, "--format", "ansible"])
            .exits(0);
        site.write("tasks.yml", export.stdout);
        play();
    }
    let values = site
        .command(config_val_path(NEW))
        .args(["JOB_QUEUE_LOG", "CONDOR_FSYNC", "JOB_START_COUNT"])
        .run();
    assert_eq!(values.stdout, "/fast/log\ntrue\n1\n");
}

fn promtool() -> Command {
    Command::new(lab().join("promtool"))
}

fn asset_path(name: &str) -> String {
    format!("{}/assets/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Has `status` write its metrics to `file`, asserts that promtool accepts them, and returns them.
fn write_valid_metrics(pool: &Pool, file: &str, exit_status: i32) -> String {
    let output = pool
        .tune(&["status", "--window", "1", "--prometheus", "--output", file])
        .exits(exit_status);
    assert_eq!(output.stdout, "");

    let checked = promtool()
        .args(["check", "metrics"])
        .stdin(fs::File::open(file).unwrap())
        .output()
        .unwrap();
    assert!(
        checked.status.success(),
        "{}",
        String::from_utf8_lossy(&checked.stderr)
    );
    fs::read_to_string(file).unwrap()
}

/// The schedd's name has characters that a label must escape.
fn promtool_accepts_the_metrics_of_a_live_and_a_stopped_schedd(release: &'static str) {
    let pool = Pool::running(release, "SCHEDD_NAME = a\\b@\"c\"");
    let file = pool.public_dir("textfile") + "/condor.prom";
    let busy = pool.under_submits("queue", || write_valid_metrics(&pool, &file, 0));
    assert_contains(&busy, "state=\"ok\"} 1");
    assert_contains(&busy, "condor_tune_fsync_latency_seconds{");

    pool.stop();
    let stopped = write_valid_metrics(&pool, &file, 1);
    assert_contains(&stopped, "state=\"down\"} 1");
    assert_lacks(&stopped, "fsync");
    assert_eq!(fs::read_dir(pool.path("textfile")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs promtool: run scripts/test-live"]
fn the_alerts_and_the_panels_are_valid_and_name_only_our_metrics() {
    let site = Site::new();
    let alerts_file = asset_path("prometheus/alerts.yml");
    let alerts = fs::read_to_string(&alerts_file).unwrap();
    let panels = fs::read_to_string(asset_path("grafana/dashboard.json")).unwrap();

    // promtool reads only rules, so each panel's query becomes one.
    let dashboard: Value = serde_json::from_str(&panels).unwrap();
    let mut rules = Vec::new();
    for panel in list(&dashboard["panels"]) {
        rules.push(json!({
            "record": format!("panel:{}", panel["id"]),
            "expr": panel["targets"][0]["expr"],
        }));
    }
    let groups = json!({ "groups": [{ "name": "panels", "rules": rules }] });
    let panels_file = site.write("panels.yml", groups.to_string());
    promtool()
        .args(["check", "rules", &alerts_file, &panels_file])
        .run()
        .exits(0);

    let offered = site
        .tune(&["--demo", "status", "--prometheus"])
        .exits(0)
        .stdout;
    let metric_name = Regex::new(r"condor_tune_\w+").unwrap();
    for found in metric_name.find_iter(&(alerts + &panels)) {
        let name = found.as_str();
        // The demo's release does not time its users, and none of its jobs starts.
        if ![
            "condor_tune_user_ratio",
            "condor_tune_time_to_start_seconds",
        ]
        .contains(&name)
        {
            assert!(offered.contains(&format!("\n{name}{{")), "{name}");
        }
    }
}

/// Returns a test case for promtool. The schedd's `ok` state and its duty cycle repeat the given
/// values, one a minute, and `critical_alerts` must be firing after half an hour.
fn alert_test_case(ok_values: &str, duty_values: &str, critical_alerts: u32) -> Value {
    let series = |name: &str, values: &str| {
        json!({
            "series": format!("condor_tune_{name}"),
            "values": values.repeat(20),
        })
    };
    json!({
        "interval": "1m",
        "input_series": [
            series("schedd_state{state=\"ok\"}", ok_values),
            series("duty_cycle_ratio", duty_values),
        ],
        "promql_expr_test": [{
            "expr": "count(ALERTS{alertstate='firing',severity='critical'}) or vector(0)",
            "eval_time": "30m",
            "exp_samples": [{ "labels": "{}", "value": critical_alerts }],
        }],
    })
}

#[test]
#[ignore = "needs promtool: run scripts/test-live"]
fn a_swamped_schedd_that_answers_now_and_then_raises_both_alerts() {
    let swamped = alert_test_case("1 0 ", "0.99 stale ", 2);
    let busy_at_times = alert_test_case("1 1 ", "0.5 0.99 ", 0);
    let tests = json!({
        "rule_files": [asset_path("prometheus/alerts.yml")],
        "tests": [swamped, busy_at_times],
    });
    let site = Site::new();
    let file = site.write("tests.yml", tests.to_string());
    promtool().args(["test", "rules", &file]).run().exits(0);
}

/// Runs the `ExecStart` command of a unit three times, if it has one. The command is made brief,
/// and writes to `output_dir`.
fn run_command_of_unit(pool: &Pool, name: &str, unit: &str, output_dir: &str) {
    let Some(command) = unit
        .lines()
        .find_map(|line| line.strip_prefix("ExecStart="))
    else {
        return;
    };
    let command = command
        .replace("${TEXTFILE_DIR}", output_dir)
        .replace("/var/log/condor-tune", output_dir)
        .replace("--window 10", "--window 1");
    let mut arguments: Vec<&str> = command.split(' ').skip(1).collect();
    if name == "record.service" {
        arguments.extend(["--duration", "0.1"]);
    }
    for _ in 0..3 {
        pool.tune(&arguments).exits(0);
    }
}

#[test]
#[ignore = "needs HTCondor and systemd-analyze: run scripts/test-live"]
fn the_units_are_valid_and_their_commands_run() {
    let pool = Pool::running(NEW, "");
    let output_dir = pool.public_dir("units");
    // The unit of an earlier release has left a recording.
    let old_recording = pool.path_string("units/schedd.jsonl");
    pool.tune(&["record", &old_recording, "--duration", "0.1"])
        .exits(0);
    let old_count = pool.samples_in("units/schedd.jsonl").len();

    let mut unit_files = Vec::new();
    for name in ["metrics.service", "metrics.timer", "record.service"] {
        let shipped =
            fs::read_to_string(asset_path(&format!("systemd/condor-tune-{name}"))).unwrap();
        let unit = shipped.replace("ExecStart=condor-tune", &format!("ExecStart={BINARY}"));
        run_command_of_unit(&pool, name, &unit, &output_dir);
        unit_files.push(pool.write(&format!("condor-tune-{name}"), &unit));
    }
    Command::new("systemd-analyze")
        .args(["verify", "--man=no"])
        .args(unit_files)
        .run()
        .exits(0)
        .assert_stderr_lacks("condor-tune");

    // The default store has that recording, and two samples of each of the three runs.
    pool.tune(&["record", "--from", "1h ago", "all"]).exits(0);
    assert_eq!(pool.samples_in("work/all").len(), old_count + 6);
    let recorded = pool.read("units/schedd.jsonl.imported");

    // A file of more than 1 MiB is rotated.
    let padded = recorded + &"\n".repeat((1 << 20) - 1);
    let recording = pool.write("units/schedd.jsonl", &padded);
    pool.tune(&["record", &recording, "--rotate", "1", "--duration", "0.1"])
        .exits(0);
    pool.tune(&["--replay", &recording, "status"]).exits(0);

    symlink(pool.write("empty", ""), pool.path("link")).unwrap();
    pool.tune(&["record", "../link", "--rotate", "1"])
        .refuses(&["is not a recording"]);

    let units_dir = pool.path("units");
    let files: Vec<_> = dir_contents(&units_dir).into_keys().collect();
    let expected = [
        "condor-tune.prom",
        "schedd.jsonl",
        "schedd.jsonl.1",
        "schedd.jsonl.imported",
    ];
    assert_eq!(files, expected.map(|name| units_dir.join(name)));
}
