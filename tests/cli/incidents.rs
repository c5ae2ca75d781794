//! `incidents`, `report`, `--from` and `--to`, on the demo and on stores made from it.

use std::fs;

use serde_json::Value;

use crate::support::site::Site;
use crate::support::{
    CommandOutput, assert_contains, assert_lacks, assert_mentions, finding, list, metric, number,
    repository_path,
};

const DEMO: &str = include_str!("../../assets/demo.jsonl");

fn incidents(site: &Site, options: &[&str]) -> Vec<Value> {
    let output = site.tune(&[&["incidents", "--json"], options].concat());
    list(&output.exits(0).json()["incidents"]).to_vec()
}

fn causes(incidents: &[Value]) -> Vec<&Value> {
    incidents
        .iter()
        .map(|incident| &incident["bottleneck"])
        .collect()
}

/// Runs a command on the time of one of the demo's incidents.
fn during(site: &Site, incident: &Value, arguments: &[&str]) -> CommandOutput {
    let from = incident["start"].to_string();
    let to = incident["end"].to_string();
    site.tune(&[&["--demo", "--from", &from, "--to", &to], arguments].concat())
}

#[test]
fn the_demo_has_three_incidents_and_advice_on_each() {
    let site = Site::new();
    let found = incidents(&site, &["--demo"]);
    assert_eq!(causes(&found), ["user-log", "unknown", "queue-log"]);
    assert_eq!(found[0]["subject"]["mount"], "/srv/nfs");
    assert_eq!(found[1]["kind"], "down");

    let advice = site.tune(&["--demo", "advise", "--json"]).exits(1).json();
    assert_eq!(list(&advice["incidents"]).len(), 3);
    for rule in ["job-logs", "no-answer", "queue-syncs"] {
        assert_mentions(&finding(&advice, rule)["evidence"][0], "This was seen from");
    }

    let slow_home = during(&site, &found[0], &["advise", "--json"])
        .exits(1)
        .json();
    assert_eq!(slow_home["bottleneck"], "user-log");
    let status = during(&site, &found[0], &["status", "--json"])
        .exits(0)
        .json();
    assert!(metric(&status, "job_log_busy") > 0.3, "{status:#}");

    let quiet_until = (number(&found[0]["start"]) - 5.0).to_string();
    let quiet = site
        .tune(&["--demo", "advise", "--json", "--to", &quiet_until])
        .json();
    assert_eq!(quiet["bottleneck"], "none");
}

#[test]
fn the_default_store_gives_what_the_recording_gave() {
    let site = Site::new();
    site.tune(&["incidents"])
        .refuses(&["there is no store", "condor-tune-record"]);
    site.tune(&["--demo", "record", "--store"]).exits(0);
    site.tune(&["--demo", "record", "--store"])
        .exits(0)
        .assert_stderr_has("Wrote 0 samples");

    let found = incidents(&site, &[]);
    assert_eq!(causes(&found), causes(&incidents(&site, &["--demo"])));
    let from = found[1]["start"].to_string();
    let later = incidents(&site, &["--from", &from]);
    assert_eq!(later, found[1..]);

    site.tune(&["status", "--from", "2099-01-01"])
        .refuses(&["after the last sample", "The samples are from 20"]);
    site.tune(&["report", "--incident", "4"])
        .refuses(&["no incident 4", "3 incidents"]);
    site.tune(&["apply", "balanced", "--from", &from])
        .refuses(&["takes none"]);
    site.write("config.d/other", "");
    site.tune(&["incidents", "--config", "config.d/other"])
        .refuses(&["no store in", "store-config.d"]);
    site.tune(&["--replay", "config.d", "incidents"])
        .refuses(&["not a store"]);
}

#[test]
fn a_store_of_format_1_opens() {
    let store = repository_path("tests/fixtures/formats/store-1");
    let site = Site::new();
    let options = ["--replay", store.to_str().unwrap()];
    assert_eq!(causes(&incidents(&site, &options)), ["queue-log"]);

    let status = site
        .tune(&[&options[..], &["status", "--json"]].concat())
        .exits(0);
    status.assert_stderr_lacks("damaged");
    assert!(metric(&status.json(), "fsync_rate") > 10.0);
}

#[test]
fn figures_of_format_1_open() {
    let site = Site::new();
    fs::create_dir_all(site.path("state/history")).unwrap();
    let mut entry: Value =
        serde_json::from_str(include_str!("../fixtures/formats/history-1.json")).unwrap();
    entry["file"] = site.path("config.d/zz-condor-tune.conf").to_str().into();
    site.write("state/history/000001.json", entry.to_string());
    site.write(
        "state/history/000001.figures",
        include_str!("../fixtures/formats/figures-1.json"),
    );

    let history = site.tune(&["history", "--json"]).exits(0).json();
    let effect = &history["changes"][0]["effect"];
    assert!(
        metric(&effect["before"], "fsync_latency") > 0.02,
        "{effect:#}"
    );
    assert_eq!(effect["predictions"][0]["by"], "advice");
    assert_eq!(effect["speedup"], Value::Null);
}

#[test]
fn a_part_is_cut_out_and_redacted() {
    let site = Site::new();
    let first = &incidents(&site, &["--demo"])[0];
    during(&site, first, &["record", "part", "--redact"]).exits(0);
    assert_eq!(
        causes(&incidents(&site, &["--replay", "part"])),
        ["user-log"]
    );

    let mut texts = vec![fs::read_to_string(site.path("part")).unwrap()];
    for options in [
        &["--incident", "1"][..],
        &["--incident", "3"],
        &["--change", "1"],
        &[],
    ] {
        let report = site.tune(&[&["--demo", "report", "--redact"], options].concat());
        texts.push(report.exits(0).stdout);
    }
    for text in texts {
        for name in ["/srv", "games", "example.org"] {
            assert_lacks(&text, name);
        }
    }
}

#[test]
fn a_report_on_a_change_has_the_prediction_the_gain_and_the_way_back() {
    let site = Site::new();
    let history = site.tune(&["--demo", "history", "--json"]).exits(0).json();
    let effect = &history["recorded_changes"][0]["effect"];
    assert!(number(&effect["speedup"]) > 1.3, "{effect:#}");

    site.tune(&["--demo", "report", "--change", "1", "--output", "change.md"])
        .exits(0);
    let report = fs::read_to_string(site.path("change.md")).unwrap();
    for words in [
        "by the advice",
        "Real submits are",
        "Load after",
        "    condor-tune rollback 1 --restart",
    ] {
        assert_contains(&report, words);
    }

    site.tune(&["--demo", "report", "--output", "change.md"])
        .exits(0);
    site.tune(&["--demo", "report", "--output", "condor_config"])
        .refuses(&["not a report"]);
}

#[test]
fn a_path_with_markup_stays_text() {
    let site = Site::new();
    let path = r"/srv/<script>alert(1)<\/script>|[x](y)*`\u001b[2J&";
    site.write("marked", DEMO.replace("/srv/nfs", path));
    let report = |format| {
        let arguments = [
            "--replay",
            "marked",
            "report",
            "--incident",
            "1",
            "--format",
            format,
        ];
        site.tune(&arguments).exits(0).stdout
    };

    let html = report("html");
    assert_contains(
        &html,
        r"/srv/&lt;script&gt;alert(1)&lt;/script&gt;|[x](y)*`\u{1b}[2J&amp;",
    );
    assert_contains(&html, "<svg");
    for forbidden in ["<script", "\x1b", "src=", "href=", "url("] {
        assert_lacks(&html, forbidden);
    }

    let markdown = report("markdown");
    assert_contains(
        &markdown,
        r"/srv/\<script\>alert(1)\</script\>\|\[x\](y)\*\`\\u{1b}\[2J\&",
    );
    assert_lacks(&markdown, "<script>");
}
