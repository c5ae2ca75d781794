//! The recorder goes on through trouble, and destroys nothing that it has recorded.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::support::pool::{Delays, LONE_SCHEDD, Pool};
use crate::support::screen::Screen;
use crate::support::{BINARY, contents, wait_until};

on_both_releases!(
    rotation_loses_no_sample,
    recording_goes_on_while_the_config_hangs,
    a_latin_1_file_name_is_recorded_and_a_sites_word_is_redacted,
);

fn samples(pool: &Pool, name: &str) -> usize {
    String::from_utf8_lossy(&fs::read(pool.path(name)).unwrap_or_default())
        .matches("{\"sample\":{\"time")
        .count()
}

fn rotation_loses_no_sample(release: &'static str) {
    let pool = Pool::running(release, LONE_SCHEDD);
    pool.folder("work/kept");
    let record = || {
        pool.tune(&["record", "kept/r", "--rotate", "1", "--duration", "0.1"])
            .exits(0)
    };
    record();
    let whole = fs::read_to_string(pool.path("work/kept/r")).unwrap();
    let older = pool.write("work/kept/r.1", &whole);

    for torn in [
        format!("{whole}{{\"sample\":{{\"ti"),
        format!("{whole}\0\0\0"),
        whole.trim_end().to_owned(),
    ] {
        pool.write("work/kept/r", &torn);
        record();
        assert!(
            fs::read_to_string(pool.path("work/kept/r"))
                .unwrap()
                .starts_with(&whole)
        );
        assert!(samples(&pool, "work/kept/r") > samples(&pool, "work/kept/r.1"));
        assert!(
            !pool
                .tune(&["--replay", "kept/r", "status"])
                .exits(0)
                .stderr
                .contains("cut off")
        );
        assert_eq!(contents(&pool.path("work/kept")).len(), 2);
    }
    let unusable = [
        whole.replacen("\"sample\"", "\"sam", 1),
        whole.replacen("\"format\":1", "\"format\":2", 1),
        whole.replace("{\"sample\":{\"time\":", "{\"sample\":{\"time\":9"),
    ];
    for (number, content) in (1..).zip(unusable) {
        pool.write("work/kept/r", &content);
        record();
        assert_eq!(
            fs::read_to_string(pool.path(&format!("work/kept/r.kept-{number}"))).unwrap(),
            content
        );
    }
    assert_eq!(fs::read_to_string(older).unwrap(), whole);
}

fn recording_goes_on_while_the_config_hangs(release: &'static str) {
    let pool = Pool::prepare(release)
        .slow("config.d", Delays::default())
        .start(LONE_SCHEDD);
    let mut recorder = Screen::open(
        pool.command(BINARY)
            .args(["record", "--interval", "0.2"])
            .arg(pool.path("work/r")),
    );
    wait_until("samples", || samples(&pool, "work/r") >= 2);
    let hung = pool.hang("config.d");
    let before = samples(&pool, "work/r");
    wait_until("more samples", || samples(&pool, "work/r") >= before + 15);
    drop(hung);
    pool.write("config.d/20-later.conf", "JOB_START_COUNT = 4711\n");
    wait_until("the new config", || {
        fs::read_to_string(pool.path("work/r"))
            .unwrap()
            .contains("= 4711")
    });
    assert_eq!(recorder.press("\x03").ends(), 0);
}

fn a_latin_1_file_name_is_recorded_and_a_sites_word_is_redacted(release: &'static str) {
    let pool = Pool::prepare(release);
    pool.daemons_folder("config.d");
    let lines = "DAGMAN_DEFAULT_NODE_LOG = secretsite.nodes.log\n\
                 JOB_START_COUNT = 2\n\
                 CONDOR_FSNYC = true\n";
    fs::write(
        pool.path("config.d")
            .join(OsStr::from_bytes(b"20-caf\xe9.conf")),
        lines,
    )
    .unwrap();
    let pool = pool.start(LONE_SCHEDD);
    for (options, keeps_it) in [(&["plain"][..], true), (&["redacted", "--redact"], false)] {
        pool.tune(&[&["record", "--duration", "0.1"], options].concat())
            .exits(0);
        let recorded = fs::read_to_string(pool.path("work").join(options[0])).unwrap();
        assert_eq!(recorded.contains("secretsite"), keeps_it);
        pool.tune(&["--replay", options[0], "config", "--json"])
            .exits(0)
            .json();
    }
    pool.tune(&["config", "--json"]).exits(0).json();
    pool.tune(&["check", "--json"]).exits(1).json();
}
