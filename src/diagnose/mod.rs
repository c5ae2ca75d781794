//! Findings about a schedd: `check` makes them from its config, and `advice` from measurements.
//! `incident` finds the times at which the verdict was bad.

pub mod advice;
pub mod check;
pub mod finding;
pub mod incident;

#[cfg(test)]
mod tests {
    use super::{advice, check};

    #[test]
    fn every_rule_has_all_four_parts_of_its_description() {
        let check_rules = check::RULES.iter().map(|(about, _)| *about);
        for about in check_rules.chain(advice::rules()) {
            let parts = [
                ("detects", about.detects),
                ("why", about.why),
                ("example", about.example),
                ("fix", about.fix),
            ];
            for (part, text) in parts {
                assert!(!text.trim().is_empty(), "{}: `{part}` is empty", about.name);
            }
        }
    }
}
