use std::fs;

use super::*;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;

fn load_files(files: &[(&str, &[u8])]) -> Result<Profile, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let shorten = |error: anyhow::Error| {
        error
            .to_string()
            .replace(&format!("{}/", folder.path().display()), "")
    };
    Profile::load(folder.path().join(files[0].0).to_str().unwrap(), &[]).map_err(shorten)
}

#[test]
fn each_preset_loads_and_has_its_stated_risk() {
    let risks: Vec<(String, Risk)> = Profile::presets()
        .into_iter()
        .map(|preset| (preset.name.clone(), preset.review(None, false).risk))
        .collect();
    let expected = [
        Risk::None,
        Risk::Events,
        Risk::Events,
        Risk::Events,
        Risk::None,
        Risk::None,
        Risk::RecentJobs,
    ];
    assert_eq!(
        risks,
        PRESETS
            .iter()
            .zip(expected)
            .map(|((name, _), risk)| ((*name).to_owned(), risk))
            .collect::<Vec<_>>()
    );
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
    assert!(has_cache(Release(23, 9, 6)) && !has_cache(Release(25, 14, 1)));
}

#[test]
fn files_are_read_as_people_save_them() {
    let saved = b"\xef\xbb\xbf# caf\xe9\r\nformat = 1\r\nname = 'x'\r\nextends = 'base.toml'\r\n[knobs]\r\n\
                  \tcondor_fsync = \"True\"\r\nSchedd.max_jobs_running = 1_000";
    let base = b"format = 1\nname = 'base'\nextends = 'ephemeral'\n[extra]\nmine = 'a \"b\" # c'\n";
    let profile = load_files(&[("p.toml", saved), ("base.toml", base)]).unwrap();
    assert_eq!(profile.knobs["CONDOR_FSYNC"], "true");
    assert_eq!(profile.knobs["ENABLE_USERLOG_FSYNC"], "false");
    assert_eq!(profile.knobs["SCHEDD.MAX_JOBS_RUNNING"], "1000");
    let again = load_files(&[("p.toml", profile.to_toml().as_bytes())]).unwrap();
    assert_eq!((again.knobs, again.extra), (profile.knobs, profile.extra));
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
fn loops_and_newer_formats_are_refused() {
    let error =
        load_files(&[("p.toml", b"format = 1\nname = 'x'\nextends = 'p.toml'")]).unwrap_err();
    assert!(
        error.starts_with("p.toml:3: p.toml: `extends` goes more than 10 deep"),
        "{error}"
    );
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
