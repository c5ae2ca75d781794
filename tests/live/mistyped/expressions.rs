//! The syntax of ClassAd expressions. A schedd parses each knob that `SCHEDD_ATTRS` names, and logs
//! those that it cannot.

use std::fmt::Write;

use super::{Schedd, TESTED_FILE, pool_without_a_schedd};
use crate::support::list;
use crate::support::random::Random;

on_both_releases!(check_and_the_schedd_agree);

const CASES: usize = 1000;

const POLICIES: [&str; 12] = [
    "JobStatus == 2 && (time() - EnteredCurrentStatus) > 72 * 3600",
    r#"ifThenElse(ResidentSetSize > 2 * RequestMemory, "memory", strcat("disk ", DiskUsage))"#,
    "(NumJobStarts ?: 0) >= 10 || MY.NumHolds =?= 5",
    r#"member(Owner, {"ada", "ben"}) && TARGET.Arch =!= undefined"#,
    r#"regexp("^group_[a-z]+\.", AcctGroup, "i") ? 1.5e3 : -1"#,
    "!(HoldReasonCode is 1) && JobRunCount % 3 isnt 0",
    r#"split(User, "@")[0] != "root""#,
    "[ limit = 10; used = RequestCpus ].limit <= 0.25",
    "(Flags & 4) >> 2 | ~Mask ^ 1",
    r#"Cmd == "a \"quoted\" word" || 'odd name' < 50"#,
    "TotalSchedulerJobsRunning < 200",
    "RecentDaemonCoreDutyCycle > .98 ?: false",
];
const SLIPS: &str = "( ) ) ( \" ' , ; = == && & || ! ? : . [ ] { } < > - + * / % # and or not \
                     0 1 K M x ?: =? // /*";

/// Makes one slip of the fingers in `text`, which is ASCII.
fn mistype(text: &mut String, random: &mut Random) {
    let place = random.below(text.len());
    let slip = random.pick(&SLIPS.split(' ').collect::<Vec<_>>());
    match random.below(5) {
        0 => text.replace_range(place..=place, ""),
        1 => text.replace_range(place..=place, slip),
        2 => text.insert_str(place, slip),
        3 => text.insert_str(place, &format!(" {slip} ")),
        _ => text.push_str(slip),
    }
}

fn check_and_the_schedd_agree(release: &'static str) {
    let mut random = Random::new(1);
    let mut expressions = Vec::new();
    let mut config = String::new();
    let mut names = Vec::new();
    for number in 0..CASES {
        let mut text = random.pick(&POLICIES).to_owned();
        for _ in 0..=random.below(2) {
            mistype(&mut text, &mut random);
        }
        writeln!(config, "CASE_{number} = {text}").unwrap();
        names.push(format!("CASE_{number}"));
        expressions.push(text);
    }
    writeln!(config, "SCHEDD_ATTRS = {}", names.join(" ")).unwrap();

    let pool = pool_without_a_schedd(release);
    pool.write(TESTED_FILE, &config);
    assert!(Schedd::start(&pool).survives_some_work());
    let log = pool.read("log/SchedLog");
    let report = pool.tune(&["check", "--json"]).json();

    let mut rejected = 0;
    let mut disagreements = Vec::new();
    for (name, text) in names.iter().zip(&expressions) {
        let is_rejected = log.contains(&format!("Failed to insert ClassAd attribute {name} ="));
        let is_reported = list(&report["findings"])
            .iter()
            .any(|finding| finding["summary"] == format!("{name} is not a ClassAd expression"));
        rejected += usize::from(is_rejected);
        if is_rejected != is_reported {
            disagreements.push(format!("rejected: {is_rejected}: {text}"));
        }
    }
    println!("The schedd could not parse {rejected} of {CASES} expressions");
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(
        (CASES / 4..CASES * 9 / 10).contains(&rejected),
        "{rejected}"
    );
}
