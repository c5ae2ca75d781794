//! Keeps the manual's reference pages equal to what `explain` says. `UPDATE_DOCS=1 cargo test`
//! rewrites them.

use std::path::Path;
use std::{env, fs};

use super::explain::{self, DocumentedRule};
use super::glossary::{GLOSSARY, Term};
use crate::htcondor::knob::{Group, Knob};
use crate::htcondor::{knob, limit};
use crate::measure::metrics::catalogue;

const START_MARKER: &str = "<!-- Generated from the source by `UPDATE_DOCS=1 cargo test`. -->\n";
const END_MARKER: &str = "<!-- End of the generated part. -->\n";

/// Checks that a page of `docs/` has these blocks between its markers, with a blank line around
/// each. With `UPDATE_DOCS` set, it writes them there.
fn assert_current(page: &str, blocks: &[String]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page);
    let current = fs::read_to_string(&path).unwrap();
    let (before, _) = current.split_once(START_MARKER).unwrap();
    let (_, after) = current.split_once(END_MARKER).unwrap();

    let generated = blocks.join("\n\n");
    let wanted = format!("{before}{START_MARKER}\n{generated}\n\n{END_MARKER}{after}");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &wanted).unwrap();
    } else {
        let is_current = current == wanted;
        assert!(
            is_current,
            "docs/{page} is out of date; run UPDATE_DOCS=1 cargo test"
        );
    }
}

#[test]
fn the_knob_reference_is_current() {
    let groups = [
        (Group::Sync, "Syncing and job logs"),
        (Group::Queue, "Queue, spool and history"),
        (Group::Logging, "Daemon logs"),
        (Group::Submit, "Submit and caches"),
        (Group::Load, "Schedd and shadow load"),
        (Group::Limits, "Limits on jobs"),
        (Group::Dagman, "DAGMan"),
    ];

    let mut blocks = Vec::new();
    for (group, title) in groups {
        blocks.push(format!("## {title}"));
        let knobs = knob::all().iter().filter(|knob| knob.group == group);
        blocks.extend(knobs.map(knob_section));
    }
    assert_current("knobs.md", &blocks);
}

fn knob_section(knob: &Knob) -> String {
    let facts: Vec<String> = explain::knob_facts(knob)
        .into_iter()
        .map(|(label, fact)| format!("- {label}: {fact}"))
        .collect();
    format!(
        "### {}\n\n{}\n\n{}",
        knob.name,
        knob.about,
        facts.join("\n")
    )
}

#[test]
fn the_rule_reference_is_current() {
    let rules: Vec<DocumentedRule> = explain::rules().collect();

    let mut index = vec!["| Command | Rules |".to_owned(), "|---|---|".to_owned()];
    let mut sections = Vec::new();
    for of_one_command in rules.chunk_by(|one, next| one.command == next.command) {
        let command = of_one_command[0].command;
        let links: Vec<String> = of_one_command
            .iter()
            .map(|rule| format!("[{0}](#{0})", rule.about.name))
            .collect();
        index.push(format!("| `{command}` | {} |", links.join(", ")));

        sections.push(format!("## Rules of `{command}`"));
        sections.extend(of_one_command.iter().copied().map(rule_section));
    }

    let mut blocks = vec!["## Index".to_owned(), index.join("\n")];
    blocks.extend(sections);
    assert_current("rules.md", &blocks);
}

fn rule_section(rule: DocumentedRule) -> String {
    let mut blocks = vec![format!("### {}", rule.about.name)];
    for (heading, text) in rule.sections() {
        blocks.push(format!("**{heading}.** {text}"));
    }
    blocks.join("\n\n")
}

#[test]
fn the_metric_reference_is_current() {
    let mut table = vec![
        "| Metric | Needs | Source and limits |".to_owned(),
        "|---|---|---|".to_owned(),
    ];
    for metric in catalogue::ALL {
        table.push(format!(
            "| `{}` | {} | {} |",
            metric.name, metric.needs, metric.about
        ));
    }
    assert_current("metrics.md", &[table.join("\n")]);
}

#[test]
fn the_limit_reference_is_current() {
    let mut blocks = Vec::new();
    for of_one_stage in limit::ALL.chunk_by(|one, next| one.stage == next.stage) {
        let mut table = vec![
            "| Limit | Set by | Use is measured by | At the limit | It protects |".to_owned(),
            "|---|---|---|---|---|".to_owned(),
        ];
        for limit in of_one_stage {
            table.push(format!(
                "| `{}` | {} | {} | {} | {} |",
                limit.name,
                limit.setting(),
                limit.measure,
                limit.effect,
                limit.protects
            ));
        }
        blocks.push(format!("### {}", of_one_stage[0].stage));
        blocks.push(table.join("\n"));
    }
    assert_current("jobs.md", &blocks);
}

#[test]
fn the_glossary_is_current() {
    let groups = [
        (&GLOSSARY.risks, "Risks"),
        (&GLOSSARY.htcondor, "HTCondor and its host"),
        (&GLOSSARY.measuring, "Measurements and advice"),
        (&GLOSSARY.changing, "Changes"),
    ];

    let mut blocks = Vec::new();
    for (terms, title) in groups {
        let mut table = vec![
            "| Term | Meaning | See also |".to_owned(),
            "|---|---|---|".to_owned(),
        ];
        table.extend(terms.iter().map(term_row));
        blocks.push(format!("## {title}"));
        blocks.push(table.join("\n"));
    }
    assert_current("glossary.md", &blocks);
}

fn term_row(term: &Term) -> String {
    let mut names = vec![format!("**{}**", term.name)];
    names.extend(term.aliases.iter().cloned());
    let related: Vec<String> = term.see.iter().map(|name| format!("`{name}`")).collect();
    format!(
        "| {} | {} | {} |",
        names.join(", "),
        term.about,
        related.join(", ")
    )
}
