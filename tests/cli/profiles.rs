//! Profiles and their exports, and the disk probe.

use serde_json::json;

use crate::support::site::Site;
use crate::support::{assert_mentions, dir_contents, list};

#[test]
fn the_seven_presets_are_listed_and_valid() {
    let site = Site::new();
    let listed = site.tune(&["profile", "list", "--json"]).exits(0).json();
    let names: Vec<&str> = list(&listed["profiles"])
        .iter()
        .map(|profile| profile["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "durable",
            "balanced",
            "high-throughput",
            "shared-fs",
            "fast-queue-disk",
            "dagman",
            "ephemeral"
        ]
    );
    for name in names {
        site.tune(&["profile", "validate", name])
            .exits(0)
            .assert_stdout_has("is valid");
    }
}

#[test]
fn an_export_says_what_it_leaves_out_and_what_it_moves() {
    let site = Site::new();
    insta::assert_snapshot!(
        site.tune(&["export", "shared-fs", "--condor-version", "25.14.1"])
            .exits(0)
            .stdout
    );
    site.tune(&["export", "fast-queue-disk"])
        .refuses(&["--set JOB_QUEUE_LOG="]);
    insta::assert_snapshot!(
        site.tune(&[
            "export",
            "fast-queue-disk",
            "--set",
            "JOB_QUEUE_LOG=/nvme/job_queue.log"
        ])
        .exits(0)
        .stdout
    );

    site.write(
        "p.toml",
        "format = 1\nname = 'x'\n[extra]\nLOCAL_DIR = '/elsewhere'\n",
    );
    let export = site
        .tune(&["export", "p.toml", "--format", "json"])
        .exits(0)
        .json();
    assert_mentions(&export["warnings"], "condor_off");
    assert_mentions(&export["warnings"], "not checked");
}

/// The profile's name and description have line breaks. The export is then read back as config.
#[test]
fn no_text_in_a_profile_can_add_a_config_line() {
    let site = Site::new();
    site.write(
        "p.toml",
        "format = 1\n\
         name = \"x\\nSPOOL = /a\"\n\
         description = \"\\nSPOOL = /b \\\\\"\n\
         [extra]\n\
         MINE = 'a # b @=end'\n",
    );
    let export = site.tune(&["export", "p.toml"]).exits(0).stdout;
    site.write("config.d/export", export);

    let report = site
        .tune(&["config", "SPOOL", "MINE", "--json"])
        .exits(0)
        .json();
    assert_eq!(report["knobs"][0]["value"], "/srv/condor/spool");
    assert_eq!(report["knobs"][1]["value"], "a # b @=end");
}

#[test]
fn a_bad_profile_is_refused_with_its_line() {
    let site = Site::new();
    site.write(
        "p.toml",
        "format = 1\nname = 'x'\n[knobs]\nSPOOL = /no/quotes\n",
    );
    site.tune(&["profile", "validate", "p.toml"])
        .refuses(&["p.toml:4", "quotes"]);
    site.tune(&["apply", "balanced", "--set", "CONDOR_FSYNC=no"])
        .refuses(&["--set CONDOR_FSYNC=no", "true or false"]);
    site.tune(&["export", "balancd"])
        .refuses(&["Did you mean balanced?"]);
    assert!(dir_contents(&site.path("config.d")).is_empty());
}

#[test]
fn a_profile_of_format_1_opens() {
    let profile = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/formats/profile-1.toml"
    );
    let export = Site::new()
        .tune(&["export", profile, "--json"])
        .exits(0)
        .json();
    let knobs = &export["knobs"];
    assert_eq!(knobs["JOB_QUEUE_LOG"], "/nvme/condor/job_queue.log");
    assert_eq!(knobs["SCHEDD_LOG_KEEP_OPEN"], "true");
    assert_eq!(knobs["SITE_NAME"], "north");
}

#[test]
fn the_disk_probe_leaves_nothing_behind() {
    let site = Site::new();
    let probed = site.tune(&["probe", "disk", "config.d", "--json"]);
    if probed.succeeded() {
        let result = &probed.json()["dirs"][0];
        assert!(result["p50"].as_f64().unwrap() <= result["p99"].as_f64().unwrap());
        assert_eq!(result["path"], "config.d");
    } else {
        // Refusing is right where the disk of the temporary directory is nearly full.
        probed.refuses(&["nearly full"]);
    }
    assert!(dir_contents(&site.path("config.d")).is_empty());
    site.tune(&["probe", "disk", "condor_config"])
        .refuses(&["not a directory"]);
}

#[test]
fn an_export_for_a_named_schedd_speaks_to_it_alone() {
    let arguments = [
        "--local-name",
        "two",
        "export",
        "fast-queue-disk",
        "--set",
        "JOB_QUEUE_LOG=/fast/log",
        "--json",
    ];
    let export = Site::new().tune(&arguments).exits(0).json();
    assert_eq!(
        export["knobs"],
        json!({ "TWO.CONDOR_FSYNC": "true", "TWO.JOB_QUEUE_LOG": "/fast/log" })
    );
}

#[test]
fn every_format_carries_the_steps_of_a_move() {
    for format in ["condor", "puppet", "ansible", "env", "json"] {
        let arguments = [
            "export",
            "balanced",
            "--set",
            "SPOOL=/fast",
            "--format",
            format,
        ];
        let exported = Site::new().tune(&arguments).exits(0).stdout;

        // JSON has no comments, so any of its lines will do.
        let is_comment = |line: &str| format == "json" || line.starts_with("# ");
        for words in ["WARNING", "condor_off"] {
            let is_in_a_comment = exported
                .lines()
                .any(|line| is_comment(line) && line.contains(words));
            assert!(is_in_a_comment, "{words}: {exported}");
        }
        assert!(!exported.contains("condor_reconfig"), "{exported}");
    }
}

#[test]
fn a_diff_shows_only_the_values_that_differ() {
    let site = Site::new();
    let diff = site
        .tune(&["profile", "diff", "balanced", "ephemeral", "--json"])
        .exits(0)
        .json();
    let changes = list(&diff["changes"]);
    assert!(changes.contains(&json!({"knob": "CONDOR_FSYNC", "from": "true", "to": "false"})));
    assert!(changes.contains(&json!({"knob": "EVENT_LOG_FSYNC", "from": null, "to": "false"})));
    assert!(
        changes
            .iter()
            .all(|change| change["knob"] != "ENABLE_USERLOG_FSYNC")
    );
    assert_eq!(diff["to"]["risk"], "recent-jobs");

    site.tune(&["profile", "diff", "dagman", "dagman"])
        .exits(0)
        .assert_stdout_has("set the same values");
}

#[test]
fn an_exported_preset_imports_to_the_same_values() {
    let site = Site::new();
    for preset in ["durable", "high-throughput", "shared-fs", "dagman"] {
        let export = site.tune(&["export", preset, "--offline"]).exits(0);
        site.write("snippet.conf", &export.stdout);
        site.tune(&["profile", "import", "snippet.conf", "--save", "p.toml"])
            .exits(0);
        site.tune(&["profile", "diff", preset, "p.toml"])
            .exits(0)
            .assert_stdout_has("set the same values");
    }
}

#[test]
fn saving_over_a_profile_keeps_the_earlier_one() {
    let site = Site::new();
    let by_hand = "# Ours\nformat = 1\nname = \"ours\"\nextends = \"dagman\"\n";
    site.write("p.toml", by_hand);
    site.write("snippet.conf", "MAX_JOBS_RUNNING = 7");

    site.tune(&["profile", "import", "snippet.conf", "--save", "p.toml"])
        .exits(0)
        .assert_stderr_has("kept as p.toml.old");
    let read = |name| std::fs::read_to_string(site.path(name)).unwrap();
    assert_eq!(read("p.toml.old"), by_hand);
    assert!(read("p.toml").contains("MAX_JOBS_RUNNING = 7"));
}

#[test]
fn a_snippet_is_imported_as_htcondor_would_read_it() {
    let site = Site::new();
    site.write(
        "my site.conf",
        "\u{feff}# ours\r\ncondor_fsync=False\r\nMAX_HISTORY_LOG = 20 * \\\r\n  1024 * 1024\r\n\
         MINE = a\r\nMINE = $(mine) \"b\"\r\nSHADOW.CONDOR_FSYNC = true",
    );
    let imported = site.tune(&["profile", "import", "my site.conf"]).exits(0);
    assert_eq!(
        imported.stdout,
        "format = 1\nname = \"my-site\"\n\n[knobs]\nCONDOR_FSYNC = false\n\
         MAX_HISTORY_LOG = 20971520\n\n[extra]\nMINE = 'a \"b\"'\nSHADOW.CONDOR_FSYNC = true\n"
    );
}

#[test]
fn an_import_names_each_line_that_a_profile_cannot_hold() {
    let site = Site::new();
    site.write(
        "bad.conf",
        "use ROLE : Submit\nCONDOR_FSYNC = no\nX @=end\n  not a line\n@end\nif $(A)\nendif\n\
         LOCAL_CONFIG_FILE = /x\n{{ template }}\n",
    );
    let import = site.tune(&["profile", "import", "bad.conf", "--save", "p.toml"]);
    import.assert_stderr_lacks("bad.conf:4");
    import.refuses(&[
        "bad.conf:1: a profile cannot bring in",
        "bad.conf:2: CONDOR_FSYNC",
        "bad.conf:3: a profile's values have one line",
        "bad.conf:6: a profile has no conditions",
        "bad.conf:8: a profile cannot set",
        "bad.conf:9: this is not",
    ]);
}
