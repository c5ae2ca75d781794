//! Recognizing the files that are given in place of a config by mistake.

use std::sync::LazyLock;

use regex_lite::Regex;

/// The first line of the output of `condor_config_val -dump` starts with one of these.
const DUMP_TITLES: [&str; 2] = [
    "# Configuration from ",
    "# Parameters with names that match",
];

/// A statement, a comment or a variable of Jinja. A list of lists also starts with two braces, but
/// has a comma or a literal after them.
const JINJA_MARKUP: &str = r"\{%|^\s*\{#|\{\{-?\s*[A-Za-z_][\w.]*\s*(\}\}|[-+*/|(\[~]|if )";

/// Names the template language whose markup is in `line`, if there is any.
pub fn template_language(line: &str) -> Option<&'static str> {
    static JINJA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(JINJA_MARKUP).expect("the tests compile the pattern"));

    if line.trim_start().starts_with('#') {
        None
    } else if line.contains("<%") {
        Some("ERB")
    } else if line.contains('{') && JINJA.is_match(line) {
        Some("Jinja")
    } else {
        None
    }
}

/// Says whether `content` is the output of `condor_config_val -dump`.
pub fn is_a_dump(content: &str) -> bool {
    DUMP_TITLES.iter().any(|title| content.starts_with(title))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_told_from_lists_and_comments() {
        for (line, language) in [
            (
                "MAX_JOBS_RUNNING = {{ max_jobs | default(10) }}",
                Some("Jinja"),
            ),
            ("CONDOR_HOST = {{htcondor.server}}", Some("Jinja")),
            ("{% if fast %}", Some("Jinja")),
            ("SPOOL = <%= @spool %>", Some("ERB")),
            ("# {{ ansible_managed }}", None),
            ("A = {{a, b}, {1}}", None),
            ("A = x < 5 % 2", None),
        ] {
            assert_eq!(template_language(line), language, "{line}");
        }
    }
}
