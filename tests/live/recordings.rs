//! The recorder goes on through trouble, and destroys nothing that it has recorded.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::support::pool::{Delays, LONE_SCHEDD, Pool, under_load};
use crate::support::{dir_contents, wait_until};

on_both_releases!(
    rotation_loses_no_sample,
    recording_goes_on_while_the_config_hangs,
    a_latin_1_file_name_is_recorded_and_a_sites_word_is_redacted,
    a_schedd_that_answers_slowly_is_not_called_stuck,
);

fn rotation_loses_no_sample(release: &'static str) {
    let pool = Pool::running(release, LONE_SCHEDD);
    pool.public_dir("work/kept");
    let record = || {
        pool.tune(&["record", "kept/r", "--rotate", "1", "--duration", "0.1"])
            .exits(0)
    };
    record();
    let whole = pool.read("work/kept/r");
    pool.write("work/kept/r.1", &whole);

    let with_half_a_line = format!("{whole}{{\"sample\":{{\"ti");
    let with_zeros = format!("{whole}\0\0\0");
    for torn in [&with_half_a_line, &with_zeros, whole.trim_end()] {
        pool.write("work/kept/r", torn);
        record();
        assert!(pool.read("work/kept/r").starts_with(&whole));
        assert!(pool.samples_in("work/kept/r").len() > pool.samples_in("work/kept/r.1").len());
        pool.tune(&["--replay", "kept/r", "status"])
            .exits(0)
            .assert_stderr_lacks("cut off");
        assert_eq!(dir_contents(&pool.path("work/kept")).len(), 2);
    }

    let damaged = whole.replacen("\"sample\"", "\"sam", 1);
    let in_a_newer_format = whole.replacen("\"format\":1", "\"format\":2", 1);
    let from_the_future = whole.replace("{\"sample\":{\"time\":", "{\"sample\":{\"time\":9");
    for (number, content) in (1..).zip([damaged, in_a_newer_format, from_the_future]) {
        pool.write("work/kept/r", &content);
        record();
        assert_eq!(pool.read(&format!("work/kept/r.kept-{number}")), content);
    }
    assert_eq!(pool.read("work/kept/r.1"), whole);
}

fn recording_goes_on_while_the_config_hangs(release: &'static str) {
    let pool = Pool::prepare(release)
        .with_slow_mount("config.d", Delays::default())
        .start(LONE_SCHEDD);
    let recorder = pool.start_recorder("0.2");
    recorder.wait_for_more_samples(2);

    let hung = pool.hang("config.d");
    recorder.wait_for_more_samples(15);
    drop(hung);

    pool.write("config.d/20-later.conf", "JOB_START_COUNT = 4711\n");
    wait_until("the new config", || recorder.text().contains("= 4711"));
    recorder.stop();
}

fn a_latin_1_file_name_is_recorded_and_a_sites_word_is_redacted(release: &'static str) {
    let pool = Pool::prepare(release);
    pool.daemon_dir("config.d");
    let file = pool
        .path("config.d")
        .join(OsStr::from_bytes(b"20-caf\xe9.conf"));
    let lines = "DAGMAN_DEFAULT_NODE_LOG = secretsite.nodes.log\n\
                 JOB_START_COUNT = 2\n\
                 CONDOR_FSNYC = true\n";
    fs::write(file, lines).unwrap();
    let pool = pool.start(LONE_SCHEDD);

    pool.tune(&["record", "--duration", "0.1", "plain"])
        .exits(0);
    assert!(pool.read("work/plain").contains("secretsite"));
    pool.tune(&["record", "--duration", "0.1", "redacted", "--redact"])
        .exits(0);
    assert!(!pool.read("work/redacted").contains("secretsite"));

    for recording in ["plain", "redacted"] {
        pool.tune(&["--replay", recording, "config", "--json"])
            .exits(0)
            .json();
    }
    pool.tune(&["config", "--json"]).exits(0).json();
    pool.tune(&["check", "--json"]).exits(1).json();
}

fn a_schedd_that_answers_slowly_is_not_called_stuck(release: &'static str) {
    let very_slow_disk = Delays {
        fsync: 1400,
        ..Delays::default()
    };
    let pool = Pool::prepare(release)
        .with_slow_mount("spool", very_slow_disk)
        .start(LONE_SCHEDD);
    let recorder = pool.start_recorder("1");
    recorder.wait_for_more_samples(3);

    let submit = || pool.try_submit("queue");
    let under_submits = under_load(2, submit, || {
        // The first of these samples may come before the stalls have been seen.
        recorder.wait_for_more_samples(2);
        let earlier = recorder.text().len();
        recorder.wait_for_more_samples(10);
        recorder.text().split_off(earlier)
    });
    recorder.stop();
    assert!(under_submits.contains(r#""state":"ok""#));
    assert!(!under_submits.contains(r#""state":"unresponsive""#));
}
