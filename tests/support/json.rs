//! Picks values out of condor-tune's JSON documents, and checks them.

use serde_json::Value;

/// Returns the value of a metric. Panics if the metric is unavailable.
#[track_caller]
pub fn metric(status: &Value, name: &str) -> f64 {
    let reading = &status["metrics"][name];
    reading["value"]
        .as_f64()
        .unwrap_or_else(|| panic!("{name} is {reading}"))
}

/// Returns the items of a JSON array. Panics on any other value.
pub fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

/// Returns a JSON number. Panics on any other value.
#[track_caller]
pub fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("not a number: {value}"))
}

/// Returns the first object in an array whose `field` is `value`. Panics if there is none.
#[track_caller]
pub fn entry_with<'a>(array: &'a Value, field: &str, value: &str) -> &'a Value {
    list(array)
        .iter()
        .find(|entry| entry[field] == value)
        .unwrap_or_else(|| panic!("no {field} {value} in {array:#}"))
}

/// Returns the first finding of `rule`. Panics if there is none, so a call is also an assertion.
#[track_caller]
pub fn finding<'a>(report: &'a Value, rule: &str) -> &'a Value {
    entry_with(&report["findings"], "rule", rule)
}

/// Returns the share of the time budget that goes to `cause`, or 0 if the budget does not list it.
pub fn share(report: &Value, cause: &str) -> f64 {
    let part = list(&report["budget"])
        .iter()
        .find(|part| part["cause"] == cause);
    part.map_or(0.0, |part| part["share"].as_f64().unwrap())
}

/// Returns the rules of the findings that are more than notes. A lack of space on this machine's
/// own disk is left out, since no test causes it.
pub fn warnings(advice: &Value) -> Vec<&str> {
    list(&advice["findings"])
        .iter()
        .filter(|finding| finding["severity"] != "info")
        .filter(|finding| !is_about_this_machines_disk(finding))
        .map(|finding| finding["rule"].as_str().unwrap())
        .collect()
}

fn is_about_this_machines_disk(finding: &Value) -> bool {
    if finding["rule"] != "disk-space" {
        return false;
    }
    let is_a_test_mount = finding["evidence"][0].as_str().unwrap().contains("/pool.");
    !is_a_test_mount
}

/// Asserts that `text` appears anywhere in the value, written as JSON.
#[track_caller]
pub fn assert_mentions(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value:#}");
}

#[track_caller]
#[expect(clippy::float_cmp, reason = "it is for counts, which are exact")]
pub fn assert_metric_is(status: &Value, name: &str, expected: f64) {
    assert_eq!(metric(status, name), expected, "{name}");
}

#[track_caller]
pub fn assert_no_finding(report: &Value, rule: &str) {
    for finding in list(&report["findings"]) {
        assert_ne!(finding["rule"], rule, "{report:#}");
    }
}

/// Asserts that no finding is a warning or worse.
#[track_caller]
pub fn assert_only_notes(report: &Value) {
    for finding in list(&report["findings"]) {
        assert_eq!(finding["severity"], "info", "{report:#}");
    }
}

pub fn has_finding(report: &Value, rule: &str) -> bool {
    list(&report["findings"])
        .iter()
        .any(|finding| finding["rule"] == rule)
}
