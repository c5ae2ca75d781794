use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::site::Site;
use crate::support::{BINARY, Ran, finding, list};

#[test]
fn an_awkward_site_is_read_in_htcondors_order() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/site");
    let expected = fs::read_to_string(fixture.join("expected")).unwrap();
    let (names, values): (Vec<&str>, Vec<Value>) = expected
        .lines()
        .map(|line| line.split_once(' ').unwrap())
        .map(|(name, value)| (name, serde_json::from_str::<Value>(value).unwrap()))
        .unzip();
    let root = fixture.join("condor_config");
    let options = [
        "config",
        "--json",
        "--offline",
        "--condor-version",
        "24.0.1",
        "--config",
        root.to_str().unwrap(),
    ];
    let knobs = Site::new()
        .tune(&[&options[..], &names].concat())
        .exits(0)
        .json()["knobs"]
        .take();
    assert_eq!(
        list(&knobs)
            .iter()
            .map(|knob| knob["value"].clone())
            .collect::<Vec<_>>(),
        values
    );
    assert!(list(&knobs).iter().all(|knob| knob["resolved"] == true));
    assert_eq!(
        (&knobs[4]["file"], &knobs[4]["line"]),
        (&json!(fixture.join("config.d/99-windows.conf")), &json!(6))
    );
}

#[test]
fn prefixes_and_the_environment_win_as_they_do_for_the_schedd() {
    let site = Site::new();
    site.write(
        "config.d/a",
        "two.JOB_START_COUNT = 2\nSCHEDD.JOB_START_COUNT = 3\nJOB_START_DELAY = 4\n",
    );
    let values = |options: &[&str]| {
        let mut command = site.command(BINARY);
        command
            .env("_condor_JOB_START_COUNT", "9")
            .env("_CONDOR_job_start_delay", "$(JOB_START_DELAY)0");
        let knobs = Ran::of(command.args(options).args([
            "config",
            "--json",
            "JOB_START_COUNT",
            "JOB_START_DELAY",
        ]))
        .exits(0)
        .json()["knobs"]
            .take();
        [0, 1].map(|index| knobs[index]["value"].as_str().unwrap().to_owned())
    };
    assert_eq!(
        (values(&[]), values(&["--local-name", "TWO"])),
        (["3", "40"].map(String::from), ["2", "40"].map(String::from))
    );
}

#[test]
fn offline_starts_no_program() {
    let site = Site::new();
    let spy = site.write(
        "no-programs/condor_config_val",
        format!("#!/bin/sh\n: > {}\n", site.path("ran").display()),
    );
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    site.write(
        "config.d/a",
        format!("use ROLE : Submit\ninclude command : {spy}\n"),
    );
    for command in [
        &["config"][..],
        &["check"],
        &["export", "balanced"],
        &["profile", "show", "dagman"],
    ] {
        site.tune(&[command, &["--offline"]].concat()).exits(0);
    }
    for command in [
        &["apply", "balanced", "--yes"][..],
        &["probe", "disk", "."],
        &["probe", "submit"],
        &["status"],
    ] {
        site.tune(&[command, &["--offline"]].concat())
            .refuses(&["--offline"]);
    }
    let spool = site
        .tune(&["--offline", "config", "SPOOL", "--json"])
        .json()["knobs"][0]
        .take();
    assert_eq!(
        (&spool["resolved"], &spool["value"]),
        (&json!(false), &Value::Null)
    );
    assert!(!site.path("ran").exists());
}

#[test]
fn a_broken_config_is_a_finding_for_check_and_an_error_elsewhere() {
    let site = Site::new();
    let file = site.write("config.d/a", "\n\u{feff}CONDOR_FSYNC = true\n");
    let report = site.tune(&["check", "--json"]).exits(1).json();
    assert_eq!(
        (
            &finding(&report, "syntax")["location"]["file"],
            &finding(&report, "syntax")["changes"]
        ),
        (&json!(file), &json!([]))
    );
    site.tune(&["config"])
        .refuses(&["config.d/a:2", "byte-order mark", "Save it"]);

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
    assert!(!site.path("out").exists() && !site.path("state").exists());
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
        assert_eq!(
            site.tune(&["explain", name, "--json"]).exits(0).json()["kind"],
            kind
        );
    }
    assert!(
        site.tune(&["explain", "ENABLE_USERLOG_FSYNC"])
            .stdout
            .contains("`false` from 10.8.0")
    );
    site.tune(&["explain", "CONDOR_FSINC"])
        .refuses(&["Did you mean CONDOR_FSYNC?"]);
}
