use std::fs;

use crate::support::pool::{NEW, OLD};
use crate::support::scenario::SCENARIOS;
use crate::support::site::Site;
use crate::support::{contents, list, metric};

const FORMAT_1: &str = include_str!("../fixtures/formats/recording-1.jsonl");

#[test]
fn the_demo_is_labelled_and_gives_advice() {
    let site = Site::new();
    let ran = site.tune(&["--demo", "status", "--json"]).exits(0);
    assert!(ran.stderr.contains("recording") && ran.json()["source"] == "recording");
    assert!((0.025..0.03).contains(&metric(&ran.json(), "fsync_latency")));
    let advice = site
        .tune(&["advise", "--demo", "--json", "--save", "advice.toml"])
        .exits(1)
        .json();
    assert_eq!(
        [
            &advice["bottleneck"],
            &advice["findings"][0]["changes"][0]["knob"]
        ],
        ["queue-log", "JOB_QUEUE_LOG"]
    );
    site.tune(&["profile", "validate", "advice.toml"]).exits(0);
    site.write("dagman", "notes");
    site.tune(&["advise", "--demo", "--save", "dagman"])
        .refuses(&["not a profile"]);
    site.tune(&["advise", "--demo", "--save", "config.d/advice.toml"])
        .refuses(&["as config"]);
    site.tune(&["record", "--demo", "config.d/recording"])
        .refuses(&["as config"]);
    assert!(contents(&site.path("config.d")).is_empty());
}

#[test]
fn the_demo_changes_only_its_scratch_copy() {
    let site = Site::new();
    let fsync = || {
        site.tune(&["--demo", "config", "CONDOR_FSYNC", "--json"])
            .exits(0)
            .json()["knobs"][0]["value"]
            .take()
    };
    site.tune(&["--demo", "apply", "ephemeral", "--yes"])
        .refuses(&["--accept recent-jobs"]);
    site.tune(&["--demo", "apply", "balanced", "--yes", "--set", "SPOOL=/x"])
        .refuses(&["empties the queue"]);
    site.tune(&[
        "--demo",
        "apply",
        "ephemeral",
        "--yes",
        "--accept",
        "recent-jobs",
    ])
    .exits(0);
    assert_eq!(fsync(), "false");
    assert!(
        contents(&site.path("config.d")).is_empty()
            && list(&site.tune(&["history", "--json"]).json()["changes"]).is_empty()
    );
    assert_eq!(
        site.tune(&["--demo", "history", "--json"]).json()["changes"][0]["action"],
        "apply ephemeral"
    );
    site.tune(&["--demo", "rollback", "--yes"]).exits(0);
    assert_eq!(fsync(), "true");
}

#[test]
fn a_recording_of_format_1_opens_even_with_a_torn_end() {
    let site = Site::new();
    let replay =
        |content: &str| site.tune(&["--replay", &site.write("r", content), "status", "--json"]);
    let whole = replay(FORMAT_1).exits(0).json();
    assert!(metric(&whole, "fsync_rate") > 10.0 && whole["waits"][0]["class"] == "queue-log");
    for torn in ["{\"sample\":{\"time\":18", "\0\0\0\0"] {
        let ran = replay(&format!("{FORMAT_1}{torn}")).exits(0);
        assert!(ran.json() == whole && ran.stderr.contains("cut off"));
    }
    replay(&FORMAT_1.replacen("\"sample\"", "\"sam", 1)).refuses(&["line 4 is damaged"]);
    replay(&FORMAT_1.replacen("\"format\":1", "\"format\":2", 1)).refuses(&["format 2", "Upgrade"]);
    replay("hello\n").refuses(&["not a recording"]);
}

#[test]
fn a_recording_is_never_overwritten_nor_applied_to() {
    let site = Site::new();
    let file = site.write("r", FORMAT_1);
    site.tune(&["--demo", "record", &file])
        .refuses(&["exists already"]);
    site.tune(&["--replay", &file, "apply", "balanced", "--yes"])
        .refuses(&["cannot be changed"]);
    assert_eq!(fs::read_to_string(file).unwrap(), FORMAT_1);
}

/// `UPDATE_RECORDINGS=1 scripts/test-live scenarios::` records them anew.
#[test]
fn the_rules_name_the_cause_in_a_recording_of_each_scenario() {
    let site = Site::new();
    for scenario in &SCENARIOS {
        let accept = scenario
            .options
            .iter()
            .skip_while(|option| **option != "--accept")
            .nth(1)
            .unwrap_or(&"none");
        for release in [OLD, NEW] {
            let recording = scenario.recording(release);
            let advice = site.tune(&[
                "--replay",
                recording.to_str().unwrap(),
                "advise",
                "--json",
                "--accept",
                accept,
            ]);
            scenario.assert_is_diagnosed(&advice.json(), release);
        }
    }
}
