//! Our reader against `condor_config_val`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::pool::programs;
use crate::support::site::Site;
use crate::support::{BINARY, Ran, list};

on_both_releases!(
    built_in_values_can_replace_what_a_file_says,
    generated_trees_read_the_same,
    our_own_awkward_site_reads_the_same,
    every_template_reads_the_same
);

/// Value, file and line.
type Seen = (Option<String>, Option<String>, Option<u64>);

/// `None` if HTCondor rejects the config.
fn theirs(
    site: &Site,
    release: &str,
    options: &[&str],
    names: &[String],
) -> Option<BTreeMap<String, Seen>> {
    let mut command = site.command(programs(release).join("condor_config_val"));
    command
        .envs(ENVIRONMENT)
        .args(["-subsystem", "SCHEDD"])
        .args(options)
        .arg("-verbose");
    // An undefined name prints nothing, so a known entry goes before each.
    let ran = Ran::of(
        command
            .env("_CONDOR_NEXT", "-")
            .args(names.iter().flat_map(|name| ["NEXT", name])),
    );
    let entries: Vec<&str> = ran
        .stdout
        .split("NEXT = -\n # at: <Environment>\n # raw: NEXT = -\n\n")
        .skip(1)
        .collect();
    (entries.len() == names.len()).then(|| {
        names
            .iter()
            .cloned()
            .zip(entries.into_iter().map(parse_entry))
            .collect()
    })
}

fn parse_entry(entry: &str) -> Seen {
    let (shown, notes) = entry.split_once(" # at: ").unwrap_or(("", ""));
    let value = match shown.split_once(' ') {
        Some((_, block)) if block.starts_with("@=") => {
            let lines: Vec<&str> = block
                .lines()
                .skip(1)
                .map(|line| line.strip_prefix("   ").unwrap_or(line))
                .collect();
            lines[..lines.len() - 1].join("\n")
        }
        Some((_, rest)) => rest
            .strip_prefix("= ")
            .unwrap_or("")
            .trim_end_matches('\n')
            .to_owned(),
        None => String::new(),
    };
    let place = notes
        .lines()
        .next()
        .and_then(|at| at.split_once(", line "))
        .filter(|(file, _)| file.starts_with('/'));
    let line = place.and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    (
        (!value.is_empty()).then_some(value),
        place.map(|(file, _)| file.to_owned()),
        line,
    )
}

/// The tool trims each line of a value that has several.
fn as_printed(value: String) -> String {
    if value.contains('\n') {
        value.lines().map(str::trim).collect::<Vec<_>>().join("\n")
    } else {
        value
    }
}

const ENVIRONMENT: [(&str, &str); 2] = [
    ("_condor_K7", "from the environment"),
    ("GREETING", "hello"),
];

/// Compares each name that we resolve, and returns how many those are.
fn compare(
    site: &Site,
    release: &str,
    local_name: Option<&str>,
    names: &[String],
) -> Result<usize, String> {
    let with = |option: &'static str| {
        local_name
            .into_iter()
            .flat_map(move |name| [option, name])
            .collect::<Vec<_>>()
    };
    let mut command = site.command(BINARY);
    let ours = Ran::of(
        command
            .envs(ENVIRONMENT)
            .env("PATH", programs(release))
            .args(with("--local-name"))
            .args(["config", "--json"])
            .args(names),
    );
    let theirs = match theirs(site, release, &with("-local-name"), names) {
        Some(theirs) if ours.code == 0 => theirs,
        None if ours.code == 2 => return Ok(0),
        theirs => {
            return Err(format!(
                "only one of the two rejects it: {ours:?}, {theirs:?}"
            ));
        }
    };
    let ours = ours.json();
    let resolved: Vec<_> = names
        .iter()
        .zip(list(&ours["knobs"]))
        .filter(|(_, knob)| knob["resolved"] == true)
        .collect();
    for (name, knob) in &resolved {
        let text = |field: &str| knob[field].as_str().map(str::to_owned);
        let (seen, expected) = (
            (
                text("value").map(as_printed),
                text("file"),
                knob["line"].as_u64(),
            ),
            &theirs[*name],
        );
        // HTCondor names no line for a value that equals its default, where we still do.
        if seen != *expected
            && !(seen.0 == expected.0
                && expected.1.is_none()
                && (knob["value"] == knob["default"] || name.contains('.')))
        {
            return Err(format!("{name}: ours {seen:?}, theirs {expected:?}"));
        }
    }
    Ok(resolved.len())
}

/// A value for K`index`. It refers only to lower numbers and to itself, since HTCondor hangs on a
/// cycle.
fn value(index: usize) -> impl Strategy<Value = String> {
    let lower = move || {
        (0..index.max(1)).prop_map(move |other| {
            if index == 0 {
                "NOTHING".to_owned()
            } else {
                format!("K{other}")
            }
        })
    };
    let literal = select(
        &[
            "a",
            "b c",
            "12",
            "0",
            "true",
            "/p/q.tar.gz",
            "x # y",
            "\"q\"",
            "=",
            ":",
            "$",
            "$$(M)",
            "$(DOLLAR)",
            "(",
            ")",
            "é",
            "\t",
        ][..],
    );
    let fixed = select(
        &[
            "$ENV(GREETING)",
            "$ENV(UNSET:d)",
            "$ENV(UNSET)",
            "$INT(N)",
            "$INT(N,%04d)",
            "$REAL(N)",
            "$CHOICE(1,a, b,c)",
            "$Fnx(P)",
            "$Fpb(P)",
            "$Fdq(P)",
            "$Fn(P)",
            "$Fxb(P)",
            "$DIRNAME(P)",
            "$BASENAME(P)",
            "$STRING(P)",
            "$EVAL(N)",
            "$(MAX_HISTORY_LOG)",
            "$(CONDOR_FSYNC:unset)",
            "$(LOCALNAME)",
            "$(IsSchedd)",
        ][..],
    );
    let part = prop_oneof![
        4 => literal.prop_map(str::to_owned),
        3 => lower().prop_map(|name| format!("$({name})")),
        2 => (lower(), select(&["", "d e", "a-b", "$(P)"][..])).prop_map(|(name, default)| format!("$({}:{default})", name.to_lowercase())),
        1 => (-4..5, -4..5).prop_map(|(start, length)| format!("$SUBSTR(P,{start},{length})")),
        2 => fixed.prop_map(str::to_owned),
    ];
    (prop::collection::vec(part, 0..4), select(&["", " "][..]))
        .prop_map(|(parts, gap)| parts.join(gap))
}

fn assignment() -> impl Strategy<Value = String> {
    (0..8_usize).prop_flat_map(|index| {
        let prefix = select(&["", "", "", "", "SCHEDD.", "schedd.", "LOCAL.", "SHADOW."][..]);
        (prefix, 0..12, value(index), value(index)).prop_map(move |(prefix, form, one, other)| {
            match form {
                0 => format!("{prefix}K{index} = $({prefix}K{index}) {one}"),
                1 => format!("  {prefix}k{index}\t=\t{one} \\\n    {other}"),
                2 => format!("{prefix}K{index} = {one} \\\n# gone \\\n{other}"),
                3 => format!("{prefix}K{index} @=end\n  a{one}\n\n  # gone\n  b{other}\n@end"),
                4 => format!("{prefix}K{index} += {one}"),
                5 => format!("{prefix}K{index} +,= {one}"),
                6 => format!("{prefix}K{index}={one}\r"),
                7 => format!("K{index} = $(K{index}:first) {one}"),
                _ => format!("{prefix}K{index} = {one}"),
            }
        })
    })
}

fn statements(may_include: bool) -> impl Strategy<Value = String> {
    let other = [
        "",
        "# a comment \\",
        "[section]",
        "use ROLE : Submit",
        "include ifexist : /nonexistent",
        "include : $(CONFIG_ROOT)/included",
    ];
    let line = prop_oneof![
        200 => assignment(),
        30 => select(other[..other.len() - usize::from(!may_include)].to_vec()).prop_map(str::to_owned),
        1 => select(&["no operator", "endif", "if 1 > 0\nendif", "error : stop", "include : /nonexistent", "use ROLE : Nobody", "K-1 = x"][..]).prop_map(str::to_owned),
    ];
    let lines = prop::collection::vec(line, 0..4).prop_map(|lines| lines.join("\n"));
    lines.prop_recursive(2, 8, 3, |inner| {
        let condition = || {
            select(
                &[
                    "true",
                    "no",
                    "0",
                    "defined K1",
                    "! defined K2",
                    "defined SPOOL",
                    "version >= 24.0",
                    "version < 23.9.7",
                    "$(NOTHING)",
                    "$(IsSchedd)",
                    "$INT(N)",
                ][..],
            )
        };
        let parts = (
            inner.clone(),
            condition(),
            inner.clone(),
            condition(),
            inner.clone(),
            inner,
        );
        parts.prop_map(|(before, first, then, second, elif, otherwise)| {
            format!("{before}\nif {first}\n{then}\nelif {second}\n{elif}\nELSE\n{otherwise}\nendif")
        })
    })
}

fn generated_trees_read_the_same(release: &'static str) {
    const FILES: [&str; 7] = [
        "config.d/10-a",
        "config.d/9-b.conf",
        "config.d/9-b.conf.bak",
        "config.d/Z",
        "config.d/a.rpmsave",
        "config.d/.hidden",
        "local",
    ];
    let tree = (
        prop::collection::vec((statements(true), any::<bool>()), FILES.len()),
        statements(false),
        any::<bool>(),
    );
    let names: Vec<String> = (0..8)
        .map(|index| format!("K{index}"))
        .chain(["DAEMON_LIST".to_owned()])
        .collect();
    let (cases, compared) = (
        std::env::var("PROPTEST_CASES").map_or(150, |cases| cases.parse().unwrap()),
        Cell::new(0),
    );
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    };
    let outcome = TestRunner::new_with_rng(
        config,
        TestRng::deterministic_rng(RngAlgorithm::ChaCha),
    )
    .run(&tree, |(files, included, is_named)| {
        let site = Site::new();
        site.write(
            "condor_config",
            "N = 6 * 7\n\
             P = /top/dir/name.ext\n\
             LOCAL_CONFIG_DIR = $(CONFIG_ROOT)/config.d\n\
             LOCAL_CONFIG_FILE = $(CONFIG_ROOT)/local\n",
        );
        site.write("included", included + "\n");
        for (name, (text, ends_in_newline)) in FILES.iter().zip(files) {
            site.write(name, text + if ends_in_newline { "\n" } else { "" });
        }
        compared.set(
            compared.get()
                + compare(&site, release, is_named.then_some("local"), &names)
                    .map_err(TestCaseError::fail)?,
        );
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    println!("{} values compared in {cases} trees", compared.get());
    assert!(compared.get() > cases as usize * names.len() / 2);
}

fn built_in_values_can_replace_what_a_file_says(release: &'static str) {
    let site = Site::new();
    site.write(
        "config.d/a",
        "USE_SHARED_PORT = TRUE\nSHADOW.USE_PROCD = True\nUID_DOMAIN =\nHOSTNAME = other\n",
    );
    assert_eq!(
        compare(
            &site,
            release,
            None,
            &[
                "USE_SHARED_PORT",
                "SHADOW.USE_PROCD",
                "UID_DOMAIN",
                "HOSTNAME"
            ]
            .map(String::from)
        ),
        Ok(4)
    );
}

fn our_own_awkward_site_reads_the_same(release: &'static str) {
    let site = Site::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/site/.");
    Ran::of(
        std::process::Command::new("cp")
            .arg("-r")
            .arg(fixture)
            .arg(site.path("")),
    )
    .exits(0);
    let names: Vec<String> = std::fs::read_to_string(site.path("expected"))
        .unwrap()
        .lines()
        .map(|line| line.split(' ').next().unwrap().to_owned())
        .collect();
    assert_eq!(compare(&site, release, None, &names), Ok(names.len()));
}

fn every_template_reads_the_same(release: &'static str) {
    let site = Site::new();
    let tool = |arguments: &[&str]| {
        Ran::of(
            site.command(programs(release).join("condor_config_val"))
                .args(arguments),
        )
        .stdout
    };
    let templates: Vec<String> = ["ROLE", "FEATURE", "POLICY", "SECURITY"]
        .iter()
        .flat_map(|category| {
            tool(&["use", category])
                .lines()
                .skip(1)
                .map(|name| format!("{category}:{}", name.trim()))
                .collect::<Vec<_>>()
        })
        .collect();
    let mut compared = 0;
    for template in templates {
        for arguments in ["", "(ONE, 2, three)"] {
            site.write("config.d/use", format!("use {template}{arguments}\n"));
            let dump = tool(&["-subsystem", "SCHEDD", "-dump", "-verbose"]);
            let lines: Vec<&str> = dump.lines().collect();
            // In a template, HTCondor takes `warning : text` for an assignment as well.
            let set_by_it = lines.windows(2).filter(|pair| {
                pair[1].contains("/config.d/use, line")
                    && pair[0].contains(" = ")
                    && !pair[0].starts_with("warning ")
            });
            let names: Vec<String> = set_by_it
                .map(|pair| pair[0].split(' ').next().unwrap().to_owned())
                .chain(["DAEMON_LIST".to_owned()])
                .collect();
            compared += compare(&site, release, None, &names)
                .unwrap_or_else(|fault| panic!("{template}{arguments}: {fault}"));
        }
    }
    println!("{compared} values compared");
    assert!(compared > 500);
}
