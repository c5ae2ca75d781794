//! Tests of reading whole configs, without an installed HTCondor.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::expand::MAX_VALUE_BYTES;
use super::testing::{NEW, OLD, read};
use super::*;
use crate::diagnose::check::{Checker, HostFacts};
use crate::htcondor::knob;
use crate::os::units::MIB;
use crate::ui::report;

/// Reads a config whose directory `d` has one file, `f`, with the lines `text`.
fn config(release: Option<Release>, text: &str) -> Config {
    read(release, &[("f", text.as_bytes())]).unwrap()
}

#[track_caller]
fn assert_value(config: &Config, name: &str, expected: &str) {
    assert_eq!(config.value(name).unwrap().unwrap(), expected);
}

#[track_caller]
fn assert_unknown(config: &Config, name: &str, reason: &str) {
    let error = config.value(name).unwrap_err();
    assert_eq!(error.cause, UnresolvedCause::Unknown, "{name}: {error}");
    assert!(error.reason.contains(reason), "{name}: {error}");
}

/// Asserts that the config `text` can be read, but that expanding `name` passes a limit.
#[track_caller]
fn assert_runaway(text: &str, name: &str, reason: &str) {
    let error = config(Some(NEW), text).value(name).unwrap_err();
    assert_eq!(error.cause, UnresolvedCause::Runaway, "{error}");
    assert!(error.reason.contains(reason), "{error}");
}

/// Asserts that reading the config `text` fails.
#[track_caller]
fn assert_refused(text: &str, reason: &str) {
    let error = read(Some(NEW), &[("f", text.as_bytes())]).err().unwrap();
    assert!(error.to_string().contains(reason), "{error}");
}

#[test]
fn appending_follows_the_release() {
    let text = "A = a\nA += b\nA +,= c\nA +&&= d\n";
    assert_value(&config(Some(NEW), text), "A", "a b,c && d");
    assert_value(&config(Some(OLD), text), "A", "d");
    assert_unknown(&config(None, text), "A", "--condor-version");
}

#[test]
fn what_cannot_be_worked_out_is_never_guessed() {
    let text = "A = $RANDOM_INTEGER(1,5)\n\
                B = $(A)\n\
                C = $(DAEMON_LIST)\n\
                D = $(NO_SUCH_THING:d)\n\
                E = before\n\
                if $(A)\n\
                E = maybe\n\
                else\n\
                F = maybe\n\
                if false\n\
                D = never\n\
                endif\n\
                endif\n\
                CONDOR_HOST = x\n\
                use ROLE : Personal\n\
                if version > 9.0\n\
                G = 1\n\
                endif\n";
    let config = config(None, text);
    for (name, reason) in [
        ("A", "RANDOM"),
        ("B", "RANDOM"),
        ("C", "`use ROLE:Personal`"),
        ("E", "f:6"),
        ("F", "f:6"),
        ("CONDOR_HOST", "f:15"),
        ("G", "--condor-version"),
        ("START", "installed HTCondor"),
    ] {
        assert_unknown(&config, name, reason);
    }
    assert_value(&config, "D", "d");
    assert_value(&config, "SPOOL", "/srv/spool");
}

#[test]
fn a_command_is_not_run_and_hides_only_what_came_before() {
    let dir = tempfile::tempdir().unwrap();
    let marker = dir.path().join("ran");
    let command = format!("/usr/bin/touch {}", marker.display());
    for include in [
        format!("include command : {command}"),
        format!("include : {command} |"),
        format!("include command into /nonexistent : {command}"),
    ] {
        let config = config(Some(NEW), &format!("A = 1\n{include}\nB = 2\nC = $(A)\n"));
        for name in ["A", "C", "SPOOL", "NEVER_SET"] {
            assert_unknown(&config, name, "f:2 (it is not run)");
        }
        assert_value(&config, "B", "2");
        assert!(!marker.exists());
    }
}

#[test]
fn a_cycle_of_macros_is_refused_with_its_line() {
    assert_runaway(
        "A = $(B)\nB = x $(a)\n",
        "A",
        "d/f:2: B: these macros refer to each other without end: A -> B -> A",
    );
    assert_runaway("A = $INT(B)\nB = $INT(A)\n", "A", "without end");
}

/// Makes a config in which `L0` is `first`, and each macro up to `L59` is twice the one before.
fn doubling_macros(first: &str) -> String {
    let mut text = format!("L0 = {first}\n");
    for level in 1..60 {
        let previous = level - 1;
        writeln!(text, "L{level} = $(L{previous})$(L{previous})").unwrap();
    }
    text
}

#[test]
fn macros_that_keep_doubling_are_refused_unless_they_are_empty() {
    assert_runaway(&doubling_macros("lol"), "L59", "expands to more than 1 MiB");
    assert_eq!(
        config(Some(NEW), &doubling_macros("")).value("L59"),
        Ok(None)
    );
}

#[test]
fn a_long_chain_of_macros_is_refused() {
    let mut text = String::new();
    for level in 0..500 {
        writeln!(text, "L{level} = $(L{})", level + 1).unwrap();
    }
    assert_runaway(&text, "L0", "more than 100 deep");
}

#[test]
fn reading_stops_at_a_limit_and_says_where() {
    let includes_itself = "\ninclude : $(CONFIG_ROOT)/d/f\n";
    assert_refused(includes_itself, "d/f:2: includes nest 20 deep");

    let doubles_itself = format!("A = x\n{}", "A = $(A)$(A)\n".repeat(64));
    assert_refused(&doubles_itself, "d/f:22: A: the value expands");

    let too_large = "#".repeat(17 * MIB as usize);
    assert_refused(&too_large, "d/f: it is larger than the limit of 16 MiB");
}

#[test]
fn an_empty_value_unsets_a_path_but_not_a_number() {
    let knob_values = testing::knob_values(NEW, "HISTORY =\nJOB_START_COUNT =\nCONDOR_FSYNC =\n");
    assert_eq!(knob_values.text(knob::HISTORY), None);
    assert_eq!(knob_values.number(knob::JOB_START_COUNT), Some(1.0));
    assert_eq!(knob_values.flag(knob::CONDOR_FSYNC), Some(true));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_bytes_cause_a_panic(pieces in prop::collection::vec(piece(), 0..40), is_new: bool) {
        let release = if is_new { NEW } else { OLD };
        if let Ok(config) = read(Some(release), &[("f", &pieces.concat())]) {
            assert_values_are_bounded(&config);
            assert_findings_are_printable(&config);
        }
    }
}

fn assert_values_are_bounded(config: &Config) {
    for assignment in config.last_assignments() {
        if let Ok(Some(value)) = config.value(&assignment.name) {
            assert!(value.len() <= MAX_VALUE_BYTES);
        }
    }
}

/// Asserts that no control character of `config` reaches the terminal through `check`.
fn assert_findings_are_printable(config: &Config) {
    let Ok(knob_values) = KnobValues::of(config) else {
        return;
    };
    let host = HostFacts::default();
    let findings = Checker::new(config, &knob_values, &host)
        .map(|checker| checker.findings())
        .unwrap_or_default();

    let page = report::findings::all(&findings).plain(80);
    assert!(!page.contains(|shown: char| shown.is_control() && shown != '\n'));
}

/// Generates a piece of a config: mostly a fragment of the language, so that reading gets past the
/// first line, and sometimes arbitrary bytes.
fn piece() -> impl Strategy<Value = Vec<u8>> {
    const FRAGMENTS: [&str; 48] = [
        "\n",
        "\nA = ",
        "\nB=",
        "\nCONDOR_FSYNC = ",
        "\nMAX_SCHEDD_LOG = ",
        "\nJOB_START_COUNT = ",
        "\nif ",
        "\nelse",
        "\nendif",
        "\nuse ",
        "\nA @=",
        "\n@",
        "\nA +",
        "\ninclude ifexist : ",
        "#",
        "#opt:",
        "\\",
        " ",
        ":",
        "=",
        ",",
        "(",
        ")",
        "$",
        "$(",
        "$(A",
        "$(B)",
        "$INT(",
        "$REAL(A,",
        "$STRING(B,",
        "$SUBSTR(A,",
        "$CHOICE(",
        "$Fddqx(",
        "$EVAL(",
        "%",
        "%05",
        ".",
        "-",
        "9223372036854775807",
        "1e999",
        "1",
        "d",
        "s",
        "/",
        "\"",
        "version ",
        "defined ",
        "é",
    ];
    let fragment = select(&FRAGMENTS[..]).prop_map(|text| text.as_bytes().to_vec());
    let arbitrary_bytes = prop::collection::vec(any::<u8>(), 1..4);
    prop_oneof![8 => fragment, 1 => arbitrary_bytes]
}
