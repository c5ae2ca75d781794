//! Reading a config: the commands `config`, `check` and `explain`.

use std::fs;

use serde_json::{Value, json};

use crate::support::site::Site;
use crate::support::{BINARY, Run, finding, list, repository_path, set_mode};

/// Each line of the fixture's file `expected` has a knob's name, and its value as JSON.
#[test]
fn an_awkward_site_is_read_in_htcondors_order() {
    let fixture = repository_path("tests/fixtures/site");
    let expected = fs::read_to_string(fixture.join("expected")).unwrap();
    let mut names = Vec::new();
    let mut expected_values = Vec::new();
    for line in expected.lines() {
        let (name, value) = line.split_once(' ').unwrap();
        names.push(name);
        expected_values.push(serde_json::from_str::<Value>(value).unwrap());
    }

    let root = fixture.join("condor_config");
    let mut arguments = vec![
        "config",
        "--json",
        "--offline",
        "--condor-version",
        "24.0.1",
        "--config",
        root.to_str().unwrap(),
    ];
    arguments.extend(names);
    let report = Site::new().tune(&arguments).exits(0).json();

    let knobs = list(&report["knobs"]);
    let values: Vec<Value> = knobs.iter().map(|knob| knob["value"].clone()).collect();
    assert_eq!(values, expected_values);
    for knob in knobs {
        assert_eq!(knob["resolved"], true);
    }
    assert_eq!(
        knobs[4]["file"],
        json!(fixture.join("config.d/99-windows.conf"))
    );
    assert_eq!(knobs[4]["line"], 6);
}

#[test]
fn prefixes_and_the_environment_win_as_they_do_for_the_schedd() {
    let site = Site::new();
    site.write(
        "config.d/a",
        "two.JOB_START_COUNT = 2\nSCHEDD.JOB_START_COUNT = 3\nJOB_START_DELAY = 4\n",
    );
    let config = |options: &[&str]| {
        site.command(BINARY)
            .env("_condor_JOB_START_COUNT", "9")
            .env("_CONDOR_job_start_delay", "$(JOB_START_DELAY)0")
            .args(options)
            .args(["config", "--json", "JOB_START_COUNT", "JOB_START_DELAY"])
            .run()
            .exits(0)
            .json()
    };

    let unnamed = config(&[]);
    assert_eq!(unnamed["knobs"][0]["value"], "3");
    assert_eq!(unnamed["knobs"][1]["value"], "40");

    let named = config(&["--local-name", "TWO"]);
    assert_eq!(named["knobs"][0]["value"], "2");
    assert_eq!(named["knobs"][1]["value"], "40");
}

/// A script that leaves a file behind is both on the PATH, as `condor_config_val`, and included by
/// the config.
#[test]
fn offline_starts_no_program() {
    let site = Site::new();
    let script = site.write(
        "no-programs/condor_config_val",
        format!("#!/bin/sh\n: > {}\n", site.path("ran").display()),
    );
    set_mode(&script, 0o755);
    site.write(
        "config.d/a",
        format!("use ROLE : Submit\ninclude command : {script}\n"),
    );
    let offline = |command: &[&str]| site.tune(&[command, &["--offline"]].concat());

    offline(&["config"]).exits(0);
    offline(&["check"]).exits(0);
    offline(&["export", "balanced"]).exits(0);
    offline(&["profile", "show", "dagman"]).exits(0);

    offline(&["apply", "balanced", "--yes"]).refuses(&["--offline"]);
    offline(&["probe", "disk", "."]).refuses(&["--offline"]);
    offline(&["probe", "submit"]).refuses(&["--offline"]);
    offline(&["status"]).refuses(&["--offline"]);

    let report = site
        .tune(&["--offline", "config", "SPOOL", "--json"])
        .json();
    let spool = &report["knobs"][0];
    assert_eq!(spool["resolved"], false);
    assert_eq!(spool["value"], Value::Null);
    assert!(!site.path("ran").exists());
}

#[test]
fn a_broken_config_is_a_finding_for_check_and_an_error_elsewhere() {
    let site = Site::new();
    let file = site.write("config.d/a", "\n\u{feff}CONDOR_FSYNC = true\n");
    let report = site.tune(&["check", "--json"]).exits(1).json();
    let syntax = finding(&report, "syntax");
    assert_eq!(syntax["location"]["file"], file);
    assert_eq!(syntax["changes"], json!([]));
    site.tune(&["config"])
        .refuses(&["config.d/a:2", "byte-order mark", "Save the file"]);

    site.write("config.d/a", "A = $(B)\nB = $(A)\n");
    site.tune(&["check"])
        .refuses(&["config.d/a:2", "A -> B -> A"]);
    site.tune(&["config", "A"]).refuses(&["config.d/a:2"]);
}

#[test]
fn without_htcondor_no_command_falls_back_to_the_demo() {
    let site = Site::new();
    for command in [
        &["status"][..],
        &["advise"],
        &["apply", "balanced", "--yes"],
        &["record", "out"],
        &["probe", "submit"],
    ] {
        site.tune(command).refuses(&["found no HTCondor programs"]);
        site.tune(&[command, &["--config", "missing"]].concat())
            .refuses(&["missing", "--config"]);
    }
    assert!(!site.path("out").exists());
    assert!(!site.path("state").exists());
}

#[test]
fn explain_knows_each_kind_of_name() {
    let site = Site::new();
    for (name, kind) in [
        ("schedd.condor_fsync", "knob"),
        ("queue-syncs", "rule"),
        ("live-backup", "rule"),
        ("fsync_rate", "metric"),
        ("dagman", "preset"),
    ] {
        let explained = site.tune(&["explain", name, "--json"]).exits(0).json();
        assert_eq!(explained["kind"], kind);
    }
    site.tune(&["explain", "ENABLE_USERLOG_FSYNC"])
        .assert_stdout_has("`false` from 10.8.0");
    site.tune(&["explain", "CONDOR_FSINC"])
        .refuses(&["Did you mean CONDOR_FSYNC?"]);
}
