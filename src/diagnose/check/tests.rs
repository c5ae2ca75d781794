use super::*;
use crate::diagnose::finding::Severity;
use crate::htcondor::config::testing::{NEW, OLD, read_and_keep};
use crate::htcondor::release::Release;
use crate::os::host::mounts::{Mount, Volume};
use crate::ui::report;

fn findings(release: Release, host: &HostFacts, files: &[(&str, &[u8])]) -> Vec<Finding> {
    let (_dir, config) = read_and_keep(Some(release), files);
    let config = config.unwrap();
    let knob_values = KnobValues::of(&config).unwrap();
    Checker::new(&config, &knob_values, host)
        .unwrap()
        .findings()
}

/// Lists the rule and the line of each finding that is a warning or critical.
fn warnings(release: Release, text: &str) -> Vec<(&'static str, usize)> {
    findings(release, &HostFacts::default(), &[("f", text.as_bytes())])
        .into_iter()
        .filter(|finding| finding.severity > Severity::Info)
        .map(|finding| (finding.rule, finding.location.map_or(0, |at| at.line)))
        .collect()
}

#[test]
fn each_fault_is_found_on_its_line() {
    for (text, rule) in [
        ("CONDOR_FSYNC = no", "fatal-value"),
        ("SHADOW.ENABLE_USERLOG_FSYNC = on", "fatal-value"),
        ("MAX_JOBS_RUNNING = 100 # for now", "fatal-value"),
        ("MAX_HISTORY_ROTATIONS = 2 - 2", "fatal-value"),
        ("JOB_START_DELAY = $INT(LOG)", "fatal-value"),
        ("EVENT_LOG = /log/events # all of them", "fatal-value"),
        ("SUBMIT_SKIP_FILECHECK = true", "misspelt-knob"),
        ("schedd.condor_fsnyc = false", "misspelt-knob"),
        ("SCHED.CONDOR_FSYNC = false", "misspelt-knob"),
        ("NEGOTIATOR_INTERVALL = 5", "misspelt-knob"),
        ("USERLOG_FILE_CACHE_MAX = 100", "ignored-knob"),
        (
            "JOB_QUEUE_LOG = $(SPOOL)/queue/job_queue.log",
            "preen-deletes-queue",
        ),
        ("JOB_QUEUE_LOG = $(SPOOL)/queue.log", "preen-deletes-queue"),
        (
            "ENABLE_USERLOG_FSYNC = true\nCONDOR_FSYNC = false",
            "cancelled-knob",
        ),
        (
            "SCHEDD_LOG_KEEP_OPEN = true\nSCHEDD_LOCK = /lock/schedd",
            "cancelled-knob",
        ),
        ("just words", "syntax"),
        ("# old Mac\rCONDOR_FSYNC = false\r", "syntax"),
        ("if 1 > 0\nendif", "syntax"),
        ("if true", "syntax"),
        ("A @=end\nx", "syntax"),
        ("include : /nonexistent", "syntax"),
        ("CONDOR FSYNC = false", "syntax"),
    ] {
        assert_eq!(
            warnings(NEW, &format!("# first\n{text}\n")),
            [(rule, 2)],
            "{text}"
        );
    }
    assert_eq!(warnings(OLD, "A = a\nA += b\n"), [("syntax", 2)]);
}

#[test]
fn a_sites_own_macros_and_sound_settings_pass_in_silence() {
    for text in [
        "MY_SPOOL = /x\n\
         SPOOL2 = /y\n\
         SCHEDD2_DEBUG = D_PID\n\
         STARTD_DEBUG = D_PID\n\
         MAX_NUM_STARTD_LOG = 3\n\
         SCHEDD2.SPOOL = /z",
        "MAX_JOB_RUNNING = 5\nMAX_JOBS_RUNNING = 2 * $(MAX_JOB_RUNNING)",
        "EVENT_LOGS = true\nif $(EVENT_LOGS)\nEVENT_LOG = /log/events\nendif",
        "SCHEDD_DEBUG = D_PID\n\
         SCHEDD_DEBUG = $(SCHEDD_DEBUG) D_COMMAND\n\
         SHADOW.SCHEDD_DEBUG = $(SCHEDD_DEBUG)",
        "CONDOR_FSYNC = true\nSCHEDD.CONDOR_FSYNC = false",
        "if version < 25.6.0\nUSERLOG_FILE_CACHE_MAX = 100\nendif",
        "JOB_QUEUE_LOG = $(SPOOL)/queue/log\nVALID_SPOOL_FILES = other, que*",
        "JOB_QUEUE_LOG = $(SPOOL)/job_queue.log.fast\n\
         MAX_JOBS_RUNNING = quantize(5, 2)\n\
         MAX_SCHEDD_LOG = 1 Day",
    ] {
        assert_eq!(warnings(NEW, &format!("{text}\n")), [], "{text}");
    }
}

#[test]
fn old_releases_have_their_known_faults() {
    let faults = |release, text| {
        warnings(release, text)
            .iter()
            .filter(|(rule, _)| *rule == "release-fault")
            .count()
    };
    assert_eq!(faults(Release(7, 4, 0), ""), 4);
    assert_eq!(faults(Release(7, 6, 4), ""), 3);
    assert_eq!(faults(Release(7, 7, 1), ""), 2);
    assert_eq!(faults(Release(8, 8, 17), ""), 1);
    assert_eq!(faults(Release(8, 9, 4), ""), 0);
    assert_eq!(
        faults(Release(8, 8, 17), "DAGMAN_ABORT_DUPLICATES = false\n"),
        0
    );
}

/// Lists what `release-fault` finds in a release with an empty config.
fn release_faults(release: Release) -> Vec<Finding> {
    findings(release, &HostFacts::default(), &[("f", "".as_bytes())])
        .into_iter()
        .filter(|finding| finding.rule == "release-fault")
        .collect()
}

#[test]
fn the_faults_of_a_release_since_9_0_are_one_note() {
    let found = release_faults(Release(24, 0, 8));
    assert_eq!(found.len(), 1, "{found:#?}");

    let note = &found[0];
    assert_eq!(note.severity, Severity::Info);
    assert_eq!(
        note.summary,
        "HTCondor 24.0.8 lacks the fixes for 3 known faults that can hurt an access point"
    );
    assert_eq!(note.evidence.len(), 3);
    assert_eq!(
        note.evidence[0],
        "HTCONDOR-3096 (fixed in 24.0.9): The schedd leaks memory. This happens only with late \
         materialization."
    );
    let action = &note.remedy.action;
    assert!(action.ends_with("all of them is 25.12.2."), "{action}");
}

#[test]
fn a_single_fault_is_worded_in_the_singular() {
    let found = release_faults(Release(25, 11, 1));
    assert!(found[0].summary.contains("the fix for 1 known fault that"));
    assert_eq!(
        found[0].remedy.action,
        "If this fault applies to your site, upgrade to 25.12.2."
    );
}

#[test]
fn a_release_without_known_faults_gets_no_note() {
    for release in [Release(8, 9, 13), Release(25, 12, 2), NEW] {
        assert!(release_faults(release).is_empty(), "{release}");
    }
}

#[test]
fn the_report_shows_each_line_in_place() {
    let files: [(&str, &[u8]); 4] = [
        (
            "10-a.conf",
            b"SCHEDD.JOB_START_DELAY = 2\nCONDOR_FSYNC = true\r\n",
        ),
        ("10-a.conf.bak", b"CONDOR_FSYNC = yes\n"),
        (
            "20-notepad.conf",
            b"\xef\xbb\xbf# caf\xe9\nJOB_START_DELAY = 0\n",
        ),
        ("30-utf16.conf", b"A\0=\x001\0\n"),
    ];
    let mount = Mount {
        point: "/srv".into(),
        fs_type: "nfs4".into(),
        ..Mount::default()
    };
    let host = HostFacts {
        queue_volume: Some(Volume {
            path: "/srv/spool/job_queue.log".into(),
            mount,
            ..Volume::default()
        }),
        ..HostFacts::default()
    };
    let text = report::findings::all(&findings(NEW, &host, &files)).plain(300);
    let temp_dir = regex_lite::Regex::new(r"\S*/\.tmp\w+/").unwrap();
    insta::assert_snapshot!(temp_dir.replace_all(&text, ""));
}

/// Lists the actions of one rule's findings, in the order of the report.
fn actions(rule: &str, files: &[(&str, &[u8])]) -> Vec<String> {
    findings(NEW, &HostFacts::default(), files)
        .into_iter()
        .filter(|finding| finding.rule == rule)
        .map(|finding| finding.remedy.action)
        .collect()
}

#[test]
fn a_backup_is_offered_for_removal_only_if_the_queue_stays_where_it_is() {
    let location: &[u8] = b"JOB_QUEUE_LOG = /fast/job_queue.log\n";
    let of_a_true_copy = actions("live-backup", &[("a", location), ("a.bak", location)]);
    assert!(of_a_true_copy[0].starts_with("Move the file out"));

    let original: &[u8] = b"SPOOL = $(BASE:/srv)/spool\n";
    for backup in [location, b"BASE = /fast\n", b"SECOND.SPOOL = /fast\n"] {
        let action = &actions("live-backup", &[("a", original), ("a.bak", backup)])[0];
        assert!(action.starts_with("Leave "), "{action}");
        assert!(action.contains("would change from /fast"), "{action}");
    }

    // Either could go, but not both.
    let both = actions("live-backup", &[("a.bak", location), ("a.old", location)]);
    assert!(both[0].starts_with("Move the file out"), "{both:?}");
    assert!(both[1].starts_with("Leave "), "{both:?}");
}

#[test]
fn no_line_is_corrected_or_removed_if_that_would_move_the_queue() {
    for (rule, text) in [
        ("misspelt-knob", "JOB_QUEUE_LGO = /fast/job_queue.log\n"),
        ("fatal-value", "SPOOL = /fast # new disk\n"),
        (
            "ignored-knob",
            "USERLOG_FILE_CACHE_MAX = 100\nSPOOL = /disk$(USERLOG_FILE_CACHE_MAX:1)\n",
        ),
    ] {
        let action = &actions(rule, &[("f", text.as_bytes())])[0];
        assert!(
            action.contains("would start without its jobs"),
            "{text}: {action}"
        );
        for request in ["Rename", "Move the", "Remove the"] {
            assert!(!action.contains(request), "{action}");
        }
    }
}

#[test]
fn of_two_lines_that_place_the_queue_neither_is_offered_for_removal() {
    let old: &[u8] = b"SPOOL = /old\n";
    let new: &[u8] = b"SPOOL = /new\n";

    let after_a_move = actions("overridden", &[("a", old), ("zz-condor-tune.conf", new)]);
    assert!(after_a_move.is_empty(), "{after_a_move:?}");

    let after_an_edit = actions("overridden", &[("a", old), ("b", new)]);
    assert!(after_an_edit[0].starts_with("Keep both lines."));
}
