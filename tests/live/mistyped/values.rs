//! Booleans and numbers, for knobs in the catalogue and outside it.

use std::collections::BTreeMap;
use std::fs;

use super::{Schedd, TESTED_FILE, pool_without_a_schedd};
use crate::support::pool::OLD;
use crate::support::random::Random;
use crate::support::{has_finding, repository_path};

on_both_releases!(check_and_the_schedd_agree);

/// `MISTYPED_SEED` in the environment gives other values.
const CASES: usize = 200;

/// With these a schedd waits for a debugger, or for a session that only a master can give it.
const NOT_TESTED: [&str; 2] = ["SCHEDD_DEBUG_WAIT", "SEC_USE_FAMILY_SESSION"];

const BOOLEANS: &str = "true|FALSE|0|1|2|yes|No|on|off|t|F|False.|'true'|\"false\"|true;|ture|\
                        true # why|true false|(false)|!true|= true|1.0|true,|none|1 < 2";
const NUMBERS: &str = "5|300|0|-1|+7|007|1.5|0.5|.5|5.|1e3|10,000|10 000|10'000|10_000|[5]|{5}|\
                       \"5\"|'5'|(5)|5;|5 # why|10K|10 M|1G|30s|5m|50%|0x10|2*60|2 x 60|5 +|\
                       3000000000|true|none|unlimited|undefined|1/0|$5|1-5|O|5 5";

/// Lists the knobs that take a boolean or a number, and says for each whether it is a boolean.
/// Most are knobs that a schedd is known to read, and the others show whether that list is whole.
fn knobs(random: &mut Random) -> Vec<(String, bool)> {
    let table = fs::read_to_string(repository_path("assets/knob-types.txt")).unwrap();
    let catalogue = fs::read_to_string(repository_path("assets/knobs.toml")).unwrap();
    let mut knobs = BTreeMap::new();
    for row in table.lines().filter(|row| !row.starts_with('#')) {
        let words: Vec<&str> = row.split(' ').collect();
        // The catalogue also calls fatal what kills a shadow, or the schedd once a job runs.
        let is_in_the_catalogue = catalogue.contains(&format!("name = \"{}\"", words[0]));
        let is_wanted = words.contains(&"schedd") || (!is_in_the_catalogue && random.below(4) == 0);
        if is_wanted && words[1] != "text" && !NOT_TESTED.contains(&words[0]) {
            knobs.insert(words[0].to_owned(), words[1].ends_with("bool"));
        }
    }
    knobs.into_iter().collect()
}

fn check_and_the_schedd_agree(release: &'static str) {
    let seed = match std::env::var("MISTYPED_SEED") {
        Ok(seed) => seed.parse().unwrap(),
        Err(_) => u64::from(release == OLD),
    };
    let mut random = Random::new(seed);
    let knobs = knobs(&mut random);
    let pool = pool_without_a_schedd(release);

    let mut deaths = 0;
    let mut disagreements = Vec::new();
    for _ in 0..CASES {
        let (name, is_boolean) = random.pick(&knobs);
        let values = if is_boolean { BOOLEANS } else { NUMBERS };
        let value = random.pick(&values.split('|').collect::<Vec<_>>());
        let line = format!("SCHEDD.{name} = {value}");
        pool.write(TESTED_FILE, &format!("{line}\n"));

        let version = format!("{release}.1");
        let report = pool
            .tune(&["check", "--json", "--offline", "--condor-version", &version])
            .json();
        let is_called_fatal = has_finding(&report, "fatal-value");
        let is_reported = ["fatal-value", "bad-value", "syntax"]
            .iter()
            .any(|rule| has_finding(&report, rule));

        if Schedd::start(&pool).survives_some_work() {
            if is_called_fatal {
                disagreements.push(format!("called fatal, but accepted: {line}"));
            }
        } else {
            deaths += 1;
            if !is_reported {
                disagreements.push(format!("fatal, but not reported: {line}"));
            }
        }
    }
    println!("{deaths} of {CASES} values made the schedd exit");
    assert!(disagreements.is_empty(), "{disagreements:#?}");
    assert!((CASES / 4..CASES * 3 / 4).contains(&deaths), "{deaths}");
}
