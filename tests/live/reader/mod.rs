//! condor-tune's config reader gives the same answers as `condor_config_val`.

mod compare;
mod generate;

use std::cell::Cell;
use std::fs;
use std::process::Command;

use compare::compare;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::pool::programs;
use crate::support::site::Site;
use crate::support::{Run, repository_path};

on_both_releases!(
    built_in_values_can_replace_what_a_file_says,
    generated_trees_read_the_same,
    our_own_awkward_site_reads_the_same,
    every_template_reads_the_same
);

/// The generated files. Their names test the order of reading, and which files are skipped.
const FILES: [&str; 7] = [
    "config.d/10-a",
    "config.d/9-b.conf",
    "config.d/9-b.conf.bak",
    "config.d/Z",
    "config.d/a.rpmsave",
    "config.d/.hidden",
    "local",
];

fn generated_trees_read_the_same(release: &'static str) {
    let mut names: Vec<String> = (0..generate::KNOB_COUNT)
        .map(|index| format!("K{index}"))
        .collect();
    names.push("DAEMON_LIST".to_owned());

    let cases = std::env::var("PROPTEST_CASES").map_or(150, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));

    let files = prop::collection::vec((generate::config_file(), any::<bool>()), FILES.len());
    let trees = (files, generate::included_file(), any::<bool>());
    let total = Cell::new(0);
    let outcome = runner.run(&trees, |(files, included, has_local_name)| {
        let site = Site::new();
        site.write("condor_config", generate::ROOT_CONFIG);
        site.write("included", included + "\n");
        for (name, (mut text, ends_in_newline)) in FILES.iter().zip(files) {
            if ends_in_newline {
                text.push('\n');
            }
            site.write(name, text);
        }

        let local_name = has_local_name.then_some("local");
        let compared = compare(&site, release, local_name, &names).map_err(TestCaseError::fail)?;
        total.set(total.get() + compared);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));

    println!("{} values compared in {cases} trees", total.get());
    assert!(total.get() > cases as usize * names.len() / 2);
}

fn built_in_values_can_replace_what_a_file_says(release: &'static str) {
    let site = Site::new();
    site.write(
        "config.d/a",
        "USE_SHARED_PORT = TRUE\nSHADOW.USE_PROCD = True\nUID_DOMAIN =\nHOSTNAME = other\n",
    );
    let names = [
        "USE_SHARED_PORT",
        "SHADOW.USE_PROCD",
        "UID_DOMAIN",
        "HOSTNAME",
    ]
    .map(String::from);
    assert_eq!(compare(&site, release, None, &names), Ok(4));
}

fn our_own_awkward_site_reads_the_same(release: &'static str) {
    let site = Site::new();
    let fixture = repository_path("tests/fixtures/site/.");
    Command::new("cp")
        .arg("-r")
        .arg(fixture)
        .arg(site.path(""))
        .run()
        .exits(0);

    let expected = fs::read_to_string(site.path("expected")).unwrap();
    let names: Vec<String> = expected.lines().map(first_word).collect();
    assert_eq!(compare(&site, release, None, &names), Ok(names.len()));
}

fn every_template_reads_the_same(release: &'static str) {
    let site = Site::new();
    let config_val = |arguments: &[&str]| {
        let program = programs(release).join("condor_config_val");
        site.command(program).args(arguments).run().stdout
    };

    let mut templates = Vec::new();
    for category in ["ROLE", "FEATURE", "POLICY", "SECURITY"] {
        for name in config_val(&["use", category]).lines().skip(1) {
            templates.push(format!("{category}:{}", name.trim()));
        }
    }

    let mut compared = 0;
    for template in templates {
        for arguments in ["", "(ONE, 2, three)"] {
            site.write("config.d/use", format!("use {template}{arguments}\n"));
            let dump = config_val(&["-subsystem", "SCHEDD", "-dump", "-verbose"]);
            let mut names = names_set_by_the_template(&dump);
            names.push("DAEMON_LIST".to_owned());
            compared += compare(&site, release, None, &names)
                .unwrap_or_else(|difference| panic!("{template}{arguments}: {difference}"));
        }
    }
    println!("{compared} values compared");
    assert!(compared > 500);
}

/// Lists the names in a verbose dump whose origin is the file `config.d/use`.
fn names_set_by_the_template(dump: &str) -> Vec<String> {
    let mut names = Vec::new();
    for (line, next_line) in dump.lines().zip(dump.lines().skip(1)) {
        // In a template, HTCondor also takes `warning : text` for an assignment.
        let is_assignment = line.contains(" = ") && !line.starts_with("warning ");
        if is_assignment && next_line.contains("/config.d/use, line") {
            names.push(first_word(line));
        }
    }
    names
}

fn first_word(line: &str) -> String {
    line.split(' ').next().unwrap().to_owned()
}
