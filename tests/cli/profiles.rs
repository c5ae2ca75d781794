use crate::support::site::Site;
use crate::support::{contents, list};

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
        assert!(
            site.tune(&["profile", "validate", name])
                .exits(0)
                .stdout
                .contains("is valid")
        );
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
    let warnings = site
        .tune(&["export", "p.toml", "--format", "json"])
        .exits(0)
        .json()["warnings"]
        .to_string();
    assert!(warnings.contains("condor_off") && warnings.contains("not checked"));
}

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
    site.write(
        "config.d/export",
        site.tune(&["export", "p.toml"]).exits(0).stdout,
    );
    let knobs = site
        .tune(&["config", "SPOOL", "MINE", "--json"])
        .exits(0)
        .json()["knobs"]
        .take();
    assert_eq!(
        [&knobs[0]["value"], &knobs[1]["value"]],
        ["/srv/condor/spool", "a # b @=end"]
    );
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
    assert!(contents(&site.path("config.d")).is_empty());
}

#[test]
fn a_profile_of_format_1_opens() {
    let profile = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/formats/profile-1.toml"
    );
    let knobs = Site::new()
        .tune(&["export", profile, "--json"])
        .exits(0)
        .json()["knobs"]
        .take();
    assert_eq!(
        [
            &knobs["JOB_QUEUE_LOG"],
            &knobs["SCHEDD_LOG_KEEP_OPEN"],
            &knobs["SITE_NAME"]
        ],
        ["/nvme/condor/job_queue.log", "true", "north"]
    );
}

#[test]
fn the_disk_probe_leaves_nothing_behind() {
    let site = Site::new();
    let probed = site.tune(&["probe", "disk", "config.d", "--json"]);
    // Where the temporary folder's disk is nearly full, refusing is the right result.
    if probed.code == 0 {
        let result = probed.json()["dirs"][0].take();
        assert!(
            result["p50"].as_f64().unwrap() <= result["p99"].as_f64().unwrap()
                && result["path"] == "config.d"
        );
    } else {
        probed.refuses(&["nearly full"]);
    }
    assert!(contents(&site.path("config.d")).is_empty());
    site.tune(&["probe", "disk", "condor_config"])
        .refuses(&["not a folder"]);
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
    let knobs = Site::new().tune(&arguments).exits(0).json()["knobs"].take();
    assert_eq!(
        knobs,
        serde_json::json!({ "TWO.CONDOR_FSYNC": "true", "TWO.JOB_QUEUE_LOG": "/fast/log" })
    );
}

#[test]
fn every_format_carries_the_steps_of_a_move() {
    for format in ["condor", "puppet", "ansible", "env", "json"] {
        let exported = Site::new()
            .tune(&[
                "export",
                "balanced",
                "--set",
                "SPOOL=/fast",
                "--format",
                format,
            ])
            .exits(0)
            .stdout;
        let is_comment = |words| {
            exported
                .lines()
                .any(|line| line.contains(words) && (format == "json" || line.starts_with("# ")))
        };
        assert!(
            is_comment("WARNING")
                && is_comment("condor_off")
                && !exported.contains("condor_reconfig"),
            "{exported}"
        );
    }
}
