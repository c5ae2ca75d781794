//! Reads knobs with both condor-tune and `condor_config_val`, and compares the answers.

use serde_json::Value;

use crate::support::pool::programs;
use crate::support::site::Site;
use crate::support::{BINARY, CommandOutput, Run, list};

/// Both programs run with these variables, which the generated configs refer to.
const ENVIRONMENT: [(&str, &str); 2] = [
    ("_condor_K7", "from the environment"),
    ("GREETING", "hello"),
];

/// What `condor_config_val -verbose NEXT` prints.
const SEPARATOR: &str = "NEXT = -\n # at: <Environment>\n # raw: NEXT = -\n\n";

/// What a program says about one name.
#[derive(Debug, Default, PartialEq)]
struct Answer {
    value: Option<String>,
    file: Option<String>,
    line: Option<u64>,
}

/// Compares each name that condor-tune can resolve, and returns how many those are. A config that
/// both programs reject gives 0.
pub fn compare(
    site: &Site,
    release: &str,
    local_name: Option<&str>,
    names: &[String],
) -> Result<usize, String> {
    let ours = ask_condor_tune(site, release, local_name, names);
    let theirs = match ask_htcondor(site, release, local_name, names) {
        Some(theirs) if ours.code == 0 => theirs,
        None if ours.code == 2 => return Ok(0),
        theirs => {
            return Err(format!(
                "only one of the two rejects it: {ours:?}, {theirs:?}"
            ));
        }
    };

    let report = ours.json();
    let mut compared = 0;
    for (index, knob) in list(&report["knobs"]).iter().enumerate() {
        if knob["resolved"] == true {
            compare_one(&names[index], knob, &theirs[index])?;
            compared += 1;
        }
    }
    Ok(compared)
}

fn compare_one(name: &str, knob: &Value, theirs: &Answer) -> Result<(), String> {
    let ours = Answer {
        value: knob["value"].as_str().map(as_printed),
        file: knob["file"].as_str().map(str::to_owned),
        line: knob["line"].as_u64(),
    };

    // HTCondor names no line for a value that equals its default, and condor-tune does.
    let may_be_a_default = knob["value"] == knob["default"] || name.contains('.');
    let is_same = if may_be_a_default && theirs.file.is_none() {
        ours.value == theirs.value
    } else {
        ours == *theirs
    };
    if !is_same {
        return Err(format!("{name}: ours {ours:?}, theirs {theirs:?}"));
    }
    Ok(())
}

fn ask_condor_tune(
    site: &Site,
    release: &str,
    local_name: Option<&str>,
    names: &[String],
) -> CommandOutput {
    let mut command = site.command(BINARY);
    command.envs(ENVIRONMENT).env("PATH", programs(release));
    if let Some(local_name) = local_name {
        command.args(["--local-name", local_name]);
    }
    command.args(["config", "--json"]).args(names).run()
}

/// Returns an answer for each name, or `None` if HTCondor rejects the config.
fn ask_htcondor(
    site: &Site,
    release: &str,
    local_name: Option<&str>,
    names: &[String],
) -> Option<Vec<Answer>> {
    let mut command = site.command(programs(release).join("condor_config_val"));
    command.envs(ENVIRONMENT).args(["-subsystem", "SCHEDD"]);
    if let Some(local_name) = local_name {
        command.args(["-local-name", local_name]);
    }

    // An undefined name prints nothing, so a known name goes before each.
    command.env("_CONDOR_NEXT", "-").arg("-verbose");
    for name in names {
        command.args(["NEXT", name]);
    }

    let output = command.run().stdout;
    let answers: Vec<Answer> = output.split(SEPARATOR).skip(1).map(parse_answer).collect();
    if answers.len() != names.len() {
        return None;
    }
    Some(answers)
}

fn parse_answer(text: &str) -> Answer {
    let mut answer = Answer::default();
    let Some((assignment, notes)) = text.split_once(" # at: ") else {
        return answer;
    };

    let value = parse_value(assignment);
    if !value.is_empty() {
        answer.value = Some(value);
    }
    if let Some(origin) = notes.lines().next()
        && let Some((file, rest)) = origin.split_once(", line ")
        && file.starts_with('/')
    {
        answer.file = Some(file.to_owned());
        answer.line = rest.split(',').next().and_then(|line| line.parse().ok());
    }
    answer
}

/// Takes the value out of `NAME = VALUE`, or out of a `NAME @=end` block.
fn parse_value(assignment: &str) -> String {
    let Some((_, rest)) = assignment.split_once(' ') else {
        return String::new();
    };
    if !rest.starts_with("@=") {
        let value = rest.strip_prefix("= ").unwrap_or("");
        return value.trim_end_matches('\n').to_owned();
    }

    let lines: Vec<&str> = rest
        .lines()
        .map(|line| line.strip_prefix("   ").unwrap_or(line))
        .collect();
    lines[1..lines.len() - 1].join("\n")
}

/// `condor_config_val` trims each line of a value that has several.
fn as_printed(value: &str) -> String {
    if value.contains('\n') {
        value.lines().map(str::trim).collect::<Vec<_>>().join("\n")
    } else {
        value.to_owned()
    }
}
