//! What a value is built from, for the cases in which the value itself cannot be worked out.

use std::collections::BTreeSet;

use super::{Config, macros, statement};

impl Config {
    /// Lists the unexpanded texts behind `name` and behind the macros in it. If two configs give the
    /// same list, they give the same value on any one host.
    pub fn ingredients(&self, name: &str) -> Vec<(String, Vec<&str>)> {
        let mut ingredients = Vec::new();
        for name in self.names_behind(name) {
            let texts = self.unexpanded_texts(&name);
            ingredients.push((name, texts));
        }
        ingredients
    }

    /// Finds a macro in the value of `name` that nothing defines, and that is therefore empty.
    pub fn undefined_macro_in(&self, name: &str) -> Option<String> {
        for outer in self.names_behind(name) {
            let assignments = self.assignments_to(&outer);
            let (Some(first), Some(last)) = (assignments.first(), assignments.last()) else {
                continue;
            };
            // The first line that extends a value finds nothing there but the default.
            if plain_macros(&first.text).any(|inner| inner.eq_ignore_ascii_case(&outer))
                && self.default_of(&outer).is_none()
            {
                return Some(outer);
            }
            if let Some(inner) = plain_macros(&last.text).find(|inner| self.raw(inner) == Ok(None))
            {
                return Some(inner.to_owned());
            }
        }
        None
    }

    /// Returns `name` and each name that its value may refer to, however indirectly, in upper case.
    fn names_behind(&self, name: &str) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let mut waiting = vec![name.to_ascii_uppercase()];
        while let Some(name) = waiting.pop() {
            if !found.insert(name.clone()) {
                continue;
            }
            let texts = self.unexpanded_texts(&name);
            for inner in texts.into_iter().flat_map(macros::find_all) {
                waiting.extend(statement::words(inner.body).map(str::to_ascii_uppercase));
            }
        }
        found
    }

    /// Returns the unexpanded value of `name`. If not even that is known, it returns every statement
    /// that assigns the name.
    fn unexpanded_texts(&self, name: &str) -> Vec<&str> {
        if let Ok(raw) = self.raw(name) {
            return raw.into_iter().collect();
        }
        let lines = self.assignments_to(name).into_iter();
        lines.map(|line| line.text.as_str()).collect()
    }
}

/// Lists the names of the macros in `text` that are written `$(NAME)`, without a default.
fn plain_macros(text: &str) -> impl Iterator<Item = &str> {
    macros::find_all(text)
        .filter(|found| found.is_plain() && !found.is_dollar() && !found.body.contains(':'))
        .map(|found| found.body)
}
