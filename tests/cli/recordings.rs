//! Commands that run on a recording: the demo, and `--replay`.

use std::fs;

use crate::support::pool::{NEW, OLD};
use crate::support::scenario::{SCENARIOS, Scenario};
use crate::support::site::Site;
use crate::support::{dir_contents, list, metric};

const FORMAT_1: &str = include_str!("../fixtures/formats/recording-1.jsonl");

#[test]
fn the_demo_is_labelled_and_gives_advice() {
    let site = Site::new();
    let output = site.tune(&["--demo", "status", "--json"]).exits(0);
    output.assert_stderr_has("recording");
    let status = output.json();
    assert_eq!(status["source"], "recording");
    assert!(metric(&status, "fsync_rate") > 10.0);

    let advice = site
        .tune(&["advise", "--demo", "--json", "--save", "advice.toml"])
        .exits(1)
        .json();
    assert_eq!(advice["bottleneck"], "queue-log");
    assert_eq!(advice["findings"][0]["changes"][0]["knob"], "JOB_QUEUE_LOG");
    site.tune(&["profile", "validate", "advice.toml"]).exits(0);

    // Nothing is saved over another kind of file, or where HTCondor would read it.
    site.write("dagman", "notes");
    site.tune(&["advise", "--demo", "--save", "dagman"])
        .refuses(&["not a profile"]);
    site.tune(&["advise", "--demo", "--save", "config.d/advice.toml"])
        .refuses(&["as config"]);
    site.tune(&["record", "--demo", "config.d/recording"])
        .refuses(&["as config"]);
    assert!(dir_contents(&site.path("config.d")).is_empty());
}

#[test]
fn the_demo_changes_only_its_scratch_copy() {
    let site = Site::new();
    let demo = |arguments: &[&str]| site.tune(&[&["--demo"], arguments].concat());
    let fsync_value = || {
        let report = demo(&["config", "CONDOR_FSYNC", "--json"]).exits(0).json();
        report["knobs"][0]["value"].clone()
    };
    demo(&["apply", "ephemeral", "--yes"]).refuses(&["--accept recent-jobs"]);
    demo(&["apply", "balanced", "--yes", "--set", "SPOOL=/x"]).refuses(&["empties the queue"]);
    demo(&["apply", "ephemeral", "--yes", "--accept", "recent-jobs"]).exits(0);
    assert_eq!(fsync_value(), "false");

    assert!(dir_contents(&site.path("config.d")).is_empty());
    let real_history = site.tune(&["history", "--json"]).json();
    assert!(list(&real_history["changes"]).is_empty());
    let demo_history = demo(&["history", "--json"]).json();
    assert_eq!(demo_history["changes"][0]["action"], "apply ephemeral");

    demo(&["rollback", "--yes"]).exits(0);
    assert_eq!(fsync_value(), "true");
}

#[test]
fn a_recording_of_format_1_opens_even_with_a_torn_end() {
    let site = Site::new();
    let replay =
        |content: &str| site.tune(&["--replay", &site.write("r", content), "status", "--json"]);
    let whole = replay(FORMAT_1).exits(0).json();
    assert!(metric(&whole, "fsync_rate") > 10.0);
    assert_eq!(whole["waits"][0]["class"], "queue-log");

    for torn_end in ["{\"sample\":{\"time\":18", "\0\0\0\0"] {
        let output = replay(&format!("{FORMAT_1}{torn_end}")).exits(0);
        assert_eq!(output.json(), whole);
        output.assert_stderr_has("cut off");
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
        .refuses(&["needs a real config"]);
    assert_eq!(fs::read_to_string(file).unwrap(), FORMAT_1);
}

/// Replays the recordings of real schedds among the fixtures.
///
/// `UPDATE_RECORDINGS=1 scripts/test-live scenarios::` makes them again.
#[test]
fn the_rules_name_the_cause_in_a_recording_of_each_scenario() {
    let site = Site::new();
    for scenario in &SCENARIOS {
        let risk = accepted_risk(scenario);
        for release in [OLD, NEW] {
            let recording = scenario.recording(release);
            let advice = site.tune(&[
                "--replay",
                recording.to_str().unwrap(),
                "advise",
                "--json",
                "--accept",
                risk,
            ]);
            scenario.assert_is_diagnosed(&advice.json(), release);
        }
    }
}

/// Returns the value of `--accept` among the scenario's options.
fn accepted_risk(scenario: &Scenario) -> &'static str {
    let option = scenario
        .options
        .windows(2)
        .find(|pair| pair[0] == "--accept");
    option.map_or("none", |pair| pair[1])
}
