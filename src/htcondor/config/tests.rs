use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::testing::{NEW, OLD, read};
use super::*;

fn config(release: Option<Release>, text: &str) -> Config {
    read(release, &[("f", text.as_bytes())]).unwrap()
}

#[track_caller]
fn assert_unknown(config: &Config, name: &str, reason: &str) {
    let why = config.value(name).unwrap_err();
    assert!(
        why.cause == Cause::Unknown && why.reason.contains(reason),
        "{name}: {why}"
    );
}

#[test]
fn appending_follows_the_release() {
    let text = "A = a\nA += b\nA +,= c\nA +&&= d\n";
    assert_eq!(
        config(Some(NEW), text).value("A").unwrap().unwrap(),
        "a b,c && d"
    );
    assert_eq!(config(Some(OLD), text).value("A").unwrap().unwrap(), "d");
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
        ("C", "`use`"),
        ("E", "f:6"),
        ("F", "f:6"),
        ("CONDOR_HOST", "f:15"),
        ("G", "--condor-version"),
        ("START", "installed HTCondor"),
    ] {
        assert_unknown(&config, name, reason);
    }
    assert_eq!(config.value("D").unwrap().unwrap(), "d");
    assert_eq!(config.value("SPOOL").unwrap().unwrap(), "/srv/spool");
}

#[test]
fn a_command_is_not_run_and_hides_only_what_came_before() {
    let folder = tempfile::tempdir().unwrap();
    let witness = folder.path().join("ran");
    for source in [
        "include command : /usr/bin/touch {}",
        "include : /usr/bin/touch {} |",
        "include command into /nonexistent : /usr/bin/touch {}",
    ] {
        let config = config(
            Some(NEW),
            &format!(
                "A = 1\n{}\nB = 2\nC = $(A)\n",
                source.replace("{}", witness.to_str().unwrap())
            ),
        );
        ["A", "C", "SPOOL", "NEVER_SET"]
            .into_iter()
            .for_each(|name| assert_unknown(&config, name, "f:2, which is not run"));
        assert_eq!(config.value("B").unwrap().unwrap(), "2");
        assert!(!witness.exists());
    }
}

#[test]
fn runaways_are_refused_with_their_place() {
    let doubling = |base: &str| {
        (1..60).fold(format!("L0 = {base}\n"), |text, n| {
            text + &format!("L{n} = $(L{0})$(L{0})\n", n - 1)
        })
    };
    let chain: String = (0..500)
        .map(|n| format!("L{n} = $(L{})\n", n + 1))
        .collect();
    for (text, name, words) in [
        (
            "A = $(B)\nB = x $(a)\n",
            "A",
            "d/f:2: B: these macros refer to each other without end: A -> B -> A",
        ),
        ("A = $INT(B)\nB = $INT(A)\n", "A", "without end"),
        (&doubling("lol"), "L59", "expands to more than 1 MiB"),
        (&chain, "L0", "more than 100 deep"),
    ] {
        let why = config(Some(NEW), text).value(name).unwrap_err();
        assert!(
            why.cause == Cause::Runaway && why.reason.contains(words),
            "{why}"
        );
    }
    assert_eq!(config(Some(NEW), &doubling("")).value("L59"), Ok(None));

    let refusal = |text: &[u8]| read(Some(NEW), &[("f", text)]).err().unwrap().to_string();
    assert!(refusal(b"\ninclude : $(CONFIG_ROOT)/d/f\n").contains("d/f:2: includes nest 20 deep"));
    assert!(
        refusal(format!("A = x\n{}", "A = $(A)$(A)\n".repeat(64)).as_bytes())
            .contains("d/f:22: A: it expands")
    );
    assert!(refusal(&vec![b'#'; 17 << 20]).contains("d/f: it is larger than the limit of 16 MiB"));
}

#[test]
fn an_empty_value_unsets_a_path_but_not_a_number() {
    let knob_values = testing::knob_values(NEW, "HISTORY =\nJOB_START_COUNT =\nCONDOR_FSYNC =\n");
    assert_eq!(
        (
            knob_values.text(knob::HISTORY),
            knob_values.number(knob::JOB_START_COUNT),
            knob_values.flag(knob::CONDOR_FSYNC)
        ),
        (None, Some(1.0), Some(true))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_bytes_cause_a_panic(pieces in prop::collection::vec(piece(), 0..40), is_new: bool) {
        let Ok(config) = read(Some(if is_new { NEW } else { OLD }), &[("f", &pieces.concat())]) else { return Ok(()) };
        for assignment in config.last_assignments() {
            let is_bounded = config.value(&assignment.name).map_or(true, |value| value.is_none_or(|text| text.len() <= expand::LONGEST_VALUE));
            prop_assert!(is_bounded);
        }
        if let Ok(knob_values) = KnobValues::of(&config) {
            let survey = crate::diagnose::check::Survey::default();
            let findings = crate::diagnose::check::Subject::new(&config, &knob_values, &survey).map(|subject| subject.findings()).unwrap_or_default();
            prop_assert!(!crate::ui::report::findings::all(&findings).plain(80).contains(|shown: char| shown.is_control() && shown != '\n'));
        }
    }
}

/// Arbitrary bytes, mixed with enough of the language to get past its first line.
fn piece() -> impl Strategy<Value = Vec<u8>> {
    const WORDS: [&str; 48] = [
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
    prop_oneof![8 => select(&WORDS[..]).prop_map(|word| word.as_bytes().to_vec()), 1 => prop::collection::vec(any::<u8>(), 1..4)]
}
