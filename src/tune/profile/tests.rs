//! Tests of loading and reviewing profiles.

use std::fs;

use super::*;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;

/// Writes `files` to a temporary directory, and loads the first of them. In an error, paths are
/// relative to that directory.
fn load_files(files: &[(&str, &[u8])]) -> Result<Profile, String> {
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::write(dir.path().join(name), content).unwrap();
    }

    let (first_name, _) = files[0];
    let first = dir.path().join(first_name);
    let dir_prefix = format!("{}/", dir.path().display());
    Profile::load(first.to_str().unwrap(), &[])
        .map_err(|error| error.to_string().replace(&dir_prefix, ""))
}

#[test]
fn each_preset_loads_and_has_its_stated_risk() {
    let presets = Profile::presets();
    let names: Vec<&str> = presets.iter().map(|preset| preset.name.as_str()).collect();
    assert_eq!(names, PRESETS.map(|(name, _)| name));

    let risks: Vec<(&str, Risk)> = presets
        .iter()
        .map(|preset| (preset.name.as_str(), preset.review(None, false).risk))
        .collect();
    let expected = [
        ("durable", Risk::None),
        ("balanced", Risk::Events),
        ("high-throughput", Risk::Events),
        ("shared-fs", Risk::Events),
        ("fast-queue-disk", Risk::None),
        ("dagman", Risk::None),
        ("ephemeral", Risk::RecentJobs),
    ];
    assert_eq!(risks, expected);
}

#[test]
fn a_spool_in_memory_risks_the_queue() {
    let profile = Profile::load("ephemeral", &["SPOOL=/dev/shm/spool".to_owned()]).unwrap();
    assert_eq!(profile.review(None, true).risk, Risk::Queue);
}

#[test]
fn the_cache_is_left_out_where_it_is_gone() {
    let profile = Profile::load("shared-fs", &[]).unwrap();
    let has_cache = |release| {
        profile
            .review(Some(release), false)
            .values
            .contains_key("USERLOG_FILE_CACHE_MAX")
    };
    assert!(has_cache(Release(23, 9, 6)));
    assert!(!has_cache(Release(25, 14, 1)));
}

#[test]
fn a_knob_that_joined_the_catalogue_still_opens_under_extra_and_can_be_overridden() {
    let old = b"format = 1\nname = 'old'\n[extra]\nJOB_STOP_DELAY = '$(MY_DELAY)'\n";
    let profile = load_files(&[("old.toml", old)]).unwrap();
    assert_eq!(profile.extra["JOB_STOP_DELAY"], "$(MY_DELAY)");

    let new = b"format = 1\nname = 'new'\nextends = 'old.toml'\n[knobs]\nJOB_STOP_DELAY = 2\n";
    let profile = load_files(&[("new.toml", new), ("old.toml", old)]).unwrap();
    assert_eq!(profile.review(None, false).values["JOB_STOP_DELAY"], "2");
}

#[test]
fn files_are_read_as_people_save_them() {
    // It has a byte-order mark, Latin-1 in a comment, Windows line endings and no final newline.
    let saved = b"\xef\xbb\xbf# caf\xe9\r\nformat = 1\r\nname = 'x'\r\n\
                  extends = 'base.toml'\r\n[knobs]\r\n\
                  \tcondor_fsync = \"True\"\r\nSchedd.max_jobs_running = 1_000";
    let base = b"format = 1\n\
                 name = 'base'\n\
                 extends = 'ephemeral'\n\
                 [extra]\n\
                 mine = 'a \"b\" # c'\n";
    let profile = load_files(&[("p.toml", saved), ("base.toml", base)]).unwrap();
    assert_eq!(profile.knobs["CONDOR_FSYNC"], "true");
    assert_eq!(profile.knobs["ENABLE_USERLOG_FSYNC"], "false");
    assert_eq!(profile.knobs["SCHEDD.MAX_JOBS_RUNNING"], "1000");

    let again = load_files(&[("p.toml", profile.to_toml().as_bytes())]).unwrap();
    assert_eq!(again.knobs, profile.knobs);
    assert_eq!(again.extra, profile.extra);
}

#[test]
fn every_fault_is_reported_with_its_line() {
    let broken = br#"format = 1
nmae = "x"
extends = "balancd"
[knobs]
CONDOR_FSNYC = true
CONDOR_FSYNC = "no"
MAX_HISTORY_ROTATIONS = 0
SCHEDD_DEBUG = "D_PID\nSPOOL = /tmp"
EVENT_LOG = '/var/log/x\'
HISTORY = ["a"]
JOB_START_COUNT = 2
job_start_count = 3
[extra]
LOCAL_CONFIG_FILE = "/bin/x |"
SPOOL = "/x"
"include : /etc/x" = 1
"#;
    insta::assert_snapshot!(load_files(&[("p.toml", broken)]).unwrap_err());
}

#[test]
fn a_profile_that_extends_itself_is_refused() {
    let error =
        load_files(&[("p.toml", b"format = 1\nname = 'x'\nextends = 'p.toml'")]).unwrap_err();
    assert!(
        error.starts_with("p.toml:3: p.toml: `extends` goes more than 10 deep"),
        "{error}"
    );
}

#[test]
fn a_newer_format_is_refused() {
    let error = load_files(&[("p.toml", b"format = 2\nname = 'x'")]).unwrap_err();
    assert!(
        error.starts_with("p.toml:1: this version reads only format = 1"),
        "{error}"
    );
}

#[test]
fn a_set_value_stays_one_value() {
    for set in [
        "SCHEDD_DEBUG=a\nSPOOL=/x",
        "SCHEDD_DEBUG=a\\",
        "SCHEDD_DEBUG=a\\ ",
        "SCHEDD_DEBUG=a\rb",
        "SCHEDD_DEBUG",
        "A B=1",
    ] {
        assert!(
            Profile::load("balanced", &[set.to_owned()]).is_err(),
            "{set:?}"
        );
    }
}
