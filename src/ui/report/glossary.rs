//! The terms that the screens and the messages use, from `assets/glossary.toml`.

use std::iter;
use std::sync::LazyLock;

use serde::Deserialize;

/// A word or a phrase, with its meaning.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub about: String,
    /// Related names that `explain` knows.
    #[serde(default)]
    pub see: Vec<String>,
}

impl Term {
    /// Returns the term's name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        iter::once(&self.name)
            .chain(&self.aliases)
            .map(String::as_str)
    }
}

/// All terms, in the groups that the manual lists them in.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Glossary {
    pub risks: Vec<Term>,
    pub htcondor: Vec<Term>,
    pub measuring: Vec<Term>,
    pub changing: Vec<Term>,
}

pub static GLOSSARY: LazyLock<Glossary> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../assets/glossary.toml"))
        .expect("the tests parse the built-in glossary")
});

pub fn terms() -> impl Iterator<Item = &'static Term> {
    let Glossary {
        risks,
        htcondor,
        measuring,
        changing,
    } = &*GLOSSARY;
    [risks, htcondor, measuring, changing].into_iter().flatten()
}

/// Finds a term by its name or an alias, in any letter case, with spaces or hyphens between the
/// words.
pub fn find(name: &str) -> Option<&'static Term> {
    let wanted = normalise(name);
    terms().find(|term| term.names().any(|known| normalise(known) == wanted))
}

fn normalise(name: &str) -> String {
    name.to_ascii_lowercase().replace('-', " ")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::ValueEnum;

    use super::*;
    use crate::htcondor::knob::Risk;

    #[test]
    fn no_two_terms_share_a_name() {
        let mut seen = BTreeSet::new();
        for name in terms().flat_map(Term::names) {
            assert!(seen.insert(normalise(name)), "{name} is there twice");
        }
    }

    #[test]
    fn every_risk_level_is_a_term() {
        for risk in Risk::value_variants() {
            let name = risk.to_string();
            assert!(
                GLOSSARY.risks.iter().any(|term| term.name == name),
                "{name}"
            );
        }
    }
}
